//! Reads the Secrets and ConfigMaps that a spec refers to. `field` is where the spec does so.

use std::sync::Arc;

use fleet_resources::Kind;
use fleet_watcher::{Data, Reader};

use crate::failure::{Failure, Locate, SpecError};

pub fn data<'a>(reader: &mut Reader<'a>, field: &str, kind: Kind, name: &str) -> Result<&'a Data, Failure> {
    reader.data_object(kind, name).map_err(|error| Failure::Reference { kind, error }.at(field))
}

pub fn value(reader: &mut Reader<'_>, field: &str, kind: Kind, name: &str, key: &str) -> Result<Arc<[u8]>, Failure> {
    let found = data(reader, field, kind, name)?.0.get(key).cloned();
    found.ok_or_else(|| SpecError::MissingKey { kind, name: name.to_owned(), key: key.to_owned() }.at(field))
}
