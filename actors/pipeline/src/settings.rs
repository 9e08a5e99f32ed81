//! Checks the `config` of an Output, an Input or a Processor against what gNMIc takes.

use fleet_collector::settings::{self, Fields, SettingFault};
use fleet_resources::output::SecretSetting;
use serde_json::{Map, Value};

use crate::problem::{Locate, Problem};

/// Fails if the collector would not start the plugin. What only looks wrong is added to `warnings`.
pub fn check(
    fields: &'static Fields,
    config: &Map<String, Value>,
    from_secrets: &[SecretSetting],
    warnings: &mut Vec<Problem>,
) -> Result<(), Problem> {
    for (path, fault) in settings::check(fields, config) {
        // A password may look like anything, and `type` is read by the collector, not by the plugin.
        let is_meant = match fault {
            SettingFault::UnexpandedVariable => from_secrets.iter().any(|setting| setting.path == path),
            SettingFault::UnknownKey | SettingFault::MisspeltKey(_) => path == "type",
            _ => false,
        };
        if fault.is_fatal() {
            return Err(fault.in_field(format!("config.{path}")));
        } else if !is_meant {
            warnings.push(fault.in_field(format!("config.{path}")));
        }
    }
    Ok(())
}
