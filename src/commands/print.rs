//! Output formats, and writing to the terminal.

use std::io::{ErrorKind, Write};

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn encode(self, value: &impl Serialize) -> anyhow::Result<String> {
        Ok(match self {
            Self::Yaml => serde_saphyr::to_string(value)?,
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
        })
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    Table,
    Json,
    Yaml,
}

impl Output {
    pub fn print(self, value: &impl Serialize, for_people: impl FnOnce() -> String) -> anyhow::Result<()> {
        print(&match self {
            Self::Table => for_people(),
            Self::Json => Format::Json.encode(value)?,
            Self::Yaml => Format::Yaml.encode(value)?,
        })
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Columns as `kubectl get` prints them.
pub fn table<const COLUMNS: usize>(header: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let rows: Vec<_> =
        [header.map(str::to_owned)].into_iter().chain(rows.map(|row| row.map(|cell| visible(&cell)))).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("   ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Control characters are shown, not sent to the terminal.
pub fn visible(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_debug().to_string() } else { it.to_string() }).collect()
}
