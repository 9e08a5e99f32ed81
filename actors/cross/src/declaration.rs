//! Checks a `cross` list, whether the catalogue file or an object's spec has it.

use std::time::Duration;

use fleet_resources::{
    cross::{Cross, EndpointType, RemoteAuth, RemoteSource, Selector, Strategy},
    text::{clip, is_object_name},
};
use url::Url;

use crate::{
    entry::{Entries, Entry},
    read::{Address, Author, Read, Remote, Token},
    template::{self, TemplateError},
};

const MAX_READS: usize = 32;
const MAX_ALIAS_BYTES: usize = 63;
const DEFAULT_CACHE_FOR: Duration = Duration::from_secs(30);
const SHORTEST_CACHE_FOR: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeclarationError {
    #[error("{field}: has more than {MAX_READS} entries")]
    TooMany { field: String },
    #[error("{field}.{problem}")]
    Invalid { field: String, problem: Problem },
}

/// What is wrong with one entry of the list. Each message starts with the field below that entry.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("crd: set exactly one of crd and labelSelector")]
    KindChoice,
    #[error("crd: {0:?} is not in the catalogue")]
    UnknownKind(String),
    #[error("labelSelector: no entry of the catalogue has these labels")]
    NoEntryMatches,
    #[error("labelSelector: fits both {0} and {1}")]
    SeveralEntriesMatch(String, String),
    #[error("as: is needed with labelSelector")]
    NoAlias,
    #[error("as: must be at most {MAX_ALIAS_BYTES} letters, digits, dots, dashes and underscores")]
    BadAlias,
    #[error("as: {alias:?} is taken by {field}")]
    AliasTaken { alias: String, field: String },
    #[error("selector: needs name or matchLabels")]
    EmptySelector,
    #[error("selector: events need name, and no matchLabels")]
    EventsSelector,
    #[error("strategy: all needs objects chosen by selector.matchLabels")]
    AllWithoutLabels,
    #[error("{0}: {1}")]
    Template(&'static str, TemplateError),
    #[error("{0}: {1}")]
    Url(&'static str, UrlError),
    #[error("source.protocol: is another name for type, and differs from it")]
    ProtocolDiffers,
    #[error("source.host: cannot be a template; endpoint can")]
    HostIsTemplate,
    #[error("source.host: set host or endpoint")]
    NoAddress,
    #[error("source.cacheFor: must be at least {}s", SHORTEST_CACHE_FOR.as_secs())]
    CacheTooShort,
    #[error("source.auth.token: only the catalogue file may read the operator's environment")]
    TenantVariable,
    #[error("source.auth: set exactly one of token and secretRef")]
    AuthChoice,
}

/// These do not quote the URL, which may hold a login.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum UrlError {
    #[error("must be an http:// or https:// URL")]
    NotHttp,
    #[error("must not hold a login; use auth")]
    HasLogin,
}

/// `earlier` are the reads that the same objects have already.
pub fn check(
    entries: &Entries,
    field: &str,
    list: &[Cross],
    author: Author,
    earlier: &[Read],
) -> Result<Vec<Read>, Vec<DeclarationError>> {
    if list.len() > MAX_READS {
        return Err(vec![DeclarationError::TooMany { field: field.to_owned() }]);
    }
    let mut reads = Vec::<Read>::new();
    let mut errors = Vec::new();
    for (index, cross) in list.iter().enumerate() {
        let field = format!("{field}[{index}]");
        let read = check_one(entries, &field, cross, author).and_then(|read| {
            match earlier.iter().chain(&reads).find(|other| other.alias == read.alias) {
                Some(other) => Err(Problem::AliasTaken { alias: read.alias, field: other.field.clone() }),
                None => Ok(read),
            }
        });
        match read {
            Ok(read) => reads.push(read),
            Err(problem) => errors.push(DeclarationError::Invalid { field, problem }),
        }
    }
    if errors.is_empty() { Ok(reads) } else { Err(errors) }
}

fn non_empty(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|text| !text.is_empty())
}

fn check_one(entries: &Entries, field: &str, cross: &Cross, author: Author) -> Result<Read, Problem> {
    let entry = entry_name(entries, cross)?;
    let kind = entries.get(&entry).map(|entry| entry.kind);
    let remote = cross.source.as_ref().map(|source| remote(source, author)).transpose()?;
    if kind.is_none() && (remote.is_none() || !is_object_name(&entry)) {
        return Err(Problem::UnknownKind(clip(&entry, 100)));
    }
    let alias = alias(cross)?.to_owned();
    let selector = cross.selector.clone().unwrap_or_default();
    let all = cross.strategy == Some(Strategy::All);
    check_selector(&selector, all, remote.as_ref())?;
    Ok(Read { field: field.to_owned(), author, alias, entry, kind, selector, all, remote })
}

