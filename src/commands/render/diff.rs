//! Lays manifests over what a cluster has, and renders it before and after.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::ensure;
use fleet_cross::render_offline;
use fleet_pipeline::Environment;
use fleet_resources::{Kind, ObjectKey, pipeline::Changes, source::SourceType};
use fleet_watcher::Snapshot;

use super::{
    changes::ClusterChanges,
    rendering::{Finding, Findings, Rendering, findings},
};
use crate::commands::{
    live::Session,
    manifests::{self, Manifests},
};

pub fn compare(
    mut session: Session,
    manifests: &Manifests,
    environment: &Arc<Environment>,
) -> anyhow::Result<(BTreeMap<String, ClusterChanges>, Findings)> {
    let given: BTreeSet<&ObjectKey> = manifests.objects.iter().map(|(key, _)| key).collect();
    ensure!(!given.is_empty(), "the input has no object that the operator reads");
    let mut live = Snapshot::offline();
    for namespace in given.iter().map(|key| &key.namespace).filter(|it| !it.is_empty()).collect::<BTreeSet<_>>() {
        session.namespace = namespace.to_string();
        session.add_ours(&mut live)?;
        session.add_all(Kind::Service, &mut live)?;
    }
    let (before, after) = session.with_data_objects(&mut live, |live| {
        let mut present = live.clone();
        let mut applied = live.clone();
        for (key, object) in &manifests.objects {
            manifests::insert(&mut applied, key, object.clone())?;
        }
        render_offline(&mut present, &manifests.catalogue);
        render_offline(&mut applied, &manifests.catalogue);
        let notes = unasked_servers(&present, &applied);
        let before = Rendering::of(present, environment, None, |_| false)?;
        // Only the devices and the sinks know how a trial would end, so each is taken to pass.
        let mut after = Rendering::of(applied, environment, Some(Changes::Immediate), |key| given.contains(key))?;
        after.findings.notes.extend(notes);
        let reads = before.reads.union(&after.reads).cloned().collect();
        Ok(((before, after), reads))
    })?;
    let changes = after.clusters.iter().filter_map(|(label, cluster)| {
        let changes = ClusterChanges::between(before.clusters.get(label), cluster);
        (changes != ClusterChanges::default()).then(|| (label.clone(), changes))
    });
    Ok((changes.collect(), after.findings))
}

/// Names the new and the edited sources whose Targets only a server knows.
fn unasked_servers(present: &Snapshot, applied: &Snapshot) -> Vec<Finding> {
    let mut notes = Vec::new();
    for (namespace, objects) in applied.namespaces() {
        for (name, source) in &objects.sources {
            let earlier = present.namespace(namespace).sources.get(name).map(|earlier| earlier.read());
            let is_remote = source.read().is_ok_and(|spec| spec.source.type_ == SourceType::Http);
            if is_remote && earlier != Some(source.read()) {
                let note = "its server is not asked, so its Targets are taken to stay; gnmic-fleet preview shows them";
                notes.extend(findings(Kind::TargetSource, &format!("{namespace}/{name}"), [note.to_owned()]));
            }
        }
    }
    notes
}
