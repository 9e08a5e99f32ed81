//! What a collector starts with. It holds nothing that a Pipeline decides, so no Pipeline ever restarts a pod.

use fleet_model::{Version, pod::PodCapabilities};
use fleet_resources::cluster::ClusterSpec;
use serde_json::json;

use crate::{certificates::Role, listeners};

/// Writes the collector's file. A digest of this text is in the pod template, so it is spelt out here: a YAML
/// library that changed its quoting would replace every pod.
pub fn config_file(spec: &ClusterSpec) -> String {
    let mut named = spec.actions.clone();
    for (name, action) in &mut named {
        // The collector demands the name inside as well.
        action.insert("name".to_owned(), json!(name));
    }
    let actions = if named.is_empty() { String::new() } else { format!("actions: {}\n", json!(named)) };
    let api = server("api-server", spec.rest_port(), Role::Api, spec);
    let tunnel = spec.tunnel_port().map(|port| server("tunnel-server", port, Role::Tunnel, spec)).unwrap_or_default();
    // Its log would hold the settings of every Output and Input, passwords included.
    format!("{actions}{api}{tunnel}log: false\n")
}

fn server(name: &str, port: u16, role: Role, spec: &ClusterSpec) -> String {
    let mut lines = vec![format!("{name}:"), format!("  address: :{port}"), "  enable-metrics: true".to_owned()];
    if let Some(tls) = role.of(spec) {
        let folder = role.folder();
        lines.extend([
            "  tls:".to_owned(),
            format!("    cert-file: {folder}/tls.crt"),
            format!("    key-file: {folder}/tls.key"),
        ]);
        if role == Role::Api || tls.bundle().is_some() {
            lines.extend([format!("    ca-file: {}", role.ca_file()), "    client-auth: require-verify".to_owned()]);
        }
    }
    lines.join("\n") + "\n"
}

/// What the spec gives every pod, once all its containers run.
pub fn capabilities(spec: &ClusterSpec) -> PodCapabilities {
    let client = Role::Client.of(spec);
    PodCapabilities {
        client_certificate: client.map(|_| Role::Client.folder().to_owned()),
        device_ca: client.and_then(|tls| tls.bundle()).map(|_| Role::Client.ca_file()),
        relay: listeners::feed(spec),
        tunnel: spec.grpc_tunnel.is_some(),
        relay_running: true,
        version: Version::of_image(&spec.image),
        ..PodCapabilities::default()
    }
}
