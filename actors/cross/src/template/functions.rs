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

fn unless_missing(arguments: &[Value], function: impl FnOnce(&[Value]) -> Called) -> Called {
    if arguments.iter().any(is_missing) { Ok(Value::NoValue) } else { function(arguments) }
}

/// The arguments are checked here, because `printed` could not recognise them after formatting.
fn formatting(arguments: &[Value], function: Func) -> Called {
    match arguments.iter().find_map(unprintable) {
        Some(problem) => Err(FuncError::Generic(format!("an argument {problem}"))),
        None => unless_missing(arguments, function),
    }
}

/// Why a value must not be printed. Each message follows the text of the action.
#[derive(Debug, thiserror::Error)]
enum Unprintable {
    #[error("has no value; guard it with if or default")]
    Missing,
    #[error("does not fit its format")]
    BadFormat,
    #[error("is a map or a list; use range, join or toJson")]
    Collection,
    #[error("is a credential, which the other site masks")]
    Masked,
    #[error("is itself a template")]
    Template,
}

fn unprintable(value: &Value) -> Option<Unprintable> {
    match value {
        Value::Map(_) | Value::Array(_) => Some(Unprintable::Collection),
        Value::String(text) if text.contains(Secret::MASK) => Some(Unprintable::Masked),
        Value::String(text) if is_template(text) => Some(Unprintable::Template),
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
        [value] => unless_missing(arguments, |_| Ok(to_json(value).to_string().into())),
        _ => usage("toJson VALUE"),
    }),
    ("join", |arguments| match arguments {
        [separator, Value::Array(items)] if items.len() * separator.to_string().len() <= MAX_BYTES => {
            unless_missing(items, |items| {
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

/// The last stage of every action that prints. It gets the action's text and its result.
fn printed(arguments: &[Value]) -> Called {
    let [action, value] = arguments else { return usage("printed is the operator's own") };
    let problem = match value {
        // With `default ""` the user says that an empty value is fine.
        Value::String(_) if action.to_string().contains(r#"default """#) => return Ok(value.clone()),
        // A variable by itself, such as a separator, is empty because the template made it so.
        Value::String(text) if text.is_empty() && is_variable(&action.to_string()) => return Ok(value.clone()),
        _ if is_missing(value) => Unprintable::Missing,
        // Go's `printf` marks a wrong verb with `%!` instead of failing.
        Value::String(text) if text.contains("%!") && action.to_string().contains("printf") => Unprintable::BadFormat,
        _ => match unprintable(value) {
            Some(problem) => problem,
            None => return Ok(value.clone()),
        },
    };
    Err(FuncError::Generic(format!("{action} {problem}")))
}

fn is_variable(action: &str) -> bool {
    action.strip_prefix('$').is_some_and(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'))
}

/// The last stage of every `range` that has no `else`.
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
