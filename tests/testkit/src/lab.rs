//! Reaches into the lab's node.

use std::process::Command;

use serde_json::Value;

fn on_node(command: &[&str]) -> bool {
    let lab = format!("{}/lab", std::env::var("LAB_DIR").unwrap());
    Command::new(lab).arg("node").args(command).output().unwrap().status.success()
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
