//! Outputs, Inputs and Processors. Their settings are gNMIc's own, so they are copied, apart from the secret ones.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use fleet_model::mask::secrets_in;
use fleet_resources::Kind;
use serde_json::{Map, Value, json};

use super::{
    draft::{Draft, SecretValues},
    section::Section,
    variables::has_variable,
};

/// gNMIc replaces no variable in these, since `$` means something else there.
const VERBATIM: [&str; 11] = [
    "msg-template",
    "target-template",
    "expression",
    "condition",
    "value-names",
    "values",
    "tag-names",
    "tags",
    "old",
    "new",
    "source",
];

pub struct Plugin {
    /// The object's name.
    pub name: String,
    /// Where it stands in the file.
    pub path: String,
    /// The names of its Processor objects, in order.
    pub chain: Vec<String>,
    /// For an Input, the outputs that it names. An empty list means all.
    pub outputs: Vec<String>,
}

/// By their names in the file.
pub struct Plugins {
    pub outputs: BTreeMap<String, Plugin>,
    pub inputs: BTreeMap<String, Plugin>,
}

struct Converter<'a> {
    draft: &'a mut Draft,
    /// The name of each Processor object, by its name in the file.
    processors: BTreeMap<String, String>,
    default_format: Option<String>,
}

pub fn convert(file: &mut Section, draft: &mut Draft) -> Result<Plugins> {
    let processors = add_processors(file.section("processors")?, draft)?;
    let mut outputs = file.section("outputs")?.into_entries()?;
    let chosen = file.list("subscribe-output")?;
    outputs.retain(|(key, output)| {
        let is_used = output.has("type") && (chosen.is_empty() || chosen.contains(key));
        if !is_used {
            draft.note(&output.path, "is left out, as by gNMIc, since it has no type or subscribe-output omits it");
        }
        is_used
    });
    if outputs.is_empty() {
        draft.note(
            "outputs",
            "there is none, so the data goes to the pods' logs, as it went to gNMIc's standard output",
        );
        let standard = Section::of("outputs".to_owned(), json!({"type": "file", "file-type": "stdout"}))?;
        outputs.push(("default-stdout".to_owned(), standard));
    }
    let mut converter = Converter { draft, processors, default_format: file.text("format")? };
    let outputs = converter.add_all(Kind::Output, outputs)?;
    let inputs = converter.add_all(Kind::Input, file.section("inputs")?.into_entries()?)?;
    Ok(Plugins { outputs, inputs })
}

fn add_processors(processors: Section, draft: &mut Draft) -> Result<BTreeMap<String, String>> {
    let mut names = BTreeMap::new();
    for (key, processor) in processors.into_entries()? {
        let path = processor.path.clone();
        let Ok([(type_, settings)]) = <[_; 1]>::try_from(processor.into_entries()?) else {
            bail!("{path}: must have one key, which is the processor's type");
        };
        let mut config = Value::Object(settings.into_settings());
        expand_all(&path, &mut config, &VERBATIM, draft);
        let name = draft.add(Kind::Processor, &key, json!({"spec": {"type": type_, "config": config}}));
        names.insert(key, name);
    }
    // An `event-combine` calls other processors, whose names are known only now.
    for name in names.values() {
        let spec = draft.spec_mut(Kind::Processor, name).filter(|spec| spec["type"] == "event-combine");
        let calls = spec.and_then(|spec| spec.pointer_mut("/config/processors")?.as_array_mut());
        for callee in calls.into_iter().flatten().filter_map(|call| call.get_mut("name")) {
            if let Some(renamed) = callee.as_str().and_then(|callee| names.get(callee)) {
                *callee = json!(renamed);
            }
        }
    }
    Ok(names)
}

/// Replaces variables, apart from those under the keys `verbatim`, and reports what will mean something else in a pod.
pub fn expand_all(place: &str, value: &mut Value, verbatim: &[&str], draft: &mut Draft) {
    match value {
        Value::String(text) => {
            *text = draft.expand(place, std::mem::take(text));
            report_local(place, text, draft);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| expand_all(place, item, verbatim, draft)),
        Value::Object(fields) => {
            for (key, value) in fields.iter_mut().filter(|(key, _)| !verbatim.contains(&key.as_str())) {
                expand_all(&format!("{place}.{key}"), value, verbatim, draft);
            }
        }
        _ => {}
    }
}

