//! Label selectors, as kubectl's `-l` takes them.

use fleet_resources::{LabelSelector, Operator, Requirement};

/// A Pipeline's selector may have as many.
const MAX_TERMS: usize = 100;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectorError {
    #[error("{0:?} is none of key=value, key!=value, key in (a,b), key notin (a,b), key and !key")]
    Term(String),
    #[error("{0:?} is not a label's value, which has only letters, digits, '-', '_' and '.'")]
    Value(String),
    #[error("it has more than {MAX_TERMS} terms")]
    TooManyTerms,
}

/// An empty text selects everything.
pub fn parse(text: &str) -> Result<LabelSelector, SelectorError> {
    if text.trim().is_empty() {
        return Ok(LabelSelector::default());
    }
    let mut is_in_list = false;
    let terms = text.split(|character| {
        is_in_list = character == '(' || (is_in_list && character != ')');
        character == ',' && !is_in_list
    });
    let terms: Vec<_> = terms.take(MAX_TERMS + 1).map(|it| term(it.trim())).collect::<Result<_, _>>()?;
    if terms.len() > MAX_TERMS {
        return Err(SelectorError::TooManyTerms);
    }
    Ok(LabelSelector { match_expressions: terms, ..LabelSelector::default() })
}

fn term(text: &str) -> Result<Requirement, SelectorError> {
    let invalid = || SelectorError::Term(fleet_resources::text::clip(text, 100));
    let (key, operator, values) = if let Some((key, value)) = text.split_once("!=") {
        (key, Operator::NotIn, vec![value])
    } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, Operator::In, vec![value])
    } else if let Some((head, list)) = text.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        match head.trim_end().rsplit_once(' ') {
            Some((key, "in")) => (key, Operator::In, list.split(',').collect()),
            Some((key, "notin")) => (key, Operator::NotIn, list.split(',').collect()),
            _ => return Err(invalid()),
        }
    } else if let Some(key) = text.strip_prefix('!') {
        (key, Operator::DoesNotExist, Vec::new())
    } else {
        (text, Operator::Exists, Vec::new())
    };
    let key = key.trim();
    if !key.split('/').all(|part| !part.is_empty() && is_plain(part)) {
        return Err(invalid());
    }
    let values: Vec<_> = values.into_iter().map(|value| value.trim().to_owned()).collect();
    if let Some(odd) = values.iter().find(|value| !is_plain(value)) {
        return Err(SelectorError::Value(fleet_resources::text::clip(odd, 100)));
    }
    Ok(Requirement { key: key.to_owned(), operator, values })
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.'))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", true)]
    #[case("site=ams", true)]
    #[case("site=am", false)]
    #[case("site=AMS", false)]
    #[case(" site == ams , example.com/role != spine ", true)]
    #[case("site in (fra, ams),example.com/role notin(leaf)", false)]
    #[case("site in (fra, ams),!rack,example.com/role", true)]
    #[case("site=", false)]
    fn labels_match_exactly(#[case] selector: &str, #[case] matches: bool) {
        let labels = [("site", "ams"), ("example.com/role", "leaf")].map(|(key, it)| (key.to_owned(), it.to_owned()));
        assert_eq!(parse(selector).unwrap().matches(&BTreeMap::from(labels).into()), matches);
    }

    #[rstest]
    #[case("site=ams,", r#""" is none of"#)]
    #[case("site ams", r#""site ams" is none of"#)]
    #[case("site in (a", r#""site in (a" is none of"#)]
    #[case("site=ams role=leaf", r#""ams role=leaf" is not a label's value"#)]
    #[case("site=Zürich", r#""Zürich" is not a label's value"#)]
    #[case(&["a"; 101].join(","), "more than 100 terms")]
    fn a_bad_term_is_named(#[case] selector: &str, #[case] expected: &str) {
        let error = parse(selector).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
