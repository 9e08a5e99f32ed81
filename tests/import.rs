//! `import`, up to the manifests. `tests/e2e/import.rs` compares the data.

#![expect(clippy::unwrap_used, reason = "this is test code")]

use std::process::Command;

use fleet_resources::document::parse_manifests;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

const COLLECT: &str = "insecure: true\nusername: u\npassword: pa$$\nsubscriptions: {s: {paths: [/a]}}\n";
const TO_PROMETHEUS: &str = "outputs: {o: {type: prometheus}}\n";

#[derive(Debug)]
struct Run {
    code: i32,
    output: String,
    errors: String,
}

impl Run {
    fn of(arguments: &[&str], input: &str) -> Self {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, input).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
        let output = command.args(arguments).arg("-f").arg(file.path()).env("TOKEN", "s3cret").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), output: text(output.stdout), errors: text(output.stderr) }
    }

    fn import(input: &str) -> Self {
        Self::of(&["import"], input)
    }

    /// One value from each object of a kind.
    fn each(&self, kind: &str, pointer: &str) -> Value {
        let objects = parse_manifests(self.output.as_bytes()).unwrap().into_iter().filter(|it| it["kind"] == kind);
        objects.map(|object| object.pointer(pointer).cloned().unwrap_or_default()).collect()
    }

    #[track_caller]
    fn assert_is_complete(&self) {
        let rendered = Self::of(&["render", "--strict"], &self.output);
        assert_eq!((self.code, rendered.code), (0, 0), "{self:?}\n{rendered:?}");
    }
}

#[test]
fn targets_inherit_the_globals_and_share_profiles_and_secrets() {
    let targets = "port: 6030\ntargets:\n  192.0.2.1:\n  2001:db8::1:\n  Leaf_1: {address: 'a:1', Password: 'yes'}\n  \
        leaf-1: {event-tags: {os: '7.10', site: no}}\n";
    let run = Run::import(&format!("\u{feff}{COLLECT}{TO_PROMETHEUS}{targets}").replace('\n', "\r\n"));
    run.assert_is_complete();
    assert_eq!(
        run.each("Target", "/spec/address"),
        json!(["192.0.2.1:6030", "[2001:db8::1]:6030", "leaf-1:6030", "a:1"])
    );
    let names = run.each("Target", "/metadata/annotations/operator.gnmic.dev~1plain-name");
    assert_eq!(names, json!(["192.0.2.1", "2001:db8::1", null, "leaf_1"]));
    assert_eq!(run.each("Target", "/metadata/labels")[2], json!({"os": "7.10", "site": "no"}));
    assert_eq!(run.each("Secret", "/stringData/password"), json!(["pa$$", "yes"]));
    assert_eq!(run.each("Subscription", "/spec/mode"), json!(["STREAM/TARGET_DEFINED"]));
    assert_eq!(run.each("Pipeline", "/spec/naming"), json!(["Plain"]));
}

#[test]
fn routes_take_few_pipelines_and_inputs_join_them() {
    let run = Run::import(
        "insecure: true\nformat: event\n\
        targets: {a: {subscriptions: [x, y]}, b: {subscriptions: [x, y]}, c: {subscriptions: []}, d: {subscriptions: [x]}}\n\
        subscriptions: {x: {paths: [/x]}, y: {paths: [/y]}}\n\
        inputs: {bus: {type: nats, event-processors: [both]}}\n\
        outputs: {o: {type: file, event-processors: [b_2, a_1, b_2]}}\n\
        processors: {a_1: {event-merge: }, b_2: {event-merge: }, both: {event-combine: {processors: [{name: a_1}]}}}",
    );
    run.assert_is_complete();
    assert_eq!(run.each("Pipeline", "/spec/targetRefs"), json!([["a", "b", "c", "d"], ["a", "b", "c"]]));
    assert_eq!(run.each("Pipeline", "/spec/outputs/processorRefs")[0], json!(["b-2", "a-1", "b-2"]));
    assert_eq!(run.each("Pipeline", "/spec/inputs"), json!([{"inputRefs": ["bus"], "processorRefs": ["both"]}, null]));
    assert_eq!(run.each("Processor", "/spec/config/processors")[2], json!([{"name": "a-1"}]));
}

