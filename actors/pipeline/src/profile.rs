//! From a TargetProfile and its Secrets to a target's settings.

use std::{collections::BTreeMap, sync::Arc};

use fleet_model::{
    config::{Keepalive, SYSTEM_ROOTS, Settings, nanos},
    plan::FILES_PATH,
};
use fleet_resources::{
    GoDuration, Kind,
    go_defaults::{self, DeviceTls},
    labels,
    profile::{DEFAULT_RETRY_TIMER, DEFAULT_TIMEOUT, TargetProfileSpec, Tls},
    text::{digest, is_object_name, single_line},
};
use fleet_watcher::{Meta, Reader};
use serde::{Deserialize, Serialize};

use crate::{
    problem::{Locate, Problem, ProfileProblem},
    version::{self, Chosen, Earlier},
};

const PEM_START: &str = "-----BEGIN ";

/// PEM text by the name of its file.
type PemFiles = BTreeMap<String, String>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub settings: Arc<Settings>,
    files: PemFiles,
    target_labels: Vec<String>,
    /// The Secret that the login came from.
    #[serde(default)]
    login_secret: Option<String>,
    /// A sentence that says how the Go operator would connect differently, if it would.
    pub ambiguity: Option<String>,
}

#[derive(PartialEq)]
pub struct ResolvedProfile {
    pub chosen: Chosen<Profile>,
    pub warning: Option<Problem>,
}

/// How to read a profile that does not say whether and how to verify the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProfileDefaults {
    pub go_defaults: bool,
    pub cluster: DeviceTls,
}

impl Profile {
    pub fn files(&self) -> impl Iterator<Item = (String, Arc<[u8]>)> {
        self.files.iter().map(|(name, pem)| (name.clone(), pem.as_bytes().into()))
    }

    /// Tags ask nothing of a device. A rotated login cannot wait, since the old one may stop working at any moment.
    pub(crate) fn during_trial(old: &Self, new: &Self) -> Option<Self> {
        let login = if old.login_secret == new.login_secret { &new.settings } else { &old.settings };
        let settings = Settings {
            username: login.username.clone(),
            password: login.password.clone(),
            token: login.token.clone(),
            event_tags: new.settings.event_tags.clone(),
            ..Settings::clone(&old.settings)
        };
        let differs = settings != *new.settings;
        differs.then(|| Self { settings: settings.into(), target_labels: new.target_labels.clone(), ..old.clone() })
    }

