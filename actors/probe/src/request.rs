//! From a collector's subscription to one request for each of its paths.

use fleet_collector::{PathError, parse_path};
use fleet_gnmi::{self as gnmi, Depth, ENCODINGS, Extension, Path, Qos, SubscribeRequest, SubscriptionList};
use fleet_model::config::Subscription;
use fleet_resources::StreamMode;

#[derive(Clone, PartialEq)]
pub struct PathRequest {
    /// The Subscription's name. It is empty for a path that stands alone.
    pub subscription: String,
    /// The path as it is shown, with its prefix.
    pub path: String,
    pub encoding: String,
    pub(crate) message: SubscribeRequest,
    /// Whether the device may send values by its own clock, and not only when they change.
    pub(crate) is_periodic: bool,
}

impl PathRequest {
    pub(crate) fn is_once(&self) -> bool {
        self.message.subscribe.as_ref().is_some_and(|list| list.mode == gnmi::ONCE)
    }
}

/// `updatesOnly` is left out, since the first answer would then show nothing.
pub fn path_requests(whole: &Subscription, default_encoding: &str) -> Result<Vec<PathRequest>, PathError> {
    let encoding = if whole.encoding.is_empty() { default_encoding } else { &whole.encoding };
    let prefix = Path { target: whole.target.clone(), ..parse_path(&whole.prefix)? };
    let is_once = whole.mode == Subscription::ONCE;
    let list = SubscriptionList {
        prefix: Some(prefix.clone()).filter(|prefix| *prefix != Path::default()),
        mode: if is_once { gnmi::ONCE } else { gnmi::STREAM },
        qos: whole.qos.map(|marking| Qos { marking }),
        encoding: (0..)
            .zip(ENCODINGS)
            .find_map(|(number, name)| (name == encoding).then_some(number))
            .unwrap_or_default(),
        ..SubscriptionList::default()
    };
    let extensions: Vec<_> = whole.depth.map(|level| Extension { depth: Some(Depth { level }) }).into_iter().collect();

    let mut requests = Vec::new();
    for entry in [whole].into_iter().chain(&whole.stream_subscriptions) {
        let timing = if is_once { gnmi::Subscription::default() } else { timing(entry) };
        for text in &entry.paths {
            let path = parse_path(text)?;
            let shown = full_path(Some(&prefix), Some(&path));
            let subscriptions = vec![gnmi::Subscription { path: Some(path), ..timing.clone() }];
            let subscribe = Some(SubscriptionList { subscriptions, ..list.clone() });
            requests.push(PathRequest {
                subscription: whole.name.clone(),
                path: shown,
                encoding: encoding.to_owned(),
                message: SubscribeRequest { subscribe, poll: None, extensions: extensions.clone() },
                is_periodic: !is_once && timing.mode != gnmi::ON_CHANGE,
            });
        }
    }
    Ok(requests)
}

fn timing(entry: &Subscription) -> gnmi::Subscription {
    let mode = match entry.stream_mode.as_str() {
        Subscription::SAMPLE => gnmi::SAMPLE,
        mode if mode == StreamMode::OnChange.as_str() => gnmi::ON_CHANGE,
        _ => gnmi::TARGET_DEFINED,
    };
    // The collector sends neither of these for a path that is on change.
    let is_sampled = mode != gnmi::ON_CHANGE;
    gnmi::Subscription {
        path: None,
        mode,
        sample_interval: entry.sample_interval.filter(|_| is_sampled).unwrap_or_default(),
        suppress_redundant: entry.suppress_redundant && is_sampled,
        heartbeat_interval: entry.heartbeat_interval.unwrap_or_default(),
    }
}

pub(crate) fn full_path(prefix: Option<&Path>, path: Option<&Path>) -> String {
    let parts = || prefix.into_iter().chain(path);
    let joined = Path {
        origin: parts().map(|part| part.origin.clone()).find(|origin| !origin.is_empty()).unwrap_or_default(),
        elements: parts().flat_map(|part| part.elements.clone()).collect(),
        target: String::new(),
    };
    if joined.elements.is_empty() { format!("{joined}/") } else { joined.to_string() }
}
