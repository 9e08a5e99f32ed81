//! Reads an inventory over HTTP, one page at a time.
//!
//! Every request goes to the configured origin, whatever a reply says, so credentials go nowhere
//! else. No error quotes a URL, whose query may hold a secret.

mod link;
mod paging;
mod refusal;
mod request;

use std::{collections::HashSet, hash::BuildHasher, sync::Arc, time::Duration};

use fleet_resources::text::causes;
use k8s_openapi::jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{
    Client, Url,
    header::{HeaderMap, LINK, RETRY_AFTER},
};

use self::paging::Cursor;
pub use self::request::Request;
use crate::{
    Inventory, Mapper,
    budget::Budget,
    failure::{Failure, HttpError, Locate},
    inventory::{Capacity, Device, Incomplete},
    mapping::Page,
};

/// After decompression.
const MAX_PAGE_BYTES: usize = 64 << 20;

pub async fn read_all_pages(
    request: &Arc<Request>,
    mapper: &Arc<Mapper>,
    budget: &Budget,
) -> Result<Inventory, Failure> {
    let client = {
        let request = Arc::clone(request);
        // Building a client reads the system's CAs from disk.
        budget.run_blocking(move || request.client()).await?
    };
    let capacity = mapper.capacity;
    let mut pages = Pages::default();
    let mut visited = HashSet::new();
    let mut cursor = Cursor::first(request);
    loop {
        let number = pages.inventory.pages + 1;
        let read_page = async {
            let (body, link) = budget.before_deadline(fetch(&client, request, &cursor)).await?;
            let mapper = Arc::clone(mapper);
            let deadline = budget.deadline.into_std();
            let needs_next_field = link.is_none();
            let page = budget.run_blocking(move || mapper.map(&body, number, needs_next_field, deadline)).await?;
            let next = cursor.next(request, link, &page.next)?;
            pages.add(page, capacity)?;
            Ok(next)
        };
        let next = read_page.await.map_err(|failure: Failure| failure.at(format_args!("page {number}")))?;
        visited.insert(cursor);
        let cause = match next {
            None => return Ok(pages.inventory),
            Some(next) if visited.contains(&next) => Incomplete::PageLoop(number),
            Some(_) if number >= request.pagination.max_pages => Incomplete::MaxPages(number),
            Some(next) => {
                cursor = next;
                continue;
            }
        };
        return Ok(Inventory { incomplete: Some(cause), ..pages.inventory });
    }
}

/// The pages that have been read so far.
#[derive(Default)]
struct Pages {
    inventory: Inventory,
    /// The size of the whole list, as the first page gave it.
    total: Option<i128>,
    /// A hash of each device's name and address.
    seen: HashSet<u64>,
}

impl Pages {
    /// Offset paging skips rows when the list changes under it. A new total or a repeated device shows that it did.
    fn add(&mut self, mut page: Page, capacity: Capacity) -> Result<(), Failure> {
        let hash = |device: &Device| self.seen.hasher().hash_one((&device.name, &device.address));
        let devices: Vec<_> = page.inventory.devices.iter().map(hash).collect();
        if self.inventory.pages == 0 {
            // Some inventories count the page, not the list.
            let items = i128::try_from(page.inventory.devices.len() + page.inventory.rejects.len()).ok();
            self.total = page.count.filter(|_| page.count != items);
        }
        let total_changed = self.total.zip(page.count).is_some_and(|(before, now)| before != now);
        if total_changed || devices.iter().any(|device| self.seen.contains(device)) {
            page.inventory.incomplete.get_or_insert(Incomplete::Shifted);
        }
        self.seen.extend(devices);
        self.inventory.add(page.inventory, capacity)
    }
}

/// A page's body, and where its `Link` header says the next one is.
async fn fetch(client: &Client, request: &Request, cursor: &Cursor) -> Result<(Vec<u8>, Option<Url>), Failure> {
    let failed = |error: reqwest::Error| HttpError::Transport(causes(&error.without_url()));
    let mut response = request.build(client, &cursor.url, &cursor.body).send().await.map_err(failed)?;
    let status = response.status();
    if !status.is_success() {
        let retry_after = retry_after(response.headers(), Timestamp::now());
        let reason = refusal::reason(response, &request.secrets()).await;
        return Err(HttpError::Status { status, reason, retry_after }.into());
    }
    let mut links = response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let link = links.find_map(link::next).map(|link| response.url().join(link));
    let link = link.transpose().map_err(|_| HttpError::BadLink)?;
    let announced = response.content_length().and_then(|length| usize::try_from(length).ok());
    let mut body = Vec::with_capacity(announced.unwrap_or_default().min(MAX_PAGE_BYTES));
    while let Some(chunk) = response.chunk().await.map_err(|error| failed(error).at("the reply is cut off"))? {
        if body.len() + chunk.len() > MAX_PAGE_BYTES {
            return Err(HttpError::TooLarge { mebibytes: MAX_PAGE_BYTES >> 20 }.into());
        }
        body.extend_from_slice(&chunk);
    }
    Ok((body, link))
}

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(now).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text: &str| {
            retry_after(&[(RETRY_AFTER, text.parse().unwrap())].into_iter().collect(), Timestamp::UNIX_EPOCH)
        };
        assert_eq!(read("120"), Some(Duration::from_mins(2)));
        assert_eq!(read("Thu, 01 Jan 1970 00:02:00 GMT"), Some(Duration::from_mins(2)));
        assert_eq!(read("soon"), None);
    }
}
