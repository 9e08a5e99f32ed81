//! From a Subscription to the collector's.

use std::time::Duration;

use fleet_collector::parse_path;
use fleet_model::config::{Subscription, nanos};
use fleet_resources::{
    GoDuration, Kind, Mode, REQUESTED_AT, StreamMode, go_defaults,
    subscription::SubscriptionSpec,
    text::{clip, digest},
};
use fleet_watcher::{Meta, Reader};

use crate::problem::{Locate, Problem, SubscriptionProblem};

const DEFAULT_MODE: Mode = Mode::Stream(StreamMode::Sample);
/// Each poll is a new call, and so a new login.
const SHORTEST_POLL_INTERVAL: Duration = Duration::from_secs(10);

/// The result still lacks its name and its outputs.
pub fn translate(
    reader: &mut Reader<'_>,
    meta: &Meta,
    spec: &SubscriptionSpec,
    go_defaults: bool,
) -> Result<Subscription, Problem> {
    check(spec)?;
    let whole = Subscription {
        prefix: spec.prefix.clone().unwrap_or_default(),
        target: spec.target.clone().unwrap_or_default(),
        encoding: spec.encoding.map(|encoding| encoding.to_string()).unwrap_or_default(),
        qos: spec.qos,
        depth: spec.depth.filter(|&depth| depth > 0),
        updates_only: spec.updates_only,
        ..Subscription::default()
    };
    match spec.mode.unwrap_or(if go_defaults { go_defaults::MODE } else { DEFAULT_MODE }) {
        Mode::Stream(mode) => {
            let mut stream = stream(reader, whole, spec, mode)?;
            // The Go operator sends the interval, and the streams that it started must go on.
            if !go_defaults {
                drop_forbidden_interval(&mut stream);
            }
            Ok(Subscription { mode: Subscription::STREAM.to_owned(), ..stream })
        }
        _ if !spec.stream_subscriptions.is_empty() => {
            Err(SubscriptionProblem::ParentNotStream.in_field("streamSubscriptions"))
        }
        Mode::Once => Ok(once(whole, meta, spec)),
        // The collector opens a POLL stream and never polls. So the operator polls, with one ONCE after another.
        Mode::Poll => {
            let interval = spec.sample_interval.0.max(SHORTEST_POLL_INTERVAL);
            Ok(Subscription { sample_interval: Some(nanos(interval)), ..once(whole, meta, spec) })
        }
    }
}

/// A request to run a `ONCE` Subscription again changes nothing that a device could refuse.
pub fn during_trial(old: &Subscription, new: &Subscription) -> Option<Subscription> {
    let is_rerun = old.mode == Subscription::ONCE
        && *new == Subscription { heartbeat_interval: new.heartbeat_interval, ..old.clone() };
    (!is_rerun).then(|| old.clone())
}

/// Says so if any of its paths is sampled without an interval.
pub fn interval_warning(subscription: &Subscription) -> Option<Problem> {
    let mut entries = subscription.stream_subscriptions.iter().chain([subscription]);
    let lacks_interval = entries.any(|it| it.stream_mode == Subscription::SAMPLE && it.sample_interval.is_none());
    lacks_interval.then(|| SubscriptionProblem::NoInterval.in_field("sampleInterval"))
}

fn check(spec: &SubscriptionSpec) -> Result<(), Problem> {
    if spec.history.is_some() {
        return Err(SubscriptionProblem::Unsupported.in_field("history"));
    }
    if spec.paths.is_empty() && spec.stream_subscriptions.is_empty() {
        return Err(SubscriptionProblem::NoPaths.in_field("paths"));
    }
    let paths = spec.paths.iter().enumerate().map(|(index, path)| (format!("paths[{index}]"), path));
    for (field, path) in paths.chain(spec.prefix.iter().map(|prefix| ("prefix".to_owned(), prefix))) {
        parse_path(path)
            .map_err(|cause| SubscriptionProblem::BadPath { path: clip(path, 200), cause }.in_field(field))?;
    }
    Ok(())
}

fn interval(duration: GoDuration) -> Option<u64> {
    duration.if_set().map(nanos)
}

