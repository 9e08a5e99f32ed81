//! The value of an update.

use prost::{Message, Oneof, bytes::Bytes};

#[derive(Clone, PartialEq, Message)]
pub struct TypedValue {
    #[prost(oneof = "Value", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14")]
    pub value: Option<Value>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Value {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(int64, tag = "2")]
    Signed(i64),
    #[prost(uint64, tag = "3")]
    Unsigned(u64),
    #[prost(bool, tag = "4")]
    Boolean(bool),
    #[prost(bytes = "bytes", tag = "5")]
    Bytes(Bytes),
    #[prost(float, tag = "6")]
    Float(f32),
    #[prost(message, tag = "7")]
    Decimal(Decimal),
    #[prost(message, tag = "8")]
    LeafList(LeafList),
    #[prost(bytes = "bytes", tag = "9")]
    Any(Bytes),
    #[prost(bytes = "bytes", tag = "10")]
    Json(Bytes),
    #[prost(bytes = "bytes", tag = "11")]
    JsonIetf(Bytes),
    #[prost(string, tag = "12")]
    Ascii(String),
    #[prost(bytes = "bytes", tag = "13")]
    Proto(Bytes),
    #[prost(double, tag = "14")]
    Double(f64),
}

#[derive(Clone, PartialEq, Message)]
pub struct Decimal {
    #[prost(int64, tag = "1")]
    pub digits: i64,
    /// How many of the digits stand behind the point.
    #[prost(uint32, tag = "2")]
    pub precision: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct LeafList {
    #[prost(message, repeated, tag = "1")]
    pub elements: Vec<TypedValue>,
}
