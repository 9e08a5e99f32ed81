//! Chooses between an object as it is now and its last good version.

use std::collections::BTreeMap;

use fleet_resources::{Kind, Name, pipeline::HeldChange, text::clip};
use fleet_watcher::Meta;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

pub type Versions<T> = BTreeMap<Name, Version<T>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version<T> {
    /// An object that is deleted and made again starts without a past.
    uid: String,
    generation: i64,
    pub value: T,
}

/// The version of an object that runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Chosen<T> {
    pub version: Version<T>,
    /// Why that is not the present one, if it is not.
    pub held: Option<Held>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub problem: Problem,
    pub change: HeldChange,
}

/// Takes the `present` version if it can be used, and else the last good one.
///
/// `build` makes from a version what the collector needs. The last good one must pass it too, since the rest of the
/// Pipeline may have changed: an old Output must not bypass a new Processor.
pub fn choose<T: Clone + PartialEq, Product>(
    kind: Kind,
    meta: &Meta,
    present: Result<T, Problem>,
    earlier: &Versions<T>,
    mut build: impl FnMut(&T) -> Result<Product, Problem>,
) -> Result<(Chosen<T>, Product), Problem> {
    let uid = meta.uid.as_str();
    let fallback = earlier.get(&meta.name).filter(|it| it.uid == uid && present.as_ref() != Ok(&it.value));
    let problem = match present.and_then(|value| Ok((build(&value)?, value))) {
        Ok((product, value)) => {
            let version = Version { uid: uid.to_owned(), generation: meta.generation, value };
            return Ok((Chosen { version, held: None }, product));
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
        message: clip(&problem.to_string(), 400),
    };
    let held = Held { problem: problem.of_object(kind, &meta.name), change };
    Ok((Chosen { version: version.clone(), held: Some(held) }, product))
}
