//! What can be known of a TargetSource without a cluster, and without asking a server.

use std::sync::Arc;

use fleet_discovery::{DiscoveredTargets, Failure, Source};
use fleet_resources::{
    Name, ObjectKey,
    source::{SourceType, TargetSourceSpec},
};
use fleet_watcher::{Interests, Memo, Namespace, Snapshot};
use tokio::sync::Semaphore;

pub fn read(source: &Source, namespace: &Namespace) -> anyhow::Result<DiscoveredTargets> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let discovered = runtime.block_on(source.read(&Arc::new(Semaphore::new(1)), namespace.targets.clone()));
    // A parse that outlasts the timeout is not waited for.
    runtime.shutdown_background();
    Ok(discovered?)
}

pub fn check_expressions(name: &Name, spec: &TargetSourceSpec) -> Result<(), Failure> {
    // With a document in the inventory's place, no other object is needed.
    let no_document = Some(Arc::default());
    let resolved =
        Memo::compute(&Snapshot::offline(), &Name::from(""), |it| Source::resolve(it, name, spec, no_document));
    resolved.value?.check_expressions()
}

/// The objects that [`targets`] reads.
pub fn reads(snapshot: &Snapshot, source: &ObjectKey, spec: &TargetSourceSpec) -> Interests {
    if spec.source.type_ == SourceType::Http {
        return Interests::new();
    }
    Memo::compute(snapshot, &source.namespace, |reader| Source::resolve(reader, &source.name, spec, None)).reads
}

/// The source's Targets, or none if only its server knows them.
pub fn targets(
    snapshot: &Snapshot,
    namespace: &Name,
    name: &Name,
    spec: &TargetSourceSpec,
) -> anyhow::Result<Option<DiscoveredTargets>> {
    if spec.source.type_ == SourceType::Http {
        check_expressions(name, spec)?;
        return Ok(None);
    }
    let source = Memo::compute(snapshot, namespace, |reader| Source::resolve(reader, name, spec, None)).value?;
    read(&source, snapshot.namespace(namespace)).map(Some)
}
