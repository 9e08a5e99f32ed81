//! Checks declarations, whether the catalogue file or a `spec.cross` has them.

use std::time::Duration;

use fleet_resources::{
    Kind,
    cross::{Cross, EndpointType, RemoteAuth, RemoteSecret, RemoteSource, Selector, Strategy},
    text::{clip, is_object_name},
};
use url::Url;

use crate::{Catalogue, template};

const MAX_READS: usize = 32;
const DEFAULT_CACHE_FOR: Duration = Duration::from_secs(30);
const SHORTEST_CACHE_FOR: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Operator,
    Tenant,
}

/// A declaration that makes sense.
#[derive(Clone, Debug)]
pub struct Read {
    /// Where it was declared, for messages.
    pub field: String,
    pub author: Author,
    pub alias: String,
    pub entry: String,
    /// Only an entry at another site may be unknown here.
    pub kind: Option<Kind>,
    pub selector: Selector,
    pub all: bool,
    pub remote: Option<Remote>,
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub address: Address,
    pub namespace: Option<String>,
    pub cache_for: Duration,
    pub token: Option<Token>,
}

#[derive(Clone, Debug)]
pub enum Address {
    Host(Url, EndpointType),
    /// A template.
    Endpoint(String),
}

#[derive(Clone, Debug)]
pub enum Token {
    Given(fleet_model::config::Secret),
    Variable(String),
    Secret(RemoteSecret),
}

impl Read {
    /// Its texts that may be templates.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let Selector { name, namespace, match_labels } = &self.selector;
        let endpoint = self
            .remote
            .iter()
            .filter_map(|it| if let Address::Endpoint(text) = &it.address { Some(text) } else { None });
        name.iter()
            .chain(namespace)
            .chain(match_labels.values())
            .chain(endpoint)
            .chain(self.remote.iter().flat_map(|remote| &remote.namespace))
    }

    pub fn unset_variable(&self) -> Option<String> {
        let Some(Token::Variable(name)) = &self.remote.as_ref()?.token else { return None };
        let unset = std::env::var(name).unwrap_or_default().is_empty();
        unset.then(|| format!("{}.source.auth.token: the environment has no {name}", self.field))
    }
}

/// `earlier` are the reads that the same objects have already.
pub fn check(
    catalogue: &Catalogue,
    field: &str,
    list: &[Cross],
    author: Author,
    earlier: &[Read],
) -> Result<Vec<Read>, Vec<String>> {
    if list.len() > MAX_READS {
        return Err(vec![format!("{field}: has more than {MAX_READS} entries")]);
    }
    let (mut reads, mut problems) = (Vec::<Read>::new(), Vec::new());
    for (index, cross) in list.iter().enumerate() {
        let field = format!("{field}[{index}]");
        let read = check_one(catalogue, &field, cross, author).and_then(|read| {
            match earlier.iter().chain(&reads).find(|other| other.alias == read.alias) {
                Some(other) => Err(format!("as: {:?} is taken by {}", read.alias, other.field)),
                None => Ok(read),
            }
        });
        match read {
            Ok(read) => reads.push(read),
            Err(problem) => problems.push(format!("{field}.{problem}")),
        }
    }
    if problems.is_empty() { Ok(reads) } else { Err(problems) }
}

fn given(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|text| !text.is_empty())
}

fn check_one(catalogue: &Catalogue, field: &str, cross: &Cross, author: Author) -> Result<Read, String> {
    let entry = entry(catalogue, cross)?;
    let kind = catalogue.entries.get(&entry).map(|entry| entry.kind);
    let remote = cross
        .source
        .as_ref()
        .map(|source| remote(source, author).map_err(|problem| format!("source.{problem}")))
        .transpose()?;
    if kind.is_none() && (remote.is_none() || !is_object_name(&entry)) {
        return Err(format!("crd: {:?} is not in the catalogue", clip(&entry, 100)));
    }
    let alias = given(cross.as_.as_ref()).or(given(cross.crd.as_ref())).ok_or("as: is needed with labelSelector")?;
    if alias.len() > 63 || !alias.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        return Err("as: must be at most 63 letters, digits, dots, dashes and underscores".to_owned());
    }
    let (selector, all) = (cross.selector.clone().unwrap_or_default(), cross.strategy == Some(Strategy::All));
    let about = match remote.as_ref().map(|remote| &remote.address) {
        None => Some(EndpointType::Cr),
        Some(Address::Host(_, type_)) => Some(*type_),
        Some(Address::Endpoint(_)) => None,
    };
    let (named, labelled) = (given(selector.name.as_ref()).is_some(), !selector.match_labels.is_empty());
    match about {
        Some(EndpointType::Cr) if !named && !labelled => return Err("selector: needs name or matchLabels".to_owned()),
        Some(EndpointType::Events) if !named || labelled => {
            return Err("selector: events need name, and no matchLabels".to_owned());
        }
        _ if all && !(labelled && about == Some(EndpointType::Cr)) => {
            return Err("strategy: all needs objects chosen by selector.matchLabels".to_owned());
        }
        _ => {}
    }
    let labels = selector.match_labels.values().map(|value| ("matchLabels", value));
    let fields = [("name", &selector.name), ("namespace", &selector.namespace)].into_iter();
    for (field, text) in fields.filter_map(|(field, text)| Some((field, text.as_ref()?))).chain(labels) {
        template::check(text).map_err(|problem| format!("selector.{field}: {problem}"))?;
    }
    Ok(Read { field: field.to_owned(), author, alias: alias.to_owned(), entry, kind, selector, all, remote })
}

