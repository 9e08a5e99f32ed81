//! What was measured, by scenario, size and name.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};

const FILE: &str = "figures.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Figures(BTreeMap<String, BTreeMap<usize, Sheet>>);

/// One scenario at one size.
#[derive(Default, Serialize, Deserialize)]
pub struct Sheet(BTreeMap<String, f64>);

impl Figures {
    pub fn load(folder: &Path) -> Self {
        std::fs::read(folder.join(FILE)).map(|json| serde_json::from_slice(&json).unwrap()).unwrap_or_default()
    }

    pub fn save(&self, folder: &Path) {
        std::fs::write(folder.join(FILE), serde_json::to_vec_pretty(self).unwrap()).unwrap();
    }

    pub fn begin(&mut self, scenario: &str, size: usize) -> &mut Sheet {
        self.0.entry(scenario.to_owned()).or_default().entry(size).insert_entry(Sheet::default()).into_mut()
    }

    pub fn get(&self, scenario: &str, size: usize, name: &str) -> Option<f64> {
        self.0.get(scenario)?.get(&size)?.0.get(name).copied()
    }
}

impl Sheet {
    pub fn note(&mut self, name: &str, value: f64) {
        eprintln!("    {name}: {value:.3}");
        self.0.insert(name.to_owned(), value);
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
