//! The simulation's scripts against real gNMIc and in real time, which keeps its model honest.
//!
//! The same judge watches both, and both must end with the same statuses.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    time::{Duration, Instant},
};

use fleet_collector::{Client, ClientError, Observation, Request, Target, answers_handshake};
use fleet_model::{
    Ordinal,
    health::{Cause, TargetState},
};
use fleet_simulation::{
    Condition, DeviceTraits, Event, Network, OpenStream, Outcome, Script, SinkCondition, Trace, fleet, run, scenarios,
    simulate,
};
use fleet_simulator::{Behaviour, Change, DeviceInfo, DeviceSpec, Firmware};
use fleet_testkit::{Devices, Flow, Process, Sink, Valve, free_port};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::bench::spawn_collector;

/// Nothing tells when a real device's streams change, so they are read this often.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// A drawn script that takes longer in the model is passed over.
const LONGEST_SCRIPT: Duration = Duration::from_secs(150);
const SCRIPTS_AT_ONCE: usize = 20;

struct Collector {
    _process: Process,
    _folder: TempDir,
    client: Client,
    /// gNMIc cannot be made to drop a change, so this many requests are dropped on their way to it.
    requests_to_lose: usize,
}

struct RealNetwork {
    runtime: Runtime,
    simulator: Devices,
    devices: Vec<(DeviceInfo, DeviceTraits, Condition)>,
    collectors: BTreeMap<Ordinal, Collector>,
    sink: Sink,
    valve: Valve,
}

fn firmware(traits: DeviceTraits, condition: Condition) -> Firmware {
    let refused_paths = (condition == Condition::RefusesPath).then(|| fleet::REFUSABLE_PATH.to_owned());
    Firmware {
        login_millis: traits.login.as_millis().try_into().unwrap(),
        open_capabilities: traits.open_capabilities,
        mute: condition == Condition::Mute,
        refused_paths: refused_paths.into_iter().collect(),
        ..Firmware::default()
    }
}

fn behaviour(condition: Condition) -> Behaviour {
    match condition {
        Condition::Down => Behaviour::Refuse,
        Condition::Silent => Behaviour::Silent,
        Condition::Hung => Behaviour::Hang,
        _ => Behaviour::Healthy,
    }
}

fn gone() -> ClientError {
    ClientError::Unreachable("no collector runs".to_owned())
}

impl RealNetwork {
    fn new(script: &Script) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let simulator = Devices::start(Ipv4Addr::LOCALHOST.into());
        let add = |(number, traits): (usize, &DeviceTraits)| {
            let spec = DeviceSpec {
                password: Some(fleet::PASSWORD.to_owned()),
                firmware: firmware(*traits, Condition::Healthy),
                ..Devices::spec(&fleet::device_name(number))
            };
            (runtime.block_on(simulator.add_one(spec)), *traits, Condition::Healthy)
        };
        let devices = script.devices.iter().enumerate().map(add).collect();
        let sink = Sink::start(Ipv4Addr::LOCALHOST);
        let valve = Valve::new(Ipv4Addr::LOCALHOST);
        valve.connect(sink.address);
        Self { runtime, simulator, devices, collectors: BTreeMap::new(), sink, valve }
    }

    fn change(&self, device: usize, change: Change) {
        self.runtime.block_on(self.simulator.make(&fleet::device_name(device), change));
    }
}

impl Network for RealNetwork {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn wait_until(&mut self, time: Instant) {
        std::thread::sleep(time.saturating_duration_since(Instant::now()).min(LOOK_AGAIN));
    }

    fn start_collector(&mut self, pod: Ordinal) {
        let folder = TempDir::new().unwrap();
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        std::fs::write(folder.path().join("config.yaml"), format!("api-server:\n  address: {address}\n")).unwrap();
        let client = Client::new(address, None).unwrap();
        let process = spawn_collector(&folder);
        self.collectors.insert(pod, Collector { _process: process, _folder: folder, client, requests_to_lose: 0 });
    }

    fn kill_collector(&mut self, pod: Ordinal) {
        self.collectors.remove(&pod);
    }

    fn observe(&mut self, pod: Ordinal, with_open_streams: bool) -> Result<Observation, ClientError> {
        self.runtime.block_on(self.collectors.get_mut(&pod).ok_or_else(gone)?.client.observe(with_open_streams))
    }

    fn send(&mut self, pod: Ordinal, request: &Request) -> Result<(), ClientError> {
        let collector = self.collectors.get_mut(&pod).ok_or_else(gone)?;
        if collector.requests_to_lose > 0 {
            collector.requests_to_lose -= 1;
            return Ok(());
        }
        self.runtime.block_on(collector.client.send(request))
    }

