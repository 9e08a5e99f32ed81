use std::time::Duration;

use rstest::rstest;

use super::*;

const DOCUMENT: &str = r#"{
    "next": null, "next_token": "t", "next_page_token": "u", "@odata.nextLink": "https://n", "meta": {"region": "eu"},
    "targets": [], "data": {"devices": [1, 2]},
    "results": [{
        "id": 42, "name": "spine-1", "hostname": "", "has_override": false, "type": "edge", "env": "prod", "environment": "lab",
        "address": "a", "ip": "b", "mgmt_ip": "c", "management_ip": "d", "management": {"ip": "e"}, "primary_ip": "192.0.2.1/24",
        "primary_ip4": {"address": "192.0.2.4/24"}, "primary_ip6": "2001:db8::1/64",
        "port": 1, "mgmt_port": 2, "gnmi": {"port": 3}, "gnmi_port": "4", "custom_fields": {"gnmi_port": 5, "gnmi_profile": "cf"},
        "profile": "p", "targetProfile": "q", "platform": {"slug": "eos"}, "labels": {"a": 1.5}, "dynamicKey": "k",
        "site": {"name": "Ams 1", "slug": "ams1"}, "metadata": {"role": "r", "site": "s"}, "device_role": {"name": "Old"},
        "status": {"value": "active"}, "role": {"slug": "spine"}, "device_type": {"model": "m", "manufacturer": {"slug": "acme"}},
        "rack": null, "tags": ["x", "y"], "big": 9007199254740993
    }, {"has_override": true, "override_name": "o", "primary_ip4": null, "primary_ip6": "2001:db8::1/64", "custom_fields": null, "site": "s", "device_type": "t", "environment": "e"}]
}"#;

fn evaluate_on(index: usize, source: &str) -> Result<String, EvaluationError> {
    let document = parse(DOCUMENT, &Projection::All, None).unwrap();
    let Node::List(items) = Node::of(&*document.root).field("results") else { panic!("no items") };
    let deadline = Instant::now() + Duration::from_mins(1);
    let scope = Scope { document: &document, item: Some(&*items[index]), page: 3, deadline };
    scope
        .evaluate(&Expression::compile(source, &["self", "item", "page"]).unwrap(), |value| Node::of(value).to_string())
}

const OVERRIDE: &str =
    "item.has_override ? item.override_name : (item.hostname != '' ? item.hostname : 'default-' + string(item.id))";

