//! What to do about a collector's error.

/// The first entry with a word that the error has applies. The words are gRPC's, Go's and our own.
const ADVICE: [(&[&str], &str); 9] = [
    (
        &["Unauthenticated", "refused this profile's login"],
        "Check the login in the profile's Secret. A changed Secret is tried at once.",
    ),
    (&["PermissionDenied"], "Give the profile's user the right to read these paths on the device."),
    (
        &["failed to stat", "not reached the pod"],
        "Check the profile's tlsCA, tlsCert and tlsKey. A new file takes a minute or two to reach the pod.",
    ),
    (&["x509", "certificate"], "Give the profile the device's CA in tlsCA, and check tls.serverName."),
    (
        &["does not look like a TLS", "server preface"],
        "One side speaks TLS and the other does not. Check the profile's insecure.",
    ),
    (
        &["the pod", "the collector does not answer"],
        "Look at the pod, with kubectl describe. Its Targets move to others after failoverAfter.",
    ),
    (
        &["InvalidArgument", "NotFound", "Unimplemented", "no open stream", "retrying in"],
        "Check that the device supports the Subscription's paths, mode and encoding.",
    ),
    (
        &["never answered Capabilities"],
        "The device's gNMI server hangs. Restart it, then suspend and resume the Target.",
    ),
    (
        &["refused", "deadline", "Deadline", "no such host", "unreachable", "did not answer", "timeout"],
        "Check the address, that gNMI is enabled on the device, and that the pods can reach it.",
    ),
];

pub fn for_error(error: &str) -> &'static str {
    let found = ADVICE.iter().find(|(words, _)| words.iter().any(|word| error.contains(word)));
    found.map_or("The operator keeps trying. The device's own log may say more.", |(_, advice)| advice)
}
