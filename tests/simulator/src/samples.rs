//! The data that a device sends. Under each subscribed path there is a counter, `in-octets`.
//!
//! A device samples by its own clock, and the counter's value is the sample's number. So every stream
//! with the same interval sees the same numbers, and a sink can tell exactly which samples it missed.

use std::{sync::Arc, time::Duration, time::SystemTime};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::time::{Instant, sleep, sleep_until};
use tonic::Streaming;

use crate::{
    Firmware,
    device::Device,
    schema::gnmi::{
        Notification, Path, PathElem, SubscribeRequest, SubscribeResponse, Subscription, SubscriptionList,
        SubscriptionMode, TypedValue, Update, subscribe_response, subscription_list::Mode, typed_value::Value,
    },
};

/// For streams that leave the interval to the device.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);

/// All that one stream delivers.
pub fn responses(
    device: Arc<Device>,
    stream_id: u64,
    list: SubscriptionList,
    requests: Streaming<SubscribeRequest>,
) -> BoxStream<'static, SubscribeResponse> {
    let firmware = device.firmware();
    let period = list.subscription.iter().filter_map(period).min();
    let clock = SampleClock { started: device.started, interval: period.unwrap_or(DEFAULT_INTERVAL) };
    let first = clock.current();
    let mode = list.mode();
    let sends_first = !(list.updates_only || (mode == Mode::Poll && firmware.strict));

    let later = match mode {
        Mode::Poll => requests.map(move |_| clock.current()).boxed(),
        Mode::Stream if period.is_some() => {
            stream::iter(first + 1..).then(move |number| clock.wait_for(number)).boxed()
        }
        Mode::Stream => stream::pending().boxed(),
        Mode::Once => stream::empty().boxed(),
    };
    let sampled = Arc::clone(&device);
    let take_sample = move |number| sample(&list, number, &sampled.firmware());
    let mut initial = if sends_first { take_sample(first) } else { Vec::new() };
    initial.push(response(subscribe_response::Response::SyncResponse(true)));

    let delay = Duration::from_millis(firmware.first_answer_millis);
    let initial = stream::once(async move {
        if !delay.is_zero() {
            sleep(delay).await;
        }
        initial
    });
    let audible = initial.chain(later.map(take_sample)).filter(move |_| std::future::ready(!device.is_mute(stream_id)));
    audible.flat_map(stream::iter).boxed()
}

/// How often a path is sent. Nothing ever changes between samples, so an on-change path has only its heartbeat.
fn period(subscription: &Subscription) -> Option<Duration> {
    let given = |nanos| (nanos > 0).then(|| Duration::from_nanos(nanos));
    match subscription.mode() {
        SubscriptionMode::OnChange => given(subscription.heartbeat_interval),
        SubscriptionMode::Sample | SubscriptionMode::TargetDefined => {
            Some(given(subscription.sample_interval).unwrap_or(DEFAULT_INTERVAL))
        }
    }
}

#[derive(Clone, Copy)]
struct SampleClock {
    started: Instant,
    interval: Duration,
}

impl SampleClock {
    fn current(self) -> u32 {
        (self.started.elapsed().as_nanos() / self.interval.as_nanos()).try_into().unwrap_or_default()
    }

    /// A simulator that is late catches up, so that a busy machine is not taken for lost data.
    async fn wait_for(self, number: u32) -> u32 {
        sleep_until(self.started + self.interval * number).await;
        number
    }
}

fn sample(list: &SubscriptionList, number: u32, firmware: &Firmware) -> Vec<SubscribeResponse> {
    let updates = list.subscription.iter().flat_map(|subscription| leaves(subscription, number, firmware));
    let updates: Vec<_> = updates.collect();
    let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let timestamp = clock
        .saturating_sub(Duration::from_secs(firmware.clock_behind_seconds))
        .as_nanos()
        .try_into()
        .unwrap_or_default();
    let message = |update: &[Update]| {
        let notification = Notification {
            timestamp,
            prefix: list.prefix.clone(),
            update: update.to_vec(),
            atomic: firmware.atomic,
            ..Notification::default()
        };
        response(subscribe_response::Response::Update(notification))
    };
    updates.chunks(firmware.leaves_per_message.unwrap_or(usize::MAX)).map(message).collect()
}

fn leaves(subscription: &Subscription, number: u32, firmware: &Firmware) -> Vec<Update> {
    let mut parent = subscription.path.clone().unwrap_or_default();
    for value in parent.elem.iter_mut().flat_map(|element| element.key.values_mut()).filter(|value| *value == "*") {
        "eth0".clone_into(value);
    }
    let element = |name: String| PathElem { name, ..PathElem::default() };
    let leaf = |below: Vec<PathElem>, value| Update {
        path: Some(Path { elem: [parent.elem.clone(), below].concat(), ..parent.clone() }),
        val: Some(TypedValue { value: Some(value) }),
        ..Update::default()
    };
    let counter = Value::UintVal(number.into());
    let mut leaves = vec![if firmware.json_containers {
        leaf(Vec::new(), Value::JsonIetfVal(format!(r#"{{"in-octets": {number}}}"#).into()))
    } else {
        leaf(vec![element("in-octets".to_owned())], counter.clone())
    }];
    for index in 0..firmware.extra_leaves {
        let names = firmware.leaf_names.max(1);
        let queue = PathElem { name: "queue".to_owned(), key: [("id".to_owned(), (index / names).to_string())].into() };
        leaves.push(leaf(vec![queue, element(format!("drops-{}", index % names))], counter.clone()));
    }
    if firmware.text_bytes > 0 {
        leaves.push(leaf(vec![element("description".to_owned())], Value::StringVal("x".repeat(firmware.text_bytes))));
    }
    leaves
}

fn response(response: subscribe_response::Response) -> SubscribeResponse {
    SubscribeResponse { response: Some(response), extension: Vec::new() }
}
