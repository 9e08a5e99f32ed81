use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::{
    Order,
    world::{self, World, failing, flowing, now, refusing},
};

/// Devices in every state, beside a Pipeline that selects all leaves and cannot work.
fn world() -> World {
    let mut world = World::new();
    let labels = |site| json!({"role": "leaf", "site": site});
    for number in 1..=12 {
        world.target(&format!("fra{number}"), &labels("fra"), flowing());
    }
    for number in 1..=11 {
        let name = format!("ams{number}");
        world.target(&name, &labels("ams"), failing("LoginRefused"));
        let history = json!([{"since": format!("2026-01-01T02:57:{number:02}Z"), "state": "Silent"}]);
        world.set(Kind::Target, &name, "/status/history", history);
    }
    world.target("unplugged", &labels("fra"), failing("Unreachable"));
    world.target("picky", &labels("fra"), refusing("net/p/bgp"));
    world.target("maint", &labels("fra"), Value::Null);
    world.set(Kind::Target, "maint", "/spec/suspend", json!(true));
    world.target("spare", &json!({"role": "Leaf"}), Value::Null);
    world.own("fra1");
    world.set(Kind::Target, "fra1", "/metadata/annotations", json!({"operator.gnmic.dev/discovered-name": "Zürich 1"}));
    world.reject(&["broken-entry", "Zürich 1"]);
    world.dangling_pipeline("dangling");
    world
}

fn overview(world: &World) -> Overview {
    Overview::of(&Fleet::of(&world.snapshot(), None), &Query::in_namespace("net"))
}

#[test]
fn the_totals_add_up_and_the_faults_are_grouped_largest_first() {
    let overview = overview(&world());
    let totals = "28 devices: 12 flowing, 1 partial, 12 silent, 1 suspended, 1 unselected, 1 rejected";
    assert_eq!(overview.totals.to_string(), totals);
    let headlines: Vec<_> = overview.faults.iter().map(|group| group.headline(now())).collect();
    let expected = [
        "11 silent since 02:57 UTC: login refused; all have site=ams, pod gnmic-c-0",
        "1 partial: request refused; in Subscription bgp",
        "1 silent: unreachable",
        "1 rejected since 02:00 UTC: MissingAddress; in TargetSource inv",
    ];
    assert_eq!(headlines, expected);
    assert_eq!(overview.faults[0].query.command(), "gnmic-fleet targets -n net --state silent --cause LoginRefused");
}

#[test]
fn each_group_leads_to_just_its_devices() {
    let snapshot = world().snapshot();
    let fleet = Fleet::of(&snapshot, None);
    for group in Overview::of(&fleet, &Query::default()).faults {
        assert_eq!(group.query.run(&snapshot).unwrap().len(), group.count, "{group:?}");
    }
}

#[test]
fn a_pipeline_is_judged_by_its_own_streams_and_keeps_every_problem() {
    let overview = overview(&world());
    let [dangling, working] = &overview.pipelines[..] else { unreachable!() };
    assert_eq!((dangling.health, &*dangling.summary), (Health::Failing, "0 of 25 flowing, 1 suspended"));
    assert_eq!(dangling.problems.len(), 2);
    assert_eq!((working.health, &*working.summary), (Health::Degraded, "12 of 25 flowing, 1 suspended"));
}

#[test]
fn a_source_with_conflicts_or_rejects_is_not_healthy_and_counts_those_it_cannot_name() {
    let mut world = World::new();
    assert_eq!(overview(&world).sources[0].health, Health::Healthy);
    world.set(Kind::TargetSource, "inv", "/status/conditions", world::condition(CONFLICTED, "True", "taken"));
    assert_eq!(overview(&world).sources[0].health, Health::Degraded);
    world.reject(&["a"]);
    world.set(Kind::TargetSource, "inv", "/status/invalid", json!(50_000));
    assert_eq!(overview(&world).totals.rejected, 50_000);
}

#[rstest]
#[case("state=unhealthy&selector=site%3Dfra", "unplugged picky")]
#[case("state=Rejected,suspended", "broken-entry maint")]
#[case("cause=loginrefused&q=ams1", "ams1 ams10 ams11")]
#[case("cause=LoginRefused&selector=site%3Dam", "")]
#[case("pipeline=dangling&q=fra1", "fra1 fra10 fra11 fra12")]
#[case("pipeline=dangling&state=flowing", "")]
#[case("pipeline=p&state=suspended", "maint")]
#[case("pod=gnmic-c-1", "picky")]
#[case("source=inv", "broken-entry fra1")]
#[case("q=z%C3%BCrich", "fra1")]
#[case("q=role%3DLeaf", "spare")]
#[case("q=unhealthy+broken", "broken-entry")]
fn a_query_finds_its_devices(#[case] query: &str, #[case] expected: &str) {
    let snapshot = world().snapshot();
    let mut devices = serde_urlencoded::from_str::<Query>(query).unwrap().run(&snapshot).unwrap();
    Order::State.sort(&mut devices);
    assert_eq!(devices.iter().map(|device| &*device.name).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn numbers_in_names_sort_as_numbers() {
    let snapshot = world().snapshot();
    let mut devices = Fleet::of(&snapshot, None).devices;
    Order::Name.sort(&mut devices);
    assert_eq!([0, 1, 9].map(|index| &*devices[index].name), ["ams1", "ams2", "ams10"]);
}

#[test]
fn a_command_keeps_a_users_text_as_one_word() {
    let query = Query { cause: "MappingError(port)".into(), search: "it's; ls".into(), ..Query::default() };
    assert_eq!(query.command(), r"gnmic-fleet targets -A --cause 'MappingError(port)' --search 'it'\''s; ls'");
}
