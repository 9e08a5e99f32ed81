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
    assert_eq!(rendering["warnings"], Value::Null);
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
fn render_warns_and_says_why_a_pipeline_is_incomplete() {
    let input = [
        manifest("Cluster", "c", "{image: 'gnmic:0.46.1'}"),
        manifest("Output", "o", "{type: kafka, config: {timeout: 10}}"),
        manifest("Pipeline", "p", "{clusterRef: c, enabled: true, outputs: {outputRefs: [o]}}"),
    ];
    let (code, output, _) = run(&["render", "-f", "-", "-o", "json"], input.concat().as_bytes());
    let bare_number =
        r#"Output "o": spec.config.timeout: is a bare number, which means nanoseconds; add a unit, as in 10s"#;
    let expected = json!([
        {"object": "Pipeline default/p", "problem": "The Pipeline has no usable Target and no usable Subscription"},
        {"object": "Pipeline default/p", "problem": bare_number},
        {"object": "Cluster default/c", "problem": "spec.image: gNMIc 0.46 is too old; use 0.47 or later"},
    ]);
    assert_eq!((code, &serde_json::from_str::<Value>(&output).unwrap()["warnings"]), (0, &expected));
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

#[test]
fn render_follows_a_cross_read_into_the_given_manifests() {
    let address = "'{{ (index .cross.broker.status.listeners 0).bootstrapServers }}'";
    let ours = manifest("Cluster", "c", "{image: gnmic}")
        + &manifest("Pipeline", "p", "{clusterRef: c, enabled: true, outputs: {outputRefs: [bus]}}")
        + &manifest("Output", "bus", &format!("{{type: kafka, config: {{address: {address}}}}}"));
    let theirs = "---\napiVersion: kafka.strimzi.io/v1beta2\nkind: Kafka\nmetadata: {name: telemetry, namespace: kafka}\n\
                  status: {listeners: [{bootstrapServers: 'broker:9092'}]}\n";
    let arguments = ["render", "-f", "-", "-o", "json", "--katalog", "deploy/examples/cross/katalog.yaml"];
    let (code, output, _) = run(&arguments, ours.as_bytes());
    assert!(code == 1 && output.contains("bootstrapServers has no value"), "{output}");
    let (code, output, _) = run(&arguments, (ours + theirs).as_bytes());
    let rendering: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(
        (code, &rendering["clusters"]["default/c"]["outputs"]["default/p/bus"]["address"]),
        (0, &json!("broker:9092"))
    );
}

#[test]
fn validate_names_every_fault_and_only_the_operator_needs_the_environment() {
    let (code, output, _) = run(&["validate", "--katalog", "deploy/examples/cross/katalog.yaml"], b"");
    assert_eq!((code, output.rsplit(": ").next()), (0, Some("12 entries\n")));
    let (code, _, errors) = run(&["validate", "--katalog", "-"], b"crds: {a: {}, b: {}}");
    assert_eq!((code, errors.matches(".apiTypes: is needed").count()), (1, 2));

    let file =
        b"crds: {input: {operatorBox: {cross: [{crd: x, source: {endpoint: 'http://a', auth: {token: $NOT_SET}}}]}}}";
    for (command, expected) in [("validate", 0), ("run", 2)] {
        let (code, _, errors) = run(&[command, "--katalog", "-"], file);
        assert!(code == expected && errors.contains("the environment has no NOT_SET"), "{errors}");
    }
}

#[test]
fn a_migrated_source_reads_the_same_inventory_and_the_old_defaults_are_spelt_out() {
    let http = "{url: 'https://inventory.example', authentication: {token: {scheme: Token, tokenSecretRef: {name: 'n', key: k}}}, \
                mapping: {targetsField: self.results}, push: {enabled: true, auth: {signature: {secretRef: {name: 'n', key: h}, header: X-Sig}}}}";
    let old = manifest(
        "TargetSource",
        "inv",
        &format!("{{targetPort: 6030, targetProfile: plain, provider: {{http: {http}}}}}"),
    ) + &manifest("Cluster", "c", "{image: gnmic}")
        + &manifest("TargetProfile", "plain", "{proxy: 'socks5://p:1'}")
        + &manifest("TargetProfile", "tls", "{tls: {}}")
        + &manifest("Subscription", "s", "{paths: [/a], sampleInterval: 10s}")
        + &manifest("Pipeline", "p", "{clusterRef: c, targetSelectors: [{}, {matchLabels: {a: b}}]}");
    let (code, new, report) = run(&["migrate", "-f", "-"], old.as_bytes());
    assert!(
        code == 1 && report.contains("inv: to do: point the caller") && report.contains("plain: changes: spec.proxy"),
        "{report}"
    );
    assert!(report.contains("s: changes: spec.sampleInterval: is not sent"), "{report}");
    let objects = fleet_resources::document::parse_all(new.as_bytes()).unwrap();
    let found = ["/webhook/auth/signature/algorithm", "/insecure", "/skipVerify", "/mode", "/targetSelectors"]
        .iter()
        .zip(&objects);
    let found: Value = found.map(|(field, object)| object["spec"].pointer(field).cloned()).collect();
    assert_eq!(found, json!(["sha512", true, true, "STREAM/TARGET_DEFINED", [{"matchLabels": {"a": "b"}}]]));
    assert_eq!(run(&["migrate", "-f", "-"], new.as_bytes()).1, "");

    let inventory = tempfile::NamedTempFile::new().unwrap();
    let devices =
        json!([{"name": "a", "address": "192.0.2.1"}, {"name": "b", "address": "192.0.2.2", "targetProfile": "tls"}]);
    std::fs::write(&inventory, json!({"results": devices}).to_string()).unwrap();
    let (_, table, _) = run(&["preview", "-f", "-", "--document", inventory.path().to_str().unwrap()], new.as_bytes());
    let words: Vec<_> = table.split_whitespace().skip(4).collect();
    assert_eq!(words, ["inv-a", "192.0.2.1:6030", "plain", "inv-b", "192.0.2.2:6030", "tls"]);
}

#[rstest]
#[case("{http: {url: 'http://a'}, labels: {a: b}}", "it never made Targets", true)]
#[case("{consul: {url: 'http://a'}}", "Consul and selectors have no successor", false)]
#[case("{provider: {http: {push: {enabled: true}}}}", "devices cannot be pushed", false)]
#[case(
    "{provider: {http: {url: 'http://a', authentication: {basic: {credentialSecretRef: {name: s, key: k}}}}}}",
    "the keys username and password",
    true
)]
fn migrate_says_what_only_a_person_can_do(#[case] spec: &str, #[case] task: &str, #[case] rewritten: bool) {
    let (code, new, report) = run(&["migrate", "-f", "-"], manifest("TargetSource", "inv", spec).as_bytes());
    assert!(code == 1 && report.contains(task) && new.contains("source:") == rewritten, "{report}");
}

