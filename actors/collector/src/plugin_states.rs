//! Whether outputs and inputs started, which only the collector's event streams tell.
//!
//! Closing such a stream while it replays the current state can crash the collector, so each is
//! opened once for a collector's life.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use reqwest::{Client, Response};
use serde::Deserialize;

use crate::{Key, observation::State};

/// The collector sends a keepalive every 15 s.
const SILENCE: Duration = Duration::from_secs(45);
const REOPEN: Duration = Duration::from_secs(5);
const MAX_LINE_BYTES: usize = 1 << 20;

/// An output's or input's key, and why it failed, or `None` if it runs.
pub type PluginState = (Key, Option<String>);

/// Never ends. A broken stream is opened again, and then replays the state.
pub fn follow(client: Client, url: String) -> impl Stream<Item = PluginState> {
    let chunks = stream::unfold((None::<Response>, Vec::new()), move |(open, mut buffer)| {
        let request = client.get(&url).send();
        async move {
            let read = async {
                let mut response = match open {
                    Some(response) => response,
                    None => request.await.ok()?,
                };
                buffer.extend(response.chunk().await.ok()??);
                Some(response).filter(|_| buffer.len() <= MAX_LINE_BYTES)
            };
            let open = tokio::time::timeout(SILENCE, read).await.ok().flatten();
            if open.is_none() {
                buffer.clear();
                tokio::time::sleep(REOPEN).await;
            }
            let complete = buffer.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
            let states: Vec<_> = buffer[..complete].split(|byte| *byte == b'\n').filter_map(parse).collect();
            buffer.drain(..complete);
            Some((stream::iter(states), (open, buffer)))
        }
    });
    chunks.flatten()
}

fn parse(line: &[u8]) -> Option<PluginState> {
    #[derive(Deserialize)]
    struct Event {
        name: Key,
        #[serde(rename = "event-type")]
        change: String,
        object: State,
    }
    let Event { name, change, object } = serde_json::from_slice(line.strip_prefix(b"data:")?).ok()?;
    match &*object.phase {
        // A failure stands while its object is out of the collector for another try.
        _ if change == "delete" => None,
        "failed" => Some((name, Some(object.failed_reason))),
        "running" => Some((name, None)),
        _ => None,
    }
}
