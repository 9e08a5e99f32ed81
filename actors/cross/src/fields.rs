//! Renders the templates in a spec's free text.

use fleet_resources::{Kind, cross::is_template, text::clip};
use serde_json::Value;

use crate::template::{self, Data, Templates};

const MAX_TEMPLATES: usize = 1_000;

/// Names of Secrets are left out: what is observed must not choose which credential is sent.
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

/// The error names the field.
pub fn render(kind: Kind, mut spec: Value, templates: &mut Templates, data: &Data<'_>) -> Result<Value, String> {
    spec.as_object_mut().map(|fields| fields.remove("cross"));
    Ok(Walk { kind, templates, data, rendered: 0 }.value("spec", spec)?.unwrap_or_default())
}

impl Walk<'_> {
    /// A template that comes to nothing leaves its field out, so that no blank is passed on.
    fn value(&mut self, path: &str, value: Value) -> Result<Option<Value>, String> {
        Ok(Some(match value {
            Value::String(text) if is_template(&text) => {
                let text = self.text(path, &text).map_err(|problem| format!("{}: {problem}", clip(path, 200)))?;
                if text.trim().is_empty() && path.starts_with("spec.serviceSelector") {
                    return Err(format!("{}: comes to nothing, which would select other Services", clip(path, 200)));
                }
                return Ok((!text.trim().is_empty()).then(|| text.into()));
            }
            Value::Array(items) => {
                let items =
                    items.into_iter().enumerate().map(|(index, item)| self.value(&format!("{path}[{index}]"), item));
                items.filter_map(Result::transpose).collect::<Result<_, _>>()?
            }
            Value::Object(fields) => {
                let fields = fields.into_iter().map(|(key, value)| {
                    if is_template(&key) {
                        return Err(format!("{}: a key cannot be a template", clip(path, 200)));
                    }
                    Ok(self.value(&format!("{path}.{key}"), value)?.map(|value| (key, value)))
                });
                Value::Object(fields.filter_map(Result::transpose).collect::<Result<_, _>>()?)
            }
            other => other,
        }))
    }

    fn text(&mut self, path: &str, text: &str) -> Result<String, String> {
        let allowed = free_text(self.kind);
        let is_below = |field: &&str| {
            let rest = path.strip_prefix("spec.").and_then(|path| path.strip_prefix(field));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.rendered += 1;
        if !allowed.iter().any(is_below) {
            Err(format!("cannot hold a template; {} can", allowed.join(", ")))
        } else if self.rendered > MAX_TEMPLATES {
            Err(format!("an object may have {MAX_TEMPLATES} templates"))
        } else {
            self.templates.render(text, self.data)
        }
    }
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
