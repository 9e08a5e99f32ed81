//! What the user has and wants: two Pipelines over overlapping devices, most of them from an inventory.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use axum::{body::Body, http::StatusCode};
use fleet_resources::{
    Kind::{Cluster, Output, Subscription, Target, TargetSource},
    REQUESTED_AT,
};
use fleet_simulator::{Behaviour, DeviceInfo, DeviceSpec};
use fleet_testkit::{
    Devices, Inventory, PASSWORD, Valve, eventually,
    site::{NODE, Site},
};
use futures::stream;
use serde_json::{Value, json};

use crate::{
    script::{Change, Reply},
    sink::Sink,
};

pub const PIPELINES: [&str; 2] = ["red", "blue"];
pub const FRAGILE: &str = "fragile";
pub const REPLICAS: usize = 3;
const BY_HAND: usize = 6;
/// The next few devices are down for good.
const DOWN: usize = 3;
const LISTED: usize = 90;

pub struct World {
    pub site: Site,
    pub sinks: [Sink; 2],
    /// The first Pipeline also sends to this sink, through the valve.
    pub fragile: fleet_testkit::Sink,
    pub valve: Valve,
    /// Every device there has been. The others name them by their place here.
    pub devices: Vec<DeviceInfo>,
    pub listed: BTreeSet<usize>,
    by_hand: BTreeSet<usize>,
    pub paths: [String; 2],
    inventory: Inventory,
    reply: Reply,
    password: String,
    edits: usize,
}

/// Whether a Pipeline selects a device. A third of them are in both.
pub fn selects(pipeline: usize, device: usize) -> bool {
    [pipeline, PIPELINES.len()].contains(&(device % 3))
}

pub fn is_down(device: usize) -> bool {
    (BY_HAND..BY_HAND + DOWN).contains(&device)
}

pub fn target_name(device: usize) -> String {
    if device < BY_HAND { format!("d{device}") } else { format!("inventory-d{device}") }
}

fn labels(device: usize) -> Value {
    json!({PIPELINES[0]: selects(0, device).to_string(), PIPELINES[1]: selects(1, device).to_string()})
}

impl World {
    pub async fn create() -> Self {
        let mut world = Self {
            site: Site::new("chaos", REPLICAS).await,
            sinks: [Sink::start().await, Sink::start().await],
            fragile: fleet_testkit::Sink::start(NODE),
            valve: Valve::new(NODE),
            devices: Vec::new(),
            listed: (BY_HAND..BY_HAND + LISTED).collect(),
            by_hand: BTreeSet::new(),
            paths: Default::default(),
            inventory: Inventory::start(|_| ()).await,
            reply: Reply::True,
            password: PASSWORD.to_owned(),
            edits: 0,
        };
        for _ in 0..BY_HAND + LISTED {
            world.add_device().await;
        }
        let source = json!({"type": "HTTP", "http": {"url": world.inventory.url}});
        let source = json!({"source": source, "interval": "10s", "timeout": "3s", "target": {"profile": "default"}});
        world.site.put(TargetSource, "inventory", source).await;
        world.answer(Reply::True).await;
        world.valve.connect(world.fragile.address);
        let mut fragile = world.fragile.output();
        fragile["config"]["address"] = json!(world.valve.address);
        world.site.put(Output, FRAGILE, fragile).await;
        for (index, name) in PIPELINES.into_iter().enumerate() {
            world.change(Change::EditSubscription(index)).await;
            let config = json!({"address": world.sinks[index].address, "format": "event"});
            world.site.put(Output, name, json!({"type": "udp", "config": config})).await;
            let selectors = json!([{"matchLabels": {name: "true"}}]);
            let outputs = if index == 0 { json!([name, FRAGILE]) } else { json!([name]) };
            let fields =
                json!({"targetSelectors": selectors, "subscriptionRefs": [name], "outputs": {"outputRefs": outputs}});
            world.site.pipeline(name, fields).await;
        }
        world.restore().await;
        world
    }

    async fn add_device(&mut self) -> usize {
        let device = self.devices.len();
        let behaviour = if is_down(device) { Behaviour::Refuse } else { Behaviour::Healthy };
        let spec =
            DeviceSpec { behaviour, password: Some(self.password.clone()), ..Devices::spec(&format!("d{device}")) };
        self.devices.push(self.site.devices.add_one(spec).await);
        device
    }

