//! Go templates in which printing a missing value is an error that names it.

mod functions;
mod guards;

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use fleet_model::{config::Secret, mask::secrets_in};
use fleet_resources::text::clip;
use gtmpl_ng::{Context, Limits, Template, Value};
use serde_json::Value as Json;

use self::guards::GuardError;
pub use self::guards::actions;

const MAX_BYTES: usize = 256 << 10;
const MAX_STEPS: usize = 100_000;
/// For all templates of one object together.
const MAX_TOTAL_BYTES: usize = 1 << 20;
const DEADLINE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TemplateError {
    #[error("a template may have {} KiB", MAX_BYTES >> 10)]
    TooLong,
    #[error("an object's templates may give {} MiB, within {}s", MAX_TOTAL_BYTES >> 20, DEADLINE.as_secs())]
    OverBudget,
    #[error(transparent)]
    Guard(#[from] GuardError),
    /// The text is the engine's.
    #[error("{0}")]
    Syntax(String),
    /// The text is the engine's, with secrets removed.
    #[error("{0}")]
    Execution(String),
    #[error("the template engine failed")]
    EnginePanicked,
}

/// What templates can refer to.
pub struct Data<'a> {
    context: Context,
    json: &'a Json,
}

impl<'a> Data<'a> {
    pub fn new(json: &'a Json) -> Self {
        Self { context: Context::from(to_value(json)), json }
    }
}

/// The templates of one object.
#[derive(Default)]
pub struct Templates {
    /// Parsing starts a thread, so each text is parsed once.
    parsed: HashMap<String, Result<Template, TemplateError>>,
    /// How much the current rendering has produced, and how long it has taken.
    spent_bytes: usize,
    spent_time: Duration,
}

impl Templates {
    pub fn begin_rendering(&mut self) {
        self.spent_bytes = 0;
        self.spent_time = Duration::ZERO;
    }

    pub fn render(&mut self, text: &str, data: &Data<'_>) -> Result<String, TemplateError> {
        if !text.contains("{{") {
            return Ok(text.to_owned());
        }
        if self.spent_bytes > MAX_TOTAL_BYTES || self.spent_time > DEADLINE {
            return Err(TemplateError::OverBudget);
        }
        let parsed = self.parsed.entry(text.to_owned()).or_insert_with(|| parse(text));
        let template = parsed.as_ref().map_err(Clone::clone)?;
        let started = Instant::now();
        // A panic must not crash the renderer, because the Pipelines that use its object would wait meanwhile.
        let rendered = catch_unwind(AssertUnwindSafe(|| template.render(&data.context)));
        let rendered = rendered.map_err(|_| TemplateError::EnginePanicked)?;
        self.spent_bytes += rendered.as_ref().map_or(0, String::len);
        self.spent_time += started.elapsed();
        rendered.map_err(|error| {
            let mut message = error.as_structured().map_or_else(|| error.to_string(), |error| error.message.clone());
            // The engine quotes a value of the wrong type, and that may be a secret.
            for secret in secrets_in(data.json) {
                message = Secret::from(secret).remove_from(&message);
            }
            TemplateError::Execution(clip(&message, 300))
        })
    }
}

pub fn check(text: &str) -> Result<(), TemplateError> {
    if text.contains("{{") { parse(text).map(drop) } else { Ok(()) }
}

fn parse(text: &str) -> Result<Template, TemplateError> {
    if text.len() > MAX_BYTES {
        return Err(TemplateError::TooLong);
    }
    let limits =
        Limits::DEFAULT.with_total_iterations(MAX_STEPS).with_output_bytes(MAX_BYTES).with_function_output(MAX_BYTES);
    let mut template = Template::with_limits(limits.with_deadline(DEADLINE));
    template.add_funcs(functions::ALL);
    let mut parse = |text: &str| {
        // The engine panics on some escapes in strings.
        let parsed = catch_unwind(AssertUnwindSafe(|| template.parse(text)));
        let parsed = parsed.map_err(|_| TemplateError::EnginePanicked)?;
        parsed.map_err(|error| TemplateError::Syntax(clip(error.to_string().trim_start_matches("template: :"), 300)))
    };
    // The text is first parsed as it was written, so that an error points at the user's own text.
    parse(text)?;
    parse(&guards::guarded(text)?)?;
    Ok(template)
}

