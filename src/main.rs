//! The command line.

mod commands;
mod operator;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the operator, in a pod or with a kubeconfig
    Run(Box<operator::Options>),
    /// Print the CustomResourceDefinitions
    Crds(commands::crds::Options),
    /// Show the collector configuration that manifests come to, without a cluster
    ///
    /// Secrets are masked. Exits with 1 if anything is unresolved, and with 2 if the input cannot be read.
    Render(commands::render::Options),
    /// Show the Targets that a TargetSource would make, without a cluster
    ///
    /// Exits with 1 if the source would not be Ready, and with 2 if the run fails.
    Preview(commands::preview::Options),
    /// Check a catalogue file for cross
    ///
    /// Exits with 1 if it has errors, and with 2 if it cannot be read.
    Validate(commands::validate::Options),
    /// Serve a collector's data over gNMI. The operator runs this in the pods of a Cluster with api.gnmiPort
    ServeGnmi(commands::serve_gnmi::Options),
}

fn main() -> ExitCode {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is what kube uses and needs no CMake")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let result = match Cli::parse().command {
        Command::Run(options) => operator::run(*options),
        Command::Crds(options) => commands::crds::run(&options),
        Command::Render(options) => commands::render::run(&options),
        Command::Preview(options) => commands::preview::run(&options),
        Command::Validate(options) => commands::validate::run(&options),
        Command::ServeGnmi(options) => commands::serve_gnmi::run(&options),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
