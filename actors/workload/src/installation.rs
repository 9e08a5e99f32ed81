use std::sync::Arc;

use fleet_model::pod::Identity;

/// How the operator itself is installed.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    pub namespace: String,
    pub cluster_domain: String,
    /// The operator's own image, which also serves `api.gnmiPort`.
    pub relay_image: Option<String>,
    /// Whether the platform gives pods their user and group IDs, and refuses others.
    pub assigns_user_ids: bool,
    /// Whether manifests mean what they do to the Go operator.
    pub go_defaults: bool,
    /// The Go operator's client certificate, which its pods trust.
    pub inherited_identity: Option<Arc<Identity>>,
}
