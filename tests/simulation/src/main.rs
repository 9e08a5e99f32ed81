//! Runs every scenario and many seeds, or shows one run step by step.

use std::process::ExitCode;

use clap::Parser;
use fleet_simulation::{Script, Trace, scenarios, simulate};
use rayon::prelude::*;

#[derive(Parser)]
struct Options {
    /// How many scripts to draw.
    #[arg(long, default_value_t = 10_000)]
    seeds: u64,
    /// Run only the script with this name or seed, and print all that happens.
    #[arg(long, value_name = "SCRIPT")]
    show: Option<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let passed = options.show.map_or_else(|| run_all(options.seeds), |name| show(&name));
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_all(seeds: u64) -> bool {
    let scripts = scenarios::all().into_par_iter().chain((0..seeds).into_par_iter().map(Script::draw));
    let failures = scripts.filter_map(|script| Some((simulate(&script, Trace::Off).err()?, script.name)));
    let failed = failures.inspect(|(violation, name)| println!("{name}: {violation}")).count();
    println!("{failed} of {} scenarios and {seeds} seeds failed", scenarios::all().len());
    failed == 0
}

fn show(name: &str) -> bool {
    let Some(script) = Script::named(name) else {
        eprintln!("error: {name:?} is neither a seed nor the name of a scenario");
        return false;
    };
    println!("{script}");
    let result = simulate(&script, Trace::On);
    match &result {
        Ok(outcome) => println!("passed after {:?} and {} steps", outcome.duration, outcome.steps),
        Err(violation) => println!("{violation}"),
    }
    result.is_ok()
}
