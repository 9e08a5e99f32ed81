//! Rewrites the two older shapes of TargetSource.

use serde_json::{Value, json};

use super::notes::Notes;
use crate::commands::manifests::drop_nulls;

/// The older inventory format has the profile under this key.
const NATIVE_PROFILE: &str = r#"has(item.targetProfile) ? item.targetProfile : """#;

/// Why a TargetSource cannot be rewritten. The message says what a person must do instead.
#[derive(Debug, thiserror::Error)]
enum NoSuccessor {
    #[error("devices cannot be pushed any more; serve them at a URL or put them in a ConfigMap")]
    PushOnly,
    #[error(
        "it has no url and no configMap. Consul and selectors have no successor; if the CRD was upgraded already, give -f its manifest"
    )]
    NoSource,
}

pub fn rewrite(spec: &mut Value, notes: &mut Notes) {
    if !spec["source"].is_null() {
        return;
    }
    let new = match &spec["provider"]["http"] {
        Value::Null => placeholder(spec, notes),
        http if http["url"].as_str().is_none_or(str::is_empty) => Err(NoSuccessor::PushOnly),
        http => Ok(provider(spec, http, notes)),
    };
    match new {
        Ok(new) => {
            *spec = new;
            drop_nulls(spec);
            notes.rewritten.push("spec: in the present shape".to_owned());
        }
        Err(task) => notes.tasks.push(task.to_string()),
    }
}

/// The shape of v0.3.0, which never made a Target.
fn placeholder(spec: &Value, notes: &mut Notes) -> Result<Value, NoSuccessor> {
    let source = match (&spec["http"]["url"], &spec["configMap"]) {
        (url @ Value::String(_), _) => json!({"type": "HTTP", "http": {"url": url}}),
        (_, name @ Value::String(_)) => json!({"type": "ConfigMap", "configMap": {"name": name}}),
        _ => return Err(NoSuccessor::NoSource),
    };
    notes.tasks.push(
        "it never made Targets, so it is suspended; set target.profile, try it with preview, and resume it".to_owned(),
    );
    Ok(json!({"source": source, "suspend": true, "target": {"labels": spec["labels"]}}))
}

fn reference(old: &Value) -> Value {
    json!({"name": old["name"], "key": old["key"]})
}

fn provider(spec: &Value, http: &Value, notes: &mut Notes) -> Value {
    let old = &http["mapping"];
    let login = &http["authentication"];
    let mapping = json!({
        "items": old["targetsField"], "name": old["name"], "address": old["address"], "port": old["port"], "labels": old["labels"],
        "profile": old["targetProfile"].as_str().unwrap_or(NATIVE_PROFILE),
    });
    let auth = if let Some(secret) = login["basic"]["credentialSecretRef"]["name"].as_str() {
        notes.tasks.push(format!(
            "give Secret {secret:?} the keys username and password; one key with JSON is no longer read"
        ));
        json!({"basic": {"secretRef": {"name": secret}}})
    } else if let Some(token) = login.get("token") {
        json!({"token": {"scheme": token["scheme"], "secretRef": reference(&token["tokenSecretRef"])}})
    } else {
        Value::Null
    };
    let tls = http.get("tls").map(|tls| json!({"insecureSkipVerify": tls["insecureSkipVerify"], "caBundleRef": tls.get("caBundleRef").map(reference)}));
    notes.changes.push("it may have 10,000 Targets and 100 pages unless maxTargets and maxPages say more, and deleting over half needs approval".to_owned());
    if http.get("timeout").is_some() {
        let change = "timeout was for each request and is now for a whole run, so it is left at its default of 1m";
        notes.changes.push(change.to_owned());
    }
    json!({
        "source": {"type": "HTTP", "http": {
            "url": http["url"], "method": http["method"], "headers": http["headers"], "body": http["body"],
            "auth": auth, "tls": tls, "pagination": pagination(&http["pagination"]), "mapping": mapping,
        }},
        "interval": http["interval"].as_str().unwrap_or("30m"),
        "target": {"port": spec.get("targetPort").filter(|port| **port != 0), "profile": spec["targetProfile"], "labels": spec["targetLabels"]},
        "webhook": webhook(&http["push"], notes),
    })
}

/// The Go operator's guide gives `nextField` as a bare key, which is no expression.
fn pagination(old: &Value) -> Value {
    let is_key = |text: &&str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let mut new = old.clone();
    if let Some(key) = old["nextField"].as_str().filter(is_key) {
        new["nextField"] = json!(format!("self.{key}"));
    }
    new
}

fn webhook(push: &Value, notes: &mut Notes) -> Option<Value> {
    if push["enabled"] != true {
        return None;
    }
    notes.tasks.push("point the caller at /api/v1/namespaces/<namespace>/targetsources/<name>/refresh, which asks for a run and takes no devices".to_owned());
    let auth = match (push["auth"].get("bearer"), push["auth"].get("signature")) {
        (Some(bearer), _) => json!({"bearer": {"secretRef": reference(&bearer["tokenSecretRef"])}}),
        (_, Some(signature)) if signature["algorithm"] != "sha1" => json!({"signature": {
            "secretRef": reference(&signature["secretRef"]), "header": signature["header"],
            "algorithm": signature["algorithm"].as_str().unwrap_or("sha512"),
        }}),
        _ => {
            notes.tasks.push(
                "the webhook is left off: it needs a bearer token, or a signature with sha256 or sha512".to_owned(),
            );
            return None;
        }
    };
    Some(json!({"enabled": true, "auth": auth}))
}
