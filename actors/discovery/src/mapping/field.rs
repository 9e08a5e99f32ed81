//! The fields of a device: how each is read from a value, and why it may be unusable.

use std::collections::BTreeMap;

use fleet_resources::target::Suspension;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::cel::{EvaluationError, Node};

/// Together these keep a Target's annotations within what Kubernetes takes.
const MAX_LABELS: usize = 100;
const MAX_TEXT_BYTES: usize = 1024;

type LabelMap = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Name,
    Address,
    Port,
    Profile,
    Labels,
    Suspend,
}

impl Field {
    /// Whether it is read from the item's key of its name when it has no expression. An inventory that happens to
    /// have a key `suspend` must not stop devices.
    pub fn has_default_key(self) -> bool {
        self != Self::Suspend
    }
}

/// Why an item is no usable device.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ItemError {
    #[error("the item is {found}; for a list of addresses, use the mapping {{name: item, address: item}}")]
    NotAnObject { found: &'static str },
    #[error("{1}")]
    Expression(Field, EvaluationError),
    /// The text names the fields on the expression's paths that are null.
    #[error("{1} is null, so it has no fields; .? accepts that")]
    Null(Field, String),
    #[error("{0} {1}")]
    Value(Field, ValueError),
}

impl ItemError {
    /// The reason in `status.failedDevices`.
    pub fn reason(&self) -> String {
        let reason = match self {
            Self::Expression(field, _) | Self::Null(field, _) => return format!("MappingError({field})"),
            Self::NotAnObject { .. } => "NotAnObject",
            Self::Value(Field::Name, _) => "MissingName",
            Self::Value(Field::Address, _) => "MissingAddress",
            Self::Value(Field::Port, _) => "InvalidPort",
            Self::Value(Field::Profile, _) => "InvalidProfile",
            Self::Value(Field::Labels, _) => "InvalidLabels",
            Self::Value(Field::Suspend, _) => "InvalidSuspend",
        };
        reason.to_owned()
    }
}

/// Each message follows the name of the field.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum ValueError {
    #[error("is empty or missing")]
    Empty,
    #[error("is longer than {MAX_TEXT_BYTES} bytes")]
    TooLong,
    #[error("is {found}, not a string")]
    NotText { found: &'static str },
    #[error("is not a whole number from 1 to 65535")]
    NotAPort,
    #[error("are {found}, not a map")]
    NotAMap { found: &'static str },
    #[error("are more than {MAX_LABELS}")]
    TooManyLabels,
    #[error("have a key or value longer than {MAX_TEXT_BYTES} bytes")]
    LabelTooLong,
    #[error("have a value that is not text; convert it with string()")]
    OpaqueLabel,
    #[error("is {found}, not a boolean, a reason or a map")]
    NotASuspension { found: &'static str },
    #[error("is a string that reads as a boolean; compare it, as in item.maintenance == 'yes'")]
    BooleanAsText,
    #[error("has a key other than reason and until")]
    UnknownSuspensionKey,
    #[error("has an until that is not a time such as 2027-01-31T06:00:00Z")]
    NotATime,
}

/// A number counts as text, since a device's name may well be one.
pub fn text(node: Node<'_>) -> Result<String, ValueError> {
    match node {
        Node::Null => Ok(String::new()),
        Node::Text(text) if text.len() > MAX_TEXT_BYTES => Err(ValueError::TooLong),
        Node::Text(_) | Node::Whole(_) | Node::Fraction(_) => Ok(node.to_string()),
        other => Err(ValueError::NotText { found: other.kind() }),
    }
}

pub fn required_text(node: Node<'_>) -> Result<String, ValueError> {
    let text = text(node)?;
    if text.trim().is_empty() { Err(ValueError::Empty) } else { Ok(text) }
}

/// A missing port is read as 0.
pub fn port(node: Node<'_>) -> Result<u16, ValueError> {
    let port = match node {
        Node::Null => Some(0),
        Node::Whole(number) => number.try_into().ok(),
        Node::Text(text) if text.trim().is_empty() => Some(0),
        // A spreadsheet writes a whole number so when its column has decimals.
        Node::Text(text) => text.trim().trim_end_matches(".0").parse().ok(),
        _ => None,
    };
    port.ok_or(ValueError::NotAPort)
}

/// A label whose value is null is left out.
pub fn labels(node: Node<'_>) -> Result<LabelMap, ValueError> {
    let map = match node {
        Node::Null | Node::Text("") => return Ok(BTreeMap::new()),
        Node::Map(_) if node.is_opaque() => return Err(ValueError::OpaqueLabel),
        Node::Map(map) if map.len() > MAX_LABELS => return Err(ValueError::TooManyLabels),
        Node::Map(map) => map,
        other => return Err(ValueError::NotAMap { found: other.kind() }),
    };
    let entries = map.iter().map(|(key, value)| (Node::of(key.inner()), Node::of(&**value)));
    let present = entries.filter(|(_, value)| !matches!(value, Node::Null));
    let labels: BTreeMap<_, _> = present.map(|(key, value)| (key.to_string(), value.to_string())).collect();
    if labels.iter().any(|(key, value)| key.len().max(value.len()) > MAX_TEXT_BYTES) {
        return Err(ValueError::LabelTooLong);
    }
    Ok(labels)
}

/// A reason such as "false" would suspend the very devices that the inventory calls active, so it is refused.
pub fn suspension(node: Node<'_>) -> Result<Option<Box<Suspension>>, ValueError> {
    let is_boolean = |text: &str| ["true", "false", "yes", "no", "0", "1"].contains(&&*text.trim().to_lowercase());
    let is_known = |key: Node<'_>| matches!(key, Node::Text("reason" | "until"));
    let (reason, until) = match node {
        Node::Null | Node::Bool(false) => return Ok(None),
        Node::Text(text) if text.trim().is_empty() => return Ok(None),
        Node::Text(text) if is_boolean(text) => return Err(ValueError::BooleanAsText),
        Node::Bool(true) => (Node::Null, Node::Null),
        Node::Text(_) => (node, Node::Null),
        Node::Map(map) if map.keys().all(|key| is_known(Node::of(key.inner()))) => {
            (node.field("reason"), node.field("until"))
        }
        Node::Map(_) => return Err(ValueError::UnknownSuspensionKey),
        other => return Err(ValueError::NotASuspension { found: other.kind() }),
    };
    let reason = Some(text(reason)?).filter(|reason| !reason.is_empty());
    Ok(Some(Box::new(Suspension { reason, until: time(until)? })))
}

/// Kubernetes keeps whole seconds, and a Target that read back differently would be written for ever.
fn time(node: Node<'_>) -> Result<Option<Time>, ValueError> {
    match node {
        Node::Null | Node::Text("") => Ok(None),
        Node::Text(text) => {
            let time = text.trim().parse().and_then(|time: Timestamp| Timestamp::from_second(time.as_second()));
            time.map(|time| Some(Time(time))).map_err(|_| ValueError::NotATime)
        }
        _ => Err(ValueError::NotATime),
    }
}
