//! Finds what this operator would hold back or stop, by resolving the rewritten objects as it would.

use std::sync::Arc;

use fleet_pipeline::{Environment, Resolution};
use fleet_resources::{Kind, ObjectKey, pipeline::PipelineStatus};
use fleet_watcher::Snapshot;

use super::notes::Notes;
use crate::commands::offline_sources;

pub fn check(key: &ObjectKey, snapshot: &Snapshot, notes: &mut Notes) {
    match key.kind {
        Kind::Pipeline => check_pipeline(key, snapshot, notes),
        // A source that has a task already may not have been rewritten.
        Kind::TargetSource if notes.tasks.is_empty() || !notes.rewritten.is_empty() => {
            check_source(key, snapshot, notes);
        }
        _ => {}
    }
}

fn check_source(key: &ObjectKey, snapshot: &Snapshot, notes: &mut Notes) {
    let Some(source) = snapshot.namespace(&key.namespace).sources.get(&key.name) else { return };
    let problem = match source.read() {
        Ok(spec) => offline_sources::check_expressions(&key.name, spec).err().map(|failure| failure.to_string()),
        Err(error) => Some(error.to_string()),
    };
    notes.tasks.extend(problem.map(|problem| format!("correct this, or it will not run: {problem}")));
}

fn check_pipeline(key: &ObjectKey, snapshot: &Snapshot, notes: &mut Notes) {
    let Some(pipeline) = snapshot.namespace(&key.namespace).pipelines.get(&key.name) else { return };
    let spec = match pipeline.read() {
        Ok(spec) if spec.enabled => spec,
        Ok(_) => return,
        Err(error) => return notes.tasks.push(format!("correct this, or it will not run: {error}")),
    };
    // A takeover runs with `--compat go-operator`.
    let environment = Arc::new(Environment { cluster_domain: "cluster.local".to_owned(), go_defaults: true });
    let resolution =
        Resolution::new(key.namespace.clone(), key.name.clone(), spec.clone(), environment, Arc::default(), snapshot);
    for problem in resolution.data_path_problems() {
        if problem.is_missing_object() {
            notes.unchecked.push(problem.to_string());
        } else {
            notes.tasks.push(format!("correct this, or it will be held back: {problem}"));
        }
    }
    let has_output = resolution.status(0, None, &PipelineStatus::default()).outputs_count > 0;
    if !has_output && resolution.data_path_problems().is_empty() {
        notes.tasks.push("give it an Output; with none, its Targets are not collected".to_owned());
    }
}
