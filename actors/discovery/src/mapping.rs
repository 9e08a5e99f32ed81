//! From one document to its devices. It is CPU work, for a blocking thread.

use std::{collections::BTreeMap, time::Instant};

use cel::common::value::Val;
use fleet_resources::{
    document,
    source::{FailedDevice, Mapping, OnError},
    text::clip,
};
use serde_json::{Value, json};

use crate::{
    Failure, Inventory,
    cel::{self as language, Expression, Node, Reach, Scope},
    failure::TOO_SLOW,
    inventory::{Device, Reject},
};

/// Together these keep a Target's annotations within what Kubernetes takes.
const MAX_LABELS: usize = 100;
const MAX_TEXT_BYTES: usize = 1024;

/// A compiled `mapping`, and `pagination.nextField`.
pub struct Mapper {
    /// The field of the spec that holds the mapping.
    path: String,
    items: Option<Expression>,
    fields: BTreeMap<&'static str, Expression>,
    next: Option<Expression>,
    on_error: OnError,
    reach: Reach,
    /// The path of the list, if nothing reads it but by `item`.
    list: Option<Vec<String>>,
}

pub struct Page {
    pub inventory: Inventory,
    /// What `nextField` gave: null, a string or a number.
    pub next: Value,
    /// The size of the whole list, if the page tells it as NetBox does.
    pub count: Option<i128>,
}

/// Why one field of one device is unusable: the reason and the message.
type Fault = (String, String);

impl Mapper {
    pub fn compile(path: &str, mapping: &Mapping, next_field: Option<&str>) -> Result<Self, Failure> {
        let compile = |field: String, source: Option<&str>, variables: &[&str]| {
            let source = source.filter(|source| !source.trim().is_empty());
            source
                .map(|source| Expression::compile(source, variables).map_err(|cause| Failure::invalid(cause).at(field)))
                .transpose()
        };
        let mapped = |field: &str, source: &Option<String>| {
            compile(format!("{path}.mapping.{field}"), source.as_deref(), &["self", "item"])
        };
        let Mapping { items, name, address, port, profile, labels, on_error } = mapping;
        let (mut fields, mut unmapped) = (BTreeMap::new(), Vec::new());
        for (field, source) in
            [("name", name), ("address", address), ("port", port), ("profile", profile), ("labels", labels)]
        {
            match mapped(field, source)? {
                Some(expression) => drop(fields.insert(field, expression)),
                None => unmapped.push(field),
            }
        }
        let items = mapped("items", items)?;
        let next = compile(format!("{path}.pagination.nextField"), next_field, &["self", "item", "page"])?;
        let (reach, list) = reach(items.as_ref(), fields.values().chain(&next), &unmapped);
        Ok(Self { path: path.to_owned(), on_error: *on_error, items, fields, next, reach, list })
    }

    /// Reads the `number`th page. `nextField` is left alone unless `paged`.
    pub fn map(&self, bytes: &[u8], number: u32, paged: bool, deadline: Instant) -> Result<Page, Failure> {
        let text = document::decode(bytes).map_err(|error| unreadable(&error))?;
        let document = language::parse(&text, &self.reach, self.list.as_deref()).map_err(|cause| unreadable(&cause))?;
        let (root, scope) =
            (Node::of(&*document.root), Scope { document: &document, item: None, page: number.into(), deadline });
        if matches!(root, Node::Null) {
            let incomplete = (number > 1).then(|| format!("page {number} is blank"));
            return Ok(Page {
                inventory: Inventory { incomplete, ..Inventory::default() },
                next: Value::Null,
                count: None,
            });
        }
        // GraphQL answers 200 with whatever part of the data it could get.
        let errors = match root.field("errors") {
            Node::List([first, ..]) => {
                let message =
                    Some(Node::of(&**first).field("message")).filter(|message| matches!(message, Node::Text(_)));
                Some(format!(
                    "the reply has errors{}",
                    message.map(|it| format!(": {}", clip(&it.to_string(), 200))).unwrap_or_default()
                ))
            }
            _ => None,
        };
        let inventory = match &self.items {
            Some(items) => {
                self.evaluate(&scope, "mapping.items", items, |list| self.devices(&scope, Node::of(list))).flatten()
            }
            None => self.devices(&scope, root),
        };
        let mut inventory = inventory.map_err(|failure| errors.clone().map_or(failure, Failure::fetch))?;
        inventory.incomplete = errors;

        let next = match self.next.as_ref().filter(|_| paged) {
            Some(next) => {
                self.evaluate(&scope, "pagination.nextField", next, |next| token(Node::of(next))).flatten()?
            }
            None => Value::Null,
        };
        let count = if let Node::Whole(count) = root.field("count") { Some(count) } else { None };
        Ok(Page { inventory, next, count })
    }

