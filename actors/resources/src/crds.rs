use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{
    cluster, endpoint, input, output, pipeline, processor, profile, source, subscription, target, tunnel_policy,
};

/// The definitions of all our custom resources.
pub fn crds() -> Vec<Value> {
    [
        cluster::Cluster::crd(),
        pipeline::Pipeline::crd(),
        target::Target::crd(),
        profile::TargetProfile::crd(),
        subscription::Subscription::crd(),
        output::Output::crd(),
        input::Input::crd(),
        processor::Processor::crd(),
        tunnel_policy::TunnelTargetPolicy::crd(),
        source::TargetSource::crd(),
        endpoint::PublicEndpoint::crd(),
    ]
    .iter()
    .map(|crd| {
        let mut crd = json!(crd);
        if let Some(schema) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
            tidy(schema);
            default_status(&mut schema["properties"]["status"]);
        }
        crd
    })
    .collect()
}

/// Helm and Flux take an object without a status for healthy. With this one they wait for the operator.
fn default_status(schema: &mut Value) {
    if schema["properties"].get("observedGeneration").is_none() {
        return;
    }
    // Clients that decode a status count on the fields that it requires.
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let zero = |field| if schema["properties"][field]["type"] == "string" { json!("") } else { json!(0) };
    let default: Value =
        required.map(|field| (field, zero(field))).chain([("observedGeneration", json!(-1))]).collect();
    schema["default"] = default;
}

/// Removes what Rust's types leave in a schema and Kubernetes objects should not have.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    // Without `nullable` the API server drops a null, so rules never meet one.
    keywords.remove("nullable");
    // An empty default would be written into every stored object.
    let empty = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
    if keywords.get("default").is_some_and(|default| empty.contains(default)) {
        keywords.remove("default");
    }
    if let Some(Value::Array(choices)) = keywords.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    // The API server knows only signed formats; `minimum` keeps the sign.
    if let Some(format) = keywords.get_mut("format").filter(|format| *format == "uint16" || *format == "uint32") {
        *format = json!("int32");
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        let paragraphs: Vec<_> = description.split("\n\n").map(|lines| lines.replace('\n', " ")).collect();
        *description = paragraphs.join("\n\n");
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", nested) => tidy(nested),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    fn undescribed(path: &str, schema: &Value, found: &mut Vec<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            if field["description"].as_str().is_none_or(str::is_empty) {
                found.push(path.clone());
            }
            for nested in [field, &field["items"], &field["additionalProperties"]] {
                undescribed(&path, nested, found);
            }
        }
    }

    #[test]
    fn every_field_has_a_description() {
        let mut found = Vec::new();
        for crd in crds() {
            let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            undescribed(crd["spec"]["names"]["kind"].as_str().unwrap(), schema, &mut found);
        }
        assert_eq!(found, Vec::<String>::new());
    }

    #[test]
    fn every_custom_kind_is_defined_in_the_category_gnmic() {
        let defined: Vec<_> = crds()
            .iter()
            .map(|crd| json!([crd["spec"]["names"]["kind"], crd["spec"]["names"]["categories"]]))
            .collect();
        let custom = Kind::ALL.iter().filter(|kind| kind.is_custom());
        assert_eq!(defined, custom.map(|kind| json!([kind.as_str(), ["gnmic"]])).collect::<Vec<_>>());
    }
}
