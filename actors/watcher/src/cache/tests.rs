use std::sync::atomic::{AtomicBool, Ordering};

use fleet_resources::LabelSelector;
use serde_json::{Value, json};

use super::*;

fn raw(object: &Value) -> Raw {
    serde_json::from_str(&object.to_string()).unwrap()
}

fn key(kind: Kind, name: &str) -> ObjectKey {
    ObjectKey::new(kind, "net", name)
}

fn target(name: &str, role: &str) -> Value {
    json!({
        "metadata": {"name": name, "namespace": "net", "uid": name, "generation": 1, "labels": {"role": role}},
        "spec": {"address": "192.0.2.1:57400", "profile": "default"},
    })
}

fn secret(version: &str) -> Raw {
    raw(&json!({"metadata": {"name": "login", "resourceVersion": version}, "data": {"password": "cHc="}}))
}

fn role(role: &str) -> Interest {
    Interest::Selected(Kind::Target, "net".into(), LabelSelector::of([("role".into(), role.into())].into()))
}

struct Sleeper(Option<CacheSubscription>, Arc<AtomicBool>);

impl Sleeper {
    fn on(cache: &Cache, interest: Interest) -> Self {
        let woken = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&woken);
        let mut subscriber = cache.subscribe(move || flag.store(true, Ordering::Relaxed));
        subscriber.set_interests([interest].into());
        let sleeper = Self(Some(subscriber), woken);
        assert!(sleeper.woke(), "a new interest wakes once");
        sleeper
    }

    fn woke(&self) -> bool {
        self.1.swap(false, Ordering::Relaxed)
    }
}

#[test]
fn a_change_wakes_only_those_it_concerns() {
    let cache = Cache::new(&BTreeSet::new(), &[]);
    let leaf1 = key(Kind::Target, "leaf1");
    let elsewhere = Interest::Selected(Kind::Target, "other".into(), LabelSelector::default());
    let sleepers = [role("leaf"), role("spine"), Interest::Named(leaf1.clone()), elsewhere, Interest::Statuses]
        .map(|interest| Sleeper::on(&cache, interest));
    let woken_by = |object: Option<Value>| {
        cache.observe(&leaf1, object.as_ref().map(raw).as_ref());
        sleepers.each_ref().map(Sleeper::woke)
    };

    assert_eq!(woken_by(Some(target("leaf1", "leaf"))), [true, false, true, false, false]);
    assert_eq!(woken_by(Some(target("leaf1", "spine"))), [true, true, true, false, false]);
    let mut reported = target("leaf1", "spine");
    reported["status"] = json!({"clusters": 1});
    reported["metadata"]["resourceVersion"] = json!("7");
    assert_eq!(woken_by(Some(reported)), [false, false, false, false, true]);
    assert_eq!(woken_by(None), [false, true, true, false, true]);
}

#[test]
fn a_relist_removes_what_vanished_only_when_it_is_complete() {
    let cache = Cache::new(&["net".into(), "other".into()].into(), &[]);
    for scope in cache.watches().scopes() {
        cache.finish_list(&scope, &HashSet::new());
    }
    for name in ["kept", "vanished"] {
        cache.observe(&key(Kind::Target, name), Some(&raw(&target(name, "leaf"))));
    }
    let before = cache.snapshot();
    let scope = |namespace: &str| Scope { kind: Kind::Target, namespace: Some(namespace.into()) };

    cache.observe(&key(Kind::Target, "kept"), Some(&raw(&target("kept", "leaf"))));
    cache.finish_list(&scope("other"), &HashSet::new());
    assert_eq!(cache.snapshot().changed_since(&before, Kind::Target), []);

    cache.finish_list(&scope("net"), &[key(Kind::Target, "kept")].into());
    assert_eq!(cache.snapshot().changed_since(&before, Kind::Target), [key(Kind::Target, "vanished")]);
}

#[test]
fn a_namespace_looks_empty_until_all_its_kinds_are_listed() {
    let cache = Cache::new(&["net".into(), "other".into()].into(), &[]);
    let sleeper = Sleeper::on(&cache, Interest::Every(Kind::Cluster));
    let leaf = key(Kind::Target, "leaf");
    cache.observe(&leaf, Some(&raw(&target("leaf", "leaf"))));
    for scope in cache.watches().scopes().iter().filter(|scope| scope.namespace.as_deref() == Some("net")) {
        assert!(cache.snapshot().meta(&leaf).is_none() && !sleeper.woke());
        cache.finish_list(scope, &[leaf.clone()].into());
    }
    assert!(cache.snapshot().meta(&leaf).is_some() && sleeper.woke());
}

#[test]
fn an_undecodable_object_is_kept_with_the_field_that_is_wrong() {
    let cache = Cache::new(&BTreeSet::new(), &[]);
    let broken = json!({"metadata": {"name": "p"}, "spec": {"timeout": "soon"}});
    cache.observe(&key(Kind::TargetProfile, "p"), Some(&raw(&broken)));
    assert_eq!(
        cache.snapshot().namespace("net").profiles["p"].read().unwrap_err().to_string(),
        r#"TargetProfile "p" cannot be read: spec.timeout: "soon" is not a duration such as 500ms, 10s or 1m30s"#
    );
}

#[test]
fn a_secret_is_fetched_and_held_only_while_something_refers_to_it() {
    let cache = Cache::new(&BTreeSet::new(), &[]);
    let login = key(Kind::Secret, "login");
    let stale = || cache.take_stale(&HashSet::new());
    cache.observe(&login, Some(&secret("1")));
    assert_eq!(stale(), None);

    let mut sleeper = Sleeper::on(&cache, Interest::Named(login.clone()));
    assert_eq!(stale(), Some(login.clone()));
    assert_eq!(cache.snapshot().data_object(&login), &DataObject::Pending);
    let found = DataObject::decode(Kind::Secret, &secret("1"));
    cache.fetched(&login, Ok(found.clone()));
    assert!(sleeper.woke());

    cache.observe(&login, Some(&secret("1")));
    assert_eq!(stale(), None);
    cache.observe(&login, Some(&secret("2")));
    assert_eq!(stale(), Some(login.clone()));
    cache.fetched(&login, Err(ApiFailure { code: None, message: "timeout".into() }));
    assert_eq!(cache.snapshot().data_object(&login), &found, "an outage is not absence");

    drop(sleeper.0.take());
    assert_eq!(cache.snapshot().namespaces().count(), 0);
}

#[test]
fn the_end_of_a_suspension_is_a_change_and_a_later_end_replaces_an_earlier_one() {
    let cache = Cache::new(&BTreeSet::new(), &[]);
    let sleeper = Sleeper::on(&cache, role("leaf"));
    let suspend_until = |time: &str| {
        let mut object = target("leaf1", "leaf");
        object["spec"]["suspend"] = json!(true);
        object["spec"]["suspension"] = json!({"until": time});
        cache.observe(&key(Kind::Target, "leaf1"), Some(&raw(&object)));
        time.parse::<Timestamp>().unwrap()
    };
    let is_suspended = || cache.snapshot().namespace("net").targets["leaf1"].read().unwrap().suspend;

    let first = suspend_until("2998-01-01T00:00:00Z");
    let second = suspend_until("2999-01-01T00:00:00Z");
    assert!(sleeper.woke());
    assert_eq!((cache.end_suspensions(first), is_suspended(), sleeper.woke()), (Some(second), true, false));
    assert_eq!((cache.end_suspensions(second), is_suspended(), sleeper.woke()), (None, false, true));
    suspend_until("2001-01-01T00:00:00Z");
    assert!(!is_suspended());
}
