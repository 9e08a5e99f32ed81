//! Begins and ends faults.

use std::time::Duration;

use fleet_resources::Kind::{Pod, Target};
use fleet_simulator::{Change, Firmware};
use fleet_testkit::{Flow, eventually, http, kubectl, lab};
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    replicas::{Replicas, USER},
    script::{Fault, Reply},
    world::{World, is_down},
};

const ACTORS: [(&str, &str, &str); 10] = [
    ("Pipeline", "chaos", "red"),
    ("Cluster", "chaos", "c"),
    ("Pusher", "chaos", "gnmic-c-0"),
    ("Pusher", "chaos", "gnmic-c-1"),
    ("TargetSource", "chaos", "inventory"),
    ("Supervisor", "", "Pipeline"),
    ("Supervisor", "", "Cluster"),
    ("Supervisor", "", "TargetSource"),
    ("StatusWriter", "", ""),
    ("Watcher", "", ""),
];

/// What is left to undo.
enum Ending {
    ThawOperators,
    ThawCollector(Value),
    StopThrottling,
    TellTheTruth,
    TakeAllPaths,
    OpenSink,
    /// The devices come back by themselves.
    Rebooted,
}

#[derive(Default)]
pub struct Faults(Vec<(Instant, Ending)>);

impl Faults {
    pub async fn begin(&mut self, fault: Fault, world: &mut World, replicas: &Replicas) {
        let (lasts, ending) = match fault {
            Fault::KillOperator => return victim(replicas).await.process.signal("KILL"),
            Fault::FreezeLeader(lasts) => {
                victim(replicas).await.process.signal("STOP");
                (lasts, Ending::ThawOperators)
            }
            Fault::Panic(nth) => return panic(replicas, nth).await,
            Fault::KillCollector(nth) => return drop(signal_collector(world, nth, "SIGKILL").await),
            Fault::FreezeCollector(nth, lasts) => {
                (lasts, Ending::ThawCollector(signal_collector(world, nth, "SIGSTOP").await))
            }
            Fault::RestartApiServer => return restart_api_server(world).await,
            Fault::Throttle(lasts) => {
                kubectl(&["apply", "--filename=-"], &throttle().to_string()).unwrap();
                (lasts, Ending::StopThrottling)
            }
            Fault::ExpireWatches => return expire_watches(world, replicas).await,
            Fault::Reboot(every, lasts) => {
                let down_millis = lasts.as_millis().try_into().unwrap();
                change_devices(world, every, &Change::Reboot { down_millis }).await;
                (lasts, Ending::Rebooted)
            }
            Fault::Mute(every) => return change_devices(world, every, &Change::FreezeStreams).await,
            Fault::Refuse(every, lasts) => {
                let firmware =
                    Firmware { login_millis: 200, refused_paths: vec!["/".to_owned()], ..Firmware::default() };
                change_devices(world, every, &Change::Firmware(firmware)).await;
                (lasts, Ending::TakeAllPaths)
            }
            Fault::SinkDown(lasts) => {
                world.valve.set(Flow::Down);
                (lasts, Ending::OpenSink)
            }
            Fault::Inventory(reply, lasts) => {
                world.answer(reply).await;
                (lasts, Ending::TellTheTruth)
            }
        };
        self.0.push((Instant::now() + lasts, ending));
    }

    pub async fn outlast(&mut self, world: &mut World, replicas: &Replicas) {
        while let Some(due) = self.0.iter().map(|(due, _)| *due).min() {
            tokio::time::sleep_until(due).await;
            self.end_due(world, replicas).await;
        }
    }

    pub async fn end_due(&mut self, world: &mut World, replicas: &Replicas) {
        for (_, ending) in self.0.extract_if(.., |(due, _)| *due <= Instant::now()).collect::<Vec<_>>() {
            match ending {
                Ending::ThawOperators => replicas.operators.iter().for_each(|operator| operator.process.signal("CONT")),
                // It may have been killed meanwhile.
                Ending::ThawCollector(pod) => _ = lab::signal_collector(&pod, "SIGCONT"),
                Ending::StopThrottling => {
                    drop(kubectl(&["delete", "flowschema/chaos", "--ignore-not-found"], "").unwrap());
                }
                Ending::TellTheTruth => world.answer(Reply::True).await,
                Ending::TakeAllPaths => change_devices(world, 1, &Change::Firmware(Firmware::default())).await,
                Ending::OpenSink => world.valve.set(Flow::Open),
                Ending::Rebooted => {}
            }
        }
    }
}

async fn change_devices(world: &World, every: usize, change: &Change) {
    for device in (0..world.devices.len()).filter(|device| !is_down(*device)).step_by(every) {
        world.site.devices.make(&world.devices[device].name, change.clone()).await;
    }
}

/// The leader, or while there is none a replica that may be about to lead.
async fn victim(replicas: &Replicas) -> &fleet_testkit::Operator {
    replicas.leader().await.unwrap_or(&replicas.operators[0])
}

/// A replica that stands by has only some of the actors, and a frozen one takes no request.
async fn panic(replicas: &Replicas, nth: usize) {
    let url = victim(replicas).await.url("debug/panic");
    for (kind, namespace, name) in ACTORS.into_iter().cycle().skip(nth % ACTORS.len()).take(ACTORS.len()) {
        let request = http().post(&url).json(&json!({"kind": kind, "namespace": namespace, "name": name}));
        if !request.timeout(Duration::from_secs(1)).send().await.is_ok_and(|reply| reply.status().is_client_error()) {
            return;
        }
    }
}

/// The nth pod, or the next one whose collector runs.
async fn signal_collector(world: &World, nth: usize, signal: &str) -> Value {
    let pods = world.site.list(Pod).await;
    let mut candidates = pods.iter().cycle().skip(nth).take(pods.len());
    candidates.find(|pod| lab::signal_collector(pod, signal)).cloned().unwrap_or_default()
}

async fn restart_api_server(world: &World) {
    lab::kill_api_server();
    eventually("the API server", async || {
        world.site.api(Target).list(&ListParams::default().limit(1)).await.map_err(|error| error.to_string())?;
        kubectl(&["get", "--raw", "/readyz"], "")
    })
    .await;
}

/// Puts the operator's calls in a priority level without seats, so the API server answers 429.
fn throttle() -> Value {
    let object = |kind: &str, spec: Value| json!({"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": kind, "metadata": {"name": "chaos"}, "spec": spec});
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let all =
        json!([{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true}]);
    let rules = json!([{"subjects": [{"kind": "User", "user": {"name": USER}}], "resourceRules": all}]);
    let items = [
        object("PriorityLevelConfiguration", json!({"type": "Limited", "limited": limited})),
        object(
            "FlowSchema",
            json!({"matchingPrecedence": 50, "priorityLevelConfiguration": {"name": "chaos"}, "rules": rules}),
        ),
    ];
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// While the operator is cut off, a Target comes or goes and etcd forgets its history.
async fn expire_watches(world: &mut World, replicas: &Replicas) {
    replicas.connected.send_replace(false);
    world.change(crate::script::Change::ToggleTarget(0)).await;
    world.change(crate::script::Change::ReplaceDevice(0)).await;
    let list = world.site.api(Target).list(&ListParams::default().limit(1)).await.unwrap();
    let compaction = json!({"revision": list.metadata.resource_version, "physical": true});
    http()
        .post("http://127.0.0.1:2379/v3/kv/compaction")
        .json(&compaction)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    replicas.connected.send_replace(true);
}