fn to_value(json: &Json) -> Value {
    match json {
        Json::Null => Value::NoValue,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => text.clone().into(),
        Json::Array(items) => Value::Array(items.iter().map(to_value).collect()),
        Json::Object(fields) => Value::Map(fields.iter().map(|(key, value)| (key.clone(), to_value(value))).collect()),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn render(text: &str) -> Result<String, TemplateError> {
        let status = json!({"host": "db", "port": 5432, "empty": "", "zero": 0, "list": ["a", "b"], "password": "****", "token": "hunter2"});
        Templates::default().render(text, &Data::new(&json!({"db": status, "my-db": {"found": "false"}})))
    }

    #[rstest]
    #[case("{{ .db.host }}:{{.db.port}}/{{ .db.zero | default 1 }}", "db:5432/0")]
    #[case(r#"a {{- .db.host -}} b{{/* it's }} */}}{{ "}}\"" }}é"#, r#"adbb}}"é"#)]
    #[case(r#"{{ .db.no.such | default "x" }}{{ default "" .db.no }}{{ if .db.no }}{{ .db.no }}{{ end }}"#, "x")]
    #[case(r#"{{ printf "%s:1" .db.no | default "y" }}{{ if eq .db.no "a" }}a{{ else }}b{{ end }}"#, "yb")]
    #[case("{{ $all := .db.list }}{{ range $i, $it := $all }}{{ if $i }},{{ end }}{{ $it }}{{ end }}", "a,b")]
    #[case(
        r#"{{ index . "my-db" "found" }} {{ join "+" .db.list | upper }} {{ toJson .db.list }}"#,
        r#"false A+B ["a","b"]"#
    )]
    #[case("{{ `\u{1b}[0m and more` }}", "\u{1b}[0m and more")]
    #[case("{{ .db.host | }}", "db")]
    #[case("a{{/*/ }}{{ .db.no */}}b", "ab")]
    #[case(r#"{{ with .db }}{{ .host | trimPrefix "d" }}{{ end }}{{ range .db.no }}x{{ else }}c{{ end }}"#, "bc")]
    #[case(r#"{{ $s := "" }}{{ range .db.list }}{{ $s }}{{ . }}{{ $s = "," }}{{ end }}"#, "a,b")]
    fn templates_render_as_in_go(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(render(text).as_deref(), Ok(expected));
    }

    #[rstest]
    #[case("a{{ .db.no.such }}", ".db.no.such has no value")]
    #[case("{{ .db.empty }}:1", ".db.empty has no value")]
    #[case(r#"{{ printf "%s:%d" .db.no .db.port }}"#, ".db.no .db.port has no value")]
    #[case(r#"{{ index . "other" "a" | urlquery }}"#, r#""other" "a" | urlquery has no value"#)]
    #[case("{{ if .db.host }}{{ .db.no }}{{ end }}", ".db.no has no value")]
    #[case("{{ .db.list }}", ".db.list is a map or a list")]
    #[case("{{ .db.password }}", "is a credential")]
    #[case("{{ .db.host | nope }}", "nope")]
    #[case("{{ .db.host", "unclosed action")]
    #[case(r#"{{ "\u00e9abcdeé" }}"#, "the template engine failed")]
    #[case("{{ range 9999 }}{{ range 9999 }}{{ end }}{{ end }}", "iterations")]
    #[case("{{ range .db.no }}{{ if . }}a{{ else }}b{{ end }}{{ end }}:1", ".db.no has no value")]
    #[case("{{ .db.password | urlquery }}", "is a credential")]
    #[case("{{ range .db.token }}{{ end }}", "iterate over ****")]
    #[case(r#"{{ printf "%d" .db.host }}"#, "does not fit its format")]
    #[case("{{ print .db }}", "use range, join or toJson")]
    #[case(r#"{{ define "a" }}{{ end }}"#, "define is not supported")]
    #[case(&"{{ $a := 1 }}".repeat(33), "32 variables")]
    fn what_cannot_be_printed_is_named(#[case] text: &str, #[case] expected: &str) {
        let problem = render(text).unwrap_err().to_string();
        assert!(problem.contains(expected), "{problem}");
    }
}
