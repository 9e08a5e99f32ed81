//! Chooses between an object as it is now and its last good version.

use std::collections::BTreeMap;

use fleet_model::trial::HoldReason;
use fleet_resources::{Kind, Name, pipeline::HeldChange, text::clip};
use fleet_watcher::Meta;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

pub type Versions<T> = BTreeMap<Name, Version<T>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version<T> {
    /// An object that is deleted and made again starts without a past.
    uid: String,
    pub generation: i64,
    pub value: T,
}

/// The version of an object that runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Chosen<T> {
    pub version: Version<T>,
    /// Why the present one cannot be used, if it cannot.
    pub held: Option<Held>,
    /// The present one, if it can be used and has to pass a trial first.
    pub untried: Option<Version<T>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub problem: Problem,
    pub change: HeldChange,
}

/// Given the old version and the new one, this says what runs until the new one has passed a trial.
/// It gives nothing for a change that needs no trial.
pub type DuringTrial<T> = fn(&T, &T) -> Option<T>;

/// The versions that an object's present one is compared with.
pub struct Earlier<'a, T> {
    pub versions: &'a Versions<T>,
    /// With none, every change that can be used takes effect at once.
    pub during_trial: Option<DuringTrial<T>>,
}

impl<T> Clone for Earlier<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Earlier<'_, T> {}

impl<'a, T> Earlier<'a, T> {
    pub fn without_trials(versions: &'a Versions<T>) -> Self {
        Self { versions, during_trial: None }
    }
}

/// Takes the `present` version if it can be used and needs no trial, and else the last good one.
///
/// `build` makes from a version what the collector needs. The last good one must pass it too, since the rest of the
/// Pipeline may have changed: an old Output must not bypass a new Processor.
pub fn choose<T: Clone + PartialEq, Product>(
    kind: Kind,
    meta: &Meta,
    present: Result<T, Problem>,
    earlier: Earlier<'_, T>,
    mut build: impl FnMut(&T) -> Result<Product, Problem>,
) -> Result<(Chosen<T>, Product), Problem> {
    let uid = meta.uid.as_str();
    let fallback = earlier.versions.get(&meta.name).filter(|it| it.uid == uid && present.as_ref() != Ok(&it.value));
    let problem = match present.and_then(|value| Ok((build(&value)?, value))) {
        Ok((product, value)) => {
            let version = Version { uid: uid.to_owned(), generation: meta.generation, value };
            let meanwhile = fallback.zip(earlier.during_trial).and_then(|(old, during_trial)| {
                let value = during_trial(&old.value, &version.value)?;
                Some((build(&value).ok()?, Version { value, uid: old.uid.clone(), generation: old.generation }))
            });
            return Ok(match meanwhile {
                Some((product, old)) => (Chosen { version: old, held: None, untried: Some(version) }, product),
                None => (Chosen { version, held: None, untried: None }, product),
            });
        }
        Err(problem) => problem,
    };
    let Some((product, version)) = fallback.and_then(|version| Some((build(&version.value).ok()?, version))) else {
        return Err(problem);
    };
    let change = HeldChange {
        kind: kind.to_string(),
        name: meta.name.to_string(),
        generation: meta.generation,
        running_generation: version.generation,
        reason: HoldReason::Unusable.to_string(),
        target: None,
        message: clip(&problem.to_string(), 400),
    };
    let held = Held { problem: problem.of_object(kind, &meta.name), change };
    Ok((Chosen { version: version.clone(), held: Some(held), untried: None }, product))
}
