//! One kind in the catalogue.

use std::collections::BTreeMap;

use fleet_resources::Kind;

use crate::read::Read;

/// The entries by their lower-case names.
pub type Entries = BTreeMap<String, Entry>;

#[derive(Debug)]
pub struct Entry {
    pub kind: Kind,
    pub description: String,
    pub labels: BTreeMap<String, String>,
    /// The reads that every object of the kind can use.
    pub reads: Vec<Read>,
    /// The templates of the ConfigMap beside each object.
    pub config_map: BTreeMap<String, String>,
}

impl Entry {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            description: String::new(),
            labels: BTreeMap::new(),
            reads: Vec::new(),
            config_map: BTreeMap::new(),
        }
    }

    pub fn observes(&self) -> bool {
        !self.reads.is_empty() || !self.config_map.is_empty()
    }
}
