//! From one document to its devices. It is CPU work, for a blocking thread.

mod field;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use cel::common::value::Val;
use fleet_resources::{
    document,
    source::{FailedDevice, Mapping, OnError},
    text::clip,
};
use serde_json::{Value, json};

use self::field::{Field, ItemError, ValueError};
use crate::{
    address::target_address,
    cel::{self as language, EvaluationError, Expression, Node, Projection, Scope},
    failure::{ContentError, Failure, Locate, ReportedErrors, SpecError},
    format,
    inventory::{Capacity, Device, Incomplete, Inventory, Reject},
};

/// Where inventories put the link or token of the next page.
const NEXT_PAGE: [&[&str]; 5] =
    [&["next"], &["links", "next"], &["@odata.nextLink"], &["next_page_token"], &["nextPageToken"]];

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
    /// The keys that are read from an item, by which the header of a CSV file is known.
    columns: Vec<String>,
    pub(crate) capacity: Capacity,
}

pub struct Page {
    pub inventory: Inventory,
    /// What `nextField` gave: null, a string or a number.
    pub next: Value,
    /// The size of the whole list, if the page tells it as NetBox does.
    pub count: Option<i128>,
}

impl Mapper {
    pub fn compile(
        path: &str,
        mapping: &Mapping,
        next_field: Option<&str>,
        capacity: Capacity,
    ) -> Result<Self, Failure> {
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
        let columns = columns(fields.values().chain(&items), &unmapped);
        Ok(Self {
            path: path.to_owned(),
            on_error: *on_error,
            items,
            fields,
            next,
            projection,
            list,
            columns,
            capacity,
        })
    }

    /// Reads the `number`th page. `nextField` is evaluated only if `needs_next_field`.
    pub fn map(&self, bytes: &[u8], number: u32, needs_next_field: bool, deadline: Instant) -> Result<Page, Failure> {
        let text = document::decode(bytes).map_err(ContentError::Encoding)?;
        let json = format::to_json(&text, &self.columns).map_err(ContentError::Format)?;
        let document = language::parse(&json, &self.projection, self.list.as_deref()).map_err(ContentError::Syntax)?;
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
        let mut inventory = match (devices, reported_errors(root)) {
            (devices, None) => devices?,
            (Ok(partial), Some(errors)) => Inventory { incomplete: Some(Incomplete::Reported(errors)), ..partial },
            // The inventory's own errors explain more than the mapping's failure on what is left.
            (Err(_), Some(errors)) => return Err(ContentError::Reported(errors).into()),
        };
        let next = match self.next.as_ref().filter(|_| needs_next_field) {
            Some(next) => self.evaluate(&scope, "pagination.nextField", next, |next| page_token(Node::of(next)))?,
            None => Value::Null,
        };
        if needs_next_field && self.next.is_none() {
            inventory.incomplete = inventory.incomplete.or_else(|| unfollowed_link(root));
        }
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
            self.capacity.check(inventory.devices.len())?;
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
            // Expressions can make a device even of a plain string.
            (Err(error), _) if self.fields.contains_key(&Field::Name) && self.fields.contains_key(&Field::Address) => {
                error
            }
            (Err(_), other) => ItemError::NotAnObject { found: other.kind() },
        };
        let shown_name = match (&known_name, &known_address) {
            (Some(name), _) => clip(name, 253),
            (None, Some(address)) if target_address(address, 1).is_some() => format!("#{index} at {}", address.trim()),
            (None, _) => format!("#{index}"),
        };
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
            Err(EvaluationError::NoFields { .. }) if let Some(nulls) = null_parents(expression, item) => {
                Ok(Err(ItemError::Null(field, nulls)))
            }
            Err(error) => Ok(Err(ItemError::Expression(field, error))),
        }
    }
}

/// Names the fields of `item` that are null, though the expression reads below them.
fn null_parents(expression: &Expression, item: Node<'_>) -> Option<String> {
    let nulls = expression.paths.iter().filter_map(|path| {
        let fields = fields_below(path, "item")?;
        let is_null = |depth: &usize| matches!(item.at(&fields[..*depth]), Node::Null);
        Some(path[..=(1..fields.len()).find(is_null)?].join("."))
    });
    let nulls = Vec::from_iter(nulls.collect::<BTreeSet<_>>());
    (!nulls.is_empty()).then(|| nulls.join(" or "))
}

fn unfollowed_link(root: Node<'_>) -> Option<Incomplete> {
    let leads_on = |path: &&[&str]| matches!(root.at(path), Node::Text(link) if !link.is_empty());
    NEXT_PAGE.into_iter().find(leads_on).map(|path| Incomplete::UnfollowedLink(path.join(".")))
}

/// A macro's variable, such as the `row` of `self.filter(row, row.Status == 'Active')`, counts as an item.
fn columns<'a>(expressions: impl Iterator<Item = &'a Expression>, unmapped: &[&str]) -> Vec<String> {
    let read = expressions.flat_map(|expression| &expression.paths).filter_map(|path| match &path[..] {
        [variable, column, ..] if variable != "self" => Some(column.as_str()),
        _ => None,
    });
    // A cell cannot hold a map of labels.
    let by_default = unmapped.iter().copied().filter(|key| *key != <&str>::from(Field::Labels));
    read.chain(by_default).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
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
    for path in NEXT_PAGE {
        projection.add(path.iter().copied());
    }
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
mod tests;
