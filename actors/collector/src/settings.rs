//! The settings that each type of output, input and processor takes.
//!
//! The collector ignores a key that it does not know, and does not start a plugin with a value of the wrong type.
//! `settings.json` is what the lab's `gnmic-settings` reads from gNMIc's own structs.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use fleet_model::config::Plugin;
use fleet_resources::{GoDuration, text::clip};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

/// In a map whose keys the user chooses, this stands for each of them.
const ANY_KEY: &str = "*";
/// Less similar keys are more likely to mislead than to help.
const LEAST_SIMILARITY: f64 = 0.7;

#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct Catalogue {
    pub outputs: BTreeMap<String, Fields>,
    pub inputs: BTreeMap<String, Fields>,
    pub processors: BTreeMap<String, Fields>,
}

pub type Fields = BTreeMap<String, Shape>;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Shape {
    Scalar(Scalar),
    List(Box<[Self; 1]>),
    Map(Fields),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    String,
    Boolean,
    Number,
    Duration,
    Any,
}

/// What is wrong with one setting. No message quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingFault {
    #[error("must be a {0}")]
    WrongType(String),
    #[error("is not a duration, such as 10s")]
    NotADuration,
    #[error("is unknown to gNMIc 0.47, which ignores it")]
    UnknownKey,
    #[error("is unknown to gNMIc 0.47, which ignores it; did you mean {0}?")]
    MisspeltKey(&'static str),
    #[error("is a bare number, which means nanoseconds; add a unit, as in 10s")]
    BareNumber,
    #[error("has a ${{VARIABLE}}, which the collector does not expand; for an Output or an Input, use configFrom")]
    UnexpandedVariable,
}

impl SettingFault {
    /// Whether the collector would refuse to start the plugin.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::WrongType(_) | Self::NotADuration)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(formatter),
            Self::List(item) => write!(formatter, "list of {}s", item[0]),
            Self::Map(_) => formatter.write_str("map"),
        }
    }
}

pub fn catalogue() -> &'static Catalogue {
    // A test reads the same file, so it cannot be malformed.
    static CATALOGUE: LazyLock<Catalogue> =
        LazyLock::new(|| serde_json::from_str(include_str!("settings.json")).unwrap_or_default());
    &CATALOGUE
}

/// The faults of a plugin's settings, each with its path, as in `sasl.user`.
pub fn check(fields: &'static Fields, config: &Map<String, Value>) -> Vec<(String, SettingFault)> {
    let mut faults = Vec::new();
    check_map(fields, config, "", &mut faults);
    faults
}

fn check_map(
    fields: &'static Fields,
    map: &Map<String, Value>,
    parent: &str,
    faults: &mut Vec<(String, SettingFault)>,
) {
    for (key, value) in map {
        let path = format!("{parent}{}", clip(key, 64));
        match fields.iter().find(|(known, _)| *known == ANY_KEY || Plugin::is_same_key(known, key)) {
            Some((_, shape)) => check_value(shape, value, path, faults),
            None => faults.push((path, unknown(fields, key))),
        }
    }
}

fn check_value(shape: &'static Shape, value: &Value, path: String, faults: &mut Vec<(String, SettingFault)>) {
    match (shape, value) {
        (Shape::Map(fields), Value::Object(map)) => check_map(fields, map, &format!("{path}."), faults),
        (Shape::List(shape), Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                check_value(&shape[0], item, format!("{path}[{index}]"), faults);
            }
        }
        _ => faults.extend(scalar_fault(shape, value).map(|fault| (path, fault))),
    }
}

fn scalar_fault(shape: &Shape, value: &Value) -> Option<SettingFault> {
    match (shape, value) {
        (Shape::Scalar(Scalar::String | Scalar::Any), Value::String(text)) => {
            has_variable(text).then_some(SettingFault::UnexpandedVariable)
        }
        (Shape::Scalar(Scalar::Duration), Value::String(text)) => {
            // The collector takes negative durations too.
            text.trim_start_matches('-').parse::<GoDuration>().err().map(|_| SettingFault::NotADuration)
        }
        (Shape::Scalar(Scalar::Duration), Value::Number(number)) => {
            number.as_f64().is_some_and(|number| number > 0.0).then_some(SettingFault::BareNumber)
        }
        (_, Value::Null)
        | (Shape::Scalar(Scalar::Any), _)
        | (Shape::Scalar(Scalar::Boolean), Value::Bool(_))
        | (Shape::Scalar(Scalar::Number), Value::Number(_)) => None,
        _ => Some(SettingFault::WrongType(shape.to_string())),
    }
}

/// Only capitals count, since `${1}` and `${name}` are how a regular expression's groups are used.
fn has_variable(text: &str) -> bool {
    static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$\{[A-Z_][A-Z0-9_]*[}:]").ok());
    text.contains("${") && VARIABLE.as_ref().is_some_and(|variable| variable.is_match(text))
}

fn unknown(fields: &'static Fields, key: &str) -> SettingFault {
    let letters = |text: &str| clip(text, 64).to_lowercase().replace(['-', '_'], "");
    let written = letters(key);
    let scored = fields.keys().map(|known| (strsim::normalized_damerau_levenshtein(&written, &letters(known)), known));
    let nearest = scored.max_by(|(left, _), (right, _)| left.total_cmp(right));
    match nearest {
        Some((similarity, known)) if similarity >= LEAST_SIMILARITY => SettingFault::MisspeltKey(known),
        _ => SettingFault::UnknownKey,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::{SettingFault::*, *};

    fn faults(type_: &str, config: &Value) -> Vec<(String, SettingFault)> {
        let fields = catalogue().outputs.get(type_).unwrap_or_else(|| &catalogue().processors[type_]);
        check(fields, config.as_object().unwrap())
    }

    #[rstest]
    #[case("kafka", json!({"adress": "a"}), "adress", MisspeltKey("address"))]
    #[case("kafka", json!({"brokers": ["a"]}), "brokers", UnknownKey)]
    #[case("kafka", json!({"sasl": {"pasword": "a"}}), "sasl.pasword", MisspeltKey("password"))]
    #[case("prometheus", json!({"metricPrefix": "a"}), "metricPrefix", MisspeltKey("metric-prefix"))]
    #[case("event-strings", json!({"transforms": [{"replace": {"apply_on": "name"}}]}), "transforms[0].replace.apply_on", MisspeltKey("apply-on"))]
    #[case("kafka", json!({"timeout": 10}), "timeout", BareNumber)]
    #[case("kafka", json!({"timeout": "1d"}), "timeout", NotADuration)]
    #[case("kafka", json!({"num-workers": "2"}), "num-workers", WrongType("number".into()))]
    #[case("event-drop", json!({"value-names": "a"}), "value-names", WrongType("list of strings".into()))]
    #[case("influxdb", json!({"token": "${DB_TOKEN}"}), "token", UnexpandedVariable)]
    fn a_fault_is_found_at_any_depth(
        #[case] type_: &str,
        #[case] config: Value,
        #[case] path: &str,
        #[case] fault: SettingFault,
    ) {
        assert_eq!(faults(type_, &config), [(path.to_owned(), fault)]);
    }

    #[rstest]
    #[case("prometheus", json!({"Expiration": "-1s", "timeout": 0, "tls": null}))]
    #[case("prometheus_write", json!({"headers": {"X-Any": "a"}}))]
    #[case("event-strings", json!({"transforms": [{"replace": {"old": "(?P<port>a)", "new": "${1}${port}"}}]}))]
    fn what_the_collector_takes_as_meant_has_none(#[case] type_: &str, #[case] config: Value) {
        assert_eq!(faults(type_, &config), []);
    }
}
