//! `render --diff` foretells the streams that devices then see end and begin.

use std::io::Write;

use fleet_testkit::{site::Site, until_equal};
use serde_json::{Value, json};
use tokio::process::Command;

#[tokio::test]
async fn the_devices_see_what_it_foretold() {
    let site = Site::streaming("diff", 1, 2).await;
    site.subscription("b", "/b").await;
    // The streams of trials are not part of what it counts.
    site.pipeline("p", json!({"changes": "Immediate"})).await;
    site.put(fleet_resources::Kind::Output, "file", json!({"type": "file", "config": {"filename": "/dev/null"}})).await;
    let pipeline = |subscriptions: &[&str], outputs: &[&str]| json!({"clusterRef": "c", "enabled": true, "changes": "Immediate", "targetSelectors": [{}], "subscriptionRefs": subscriptions, "outputs": {"outputRefs": outputs}});
    // Each edit, with the number of streams that end and that begin.
    let edits = [
        ("Pipeline", "p", pipeline(&["a", "b"], &["prom"]), (0, 2)),
        ("Subscription", "b", json!({"paths": ["/c"], "sampleInterval": "2s"}), (2, 2)),
        ("Pipeline", "p", pipeline(&["a", "b"], &["prom", "file"]), (4, 4)),
        (
            "TargetProfile",
            "default",
            json!({"credentialsRef": "default", "insecure": true, "encoding": "PROTO"}),
            (4, 4),
        ),
        ("Pipeline", "p", pipeline(&["a"], &["prom", "file"]), (2, 0)),
    ];
    for (kind, name, spec, expected) in edits {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let manifest = json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        write!(file, "{manifest}").unwrap();
        let path = file.path().to_str().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
        let output = command.args(["render", "--diff", "-o", "json", "-n", "diff", "-f", path]).output().await.unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let streams = report["changes"]["diff/c"]["streams"].as_object().unwrap();
        let total =
            |what: &str| usize::try_from(streams.values().filter_map(|it| it[what].as_u64()).sum::<u64>()).unwrap();
        assert_eq!(
            (total("stopped") + total("restarted"), total("started") + total("restarted")),
            expected,
            "{report}"
        );

        let before = site.devices.open().await;
        site.kubectl(&["apply", "--server-side", "--force-conflicts", "--field-manager=test", "-f", path]);
        until_equal("the streams that ended and began", expected, async || {
            let now = site.devices.open().await;
            (before.iter().filter(|it| !now.contains(it)).count(), now.iter().filter(|it| !before.contains(it)).count())
        })
        .await;
    }
}
