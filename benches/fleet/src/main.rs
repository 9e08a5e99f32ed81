//! The fleet benchmark. `benches/fleet/run` gives each scenario a cluster of its own.

#![expect(clippy::unwrap_used, clippy::cast_precision_loss, reason = "this is test code")]

mod bare;
mod events;
mod figures;
mod fleet;
mod latency;
mod netbox;
mod network;
mod plot;
mod report;
mod secrets;
mod sizing;
mod sources;
mod stage;
mod stand_ins;
mod streams;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::figures::Figures;

#[derive(Parser)]
struct Cli {
    /// Where the figures of all scenarios are kept
    #[arg(long)]
    folder: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// From a NetBox to streams, with real collectors
    Fleet { targets: usize },
    /// The cost at rest of five streams for each Target
    Streams { targets: usize },
    /// The samples that planned work loses
    Events { devices: usize },
    /// How long the devices of a crashed pod are silent
    Crash { devices: usize },
    /// What a collector needs for an amount of data
    Sizing { devices: usize },
    /// One change among this many TargetSources and Pipelines
    Sources { count: usize },
    /// What Secrets cost that nothing refers to
    Secrets { count: usize },
    /// A fleet too large for real collectors on one machine
    StandIns { targets: usize },
    /// Writes the table and the plot. Exits with 1 if a figure misses its goal
    Report,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli { folder, command } = Cli::parse();
    let mut figures = Figures::load(&folder);
    match command {
        Command::Fleet { targets } => fleet::measure(targets, figures.begin("fleet", targets)).await,
        Command::Streams { targets } => streams::measure(targets, figures.begin("streams", targets)).await,
        Command::Events { devices } => events::measure(devices, figures.begin("events", devices)).await,
        Command::Crash { devices } => events::measure_crash(devices, figures.begin("crash", devices)).await,
        Command::Sizing { devices } => sizing::measure(devices, figures.begin("sizing", devices)).await,
        Command::Sources { count } => sources::measure(count, figures.begin("sources", count)).await,
        Command::Secrets { count } => secrets::measure(count, figures.begin("secrets", count)).await,
        Command::StandIns { targets } => stand_ins::measure(targets, figures.begin("stand-ins", targets)).await,
        Command::Report => {
            let (table, all_met) = report::table(&figures);
            print!("{table}");
            std::fs::write(folder.join("table.md"), table).unwrap();
            std::fs::write(folder.join("plot.svg"), plot::draw(&figures)).unwrap();
            return ExitCode::from(u8::from(!all_met));
        }
    }
    figures.save(&folder);
    ExitCode::SUCCESS
}
