use std::{
    cmp::Ordering,
    collections::BTreeMap,
    fmt::{self, Write},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{intern, schema::rule_at};

/// An object's labels, sorted by key. There is one set for every device, so it is a single shared
/// text, such as `4:role4:leaf`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Labels(Arc<str>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        fn take<'a>(rest: &mut &'a str) -> Option<&'a str> {
            let (length, tail) = rest.split_once(':')?;
            let text;
            (text, *rest) = tail.split_at_checked(length.parse().ok()?)?;
            Some(text)
        }
        let mut rest = &*self.0;
        std::iter::from_fn(move || take(&mut rest).zip(take(&mut rest)))
    }
}

impl From<BTreeMap<String, String>> for Labels {
    fn from(labels: BTreeMap<String, String>) -> Self {
        let mut packed = String::new();
        for text in labels.iter().flat_map(<[_; 2]>::from) {
            // Writing to a String cannot fail.
            _ = write!(packed, "{}:{text}", text.len());
        }
        Self(intern(&packed))
    }
}

/// Sets of labels are ordered as maps with the same entries would be.
impl Ord for Labels {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other.iter())
    }
}

impl PartialOrd for Labels {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

/// Selects objects by their labels. All its terms must hold, so `{}` selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LabelSelector {
    /// Labels that an object must have, with these values.
    pub match_labels: BTreeMap<String, String>,
    /// Further terms that an object's labels must satisfy.
    #[schemars(length(max = 100))]
    pub match_expressions: Vec<Requirement>,
}

/// One term of a label selector.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule_at(
    ".values",
    "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
    "In and NotIn need values; Exists and DoesNotExist take none",
))]
pub struct Requirement {
    /// The label that the term is about.
    pub key: String,
    /// How the label relates to `values`.
    pub operator: Operator,
    /// The values for `In` and `NotIn`.
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    pub fn of(match_labels: BTreeMap<String, String>) -> Self {
        Self { match_labels, match_expressions: Vec::new() }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|term| term.holds(labels.get(&term.key)))
    }
}

impl Requirement {
    pub fn holds(&self, value: Option<&str>) -> bool {
        let listed = value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #[test]
        fn labels_are_the_map_that_they_were_made_from(maps in [(); 2].map(|()| prop::collection::btree_map("[1:é]{0,12}", "[1:é]{0,12}", 0..4))) {
            let [left, right] = maps.clone().map(Labels::from);
            prop_assert_eq!(json!(left), json!(maps[0]));
            prop_assert_eq!(left.cmp(&right), maps[0].cmp(&maps[1]));
        }
    }

    fn term(key: &str, operator: &str, values: &[&str]) -> Value {
        json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
    }

    #[rstest]
    #[case(json!({}), true)]
    #[case(json!({"matchLabels": {"role": "leaf"}}), true)]
    #[case(json!({"matchLabels": {"role": "leaf", "site": "ams"}}), false)]
    #[case(term("role", "In", &["spine", "leaf"]), true)]
    #[case(term("site", "In", &[""]), false)]
    #[case(term("role", "NotIn", &["leaf"]), false)]
    #[case(term("site", "NotIn", &["ams"]), true)]
    #[case(term("role", "Exists", &[]), true)]
    #[case(term("role", "DoesNotExist", &[]), false)]
    #[case(term("site", "DoesNotExist", &[]), true)]
    fn selects_as_kubernetes_does(#[case] selector: Value, #[case] selected: bool) {
        let leaf = BTreeMap::from([("role".to_owned(), "leaf".to_owned())]).into();
        assert_eq!(serde_json::from_value::<LabelSelector>(selector).unwrap().matches(&leaf), selected);
    }
}