    /// For the expressions over a whole page, whose failure is the run's.
    fn evaluate<R>(
        &self,
        scope: &Scope<'_>,
        field: &str,
        expression: &Expression,
        read: impl FnOnce(&dyn Val) -> R,
    ) -> Result<R, Failure> {
        scope.evaluate(expression, read).map_err(|error| {
            match error {
                language::Error::Failed(cause) => Failure::fetch(cause),
                language::Error::Runaway(limit) => Failure::fetch(limit),
            }
            .at(format!("{}.{field}", self.path))
        })
    }

    fn devices(&self, scope: &Scope<'_>, list: Node<'_>) -> Result<Inventory, Failure> {
        let Node::List(items) = list else {
            let (path, kind) = (&self.path, list.kind());
            return Err(Failure::fetch(match self.items {
                Some(_) => format!("{path}.mapping.items: gives {kind}, not a list"),
                None => {
                    format!("the document is {kind}, not a list; {path}.mapping.items can say where the devices are")
                }
            }));
        };
        let mut inventory = Inventory::default();
        for (index, item) in items.iter().enumerate() {
            if Instant::now() > scope.deadline {
                return Err(Failure::fetch(format!("mapping {TOO_SLOW}")));
            }
            let opened = scope
                .document
                .open(&**item)
                .map_err(|cause| unreadable(&format!("has a bad item #{index}: {cause}")))?;
            let item = opened.as_deref().unwrap_or(&**item);
            match self.device(&Scope { item: Some(item), ..*scope }, Node::of(item), index)? {
                Ok(device) => inventory.push(device)?,
                Err(Reject { failed, .. }) if self.on_error == OnError::Fail => {
                    return Err(Failure::fetch(format!(
                        "device {:?}: {}: {}",
                        failed.name, failed.reason, failed.message
                    )));
                }
                Err(reject) => inventory.rejects.push(reject),
            }
        }
        Ok(inventory)
    }

    fn device(&self, scope: &Scope<'_>, item: Node<'_>, index: usize) -> Result<Result<Device, Reject>, Failure> {
        let name = self.field(scope, item, "name", "MissingName", required_text)?;
        let address = self.field(scope, item, "address", "MissingAddress", required_text)?;
        let port = self.field(scope, item, "port", "InvalidPort", port)?;
        let profile = self.field(scope, item, "profile", "InvalidProfile", text)?;
        let labels = self.field(scope, item, "labels", "InvalidLabels", labels)?;
        let known = (name.clone().ok(), address.clone().ok());
        let whole =
            || Ok(Device { name: name?, address: address?, port: port?, profile: profile?, labels: labels?.into() });
        Ok(whole().map_err(|fault: Fault| {
            // With expressions for all it needs, an item may well be a plain string.
            let (reason, message) = match item {
                Node::Map(_) => fault,
                other => ("NotAnObject".to_owned(), format!("the item is {}", other.kind())),
            };
            let name = known.0.as_deref().map_or_else(|| format!("#{index}"), |name| clip(name, 253));
            Reject { failed: FailedDevice { name, reason, message }, name: known.0, address: known.1 }
        }))
    }

