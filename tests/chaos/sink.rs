//! Where one Pipeline's data ends up.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use fleet_testkit::site::NODE;
use serde_json::Value;
use tokio::{net::UdpSocket, time::Instant};

/// The keys of a subscription and of a Target.
pub type Origin = (String, String);

pub struct Sink {
    pub address: SocketAddr,
    heard: Arc<Mutex<BTreeMap<Origin, Instant>>>,
}

impl Sink {
    pub async fn start() -> Self {
        let socket = UdpSocket::bind((NODE, 0)).await.unwrap();
        let sink = Self { address: socket.local_addr().unwrap(), heard: Arc::default() };
        let heard = Arc::clone(&sink.heard);
        tokio::spawn(async move {
            let mut datagram = vec![0; 1 << 16];
            loop {
                let length = socket.recv(&mut datagram).await.unwrap();
                for event in serde_json::from_slice::<Vec<Value>>(&datagram[..length]).unwrap_or_default() {
                    let tag = |name| event["tags"][name].as_str().unwrap_or_default().to_owned();
                    heard.lock().unwrap().insert((tag("subscription-name"), tag("source")), Instant::now());
                }
            }
        });
        sink
    }

    /// All that ever arrived, each with when it last did.
    pub fn heard(&self) -> BTreeMap<Origin, Instant> {
        self.heard.lock().unwrap().clone()
    }
}
