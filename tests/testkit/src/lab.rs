//! Reaches into the lab's node.

use std::{path::PathBuf, process::Command};

use serde_json::Value;

fn lab(arguments: &[&str]) -> std::process::Output {
    Command::new(format!("{}/lab", std::env::var("LAB_DIR").unwrap())).args(arguments).output().unwrap()
}

/// Runs the lab's script, which must succeed.
pub fn run(arguments: &[&str]) {
    let output = lab(arguments);
    assert!(output.status.success(), "lab {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn on_node(command: &[&str]) -> bool {
    lab(&[&["node"], command].concat()).status.success()
}

/// The folder with the last release: its program `gnmic-fleet`, and its `source`.
pub fn release() -> PathBuf {
    std::env::var("LAB_RELEASE").unwrap().into()
}

/// Sends a signal such as `SIGSTOP` to a pod's collector. False if that does not run.
#[must_use]
pub fn signal_collector(pod: &Value, signal: &str) -> bool {
    let container = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap_or_default();
    on_node(&[
        "ctr",
        "-n",
        "k8s.io",
        "tasks",
        "kill",
        "--signal",
        signal,
        container.trim_start_matches("containerd://"),
    ])
}

/// The lab starts it again.
pub fn kill_api_server() {
    assert!(on_node(&["pkill", "--signal", "KILL", "--exact", "kube-apiserver"]));
}
