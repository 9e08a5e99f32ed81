//! The configuration that one pod should have.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use fleet_model::{
    PipelineKey, PluginKey, SubscriptionKey, TargetKey,
    assignment::{DesiredPodState, DesiredTarget},
    config::{Plugin, RELAY_OUTPUT, SYSTEM_ROOTS, Settings},
    plan::{Connection, ResolvedConnection},
    pod::PodCapabilities,
};
use serde_json::json;

use crate::{Config, Quirks, Target, config::TunnelServer, go_operator, output_settings, plain_names, tagger};

/// Works out the whole configuration for a pod that stores `stored` now.
pub fn desired_config(state: &DesiredPodState, stored: &Config, pod: &PodCapabilities) -> Config {
    let quirks = Quirks::of(pod.version);
    let tunnel = TunnelServer { open: pod.tunnel && !quirks.drops_tunnel_matches, ..TunnelServer::default() };
    let mut config =
        Config { targets: targets(state, stored, pod), shared: Arc::clone(&state.shared), tunnel, ..Config::default() };
    if !state.kept_pipelines.is_empty() {
        keep_pipelines(&mut config, state, stored);
    }
    output_settings::count_one_otlp_output(&mut config, stored);
    connect_relay(&mut config, pod);
    if pod.made_by_go_operator {
        go_operator::keep_equivalents(&mut config, stored);
    }
    plain_names::add_sources(&mut config, state, stored);
    if quirks.ignores_event_tags {
        tagger::add(&mut config);
    }
    config
}

fn targets(state: &DesiredPodState, stored: &Config, pod: &PodCapabilities) -> BTreeMap<TargetKey, Target> {
    let dialling_out =
        stored.tunnel.connected.iter().filter_map(|(id, type_)| Some((id, by_policy(state, id, type_)?)));
    let all = state.targets.iter().map(|(key, target)| (key, target.clone())).chain(dialling_out);
    // The Targets of one profile go on sharing their settings.
    let mut completed = HashMap::new();
    let mut targets = Vec::with_capacity(state.targets.len());
    for (key, DesiredTarget { connection, subscriptions, .. }) in all.filter(|(_, it)| !it.subscriptions.is_empty()) {
        let target = match connection {
            Connection::Resolved(resolved) => {
                let ResolvedConnection { address, settings, .. } = &*resolved;
                let settings =
                    completed.entry(Arc::as_ptr(settings)).or_insert_with(|| with_cluster_tls(settings, pod));
                Target {
                    name: key.clone(),
                    address: Arc::clone(address),
                    subscriptions,
                    settings: Arc::clone(settings),
                }
            }
            Connection::KeepExisting => {
                let Some(kept) = stored.targets.get(key) else { continue };
                Target { subscriptions, ..kept.clone() }
            }
        };
        targets.push((key.clone(), target));
    }
    targets.into_iter().collect()
}

/// A device gets the streams of all policies that match it, and the settings of the first that has any streams.
fn by_policy(state: &DesiredPodState, id: &TargetKey, type_: &str) -> Option<DesiredTarget> {
    let matching = state.policies.iter().filter(|policy| policy.pattern.matches(id.as_str(), type_));
    let matching: Vec<_> = matching.map(|policy| &policy.target).filter(|it| !it.subscriptions.is_empty()).collect();
    let subscriptions: BTreeSet<_> = matching.iter().flat_map(|target| target.subscriptions.iter().cloned()).collect();
    Some(DesiredTarget {
        subscriptions: subscriptions.into_iter().collect(),
        ..DesiredTarget::clone(matching.first()?)
    })
}

/// Fills in what a profile leaves to the Cluster's `clientTLS`.
pub fn with_cluster_tls(settings: &Arc<Settings>, pod: &PodCapabilities) -> Arc<Settings> {
    let mut settings = Arc::clone(settings);
    if settings.insecure {
        return settings;
    }
    if let Some(folder) = &pod.client_certificate
        && settings.tls_cert.is_empty()
    {
        let settings = Arc::make_mut(&mut settings);
        settings.tls_cert = format!("{folder}/tls.crt");
        settings.tls_key = format!("{folder}/tls.key");
    }
    if let Some(file) = &pod.device_ca
        && !settings.skip_verify
        && ["", SYSTEM_ROOTS].contains(&settings.tls_ca.as_str())
    {
        Arc::make_mut(&mut settings).tls_ca.clone_from(file);
    }
    settings
}

/// Carries over all that the pod has of the Pipelines whose specs cannot be read.
fn keep_pipelines(config: &mut Config, state: &DesiredPodState, stored: &Config) {
    fn is_kept<Kind>(state: &DesiredPodState, key: &PipelineKey<Kind>) -> bool {
        key.pipeline().is_some_and(|pipeline| state.kept_pipelines.contains(pipeline))
    }
    let plugins = |stored: &BTreeMap<_, Plugin>| -> Vec<_> {
        let kept = stored.iter().filter(|(key, _)| is_kept(state, key));
        kept.map(|(key, plugin)| (key.clone(), plugin.clone())).collect()
    };
    let outputs = plugins(&stored.shared.outputs).into_iter().map(|(key, output): (PluginKey, _)| {
        let essence = output_settings::essence(&key, &output);
        (key, essence)
    });
    let subscriptions = stored.shared.subscriptions.iter().filter(|(key, _)| is_kept(state, key));
    let shared = config.shared_mut();
    shared.subscriptions.extend(subscriptions.map(|(key, subscription)| (key.clone(), subscription.clone())));
    shared.outputs.extend(outputs);
    shared.inputs.extend(plugins(&stored.shared.inputs));
    shared.processors.extend(plugins(&stored.shared.processors));

    // Placement knows the Targets of these Pipelines, but not their devices that dial out.
    for kept in stored.targets.values().filter(|target| target.name.is_dial_out()) {
        let mut streams: BTreeSet<SubscriptionKey> =
            kept.subscriptions.iter().filter(|key| is_kept(state, key)).cloned().collect();
        if !streams.is_empty() {
            streams
                .extend(config.targets.get(&kept.name).iter().flat_map(|target| target.subscriptions.iter().cloned()));
            config.targets.entry(kept.name.clone()).or_insert_with(|| kept.clone()).subscriptions =
                streams.into_iter().collect();
        }
    }
    // A collector that has restarted has nothing to keep.
    let shared = Arc::clone(&config.shared);
    config.remove_streams(|_, subscription| !shared.subscriptions.contains_key(subscription));
}

fn connect_relay(config: &mut Config, pod: &PodCapabilities) {
    match pod.relay {
        // The output would block without a relay that reads.
        Some(port) if pod.relay_running => {
            let mut output = Plugin::default();
            output.set("type", "tcp");
            output.set("address", format!("127.0.0.1:{port}"));
            output.set("format", "proto");
            output.set("add-target", "overwrite");
            output.set("target-template", json!(r#"{{ index . "source" }}"#));
            config.shared_mut().outputs.insert(RELAY_OUTPUT.into(), output);
        }
        Some(_) => {}
        // This pod is about to be replaced by one with a relay, so its streams need not restart for that.
        None => {
            let relay = RELAY_OUTPUT.into();
            if config.shared.subscriptions.values().any(|subscription| subscription.outputs.contains(&relay)) {
                for subscription in config.shared_mut().subscriptions.values_mut() {
                    subscription.outputs.retain(|output| *output != relay);
                }
            }
        }
    }
}
