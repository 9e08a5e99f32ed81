//! Renders the templates in a spec's free text.

use fleet_resources::{Kind, cross::is_template, text::clip};
use serde_json::Value;

use crate::template::{self, Data, TemplateError, Templates};

const MAX_TEMPLATES: usize = 1_000;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {problem}", clip(.path, 200))]
pub struct FieldError {
    path: String,
    problem: Problem,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Problem {
    #[error("cannot hold a template; {} can", free_text(*.0).join(", "))]
    NotFreeText(Kind),
    #[error("a key cannot be a template")]
    InKey,
    #[error("an object may have {MAX_TEMPLATES} templates")]
    TooMany,
    #[error("comes to nothing, which would select other Services")]
    EmptySelector,
    #[error(transparent)]
    Template(#[from] TemplateError),
}

/// The fields that may hold templates. Names of Secrets are left out, so that a value which is read cannot choose
/// which credential is sent.
fn free_text(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Subscription => &["paths", "prefix", "target"],
        Kind::Output => &["config", "service.annotations", "service.labels", "serviceRef", "serviceSelector"],
        Kind::Input | Kind::Processor => &["config"],
        _ => &[
            "source.http.url",
            "source.http.body",
            "source.http.headers",
            "source.static.devices",
            "target.labels",
            "target.profile",
        ],
    }
}

struct Walk<'a> {
    kind: Kind,
    templates: &'a mut Templates,
    data: &'a Data<'a>,
    rendered: usize,
}

pub fn render(kind: Kind, mut spec: Value, templates: &mut Templates, data: &Data<'_>) -> Result<Value, FieldError> {
    if let Some(fields) = spec.as_object_mut() {
        fields.remove("cross");
    }
    let mut walk = Walk { kind, templates, data, rendered: 0 };
    Ok(walk.value("spec", spec)?.unwrap_or_default())
}

impl Walk<'_> {
    /// `None` means that the field is left out.
    fn value(&mut self, path: &str, value: Value) -> Result<Option<Value>, FieldError> {
        let error = |problem| FieldError { path: path.to_owned(), problem };
        match value {
            Value::String(text) if is_template(&text) => self.template(path, &text).map_err(error),
            Value::Array(items) => {
                let mut rendered = Vec::new();
                for (index, item) in items.into_iter().enumerate() {
                    rendered.extend(self.value(&format!("{path}[{index}]"), item)?);
                }
                Ok(Some(Value::Array(rendered)))
            }
            Value::Object(fields) => {
                let mut rendered = serde_json::Map::new();
                for (key, value) in fields {
                    if is_template(&key) {
                        return Err(error(Problem::InKey));
                    }
                    if let Some(value) = self.value(&format!("{path}.{key}"), value)? {
                        rendered.insert(key, value);
                    }
                }
                Ok(Some(Value::Object(rendered)))
            }
            other => Ok(Some(other)),
        }
    }

    /// A template that renders as blank gives `None`, so that no empty setting is passed on.
    fn template(&mut self, path: &str, text: &str) -> Result<Option<Value>, Problem> {
        if !free_text(self.kind).iter().any(|field| is_within(path, field)) {
            return Err(Problem::NotFreeText(self.kind));
        }
        self.rendered += 1;
        if self.rendered > MAX_TEMPLATES {
            return Err(Problem::TooMany);
        }
        let text = self.templates.render(text, self.data)?;
        if !text.trim().is_empty() {
            Ok(Some(text.into()))
        } else if is_within(path, "serviceSelector") {
            Err(Problem::EmptySelector)
        } else {
            Ok(None)
        }
    }
}

/// Whether `path` is `spec.<field>` or lies below it.
fn is_within(path: &str, field: &str) -> bool {
    let rest = path.strip_prefix("spec.").and_then(|path| path.strip_prefix(field));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The actions of all templates in a spec, one on each line.
pub fn actions(spec: &Value) -> String {
    match spec {
        Value::String(text) if is_template(text) => template::actions(text).flat_map(|action| [action, "\n"]).collect(),
        Value::Array(items) => items.iter().map(actions).collect(),
        Value::Object(fields) => fields.values().map(actions).collect(),
        _ => String::new(),
    }
}
