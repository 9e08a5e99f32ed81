//! From one page to the next.

use reqwest::Url;
use serde_json::{Value, json};

use super::Request;
use crate::failure::SpecError;

/// All that tells one page's request from another's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    pub url: Url,
    pub body: String,
}

impl Cursor {
    pub fn first(request: &Request) -> Self {
        Self { url: request.url.clone(), body: request.body.clone() }
    }

    /// `link` is from the `Link` header, and wins over `next`, from `nextField`.
    pub fn next(&self, request: &Request, link: Option<Url>, next: &Value) -> Result<Option<Self>, SpecError> {
        let mut cursor = Self::first(request);
        let pagination = &request.pagination;
        // A token may start with a slash too, so text is a relative URL only where no token is expected.
        let expects_token = pagination.body_field.is_some() || pagination.request_param.is_some();
        let as_url = || {
            let text = next.as_str()?;
            let is_relative = !expects_token && (text.starts_with(['/', '.']) || text.contains('?'));
            let url = if is_relative { self.url.join(text) } else { Url::parse(text) };
            url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        };
        // Behind a proxy the scheme, host and port are often wrong, so only the path and query are used.
        if let Some(url) = link.or_else(as_url) {
            cursor.url.set_path(url.path());
            cursor.url.set_query(url.query());
        } else if next.is_null() {
            return Ok(None);
        } else if let Some(field) = &pagination.body_field {
            cursor.body = with_field(&cursor.body, field, next).ok_or(SpecError::BodyField)?;
        } else if let Some(parameter) = &pagination.request_param {
            let others = request.url.query_pairs().filter(|(name, _)| name != parameter);
            let token = next.as_str().map_or_else(|| next.to_string(), str::to_owned);
            cursor.url.query_pairs_mut().clear().extend_pairs(others).append_pair(parameter, &token);
        } else {
            return Err(SpecError::NoPlaceForToken);
        }
        Ok(Some(cursor))
    }
}

fn with_field(body: &str, path: &str, value: &Value) -> Option<String> {
    let mut body: Value = serde_json::from_str(body).ok()?;
    let mut field = &mut body;
    for key in path.split('.') {
        field = field.as_object_mut()?.entry(key).or_insert(json!({}));
    }
    *field = value.clone();
    Some(body.to_string())
}
