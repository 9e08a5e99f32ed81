//! Rewrites a template so that it cannot use a missing value unnoticed.
//!
//! The engine has no such mode and does not show its syntax tree. So each action that prints or
//! ranges gets one more stage, which knows the action's text.

use fleet_resources::text::clip;
use serde_json::json;

/// The engine bounds each value, but not how many are alive at once.
const MAX_VARIABLES: usize = 32;
const MAX_WORDS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GuardError {
    #[error("a template may have {MAX_VARIABLES} variables, and {MAX_WORDS} words in an action")]
    TooComplex,
    #[error("{0} is not supported")]
    Unsupported(String),
}

/// Splits a template into pairs of literal text and the action that follows it, and the text after the last action.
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

/// The text between `{{` and `}}`, taken apart.
struct Action<'a> {
    /// Go's marks for trimming white space. Each is `-` or empty.
    trim_before: &'static str,
    trim_after: &'static str,
    body: &'a str,
    /// The keyword, function or variable with which the body starts.
    first_word: &'a str,
    after_first_word: &'a str,
}

impl<'a> Action<'a> {
    fn parse(text: &'a str) -> Self {
        let has_leading_dash = text.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace));
        let has_trailing_dash = text.strip_suffix('-').is_some_and(|rest| rest.ends_with(char::is_whitespace));
        let trim_before = if has_leading_dash { "-" } else { "" };
        let trim_after = if has_trailing_dash { "-" } else { "" };
        let body = text.get(trim_before.len()..text.len() - trim_after.len()).unwrap_or_default().trim();
        let word_end = body.find(|character: char| !character.is_alphanumeric() && !"$_".contains(character));
        let (first_word, after_first_word) = body.split_at(word_end.unwrap_or(body.len()));
        Self { trim_before, trim_after, body, first_word, after_first_word }
    }

    fn is_comment(&self) -> bool {
        self.body.starts_with("/*")
    }

    fn is_assignment(&self) -> bool {
        let rest = self.after_first_word.trim_start();
        self.first_word.starts_with('$') && (rest.starts_with(":=") || rest.starts_with('='))
    }

    fn word_count(&self) -> usize {
        self.body.split([' ', '\t', '\n', '(', '|']).filter(|word| !word.is_empty()).count()
    }

    /// The action with one more stage, which gets `quoted` for its error message.
    fn with_stage(&self, stage: &str, quoted: &str) -> String {
        let Self { trim_before, trim_after, body, .. } = self;
        // The engine lets a pipeline end with a bar, but refuses two in a row.
        let body = body.trim_end_matches('|');
        // JSON would write a control character as `\u0000`, and the engine misreads what follows such an escape.
        let quoted = clip(quoted.trim(), 200).replace(char::is_control, " ");
        format!("{trim_before} {body} | {stage} {} {trim_after}", json!(quoted))
    }
}

/// Turns `{{ .a }}` into `{{ .a | printed ".a" }}`. The text must parse.
pub fn guarded(text: &str) -> Result<String, GuardError> {
    let (parts, rest) = split(text);
    let mut variables = 0;
    let mut pieces = Vec::<String>::new();
    // A `range` with an `else` needs no guard. So each open `range` keeps its place in `pieces` and its original text.
    let mut open_blocks = Vec::<Option<(usize, &str)>>::new();
    for (before, original) in parts {
        let action = Action::parse(original);
        variables += action.body.matches(":=").count();
        if variables > MAX_VARIABLES || (!action.is_comment() && action.word_count() > MAX_WORDS) {
            return Err(GuardError::TooComplex);
        }
        pieces.push(format!("{before}{{{{"));
        let mut piece = original.to_owned();
        match action.first_word {
            "define" | "template" | "block" => return Err(GuardError::Unsupported(action.first_word.to_owned())),
            "range" => {
                open_blocks.push(Some((pieces.len(), original)));
                piece = action.with_stage("ranged", action.after_first_word);
            }
            "if" | "with" => open_blocks.push(None),
            "else" => {
                if let Some((index, unguarded)) = open_blocks.last_mut().and_then(Option::take) {
                    unguarded.clone_into(&mut pieces[index]);
                }
            }
            "end" => {
                open_blocks.pop();
            }
            "break" | "continue" => {}
            _ if action.is_assignment() || action.is_comment() => {}
            _ => piece = action.with_stage("printed", action.body),
        }
        pieces.push(piece);
    }
    Ok(pieces.concat() + rest)
}

/// The length up to the first `}}` that is in no string and no comment.
fn action_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut closer = None::<&[u8]>;
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        match closer {
            Some(end) if rest.starts_with(end) => closer = None,
            Some(b"\"" | b"'") if *first == b'\\' => at += 1,
            None if rest.starts_with(b"}}") => return at,
            None if rest.starts_with(b"/*") => {
                closer = Some(b"*/");
                // The star that opens a comment cannot also close it.
                at += 1;
            }
            None if b"\"'`".contains(first) => closer = Some(&rest[..1]),
            _ => {}
        }
        at += 1;
    }
    text.len()
}