/// The expressions in the Go operator's documentation, examples and tests.
#[rstest]
#[case(0, "[size(self.results), self.targets, self.data.devices]", "[2 [] [1 2]]")]
#[case(0, "[self.next, self.next_token, self.next_page_token, self['@odata.nextLink']]", "[<nil> t u https://n]")]
#[case(0, r#"[item.name, item["name"], item.hostname]"#, "[spine-1 spine-1 ]")]
#[case(0, OVERRIDE, "default-42")]
#[case(1, OVERRIDE, "o")]
#[case(
    0,
    r#"[item.address, item["address"], item.ip, item.mgmt_ip, item.management_ip, item.management.ip]"#,
    "[a a b c d e]"
)]
#[case(0, "[item.primary_ip.split('/')[0], item.primary_ip4.address.split('/')[0]]", "[192.0.2.1 192.0.2.4]")]
#[case(0, "item.primary_ip4 != null ? item.primary_ip4.address.split('/')[0] : ''", "192.0.2.4")]
#[case(1, "item.primary_ip4 != null ? item.primary_ip4.address.split('/')[0] : ''", "")]
#[case(1, "item.primary_ip4 != null ? item.primary_ip4.split('/')[0] : item.primary_ip6.split('/')[0]", "2001:db8::1")]
#[case(
    0,
    r#"[item.port, item["port"], item.mgmt_port, item.gnmi.port, int(item.gnmi_port), item.custom_fields.gnmi_port]"#,
    "[1 1 2 3 4 5]"
)]
#[case(
    0,
    "[has(item.gnmi_port) ? item.gnmi_port : 0, has(item.custom_fields.gnmi_port) ? item.custom_fields.gnmi_port : 0]",
    "[4 5]"
)]
#[case(
    1,
    "[has(item.gnmi_port) ? item.gnmi_port : 0, has(item.custom_fields.gnmi_port) ? item.custom_fields.gnmi_port : 0]",
    "[0 0]"
)]
#[case(
    0,
    r#"[item.profile, item["targetProfile"], item.platform.slug, item.custom_fields.gnmi_profile]"#,
    "[p q eos cf]"
)]
#[case(
    0,
    "[item.type == 'edge' ? 'edge' : 'core', item.type == 'edge' ? 'edge-profile' : 'default']",
    "[edge edge-profile]"
)]
#[case(
    0,
    r#"[item.labels, item["labels"], {'env': item.env}, {'site': item.site.name}]"#,
    "[map[a:1.5] map[a:1.5] map[env:prod] map[site:Ams 1]]"
)]
#[case(
    1,
    "[{'site': item.site}, {'env': item.environment, 'type': item.device_type}]",
    "[map[site:s] map[env:e type:t]]"
)]
#[case(
    0,
    "[{'site': item.name.split('-')[0]}, {'role': item.name.matches('^spine') ? 'spine' : 'leaf'}]",
    "[map[site:spine] map[role:spine]]"
)]
#[case(
    0,
    "{'env': item.environment,\n 'region': self.meta.region,\n item.dynamicKey: 'value'}",
    "map[env:lab k:value region:eu]"
)]
#[case(0, "{'role': item.metadata.role, 'site': item.metadata.site}", "map[role:r site:s]")]
#[case(
    0,
    "{'site': item.site.name, 'role': item.device_role.name, 'status': item.status.value, 'model': item.device_type.model}",
    "map[model:m role:Old site:Ams 1 status:active]"
)]
#[case(
    0,
    "{'site': item.site.slug, 'role': item.role.slug, 'vendor': item.device_type.manufacturer.slug}",
    "map[role:spine site:ams1 vendor:acme]"
)]
#[case(
    0,
    "{'site': item.site.name, 'rack': item.rack != null ? item.rack.name : '', 'role': item.role != null ? item.role : 'unknown', 'tags': item.tags.join(',')}",
    "map[rack: role:map[slug:spine] site:Ams 1 tags:x,y]"
)]
fn upstream_expressions(#[case] item: usize, #[case] source: &str, #[case] expected: &str) {
    assert_eq!(evaluate_on(item, source).as_deref(), Ok(expected));
}

#[rstest]
#[case(
    "[item.?rack.?name.orValue('d'), item.?nope.orValue('d'), item.?rack.orValue('d'), has(item.rack), has(item.rack.name)]",
    "[d d <nil> true false]"
)]
#[case("item.?name", "spine-1")]
#[case("item[?'nope']", "<nil>")]
#[case("{?'a': item.?nope, ?'b': optional.of(1), ?'c': optional.ofNonZeroValue('')}", "map[b:1]")]
#[case("[optional.none().or(optional.of(2)).value(), item.?name.hasValue(), has(item.?rack.name)]", "[2 true false]")]
#[case(
    "['abc'.charAt(1), 'abca'.indexOf('a'), 'abca'.lastIndexOf('a'), 'a.b'.replace('.', '-'), 'abc'.substring(1), ' a '.trim()]",
    "[b 0 3 a-b bc a]"
)]
#[case(
    "['aB'.lowerAscii(), 'aB'.upperAscii(), 'ab'.reverse(), strings.quote('a'), [1, 2, 3].slice(1, 2)]",
    r#"[ab AB ba "a" [2]]"#
)]
#[case("[sets.contains([1, 2], [2.0]), sets.equivalent([1, 1], [1]), sets.intersects([1], [2])]", "[true true false]")]
#[case("[math.greatest(1, item.id, 3), math.least([4, 2]), math.abs(-1)]", "[42 2 1]")]
#[case(r"[regex.replace(item.name, '(\\w+)-(\\d)', r'\2$\1'), regex.replace('aaa', 'a', 'b', 2), regex.replace('a', 'a', 'b', 0)]", "[1$spine bba a]")]
#[case(r"[regex.extract(item.name, '-(\\d)').value(), regex.extract('a', 'b').hasValue(), regex.extractAll('a1b22', '\\d+')]", "[1 false [1 22]]")]
#[case("cel.bind(parts, item.name.split('-'), parts[1] + parts[0])", "1spine")]
#[case(
    "[item.port + 1, item.port + 0.5, item.id % 5, int(item.id), string(item.big), page * 100]",
    "[2 1.5 2 42 9007199254740993 300]"
)]
#[case("self.results.filter(d, has(d.id)).map(d, [d.name]).flatten()", "[spine-1]")]
#[case(
    "[item.tags.exists(t, t == 'y'), item.tags.exists_one(t, true), item.tags.sortBy(t, t == 'x'), type(item.name) == string]",
    "[true false [y x] true]"
)]
#[case("[item.?rack.name.orValue('d'), item.?site.slug.value(), item[?'rack'].a['b'].c.hasValue()]", "[d ams1 false]")]
#[case("[item.tags.first().value(), item.tags.last().value(), [].first().hasValue()]", "[x y false]")]
#[case("[[item.?name, item.?nope].unwrapOpt(), optional.unwrap([item.?nope])]", "[[spine-1] []]")]
#[case("{'a-b': 1}.`a-b`", "1")]
#[case(
    r"[regex.replace('Zürich', r'\W', '-'), 'ü'.matches(r'^[\w]$'), matches('٣', r'\d'), 'aü'.matches(r'a\b')]",
    "[Z-rich false false true]"
)]
#[case(r"['a.b'.matches(r'^\Qa.b\E$'), 'axb'.matches(r'\Qa.b'), 'a{,2}'.matches('^a{,2}$'), 'αα'.matches(r'\p{Greek}{2}')]", "[true false true true]")]
fn library_and_semantics(#[case] source: &str, #[case] expected: &str) {
    assert_eq!(evaluate_on(0, source).as_deref(), Ok(expected));
}

