//! How to connect. Targets with equal settings share one TargetProfile, and equal logins share one Secret.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fleet_resources::{GoDuration, Kind, profile::DEFAULT_RETRY_TIMER};
use serde_json::{Value, json};

use super::{
    draft::{Draft, SecretValue, SecretValues},
    section::Section,
};
use crate::commands::manifests::drop_nulls;

/// The global settings that a target inherits under the same name.
const INHERITED: [&str; 15] = [
    "username",
    "password",
    "token",
    "timeout",
    "insecure",
    "skip-verify",
    "tls-ca",
    "tls-cert",
    "tls-key",
    "tls-version",
    "tls-min-version",
    "tls-max-version",
    "tls-server-name",
    "gzip",
    "encoding",
];

pub struct Profiles {
    defaults: Section,
    pub default_port: String,
    secrets: BTreeMap<SecretValues, String>,
    /// The name of each profile, by its spec as JSON.
    names: BTreeMap<String, String>,
    /// For each profile, the labels of its Targets that become tags.
    target_labels: BTreeMap<String, BTreeSet<String>>,
}

impl Profiles {
    pub fn new(file: &mut Section) -> Result<Self> {
        let mut defaults = Section::default();
        for key in INHERITED {
            defaults.adopt(key, file, key);
        }
        defaults.adopt("retry-timer", file, "retry");
        Ok(Self {
            defaults,
            default_port: file.text("port")?.unwrap_or_else(|| "57400".to_owned()),
            secrets: BTreeMap::new(),
            names: BTreeMap::new(),
            target_labels: BTreeMap::new(),
        })
    }

    /// Takes a target's connection settings, and returns its profile's name. `tags` are the same for all its Targets.
    pub fn name_for(
        &mut self,
        target: &mut Section,
        tags: &BTreeMap<String, String>,
        draft: &mut Draft,
    ) -> Result<String> {
        target.inherit(&self.defaults);
        let mut spec = json!({
            "credentialsRef": self.login(target, draft)?,
            "encoding": target.text("encoding")?.map(|encoding| encoding.to_uppercase()),
            "timeout": target.duration("timeout")?,
            "retryTimer": retry_timer(target, draft)?,
            "tcpKeepAlive": target.duration("tcp-keepalive")?,
            "grpcKeepAlive": grpc_keepalive(target)?,
            "gzipCompression": target.flag("gzip")?,
            "proxy": target.text("proxy")?,
            "labels": Some(tags).filter(|tags| !tags.is_empty()),
        });
        if spec["proxy"].as_str().is_some_and(|proxy| proxy.contains('@')) {
            draft.task(&target.place("proxy"), "holds a login, which the TargetProfile shows; limit who can read that");
        }
        self.add_tls(target, &mut spec, draft)?;
        let name = self.names.entry(spec.to_string());
        Ok(name
            .or_insert_with(|| draft.add(Kind::TargetProfile, &draft.cluster.clone(), json!({"spec": spec})))
            .clone())
    }

    fn login(&mut self, target: &mut Section, draft: &mut Draft) -> Result<Option<String>> {
        let mut values = SecretValues::new();
        for key in ["username", "password", "token"] {
            let Some(text) = target.text(key)? else { continue };
            // A dollar sign inside a password is part of it.
            let is_literal = key == "password" && !text.starts_with('$');
            values
                .insert(key.to_owned(), if is_literal { SecretValue::Known(text) } else { draft.secret_value(&text) });
        }
        if values.is_empty() {
            draft.note(&target.path, "has no login; if gNMIc got one from flags or GNMIC_USERNAME, set credentialsRef");
        }
        Ok(self.secret("login", values, draft))
    }

    fn secret(&mut self, purpose: &str, values: SecretValues, draft: &mut Draft) -> Option<String> {
        let entry = (!values.is_empty()).then(|| self.secrets.entry(values))?;
        Some(entry.or_insert_with_key(|values| draft.add_secret(purpose, values)).clone())
    }

    fn add_tls(&mut self, target: &mut Section, spec: &mut Value, draft: &mut Draft) -> Result<()> {
        let skip_verify = target.flag("skip-verify")?;
        let exact_version = target.text("tls-version")?;
        let mut tls = json!({
            "serverName": target.text("tls-server-name")?,
            "minVersion": exact_version.clone().or(target.text("tls-min-version")?),
            "maxVersion": exact_version.or(target.text("tls-max-version")?),
            "cipherSuites": Some(target.list("cipher-suites")?).filter(|suites| !suites.is_empty()),
        });
        let files =
            [("tls-ca", "tlsCA", "ca.crt"), ("tls-cert", "tlsCert", "tls.crt"), ("tls-key", "tlsKey", "tls.key")];
        let mut values = SecretValues::new();
        for (setting, _, key) in files {
            values.extend(target.text(setting)?.map(|path| (key.to_owned(), SecretValue::File(path))));
        }
        if target.flag("insecure")?.is_some() {
            spec["insecure"] = json!(true);
            return Ok(());
        }
        let secret = self.secret("tls", values.clone(), draft);
        for (_, field, _) in files.into_iter().filter(|(_, _, key)| values.contains_key(*key)) {
            spec[field] = json!(secret);
        }
        spec["skipVerify"] = json!(skip_verify);
        drop_nulls(&mut tls);
        if tls != json!({}) {
            spec["tls"] = tls;
        }
        Ok(())
    }

    pub fn tag_with(&mut self, profile: &str, labels: impl Iterator<Item = String>) {
        self.target_labels.entry(profile.to_owned()).or_default().extend(labels);
    }

    pub fn finish(self, draft: &mut Draft) {
        for (profile, labels) in self.target_labels.into_iter().filter(|(_, labels)| !labels.is_empty()) {
            if let Some(spec) = draft.spec_mut(Kind::TargetProfile, &profile) {
                spec["targetLabels"] = json!(labels);
            }
        }
    }
}

fn retry_timer(target: &mut Section, draft: &mut Draft) -> Result<Option<String>> {
    let given = target.duration("retry-timer")?;
    let parsed = given.as_deref().and_then(|text| text.parse::<GoDuration>().ok());
    if parsed.is_some_and(|timer| timer.0 < DEFAULT_RETRY_TIMER.0) {
        draft.note(&target.place("retry-timer"), format!("becomes {DEFAULT_RETRY_TIMER}, the shortest allowed"));
        return Ok(None);
    }
    Ok(given)
}

fn grpc_keepalive(target: &mut Section) -> Result<Option<Value>> {
    let mut keepalive = target.section("grpc-keepalive")?;
    let Some(time) = keepalive.duration("time")? else { return Ok(None) };
    Ok(Some(json!({
        "time": time,
        // This is gRPC's own default.
        "timeout": keepalive.duration("timeout")?.unwrap_or_else(|| "20s".to_owned()),
        "permitWithoutStream": keepalive.flag("permit-without-stream")?,
    })))
}