    fn lose_changes(&mut self, pod: Ordinal, count: usize) {
        if let Some(collector) = self.collectors.get_mut(&pod) {
            collector.requests_to_lose = count;
        }
    }

    fn address(&self, device: usize) -> String {
        self.devices[device].0.address.to_string()
    }

    fn answers_handshake(&mut self, target: &Target) -> bool {
        // Waiting for a silent device would stop the whole run, and the caller adds that time itself.
        let answer = self.runtime.block_on(async { tokio::time::timeout(LOOK_AGAIN, answers_handshake(target)).await });
        answer.unwrap_or(false)
    }

    fn set_condition(&mut self, device: usize, condition: Condition) {
        let (_, traits, before) = self.devices[device];
        self.devices[device].2 = condition;
        let password = if condition == Condition::OtherPassword { "another" } else { fleet::PASSWORD };
        self.change(device, Change::Password(password.to_owned()));
        self.change(device, Change::Firmware(firmware(traits, condition)));
        if behaviour(condition) != behaviour(before) {
            self.change(device, Change::Behave(behaviour(condition)));
        }
    }

    fn freeze_streams(&mut self, device: usize) {
        self.change(device, Change::FreezeStreams);
    }

    fn open_streams(&mut self) -> Vec<OpenStream> {
        let streams = self.runtime.block_on(self.simulator.open()).into_iter().map(|stream| OpenStream {
            device: fleet::device_number(&stream.device).unwrap(),
            id: stream.id,
            path: stream.paths[0].path.as_str().into(),
        });
        streams.collect()
    }

    fn refusing_devices(&mut self) -> usize {
        let devices = self.runtime.block_on(self.simulator.devices()).unwrap();
        devices.iter().filter(|device| device.refused_logins > 0).count()
    }

    fn sink_address(&self) -> String {
        self.valve.address.to_string()
    }

    fn set_sink(&mut self, condition: SinkCondition) {
        self.valve.set(match condition {
            SinkCondition::Well => Flow::Open,
            SinkCondition::Down => Flow::Down,
            SinkCondition::Deaf => Flow::Stuck,
        });
    }

    fn last_arrival(&self) -> Option<Instant> {
        self.sink.received().values().map(|received| received.last_arrival).max()
    }
}

/// Which devices get the few trials of a wrong password is a matter of timing.
fn statuses(outcome: &Outcome) -> Vec<Option<(TargetState, Option<Cause>)>> {
    let same = |cause| if cause == Cause::LoginPaused { Cause::LoginRefused } else { cause };
    outcome.statuses.iter().map(|status| status.map(|(state, cause)| (state, cause.map(same)))).collect()
}

fn can_be_real(script: &Script) -> bool {
    // These devices send too little ever to fill a real socket's buffers. `sinks.rs` has such sinks.
    let has_deaf_sink = script.events.iter().any(|(_, event)| matches!(event, Event::Sink(SinkCondition::Deaf)));
    !has_deaf_sink && !script.devices.iter().any(|device| device.loses_first_error)
}

fn difference(script: &Script) -> Option<String> {
    let modelled = statuses(&simulate(script, Trace::Off).unwrap());
    let trace = if std::env::var("SCRIPT").is_ok() { Trace::On } else { Trace::Off };
    match run(script, &mut RealNetwork::new(script), trace).map(|outcome| statuses(&outcome)) {
        Err(violation) => Some(format!("{}: {violation}", script.name)),
        Ok(real) => (real != modelled).then(|| format!("{}: ends with {real:?}, and not {modelled:?}", script.name)),
    }
}

#[test]
fn real_gnmic_passes_the_scripts_and_ends_as_the_model_does() {
    let seeds = std::env::var("REAL_SEEDS").map_or(3, |count| count.parse().unwrap());
    let is_short = |script: &Script| simulate(script, Trace::Off).unwrap().duration < LONGEST_SCRIPT;
    let mut scripts: Vec<_> = scenarios::all().into_iter().filter(can_be_real).collect();
    scripts.extend((0..).map(Script::draw).filter(can_be_real).filter(is_short).take(seeds));
    if let Ok(name) = std::env::var("SCRIPT") {
        scripts = vec![Script::named(&name).unwrap()];
    }
    let mut differences = Vec::new();
    for batch in scripts.chunks(SCRIPTS_AT_ONCE) {
        std::thread::scope(|scope| {
            let runs: Vec<_> = batch.iter().map(|script| scope.spawn(|| difference(script))).collect();
            differences.extend(runs.into_iter().filter_map(|run| run.join().unwrap()));
        });
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
