//! gNMIc's `file` and `http` loaders, as TargetSources.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use fleet_resources::Kind;
use serde_json::{Value, json};

use super::{
    draft::{Draft, SecretValue, SecretValues},
    globals::report_leftovers,
    profiles::Profiles,
    section::Section,
    targets::Device,
};

const NOT_READ: &str = "gives only names and addresses, with event-tags as labels; put a device's own login or TLS \
    settings in a profile that mapping.profile picks, list its tags in the profile's targetLabels, and route it by label";

pub fn convert(file: &mut Section, profiles: &mut Profiles, draft: &mut Draft) -> Result<Option<Device>> {
    let mut loader = file.section("loader")?;
    let implied = file.has("targets-file").then(|| "file".to_owned());
    loader.adopt("path", file, "targets-file");
    let source = match loader.text("type")?.or(implied).as_deref() {
        None => None,
        Some("file") => Some(from_file(&mut loader, draft)?),
        Some("http") => Some(from_http(&mut loader, draft)?),
        Some(other) => {
            draft
                .task("loader", format!("there is no source of type {other:?}; use one of type HTTP, or list Targets"));
            return Ok(None);
        }
    };
    let Some(source) = source else {
        report_leftovers(&loader, draft);
        return Ok(None);
    };
    let port = draft.expand("port", profiles.default_port.clone());
    let profile = profiles.name_for(&mut Section::of("loader".to_owned(), Value::Null)?, &BTreeMap::new(), draft)?;
    let spec = json!({
        "source": source,
        "interval": loader.duration("interval")?,
        "timeout": loader.duration("timeout")?,
        "target": {"profile": profile, "port": port.parse::<u16>().ok()},
    });
    let name = draft.add(Kind::TargetSource, &draft.cluster.clone(), json!({"spec": spec}));
    draft.note("loader", NOT_READ);
    report_leftovers(&loader, draft);
    Ok(Some(Device {
        kind: Kind::TargetSource,
        name,
        path: loader.path,
        subscriptions: Vec::new(),
        outputs: Vec::new(),
    }))
}

/// Both loaders read a map of targets. A key stands in for a name or an address that is empty.
fn mapping() -> Value {
    let or_key = |field: &str| format!("optional.ofNonZeroValue(self[item].?{field}.orValue('')).orValue(item)");
    json!({
        "items": "self.map(key, key)",
        "name": or_key("name"),
        "address": or_key("address") + ".split(',')[0]",
        "labels": "self[item][?'event-tags']",
    })
}

fn from_file(loader: &mut Section, draft: &mut Draft) -> Result<Value> {
    let path = loader.text("path")?.context("loader.path: is missing")?;
    let secret = draft.add_secret("targets", &[("targets.yaml".to_owned(), SecretValue::Inventory(path))].into());
    Ok(json!({"type": "Secret", "secret": {"name": secret, "mapping": mapping()}}))
}

fn from_http(loader: &mut Section, draft: &mut Draft) -> Result<Value> {
    let url = draft.text(loader, "url")?.context("loader.url: is missing")?;
    if ["@", "token", "key=", "pass", "secret"].iter().any(|word| url.to_lowercase().contains(word)) {
        draft.task("loader.url", "seems to hold a secret, which the TargetSource shows; move it to source.http.auth");
    }
    let mut login = SecretValues::new();
    for key in ["username", "password", "token"] {
        let Some(text) = loader.text(key)? else { continue };
        let is_literal = key == "password" && !(text.starts_with("${") && text.ends_with('}'));
        login.insert(key.to_owned(), if is_literal { SecretValue::Known(text) } else { draft.secret_value(&text) });
    }
    let scheme = loader.text("auth-scheme")?;
    let auth = (!login.is_empty()).then(|| {
        let name = draft.add_secret("inventory", &login);
        if login.contains_key("token") {
            json!({"token": {"scheme": scheme, "secretRef": {"name": name, "key": "token"}}})
        } else {
            json!({"basic": {"secretRef": {"name": name}}})
        }
    });
    let mut tls = loader.section("tls")?;
    for key in ["skip-verify", "ca-file", "cert-file", "key-file"] {
        tls.adopt(key, loader, key);
    }
    let skip_verify = tls.flag("skip-verify")?.map(|skip| json!({"insecureSkipVerify": skip}));
    for key in tls.leftovers() {
        draft.task(&tls.place(key), "put it in a Secret, and name that in the TargetSource's source.http.tls");
    }
    if [loader.take("template"), loader.take("template-file")].iter().any(Option::is_some) {
        draft.task("loader.template", "write it as the TargetSource's mapping, and try that with gnmic-fleet preview");
    }
    Ok(json!({"type": "HTTP", "http": {"url": url, "auth": auth, "tls": skip_verify, "mapping": mapping()}}))
}
