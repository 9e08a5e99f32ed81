use rstest::rstest;

use super::*;

fn problems(text: &str) -> String {
    let errors = Catalogue::parse(text.as_bytes()).err().unwrap_or_default();
    errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_file_adds_to_our_eleven_kinds_however_it_was_saved() {
    let types = "apiTypes: {group: example.com, version: v1, kind: Database, plural: databases}";
    let text =
        format!("\u{feff}kind: Katalog\r\nspec:\r\n  crds:\r\n    Database:\r\n      {types}\r\n    output:\r\n");
    let catalogue = Catalogue::parse(text.as_bytes()).unwrap();
    assert_eq!((catalogue.entry_count(), catalogue.entries["database"].kind.as_str()), (12, "Database"));
    assert_eq!(Catalogue::parse(b"").unwrap().entry_count(), 11);
}

#[test]
fn an_entry_with_only_a_name_needs_exactly_one_installed_kind() {
    let text = b"crds: {application: {operatorBox: {cross: [{crd: database, selector: {name: a}}]}}}";
    assert_eq!(Catalogue::parse(text).unwrap().untyped(), ["application", "database"]);
    let kind = |group: &str, kind: &str| Foreign {
        group: group.into(),
        version: "v1".into(),
        kind: kind.into(),
        plural: "all".into(),
        namespaced: true,
    };
    let mut installed = InstalledKinds(vec![kind("a.example", "Application"), kind("a.example", "Database")]);
    assert_eq!(Catalogue::parse_with(text, Some(&installed)).unwrap().entries["database"].kind.as_str(), "Database");
    installed.0.push(kind("b.example", "Application"));
    let error = Catalogue::parse_with(text, Some(&installed)).unwrap_err()[0].to_string();
    assert_eq!(error, "crds.application.apiTypes: is needed, since the cluster has 2 custom resources of that kind");
}

#[rstest]
#[case(
    "crds: {s: {apiTypes: {version: v1, kind: Secret, plural: secrets}}}",
    "crds.s.apiTypes.group: must be that of a custom resource; Secrets"
)]
#[case(
    "crds: {s: {apiTypes: {group: a.b, version: v1, kind: S, plural: ../../../api/v1/secrets}}}",
    "must be Kubernetes names"
)]
#[case("crds: {db: {}}", "crds.db.apiTypes: is needed")]
#[case("crds: {output: {namespaced: false}}", "crds.output: is one of the operator's own")]
#[case("crds: {output: {lables: {}}}", "unknown field `lables`")]
#[case("crds: {cluster: {operatorBox: {configMap: {a/b: x}}}}", "crds.cluster.operatorBox.configMap.a/b: must be")]
#[case("crds: {cluster: {operatorBox: {configMap: {a: '{{ .a'}}}}", "configMap.a: ")]
#[case("crds: {cluster: {operatorBox: {configMap: {a: '{{ .cross.db.found }}'}}}}", "nothing declares .cross.db")]
#[case("access: [{from: ['*'], hosts: ['https://a.example/path']}]", "access[0].hosts[0]: must be a host")]
fn a_bad_entry_is_refused_by_its_field(#[case] text: &str, #[case] expected: &str) {
    assert!(problems(text).contains(expected), "{}", problems(text));
}

#[rstest]
#[case("{selector: {name: a}}", "[0].crd: set exactly one of crd and labelSelector")]
#[case("{crd: nope, selector: {name: a}}", r#"[0].crd: "nope" is not in the catalogue"#)]
#[case("{crd: cluster}", "[0].selector: needs name or matchLabels")]
#[case("{crd: cluster, selector: {name: '{{ .a'}}", "[0].selector.name: ")]
#[case("{crd: cluster, selector: {name: a}, strategy: all}", "[0].strategy: all needs")]
#[case("{labelSelector: {a: b}, selector: {name: a}, as: x}", "[0].labelSelector: no entry")]
#[case(
    "{crd: cluster, selector: {name: a}}, {crd: input, selector: {name: a}, as: cluster}",
    r#"[1].as: "cluster" is taken"#
)]
#[case("{crd: x, source: {}}", "[0].source.host: set host or endpoint")]
#[case("{crd: x, source: {host: 'http://u:hunter2@a'}}", "[0].source.host: must not hold a login")]
#[case("{crd: x, source: {host: 'http://a', type: info, protocol: cr}}", "[0].source.protocol: ")]
#[case("{crd: x, source: {host: 'http://a', type: info, cacheFor: 1ms}}", "[0].source.cacheFor: ")]
#[case("{crd: x, source: {host: 'http://a', auth: hunter2}}", "[0].source.auth: has the wrong type")]
#[case(
    "{crd: x, source: {host: 'http://a', auth: {token: hunter2, secretRef: {name: a, key: b}}}}",
    "[0].source.auth: set exactly one"
)]
fn a_bad_declaration_is_refused_by_its_field(#[case] list: &str, #[case] expected: &str) {
    let problems = problems(&format!("crds: {{output: {{operatorBox: {{cross: [{list}]}}}}}}"));
    assert!(
        problems.contains(&format!("crds.output.operatorBox.cross{expected}")) && !problems.contains("hunter2"),
        "{problems}"
    );
}
