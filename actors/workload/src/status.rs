//! A Cluster's status, derived in one place.

use fleet_model::{
    assignment::SyncState,
    cluster::{PlacementSummary, RolloutStall},
};
use fleet_resources::{
    cluster::{ClusterSpec, ClusterStatus},
    condition::{
        self, CAPACITY_EXHAUSTED, CERTIFICATES_READY, CONFIG_APPLIED, Condition, GNMI_SERVED, OVERLOADED, READY,
        STALLED,
    },
    count,
    text::summarize,
};
use strum::IntoStaticStr;

use crate::{
    SpecError,
    certificates::{Role, TlsBlocker},
    image_warning, names,
    pods::{self, Live},
    sync::ObjectProblem,
};

/// The reason of a condition. The variant's name is what status shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
pub enum Reason {
    ClusterReady,
    ClusterNotReady,
    InvalidSpec,
    GoOperatorDefaults,
    WorkloadFailed,
    PodsRefused,
    CertificatesNotReady,
    CertificatesIssued,
    Issuing,
    ConfigurationApplied,
    ConfigurationInProgress,
    ConfigurationFailed,
    SufficientCapacity,
    InsufficientCapacity,
    RolloutStalled,
    NearLimit,
    Serving,
    RelayImageUnset,
    RelayFailed,
    RelayNotRunning,
}

impl Reason {
    /// Progress is no trouble.
    fn needs_attention(self) -> bool {
        matches!(
            self,
            Self::InvalidSpec
                | Self::GoOperatorDefaults
                | Self::WorkloadFailed
                | Self::PodsRefused
                | Self::ConfigurationFailed
                | Self::InsufficientCapacity
                | Self::RolloutStalled
                | Self::NearLimit
                | Self::RelayImageUnset
                | Self::RelayFailed
        )
    }
}

/// A condition without its type and generation.
#[derive(Clone, Debug)]
pub struct Finding {
    holds: bool,
    reason: &'static str,
    message: String,
    needs_attention: bool,
}

impl Finding {
    fn yes(reason: Reason, message: impl Into<String>) -> Self {
        Self { holds: true, ..Self::no(reason, message) }
    }

    pub fn no(reason: Reason, message: impl Into<String>) -> Self {
        Self { holds: false, reason: reason.into(), message: message.into(), needs_attention: reason.needs_attention() }
    }
}

/// A status, with the condition that someone should be told about, if there is one.
pub struct Verdict {
    pub status: ClusterStatus,
    pub trouble: Option<Condition>,
}

/// What is known of the Cluster's Kubernetes objects.
#[derive(Default)]
pub struct ObjectFindings {
    /// Whether they are as their manifests say.
    pub applied: bool,
    pub problems: Vec<ObjectProblem>,
    /// What TLS still needs, once that has been looked into.
    pub tls_blockers: Option<Vec<(Role, TlsBlocker)>>,
}

pub struct StatusInputs<'a> {
    pub name: &'a str,
    pub generation: i64,
    pub live: Live<'a>,
    pub summary: &'a PlacementSummary,
    /// The API server's words, while it refuses to create a pod.
    pub refusal: Option<&'a str>,
}