fn entry(catalogue: &Catalogue, cross: &Cross) -> Result<String, String> {
    let has_labels = |labels: &std::collections::BTreeMap<String, String>| {
        cross.label_selector.iter().all(|(key, value)| labels.get(key) == Some(value))
    };
    match (given(cross.crd.as_ref()), cross.label_selector.is_empty()) {
        (Some(name), true) => Ok(name.to_lowercase()),
        (None, false) => {
            let found = catalogue.entries.iter().filter(|(_, entry)| has_labels(&entry.labels));
            match found.map(|(name, _)| name.as_str()).collect::<Vec<_>>()[..] {
                [name] => Ok(name.to_owned()),
                [] => Err("labelSelector: no entry of the catalogue has these labels".to_owned()),
                [one, another, ..] => Err(format!("labelSelector: fits both {one} and {another}")),
            }
        }
        _ => Err("crd: set exactly one of crd and labelSelector".to_owned()),
    }
}

/// The error does not quote the text, which may hold a login.
pub fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be an http:// or https:// URL")?;
    if url.username().is_empty() && url.password().is_none() { Ok(url) } else { Err("must not hold a login; use auth") }
}

fn remote(source: &RemoteSource, author: Author) -> Result<Remote, String> {
    if source.type_.zip(source.protocol).is_some_and(|(type_, protocol)| type_ != protocol) {
        return Err("protocol: is another name for type, and differs from it".to_owned());
    }
    let address = match (given(source.endpoint.as_ref()), given(source.host.as_ref())) {
        (Some(endpoint), _) => {
            let checked = if endpoint.contains("{{") {
                template::check(endpoint)
            } else {
                http_url(endpoint).map(drop).map_err(String::from)
            };
            checked.map_err(|problem| format!("endpoint: {problem}"))?;
            Address::Endpoint(endpoint.to_owned())
        }
        (None, Some(host)) if host.contains("{{") => return Err("host: cannot be a template; endpoint can".to_owned()),
        (None, Some(host)) => {
            let type_ = source.type_.or(source.protocol).unwrap_or(EndpointType::Cr);
            Address::Host(http_url(host).map_err(|problem| format!("host: {problem}"))?, type_)
        }
        (None, None) => return Err("host: set host or endpoint".to_owned()),
    };
    let cache_for = source.cache_for.if_set().unwrap_or(DEFAULT_CACHE_FOR);
    if cache_for < SHORTEST_CACHE_FOR {
        return Err("cacheFor: must be at least 1s".to_owned());
    }
    let token = source.auth.as_ref().map(|auth| token(auth, author)).transpose()?;
    Ok(Remote { address, namespace: given(source.namespace.as_ref()).map(str::to_owned), cache_for, token })
}

fn token(auth: &RemoteAuth, author: Author) -> Result<Token, &'static str> {
    match (given(auth.token.as_ref()), &auth.secret_ref) {
        (None, Some(secret)) => Ok(Token::Secret(secret.clone())),
        (Some(token), None) => match token.strip_prefix('$') {
            Some(_) if author == Author::Tenant => {
                Err("auth.token: only the catalogue file may read the operator's environment")
            }
            Some(name) => Ok(Token::Variable(name.trim_matches(['{', '}']).to_owned())),
            None => Ok(Token::Given(token.to_owned().into())),
        },
        _ => Err("auth: set exactly one of token and secretRef"),
    }
}
