//! `probe`, against simulated devices and gNMIc's own server.

use std::net::{Ipv4Addr, SocketAddr};

use fleet_resources::Kind::{Cluster, ConfigMap, Pipeline, Secret, Subscription, Target, TargetProfile};
use fleet_simulator::{Behaviour, DeviceSpec, Firmware, Security};
use fleet_testkit::{Devices, Namespace, PASSWORD, Server, eventually, until_equal};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::{
    command::{Outcome, manifest, run, run_with},
    operator::start_operator,
};

struct Lab {
    namespace: Namespace,
    devices: Devices,
}

impl Lab {
    async fn new(name: &str) -> Self {
        let namespace = Namespace::create(name).await;
        namespace.apply(Secret, "login", json!({"stringData": {"username": "admin", "password": PASSWORD}})).await;
        namespace.put(TargetProfile, "plain", json!({"credentialsRef": "login", "insecure": true})).await;
        Self { namespace, devices: Devices::start(Ipv4Addr::LOCALHOST.into()) }
    }

    async fn target(&self, name: &str, address: SocketAddr, profile: &str) {
        let target =
            json!({"metadata": {"labels": {"role": "leaf"}}, "spec": {"address": address, "profile": profile}});
        self.namespace.apply(Target, name, target).await;
    }

    async fn device(&self, spec: DeviceSpec, profile: &str) {
        let device = self.devices.add_one(spec).await;
        self.target(&device.name, device.address, profile).await;
    }

    async fn with_firmware(&self, name: &str, firmware: Firmware) {
        self.device(DeviceSpec { firmware, ..Devices::spec(name) }, "plain").await;
    }

    async fn probe(&self, arguments: &[&str]) -> Outcome {
        let outcome = run(&self.namespace, &[&["probe"], arguments].concat()).await;
        assert!(!format!("{outcome:?}").contains(PASSWORD), "{outcome:?}");
        outcome
    }

    /// The exit code and the one device's report.
    async fn report(&self, arguments: &[&str]) -> (i32, Value) {
        let outcome = self.probe(&[arguments, &["-o", "json"]].concat()).await;
        assert_eq!(outcome.errors, "");
        (outcome.code, outcome.json()["devices"][0].take())
    }
}

fn refusing(path: &str) -> Firmware {
    Firmware { refused_paths: vec![path.into()], ..Firmware::default() }
}

