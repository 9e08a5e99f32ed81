//! Runs the command line against a test's namespace.

use std::io::Write;

use fleet_testkit::Namespace;
use serde_json::{Value, json};
use tokio::process::Command;

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub output: String,
    pub errors: String,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|_| json!({"errors": self.errors}))
    }
}

pub async fn run(namespace: &Namespace, arguments: &[&str]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
    let output = command.args(arguments).args(["--namespace", &namespace.name]).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code().unwrap(), output: text(output.stdout), errors: text(output.stderr) }
}

/// Also passes the manifests, as a file.
pub async fn run_with(namespace: &Namespace, arguments: &[&str], manifests: &[Value]) -> Outcome {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(file, "{}", json!({"kind": "List", "items": manifests})).unwrap();
    run(namespace, &[arguments, &["-f", file.path().to_str().unwrap()]].concat()).await
}

pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    let mut object = json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": kind, "metadata": {"name": name}});
    object["spec"] = spec;
    object
}
