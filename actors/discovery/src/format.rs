//! An inventory's document as JSON, whether it was written as JSON, YAML or CSV.

mod table;

use std::borrow::Cow;

use fleet_resources::document;
use serde::de::IgnoredAny;

use self::table::{Table, TableError};

/// Each message continues a sentence that starts with "the document".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("is HTML or XML, not JSON, YAML or CSV; it may be a login page")]
    Markup,
    #[error("is cut off: {0}")]
    CutOff(String),
    #[error("{0}; nor is it CSV with a header that names a column which the mapping reads")]
    Syntax(document::Error),
    #[error("is plain text; as CSV, it has no header that names one of the columns {0}")]
    PlainText(String),
    #[error("holds {0} YAML documents, not one")]
    SeveralDocuments(usize),
    #[error("is CSV, but {0}")]
    Table(#[from] TableError),
}

/// A blank document is null. The header of a CSV file is known by the `columns` that the mapping reads.
pub fn to_json<'a>(text: &'a str, columns: &[String]) -> Result<Cow<'a, str>, FormatError> {
    let start = text.trim_start();
    if start.starts_with('<') {
        return Err(FormatError::Markup);
    }
    let mut json_error = None;
    if start.starts_with(['{', '[']) {
        match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => return Ok(text.into()),
            Err(error) if error.is_eof() => return Err(FormatError::CutOff(error.to_string())),
            // YAML's flow style starts the same way.
            Err(error) => json_error = Some(document::Error::Json(error.to_string())),
        }
    }
    let otherwise = match document::yaml_as_json(text) {
        Ok(documents) if documents.len() > 1 => return Err(FormatError::SeveralDocuments(documents.len())),
        Ok(mut documents) => match documents.pop() {
            None => return Ok("null".into()),
            // To YAML, most tables are one long string.
            Some(json) if json.starts_with('"') => FormatError::PlainText(columns.join(", ")),
            Some(json) => return Ok(json.into()),
        },
        Err(error) => FormatError::Syntax(json_error.unwrap_or(error)),
    };
    Ok(Table::find(text, columns).ok_or(otherwise)?.to_json()?.into())
}
