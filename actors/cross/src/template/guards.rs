//! Rewrites a template so that it cannot use a missing value unnoticed.
//!
//! The engine has no such mode and does not show its syntax tree. So each action that prints or
//! ranges gets one more stage, which knows the action's text.

use fleet_resources::text::clip;
use serde_json::json;

/// The engine bounds each value, but not how many are alive at once.
const MAX_VARIABLES: usize = 32;
const MAX_WORDS: usize = 128;

/// The text between each pair of braces, with the text before it, and then the rest.
fn split(mut text: &str) -> (Vec<(&str, &str)>, &str) {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once("{{") {
        let (action, after) = rest.split_at(action_length(rest));
        parts.push((before, action));
        text = after;
    }
    (parts, text)
}

pub fn actions(text: &str) -> impl Iterator<Item = &str> {
    split(text).0.into_iter().map(|(_, action)| action)
}

/// Turns `{{ .a }}` into `{{ .a | printed ".a" }}`. The text must parse.
pub fn guarded(text: &str) -> Result<String, String> {
    let ((parts, rest), mut variables) = (split(text), 0);
    // For each open block, the action to restore if it turns out to have an `else`.
    let (mut guarded, mut blocks) = (Vec::<String>::new(), Vec::<Option<(usize, &str)>>::new());
    for (before, action) in parts {
        let open = if action.starts_with('-') && action[1..].starts_with(char::is_whitespace) { "-" } else { "" };
        let close = if action.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_whitespace)) { "-" } else { "" };
        let body = action.get(open.len()..action.len() - close.len()).unwrap_or_default().trim();
        let (first, tail) =
            body.split_at(body.find(|it: char| !it.is_alphanumeric() && !"$_".contains(it)).unwrap_or(body.len()));
        let through =
            |stage: &str, named: &str| format!("{open} {body} | {stage} {} {close}", json!(clip(named.trim(), 200)));
        variables += body.matches(":=").count();
        if variables > MAX_VARIABLES
            || (!body.starts_with("/*")
                && body.split([' ', '\t', '\n', '(', '|']).filter(|word| !word.is_empty()).count() > MAX_WORDS)
        {
            return Err(format!("a template may have {MAX_VARIABLES} variables, and {MAX_WORDS} words in an action"));
        }
        guarded.push(format!("{before}{{{{"));
        let assigns = first.starts_with('$') && [":=", "="].iter().any(|sign| tail.trim_start().starts_with(sign));
        match first {
            "define" | "template" | "block" => return Err(format!("{first} is not supported")),
            "range" => blocks.push(Some((guarded.len(), action))),
            "if" | "with" => blocks.push(None),
            "end" => drop(blocks.pop()),
            "else" => {
                if let Some((index, original)) = blocks.last_mut().and_then(Option::take) {
                    original.clone_into(&mut guarded[index]);
                }
            }
            _ => {}
        }
        guarded.push(match first {
            "range" => through("ranged", tail),
            "if" | "with" | "else" | "end" | "break" | "continue" => action.to_owned(),
            _ if assigns || body.starts_with("/*") => action.to_owned(),
            _ => through("printed", body),
        });
    }
    Ok(guarded.concat() + rest)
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