impl StatusInputs<'_> {
    /// The status of a Cluster whose objects and pods are left as they are.
    pub fn blocked(&self, ready: Finding) -> Verdict {
        self.verdict([Some((READY, ready))])
    }

    pub fn running(
        &self,
        spec: &ClusterSpec,
        validity: &Result<(), SpecError>,
        objects: &ObjectFindings,
        has_relay_image: bool,
    ) -> Verdict {
        let applied = self.config_applied();
        let certificates = Role::used(spec).next().map(|_| certificates_ready(validity, objects));
        let replicas = i32::from(spec.replicas);
        let ready = if let Err(error) = validity {
            Finding::no(Reason::InvalidSpec, error.to_string())
        } else if !objects.problems.is_empty() {
            Finding::no(Reason::WorkloadFailed, summarize(objects.problems.iter(), 3, "; "))
        } else if let Some(refusal) = self.refusal {
            Finding::no(Reason::PodsRefused, refusal)
        } else if let Some(certificates) = certificates.as_ref().filter(|it| !it.holds) {
            Finding::no(Reason::CertificatesNotReady, &certificates.message)
        } else if let Some(stall) = &self.summary.stall {
            rollout_stalled(stall)
        } else if !applied.holds {
            Finding::no(Reason::ClusterNotReady, &applied.message)
        } else if !(objects.applied && self.live.is_rolled_out(replicas)) {
            Finding::no(Reason::ClusterNotReady, self.rollout_progress(replicas))
        } else {
            Finding::yes(Reason::ClusterReady, "All pods are ready and configured")
        };
        let mut verdict = self.verdict([
            Some((READY, ready)),
            certificates.map(|finding| (CERTIFICATES_READY, finding)),
            Some((CONFIG_APPLIED, applied)),
            Some((CAPACITY_EXHAUSTED, self.capacity_exhausted())),
            self.overloaded().map(|finding| (OVERLOADED, finding)),
            spec.gnmi_port().map(|_| (GNMI_SERVED, self.gnmi_served(spec, has_relay_image))),
        ]);
        verdict.status.warnings.extend(image_warning(spec).map(|warning| warning.to_string()));
        verdict
    }

    fn verdict(&self, findings: impl IntoIterator<Item = Option<(&'static str, Finding)>>) -> Verdict {
        let mut conditions = Vec::new();
        let mut trouble = None;
        for (type_, finding) in findings.into_iter().flatten() {
            let condition = condition::new(type_, finding.holds, finding.reason, &finding.message, self.generation);
            if finding.needs_attention && trouble.is_none() {
                trouble = Some(condition.clone());
            }
            conditions.push(condition);
        }
        // This tells Flux and Helm that waiting will not help.
        let invalid = trouble.as_ref().filter(|it| it.reason == <&str>::from(Reason::InvalidSpec));
        conditions.extend(invalid.map(|it| condition::new(STALLED, true, &it.reason, &it.message, self.generation)));
        let needs = &self.summary.needs;
        let status = ClusterStatus {
            observed_generation: self.generation,
            ready_replicas: self.live.ready_replicas(),
            selector: format!("{}={}", names::CLUSTER_LABEL, self.name),
            pipelines_count: count(needs.pipelines),
            targets_count: count(self.summary.targets),
            unassigned_targets: count(self.unassigned()),
            subscriptions_count: count(needs.subscriptions),
            inputs_count: count(needs.inputs),
            outputs_count: count(needs.outputs),
            warnings: Vec::new(),
            conditions,
        };
        Verdict { status, trouble }
    }

    fn unassigned(&self) -> usize {
        self.summary.progress.map_or(0, |progress| progress.unassigned)
    }

    fn rollout_progress(&self, replicas: i32) -> String {
        match self.live.pods().filter(|(meta, _)| self.live.is_outdated(meta)).count() {
            0 => format!("Rolling out: {} of {replicas} pods are ready", self.live.ready_replicas()),
            outdated => format!("Rolling out: {outdated} of {replicas} pods have yet to be replaced"),
        }
    }

    fn capacity_exhausted(&self) -> Finding {
        let waiting = &self.summary.waiting_for_room;
        if !waiting.is_empty() {
            let targets = summarize(waiting.iter(), 5, ", ");
            return Finding::yes(
                Reason::InsufficientCapacity,
                format!("A lost pod's Targets wait for room: {targets}"),
            );
        }
        match self.unassigned() {
            0 => Finding::no(Reason::SufficientCapacity, "Every Target has a pod"),
            left => Finding::yes(Reason::InsufficientCapacity, format!("No pod has room for {left} of the Targets")),
        }
    }

    fn overloaded(&self) -> Option<Finding> {
        let overloads = self.summary.pods.iter().filter_map(|(ordinal, pod)| Some((*ordinal, pod.overload?)));
        let (pods, resources): (Vec<_>, Vec<_>) = overloads.unzip();
        let resource = resources.first()?;
        let pods = summarize(pods.into_iter().map(|ordinal| names::pod(self.name, ordinal)), 3, ", ");
        let message = format!("Near a limit: {pods}. Raise spec.resources.limits.{resource} or spec.replicas");
        Some(Finding::yes(Reason::NearLimit, message))
    }

    fn config_applied(&self) -> Finding {
        let summary = self.summary;
        if !summary.awaited.is_empty() {
            let pipelines = summarize(summary.awaited.iter(), 5, ", ");
            return Finding::no(Reason::ConfigurationInProgress, format!("Waiting for the Pipelines {pipelines}"));
        }
        let mut failing = Vec::new();
        let mut down = Vec::new();
        for (ordinal, pod) in &summary.pods {
            let name = names::pod(self.name, *ordinal);
            match &pod.sync {
                SyncState::Unreachable(fault) => failing.push(format!("{name}: {fault}")),
                SyncState::Refusing(words) => failing.push(format!("{name}: {words}")),
                SyncState::Down(fault) => down.push(format!("{name}: {fault}")),
                SyncState::Observed | SyncState::Syncing | SyncState::Synced => {}
            }
        }
        if !failing.is_empty() {
            Finding::no(Reason::ConfigurationFailed, summarize(failing.iter(), 3, "; "))
        } else if !down.is_empty() {
            Finding::no(Reason::ConfigurationInProgress, summarize(down.iter(), 3, "; "))
        } else if summary.progress.is_none_or(|it| it.moving)
            || summary.pods.values().any(|pod| pod.sync != SyncState::Synced)
        {
            Finding::no(Reason::ConfigurationInProgress, "The pods are taking a change")
        } else {
            Finding::yes(Reason::ConfigurationApplied, "Every pod runs its configuration")
        }
    }

    fn gnmi_served(&self, spec: &ClusterSpec, has_relay_image: bool) -> Finding {
        let replicas = usize::from(spec.replicas);
        let running = self.live.pods().filter(|(_, pod)| pods::runs_relay(pod)).count();
        let filtered = &self.summary.needs.filtered;
        if !has_relay_image {
            Finding::no(Reason::RelayImageUnset, "spec.api.gnmiPort needs the operator's flag --relay-image")
        } else if let Some(fault) = self.summary.pods.values().find_map(|pod| pod.relay_fault.as_ref()) {
            Finding::no(Reason::RelayFailed, fault.to_string())
        } else if running < replicas {
            Finding::no(Reason::RelayNotRunning, format!("The container gnmi runs in {running} of {replicas} pods"))
        } else if filtered.is_empty() {
            Finding::yes(Reason::Serving, "Every pod serves its data")
        } else {
            Finding::yes(
                Reason::Serving,
                format!("Pipelines with Processors are left out: {}", summarize(filtered.iter(), 5, ", ")),
            )
        }
    }
}

