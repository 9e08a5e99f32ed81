//! `naming: Plain`: which names the data gets, and which Outputs cannot carry them.

use std::collections::BTreeMap;

use fleet_collector::plain_names::PlainSubscription;
use fleet_model::{
    SubscriptionKey,
    config::{Plugin, Subscription},
};
use fleet_resources::{pipeline::PLAIN_NAME, subscription::SubscriptionSpec, target::DISCOVERED_NAME};
use fleet_watcher::{Meta, Reader};
use serde_json::Value;

use crate::problem::{Locate, PluginProblem, Problem};

/// An object's plain name, if that is not its own.
pub fn annotated(meta: &Meta) -> Option<&str> {
    let given = [PLAIN_NAME, DISCOVERED_NAME].into_iter().find_map(|key| meta.annotations.get(key));
    given.filter(|name| !name.is_empty() && **name != *meta.name)
}

pub fn of_subscriptions(
    reader: &mut Reader<'_>,
    subscriptions: &BTreeMap<SubscriptionKey, Subscription>,
) -> BTreeMap<SubscriptionKey, PlainSubscription> {
    let named = subscriptions.iter().map(|(key, subscription)| {
        let object = reader.get::<SubscriptionSpec>(key.name()).ok();
        let name = object.and_then(|object| annotated(&object.meta)).unwrap_or(key.name());
        (key.clone(), PlainSubscription { name: name.to_owned(), target: subscription.target.clone() })
    });
    named.collect()
}

/// Names are changed on events. Other formats, and whatever is made from a whole message, keep the qualified ones.
pub fn warnings(output: &Plugin) -> Vec<Problem> {
    let text = |key: &str| output.setting(key).and_then(Value::as_str).filter(|text| !text.is_empty());
    let type_ = text("type").unwrap_or_default();
    let makes_events = match type_ {
        "file" | "tcp" | "udp" => text("format") == Some("event"),
        "kafka" | "nats" | "jetstream" => text("format").is_none_or(|format| format == "event"),
        _ => true,
    };
    let from_message = [
        ("subject-prefix", type_ == "nats" && text("subject-prefix").is_some()),
        ("subject-format", text("subject-format").is_some_and(|format| format != "static")),
        ("insert-key", output.setting("insert-key").is_some_and(|value| *value == true)),
        ("target-template", text("target-template").is_some()),
    ];
    let qualified = from_message.into_iter().filter(|(_, is_used)| *is_used);
    let qualified = qualified.map(|(key, _)| PluginProblem::MadeOfQualifiedNames.in_field(format!("config.{key}")));
    let format = (!makes_events).then(|| PluginProblem::FormatKeepsQualifiedNames.in_field("config.format"));
    let columns = (type_ == "clickhouse").then(|| PluginProblem::ColumnsKeepQualifiedNames.in_field("type"));
    format.into_iter().chain(columns).chain(qualified).collect()
}
