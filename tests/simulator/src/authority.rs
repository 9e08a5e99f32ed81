//! A throwaway CA for the devices and their clients.

use std::{net::IpAddr, sync::Arc};

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::{Certificates, Security, TunnelTls};

/// The TLS provider, which this also makes the process's default.
pub fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "the operator uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if a provider is installed already.
    drop(provider.clone().install_default());
    provider.into()
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> anyhow::Result<Self> {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, "simulated devices");
        Ok(Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate()?)?))
    }

    fn issue(&self, names: Vec<String>) -> anyhow::Result<(Certificate, KeyPair)> {
        let key = KeyPair::generate()?;
        Ok((CertificateParams::new(names)?.signed_by(&key, &self.0)?, key))
    }

    pub fn for_client(&self) -> anyhow::Result<Certificates> {
        let (certificate, key) = self.issue(vec!["collector".to_owned()])?;
        Ok(Certificates {
            ca: self.0.pem(),
            ca_key: self.0.key().serialize_pem(),
            client_cert: certificate.pem(),
            client_key: key.serialize_pem(),
        })
    }

    pub fn for_tunnel(&self, name: &str, tls: &TunnelTls) -> anyhow::Result<TlsConnector> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(tls.ca.as_bytes())?)?;
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let mut config = if tls.identifies {
            let (certificate, key) = self.issue(vec![name.to_owned()])?;
            builder.with_client_auth_cert(vec![certificate.der().clone()], key.into())?
        } else {
            builder.with_no_client_auth()
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Arc::new(config).into())
    }

    /// A device's certificate has its name and its IP address.
    pub fn for_device(&self, name: &str, host: IpAddr, security: Security) -> anyhow::Result<Option<TlsAcceptor>> {
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let builder = match security {
            Security::Plaintext => return Ok(None),
            Security::Tls => builder.with_no_client_auth(),
            Security::MutualTls => {
                let mut roots = RootCertStore::empty();
                roots.add(self.0.der().clone())?;
                builder.with_client_cert_verifier(
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build()?,
                )
            }
        };
        let (certificate, key) = self.issue(vec![name.to_owned(), host.to_string()])?;
        let mut config = builder.with_single_cert(vec![certificate.der().clone()], key.into())?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Some(Arc::new(config).into()))
    }
}
