//! What `kubectl` accepts, refuses and explains, with no operator running.

use std::{io::Write, process::Command};

use fleet_testkit::kubectl;
use rstest::rstest;
use serde_json::{Value, json};

fn apply(kind: &str, name: &str, spec: &Value) -> Result<String, String> {
    let manifest =
        json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    apply_text(&manifest.to_string())
}

/// Every manifest here also shows that `render --strict` refuses just what the API server refuses.
fn apply_text(manifest: &str) -> Result<String, String> {
    let applied = kubectl(&["apply", "--dry-run=server", "--output=json", "--filename=-"], manifest);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    // `render` needs a Cluster or a Pipeline.
    let cluster = json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": {"image": "i"}});
    write!(file, "---\n{manifest}\n---\n{cluster}").unwrap();
    let mut render = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
    let rendered = render.args(["render", "--strict", "-f"]).arg(file.path()).output().unwrap();
    let errors = String::from_utf8_lossy(&rendered.stderr);
    assert_eq!(rendered.status.code() == Some(2), applied.is_err(), "render: {errors}\nkubectl: {applied:?}");
    applied
}

#[rstest]
#[case("{name: LEAF1}", false)]
#[case("{name: port_stats}", false)]
#[case("{name: a.b-1}", true)]
#[case("{name: 007}", false)]
#[case("{name: a, label: {a: b}}", false)]
#[case("{name: a, labels: {site: New York}}", false)]
#[case("{name: a, labels: {site: NO}}", false)]
#[case("{name: a, labels: {site: y}}", false)]
#[case("{name: a, labels: {site: 1_000}}", false)]
#[case("{name: a, labels: {site: 'NO', example.net/Role: '', day: 2026-01-01}}", true)]
#[case("{name: a, labels: {Example.net/role: a}}", false)]
#[case("{name: a, labels: {a/b/c: a}}", false)]
#[case("{name: a, annotations: {Example.net/note: New York}}", true)]
#[case("{name: a, annotations: {'a b': c}}", false)]
fn render_judges_metadata_as_kubernetes_does(#[case] metadata: &str, #[case] is_accepted: bool) {
    let manifest = format!(
        "apiVersion: operator.gnmic.dev/v1alpha1\nkind: TargetProfile\nmetadata: {metadata}\nspec: {{insecure: yes}}"
    );
    assert_eq!(apply_text(&manifest).is_ok(), is_accepted);
}

/// A valid HTTP source, with these fields of `source.http` and of the spec.
fn source(http: &Value, spec: &Value) -> Value {
    let (mut http, mut spec) = (http.clone(), spec.clone());
    http.as_object_mut().unwrap().entry("url").or_insert(json!("https://a"));
    spec["source"] = json!({"type": "HTTP", "http": http});
    spec
}

