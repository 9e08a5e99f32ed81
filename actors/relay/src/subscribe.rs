//! Answers one Subscribe call.

use std::{sync::Arc, time::Duration};

use fleet_gnmi::{self as gnmi, SubscribeRequest, SubscribeResponse, Subscription, SubscriptionList};
use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::broadcast::Receiver;
use tonic::Status;

use crate::{bundle, container, feed::Feed, path::FullPath, store::Record};

const MAX_PATHS: usize = 1_000;
const MAX_ELEMENTS: usize = 128;
/// Each sample reads the whole store.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub type Responses = BoxStream<'static, Result<SubscribeResponse, Status>>;

/// One path of a subscription list.
struct SubscribedPath {
    path: FullPath,
    subscription: Subscription,
}

/// `polls` are the client's messages after the list.
pub fn answer(
    feed: Arc<Feed>,
    list: SubscriptionList,
    polls: impl Stream<Item = Result<SubscribeRequest, Status>> + Send + 'static,
) -> Result<Responses, Status> {
    let subscribed = |subscription: Subscription| SubscribedPath {
        path: FullPath::of(list.prefix.as_ref(), subscription.path.as_ref()),
        subscription,
    };
    let paths: Arc<[SubscribedPath]> = list.subscriptions.into_iter().map(subscribed).collect();
    check(&paths, list.mode)?;
    // These three are taken under one lock, so that no update is missed or sent twice.
    let store = feed.store.lock();
    let initial = if list.updates_only {
        Vec::new()
    } else {
        paths.iter().flat_map(|subscribed| store.read(&subscribed.path, 0)).collect()
    };
    let updates = feed.updates.subscribe();
    let version = store.version;
    drop(store);
    let later = match list.mode {
        gnmi::ONCE => stream::empty().boxed(),
        gnmi::POLL => polls
            .flat_map(move |request| match request {
                Ok(SubscribeRequest { poll: Some(_), .. }) => responses_then_sync(
                    &paths
                        .iter()
                        .flat_map(|subscribed| feed.store.lock().read(&subscribed.path, 0))
                        .collect::<Vec<_>>(),
                ),
                _ => stream::iter([Err(Status::invalid_argument("only polls may follow the list"))]).boxed(),
            })
            .boxed(),
        _ => {
            let mut streams: Vec<_> =
                paths.iter().flat_map(|subscribed| periodic_responses(&feed, subscribed, version)).collect();
            streams.push(live_responses(paths, updates));
            stream::select_all(streams).boxed()
        }
    };
    Ok(responses_then_sync(&initial).chain(later).boxed())
}

pub fn check_paths<'a>(mut paths: impl ExactSizeIterator<Item = &'a FullPath>) -> Result<(), Status> {
    if !(1..=MAX_PATHS).contains(&paths.len()) {
        return Err(Status::invalid_argument(format!("a call must have 1 to {MAX_PATHS} paths")));
    }
    if paths.any(|path| path.elements.len() > MAX_ELEMENTS) {
        return Err(Status::invalid_argument(format!("path: must have at most {MAX_ELEMENTS} elements")));
    }
    Ok(())
}

fn check(paths: &[SubscribedPath], mode: u32) -> Result<(), Status> {
    check_paths(paths.iter().map(|subscribed| &subscribed.path))?;
    let too_short = |nanos| nanos != 0 && Duration::from_nanos(nanos) < SHORTEST_INTERVAL;
    let too_quick = |SubscribedPath { subscription, .. }: &SubscribedPath| {
        too_short(subscription.sample_interval) || too_short(subscription.heartbeat_interval)
    };
    let problem = if mode > gnmi::POLL || paths.iter().any(|subscribed| subscribed.subscription.mode > gnmi::SAMPLE) {
        "mode: is not one of gNMI 0.10".to_owned()
    } else if paths.iter().any(too_quick) {
        "sample_interval and heartbeat_interval: must be 0 or at least 1s".to_owned()
    } else {
        return Ok(());
    };
    Err(Status::invalid_argument(problem))
}

/// A path's samples and its heartbeats.
fn periodic_responses(
    feed: &Arc<Feed>,
    SubscribedPath { path, subscription }: &SubscribedPath,
    version: u64,
) -> Vec<Responses> {
    let every = |nanos, only_changes| {
        let feed = Arc::clone(feed);
        let path = path.clone();
        let mut seen = version;
        let interval = Duration::from_nanos(nanos).max(SHORTEST_INTERVAL);
        let ticks = stream::repeat(interval).then(tokio::time::sleep);
        ticks
            .flat_map(move |()| {
                let store = feed.store.lock();
                let since = std::mem::replace(&mut seen, store.version);
                responses(&store.read(&path, if only_changes { since } else { 0 }))
            })
            .boxed()
    };
    let periodic = subscription.mode == gnmi::SAMPLE;
    let needs_heartbeat = subscription.heartbeat_interval > 0 && (!periodic || subscription.suppress_redundant);
    let mut streams = Vec::new();
    if periodic {
        streams.push(every(subscription.sample_interval, subscription.suppress_redundant));
    }
    if needs_heartbeat {
        streams.push(every(subscription.heartbeat_interval, false));
    }
    streams
}

