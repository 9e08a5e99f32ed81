//! Whether outputs and inputs started, which only the collector's event streams tell.
//!
//! Closing such a stream while it replays the current state can crash the collector, so each is opened once
//! and kept for as long as the collector runs.

use std::time::Duration;

use eventsource_stream::Eventsource;
use fleet_model::{PluginKey, health::TargetPhase};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::Deserialize;

/// The collector sends a keepalive every 15 s.
const SILENCE: Duration = Duration::from_secs(45);
const REOPEN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PluginEvent {
    Running(PluginKey),
    /// The text is the collector's, and may quote the plugin's secrets.
    Failed(PluginKey, String),
    Closing(PluginKey),
    Closed(PluginKey),
}

/// This stream never ends. A broken connection is opened again, and then replays the state.
pub fn follow(client: reqwest::Client, url: String) -> impl Stream<Item = PluginEvent> {
    let one_connection = move || {
        let chunks = stream::once(client.get(&url).send()).map_ok(reqwest::Response::bytes_stream).try_flatten();
        let chunks = stream::unfold(Box::pin(chunks), async |mut chunks| {
            let chunk = tokio::time::timeout(SILENCE, chunks.try_next()).await.ok()?.ok()??;
            Some((Ok::<_, std::convert::Infallible>(chunk), chunks))
        });
        let events = chunks.eventsource().filter_map(async |event| parse(&event.ok()?.data));
        events.chain(stream::once(tokio::time::sleep(REOPEN)).filter_map(async |()| None))
    };
    stream::repeat_with(one_connection).flatten()
}

fn parse(data: &str) -> Option<PluginEvent> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Event {
        name: PluginKey,
        #[serde(rename = "event-type")]
        kind: String,
        object: State,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct State {
        state: TargetPhase,
        #[serde(default)]
        failed_reason: String,
    }
    let Event { name, kind, object } = serde_json::from_str(data).ok()?;
    match object.state {
        _ if kind == "delete" => Some(PluginEvent::Closed(name)),
        TargetPhase::Stopped => Some(PluginEvent::Closed(name)),
        TargetPhase::Stopping => Some(PluginEvent::Closing(name)),
        TargetPhase::Failed => Some(PluginEvent::Failed(name, object.failed_reason)),
        TargetPhase::Running => Some(PluginEvent::Running(name)),
        TargetPhase::Starting => None,
    }
}
