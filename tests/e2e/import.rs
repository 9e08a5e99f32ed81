//! `gnmic subscribe` and the fleet that `import` makes of the same file give the same series from the same devices.

use std::{collections::BTreeSet, process::Command};

use fleet_resources::Kind::{Cluster, Secret, Service};
use fleet_simulator::DeviceInfo;
use fleet_testkit::{
    Inventory, Metrics, PASSWORD, Process, Sink, eventually, free_port, kubectl,
    site::{NODE, Site},
    until_equal,
};
use serde_json::json;
use tempfile::NamedTempFile;

type Series = BTreeSet<String>;

/// One of the files in `tests/import`, with a site whose Cluster it will fill.
struct Trial {
    site: Site,
    devices: Vec<DeviceInfo>,
    text: String,
    prometheus_port: u16,
}

impl Trial {
    async fn new(name: &str) -> Self {
        let site = Site::new(&format!("import-{name}"), 2).await;
        let devices = site.devices.add_many("d", 3).await;
        let prometheus_port = free_port();
        let mut text = std::fs::read_to_string(format!("tests/import/{name}.yaml")).unwrap();
        for (number, device) in devices.iter().enumerate() {
            text = text.replace(&format!("$DEVICE{number}"), &device.address.to_string());
        }
        Self { site, devices, text, prometheus_port }
    }

    fn command(&self, program: &str, file: &NamedTempFile, variables: &[(&str, &str)]) -> Command {
        std::fs::write(file, &self.text).unwrap();
        let mut command = Command::new(program);
        command.env("LAB_PASSWORD", PASSWORD).env("PROMETHEUS_PORT", self.prometheus_port.to_string());
        command.envs(variables.iter().copied());
        command
    }

    fn run_plain(&self, variables: &[(&str, &str)]) -> (Process, NamedTempFile) {
        let file = NamedTempFile::with_suffix(".yaml").unwrap();
        let mut gnmic = self.command("gnmic", &file, variables);
        (Process::spawn(gnmic.arg("--config").arg(file.path()).arg("subscribe")), file)
    }

    /// Applies all that `import` prints, and returns its exit code.
    async fn import(&self, variables: &[(&str, &str)]) -> i32 {
        let file = NamedTempFile::new().unwrap();
        let mut import = self.command(env!("CARGO_BIN_EXE_gnmic-fleet"), &file, variables);
        let output = import.args(["import", "--env", "--name=c", "-n", &self.site.name, "-f"]).arg(file.path());
        let output = output.output().unwrap();
        kubectl(&["apply", "--filename=-"], str::from_utf8(&output.stdout).unwrap()).unwrap();
        self.site.patch(Cluster, "c", json!({"spec": {"replicas": 2}})).await;
        output.status.code().unwrap()
    }

    async fn plain_metrics(&self, count: usize) -> Series {
        let url = format!("http://127.0.0.1:{}/metrics", self.prometheus_port);
        until_count(count, async || series(Metrics::scrape(&url).await)).await
    }

    async fn fleet_metrics(&self) -> Series {
        let mut all = Metrics::default();
        for service in self.site.list(Service).await {
            let Some(port) = service["metadata"]["annotations"]["prometheus.io/port"].as_str() else { continue };
            for pod in self.site.pod_ips().await {
                all.0.extend(Metrics::scrape(&format!("http://{pod}:{port}/metrics")).await.0);
            }
        }
        series(all)
    }
}

fn series(metrics: Metrics) -> Series {
    let samples = metrics.0.into_iter().filter(|line| line.contains("source="));
    samples.map(|line| line.rsplit_once('}').unwrap().0.to_owned()).collect()
}

async fn until_count(count: usize, mut read: impl AsyncFnMut() -> Series) -> Series {
    eventually(&format!("{count} series"), async || {
        let seen = read().await;
        if seen.len() == count { Ok(seen) } else { Err(seen) }
    })
    .await
}

/// Asserts that no other series shows on the way.
async fn until_same(expected: &Series, mut read: impl AsyncFnMut() -> Series) {
    until_equal("the fleet's series", expected.clone(), async || {
        let seen = read().await;
        assert!(seen.is_subset(expected), "{seen:#?} are not all among {expected:#?}");
        seen
    })
    .await;
}

#[tokio::test]
async fn names_tags_and_processors_give_the_same_metrics() {
    let trial = Trial::new("fabric").await;
    let _plain = trial.run_plain(&[]);
    let expected = trial.plain_metrics(6).await;
    assert!(expected.iter().any(|it| it.starts_with("gnmic_srl_if_stats_") && it.contains(r#"role="Spine""#)));
    assert_eq!(trial.import(&[]).await, 0);
    until_same(&expected, async || trial.fleet_metrics().await).await;
}

#[tokio::test]
async fn each_stream_reaches_the_same_outputs() {
    let trial = Trial::new("mixed").await;
    let sinks = [Sink::start(NODE), Sink::start(NODE)];
    let heard = |sink: &Sink| -> Series {
        let streams = sink.received().into_iter();
        streams.flat_map(|(it, got)| got.series.into_iter().map(move |name| format!("{it:?} {name}"))).collect()
    };
    let _plain = trial.run_plain(&[("SINK", &sinks[0].address.to_string())]);
    let metrics = trial.plain_metrics(7).await;
    let events = until_count(7, async || heard(&sinks[0])).await;
    assert_eq!(trial.import(&[("SINK", &sinks[1].address.to_string())]).await, 0);
    until_same(&metrics, async || trial.fleet_metrics().await).await;
    until_same(&events, async || heard(&sinks[1])).await;
}

#[tokio::test]
async fn a_loaders_devices_give_the_same_influxdb_measurements() {
    let trial = Trial::new("influx").await;
    let targets = json!({"Edge_1": {"address": trial.devices[0].address}, trial.devices[1].address.to_string(): null});
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, targets.to_string()).unwrap();
    let trial = Trial { text: trial.text.replace("$TARGETS_FILE", file.path().to_str().unwrap()), ..trial };
    let accept = |_: &_| axum::http::StatusCode::NO_CONTENT;
    let sinks =
        [Inventory::start_on(NODE.into(), None, accept).await, Inventory::start_on(NODE.into(), None, accept).await];
    // A line of InfluxDB's protocol starts with the measurement and its tags.
    let heard = |sink: &Inventory| -> Series {
        let calls = sink.calls();
        calls
            .iter()
            .flat_map(|call| call.body.lines())
            .filter_map(|it| Some(it.split_once(' ')?.0.to_owned()))
            .collect()
    };
    let _plain = trial.run_plain(&[("INFLUX", &sinks[0].url)]);
    let expected = until_count(2, async || heard(&sinks[0])).await;
    assert!(expected.contains("port_stats,source=Edge_1"), "{expected:?}");
    assert_eq!(trial.import(&[("INFLUX", &sinks[1].url)]).await, 1, "the Secret with the targets is left to make");
    trial.site.apply(Secret, "c-targets", json!({"stringData": {"targets.yaml": targets.to_string()}})).await;
    until_same(&expected, async || heard(&sinks[1])).await;
}
