//! Makes an inventory's labels fit Kubernetes, as the Go operator does. Unlike there, values in other scripts stay distinct.

use std::collections::BTreeMap;

use crate::{
    Labels,
    text::{digest, dns_name, has_other_script},
};

/// The prefix of the annotations that keep what the inventory said. A rewritten label's key follows it.
pub const ORIGINAL: &str = "operator.gnmic.dev/label.";
const MAX_PART: usize = 63;
const DIGEST_DIGITS: usize = 8;
const MAX_PREFIX: usize = 253;
/// An annotation's name has room for this much after `label.`.
const MAX_ANNOTATED_KEY: usize = 57;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sanitized {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub changed: bool,
}

pub fn sanitize(labels: &BTreeMap<String, String>) -> Sanitized {
    let mut result = Sanitized::default();
    for (key, value) in labels {
        let new_key = clean_key(key);
        let new_value = clean_value(value);
        result.changed |= new_key != *key || new_value != *value;
        if new_key.is_empty() || result.labels.contains_key(&new_key) {
            result.changed = true;
            continue;
        }
        if new_key != *key || new_value != *value {
            let original = if new_key == *key { value.clone() } else { format!("{key}={value}") };
            result.annotations.insert(annotation(&new_key), original);
        }
        result.labels.insert(new_key, new_value);
    }
    result
}

fn annotation(key: &str) -> String {
    format!("{ORIGINAL}{}", clean(&key.replace('/', "."), MAX_ANNOTATED_KEY))
}

/// A label's value as the inventory gave it. An annotation that does not explain the value is stale.
pub fn original<'a>(labels: &'a Labels, annotations: &'a Labels, key: &str) -> Option<&'a str> {
    let value = labels.get(key)?;
    // Most Targets have no such annotation, and a scrape asks this for each of their labels.
    let has_any = annotations.iter().any(|(name, _)| name.starts_with(ORIGINAL));
    let noted = has_any.then(|| annotations.get(&annotation(key))).flatten();
    let renamed = noted.and_then(|noted| noted.split_once('=')).filter(|(old, _)| *old != key && clean_key(old) == key);
    let mut candidates = renamed.map(|(_, value)| value).into_iter().chain(noted);
    // Targets that the Go operator or an earlier release labelled have values without a digest.
    let explains = |candidate: &&str| clean(candidate, MAX_PART) == value || clean_value(candidate) == value;
    Some(candidates.find(explains).unwrap_or(value))
}

fn clean_value(value: &str) -> String {
    if !has_other_script(value) {
        return clean(value, MAX_PART);
    }
    let kept = clean(value, MAX_PART - DIGEST_DIGITS - 1);
    let separator = if kept.is_empty() { "" } else { "-" };
    format!("{kept}{separator}{}", digest(value, DIGEST_DIGITS))
}

fn clean_key(key: &str) -> String {
    let (prefix, name) = key.rsplit_once('/').unwrap_or(("", key));
    let prefix = dns_name(prefix);
    let name = clean(name, MAX_PART);
    let prefix = prefix[..prefix.len().min(MAX_PREFIX)].trim_end_matches(['-', '.']);
    if prefix.is_empty() || name.is_empty() { name } else { format!("{prefix}/{name}") }
}

fn clean(text: &str, limit: usize) -> String {
    let mut cleaned = String::new();
    let mut in_run = false;
    for character in text.chars() {
        let allowed = character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-');
        if allowed || !in_run {
            cleaned.push(if allowed { character } else { '-' });
        }
        in_run = !allowed;
    }
    cleaned.truncate(limit);
    cleaned.trim_matches(|character: char| !character.is_ascii_alphanumeric()).to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;

    fn map(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
        pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
    }

    #[test]
    fn what_is_rewritten_keeps_its_original_in_an_annotation() {
        let given = [
            ("site", "Amsterdam 1"),
            ("Rack/Position", "7"),
            ("role", "leaf"),
            ("__", "x"),
            ("a b", "first"),
            ("a-b", "second"),
        ];
        let Sanitized { labels, annotations, changed } = sanitize(&map(&given));
        assert_eq!(labels, map(&[("site", "Amsterdam-1"), ("rack/Position", "7"), ("role", "leaf"), ("a-b", "first")]));
        let originals = [
            ("operator.gnmic.dev/label.site", "Amsterdam 1"),
            ("operator.gnmic.dev/label.rack.Position", "Rack/Position=7"),
            ("operator.gnmic.dev/label.a-b", "a b=first"),
        ];
        assert_eq!((&annotations, changed), (&map(&originals), true));

        let labels = labels.into();
        let annotations = annotations.into();
        let restored = ["site", "rack/Position", "role", "none"].map(|key| original(&labels, &annotations, key));
        assert_eq!(restored, [Some("Amsterdam 1"), Some("7"), Some("leaf"), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn any_labels_become_valid_and_then_stay(labels in prop::collection::btree_map(r"([a-zA-Z./_ -]|\PC){0,90}", r"([a-z._ -]|\PC){0,90}", 0..5)) {
            static PART: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| Regex::new("^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$").unwrap());
            let sanitized = sanitize(&labels);
            for key in sanitized.labels.keys().chain(sanitized.annotations.keys()) {
                let (prefix, name) = key.rsplit_once('/').unwrap_or(("x", key));
                prop_assert!(crate::text::is_object_name(prefix) && PART.is_match(name), "{key}");
            }
            prop_assert!(sanitized.labels.values().all(|value| value.is_empty() || PART.is_match(value)));
            prop_assert!(!sanitize(&sanitized.labels).changed);
        }
    }
}
