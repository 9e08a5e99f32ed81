//! What a run writes, and what the guards let it delete. No I/O.

use fleet_model::Uid;
use fleet_resources::{
    Name, ObjectId, count,
    source::{HeldPrune, Prune},
    target::TargetSpec,
    text::digest,
};
use fleet_watcher::{Meta, Table};

use crate::{
    DiscoveredTargets,
    discovered::{MANAGED_BY, SOURCE_LABEL},
    inventory::Incomplete,
    reason::Reason,
};

pub const APPROVE_PRUNE: &str = "operator.gnmic.dev/approve-prune";
const HELD_LISTED: usize = 500;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Targets to write, each with its UID if it exists.
    pub applies: Vec<(Name, Option<Uid>)>,
    /// Targets whose device is gone, each with its UID.
    pub deletes: Vec<(Name, Uid)>,
    /// The names of discovered Targets that belong to something else.
    pub conflicts: Vec<Name>,
    /// The number of Targets that the source owns now.
    pub managed: usize,
    /// Whether one of the Targets to write is an orphan.
    pub adopts: bool,
}

/// An orphan counts if it has the name and the labels that the source gives its Targets.
fn is_managed_by(target: &Meta, source: &ObjectId) -> bool {
    let name = &*source.key.name;
    target.is_controlled_by(source)
        || (target.is_orphan_with(&[MANAGED_BY, (SOURCE_LABEL, name)]) && target.name.starts_with(name))
}

impl Changes {
    pub fn between(discovered: &DiscoveredTargets, live: &Table<TargetSpec>, owner: &ObjectId) -> Self {
        let mut changes = Self::restoring(discovered, discovered.targets.keys(), live, owner);
        for target in live.values().filter(|target| is_managed_by(&target.meta, owner)) {
            changes.managed += 1;
            if !discovered.lists(target) {
                changes.deletes.push((target.meta.name.clone(), target.meta.uid.clone()));
            }
        }
        changes
    }

    /// The writes that make the named Targets match the inventory.
    pub fn restoring<'a>(
        discovered: &DiscoveredTargets,
        names: impl Iterator<Item = &'a Name>,
        live: &Table<TargetSpec>,
        owner: &ObjectId,
    ) -> Self {
        let mut changes = Self::default();
        for (name, target) in names.filter_map(|name| discovered.targets.get_key_value(name)) {
            match live.get(name) {
                None => changes.applies.push((name.clone(), None)),
                Some(live) if !is_managed_by(&live.meta, owner) => changes.conflicts.push(name.clone()),
                Some(live) if live.meta.controller.is_none() => {
                    changes.applies.push((name.clone(), Some(live.meta.uid.clone())));
                    changes.adopts = true;
                }
                Some(live) if !target.is_met_by(live) => {
                    changes.applies.push((name.clone(), Some(live.meta.uid.clone())));
                }
                Some(_) => {}
            }
        }
        changes
    }
}

/// Why a result is not acted on in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub reason: Reason,
    pub message: String,
    pub prune: Option<HeldPrune>,
}

/// Holds back deletions that look like a mistake of the inventory's.
pub struct Guard<'a> {
    pub prune: Prune,
    /// `status.pruneBaseline`.
    pub baseline: Option<usize>,
    pub approval: Option<&'a str>,
}

impl Guard<'_> {
    /// `incomplete` says why the inventory may have more devices than it gave.
    pub fn check(
        &self,
        discovered: &DiscoveredTargets,
        incomplete: Option<&Incomplete>,
        changes: &Changes,
    ) -> Option<Hold> {
        let deletes = &changes.deletes;
        let approval = approval_code(discovered, deletes);
        let baseline = self.baseline.map_or(changes.managed, |baseline| baseline.min(changes.managed));
        let ratio = usize::from(self.prune.max_delete_ratio);

        let (reason, cause) = if let Some(cause) = incomplete {
            (Reason::Truncated, cause.to_string())
        } else if !deletes.is_empty() && self.approval.is_some_and(|given| given.trim() == approval) {
            return None;
        } else if discovered.targets.is_empty() && !discovered.failed.is_empty() {
            (Reason::EmptySource, format!("none of the inventory's {} devices is valid", discovered.failed.len()))
        } else if discovered.targets.is_empty() && !self.prune.allow_empty_source {
            (Reason::EmptySource, "the inventory has no devices, and prune.allowEmptySource is not set".to_owned())
        } else if ratio < 100 && deletes.len() * 100 > ratio * baseline {
            (
                Reason::PruneGuard,
                format!("{} of {baseline} Targets is more than prune.maxDeleteRatio, {ratio}%", deletes.len()),
            )
        } else {
            return None;
        };
        let prune = (!deletes.is_empty()).then(|| HeldPrune {
            count: count(deletes.len()),
            targets: deletes.iter().take(HELD_LISTED).map(|(name, _)| name.to_string()).collect(),
            digest: incomplete.is_none().then(|| approval.clone()),
        });
        let message = match &prune {
            None => cause,
            Some(HeldPrune { digest: None, .. }) => format!("{cause}; nothing is deleted"),
            Some(_) => {
                format!("{cause}; to delete those in status.heldPrune, set the annotation {APPROVE_PRUNE}={approval}")
            }
        };
        Some(Hold { reason, message, prune })
    }
}

/// The code covers the UIDs of the Targets to delete, so an approval can never apply a second time.
fn approval_code(discovered: &DiscoveredTargets, deletes: &[(Name, Uid)]) -> String {
    let mut lines = vec![discovered.digest.as_str()];
    lines.extend(deletes.iter().map(|(_, uid)| uid.as_str()));
    digest(lines.join("\n"), 16)
}

#[cfg(test)]
mod tests;
