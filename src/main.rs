//! The command line.

mod commands;
mod operator;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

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
    /// Show the totals, the faults by cause, and the health of each object
    ///
    /// Exits with 1 if anything is failing or degraded, or there is nothing, and with 2 if the cluster cannot be read.
    Status(commands::status::Options),
    /// List devices by state, cause, Pipeline, pod or labels
    ///
    /// Exits with 1 if none matches, and with 2 if a filter is wrong or the cluster cannot be read.
    Targets(commands::targets::Options),
    /// Show how one device, Pipeline, Output, source or Cluster is doing, why, and what to do
    ///
    /// Exits with 1 if it is silent, failing, degraded or unknown, and with 2 if the cluster cannot be read.
    Explain(commands::explain::Options),
    /// Stop collecting from devices, as for maintenance
    ///
    /// Exits with 1 if some could not be changed, and with 2 if a name is unknown or the cluster cannot be read.
    Suspend(commands::suspend::SuspendOptions),
    /// Collect from suspended devices again
    ///
    /// Exits with 1 if some could not be changed, and with 2 if a name is unknown or the cluster cannot be read.
    Resume(commands::suspend::Choice),
    /// Ask a device what it supports, and what it makes of each path
    ///
    /// It logs in with the Target's profile. Exits with 1 if a device fails or a path gives no usable data, and with 2
    /// if the input or the cluster cannot be read.
    Probe(commands::probe::Options),
    /// Print manifests that do what a gnmic.yaml does
    ///
    /// The Secrets among them hold the file's passwords. Exits with 1 if a person must do something, and with 2 if the
    /// file cannot be read.
    Import(commands::import::Options),
    /// Print the Go operator's manifests that must change, and report what else will
    ///
    /// It writes nothing to the cluster. Exits with 1 if a person must do something, and with 2 if the input cannot be read.
    Migrate(commands::migrate::Options),
    /// Print a shell's completions
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the CustomResourceDefinitions
    Crds(commands::crds::Options),
    /// Show the collector configuration that manifests come to, or with --diff what they would change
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
        Command::Status(options) => commands::status::run(&options),
        Command::Targets(options) => commands::targets::run(options),
        Command::Explain(options) => commands::explain::run(options),
        Command::Suspend(options) => commands::suspend::suspend(options),
        Command::Resume(choice) => commands::suspend::resume(&choice),
        Command::Probe(options) => commands::probe::run(options),
        Command::Import(options) => commands::import::run(&options),
        Command::Migrate(options) => commands::migrate::run(&options),
        Command::Completions { shell } => completions(shell),
        Command::Crds(options) => commands::crds::run(&options),
        Command::Render(options) => commands::render::run(options),
        Command::Preview(options) => commands::preview::run(&options),
        Command::Validate(options) => commands::validate::run(&options),
        Command::ServeGnmi(options) => commands::serve_gnmi::run(&options),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    commands::print::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}