#[tokio::test]
async fn it_names_the_path_that_a_device_refuses() {
    let lab = Lab::new("probe-paths").await;
    let firmware = Firmware {
        extra_leaves: 9,
        leaves_per_message: Some(4),
        max_streams: Some(1),
        login_millis: 200,
        ..refusing("/x/bad")
    };
    lab.with_firmware("leaf1", firmware).await;
    lab.namespace.put(Subscription, "s", json!({"prefix": "/x", "paths": ["a[name=e1/1]", "bad", "c"]})).await;
    lab.namespace.put(Subscription, "unused", json!({"paths": ["/unused"]})).await;
    lab.namespace
        .put(
            Pipeline,
            "p",
            json!({"clusterRef": "c", "enabled": true, "targetRefs": ["leaf1"], "subscriptionRefs": ["s"]}),
        )
        .await;

    let (code, report) = lab.report(&["leaf1"]).await;
    let brief = |path: &Value| json!([path["path"], path["verdict"], path["values"], path["complete"]]);
    let paths: Vec<_> = report["paths"].as_array().unwrap().iter().map(brief).collect();
    let expected = json!([
        ["/x/a[name=e1/1]", "Delivers", 10, true],
        ["/x/bad", "Refused", 0, false],
        ["/x/c", "Delivers", 10, true]
    ]);
    assert_eq!((code, json!(paths)), (1, expected));
    assert_eq!(report["capabilities"]["encodings"], json!(["JSON", "JSON_IETF", "PROTO", "ASCII", "BYTES"]));
    assert_eq!(report["paths"][0]["samples"][0]["path"], "/x/a[name=e1/1]/in-octets");

    let text = lab.probe(&["leaf1"]).await.output;
    for line in [
        "Models      openconfig-interfaces 3.0.0\n",
        "Path        /x/bad, of Subscription s\nVerdict     Refused\n",
        "RequestRefused: code = InvalidArgument desc = leaf1 has no such element in its schema\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(lab.probe(&["leaf1", "--path", "/other"]).await.code, 0);
    lab.devices.until(&[]).await;
}

#[tokio::test]
async fn it_asks_as_the_subscription_in_a_file_would() {
    let lab = Lab::new("probe-file").await;
    lab.with_firmware("leaf1", Firmware { first_answer_millis: 3_000, ..Firmware::default() }).await;
    lab.namespace.patch(TargetProfile, "plain", json!({"spec": {"gzipCompression": true}})).await;
    lab.namespace.put(Subscription, "s", json!({"paths": ["/old"]})).await;
    let spec = json!({"paths": ["/new"], "sampleInterval": "7s", "encoding": "json_ietf", "qos": 20, "depth": 2, "target": "t", "updatesOnly": true});
    let manifests = [manifest("Subscription", "s", spec)];

    let probing = run_with(&lab.namespace, &["probe", "leaf1"], &manifests);
    let (outcome, streams) = tokio::join!(probing, lab.devices.until(&[("/new", 1)]));
    assert_eq!(outcome.code, 0, "{outcome:?}");
    let seen = &streams[0];
    assert_eq!((&*seen.mode, &*seen.paths[0].mode, seen.paths[0].sample_nanos), ("STREAM", "SAMPLE", 7_000_000_000));
    assert_eq!(
        (&*seen.encoding, seen.qos, seen.depth, &*seen.target, seen.gzip),
        ("JSON_IETF", Some(20), Some(2), "t", true)
    );
}

#[tokio::test]
async fn it_tells_what_the_collector_could_not_use() {
    let lab = Lab::new("probe-answers").await;
    let sized = |text_bytes| Firmware { text_bytes, ..Firmware::default() };
    let cases = [
        ("near", sized(7 << 19), json!([0, "Delivers", null, true])),
        ("over", sized(5 << 20), json!([1, "TooLarge", "MessageTooLarge", false])),
        ("huge", sized(65 << 20), json!([1, "TooLarge", "MessageTooLarge", false])),
        ("mute", Firmware { mute: true, ..Firmware::default() }, json!([1, "Silent", "NoData", false])),
        (
            "json",
            Firmware { refused_encodings: vec!["JSON".into()], ..Firmware::default() },
            json!([1, "Refused", "EncodingRefused", false]),
        ),
    ];
    for (name, firmware, expected) in cases {
        lab.with_firmware(name, firmware).await;
        let (code, report) = lab.report(&[name, "--path=/a", "--timeout=8s"]).await;
        let path = &report["paths"][0];
        assert_eq!(
            json!([code, path["verdict"], path["failure"]["cause"], path["warning"].is_string()]),
            expected,
            "{name}"
        );
    }
    assert_eq!(lab.probe(&["json", "--path=/a", "--encoding=proto"]).await.code, 0);
}

#[tokio::test]
async fn it_connects_as_the_profile_says() {
    let lab = Lab::new("probe-tls").await;
    let pem = lab.devices.certificates().await.unwrap();
    let files = json!({"ca.crt": pem.ca, "tls.crt": pem.client_cert, "tls.key": pem.client_key});
    lab.namespace.apply(Secret, "files", json!({"stringData": files})).await;
    lab.namespace.apply(Secret, "token", json!({"stringData": {"token": PASSWORD}})).await;
    let mutual = json!({"tlsCA": "files", "tlsCert": "files", "tlsKey": "files"});
    let cases = [
        (Security::Tls, json!({"tlsCA": "files", "tls": {"maxVersion": "1.2"}}), None),
        (Security::Tls, json!({"skipVerify": true, "credentialsRef": "token"}), None),
        (Security::MutualTls, mutual, None),
        (Security::Tls, json!({}), Some("CertificateRejected")),
        (Security::Tls, json!({"tlsCA": "files", "tls": {"serverName": "other"}}), Some("CertificateRejected")),
        (Security::MutualTls, json!({"tlsCA": "files"}), Some("CertificateRejected")),
        (Security::Tls, json!({"insecure": true}), Some("TlsMismatch")),
        (Security::Plaintext, json!({"skipVerify": true}), Some("TlsMismatch")),
    ];
    for (number, (security, mut profile, cause)) in cases.into_iter().enumerate() {
        let name = format!("d{number}");
        profile.as_object_mut().unwrap().entry("credentialsRef").or_insert(json!("login"));
        lab.namespace.put(TargetProfile, &name, profile).await;
        lab.device(DeviceSpec { security, ..Devices::spec(&name) }, &name).await;
        let (code, report) = lab.report(&[&name, "--path=/a"]).await;
        assert_eq!((code, report["failure"]["cause"].as_str()), (i32::from(cause.is_some()), cause), "{report}");
    }
    for behaviour in [Behaviour::Refuse, Behaviour::Unreachable, Behaviour::Silent, Behaviour::Hang] {
        let name = format!("{behaviour:?}").to_lowercase();
        lab.device(DeviceSpec { behaviour, ..Devices::spec(&name) }, "plain").await;
        let (code, report) = lab.report(&[&name, "--timeout=1s"]).await;
        assert_eq!((code, &report["failure"]["cause"]), (1, &json!("Unreachable")), "{report}");
    }
}

#[tokio::test]
async fn it_trusts_the_cas_of_the_cluster() {
    let lab = Lab::new("probe-cluster").await;
    let ca = lab.devices.certificates().await.unwrap().ca;
    lab.namespace.apply(ConfigMap, "devices", json!({"data": {"ca.crt": ca}})).await;
    lab.namespace.put(Cluster, "c", json!({"image": "gnmic:1", "clientTLS": {"bundleRef": "devices"}})).await;
    lab.namespace.put(TargetProfile, "tls", json!({"credentialsRef": "login"})).await;
    lab.device(DeviceSpec { security: Security::Tls, ..Devices::spec("leaf1") }, "tls").await;
    let early = lab.probe(&["leaf1"]).await;
    assert!(early.code == 2 && early.errors.contains("the Cluster's clientTLS"), "{early:?}");

    let _operator = start_operator(&lab.namespace, &[]);
    until_equal("the probe's exit code", 0, async || lab.probe(&["leaf1", "--path=/a"]).await.code).await;
}

/// Serves one SOCKS5 client that asks for an IPv4 address.
async fn proxy_once(listener: TcpListener) {
    let (mut client, _) = listener.accept().await.unwrap();
    client.read_exact(&mut [0; 3]).await.unwrap();
    client.write_all(&[5, 0]).await.unwrap();
    client.read_exact(&mut [0; 4]).await.unwrap();
    let address = (Ipv4Addr::from(client.read_u32().await.unwrap()), client.read_u16().await.unwrap());
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
    drop(tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(address).await.unwrap()).await);
}

