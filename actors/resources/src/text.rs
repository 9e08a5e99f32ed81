//! Small text helpers for names and messages.

use std::fmt::Display;

use sha2::{Digest, Sha256};

/// Cuts `text` to at most `bytes`, marking the cut.
pub fn clip(text: &str, bytes: usize) -> String {
    const MARK: &str = "...";
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub(MARK.len()));
    format!("{}{MARK}", &text[..end])
}

/// Joins the first `shown` items and counts the rest, so that a message stays short at any scale.
pub fn summarize<T: Display>(items: impl ExactSizeIterator<Item = T>, shown: usize, separator: &str) -> String {
    let more = items.len().saturating_sub(shown);
    let listed = items.take(shown).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

/// The first `digits` hexadecimal digits of the SHA-256 of `content`.
pub fn digest(content: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = hex::encode(Sha256::digest(content));
    hex.truncate(digits);
    hex
}

/// A value as its author meant it: without the byte-order mark and last line break that editors add.
pub fn single_line(bytes: &[u8]) -> Option<&str> {
    Some(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))
}

/// Lower-case letters and digits stay. Each run of anything else between them becomes one dot if
/// it has a dot, and one dash otherwise.
pub fn dns_name(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    let mut separator = None;
    // Go maps one character to one, so İ gives a plain i.
    for character in text.chars().filter_map(|character| character.to_lowercase().next()) {
        if character.is_ascii_alphanumeric() {
            name.extend(separator.take().filter(|_| !name.is_empty()));
            name.push(character);
        } else if separator != Some('.') {
            separator = Some(if character == '.' { '.' } else { '-' });
        }
    }
    name
}

/// Whether `text` has letters of another script than Latin, of which nothing is left in a name or a label.
pub fn has_other_script(text: &str) -> bool {
    let is_latin = |letter: char| matches!(letter, '\0'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}');
    text.chars().any(|character| character.is_alphanumeric() && !is_latin(character))
}

/// Whether Kubernetes allows an object to have this name.
pub fn is_object_name(name: &str) -> bool {
    let is_part = |part: &str| {
        let allowed = part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        allowed && !part.is_empty() && !part.starts_with('-') && !part.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_part)
}

/// An error with each of its causes that adds something.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Why a call to Kubernetes failed, in the API server's own words where it answered.
pub fn api_failure(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => causes(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_never_splits_a_character() {
        assert_eq!(clip("äöüäöü", 8), "äö...");
        assert_eq!(clip("äöüä", 8), "äöüä");
    }

    #[test]
    fn a_summary_counts_what_it_leaves_out() {
        assert_eq!(summarize(1..6, 2, ", "), "1, 2 and 3 more");
        assert_eq!(summarize(1..3, 2, ", "), "1, 2");
    }
}
