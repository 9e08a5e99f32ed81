//! Keeps a collector running while its pod is being deleted.
//!
//! gNMIc exits at once on SIGTERM, and its API cannot end it. A kubelet does not cut a `preStop` hook short either
//! (kubernetes#113606). So the hook waits only for as long as the operator renews a hold. The hold is a file, which
//! the collector creates when it is given a `file` output.

use std::time::Duration;

use serde_json::{Value, json};

pub(crate) const OUTPUT: &str = "_hold";
const FILE: &str = "/tmp/.hold";

/// The hook ends this long after the last renewal. That outlasts a change of leader.
pub const HOLD_TIME: Duration = Duration::from_secs(10);

/// The `preStop` command. In an image without a shell it fails, and the collector stops at once.
pub fn hold_command() -> Vec<String> {
    let seconds = HOLD_TIME.as_secs();
    let script = format!(
        "left={seconds}; while [ $left -gt 0 ]; do sleep 1; left=$((left - 1)); \
         if rm {FILE} 2>/dev/null; then left={seconds}; fi; done"
    );
    vec!["/bin/sh".to_owned(), "-c".to_owned(), script]
}

pub(crate) fn output() -> Value {
    json!({"name": OUTPUT, "type": "file", "filename": FILE})
}
