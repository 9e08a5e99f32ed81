//! From one document to its devices. It is CPU work, for a blocking thread.

mod field;

use std::{collections::BTreeMap, time::Instant};

use cel::common::value::Val;
use fleet_resources::{
    document,
    source::{FailedDevice, Mapping, OnError},
    text::clip,
};
use serde_json::{Value, json};

use self::field::{Field, ItemError, ValueError};
use crate::{
    cel::{self as language, EvaluationError, Expression, Node, Projection, Scope},
    failure::{ContentError, Failure, Locate, ReportedErrors, SpecError},
    inventory::{Device, Incomplete, Inventory, Reject},
};

/// A compiled `mapping`, and `pagination.nextField`.
pub struct Mapper {
    /// The field of the spec that holds the mapping.
    path: String,
    items: Option<Expression>,
    fields: BTreeMap<Field, Expression>,
    next: Option<Expression>,
    on_error: OnError,
    projection: Projection,
    /// The path of the list of devices, if its items can be parsed one at a time.
    list: Option<Vec<String>>,
}

pub struct Page {
    pub inventory: Inventory,
    /// What `nextField` gave: null, a string or a number.
    pub next: Value,
    /// The size of the whole list, if the page tells it as NetBox does.
    pub count: Option<i128>,
}

impl Mapper {
    pub fn compile(path: &str, mapping: &Mapping, next_field: Option<&str>) -> Result<Self, Failure> {
        let compile = |field: &str, source: Option<&str>, variables: &[&str]| {
            let Some(source) = source.filter(|source| !source.trim().is_empty()) else { return Ok(None) };
            let compiled = Expression::compile(source, variables);
            compiled.map(Some).map_err(|error| SpecError::Expression(error).at(format_args!("{path}.{field}")))
        };
        let Mapping { items, name, address, port, profile, labels, suspend, on_error } = mapping;
        let sources = [
            (Field::Name, name),
            (Field::Address, address),
            (Field::Port, port),
            (Field::Profile, profile),
            (Field::Labels, labels),
            (Field::Suspend, suspend),
        ];
        let mut fields = BTreeMap::new();
        let mut unmapped = Vec::new();
        for (field, source) in sources {
            if let Some(expression) = compile(&format!("mapping.{field}"), source.as_deref(), &["self", "item"])? {
                fields.insert(field, expression);
            } else if field.has_default_key() {
                unmapped.push(field.into());
            }
        }
        let items = compile("mapping.items", items.as_deref(), &["self", "item"])?;
        let next = compile("pagination.nextField", next_field, &["self", "item", "page"])?;
        let (projection, list) = project(items.as_ref(), fields.values().chain(&next), &unmapped);
        Ok(Self { path: path.to_owned(), on_error: *on_error, items, fields, next, projection, list })
    }

    /// Reads the `number`th page. `nextField` is evaluated only if `needs_next_field`.
    pub fn map(&self, bytes: &[u8], number: u32, needs_next_field: bool, deadline: Instant) -> Result<Page, Failure> {
        let text = document::decode(bytes).map_err(ContentError::Encoding)?;
        let document = language::parse(&text, &self.projection, self.list.as_deref()).map_err(ContentError::Syntax)?;
        let root = Node::of(&*document.root);
        if matches!(root, Node::Null) {
            let incomplete = (number > 1).then_some(Incomplete::BlankPage(number));
            let inventory = Inventory { incomplete, ..Inventory::default() };
            return Ok(Page { inventory, next: Value::Null, count: None });
        }
        let scope = Scope { document: &document, item: None, page: number.into(), deadline };
        let devices = match &self.items {
            Some(items) => self.evaluate(&scope, "mapping.items", items, |list| self.devices(&scope, Node::of(list))),
            None => self.devices(&scope, root),
        };
        let inventory = match (devices, reported_errors(root)) {
            (devices, None) => devices?,
            (Ok(partial), Some(errors)) => Inventory { incomplete: Some(Incomplete::Reported(errors)), ..partial },
            // The inventory's own errors explain more than the mapping's failure on what is left.
            (Err(_), Some(errors)) => return Err(ContentError::Reported(errors).into()),
        };
        let next = match self.next.as_ref().filter(|_| needs_next_field) {
            Some(next) => self.evaluate(&scope, "pagination.nextField", next, |next| page_token(Node::of(next)))?,
            None => Value::Null,
        };
        let count = if let Node::Whole(count) = root.field("count") { Some(count) } else { None };
        Ok(Page { inventory, next, count })
    }

    /// Evaluates an expression over the whole page. If it fails, so does the run.
    fn evaluate<R>(
        &self,
        scope: &Scope<'_>,
        field: &str,
        expression: &Expression,
        read: impl FnOnce(&dyn Val) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        scope.evaluate(expression, read).map_err(|error| error.at(format_args!("{}.{field}", self.path)))?
    }