fn once(whole: Subscription, meta: &Meta, spec: &SubscriptionSpec) -> Subscription {
    // The subscription must differ whenever the request does, so that it runs again.
    // The request's digest therefore goes in a field that this mode never sends to a device.
    let request =
        meta.annotations.get(REQUESTED_AT).and_then(|request| u64::from_str_radix(&digest(request, 12), 16).ok());
    Subscription {
        mode: Subscription::ONCE.to_owned(),
        paths: spec.paths.clone(),
        heartbeat_interval: request,
        ..whole
    }
}

fn stream(
    reader: &mut Reader<'_>,
    whole: Subscription,
    spec: &SubscriptionSpec,
    mode: StreamMode,
) -> Result<Subscription, Problem> {
    if spec.stream_subscriptions.is_empty() {
        return Ok(with_paths(whole, spec, mode));
    }
    // The collector takes either paths or nested entries, so the parent's own paths become an entry.
    let mut entries = Vec::new();
    if !spec.paths.is_empty() {
        entries.push(with_paths(Subscription::default(), spec, mode));
    }
    for name in &spec.stream_subscriptions {
        entries.push(nested(reader, name, spec, mode).map_err(|problem| problem.in_field("streamSubscriptions"))?);
    }
    Ok(Subscription { stream_subscriptions: entries, ..whole })
}

/// Adds the paths, with the fields that gNMI keeps for each path and not for the whole stream.
fn with_paths(subscription: Subscription, spec: &SubscriptionSpec, mode: StreamMode) -> Subscription {
    Subscription {
        paths: spec.paths.clone(),
        stream_mode: mode.as_str().to_owned(),
        sample_interval: interval(spec.sample_interval),
        heartbeat_interval: interval(spec.heartbeat_interval),
        suppress_redundant: spec.suppress_redundant,
        ..subscription
    }
}

/// A device must refuse a sample interval where it chooses the mode itself (gNMI 3.5.1.5.2).
fn drop_forbidden_interval(subscription: &mut Subscription) {
    if subscription.stream_mode == StreamMode::TargetDefined.as_str() {
        subscription.sample_interval = None;
    }
    subscription.stream_subscriptions.iter_mut().for_each(drop_forbidden_interval);
}

/// A nested entry takes from its parent what it leaves unset.
fn nested(
    reader: &mut Reader<'_>,
    name: &str,
    parent: &SubscriptionSpec,
    parent_mode: StreamMode,
) -> Result<Subscription, Problem> {
    let spec = reader.get::<SubscriptionSpec>(name)?.read()?;
    let mode = nested_mode(spec, parent, parent_mode).map_err(|problem| problem.in_object(Kind::Subscription, name))?;
    let own = with_paths(Subscription::default(), spec, mode);
    Ok(Subscription {
        sample_interval: own.sample_interval.or(interval(parent.sample_interval)),
        heartbeat_interval: own.heartbeat_interval.or(interval(parent.heartbeat_interval)),
        suppress_redundant: own.suppress_redundant || parent.suppress_redundant,
        ..own
    })
}

/// Checks that a Subscription can be nested in `parent`, and returns the mode that it has there.
fn nested_mode(
    spec: &SubscriptionSpec,
    parent: &SubscriptionSpec,
    parent_mode: StreamMode,
) -> Result<StreamMode, Problem> {
    fn clashes<T: PartialEq>(own: Option<&T>, parent: Option<&T>) -> bool {
        own.is_some() && own != parent
    }
    check(spec)?;
    let Mode::Stream(mode) = spec.mode.unwrap_or(Mode::Stream(parent_mode)) else {
        return Err(SubscriptionProblem::NestedNotStream.in_field("mode"));
    };
    if !spec.stream_subscriptions.is_empty() {
        return Err(SubscriptionProblem::NestedTwice.in_field("streamSubscriptions"));
    }
    let whole_stream = [
        ("prefix", clashes(spec.prefix.as_ref(), parent.prefix.as_ref())),
        ("target", clashes(spec.target.as_ref(), parent.target.as_ref())),
        ("encoding", clashes(spec.encoding.as_ref(), parent.encoding.as_ref())),
        ("qos", clashes(spec.qos.as_ref(), parent.qos.as_ref())),
        ("depth", clashes(spec.depth.as_ref(), parent.depth.as_ref())),
        ("updatesOnly", spec.updates_only && !parent.updates_only),
    ];
    match whole_stream.into_iter().find(|(_, clash)| *clash) {
        Some((field, _)) => Err(SubscriptionProblem::DiffersFromParent.in_field(field)),
        None => Ok(mode),
    }
}