#[rstest]
#[case("Cluster", json!({}), "spec.image", "Required")]
#[case("Cluster", json!({"image": ""}), "spec.image", "at least 1 char")]
#[case("Cluster", json!({"image": "i", "replicas": 0}), "spec.replicas", "greater than or equal to 1")]
#[case("Cluster", json!({"image": "i", "api": {"restPort": 65536}}), "spec.api.restPort", "65535")]
#[case("Cluster", json!({"image": "i", "api": {"gnmiPort": 7890}}), "spec.api.gnmiPort", "must differ")]
#[case("Cluster", json!({"image": "i", "grpcTunnel": {"port": 0}}), "spec.grpcTunnel.port", "greater than")]
#[case("Cluster", json!({"image": "i", "targetDistribution": {"perPodCapacity": 1}}), "perPodCapacity", "unknown field")]
#[case("Pipeline", json!({"clusterRef": ""}), "spec.clusterRef", "at least 1 char")]
#[case("Pipeline", json!({"clusterRef": "c", "targetSelectors": [{"matchExpressions": [{"key": "k", "operator": "Is"}]}]}), "spec.targetSelectors[0].matchExpressions[0].operator", "Unsupported value")]
#[case("Pipeline", json!({"clusterRef": "c", "outputs": {"outputSelectors": [{"matchExpressions": [{"key": "k", "operator": "In"}]}]}}), "spec.outputs.outputSelectors[0].matchExpressions[0].values", "need values")]
#[case("Target", json!({"address": "leaf1", "profile": "p"}), "spec.address", "must be host:port")]
#[case("Target", json!({"address": "leaf1:65536", "profile": "p"}), "spec.address", "must be host:port")]
#[case("Target", json!({"address": "2001:db8::1:57400", "profile": "p"}), "spec.address", "in brackets")]
#[case("Target", json!({"address": "leaf1:1", "profile": ""}), "spec.profile", "at least 1 char")]
#[case("TargetProfile", json!({"timeout": "500ms"}), "spec.timeout", "at least 1s")]
#[case("TargetProfile", json!({"timeout": "1d"}), "spec.timeout", "must be a duration")]
#[case("TargetProfile", json!({"retryTimer": "1s"}), "spec.retryTimer", "at least 2s")]
#[case("TargetProfile", json!({"encoding": "xml"}), "spec.encoding", "must be one of JSON")]
#[case("TargetProfile", json!({"tls": {"minVersion": "1.0"}}), "spec.tls.minVersion", "Unsupported value")]
#[case("TargetProfile", json!({"tcpKeepAlive": "1ms"}), "spec.tcpKeepAlive", "at least 1s")]
#[case("TargetProfile", json!({"grpcKeepAlive": {"time": "10s"}}), "spec.grpcKeepAlive.timeout", "Required")]
#[case("TargetProfile", json!({"insecure": true, "tlsCA": "ca"}), "spec.insecure", "excludes")]
#[case("TargetProfile", json!({"tlsCert": "client"}), "spec.tlsKey", "set together")]
#[case("TargetProfile", json!({"proxy": "http://proxy:3128"}), "spec.proxy", "socks5")]
#[case("Subscription", json!({"paths": []}), "spec.paths", "must have an entry")]
#[case("Subscription", json!({"paths": ["/a"], "mode": "sometimes"}), "spec.mode", "must be one of STREAM/SAMPLE")]
#[case("Subscription", json!({"streamSubscriptions": ["a"], "mode": "once"}), "spec.streamSubscriptions", "STREAM mode")]
#[case("Subscription", json!({"paths": ["/a"], "sampleInterval": "-1s"}), "spec.sampleInterval", "not negative")]
#[case("Subscription", json!({"paths": ["/a"], "qos": -1}), "spec.qos", "greater than or equal to 0")]
#[case("Subscription", json!({"paths": ["/a"], "history": {"start": "2026-01-02T00:00:00Z", "end": "2026-01-01T00:00:00Z"}}), "spec.history.start", "before end")]
#[case("Output", json!({"type": "carrier-pigeon"}), "spec.type", "Unsupported value")]
#[case("Output", json!({"type": "kafka", "service": {}}), "spec.service", "only to type prometheus")]
#[case("Output", json!({"type": "file", "serviceRef": {"name": "s"}}), "spec.type", "takes no serviceRef")]
#[case("Input", json!({"type": "file"}), "spec.type", "Unsupported value")]
#[case("Processor", json!({"type": "event-magic"}), "spec.type", "Unsupported value")]
#[case("TunnelTargetPolicy", json!({"profile": "p", "match": {"id": "(core"}}), "spec.match.id", "RE2 pattern")]
#[case("TargetSource", json!({"source": {"type": "HTTP"}}), "spec.source.http", "must be set")]
#[case("TargetSource", json!({"source": {"type": "Static", "static": {"devices": []}}}), "spec.source.static.devices", "at least 1")]
#[case("TargetSource", source(&json!({"url": "ftp://a"}), &json!({})), "spec.source.http.url", "must start with")]
#[case("TargetSource", source(&json!({"body": "{}"}), &json!({})), "spec.source.http.body", "only with method POST")]
#[case("TargetSource", source(&json!({"auth": {}}), &json!({})), "spec.source.http.auth", "exactly one")]
#[case("TargetSource", source(&json!({"pagination": {"requestParam": "p"}}), &json!({})), "spec.source.http.pagination.nextField", "is needed")]
#[case("TargetSource", source(&json!({}), &json!({"interval": "9s"})), "spec.interval", "at least 10s")]
#[case("TargetSource", source(&json!({}), &json!({"prune": {"maxDeleteRatio": 101}})), "spec.prune.maxDeleteRatio", "100")]
#[case("TargetSource", source(&json!({}), &json!({"webhook": {"enabled": true}})), "spec.webhook.auth", "is needed")]
#[case("TargetSource", source(&json!({}), &json!({"webhook": {"debounce": "-1s"}})), "spec.webhook.debounce", "not negative")]
fn an_invalid_manifest_is_refused_by_field(
    #[case] kind: &str,
    #[case] spec: Value,
    #[case] field: &str,
    #[case] cause: &str,
) {
    let refusal = apply(kind, "x", &spec).unwrap_err();
    assert!(refusal.contains(field) && refusal.contains(cause), "{refusal}");
}

