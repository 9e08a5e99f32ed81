//! Gives each Prometheus Output of a Cluster a port in the pods and a name for its Service.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{PluginKey, cluster::PipelineNeeds, plan::Scrape};
use fleet_resources::cluster::ClusterSpec;
use fleet_watcher::{Meta, Namespace};

use crate::{listeners, names, sync::ObjectProblem};

/// The Go operator's range and hash, so that an Output keeps its port under either operator.
const FIRST_PORT: u16 = 9804;
const SLOTS: u16 = 1009;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScrapeEndpoint {
    pub scrape: Scrape,
    pub service: String,
    /// There is none if all ports are taken.
    pub port: Option<u16>,
}

/// The port of each Prometheus Output.
pub fn ports_of(
    cluster: &str,
    spec: &ClusterSpec,
    needs: &PipelineNeeds,
    namespace: &Namespace,
) -> BTreeMap<PluginKey, Option<u16>> {
    assign(cluster, spec, needs, namespace).into_iter().map(|endpoint| (endpoint.scrape.key, endpoint.port)).collect()
}

/// Existing Services are the record of who has which port and name, so that neither changes under
/// a running Output when another arrives or the operator restarts.
pub fn assign(cluster: &str, spec: &ClusterSpec, needs: &PipelineNeeds, namespace: &Namespace) -> Vec<ScrapeEndpoint> {
    let mut endpoints = name_services(cluster, &needs.scrapes, namespace);
    let kept = namespace.services.values().filter(|service| names::is_of_any(&service.meta, &needs.kept));
    let mut taken: BTreeSet<_> =
        listeners::all(spec).chain(kept.filter_map(|service| recorded_port(&service.meta))).collect();
    let mut grant = |choices: &dyn Fn(&Scrape, Option<u16>) -> Vec<u16>| {
        for endpoint in endpoints.iter_mut().filter(|endpoint| endpoint.port.is_none()) {
            let current =
                namespace.services.get(endpoint.service.as_str()).and_then(|service| recorded_port(&service.meta));
            endpoint.port = choices(&endpoint.scrape, current).into_iter().find(|port| taken.insert(*port));
        }
    };
    let in_range = |port: &u16| (FIRST_PORT..FIRST_PORT + SLOTS).contains(port);
    // Outputs that have the right port keep it. Then come wishes, then other ports that are in use, and then the rest.
    grant(&|scrape, current| {
        Vec::from_iter(current.filter(|port| scrape.listen.map_or(in_range(port), |listen| listen == *port)))
    });
    grant(&|scrape, _| Vec::from_iter(scrape.listen));
    grant(&|_, current| Vec::from_iter(current.filter(in_range)));
    grant(&|scrape, _| probe_order(scrape.key.as_str()).collect());
    endpoints
}

/// Why each Output that cannot be scraped is so.
pub fn faults(endpoints: &[ScrapeEndpoint], problems: &[ObjectProblem]) -> BTreeMap<PluginKey, Arc<str>> {
    let fault = |endpoint: &ScrapeEndpoint| match endpoint.port {
        None => Some("the Cluster has no port left for it".to_owned()),
        Some(_) => problems.iter().find(|it| it.service() == Some(&endpoint.service)).map(ToString::to_string),
    };
    endpoints.iter().filter_map(|endpoint| Some((endpoint.scrape.key.clone(), fault(endpoint)?.into()))).collect()
}

pub fn recorded_port(service: &Meta) -> Option<u16> {
    service.annotations.get(names::PORT_RECORD)?.parse().ok()
}

/// Pipeline `a-b` with Output `c` has the same plain name as Pipeline `a` with Output `b-c`. The later one gets a digest.
fn name_services(cluster: &str, scrapes: &[Scrape], namespace: &Namespace) -> Vec<ScrapeEndpoint> {
    let scrapes: BTreeMap<_, _> = scrapes.iter().map(|scrape| (&scrape.key, scrape)).collect();
    let labels = |scrape: &Scrape| [&scrape.pipeline, &scrape.output].map(|name| names::label_value(name));
    let all_labels: BTreeSet<_> = scrapes.values().map(|scrape| labels(scrape)).collect();
    // Labels that name no Output at all were edited by hand, and are put back.
    let is_anothers = |name: &str, scrape: &Scrape| {
        let Some(service) = namespace.services.get(name) else { return false };
        let found = [names::PIPELINE_LABEL, names::OUTPUT_LABEL]
            .map(|label| service.meta.labels.get(label).unwrap_or_default().to_owned());
        let (plain, _) = names::scrape_service(cluster, &found[0], &found[1]);
        found != labels(scrape) && all_labels.contains(&found) && plain.as_deref() == Some(name)
    };
    let mut named = BTreeSet::new();
    let endpoints = scrapes.into_values().map(|scrape| {
        let (plain, unique) = names::scrape_service(cluster, &scrape.pipeline, &scrape.output);
        let is_free = |plain: &String| {
            !namespace.services.contains_key(unique.as_str()) && !is_anothers(plain, scrape) && !named.contains(plain)
        };
        let service = plain.filter(is_free).unwrap_or(unique);
        named.insert(service.clone());
        ScrapeEndpoint { scrape: scrape.clone(), service, port: None }
    });
    endpoints.collect()
}

