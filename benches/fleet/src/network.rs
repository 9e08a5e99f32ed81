//! The simulated devices, in processes of their own.

use std::{
    net::SocketAddr,
    process::Command,
    time::{Duration, SystemTime},
};

use fleet_simulator::{Control, DeviceSpec, Stream};
use fleet_testkit::{Devices, PASSWORD, Process, eventually, free_port, site::NODE};
use tokio::time::{Instant, sleep};

/// The longest that any scenario waits for anything.
pub const PATIENCE: Duration = Duration::from_mins(30);

/// Each device takes two descriptors, and many machines give a process no more than 20,000.
const PER_PROCESS: usize = 2_500;
/// Above the node's own ports, and below those that tests draw.
const FIRST_PORT: usize = 10_300;

pub fn name(device: usize) -> String {
    format!("d{device}")
}

pub fn port(device: usize) -> usize {
    FIRST_PORT + device % 50_000
}

pub struct Network {
    simulators: Vec<(Process, Control)>,
    size: usize,
}

impl Network {
    pub async fn start(size: usize) -> Self {
        let mut simulators = Vec::new();
        for share in (0..size).collect::<Vec<_>>().chunks(PER_PROCESS) {
            let address = SocketAddr::from((NODE, free_port()));
            let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("fleet-simulator"));
            command.args(["--control", &address.to_string(), "--host", &NODE.to_string()]);
            let process = Process::spawn(&mut command);
            let control = Control::new(address).unwrap();
            eventually("a simulator", async || control.devices().await).await;
            let spec = |device: &usize| DeviceSpec {
                name: name(*device),
                port: port(*device).try_into().unwrap(),
                password: Some(PASSWORD.to_owned()),
                ..DeviceSpec::default()
            };
            control.add(&share.iter().map(spec).collect::<Vec<_>>()).await.unwrap();
            simulators.push((process, control));
        }
        Self { simulators, size }
    }

    pub async fn streams(&self) -> Vec<Stream> {
        let mut streams = Vec::new();
        for (_, control) in &self.simulators {
            streams.extend(control.streams().await.unwrap());
        }
        streams
    }

    /// Waits until as many streams are open as there are devices, and gives the start of the last.
    pub async fn until_streaming(&self) -> SystemTime {
        self.until_open(self.size).await.into_iter().map(|stream| stream.started).max().unwrap()
    }

    /// The devices note the times, so asking seldom costs no precision and spares the cores.
    pub async fn until_open(&self, count: usize) -> Vec<Stream> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            sleep(Duration::from_secs(2)).await;
            let streams = self.streams().await;
            if streams.len() == count {
                return streams;
            }
            assert!(Instant::now() < deadline, "{} streams are open, not {count}", streams.len());
        }
    }
}

/// The milliseconds from `since` to the start of a device's stream.
pub async fn first_stream(probes: &Devices, device: &str, since: SystemTime) -> f64 {
    let stream = eventually(device, async || {
        // Asking sooner would compete with what is measured.
        sleep(Duration::from_millis(50)).await;
        probes.open().await.into_iter().find(|it| it.device == device).ok_or(())
    });
    stream.await.started.duration_since(since).unwrap().as_secs_f64() * 1e3
}
