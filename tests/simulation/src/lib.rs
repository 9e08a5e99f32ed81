//! A deterministic simulation of one Cluster.
//!
//! The real Placer, pod sessions and write scheduler run through a [`Script`] of faults, and a judge checks every
//! step. Collectors and devices are behind the [`Network`] trait. The [`Model`] implements it in virtual time, and
//! the collector suite implements it with real gNMIc.

pub mod fleet;
pub mod scenarios;

mod draw;
mod judge;
mod kubernetes;
mod log;
mod model;
mod network;
mod operator;
mod script;
mod world;

pub use judge::{Check, Violation};
pub use log::Trace;
pub use model::Model;
pub use network::{Network, OpenStream};
pub use script::{Condition, DeviceTraits, Event, Namespace, Script, SinkCondition};
pub use world::{Outcome, run};

/// Runs a script against the model.
pub fn simulate(script: &Script, trace: Trace) -> Result<Outcome, Violation> {
    run(script, &mut Model::new(script), trace)
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    fn assert_all_pass(scripts: Vec<Script>) {
        let failure =
            |script: Script| simulate(&script, Trace::Off).err().map(|error| format!("{}: {error}", script.name));
        let failures: Vec<_> = scripts.into_par_iter().filter_map(failure).collect();
        assert!(failures.is_empty(), "{failures:#?}");
    }

    #[test]
    fn every_scenario_passes() {
        assert_all_pass(scenarios::all());
    }

    #[test]
    fn two_hundred_seeds_pass() {
        assert_all_pass((0..200).map(Script::draw).collect());
    }

    #[test]
    fn a_seed_gives_the_same_run_each_time() {
        for script in (0..10).map(Script::draw) {
            assert_eq!(simulate(&script, Trace::Off), simulate(&script, Trace::Off), "{}", script.name);
        }
    }
}