fn probe_order(key: &str) -> impl Iterator<Item = u16> {
    let slots = u32::from(SLOTS);
    let start = fnv32(key) % slots;
    let step = fnv32(&format!("step:{key}")) % (slots - 1) + 1;
    (0..slots)
        .filter_map(move |attempt| u16::try_from((start + attempt * step) % slots).ok())
        .map(|slot| FIRST_PORT + slot)
}

fn fnv32(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use fleet_resources::{Kind, ObjectKey};
    use fleet_watcher::Snapshot;
    use serde_json::json;

    use super::*;

    fn scrape(pipeline: &str, output: &str, listen: Option<u16>) -> Scrape {
        let key = PluginKey::new("net", pipeline, output);
        Scrape { key, pipeline: pipeline.into(), output: output.into(), listen, ..Scrape::default() }
    }

    /// Assigns, and creates the Services as the Cluster would.
    fn assigned(snapshot: &mut Snapshot, scrapes: &[Scrape]) -> Vec<(String, u16)> {
        let spec = serde_json::from_value(json!({"image": "gnmic"})).unwrap();
        let needs = PipelineNeeds { scrapes: scrapes.to_vec(), ..PipelineNeeds::default() };
        let endpoints = assign("c", &spec, &needs, snapshot.namespace("net"));
        for ScrapeEndpoint { scrape, service, port } in &endpoints {
            let labels = json!({names::PIPELINE_LABEL: scrape.pipeline, names::OUTPUT_LABEL: scrape.output});
            let raw = json!({"metadata": {"name": service, "labels": labels, "annotations": {names::PORT_RECORD: port.unwrap().to_string()}}});
            snapshot.insert(
                &ObjectKey::new(Kind::Service, "net", service.as_str()),
                &serde_json::from_str(&raw.to_string()).unwrap(),
            );
        }
        endpoints.into_iter().map(|endpoint| (endpoint.service, endpoint.port.unwrap())).collect()
    }

    fn ports(snapshot: &mut Snapshot, scrapes: &[Scrape]) -> Vec<u16> {
        assigned(snapshot, scrapes).into_iter().map(|(_, port)| port).collect()
    }

    #[test]
    fn ports_are_the_go_operators() {
        let scrapes = ["core", "p2", "p68"].map(|pipeline| scrape(pipeline, "prom", None));
        assert_eq!(ports(&mut Snapshot::offline(), &scrapes), [10338, 9888, 10727]);
    }

    #[test]
    fn a_newcomer_takes_neither_the_port_nor_the_name_of_a_running_output() {
        let mut snapshot = Snapshot::offline();
        let running = scrape("p68", "prom", None);
        let newcomer = scrape("p2", "prom", Some(9888));
        assert_eq!(ports(&mut snapshot, std::slice::from_ref(&running)), [9888]);
        assert_eq!(ports(&mut snapshot, &[newcomer, running])[1], 9888);

        assigned(&mut snapshot, &[scrape("a", "b-c", None)]);
        let both = assigned(&mut snapshot, &[scrape("a-b", "c", None), scrape("a", "b-c", None)]);
        assert!(both[0].0.starts_with("gnmic-c-prom-a-b-c-"), "{both:?}");
        assert_eq!(both[1].0, "gnmic-c-prom-a-b-c");
    }

    #[test]
    fn a_requested_port_goes_to_one_output_and_never_displaces_the_api() {
        let scrapes =
            [scrape("a", "prom", Some(9000)), scrape("core", "prom", Some(9000)), scrape("p2", "prom", Some(7890))];
        assert_eq!(ports(&mut Snapshot::offline(), &scrapes), [9000, 10338, 9888]);
    }
}