    /// One field of a device, by its expression or else by its key.
    fn field<T>(
        &self,
        scope: &Scope<'_>,
        item: Node<'_>,
        field: &'static str,
        reason: &str,
        read: fn(Node<'_>) -> Result<T, String>,
    ) -> Result<Result<T, Fault>, Failure> {
        let read = |node: Node<'_>| read(node).map_err(|cause| (reason.to_owned(), format!("{field} {cause}")));
        let Some(expression) = self.fields.get(field) else { return Ok(read(item.field(field))) };
        match scope.evaluate(expression, |value| read(Node::of(value))) {
            Ok(result) => Ok(result),
            Err(language::Error::Failed(cause)) => Ok(Err((format!("MappingError({field})"), cause))),
            Err(language::Error::Runaway(cause)) => {
                Err(Failure::fetch(cause).at(format!("{}.mapping.{field}", self.path)))
            }
        }
    }
}

fn unreadable(cause: &impl std::fmt::Display) -> Failure {
    Failure::fetch(format!("the document {cause}"))
}

/// What of a page can be read by `items`, by the other expressions, and as the keys of unmapped fields.
/// With it comes the path of the list, unless something reads that as a whole.
fn reach<'a>(
    items: Option<&'a Expression>,
    others: impl Iterator<Item = &'a Expression>,
    unmapped: &[&str],
) -> (Reach, Option<Vec<String>>) {
    let fields = |path: &'a [String], variable: &str| {
        path.split_first().filter(|(first, _)| *first == variable).map(|(_, fields)| fields.iter().map(String::as_str))
    };
    // Items that an expression works out may be any part of what it reads.
    let list: Option<Vec<_>> = match items {
        Some(items) => {
            items.paths.first().filter(|_| items.is_path).and_then(|path| Some(fields(path, "self")?.collect()))
        }
        None => Some(Vec::new()),
    };
    let mut reach = Reach::NOTHING;
    reach.add(["errors"]);
    reach.add(["count"]);
    let mut by_item_only = list.as_ref().filter(|list| list.first() != Some(&"errors"));
    for path in others.chain(items.filter(|_| list.is_none())).flat_map(|expression| &expression.paths) {
        if let Some(fields) = fields(path, "self") {
            by_item_only.take_if(|list| list.iter().copied().zip(fields.clone()).all(|(left, right)| left == right));
            reach.add(fields);
        } else if let Some((list, fields)) = list.as_ref().zip(fields(path, "item")) {
            reach.add(list.iter().copied().chain(fields));
        }
    }
    if let Some(list) = &list {
        // With constants for all fields, the list itself must still be there.
        for key in unmapped.iter().chain(&["name"]) {
            reach.add(list.iter().copied().chain([*key]));
        }
    }
    (reach, by_item_only.map(|list| list.iter().copied().map(str::to_owned).collect()))
}

fn token(next: Node<'_>) -> Result<Value, Failure> {
    match next {
        Node::Null | Node::Text("") => Ok(Value::Null),
        Node::Text(text) => Ok(json!(text)),
        Node::Whole(number) if let Ok(number) = i64::try_from(number) => Ok(json!(number)),
        other => {
            Err(Failure::fetch(format!("pagination.nextField gives {}, not a URL, a token or null", other.kind())))
        }
    }
}

/// A name may well be a number.
fn text(node: Node<'_>) -> Result<String, String> {
    match node {
        Node::Null => Ok(String::new()),
        Node::Text(text) if text.len() > MAX_TEXT_BYTES => Err(format!("is longer than {MAX_TEXT_BYTES} bytes")),
        Node::Text(_) | Node::Whole(_) | Node::Fraction(_) => Ok(node.to_string()),
        other => Err(format!("is {}, not a string", other.kind())),
    }
}

fn required_text(node: Node<'_>) -> Result<String, String> {
    Some(text(node)?).filter(|text| !text.trim().is_empty()).ok_or_else(|| "is empty or missing".to_owned())
}

fn port(node: Node<'_>) -> Result<u16, String> {
    let port = match node {
        Node::Null => Some(0),
        Node::Whole(number) => number.try_into().ok(),
        Node::Text(text) if text.trim().is_empty() => Some(0),
        Node::Text(text) => text.trim().parse().ok(),
        _ => None,
    };
    port.ok_or_else(|| "is not a whole number from 1 to 65535".to_owned())
}

