//! Discovery up to the point of writing, through `preview`, against simulated inventories.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod bad_input;
mod http;
mod recipes;

use std::process::Command;

use serde_json::{Value, json};

#[derive(Debug)]
struct Preview {
    code: i32,
    output: String,
    errors: String,
}

impl Preview {
    async fn run(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
        command.arg("preview").args(arguments).env("NO_PROXY", "*");
        let output = tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), output: text(output.stdout), errors: text(output.stderr) }
    }

    /// Previews a source `inv` with this `source.http`, beside a Secret and a ConfigMap `keys` that hold `keys`.
    async fn of_http(http: Value, keys: Value) -> Self {
        Self::of(json!({"source": {"type": "HTTP", "http": http}, "target": {"profile": "p"}}), keys).await
    }

    async fn of(spec: Value, keys: Value) -> Self {
        let manifests = json!({"kind": "List", "items": [
            {"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "TargetSource", "metadata": {"name": "inv"}, "spec": spec},
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": keys},
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "keys"}, "data": keys},
        ]});
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, manifests.to_string()).unwrap();
        Self::run(&["-o", "json", "-f", file.path().to_str().unwrap()]).await
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|_| json!({"errors": self.errors}))
    }

    /// The exit code, and the Targets' names without `inv-`.
    fn names(&self) -> (i32, String) {
        let json = self.json();
        let Some(targets) = json["targets"].as_array() else { return (self.code, self.errors.clone()) };
        let names: Vec<_> = targets.iter().map(|target| &target["metadata"]["name"].as_str().unwrap()[4..]).collect();
        (self.code, names.join(" "))
    }

    #[track_caller]
    fn assert_fails(&self, cause: &str) {
        assert!(self.code == 2 && self.output.is_empty() && self.errors.contains(cause), "{self:?}");
    }
}

fn devices(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "address": "192.0.2.1"})).collect()
}
