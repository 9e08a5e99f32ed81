//! Asks other sites. Observers that ask the same with the same token share one poll.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    rc::{Rc, Weak},
    sync::Arc,
    time::Duration,
};

use fleet_model::config::Secret;
use fleet_model::{RetryDelay, mail::Wake};
use fleet_resources::{ObjectId, text::causes};
use fleet_supervision::Address;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{Instant, timeout_at},
};
use url::Url;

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
    Outage(String),
}

/// It follows no redirect, which could lead where the catalogue file does not allow.
pub fn client() -> reqwest::ClientBuilder {
    Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT)
}

struct Shared {
    answer: RefCell<Answer>,
    listeners: RefCell<BTreeMap<ObjectId, (Duration, Address<Wake>)>>,
    hurry: Notify,
}

/// Polls for as long as anyone holds it.
pub struct Poll {
    shared: Rc<Shared>,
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
    client: std::cell::OnceCell<Result<Client, String>>,
    running: RefCell<HashMap<(Url, Secret), Weak<Poll>>>,
}

/// One Observer's share in some polls.
pub struct Listener {
    id: ObjectId,
    address: Address<Wake>,
    polls: Vec<Rc<Poll>>,
}

impl Polls {
    fn join(&self, Question { url, token, .. }: Question) -> Result<Rc<Poll>, String> {
        let (mut running, key) = (self.running.borrow_mut(), (url, token));
        if let Some(poll) = running.get(&key).and_then(Weak::upgrade) {
            return Ok(poll);
        }
        // Without any system CA, plain HTTP must still work.
        let build =
            || client().build().or_else(|_| client().tls_certs_only([]).build()).map_err(|error| causes(&error));
        let client = self.client.get_or_init(build).clone()?;
        let shared =
            Rc::new(Shared { answer: Answer::Waiting.into(), listeners: RefCell::default(), hurry: Notify::new() });
        let poll = Rc::new(Poll { task: actix::spawn(keep_asking(client, key.clone(), Rc::clone(&shared))), shared });
        running.retain(|_, poll| poll.strong_count() > 0);
        running.insert(key, Rc::downgrade(&poll));
        Ok(poll)
    }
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
                let answer = poll.shared.answer.borrow().clone();
                asked.push((poll, cache_for));
                answer
            })
        });
        self.leave();
        for (poll, cache_for) in &asked {
            let mut listeners = poll.shared.listeners.borrow_mut();
            let (age, _) = listeners.entry(self.id.clone()).or_insert((*cache_for, self.address.clone()));
            *age = (*age).min(*cache_for);
            poll.shared.hurry.notify_one();
        }
        self.polls = asked.into_iter().map(|(poll, _)| poll).collect();
        result
    }

    fn leave(&self) {
        self.polls.iter().for_each(|poll| drop(poll.shared.listeners.borrow_mut().remove(&self.id)));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.leave();
    }
}

async fn keep_asking(client: Client, (url, token): (Url, Secret), shared: Rc<Shared>) {
    let mut retry = RetryDelay::jittered(Duration::from_secs(1), Duration::from_mins(1));
    loop {
        let (answer, longest) = match fetch(&client, &url, &token).await {
            Ok(value) => {
                retry.reset();
                (Answer::Value(value.into()), Duration::from_hours(24))
            }
            Err(cause) => (Answer::Outage(format!("{} {cause}", url.origin().ascii_serialization())), retry.advance()),
        };
        if shared.answer.replace(answer.clone()) != answer {
            shared.listeners.borrow().values().for_each(|(_, address)| address.send(Wake));
        }
        let (answered, age) =
            (Instant::now(), || shared.listeners.borrow().values().fold(longest, |age, (it, _)| age.min(*it)));
        while timeout_at(answered + age(), shared.hurry.notified()).await.is_ok() && Instant::now() < answered + age() {
        }
    }
}

/// The error continues a sentence about the host, and quotes nothing of the reply.
async fn fetch(client: &Client, url: &Url, token: &Secret) -> Result<Value, String> {
    let failed = |error: reqwest::Error| format!("does not answer: {}", causes(&error.without_url()));
    let request = client.get(url.clone());
    let mut response =
        if token.is_empty() { request } else { request.bearer_auth(token.reveal()) }.send().await.map_err(failed)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(format!("answered with more than {} MiB", MAX_REPLY_BYTES >> 20));
        }
    }
    interpret(response.status(), &body)
}

fn interpret(status: StatusCode, body: &[u8]) -> Result<Value, String> {
    let json =
        serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)).ok().filter(Value::is_object);
    match (status, json) {
        (StatusCode::OK, Some(json)) if json["truncated"] == true => {
            Err("has more such objects than it lists".to_owned())
        }
        (StatusCode::OK, Some(json)) => Ok(json),
        (StatusCode::OK, None) => Err("answered with something else than a JSON object".to_owned()),
        // Bad health is an answer too.
        (StatusCode::SERVICE_UNAVAILABLE, Some(json)) if json["state"].is_string() => Ok(json),
        (StatusCode::NOT_FOUND, Some(json)) if json["entries"].is_array() => {
            Err("does not serve that entry under /katalog".to_owned())
        }
        // A proxy, or a tunnel that is down, answers 404 with a page.
        (StatusCode::NOT_FOUND, json) if json.is_some() || body.is_empty() => Ok(Value::Null),
        _ => Err(format!("answered {status}")),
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
