//! Asks other sites. Renderers that ask for the same URL with the same token share one poll.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    rc::{Rc, Weak},
    sync::Arc,
    time::Duration,
};

use fleet_model::{RetryDelay, config::Secret, mail::Wake};
use fleet_resources::{ObjectId, ObjectKey, text::causes};
use fleet_supervision::Address;
use fleet_watcher::Unreadable;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{Instant, timeout_at},
};
use url::Url;

use crate::view::Unwatched;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct Question {
    pub url: Url,
    /// Empty for none.
    pub token: Secret,
    pub cache_for: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Waiting,
    /// From another site, null means that there is no such object.
    Value(Arc<Value>),
    Outage(Outage),
}

/// Why a read has no answer. An object that does not exist is an answer, not an outage.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Outage {
    #[error(transparent)]
    Unwatched(#[from] Unwatched),
    #[error("{0} not found")]
    SecretMissing(ObjectKey),
    #[error("{0} cannot be read: {1}")]
    SecretUnreadable(ObjectKey, Unreadable),
    #[error("{secret} has no text under the key {key:?}")]
    NoToken { secret: ObjectKey, key: String },
    /// The HTTP client could not be built. The text is its own.
    #[error("{0}")]
    NoClient(String),
    #[error("{origin} {error}")]
    Site { origin: String, error: FetchError },
    #[error("only a running operator reads from other sites")]
    Offline,
}

/// Each message follows the site's origin, and quotes nothing of the reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    #[error("does not answer: {0}")]
    Transport(String),
    #[error("answered with more than {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("has more such objects than it lists")]
    Truncated,
    #[error("answered with something else than a JSON object")]
    NotJson,
    #[error("does not serve that entry under /katalog")]
    UnknownEntry,
    #[error("answered {0}")]
    Status(StatusCode),
}

/// The client follows no redirect, which could lead where the catalogue file does not allow.
pub fn client() -> reqwest::ClientBuilder {
    Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT)
}

/// What a poll's task shares with its listeners.
struct PollState {
    answer: RefCell<Answer>,
    /// Each listener, with the age at which it wants the answer renewed.
    listeners: RefCell<BTreeMap<ObjectId, (Duration, Address<Wake>)>>,
    listeners_changed: Notify,
}

impl PollState {
    /// The shortest interval that a listener asks for, and at most `longest`.
    fn interval(&self, longest: Duration) -> Duration {
        self.listeners.borrow().values().map(|(cache_for, _)| *cache_for).fold(longest, Duration::min)
    }
}

/// Polls for as long as anyone holds it.
pub struct Poll {
    state: Rc<PollState>,
    task: JoinHandle<()>,
}

impl Drop for Poll {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Default)]
pub struct Polls {
    /// Made on first use, since that reads the system's CAs.
    client: std::cell::OnceCell<Result<Client, Outage>>,
    running: RefCell<HashMap<(Url, Secret), Weak<Poll>>>,
}

/// Keeps alive the polls that one renderer uses, and has them wake it.
pub struct Listener {
    id: ObjectId,
    address: Address<Wake>,
    polls: Vec<Rc<Poll>>,
}

impl Polls {
    fn join(&self, Question { url, token, .. }: Question) -> Result<Rc<Poll>, Outage> {
        let mut running = self.running.borrow_mut();
        let key = (url, token);
        if let Some(poll) = running.get(&key).and_then(Weak::upgrade) {
            return Ok(poll);
        }
        let client = self.client.get_or_init(build_client).clone()?;
        let state = Rc::new(PollState {
            answer: Answer::Waiting.into(),
            listeners: RefCell::default(),
            listeners_changed: Notify::new(),
        });
        let task = actix::spawn(keep_asking(client, key.clone(), Rc::clone(&state)));
        let poll = Rc::new(Poll { state, task });
        running.retain(|_, poll| poll.strong_count() > 0);
        running.insert(key, Rc::downgrade(&poll));
        Ok(poll)
    }
}

fn build_client() -> Result<Client, Outage> {
    // Without any system CA, plain HTTP must still work.
    let built = client().build().or_else(|_| client().tls_certs_only([]).build());
    built.map_err(|error| Outage::NoClient(causes(&error)))
}

impl Listener {
    pub fn new(id: ObjectId, address: Address<Wake>) -> Self {
        Self { id, address, polls: Vec::new() }
    }