#[tokio::test]
async fn it_dials_through_the_proxy() {
    let lab = Lab::new("probe-proxy").await;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, fleet_testkit::free_port())).await.unwrap();
    let proxy = format!("socks5://{}", listener.local_addr().unwrap());
    lab.namespace.patch(TargetProfile, "plain", json!({"spec": {"proxy": proxy}})).await;
    lab.with_firmware("leaf1", Firmware::default()).await;
    let serving = tokio::spawn(proxy_once(listener));
    assert_eq!(lab.probe(&["leaf1", "--path=/a"]).await.code, 0);
    serving.abort();
    drop(serving.await);
    let without_proxy = lab.probe(&["leaf1", "--path=/a"]).await;
    assert!(without_proxy.output.contains("Unreachable: through the proxy"), "{without_proxy:?}");
}

#[tokio::test]
async fn a_sample_covers_each_profile_and_stops_at_a_refused_login() {
    let lab = Lab::new("probe-sample").await;
    lab.namespace.put(TargetProfile, "other", json!({"credentialsRef": "login", "insecure": true})).await;
    for name in ["a1", "a2", "a3", "a4"] {
        lab.with_firmware(name, Firmware::default()).await;
    }
    lab.device(DeviceSpec { firmware: refusing("/a"), ..Devices::spec("z1") }, "other").await;
    let arguments = ["-l", "role in (leaf)", "--sample=3", "--path=/a", "--path=/b"];
    let findings = lab.probe(&[&arguments[..], &["-o", "json"]].concat()).await;
    let brief = |group: &Value| json!([group["path"], group["verdict"], group["targets"]]);
    let groups: Vec<_> = findings.json()["groups"].as_array().unwrap().iter().map(brief).collect();
    let all = ["a1", "z1", "a2"];
    let expected = json!([
        ["", "Connects", all],
        ["/a", "Delivers", ["a1", "a2"]],
        ["/a", "Refused", ["z1"]],
        ["/b", "Delivers", all]
    ]);
    assert_eq!((findings.code, json!(groups)), (1, expected));

    // This device checks the login only on Subscribe.
    lab.devices
        .make("a1", fleet_simulator::Change::Firmware(Firmware { open_capabilities: true, ..Firmware::default() }))
        .await;
    lab.namespace.apply(Secret, "login", json!({"stringData": {"username": "admin", "password": "mistyped"}})).await;
    let refused = lab.probe(&arguments).await;
    assert!(refused.code == 1 && refused.output.contains("did not probe z1, a2"), "{refused:?}");
    let devices = lab.devices.devices().await.unwrap();
    assert_eq!(devices.iter().map(|device| device.refused_logins).sum::<u64>(), 1);
}