    /// Targets share their settings, unless they add tags of their own.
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

/// `check` says whether the settings suit their use.
pub fn resolve(
    reader: &mut Reader<'_>,
    name: &str,
    defaults: ProfileDefaults,
    earlier: Earlier<'_, Profile>,
    check: fn(&Settings) -> Result<(), Problem>,
) -> Result<ResolvedProfile, Problem> {
    let object = reader.get::<TargetProfileSpec>(name)?;
    let mut warning = None;
    let present = object.read().map_err(Problem::from).and_then(|spec| {
        let profile = with_defaults(reader, name, spec.clone(), defaults)?;
        warning = half_login(spec, &profile.settings, defaults.cluster);
        Ok(profile)
    });
    let chosen = version::choose(Kind::TargetProfile, &object.meta, present, earlier, |it| check(&it.settings));
    let (chosen, ()) = chosen.map_err(|problem| problem.of_object(Kind::TargetProfile, name))?;
    Ok(ResolvedProfile { chosen, warning: warning.map(|warning| warning.in_object(Kind::TargetProfile, name)) })
}

fn with_defaults(
    reader: &mut Reader<'_>,
    name: &str,
    mut spec: TargetProfileSpec,
    defaults: ProfileDefaults,
) -> Result<Profile, Problem> {
    let lacking = go_defaults::lacking_field(&spec, defaults.cluster);
    if defaults.go_defaults {
        spec.insecure |= lacking == Some("insecure");
        spec.skip_verify |= lacking == Some("skipVerify");
    }
    let ambiguity = lacking.map(|field| format!("TargetProfile \"{name}\" lacks {field}: true"));
    Ok(Profile { ambiguity, ..translate(reader, &spec)? })
}

/// Some devices take a username beside a token or a client certificate, so that is a whole login.
fn half_login(spec: &TargetProfileSpec, settings: &Settings, cluster: DeviceTls) -> Option<Problem> {
    let may_show_certificate = !settings.insecure && (!settings.tls_cert.is_empty() || cluster != DeviceTls::Unset);
    let (present, missing) = match (settings.username.is_empty(), settings.password.is_empty()) {
        (true, false) => ("password", "username"),
        (false, true) if settings.token.is_empty() && !may_show_certificate => ("username", "password"),
        _ => return None,
    };
    let secret = spec.credentials_ref.clone()?;
    Some(ProfileProblem::HalfLogin { secret, present, missing }.in_field("credentialsRef"))
}

/// Checks that the settings can work for a device that dials out.
pub fn check_for_tunnel(settings: &Settings) -> Result<(), Problem> {
    if !settings.proxy.is_empty() {
        return Err(ProfileProblem::ProxyInTunnel.in_field("proxy"));
    }
    if !settings.insecure && !settings.skip_verify && settings.tls_server_name.is_empty() {
        return Err(ProfileProblem::NothingToVerifyInTunnel.in_field("tls.serverName"));
    }
    Ok(())
}

fn translate(reader: &mut Reader<'_>, spec: &TargetProfileSpec) -> Result<Profile, Problem> {
    let nanos_or = |duration: GoDuration, default: GoDuration| nanos(duration.if_set().unwrap_or(default.0));
    let tls = spec.tls.clone().unwrap_or_default();
    let has_tls_settings = tls != Tls::default();
    let mut files = PemFiles::new();
    let mut file = |field, source: &Option<String>, key| match source.as_deref().filter(|source| !source.is_empty()) {
        Some(source) => tls_file(reader, source, key, &mut files).map_err(|problem| problem.in_field(field)),
        None => Ok(String::new()),
    };
    let keepalive = spec.grpc_keep_alive.as_ref().filter(|keepalive| keepalive.time.if_set().is_some());
    let mut settings = Settings {
        timeout: nanos_or(spec.timeout, DEFAULT_TIMEOUT),
        retry_timer: nanos_or(spec.retry_timer, DEFAULT_RETRY_TIMER),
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
        tcp_keepalive: spec.tcp_keep_alive.if_set().map(nanos),
        grpc_keepalive: keepalive.map(|keepalive| Keepalive {
            time: nanos(keepalive.time.0),
            timeout: nanos(keepalive.timeout.0),
            permit_without_stream: keepalive.permit_without_stream,
        }),
        proxy: spec.proxy.clone().unwrap_or_default(),
        gzip: spec.gzip_compression,
        event_tags: spec.labels.clone(),
        ..Settings::default()
    };
    // The collector would ignore any other kind of proxy, and dial directly.
    if !settings.proxy.is_empty() && !settings.proxy.starts_with("socks5://") {
        return Err(ProfileProblem::NotSocks.in_field("proxy"));
    }
    // With no CA, no client certificate and no skip-verify, the collector drops all other TLS settings.
    let verifies = !settings.insecure && !settings.skip_verify;
    if has_tls_settings && verifies && settings.tls_ca.is_empty() && settings.tls_cert.is_empty() {
        SYSTEM_ROOTS.clone_into(&mut settings.tls_ca);
    }
    if let Some(secret) = spec.credentials_ref.as_deref().filter(|name| !name.is_empty()) {
        add_login(reader, secret, &mut settings).map_err(|problem| problem.in_field("credentialsRef"))?;
    }
    Ok(Profile {
        settings: Arc::new(settings),
        files,
        target_labels: spec.target_labels.clone(),
        login_secret: spec.credentials_ref.clone(),
        ambiguity: None,
    })
}

fn add_login(reader: &mut Reader<'_>, secret: &str, settings: &mut Settings) -> Result<(), Problem> {
    let data = reader.data_object(Kind::Secret, secret)?;
    let text = |key: &'static str| {
        // gRPC refuses any other character in metadata, with an error that quotes the value.
        let sendable = |text: &&str| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let text = data.get(key).map_or(Some(""), |bytes| single_line(bytes).filter(sendable));
        text.map(str::to_owned).ok_or_else(|| ProfileProblem::LoginNotAscii { secret: secret.to_owned(), key })
    };
    settings.username = text("username")?;
    settings.password = text("password")?.into();
    settings.token = text("token")?.into();
    if !settings.username.is_empty() || !settings.password.is_empty() {
        Ok(())
    } else if settings.token.is_empty() {
        Err(ProfileProblem::NoLogin(secret.to_owned()).into())
    } else if settings.insecure {
        Err(ProfileProblem::TokenInPlaintext(secret.to_owned()).into())
    } else {
        Ok(())
    }
}

/// Returns the path of a TLS file in the pod. `source` is PEM text, a Secret that holds some, or a path.
fn tls_file(reader: &mut Reader<'_>, source: &str, default_key: &str, files: &mut PemFiles) -> Result<String, Problem> {
    let pem = if source.contains(PEM_START) {
        source
    } else if source.starts_with('/') {
        return Ok(source.to_owned());
    } else {
        let (secret, key) = source.split_once('/').unwrap_or((source, default_key));
        if !is_object_name(secret) || key.contains(['/', '+', '=', '\n']) {
            return Err(ProfileProblem::NotATlsFile.into());
        }
        let pem = str::from_utf8(reader.value(Kind::Secret, secret, key)?).ok().filter(|text| text.contains(PEM_START));
        pem.ok_or_else(|| ProfileProblem::NotPem { secret: secret.to_owned(), key: key.to_owned() })?
    };
    let pem = pem.trim_start_matches('\u{feff}');
    let name = format!("{}.pem", digest(pem, 16));
    let path = format!("{FILES_PATH}/{name}");
    files.insert(name, pem.into());
    Ok(path)
}
