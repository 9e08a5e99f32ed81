//! Finds a Target by what a person calls it.

use fleet_resources::{
    Kind, Name, ObjectKey, split_host_port,
    target::{DISCOVERED_NAME, TargetSpec},
    text::dns_name,
};
use fleet_watcher::{Namespace, Object, Snapshot};

const SUGGESTIONS: usize = 5;

/// The Target that a person means: by its name, or else by its device's name or host if only one has that.
pub fn find(snapshot: &Snapshot, namespace: &Name, wanted: &str) -> ObjectKey {
    let objects = snapshot.namespace(namespace);
    let only = match &candidates(objects, wanted)[..] {
        [name] if !objects.targets.contains_key(wanted) => Some(name.clone()),
        _ => None,
    };
    ObjectKey::new(Kind::Target, namespace.clone(), only.unwrap_or_else(|| wanted.into()))
}

/// The inventory's own spelling counts first, since different names can give the same letters.
fn candidates(namespace: &Namespace, wanted: &str) -> Vec<Name> {
    let matching = |is_meant: &dyn Fn(&Object<TargetSpec>) -> bool| {
        namespace
            .targets
            .iter()
            .filter(|(_, target)| is_meant(target))
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    let exact = matching(&|target| target.meta.annotations.get(DISCOVERED_NAME) == Some(wanted));
    if !exact.is_empty() {
        return exact;
    }
    let device = dns_name(wanted);
    matching(&|target| {
        let source = target.meta.name.strip_suffix(&device).and_then(|rest| rest.strip_suffix('-'));
        let host = target.content.as_ref().ok().and_then(|spec| split_host_port(&spec.address));
        *target.meta.name == device
            || source.is_some_and(|source| namespace.sources.contains_key(source))
            || host.is_some_and(|(host, _)| host == wanted)
    })
}

/// The Targets that a person may have meant by a name that none has.
pub fn suggestions(namespace: &Namespace, wanted: &str) -> Vec<Name> {
    let mut names = candidates(namespace, wanted);
    let part = dns_name(wanted);
    if names.is_empty() && !part.is_empty() {
        names.extend(namespace.targets.keys().filter(|name| name.contains(&part)).cloned());
    }
    alphanumeric_sort::sort_slice_by_str_key(&mut names, |name| &**name);
    names.truncate(SUGGESTIONS);
    names
}
