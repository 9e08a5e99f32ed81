//! Which Pipelines nearly select a Target.

use fleet_resources::{Kind, LabelSelector, Labels, Name, condition::READY, pipeline::PipelineStatus};
use fleet_watcher::{Meta, Namespace};
use serde::Serialize;

use crate::objects::{self, condition, status};

const NEAR_MISSES: usize = 3;

#[derive(Debug, Serialize)]
pub struct NearMiss {
    pub pipeline: Name,
    pub unmet: Vec<String>,
}

/// A term of a selector that the labels fail.
struct Unmet {
    text: String,
    differs_in_case: bool,
}

/// The closest is first. A label in another letter case is closer than any other, and a Pipeline that works than one
/// that does not.
pub fn near_misses(namespace: &Namespace, target: &Meta) -> Vec<NearMiss> {
    let distance = |terms: &Vec<Unmet>| (terms.iter().filter(|term| !term.differs_in_case).count(), terms.len());
    let mut misses = Vec::new();
    for (name, spec) in objects::pipelines(namespace) {
        let by_selector = spec.target_selectors.iter().map(|selector| unmet(selector, &target.labels));
        if let Some(terms) = by_selector.min_by_key(distance) {
            let PipelineStatus { conditions, .. } = status(namespace, Kind::Pipeline, name);
            let is_broken = !spec.enabled || condition(&conditions, READY, "False").is_some();
            misses.push(((distance(&terms), is_broken), name, terms));
        }
    }
    misses.sort_by_key(|(rank, ..)| *rank);
    let closest = misses.into_iter().take(NEAR_MISSES);
    closest
        .map(|(_, name, terms)| NearMiss {
            pipeline: name.clone(),
            unmet: terms.into_iter().map(|it| it.text).collect(),
        })
        .collect()
}

fn unmet(selector: &LabelSelector, labels: &Labels) -> Vec<Unmet> {
    let equalities = selector.match_labels.iter().filter(|(key, value)| labels.get(key) != Some(value));
    let equalities =
        equalities.map(|(key, value)| describe(&format!("{key}={value}"), key, std::slice::from_ref(value), labels));
    let expressions = selector.match_expressions.iter().filter(|term| !term.holds(labels.get(&term.key)));
    let expressions = expressions.map(|term| {
        let wanted = format!("{} {:?} {}", term.key, term.operator, term.values.join(","));
        describe(wanted.trim_end(), &term.key, &term.values, labels)
    });
    equalities.chain(expressions).collect()
}

fn describe(wanted: &str, key: &str, values: &[String], labels: &Labels) -> Unmet {
    let is_alike = |(own_key, own_value): &(&str, &str)| {
        let is_same = *own_key == key && values.iter().any(|value| value == own_value);
        !is_same
            && own_key.eq_ignore_ascii_case(key)
            && values.iter().any(|value| value.eq_ignore_ascii_case(own_value))
    };
    let alike = labels.iter().find(is_alike);
    let has = match (alike, labels.get(key)) {
        (Some((key, value)), _) => format!("it has {key}={value}, in another letter case"),
        (None, Some(value)) => format!("it has {value}"),
        (None, None) => "it has no such label".to_owned(),
    };
    Unmet { text: format!("{wanted} ({has})"), differs_in_case: alike.is_some() }
}
