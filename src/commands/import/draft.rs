//! The manifests that have been made so far, and what must be said about them.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::{
    Kind,
    pipeline::PLAIN_NAME,
    text::{dns_name, summarize},
};
use serde_json::{Value, json};

use super::{
    section::Section,
    variables::{Unset, Variables},
};
use crate::commands::{manifests::drop_nulls, print::visible};

/// This leaves room for a number, and for the names of the Services that are made from it.
const MAX_NAME: usize = 50;
/// Each kind comes after those that it refers to.
const ORDER: [Kind; 10] = [
    Kind::Cluster,
    Kind::Secret,
    Kind::TargetProfile,
    Kind::Target,
    Kind::TargetSource,
    Kind::Subscription,
    Kind::Processor,
    Kind::Output,
    Kind::Input,
    Kind::Pipeline,
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remark {
    /// A person must do something.
    Task,
    Note,
}

/// The value of one key of a Secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretValue {
    Known(String),
    Variable(Unset),
    /// The path of a certificate or a key.
    File(String),
    /// The path of a file of targets.
    Inventory(String),
}

pub type SecretValues = BTreeMap<String, SecretValue>;

pub struct Draft {
    pub cluster: String,
    namespace: Option<String>,
    variables: Variables,
    objects: BTreeMap<(Kind, String), Value>,
    /// The Secrets that a person must make. Printed with gaps, they would overwrite the real ones.
    stand_ins: BTreeSet<String>,
    /// For each remark, the places that it is about.
    remarks: BTreeMap<(Remark, String), BTreeSet<String>>,
}

impl Draft {
    pub fn new(cluster: &str, namespace: Option<String>, variables: Variables) -> Self {
        Self {
            cluster: cluster.to_owned(),
            namespace,
            variables,
            objects: BTreeMap::new(),
            stand_ins: BTreeSet::new(),
            remarks: BTreeMap::new(),
        }
    }

    /// Adds an object under a free name that is like `wanted`, and returns that name.
    pub fn add(&mut self, kind: Kind, wanted: &str, mut object: Value) -> String {
        let cleaned = dns_name(wanted).replace('.', "-");
        let stem = cleaned[..cleaned.len().min(MAX_NAME)].trim_end_matches('-');
        let stem = if stem.is_empty() { kind.as_str().to_lowercase() } else { stem.to_owned() };
        let mut name = stem.clone();
        for number in 2.. {
            if !self.objects.contains_key(&(kind, name.clone())) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        if matches!(kind, Kind::Target | Kind::Subscription) && name != wanted {
            object["metadata"]["annotations"][PLAIN_NAME] = json!(wanted);
        }
        object["apiVersion"] = json!(kind.api_resource().api_version);
        object["kind"] = json!(kind.as_str());
        object["metadata"]["name"] = json!(name);
        object["metadata"]["namespace"] = json!(self.namespace);
        drop_nulls(&mut object);
        self.objects.insert((kind, name.clone()), object);
        name
    }

    pub fn spec_mut(&mut self, kind: Kind, name: &str) -> Option<&mut Value> {
        self.objects.get_mut(&(kind, name.to_owned()))?.get_mut("spec")
    }

    /// Adds a Secret, or the task of making it. No task quotes a value.
    pub fn add_secret(&mut self, purpose: &str, values: &SecretValues) -> String {
        // A stand-in has the right form, so that the rest of the manifests can be checked.
        let text = |value: &SecretValue| match value {
            SecretValue::Known(text) => text.clone(),
            SecretValue::Variable(_) => "unknown".to_owned(),
            SecretValue::File(_) => "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n".to_owned(),
            SecretValue::Inventory(_) => "device.invalid:".to_owned(),
        };
        let data: BTreeMap<_, _> = values.iter().map(|(key, value)| (key, text(value))).collect();
        let name = self.add(Kind::Secret, &format!("{}-{purpose}", self.cluster), json!({"stringData": data}));
        if values.values().any(|value| !matches!(value, SecretValue::Known(_))) {
            let keys = values.iter().map(|(key, value)| match value {
                SecretValue::Known(_) => format!("{key} as in gNMIc's file"),
                SecretValue::Variable(Unset(names)) => {
                    format!("{key} as in gNMIc's file, with {}", names.join(" and "))
                }
                SecretValue::File(path) | SecretValue::Inventory(path) => format!("{key} from the file {path:?}"),
            });
            self.task(
                &format!("Secret {name}"),
                format!("create it with the keys: {}", keys.collect::<Vec<_>>().join("; ")),
            );
            self.stand_ins.insert(name.clone());
        }
        name
    }

    pub fn secret_value(&self, text: &str) -> SecretValue {
        self.variables.expand(text).map_or_else(SecretValue::Variable, SecretValue::Known)
    }

    /// Replaces the variables in a setting that cannot come from a Secret.
    pub fn expand(&mut self, place: &str, text: String) -> String {
        self.variables.expand(&text).unwrap_or_else(|Unset(names)| {
            self.task(place, format!("fill in {}, or set it and import again with --env", names.join(" and ")));
            text
        })
    }

    /// Takes a setting out of `section`, and replaces its variables.
    pub fn text(&mut self, section: &mut Section, key: &str) -> anyhow::Result<Option<String>> {
        Ok(section.text(key)?.map(|text| self.expand(&section.place(key), text)))
    }

    pub fn list(&mut self, section: &mut Section, key: &str) -> anyhow::Result<Vec<String>> {
        Ok(section.list(key)?.into_iter().map(|text| self.expand(&section.place(key), text)).collect())
    }

    pub fn task(&mut self, place: &str, text: impl Into<String>) {
        self.remarks.entry((Remark::Task, text.into())).or_default().insert(place.to_owned());
    }

    pub fn note(&mut self, place: &str, text: impl Into<String>) {
        self.remarks.entry((Remark::Note, text.into())).or_default().insert(place.to_owned());
    }

    pub fn has_tasks(&self) -> bool {
        self.remarks.keys().any(|(remark, _)| *remark == Remark::Task)
    }

    /// Each line is also a YAML comment, so nothing in it may end a line.
    pub fn report(&self) -> impl Iterator<Item = String> {
        self.remarks.iter().map(|((remark, text), places)| {
            let heading = if *remark == Remark::Task { "to do" } else { "note" };
            let line = format!("{heading}: {}: {text}", summarize(places.iter(), 10, ", "));
            visible(&line).replace(['\u{2028}', '\u{2029}'], " ")
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        let is_real = |kind: Kind, name: &String| kind != Kind::Secret || !self.stand_ins.contains(name);
        ORDER.into_iter().flat_map(move |wanted| {
            let of_kind = self.objects.iter().filter(move |((kind, name), _)| *kind == wanted && is_real(*kind, name));
            of_kind.map(|(_, object)| object)
        })
    }

    pub fn objects_with_stand_ins(&self) -> Vec<Value> {
        self.objects.values().cloned().collect()
    }
}