    fn devices(&self, scope: &Scope<'_>, list: Node<'_>) -> Result<Inventory, Failure> {
        let Node::List(items) = list else {
            let path = self.path.clone();
            let found = list.kind();
            let error = match self.items {
                Some(_) => ContentError::ItemsNotAList { path, found },
                None if matches!(list, Node::Text(_)) => ContentError::PlainText,
                None => ContentError::NotAList { path, found },
            };
            return Err(error.into());
        };
        let mut inventory = Inventory::default();
        for (index, item) in items.iter().enumerate() {
            if Instant::now() > scope.deadline {
                return Err(Failure::MappingTimeout);
            }
            let parsed = scope.document.parse_item(&**item).map_err(|error| ContentError::BadItem { index, error })?;
            let item = parsed.as_deref().unwrap_or(&**item);
            match self.device(&Scope { item: Some(item), ..*scope }, Node::of(item), index)? {
                Ok(device) => inventory.push(device)?,
                Err(reject) if self.on_error == OnError::Fail => {
                    let FailedDevice { name, reason, message } = reject.failed;
                    return Err(ContentError::RejectedDevice { name, reason, message }.into());
                }
                Err(reject) => inventory.rejects.push(reject),
            }
        }
        Ok(inventory)
    }

    /// The outer error fails the run, and the inner one only this item.
    fn device(&self, scope: &Scope<'_>, item: Node<'_>, index: usize) -> Result<Result<Device, Reject>, Failure> {
        let name = self.field(scope, item, Field::Name, field::required_text)?;
        let address = self.field(scope, item, Field::Address, field::required_text)?;
        let port = self.field(scope, item, Field::Port, field::port)?;
        let profile = self.field(scope, item, Field::Profile, field::text)?;
        let labels = self.field(scope, item, Field::Labels, field::labels)?;
        let suspension = self.field(scope, item, Field::Suspend, field::suspension)?;
        let known_name = name.clone().ok();
        let known_address = address.clone().ok();
        let assemble = || {
            Ok(Device {
                name: name?,
                address: address?,
                port: port?,
                profile: profile?,
                labels: labels?.into(),
                suspension: suspension?,
            })
        };
        let error: ItemError = match (assemble(), item) {
            (Ok(device), _) => return Ok(Ok(device)),
            (Err(error), Node::Map(_)) => error,
            // This is checked last, because expressions can make a device even of a plain string.
            (Err(_), other) => ItemError::NotAnObject { found: other.kind() },
        };
        let shown_name = known_name.as_deref().map_or_else(|| format!("#{index}"), |name| clip(name, 253));
        let failed = FailedDevice { name: shown_name, reason: error.reason(), message: error.to_string() };
        Ok(Err(Reject { failed, name: known_name, address: known_address }))
    }

    /// Reads one field of a device, by its expression or else by its key.
    fn field<T>(
        &self,
        scope: &Scope<'_>,
        item: Node<'_>,
        field: Field,
        read: fn(Node<'_>) -> Result<T, ValueError>,
    ) -> Result<Result<T, ItemError>, Failure> {
        let read = |node: Node<'_>| read(node).map_err(|error| ItemError::Value(field, error));
        let Some(expression) = self.fields.get(&field) else {
            return Ok(read(if field.has_default_key() { item.field(field.into()) } else { Node::Null }));
        };
        match scope.evaluate(expression, |value| read(Node::of(value))) {
            Ok(result) => Ok(result),
            Err(error @ EvaluationError::Exceeded(_)) => Err(error.at(format_args!("{}.mapping.{field}", self.path))),
            Err(error) => Ok(Err(ItemError::Expression(field, error))),
        }
    }
}

/// GraphQL answers 200 with an `errors` list and whatever part of the data it could get.
fn reported_errors(root: Node<'_>) -> Option<ReportedErrors> {
    let Node::List([first, ..]) = root.field("errors") else { return None };
    let first_message = match Node::of(&**first).field("message") {
        Node::Text(message) => Some(clip(message, 200)),
        _ => None,
    };
    Some(ReportedErrors { first_message })
}

/// The fields that `path` selects from `variable`, if it starts there.
fn fields_below<'a>(path: &'a [String], variable: &str) -> Option<Vec<&'a str>> {
    let (first, fields) = path.split_first()?;
    (first == variable).then(|| fields.iter().map(String::as_str).collect())
}

