//! What real Prometheus makes of a device that moves, with the configurations of the examples.

use std::collections::BTreeSet;

use fleet_resources::{
    Kind::{Output, Subscription},
    document::parse_all,
};
use fleet_testkit::{
    Server,
    site::{NODE, Site},
    until_equal,
};
use serde_json::{Value, json};

use super::scale;

const DEVICES: usize = 4;

fn example(text: &str) -> Value {
    parse_all(text.as_bytes()).unwrap().remove(0)
}

/// Makes of the ServiceMonitor what the Prometheus Operator would, as far as labels go.
fn monitor_job(plain_job: &Value) -> Value {
    let monitor = example(include_str!("../../../deploy/examples/prometheus/service-monitor.yaml"));
    let endpoint = monitor["spec"]["endpoints"][0].to_string();
    let endpoint = example(&endpoint.replace("sourceLabels", "source_labels").replace("targetLabel", "target_label"));
    let copy =
        |from: &str, to: &str| json!({"source_labels": [format!("__meta_kubernetes_{from}")], "target_label": to});
    let mut rules =
        vec![plain_job["relabel_configs"][0].clone(), copy("pod_name", "pod"), copy("service_name", "service")];
    rules.extend(endpoint["relabelings"].as_array().unwrap().clone());
    json!({"job_name": "monitor", "relabel_configs": rules, "metric_relabel_configs": endpoint["metricRelabelings"]})
}

async fn prometheus(namespace: &str) -> Server {
    let plain = example(include_str!("../../../deploy/examples/prometheus/prometheus.yml"))["scrape_configs"][0].take();
    let kubeconfig = std::env::var("KUBECONFIG").unwrap();
    let jobs = [monitor_job(&plain), plain].map(|mut job| {
        job["scrape_interval"] = json!("1s");
        job["kubernetes_sd_configs"] =
            json!([{"role": "endpoints", "kubeconfig_file": kubeconfig, "namespaces": {"names": [namespace]}}]);
        job
    });
    Server::prometheus(NODE, &json!({"scrape_configs": jobs}).to_string()).await
}

async fn query(prometheus: &Server, expression: &str) -> Vec<f64> {
    let reply = prometheus.get(&format!("api/v1/query?query={expression}")).await;
    let results = reply["data"]["result"].as_array().into_iter().flatten();
    results.map(|result| result["value"][1].as_str().unwrap().parse().unwrap()).collect()
}

#[tokio::test]
async fn with_timestamps_a_moved_device_keeps_its_one_series_and_without_them_the_documented_query_is_right() {
    let site = Site::new("series", 1).await;
    site.targets(&site.devices.add_many("d", DEVICES).await, "default").await;
    site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "1s"})).await;
    let stamped = json!({"metric-prefix": "stamped", "export-timestamps": true, "override-timestamps": true, "expiration": "20s"});
    site.put(Output, "stamped", json!({"type": "prometheus", "config": stamped})).await;
    site.put(Output, "prom", json!({"type": "prometheus", "config": {"expiration": "20s"}})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["prom", "stamped"]}})).await;
    let prometheus = prometheus("series").await;
    let once = [4.0, 4.0];
    for metric in ["a_in_octets", "stamped_a_in_octets"] {
        until_equal(metric, once, async || query(&prometheus, &format!("count by (job) ({metric})")).await).await;
    }

    scale(&site, &[2, 2]).await;
    until_equal("both pods' series", [6.0, 6.0], async || query(&prometheus, "count by (job) (a_in_octets)").await)
        .await;
    let merged = "max without (instance, pod) (a_in_octets)";
    assert_eq!(query(&prometheus, &format!("count by (job) ({merged})")).await, once);
    let latest = query(&prometheus, "max(stamped_a_in_octets)").await[0];
    let is_live = async || query(&prometheus, "min(stamped_a_in_octets)").await[0] > latest + 5.0;
    until_equal("every series to go on", true, is_live).await;

    assert_eq!(query(&prometheus, "count by (job) (count_over_time(stamped_a_in_octets[10m]))").await, once);
    for series in ["stamped_a_in_octets[10m]".to_owned(), format!("({merged})[10m:1s]")] {
        let resets = query(&prometheus, &format!("resets({series})")).await;
        assert_eq!(resets.iter().map(f64::to_string).collect::<BTreeSet<_>>(), ["0".to_owned()].into(), "{series}");
    }
}