#[test]
fn completions_know_the_commands_and_a_missing_cluster_is_its_own_exit_code() {
    assert!(run(&["completions", "Bash"], b"").1.contains("--all-namespaces"));
    for arguments in [&["status"][..], &["explain", "a"], &["migrate"]] {
        let (code, _, errors) = run(arguments, b"");
        assert!(code == 2 && errors.contains("no Kubernetes cluster found"), "{errors}");
    }
}

/// A Pipeline that has all but its Targets, which it asks for with `targets`.
fn fleet(targets: &str) -> String {
    manifest("Cluster", "c", "{image: 'gnmic:0.99.0'}")
        + &manifest("TargetProfile", "plain", "{insecure: yes}")
        + &manifest("Subscription", "s", "{paths: [/a], sampleInterval: 10s}")
        + &manifest("Output", "o", "{type: prometheus, config: {strings-as-labels: yes}}")
        + &manifest(
            "Pipeline",
            "p",
            &format!("{{clusterRef: c, enabled: yes, subscriptionRefs: [s], outputs: {{outputRefs: [o]}}, {targets}}}"),
        )
}

const ANY_LEAF: &str = "targetSelectors: [{matchLabels: {role: leaf}}]";
const REMOTE: &str = "{source: {type: HTTP, http: {url: 'http://127.0.0.1:1'}}, target: {profile: plain}}";
const LISTED: &str = "{source: {type: Static, static: {devices: [{name: a, address: 'a:1'}]}}, target: {profile: plain, labels: {role: leaf}}}";

