//! Reads an inventory over HTTP, one page at a time.
//!
//! Every request goes to the configured origin, whatever a reply says, so credentials go nowhere
//! else. No error quotes a URL, whose query may hold a secret.

mod link;
mod paging;
mod request;

use std::{collections::HashSet, hash::BuildHasher, sync::Arc, time::Duration};

use fleet_resources::text::causes;
use k8s_openapi::jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{
    Client, Response, Url,
    header::{HeaderMap, LINK, RETRY_AFTER},
};

use self::paging::Cursor;
pub use self::request::Request;
use crate::{Failure, Inventory, Mapper, inventory::SHIFTED, source::Work};

/// After decompression.
const MAX_PAGE_BYTES: usize = 64 << 20;

pub async fn walk(request: &Arc<Request>, mapper: &Arc<Mapper>, work: &Work) -> Result<Inventory, Failure> {
    let building = Arc::clone(request);
    // This reads the system's CAs from disk.
    let client = work.run(move || building.client()).await?;
    let mut walk = Walk::default();
    let mut cursor = Cursor::first(request);
    loop {
        let number = walk.inventory.pages + 1;
        let step = async {
            let (body, link) = work.in_time(fetch(&client, request, &cursor)).await?;
            let (mapper, deadline, paged) = (Arc::clone(mapper), work.deadline.into_std(), link.is_none());
            let page = work.run(move || mapper.map(&body, number, paged, deadline)).await?;
            let next = Cursor::next(request, link, &page.next)?;
            walk.add(page)?;
            Ok(next)
        };
        let next = step.await.map_err(|failure: Failure| failure.at(format_args!("page {number}")))?;
        walk.visited.insert(cursor);
        let cause = match next {
            None => return Ok(walk.inventory),
            Some(next) if walk.visited.contains(&next) => format!("page {number} leads back to an earlier page"),
            Some(_) if number >= request.pagination.max_pages => {
                format!("there is more after pagination.maxPages, {number}")
            }
            Some(next) => {
                cursor = next;
                continue;
            }
        };
        return Ok(Inventory { incomplete: Some(cause), ..walk.inventory });
    }
}

#[derive(Default)]
struct Walk {
    inventory: Inventory,
    visited: HashSet<Cursor>,
    count: Option<i128>,
    /// A hash of each device's name and address.
    seen: HashSet<u64>,
}

impl Walk {
    /// Offset paging skips rows when the list changes under it. These are the signs of that.
    fn add(&mut self, mut page: crate::mapping::Page) -> Result<(), Failure> {
        let devices: Vec<_> = page
            .inventory
            .devices
            .iter()
            .map(|device| self.seen.hasher().hash_one((&device.name, &device.address)))
            .collect();
        // Some inventories count the page, not the list.
        let items = i128::try_from(page.inventory.devices.len() + page.inventory.rejects.len()).ok();
        let total = if self.inventory.pages == 0 { page.count.filter(|_| page.count != items) } else { self.count };
        let recounted = total.zip(page.count).is_some_and(|(before, now)| before != now);
        if recounted || devices.iter().any(|device| self.seen.contains(device)) {
            page.inventory.incomplete.get_or_insert_with(|| SHIFTED.to_owned());
        }
        self.count = total;
        self.seen.extend(devices);
        self.inventory.add(page.inventory)
    }
}

/// A page's body, and where its `Link` header says the next one is.
async fn fetch(client: &Client, request: &Request, cursor: &Cursor) -> Result<(Vec<u8>, Option<Url>), Failure> {
    let failed = |error: reqwest::Error| Failure::fetch(causes(&error.without_url()));
    let mut response = request.build(client, cursor).send().await.map_err(failed)?;
    refuse_failure(&response)?;
    let links = response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let link = links.into_iter().find_map(link::next).map(|link| response.url().join(link));
    let link = link.transpose().map_err(|_| Failure::fetch("the Link header's next page is not a URL"))?;
    let announced = response.content_length().and_then(|length| usize::try_from(length).ok());
    let mut body = Vec::with_capacity(announced.unwrap_or_default().min(MAX_PAGE_BYTES));
    while let Some(chunk) = response.chunk().await.map_err(|error| failed(error).at("the reply is cut off"))? {
        if body.len() + chunk.len() > MAX_PAGE_BYTES {
            return Err(Failure::fetch(format!("the reply is larger than {} MiB", MAX_PAGE_BYTES >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok((body, link))
}

fn refuse_failure(response: &Response) -> Result<(), Failure> {
    let status = response.status();
    let note = if status.is_redirection() { ", to another scheme, host or port, which is never followed" } else { "" };
    if status.is_success() {
        return Ok(());
    }
    Err(Failure::Fetch {
        message: format!("the inventory answered {status}{note}"),
        retry_after: retry_after(response.headers(), Timestamp::now()),
    })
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
