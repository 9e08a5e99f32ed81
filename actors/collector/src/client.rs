//! The collector's REST API.
//!
//! Its replies hold passwords. The only text of a reply that gets into an error is the reason of a refusal,
//! with the secrets of the request masked.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use fleet_model::{config::Secret, mask::secrets_in, pod::Access};
use fleet_resources::text::{causes, clip};
use futures::Stream;
use prost::bytes::Bytes;
use reqwest::{
    RequestBuilder, StatusCode,
    header::{ACCEPT, CONNECTION},
};
use serde::{Deserialize, Serialize};

use crate::{
    Config, Counters, Observation, PluginEvent, Request, counters, hold,
    observation::RunningTargets,
    plugin_events,
    replies::{self, Parsed, StreamStates},
    stale_states, tls,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The largest call, an apply of a full pod, takes a tenth of a second.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// A pod with 100,000 targets answers with 40 MB.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// A larger reply is parsed on another thread, so that it does not hold up other actors.
const LARGE_REPLY_BYTES: usize = 512 << 10;

const CONFIG: &str = "api/v1/config";
const APPLY: &str = "api/v1/config/apply";
const POST_TARGET: &str = "api/v1/config/targets";
const OUTPUTS: &str = "api/v1/config/outputs";
const TARGETS: &str = "api/v1/targets";
const SUBSCRIPTIONS: &str = "api/v1/subscriptions";
const METRICS: &str = "metrics";

#[derive(Clone, Debug, thiserror::Error)]
pub enum ClientError {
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

/// A client for one running collector.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Arc<str>,
    counters: Arc<Counters>,
    stored: Parsed<Config>,
    running: Parsed<RunningTargets>,
}

impl Client {
    pub fn new(address: SocketAddr, access: Option<&Access>) -> Result<Self, ClientError> {
        // The requests carry passwords, so they never take a detour. Compression would cost the collector CPU time
        // at each poll.
        let builder = reqwest::Client::builder()
            .no_proxy()
            .no_gzip()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        let tls = access.map(tls::client_config).transpose().map_err(|error| ClientError::Tls(causes(&error)))?;
        let (scheme, builder) = match tls {
            Some(tls) => ("https", builder.tls_backend_preconfigured(tls)),
            None => ("http", builder.tls_certs_only([])),
        };
        Ok(Self {
            http: builder.build().map_err(|error| ClientError::Tls(causes(&error)))?,
            base: format!("{scheme}://{address}").into(),
            counters: Arc::default(),
            stored: Parsed::default(),
            running: Parsed::default(),
        })
    }

    pub async fn observe(&mut self, with_open_streams: bool) -> Result<Observation, ClientError> {
        // A collector that answers can be managed without its counters, and without its list of open streams.
        let counters_error = match self.read_counters().await {
            Ok(counters) => {
                self.counters = counters.into();
                None
            }
            Err(error @ ClientError::Unreachable(_)) => return Err(error),
            Err(error) => Some(error),
        };

        let text = call(CONFIG, self.get(CONFIG)).await?;
        let last = self.stored.clone();
        self.stored = parse(CONFIG, text, move |text| replies::stored(&text, last).ok()).await?;

        let states = if with_open_streams { self.read_stream_states().await.ok() } else { None };
        let open_streams = states.map(replies::open_streams).map(Arc::new);

        let running = self.read_running().await?;
        Ok(Observation {
            stored: Arc::clone(&self.stored.value),
            running,
            counters: Arc::clone(&self.counters),
            counters_error,
            open_streams,
        })
    }

    async fn read_counters(&self) -> Result<Counters, ClientError> {
        let text = call(METRICS, self.get(METRICS).header(ACCEPT, counters::FORMAT)).await?;
        parse(METRICS, text, |text| Counters::decode(text).ok()).await
    }

    async fn read_running(&mut self) -> Result<Arc<RunningTargets>, ClientError> {
        // A connection keeps a buffer as large as its largest reply, so each poll closes its own.
        let text = call(TARGETS, self.get(TARGETS).header(CONNECTION, "close")).await?;
        let at_last_poll = Arc::clone(&self.running.value);
        let stored = self.stored.clone();
        let last = self.running.clone();
        self.running = parse(TARGETS, text, move |text| replies::running(&text, &stored, last).ok()).await?;

        // The correction is kept with the reply, so a pod that says the same again is not asked again.
        if stale_states::are_likely(&self.running.value, &at_last_poll, &self.counters)
            && let Ok(live) = self.read_stream_states().await
        {
            stale_states::correct(&mut self.running.value, live);
        }
        Ok(Arc::clone(&self.running.value))
    }

    async fn read_stream_states(&self) -> Result<StreamStates, ClientError> {
        let text = call(SUBSCRIPTIONS, self.get(SUBSCRIPTIONS)).await?;
        parse(SUBSCRIPTIONS, text, |text| replies::stream_states(&text).ok()).await
    }

    pub async fn send(&self, request: &Request) -> Result<(), ClientError> {
        match request {
            Request::Apply(body) => self.post(APPLY, body).await,
            Request::PostTarget(target) => self.post(POST_TARGET, target).await,
            Request::Pause(duration) => {
                tokio::time::sleep(*duration).await;
                Ok(())
            }
        }
    }

    /// Keeps the pod's `preStop` hook waiting for another [`HOLD_TIME`](crate::HOLD_TIME).
    pub async fn renew_hold(&self) -> Result<(), ClientError> {
        self.post(OUTPUTS, &hold::output()).await?;
        call(OUTPUTS, self.http.delete(format!("{}/{OUTPUTS}/{}", self.base, hold::OUTPUT))).await.map(drop)
    }

    /// The state of each output and input, and every change of it. Keep this stream for as long as the collector runs.
    pub fn plugin_events(&self) -> impl Stream<Item = PluginEvent> + use<> {
        let follow = |kind| {
            let url = format!("{}/api/v1/sse/{kind}?store=state", self.base);
            Box::pin(plugin_events::follow(self.http.clone(), url))
        };
        futures::stream::select(follow("outputs"), follow("inputs"))
    }

    fn get(&self, route: &str) -> RequestBuilder {
        self.http.get(format!("{}/{route}", self.base))
    }

    async fn post(&self, route: &'static str, body: &impl Serialize) -> Result<(), ClientError> {
        match call(route, self.http.post(format!("{}/{route}", self.base)).json(body)).await {
            Err(ClientError::Refused { route, status, reason }) => {
                let secrets = secrets_in(&serde_json::json!(body)).into_iter().map(Secret::from);
                let reason = secrets.fold(reason, |reason, secret| secret.remove_from(&reason));
                Err(ClientError::Refused { route, status, reason: clip(&reason, 300) })
            }
            other => other.map(drop),
        }
    }
}

async fn call(route: &'static str, request: RequestBuilder) -> Result<Bytes, ClientError> {
    #[derive(Default, Deserialize)]
    struct Refusal {
        errors: Vec<String>,
    }
    let unreachable = |error: reqwest::Error| ClientError::Unreachable(causes(&error.without_url()));
    let mut response = request.timeout(CALL_TIMEOUT).send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(ClientError::TooLarge(route));
        }
        body.extend_from_slice(&chunk);
    }
    if response.status().is_success() {
        return Ok(body.into());
    }
    // A failed read might quote anything that the collector stores, and there is no request to mask it by.
    let refusal = serde_json::from_slice::<Refusal>(&body).ok().filter(|_| [APPLY, POST_TARGET].contains(&route));
    let reason = refusal.map_or_else(|| "no reason".to_owned(), |refusal| refusal.errors.join("; "));
    Err(ClientError::Refused { route, status: response.status(), reason })
}

async fn parse<T: Send + 'static>(
    route: &'static str,
    text: Bytes,
    read: impl FnOnce(Bytes) -> Option<T> + Send + 'static,
) -> Result<T, ClientError> {
    let parsed = if text.len() > LARGE_REPLY_BYTES {
        tokio::task::spawn_blocking(move || read(text)).await.ok().flatten()
    } else {
        read(text)
    };
    parsed.ok_or(ClientError::Unexpected(route))
}
