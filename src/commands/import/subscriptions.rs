//! What to collect.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use fleet_resources::Kind;
use serde_json::{Value, json};

use super::{draft::Draft, globals::report_leftovers, section::Section};

/// Each is a global setting too, with `subscribe-` before it.
const INHERITED: [&str; 6] = ["mode", "stream-mode", "sample-interval", "heartbeat-interval", "qos", "depth"];

pub struct Subscription {
    /// The object's name.
    pub name: String,
    pub outputs: Vec<String>,
}

pub struct Subscriptions {
    /// By their names in the file.
    pub by_name: BTreeMap<String, Subscription>,
    /// Whether `subscribe-name` chose them, which overrides each target's own list.
    pub are_chosen: bool,
}

pub fn convert(file: &mut Section, draft: &mut Draft) -> Result<Subscriptions> {
    let mut defaults = Section::default();
    for key in INHERITED {
        defaults.adopt(key, file, &format!("subscribe-{key}"));
    }
    let chosen = file.list("subscribe-name")?;
    let entries = entries(file, draft)?;
    if let Some(name) = chosen.iter().find(|name| !entries.iter().any(|(key, _)| key == *name)) {
        bail!("subscribe-name: there is no subscription {name:?}");
    }
    let mut by_name = BTreeMap::new();
    for (key, mut subscription) in entries {
        if !chosen.is_empty() && !chosen.contains(&key) {
            draft.note(&subscription.path, "is left out, since subscribe-name does not list it");
            continue;
        }
        subscription.inherit(&defaults);
        let outputs = draft.list(&mut subscription, "outputs")?;
        let name = add(&key, subscription, draft)?;
        by_name.insert(key, Subscription { name, outputs });
    }
    Ok(Subscriptions { by_name, are_chosen: !chosen.is_empty() })
}

fn entries(file: &mut Section, draft: &mut Draft) -> Result<Vec<(String, Section)>> {
    if !file.has("subscribe-path") {
        return file.section("subscriptions")?.into_entries();
    }
    if file.take("subscriptions").is_some() {
        draft.note("subscriptions", "is left out, since gNMIc ignores it when subscribe-path is set");
    }
    let mut only = Section::of("subscribe".to_owned(), Value::Null)?;
    only.adopt("paths", file, "subscribe-path");
    for key in ["prefix", "target", "updates-only", "suppress-redundant"] {
        only.adopt(key, file, &format!("subscribe-{key}"));
    }
    draft.note("subscribe-path", "becomes the Subscription \"default\"; gNMIc named it anew at each start");
    Ok(vec![("default".to_owned(), only)])
}

fn add(key: &str, mut subscription: Section, draft: &mut Draft) -> Result<String> {
    // gNMIc names a subscription after its key, whatever this says.
    subscription.take("name");
    let mode = mode(&mut subscription, draft)?;
    let mut interval = subscription.duration("sample-interval")?;
    let nested = add_nested(key, &mut subscription, draft)?;
    let unused_interval = interval.take_if(|_| mode != "STREAM/SAMPLE");
    if unused_interval.is_some() && mode == "STREAM/TARGET_DEFINED" && nested.is_empty() {
        let text = "is left out, since the device chooses its own in target-defined mode; for yours, use STREAM/SAMPLE";
        draft.task(&subscription.place("sample-interval"), text);
    }
    let unless_empty = |list: Vec<String>| Some(list).filter(|list| !list.is_empty());
    let spec = json!({
        "paths": unless_empty(draft.list(&mut subscription, "paths")?),
        "prefix": draft.text(&mut subscription, "prefix")?,
        "target": draft.text(&mut subscription, "target")?,
        "mode": mode,
        "encoding": draft.text(&mut subscription, "encoding")?.map(|encoding| encoding.to_uppercase()),
        "sampleInterval": interval,
        "heartbeatInterval": subscription.duration("heartbeat-interval")?,
        "updatesOnly": subscription.flag("updates-only")?,
        "suppressRedundant": subscription.flag("suppress-redundant")?,
        "qos": subscription.take("qos"),
        "depth": subscription.take("depth"),
        "streamSubscriptions": unless_empty(nested),
    });
    report_leftovers(&subscription, draft);
    Ok(draft.add(Kind::Subscription, key, json!({"spec": spec})))
}

fn add_nested(key: &str, parent: &mut Section, draft: &mut Draft) -> Result<Vec<String>> {
    let place = parent.place("stream-subscriptions");
    let entries = match parent.take("stream-subscriptions") {
        None => Vec::new(),
        Some(Value::Array(entries)) => entries,
        Some(_) => bail!("{place}: must be a list"),
    };
    let add_one = |(index, entry)| {
        let entry = Section::of(format!("{place}[{index}]"), entry)?;
        add(&format!("{key}-part-{}", index + 1), entry, draft)
    };
    entries.into_iter().enumerate().map(add_one).collect()
}

/// gNMIc's default is target-defined, where ours is sample, so the mode is always written out.
fn mode(subscription: &mut Section, draft: &mut Draft) -> Result<String> {
    let mut word = |key, default: &str| {
        let text = draft.text(subscription, key)?;
        anyhow::Ok(text.as_deref().unwrap_or(default).to_uppercase().replace('-', "_"))
    };
    let mode = word("mode", "stream")?;
    let stream_mode = word("stream-mode", "target-defined")?;
    if mode == "POLL" {
        draft.note(&subscription.place("mode"), "the operator polls by itself, every sampleInterval");
    }
    Ok(if mode == "STREAM" { format!("{mode}/{stream_mode}") } else { mode })
}