/// Works out which parts of a page are read: by `items`, by the other expressions, and as the keys of unmapped fields.
/// Also returns the path of the list of devices, unless something reads that list as a whole.
fn project<'a>(
    items: Option<&'a Expression>,
    others: impl Iterator<Item = &'a Expression>,
    unmapped: &[&str],
) -> (Projection, Option<Vec<String>>) {
    let list = match items {
        None => Some(Vec::new()),
        Some(items) if items.is_path => items.paths.first().and_then(|path| fields_below(path, "self")),
        // Items that an expression computes may be any part of what it reads.
        Some(_) => None,
    };
    let computed_items = items.filter(|_| list.is_none());
    let mut projection = Projection::NOTHING;
    projection.add(["errors"]);
    projection.add(["count"]);
    let mut is_read_whole = list.as_ref().is_some_and(|list| list.first() == Some(&"errors"));
    for path in others.chain(computed_items).flat_map(|expression| &expression.paths) {
        if let Some(fields) = fields_below(path, "self") {
            is_read_whole |= list.as_ref().is_some_and(|list| list.starts_with(&fields) || fields.starts_with(list));
            projection.add(fields);
        } else if let Some(list) = &list
            && let Some(fields) = fields_below(path, "item")
        {
            projection.add(list.iter().copied().chain(fields));
        }
    }
    let Some(list) = list else { return (projection, None) };
    // `name` is always added, so that the list is built even if every field is a constant.
    for key in unmapped.iter().chain(&["name"]) {
        projection.add(list.iter().copied().chain([*key]));
    }
    let list = list.into_iter().map(str::to_owned).collect();
    (projection, (!is_read_whole).then_some(list))
}

fn page_token(next: Node<'_>) -> Result<Value, Failure> {
    match next {
        Node::Null | Node::Text("") => Ok(Value::Null),
        Node::Text(text) => Ok(json!(text)),
        Node::Whole(number) if let Ok(number) = i64::try_from(number) => Ok(json!(number)),
        other => Err(ContentError::BadNextField { found: other.kind() }.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::*;

    fn map(mapping: Value, document: &str) -> Result<Inventory, Failure> {
        let mapper = Mapper::compile("spec.source.http", &serde_json::from_value(mapping).unwrap(), None)?;
        let page = mapper.map(document.as_bytes(), 1, true, Instant::now() + Duration::from_mins(1))?;
        Ok(page.inventory)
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
            suspension: None,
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
        assert!(inventory.rejects.iter().all(|it| it.failed.message.starts_with("the item is a string;")));
    }

    #[rstest]
    #[case(json!(false), "null")]
    #[case(json!(" "), "null")]
    #[case(json!(true), "{}")]
    #[case(json!("CHG-7"), r#"{"reason":"CHG-7"}"#)]
    #[case(json!({"reason": null, "until": "2027-01-31T07:00:00.5+01:00"}), r#"{"until":"2027-01-31T06:00:00Z"}"#)]
    #[case(json!("False"), "suspend is a string that reads as a boolean")]
    #[case(json!({"end": "x"}), "suspend has a key other than reason and until")]
    #[case(json!({"until": "2027-01-31"}), "suspend has an until that is not a time")]
    #[case(json!([]), "suspend is a list")]
    fn only_a_mapping_suspends_a_device(#[case] value: Value, #[case] expected: &str) {
        let document = json!([{"name": "a", "address": "a", "suspend": value}]).to_string();
        assert_eq!(map(json!({}), &document).unwrap().devices[0].suspension, None);
        let Inventory { devices, rejects, .. } = map(json!({"suspend": "item.suspend"}), &document).unwrap();
        let read =
            devices.first().map_or_else(|| rejects[0].failed.message.clone(), |it| json!(it.suspension).to_string());
        assert!(read.starts_with(expected), "{read}");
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
    #[case(json!({}), "name,address\r\nleaf1,192.0.2.1\r\n", "plain text, such as CSV or INI; only JSON and YAML are read")]
    #[case(json!({}), "\"name\";\"address\"\n\"leaf1\";\"192.0.2.1\"", "only JSON and YAML are read, not CSV or INI")]
    #[case(json!({}), "[leaf]\nleaf1 ansible_host=192.0.2.1", "only JSON and YAML are read, not CSV or INI")]
    #[case(json!({"onError": "Fail"}), "- 192.0.2.1:57400", "use the mapping {name: item, address: item}")]
    #[case(json!({}), "- a\n---\n- b", "2 YAML documents")]
    #[case(json!({"items": "self.results"}), r#"{"results": null}"#, "mapping.items: gives null, not a list")]
    #[case(json!({"items": "self.data.devices"}), r#"{"data": null, "errors": [{"message": "denied"}]}"#, "the reply has errors: denied")]
    #[case(json!({"onError": "Fail"}), "- name: a", r#"device "a": MissingAddress"#)]
    #[case(json!({"name": "item.name +"}), "[]", "spec.source.http.mapping.name: 1:12: ")]
    #[case(json!({"name": "lists.range(9000000)"}), "[{}]", "spec.source.http.mapping.name: exceeds the cost limit")]
    fn a_bad_document_or_mapping_fails_by_cause(#[case] mapping: Value, #[case] document: &str, #[case] cause: &str) {
        let error = map(mapping, document).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
