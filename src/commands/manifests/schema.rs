//! What the API server refuses because of our CRDs.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::{GoDuration, Kind};
use kube_cel::{CompiledSchema, ValidationErrors};
use serde_json::Value;

use super::Checks;

pub struct Schemas(BTreeMap<String, Schema>);

struct Schema {
    structure: Value,
    rules: CompiledSchema,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("unknown field")]
    Unknown,
    #[error("unknown field; it is of the Go operator's older shape, which gnmic-fleet migrate rewrites")]
    Outdated,
    #[error("is required")]
    Missing,
    #[error("must be of type {0}")]
    Type(String),
    #[error("needs a unit, as in {0}s")]
    NoUnit(Value),
    #[error("must be one of {0}")]
    NotListed(Value),
    #[error("is below its {0}, {1}")]
    Below(&'static str, f64),
    #[error("is above its {0}, {1}")]
    Above(&'static str, f64),
    #[error("has two entries with the same {0}")]
    Duplicate(Value),
}

impl Schemas {
    pub fn of_crds() -> Self {
        let schemas = fleet_resources::crds().into_iter().map(|mut crd| {
            let structure = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
            let kind = crd["spec"]["names"]["kind"].as_str().unwrap_or_default().to_owned();
            (kind, Schema { rules: kube_cel::compile_schema(&structure), structure })
        });
        Self(schemas.collect())
    }

    pub fn refusals(&self, kind: Kind, object: &Value, checks: Checks) -> Vec<String> {
        let Some(Schema { structure, rules }) = self.0.get(kind.as_str()).filter(|_| kind.is_custom()) else {
            return Vec::new();
        };
        let mut object = kube_cel::apply_defaults(structure, object);
        if let Some(fields) = object.as_object_mut() {
            fields.remove("status");
        }
        let mut faults = Vec::new();
        check("", &object, structure, &mut faults);
        if checks == Checks::Basic {
            faults.retain(|(_, fault)| matches!(fault, Fault::Unknown | Fault::Outdated));
        }
        // As in the API server, the rules are run only on an object of the right structure.
        if checks == Checks::Basic || !faults.is_empty() {
            return faults.into_iter().map(|(path, fault)| format!("{path}: {fault}")).collect();
        }
        let broken = kube_cel::validate_compiled(rules, &object, None).err().map(ValidationErrors::into_vec);
        broken.into_iter().flatten().map(|error| error.to_string()).collect()
    }
}

fn check(path: &str, value: &Value, schema: &Value, faults: &mut Vec<(String, Fault)>) {
    if let Some(fault) = wrong_type(value, schema).or_else(|| wrong_value(value, schema)) {
        faults.push((path.to_owned(), fault));
        return;
    }
    let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    match value {
        Value::Object(fields) => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            faults.extend(required.filter(|it| !fields.contains_key(*it)).map(|it| (below(it), Fault::Missing)));
            for (name, value) in fields {
                let path = below(name);
                match schema["properties"].get(name).or_else(|| schema.get("additionalProperties")) {
                    Some(schema) => check(&path, value, schema, faults),
                    None if schema["properties"].is_null() => {}
                    None if ["apiVersion", "kind", "metadata"].contains(&path.as_str()) => {}
                    None if path == "spec.provider" && schema["properties"].get("source").is_some() => {
                        faults.push((path, Fault::Outdated));
                    }
                    None => faults.push((path, Fault::Unknown)),
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                check(&format!("{path}[{index}]"), item, &schema["items"], faults);
            }
        }
        _ => {}
    }
}

fn wrong_type(value: &Value, schema: &Value) -> Option<Fault> {
    if schema["x-kubernetes-int-or-string"] == true {
        return (!value.is_i64() && !value.is_string()).then(|| Fault::Type("integer or string".to_owned()));
    }
    let first_rule = schema["x-kubernetes-validations"][0]["rule"].as_str().unwrap_or_default();
    if value.is_number() && first_rule.contains(GoDuration::PATTERN) {
        return Some(Fault::NoUnit(value.clone()));
    }
    let expected = schema["type"].as_str()?;
    let fits = match expected {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" if schema["format"] == "int32" => value.as_i64().is_some_and(|it| i32::try_from(it).is_ok()),
        "integer" => value.is_i64(),
        _ => value.is_number(),
    };
    (!fits).then(|| Fault::Type(expected.to_owned()))
}

fn wrong_value(value: &Value, schema: &Value) -> Option<Fault> {
    if schema["enum"].as_array().is_some_and(|listed| !listed.contains(value)) {
        return Some(Fault::NotListed(schema["enum"].clone()));
    }
    let (size, least, most) = match value {
        Value::Number(_) => (value.clone(), "minimum", "maximum"),
        Value::String(text) => (text.chars().count().into(), "minLength", "maxLength"),
        Value::Array(items) if has_duplicates(items, schema) => {
            return Some(Fault::Duplicate(schema["x-kubernetes-list-map-keys"].clone()));
        }
        Value::Array(items) => (items.len().into(), "minItems", "maxItems"),
        _ => return None,
    };
    let size = size.as_f64()?;
    let below = schema[least].as_f64().filter(|limit| size < *limit).map(|limit| Fault::Below(least, limit));
    below.or_else(|| schema[most].as_f64().filter(|limit| size > *limit).map(|limit| Fault::Above(most, limit)))
}

fn has_duplicates(items: &[Value], schema: &Value) -> bool {
    let Some(keys) = schema["x-kubernetes-list-map-keys"].as_array() else { return false };
    let key_of = |item: &Value| keys.iter().filter_map(Value::as_str).map(|key| item[key].to_string()).collect();
    items.iter().map(key_of).collect::<BTreeSet<Vec<String>>>().len() < items.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keywords(schema: &Value, found: &mut BTreeSet<String>) {
        let Some(fields) = schema.as_object() else { return };
        found.extend(fields.keys().cloned());
        let properties = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
        for below in properties.chain([&schema["items"], &schema["additionalProperties"]]) {
            keywords(below, found);
        }
    }

    #[test]
    fn the_crds_use_no_keyword_that_goes_unchecked() {
        const KNOWN: &str = "additionalProperties default description enum format items maxItems maxLength maximum \
            minItems minLength minimum properties required title type x-kubernetes-int-or-string \
            x-kubernetes-list-map-keys x-kubernetes-list-type x-kubernetes-map-type \
            x-kubernetes-preserve-unknown-fields x-kubernetes-validations";
        let mut found = BTreeSet::new();
        Schemas::of_crds().0.values().for_each(|schema| keywords(&schema.structure, &mut found));
        assert!(found.contains("maxLength"));
        found.retain(|keyword| !KNOWN.split_whitespace().any(|known| known == keyword));
        assert_eq!(found, BTreeSet::new());
    }
}
