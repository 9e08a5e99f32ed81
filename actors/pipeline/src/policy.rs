//! What a profile must be like to work inside a tunnel.

use fleet_collector::Settings;

pub fn check(profile: &str, settings: &Settings) -> Result<(), String> {
    let problem = if !settings.proxy.is_empty() {
        "spec.proxy: a device that dials out is not reached through a proxy"
    } else if !settings.insecure && !settings.skip_verify && settings.tls_server_name.is_empty() {
        "spec.tls.serverName: a device that dials out has no address to verify, so set this, skipVerify or insecure"
    } else {
        return Ok(());
    };
    Err(format!("TargetProfile \"{profile}\": {problem}"))
}
