//! The commands that need no cluster.

#![expect(clippy::unwrap_used, reason = "this is test code")]

use std::{
    io::Write,
    process::{Command, Stdio},
};

use rstest::rstest;
use serde_json::{Value, json};

/// The exit code, standard output and standard error.
fn run(arguments: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
    command.args(arguments).env("KUBECONFIG", "/nonexistent").env_remove("KUBERNETES_SERVICE_HOST");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn manifest(kind: &str, name: &str, spec: &str) -> String {
    format!("---\napiVersion: operator.gnmic.dev/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

#[test]
fn render_shows_the_examples_configuration_without_their_password() {
    let (code, output, errors) = run(&["render", "-f", "deploy/examples", "-o", "json"], b"");
    assert_eq!((code, errors.as_str()), (0, ""));
    let rendering: Value = serde_json::from_str(&output).unwrap();
    let config = &rendering["clusters"]["default/core"];
    let leaf = &config["targets"]["default/spine1"];
    assert_eq!([&leaf["address"], &leaf["username"], &leaf["password"]], ["spine1:57400", "telemetry", "****"]);
    assert_eq!(leaf["subscriptions"], json!(["default/fabric/interface-counters"]));
    assert_eq!(config["outputs"]["default/fabric/prometheus"]["type"], "prometheus");
    assert_eq!((&rendering["pipelines"], &rendering["unresolved"]), (&json!({"default/fabric": "Active"}), &json!([])));
}

#[test]
fn render_lists_every_unresolved_reference_and_fails() {
    let input = manifest("Pipeline", "p", "{clusterRef: c, enabled: true, targetRefs: [a], subscriptionRefs: [b]}");
    let (code, output, _) = run(&["render", "-f", "-", "-n", "net", "-o", "json"], input.as_bytes());
    let problems = [r#"Cluster "c" not found"#, r#"Subscription "b" not found"#, r#"Target "a" not found"#];
    assert_eq!(code, 1);
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap()["unresolved"],
        json!(problems.map(|problem| json!({"object": "Pipeline net/p", "problem": problem})))
    );
}

#[test]
fn render_reads_a_file_saved_on_windows_like_a_clean_one() {
    let clean = manifest("Cluster", "c", "{image: gnmic}") + &manifest("Pipeline", "p", "{clusterRef: c, labels: }");
    let windows: Vec<u8> =
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = run(&["render", "-f", "-"], clean.as_bytes());
    assert_eq!(expected.0, 0);
    assert_eq!(run(&["render", "-f", "-"], &windows), expected);
}

#[rstest]
#[case(
    manifest("Pipeline", "p", "{clusterRef: c, outputs: {outputRef: [o]}}"),
    "Pipeline default/p: spec.outputs.outputRef: unknown field"
)]
#[case(manifest("Pipline", "p", "{}"), r#"has no kind "Pipline""#)]
#[case("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: 31337}".into(), "stringData: every value must be a string")]
#[case("a: b: c".into(), "is not valid YAML")]
#[case("- 1".into(), "document 1: is not a Kubernetes object")]
#[case(String::new(), "no Cluster and no Pipeline")]
fn render_refuses_bad_input_by_cause(#[case] input: String, #[case] cause: &str) {
    let (code, output, errors) = run(&["render", "-f", "-"], input.as_bytes());
    assert_eq!((code, output.as_str()), (2, ""));
    assert!(errors.contains(cause) && !errors.contains("31337"), "{errors}");
}

#[test]
fn crds_prints_the_same_definitions_in_either_format() {
    let documents =
        |format| fleet_resources::document::parse_all(run(&["crds", "-o", format], b"").1.as_bytes()).unwrap();
    assert_eq!(documents("yaml"), fleet_resources::crds());
    assert_eq!(documents("json")[0]["items"], json!(fleet_resources::crds()));
}

#[test]
fn run_says_when_it_finds_no_cluster() {
    let (code, _, errors) = run(&["run"], b"");
    assert_eq!(code, 2);
    assert!(errors.contains("set KUBECONFIG"), "{errors}");
}