#[test]
fn outputs_that_gnmic_does_not_start_get_no_data() {
    let outputs = "outputs: {a: {type: prometheus}, b: {type: prometheus}, c: }\nsubscribe-output: [a, c]";
    let run = Run::import(&format!("{COLLECT}targets: t\n{outputs}"));
    run.assert_is_complete();
    assert_eq!(run.each("Pipeline", "/spec/outputs/outputRefs"), json!([["a"]]));
}

#[test]
fn secrets_and_variables_become_references() {
    let file = format!(
        "{COLLECT}outputs: {{k: {{type: kafka, sasl: {{user: u, password: hunter2}}, address: '${{TOKEN}}:9092'}}}}\n\
        loader: {{type: http, url: 'https://inventory.example.net/', token: $TOKEN, interval: 30s}}"
    );
    let filled = Run::of(&["import", "--env"], &file);
    filled.assert_is_complete();
    assert_eq!(filled.each("Output", "/spec/config"), json!([{"sasl": {"user": "u"}}]));
    assert_eq!(filled.each("Secret", "/stringData")[1], json!({"address": "s3cret:9092", "sasl.password": "hunter2"}));
    assert_eq!(filled.each("TargetSource", "/spec/source/http/auth/token/secretRef/name"), json!(["gnmic-inventory"]));

    let open = Run::import(&file);
    assert_eq!((open.code, open.each("Secret", "/metadata/name")), (1, json!(["gnmic-login"])));
    assert!(open.errors.contains("to do: Secret gnmic-k: create it") && open.errors.contains("${TOKEN}"), "{open:?}");
    assert!(!open.errors.contains("hunter2") && !open.output.contains("s3cret"), "{open:?}");
}

#[rstest]
#[case("targets: {a: {insecure: false, tls-ca: /etc/ca.pem}}", 1, r#"ca.crt from the file "/etc/ca.pem""#)]
#[case("targets: {a: {address: 'b,c'}}", 1, "targets.a.address: a Target has one address")]
#[case("targets: {a: {metadata: {k: v}}}", 1, "targets.a.metadata: has no counterpart")]
#[case("targets: {a: {subscriptions: [S]}}", 0, r#"names "S", which gNMIc does not find"#)]
#[case("targets: {a: {retry-timer: 1s}}", 0, "becomes 2s")]
#[case("targets: a b\nclustering: {cluster-name: c}", 0, "note: clustering: is left out")]
#[case("targets: {a: {\"x\\nkind\": 1}}", 1, r"targets.a.x\nkind")]
#[case("loader: {type: consul}", 1, r#"no source of type "consul""#)]
#[case("address: [a]\ntunnel-server: {address: ':1'}", 1, "TunnelTargetPolicy")]
#[case("targets: {a: {proxy: 'socks5://u:p@b:1'}}", 1, "targets.a.proxy: holds a login")]
#[case("loader: {type: http, url: 'https://b/?token=t'}", 1, "loader.url: seems to hold a secret")]
#[case("targets: a\nprocessors: {p: {event-starlark: {script: /a.star}}}", 1, "processors.p.script: names a file")]
#[case("targets: a\nactions: {x: {type: http, headers: {a: $TOKEN}}}", 1, "actions.x.headers.a: fill in ${TOKEN}")]
#[case("shared: &all [s]\ntargets: {a: {subscriptions: *all, port: 1}}", 0, "note: shared: is left out")]
#[case("targets: [a]", 2, "targets: must be a map")]
#[case("targets: {a: , A: }", 2, "twice, in different letter case")]
fn nothing_is_dropped_in_silence(#[case] rest: &str, #[case] code: i32, #[case] words: &str) {
    let run = Run::import(&format!("{COLLECT}{TO_PROMETHEUS}{rest}"));
    assert!(run.code == code && run.errors.contains(words), "{run:?}");
    assert_eq!(run.output.contains(words), code != 2);
}

#[rstest]
#[case("{type: file}", "config.format: must be event for naming: Plain")]
#[case("{type: nats, subject-prefix: t}", "config.subject-prefix: is made of the qualified names")]
#[case("{type: influxdb, url: 'http://localhost:8086'}", "outputs.o.url: would be the collector's own pod")]
#[case("{type: clickhouse, address: 'db:9000'}", "keeps the qualified names in the columns target")]
#[case("{type: kafka, topic-prefix: t}", "set topic instead")]
fn an_output_that_would_work_differently_is_named(#[case] output: &str, #[case] words: &str) {
    let run = Run::import(&format!("{COLLECT}targets: a\noutputs: {{o: {output}}}"));
    assert!(run.code == 1 && run.errors.contains(words), "{run:?}");
}
