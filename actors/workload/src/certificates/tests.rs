use rstest::rstest;
use serde_json::Value;
use time::Duration;

use super::*;

struct World {
    cluster: ObjectId,
    spec: ClusterSpec,
    snapshot: Snapshot,
    certificates: Certificates,
    now: OffsetDateTime,
}

impl World {
    fn new(mut spec: Value) -> Self {
        spec["image"] = json!("gnmic");
        Self {
            cluster: ObjectId { key: ObjectKey::new(Kind::Cluster, "net", "c"), uid: "uid".into() },
            spec: serde_json::from_value(spec).unwrap(),
            snapshot: Snapshot::offline(),
            certificates: Certificates::default(),
            now: OffsetDateTime::now_utc(),
        }
    }

    fn store(&mut self, kind: Kind, name: &str, body: &Value) {
        self.snapshot.insert(&ObjectKey::new(kind, "net", name), &serde_json::from_str(&body.to_string()).unwrap());
    }

    fn plan(&mut self) -> TlsPlan {
        let Self { cluster, spec, snapshot, now, .. } = self;
        self.certificates.plan(TlsContext { cluster, spec, domain: "cluster.local", snapshot, now: *now })
    }

    /// Stores the manifests, as the Cluster actor would: the CA, and then its leaves.
    fn settle(&mut self) -> TlsPlan {
        for _ in 0..2 {
            for Manifest { kind, name, body, .. } in self.plan().manifests {
                self.store(kind, &name, &body);
            }
        }
        self.plan()
    }

    fn secret(&self, name: &str) -> Data {
        let DataObject::Found(_, data) = self.snapshot.data_object(&ObjectKey::new(Kind::Secret, "net", name)) else {
            return Data::default();
        };
        Data::clone(data)
    }
}

#[test]
fn own_certificates_are_renewed_in_time_and_the_ca_keeps_its_key() {
    let mut world = World::new(json!({"api": {"tls": {}}}));
    assert_eq!(world.plan().manifests, world.plan().manifests);
    let first = world.settle();
    let signer = world.secret("gnmic-c-signer");
    assert_eq!((first.blockers, (first.renewal.unwrap() - world.now).whole_days()), (vec![], 59));

    world.now += Duration::days(59);
    world.certificates = Certificates::default();
    world.spec.replicas = 7;
    assert_eq!(world.settle().digest, first.digest);
    world.now += Duration::days(1);
    let renewed = world.settle();
    assert!(renewed.blockers.is_empty() && renewed.digest != first.digest);
    assert_eq!(world.secret("gnmic-c-signer"), signer);

    world.now += Duration::days(3_000);
    assert_eq!(world.settle().blockers, []);
    let later = world.secret("gnmic-c-signer");
    assert_eq!([KEY, CERTIFICATE].map(|key| later.0[key] == signer.0[key]), [true, false]);
    assert_eq!(world.secret("gnmic-c-api-tls").0[CA], later.0[CERTIFICATE]);
}

#[rstest]
#[case::as_saved_on_windows("\u{feff}# our CA\r\n{ca}", None)]
#[case::no_pem("hello", Some("holds no PEM certificate"))]
#[case::a_leaf("{ca}{leaf}", Some("certificate 2 is not that of a CA"))]
#[case::a_key("{key}", Some("block 1 is not a certificate"))]
fn a_bundle_reaches_the_pods_clean_or_not_at_all(#[case] content: &str, #[case] problem: Option<&str>) {
    let mut world = World::new(json!({"clientTLS": {"bundleRef": "devices"}}));
    assert_eq!(world.settle().blockers[0].1.to_string(), "bundleRef: ConfigMap \"devices\" not found");
    let secret = world.secret("gnmic-c-client-tls");
    let parts = [("{ca}", CA), ("{leaf}", CERTIFICATE), ("{key}", KEY)];
    let content = parts.iter().fold(content.to_owned(), |content, (mark, key)| {
        content.replace(mark, &text(&secret, key).replace('\n', "\r\n"))
    });
    world.store(Kind::ConfigMap, "devices", &json!({"metadata": {}, "data": {CA: content}}));
    let plan = world.plan();
    let message = plan.blockers.first().map(|(_, blocker)| blocker.to_string());
    assert_eq!(message.as_deref().and_then(|message| message.rsplit(": ").next()), problem);
    let mounted = plan.manifests.iter().find(|it| it.kind == Kind::ConfigMap).map(|it| &it.body["data"][CA]);
    assert_eq!(mounted.and_then(Value::as_str), problem.is_none().then(|| text(&secret, CA)));
}

#[test]
fn cert_manager_is_not_pointed_at_a_users_secret() {
    let mut world = World::new(json!({"clientTLS": {"issuerRef": "ca"}}));
    world.store(Kind::Secret, "gnmic-c-client-tls", &json!({"metadata": {}}));
    let plan = world.plan();
    assert!(matches!(plan.blockers[..], [(Role::Client, TlsBlocker::NameTaken(_))]));
    assert_eq!(plan.manifests, []);
}

#[test]
fn pods_that_predate_a_new_ca_are_still_shown_the_old_identity() {
    let mut world = World::new(json!({"api": {"tls": {}}}));
    let identities = |world: &mut World, digests: &[&str]| {
        world.settle();
        let World { cluster, spec, snapshot, now, certificates } = world;
        let context = TlsContext { cluster, spec, domain: "cluster.local", snapshot, now: *now };
        certificates.identities(context, &digests.iter().copied().collect()).clone()
    };
    let before = identities(&mut world, &["old"]);
    world.snapshot.remove(&ObjectKey::new(Kind::Secret, "net", "gnmic-c-signer"));
    let after = identities(&mut world, &["old", "new"]);
    assert!(after["old"] == before["old"] && after["new"] != before["old"]);
}
