//! The few gNMI messages that the devices need, with the field numbers of gNMI 0.10.

use std::{collections::BTreeMap, fmt};

use prost::Message;

pub const LIST_MODES: [&str; 3] = ["STREAM", "ONCE", "POLL"];
pub const PATH_MODES: [&str; 3] = ["TARGET_DEFINED", "ON_CHANGE", "SAMPLE"];
pub const ENCODINGS: [&str; 5] = ["JSON", "BYTES", "PROTO", "ASCII", "JSON_IETF"];

#[derive(Clone, PartialEq, Message)]
pub struct CapabilityRequest {}

#[derive(Clone, PartialEq, Message)]
pub struct CapabilityResponse {
    #[prost(string, tag = "3")]
    pub version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct SubscribeRequest {
    #[prost(message, tag = "1")]
    pub subscribe: Option<SubscriptionList>,
    #[prost(message, repeated, tag = "5")]
    pub extensions: Vec<Extension>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Extension {
    #[prost(message, tag = "5")]
    pub depth: Option<Number>,
}

/// Both `QOSMarking` and `Depth`.
#[derive(Clone, PartialEq, Message)]
pub struct Number {
    #[prost(uint32, tag = "1")]
    pub value: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct SubscriptionList {
    #[prost(message, tag = "1")]
    pub prefix: Option<Path>,
    #[prost(message, repeated, tag = "2")]
    pub subscriptions: Vec<Subscription>,
    #[prost(message, tag = "4")]
    pub qos: Option<Number>,
    #[prost(uint32, tag = "5")]
    pub mode: u32,
    #[prost(uint32, tag = "8")]
    pub encoding: u32,
    #[prost(bool, tag = "9")]
    pub updates_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Subscription {
    #[prost(message, tag = "1")]
    pub path: Option<Path>,
    #[prost(uint32, tag = "2")]
    pub mode: u32,
    #[prost(uint64, tag = "3")]
    pub sample_interval: u64,
    #[prost(bool, tag = "4")]
    pub suppress_redundant: bool,
    #[prost(uint64, tag = "5")]
    pub heartbeat_interval: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Path {
    #[prost(message, repeated, tag = "3")]
    pub elements: Vec<PathElement>,
    #[prost(string, tag = "4")]
    pub target: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct PathElement {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(btree_map = "string, string", tag = "2")]
    pub keys: BTreeMap<String, String>,
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.elements.iter().try_for_each(|element| {
            write!(formatter, "/{}", element.name)?;
            element.keys.iter().try_for_each(|(key, value)| write!(formatter, "[{key}={value}]"))
        })
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct SubscribeResponse {
    #[prost(message, tag = "1")]
    pub update: Option<Notification>,
    #[prost(bool, tag = "3")]
    pub sync_response: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Notification {
    #[prost(uint64, tag = "1")]
    pub timestamp: u64,
    #[prost(message, tag = "2")]
    pub prefix: Option<Path>,
    #[prost(message, repeated, tag = "4")]
    pub updates: Vec<Update>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Update {
    #[prost(message, tag = "1")]
    pub path: Option<Path>,
    #[prost(message, tag = "3")]
    pub value: Option<TypedValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TypedValue {
    #[prost(uint64, optional, tag = "3")]
    pub unsigned: Option<u64>,
}
