//! The inventory's own words for why it refused a request.

use std::time::Duration;

use fleet_model::config::Secret;
use fleet_resources::text::clip;
use reqwest::Response;
use serde_json::Value;

const MAX_BODY_BYTES: usize = 16 << 10;
/// The status is known by then, and a slow body must not turn it into a timeout.
const PATIENCE: Duration = Duration::from_secs(2);
/// Where Django, GraphQL and most others put it. The rest of a body may be an echo of the request.
const PLACES: [&str; 4] = ["/detail", "/errors/0/message", "/message", "/error"];

pub async fn reason(response: Response, secrets: &[Secret]) -> Option<String> {
    if !response.status().is_client_error() {
        return None;
    }
    let body = tokio::time::timeout(PATIENCE, small_body(response)).await.ok()??;
    let body: Value = serde_json::from_slice(&body).ok()?;
    let text = PLACES.iter().find_map(|place| body.pointer(place)?.as_str())?;
    let masked = secrets.iter().fold(text.to_owned(), |text, secret| secret.remove_from(&text));
    Some(clip(&masked, 200))
}

async fn small_body(mut response: Response) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return None;
        }
    }
    Some(body)
}
