//! Checks a call's token and signature, in constant time.

use std::time::Duration;

use axum::http::{HeaderMap, header::AUTHORIZATION};
use base64::{Engine, prelude::BASE64_STANDARD};
use fleet_resources::{
    source::{Algorithm, Signature, SignatureFormat},
    text::single_line,
};
use hmac::{Hmac, KeyInit, Mac};
use k8s_openapi::jiff::Timestamp;
use sha2::{Digest, Sha256, Sha512};
use subtle::ConstantTimeEq;

use super::keys::Keys;

/// What Standard Webhooks recommends against replays.
const TIMESTAMP_TOLERANCE: Duration = Duration::from_mins(5);

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Authentic,
    /// The key is right, but the call was signed with this algorithm instead of the configured one.
    OtherAlgorithm(Algorithm),
    Forged,
}

enum Signer {
    Sha256(Box<Hmac<Sha256>>),
    Sha512(Box<Hmac<Sha512>>),
}

impl Signer {
    fn new(algorithm: Algorithm, key: &[u8]) -> Option<Self> {
        Some(match algorithm {
            Algorithm::Sha256 => Self::Sha256(Box::new(Hmac::new_from_slice(key).ok()?)),
            Algorithm::Sha512 => Self::Sha512(Box::new(Hmac::new_from_slice(key).ok()?)),
        })
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(mac) => mac.update(bytes),
            Self::Sha512(mac) => mac.update(bytes),
        }
    }

    fn finish(self) -> Vec<u8> {
        match self {
            Self::Sha256(mac) => mac.finalize().into_bytes().to_vec(),
            Self::Sha512(mac) => mac.finalize().into_bytes().to_vec(),
        }
    }
}

/// The signatures that a call offers, and the signers that compute the expected ones from its body.
#[derive(Default)]
struct Claim {
    offered: Vec<Vec<u8>>,
    signers: Vec<Signer>,
    /// The offered algorithm, if it is not the configured one.
    other_algorithm: Option<Algorithm>,
}

pub struct Verifier {
    bearer_passes: bool,
    claim: Option<Claim>,
}

impl Verifier {
    pub fn new(keys: Keys, headers: &HeaderMap, now: Timestamp) -> Self {
        let claim = keys.signature.map(|(signature, key)| match signature.format {
            SignatureFormat::Hex => hex_claim(&signature, &key, headers),
            SignatureFormat::StandardWebhooks => standard_claim(&key, headers, now),
        });
        Self {
            bearer_passes: keys.bearer.is_none_or(|token| has_token(headers, &token)),
            claim: claim.map(Option::unwrap_or_default),
        }
    }

    pub fn update(&mut self, body: &[u8]) {
        for signer in self.claim.iter_mut().flat_map(|claim| &mut claim.signers) {
            signer.update(body);
        }
    }

