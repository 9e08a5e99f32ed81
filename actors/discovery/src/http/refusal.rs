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
    let whole = PLACES.iter().find_map(|place| Some(body.pointer(place)?.as_str()?.to_owned()));
    let text = whole.or_else(|| first_field_error(&body))?;
    let masked = secrets.iter().fold(text, |text, secret| secret.remove_from(&text));
    Some(clip(&masked, 200))
}

/// Django refuses a query's filter with a list of messages under the filter's name.
fn first_field_error(body: &Value) -> Option<String> {
    let fields = body.as_object().filter(|fields| fields.values().all(Value::is_array))?;
    fields.iter().find_map(|(field, messages)| Some(format!("{field}: {}", messages.get(0)?.as_str()?)))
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
