//! One map of gNMIc's file. Each setting is taken out as it is converted, so what is left was not carried over.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

#[derive(Clone, Default)]
pub struct Section {
    /// Where it stands in the file, such as `targets.leaf1`.
    pub path: String,
    settings: Map<String, Value>,
}

impl Section {
    /// gNMIc lower-cases every key, at any depth. It leaves values alone, also those that refer to keys.
    pub fn root(file: Value) -> Result<Self> {
        Self::of(String::new(), lower_case_keys(file)?)
    }

    pub fn of(path: String, value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self { path, settings: Map::new() }),
            Value::Object(settings) => Ok(Self { path, settings }),
            _ => bail!("{path}: must be a map"),
        }
    }

    pub fn place(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    pub fn has(&self, key: &str) -> bool {
        self.settings.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.settings.remove(key).filter(|value| !value.is_null())
    }

    /// Moves the setting `key` of `other` here as `new_key`, unless this has one of its own.
    pub fn adopt(&mut self, new_key: &str, other: &mut Self, key: &str) {
        if let Some(value) = other.take(key).filter(|_| !self.has(new_key)) {
            self.settings.insert(new_key.to_owned(), value);
        }
    }

    /// Fills in the settings that this lacks.
    pub fn inherit(&mut self, defaults: &Self) {
        let mut defaults = defaults.clone();
        for key in defaults.settings.keys().cloned().collect::<Vec<_>>() {
            self.adopt(&key, &mut defaults, &key);
        }
    }

    /// An empty string counts as unset.
    pub fn text(&mut self, key: &str) -> Result<Option<String>> {
        let text = self.take(key).map(|value| scalar(&self.place(key), value)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// A bare number is nanoseconds.
    pub fn duration(&mut self, key: &str) -> Result<Option<String>> {
        let with_unit = |text: String| if text.parse::<u64>().is_ok() { text + "ns" } else { text };
        Ok(self.text(key)?.map(with_unit))
    }

    /// False counts as unset.
    pub fn flag(&mut self, key: &str) -> Result<Option<bool>> {
        match self.text(key)?.unwrap_or_default().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Some(true)),
            "false" | "no" | "off" | "0" | "" => Ok(None),
            _ => bail!("{}: must be true or false", self.place(key)),
        }
    }

    /// A single value counts as a list of one.
    pub fn list(&mut self, key: &str) -> Result<Vec<String>> {
        let items = match self.take(key) {
            Some(Value::Array(items)) => items,
            other => Vec::from_iter(other),
        };
        items.into_iter().map(|item| scalar(&self.place(key), item)).collect()
    }

    pub fn section(&mut self, key: &str) -> Result<Self> {
        Self::of(self.place(key), self.take(key).unwrap_or_default())
    }

    /// The maps that this one holds, each with its name.
    pub fn into_entries(mut self) -> Result<Vec<(String, Self)>> {
        let names: Vec<_> = self.settings.keys().cloned().collect();
        names.into_iter().map(|name| self.section(&name).map(|entry| (name, entry))).collect()
    }

    pub fn into_texts(self) -> Result<Vec<(String, String)>> {
        let Self { path, settings } = self;
        settings.into_iter().map(|(key, value)| Ok((key, scalar(&path, value)?))).collect()
    }

    pub fn into_settings(self) -> Map<String, Value> {
        self.settings
    }

    /// The keys that are left, apart from those that are switched off or empty.
    pub fn leftovers(&self) -> impl Iterator<Item = &str> {
        let is_blank = |value: &Value| {
            value.is_null() || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
        };
        self.settings.iter().filter(move |(_, value)| !is_blank(value)).map(|(key, _)| key.as_str())
    }
}

fn scalar(place: &str, value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Ok(String::new()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Array(_) | Value::Object(_) => bail!("{place}: must be text, not a list or a map"),
    }
}

fn lower_case_keys(value: Value) -> Result<Value> {
    match value {
        Value::Array(items) => items.into_iter().map(lower_case_keys).collect(),
        Value::Object(fields) => {
            let mut lowered = Map::new();
            for (key, value) in fields {
                let is_new = lowered.insert(key.to_lowercase(), lower_case_keys(value)?).is_none();
                ensure!(is_new, "has the key {key:?} twice, in different letter case, and gNMIc keeps either one");
            }
            Ok(lowered.into())
        }
        other => Ok(other),
    }
}
