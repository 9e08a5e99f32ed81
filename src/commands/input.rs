//! Reads a file that the user names.

use std::{fs::File, io::Read, path::Path};

use anyhow::ensure;

/// This leaves room for a few hundred thousand Targets.
const MAX_FILE_BYTES: usize = 64 << 20;

/// A file's bytes, or with `-` those of standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_FILE_BYTES, "is larger than {} MiB", MAX_FILE_BYTES >> 20);
    Ok(bytes)
}
