//! The tunnel that a PublicEndpoint asks for. No I/O.

use std::sync::Arc;

use fleet_resources::{
    Kind, ObjectKey,
    endpoint::{PublicEndpointSpec, ServiceTarget},
    text::{is_object_name, single_line},
};
use fleet_watcher::{DataObject, Snapshot};

use crate::{
    Provider, Providers, Request,
    error::{SpecError, TokenError},
};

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

/// The token's Secret must have been fetched, or it counts as missing.
pub fn resolve(
    spec: &PublicEndpointSpec,
    snapshot: &Snapshot,
    providers: &Providers,
    cluster_domain: &str,
) -> Result<Intent, SpecError> {
    if spec.local_url.trim().is_empty() {
        return Err(SpecError::NoLocalUrl);
    }
    let (name, provider) = providers.get(&spec.provider)?;
    let ServiceTarget { namespace, service, port } = &spec.target;
    let port = u16::try_from(*port).ok().filter(|port| *port > 0).ok_or(SpecError::BadPort)?;
    for (field, name) in [("namespace", namespace), ("service", service)] {
        if !is_object_name(name) || name.contains('.') {
            return Err(SpecError::BadName { field });
        }
    }
    let secret = token_secret(spec);
    let token =
        token(snapshot, &secret, &spec.auth_token_ref.key).map_err(|error| SpecError::Token { secret, error })?;
    let upstream = (format!("{service}.{namespace}.svc.{cluster_domain}"), port);
    let domain = spec.reserved_domain.as_deref().map(str::trim).filter(|domain| !domain.is_empty());
    Ok(Intent { name, provider, request: Request { token, domain: domain.map(str::to_lowercase), upstream } })
}

fn token(snapshot: &Snapshot, secret: &ObjectKey, key: &str) -> Result<String, TokenError> {
    if !snapshot.watches(&secret.namespace) {
        return Err(TokenError::Unwatched);
    }
    match snapshot.data_object(secret) {
        DataObject::Found(_, data) => {
            let token = data.0.get(key).and_then(|bytes| single_line(bytes)).filter(|token| !token.is_empty());
            token.map(str::to_owned).ok_or_else(|| TokenError::NoText(key.to_owned()))
        }
        DataObject::Unreadable(cause) => Err(TokenError::Unreadable(cause.clone())),
        DataObject::Missing | DataObject::Pending => Err(TokenError::NotFound),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::{Bore, state::State};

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
        let spec = serde_json::from_value(spec).unwrap();
        let mut snapshot = Snapshot::offline();
        let secret = r#"{"metadata": {}, "data": {"token": "dA0K", "empty": ""}}"#;
        snapshot.insert(&token_secret(&spec), &serde_json::from_str(secret).unwrap());
        let providers = Providers::default().register("bore", Bore { server: None });
        let outcome = match resolve(&spec, &snapshot, &providers, "local") {
            Ok(Intent { request, .. }) => format!("token {} for {}", request.token, request.upstream.0),
            Err(error) => {
                let ready = &State::Blocked(error).status(1).conditions[0];
                format!("{}: {}", ready.reason, ready.message)
            }
        };
        assert_eq!(outcome, expected);
    }
}