fn report_local(place: &str, text: &str, draft: &mut Draft) {
    let ends_with = |suffixes: &[&str]| !text.is_empty() && suffixes.iter().any(|suffix| place.ends_with(suffix));
    if ends_with(&["-file", ".script"]) {
        draft.task(place, "names a file that the pods lack; mount it with the Cluster's volumes and volumeMounts");
    } else if ends_with(&[".url", ".address", ".endpoint"])
        && ["localhost", "127.0.0.1"].iter().any(|it| text.contains(it))
    {
        draft.task(place, "would be the collector's own pod; give the server's address, or a serviceRef");
    }
}

impl Converter<'_> {
    fn add_all(&mut self, kind: Kind, entries: Vec<(String, Section)>) -> Result<BTreeMap<String, Plugin>> {
        entries.into_iter().map(|(key, section)| self.add(kind, &key, section).map(|it| (key, it))).collect()
    }

    fn add(&mut self, kind: Kind, key: &str, mut section: Section) -> Result<Plugin> {
        let path = section.path.clone();
        let type_ = section.text("type")?.with_context(|| format!("{path}.type: is missing"))?;
        let given_format = self.draft.text(&mut section, "format")?;
        let (format, makes_events) = match type_.as_str() {
            "prometheus" | "prometheus_write" | "influxdb" | "otlp" | "clickhouse" => (None, true),
            other => {
                let format = given_format.or(self.default_format.clone());
                let by_default = !matches!(other, "file" | "tcp" | "udp");
                (format.clone(), format.map_or(by_default, |format| format == "event"))
            }
        };
        let chain = self.chain(&mut section, makes_events)?;
        let outputs = self.draft.list(&mut section, "outputs")?;
        if section.take("service-registration").is_some() {
            self.draft.task(&section.place("service-registration"), "is left out; scrape the Output's Service instead");
        }
        let listen = self.draft.text(&mut section, "listen")?;

        let mut config = section.into_settings();
        let config_from = self.move_secrets(key, &mut config);
        let mut config = Value::Object(config);
        expand_all(&path, &mut config, &VERBATIM, self.draft);
        config["format"] = json!(format);
        // A pod's own address is not known beforehand.
        config["listen"] = json!(listen.map(|it| format!(":{}", it.rsplit(':').next().unwrap_or_default())));
        let spec = json!({"type": type_, "config": config, "configFrom": config_from});
        Ok(Plugin { name: self.draft.add(kind, key, json!({"spec": spec})), path, chain, outputs })
    }

    fn chain(&mut self, section: &mut Section, makes_events: bool) -> Result<Vec<String>> {
        let place = section.place("event-processors");
        let names = self.draft.list(section, "event-processors")?;
        if !makes_events && !names.is_empty() {
            self.draft.note(&place, "is left out, since gNMIc runs processors only with the format event");
            return Ok(Vec::new());
        }
        let find = |name: &String| {
            let unknown = || format!("{place}: there is no processor {name:?}; gNMIc reads their names in lower case");
            self.processors.get(name).cloned().with_context(unknown)
        };
        names.iter().map(find).collect()
    }

    /// Moves passwords, tokens and variables to a Secret, and returns the `configFrom` that brings them back.
    fn move_secrets(&mut self, key: &str, config: &mut Map<String, Value>) -> Option<Value> {
        let secrets = secrets_in(&json!(config));
        let mut found = BTreeMap::new();
        take_texts("", config, &|text| has_variable(text) || secrets.iter().any(|it| it == text), &mut found);
        if found.is_empty() {
            return None;
        }
        let values: SecretValues =
            found.iter().map(|(path, text)| (path.clone(), self.draft.secret_value(text))).collect();
        let name = self.draft.add_secret(key, &values);
        Some(found.keys().map(|path| json!({"path": path, "secretKeyRef": {"name": name, "key": path}})).collect())
    }
}

/// Takes the chosen strings out of `config`, each under its dotted path.
fn take_texts(
    prefix: &str,
    config: &mut Map<String, Value>,
    is_chosen: &dyn Fn(&str) -> bool,
    found: &mut BTreeMap<String, String>,
) {
    config.retain(|key, value| {
        let path = format!("{prefix}{key}");
        match value {
            Value::Object(inner) => take_texts(&format!("{path}."), inner, is_chosen, found),
            Value::String(text) if is_chosen(text) && !VERBATIM.contains(&key.as_str()) => {
                found.insert(path, text.clone());
                return false;
            }
            _ => {}
        }
        true
    });
}
