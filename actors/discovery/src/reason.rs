//! The reasons in a TargetSource's conditions. Each is published under its variant's name.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Reason {
    /// The Targets match the inventory.
    Succeeded,
    /// No retry is needed.
    Converged,
    /// The run failed, and another is scheduled.
    RetryScheduled,
    /// `spec.suspend` is true.
    Suspended,
    /// The spec, or a document stored in the cluster, cannot work as it is.
    InvalidSpec,
    /// A Secret that the spec names cannot be read.
    SecretNotFound,
    /// A ConfigMap that the spec names cannot be read.
    ConfigMapNotFound,
    /// The inventory gave no usable answer.
    FetchFailed,
    /// The inventory gives more Targets than `spec.maxTargets`.
    CapacityExceeded,
    /// Every write failed.
    ApplyFailed,
    /// Some writes failed.
    PartialFailure,
    /// The inventory may have more devices than it gave.
    Truncated,
    /// The inventory has no valid device.
    EmptySource,
    /// More Targets would be deleted than `prune.maxDeleteRatio` allows.
    PruneGuard,
    /// The names of some Targets belong to something else.
    NameConflict,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
