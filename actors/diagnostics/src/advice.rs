//! What to do about each fault.

use fleet_model::{health::Cause, output::OutputCause};
use fleet_resources::pipeline::OutputStatus;

pub const CORRECT_IT: &str = "Create or correct what that names.";
pub const ADD_ROOM: &str = "Raise the Cluster's replicas, its podCapacity or its resource limits.";
pub const LOOK_AT_PODS: &str = "Look at the Cluster's Events and pods, with kubectl describe.";
pub const MEND_INVENTORY: &str = "Correct it in the inventory, or in the source's mapping.";
pub const CHECK_OPERATOR: &str = "If that lasts, check that the operator runs and watches this namespace.";

pub fn for_cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Unreachable => "Check the address, that gNMI is enabled on the device, and that the pods can reach it.",
        Cause::TlsMismatch => "One side speaks TLS and the other does not. Check the profile's insecure.",
        Cause::CertificateRejected => "Give the profile the device's CA in tlsCA, and check tls.serverName.",
        Cause::TlsFileMissing => {
            "Check the profile's tlsCA, tlsCert and tlsKey. A new file takes a minute or two to reach the pod."
        }
        Cause::LoginRefused | Cause::LoginPaused => {
            "Check the login in the profile's Secret. A changed Secret is tried at once."
        }
        Cause::DeviceHangs => "The device's gNMI server hangs. Restart it, then suspend and resume the Target.",
        Cause::PermissionDenied => "Give the profile's user the right to read these paths on the device.",
        Cause::RequestRefused | Cause::StreamClosed => {
            "Check that the device supports the Subscription's paths, mode and interval."
        }
        Cause::EncodingRefused => "Set an encoding that the device supports, in the profile or in the Subscription.",
        Cause::MessageTooLarge => {
            "The collector takes no message over 4 MiB. Subscribe to narrower paths, or use the PROTO encoding."
        }
        Cause::SessionLimit => {
            "Raise the device's limit on gNMI sessions, or join the Subscriptions in one with streamSubscriptions."
        }
        Cause::OneStreamPerConnection => {
            "The device takes one Subscribe per connection. Join the Subscriptions in one with streamSubscriptions."
        }
        Cause::NoData => "Check that the paths have data on the device, and that its telemetry process is well.",
        Cause::SettingsUnresolved => CORRECT_IT,
        Cause::NoPod => CHECK_OPERATOR,
        Cause::PodDown | Cause::PodUnreachable => {
            "Look at the pod, with kubectl describe. Its Targets move to other pods that answer."
        }
        Cause::NoRoom => "Bring its pod back, add replicas, or raise the Cluster's resource limits or podCapacity.",
        Cause::OutOfMemory => "Raise the memory limit in the Cluster's resources, or add replicas.",
        Cause::Unexplained => "The operator keeps trying. The device's own log may say more.",
    }
}

pub fn for_output(output: &OutputStatus) -> &'static str {
    // A later release may have written a cause that this one does not know.
    match output.cause.as_deref().and_then(|cause| cause.parse().ok()) {
        Some(OutputCause::SinkUnavailable) => "Check that the sink runs, and the Output's address and path.",
        Some(OutputCause::WritesFail) => "Check the Output's address, login and TLS settings, and read the sink's log.",
        Some(OutputCause::SinkTooSlow) => "Check the sink's load, or send it less. It is tried again by itself.",
        Some(OutputCause::NothingWritten) => {
            "Check the Output's format, and that the paths have values of a kind that it takes."
        }
        Some(OutputCause::NothingPasses) => "Check the Pipeline's Processors. One of them drops every event, or hangs.",
        Some(OutputCause::NotRunning | OutputCause::Unusable | OutputCause::ServiceFailed) | None => CORRECT_IT,
    }
}
