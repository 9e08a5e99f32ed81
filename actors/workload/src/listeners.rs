//! The ports on which a Cluster's pods listen, apart from those of Outputs.

use fleet_resources::cluster::ClusterSpec;

use crate::names;

const FIRST_FEED_PORT: u16 = 7889;

/// The loopback port between the collector and the container that serves gNMI.
pub fn feed(spec: &ClusterSpec) -> Option<u16> {
    let taken = [Some(spec.rest_port()), Some(spec.gnmi_port()?), spec.tunnel_port()];
    (1..=FIRST_FEED_PORT).rev().find(|port| !taken.contains(&Some(*port)))
}

pub fn all(spec: &ClusterSpec) -> impl Iterator<Item = u16> {
    [Some(spec.rest_port()), spec.gnmi_port(), spec.tunnel_port(), feed(spec)].into_iter().flatten()
}

/// The ports of the headless Service.
pub fn api(spec: &ClusterSpec) -> impl Iterator<Item = (&'static str, u16)> {
    [(names::REST_PORT, spec.rest_port())].into_iter().chain(spec.gnmi_port().map(|port| (names::GNMI_PORT, port)))
}
