//! The collector's REST API. Its replies hold passwords, so no error here quotes a reply's data.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use fleet_resources::text::{causes, clip};
use futures::Stream;
use reqwest::{Client, RequestBuilder, StatusCode, header::CONNECTION};
use serde::{Deserialize, Serialize};

use crate::{
    Access, Action, Config, Flows, Key, Observation, Running, Step, Subscription, Target,
    plugin_states::{self, PluginState},
    replies::{self, Last},
    tunnel::Matches,
};

/// The collector refuses targets when there is no subscription at all, so this one fills in.
pub(crate) const UNUSED: &str = "_unused";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The largest call, an apply of a full pod, takes a tenth of a second.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// The collector applies changed matches to its guests in the background.
const MATCH_PAUSE: Duration = Duration::from_millis(200);
/// A pod with 100,000 targets answers with 40 MB.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// A larger one is parsed on another thread. For all of them, that would cost a heap for each pod.
const LARGE_REPLY_BYTES: usize = 512 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the collector does not answer: {0}")]
    Unreachable(String),
    #[error("cannot set up TLS for the collector: {0}")]
    Tls(String),
    #[error("the collector refused {route} with {status}: {reason}")]
    Refused { route: &'static str, status: StatusCode, reason: String },
    #[error("the reply to {0} is not what gNMIc 0.47 gives")]
    Unexpected(&'static str),
    #[error("the reply to {0} is larger than {MAX_REPLY_BYTES} bytes")]
    TooLarge(&'static str),
}

/// One running collector.
#[derive(Clone)]
pub struct Collector {
    client: Client,
    base: Arc<str>,
    stored: Last<Config>,
    running: Last<BTreeMap<Key, Running>>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Apply<'a> {
    targets: BTreeMap<&'a Key, &'a Target>,
    #[serde(flatten)]
    flows: Flows,
    tunnel_target_matches: Matches,
}

impl Collector {
    pub fn new(address: SocketAddr, access: Option<&Access>) -> Result<Self, Error> {
        // It never takes a detour, since its requests carry passwords.
        let builder =
            Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        let tls = access.map(Access::client_config).transpose().map_err(|error| Error::Tls(causes(&*error)))?;
        let (scheme, builder) = match tls {
            Some(tls) => ("https", builder.tls_backend_preconfigured(tls)),
            None => ("http", builder.tls_certs_only([])),
        };
        let client = builder.build().map_err(|error| Error::Tls(causes(&error)))?;
        Ok(Self {
            client,
            base: format!("{scheme}://{address}/api/v1").into(),
            stored: Last::default(),
            running: Last::default(),
        })
    }

    pub async fn observe(&mut self) -> Result<Observation, Error> {
        let (text, last) = (call("config", self.client.get(self.url("config"))).await?, self.stored.clone());
        self.stored = parse("config", text, move |text| replies::stored(text, last)).await?;
        self.read_running().await
    }

    /// For a pod at rest. Nearly every change shows in what it runs, so what it stores is read only then.
    pub async fn glance(&mut self) -> Result<Observation, Error> {
        let before = Arc::clone(&self.running.value);
        let observed = self.read_running().await?;
        if Arc::ptr_eq(&before, &observed.running) { Ok(observed) } else { self.observe().await }
    }

    async fn read_running(&mut self) -> Result<Observation, Error> {
        // A connection keeps a buffer as large as its largest reply, so each look ends its own.
        let text = call("targets", self.client.get(self.url("targets")).header(CONNECTION, "close")).await?;
        let (stored, last) = (self.stored.clone(), self.running.clone());
        self.running = parse("targets", text, move |text| replies::running(text, &stored, last)).await?;
        Ok(Observation { stored: Arc::clone(&self.stored.value), running: Arc::clone(&self.running.value) })
    }

    /// `stored` is what the step was decided on.
    pub async fn take(&self, step: Step, stored: &Config) -> Result<(), Error> {
        let whole = step.replaces_all();
        if whole && let Some(both) = stored.adoption() {
            self.post("config/apply", &acceptable(stored, both)).await?;
        }
        match step.action {
            Action::Apply(config) => self.replace(stored, &config).await?,
            Action::Post(targets) | Action::Dial(targets) if whole => self.replace_in_rounds(stored, targets).await?,
            Action::Post(targets) | Action::Dial(targets) => {
                for target in &targets {
                    self.post("config/targets", target).await?;
                }
            }
        }
        tokio::time::sleep(step.pause).await;
        Ok(())
    }

    /// A guest cannot be posted. A second version of a target goes in a second round.
    async fn replace_in_rounds(&self, stored: &Config, mut targets: Vec<Target>) -> Result<(), Error> {
        let mut current = stored.clone();
        loop {
            let (mut next, mut seen) = (current.clone(), BTreeSet::new());
            let round = targets.extract_if(.., |target| seen.insert(target.name.clone()));
            next.targets.extend(round.map(|target| (target.name.clone(), target)));
            self.replace(&current, &next).await?;
            if targets.is_empty() {
                return Ok(());
            }
            current = next;
            tokio::time::sleep(MATCH_PAUSE).await;
        }
    }

    async fn replace(&self, current: &Config, next: &Config) -> Result<(), Error> {
        if let Some(both) = current.bridge_to(next) {
            self.post("config/apply", &acceptable(current, both)).await?;
        }
        self.post("config/apply", &acceptable(next, next.matches())).await
    }

    /// The state of each output and input, and every change of it. Keep it for the collector's life.
    pub fn plugin_states(&self) -> impl Stream<Item = PluginState> + use<> {
        let follow =
            |kind| Box::pin(plugin_states::follow(self.client.clone(), self.url(&format!("sse/{kind}?store=state"))));
        futures::stream::select(follow("outputs"), follow("inputs"))
    }

    async fn post(&self, route: &'static str, body: &impl Serialize) -> Result<(), Error> {
        call(route, self.client.post(self.url(route)).json(body)).await.map(drop)
    }

    fn url(&self, route: &str) -> String {
        format!("{}/{route}", self.base)
    }
}

/// Makes a configuration that lies between two good ones pass the collector's own checks.
fn acceptable(config: &Config, tunnel_target_matches: Matches) -> Apply<'_> {
    let mut flows = Flows::clone(&config.flows);
    let Flows { subscriptions, outputs, inputs, .. } = &mut flows;
    if subscriptions.is_empty() && !(config.targets.is_empty() && tunnel_target_matches.is_empty()) {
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
    Apply { targets: config.plain_targets().collect(), flows, tunnel_target_matches }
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

async fn parse<T: Send + 'static>(
    route: &'static str,
    text: Vec<u8>,
    read: impl FnOnce(&[u8]) -> Option<T> + Send + 'static,
) -> Result<T, Error> {
    let parsed = if text.len() > LARGE_REPLY_BYTES {
        tokio::task::spawn_blocking(move || read(&text)).await.ok().flatten()
    } else {
        read(&text)
    };
    parsed.ok_or(Error::Unexpected(route))
}