#[rstest]
fn a_cluster_whose_pods_could_not_be_named_is_refused(#[values("a.b", &"x".repeat(47))] name: &str) {
    let refusal = apply("Cluster", name, &json!({"image": "i"})).unwrap_err();
    assert!(refusal.contains("metadata.name must have"), "{refusal}");
}

#[rstest]
#[case("Cluster", json!({"image": "i", "api": {"tls": {}}, "clientTLS": {"useCSIDriver": true}}))]
#[case("Pipeline", json!({"clusterRef": "c"}))]
#[case("Target", json!({"address": "[2001:db8::1]:65535", "profile": "p"}))]
#[case("TargetProfile", json!({"encoding": "json-ietf", "tcpKeepAlive": "0s", "retryTimer": "", "timeout": "1m30s"}))]
#[case("Subscription", json!({"paths": ["/a"], "mode": "on-change", "encoding": "proto", "sampleInterval": "0s"}))]
#[case("Subscription", json!({"streamSubscriptions": ["a"], "history": {"start": "2026-01-01T00:00:00Z", "end": "2026-01-02T00:00:00Z"}}))]
#[case("Input", json!({"type": "stan"}))]
#[case("Processor", json!({"type": "event-jq", "config": {"nested": [{"any": 1}]}}))]
#[case("TunnelTargetPolicy", json!({"profile": "p", "match": {"id": "^core-"}}))]
fn what_either_api_allows_is_accepted(#[case] kind: &str, #[case] spec: Value) {
    apply(kind, "x", &spec).unwrap();
}

#[test]
fn only_the_go_operators_defaults_are_stored() {
    let stored = |kind, spec| serde_json::from_str::<Value>(&apply(kind, "x", &spec).unwrap()).unwrap()["spec"].take();
    assert_eq!(stored("TargetProfile", json!({})), json!({"timeout": "10s", "retryTimer": "2s", "encoding": "JSON"}));
    assert_eq!(stored("Subscription", json!({"paths": ["/a"]})), json!({"paths": ["/a"]}));
    assert_eq!(
        stored("Cluster", json!({"image": "i", "api": {}})),
        json!({"image": "i", "replicas": 1, "api": {"restPort": 7890}})
    );
}

#[test]
fn the_examples_apply_and_their_fields_are_explained() {
    kubectl(
        &["apply", "--dry-run=server", "--filename=deploy/examples/", "--filename=deploy/examples/inventories/"],
        "",
    )
    .unwrap();
    let explained = kubectl(&["explain", "subscription.spec.sampleInterval"], "").unwrap();
    assert!(explained.contains("The time between samples."), "{explained}");
}
