//! Resolves all of a Pipeline but its Targets: what is collected, how it is processed and where it goes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{
    PipelineKey, PluginKey, SubscriptionKey,
    config::{Plugin, Secret, SharedConfig, Subscription},
    health::{Cause, Fault},
    mask::secrets_in,
    plan::{DialOutPattern, Files, PipelineConfig, SelectedPolicy},
};
use fleet_resources::{
    Kind, Name,
    cluster::ClusterSpec,
    input::InputSpec,
    output::OutputSpec,
    pipeline::{Naming, PipelineSpec},
    subscription::SubscriptionSpec,
    tunnel_policy::TunnelTargetPolicySpec,
};
use fleet_watcher::{Meta, Object, ReadError, Reader, Stored};
use serde_json::json;

use crate::{
    Environment, LastGood,
    findings::Findings,
    inputs,
    keys::KeyMaker,
    naming,
    plugins::{self, Inlined, OutputContext},
    problem::{Locate, Problem},
    processors::Chain,
    profile::{self, ProfileDefaults},
    scrape,
    selection::Selection,
    subscription,
    version::{self, DuringTrial, Earlier, Versions},
};

#[derive(Default)]
pub struct DataPath {
    pub config: Arc<PipelineConfig>,
    pub selected_policies: usize,
    /// The TLS files of the policies' profiles.
    pub files: Files,
    pub ambiguities: Vec<String>,
    /// Whether a Subscription could run if there were an Output.
    pub has_subscription: bool,
    /// Whether an Input could run if there were an Output.
    pub has_input: bool,
    pub findings: Findings,
    /// The versions that it is made of.
    pub versions: LastGood,
    /// The Subscriptions and Outputs whose present versions have to pass a trial first.
    pub untried: LastGood,
    /// Every Output that is named or selected.
    pub output_keys: Vec<PluginKey>,
    /// Why each of those that cannot do its job is so.
    pub output_problems: BTreeMap<PluginKey, Problem>,
    pub split_topics: Vec<String>,
    /// The values that came from Secrets, which must be kept out of status.
    pub secrets: Vec<String>,
}

impl DataPath {
    pub fn resolve(
        reader: &mut Reader<'_>,
        pipeline: &Name,
        spec: &PipelineSpec,
        environment: &Environment,
        defaults: ProfileDefaults,
        earlier: &LastGood,
    ) -> Self {
        let keys = KeyMaker { namespace: reader.namespace().clone(), pipeline: pipeline.clone() };
        let mut builder = Builder {
            reader,
            spec,
            environment,
            defaults,
            earlier,
            keys,
            config: PipelineConfig::default(),
            result: Self::default(),
        };
        let subscriptions = builder.subscriptions();
        let (inputs, input_chain) = builder.inputs();
        builder.add_outputs(&subscriptions);
        builder.add_policies();

        builder.result.has_subscription = !subscriptions.is_empty();
        builder.result.has_input = !inputs.is_empty();
        // To the collector no outputs means all outputs, so with none nothing may flow at all.
        if !builder.config.shared.outputs.is_empty() {
            let outputs = builder.output_keys();
            add_subscriptions(&mut builder.config.shared, subscriptions, &outputs);
            add_inputs(&mut builder.config.shared, inputs, input_chain, &outputs);
        }
        builder.note_dropped_inputs();
        builder.result.split_topics = inputs::split_topics(builder.reader, pipeline, spec, environment.go_defaults);
        builder.result.findings.problems.dedup();
        Self { config: Arc::new(builder.config), ..builder.result }
    }

    /// Masks what `text` may quote of the Secrets that were read, and of this plugin's secret settings.
    pub fn without_secrets(&self, plugin: Option<&Plugin>, text: &str) -> String {
        let secrets = self.secrets.iter().cloned().chain(secrets_in(&json!(plugin)));
        secrets.fold(text.to_owned(), |text, secret| Secret::from(secret).remove_from(&text))
    }
}

