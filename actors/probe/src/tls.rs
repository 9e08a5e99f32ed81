//! TLS as a profile asks for it.

use std::{io, sync::Arc};

use fleet_collector::{TlsError, certificates, verifier_by_name};
use fleet_model::{
    config::Settings,
    health::{Cause, Fault},
};
use rustls::{
    CipherSuite, ClientConfig, DigitallySignedStruct, Error, SignatureScheme, SupportedCipherSuite,
    SupportedProtocolVersion,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    version::{TLS12, TLS13},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::Device;

/// PEM text.
#[derive(Default)]
pub struct TlsFiles {
    /// With none, the CAs of this machine are trusted.
    pub ca: Option<Vec<u8>>,
    pub certificate: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
}

pub async fn connect(socket: TcpStream, host: &str, device: &Device) -> Result<TlsStream<TcpStream>, Fault> {
    let unusable =
        |error: TlsError| Fault::new(Cause::SettingsUnresolved, format!("the profile's TLS settings: {error}"));
    let name = Some(device.settings.tls_server_name.as_str()).filter(|name| !name.is_empty()).unwrap_or(host);
    let name = ServerName::try_from(name.to_owned()).map_err(|error| unusable(error.into()))?;
    let config = client_config(&name, &device.settings, &device.files).map_err(unusable)?;
    let connector = TlsConnector::from(Arc::new(config));
    connector.connect(name, socket).await.map_err(|error| Fault::new(handshake_cause(&error), error))
}

fn handshake_cause(error: &io::Error) -> Cause {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        // A plaintext server answers with something else, or hangs up.
        Some(Error::InvalidMessage(_)) | None => Cause::TlsMismatch,
        Some(_) => Cause::CertificateRejected,
    }
}

fn client_config(name: &ServerName<'static>, settings: &Settings, files: &TlsFiles) -> Result<ClientConfig, TlsError> {
    let mut provider = CryptoProvider::clone(CryptoProvider::get_default().ok_or(TlsError::NoProvider)?);
    provider.cipher_suites.retain(|suite| is_offered(*suite, settings));
    let verifier: Arc<dyn ServerCertVerifier> = match &files.ca {
        _ if settings.skip_verify => {
            Arc::new(Unverified(provider.signature_verification_algorithms.supported_schemes()))
        }
        Some(pem) => verifier_by_name(name.clone(), certificates(pem))?,
        None => verifier_by_name(name.clone(), rustls_native_certs::load_native_certs().certs)?,
    };
    let builder =
        ClientConfig::builder_with_provider(Arc::new(provider)).with_protocol_versions(&versions(settings))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    let mut config = match (&files.certificate, &files.key) {
        (Some(chain), Some(key)) => {
            builder.with_client_auth_cert(certificates(chain), PrivateKeyDer::from_pem_slice(key)?)?
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}

/// As in the collector, the list does not bind TLS 1.3.
fn is_offered(suite: SupportedCipherSuite, settings: &Settings) -> bool {
    let is_listed = |suite: CipherSuite| settings.cipher_suites.iter().any(|name| suite.as_str() == Some(name));
    settings.cipher_suites.is_empty() || suite.tls13().is_some() || is_listed(suite.suite())
}

fn versions(settings: &Settings) -> Vec<&'static SupportedProtocolVersion> {
    let newest = Some(settings.tls_max_version.as_str()).filter(|version| !version.is_empty()).unwrap_or("1.3");
    let allowed = settings.tls_min_version.as_str()..=newest;
    let known = [("1.2", &TLS12), ("1.3", &TLS13)];
    known.into_iter().filter(|(name, _)| allowed.contains(name)).map(|(_, version)| version).collect()
}

/// This is `skipVerify`. It does not even parse the certificate, since routers make some that rustls cannot read.
#[derive(Debug)]
struct Unverified(Vec<SignatureScheme>);

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", "", &[&TLS12, &TLS13])]
    #[case("1.1", "1.2", &[&TLS12])]
    #[case("1.3", "", &[&TLS13])]
    #[case("", "1.1", &[])]
    fn only_the_profiles_versions_are_offered(
        #[case] oldest: &str,
        #[case] newest: &str,
        #[case] offered: &[&SupportedProtocolVersion],
    ) {
        let settings =
            Settings { tls_min_version: oldest.into(), tls_max_version: newest.into(), ..Settings::default() };
        assert_eq!(versions(&settings), offered);
    }
}
