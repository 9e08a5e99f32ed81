//! The parts of gNMI 0.10 that the relay and the probe need. A value stays undecoded until it is asked for.

mod value;

use std::{collections::BTreeMap, fmt};

use prost::{Message, bytes::Bytes};
pub use value::{Decimal, LeafList, TypedValue, Value};

pub const CAPABILITIES: &str = "/gnmi.gNMI/Capabilities";
pub const GET: &str = "/gnmi.gNMI/Get";
pub const SUBSCRIBE: &str = "/gnmi.gNMI/Subscribe";

/// The encodings' names, by their numbers.
pub const ENCODINGS: [&str; 5] = ["JSON", "BYTES", "PROTO", "ASCII", "JSON_IETF"];

pub const STREAM: u32 = 0;
pub const ONCE: u32 = 1;
pub const POLL: u32 = 2;
pub const TARGET_DEFINED: u32 = 0;
pub const ON_CHANGE: u32 = 1;
pub const SAMPLE: u32 = 2;

#[derive(Clone, PartialEq, Message)]
pub struct Empty {}

#[derive(Clone, PartialEq, Message)]
pub struct CapabilityResponse {
    #[prost(message, repeated, tag = "1")]
    pub models: Vec<Model>,
    #[prost(uint32, repeated, tag = "2")]
    pub encodings: Vec<u32>,
    #[prost(string, tag = "3")]
    pub version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Model {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub version: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetRequest {
    #[prost(message, tag = "1")]
    pub prefix: Option<Path>,
    #[prost(message, repeated, tag = "2")]
    pub paths: Vec<Path>,
    /// 0 asks for configuration and state alike.
    #[prost(uint32, tag = "3")]
    pub data_type: u32,
    #[prost(uint32, tag = "5")]
    pub encoding: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetResponse {
    #[prost(message, repeated, tag = "1")]
    pub notifications: Vec<Notification>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SubscribeRequest {
    #[prost(message, tag = "1")]
    pub subscribe: Option<SubscriptionList>,
    #[prost(message, tag = "3")]
    pub poll: Option<Empty>,
    #[prost(message, repeated, tag = "5")]
    pub extensions: Vec<Extension>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Extension {
    #[prost(message, tag = "5")]
    pub depth: Option<Depth>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Depth {
    #[prost(uint32, tag = "1")]
    pub level: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Qos {
    #[prost(uint32, tag = "1")]
    pub marking: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct SubscriptionList {
    #[prost(message, tag = "1")]
    pub prefix: Option<Path>,
    #[prost(message, repeated, tag = "2")]
    pub subscriptions: Vec<Subscription>,
    #[prost(message, tag = "4")]
    pub qos: Option<Qos>,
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
    #[prost(string, tag = "2")]
    pub origin: String,
    #[prost(message, repeated, tag = "3")]
    pub elements: Vec<Element>,
    #[prost(string, tag = "4")]
    pub target: String,
}

/// Shows the origin and the elements, but not the target. The root is empty text.
impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.origin.is_empty() {
            write!(formatter, "{}:", self.origin)?;
        }
        for Element { name, keys } in &self.elements {
            write!(formatter, "/{name}")?;
            keys.iter().try_for_each(|(key, value)| write!(formatter, "[{key}={value}]"))?;
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct Element {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(btree_map = "string, string", tag = "2")]
    pub keys: BTreeMap<String, String>,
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
    #[prost(int64, tag = "1")]
    pub timestamp: i64,
    #[prost(message, tag = "2")]
    pub prefix: Option<Path>,
    #[prost(message, repeated, tag = "4")]
    pub updates: Vec<Update>,
    #[prost(message, repeated, tag = "5")]
    pub deletes: Vec<Path>,
    /// Whether the updates are all that there is below the prefix.
    #[prost(bool, tag = "6")]
    pub atomic: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Update {
    #[prost(message, tag = "1")]
    pub path: Option<Path>,
    /// An encoded [`TypedValue`].
    #[prost(bytes = "bytes", tag = "3")]
    pub value: Bytes,
}
