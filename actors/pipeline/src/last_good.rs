//! The last version of each of a Pipeline's objects that could be used.
//!
//! A version holds all that it took from Secrets, Services and `cross`, so it needs none of them any more.

use fleet_model::config::Subscription;
use fleet_resources::{
    input::InputSpec,
    output::OutputSpec,
    pipeline::{Changes, PipelineSpec},
    processor::ProcessorSpec,
};
use serde::{Deserialize, Serialize};

use crate::{plugins::Inlined, profile::Profile, version::Versions};

/// This is stored, so later releases must be able to read it as it is.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastGood {
    pub(crate) subscriptions: Versions<Subscription>,
    pub(crate) outputs: Versions<Inlined<OutputSpec>>,
    pub(crate) inputs: Versions<Inlined<InputSpec>>,
    pub(crate) processors: Versions<ProcessorSpec>,
    pub(crate) profiles: Versions<Profile>,
    /// Whether a collector has ever run the Pipeline. Until then no version is better than the present one.
    pub(crate) has_run: bool,
}

impl LastGood {
    /// Takes from `older` the objects that this has no version of.
    pub(crate) fn fill_from(&mut self, mut older: Self) {
        older.subscriptions.append(&mut self.subscriptions);
        older.outputs.append(&mut self.outputs);
        older.inputs.append(&mut self.inputs);
        older.processors.append(&mut self.processors);
        older.profiles.append(&mut self.profiles);
        older.has_run |= self.has_run;
        *self = older;
    }

    pub(crate) fn tries_first(&self, spec: &PipelineSpec) -> bool {
        self.has_run && spec.changes.unwrap_or_default() == Changes::TryFirst
    }
}
