//! Helpers for the persistent maps in messages. Two versions of such a map share what did not change,
//! so comparing them costs only as much as what differs.

use imbl::{OrdMap, ordmap::DiffItem};

/// The keys that were added, changed or removed between two versions of a map.
pub fn changed_keys<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    old.diff(new).map(|change| match change {
        DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. } => key,
    })
}

/// Sets or removes a key, and returns whether the map changed. An equal value is left alone and stays shared.
pub fn set_if_changed<K: Ord + Clone, V: Clone + PartialEq>(map: &mut OrdMap<K, V>, key: &K, value: Option<V>) -> bool {
    if map.get(key) == value.as_ref() {
        return false;
    }
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    };
    true
}
