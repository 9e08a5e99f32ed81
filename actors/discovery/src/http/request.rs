//! From the spec and its Secrets to a client and its requests.

use std::{cmp::Reverse, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleet_model::config::Secret;
use fleet_resources::{
    Kind,
    source::{Auth, ClientTls, HttpSource, KeyRef, Method, Pagination},
    text::{causes, single_line},
};
use fleet_watcher::Reader;
use reqwest::{
    Certificate, Client, Identity, RequestBuilder, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect::Policy,
};

use crate::{
    failure::{Failure, Locate, SpecError},
    references::value,
};

const MAX_REDIRECTS: usize = 10;
const SHORTEST_SECRET_IN_URL: usize = 4;
const AUTH: &str = "spec.source.http.auth";
const CA_BUNDLE: &str = "spec.source.http.tls.caBundleRef";
const CLIENT_CERT: &str = "spec.source.http.tls.clientCertRef";

#[derive(PartialEq)]
pub struct Request {
    pub(super) url: Url,
    pub(super) body: String,
    pub(super) pagination: Pagination,
    method: Method,
    headers: HeaderMap,
    verify: bool,
    ca_bundle: Option<Arc<[u8]>>,
    identity: Option<Vec<u8>>,
}

impl Request {
    pub fn resolve(reader: &mut Reader<'_>, spec: &HttpSource) -> Result<Self, Failure> {
        let url = Url::parse(spec.url.trim()).map_err(SpecError::Url)?;
        let body = spec.body.clone().unwrap_or_default();
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, application/yaml;q=0.9, */*;q=0.1"));
        if serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let mut set = |field: &str, name: &str, value: &str| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) = pair.ok_or_else(|| SpecError::Header(name.to_owned()).at(field))?;
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok::<_, Failure>(())
        };
        for (name, value) in &spec.headers {
            set("spec.source.http.headers", name, value.trim())?;
        }
        if let Some(auth) = &spec.auth {
            let (name, value) = credentials(reader, auth)?;
            set(AUTH, name, &value)?;
        }
        let ClientTls { insecure_skip_verify, ca_bundle_ref, client_cert_ref } = spec.tls.clone().unwrap_or_default();
        let ca_bundle =
            ca_bundle_ref.map(|KeyRef { name, key }| value(reader, CA_BUNDLE, Kind::ConfigMap, &name, &key));
        let identity = client_cert_ref.map(|secret| {
            let mut part = |key| value(reader, CLIENT_CERT, Kind::Secret, &secret.name, key);
            let certificate = part("tls.crt")?;
            let key = part("tls.key")?;
            Ok::<_, Failure>([without_byte_order_mark(&certificate), b"\n", without_byte_order_mark(&key)].concat())
        });
        Ok(Self {
            pagination: spec.pagination.clone().unwrap_or_default(),
            method: spec.method,
            verify: !insecure_skip_verify,
            ca_bundle: ca_bundle.transpose()?,
            identity: identity.transpose()?,
            url,
            body,
            headers,
        })
    }

    pub(super) fn client(&self) -> Result<Client, Failure> {
        let origin = self.url.origin();
        let redirects = Policy::custom(move |attempt| match attempt.previous().len() {
            _ if attempt.url().origin() != origin => attempt.stop(),
            ..=MAX_REDIRECTS => attempt.follow(),
            _ => attempt.error("too many redirects"),
        });
        let mut builder = Client::builder()
            .user_agent(concat!("gnmic-fleet/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .referer(false)
            .tls_danger_accept_invalid_certs(!self.verify);
        if let Some(pem) = &self.ca_bundle {
            let roots =
                Certificate::from_pem_bundle(without_byte_order_mark(pem)).ok().filter(|roots| !roots.is_empty());
            let roots = roots.ok_or_else(|| SpecError::NoCertificate.at(CA_BUNDLE))?;
            builder = builder.tls_certs_only(roots);
        } else if self.url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        if let Some(pem) = &self.identity {
            let identity = Identity::from_pem(pem).map_err(|_| SpecError::NoIdentity.at(CLIENT_CERT))?;
            builder = builder.identity(identity);
        }
        builder.build().map_err(|error| SpecError::Tls(causes(&error)).into())
    }

    /// All that may be secret in a request, longest first, since an inventory might echo it.
    pub(super) fn secrets(&self) -> Vec<Secret> {
        let mut texts: Vec<String> = self.url.query_pairs().map(|(_, value)| value.into_owned()).collect();
        // Masking `limit=0` would only garble the message.
        texts.retain(|value| value.len() >= SHORTEST_SECRET_IN_URL);
        texts.extend([self.url.query(), self.url.password()].into_iter().flatten().map(str::to_owned));
        for value in self.headers.values().filter(|value| value.is_sensitive()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            texts.extend(basic_password(&value));
            texts.extend(value.split(' ').next_back().map(str::to_owned));
        }
        texts.sort_by_key(|text| Reverse(text.len()));
        texts.into_iter().map(Secret::from).collect()
    }

    pub(super) fn build(&self, client: &Client, url: &Url, body: &str) -> RequestBuilder {
        let request = match self.method {
            Method::Get => client.get(url.clone()),
            Method::Post => client.post(url.clone()).body(body.to_owned()),
        };
        request.headers(self.headers.clone())
    }
}

fn basic_password(header: &str) -> Option<String> {
    let login = String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?).ok()?;
    Some(login.split_once(':')?.1.to_owned())
}

fn without_byte_order_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

/// The name and the value of the header that logs in.
fn credentials<'a>(reader: &mut Reader<'_>, auth: &'a Auth) -> Result<(&'a str, String), Failure> {
    let mut text = |secret: &str, key: &str| {
        let text = single_line(&value(reader, AUTH, Kind::Secret, secret, key)?).map(str::to_owned);
        text.ok_or_else(|| SpecError::NotText { secret: secret.to_owned(), key: key.to_owned() }.at(AUTH))
    };
    match auth {
        Auth { basic: Some(basic), token: None, header: None } => {
            let username = text(&basic.secret_ref.name, basic.username_key.as_deref().unwrap_or("username"))?;
            let password = text(&basic.secret_ref.name, basic.password_key.as_deref().unwrap_or("password"))?;
            Ok(("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))))
        }
        Auth { basic: None, token: Some(token), header: None } => {
            let scheme = token.scheme.as_deref().filter(|scheme| !scheme.is_empty()).unwrap_or("Bearer");
            let token = text(&token.secret_ref.name, &token.secret_ref.key)?;
            Ok(("authorization", format!("{scheme} {}", token.trim())))
        }
        Auth { basic: None, token: None, header: Some(header) } => {
            Ok((&header.name, text(&header.secret_ref.name, &header.secret_ref.key)?.trim().to_owned()))
        }
        _ => Err(SpecError::AuthMethod.at(AUTH)),
    }
}
