//! Mutual TLS with a collector, which is dialled by IP address and verified by name.

use std::{fmt, sync::Arc};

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

/// The operator's certificate and key, as PEM text.
#[derive(PartialEq, Eq)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Identity")
    }
}

/// How to reach one pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub name: String,
    /// The pod's certificate is one of these, or is signed by one. Many issuers name no CA.
    pub trusted: Vec<CertificateDer<'static>>,
    pub identity: Option<Arc<Identity>>,
}

/// The certificates in PEM text, up to the first broken one.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

impl Access {
    pub(crate) fn client_config(&self) -> Result<ClientConfig, Box<dyn std::error::Error>> {
        let identity = self.identity.as_ref().ok_or("the operator has no client certificate for it; a pod of the Go operator needs GNMIC_TLS_CERT and GNMIC_TLS_KEY")?;
        let provider = CryptoProvider::get_default().ok_or("no TLS provider is installed")?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.trusted.iter().cloned());
        let verifier = ByName {
            name: self.name.clone().try_into()?,
            pinned: self.trusted.clone(),
            chains: WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider)).build()?,
        };
        let builder =
            ClientConfig::builder_with_provider(Arc::clone(provider)).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?;
        Ok(builder.with_client_auth_cert(certificates(identity.certificate.as_bytes()), key)?)
    }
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
