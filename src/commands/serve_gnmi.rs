//! `serve-gnmi`: the second container of a collector pod whose Cluster sets `api.gnmiPort`.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::Context;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

#[derive(clap::Args)]
pub struct Options {
    /// The port for gNMI clients
    #[arg(long)]
    port: u16,
    /// The loopback port to which the collector sends its notifications
    #[arg(long, value_name = "PORT")]
    feed_port: u16,
    /// A folder with tls.crt and tls.key
    #[arg(long, value_name = "FOLDER", requires = "client_ca")]
    tls: Option<PathBuf>,
    /// The CAs whose clients are let in
    #[arg(long, value_name = "FILE", requires = "tls")]
    client_ca: Option<PathBuf>,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt().with_ansi(false).init();
    let tls = options.tls.as_deref().zip(options.client_ca.as_deref()).map(mutual_tls).transpose()?;
    actix::System::new().block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let feed = TcpListener::bind((Ipv4Addr::LOCALHOST, options.feed_port)).await.context("--feed-port")?;
        let clients = match TcpListener::bind((Ipv6Addr::UNSPECIFIED, options.port)).await {
            Err(_) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, options.port)).await.context("--port")?,
            Ok(listener) => listener,
        };
        tokio::select! {
            Err(error) = fleet_relay::serve(feed, clients, tls.map(Into::into)) => Err(error).context("cannot accept"),
            _ = terminate.recv() => Ok(ExitCode::SUCCESS),
        }
    })
}

fn mutual_tls((folder, client_ca): (&Path, &Path)) -> anyhow::Result<Arc<ServerConfig>> {
    let certificates = |file: &Path| {
        let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        read.with_context(|| format!("cannot read {}", file.display()))
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(client_ca)?);
    let key = PrivateKeyDer::from_pem_file(folder.join("tls.key")).context("--tls: cannot read tls.key")?;
    let provider = CryptoProvider::get_default().context("no TLS provider is installed")?;
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(provider));
    let mut config = ServerConfig::builder_with_provider(Arc::clone(provider))
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients.build().context("--client-ca")?)
        .with_single_cert(certificates(&folder.join("tls.crt"))?, key)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config.into())
}