fn add_subscriptions(
    config: &mut SharedConfig,
    subscriptions: BTreeMap<SubscriptionKey, Subscription>,
    outputs: &[PluginKey],
) {
    for (key, subscription) in subscriptions {
        let routed = Subscription { name: key.to_string(), outputs: outputs.to_vec(), ..subscription };
        config.subscriptions.insert(key, routed);
    }
}

fn add_inputs(config: &mut SharedConfig, inputs: BTreeMap<PluginKey, Plugin>, chain: Chain, outputs: &[PluginKey]) {
    config.inputs = inputs;
    for (key, input) in &mut config.inputs {
        input.set("outputs", outputs);
        if input.0.get("type").is_some_and(|type_| type_ == "jetstream") {
            // The name is the consumer's, in which NATS allows neither a slash nor a dot.
            input.0.entry("name").or_insert_with(|| key.as_str().replace('/', "__").replace('.', "_").into());
        }
    }
    chain.attach(&mut config.inputs, &mut config.processors);
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    spec: &'r PipelineSpec,
    environment: &'r Environment,
    defaults: ProfileDefaults,
    earlier: &'r LastGood,
    keys: KeyMaker,
    config: PipelineConfig,
    result: DataPath,
}

/// The selected objects of one kind.
struct Translated<Kind, Version, Built> {
    selected: Vec<Name>,
    versions: Versions<Version>,
    untried: Versions<Version>,
    usable: BTreeMap<PipelineKey<Kind>, Built>,
    unusable: BTreeMap<PipelineKey<Kind>, Problem>,
}

