//! One run: read, compare, guard, write.

use std::sync::Arc;

use fleet_resources::{ObjectId, source::Prune};

use crate::{
    Failure, Source, SourceContext,
    changes::{Changes, Guard},
    inventory::Incomplete,
    outcome::{Done, Outcome},
    writer,
};

pub struct Run {
    pub id: ObjectId,
    pub source: Result<Source, Failure>,
    pub max_targets: u32,
    pub prune: Prune,
    pub baseline: Option<usize>,
    pub approval: Option<String>,
}

impl Run {
    pub async fn perform(self, shared: SourceContext) -> Outcome {
        self.attempt(&shared).await.unwrap_or_else(Outcome::Failed)
    }

    async fn attempt(self, shared: &SourceContext) -> Result<Outcome, Failure> {
        let source = self.source?;
        let live = || shared.cache.snapshot().namespace(&self.id.key.namespace).targets.clone();
        let discovered = source.read(&shared.parsers, live()).await?;
        if let Some(excess) = discovered.excess(self.max_targets) {
            return Ok(Outcome::TooMany { discovered, excess });
        }
        let compare = || Changes::between(&discovered, &live(), &self.id);
        let guard = Guard { prune: self.prune, baseline: self.baseline, approval: self.approval.as_deref() };
        let mut changes = compare();
        let mut hold = guard.check(&discovered, discovered.incomplete.as_ref(), &changes);

        // One removal and one addition between two pages skip a row and leave no other sign.
        // So a paged inventory is read a second time before anything is deleted.
        if hold.is_none() && !changes.deletes.is_empty() && discovered.pages > 1 {
            let incomplete = match source.read(&shared.parsers, live()).await {
                Ok(again) if again.incomplete.is_some() => again.incomplete,
                Ok(again) if again.digest != discovered.digest => Some(Incomplete::Shifted),
                Ok(_) => None,
                Err(failure) => Some(Incomplete::SecondReadingFailed(failure)),
            };
            changes = compare();
            hold = guard.check(&discovered, incomplete.as_ref(), &changes);
        }
        let outstanding = changes.deletes.len();
        if hold.is_some() {
            changes.deletes.clear();
        }
        let written = writer::write(shared, &self.id, &discovered, &changes).await;
        Ok(Outcome::Done(Done {
            managed_before: changes.managed,
            managed: (changes.managed + written.created).saturating_sub(written.deleted.len()),
            pruned_all: written.deleted.len() == outstanding,
            discovered: Arc::new(discovered),
            conflicts: changes.conflicts,
            hold,
            written,
        }))
    }
}
