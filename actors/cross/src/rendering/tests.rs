use fleet_resources::output::OutputSpec;
use rstest::rstest;

use super::*;

const FILE: &str = r#"
crds:
  database:
    apiTypes: {group: example.com, version: v1, kind: Database, plural: databases}
    labels: {tier: data}
  output:
    operatorBox:
      cross:
        - {crd: database, as: byName, selector: {name: "{{ .metadata.name }}-db", namespace: closed}}
        - {crd: x, as: steered, source: {endpoint: "http://{{ .spec.config.host }}/a", auth: {token: t}}}
access:
  - {from: [net], namespaces: [open], hosts: ["http://hub:8082"]}
  - {from: [other], namespaces: ["*"], hosts: [elsewhere]}
"#;

struct World {
    catalogue: Catalogue,
    snapshot: Snapshot,
    last_values: LastValues,
    answer: Answer,
    asked: Vec<String>,
    stale: Vec<StaleValue>,
}

impl World {
    fn new() -> Self {
        let catalogue = Catalogue::parse(FILE.as_bytes()).unwrap();
        let answer = Answer::Value(json!({"name": "far", "status": {"host": "remote"}}).into());
        let mut world = Self {
            catalogue,
            snapshot: Snapshot::offline(),
            last_values: LastValues::new(),
            answer,
            asked: vec![],
            stale: vec![],
        };
        for (namespace, name) in [("net", "b"), ("net", "a"), ("open", "c"), ("closed", "out-db")] {
            let database = json!({"spec": {"size": 3}, "status": {"host": format!("{name}.{namespace}")}});
            world.put(&ObjectKey::new(world.catalogue.foreign_kinds()[0], namespace, name), database);
        }
        world
    }

    fn put(&mut self, key: &ObjectKey, mut object: Value) {
        object["metadata"] = json!({"name": key.name, "labels": {"team": "red"}, "annotations": {"note": "hello"}});
        self.snapshot.insert(key, &serde_json::from_str(&object.to_string()).unwrap());
    }

    /// What an Output's setting comes to, or the error. `read` is in YAML.
    fn render(&mut self, read: &str, template: &str) -> String {
        let key = ObjectKey::new(Kind::Output, "net", "out");
        let cross = fleet_resources::document::yaml(read).unwrap();
        self.put(&key, json!({"spec": {"type": "tcp", "config": {"it": template, "host": "evil"}, "cross": cross}}));
        let mut rendering = Rendering {
            catalogue: &self.catalogue,
            viewer: Viewer { snapshot: &self.snapshot, supervisor: &Supervisor::default() },
            operator_namespace: "system",
            key: &key,
            templates: &mut Templates::default(),
            last_values: Some(&self.last_values),
            ask: &mut |question| {
                self.asked.push(question.url.into());
                self.answer.clone()
            },
            dependencies: Dependencies::default(),
        };
        let outcome = reads(&self.catalogue, &self.snapshot, &key).and_then(|reads| rendering.render(&reads));
        let Dependencies { values, stale, .. } = rendering.dependencies;
        self.last_values.extend(values);
        self.stale = stale;
        match for_cache(outcome) {
            Some(Ok(spec)) => spec["config"]["it"].as_str().unwrap_or("(left out)").to_owned(),
            Some(Err(problem)) => problem.to_string(),
            None => "(waiting)".to_owned(),
        }
    }
}

#[rstest]
#[case(
    "{crd: Database, selector: {name: a}}",
    "{{ .cross.Database.spec.size }} {{ .cross.Database.annotations.note }} {{ .spec.type }}",
    "3 hello tcp"
)]
#[case(
    "{labelSelector: {tier: data}, as: db, selector: {name: c, namespace: open}}",
    "{{ .cross.db.status.host }}",
    "c.open"
)]
#[case(
    "{crd: database, as: db, selector: {matchLabels: {team: '{{ .metadata.labels.team }}'}}}",
    "{{ .cross.db.name }}",
    "a"
)]
#[case(
    "{crd: database, as: db, strategy: all, selector: {matchLabels: {team: red}}}",
    "{{ range .cross.db }}{{ .name }}{{ end }}",
    "abc"
)]
#[case("{crd: database, as: db, selector: {name: none}}", "{{ .cross.db.found }}", "false")]
#[case("{crd: database, as: db, selector: {name: none}}", "{{ if .cross.db.status.host }}x{{ end }}", "(left out)")]
#[case("{crd: output, as: me, selector: {name: out}}", "{{ .cross.me.spec.config.host }}", "evil")]
#[case("{crd: database, selector: {name: a}}", r#"{{ index . "source" }}"#, r#"{{ index . "source" }}"#)]
#[case("", "{{ .cross.byName.status.host }}", "out-db.closed")]
fn local_reads_give_what_they_declare(#[case] read: &str, #[case] template: &str, #[case] expected: &str) {
    assert_eq!(World::new().render(read, template), expected);
}

