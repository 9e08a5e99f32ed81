//! What Helm and Argo CD make of our statuses.

use fleet_resources::Kind::{self, Cluster, Pipeline};
use fleet_testkit::{
    site::{IMAGE, Site},
    until_equal,
};
use serde_json::{Value, json};
use tokio::process::Command;

/// Installs a chart of these objects with `helm --wait`, and returns whether that succeeded.
pub async fn helm_waits(namespace: &str, objects: &[Value], seconds: u32) -> bool {
    let chart = tempfile::tempdir().unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    std::fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: fleet, version: 1.0.0}").unwrap();
    for (number, object) in objects.iter().enumerate() {
        // Indented, it has no double braces that Helm would read as a template.
        std::fs::write(chart.path().join(format!("templates/{number}.yaml")), format!("{object:#}")).unwrap();
    }
    let mut helm = Command::new("helm");
    helm.args(["upgrade", "--install", "--wait", "--namespace", namespace, "fleet"]).arg(chart.path());
    let output = helm.arg(format!("--timeout={seconds}s")).output().await.unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() || errors.contains("not ready"), "{errors}");
    output.status.success()
}

pub fn object(kind: Kind, spec: &Value) -> Value {
    json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": kind.as_str(), "metadata": {"name": "g"}, "spec": spec})
}

fn lua(value: &Value) -> String {
    let members: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| format!("[{key:?}]={}", lua(value))).collect(),
        Value::Array(items) => items.iter().map(lua).collect(),
        Value::Null => return "nil".to_owned(),
        scalar => return scalar.to_string(),
    };
    format!("{{{}}}", members.join(","))
}

async fn argo_health(object: &Value) -> String {
    let program = format!("obj = {} io.write(dofile('deploy/argocd/health.lua').status)", lua(object));
    let output = Command::new("lua5.1").args(["-e", &program]).output().await.unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[tokio::test]
async fn helm_and_argo_wait_for_a_good_change_and_fail_a_bad_one() {
    let site = Site::new("gitops", 1).await;
    site.delete(Cluster, "c").await;
    site.targets(&site.devices.add_many("d", 1).await, "default").await;
    let release = |cluster: Value, subscription: &str| {
        let pipeline = json!({
            "clusterRef": "g", "enabled": true, "targetRefs": ["d0"], "subscriptionRefs": [subscription], "outputs": {"outputRefs": ["prom"]},
        });
        [object(Cluster, &cluster), object(Pipeline, &pipeline)]
    };
    let health = async |kind| argo_health(&site.get(kind, "g").await).await;
    assert!(helm_waits(&site.name, &release(json!({"image": IMAGE}), "a"), 120).await);
    assert_eq!(site.get(Cluster, "g").await["status"]["readyReplicas"], 1);
    until_equal("the Cluster's health", "Healthy", async || health(Cluster).await).await;
    let mut edited = site.get(Pipeline, "g").await;
    edited["metadata"]["generation"] = json!(99);
    assert_eq!(argo_health(&edited).await, "Progressing");

    assert!(!helm_waits(&site.name, &release(json!({"image": IMAGE}), "typo"), 5).await);
    until_equal("the Pipeline's health", "Degraded", async || health(Pipeline).await).await;
    assert!(!helm_waits(&site.name, &release(json!({"image": "lab.local/none:0.47.0"}), "a"), 10).await);
    assert_eq!(health(Cluster).await, "Progressing");
    assert!(helm_waits(&site.name, &release(json!({"image": IMAGE}), "a"), 120).await);

    site.patch(Pipeline, "g", json!({"spec": {"enabled": false}})).await;
    until_equal("the Pipeline's health", "Suspended", async || health(Pipeline).await).await;
}
