//! The collector's REST API. Its replies hold passwords, so no error here quotes a reply's data.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use fleet_resources::text::{causes, clip};
use futures::Stream;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Action, Config, Flows, Key, Observation, Plugin, Running, Step, Subscription, Target,
    plugin_states::{self, PluginState},
};

/// The collector refuses targets when there is no subscription at all, so this one fills in.
pub(crate) const UNUSED: &str = "_unused";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The largest call, an apply of a full pod, takes a tenth of a second.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// A pod with 100,000 targets answers with 40 MB.
const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the collector does not answer: {0}")]
    Unreachable(String),
    #[error("the collector refused {route} with {status}: {reason}")]
    Refused { route: &'static str, status: StatusCode, reason: String },
    #[error("the reply to {0} is not what gNMIc 0.47 gives")]
    Unexpected(&'static str),
    #[error("the reply to {0} is larger than {MAX_REPLY_BYTES} bytes")]
    TooLarge(&'static str),
}

/// A client for collectors. It never takes a detour, since its requests carry passwords.
pub fn http_client() -> reqwest::Result<Client> {
    Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .connect_timeout(CONNECT_TIMEOUT)
        .build()
}

/// One running collector.
#[derive(Clone)]
pub struct Collector {
    client: Client,
    address: SocketAddr,
    /// The last stored configuration and the hash of its text. At rest it is not parsed again.
    stored: Option<(u64, Arc<Config>)>,
}

/// `GET /config`, which leaves out the kinds that it has none of.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Store {
    targets: BTreeMap<Key, Target>,
    subscriptions: BTreeMap<Key, Subscription>,
    outputs: BTreeMap<Key, Plugin>,
    inputs: BTreeMap<Key, Plugin>,
    processors: BTreeMap<Key, Plugin>,
}

impl Collector {
    pub fn new(client: Client, address: SocketAddr) -> Self {
        Self { client, address, stored: None }
    }

    pub async fn observe(&mut self) -> Result<Observation, Error> {
        let text = self.get("config").await?;
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let stored = match &self.stored {
            Some((hash, stored)) if *hash == hasher.finish() => Arc::clone(stored),
            _ => {
                let Store { targets, mut subscriptions, outputs, inputs, processors } = parse("config", text).await?;
                subscriptions.remove(UNUSED);
                Arc::new(Config { targets, flows: Flows { subscriptions, outputs, inputs, processors } })
            }
        };
        self.stored = Some((hasher.finish(), Arc::clone(&stored)));
        let running: Vec<Running> = parse("targets", self.get("targets").await?).await?;
        Ok(Observation { stored, running: running.into_iter().map(|target| (target.name.clone(), target)).collect() })
    }

    pub async fn take(&self, step: Step) -> Result<(), Error> {
        match step.action {
            Action::Apply(config) => self.post("config/apply", &acceptable(config)).await?,
            Action::Post(targets) | Action::Dial(targets) => {
                for target in &targets {
                    self.post("config/targets", target).await?;
                }
            }
        }
        tokio::time::sleep(step.pause).await;
        Ok(())
    }

    /// The state of each output and input, and every change of it. Keep it for the collector's life.
    pub fn plugin_states(&self) -> impl Stream<Item = PluginState> + use<> {
        let follow =
            |kind| Box::pin(plugin_states::follow(self.client.clone(), self.url(&format!("sse/{kind}?store=state"))));
        futures::stream::select(follow("outputs"), follow("inputs"))
    }

    async fn get(&self, route: &'static str) -> Result<Vec<u8>, Error> {
        call(route, self.client.get(self.url(route))).await
    }

    async fn post(&self, route: &'static str, body: &impl serde::Serialize) -> Result<(), Error> {
        call(route, self.client.post(self.url(route)).json(body)).await.map(drop)
    }

    fn url(&self, route: &str) -> String {
        format!("http://{}/api/v1/{route}", self.address)
    }
}

/// Makes a configuration that lies between two good ones pass the collector's own checks.
fn acceptable(mut config: Config) -> Config {
    let Flows { subscriptions, outputs, inputs, .. } = &mut config.flows;
    if subscriptions.is_empty() && !config.targets.is_empty() {
        let unused = Subscription {
            name: UNUSED.to_owned(),
            paths: vec!["/".to_owned()],
            mode: Subscription::ONCE.to_owned(),
            outputs: vec![UNUSED.into()],
            ..Subscription::default()
        };
        subscriptions.insert(UNUSED.into(), unused);
    }
    if outputs.is_empty() {
        inputs.clear();
    }
    config
}

async fn call(route: &'static str, request: RequestBuilder) -> Result<Vec<u8>, Error> {
    #[derive(Deserialize)]
    struct Refusal {
        errors: Vec<String>,
    }
    let unreachable = |error: reqwest::Error| Error::Unreachable(causes(&error.without_url()));
    let mut response = request.timeout(CALL_TIMEOUT).send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(Error::TooLarge(route));
        }
        body.extend_from_slice(&chunk);
    }
    if response.status().is_success() {
        return Ok(body);
    }
    let reason =
        serde_json::from_slice(&body).map_or_else(|_| "no reason".to_owned(), |it: Refusal| it.errors.join("; "));
    Err(Error::Refused { route, status: response.status(), reason: clip(&reason, 300) })
}

/// Parses off the caller's thread: a full pod's reply takes milliseconds.
async fn parse<T: DeserializeOwned + Send + 'static>(route: &'static str, text: Vec<u8>) -> Result<T, Error> {
    let parsed = tokio::task::spawn_blocking(move || serde_json::from_slice(&text).ok()).await;
    parsed.ok().flatten().ok_or(Error::Unexpected(route))
}
