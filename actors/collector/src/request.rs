//! The calls that a step comes to.

use std::{collections::BTreeMap, time::Duration};

use fleet_model::{
    TargetKey,
    config::{SharedConfig, Subscription},
};
use serde::Serialize;

use crate::{
    Action, Config, Step, Target,
    config::{Matches, PLACEHOLDER_SUBSCRIPTION},
    dial_out, go_operator, start_markers,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Apply(ApplyBody),
    PostTarget(Target),
    Pause(Duration),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct ApplyBody {
    pub targets: BTreeMap<TargetKey, Target>,
    #[serde(flatten)]
    pub shared: SharedConfig,
    tunnel_target_matches: Matches,
}

/// `stored` is what the step was decided on.
pub fn requests(step: Step, stored: &Config) -> Vec<Request> {
    let replaces_all = step.replaces_all();
    let mut requests = match step.action {
        Action::Apply(next) => replace(stored, &next),
        // A device that dials out cannot be posted, since its settings are those of a match.
        Action::Update(targets) | Action::Connect(targets) if replaces_all => {
            let mut next = stored.clone();
            next.targets.extend(targets.into_iter().map(|target| (target.name.clone(), target)));
            replace(stored, &next)
        }
        Action::Update(targets) | Action::Connect(targets) => targets.into_iter().map(Request::PostTarget).collect(),
    };
    requests.extend((!step.pause.is_zero()).then_some(Request::Pause(step.pause)));
    requests
}

fn replace(stored: &Config, next: &Config) -> Vec<Request> {
    let stored = &start_markers::write(stored);
    let next = &start_markers::write(next);
    let transitions = [
        go_operator::transitional_matches(stored, || dial_out::matches(stored)),
        dial_out::transitional_matches(stored, next),
    ];
    let transitions = transitions.into_iter().flatten().map(|matches| apply(stored, matches));
    transitions.chain([apply(next, dial_out::matches(next))]).collect()
}

/// Makes a configuration that lies between two good ones pass the collector's own checks.
fn apply(config: &Config, tunnel_target_matches: Matches) -> Request {
    let mut shared = SharedConfig::clone(&config.shared);
    if shared.subscriptions.is_empty() && !(config.targets.is_empty() && tunnel_target_matches.is_empty()) {
        let placeholder = Subscription {
            name: PLACEHOLDER_SUBSCRIPTION.to_owned(),
            paths: vec!["/".to_owned()],
            mode: Subscription::ONCE.to_owned(),
            outputs: vec![PLACEHOLDER_SUBSCRIPTION.into()],
            ..Subscription::default()
        };
        shared.subscriptions.insert(PLACEHOLDER_SUBSCRIPTION.into(), placeholder);
    }
    if shared.outputs.is_empty() {
        shared.inputs.clear();
    }
    let targets = dial_out::ordinary_targets(config).map(|target| (target.name.clone(), target.clone()));
    Request::Apply(ApplyBody { targets: targets.collect(), shared, tunnel_target_matches })
}
