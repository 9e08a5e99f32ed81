//! Hides secrets in a collector configuration. A plugin's settings are free-form, so this goes by
//! the names of keys and the shape of addresses.

use crate::config::Secret;
use serde_json::Value;

const SECRET_WORDS: [&str; 7] = ["password", "token", "secret", "credential", "authorization", "apikey", "passphrase"];

pub fn mask(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                let word = key.to_ascii_lowercase().replace(['-', '_'], "");
                // A key with a slash is the name of an object, which may well be "token-ring".
                let is_name = key.contains('/') || word == "imagepullsecrets";
                if !is_name && (word == "headers" || SECRET_WORDS.iter().any(|secret| word.contains(secret))) {
                    mask_all(value);
                } else {
                    mask(value);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::String(text) if text.contains("://") => {
            *text = mask_urls(text);
        }
        _ => {}
    }
}

/// The strings that [`mask`] would change.
pub fn secrets_in(value: &Value) -> Vec<String> {
    fn differing(plain: &Value, masked: &Value) -> Vec<String> {
        match plain {
            Value::Object(fields) => fields.iter().flat_map(|(key, value)| differing(value, &masked[key])).collect(),
            Value::Array(items) => {
                items.iter().enumerate().flat_map(|(index, item)| differing(item, &masked[index])).collect()
            }
            Value::String(text) if plain != masked => vec![text.clone()],
            _ => Vec::new(),
        }
    }
    let mut masked = value.clone();
    mask(&mut masked);
    differing(value, &masked)
}

fn mask_all(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(mask_all),
        Value::Array(items) => items.iter_mut().for_each(mask_all),
        Value::String(_) | Value::Number(_) => *value = Secret::MASK.into(),
        Value::Bool(_) | Value::Null => {}
    }
}

/// A comma may also be part of a password, so a new address starts only where a scheme follows one.
fn mask_urls(text: &str) -> String {
    let mut urls: Vec<String> = Vec::new();
    for part in text.split(',') {
        match urls.last_mut().filter(|_| !part.contains("://")) {
            Some(url) => url.extend([",", part]),
            None => urls.push(part.to_owned()),
        }
    }
    urls.iter().map(|url| mask_url(url)).collect::<Vec<_>>().join(",")
}

fn mask_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let login = if rest.contains('@') { format!("{}@", Secret::MASK) } else { String::new() };
    let after_login = rest.rsplit('@').next().unwrap_or_default();
    let query = if after_login.contains('?') { format!("?{}", Secret::MASK) } else { String::new() };
    let place = after_login.split('?').next().unwrap_or_default();
    format!("{scheme}://{login}{place}{query}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        let output = |secret: Value, address: &str| {
            json!({"net/p/token-ring": {
                "sasl": {"user": "u", "password": secret}, "headers": {"X-Key": secret}, "address": address, "topic": "t",
            }})
        };
        let mut config = output(json!(1234), "nats://u:p@s,s@a:4222,https://b/write?key=k,nats://c");
        mask(&mut config);
        assert_eq!(config, output(json!("****"), "nats://****@a:4222,https://b/write?****,nats://c"));
    }
}
