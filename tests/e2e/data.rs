//! Every kind of Output and Input, against real servers.

use axum::Json;
use fleet_resources::Kind::{Cluster, Input, Output, Pipeline, Pod, Processor, Secret, Service};
use fleet_testkit::{
    Inventory, Server, free_port, holds_for,
    site::{IMAGE, NODE, Site},
    until_equal,
};
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, UdpSocket},
    time::timeout,
};

async fn send_to(site: &Site, outputs: Value) {
    for (name, spec) in outputs.as_object().unwrap() {
        site.put(Output, name, spec.clone()).await;
    }
    site.pipeline("p", json!({"outputs": {"outputSelectors": [{}], "processorSelectors": [{}]}})).await;
}

#[tokio::test]
async fn prometheus_scrapes_every_pod_and_takes_a_remote_write_through_a_service_elsewhere() {
    let (site, elsewhere) = (Site::streaming("scraped", 2, 4).await, Site::new("monitoring", 1).await);
    elsewhere.delete(Cluster, "c").await;
    // This is the scrape configuration of the examples, kept to one namespace.
    let kubeconfig = std::env::var("KUBECONFIG").unwrap();
    let access =
        format!("role: endpoints\n        kubeconfig_file: {kubeconfig}\n        namespaces: {{names: [scraped]}}");
    let config = include_str!("../../deploy/examples/prometheus/prometheus.yml").replace("role: endpoints", &access);
    let prometheus = Server::prometheus(NODE, &config).await;
    let reference = json!({"name": "prometheus", "namespace": "monitoring", "port": "main", "url": "api/v1/write"});
    send_to(&site, json!({"write": {"type": "prometheus_write", "serviceRef": reference, "config": {"metric-prefix": "pushed", "interval": "1s"}}})).await;
    site.until_condition(
        Pipeline,
        "p",
        ("ResourcesResolved", "False"),
        r#"Service "prometheus" not found in namespace monitoring"#,
    )
    .await;
    prometheus.expose(&elsewhere, "prometheus").await;
    for metric in ["a_in_octets", "pushed_a_in_octets"] {
        let count = async || {
            prometheus.get(&format!("api/v1/query?query=count({metric})")).await["data"]["result"][0]["value"][1]
                .clone()
        };
        until_equal(metric, json!("4"), count).await;
    }
    site.until_condition(Output, "write", ("Delivering", "True"), "").await;
}

