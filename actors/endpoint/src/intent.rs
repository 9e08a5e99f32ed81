//! What a PublicEndpoint asks for, and how its tunnel stands. No I/O.

use std::sync::Arc;

use fleet_resources::{
    Kind, ObjectKey,
    condition::{self, READY},
    endpoint::{PublicEndpointSpec, PublicEndpointStatus, ServiceTarget},
    text::{is_object_name, single_line},
};
use fleet_watcher::{DataObject, Snapshot};

use crate::{Provider, Providers, Request};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// With a reason and a message.
    Pending(&'static str, String),
    Failed(&'static str, String),
    /// With the public URL.
    Ready(String),
}

#[derive(Clone)]
pub struct Intent {
    pub name: &'static str,
    pub provider: Arc<dyn Provider>,
    pub request: Request,
}

impl PartialEq for Intent {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.request == other.request
    }
}

pub fn token_secret(spec: &PublicEndpointSpec) -> ObjectKey {
    ObjectKey::new(Kind::Secret, spec.auth_token_ref.namespace.as_str(), spec.auth_token_ref.name.as_str())
}

/// The tunnel to have, or why there can be none. `None` while the Secret is being fetched.
pub fn intent(
    spec: &PublicEndpointSpec,
    snapshot: &Snapshot,
    providers: &Providers,
    domain: &str,
) -> Option<Result<Intent, State>> {
    let (secret, ServiceTarget { namespace, service, port }) = (token_secret(spec), &spec.target);
    let wanted = || {
        if spec.local_url.trim().is_empty() {
            return Err(State::Failed("LocalURLMissing", "spec.localURL: must not be empty".to_owned()));
        }
        let (name, provider) =
            providers.get(&spec.provider).map_err(|problem| State::Failed("UnknownProvider", problem))?;
        let invalid = |problem: &str| State::Failed("InvalidSpec", format!("spec.target.{problem}"));
        let port = u16::try_from(*port)
            .ok()
            .filter(|port| *port > 0)
            .ok_or_else(|| invalid("port: must be from 1 to 65535"))?;
        for (field, name) in [("namespace", namespace), ("service", service)] {
            if !is_object_name(name) || name.contains('.') {
                return Err(invalid(&format!("{field}: is not a name")));
            }
        }
        let token = token(snapshot, &secret, &spec.auth_token_ref.key).map_err(|problem| {
            State::Pending("AuthTokenSecretMissing", format!("spec.authTokenRef: {secret} {problem}"))
        })?;
        let upstream = (format!("{service}.{namespace}.svc.{domain}"), port);
        let domain =
            spec.reserved_domain.as_deref().map(|domain| domain.trim().to_lowercase()).filter(|it| !it.is_empty());
        Ok(Intent { name, provider, request: Request { token, domain, upstream } })
    };
    (*snapshot.data_object(&secret) != DataObject::Pending).then(wanted)
}

fn token(snapshot: &Snapshot, secret: &ObjectKey, key: &str) -> Result<String, String> {
    match snapshot.data_object(secret) {
        _ if !snapshot.watches(&secret.namespace) => {
            Err("is in a namespace that the operator does not watch".to_owned())
        }
        DataObject::Found(_, data) => {
            let token = data.0.get(key).and_then(|bytes| single_line(bytes)).filter(|token| !token.is_empty());
            token.map(str::to_owned).ok_or_else(|| format!("has no text under the key {key:?}"))
        }
        DataObject::Unreadable(cause) => Err(format!("cannot be read: {cause}")),
        DataObject::Missing | DataObject::Pending => Err("not found".to_owned()),
    }
}

impl State {
    pub fn opening() -> Self {
        Self::Pending("TunnelOpening", "The tunnel is being opened".to_owned())
    }

    pub fn url(&self) -> Option<&str> {
        if let Self::Ready(url) = self { Some(url) } else { None }
    }

    pub fn status(&self, generation: i64) -> PublicEndpointStatus {
        let (phase, reason, message) = match self {
            Self::Pending(reason, message) => ("Pending", *reason, message.as_str()),
            Self::Failed(reason, message) => ("Failed", *reason, message.as_str()),
            Self::Ready(_) => ("Ready", "TunnelOpen", ""),
        };
        PublicEndpointStatus {
            phase: phase.to_owned(),
            url: self.url().map(str::to_owned),
            conditions: vec![condition::new(READY, self.url().is_some(), reason, message, generation)],
            ..PublicEndpointStatus::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::Bore;

    /// The schema of an earlier CRD may have let any of these through.
    #[rstest]
    #[case("/localURL", json!(""), "LocalURLMissing: spec.localURL: must not be empty")]
    #[case("/provider", json!("frp"), r#"UnknownProvider: spec.provider: "frp" is not one of bore"#)]
    #[case("/target/port", json!(70_000), "InvalidSpec: spec.target.port: must be from 1 to 65535")]
    #[case("/target/service", json!("example.com"), "InvalidSpec: spec.target.service: is not a name")]
    #[case("/authTokenRef/key", json!("empty"), r#"AuthTokenSecretMissing: spec.authTokenRef: Secret net/s has no text under the key "empty""#)]
    #[case("/provider", json!("Bore"), "token t for web.net.svc.local")]
    fn a_spec_is_checked_before_any_tunnel_opens(#[case] field: &str, #[case] value: Value, #[case] expected: &str) {
        let mut spec = json!({
            "provider": "bore", "localURL": "http://localhost:8080", "target": {"namespace": "net", "service": "web", "port": 80},
            "authTokenRef": {"namespace": "net", "name": "s", "key": "token"},
        });
        *spec.pointer_mut(field).unwrap() = value;
        let (spec, mut snapshot) = (serde_json::from_value(spec).unwrap(), Snapshot::offline());
        let secret = r#"{"metadata": {}, "data": {"token": "dA0K", "empty": ""}}"#;
        snapshot.insert(&token_secret(&spec), &serde_json::from_str(secret).unwrap());
        let providers = Providers::default().register("bore", Bore { server: None });
        let outcome = match intent(&spec, &snapshot, &providers, "local").unwrap() {
            Ok(Intent { request, .. }) => format!("token {} for {}", request.token, request.upstream.0),
            Err(state) => {
                state.status(1).conditions.iter().map(|it| format!("{}: {}", it.reason, it.message)).next().unwrap()
            }
        };
        assert_eq!(outcome, expected);
    }
}
