//! The flags of `run`. They include the Go operator's, so its manifests keep working.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    path::PathBuf,
};

use clap::{ArgAction, ValueEnum};
use fleet_diagnostics::TargetLabels;
use fleet_resources::{Kind, Name, ObjectKey, text::is_object_name};

use super::leadership::{LEASE_NAME, lease_name};

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Options {
    /// Where to serve /metrics and the status page; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8080", value_parser = bind_address)]
    pub metrics_bind_address: Bind,
    /// Give each Target series of its own in /metrics
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true")]
    pub target_metrics: bool,
    /// The labels of Targets that those series carry, separated by commas
    #[arg(long, value_name = "LABELS", default_value = "site,role")]
    pub target_metric_labels: TargetLabels,
    /// Where to serve /healthz and /readyz; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081", value_parser = bind_address)]
    pub health_probe_bind_address: Bind,
    /// Where to serve the refresh webhook and /katalog; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = ":8082", value_parser = bind_address)]
    pub api_bind_address: Bind,
    /// How many inventory pages may be parsed at once. Fetching is not limited
    #[arg(long, value_name = "PAGES", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    pub targetsource_concurrency: u8,
    /// Act only while holding the Lease in the operator's namespace, so that replicas can stand by
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true")]
    pub leader_elect: bool,
    /// The name of that Lease. Operators that serve different namespaces from one namespace each need their own
    #[arg(long, value_name = "NAME", default_value = LEASE_NAME, value_parser = lease_name)]
    pub leader_election_id: String,
    /// Leave user and group IDs out of collector pods, for a platform that assigns its own, such as OpenShift
    #[arg(long)]
    pub assigned_user_ids: bool,
    /// The namespaces to serve, separated by commas [default: all]
    #[arg(long, value_name = "NAMESPACES", value_delimiter = ',', value_parser = namespace)]
    watch_namespaces: Vec<String>,
    /// Kubernetes API calls a second. Status writes and discovery each have another budget of this size
    #[arg(long, value_name = "RATE", default_value_t = 2000.0, value_parser = rate)]
    pub kube_api_qps: f64,
    /// Kubernetes API calls that may go out at once after a pause
    #[arg(long, value_name = "CALLS", default_value = "2000")]
    pub kube_api_burst: NonZeroU32,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The cluster's DNS domain [default: from /etc/resolv.conf, or cluster.local]
    #[arg(long, env = "CLUSTER_DOMAIN", value_name = "DOMAIN")]
    cluster_domain: Option<String>,
    /// The operator's own image, which also serves a Cluster's api.gnmiPort from the collector pods
    #[arg(long, value_name = "IMAGE")]
    pub relay_image: Option<String>,
    #[command(flatten)]
    pub compat: Compat,
    /// The Go operator's client certificate, for the pods that it started with api.tls
    #[arg(long, env = "GNMIC_TLS_CERT", value_name = "FILE", default_value = "/etc/gnmic-operator/certs/tls.crt")]
    pub go_operator_tls_cert: PathBuf,
    /// The key of that certificate
    #[arg(long, env = "GNMIC_TLS_KEY", value_name = "FILE", default_value = "/etc/gnmic-operator/certs/tls.key")]
    pub go_operator_tls_key: PathBuf,
    /// The catalogue file: further kinds that cross can read, and what tenants may reach
    #[arg(long, value_name = "FILE")]
    pub katalog: Option<PathBuf>,
    /// A file with the bearer token of /katalog, which is off without one
    #[arg(long, value_name = "FILE")]
    pub katalog_token_file: Option<PathBuf>,
    /// The address at which other replicas reach this one [default: that of --api-bind-address]
    #[arg(long, env = "POD_IP", value_name = "IP")]
    advertise_address: Option<IpAddr>,
    /// The Service in front of --api-bind-address. A PublicEndpoint that leads to it gives webhooks their address
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = service)]
    pub api_service: Option<ObjectKey>,
    #[command(flatten)]
    pub providers: super::providers::Options,
    /// The format of log lines
    #[arg(long, alias = "zap-encoder", value_enum, default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,
    /// The least severe lines to log: error, warn, info, debug or trace
    #[arg(long, alias = "zap-log-level", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
    /// Let POST /debug/panic on the metrics port make an actor panic, for fault drills
    #[arg(long)]
    pub allow_fault_injection: bool,
    #[command(flatten)]
    obsolete: Obsolete,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Compat {
    /// Read profiles without TLS settings, Subscriptions without a mode and the selector {} as the Go operator does
    #[arg(long = "compat", value_name = "OPERATOR", value_enum, ignore_case = true)]
    operator: Option<Predecessor>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Predecessor {
    GoOperator,
}

impl Compat {
    pub fn go_defaults(self) -> bool {
        self.operator.is_some()
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    #[value(alias = "console")]
    Text,
    Json,
}

/// Flags of the Go operator that mean nothing here. Each is answered with a warning.
#[derive(clap::Args)]
struct Obsolete {
    #[arg(long, hide = true)]
    discovery_chunk_size: Option<String>,
    #[arg(long, hide = true)]
    discovery_buffer_size: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    dev_mode: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    zap_devel: Option<String>,
    #[arg(long, hide = true)]
    zap_stacktrace_level: Option<String>,
    #[arg(long, hide = true)]
    zap_time_encoding: Option<String>,
}

/// Where to listen, if at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bind(pub Option<SocketAddr>);

impl Options {
    pub fn namespaces(&self) -> BTreeSet<Name> {
        self.watch_namespaces.iter().filter(|name| !name.is_empty()).map(|name| name.as_str().into()).collect()
    }

    pub fn advertised_api(&self) -> Option<SocketAddr> {
        let bound = self.api_bind_address.0?;
        let ip = self.advertise_address.unwrap_or(bound.ip());
        (!ip.is_unspecified()).then(|| SocketAddr::new(ip, bound.port()))
    }

    pub fn cluster_domain(&self) -> String {
        let given = self.cluster_domain.clone().filter(|domain| !domain.is_empty());
        given.unwrap_or_else(|| {
            search_domain(&std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default()).to_owned()
        })
    }

    pub fn obsolete_flags(&self) -> impl Iterator<Item = &'static str> {
        let old = &self.obsolete;
        [
            ("--discovery-chunk-size", &old.discovery_chunk_size),
            ("--discovery-buffer-size", &old.discovery_buffer_size),
            ("--dev-mode", &old.dev_mode),
            ("--zap-devel", &old.zap_devel),
            ("--zap-stacktrace-level", &old.zap_stacktrace_level),
            ("--zap-time-encoding", &old.zap_time_encoding),
        ]
        .into_iter()
        .filter_map(|(flag, value)| value.as_ref().map(|_| flag))
    }
}

fn search_domain(resolv_conf: &str) -> &str {
    let mut domains =
        resolv_conf.lines().filter_map(|line| line.strip_prefix("search")).flat_map(str::split_whitespace);
    domains
        .find_map(|domain| domain.strip_prefix("svc."))
        .map_or("cluster.local", |domain| domain.trim_end_matches('.'))
}

/// Why a flag's value is refused. clap puts the flag and the value before the message.
#[derive(Debug, thiserror::Error)]
enum FlagError {
    #[error("must be :port, IP:port or 0")]
    Address,
    #[error("is not a namespace's name")]
    Namespace,
    #[error("must be namespace/name")]
    Service,
    #[error("must be a number from 0.1 to 1000000")]
    Rate,
}

fn bind_address(text: &str) -> Result<Bind, FlagError> {
    if matches!(text, "" | "0") {
        return Ok(Bind(None));
    }
    let address = match text.strip_prefix(':') {
        Some(port) => port.parse().ok().map(|port| (Ipv6Addr::UNSPECIFIED, port).into()),
        None => text.replace("localhost", "127.0.0.1").parse().ok(),
    };
    address.map(|address| Bind(Some(address))).ok_or(FlagError::Address)
}

fn namespace(text: &str) -> Result<String, FlagError> {
    let name = text.trim();
    if name.is_empty() || is_object_name(name) { Ok(name.to_owned()) } else { Err(FlagError::Namespace) }
}

fn service(text: &str) -> Result<ObjectKey, FlagError> {
    let names = text.split_once('/').filter(|(namespace, name)| is_object_name(namespace) && is_object_name(name));
    names.map(|(namespace, name)| ObjectKey::new(Kind::Service, namespace, name)).ok_or(FlagError::Service)
}

fn rate(text: &str) -> Result<f64, FlagError> {
    text.parse().ok().filter(|rate| (0.1..=1e6).contains(rate)).ok_or(FlagError::Rate)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Run {
        #[command(flatten)]
        options: Options,
    }

    #[test]
    fn the_go_operators_flags_are_taken() {
        let flags = "run --leader-elect --metrics-bind-address=0 --health-probe-bind-address=:9 --kube-api-qps=50 \
                     --zap-devel --zap-encoder=console --zap-log-level=debug --discovery-chunk-size=100";
        let Run { options } = Run::parse_from(flags.split_whitespace().chain(["--watch-namespaces=b, a,,b"]));
        assert!(options.leader_elect);
        assert_eq!(options.metrics_bind_address, Bind(None));
        assert_eq!(options.health_probe_bind_address, Bind("[::]:9".parse().ok()));
        assert_eq!(options.namespaces(), ["a".into(), "b".into()].into());
        assert_eq!(options.obsolete_flags().collect::<Vec<_>>(), ["--discovery-chunk-size", "--zap-devel"]);
    }

    #[test]
    fn the_domain_comes_from_the_search_list() {
        assert_eq!(
            search_domain("nameserver 10.0.0.1\nsearch net.svc.k8s.example svc.k8s.example. k8s.example\n"),
            "k8s.example"
        );
        assert_eq!(search_domain("search home.arpa\n"), "cluster.local");
    }
}
