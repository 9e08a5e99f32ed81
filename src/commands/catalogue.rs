//! Loads the file that `--katalog` names.

use std::path::Path;

use anyhow::{Context, anyhow};
use fleet_cross::{Catalogue, InstalledKinds};

use super::input;

/// With no file, the catalogue has only the operator's own kinds.
pub fn load(file: Option<&Path>) -> anyhow::Result<Catalogue> {
    file.map_or_else(|| Ok(Catalogue::default()), |file| load_with(file, None))
}

pub fn load_with(file: &Path, installed: Option<&InstalledKinds>) -> anyhow::Result<Catalogue> {
    parse(file, installed).with_context(|| format!("--katalog {}", file.display()))
}

fn parse(file: &Path, installed: Option<&InstalledKinds>) -> anyhow::Result<Catalogue> {
    Catalogue::parse_with(&input::read(file)?, installed).map_err(|errors| {
        let lines: Vec<_> = errors.iter().map(ToString::to_string).collect();
        anyhow!(lines.join("\n"))
    })
}