fn rollout_stalled(RolloutStall { pod, cause, targets }: &RolloutStall) -> Finding {
    let targets = summarize(targets.iter(), 5, ", ");
    let message =
        format!("Replacing {pod} would silence {targets}: {cause}. Mend that, or delete the pod to go on regardless");
    Finding::no(Reason::RolloutStalled, message)
}

fn certificates_ready(validity: &Result<(), SpecError>, objects: &ObjectFindings) -> Finding {
    match (validity, objects.tls_blockers.as_deref()) {
        (Err(error), _) => Finding::no(Reason::InvalidSpec, error.to_string()),
        (_, None) => Finding::no(Reason::Issuing, "The certificates have not been read yet"),
        (_, Some([])) => Finding::yes(Reason::CertificatesIssued, "All certificates are issued"),
        (_, Some(blockers)) => {
            let messages = blockers.iter().map(|(role, blocker)| format!("{}: {blocker}", role.field()));
            let issuing = Finding::no(Reason::Issuing, summarize(messages, 3, "; "));
            match blockers.iter().map(|(_, blocker)| blocker).find(|blocker| !matches!(blocker, TlsBlocker::Issuing(_)))
            {
                Some(stuck) => Finding { reason: stuck.into(), needs_attention: true, ..issuing },
                None => issuing,
            }
        }
    }
}
