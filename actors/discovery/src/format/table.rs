//! CSV as spreadsheets save it. Each row becomes a map from the header's names to text.

use std::cmp::Reverse;

use csv::{ReaderBuilder, StringRecord, Trim};
use fleet_resources::text::clip;
use serde_json::Value;

const SEPARATORS: [u8; 3] = *b",;\t";
/// Titles and notes may take this many rows above the header.
const MAX_ROWS_ABOVE: usize = 100;
/// Each row repeats the header's names, so a small file can grow large.
const MAX_JSON_BYTES: usize = 128 << 20;

/// No message quotes a row, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("has two columns called {0:?}")]
    AmbiguousColumn(String),
    #[error("line {0} has more cells than the header; quote a cell that holds the separator")]
    ExtraCells(u64),
    #[error("a quote on line {0} is never closed")]
    OpenQuote(u64),
    #[error("its rows take more than {} MiB with their columns' names", MAX_JSON_BYTES >> 20)]
    TooLarge,
}

pub struct Table<'a> {
    text: &'a str,
    /// The names that the mapping reads.
    columns: &'a [String],
    separator: u8,
    header: StringRecord,
    /// How many rows come before the header.
    rows_above: usize,
}

impl<'a> Table<'a> {
    /// The header is the row that names most of the `columns`, with whichever separator makes it so.
    pub fn find(text: &'a str, columns: &'a [String]) -> Option<Self> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let first_rows = rows(text, separator).take(MAX_ROWS_ABOVE + 1).enumerate();
            first_rows.map(move |(rows_above, header)| Self { text, columns, separator, header, rows_above })
        });
        let candidates = candidates.filter(|table| table.known_columns() > 0);
        candidates.min_by_key(|table| (Reverse((table.known_columns(), table.width())), table.rows_above))
    }

    fn known_columns(&self) -> usize {
        self.columns.iter().filter(|column| self.header.iter().any(|name| is_same_name(name, column))).count()
    }

    fn width(&self) -> usize {
        self.header.iter().filter(|name| !name.is_empty()).count()
    }

    /// Each key of a row, as JSON, with its cell's position. A column is also there as the mapping spells it.
    fn keys(&self) -> Result<Vec<(String, usize)>, TableError> {
        let named = || self.header.iter().zip(0..).filter(|(name, _)| !name.is_empty());
        let mut keys: Vec<_> = named().collect();
        for column in self.columns {
            let is_exact = named().any(|(name, _)| name == column);
            let is_it = |name: &str| if is_exact { name == column } else { is_same_name(name, column) };
            match named().filter(|(name, _)| is_it(name)).collect::<Vec<_>>()[..] {
                [_, _, ..] => return Err(TableError::AmbiguousColumn(clip(column, 64))),
                [(_, position)] if !is_exact => keys.push((column, position)),
                _ => {}
            }
        }
        Ok(keys.into_iter().map(|(name, position)| (Value::from(name).to_string(), position)).collect())
    }

    pub fn to_json(&self) -> Result<String, TableError> {
        let keys = self.keys()?;
        let mut json = String::from("[");
        let mut rows = rows(self.text, self.separator).skip(self.rows_above + 1).peekable();
        while let Some(row) = rows.next() {
            let line = row.position().map_or(0, csv::Position::line);
            if rows.peek().is_none() && self.ends_inside_quotes(&row) {
                return Err(TableError::OpenQuote(line));
            }
            // Exports that were joined repeat their header.
            if row.iter().all(str::is_empty) || row.iter().eq(&self.header) || is_commented_out(&row) {
                continue;
            }
            if row.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
                return Err(TableError::ExtraCells(line));
            }
            let cell = |position: usize| Value::from(row.get(position).unwrap_or_default());
            let members: Vec<_> = keys.iter().map(|(key, position)| format!("{key}:{}", cell(*position))).collect();
            json.extend([if json.len() == 1 { "{" } else { ",{" }, &members.join(","), "}"]);
            if json.len() > MAX_JSON_BYTES {
                return Err(TableError::TooLarge);
            }
        }
        Ok(json + "]")
    }

    /// The reader lets such a quote swallow the rest of the file, and the devices in it would seem to be gone.
    fn ends_inside_quotes(&self, last: &StringRecord) -> bool {
        let has_lines = last.iter().next_back().is_some_and(|cell| cell.contains(['\n', '\r']));
        has_lines && !self.text.trim_end().ends_with('"')
    }
}

/// A cell such as `#12` is a row's number.
fn is_commented_out(row: &StringRecord) -> bool {
    let after_mark = row.get(0).and_then(|first| first.strip_prefix('#'));
    after_mark.is_some_and(|rest| !rest.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_same_name(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    // Text in memory, with rows of any length, cannot fail to be read.
    let rows = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    rows.filter(|row| !row.get(0).is_some_and(|first| first.starts_with("# ")))
}