    pub fn finish(self) -> Verdict {
        let Some(Claim { offered, signers, other_algorithm }) = self.claim else {
            return if self.bearer_passes { Verdict::Authentic } else { Verdict::Forged };
        };
        let is_offered = |expected: Vec<u8>| offered.iter().any(|offered| offered.ct_eq(&expected).into());
        let is_signed = signers.into_iter().map(Signer::finish).any(is_offered);
        if self.bearer_passes && is_signed {
            other_algorithm.map_or(Verdict::Authentic, Verdict::OtherAlgorithm)
        } else {
            Verdict::Forged
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Hashes are compared, so that not even the token's length shows in the time.
fn has_token(headers: &HeaderMap, token: &[u8]) -> bool {
    let offered = header(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let offered =
        offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, offered)| offered.trim());
    let token = single_line(token).map(str::trim).filter(|token| !token.is_empty());
    offered.zip(token).is_some_and(|(offered, token)| Sha256::digest(offered).ct_eq(&Sha256::digest(token)).into())
}

/// The key as it is stored, and without the line break that `echo` or an editor may have added.
fn spellings(key: &[u8]) -> Vec<Vec<u8>> {
    let trimmed = single_line(key).map(str::as_bytes).filter(|trimmed| *trimmed != key && !trimmed.is_empty());
    [key].into_iter().chain(trimmed).map(<[u8]>::to_vec).collect()
}

fn hex_claim(signature: &Signature, key: &[u8], headers: &HeaderMap) -> Option<Claim> {
    let value = header(headers, &signature.header)?;
    let (label, digits) = value.split_once('=').map_or((None, value), |(label, digits)| (Some(label), digits));
    let offered = hex::decode(digits).ok()?;
    let algorithm = if offered.len() == Sha512::output_size() { Algorithm::Sha512 } else { Algorithm::Sha256 };
    label.is_none_or(|label| label.eq_ignore_ascii_case(algorithm.as_str())).then(|| Claim {
        offered: vec![offered],
        signers: spellings(key).iter().filter_map(|key| Signer::new(algorithm, key)).collect(),
        other_algorithm: (algorithm != signature.algorithm).then_some(algorithm),
    })
}

fn standard_claim(key: &[u8], headers: &HeaderMap, now: Timestamp) -> Option<Claim> {
    let id = header(headers, "webhook-id")?;
    let time = header(headers, "webhook-timestamp")?;
    let age = now.duration_since(Timestamp::from_second(time.parse().ok()?).ok()?).unsigned_abs();
    if age > TIMESTAMP_TOLERANCE {
        return None;
    }
    let offered = header(headers, "webhook-signature")?.split(' ');
    // Infrahub uses the key as it is. The standard writes it as whsec_ and base64.
    let decoded = single_line(key)
        .and_then(|key| BASE64_STANDARD.decode(key.strip_prefix("whsec_")?).ok())
        .filter(|key| !key.is_empty());
    let signers = spellings(key).into_iter().chain(decoded).filter_map(|key| {
        let mut signer = Signer::new(Algorithm::Sha256, &key)?;
        signer.update(format!("{id}.{time}.").as_bytes());
        Some(signer)
    });
    Some(Claim {
        offered: offered.filter_map(|signature| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok()).collect(),
        signers: signers.collect(),
        other_algorithm: None,
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::{Verdict::*, *};

    /// Test case 2 of RFC 4231.
    const BODY: &str = "what do ya want for nothing?";
    const SHA256: &str = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    const SHA512: &str = "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737";

    fn verify(
        bearer: Option<&str>,
        signature: Option<(Value, &str)>,
        headers: &[(&'static str, &str)],
        body: &str,
        now: i64,
    ) -> Verdict {
        let signature = signature.map(|(mut spec, key)| {
            spec["secretRef"] = json!({"name": "s", "key": "k"});
            (serde_json::from_value(spec).unwrap(), key.as_bytes().into())
        });
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let keys = Keys { bearer: bearer.map(|token| token.as_bytes().into()), signature };
        let mut verifier = Verifier::new(keys, &headers, Timestamp::from_second(now).unwrap());
        body.as_bytes().chunks(5).for_each(|chunk| verifier.update(chunk));
        verifier.finish()
    }

    #[rstest]
    #[case("sha256", "Jefe", SHA256, Authentic)]
    #[case("sha256", "Jefe\n", &format!("sha256={}", SHA256.to_uppercase()), Authentic)]
    #[case("sha512", "Jefe", SHA512, Authentic)]
    #[case("sha256", "Jefe", SHA512, OtherAlgorithm(Algorithm::Sha512))]
    #[case("sha256", "other", SHA512, Forged)]
    #[case("sha256", "Jefe", &format!("sha512={SHA256}"), Forged)]
    #[case("sha256", "Jefe", &SHA256[..62], Forged)]
    #[case("sha256", "Jefe", "", Forged)]
    fn hex_signatures(#[case] algorithm: &str, #[case] key: &str, #[case] offered: &str, #[case] verdict: Verdict) {
        assert_eq!(
            verify(None, Some((json!({"algorithm": algorithm}), key)), &[("x-hook-signature", offered)], BODY, 0),
            verdict
        );
    }

    #[rstest]
    #[case(&[("authorization", "bearer t"), ("x-hook-signature", SHA256)], Authentic)]
    #[case(&[("authorization", "Bearer t")], Forged)]
    #[case(&[("x-hook-signature", SHA256)], Forged)]
    #[case(&[("authorization", "Basic t"), ("x-hook-signature", SHA256)], Forged)]
    #[case(&[("authorization", "Bearer tt"), ("x-hook-signature", SHA512)], Forged)]
    fn with_both_methods_both_must_pass(#[case] headers: &[(&'static str, &str)], #[case] verdict: Verdict) {
        assert_eq!(verify(Some("t\n"), Some((json!({}), "Jefe")), headers, BODY, 0), verdict);
    }

    /// The example that the Standard Webhooks libraries are tested with.
    #[rstest]
    #[case(r#"{"test": 2432232314}"#, 0, Authentic)]
    #[case(r#"{"test": 2432232315}"#, 0, Forged)]
    #[case(r#"{"test": 2432232314}"#, 301, Forged)]
    fn standard_webhooks(#[case] body: &str, #[case] age: i64, #[case] verdict: Verdict) {
        let headers = [
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            ("webhook-signature", "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
        ];
        let signature = (json!({"format": "StandardWebhooks"}), "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
        assert_eq!(verify(None, Some(signature), &headers, body, 1_614_265_330 + age), verdict);
    }
}
