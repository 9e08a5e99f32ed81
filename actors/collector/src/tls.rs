//! Mutual TLS with a collector, which is dialled by IP address and verified by name.

use std::sync::Arc;

use fleet_model::pod::Access;
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(
        "the operator has no client certificate for it; a pod of the Go operator needs GNMIC_TLS_CERT and GNMIC_TLS_KEY"
    )]
    NoIdentity,
    #[error("no TLS provider is installed")]
    NoProvider,
    #[error(transparent)]
    Name(#[from] rustls::pki_types::InvalidDnsNameError),
    #[error(transparent)]
    Roots(#[from] rustls::client::VerifierBuilderError),
    #[error(transparent)]
    Key(#[from] rustls::pki_types::pem::Error),
    #[error(transparent)]
    Config(#[from] Error),
}

/// The certificates in PEM text, up to the first broken one.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

pub fn client_config(access: &Access) -> Result<ClientConfig, TlsError> {
    let identity = access.identity.as_ref().ok_or(TlsError::NoIdentity)?;
    let provider = CryptoProvider::get_default().ok_or(TlsError::NoProvider)?;
    let verifier = verifier_by_name(access.name.clone().try_into()?, certificates(access.trusted.as_bytes()))?;
    let builder = ClientConfig::builder_with_provider(Arc::clone(provider)).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?;
    Ok(builder.with_client_auth_cert(certificates(identity.certificate.as_bytes()), key)?)
}

/// Trusts a server with this name whose certificate is among `trusted`, or is signed by one of them. So does Go.
pub fn verifier_by_name(
    name: ServerName<'static>,
    trusted: Vec<CertificateDer<'static>>,
) -> Result<Arc<dyn ServerCertVerifier>, TlsError> {
    let provider = CryptoProvider::get_default().ok_or(TlsError::NoProvider)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider)).build()?;
    Ok(Arc::new(ByName { name, pinned: trusted, chains }))
}

#[derive(Debug)]
struct ByName {
    name: ServerName<'static>,
    pinned: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for ByName {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _address: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.contains(leaf) {
            verify_server_name(&ParsedCertificate::try_from(leaf)?, &self.name)
                .map(|()| ServerCertVerified::assertion())
        } else {
            self.chains.verify_server_cert(leaf, intermediates, &self.name, ocsp, now)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
