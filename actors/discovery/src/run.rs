//! One run: read, compare, guard, write.

use std::sync::Arc;

use fleet_resources::{Name, ObjectId, source::Prune};

use crate::{
    Failure, Source, Sources, Wanted,
    changes::{Changes, Guard, Hold},
    inventory::SHIFTED,
    writer::{self, Written},
};

pub struct Run {
    pub id: ObjectId,
    pub source: Result<Source, Failure>,
    pub max_targets: u32,
    pub prune: Prune,
    pub baseline: Option<usize>,
    pub approval: Option<String>,
}

pub enum Outcome {
    Failed(Failure),
    /// Nothing was written.
    TooMany {
        wanted: Wanted,
        limit: u32,
    },
    Done(Done),
}

pub struct Done {
    pub wanted: Arc<Wanted>,
    pub hold: Option<Hold>,
    pub conflicts: Vec<Name>,
    pub managed_before: usize,
    pub managed: usize,
    /// Whether every Target of a vanished device is gone now.
    pub pruned_all: bool,
    pub written: Written,
}

impl Wanted {
    /// The sentence for `CapacityExceeded`, if there are more Targets than `limit` allows.
    pub fn excess(&self, limit: u32) -> Option<String> {
        let found = self.targets.len();
        (limit != 0 && found > limit as usize)
            .then(|| format!("the inventory gives {found} Targets, more than spec.maxTargets, {limit}"))
    }
}

impl Run {
    pub async fn perform(self, shared: Sources) -> Outcome {
        self.attempt(&shared).await.unwrap_or_else(Outcome::Failed)
    }

    async fn attempt(self, shared: &Sources) -> Result<Outcome, Failure> {
        let source = self.source?;
        let wanted = source.read(&shared.parsers).await?;
        if wanted.excess(self.max_targets).is_some() {
            return Ok(Outcome::TooMany { wanted, limit: self.max_targets });
        }
        let compare =
            || Changes::between(&wanted, &shared.cache.snapshot().namespace(&self.id.key.namespace).targets, &self.id);
        let guard = Guard { prune: self.prune, baseline: self.baseline, approval: self.approval.as_deref() };
        let mut changes = compare();
        let mut hold = guard.check(&wanted, wanted.incomplete.as_deref(), &changes);

        // One removal and one addition between two pages skip a row and leave no other sign.
        if hold.is_none() && !changes.deletes.is_empty() && wanted.pages > 1 {
            let doubt = match source.read(&shared.parsers).await {
                Ok(again) => again.incomplete.or((again.digest != wanted.digest).then(|| SHIFTED.to_owned())),
                Err(failure) => Some(format!("the second reading, before deleting, failed: {failure}")),
            };
            changes = compare();
            hold = guard.check(&wanted, doubt.as_deref(), &changes);
        }
        let outstanding = changes.deletes.len();
        if hold.is_some() {
            changes.deletes.clear();
        }
        let written = writer::write(shared, &self.id, &wanted, &changes).await;
        Ok(Outcome::Done(Done {
            managed_before: changes.managed,
            managed: (changes.managed + written.created).saturating_sub(written.deleted),
            pruned_all: written.deleted == outstanding,
            wanted: Arc::new(wanted),
            conflicts: changes.conflicts,
            hold,
            written,
        }))
    }
}