    /// Runs one rendering, and from then on listens to just the polls that it asked.
    pub fn during<R>(&mut self, polls: &Polls, render: impl FnOnce(&mut dyn FnMut(Question) -> Answer) -> R) -> R {
        let mut asked = Vec::new();
        let result = render(&mut |question: Question| {
            let cache_for = question.cache_for;
            polls.join(question).map_or_else(Answer::Outage, |poll| {
                let answer = poll.state.answer.borrow().clone();
                asked.push((poll, cache_for));
                answer
            })
        });
        self.leave();
        for (poll, cache_for) in &asked {
            let mut listeners = poll.state.listeners.borrow_mut();
            let (age, _) = listeners.entry(self.id.clone()).or_insert((*cache_for, self.address.clone()));
            *age = (*age).min(*cache_for);
            poll.state.listeners_changed.notify_one();
        }
        self.polls = asked.into_iter().map(|(poll, _)| poll).collect();
        result
    }

    fn leave(&self) {
        for poll in &self.polls {
            poll.state.listeners.borrow_mut().remove(&self.id);
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.leave();
    }
}

async fn keep_asking(client: Client, (url, token): (Url, Secret), state: Rc<PollState>) {
    let mut retry = RetryDelay::jittered(Duration::from_secs(1), Duration::from_mins(1));
    loop {
        let (answer, longest) = match fetch(&client, &url, &token).await {
            Ok(value) => {
                retry.reset();
                (Answer::Value(value.into()), Duration::from_hours(24))
            }
            Err(error) => {
                let origin = url.origin().ascii_serialization();
                (Answer::Outage(Outage::Site { origin, error }), retry.advance())
            }
        };
        let previous = state.answer.replace(answer.clone());
        if previous != answer {
            for (_, address) in state.listeners.borrow().values() {
                address.send(Wake);
            }
        }
        wait_until_due(&state, longest).await;
    }
}

/// The due time is worked out again whenever the listeners change, since a new one may want a shorter interval.
async fn wait_until_due(state: &PollState, longest: Duration) {
    let answered = Instant::now();
    let due = || answered + state.interval(longest);
    loop {
        let timed_out = timeout_at(due(), state.listeners_changed.notified()).await.is_err();
        if timed_out || Instant::now() >= due() {
            return;
        }
    }
}

async fn fetch(client: &Client, url: &Url, token: &Secret) -> Result<Value, FetchError> {
    let failed = |error: reqwest::Error| FetchError::Transport(causes(&error.without_url()));
    let mut request = client.get(url.clone());
    if !token.is_empty() {
        request = request.bearer_auth(token.reveal());
    }
    let mut response = request.send().await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(FetchError::TooLarge);
        }
    }
    interpret(response.status(), &body)
}

fn interpret(status: StatusCode, body: &[u8]) -> Result<Value, FetchError> {
    let without_byte_order_mark = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let json = serde_json::from_slice(without_byte_order_mark).ok().filter(Value::is_object);
    match (status, json) {
        (StatusCode::OK, Some(json)) if json["truncated"] == true => Err(FetchError::Truncated),
        (StatusCode::OK, Some(json)) => Ok(json),
        (StatusCode::OK, None) => Err(FetchError::NotJson),
        // A site that reports bad health answers 503, and that report is the value.
        (StatusCode::SERVICE_UNAVAILABLE, Some(json)) if json["state"].is_string() => Ok(json),
        (StatusCode::NOT_FOUND, Some(json)) if json["entries"].is_array() => Err(FetchError::UnknownEntry),
        // A 404 with a page comes from a proxy or from a tunnel that is down, so it does not mean "not found".
        (StatusCode::NOT_FOUND, json) if json.is_some() || body.is_empty() => Ok(Value::Null),
        _ => Err(FetchError::Status(status)),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(200, "\u{feff}{}", Some("{}"))]
    #[case(200, "<html>", None)]
    #[case(200, r#"{"truncated":true}"#, None)]
    #[case(404, r#"{"error":"not found"}"#, Some("null"))]
    #[case(404, "The endpoint is offline", None)]
    #[case(404, r#"{"entries":[]}"#, None)]
    #[case(401, "{}", None)]
    #[case(503, r#"{"error":"starting"}"#, None)]
    #[case(503, r#"{"state":"degraded"}"#, Some(r#"{"state":"degraded"}"#))]
    fn only_the_sites_own_word_counts_as_absence(#[case] status: u16, #[case] body: &str, #[case] value: Option<&str>) {
        let found = interpret(StatusCode::from_u16(status).unwrap(), body.as_bytes());
        assert_eq!(found.ok().map(|value| value.to_string()).as_deref(), value);
    }
}