#[tokio::test]
async fn bad_input_is_refused_before_any_device_is_asked() {
    let lab = Lab::new("probe-input").await;
    lab.with_firmware("leaf1", Firmware::default()).await;
    lab.device(Devices::spec("orphan"), "gone").await;
    let cases: [(&[&str], &str); 6] = [
        (&["leaf1", "--path=/a", "--path=/b[name=*"], r#"--path "/b[name=*": a [ is never closed"#),
        (&["leaf1", "--timeout=0s"], "--timeout: must be above 0"),
        (&["leaf2"], r#"Target "leaf2" not found"#),
        (&["-l", "role=leaf", "--path=/a"], r#"Target orphan: TargetProfile "gone" not found"#),
        (&["-l", "role=spine"], "matches no active Target"),
        (&["-l", "role in"], "unable to parse requirement"),
    ];
    for (arguments, cause) in cases {
        let outcome = lab.probe(arguments).await;
        assert!(outcome.code == 2 && outcome.errors.contains(cause), "{outcome:?}");
    }
    let no_subscription = [manifest("Output", "o", json!({"type": "file"}))];
    assert!(
        run_with(&lab.namespace, &["probe", "leaf1"], &no_subscription).await.errors.contains("has no Subscription")
    );
    assert_eq!(lab.devices.info("leaf1").await.subscribe_calls, 0);
}

#[tokio::test]
async fn it_reads_a_server_that_others_wrote() {
    let lab = Lab::new("probe-gnmic").await;
    let source = lab.devices.add_one(Devices::spec("source")).await;
    let server = Server::gnmi(Ipv4Addr::LOCALHOST, source.address).await;
    lab.target("gnmic", server.address, "plain").await;
    let report =
        eventually("gNMIc to have a value", async || match lab.report(&["gnmic", "--path=/a", "--timeout=5s"]).await {
            (0, report) => Ok(report),
            failed => Err(failed),
        })
        .await;
    assert_eq!(report["paths"][0]["samples"][0]["path"], "/a/in-octets", "{report}");
    assert!(report["paths"][0]["samples"][0]["value"].as_str().unwrap().parse::<u64>().is_ok(), "{report}");
    // It never says that a sampled stream is in sync.
    let (code, report) = lab.report(&["gnmic", "--path=/unknown", "--timeout=3s"]).await;
    assert_eq!((code, &report["paths"][0]["verdict"]), (1, &json!("Silent")), "{report}");
}
