//! YAML as JSON text, in which no number loses the spelling that its author gave it.
//!
//! Text takes far less room than a tree, which matters for an inventory of a million items.

use std::{fmt, ops::Range};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

/// JSON text with its numbers left out, since only the caller has the source in which they are spelt.
#[derive(Default)]
pub struct JsonText {
    text: String,
    numbers: Vec<Number>,
}

struct Number {
    /// Where it belongs in the JSON text.
    position: usize,
    /// How it prints once it is a number.
    printed: String,
    source: Option<Range<usize>>,
}

impl JsonText {
    /// A number that would print differently from how `source` spells it becomes a string.
    pub fn finish(self, source: &str) -> String {
        let mut json = String::with_capacity(self.text.len());
        let mut copied = 0;
        for Number { position, printed, source: range } in self.numbers {
            json.push_str(&self.text[copied..position]);
            copied = position;
            let spelling = range.and_then(|range| source.get(range)).unwrap_or(&printed);
            if spelling == printed && printed.ends_with(|last: char| last.is_ascii_digit()) {
                json.push_str(spelling);
            } else {
                json.push_str(&Value::from(spelling).to_string());
            }
        }
        json + &self.text[copied..]
    }

    fn of(value: impl Into<Value>) -> Self {
        Self { text: value.into().to_string(), numbers: Vec::new() }
    }

    fn number(value: impl fmt::Display) -> Self {
        Self { text: String::new(), numbers: vec![Number { position: 0, printed: value.to_string(), source: None }] }
    }

    fn append(&mut self, child: Spanned<Self>) {
        let span = child.defined.span();
        let bytes = || Some((usize::try_from(span.byte_offset()?).ok()?, usize::try_from(span.byte_len()?).ok()?));
        for mut number in child.value.numbers {
            number.position += self.text.len();
            number.source = number.source.or_else(|| bytes().map(|(start, length)| start..start + length));
            self.numbers.push(number);
        }
        self.text.push_str(&child.value.text);
    }

    /// Each member was written after a comma, and the opening bracket takes the place of the first one.
    fn enclose(mut self, open: &str, close: &str) -> Self {
        self.text.replace_range(..self.text.len().min(1), open);
        self.text.push_str(close);
        self
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for JsonText {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self::of(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(Self::of(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self::number(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self::number(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self::number(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.text.push(',');
            self.append(item);
        }
        Ok(self.enclose("[", "]"))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, _>()? {
            self.text.extend([",", &Value::from(key).to_string(), ":"]);
            self.append(value);
        }
        Ok(self.enclose("{", "}"))
    }
}