#[rstest]
#[case("self.results[", "1:14: ")]
#[case("item.(((", "1:6: ")]
#[case("self.next ==== broken", "1:13: ")]
#[case("next", "1:1: undeclared reference to 'next'")]
#[case("{'a':\n  itme.name}", "2:3: undeclared reference to 'itme'")]
#[case("item.name.splt('-')", "1:15: undeclared reference to 'splt'")]
#[case("regex.find('a', 'b')", "1:11: undeclared reference to 'regex.find'")]
#[case("item.tags.map(t, t) + [t]", "1:24: undeclared reference to 't'")]
fn a_typo_is_refused_with_its_position(#[case] source: &str, #[case] start: &str) {
    let error = Expression::compile(source, &["self", "item"]).err().unwrap().to_string();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn deep_nesting_is_refused_or_works_but_never_overflows() {
    let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    assert!(Expression::compile(&nested(5_000), &[]).is_err());
    assert_eq!(evaluate_on(0, &nested(90)), Ok(nested(90)));
}

#[rstest]
#[case("item.nope", "no such key: nope")]
#[case("item.rack.name", "cannot read a field of null_type")]
#[case("self + 1", "cannot add map and int")]
#[case("int(item.name)", "int cannot work on these values")]
fn an_error_quotes_no_value(#[case] source: &str, #[case] expected: &str) {
    assert_eq!(evaluate_on(0, source).unwrap_err().to_string(), expected);
}

#[rstest]
#[case::loops("cel.bind(l, lists.range(1000), l.all(a, l.all(b, l.all(c, l.all(d, true))))) || true".into())]
#[case::range("lists.range(2000000000)".into())]
#[case::doubling(format!("cel.bind(s, 'xx', {}s{})", "cel.bind(s, s + s, ".repeat(40), ")".repeat(40)))]
#[case::copies("lists.range(100000).map(n, self)".into())]
#[case::replace(format!("cel.bind(s, '{}', s.replace('', s).replace('', s))", "x".repeat(3_000)))]
#[case::join(format!("lists.range(50000).map(n, '').join('{}')", "x".repeat(10_000)))]
#[case::distinct("lists.range(100000).distinct()".into())]
fn a_runaway_expression_is_stopped(#[case] source: String) {
    assert_eq!(evaluate_on(0, &source), Err(EvaluationError::Exceeded(Limit::Cost)));
}

#[test]
fn a_huge_precision_allocates_nothing() {
    assert!(evaluate_on(0, "'%.2000000000f'.format([1.0])").is_err());
}

#[test]
fn the_deadline_stops_an_evaluation() {
    let document = parse("[1]", &Projection::All, None).unwrap();
    let scope = Scope { document: &document, item: None, page: 1, deadline: Instant::now() };
    let result = scope.evaluate(&Expression::compile("self.map(x, x)", &["self"]).unwrap(), |_| ());
    assert_eq!(result, Err(EvaluationError::Exceeded(Limit::Deadline)));
    assert_eq!(result.unwrap_err().to_string(), "did not finish within spec.timeout");
}
