use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    ops::Deref,
};

use fleet_simulator::{Change, Control, DeviceInfo, DeviceSpec, DialOut, Stream};
use tokio::{net::TcpListener, sync::oneshot};

use crate::{eventually, free_port};

pub const PASSWORD: &str = "correct-horse";

/// A test's own simulator, on a thread of its own, driven through its control API.
pub struct Devices {
    control: Control,
    _stop: oneshot::Sender<()>,
}

impl Deref for Devices {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl Devices {
    pub fn start(host: IpAddr) -> Self {
        let listener = std::net::TcpListener::bind((host, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let control = Control::new(listener.local_addr().unwrap()).unwrap();
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::select! {
                    result = fleet_simulator::serve(TcpListener::from_std(listener).unwrap(), host) => result.unwrap(),
                    _ = stopped => {}
                }
            });
        });
        Self { control, _stop: stop }
    }

    /// A healthy plaintext device that demands [`PASSWORD`].
    pub fn spec(name: &str) -> DeviceSpec {
        // No port is used twice: the collectors of a finished test go on dialling for a while.
        DeviceSpec {
            name: name.to_owned(),
            port: free_port(),
            password: Some(PASSWORD.to_owned()),
            ..DeviceSpec::default()
        }
    }

    /// A device that also dials out.
    pub fn dialling_out(name: &str, target_type: &str, server: SocketAddr) -> DeviceSpec {
        DeviceSpec {
            dial_out: Some(DialOut { server, target_type: target_type.to_owned(), tls: None }),
            ..Self::spec(name)
        }
    }

    /// Adds devices named `<prefix>0`, `<prefix>1` and so on.
    pub async fn add_many(&self, prefix: &str, count: usize) -> Vec<DeviceInfo> {
        self.add(&(0..count).map(|number| Self::spec(&format!("{prefix}{number}"))).collect::<Vec<_>>()).await.unwrap()
    }

    pub async fn add_one(&self, spec: DeviceSpec) -> DeviceInfo {
        self.add(&[spec]).await.unwrap().remove(0)
    }

    pub async fn make(&self, device: &str, change: Change) {
        self.change(device, &change).await.unwrap();
    }

    pub async fn open(&self) -> Vec<Stream> {
        self.streams().await.unwrap()
    }

    pub async fn info(&self, device: &str) -> DeviceInfo {
        self.devices().await.unwrap().into_iter().find(|info| info.name == device).unwrap()
    }

    /// How many devices have each list of streams, a stream being its paths.
    pub async fn census(&self) -> BTreeMap<String, usize> {
        let mut by_device: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for stream in self.open().await {
            let paths: Vec<_> = stream.paths.into_iter().map(|path| path.path).collect();
            by_device.entry(stream.device).or_default().push(paths.join("+"));
        }
        let mut census = BTreeMap::new();
        for mut streams in by_device.into_values() {
            streams.sort();
            *census.entry(streams.join(" ")).or_default() += 1;
        }
        census
    }

    /// Waits until the [`Self::census`] is exactly this, and returns the streams.
    pub async fn until(&self, expected: &[(&str, usize)]) -> Vec<Stream> {
        let expected: BTreeMap<_, _> =
            expected.iter().map(|(streams, devices)| ((*streams).to_owned(), *devices)).collect();
        eventually(&format!("the devices' streams to be {expected:?}"), async || {
            let census = self.census().await;
            if census == expected {
                return Ok(());
            }
            let first = self.open().await.into_iter().take(10);
            Err((census, first.map(|it| format!("{} #{} from {}", it.device, it.id, it.client)).collect::<Vec<_>>()))
        })
        .await;
        self.open().await
    }

    /// Asserts that each of these streams is still open, and so was never restarted.
    pub async fn assert_undisturbed(&self, streams: &[Stream]) {
        let open = self.open().await;
        let ended: Vec<_> =
            streams.iter().filter(|stream| !open.contains(stream)).map(|stream| &stream.device).collect();
        assert!(ended.is_empty(), "streams were restarted on {ended:?}");
    }
}
