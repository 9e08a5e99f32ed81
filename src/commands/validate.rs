//! `validate`: checks a catalogue file.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use fleet_cross::Catalogue;

use super::{manifests::read, print::print};

#[derive(clap::Args)]
pub struct Options {
    /// The catalogue file, or - for standard input
    #[arg(long, value_name = "FILE")]
    katalog: PathBuf,
}

/// With no file, the operator's own kinds.
pub fn catalogue(file: Option<&Path>) -> anyhow::Result<Catalogue> {
    let Some(file) = file else { return Ok(Catalogue::default()) };
    let parsed = read(file).and_then(|bytes| Catalogue::parse(&bytes).map_err(|problems| anyhow!(problems.join("\n"))));
    parsed.with_context(|| format!("--katalog {}", file.display()))
}

pub fn run(Options { katalog }: &Options) -> anyhow::Result<ExitCode> {
    match Catalogue::parse(&read(katalog).with_context(|| katalog.display().to_string())?) {
        Ok(catalogue) => {
            // The operator's environment is another than this one.
            catalogue.unset_variables().iter().for_each(|unset| eprintln!("warning: {unset}"));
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
