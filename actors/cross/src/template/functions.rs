//! The functions that templates can call. Those that format pass a missing value on.

use fleet_model::config::Secret;
use fleet_resources::cross::is_template;
use gtmpl_ng::{Func, FuncError, Value, funcs};
use serde_json::{Value as Json, json};

use super::MAX_BYTES;

type Called = Result<Value, FuncError>;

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

/// Formatting would hide from `printed` what it refuses.
fn formatting(arguments: &[Value], function: Func) -> Called {
    match arguments.iter().find_map(unfit) {
        Some(problem) => Err(FuncError::Generic(format!("an argument {problem}"))),
        None => passing_on(arguments, function),
    }
}

fn unfit(value: &Value) -> Option<&'static str> {
    match value {
        Value::Map(_) | Value::Array(_) => Some("is a map or a list; use range, join or toJson"),
        Value::String(text) if text.contains(Secret::MASK) => Some("is a credential, which the other site masks"),
        Value::String(text) if is_template(text) => Some("is itself a template"),
        _ => None,
    }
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

pub const ALL: &[(&str, Func)] = &[
    ("printed", printed),
    ("ranged", ranged),
    ("index", index),
    ("print", |arguments| formatting(arguments, funcs::print)),
    ("printf", |arguments| formatting(arguments, funcs::printf)),
    ("println", |arguments| formatting(arguments, funcs::println)),
    ("urlquery", |arguments| formatting(arguments, funcs::urlquery)),
    ("html", |arguments| formatting(arguments, funcs::html)),
    ("js", |arguments| formatting(arguments, funcs::js)),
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
        Value::String(text) if text.contains("%!") && action.to_string().contains("printf") => {
            "does not fit its format"
        }
        _ => match unfit(value) {
            Some(problem) => problem,
            None => return Ok(value.clone()),
        },
    };
    Err(FuncError::Generic(format!("{action} {problem}")))
}

fn ranged(arguments: &[Value]) -> Called {
    match arguments {
        [action, Value::NoValue | Value::Nil] => {
            Err(FuncError::Generic(format!("{action} has no value; give the range an else")))
        }
        [_, value] => Ok(value.clone()),
        _ => usage("ranged is the operator's own"),
    }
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