/// A label whose value is null is left out.
fn labels(node: Node<'_>) -> Result<BTreeMap<String, String>, String> {
    let map = match node {
        Node::Null => return Ok(BTreeMap::new()),
        Node::Map(map) if map.len() > MAX_LABELS => return Err(format!("are more than {MAX_LABELS}")),
        Node::Map(map) => map,
        other => return Err(format!("are {}, not a map", other.kind())),
    };
    let present = map
        .iter()
        .map(|(key, value)| (Node::of(key.inner()), Node::of(&**value)))
        .filter(|(_, value)| !matches!(value, Node::Null));
    let labels: BTreeMap<_, _> = present.map(|(key, value)| (key.to_string(), value.to_string())).collect();
    if labels.iter().any(|(key, value)| key.len().max(value.len()) > MAX_TEXT_BYTES) {
        return Err(format!("have a key or value longer than {MAX_TEXT_BYTES} bytes"));
    }
    Ok(labels)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::*;

    fn map(mapping: Value, document: &str) -> Result<Inventory, String> {
        let mapper = Mapper::compile("spec.source.http", &serde_json::from_value(mapping).unwrap(), None);
        let page =
            mapper.and_then(|mapper| mapper.map(document.as_bytes(), 1, true, Instant::now() + Duration::from_mins(1)));
        page.map(|page| page.inventory).map_err(|failure| failure.to_string())
    }

    #[rstest]
    #[case(
        "\u{feff}- name: 1234\r\n  address: a\r\n  port: \"6030\"\r\n  labels: {site: NO, rack: 007, id: 1234567, up: true, none: null}\r\n"
    )]
    #[case(r#"[{"name": 1234, "address": "a", "port": 6030.0, "labels": {"site": "NO", "rack": "007", "id": 1234567, "up": true}, "other": []},]"#)]
    fn a_document_reads_as_its_author_meant(#[case] document: &str) {
        let labels = [("site", "NO"), ("rack", "007"), ("id", "1234567"), ("up", "true")]
            .map(|(key, value)| (key.into(), value.into()));
        let device = Device {
            name: "1234".into(),
            address: "a".into(),
            port: 6030,
            profile: String::new(),
            labels: BTreeMap::from(labels).into(),
        };
        assert_eq!(map(json!({}), document).unwrap().devices, [device]);
    }

    #[rstest]
    #[case("self.a.list", "item.id + self.a.end", "x!")]
    #[case("self.a.list", "item.id + self.a.list[0].id", "xx")]
    #[case("self.a.list", "item.id + self['a'].list[0].id", "xx")]
    #[case("self.a.list.filter(it, it.id != '')", "item.id", "x")]
    fn an_item_reads_the_same_whether_or_not_its_list_is_parsed_whole(
        #[case] items: &str,
        #[case] name: &str,
        #[case] expected: &str,
    ) {
        let document = r#"{"a": {"list": [{"id": "x", "address": "h"}, "text"], "end": "!"}}"#;
        let document = if items.contains("filter") { document.replace(r#", "text""#, "") } else { document.to_owned() };
        let inventory = map(json!({"items": items, "name": name}), &document).unwrap();
        assert_eq!(inventory.devices.iter().map(|it| &*it.name).collect::<Vec<_>>(), [expected]);
        assert!(inventory.rejects.iter().all(|it| it.failed.message == "the item is a string"));
    }

    #[test]
    fn each_unreadable_item_is_rejected_with_its_reason() {
        let items = json!([
            7, {"address": "a"}, {"name": "b"}, {"name": "c", "address": "a", "port": 65536}, {"name": "d", "address": "a", "profile": []},
            {"name": "e", "address": "a", "labels": "x"}, {"name": "ok", "address": "a", "port": ""},
        ]);
        let inventory = map(json!({}), &items.to_string()).unwrap();
        let rejects: Vec<_> =
            inventory.rejects.iter().map(|it| format!("{} {}", it.failed.name, it.failed.reason)).collect();
        assert_eq!(
            rejects,
            [
                "#0 NotAnObject",
                "#1 MissingName",
                "b MissingAddress",
                "c InvalidPort",
                "d InvalidProfile",
                "e InvalidLabels"
            ]
        );
        assert_eq!(inventory.devices.len(), 1);

        let failing = map(json!({"port": "item.gnmi.port"}), r#"[{"name": "a", "address": "a", "port": 1}]"#).unwrap();
        assert_eq!(
            (&*failing.rejects[0].failed.reason, &*failing.rejects[0].failed.message),
            ("MappingError(port)", "no such key: gnmi")
        );
    }

    #[rstest]
    #[case(json!({}), "<!DOCTYPE html><title>Log in</title>", "it may be a login page")]
    #[case(json!({}), r#"[{"name": "a", "address": "b"}, {"na"#, "the document is cut off")]
    #[case(json!({}), &["[".repeat(100_000), "]".repeat(100_000)].concat(), "bad item #0: recursion limit")]
    #[case(json!({}), "a: b", "is a map, not a list; spec.source.http.mapping.items")]
    #[case(json!({}), "- a\n---\n- b", "2 YAML documents")]
    #[case(json!({"items": "self.results"}), r#"{"results": null}"#, "mapping.items: gives null, not a list")]
    #[case(json!({"items": "self.data.devices"}), r#"{"data": null, "errors": [{"message": "denied"}]}"#, "the reply has errors: denied")]
    #[case(json!({"onError": "Fail"}), "- name: a", r#"device "a": MissingAddress"#)]
    #[case(json!({"name": "item.name +"}), "[]", "spec.source.http.mapping.name: 1:12: ")]
    #[case(json!({"name": "lists.range(9000000)"}), "[{}]", "spec.source.http.mapping.name: exceeds the cost limit")]
    fn a_bad_document_or_mapping_fails_by_cause(#[case] mapping: Value, #[case] document: &str, #[case] cause: &str) {
        let error = map(mapping, document).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
