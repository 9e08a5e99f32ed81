//! Documents as CEL values, built straight from the text, and a plain view of such values.

use std::{borrow::Cow, cell::Cell, collections::HashMap, fmt};

use cel::common::{
    types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelOptional, CelString, CelUInt},
    value::Val,
};
use fleet_resources::document::MAX_VALUES;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Projection;

/// Roughly the bytes of one value and its place in a list or map.
pub const NODE_WEIGHT: usize = 64;
pub static NULL: CelNull = CelNull;
/// Up to here a float holds every integer.
const EXACT: u64 = 1 << 53;

/// The document is too large or too deep. The text is the decoder's, and continues "the document".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);

impl From<serde_json::Error> for ParseError {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}

pub struct Document<'a> {
    pub root: Box<dyn Val + 'a>,
    /// Roughly its bytes in memory.
    pub weight: usize,
    /// Set if the items of the list are still text.
    item_projection: Option<&'a Projection>,
}

impl<'a> Document<'a> {
    /// Parses an item that was left as text.
    pub fn parse_item(&self, item: &'a (dyn Val + 'a)) -> Result<Option<Box<dyn Val + 'a>>, ParseError> {
        let (Some(projection), Node::Text(text)) = (self.item_projection, Node::of(item)) else { return Ok(None) };
        let builder = Builder { values: &Cell::new(0), projection, list: None };
        Ok(Some(builder.deserialize(&mut serde_json::Deserializer::from_str(text))?))
    }
}

/// Builds the parts of a JSON document that `projection` names.
///
/// The items of the list at the path `list` stay text, so that only one at a time takes the room of a tree.
pub fn parse<'a>(
    json: &'a str,
    projection: &'a Projection,
    list: Option<&[String]>,
) -> Result<Document<'a>, ParseError> {
    let values = Cell::new(0);
    let item_projection =
        list.and_then(|list| list.iter().try_fold(projection, |projection, field| projection.field(field)));
    let builder = Builder { values: &values, projection, list };
    let root = builder.deserialize(&mut serde_json::Deserializer::from_str(json))?;
    Ok(Document { root, weight: values.get() * NODE_WEIGHT + json.len(), item_projection })
}

#[derive(Clone, Copy)]
struct Builder<'c> {
    /// How many have been built.
    values: &'c Cell<usize>,
    projection: &'c Projection,
    /// The rest of the path to the list whose items stay text.
    list: Option<&'c [String]>,
}

impl Builder<'_> {
    fn count<E: de::Error>(self) -> Result<(), E> {
        self.values.set(self.values.get() + 1);
        if self.values.get() > MAX_VALUES {
            return Err(E::custom(format!("has more than {MAX_VALUES} keys and values")));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Box<dyn Val + 'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        self.count()?;
        deserializer.deserialize_any(self)
    }
}