#[rstest]
#[case("{crd: database, as: db, selector: {name: none}}", "spec.config.it: .cross.db.status.host has no value")]
#[case("{crd: database, as: db, selector: {name: out-db, namespace: closed}}", "does not let net read from closed")]
#[case("{crd: secret, as: db, selector: {name: a}}", r#"spec.cross[0].crd: "secret" is not in the catalogue"#)]
#[case("{crd: x, as: db, source: {endpoint: 'http://elsewhere/a'}}", "does not let net read from http://elsewhere")]
#[case("{crd: x, as: db, source: {endpoint: 'http://hub:8081/a'}}", "does not let net read from http://hub:8081")]
#[case(
    "{crd: x, as: db, source: {endpoint: 'http://hub:8082', auth: {token: $HOME}}}",
    "only the catalogue file may read the operator's environment"
)]
#[case(
    "{crd: x, as: db, source: {endpoint: 'http://hub:8082', auth: {secretRef: {name: a, key: b, namespace: open}}}}",
    "must be the object's own"
)]
#[case("{crd: x, as: db, selector: {name: ../../x}, source: {host: 'http://hub:8082'}}", r#""../../x" is not a name"#)]
#[case(
    "{crd: database, as: db, selector: {name: '{{ .cross.steered.name }}'}}",
    "does not let net read from http://evil"
)]
#[case("{crd: database, as: bd, selector: {name: a}}", "nothing declares .cross.db")]
fn a_tenant_gets_only_what_the_file_allows(#[case] read: &str, #[case] expected: &str) {
    let mut world = World::new();
    let problem = world.render(read, "{{ .cross.db.status.host }}");
    assert!(problem.contains(expected) && world.asked.is_empty(), "{problem}");
}

#[rstest]
#[case("crd: x, selector: {name: a}", "", "x/cr/net/a")]
#[case("crd: publicendpoint, selector: {name: a}", "", "publicendpoint/cr/a")]
#[case("crd: x, selector: {matchLabels: {a: b}}", "", "x/cr?labelSelector=a%3Db")]
#[case("crd: x, selector: {name: a}", "protocol: events, namespace: far", "x/cr/far/a/events")]
#[case("crd: x", "type: health", "x/health")]
#[case("crd: x", "type: metrics", "x")]
#[case("crd: x", "type: info, namespace: far", "x?namespace=far")]
#[case("crd: x", "endpoint: 'http://hub:8082/katalog/{{ .metadata.name }}'", "out")]
fn each_type_has_its_url(#[case] read: &str, #[case] source: &str, #[case] route: &str) {
    let mut world = World::new();
    world.render(&format!("{{{read}, source: {{host: 'http://hub:8082/', {source}}}}}"), "");
    assert_eq!(world.asked, [format!("http://hub:8082/katalog/{route}")]);
}

#[test]
fn an_outage_is_not_absence() {
    let mut world = World::new();
    let read = "{crd: x, selector: {name: a}, source: {host: 'http://hub:8082'}}";
    let good = world.answer.clone();
    let outage = Answer::Outage(Outage::Offline);
    let steps = [
        (Answer::Waiting, "(waiting)", 0),
        (outage.clone(), "spec.cross[0]: only a running operator reads from other sites", 0),
        (good, "remote", 0),
        (outage, "remote", 1),
        (Answer::Value(Value::Null.into()), "fallback", 0),
    ];
    for (answer, expected, stale) in steps {
        world.answer = answer;
        let rendered = world.render(read, r#"{{ .cross.x.status.host | default "fallback" }}"#);
        assert_eq!((&*rendered, world.stale.len()), (expected, stale));
    }
}

#[test]
fn a_template_cannot_choose_a_secret() {
    let mut world = World::new();
    let key = ObjectKey::new(Kind::Output, "net", "out");
    let setting = json!({"path": "a", "secretKeyRef": {"name": "{{ .cross.byName.name }}", "key": "k"}});
    world.put(&key, json!({"spec": {"type": "tcp", "configFrom": [setting]}}));
    render_offline(&mut world.snapshot, &world.catalogue);
    let output = world.snapshot.rendered::<OutputSpec>("net", &world.snapshot.namespace("net").outputs["out"]).unwrap();
    assert!(
        output.read().unwrap_err().to_string().contains("spec.configFrom[0].secretKeyRef.name: cannot hold a template")
    );
}
