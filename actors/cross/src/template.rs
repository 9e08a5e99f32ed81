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

pub use self::guards::actions;

const MAX_BYTES: usize = 256 << 10;
const MAX_STEPS: usize = 100_000;
/// For all templates of one object together.
const MAX_TOTAL_BYTES: usize = 1 << 20;
const DEADLINE: Duration = Duration::from_secs(2);

/// What templates can refer to.
pub struct Data<'a>(Context, &'a Json);

impl<'a> Data<'a> {
    pub fn new(json: &'a Json) -> Self {
        Self(Context::from(to_value(json)), json)
    }
}

/// The templates of one object.
#[derive(Default)]
pub struct Templates {
    /// Parsing starts a thread, so each text is parsed once.
    parsed: HashMap<String, Result<Template, String>>,
    /// What the current rendering has taken.
    spent: (usize, Duration),
}

impl Templates {
    pub fn begin_rendering(&mut self) {
        self.spent = Default::default();
    }

    pub fn render(&mut self, text: &str, data: &Data<'_>) -> Result<String, String> {
        if !text.contains("{{") {
            return Ok(text.to_owned());
        }
        if self.spent.0 > MAX_TOTAL_BYTES || self.spent.1 > DEADLINE {
            return Err(format!(
                "an object's templates may give {} MiB, within {}s",
                MAX_TOTAL_BYTES >> 20,
                DEADLINE.as_secs()
            ));
        }
        let template =
            self.parsed.entry(text.to_owned()).or_insert_with(|| parse(text)).as_ref().map_err(Clone::clone)?;
        // While an Observer crashes, the Pipelines that use its object wait.
        let started = Instant::now();
        let rendered =
            catch_unwind(AssertUnwindSafe(|| template.render(&data.0))).map_err(|_| "the template engine failed")?;
        self.spent = (self.spent.0 + rendered.as_ref().map_or(0, String::len), self.spent.1 + started.elapsed());
        rendered.map_err(|error| {
            // The engine quotes a value of the wrong type.
            let message = error.as_structured().map_or_else(|| error.to_string(), |it| it.message.clone());
            clip(
                &secrets_in(data.1).into_iter().fold(message, |message, it| Secret::from(it).remove_from(&message)),
                300,
            )
        })
    }
}

pub fn check(text: &str) -> Result<(), String> {
    if text.contains("{{") { parse(text).map(drop) } else { Ok(()) }
}

fn parse(text: &str) -> Result<Template, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("a template may have {} KiB", MAX_BYTES >> 10));
    }
    let limits =
        Limits::DEFAULT.with_total_iterations(MAX_STEPS).with_output_bytes(MAX_BYTES).with_function_output(MAX_BYTES);
    let mut template = Template::with_limits(limits.with_deadline(DEADLINE));
    template.add_funcs(functions::ALL);
    let mut parse = |text: &str| {
        template.parse(text).map_err(|error| clip(error.to_string().trim_start_matches("template: :"), 300))
    };
    // First as it was written, so that an error points at the user's own text.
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

    fn render(text: &str) -> Result<String, String> {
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
    #[case(r#"{{ with .db }}{{ .host | trimPrefix "d" }}{{ end }}{{ range .db.no }}x{{ else }}c{{ end }}"#, "bc")]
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
    #[case("{{ range 9999 }}{{ range 9999 }}{{ end }}{{ end }}", "iterations")]
    #[case("{{ range .db.no }}{{ if . }}a{{ else }}b{{ end }}{{ end }}:1", ".db.no has no value")]
    #[case("{{ .db.password | urlquery }}", "is a credential")]
    #[case("{{ range .db.token }}{{ end }}", "iterate over ****")]
    #[case(r#"{{ printf "%d" .db.host }}"#, "does not fit its format")]
    #[case("{{ print .db }}", "use range, join or toJson")]
    #[case(r#"{{ define "a" }}{{ end }}"#, "define is not supported")]
    #[case(&"{{ $a := 1 }}".repeat(33), "32 variables")]
    fn what_cannot_be_printed_is_named(#[case] text: &str, #[case] expected: &str) {
        let problem = render(text).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}
