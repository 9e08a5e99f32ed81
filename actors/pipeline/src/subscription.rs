//! From a Subscription to the collector's.

use fleet_collector::{Settings, Subscription, check_path};
use fleet_resources::{GoDuration, Mode, REQUESTED_AT, StreamMode, subscription::SubscriptionSpec, text::clip};
use fleet_watcher::{Meta, Reader};

pub const DEFAULT_MODE: Mode = Mode::Stream(StreamMode::Sample);

/// The result still lacks its name and its outputs. The error names the field.
pub fn translate(
    reader: &mut Reader<'_>,
    meta: &Meta,
    spec: &SubscriptionSpec,
    default_mode: Mode,
) -> Result<Subscription, String> {
    check(spec)?;
    let mut subscription = Subscription {
        prefix: spec.prefix.clone().unwrap_or_default(),
        target: spec.target.clone().unwrap_or_default(),
        encoding: spec.encoding.map(|encoding| encoding.to_string()).unwrap_or_default(),
        qos: spec.qos,
        depth: spec.depth.filter(|&depth| depth > 0),
        updates_only: spec.updates_only,
        ..Subscription::default()
    };
    match spec.mode.unwrap_or(default_mode) {
        Mode::Stream(mode) if spec.stream_subscriptions.is_empty() => {
            subscription = with_stream(subscription, spec, mode);
        }
        Mode::Stream(mode) => {
            // The collector takes paths or nested entries, so the parent's own paths become one.
            let own = (!spec.paths.is_empty()).then(|| Ok(with_stream(Subscription::default(), spec, mode)));
            let nested = spec.stream_subscriptions.iter().map(|name| {
                nest(reader, spec, mode, name).map_err(|problem| format!("spec.streamSubscriptions: {problem}"))
            });
            subscription.stream_subscriptions = own.into_iter().chain(nested).collect::<Result<_, _>>()?;
        }
        _ if !spec.stream_subscriptions.is_empty() => {
            return Err("spec.streamSubscriptions: needs a STREAM mode".to_owned());
        }
        Mode::Once | Mode::Poll => {
            subscription.paths.clone_from(&spec.paths);
            subscription.sample_interval = interval(spec.sample_interval);
            subscription.mark_request(meta.annotations.get(REQUESTED_AT));
        }
    }
    match spec.mode {
        Some(Mode::Once) => Subscription::ONCE,
        Some(Mode::Poll) => Subscription::POLL,
        Some(Mode::Stream(_)) | None => Subscription::STREAM,
    }
    .clone_into(&mut subscription.mode);
    Ok(subscription)
}

fn check(spec: &SubscriptionSpec) -> Result<(), String> {
    if spec.history.is_some() {
        return Err("spec.history: the collector cannot be given this".to_owned());
    }
    if spec.paths.is_empty() && spec.stream_subscriptions.is_empty() {
        return Err("spec.paths: paths or streamSubscriptions must have an entry".to_owned());
    }
    let paths = spec.paths.iter().enumerate().map(|(index, path)| (format!("paths[{index}]"), path));
    for (field, path) in paths.chain(spec.prefix.iter().map(|prefix| ("prefix".to_owned(), prefix))) {
        check_path(path).map_err(|cause| format!("spec.{field}: {:?} is not a path: {cause}", clip(path, 200)))?;
    }
    Ok(())
}

fn interval(duration: GoDuration) -> Option<u64> {
    duration.if_set().map(Settings::nanos)
}

/// Adds the fields that gNMI keeps for each path, rather than for the whole stream.
fn with_stream(subscription: Subscription, spec: &SubscriptionSpec, mode: StreamMode) -> Subscription {
    Subscription {
        paths: spec.paths.clone(),
        stream_mode: mode.as_str().to_owned(),
        sample_interval: interval(spec.sample_interval),
        heartbeat_interval: interval(spec.heartbeat_interval),
        suppress_redundant: spec.suppress_redundant,
        ..subscription
    }
}

/// A nested entry. What it leaves unset it takes from its parent.
fn nest(
    reader: &mut Reader<'_>,
    parent: &SubscriptionSpec,
    parent_mode: StreamMode,
    name: &str,
) -> Result<Subscription, String> {
    fn clashes<T: PartialEq>(own: Option<&T>, parent: Option<&T>) -> bool {
        own.is_some() && own != parent
    }
    let spec = reader.get::<SubscriptionSpec>(name)?.read()?;
    let refuse = |problem: &str| format!("Subscription \"{name}\": {problem}");
    check(spec).map_err(|problem| refuse(&problem))?;
    let Mode::Stream(mode) = spec.mode.unwrap_or(Mode::Stream(parent_mode)) else {
        return Err(refuse("spec.mode: must be a STREAM mode"));
    };
    if !spec.stream_subscriptions.is_empty() {
        return Err(refuse("spec.streamSubscriptions: cannot be nested"));
    }
    let whole_stream = [
        ("prefix", clashes(spec.prefix.as_ref(), parent.prefix.as_ref())),
        ("target", clashes(spec.target.as_ref(), parent.target.as_ref())),
        ("encoding", clashes(spec.encoding.as_ref(), parent.encoding.as_ref())),
        ("qos", clashes(spec.qos.as_ref(), parent.qos.as_ref())),
        ("depth", clashes(spec.depth.as_ref(), parent.depth.as_ref())),
        ("updatesOnly", spec.updates_only && !parent.updates_only),
    ];
    if let Some((field, _)) = whole_stream.iter().find(|(_, clash)| *clash) {
        return Err(refuse(&format!("spec.{field}: applies to a whole stream, so it must equal the parent's")));
    }
    let own = with_stream(Subscription::default(), spec, mode);
    Ok(Subscription {
        sample_interval: own.sample_interval.or(interval(parent.sample_interval)),
        heartbeat_interval: own.heartbeat_interval.or(interval(parent.heartbeat_interval)),
        suppress_redundant: own.suppress_redundant || parent.suppress_redundant,
        ..own
    })
}
