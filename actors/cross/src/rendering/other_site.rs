//! Builds the request to another site, and gives its answer the shape of a local read.

use fleet_model::config::Secret;
use fleet_resources::{
    Kind, ObjectKey,
    cross::{EndpointType, RemoteSecret},
    text::{digest, single_line},
};
use fleet_watcher::{DataObject, Interest};
use serde_json::{Value, json};
use url::Url;

use super::{Choice, ReadId, RenderError, Rendering};
use crate::{
    declaration::http_url,
    read::{Address, Author, Read, Remote, Token},
    remote::{Answer, Outage, Question},
    template::Data,
    view::{self, overlaid},
};

impl Rendering<'_> {
    pub(super) fn read_remote(
        &mut self,
        read: &Read,
        remote: &Remote,
        choice: &Choice,
        data: &Data<'_>,
    ) -> Result<(ReadId, Answer), RenderError> {
        let (url, host_is_fixed) = match &remote.address {
            Address::Host(host, type_) => (katalog_url(host, *type_, read, remote, choice), true),
            Address::Endpoint(template) => {
                let text = self.render_text(read, "source.endpoint", template, data)?;
                let url = http_url(&text).map_err(|error| RenderError::Endpoint { read: read.field.clone(), error })?;
                (url, has_fixed_host(template))
            }
        };
        // With a template in the host, a tenant's object could send the operator's token anywhere.
        let is_trusted = read.author == Author::Operator && host_is_fixed;
        if !is_trusted && !self.permissions().includes_host(&url) {
            return Err(RenderError::HostDenied {
                read: read.field.clone(),
                reader: self.key.namespace.clone(),
                origin: url.origin().ascii_serialization(),
            });
        }
        let id = ReadId::Remote(digest(url.as_str(), 32));
        let token = match &remote.token {
            None => Secret::default(),
            Some(Token::Given(token)) => token.clone(),
            Some(Token::Variable(name)) => std::env::var(name).unwrap_or_default().trim().to_owned().into(),
            Some(Token::Secret(reference)) => {
                let secret = self.token_secret(read, reference)?;
                match self.read_token(secret, &reference.key) {
                    Ok(Some(token)) => token,
                    Ok(None) => return Ok((id, Answer::Waiting)),
                    Err(outage) => return Ok((id, Answer::Outage(outage))),
                }
            }
        };
        let answer = (self.ask)(Question { url, token, cache_for: remote.cache_for });
        Ok((id, answer))
    }

    /// The Secret that a read names, if its author may use it.
    fn token_secret(&self, read: &Read, reference: &RemoteSecret) -> Result<ObjectKey, RenderError> {
        let home = if read.author == Author::Operator { self.operator_namespace } else { &self.key.namespace };
        let namespace = reference.namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or(home);
        if read.author == Author::Tenant && namespace != home {
            return Err(RenderError::SecretDenied { read: read.field.clone() });
        }
        Ok(ObjectKey::new(Kind::Secret, namespace, reference.name.as_str()))
    }

    /// `None` while the Secret is being fetched.
    fn read_token(&mut self, secret: ObjectKey, key: &str) -> Result<Option<Secret>, Outage> {
        self.viewer.check_watched(Kind::Secret, &secret.namespace)?;
        self.add_interest(Interest::Named(secret.clone()));
        match self.viewer.snapshot.data_object(&secret) {
            DataObject::Pending => Ok(None),
            DataObject::Missing => Err(Outage::SecretMissing(secret)),
            DataObject::Unreadable(cause) => Err(Outage::SecretUnreadable(secret, cause.clone())),
            DataObject::Found(_, data) => match data.0.get(key).and_then(|token| single_line(token)) {
                Some(token) if !token.is_empty() => Ok(Some(token.to_owned().into())),
                _ => Err(Outage::NoToken { secret, key: key.to_owned() }),
            },
        }
    }
}

/// Whether a URL's first template comes after the third slash, and so cannot change the host.
fn has_fixed_host(template: &str) -> bool {
    template.split_once("{{").is_none_or(|(start, _)| start.matches('/').count() >= 3)
}

fn katalog_url(host: &Url, type_: EndpointType, read: &Read, remote: &Remote, choice: &Choice) -> Url {
    let (route, query): (Vec<&str>, _) = match (type_, choice) {
        (EndpointType::Health, _) => (vec!["health"], None),
        (EndpointType::Info, Choice::Named { namespace, .. }) if remote.namespace.is_some() => {
            (vec![], Some(("namespace", namespace.clone())))
        }
        (EndpointType::Info | EndpointType::Metrics, _) => (vec![], None),
        (EndpointType::Events, Choice::Named { namespace, name }) => (vec!["cr", namespace, name, "events"], None),
        (EndpointType::Cr, Choice::Named { namespace, name }) => (vec!["cr", namespace, name], None),
        (_, Choice::Labelled(labels)) => {
            let terms: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
            (vec!["cr"], Some(("labelSelector", terms.join(","))))
        }
    };
    let mut url = host.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty();
        path.extend(["katalog", &read.entry]);
        path.extend(route.into_iter().filter(|part| !part.is_empty()));
    }
    if let Some((key, value)) = query {
        url.query_pairs_mut().append_pair(key, &value);
    }
    url
}

/// An answer in the shape of a local read. Null stands for "not found".
pub(super) fn as_local_read(read: &Read, choice: &Choice, answer: &Value) -> Value {
    let found = |base: Value, answer: &Value| match answer {
        Value::Null => base,
        _ => overlaid(overlaid(base, json!({"found": "true"})), answer.clone()),
    };
    match (read.remote.as_ref().map(|remote| &remote.address), choice) {
        (Some(Address::Host(_, EndpointType::Cr)), Choice::Named { namespace, name }) => {
            found(view::absent(namespace, name), answer)
        }
        (Some(Address::Host(_, EndpointType::Cr)), Choice::Labelled(labels)) => {
            let items = answer["items"].as_array().into_iter().flatten();
            let items = items.filter(|item| labels.iter().all(|(key, value)| item["labels"][key] == **value));
            let mut items = items.map(|item| found(view::absent("", ""), item));
            if read.all { items.collect() } else { items.next().unwrap_or_else(|| view::absent("", "")) }
        }
        _ => found(json!({"found": "false", "spec": {}, "status": {}}), answer),
    }
}
