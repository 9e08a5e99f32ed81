//! `validate`: checks a catalogue file.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use fleet_cross::Catalogue;

use super::{input::read, print::print};

#[derive(clap::Args)]
pub struct Options {
    /// The catalogue file, or - for standard input
    #[arg(long, value_name = "FILE")]
    katalog: PathBuf,
}

pub fn run(Options { katalog }: &Options) -> anyhow::Result<ExitCode> {
    match Catalogue::parse(&read(katalog).with_context(|| katalog.display().to_string())?) {
        Ok(catalogue) => {
            // These are only warnings, because the operator will run in another environment.
            for unset in catalogue.unset_variables() {
                eprintln!("warning: {unset}");
            }
            for name in catalogue.untyped() {
                eprintln!("warning: {name} has no apiTypes, so it must be installed when the operator starts");
            }
            print(&format!("{} is valid: {} entries\n", katalog.display(), catalogue.entry_count()))?;
            Ok(ExitCode::SUCCESS)
        }
        Err(problems) => {
            for problem in problems {
                eprintln!("error: {}: {problem}", katalog.display());
            }
            Ok(ExitCode::FAILURE)
        }
    }
}