    pub fn wanted(&self) -> impl Iterator<Item = usize> {
        self.by_hand.union(&self.listed).copied()
    }

    /// The number of streams that should reach the fragile sink.
    pub fn fragile_streams(&self) -> usize {
        self.wanted().filter(|device| selects(0, *device) && !is_down(*device)).count()
    }

    pub async fn change(&mut self, change: Change) {
        self.edits += 1;
        match change {
            Change::ReplaceDevice(nth) => {
                let (old, new) =
                    (*self.listed.iter().nth(DOWN + nth % (LISTED - DOWN)).unwrap(), self.add_device().await);
                if nth.is_multiple_of(3) {
                    self.site
                        .devices
                        .make(&self.devices[new].name, fleet_simulator::Change::Reboot { down_millis: 12_000 })
                        .await;
                }
                self.listed.remove(&old);
                self.listed.insert(new);
                self.answer(self.reply).await;
            }
            Change::ToggleTarget(nth) => self.toggle(nth % BY_HAND).await,
            Change::EditSubscription(nth) => {
                let (name, path) = (PIPELINES[nth % 2], &mut self.paths[nth % 2]);
                *path = format!("/{name}/v{}", self.edits);
                self.site.put(Subscription, name, json!({"paths": [path], "sampleInterval": "2s"})).await;
            }
            Change::RotatePassword => {
                self.password = format!("password-{}", self.edits);
                for device in &self.devices {
                    self.site
                        .devices
                        .make(&device.name, fleet_simulator::Change::Password(self.password.clone()))
                        .await;
                }
                self.site.profile("default", &self.password).await;
            }
            Change::Scale(replicas) => self.site.patch(Cluster, "c", json!({"spec": {"replicas": replicas}})).await,
        }
    }

    async fn toggle(&mut self, device: usize) {
        if self.by_hand.remove(&device) {
            return self.site.delete(Target, &target_name(device)).await;
        }
        let spec = json!({"address": self.devices[device].address, "profile": "default"});
        self.site
            .apply(Target, &target_name(device), json!({"metadata": {"labels": labels(device)}, "spec": spec}))
            .await;
        self.by_hand.insert(device);
    }

    /// Back to as many pods and Targets as at the start.
    pub async fn restore(&mut self) {
        self.change(Change::Scale(REPLICAS)).await;
        for device in 0..BY_HAND {
            if !self.by_hand.contains(&device) {
                self.toggle(device).await;
            }
        }
    }

    /// Sets what the inventory says, and asks for a run as its webhook would.
    pub async fn answer(&mut self, reply: Reply) {
        let item = |device: &usize| {
            let DeviceInfo { name, address, .. } = &self.devices[*device];
            let address = Some(address).filter(|_| !matches!(reply, Reply::Invalid) || !device.is_multiple_of(4));
            json!({"name": name, "address": address, "labels": labels(*device)})
        };
        let every = if matches!(reply, Reply::Few) { 10 } else { 1 };
        let list = json!(self.listed.iter().step_by(every).map(item).collect::<Vec<_>>()).to_string();
        self.inventory.answer(move |_| match reply {
            Reply::True | Reply::Few | Reply::Invalid => (StatusCode::OK, Body::from(list.clone())),
            Reply::Slow => (StatusCode::OK, late(list.clone())),
            Reply::Empty => (StatusCode::OK, "[]".into()),
            Reply::Error => (StatusCode::BAD_GATEWAY, "[]".into()),
            Reply::LoginPage => (StatusCode::OK, "<html>Log in</html>".into()),
            Reply::CutOff => (StatusCode::OK, list[..list.len() * 9 / 10].to_owned().into()),
        });
        self.reply = reply;
        self.edits += 1;
        let request = json!({"metadata": {"annotations": {REQUESTED_AT: self.edits.to_string()}}});
        self.site.patch(TargetSource, "inventory", request).await;
    }

    /// A source has one run at a time, so a second reading shows that it has acted on the first.
    pub async fn answer_until_acted_on(&mut self, reply: Reply) {
        for _ in 0..2 {
            self.answer(reply).await;
            let earlier = self.inventory.calls().len();
            let is_read = async || (self.inventory.calls().len() > earlier).then_some(()).ok_or(earlier);
            eventually("a reading of the inventory", is_read).await;
        }
    }
}

/// Later than the source's timeout.
fn late(text: String) -> Body {
    Body::from_stream(stream::once(async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        Ok::<_, Infallible>(text)
    }))
}
