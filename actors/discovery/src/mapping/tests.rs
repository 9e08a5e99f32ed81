use std::time::Duration;

use rstest::rstest;

use super::*;

fn map(mapping: Value, document: &str) -> Result<Inventory, Failure> {
    let mapper = Mapper::compile("spec.source.http", &serde_json::from_value(mapping).unwrap(), None, Capacity(5))?;
    let page = mapper.map(document.as_bytes(), 1, true, Instant::now() + Duration::from_mins(1))?;
    Ok(page.inventory)
}

#[rstest]
#[case(
    "\u{feff}- name: 1234\r\n  address: a\r\n  port: \"6030\"\r\n  labels: {site: NO, rack: 007, id: 1234567, up: true, none: null}\r\n"
)]
#[case(r#"[{"name": 1234, "address": "a", "port": 6030.0, "labels": {"site": "NO", "rack": "007", "id": 1234567, "up": true}, "other": []},]"#)]
fn a_document_reads_as_its_author_meant(#[case] document: &str) {
    let labels = [("site", "NO"), ("rack", "007"), ("id", "1234567"), ("up", "true")]
        .map(|(key, value)| (key.into(), value.into()));
    let device = Device {
        name: "1234".into(),
        address: "a".into(),
        port: 6030,
        profile: String::new(),
        labels: BTreeMap::from(labels).into(),
        suspension: None,
    };
    assert_eq!(map(json!({}), document).unwrap().devices, [device]);
}

