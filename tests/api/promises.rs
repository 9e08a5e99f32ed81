//! Nothing that the last release offered has gone. The release itself is asked, not a list of what it had.

use std::{collections::BTreeSet, path::Path, process::Command};

use fleet_resources::document;
use fleet_testkit::lab::release;
use serde_json::Value;

const CURRENT: &str = env!("CARGO_BIN_EXE_gnmic-fleet");
const CHART: &str = "deploy/helm/gnmic-fleet";

fn output_of(program: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{} {arguments:?} failed", program.display());
    String::from_utf8(output.stdout).unwrap()
}

fn assert_all_kept(what: &str, released: &BTreeSet<String>, current: &BTreeSet<String>) {
    assert!(!released.is_empty(), "the release seems to have no {what}");
    let gone: Vec<_> = released.difference(current).collect();
    assert!(gone.is_empty(), "these {what} are gone: {gone:#?}");
}

fn compare_programs(what: &str, offered: impl Fn(&Path) -> BTreeSet<String>) {
    assert_all_kept(what, &offered(&release().join("gnmic-fleet")), &offered(Path::new(CURRENT)));
}

fn compare_sources(what: &str, offered: impl Fn(&Path) -> BTreeSet<String>) {
    assert_all_kept(what, &offered(&release().join("source")), &offered(Path::new(".")));
}

fn read_yaml(file: &Path) -> Value {
    document::parse_all(&std::fs::read(file).unwrap()).unwrap().remove(0)
}

/// Each field with its type and choices.
fn schema_fields(path: &str, schema: &Value, fields: &mut BTreeSet<String>) {
    fields.insert(format!("{path}: {}", schema["type"]));
    fields.extend(schema["enum"].as_array().into_iter().flatten().map(|choice| format!("{path} = {choice}")));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        schema_fields(&format!("{path}.{name}"), field, fields);
    }
    for nested in [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|it| it.is_object()) {
        schema_fields(&format!("{path}[]"), nested, fields);
    }
}

/// What an object must satisfy. A stored one could fail anything new.
fn schema_demands(path: &str, schema: &Value, demands: &mut BTreeSet<String>) {
    let bounds = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"];
    demands.extend(bounds.iter().filter_map(|bound| Some(format!("{path} | {bound} {}", schema.get(bound)?))));
    for list in ["required", "x-kubernetes-validations"] {
        let entries = schema[list].as_array().into_iter().flatten();
        demands.extend(entries.map(|entry| format!("{path} | {}", entry.get("rule").unwrap_or(entry))));
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        schema_demands(&format!("{path}.{name}"), field, demands);
    }
    for nested in [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|it| it.is_object()) {
        schema_demands(&format!("{path}[]"), nested, demands);
    }
}

fn walk_crds(program: &Path, visit: fn(&str, &Value, &mut BTreeSet<String>)) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for crd in document::parse_all(output_of(program, &["crds"]).as_bytes()).unwrap() {
        let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
        visit(kind, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], &mut found);
    }
    found
}

#[test]
fn commands_and_flags() {
    // The completions list hidden flags too, which the help does not.
    compare_programs("commands and flags", |program| {
        let mut offered = BTreeSet::new();
        let mut command = "";
        for line in output_of(program, &["completions", "bash"]).lines().map(str::trim) {
            if let Some(words) = line.strip_prefix("opts=") {
                offered.extend(words.trim_matches('"').split(' ').map(|word| format!("{command} {word}")));
            } else if line.starts_with("gnmic") {
                command = line;
            }
        }
        offered.retain(|entry| !entry.contains(['<', '[']));
        offered
    });
}

#[test]
fn schema_fields_stay_and_demand_nothing_new() {
    compare_programs("schema fields", |program| walk_crds(program, schema_fields));

    let released = release().join("gnmic-fleet");
    let released_fields = walk_crds(&released, schema_fields);
    let was_released = |demand: &&String| {
        let path = demand.split(" | ").next().unwrap();
        released_fields.iter().any(|field| field.starts_with(&format!("{path}: ")))
    };
    let old_demands = walk_crds(&released, schema_demands);
    let demands = walk_crds(Path::new(CURRENT), schema_demands);
    let stricter: Vec<_> = demands.difference(&old_demands).filter(was_released).collect();
    assert!(stricter.is_empty(), "a stored object could fail these: {stricter:#?}");
}

#[test]
fn chart_values() {
    compare_sources("chart values", |source| {
        let mut values = BTreeSet::new();
        schema_fields("values", &read_yaml(&source.join(CHART).join("values.schema.json")), &mut values);
        values
    });
}

#[test]
fn alerts() {
    compare_sources("alerts", |source| {
        let rules = read_yaml(&source.join(CHART).join("files/alerts.yaml"));
        let rules = rules["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap());
        rules.filter_map(|rule| Some(rule["alert"].as_str()?.to_owned())).collect()
    });
}

#[test]
fn make_targets() {
    compare_sources("make targets", |source| {
        let makefile = std::fs::read_to_string(source.join("Makefile")).unwrap();
        let documented = makefile.lines().filter(|line| line.contains(": ## "));
        documented.filter_map(|line| Some(line.split_once(':')?.0.to_owned())).collect()
    });
}
