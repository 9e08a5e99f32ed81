//! Go templates in which printing a missing value is an error that names it.
//!
//! The engine has no such mode and does not show its syntax tree. So each action that prints gets one
//! more stage, which knows the action's text, and functions that format pass a missing value on.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use fleet_collector::Secret;
use fleet_resources::text::clip;
use gtmpl_ng::{Context, Func, FuncError, Limits, Template, Value, funcs};
use serde_json::{Value as Json, json};

const MAX_BYTES: usize = 256 << 10;
const MAX_STEPS: usize = 100_000;
const DEADLINE: Duration = Duration::from_secs(2);
/// Actions that start with one of these print nothing themselves.
const KEYWORDS: [&str; 10] = ["if", "else", "end", "range", "with", "define", "template", "block", "break", "continue"];

type Called = Result<Value, FuncError>;

/// What templates can refer to.
pub struct Data(Context);

impl Data {
    pub fn new(json: &Json) -> Self {
        Self(Context::from(to_value(json)))
    }
}

/// Parsing starts a thread, so each text is parsed once.
#[derive(Default)]
pub struct Templates(HashMap<String, Result<Template, String>>);

impl Templates {
    pub fn render(&mut self, text: &str, data: &Data) -> Result<String, String> {
        if !text.contains("{{") {
            return Ok(text.to_owned());
        }
        let template = self.0.entry(text.to_owned()).or_insert_with(|| parse(text)).as_ref().map_err(Clone::clone)?;
        // While an Observer crashes, the Pipelines that use its object wait.
        let rendered =
            catch_unwind(AssertUnwindSafe(|| template.render(&data.0))).map_err(|_| "the template engine failed")?;
        rendered.map_err(|error| {
            clip(&error.as_structured().map_or_else(|| error.to_string(), |it| it.message.clone()), 300)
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
    template.add_funcs(FUNCTIONS);
    // First as it was written, so that an error points at the user's own text.
    for text in [text.to_owned(), guarded(text)] {
        template.parse(text).map_err(|error| clip(error.to_string().trim_start_matches("template: :"), 300))?;
    }
    Ok(template)
}

/// Turns `{{ .a }}` into `{{ .a | printed ".a" }}`.
fn guarded(mut text: &str) -> String {
    let mut guarded = String::new();
    while let Some((before, rest)) = text.split_once("{{") {
        let (action, after) = rest.split_at(action_length(rest));
        let open = if action.starts_with('-') && action[1..].starts_with(char::is_whitespace) { "-" } else { "" };
        let close = if action.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_whitespace)) { "-" } else { "" };
        let body = action.get(open.len()..action.len() - close.len()).unwrap_or_default().trim();
        let (first, tail) =
            body.split_at(body.find(|it: char| !it.is_alphanumeric() && !"$_".contains(it)).unwrap_or(body.len()));
        let assigns = first.starts_with('$') && [":=", "="].iter().any(|sign| tail.trim_start().starts_with(sign));
        if assigns || KEYWORDS.contains(&first) || body.starts_with("/*") {
            guarded.extend([before, "{{", action]);
        } else {
            guarded.extend([
                before,
                "{{",
                open,
                " ",
                body,
                " | printed ",
                &json!(clip(body, 200)).to_string(),
                " ",
                close,
            ]);
        }
        text = after;
    }
    guarded + text
}

/// Up to the first `}}` that is in no string and no comment.
fn action_length(text: &str) -> usize {
    let (bytes, mut at, mut closer) = (text.as_bytes(), 0, None::<&[u8]>);
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        match closer {
            Some(end) if rest.starts_with(end) => closer = None,
            Some(b"\"" | b"'") if *first == b'\\' => at += 1,
            None if rest.starts_with(b"}}") => return at,
            None if rest.starts_with(b"/*") => closer = Some(b"*/"),
            None if b"\"'`".contains(first) => closer = Some(&rest[..1]),
            _ => {}
        }
        at += 1;
    }
    text.len()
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

fn to_json(value: &Value) -> Json {
    match value {
        Value::String(text) => json!(text),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Map(fields) => {
            let sorted: std::collections::BTreeMap<_, _> =
                fields.iter().map(|(key, value)| (key, to_json(value))).collect();
            json!(sorted)
        }
        other => serde_json::from_str(&other.to_string()).unwrap_or_default(),
    }
}

fn is_missing(value: &Value) -> bool {
    matches!(value, Value::NoValue | Value::Nil) || matches!(value, Value::String(text) if text.is_empty())
}

fn usage(text: &str) -> Called {
    Err(FuncError::Generic(format!("usage: {text}")))
}

fn passing_on(arguments: &[Value], function: impl FnOnce(&[Value]) -> Called) -> Called {
    if arguments.iter().any(is_missing) { Ok(Value::NoValue) } else { function(arguments) }
}

/// For a function whose last argument is the text that it works on.
fn on_text<const N: usize>(arguments: &[Value], help: &str, function: fn([&str; N]) -> String) -> Called {
    if arguments.last().is_some_and(is_missing) {
        return Ok(Value::NoValue);
    }
    let texts: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    texts.try_into().map_or_else(|_| usage(help), |texts| Ok(function(texts).into()))
}

const FUNCTIONS: &[(&str, Func)] = &[
    ("printed", printed),
    ("index", index),
    ("print", |arguments| passing_on(arguments, funcs::print)),
    ("printf", |arguments| passing_on(arguments, funcs::printf)),
    ("println", |arguments| passing_on(arguments, funcs::println)),
    ("urlquery", |arguments| passing_on(arguments, funcs::urlquery)),
    ("html", |arguments| passing_on(arguments, funcs::html)),
    ("js", |arguments| passing_on(arguments, funcs::js)),
    ("default", |arguments| match arguments {
        [fallback, value] => Ok(if is_missing(value) { fallback } else { value }.clone()),
        _ => usage("default FALLBACK VALUE"),
    }),
    ("toJson", |arguments| match arguments {
        [value] => passing_on(arguments, |_| Ok(to_json(value).to_string().into())),
        _ => usage("toJson VALUE"),
    }),
    ("join", |arguments| match arguments {
        [separator, Value::Array(items)] if items.len() * separator.to_string().len() <= MAX_BYTES => {
            passing_on(items, |items| {
                Ok(items.iter().map(ToString::to_string).collect::<Vec<_>>().join(&separator.to_string()).into())
            })
        }
        [_, Value::NoValue] => Ok(Value::NoValue),
        _ => usage("join SEPARATOR LIST"),
    }),
    ("lower", |arguments| on_text(arguments, "lower TEXT", |[text]| text.to_lowercase())),
    ("upper", |arguments| on_text(arguments, "upper TEXT", |[text]| text.to_uppercase())),
    ("trimPrefix", |arguments| {
        on_text(arguments, "trimPrefix PREFIX TEXT", |[prefix, text]| text.strip_prefix(prefix).unwrap_or(text).into())
    }),
    ("trimSuffix", |arguments| {
        on_text(arguments, "trimSuffix SUFFIX TEXT", |[suffix, text]| text.strip_suffix(suffix).unwrap_or(text).into())
    }),
];

fn printed(arguments: &[Value]) -> Called {
    let [action, value] = arguments else { return usage("printed is the operator's own") };
    let problem = match value {
        // The user's own word for "nothing is fine".
        Value::String(_) if action.to_string().contains(r#"default """#) => return Ok(value.clone()),
        _ if is_missing(value) => "has no value; guard it with if or default",
        Value::Map(_) | Value::Array(_) => "is a map or a list; use range, join or toJson",
        Value::String(text) if text.contains(Secret::MASK) => "is a credential, which the other site masks",
        _ => return Ok(value.clone()),
    };
    Err(FuncError::Generic(format!("{action} {problem}")))
}

/// As a chain of fields does, it gives no value where anything on the way is missing.
#[expect(clippy::unnecessary_wraps, reason = "the engine sets the signature")]
fn index(arguments: &[Value]) -> Called {
    let found = arguments.split_first().and_then(|(first, keys)| {
        keys.iter().try_fold(first, |value, key| match (value, key) {
            (Value::Map(fields), key) => fields.get(&key.to_string()),
            (Value::Array(items), Value::Number(position)) => items.get(usize::try_from(position.as_i64()?).ok()?),
            _ => None,
        })
    });
    Ok(found.cloned().unwrap_or(Value::NoValue))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn render(text: &str) -> Result<String, String> {
        let status =
            json!({"host": "db", "port": 5432, "empty": "", "zero": 0, "list": ["a", "b"], "password": "****"});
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
    #[case(r#"{{ with .db }}{{ .host | trimPrefix "d" }}{{ end }}{{ range .db.no }}x{{ end }}"#, "b")]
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
    fn what_cannot_be_printed_is_named(#[case] text: &str, #[case] expected: &str) {
        let problem = render(text).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}