/// A key, borrowed from the text unless it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Box<dyn Val + 'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Box::new(CelNull))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Box::new(CelBool::from(value)))
    }

    /// As in Go, every number is a double, unless that would change it.
    #[expect(clippy::cast_precision_loss, reason = "only exact values are cast")]
    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(if value.unsigned_abs() <= EXACT {
            Box::new(CelDouble::from(value as f64))
        } else {
            Box::new(CelInt::from(value))
        })
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        i64::try_from(value).map_or_else(|_| Ok(Box::new(CelUInt::from(value)) as _), |value| self.visit_i64(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Box::new(CelDouble::from(value)))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Self::Value, E> {
        Ok(Box::new(CelString::from(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Box::new(CelString::from(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        if self.list.is_some_and(<[_]>::is_empty) {
            while let Some(text) = items.next_element::<&RawValue>()? {
                self.count()?;
                list.push(self.visit_borrowed_str(text.get())?);
            }
        } else {
            while let Some(item) = items.next_element_seed(Self { list: None, ..self })? {
                list.push(item);
            }
        }
        Ok(Box::new(CelList::from(list)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        // Collected first, so that the table is made once at its final size.
        let mut pairs = Vec::new();
        while let Some(Text(key)) = entries.next_key()? {
            let Some(projection) = self.projection.field(&key) else {
                entries.next_value::<IgnoredAny>()?;
                continue;
            };
            self.count()?;
            let list = self.list.and_then(<[_]>::split_first).filter(|(next, _)| **next == key).map(|(_, rest)| rest);
            let value = entries.next_value_seed(Self { projection, list, ..self })?;
            pairs.push((CelMapKey::String(key.into()), value));
        }
        Ok(Box::new(CelMap::from(HashMap::from_iter(pairs))))
    }
}

/// A value by its shape. An optional has the shape of what it holds.
#[derive(Clone, Copy)]
pub enum Node<'a> {
    Null,
    Bool(bool),
    /// A whole number, whichever CEL type it has.
    Whole(i128),
    Fraction(f64),
    Text(&'a str),
    List(&'a [Box<dyn Val + 'a>]),
    Map(&'a HashMap<CelMapKey<'a>, Box<dyn Val + 'a>>),
    Other,
}

impl<'a> Node<'a> {
    #[expect(clippy::cast_possible_truncation, reason = "only whole numbers in range are cast")]
    pub fn of(value: &'a (dyn Val + 'a)) -> Self {
        let number = |number: f64| {
            if number.fract() == 0.0 && number.abs() < 1e18 {
                Self::Whole(number as i128)
            } else {
                Self::Fraction(number)
            }
        };
        value
            .downcast_ref::<CelString<'_>>()
            .map(|text| Self::Text(text.inner()))
            .or_else(|| value.downcast_ref::<CelMap<'_>>().map(|map| Self::Map(map.inner())))
            .or_else(|| value.downcast_ref::<CelList<'_>>().map(|list| Self::List(list.inner())))
            .or_else(|| value.downcast_ref::<CelDouble>().map(|double| number(*double.inner())))
            .or_else(|| value.downcast_ref::<CelNull>().map(|_| Self::Null))
            .or_else(|| value.downcast_ref::<CelInt>().map(|int| Self::Whole((*int.inner()).into())))
            .or_else(|| value.downcast_ref::<CelUInt>().map(|int| Self::Whole((*int.inner()).into())))
            .or_else(|| value.downcast_ref::<CelBool>().map(|flag| Self::Bool(*flag.inner())))
            .or_else(|| value.downcast_ref::<CelOptional<'_>>().map(|it| it.inner().map_or(Self::Null, Self::of)))
            .unwrap_or(Self::Other)
    }

    /// Null if this is no map, or has no such key.
    pub fn field(self, key: &'a str) -> Self {
        match self {
            Self::Map(map) => map.get(&CelMapKey::from(key)).map_or(Self::Null, |value| Self::of(&**value)),
            _ => Self::Null,
        }
    }

    pub fn at(self, path: &[&'a str]) -> Self {
        path.iter().fold(self, |node, key| node.field(key))
    }

    /// Whether it is, or holds, a value that has no text, such as a timestamp.
    pub fn is_opaque(self) -> bool {
        match self {
            Self::List(items) => items.iter().any(|item| Node::of(&**item).is_opaque()),
            Self::Map(map) => map.values().any(|value| Node::of(&**value).is_opaque()),
            other => matches!(other, Self::Other),
        }
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Whole(_) | Self::Fraction(_) => "a number",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Other => "a value of another type",
        }
    }
}

/// As Go prints values, since that decides the labels that users select by. Large numbers keep their digits.
impl fmt::Display for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null | Self::Other => formatter.write_str("<nil>"),
            Self::Bool(flag) => flag.fmt(formatter),
            Self::Whole(number) => number.fmt(formatter),
            Self::Fraction(number) => number.fmt(formatter),
            Self::Text(text) => formatter.write_str(text),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(|item| Node::of(&**item).to_string()).collect();
                write!(formatter, "[{}]", items.join(" "))
            }
            Self::Map(map) => {
                let mut entries: Vec<_> =
                    map.iter().map(|(key, value)| (Node::of(key.inner()).to_string(), Node::of(&**value))).collect();
                entries.sort_by(|(left, _), (right, _)| left.cmp(right));
                let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
                write!(formatter, "map[{}]", entries.join(" "))
            }
        }
    }
}
