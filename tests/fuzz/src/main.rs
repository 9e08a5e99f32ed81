//! Fuzzes the parser that `FUZZ_PARSER` names. The parsers are private, so their files are compiled in here.

#![no_main]
#![expect(clippy::unwrap_used, clippy::panic, reason = "this is test code")]
#![expect(dead_code, reason = "only part of each included file is called")]

#[path = "../../../actors/discovery/src/address.rs"]
mod address;
#[path = "../../../actors/resources/src/duration.rs"]
mod duration;
#[path = "../../../actors/cross/src/template/guards.rs"]
mod guards;
#[path = "../../../actors/resources/src/address.rs"]
mod host_port;
#[path = "../../../actors/discovery/src/http/link.rs"]
mod link;
#[path = "../../../actors/discovery/src/cel/re2.rs"]
mod re2;
#[path = "../../../actors/resources/src/schema.rs"]
mod schema;
#[path = "../../../actors/diagnostics/src/selector.rs"]
mod selector;
#[path = "../../../actors/discovery/src/format/table.rs"]
mod table;
#[path = "../../../actors/discovery/src/webhook/verify.rs"]
mod verify;

/// What `verify` takes from its parent.
mod keys {
    use std::sync::Arc;

    pub struct Keys {
        pub bearer: Option<Arc<[u8]>>,
        pub signature: Option<(fleet_resources::source::Signature, Arc<[u8]>)>,
    }
}

use std::{collections::BTreeMap, sync::LazyLock};

use axum::http::{HeaderMap, HeaderValue};
use fleet_resources::{document, text};
use gtmpl_ng::{Context, Limits, Template, Value};
use k8s_openapi::jiff::Timestamp;
use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::json;