/// Deletions for every path, changes for `ON_CHANGE`, and all that devices send for `TARGET_DEFINED`.
fn live_responses(paths: Arc<[SubscribedPath]>, updates: Receiver<Arc<[Record]>>) -> Responses {
    let batches = stream::unfold(updates, async |mut updates| Some((updates.recv().await, updates)));
    batches
        .flat_map(move |batch| {
            let Ok(records) = batch else {
                return stream::iter([Err(Status::resource_exhausted("the client reads too slowly"))]).boxed();
            };
            responses(&records.iter().flat_map(|record| live_parts(&paths, record)).collect::<Vec<_>>())
        })
        .boxed()
}

/// What of a new record goes to the client at once. A record that several paths cover goes once.
fn live_parts(paths: &[SubscribedPath], record: &Record) -> Vec<Record> {
    if record.value.is_none() {
        return Vec::from_iter(paths.iter().any(|it| it.path.overlaps(&record.path)).then(|| record.clone()));
    }
    let live = paths.iter().filter(|SubscribedPath { subscription, .. }| match subscription.mode {
        gnmi::SAMPLE => false,
        gnmi::ON_CHANGE => record.is_change,
        _ => true,
    });
    if live.clone().any(|it| it.path.covers(&record.path)) {
        return vec![record.clone()];
    }
    live.flat_map(|it| container::select(&it.path, record)).collect()
}

fn responses_then_sync(records: &[Record]) -> Responses {
    responses(records).chain(stream::iter([Ok(SubscribeResponse { update: None, sync_response: true })])).boxed()
}

fn responses(records: &[Record]) -> Responses {
    let response = |notification| Ok(SubscribeResponse { update: Some(notification), sync_response: false });
    stream::iter(bundle::notifications(records)).map(response).boxed()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::{path::tests::path, store::tests::notification};

    const SECOND: u64 = 1_000_000_000;

    /// What a client sees in 3.5 s, when `old` is repeated and then replaced at once.
    async fn seen(mode: u32, subscription: Subscription) -> Result<String, Status> {
        let feed = Arc::new(Feed::default());
        feed.publish(&notification(1, "r1/a/b", "old"));
        feed.publish(&notification(1, "r1/a/gone", "x"));
        let subscriptions = vec![Subscription { path: Some(path("/a")), ..subscription }];
        let polls = stream::iter([Ok(SubscribeRequest { poll: Some(gnmi::Empty {}), ..SubscribeRequest::default() })]);
        let list = SubscriptionList { subscriptions, mode, ..SubscriptionList::default() };
        let responses = answer(Arc::clone(&feed), list, polls)?;
        for (path, value) in [("r1/a/b", "old"), ("r1/a/b", "new"), ("r1/other", "y"), ("r1/a/gone", "")] {
            feed.publish(&notification(2, path, value));
        }
        let word = |response: Result<SubscribeResponse, _>| match response.unwrap().update {
            None => "sync".to_owned(),
            Some(it) if it.updates.is_empty() => "delete".to_owned(),
            Some(it) => it.updates.iter().map(|it| String::from_utf8_lossy(&it.value)).collect::<Vec<_>>().join(" "),
        };
        let end = tokio::time::sleep(Duration::from_millis(3_500));
        Ok(responses.take_until(end).map(word).collect::<Vec<_>>().await.join(" "))
    }

    #[rstest]
    #[case::once(gnmi::ONCE, 0, false, 0, "")]
    #[case::poll(gnmi::POLL, 0, false, 0, " new sync")]
    #[case::target_defined(0, 0, false, 0, " old new delete")]
    #[case::on_change(0, gnmi::ON_CHANGE, false, 0, " new delete")]
    #[case::heartbeat(0, gnmi::ON_CHANGE, false, 2, " new delete new")]
    #[case::sample(0, gnmi::SAMPLE, false, 0, " delete new new new")]
    #[case::suppressed(0, gnmi::SAMPLE, true, 0, " delete new")]
    #[tokio::test(start_paused = true)]
    async fn each_mode_sends_what_gnmi_defines(
        #[case] list: u32,
        #[case] mode: u32,
        #[case] suppress_redundant: bool,
        #[case] heartbeat: u64,
        #[case] later: &str,
    ) {
        let subscription =
            Subscription { mode, suppress_redundant, heartbeat_interval: heartbeat * SECOND, ..Default::default() };
        assert_eq!(seen(list, subscription).await.unwrap(), format!("old x sync{later}"));
    }

    #[tokio::test]
    async fn too_short_an_interval_is_refused() {
        let refusal = seen(0, Subscription { sample_interval: 1, ..Default::default() }).await.unwrap_err();
        assert!(refusal.message().contains("sample_interval"), "{refusal}");
    }
}
