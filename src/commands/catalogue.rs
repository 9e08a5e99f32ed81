//! Loads the file that `--katalog` names.

use std::path::Path;

use anyhow::{Context, anyhow};
use fleet_cross::Catalogue;

use super::input;

/// With no file, the catalogue has only the operator's own kinds.
pub fn load(file: Option<&Path>) -> anyhow::Result<Catalogue> {
    let Some(file) = file else { return Ok(Catalogue::default()) };
    parse(file).with_context(|| format!("--katalog {}", file.display()))
}

fn parse(file: &Path) -> anyhow::Result<Catalogue> {
    Catalogue::parse(&input::read(file)?).map_err(|errors| {
        let lines: Vec<_> = errors.iter().map(ToString::to_string).collect();
        anyhow!(lines.join("\n"))
    })
}
