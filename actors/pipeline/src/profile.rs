//! From a TargetProfile and its Secrets to a target's settings.

use std::sync::Arc;

use fleet_collector::{Keepalive, SYSTEM_ROOTS, Settings};
use fleet_resources::{
    GoDuration, Kind,
    go_defaults::{self, DeviceTls},
    labels,
    profile::{DEFAULT_RETRY_TIMER, DEFAULT_TIMEOUT, TargetProfileSpec},
    text::{digest, is_object_name, single_line},
};
use fleet_watcher::{Meta, Reader};

use crate::{FILES_PATH, Files};

const PEM_START: &str = "-----BEGIN ";

#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    pub settings: Arc<Settings>,
    pub files: Files,
    pub target_labels: Vec<String>,
    /// A sentence, if the Go operator would connect differently.
    pub ambiguity: Option<String>,
}

/// How to read a profile that does not say whether and how to verify.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub go_defaults: bool,
    pub cluster: DeviceTls,
}

impl Profile {
    /// Shared between Targets, unless this one adds tags of its own.
    pub fn settings_for(&self, target: &Meta) -> Arc<Settings> {
        let mut settings = Arc::clone(&self.settings);
        for key in &self.target_labels {
            if let Some(value) = labels::original(&target.labels, &target.annotations, key) {
                Arc::make_mut(&mut settings).event_tags.insert(key.clone(), value.to_owned());
            }
        }
        settings
    }
}

pub fn resolve(reader: &mut Reader<'_>, name: &str, reading: Reading) -> Result<Profile, String> {
    let mut spec = reader.get::<TargetProfileSpec>(name)?.read()?.clone();
    let lacking = go_defaults::lacking_field(&spec, reading.cluster);
    if reading.go_defaults {
        spec.insecure |= lacking == Some("insecure");
        spec.skip_verify |= lacking == Some("skipVerify");
    }
    let profile = translate(reader, &spec).map_err(|problem| format!("TargetProfile \"{name}\": {problem}"))?;
    Ok(Profile { ambiguity: lacking.map(|field| format!("TargetProfile \"{name}\" lacks {field}: true")), ..profile })
}

fn translate(reader: &mut Reader<'_>, spec: &TargetProfileSpec) -> Result<Profile, String> {
    let nanos = |duration: GoDuration, default: GoDuration| Settings::nanos(duration.if_set().unwrap_or(default.0));
    let tls = spec.tls.clone().unwrap_or_default();
    let mut files = Files::new();
    let mut file = |field, source: &Option<String>, key| match source.as_deref().filter(|source| !source.is_empty()) {
        Some(source) => tls_file(reader, source, key, &mut files).map_err(|problem| format!("spec.{field}: {problem}")),
        None => Ok(String::new()),
    };
    let mut settings = Settings {
        timeout: nanos(spec.timeout, DEFAULT_TIMEOUT),
        retry_timer: nanos(spec.retry_timer, DEFAULT_RETRY_TIMER),
        encoding: spec.encoding.to_string(),
        insecure: spec.insecure,
        skip_verify: spec.skip_verify && !spec.insecure,
        tls_ca: file("tlsCA", &spec.tls_ca, "ca.crt")?,
        tls_cert: file("tlsCert", &spec.tls_cert, "tls.crt")?,
        tls_key: file("tlsKey", &spec.tls_key, "tls.key")?,
        tls_server_name: tls.server_name.unwrap_or_default(),
        tls_min_version: tls.min_version.unwrap_or_default(),
        tls_max_version: tls.max_version.unwrap_or_default(),
        cipher_suites: tls.cipher_suites,
        tcp_keepalive: spec.tcp_keep_alive.if_set().map(Settings::nanos),
        grpc_keepalive: spec.grpc_keep_alive.as_ref().filter(|it| it.time.if_set().is_some()).map(|keepalive| {
            Keepalive {
                time: Settings::nanos(keepalive.time.0),
                timeout: Settings::nanos(keepalive.timeout.0),
                permit_without_stream: keepalive.permit_without_stream,
            }
        }),
        proxy: spec.proxy.clone().unwrap_or_default(),
        gzip: spec.gzip_compression,
        event_tags: spec.labels.clone(),
        ..Settings::default()
    };
    // The collector would dial directly instead.
    if !settings.proxy.is_empty() && !settings.proxy.starts_with("socks5://") {
        return Err("spec.proxy: must be socks5://host:port".to_owned());
    }
    // With no CA, no client certificate and no skip-verify, the collector drops all other TLS settings.
    let tuned = spec.tls.as_ref().is_some_and(|tls| *tls != fleet_resources::profile::Tls::default());
    if tuned
        && !settings.insecure
        && !settings.skip_verify
        && settings.tls_ca.is_empty()
        && settings.tls_cert.is_empty()
    {
        SYSTEM_ROOTS.clone_into(&mut settings.tls_ca);
    }
    if let Some(secret) = spec.credentials_ref.as_deref().filter(|name| !name.is_empty()) {
        log_in(reader, secret, &mut settings).map_err(|problem| format!("spec.credentialsRef: {problem}"))?;
    }
    Ok(Profile { settings: Arc::new(settings), files, target_labels: spec.target_labels.clone(), ambiguity: None })
}

fn log_in(reader: &mut Reader<'_>, secret: &str, settings: &mut Settings) -> Result<(), String> {
    let data = reader.document(Kind::Secret, secret)?;
    let text = |key: &str| {
        // gRPC refuses any other character in metadata, with an error that quotes the value.
        let sendable = |text: &&str| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let text = data.0.get(key).map_or(Some(""), |bytes| single_line(bytes).filter(sendable));
        text.map(str::to_owned).ok_or_else(|| format!("key \"{key}\" of Secret \"{secret}\" is not one line of ASCII"))
    };
    settings.username = text("username")?;
    settings.password = text("password")?.into();
    settings.token = text("token")?.into();
    match (settings.username.is_empty() && settings.password.is_empty(), settings.token.is_empty()) {
        (true, true) => Err(format!("Secret \"{secret}\" has none of the keys username, password and token")),
        (true, false) if settings.insecure => {
            Err(format!("Secret \"{secret}\" has only a token, which is never sent in plaintext"))
        }
        _ => Ok(()),
    }
}

/// The path in the pod of the file that `source` names, holds or is.
fn tls_file(reader: &mut Reader<'_>, source: &str, default_key: &str, files: &mut Files) -> Result<String, String> {
    let pem = if source.contains(PEM_START) {
        source
    } else if source.starts_with('/') {
        return Ok(source.to_owned());
    } else {
        let (secret, key) = source.split_once('/').unwrap_or((source, default_key));
        // It may be a mangled key, so it is not quoted.
        if !is_object_name(secret) || key.contains(['/', '+', '=', '\n']) {
            return Err("is neither PEM text, a Secret as name or name/key, nor an absolute path".to_owned());
        }
        let pem = str::from_utf8(reader.value(Kind::Secret, secret, key)?).ok().filter(|text| text.contains(PEM_START));
        pem.ok_or_else(|| format!("key \"{key}\" of Secret \"{secret}\" is not PEM text"))?
    };
    let pem = pem.trim_start_matches('\u{feff}').as_bytes();
    let name = format!("{}.pem", digest(pem, 16));
    let path = format!("{FILES_PATH}/{name}");
    files.insert(name, pem.into());
    Ok(path)
}