impl<'a> Builder<'_, 'a> {
    fn select<Spec: Stored>(&mut self, selection: Selection<'_>) -> Vec<&'a Object<Spec>> {
        let (objects, missing) = selection.read::<Spec>(self.reader);
        self.result.findings.problems.extend(missing.into_iter().map(Problem::from));
        objects
    }

    /// `inline` makes the present version of an object, and may add warnings. `build` is as for [`version::choose`].
    fn translate<Spec: Stored, Kind, Version: Clone + PartialEq, Built>(
        &mut self,
        selection: Selection<'_>,
        earlier: &Versions<Version>,
        during_trial: Option<DuringTrial<Version>>,
        mut inline: impl FnMut(&mut Self, &Meta, &Spec, &mut Vec<Problem>) -> Result<Version, Problem>,
        build: impl Fn(&KeyMaker, &Name, &Version) -> Result<Built, Problem>,
    ) -> Translated<Kind, Version, Built> {
        let mut all = Translated {
            selected: Vec::new(),
            versions: Versions::new(),
            untried: Versions::new(),
            usable: BTreeMap::new(),
            unusable: BTreeMap::new(),
        };
        let during_trial = during_trial.filter(|_| self.earlier.tries_first(self.spec));
        let earlier = Earlier { versions: earlier, during_trial };
        for object in self.select::<Spec>(selection) {
            let name = &object.meta.name;
            let mut warnings = Vec::new();
            let spec = object.read().map_err(Problem::from);
            let present = spec.and_then(|spec| inline(self, &object.meta, spec, &mut warnings));
            let findings = &mut self.result.findings;
            findings.warn(Spec::KIND, name, warnings);
            match version::choose(Spec::KIND, &object.meta, present, earlier, |it| build(&self.keys, name, it)) {
                Ok((chosen, plugin)) => {
                    all.untried.extend(chosen.untried.clone().map(|version| (name.clone(), version)));
                    all.versions.insert(name.clone(), findings.note(chosen));
                    all.usable.insert(self.keys.key(name), plugin);
                }
                Err(problem) => {
                    findings.problems.push(problem.clone().of_object(Spec::KIND, name));
                    all.unusable.insert(self.keys.key(name), problem);
                }
            }
            all.selected.push(name.clone());
        }
        all
    }

    /// Returns no chain if it has a gap, and `guarded` names the kind that is then held back.
    fn chain(&mut self, selection: Selection<'_>, guarded: Kind) -> Option<Chain> {
        let (mut chain, gaps) = Chain::resolve(self.reader, &self.keys, selection, &self.earlier.processors);
        self.result.versions.processors.append(&mut chain.versions);
        self.result.findings.extend(std::mem::take(&mut chain.findings));
        let is_whole = gaps.is_empty();
        let holding_back = |problem| Problem::HoldsBack { kind: guarded, problem: Box::new(problem) };
        self.result.findings.problems.extend(gaps.into_iter().map(holding_back));
        is_whole.then_some(chain)
    }

    fn subscriptions(&mut self) -> BTreeMap<SubscriptionKey, Subscription> {
        let subscriptions = self.translate(
            Selection::subscriptions(self.spec),
            &self.earlier.subscriptions,
            Some(subscription::during_trial),
            |builder, meta, spec: &SubscriptionSpec, warnings| {
                if spec.mode.is_none() {
                    builder.result.ambiguities.push(format!("Subscription \"{}\" lacks a mode", meta.name));
                }
                let translated = subscription::translate(builder.reader, meta, spec, builder.environment.go_defaults)?;
                warnings.extend(subscription::interval_warning(&translated));
                Ok(translated)
            },
            |_, _, subscription| Ok(subscription.clone()),
        );
        self.config.subscriptions = subscriptions.selected;
        self.result.versions.subscriptions = subscriptions.versions;
        self.result.untried.subscriptions = subscriptions.untried;
        subscriptions.usable
    }

    /// An Output that is held back keeps its Service, whose address scrapers know.
    fn add_scrapes(&mut self, running: &Versions<Inlined<OutputSpec>>) {
        for name in &self.config.outputs {
            let running = running.get(name).map(|version| &version.value.spec);
            let spec = running.or_else(|| self.reader.get::<OutputSpec>(name).and_then(Object::read).ok());
            self.config.scrapes.extend(spec.and_then(|spec| scrape::of_output(&self.keys, name, spec).ok()?));
        }
    }

    fn add_outputs(&mut self, subscriptions: &BTreeMap<SubscriptionKey, Subscription>) {
        let chain = self.chain(Selection::output_processors(self.spec), Kind::Output);
        let gap = self.result.findings.problems.last().filter(|_| chain.is_none()).cloned();
        self.config.filtered = chain.as_ref().is_none_or(|chain| !chain.is_empty());
        let context = OutputContext {
            cluster: self.reader.get::<ClusterSpec>(&self.spec.cluster_ref).and_then(Object::read).ok(),
            filtered: self.config.filtered,
            has_only_streams: self.config.inputs.is_empty(),
        };
        let outputs = self.translate(
            Selection::outputs(self.spec),
            &self.earlier.outputs,
            Some(plugins::output_during_trial),
            |builder, _, spec: &OutputSpec, warnings| {
                plugins::inline_output(builder.reader, spec, &builder.environment.cluster_domain, warnings)
            },
            |keys, name, output| {
                scrape::of_output(keys, name, &output.spec)?;
                plugins::output(output, &context)
            },
        );
        self.config.outputs = outputs.selected;
        self.add_scrapes(&outputs.versions);
        let versions = outputs.versions.values().chain(outputs.untried.values());
        self.result.secrets.extend(versions.flat_map(|version| version.value.secrets.clone()));
        self.result.untried.outputs = outputs.untried;
        self.result.versions.outputs = outputs.versions;
        self.result.output_problems = outputs.unusable;
        self.result
            .output_problems
            .extend(gap.iter().flat_map(|gap| outputs.usable.keys().map(|key| (key.clone(), gap.clone()))));
        for name in
            self.spec.outputs.output_refs.iter().filter(|name| !self.config.outputs.iter().any(|it| **it == ***name))
        {
            self.result.output_problems.insert(self.keys.key(name), ReadError::not_found(Kind::Output, name).into());
        }
        let keys: BTreeSet<_> = outputs.usable.keys().chain(self.result.output_problems.keys()).cloned().collect();
        self.result.output_keys = keys.into_iter().collect();
        if let Some(mut chain) = chain {
            chain.add_labels(&self.keys, &self.spec.labels);
            if self.spec.naming == Some(Naming::Plain) {
                chain.add_plain_names(&self.keys, &naming::of_subscriptions(self.reader, subscriptions));
                for (key, output) in &outputs.usable {
                    self.result.findings.warn(Kind::Output, &key.name().into(), naming::warnings(output));
                }
            }
            let shared = &mut self.config.shared;
            shared.outputs = outputs.usable;
            chain.attach(&mut shared.outputs, &mut shared.processors);
        }
    }

    /// The outputs that subscriptions and inputs write to.
    ///
    /// An Output that is named and absent stays on the list, since a change to the list restarts every stream.
    /// The Go operator leaves it out, and the streams that it started must go on.
    fn output_keys(&self) -> Vec<PluginKey> {
        let named: &[String] = if self.environment.go_defaults { &[] } else { &self.spec.outputs.output_refs };
        let selected = self.config.outputs.iter().map(|name| &**name);
        let mut keys: Vec<_> =
            named.iter().map(String::as_str).chain(selected).map(|name| self.keys.key(name)).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    fn inputs(&mut self) -> (BTreeMap<PluginKey, Plugin>, Chain) {
        let chain = self.chain(Selection::input_processors(self.spec), Kind::Input);
        let filtered = chain.as_ref().is_some_and(|chain| !chain.is_empty());
        let inputs = self.translate(
            Selection::inputs(self.spec),
            &self.earlier.inputs,
            None,
            |builder, _, spec: &InputSpec, warnings| plugins::inline_input(builder.reader, spec, warnings),
            |_, _, input| plugins::input(input, filtered),
        );
        self.result.secrets.extend(inputs.versions.values().flat_map(|version| version.value.secrets.clone()));
        self.result.versions.inputs = inputs.versions;
        self.config.inputs = inputs.selected;
        chain.map(|chain| (inputs.usable, chain)).unwrap_or_default()
    }

    fn note_dropped_inputs(&mut self) {
        let shared = &self.config.shared;
        for (key, output) in &shared.outputs {
            if let Some((input, _)) = shared.inputs.iter().find(|(_, input)| inputs::is_dropped(input, output)) {
                let problem = Problem::DropsEvents(input.name().into());
                self.result.findings.problems.push(problem.clone().in_object(Kind::Output, key.name()));
                self.result.output_problems.insert(key.clone(), problem);
            }
        }
    }

    fn add_policies(&mut self) {
        for policy in self.select::<TunnelTargetPolicySpec>(Selection::policies(self.spec)) {
            let name = &policy.meta.name;
            let added = policy.read().map_err(Problem::from).and_then(|spec| self.add_policy(name, spec));
            self.result.findings.problems.extend(added.err().map(|it| it.of_object(Kind::TunnelTargetPolicy, name)));
            self.result.selected_policies += 1;
        }
    }

    fn add_policy(&mut self, name: &Name, spec: &TunnelTargetPolicySpec) -> Result<(), Problem> {
        let pattern = spec.to_pattern()?;
        // A device that dials out has only one connection, so nothing can be tried on it.
        let earlier = Earlier::without_trials(&self.earlier.profiles);
        let resolved = profile::resolve(self.reader, &spec.profile, self.defaults, earlier, profile::check_for_tunnel);
        let settings = resolved.map(|resolved| {
            self.result.findings.warnings.extend(resolved.warning);
            let version = self.result.findings.note(resolved.chosen);
            let settings = Arc::clone(&version.value.settings);
            self.result.files.extend(version.value.files());
            self.result.ambiguities.extend(version.value.ambiguity.clone());
            self.result.versions.profiles.insert(spec.profile.as_str().into(), version);
            settings
        });
        self.config.policies.push(SelectedPolicy {
            name: name.clone(),
            pattern: DialOutPattern { id: pattern.id().clone(), type_: pattern.type_().clone() },
            settings: settings.clone().map_err(|problem| Fault::new(Cause::SettingsUnresolved, problem)),
        });
        settings.map(drop)
    }
}
