//! gNMI's modes and encodings, read in any case and with `-` or `_`.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeserializeFromStr, SerializeDisplay)]
pub enum Encoding {
    #[default]
    Json,
    JsonIetf,
    Proto,
    Ascii,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeserializeFromStr, SerializeDisplay)]
pub enum Mode {
    Stream(StreamMode),
    Once,
    Poll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamMode {
    Sample,
    OnChange,
    TargetDefined,
}

impl StreamMode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sample => "SAMPLE",
            Self::OnChange => "ON_CHANGE",
            Self::TargetDefined => "TARGET_DEFINED",
        }
    }
}

/// Reading, printing and the schema all come from one table. A value prints as its first spelling.
macro_rules! spellings {
    ($type:ident: $($spelling:literal => $value:expr,)*) => {
        impl $type {
            const SPELLINGS: &[(&str, Self)] = &[$(($spelling, $value),)*];
        }

        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let wanted = text.to_ascii_uppercase().replace('-', "_");
                let found = Self::SPELLINGS.iter().find(|(spelling, _)| *spelling == wanted);
                found.map(|(_, value)| *value).ok_or_else(|| refusal(&[$($spelling,)*]))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let found = Self::SPELLINGS.iter().find(|(_, value)| value == self);
                formatter.write_str(found.ok_or(fmt::Error)?.0)
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                one_of(&[$($spelling,)*])
            }
        }
    };
}

spellings! { Encoding:
    "JSON" => Self::Json,
    "JSON_IETF" => Self::JsonIetf,
    "PROTO" => Self::Proto,
    "ASCII" => Self::Ascii,
    "BYTES" => Self::Bytes,
}

spellings! { Mode:
    "STREAM/SAMPLE" => Self::Stream(StreamMode::Sample),
    "STREAM/ON_CHANGE" => Self::Stream(StreamMode::OnChange),
    "STREAM/TARGET_DEFINED" => Self::Stream(StreamMode::TargetDefined),
    "ONCE" => Self::Once,
    "POLL" => Self::Poll,
    // For a bare STREAM the collector, and so the Go operator, let the device choose the mode.
    "STREAM" => Self::Stream(StreamMode::TargetDefined),
    "SAMPLE" => Self::Stream(StreamMode::Sample),
    "ON_CHANGE" => Self::Stream(StreamMode::OnChange),
    "TARGET_DEFINED" => Self::Stream(StreamMode::TargetDefined),
}

fn refusal(spellings: &[&str]) -> String {
    format!("must be one of {}", spellings.join(", "))
}

fn one_of(spellings: &[&str]) -> Schema {
    let mut schema = json_schema!({"type": "string", "maxLength": 32});
    let rule = format!("self.upperAscii().replace('-', '_') in ['{}']", spellings.join("', '"));
    crate::schema::rule(rule, refusal(spellings))(&mut schema);
    schema
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("stream/on-change", "STREAM/ON_CHANGE")]
    #[case("on-change", "STREAM/ON_CHANGE")]
    #[case("Sample", "STREAM/SAMPLE")]
    #[case("stream", "STREAM/TARGET_DEFINED")]
    #[case("once", "ONCE")]
    fn modes_have_many_spellings(#[case] written: &str, #[case] meant: &str) {
        assert_eq!(written.parse::<Mode>().unwrap().to_string(), meant);
    }

    #[test]
    fn an_unknown_encoding_lists_the_known_ones() {
        assert_eq!("json-ietf".parse(), Ok(Encoding::JsonIetf));
        assert_eq!("xml".parse::<Encoding>(), Err("must be one of JSON, JSON_IETF, PROTO, ASCII, BYTES".into()));
    }
}
