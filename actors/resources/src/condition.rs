//! Conditions as actors report them. The Status writer fills in `lastTransitionTime`.

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

/// On Clusters and Pipelines: it does all that its spec asks.
pub const READY: &str = "Ready";
/// On Clusters: every pod holds its share of the configuration and has started it.
pub const CONFIG_APPLIED: &str = "ConfigApplied";
/// On Clusters: some Targets fit on no pod. True is the bad state.
pub const CAPACITY_EXHAUSTED: &str = "CapacityExhausted";
/// On Clusters while true: a pod has nearly reached its limit of memory or CPU.
pub const OVERLOADED: &str = "Overloaded";
/// On Clusters that ask for TLS: the certificates are issued.
pub const CERTIFICATES_READY: &str = "CertificatesReady";
/// On Clusters that set `api.gnmiPort`: the pods serve their data on it.
pub const GNMI_SERVED: &str = "GNMIServed";
/// On Pipelines always, and on Targets while false: all that it refers to exists and can be used.
pub const RESOURCES_RESOLVED: &str = "ResourcesResolved";
/// On Pipelines, and on the Outputs that they use: there is evidence that data reaches the sinks.
pub const DELIVERING: &str = "Delivering";

/// On TargetSources, as kstatus means it: another run is needed, and is scheduled.
pub const RECONCILING: &str = "Reconciling";
/// On TargetSources and Clusters while true: nothing can succeed until the user changes something.
pub const STALLED: &str = "Stalled";
/// On TargetSources while true: the names of some of its Targets belong to something else.
pub const CONFLICTED: &str = "Conflicted";

/// On objects with `cross` templates: they could be rendered.
pub const CROSS_RESOLVED: &str = "CrossResolved";
/// On those while true: a last value stands in for one that cannot be read.
pub const CROSS_STALE: &str = "CrossStale";

/// The longest message, which is also what an Event can hold.
pub const MESSAGE_BYTES: usize = 1024;

pub fn new(type_: &str, holds: bool, reason: &str, message: &str, generation: i64) -> Condition {
    three_valued(type_, Some(holds), reason, message, generation)
}

/// Makes a condition that may also be `Unknown`.
pub fn three_valued(type_: &str, holds: Option<bool>, reason: &str, message: &str, generation: i64) -> Condition {
    Condition {
        type_: type_.to_owned(),
        status: holds.map_or("Unknown", |holds| if holds { "True" } else { "False" }).to_owned(),
        reason: reason.to_owned(),
        message: crate::text::clip(message, MESSAGE_BYTES),
        observed_generation: Some(generation),
        last_transition_time: Time(Timestamp::UNIX_EPOCH),
    }
}
