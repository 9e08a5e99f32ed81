//! The three things that the same manifest means differently to the Go operator.

use crate::{
    LabelSelector, Mode, StreamMode, cluster::ClusterSpec, pipeline::PipelineSpec, profile::TargetProfileSpec,
};

/// The annotation on a StatefulSet whose pods run by those defaults. Without `--compat`, the operator then checks
/// that nothing relies on them.
pub const IN_USE: &str = "operator.gnmic.dev/go-operator-defaults";

/// The Go operator's mode for a Subscription that names none.
pub const MODE: Mode = Mode::Stream(StreamMode::TargetDefined);

/// The field that a profile needs in order to keep the meaning that it had to the Go operator, if it needs one.
pub fn lacking_field(profile: &TargetProfileSpec, cluster: DeviceTls) -> Option<&'static str> {
    // The Go operator has none of these fields, so a profile that sets one was written for us.
    let is_ours = profile.insecure || profile.skip_verify || profile.tls_ca.is_some() || profile.tls_cert.is_some();
    match cluster {
        _ if is_ours => None,
        DeviceTls::Verified => None,
        DeviceTls::Unset if profile.tls.is_none() => Some("insecure"),
        DeviceTls::Unset | DeviceTls::Unverified => Some("skipVerify"),
    }
}

/// What a Cluster's `clientTLS` made of every profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceTls {
    #[default]
    Unset,
    Unverified,
    Verified,
}

impl DeviceTls {
    pub fn of(cluster: &ClusterSpec) -> Self {
        cluster
            .client_tls
            .as_ref()
            .map_or(Self::Unset, |tls| if tls.bundle().is_some() { Self::Verified } else { Self::Unverified })
    }
}

/// Removes the selectors `{}`, which match nothing in the Go operator. Returns whether there was one.
pub fn drop_empty_selectors(pipeline: &mut PipelineSpec) -> bool {
    let lists = [
        &mut pipeline.target_selectors,
        &mut pipeline.subscription_selectors,
        &mut pipeline.tunnel_target_policy_selectors,
        &mut pipeline.outputs.output_selectors,
        &mut pipeline.outputs.processor_selectors,
        &mut pipeline.inputs.input_selectors,
        &mut pipeline.inputs.processor_selectors,
    ];
    let mut removed = 0;
    for list in lists {
        removed += list.extract_if(.., |selector| *selector == LabelSelector::default()).count();
    }
    removed > 0
}