#[rstest]
#[case(ANY_LEAF, manifest("TargetSource", "inv", LISTED), 0, "default/inv-a")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", LISTED), 0, "gNMIc 0.99 is newer than 0.47")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", REMOTE), 0, "has asked its server: inv")]
#[case("targetRefs: [inv-a]", manifest("TargetSource", "inv", REMOTE), 0, "has asked its server: inv")]
#[case("targetRefs: [other]", manifest("TargetSource", "inv", REMOTE), 1, "not found")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", &LISTED.replace("leaf", "spine")), 1, "Target")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", &REMOTE.replace("url", "mapping: {name: 'a +'}, url")), 1, "mapping.name")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", LISTED).repeat(2), 1, "is given twice")]
#[case(ANY_LEAF, manifest("Target", "a", "{}").replace("operator.", ""), 1, "is skipped")]
#[case(ANY_LEAF, manifest("TargetSource", "inv", "{provider: {}}"), 2, "gnmic-fleet migrate")]
#[case(ANY_LEAF, manifest("Target", "a", "{}").replace("---\n", ""), 2, "is a --- missing?")]
#[case(ANY_LEAF, manifest("Input", "A", "{}") + &manifest("Input", "b_c", "{}"), 2, "b_c: metadata.name")]
fn strict_render_is_a_gate(#[case] targets: &str, #[case] more: String, #[case] exit: i32, #[case] says: &str) {
    let (code, output, errors) = run(&["render", "--strict", "-f", "-"], (fleet(targets) + &more).as_bytes());
    let said = output + &errors;
    assert!(code == exit && said.contains(says), "{code}: {said}");
}

#[test]
fn render_walks_directories_when_asked_and_reads_yes_as_kubectl_does() {
    let root = tempfile::tempdir().unwrap();
    let files = [
        ("site/a/all.yaml", fleet(ANY_LEAF) + &manifest("TargetSource", "inv", LISTED)),
        (".ci/job.yaml", "a: b".to_owned()),
    ];
    for (file, text) in files {
        let file = root.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let root = root.path().to_str().unwrap();
    assert!(run(&["render", "-f", root], b"").2.contains("-R reads"));
    for flag in ["-R", "--strict"] {
        let (code, output, errors) = run(&["render", flag, "-f", root], b"");
        assert!(code == 0 && output.contains("strings-as-labels: true"), "{output}{errors}");
    }
}

#[rstest]
#[case("{type: tcp, config: {address: 'a:1', format: json}}", "[o]", 1, "held back: Output \"o\": spec.config.format")]
#[case("{type: influxdb, config: {health-check-period: 5s}}", "[o]", 1, "health-check-period")]
#[case("{type: prometheus}", "[]", 1, "to do: give it an Output")]
#[case("{type: nats, serviceRef: {name: bus}}", "[o]", 0, "not checked: Output \"o\"")]
#[case("{type: prometheus}", "[o]", 0, "0 of 2 objects")]
fn migrate_reports_what_a_takeover_would_stop(
    #[case] output: &str,
    #[case] refs: &str,
    #[case] exit: i32,
    #[case] says: &str,
) {
    let pipeline = format!("{{clusterRef: c, enabled: true, outputs: {{outputRefs: {refs}, processorRefs: [quiet]}}}}");
    let old = manifest("Output", "o", output)
        + &manifest("Processor", "quiet", "{type: event-drop, config: {value-names: [a]}}")
        + &manifest("Pipeline", "p", &pipeline);
    let (code, _, report) = run(&["migrate", "-f", "-"], old.as_bytes());
    assert!(code == exit && report.contains(says), "{report}");
}

#[rstest]
#[case("next", 0, "nextField: self.next")]
#[case("links.next", 1, "to do: correct this, or it will not run: spec.source.http.pagination.nextField")]
fn migrate_compiles_the_expressions_that_it_writes(#[case] next: &str, #[case] exit: i32, #[case] says: &str) {
    let spec =
        format!("{{targetProfile: a, provider: {{http: {{url: 'http://a', pagination: {{nextField: {next}}}}}}}}}");
    let (code, new, report) = run(&["migrate", "-f", "-"], manifest("TargetSource", "inv", &spec).as_bytes());
    let said = new + &report;
    assert!(code == exit && said.contains(says), "{said}");
}

#[rstest]
#[case(&["render", "-f", "-"], "expected a duration with its unit, such as 10s")]
#[case(&["render", "--strict", "-f", "-"], "spec.sampleInterval: needs a unit, as in 30s")]
fn a_bare_number_for_a_duration_is_answered_with_what_to_write(#[case] arguments: &[&str], #[case] hint: &str) {
    let manifests = manifest("Subscription", "s", "{paths: [/a], sampleInterval: 30}")
        + &manifest("Pipeline", "p", "{clusterRef: c, enabled: true, subscriptionRefs: [s]}");
    let (code, output, errors) = run(arguments, manifests.as_bytes());
    assert!(code != 0 && (output.clone() + &errors).replace("\n     ", "").contains(hint), "{output}{errors}");
}
