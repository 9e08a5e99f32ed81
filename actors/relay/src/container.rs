//! Finds what a path asks for inside a value that a device sent as JSON for a whole container.

use fleet_gnmi::{Element, TypedValue, Value};
use prost::{Message, bytes::Bytes};
use serde_json::Value as Json;

use crate::{
    path::{FullPath, bare},
    store::Record,
};

/// Only a schema knows a list's keys. Where the client's path names none, these are taken.
const USUAL_KEYS: [&str; 3] = ["name", "index", "id"];

/// The record if `wanted` covers it, or else the parts of its value that `wanted` covers.
pub fn select(wanted: &FullPath, record: &Record) -> Vec<Record> {
    if wanted.covers(&record.path) {
        return vec![record.clone()];
    }
    let value = record.value.clone().filter(|_| wanted.overlaps(&record.path));
    let (text, encode): (_, fn(Bytes) -> Value) = match value.and_then(|it| TypedValue::decode(it).ok()?.value) {
        Some(Value::Json(text)) => (text, Value::Json),
        Some(Value::JsonIetf(text)) => (text, Value::JsonIetf),
        _ => return Vec::new(),
    };
    let Ok(json) = serde_json::from_slice(&text) else { return Vec::new() };
    let mut found = Vec::new();
    search(wanted, FullPath::clone(&record.path), &json, &mut found);
    let part = |(path, json): (FullPath, &Json)| {
        let value = TypedValue { value: Some(encode(json.to_string().into())) };
        Record { path: path.into(), value: Some(value.encode_to_vec().into()), atomic: None, ..record.clone() }
    };
    found.into_iter().map(part).collect()
}

fn search<'a>(wanted: &FullPath, path: FullPath, json: &'a Json, found: &mut Vec<(FullPath, &'a Json)>) {
    if wanted.covers(&path) {
        return found.push((path, json));
    }
    match json {
        _ if !wanted.overlaps(&path) => {}
        Json::Object(members) => {
            for (name, member) in members {
                let mut below = path.clone();
                below.elements.push(Element { name: name.clone(), ..Element::default() });
                search(wanted, below, member, found);
            }
        }
        Json::Array(entries) => {
            for entry in entries.iter().filter(|entry| entry.is_object()) {
                search(wanted, with_keys(wanted, path.clone(), entry), entry, found);
            }
        }
        _ => {}
    }
}

/// The path of one entry of the list at `path`.
fn with_keys(wanted: &FullPath, mut path: FullPath, entry: &Json) -> FullPath {
    let Some(list) = path.elements.last_mut() else { return path };
    let same_list = wanted.elements.iter().filter(|element| bare(&element.name) == bare(&list.name));
    let named: Vec<_> = same_list.flat_map(|element| element.keys.keys()).map(String::as_str).collect();
    let usual = USUAL_KEYS.into_iter().find(|key| named.is_empty() && entry.get(key).is_some());
    for key in named.into_iter().chain(usual) {
        let value = &entry[key];
        list.keys.insert(key.to_owned(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    path
}

#[cfg(test)]
mod tests {
    use fleet_gnmi::{Notification, Update};
    use rstest::rstest;
    use tokio::time::Instant;

    use super::*;
    use crate::{path::tests::path, store::Store};

    #[rstest]
    #[case("/ports/port[name=b]/state/mtu", &["/ports/oc:port[name=b]/state/mtu 9000"])]
    #[case("/ports/port/state/mtu", &["/ports/oc:port[name=a]/state/mtu 1500", "/ports/oc:port[name=b]/state/mtu 9000"])]
    #[case("/.../up", &["/ports/oc:port[name=a]/state/up true"])]
    #[case("/ports/port[name=c]/state", &[])]
    #[case("/other/port", &[])]
    fn a_leaf_is_found_inside_its_container(#[case] wanted: &str, #[case] expected: &[&str]) {
        let json = r#"{"oc:port": [{"name": "a", "state": {"mtu": 1500, "up": true}}, {"name": "b", "state": {"mtu": 9000}}]}"#;
        let value = TypedValue { value: Some(Value::JsonIetf(json.into())) }.encode_to_vec().into();
        let mut store = Store::default();
        let updates = vec![Update { path: Some(path("r1/ports")), value }];
        store.apply(&Notification { updates, ..Notification::default() }, Instant::now());
        let shown = |record: Record| match TypedValue::decode(record.value.unwrap()).unwrap().value {
            Some(Value::JsonIetf(text)) => format!("{} {}", record.path.after(0), str::from_utf8(&text).unwrap()),
            _ => panic!("the encoding changed"),
        };
        let found = store.read(&FullPath::of(None, Some(&path(wanted))), 0);
        assert_eq!(found.into_iter().map(shown).collect::<Vec<_>>(), expected);
    }
}
