//! What resolving has to say about the objects that it has read.

use fleet_resources::{Kind, Name, pipeline::HeldChange};

use crate::{
    problem::{Locate, Problem},
    version::{Chosen, Version},
};

#[derive(Clone, Default)]
pub struct Findings {
    /// What is missing or cannot be used as it is now.
    pub problems: Vec<Problem>,
    pub held: Vec<HeldChange>,
    /// What runs as written, and is probably not what was meant.
    pub warnings: Vec<Problem>,
}

impl Findings {
    pub fn warn(&mut self, kind: Kind, name: &Name, warnings: impl IntoIterator<Item = Problem>) {
        self.warnings.extend(warnings.into_iter().map(|warning| warning.in_object(kind, name)));
    }

    /// Notes why the version is an earlier one, if it is.
    pub fn note<T>(&mut self, chosen: Chosen<T>) -> Version<T> {
        if let Some(held) = chosen.held {
            self.problems.push(held.problem);
            self.held.push(held.change);
        }
        chosen.version
    }

    pub fn extend(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.held.extend(other.held);
        self.warnings.extend(other.warnings);
    }
}
