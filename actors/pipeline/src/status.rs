//! A Pipeline's status, derived in one place.

use fleet_resources::{
    condition::{self, READY, RESOURCES_RESOLVED},
    count,
    pipeline::PipelineStatus,
    text::summarize,
};

use crate::{flow::Resolved, members::Members, resolution::ClusterTraits};

const PROBLEMS_SHOWN: usize = 8;

/// The one word of `status.status`, with the reason and message of `Ready`.
struct Verdict(&'static str, &'static str, String);

const ACTIVE: &str = "Active";

pub fn disabled(generation: i64) -> PipelineStatus {
    bare(&Verdict("Disabled", "PipelineDisabled", "spec.enabled is not true".to_owned()), generation)
}

pub fn unreadable(problem: String, generation: i64) -> PipelineStatus {
    bare(&Verdict("Error", "InvalidSpec", problem), generation)
}

fn bare(Verdict(status, reason, message): &Verdict, generation: i64) -> PipelineStatus {
    let ready = condition::new(READY, *status == ACTIVE, reason, message, generation);
    PipelineStatus { status: (*status).to_owned(), conditions: vec![ready], ..PipelineStatus::default() }
}

/// What is wrong, in sentences.
pub struct Findings<'a> {
    pub cluster: &'a Result<ClusterTraits, String>,
    pub problems: Vec<String>,
    pub refusals: Vec<String>,
}

pub fn enabled(findings: &Findings<'_>, members: &Members, resolved: &Resolved, generation: i64) -> PipelineStatus {
    let (mut status, problems) = (bare(&verdict(findings, members, resolved), generation), &findings.problems);
    status.conditions.push(if problems.is_empty() {
        condition::new(RESOURCES_RESOLVED, true, "ResourcesResolved", "All references are resolved", generation)
    } else {
        let message = summarize(problems.iter(), PROBLEMS_SHOWN, "; ");
        condition::new(RESOURCES_RESOLVED, false, "ResourcesUnresolved", &message, generation)
    });
    PipelineStatus {
        targets_count: count(members.devices.len()),
        tunnel_target_policies_count: count(resolved.policies),
        subscriptions_count: count(resolved.flow.subscriptions.len()),
        inputs_count: count(resolved.flow.inputs.len()),
        outputs_count: count(resolved.flow.outputs.len()),
        ..status
    }
}

fn verdict(Findings { cluster, refusals, .. }: &Findings<'_>, members: &Members, resolved: &Resolved) -> Verdict {
    if let Err(problem) = cluster {
        return Verdict("Error", "ClusterNotFound", problem.clone());
    }
    if !refusals.is_empty() {
        return Verdict("Error", "CollectorRefused", summarize(refusals.iter(), 3, "; "));
    }
    if resolved.policies > 0 && cluster.as_ref().is_ok_and(|cluster| !cluster.tunnel) {
        let message = "TunnelTargetPolicies need spec.grpcTunnel on the Cluster; all else runs";
        return Verdict("Error", "ClusterMissingTunnel", message.to_owned());
    }
    let has_target = members.devices.len() > members.problems.len()
        || resolved.flow.policies.iter().any(|policy| policy.settings.is_ok());
    let lacking = [
        (!has_target && !resolved.has_input, "Target"),
        (!resolved.has_subscription && !resolved.has_input, "Subscription"),
        (resolved.flow.config.outputs.is_empty(), "Output"),
    ];
    let lacking: Vec<_> = lacking.into_iter().filter(|(lacks, _)| *lacks).map(|(_, kind)| kind).collect();
    if lacking.is_empty() {
        Verdict(ACTIVE, "PipelineReady", "The Pipeline has sources and Outputs".to_owned())
    } else {
        Verdict(
            "Incomplete",
            "PipelineIncomplete",
            format!("The Pipeline has no usable {}", lacking.join(" and no usable ")),
        )
    }
}
