//! The three uses of a certificate, with the Go operator's names and paths.

use std::net::IpAddr;

use fleet_resources::{
    ObjectKey,
    cluster::{ClusterSpec, ClusterTls},
};
use serde::Serialize;

use crate::names;

const MAX_COMMON_NAME: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Api,
    Tunnel,
    Client,
}

/// Whom a certificate is for.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Subject {
    pub common_name: String,
    pub dns: Vec<String>,
    pub ips: Vec<IpAddr>,
    pub is_server: bool,
}

impl Subject {
    pub fn usages(&self) -> [&'static str; 2] {
        ["digital signature", if self.is_server { "server auth" } else { "client auth" }]
    }
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Api, Self::Tunnel, Self::Client];

    fn pick(self, [api, tunnel, client]: [&'static str; 3]) -> &'static str {
        match self {
            Self::Api => api,
            Self::Tunnel => tunnel,
            Self::Client => client,
        }
    }

    pub fn of(self, spec: &ClusterSpec) -> Option<&ClusterTls> {
        match self {
            Self::Api => spec.api.as_ref()?.tls.as_ref(),
            Self::Tunnel => spec.grpc_tunnel.as_ref()?.tls.as_ref(),
            Self::Client => spec.client_tls.as_ref(),
        }
    }

    pub fn used(spec: &ClusterSpec) -> impl Iterator<Item = (Self, &ClusterTls)> {
        Self::ALL.into_iter().filter_map(|role| Some((role, role.of(spec)?)))
    }

    pub fn field(self) -> &'static str {
        self.pick(["spec.api.tls", "spec.grpcTunnel.tls", "spec.clientTLS"])
    }

    /// The Secret, and the Certificate if there is one.
    pub fn secret(self, cluster: &str) -> String {
        format!("gnmic-{cluster}-{}-tls", self.pick(["api", "tunnel", "client"]))
    }

    pub fn volume(self) -> &'static str {
        self.pick(["tls-certs", "tunnel-tls-certs", "client-tls-certs"])
    }

    pub fn folder(self) -> &'static str {
        self.pick(["/etc/gnmic/tls", "/etc/gnmic/tunnel-tls", "/etc/gnmic/client-tls"])
    }

    /// For the CAs of the other side.
    pub fn ca_volume(self) -> &'static str {
        self.pick(["controller-ca", "tunnel-ca", "client-ca"])
    }

    pub fn ca_config_map(self, cluster: &str) -> String {
        format!("gnmic-{cluster}-{}", self.ca_volume())
    }

    pub fn ca_folder(self) -> String {
        format!("/etc/gnmic/{}", self.ca_volume())
    }

    pub fn ca_file(self) -> String {
        format!("{}/ca.crt", self.ca_folder())
    }

    /// Nothing here depends on the number of pods. `pod` stands for a pod's name.
    pub fn subject(self, cluster: &ObjectKey, tls: &ClusterTls, domain: &str, pod: &str) -> Subject {
        let ObjectKey { namespace, name, .. } = cluster;
        let service = |name: String| [format!("{name}.{namespace}.svc.{domain}"), format!("{name}.{namespace}.svc")];
        let pods = [format!("{pod}.{}", names::workload(name)), names::workload(name)].map(service).concat();
        let mut common_name = format!("{name}.{namespace}");
        common_name.truncate(MAX_COMMON_NAME);
        let mut dns = match self {
            Self::Api => pods,
            Self::Tunnel => service(names::tunnel_service(name)).into_iter().chain(pods).collect(),
            Self::Client => vec![format!("{name}.{namespace}")],
        };
        dns.extend(tls.names.iter().filter(|name| name.parse::<IpAddr>().is_err()).map(|name| name.to_lowercase()));
        let ips = tls.names.iter().filter_map(|name| name.parse().ok()).collect();
        Subject { common_name, dns, ips, is_server: self != Self::Client }
    }
}
