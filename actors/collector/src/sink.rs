//! Where an output sends its data, and how to ask that place whether it is there.

use fleet_model::{PluginKey, config::Plugin};
use fleet_resources::{output::OutputType, split_host_port};
use reqwest::Url;

use crate::output_settings::{text, type_of};

/// A list of brokers is asked up to this length.
const MOST_ADDRESSES: usize = 8;

/// It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sink {
    /// The collector's namespace, in which it looks up a host name without a dot.
    pub namespace: String,
    /// One that answers is enough.
    pub addresses: Vec<(String, u16)>,
    pub protocol: Protocol,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    /// The server speaks first, even with TLS.
    Nats,
    Kafka,
    Clickhouse,
    Grpc,
    /// Any protocol behind TLS. Only the handshake is tried.
    Tls,
    /// An empty POST to this path.
    Http {
        path: String,
        tls: bool,
    },
    Udp,
}

impl Sink {
    /// There is none for an output without a remote sink, or for `tcp`, which counts its failures to connect.
    pub fn of(key: &PluginKey, output: &Plugin) -> Option<Self> {
        let has_tls = output.setting("tls").is_some_and(|tls| !tls.is_null());
        let unless_tls = |protocol| if has_tls { Protocol::Tls } else { protocol };
        let (addresses, protocol) = match type_of(output)? {
            OutputType::Nats | OutputType::Jetstream => (list(text(output, "address")?, 4222), Protocol::Nats),
            OutputType::Kafka => (list(text(output, "address")?, 9092), unless_tls(Protocol::Kafka)),
            OutputType::Clickhouse => (list(text(output, "address")?, 9000), unless_tls(Protocol::Clickhouse)),
            OutputType::Udp => {
                let (host, port) = split_host_port(text(output, "address")?)?;
                (vec![(host.to_owned(), port)], Protocol::Udp)
            }
            OutputType::PrometheusWrite => http(&Url::parse(text(output, "url")?).ok()?)?,
            OutputType::Influxdb => {
                let server = text(output, "url")?.trim_end_matches('/');
                http(&Url::parse(&format!("{server}/api/v2/write")).ok()?)?
            }
            OutputType::Otlp if text(output, "protocol") == Some("http") => {
                let mut url = with_scheme(text(output, "endpoint")?, if has_tls { "https" } else { "http" })?;
                if url.path() == "/" {
                    url.set_path("/v1/metrics");
                }
                http(&url)?
            }
            OutputType::Otlp => (list(text(output, "endpoint")?, 4317), unless_tls(Protocol::Grpc)),
            OutputType::File | OutputType::Prometheus | OutputType::Tcp => return None,
        };
        let namespace = key.namespace()?.to_owned();
        (!addresses.is_empty()).then_some(Self { namespace, addresses, protocol })
    }

    /// Whether it is in the collector's own pod, where the operator cannot look.
    pub fn is_local(&self) -> bool {
        self.addresses.iter().any(|(host, _)| {
            host == "localhost"
                || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback() || ip.is_unspecified())
        })
    }
}

fn with_scheme(address: &str, scheme: &str) -> Option<Url> {
    if address.contains("://") { Url::parse(address) } else { Url::parse(&format!("{scheme}://{address}")) }.ok()
}

fn host_and_port(url: &Url, usual_port: Option<u16>) -> Option<(String, u16)> {
    let host = url.host_str()?.trim_matches(['[', ']']);
    Some((host.to_owned(), url.port_or_known_default().or(usual_port)?))
}

fn list(addresses: &str, usual_port: u16) -> Vec<(String, u16)> {
    let parse = |address: &str| host_and_port(&with_scheme(address.trim(), "tcp")?, Some(usual_port));
    addresses.split(',').filter_map(parse).take(MOST_ADDRESSES).collect()
}

/// The user, the password and the query are left behind.
fn http(url: &Url) -> Option<(Vec<(String, u16)>, Protocol)> {
    let protocol = Protocol::Http { path: url.path().to_owned(), tls: url.scheme() == "https" };
    Some((vec![host_and_port(url, None)?], protocol))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case(json!({"type": "nats", "address": "nats://u:secret@a, b:1"}), r#"[("a", 4222), ("b", 1)] Nats"#)]
    #[case(json!({"type": "kafka", "Address": "[::1]:2", "tls": {}}), r#"[("::1", 2)] Tls"#)]
    #[case(
        json!({"type": "prometheus_write", "url": "https://u:secret@m/push?token=secret"}),
        r#"[("m", 443)] Http { path: "/push", tls: true }"#
    )]
    #[case(
        json!({"type": "influxdb", "url": "http://i:8086/", "token": "secret"}),
        r#"[("i", 8086)] Http { path: "/api/v2/write", tls: false }"#
    )]
    #[case(
        json!({"type": "otlp", "protocol": "http", "endpoint": "o:4318"}),
        r#"[("o", 4318)] Http { path: "/v1/metrics", tls: false }"#
    )]
    fn a_sink_is_found_without_its_credentials(#[case] output: Value, #[case] expected: &str) {
        let sink = Sink::of(&"net/p/out".into(), &serde_json::from_value(output).unwrap()).unwrap();
        assert_eq!(format!("{:?} {:?}", sink.addresses, sink.protocol), expected);
    }
}