#[tokio::test]
async fn a_bus_feeds_a_second_cluster_through_processors_in_order() {
    let site = Site::new("buses", 1).await;
    site.targets(&site.devices.add_many("d", 1).await, "default").await;
    site.put(Cluster, "hub", json!({"image": IMAGE})).await;
    let nats = Server::nats(NODE, "s3cret").await;
    let kafka = Server::kafka(NODE, None).await;
    nats.expose(&site, "nats").await;
    site.apply(Secret, "bus", json!({"stringData": {"password": "s3cret"}})).await;
    let from = json!([{"path": "password", "secretKeyRef": {"name": "bus", "key": "password"}}]);
    let selector = json!({"matchLabels": {"sink": "nats"}, "port": "80"});
    let stream = json!({"username": "u", "stream": "kept", "subject": "kept.all", "subject-format": "static", "create-stream": {"subjects": ["kept.>"]}});
    site.put(Output, "nats", json!({"type": "nats", "config": {"username": "u", "subject": "live"}, "configFrom": from, "serviceSelector": selector})).await;
    site.put(Output, "jetstream", json!({"type": "jetstream", "config": stream, "configFrom": from, "serviceRef": {"name": "nats", "port": "main"}})).await;
    site.put(Output, "kafka", json!({"type": "kafka", "config": {"address": kafka.address, "topic": "telemetry"}}))
        .await;
    for name in ["x", "y", "z"] {
        let source = format!(
            "def apply(*events):\n  for e in events:\n    e.tags['order'] = e.tags.get('order', '') + '{name}'\n  return events\n"
        );
        site.put(Processor, name, json!({"type": "event-starlark", "config": {"source": source}})).await;
    }
    site.put(
        Processor,
        "both",
        json!({"type": "event-combine", "config": {"processors": [{"name": "z"}, {"name": "x"}]}}),
    )
    .await;
    site.pipeline(
        "p",
        json!({"outputs": {"outputRefs": ["nats", "jetstream", "kafka"], "processorRefs": ["y", "x", "y"]}}),
    )
    .await;

    let inputs = [
        ("nats", json!({"address": nats.address, "username": "u", "subject": "live"})),
        ("jetstream", json!({"address": nats.address, "username": "u", "stream": "kept"})),
        ("kafka", json!({"address": kafka.address, "topics": "telemetry"})),
    ];
    for (type_, config) in &inputs {
        site.put(Input, type_, json!({"type": type_, "config": config, "configFrom": from})).await;
        let inputs = json!({"inputRefs": [type_], "processorRefs": ["both"]});
        site.put(
            Pipeline,
            type_,
            json!({"clusterRef": "hub", "enabled": true, "inputs": inputs, "outputs": {"outputRefs": ["prom"]}}),
        )
        .await;
    }
    for (type_, _) in inputs {
        let service = site.until(Service, &format!("gnmic-hub-prom-{type_}-prom"), "/kind", json!("Service")).await;
        let url = format!(
            "http://{}:{}/metrics",
            service["spec"]["clusterIP"].as_str().unwrap(),
            service["spec"]["ports"][0]["port"]
        );
        until_equal(type_, vec!["yxyzx"], async || {
            Vec::from_iter(fleet_testkit::Metrics::scrape(&url).await.values("order"))
        })
        .await;
    }
    assert!(!site.kubectl(&["logs", "gnmic-c-0"]).contains("s3cret"));

    site.put(Input, "nats", json!({"type": "stan"})).await;
    site.until_condition(Pipeline, "nats", ("ResourcesResolved", "False"), r#"Input "nats": spec.type: "#).await;
}

#[tokio::test]
async fn influxdb_otlp_tcp_and_udp_receive_data() {
    let site = Site::streaming("sinks", 1, 1).await;
    let (influxdb, for_writes) = Server::influxdb(NODE).await;
    let otlp = Server::otlp(NODE).await;
    otlp.expose(&site, "otlp").await;
    let url = format!("http://{for_writes}");
    // InfluxDB 1.6 takes no unsigned numbers.
    site.put(
        Processor,
        "signed",
        json!({"type": "event-convert", "config": {"value-names": ["octets"], "type": "int"}}),
    )
    .await;
    let tcp = TcpListener::bind((NODE, free_port())).await.unwrap();
    let udp = UdpSocket::bind((NODE, free_port())).await.unwrap();
    send_to(
        &site,
        json!({
            "influxdb": {"type": "influxdb", "config": {"url": url, "bucket": "telemetry", "flush-timer": "1s"}},
            "otlp": {"type": "otlp", "config": {"interval": "1s"}, "serviceRef": {"name": "otlp", "port": "main"}},
            "tcp": {"type": "tcp", "config": {"address": tcp.local_addr().unwrap(), "format": "event"}},
            "udp": {"type": "udp", "config": {"address": udp.local_addr().unwrap(), "format": "event"}},
        }),
    )
    .await;

    let receive = async {
        let mut stream = [0; 4096];
        let streamed = tcp.accept().await.unwrap().0.read(&mut stream).await.unwrap();
        // The operator's checks are empty datagrams.
        let mut datagram = [0; 4096];
        let mut sent = 0;
        while sent == 0 {
            sent = udp.recv(&mut datagram).await.unwrap();
        }
        [&stream[..streamed], &datagram[..sent]].map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    };
    let received = timeout(std::time::Duration::from_secs(90), receive).await.unwrap();
    assert!(received.iter().all(|text| text.contains("sinks/d0") && text.contains("/a/in-octets")), "{received:?}");
    until_equal("InfluxDB's series", true, async || {
        influxdb.get("query?db=telemetry&q=SHOW+SERIES").await.to_string().contains("source=sinks/d0")
    })
    .await;
    until_equal("OTLP's metrics", true, async || otlp.process.output().contains("in_octets")).await;
    until_equal("the states", json!(["Unknown", "Delivering", "Unknown", "Delivering", "Unknown"]), async || {
        let status = site.get(Pipeline, "p").await["status"].take();
        status["outputs"].as_array().unwrap().iter().map(|output| output["state"].clone()).collect::<Value>()
    })
    .await;
}

#[tokio::test]
async fn a_file_goes_to_an_extra_volume_and_a_trigger_runs_the_clusters_action() {
    let site = Site::new("files", 1).await;
    let receiver = Inventory::start_on(NODE.into(), None, |_| Json(json!({}))).await;
    let spec = json!({
        "image": IMAGE, "volumes": [{"name": "data", "emptyDir": {}}], "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "actions": {"alert": {"type": "http", "method": "POST", "url": format!("{}/alert", receiver.url), "body": r#"{{ index .Input.Tags "source" }}"#}},
    });
    site.put(Cluster, "c", spec).await;
    site.targets(&site.devices.add_many("d", 1).await, "default").await;
    site.put(
        Processor,
        "trigger",
        json!({"type": "event-trigger", "config": {"condition": "true", "actions": ["alert"]}}),
    )
    .await;
    site.put(Output, "file", json!({"type": "file", "config": {"filename": "/data/first"}})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["file"], "processorRefs": ["trigger"]}})).await;
    until_equal("the action", true, async || {
        receiver.calls().iter().any(|call| call.path == "/alert" && call.body.contains("files/d0"))
    })
    .await;

    // The action may have come from a pod that the new volume replaces.
    site.until_ready().await;
    let uid = site.get(Pod, "gnmic-c-0").await["metadata"]["uid"].take();
    let volume = format!(
        "{}/nodes/lab/kubelet/pods/{}/volumes/kubernetes.io~empty-dir/data",
        std::env::var("LAB_STATE").unwrap(),
        uid.as_str().unwrap()
    );
    let read = async |name| std::fs::read_to_string(format!("{volume}/{name}")).unwrap_or_default();
    until_equal("events in the file", true, async || read("first").await.contains("/a/in-octets")).await;
    site.put(Output, "file", json!({"type": "file", "config": {"filename": "/data/second"}})).await;
    until_equal("events in the new file", true, async || read("second").await.contains("/a/in-octets")).await;
    holds_for(3, "the old file", read("first").await, async || read("first").await).await;
    assert_eq!(site.list(Service).await.len(), 1);
}
