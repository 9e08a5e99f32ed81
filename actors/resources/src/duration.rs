use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_with::SerializeDisplay;

use crate::schema::{self, DURATION_PATTERN};

const UNITS: [(&str, u128); 8] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ns", 1),
];

/// Digits past these change a duration by less than a nanosecond.
const FRACTION_DIGITS: usize = 18;

/// A non-negative duration as Go writes it, such as `1m30s`.
///
/// kube's own duration type goes through floating point and accepts negative values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, SerializeDisplay)]
pub struct GoDuration(pub Duration);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a duration such as 500ms, 10s or 1m30s")]
pub struct InvalidDuration(String);

impl GoDuration {
    /// The pattern that a CRD's rule demands of such a field.
    pub const PATTERN: &str = DURATION_PATTERN;

    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// The duration, unless it is zero, which stands for a field left unset.
    pub fn if_set(self) -> Option<Duration> {
        Some(self.0).filter(|duration| !duration.is_zero())
    }

    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_zero()
    }
}

impl FromStr for GoDuration {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        nanoseconds(text)
            .filter(|&total| i64::try_from(total).is_ok())
            .and_then(|total| u64::try_from(total).ok())
            .map(|total| Self(Duration::from_nanos(total)))
            .ok_or_else(|| InvalidDuration(crate::text::clip(text, 32)))
    }
}

/// This is written out so that a bare number is answered with what to write.
impl<'de> Deserialize<'de> for GoDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = GoDuration;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a duration with its unit, such as 10s")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<GoDuration, E> {
                text.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Visitor)
    }
}

fn nanoseconds(text: &str) -> Option<u128> {
    let mut rest = text.strip_prefix('+').filter(|rest| !rest.is_empty()).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0_u128;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|character| !numeric(character))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        total = total.checked_add(scaled(number, *scale)?)?;
        rest = tail;
    }
    Some(total)
}

fn scaled(number: &str, scale: u128) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') {
        return None;
    }
    let fraction = fraction.get(..FRACTION_DIGITS).unwrap_or(fraction);
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(scale)? / 10_u128.pow(u32::try_from(fraction.len()).ok()?))
}

impl fmt::Display for GoDuration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_nanos();
        if rest == 0 {
            return formatter.write_str("0s");
        }
        for (unit, scale) in UNITS {
            if rest >= scale {
                write!(formatter, "{}{unit}", rest / scale)?;
                rest %= scale;
            }
        }
        Ok(())
    }
}

impl JsonSchema for GoDuration {
    fn schema_name() -> Cow<'static, str> {
        "GoDuration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut schema = json_schema!({"type": "string", "maxLength": 32});
        let message = "must be a duration such as 500ms, 10s or 1m30s, and not negative";
        schema::rule(format!("self.matches(r'{DURATION_PATTERN}')"), message)(&mut schema);
        schema
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", 0)]
    #[case("0", 0)]
    #[case("+5s", 5_000_000_000)]
    #[case("1m30s", 90_000_000_000)]
    #[case("1.5h", 5_400_000_000_000)]
    #[case(".25ms", 250_000)]
    #[case("3.s", 3_000_000_000)]
    #[case("2µs", 2_000)]
    #[case("0.1000000000000000000000009s", 100_000_000)]
    fn reads_what_go_reads(#[case] text: &str, #[case] nanos: u64) {
        assert_eq!(text.parse(), Ok(GoDuration(Duration::from_nanos(nanos))));
    }

    #[rstest]
    fn refuses_the_rest(#[values("10", "s", "+", "-1s", "1d", "1 s", "1..2s", ".s", "1s2", "2562048h")] text: &str) {
        assert_eq!(text.parse::<GoDuration>(), Err(InvalidDuration(text.into())));
    }

    proptest! {
        #[test]
        fn what_is_printed_reads_back(nanos in 0..u64::MAX / 2) {
            let duration = GoDuration(Duration::from_nanos(nanos));
            prop_assert_eq!(duration.to_string().parse(), Ok(duration));
        }
    }
}
