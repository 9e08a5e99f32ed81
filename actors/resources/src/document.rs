//! JSON and YAML as people really save it: with a byte-order mark, CRLF or in UTF-16.
//!
//! The caller bounds the size. Nesting and aliases are bounded here. No error quotes the text,
//! which may hold secrets.

mod json_text;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::NonFiniteFloatPolicy;

use self::json_text::JsonText;
use crate::text::clip;

/// Keys and values in one file. 10,000 devices as NetBox describes them have half as many.
pub const MAX_VALUES: usize = 5_000_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is not UTF-8 or UTF-16 text; save it as UTF-8")]
    Encoding,
    #[error("is not valid JSON: {0}")]
    Json(String),
    #[error("is not valid YAML: {0}")]
    Yaml(String),
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    // Without a mark, the first character is ASCII in any document, and so shows the width.
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, 1..=127, ..] => (UTF_16BE, 0),
        [1..=127, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or(Error::Encoding)
}

/// How YAML's unquoted `yes`, `NO`, `007` and `1_000` are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scalars {
    /// A site called NO and a device called 007 must stay text.
    Text,
    /// As `Text`, and a number that is too large for a float is let through, since its spelling is kept.
    Spelt,
    /// kubectl follows YAML 1.1, where they are booleans and numbers.
    Kubectl,
}

/// Every document in a file. Empty ones are left out.
pub fn parse_all(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    parse(bytes, Scalars::Text)
}

/// Every document in a file, with the values that kubectl would send.
pub fn parse_manifests(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    parse(bytes, Scalars::Kubectl)
}

fn parse(bytes: &[u8], scalars: Scalars) -> Result<Vec<Value>, Error> {
    let text = decode(bytes)?;
    let mut documents = if text.trim_start().starts_with(['{', '[']) {
        let json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
        match json {
            Ok(documents) => documents,
            // YAML's flow style starts the same way, so it is tried next, unless the text is cut off.
            Err(error) if error.is_eof() => return Err(Error::Json(error.to_string())),
            Err(error) => parse_yaml(&text, scalars).map_err(|_| Error::Json(error.to_string()))?,
        }
    } else {
        parse_yaml(&text, scalars)?
    };
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

pub fn yaml(text: &str) -> Result<Vec<Value>, Error> {
    parse_yaml(text, Scalars::Text)
}

/// Every document that is not empty, as JSON text. `7.10`, `1e3` and `0x1F` become strings, and so keep their spelling.
pub fn yaml_as_json(text: &str) -> Result<Vec<String>, Error> {
    let documents = parse_yaml::<JsonText>(text, Scalars::Spelt)?;
    Ok(documents.into_iter().map(|document| document.finish(text)).filter(|json| json != "null").collect())
}

fn parse_yaml<T: DeserializeOwned>(text: &str, scalars: Scalars) -> Result<Vec<T>, Error> {
    // The parser's default limits refuse a large inventory. This one grows with the text, and still bounds aliases.
    let nodes = MAX_VALUES.min(text.len() / 2 + 250_000);
    let options = serde_saphyr::options! {
        strict_booleans: scalars != Scalars::Kubectl,
        leading_zero_numbers_as_strings: scalars != Scalars::Kubectl,
        underscored_numbers_as_strings: scalars != Scalars::Kubectl,
        legacy_octal_numbers: scalars == Scalars::Kubectl,
        non_finite_float_policy: match scalars {
            Scalars::Spelt => NonFiniteFloatPolicy::PassThrough,
            Scalars::Text | Scalars::Kubectl => NonFiniteFloatPolicy::Reject,
        },
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: nodes,
            max_events: nodes * 2,
            max_documents: nodes,
            max_merge_keys: nodes,
            max_aliases: nodes,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_multiple_with_options(text, options)
        .map_err(|error| Error::Yaml(clip(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter), 300)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[rstest]
    fn any_way_of_saving_reads_the_same(
        #[values(
            "site: NO\nname: 007\ncity: Malmö\n",
            r#"{"site": "NO", "name": "007", "city": "Malmö"}"#,
            "{site: NO, name: 007, city: Malmö}"
        )]
        text: &str,
        #[values("", "\u{feff}")] mark: &str,
    ) {
        let text = format!("{mark}{}", text.replace('\n', "\r\n"));
        for bytes in [text.clone().into_bytes(), utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)] {
            assert_eq!(parse_all(&bytes), Ok(vec![json!({"site": "NO", "name": "007", "city": "Malmö"})]));
        }
    }

    #[test]
    fn a_number_keeps_its_spelling_wherever_it_stands() {
        let yaml = "ö: &os {v: 7.10}\r\n7.10: [7.1, 7, -7, 7.0, 1e3, 0x1F, +7, 52e1234, .inf, [], {}, ~]\nc: {<<: *os, d: *os}";
        let spelt = json!([7.1, 7, -7, "7.0", "1e3", "0x1F", "+7", "52e1234", ".inf", [], {}, null]);
        let expected = json!({"ö": {"v": "7.10"}, "7.10": spelt, "c": {"v": "7.10", "d": {"v": "7.10"}}});
        assert_eq!(serde_json::from_str::<Value>(&yaml_as_json(yaml).unwrap()[0]).unwrap(), expected);
    }

    #[test]
    fn a_bomb_or_a_deep_nest_is_refused() {
        let levels = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}, *a{0}]\n", level - 1));
        let bomb = format!("a0: &a0 [x]\n{}", levels.collect::<Vec<_>>().concat());
        assert!(matches!(parse_all(bomb.as_bytes()), Err(Error::Yaml(_))));
        assert!(matches!(parse_all("[".repeat(100_000).as_bytes()), Err(Error::Json(_))));
        assert!(matches!(parse_all("- ".repeat(100_000).as_bytes()), Err(Error::Yaml(_))));
    }

    #[test]
    fn an_error_gives_the_line_and_not_its_text() {
        let error = parse_all(b"user: a\npassword: hunter2: x\n").unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
        assert_eq!(parse_all(b"city: Malm\xf6"), Err(Error::Encoding));
    }
}