static CHECK: LazyLock<fn(&str)> = LazyLock::new(|| match &*std::env::var("FUZZ_PARSER").unwrap() {
    "duration" => a_duration_fits_the_schema_and_reads_back,
    "address" => an_address_fits_the_schema_and_is_stable,
    "link" => a_link_is_one_that_the_header_has,
    "pattern" => a_quoted_pattern_matches_its_own_text,
    "selector" => a_selector_has_only_plain_terms,
    "signature" => no_header_passes_without_the_key,
    "table" => each_row_of_a_table_has_the_same_columns,
    "template" => guards_change_no_result,
    "yaml" => yaml_becomes_well_formed_json,
    other => panic!("FUZZ_PARSER: there is no parser {other:?}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(&String::from_utf8_lossy(bytes)));

fn a_duration_fits_the_schema_and_reads_back(text: &str) {
    static SCHEMA: LazyLock<Regex> = LazyLock::new(|| Regex::new(schema::DURATION_PATTERN).unwrap());
    if let Ok(parsed) = text.parse::<duration::GoDuration>() {
        assert!(SCHEMA.is_match(text));
        assert_eq!(parsed.to_string().parse(), Ok(parsed));
    }
}

fn an_address_fits_the_schema_and_is_stable(text: &str) {
    static SCHEMA: LazyLock<Regex> = LazyLock::new(|| Regex::new(host_port::PATTERN).unwrap());
    assert!(host_port::split_host_port(text).is_none() || SCHEMA.is_match(text));
    if let Some(address) = address::target_address(text, 57_400) {
        assert!(SCHEMA.is_match(&address) && address.len() <= 300);
        assert_eq!(address::target_address(&address, 1), Some(address));
    }
}

fn a_link_is_one_that_the_header_has(header: &str) {
    if let Some(target) = link::next(header) {
        assert!(header.contains(target) && !target.contains('>') && header.to_lowercase().contains("next"));
    }
    assert_eq!(link::next(&format!("<first>; rel=next, {header}")), Some("first"));
}

fn a_quoted_pattern_matches_its_own_text(text: &str) {
    let translated = re2::translate(text);
    assert!(text.contains(['\\', '{']) || translated == text);
    if !text.contains(r"\E") {
        let quoted = re2::translate(&format!(r"^\Q{text}\E$"));
        assert!(Regex::new(&quoted).unwrap().is_match(text), "{quoted:?}");
    }
}

fn each_row_of_a_table_has_the_same_columns(text: &str) {
    let columns = ["name".to_owned(), "address".to_owned()];
    let Some(Ok(json)) = table::Table::find(text, &columns).map(|table| table.to_json()) else { return };
    let rows: Vec<BTreeMap<String, String>> = serde_json::from_str(&json).unwrap();
    for row in &rows {
        assert!(columns.iter().any(|column| row.contains_key(column)) && row.keys().eq(rows[0].keys()));
    }
}

fn yaml_becomes_well_formed_json(text: &str) {
    for json in document::yaml_as_json(text).unwrap_or_default() {
        assert!(serde_json::from_str::<IgnoredAny>(&json).is_ok(), "{json}");
    }
}

fn a_selector_has_only_plain_terms(text: &str) {
    let Ok(parsed) = selector::parse(text) else { return };
    assert_eq!(parsed.match_expressions.is_empty(), text.trim().is_empty());
    for term in &parsed.match_expressions {
        let is_plain = |part: &String| text.contains(part) && !part.contains([' ', ',', '=', '!', '(', ')']);
        assert!(!term.key.is_empty() && is_plain(&term.key) && term.values.iter().all(is_plain));
    }
}

fn no_header_passes_without_the_key(text: &str) {
    const KEY: &[u8] = b"whsec_c2VjcmV0IG9mIHRoZSBmdXp6ZXI=";
    // The first line is the credential, and the next two may replace a good ID and time.
    let lines: Vec<_> = text.split('\n').collect();
    let values = [
        ("authorization", lines[0]),
        ("x-signature", lines[0]),
        ("webhook-signature", lines[0]),
        ("webhook-id", lines.get(1).unwrap_or(&"id")),
        ("webhook-timestamp", lines.get(2).unwrap_or(&"0")),
    ];
    let headers = values.map(|(name, value)| Some((name.parse().unwrap(), HeaderValue::from_str(value).ok()?)));
    let headers: HeaderMap = headers.into_iter().flatten().collect();
    let signed = |format| {
        let signature = json!({"format": format, "header": "x-signature", "secretRef": {"name": "a", "key": "b"}});
        keys::Keys { bearer: None, signature: Some((serde_json::from_value(signature).unwrap(), KEY.into())) }
    };
    for keys in [signed("Hex"), signed("StandardWebhooks"), keys::Keys { bearer: Some(KEY.into()), signature: None }] {
        let mut verifier = verify::Verifier::new(keys, &headers, Timestamp::UNIX_EPOCH);
        verifier.update(text.as_bytes());
        assert_eq!(verifier.finish(), verify::Verdict::Forged);
    }
}

/// With guards that let everything through, a guarded template gives what the plain one does.
fn guards_change_no_result(text: &str) {
    let render = |text: &str| {
        let mut template =
            Template::with_limits(Limits::DEFAULT.with_total_iterations(1_000).with_output_bytes(1 << 16));
        for guard in ["printed", "ranged"] {
            template.add_func(guard, |arguments| Ok(arguments.last().cloned().unwrap_or(Value::NoValue)));
        }
        let map = |pairs: &[(&str, Value)]| {
            Value::Map(pairs.iter().map(|(key, it)| ((*key).to_owned(), it.clone())).collect())
        };
        let data = map(&[("a", "x".into()), ("l", vec![1, 2].into()), ("m", map(&[("b", true.into())]))]);
        template.parse(text).ok()?;
        template.render(&Context::from(data)).ok()
    };
    guards::actions(text).for_each(|action| assert!(text.contains(action)));
    // The engine can panic on these escapes. The operator catches that, but libFuzzer ends at any panic.
    let may_panic = text.contains(r"\x") || text.contains(r"\u");
    if text.contains("{{")
        && !may_panic
        && let Some(plain) = render(text)
        && let Ok(guarded) = guards::guarded(text)
    {
        assert_eq!(render(&guarded), Some(plain), "{guarded:?}");
    }
}
