//! A sink for a `tcp` Output, which knows exactly which samples arrived.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{BufRead, BufReader},
    net::{IpAddr, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    time::Instant,
};

use serde_json::{Value, json};

use crate::eventually;

/// Where data came from, as its tags say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub source: String,
    pub subscription: String,
}

/// What arrived from one stream.
#[derive(Clone, Debug)]
pub struct Received {
    /// The simulator numbers its samples.
    pub samples: BTreeSet<u64>,
    /// Samples that came after a later one.
    pub out_of_order: usize,
    /// Each event's name, tags and value names.
    pub series: BTreeSet<String>,
    pub last_arrival: Instant,
    ignored_up_to: Option<u64>,
}

impl Received {
    /// The samples that are missing between the first and the last.
    pub fn lost(&self) -> u64 {
        let span = self.samples.first().zip(self.samples.last()).map_or(0, |(first, last)| last - first + 1);
        span - self.samples.len() as u64
    }
}

type Record = Arc<Mutex<BTreeMap<Origin, Received>>>;

/// It reads on threads of its own, so a test that blocks does not slow the collector.
pub struct Sink {
    pub address: SocketAddr,
    record: Record,
}

impl Sink {
    pub fn start(host: impl Into<IpAddr>) -> Self {
        Self::start_on(SocketAddr::new(host.into(), crate::free_port()))
    }

    pub fn start_on(address: SocketAddr) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let sink = Self { address, record: Record::default() };
        let record = Arc::clone(&sink.record);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let record = Arc::clone(&record);
                std::thread::spawn(move || read(connection, &record));
            }
        });
        sink
    }

    /// The settings of an output that sends here.
    pub fn config(&self) -> Value {
        json!({"address": self.address, "format": "event", "delimiter": "\n"})
    }

    /// The spec of an Output that sends here.
    pub fn output(&self) -> Value {
        json!({"type": "tcp", "config": self.config()})
    }

    pub fn received(&self) -> BTreeMap<Origin, Received> {
        self.record.lock().unwrap().clone()
    }

    /// Starts counting anew.
    pub fn forget(&self) {
        self.record.lock().unwrap().clear();
    }

    /// Starts counting anew, and from now on ignores samples that are older than the latest so far.
    pub fn ignore_earlier(&self) {
        for received in self.record.lock().unwrap().values_mut() {
            received.ignored_up_to = std::mem::take(&mut received.samples).pop_last();
            received.out_of_order = 0;
        }
    }

    /// The number of lost samples of each source that lost any.
    pub fn losses(&self) -> BTreeMap<String, u64> {
        let mut losses = BTreeMap::new();
        for (origin, received) in self.received().into_iter().filter(|(_, received)| received.lost() > 0) {
            *losses.entry(origin.source).or_default() += received.lost();
        }
        losses
    }

    /// Waits until exactly this many streams have delivered since the call. A gap shows only once data follows it.
    pub async fn until_heard(&self, streams: usize) {
        let since = Instant::now();
        eventually(&format!("data from {streams} streams"), async || {
            let heard = self.received().values().filter(|received| received.last_arrival > since).count();
            if heard == streams { Ok(()) } else { Err(heard) }
        })
        .await;
    }

    /// Asserts that all streams deliver now, and that none has ever missed a sample.
    pub async fn assert_complete(&self, streams: usize) {
        self.until_heard(streams).await;
        // During a move, two pods' messages may overtake each other. A further round lets the slower one arrive.
        self.until_heard(streams).await;
        assert_eq!(self.losses(), BTreeMap::new(), "samples were lost");
    }
}

fn read(connection: TcpStream, record: &Record) {
    for line in BufReader::new(connection).lines().map_while(Result::ok) {
        for event in serde_json::from_str::<Vec<Value>>(&line).unwrap_or_default() {
            note(&event, &mut record.lock().unwrap());
        }
    }
}

fn note(event: &Value, record: &mut BTreeMap<Origin, Received>) {
    let mut values = event["values"].as_object().into_iter().flatten();
    let Some((name, sample)) = values.find(|(name, _)| name.ends_with("in-octets")) else { return };
    let sample = sample.as_u64().unwrap();
    let tag = |name| event["tags"][name].as_str().unwrap_or_default().to_owned();
    let origin = Origin { source: tag("source"), subscription: tag("subscription-name") };
    let received = record.entry(origin).or_insert_with(|| Received {
        samples: BTreeSet::new(),
        out_of_order: 0,
        series: BTreeSet::new(),
        last_arrival: Instant::now(),
        ignored_up_to: None,
    });
    if Some(sample) <= received.ignored_up_to {
        return;
    }
    received.out_of_order += usize::from(received.samples.last().is_some_and(|last| sample < *last));
    received.samples.insert(sample);
    received.series.insert(format!("{} {} {name}", event["name"], event["tags"]));
    received.last_arrival = Instant::now();
}
