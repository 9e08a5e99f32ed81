//! The ports on which a Cluster's pods listen, apart from those of Outputs.

use fleet_resources::cluster::ClusterSpec;
use fleet_watcher::PodInfo;

pub const TUNNEL: &str = "tunnel";
const FIRST_FEED_PORT: u16 = 7889;

/// The loopback port between the collector and the container that serves gNMI.
pub fn feed(spec: &ClusterSpec) -> Option<u16> {
    let taken = [Some(spec.rest_port()), Some(spec.gnmi_port()?), spec.tunnel_port()];
    (1..=FIRST_FEED_PORT).rev().find(|port| !taken.contains(&Some(*port)))
}

pub fn all(spec: &ClusterSpec) -> impl Iterator<Item = u16> {
    [Some(spec.rest_port()), spec.gnmi_port(), spec.tunnel_port(), feed(spec)].into_iter().flatten()
}

/// Those of the headless Service.
pub fn api(spec: &ClusterSpec) -> impl Iterator<Item = (&'static str, u16)> {
    [(PodInfo::REST_PORT, spec.rest_port())].into_iter().chain(spec.gnmi_port().map(|port| ("gnmi", port)))
}

pub fn clash(spec: &ClusterSpec) -> Option<String> {
    let (name, _) = api(spec).find(|(_, port)| spec.tunnel_port() == Some(*port))?;
    Some(format!("spec.grpcTunnel.port: must differ from spec.api.{name}Port"))
}
