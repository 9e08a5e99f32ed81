//! Asks whether a device answers at all, without credentials and without a gNMI call.
//!
//! The collector dials one device at a time, and a dead one costs it up to 20 s. The answer here
//! only decides the order: the operator may well be firewalled from a healthy device.

use std::{io, sync::Arc, time::Duration};

use fleet_resources::split_host_port;
use rustls::{ClientConfig, ClientConnection, RootCertStore, crypto::CryptoProvider, pki_types::ServerName};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::Target;

/// Enough for two round trips over a satellite.
const TIMEOUT: Duration = Duration::from_secs(3);
/// HTTP/2's preface, and empty settings.
pub(crate) const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

pub async fn answers_handshake(target: &Target) -> bool {
    let exchange = async {
        let (host, port) = split_host_port(&target.address).ok_or(io::ErrorKind::InvalidInput)?;
        let greeting = if target.settings.insecure { Some(HTTP2_PREFACE.to_vec()) } else { client_hello(host) };
        let mut connection = TcpStream::connect((host, port)).await?;
        connection.write_all(&greeting.ok_or(io::ErrorKind::InvalidInput)?).await?;
        connection.read(&mut [0; 64]).await
    };
    matches!(tokio::time::timeout(TIMEOUT, exchange).await, Ok(Ok(1..)))
}

/// Any reply will do, even a refusal, so nothing is ever verified or trusted.
pub(crate) fn client_hello(host: &str) -> Option<Vec<u8>> {
    let builder = ClientConfig::builder_with_provider(Arc::clone(CryptoProvider::get_default()?));
    let mut config = builder
        .with_safe_default_protocol_versions()
        .ok()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let mut hello = Vec::new();
    ClientConnection::new(config.into(), ServerName::try_from(host.to_owned()).ok()?)
        .ok()?
        .write_tls(&mut hello)
        .ok()?;
    Some(hello)
}
