//! From Processors to the chain that stands before a Pipeline's Outputs, or after its Inputs.

use std::collections::BTreeMap;

use fleet_collector::{
    plain_names::{self, PlainSubscription},
    settings::catalogue,
};
use fleet_model::{PluginKey, SubscriptionKey, config::Plugin};
use fleet_resources::{Kind, processor::ProcessorSpec, text::digest};
use fleet_watcher::Reader;
use serde_json::{Map, Value, json};

use crate::{
    findings::Findings,
    keys::KeyMaker,
    problem::{Locate, Problem, ProcessorProblem},
    selection::Selection,
    settings,
    version::{self, Earlier, Versions},
};

const MAX_COMBINE_DEPTH: usize = 16;

#[derive(Clone, Default)]
pub struct Chain {
    order: Vec<PluginKey>,
    /// This includes the processors that an `event-combine` in the chain calls.
    processors: BTreeMap<PluginKey, Plugin>,
    pub versions: Versions<ProcessorSpec>,
    pub findings: Findings,
}

impl Chain {
    /// Named Processors come first, as written and with repeats. The selected ones follow, sorted by name.
    ///
    /// The problems that are returned are gaps. A chain with one would let through what the user meant to filter.
    pub fn resolve(
        reader: &mut Reader<'_>,
        keys: &KeyMaker,
        selection: Selection<'_>,
        earlier: &Versions<ProcessorSpec>,
    ) -> (Self, Vec<Problem>) {
        let (matching, _) = Selection { names: &[], ..selection }.read::<ProcessorSpec>(reader);
        let matching = matching.into_iter().map(|object| &*object.meta.name).filter(|name| !selection.has_name(name));
        let mut builder = Builder { reader, keys, earlier, callers: Vec::new(), chain: Self::default() };
        let mut gaps = Vec::new();
        for name in selection.names.iter().map(String::as_str).chain(matching) {
            builder.chain.order.push(keys.key(name));
            gaps.extend(builder.add(name).err());
        }
        (builder.chain, gaps)
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Puts a Pipeline's `labels` on every event, before any Processor sees it.
    pub fn add_labels(&mut self, keys: &KeyMaker, labels: &BTreeMap<String, String>) {
        if labels.is_empty() {
            return;
        }
        // These patterns match every event, since each has the tag `source` or a value.
        let settings = json!({"tag-names": [".*"], "value-names": [".*"], "add": labels, "overwrite": true});
        self.order.insert(0, keys.key("_labels"));
        self.processors.insert(keys.key("_labels"), Plugin::processor("event-add-tag", settings));
    }

    /// Gives every event its plain names, before anything else sees it.
    pub fn add_plain_names(&mut self, keys: &KeyMaker, subscriptions: &BTreeMap<SubscriptionKey, PlainSubscription>) {
        self.order.insert(0, keys.key(plain_names::PROCESSOR));
        self.processors.insert(keys.key(plain_names::PROCESSOR), plain_names::processor(subscriptions));
    }

    /// Makes each of `plugins` use the chain, and adds what that takes to `processors`.
    pub fn attach(self, plugins: &mut BTreeMap<PluginKey, Plugin>, processors: &mut BTreeMap<PluginKey, Plugin>) {
        if plugins.is_empty() || self.is_empty() {
            return;
        }
        // With this digest, an edited processor restarts its plugins. Nothing else would show that it is broken.
        // The names are left out, since they change with each Subscription and are not the user's code.
        let written = self.processors.iter().filter(|(key, _)| key.name() != plain_names::PROCESSOR);
        let version = digest(json!(written.collect::<BTreeMap<_, _>>()).to_string(), 16);
        for plugin in plugins.values_mut() {
            plugin.set("_processors", &version);
            plugin.set(Plugin::PROCESSORS, &self.order);
        }
        processors.extend(self.processors);
    }
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    keys: &'r KeyMaker,
    earlier: &'r Versions<ProcessorSpec>,
    /// The `event-combine` Processors that led to the one being added.
    callers: Vec<String>,
    chain: Chain,
}

impl Builder<'_, '_> {
    fn add(&mut self, name: &str) -> Result<(), Problem> {
        let key = self.keys.key(name);
        if self.chain.processors.contains_key(&key) {
            return Ok(());
        }
        // A cycle makes the collector allocate until it dies.
        if self.callers.iter().any(|caller| caller == name) {
            return Err(ProcessorProblem::Cycle.in_field("config.processors").in_object(Kind::Processor, name));
        }
        let object = self.reader.get::<ProcessorSpec>(name)?;
        let mut warnings = Vec::new();
        let present = object.read().map_err(Problem::from).and_then(|spec| checked(spec, &mut warnings));
        let chosen =
            version::choose(Kind::Processor, &object.meta, present, Earlier::without_trials(self.earlier), |it| {
                self.build(name, it)
            });
        let (chosen, plugin) = chosen.map_err(|problem| problem.of_object(Kind::Processor, name))?;
        self.chain.findings.warn(Kind::Processor, &object.meta.name, warnings);
        self.chain.versions.insert(object.meta.name.clone(), self.chain.findings.note(chosen));
        self.chain.processors.insert(key, plugin);
        Ok(())
    }

