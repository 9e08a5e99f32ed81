//! Groups the devices that answer alike.

use std::collections::BTreeMap;

use fleet_model::health::Cause;
use fleet_probe::{DeviceReport, Failure};
use serde::Serialize;

#[derive(Serialize)]
pub struct Group {
    pub subscription: String,
    /// This is empty where the verdict is about the connection and the login.
    pub path: String,
    pub verdict: String,
    pub targets: Vec<String>,
    /// The first device's words. Those of the others often differ in a name or an address.
    pub message: String,
    #[serde(skip)]
    pub cause: Option<Cause>,
}

pub fn groups(devices: &[DeviceReport]) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for device in devices {
        let mut add = |subscription: &str, path: &str, verdict: String, failure: Option<&Failure>| {
            let cause = failure.map(|failure| failure.cause);
            let key = (subscription.to_owned(), path.to_owned(), verdict.clone(), cause);
            let group = groups.entry(key).or_insert_with(|| Group {
                subscription: subscription.to_owned(),
                path: path.to_owned(),
                verdict,
                targets: Vec::new(),
                message: failure.map(|failure| failure.message.clone()).unwrap_or_default(),
                cause,
            });
            group.targets.push(device.target.clone());
        };
        let failure = device.failure.as_ref();
        add("", "", failure.map_or_else(|| "Connects".to_owned(), |failure| failure.cause.to_string()), failure);
        for path in &device.paths {
            add(&path.subscription, &path.path, path.verdict.to_string(), path.failure.as_ref());
        }
    }
    for group in groups.values_mut() {
        group.targets.dedup();
    }
    groups.into_values().collect()
}