fn entry_name(entries: &Entries, cross: &Cross) -> Result<String, Problem> {
    let has_labels =
        |entry: &Entry| cross.label_selector.iter().all(|(key, value)| entry.labels.get(key) == Some(value));
    match (non_empty(cross.crd.as_ref()), cross.label_selector.is_empty()) {
        (Some(name), true) => Ok(name.to_lowercase()),
        (None, false) => {
            let mut names = entries.iter().filter(|(_, entry)| has_labels(entry)).map(|(name, _)| name.clone());
            let name = names.next().ok_or(Problem::NoEntryMatches)?;
            match names.next() {
                Some(another) => Err(Problem::SeveralEntriesMatch(name, another)),
                None => Ok(name),
            }
        }
        _ => Err(Problem::KindChoice),
    }
}

fn alias(cross: &Cross) -> Result<&str, Problem> {
    let alias = non_empty(cross.as_.as_ref()).or(non_empty(cross.crd.as_ref())).ok_or(Problem::NoAlias)?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if alias.len() <= MAX_ALIAS_BYTES && alias.bytes().all(is_allowed) { Ok(alias) } else { Err(Problem::BadAlias) }
}

fn check_selector(selector: &Selector, all: bool, remote: Option<&Remote>) -> Result<(), Problem> {
    let endpoint_type = match remote.map(|remote| &remote.address) {
        None => Some(EndpointType::Cr),
        Some(Address::Host(_, type_)) => Some(*type_),
        Some(Address::Endpoint(_)) => None,
    };
    let reads_objects = endpoint_type == Some(EndpointType::Cr);
    let has_name = non_empty(selector.name.as_ref()).is_some();
    let has_labels = !selector.match_labels.is_empty();
    if reads_objects && !has_name && !has_labels {
        return Err(Problem::EmptySelector);
    }
    if endpoint_type == Some(EndpointType::Events) && (!has_name || has_labels) {
        return Err(Problem::EventsSelector);
    }
    if all && !(reads_objects && has_labels) {
        return Err(Problem::AllWithoutLabels);
    }
    check_template("selector.name", selector.name.as_deref().unwrap_or_default())?;
    check_template("selector.namespace", selector.namespace.as_deref().unwrap_or_default())?;
    selector.match_labels.values().try_for_each(|value| check_template("selector.matchLabels", value))
}

fn check_template(field: &'static str, text: &str) -> Result<(), Problem> {
    template::check(text).map_err(|error| Problem::Template(field, error))
}

pub fn http_url(text: &str) -> Result<Url, UrlError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(UrlError::NotHttp)?;
    if url.username().is_empty() && url.password().is_none() { Ok(url) } else { Err(UrlError::HasLogin) }
}

fn remote(source: &RemoteSource, author: Author) -> Result<Remote, Problem> {
    if source.type_.zip(source.protocol).is_some_and(|(type_, protocol)| type_ != protocol) {
        return Err(Problem::ProtocolDiffers);
    }
    let address = address(source)?;
    let cache_for = source.cache_for.if_set().unwrap_or(DEFAULT_CACHE_FOR);
    if cache_for < SHORTEST_CACHE_FOR {
        return Err(Problem::CacheTooShort);
    }
    let token = source.auth.as_ref().map(|auth| token(auth, author)).transpose()?;
    let namespace = non_empty(source.namespace.as_ref()).map(str::to_owned);
    Ok(Remote { address, namespace, cache_for, token })
}

fn address(source: &RemoteSource) -> Result<Address, Problem> {
    if let Some(endpoint) = non_empty(source.endpoint.as_ref()) {
        if endpoint.contains("{{") {
            check_template("source.endpoint", endpoint)?;
        } else {
            http_url(endpoint).map_err(|error| Problem::Url("source.endpoint", error))?;
        }
        return Ok(Address::Endpoint(endpoint.to_owned()));
    }
    let host = non_empty(source.host.as_ref()).ok_or(Problem::NoAddress)?;
    if host.contains("{{") {
        return Err(Problem::HostIsTemplate);
    }
    let url = http_url(host).map_err(|error| Problem::Url("source.host", error))?;
    Ok(Address::Host(url, source.type_.or(source.protocol).unwrap_or(EndpointType::Cr)))
}

fn token(auth: &RemoteAuth, author: Author) -> Result<Token, Problem> {
    match (non_empty(auth.token.as_ref()), &auth.secret_ref) {
        (None, Some(secret)) => Ok(Token::Secret(secret.clone())),
        (Some(token), None) => match token.strip_prefix('$') {
            Some(_) if author == Author::Tenant => Err(Problem::TenantVariable),
            Some(name) => Ok(Token::Variable(name.trim_matches(['{', '}']).to_owned())),
            None => Ok(Token::Given(token.to_owned().into())),
        },
        _ => Err(Problem::AuthChoice),
    }
}
