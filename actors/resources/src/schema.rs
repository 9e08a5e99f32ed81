//! Schema fragments that several resources use.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

/// What a duration looks like as Go writes it.
pub const DURATION_PATTERN: &str = r"^([+]?0|[+]?(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)?$";

/// Adds a CEL rule to the field or type that it annotates.
pub fn rule(rule: impl Into<String>, message: impl Into<String>) -> impl FnMut(&mut Schema) {
    appending(json!({"rule": rule.into(), "message": message.into()}))
}

/// A rule over several fields, whose refusal is reported at `field`.
pub fn rule_at(field: &str, rule: &str, message: &str) -> impl FnMut(&mut Schema) + use<> {
    appending(json!({"rule": rule, "message": message, "fieldPath": field}))
}

fn appending(validation: Value) -> impl FnMut(&mut Schema) {
    move |schema| {
        let rules = schema.ensure_object().entry("x-kubernetes-validations").or_insert(json!([]));
        if let Some(rules) = rules.as_array_mut() {
            rules.push(validation.clone());
        }
    }
}

/// A lower bound for a duration. Go clients write `0s` for a field they leave unset, so zero passes.
pub fn at_least(minimum: &str) -> impl FnMut(&mut Schema) + use<> {
    rule(
        format!(
            "!self.matches(r'{DURATION_PATTERN}') || self == '' || duration(self) == duration('0s') || duration(self) >= duration('{minimum}')"
        ),
        format!("must be at least {minimum}"),
    )
}

/// A plugin's settings, which the API server stores as they are.
pub fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub fn free_form_map(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": free_form(generator)})
}

/// A list of conditions with one entry for each type.
pub fn conditions(schema: &mut Schema) {
    schema.insert("x-kubernetes-list-type".into(), json!("map"));
    schema.insert("x-kubernetes-list-map-keys".into(), json!(["type"]));
}

/// The status of a resource that is only data.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[schemars(description = "Empty. A problem with this object shows on the Pipelines that use it.")]
pub struct NoStatus {}
