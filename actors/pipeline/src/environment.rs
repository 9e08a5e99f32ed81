/// What resolving needs to know that is in no object.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The cluster's DNS domain, such as `cluster.local`.
    pub cluster_domain: String,
    /// Whether manifests mean what they do to the Go operator.
    pub go_defaults: bool,
}
