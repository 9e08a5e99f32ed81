//! What an engineer on call does: the commands, the status page in Chromium, and the alerts with their runbook.
//! These tests have a cluster of their own, whose operator logs JSON.

mod history;
mod maintenance;
mod page;
mod readability;
mod runbook;
mod seven_faults;

use std::process::Command;

use fleet_testkit::{eventually, kubectl};
use serde_json::Value;

/// Runs a command, and returns its exit code and its standard output.
pub fn fleet(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet")).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// Runs a line of shell with the program on its path, and returns all that it printed.
async fn shell(script: &str, variables: &[(&str, &str)]) -> String {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_gnmic-fleet")).parent().unwrap();
    let mut command = tokio::process::Command::new("bash");
    command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    let output = command.envs(variables.iter().copied()).args(["-uc", &format!("exec 2>&1\n{script}")]).output().await;
    String::from_utf8(output.unwrap().stdout).unwrap()
}

/// Waits until a line of shell prints all of `words`, and returns what it printed.
async fn until_printed(script: &str, words: &[&str]) -> String {
    eventually(&format!("{script} to print {words:?}"), async || {
        let text = shell(script, &[]).await;
        if words.iter().all(|words| text.contains(words)) { Ok(text) } else { Err(text) }
    })
    .await
}

/// The lines of the operator's log that are about a namespace.
fn log_of(namespace: &str) -> Vec<Value> {
    let log = kubectl(&["logs", "deployment/gnmic-fleet", "--namespace=gnmic-system"], "").unwrap();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["namespace"] == namespace || line["span"]["namespace"] == namespace).collect()
}