    fn build(&mut self, name: &str, spec: &ProcessorSpec) -> Result<Plugin, Problem> {
        let mut settings = spec.config.clone();
        if spec.type_ == "event-combine" {
            let before = self.chain.clone();
            self.callers.push(name.to_owned());
            let added = self.add_combined(&mut settings);
            self.callers.pop();
            // What a failed version has called must not stay in the chain of the one that stands in.
            added.inspect_err(|_| self.chain = before)?;
        }
        Ok(Plugin::processor(&spec.type_, settings.into()))
    }

    /// Adds the Processors that an `event-combine` calls, and makes it call this Pipeline's copies of them.
    fn add_combined(&mut self, settings: &mut Map<String, Value>) -> Result<(), Problem> {
        let refuse = |problem: ProcessorProblem| problem.in_field("config.processors");
        if self.callers.len() > MAX_COMBINE_DEPTH {
            return Err(refuse(ProcessorProblem::TooDeep(MAX_COMBINE_DEPTH)));
        }
        for entry in in_any_case(settings, "processors").filter_map(Value::as_array_mut).flatten() {
            let mut names: Vec<_> =
                entry.as_object_mut().into_iter().flat_map(|entry| in_any_case(entry, "name")).collect();
            if names.is_empty() {
                return Err(refuse(ProcessorProblem::UnnamedEntry));
            }
            for callee in &mut names {
                let name = callee.as_str().ok_or_else(|| refuse(ProcessorProblem::UnnamedEntry))?.to_owned();
                self.add(&name)?;
                **callee = json!(self.keys.key::<()>(&name));
            }
        }
        Ok(())
    }
}

/// The spec with its type as the collector spells it.
fn checked(spec: &ProcessorSpec, warnings: &mut Vec<Problem>) -> Result<ProcessorSpec, Problem> {
    let type_ = match spec.type_.as_str() {
        "event-plugin" => return Err(ProcessorProblem::NeedsPlugin.in_field("type")),
        "event-ieee-float32" => "event-ieeefloat32",
        other => other,
    };
    let fields = catalogue().processors.get(type_).ok_or_else(|| ProcessorProblem::UnknownType.in_field("type"))?;
    settings::check(fields, &spec.config, &[], warnings)?;
    Ok(ProcessorSpec { type_: type_.to_owned(), config: spec.config.clone(), cross: Vec::new() })
}

/// Every value that the collector might take for this key, since it reads keys in any letter case.
fn in_any_case<'a>(settings: &'a mut Map<String, Value>, key: &'a str) -> impl Iterator<Item = &'a mut Value> {
    settings.iter_mut().filter(move |(name, _)| Plugin::is_same_key(name, key)).map(|(_, value)| value)
}
