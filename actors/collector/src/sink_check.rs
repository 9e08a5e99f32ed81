//! Asks whether a sink is there, without credentials and without giving it any data.

use std::{io, net::SocketAddr, time::Duration};

use fleet_model::output::SinkFault;
use futures::{FutureExt, future::select_ok};
use reqwest::{StatusCode, header::CONTENT_TYPE};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UdpSocket, lookup_host},
    time::timeout,
};

use crate::{
    handshake::{HTTP2_PREFACE, client_hello},
    sink::{Protocol, Sink},
};

/// A sink that needs longer for an empty request cannot keep up with data.
const PATIENCE: Duration = Duration::from_secs(3);
/// A closed UDP port is reported within one round trip, or never.
const UDP_PATIENCE: Duration = Duration::from_millis(500);
/// Kafka's `ApiVersions` request in version 0, which a broker answers before any login.
const KAFKA_GREETING: &[u8] = &[0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0, 0];
/// ClickHouse's native port explains itself to an HTTP client. Anything else before a login is an error in its log.
const CLICKHOUSE_GREETING: &[u8] = b"GET / HTTP/1.0\r\n\r\n";

pub async fn check_sink(sink: &Sink) -> Result<(), SinkFault> {
    let checks = sink.addresses.iter().map(|(host, port)| check_address(sink, host, *port).boxed());
    select_ok(checks).await.map(drop)
}

async fn check_address(sink: &Sink, host: &str, port: u16) -> Result<(), SinkFault> {
    let addresses = timeout(PATIENCE, resolve(&sink.namespace, host, port)).await;
    let addresses = addresses.map_err(|_| SinkFault::Unreachable)?.map_err(|_| SinkFault::UnknownHost)?;
    let greeting = match &sink.protocol {
        Protocol::Udp => return check_udp(&addresses).await,
        Protocol::Http { path, tls } => {
            let address = connect(&addresses).await?.peer_addr().map_err(|_| SinkFault::Refused)?;
            return check_http(host, address, path, *tls).await;
        }
        Protocol::Nats => Vec::new(),
        Protocol::Kafka => KAFKA_GREETING.to_vec(),
        Protocol::Clickhouse => CLICKHOUSE_GREETING.to_vec(),
        Protocol::Grpc => HTTP2_PREFACE.to_vec(),
        Protocol::Tls => client_hello(host).ok_or(SinkFault::UnknownHost)?,
    };
    let mut connection = connect(&addresses).await?;
    let exchange = async {
        connection.write_all(&greeting).await?;
        connection.read(&mut [0; 512]).await
    };
    // A server that hangs up on a stranger is alive.
    timeout(PATIENCE, exchange).await.map(drop).map_err(|_| SinkFault::Silent)
}

/// The operator runs in another namespace than the collector, so a bare name is first tried as a Service's.
async fn resolve(namespace: &str, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if !host.contains(['.', ':'])
        && let Ok(service) = lookup_host((format!("{host}.{namespace}.svc"), port)).await
    {
        return Ok(service.collect());
    }
    Ok(lookup_host((host, port)).await?.collect())
}

async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream, SinkFault> {
    match timeout(PATIENCE, TcpStream::connect(addresses)).await {
        Ok(Ok(connection)) => Ok(connection),
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => Err(SinkFault::Refused),
        Ok(Err(_)) | Err(_) => Err(SinkFault::Unreachable),
    }
}

/// Sends an empty datagram. Only a closed port answers that.
async fn check_udp(addresses: &[SocketAddr]) -> Result<(), SinkFault> {
    let address = addresses.first().ok_or(SinkFault::UnknownHost)?;
    let exchange = async {
        let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await?;
        socket.connect(address).await?;
        socket.send(&[]).await?;
        socket.recv(&mut [0]).await
    };
    match timeout(UDP_PATIENCE, exchange).await {
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => Err(SinkFault::Refused),
        Ok(Err(_)) => Err(SinkFault::Unreachable),
        Ok(Ok(_)) | Err(_) => Ok(()),
    }
}

/// Nothing is sent that needs protecting, so the certificate is not verified.
async fn check_http(host: &str, address: SocketAddr, path: &str, tls: bool) -> Result<(), SinkFault> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .tls_danger_accept_invalid_certs(true)
        .resolve(host, address)
        .timeout(PATIENCE)
        .build()
        .map_err(|_| SinkFault::Unreachable)?;
    let scheme = if tls { "https" } else { "http" };
    let authority = if host.contains(':') { address.to_string() } else { format!("{host}:{}", address.port()) };
    let request = client.post(format!("{scheme}://{authority}{path}")).header(CONTENT_TYPE, "application/x-protobuf");
    match request.send().await.map(|response| response.status()) {
        Ok(status) if means_no_service(status) => Err(SinkFault::Status(status.as_u16())),
        Err(error) if error.is_timeout() => Err(SinkFault::Silent),
        // A server that demands a client certificate ends the handshake, and is alive.
        Ok(_) | Err(_) => Ok(()),
    }
}

/// Any other status may be the answer to an empty request without a login.
fn means_no_service(status: StatusCode) -> bool {
    matches!(status.as_u16(), 404 | 405 | 502..=504)
}
