//! The tunnel providers that a PublicEndpoint can name, and their flags.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use fleet_endpoint::{Bore, Ngrok, Providers};

#[derive(clap::Args)]
#[group(id = "providers")]
pub struct Options {
    /// The server for PublicEndpoints with the provider bore
    #[arg(long, value_name = "HOST[:PORT]")]
    bore_server: Option<String>,
    /// A server in place of ngrok's own
    #[arg(long, value_name = "HOST:PORT")]
    ngrok_server: Option<String>,
    /// The CA of --ngrok-server, as PEM text
    #[arg(long, value_name = "FILE")]
    ngrok_ca_file: Option<PathBuf>,
}

impl Options {
    pub fn registry(&self) -> anyhow::Result<Providers> {
        let read = |file: &PathBuf| {
            let pem = crate::commands::input::read(file)?;
            let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
            ensure!(!fleet_collector::certificates(pem).is_empty(), "holds no PEM certificate");
            Ok(pem.to_vec())
        };
        let ca = self.ngrok_ca_file.as_ref().map(read).transpose().context("--ngrok-ca-file")?;
        Ok(Providers::default()
            .register("bore", Bore { server: self.bore_server.clone() })
            .register("ngrok", Ngrok { server: self.ngrok_server.clone(), ca }))
    }
}
