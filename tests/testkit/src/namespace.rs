use std::{
    io::Write,
    process::{Command, Stdio},
};

use fleet_resources::Kind;
use futures::{StreamExt, stream};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};

use crate::eventually;

/// Calls again until the API server answers: it may close an idle connection just as that is used.
async fn answer<T>(mut call: impl AsyncFnMut() -> kube::Result<T>) -> T {
    let answered = eventually("the API server", async || match call().await {
        Err(error) if !matches!(error, kube::Error::Api(_)) => Err(error),
        answer => Ok(answer),
    });
    answered.await.unwrap()
}

/// Tests create and delete freely, so they must never reach someone's real cluster.
fn assert_in_lab() {
    let (state, kubeconfig) =
        (std::env::var("LAB_STATE").unwrap_or_default(), std::env::var("KUBECONFIG").unwrap_or_default());
    assert_eq!(kubeconfig, format!("{state}/kubeconfig"), "this suite runs in the lab: use make test");
}

/// Runs kubectl. The error is what it printed.
pub fn kubectl(arguments: &[&str], input: &str) -> Result<String, String> {
    assert_in_lab();
    let mut command = Command::new("kubectl");
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Waits for the CRDs that the arguments name. `kubectl wait` fails on one that has no conditions yet.
pub async fn until_established(arguments: &[&str]) {
    let wait = [&["wait", "--for=condition=Established"], arguments].concat();
    crate::eventually("the CRDs", async || kubectl(&wait, "")).await;
}

/// An object's condition of one type, or null.
pub fn condition(object: &Value, type_: &str) -> Value {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == type_).cloned().unwrap_or_default()
}

/// A test's own namespace in the lab. Objects are plain JSON, as a user would write them.
pub struct Namespace {
    pub name: String,
    client: Client,
}

impl Namespace {
    pub async fn create(name: &str) -> Self {
        kubectl(&["create", "namespace", name], "").unwrap();
        // Whatever runs here must pass the strictest Pod Security level.
        kubectl(&["label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted"], "").unwrap();
        Self::open(name).await
    }

    pub async fn open(name: &str) -> Self {
        assert_in_lab();
        crate::http::install_tls_provider();
        Self { name: name.to_owned(), client: Client::try_default().await.unwrap() }
    }

    /// A namespace on another API server. [`Self::kubectl`] does not go there.
    pub async fn elsewhere(name: &str, kubeconfig: &std::path::Path) -> Self {
        kubectl(&["--kubeconfig", &kubeconfig.to_string_lossy(), "create", "namespace", name], "").unwrap();
        let config = kube::Config::from_custom_kubeconfig(
            Kubeconfig::read_from(kubeconfig).unwrap(),
            &KubeConfigOptions::default(),
        )
        .await;
        Self { name: name.to_owned(), client: config.unwrap().try_into().unwrap() }
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        kubectl(&[&["--namespace", &self.name], arguments].concat(), "").unwrap()
    }

    pub fn api(&self, kind: Kind) -> Api<DynamicObject> {
        if kind.is_namespaced() {
            Api::namespaced_with(self.client.clone(), &self.name, &kind.api_resource())
        } else {
            Api::all_with(self.client.clone(), &kind.api_resource())
        }
    }

    /// Creates an object, or replaces what an earlier call gave it.
    pub async fn put(&self, kind: Kind, name: &str, spec: Value) {
        self.apply(kind, name, json!({"spec": spec})).await;
    }

    pub async fn apply(&self, kind: Kind, name: &str, mut object: Value) {
        object["apiVersion"] = json!(kind.api_resource().api_version);
        object["kind"] = json!(kind.as_str());
        object["metadata"]["name"] = json!(name);
        let parameters = PatchParams::apply("test").force().validation_strict();
        answer(async || self.api(kind).patch(name, &parameters, &Patch::Apply(&object)).await).await;
    }

    pub async fn apply_all(&self, kind: Kind, objects: impl IntoIterator<Item = (String, Value)>) {
        stream::iter(objects)
            .for_each_concurrent(8, async |(name, object)| self.apply(kind, &name, object).await)
            .await;
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: Kind, name: &str, patch: Value) {
        answer(async || self.api(kind).patch(name, &PatchParams::default(), &Patch::Merge(&patch)).await).await;
    }

    pub async fn delete(&self, kind: Kind, name: &str) {
        answer(async || self.api(kind).delete(name, &DeleteParams::background()).await).await;
    }

    pub async fn delete_all(&self, kind: Kind) {
        let (api, parameters, all) = (self.api(kind), DeleteParams::background(), ListParams::default());
        answer(async || api.delete_collection(&parameters, &all).await).await;
    }

    /// Null if there is no such object.
    pub async fn get(&self, kind: Kind, name: &str) -> Value {
        json!(answer(async || self.api(kind).get_opt(name).await).await)
    }

    pub async fn list(&self, kind: Kind) -> Vec<Value> {
        answer(async || self.api(kind).list(&ListParams::default()).await)
            .await
            .into_iter()
            .map(|object| json!(object))
            .collect()
    }

    /// Waits until the object has `expected` at a JSON pointer, and returns the object.
    pub async fn until(&self, kind: Kind, name: &str, pointer: &str, expected: Value) -> Value {
        eventually(&format!("{pointer} of {kind} {name} to be {expected}"), async || {
            let object = self.get(kind, name).await;
            let found = object.pointer(pointer).cloned().unwrap_or_default();
            if found == expected { Ok(object) } else { Err(format!("{found}, with the status {}", object["status"])) }
        })
        .await
    }

    /// Waits for a condition on the object's current generation whose message contains `words`.
    pub async fn until_condition(&self, kind: Kind, name: &str, (type_, status): (&str, &str), words: &str) -> Value {
        eventually(&format!("{kind} {name} to have {type_}={status} with {words:?}"), async || {
            let object = self.get(kind, name).await;
            let found = condition(&object, type_);
            let current = found["observedGeneration"] == object["metadata"]["generation"];
            let matches =
                found["status"] == status && found["message"].as_str().is_some_and(|message| message.contains(words));
            if current && matches { Ok(object) } else { Err(object["status"].to_string()) }
        })
        .await
    }

    /// Waits until a Target's whole status, apart from its history, is this.
    pub async fn until_target_status(&self, target: &str, expected: Value) {
        crate::until_equal(target, expected, async || {
            let mut status = self.get(Kind::Target, target).await["status"].take();
            status.as_object_mut().map(|fields| fields.remove("history"));
            status
        })
        .await;
    }

    /// Waits for an Event, given as `<reason>: <start of its message>`.
    pub async fn until_event(&self, expected: &str) {
        let format = r#"jsonpath={range .items[*]}{.reason}: {.message}{"\n"}{end}"#;
        eventually(&format!("the Event {expected:?}"), async || {
            let events = self.kubectl(&["get", "events", "--output", format]);
            if events.lines().any(|event| event.starts_with(expected)) { Ok(()) } else { Err(events) }
        })
        .await;
    }
}
