//! A Cluster's own CA, and the reading of certificates.

use fleet_collector::certificates;
use fleet_model::pod::Identity;
use fleet_watcher::Data;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use time::{Duration, OffsetDateTime};

use super::{blocker::PemError, role::Subject};

pub const CERTIFICATE: &str = "tls.crt";
pub const KEY: &str = "tls.key";
pub const CA: &str = "ca.crt";

const CA_LIFE: Duration = Duration::days(3_650);
/// As with cert-manager.
pub const LEAF_LIFE: Duration = Duration::days(90);
/// For devices whose clocks are behind.
const BACKDATING: Duration = Duration::hours(1);

pub fn text<'a>(data: &'a Data, key: &str) -> &'a str {
    data.0.get(key).and_then(|value| str::from_utf8(value).ok()).unwrap_or_default()
}

fn pair(certificate: &str, key: &KeyPair, ca: &str) -> Data {
    let entries = [(CERTIFICATE, certificate), (KEY, &key.serialize_pem()), (CA, ca)];
    Data(entries.map(|(name, value)| (name.to_owned(), value.as_bytes().into())).into())
}

fn parameters(subject: &Subject, now: OffsetDateTime, life: Duration) -> Result<CertificateParams, rcgen::Error> {
    let names = subject.dns.iter().cloned().chain(subject.ips.iter().map(ToString::to_string));
    let mut parameters = CertificateParams::new(names.collect::<Vec<_>>())?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, &*subject.common_name);
    parameters.not_before = now - BACKDATING;
    parameters.not_after = now + life;
    Ok(parameters)
}

/// A renewed CA keeps its key, so that what trusts the old certificate trusts the new leaves.
pub fn new_signer(cluster: &str, old: Option<&Data>, now: OffsetDateTime) -> Result<Data, rcgen::Error> {
    let key = old.and_then(|old| KeyPair::from_pem(text(old, KEY)).ok()).map_or_else(KeyPair::generate, Ok)?;
    let subject = Subject { common_name: format!("gnmic-fleet CA {cluster}"), ..Subject::default() };
    let mut parameters = parameters(&subject, now, CA_LIFE)?;
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let certificate = parameters.self_signed(&key)?.pem();
    Ok(pair(&certificate, &key, &certificate))
}

pub fn sign(signer: &Data, subject: &Subject, now: OffsetDateTime, life: Duration) -> Result<Data, rcgen::Error> {
    let issuer = Issuer::from_ca_cert_pem(text(signer, CERTIFICATE), KeyPair::from_pem(text(signer, KEY))?)?;
    let key = KeyPair::generate()?;
    let mut parameters = parameters(subject, now, life)?;
    parameters.use_authority_key_identifier_extension = true;
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters.extended_key_usages =
        vec![if subject.is_server { ExtendedKeyUsagePurpose::ServerAuth } else { ExtendedKeyUsagePurpose::ClientAuth }];
    Ok(pair(&parameters.signed_by(&key, &issuer)?.pem(), &key, text(signer, CERTIFICATE)))
}

/// Its key never leaves the operator's memory, so it may live as long as the CA.
pub fn operator_identity(signer: &Data, now: OffsetDateTime) -> Result<Identity, rcgen::Error> {
    let pair = sign(signer, &Subject { common_name: "gnmic-fleet".to_owned(), ..Subject::default() }, now, CA_LIFE)?;
    Ok(Identity { certificate: text(&pair, CERTIFICATE).to_owned(), key: text(&pair, KEY).to_owned() })
}

/// When two thirds of its life are over. `None` if the certificate and the key are no pair.
pub fn renewal(data: &Data) -> Option<OffsetDateTime> {
    let der = certificates(text(data, CERTIFICATE).as_bytes()).into_iter().next()?;
    let (_, certificate) = x509_parser::parse_x509_certificate(&der).ok()?;
    let is_pair = KeyPair::from_pem(text(data, KEY)).ok()?.subject_public_key_info() == certificate.public_key().raw;
    let [start, end] = [certificate.validity().not_before, certificate.validity().not_after].map(|it| it.to_datetime());
    is_pair.then(|| start + (end - start) * 2 / 3)
}

/// A user's CAs as the collector takes them. It exits, or fails every target, on anything else.
pub fn bundle(pem: &[u8]) -> Result<String, PemError> {
    const END: &str = "-----END CERTIFICATE-----";
    let pem = String::from_utf8_lossy(pem);
    let mut clean = String::new();
    for (index, rest) in pem.split("-----BEGIN ").skip(1).enumerate() {
        let body = rest.split_inclusive(END).next().unwrap_or_default();
        let block = format!("-----BEGIN {}\n", body.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
        let der = certificates(block.as_bytes()).pop().unwrap_or_else(|| Vec::new().into());
        match x509_parser::parse_x509_certificate(&der) {
            Ok((_, certificate)) if certificate.is_ca() => clean += &block,
            Ok(_) => return Err(PemError::NotACa(index + 1)),
            Err(_) => return Err(PemError::NotACertificate(index + 1)),
        }
    }
    if clean.is_empty() { Err(PemError::Empty) } else { Ok(clean) }
}
