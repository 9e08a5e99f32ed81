//! Sorts what the pods report by Pipeline.

use std::collections::BTreeMap;

use fleet_model::{
    Name, PluginKey,
    assignment::PodReport,
    cluster::{ClusterView, PipelineFeedback},
    output::OutputHealth,
};

use crate::trials::Trials;

type Feedback = BTreeMap<Name, PipelineFeedback>;

/// Every Pipeline gets an entry, since an empty one says that nothing of it runs.
pub fn collect<'a>(
    pipelines: impl Iterator<Item = &'a Name>,
    reports: impl Iterator<Item = &'a PodReport>,
    trials: &Trials,
    view: &ClusterView,
) -> Feedback {
    let mut feedback: Feedback = pipelines.map(|name| (name.clone(), PipelineFeedback::default())).collect();
    for (key, fault) in &view.service_faults {
        if let Some(owner) = owner(&mut feedback, key) {
            owner.service_faults.insert(key.clone(), fault.clone());
        }
    }
    for report in reports {
        add_report(&mut feedback, report);
    }
    for (pipeline, id, result) in trials.results() {
        if let Some(owner) = feedback.get_mut(pipeline) {
            owner.trial = Some((id.clone(), result.clone()));
        }
    }
    feedback
}

fn add_report(feedback: &mut Feedback, report: &PodReport) {
    for (key, fault) in report.plugin_faults.iter() {
        if let Some(owner) = owner(feedback, key) {
            owner.plugin_faults.entry(key.clone()).or_insert_with(|| fault.clone());
        }
    }
    for (key, health) in report.outputs.iter() {
        if let Some(owner) = owner(feedback, key) {
            let so_far = owner.outputs.remove(key).unwrap_or(OutputHealth::Unknown);
            owner.outputs.insert(key.clone(), so_far.join(health.clone()));
        }
    }
    for (pipeline, streams) in report.streams.iter() {
        if let Some(owner) = feedback.get_mut(pipeline) {
            owner.streams.add(streams);
        }
    }
}

fn owner<'a>(feedback: &'a mut Feedback, key: &PluginKey) -> Option<&'a mut PipelineFeedback> {
    feedback.get_mut(key.pipeline()?)
}
