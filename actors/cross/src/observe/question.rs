//! What to ask another site, and what its answer comes to.

use fleet_model::config::Secret;
use fleet_resources::{
    Kind, ObjectKey,
    cross::{EndpointType, RemoteSecret},
    text::{digest, single_line},
};
use fleet_watcher::{DataObject, Interest};
use serde_json::{Value, json};
use url::Url;

use super::{Choice, Observation, Stop, refused};
use crate::{
    declaration::{Address, Author, Read, Remote, Token, http_url},
    remote::{Answer, Question},
    template::Data,
    view::{self, overlaid},
};

impl Observation<'_> {
    /// With the identity of what was read, which does not change with the token.
    pub(super) fn read_there(
        &mut self,
        read: &Read,
        remote: &Remote,
        choice: &Choice,
        data: &Data<'_>,
    ) -> Result<(String, Answer), Stop> {
        let (url, host_is_fixed) = match &remote.address {
            Address::Host(host, type_) => (katalog_url(host, *type_, read, remote, choice), true),
            Address::Endpoint(template) => {
                let url = http_url(&self.text(read, "source.endpoint", template, data)?);
                let url = url.map_err(|problem| {
                    Stop::Failed("RenderFailed", format!("{}.source.endpoint: {problem}", read.field))
                })?;
                // Otherwise a tenant's object could steer the operator's token.
                (url, template.split_once("{{").is_none_or(|(start, _)| start.matches('/').count() >= 3))
            }
        };
        let trusted = read.author == Author::Operator && host_is_fixed;
        if !trusted && !self.reach().includes_host(&url) {
            let (own, origin) = (&self.key.namespace, url.origin().ascii_serialization());
            return Err(refused(format!(
                "{}.source: the catalogue file does not let {own} read from {origin}",
                read.field
            )));
        }
        let identity = digest(url.as_str(), 32);
        let token = match &remote.token {
            None => Ok(Secret::default()),
            Some(Token::Given(token)) => Ok(token.clone()),
            Some(Token::Variable(name)) => Ok(std::env::var(name).unwrap_or_default().trim().to_owned().into()),
            Some(Token::Secret(secret)) => self.token(read, secret)?,
        };
        let answer = token
            .map_or_else(|answer| answer, |token| (self.ask)(Question { url, token, cache_for: remote.cache_for }));
        Ok((identity, answer))
    }

    /// The token, or what stands for the answer without one.
    fn token(
        &mut self,
        read: &Read,
        RemoteSecret { name, key, namespace }: &RemoteSecret,
    ) -> Result<Result<Secret, Answer>, Stop> {
        let home = if read.author == Author::Operator { self.operator_namespace } else { &self.key.namespace };
        let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or(home);
        if read.author == Author::Tenant && namespace != home {
            return Err(refused(format!("{}.source.auth.secretRef.namespace: must be the object's own", read.field)));
        }
        let secret = ObjectKey::new(Kind::Secret, namespace, name.as_str());
        if let Some(cause) = self.viewer.blind_spot(Kind::Secret, namespace) {
            return Ok(Err(Answer::Outage(cause)));
        }
        self.follow(Interest::Named(secret.clone()));
        Ok(match self.viewer.snapshot.data_object(&secret) {
            DataObject::Pending => Err(Answer::Waiting),
            DataObject::Missing => Err(Answer::Outage(format!("{secret} not found"))),
            DataObject::Unreadable(cause) => Err(Answer::Outage(format!("{secret} cannot be read: {cause}"))),
            DataObject::Found(_, data) => {
                let token = data.0.get(key).and_then(|token| single_line(token)).filter(|token| !token.is_empty());
                token
                    .map(|token| token.to_owned().into())
                    .ok_or_else(|| Answer::Outage(format!("{secret} has no text under the key {key:?}")))
            }
        })
    }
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
        path.pop_if_empty().extend(["katalog", &read.entry]).extend(route.into_iter().filter(|part| !part.is_empty()));
    }
    if let Some((key, value)) = query {
        url.query_pairs_mut().append_pair(key, &value);
    }
    url
}

/// An answer in the shape of a local read. Null stands for "not found".
pub(super) fn shape(read: &Read, choice: &Choice, answer: &Value) -> Value {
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
