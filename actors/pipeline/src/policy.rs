//! From a TunnelTargetPolicy to what its devices get.

use std::sync::Arc;

use fleet_collector::Settings;
use fleet_resources::tunnel_policy::TunnelTargetPolicySpec;
use fleet_watcher::Reader;

use crate::{Files, profile};

/// The settings of the policy's profile, if they can work in a tunnel.
pub fn settings(
    reader: &mut Reader<'_>,
    spec: &TunnelTargetPolicySpec,
    files: &mut Files,
) -> Result<Arc<Settings>, String> {
    let profile = profile::resolve(reader, &spec.profile)?;
    let settings = profile.settings;
    let problem = if !settings.proxy.is_empty() {
        "spec.proxy: a device that dials out is not reached through a proxy"
    } else if !settings.insecure && !settings.skip_verify && settings.tls_server_name.is_empty() {
        "spec.tls.serverName: a device that dials out has no address to verify, so set this, skipVerify or insecure"
    } else {
        files.extend(profile.files);
        return Ok(settings);
    };
    Err(format!("TargetProfile \"{}\": {problem}", spec.profile))
}
