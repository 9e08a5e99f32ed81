//! Classifies the error that the collector shows for a target. This is the only place that reads such text.
//!
//! The text is a gRPC error, as in `rpc error: code = Unavailable desc = connection error: ...`. The codes are
//! gRPC's own. The other words are Go's, or those that routers are known to use.

use fleet_model::health::Cause;

/// The first entry that has a word in the lower-cased text applies.
const KNOWN_WORDS: [(Cause, &[&str]); 13] = [
    (Cause::TlsFileMissing, &["failed to stat", "no such file"]),
    // gRPC gave up on a device that took the connection and said nothing, which tells nothing about its TLS.
    (Cause::Unreachable, &["use of closed network connection", "handshake failed: context deadline", "i/o timeout"]),
    (Cause::TlsMismatch, &["does not look like a tls", "server preface"]),
    (Cause::CertificateRejected, &["x509", "tls: ", "not a ca", "authentication handshake failed"]),
    (
        Cause::Unreachable,
        &[
            "connection error",
            "error reading from server",
            "transport is closing",
            "connection closed",
            "client connection is closing",
            "name resolver",
            "keepalive ping",
            "goaway",
            "deadline exceeded",
            "rst_stream",
        ],
    ),
    (Cause::LoginRefused, &["code = unauthenticated", "authentication failed", "authorization failed"]),
    (Cause::MessageTooLarge, &["larger than max"]),
    // SONiC ends the earlier stream with this (openconfig/gnmic#803).
    (Cause::OneStreamPerConnection, &["queue: disposed"]),
    // These are SONiC's words (sonic-net/sonic-gnmi#93) and those of Junos (openconfig/gnmic#460).
    (Cause::SessionLimit, &["at capacity", "maximum number of", "too many", "code = resourceexhausted"]),
    (Cause::EncodingRefused, &["encoding"]),
    (Cause::PermissionDenied, &["code = permissiondenied"]),
    (
        Cause::RequestRefused,
        &["code = invalidargument", "code = notfound", "code = unimplemented", "code = outofrange"],
    ),
    (Cause::StreamClosed, &["eof"]),
];

/// The cause of an error that ended a stream.
pub fn of_stream(error: &str) -> Cause {
    let error = error.to_lowercase();
    let known = KNOWN_WORDS.iter().find(|(_, words)| words.iter().any(|word| error.contains(word)));
    known.map_or(Cause::Unexplained, |(cause, _)| *cause)
}

/// The cause of an error that ended a start. `Capabilities` names no path, so a denial there is about the login.
pub fn of_start(error: &str) -> Cause {
    match of_stream(error) {
        Cause::PermissionDenied => Cause::LoginRefused,
        Cause::StreamClosed => Cause::Unreachable,
        cause => cause,
    }
}

/// Whether the error is about the connection, and so says nothing about what was asked on it.
pub fn is_about_connection(cause: Cause) -> bool {
    matches!(cause, Cause::Unreachable | Cause::TlsMismatch | Cause::CertificateRejected | Cause::TlsFileMissing)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(
        "Unavailable desc = connection error: desc = \"transport: Error while dialing: connection refused\"",
        Cause::Unreachable
    )]
    #[case("Unavailable desc = error reading from server: EOF", Cause::Unreachable)]
    #[case(
        "Unavailable desc = connection error: desc = \"error reading server preface: raw-read tcp 127.0.0.1:1->127.0.0.1:2: use of closed network connection\"",
        Cause::Unreachable
    )]
    #[case(
        "Unavailable desc = connection error: desc = \"transport: authentication handshake failed: context deadline exceeded\"",
        Cause::Unreachable
    )]
    #[case("Unavailable desc = connection error: desc = \"error reading server preface: EOF\"", Cause::TlsMismatch)]
    #[case(
        "Unavailable desc = connection error: desc = \"transport: authentication handshake failed: x509: unknown\"",
        Cause::CertificateRejected
    )]
    #[case("Unauthenticated desc = wrong username or password", Cause::LoginRefused)]
    #[case("Unknown desc = Authorization failed", Cause::LoginRefused)]
    #[case(
        "ResourceExhausted desc = grpc: received message larger than max (5242880 vs. 4194304)",
        Cause::MessageTooLarge
    )]
    #[case("Unavailable desc = Server connections are at capacity.", Cause::SessionLimit)]
    #[case("InvalidArgument desc = unexpected queue Gext(1): queue: disposed", Cause::OneStreamPerConnection)]
    #[case("Unimplemented desc = unsupported encoding: JSON", Cause::EncodingRefused)]
    #[case("InvalidArgument desc = no such element", Cause::RequestRefused)]
    #[case("Unavailable desc = JGrpcServer: no", Cause::Unexplained)]
    fn errors(#[case] error: &str, #[case] cause: Cause) {
        assert_eq!(of_stream(&format!("rpc error: code = {error}")), cause);
    }

    #[test]
    fn a_denial_is_about_the_login_only_where_no_path_was_named() {
        let denial = "rpc error: code = PermissionDenied desc = no";
        assert_eq!([of_start(denial), of_stream(denial)], [Cause::LoginRefused, Cause::PermissionDenied]);
    }
}