#[rstest]
#[case("self.a.list", "item.id + self.a.end", "x!")]
#[case("self.a.list", "item.id + self.a.list[0].id", "xx")]
#[case("self.a.list", "item.id + self['a'].list[0].id", "xx")]
#[case("self.a.list.filter(it, it.id != '')", "item.id", "x")]
fn an_item_reads_the_same_whether_or_not_its_list_is_parsed_whole(
    #[case] items: &str,
    #[case] name: &str,
    #[case] expected: &str,
) {
    let document = r#"{"a": {"list": [{"id": "x", "address": "h"}, "text"], "end": "!"}}"#;
    let document = if items.contains("filter") { document.replace(r#", "text""#, "") } else { document.to_owned() };
    let inventory = map(json!({"items": items, "name": name}), &document).unwrap();
    assert_eq!(inventory.devices.iter().map(|it| &*it.name).collect::<Vec<_>>(), [expected]);
    assert!(inventory.rejects.iter().all(|it| it.failed.message.starts_with("the item is a string;")));
}

#[rstest]
#[case(json!(false), "null")]
#[case(json!(" "), "null")]
#[case(json!(true), "{}")]
#[case(json!("CHG-7"), r#"{"reason":"CHG-7"}"#)]
#[case(json!({"reason": null, "until": "2027-01-31T07:00:00.5+01:00"}), r#"{"until":"2027-01-31T06:00:00Z"}"#)]
#[case(json!("False"), "suspend is a string that reads as a boolean")]
#[case(json!({"end": "x"}), "suspend has a key other than reason and until")]
#[case(json!({"until": "2027-01-31"}), "suspend has an until that is not a time")]
#[case(json!([]), "suspend is a list")]
fn only_a_mapping_suspends_a_device(#[case] value: Value, #[case] expected: &str) {
    let document = json!([{"name": "a", "address": "a", "suspend": value}]).to_string();
    assert_eq!(map(json!({}), &document).unwrap().devices[0].suspension, None);
    let Inventory { devices, rejects, .. } = map(json!({"suspend": "item.suspend"}), &document).unwrap();
    let read = devices.first().map_or_else(|| rejects[0].failed.message.clone(), |it| json!(it.suspension).to_string());
    assert!(read.starts_with(expected), "{read}");
}

#[test]
fn each_unreadable_item_is_rejected_with_its_reason() {
    let items = json!([
        7, {"address": "a"}, {"name": "b"}, {"name": "c", "address": "a", "port": 65536}, {"name": "d", "address": "a", "profile": []},
        {"name": "e", "address": "a", "labels": "x"}, {"name": "ok", "address": "a", "port": ""},
    ]);
    let inventory = map(json!({}), &items.to_string()).unwrap();
    let rejects: Vec<_> =
        inventory.rejects.iter().map(|it| format!("{} {}", it.failed.name, it.failed.reason)).collect();
    assert_eq!(
        rejects,
        [
            "#0 NotAnObject",
            "#1 at a MissingName",
            "b MissingAddress",
            "c InvalidPort",
            "d InvalidProfile",
            "e InvalidLabels"
        ]
    );
    assert_eq!(inventory.devices.len(), 1);

    let failing = map(json!({"port": "item.gnmi.port"}), r#"[{"name": "a", "address": "a", "port": 1}]"#).unwrap();
    assert_eq!(
        (&*failing.rejects[0].failed.reason, &*failing.rejects[0].failed.message),
        ("MappingError(port)", "no such key: gnmi")
    );
}

#[rstest]
#[case(json!({}), "<!DOCTYPE html><title>Log in</title>", "it may be a login page")]
#[case(json!({}), r#"[{"name": "a", "address": "b"}, {"na"#, "the document is cut off")]
#[case(json!({}), &["[".repeat(100_000), "]".repeat(100_000)].concat(), "bad item #0: recursion limit")]
#[case(json!({}), "a: b", "is a map, not a list; spec.source.http.mapping.items")]
#[case(json!({}), "host,ip
leaf1,192.0.2.1
", "no header that names one of the columns address, name, port, profile")]
#[case(json!({}), "[leaf]
leaf1 ansible_host=192.0.2.1", "nor is it CSV")]
#[case(json!({}), "name,address
a,b
c, the second,d", "is CSV, but line 3 has more cells than the header")]
#[case(json!({}), "name,address
a,\"b
c,d
", "a quote on line 2 is never closed")]
#[case(json!({}), "Name,NAME,address
a,b,c", r#"two columns called "name""#)]
#[case(json!({}), &format!("name,address
{}", "a,b
".repeat(10_006)), "over 10005 devices, far more than spec.maxTargets, 5")]
#[case(json!({"onError": "Fail", "address": "item.ip.address"}), "- {name: a, ip: null}", "item.ip is null")]
#[case(json!({"onError": "Fail", "labels": "{'a': duration('1s')}"}), "- {name: a, address: a}", "convert it with string()")]
#[case(json!({"onError": "Fail"}), "- 192.0.2.1:57400", "use the mapping {name: item, address: item}")]
#[case(json!({}), "- a\n---\n- b", "2 YAML documents")]
#[case(json!({"items": "self.results"}), r#"{"results": null}"#, "mapping.items: gives null, not a list")]
#[case(json!({"items": "self.data.devices"}), r#"{"data": null, "errors": [{"message": "denied"}]}"#, "the reply has errors: denied")]
#[case(json!({"onError": "Fail"}), "- name: a", r#"device "a": MissingAddress"#)]
#[case(json!({"name": "item.name +"}), "[]", "spec.source.http.mapping.name: 1:12: ")]
#[case(json!({"name": "lists.range(9000000)"}), "[{}]", "spec.source.http.mapping.name: exceeds the cost limit")]
fn a_bad_document_or_mapping_fails_by_cause(#[case] mapping: Value, #[case] document: &str, #[case] cause: &str) {
    let error = map(mapping, document).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[rstest]
#[case("name,address,port\nleaf1,192.0.2.1,6030\n#old,192.0.2.9,\n007,192.0.2.2,\n")]
#[case(
    "\u{feff}sep=;\r\nDevices, by name: all;;\r\n;;\r\n Port ;NAME;Address\r\n6030.0;leaf1;192.0.2.1\r\n;;\r\n\r\n;007;192.0.2.2;"
)]
#[case("Name\tAddress\tPort\tNote\nleaf1\t192.0.2.1\t6030\t\"a, b\nc\"\nName\tAddress\tPort\tNote\n007\t192.0.2.2\n")]
#[case("\"name\",\"address\",\"port\"\r\"leaf1\",\"192.0.2.1\",\"6030\"\r\"007\",\"192.0.2.2\",\"\"")]
fn csv_reads_the_same_however_it_was_saved(#[case] document: &str) {
    let inventory = map(json!({}), document).unwrap();
    let devices: Vec<_> = inventory.devices.iter().map(|it| (&*it.name, &*it.address, it.port)).collect();
    assert_eq!(devices, [("leaf1", "192.0.2.1", 6030), ("007", "192.0.2.2", 0)]);
    assert_eq!(inventory.rejects, []);
}

#[rstest]
#[case("- {name: a, address: a, os: 7.10, site: {slug: ams}, rack: null}")]
#[case(r#"[{"name": "a", "address": "a", "os": "7.10", "site": {"slug": "ams"}}]"#)]
fn a_label_is_what_the_inventory_spelt_also_when_it_is_optional(#[case] document: &str) {
    let labels = "{'os': item.os, 'site': item.?site.?slug, 'rack': item.?rack.?name}";
    let inventory = map(json!({"labels": labels}), document).unwrap();
    assert_eq!(inventory.devices[0].labels.iter().collect::<Vec<_>>(), [("os", "7.10"), ("site", "ams")]);
}

#[rstest]
#[case(json!({"results": [], "next": "http://a/?offset=50"}), Some("next"))]
#[case(json!({"results": [], "links": {"next": "/2"}}), Some("links.next"))]
#[case(json!({"results": [], "next": null, "nextPageToken": ""}), None)]
fn a_link_that_nobody_follows_is_reported(#[case] page: Value, #[case] field: Option<&str>) {
    let inventory = map(json!({"items": "self.results"}), &page.to_string()).unwrap();
    assert_eq!(inventory.incomplete, field.map(|field| Incomplete::UnfollowedLink(field.into())));
}
