//! Bad sinks: that status tells, and that each costs only itself.

use std::{
    net::{Ipv4Addr, UdpSocket},
    time::{Duration, Instant},
};

use fleet_model::{
    assignment::RestartReason,
    config::Plugin,
    output::{OutputFault, OutputHealth, SinkFault},
};
use fleet_resources::output::OutputType::{
    self, Clickhouse, Influxdb, Jetstream, Kafka, Nats, Otlp, PrometheusWrite, Tcp,
};
use fleet_simulator::{DeviceSpec, Firmware};
use fleet_testkit::{Devices, Flow, Metrics, Server, Sink, Valve, eventually, free_port, holds_for, http, until_equal};
use rstest::rstest;
use serde_json::{Value, json};

use crate::bench::{Bench, SECOND, settings, with_bench};

const HERE: Ipv4Addr = Ipv4Addr::LOCALHOST;
const DEVICES: usize = 3;
const BAD: &str = "net/p/bad";
/// Messages that were waiting when a fault was recognised time out within this many seconds.
const LONGEST_WAIT: u64 = 11;

/// A real server of some type behind a valve, and the output that sends to it.
struct Destination {
    valve: Valve,
    output: Value,
    _server: Option<Server>,
}

impl Destination {
    async fn start(type_: OutputType) -> Self {
        let valve = Valve::new(HERE);
        let address = valve.address;
        let login = json!({"address": address, "username": "u", "password": "s3cret"});
        let with = |mut settings: Value, more: Value| {
            settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            settings
        };
        let mut behind = None;
        let (server, settings) = match type_ {
            Kafka => (Some(Server::kafka(HERE, Some(address)).await), json!({"address": address})),
            Nats => (Some(Server::nats(HERE, "s3cret").await), login),
            Jetstream => {
                let stream = json!({"stream": "kept", "create-stream": {"max-bytes": 1 << 20}});
                (Some(Server::nats(HERE, "s3cret").await), with(login, stream))
            }
            PrometheusWrite => {
                (Some(Server::prometheus(HERE, "").await), json!({"url": format!("http://{address}/api/v1/write")}))
            }
            Otlp => (Some(Server::otlp(HERE).await), json!({"endpoint": address})),
            Clickhouse => (Some(Server::clickhouse(HERE).await.0), json!({"address": address})),
            Influxdb => {
                let (server, for_writes) = Server::influxdb(HERE).await;
                behind = Some(for_writes);
                (Some(server), json!({"url": format!("http://{address}"), "bucket": "telemetry"}))
            }
            _ => {
                behind = Some(Sink::start(HERE).address);
                (None, json!({"address": address, "format": "protojson", "delimiter": "\n"}))
            }
        };
        valve.connect(behind.or(server.as_ref().map(|server| server.address)).unwrap());
        Self { valve, output: with(settings, json!({"type": type_})), _server: server }
    }
}

/// The outputs that a bad one must not harm.
struct Bystanders {
    sibling: Option<Sink>,
    other_pipeline: Sink,
}

impl Bystanders {
    /// Streams to [`BAD`] and its sibling, and in a second Pipeline to another sink.
    async fn start(bench: &mut Bench, bad: &Value, has_sibling: bool) -> Self {
        let bystanders = Self { sibling: has_sibling.then(|| Sink::start(HERE)), other_pipeline: Sink::start(HERE) };
        bench.shared().outputs.clear();
        bench.set_output(BAD, bad.clone());
        let mut own = bench.subscribe("a", "/a").clone();
        own.sample_interval = Some(SECOND / 2);
        own.outputs = vec![BAD.into()];
        if let Some(sibling) = &bystanders.sibling {
            bench.set_output("net/p/sibling", tcp_output(sibling));
            own.outputs.push("net/p/sibling".into());
        }
        bench.set_output("net/q/out", tcp_output(&bystanders.other_pipeline));
        let mut other = bench.subscribe("a", "/b").clone();
        "net/q/b".clone_into(&mut other.name);
        other.outputs = vec!["net/q/out".into()];
        bench.shared().subscriptions = [("net/p/a".into(), own), ("net/q/b".into(), other)].into();
        // Enough comes to fill a socket's buffers, or a batch, within seconds.
        let firmware = if bad["type"] == "tcp" {
            Firmware { text_bytes: 200_000, ..Firmware::default() }
        } else {
            Firmware { extra_leaves: 100, leaf_names: 10, ..Firmware::default() }
        };
        let spec = |number| DeviceSpec { firmware: firmware.clone(), ..Devices::spec(&format!("d{number}")) };
        let devices = bench.devices.add(&(0..DEVICES).map(spec).collect::<Vec<_>>()).await.unwrap();
        bench.want(&devices, settings());
        bench.deliver().await;
        for sink in bystanders.all() {
            sink.until_heard(DEVICES).await;
        }
        bystanders
    }

    fn all(&self) -> impl Iterator<Item = &Sink> {
        self.sibling.iter().chain([&self.other_pipeline])
    }

    /// Messages that were waiting when a fault was recognised may arrive at any later time.
    fn ignore_earlier(&self) {
        self.all().for_each(Sink::ignore_earlier);
    }

    async fn assert_complete_and_in_order(&self) {
        for sink in self.all() {
            sink.assert_complete(DEVICES).await;
            assert_eq!(sink.received().values().map(|received| received.out_of_order).sum::<usize>(), 0);
        }
    }
}

fn tcp_output(sink: &Sink) -> Value {
    let mut output = sink.config();
    output["type"] = json!("tcp");
    output
}

fn health(bench: &mut Bench) -> Option<OutputHealth> {
    bench.report()?.outputs.get(BAD).cloned()
}

fn is_failing(bench: &mut Bench) -> bool {
    health(bench).is_some_and(|health| health.fault().is_some())
}

async fn until_health(bench: &mut Bench, expected: &OutputHealth) {
    until_equal("the output's health", Some(expected.clone()), async || health(bench)).await;
}

async fn goroutines(bench: &Bench) -> u64 {
    bench.metrics().await.sum(&["go_goroutines"]).unwrap()
}

/// Breaks a sink, watches the bystanders while it is broken, and mends it. The times are printed, not judged.
async fn break_and_mend(
    bench: &mut Bench,
    bystanders: &Bystanders,
    well: &OutputHealth,
    mut set_broken: impl FnMut(bool),
) {
    until_health(bench, well).await;
    let streams = bench.devices.open().await;
    set_broken(true);
    let broken = Instant::now();
    until_equal("the output to fail", true, async || is_failing(bench)).await;
    let recognised = broken.elapsed();
    holds_for(LONGEST_WAIT, "the failure", true, async || is_failing(bench)).await;

    bystanders.ignore_earlier();
    let before = goroutines(bench).await;
    holds_for(10, "the failure", true, async || is_failing(bench)).await;
    bystanders.assert_complete_and_in_order().await;
    eventually("the waiting messages to level off", async || {
        Some(goroutines(bench).await).filter(|now| *now > before + 15).map_or(Ok(()), Err)
    })
    .await;

    let fault = health(bench);
    set_broken(false);
    let mended = Instant::now();
    until_health(bench, well).await;
    bench.devices.assert_undisturbed(&streams).await;
    let test = std::thread::current().name().unwrap().to_owned();
    println!("{test}: failing after {recognised:.0?}, well after {:.0?}: {fault:?}", mended.elapsed());
}

fn costs_only_itself(type_: OutputType, fault: Flow, has_sibling: bool) {
    with_bench(async |bench| {
        let Destination { valve, output, _server } = Destination::start(type_).await;
        let bystanders = Bystanders::start(bench, &output, has_sibling).await;
        let well = if type_ == Influxdb { OutputHealth::Unknown } else { OutputHealth::Delivering };
        break_and_mend(bench, &bystanders, &well, |broken| valve.set(if broken { fault } else { Flow::Open })).await;
        for _ in 0..3 {
            let before = valve.passed();
            until_equal("data at the sink", true, async || valve.passed() > before + 2_000).await;
        }
    });
}

#[rstest]
#[case::stuck_tcp(Tcp, Flow::Stuck, true)]
#[case::stuck_tcp_without_a_sibling(Tcp, Flow::Stuck, false)]
#[case::hung_remote_write(PrometheusWrite, Flow::Stuck, true)]
fn a_bad_sink_shows_costs_only_itself_and_returns(
    #[case] type_: OutputType,
    #[case] fault: Flow,
    #[case] has_sibling: bool,
) {
    costs_only_itself(type_, fault, has_sibling);
}

/// These take long, and run as the suite `sinks`.
mod every_sink {
    use super::*;

    #[rstest]
    fn is_told_and_kept_from_the_others(
        #[values(Tcp, Nats, Jetstream, PrometheusWrite, Influxdb, Otlp, Kafka, Clickhouse)] type_: OutputType,
        #[values(Flow::Down, Flow::Slow, Flow::Stuck)] fault: Flow,
    ) {
        costs_only_itself(type_, fault, true);
    }

    #[test]
    fn clickhouse_gets_rows_and_a_missing_table_shows() {
        with_bench(async |bench| {
            let (server, for_queries) = Server::clickhouse(HERE).await;
            let query = async |sql: &'static str| {
                http().post(format!("http://{for_queries}")).body(sql).send().await.unwrap().text().await.unwrap()
            };
            let output = |creates| json!({"type": "clickhouse", "address": server.address, "create-table": creates});
            let bystanders = Bystanders::start(bench, &output(false), true).await;
            until_equal("the output to fail", true, async || is_failing(bench)).await;

            bench.set_output(BAD, output(true));
            bench.deliver().await;
            until_health(bench, &OutputHealth::Delivering).await;
            let sources = "SELECT uniqExact(source) FROM gnmic_telemetry WHERE path LIKE '%in-octets'";
            assert_eq!(query(sources).await, format!("{DEVICES}\n"));

            assert_eq!(query("DROP TABLE gnmic_telemetry").await, "");
            until_equal("the output to fail", true, async || is_failing(bench)).await;
            holds_for(LONGEST_WAIT, "the failure", true, async || is_failing(bench)).await;
            bystanders.ignore_earlier();
            bench.shared().outputs.remove(BAD);
            bench.deliver().await;
            // Messages wait for the second that it takes to close, and may then overtake each other.
            for sink in bystanders.all() {
                sink.assert_complete(DEVICES).await;
            }
        });
    }

    #[test]
    fn a_closed_udp_port_too() {
        with_bench(async |bench| {
            let address = (HERE, free_port());
            let mut socket = Some(UdpSocket::bind(address).unwrap());
            let output = json!({"type": "udp", "address": format!("{HERE}:{}", address.1), "format": "proto"});
            let bystanders = Bystanders::start(bench, &output, true).await;
            let set_broken = |broken: bool| socket = (!broken).then(|| UdpSocket::bind(address).unwrap());
            break_and_mend(bench, &bystanders, &OutputHealth::Unknown, set_broken).await;
            let socket = socket.unwrap();
            socket.set_nonblocking(true).unwrap();
            until_equal("data at the sink", true, async || socket.recv(&mut [0; 100]).is_ok_and(|length| length > 0))
                .await;
        });
    }
}

#[test]
fn a_wrong_path_and_a_processor_that_drops_everything_are_named() {
    with_bench(async |bench| {
        let prometheus = Server::prometheus(HERE, "").await;
        let output = |path| json!({"type": "prometheus_write", "interval": "1s", "url": format!("http://{}/{path}", prometheus.address)});
        Bystanders::start(bench, &output("api/v1/push"), false).await;
        until_health(bench, &OutputHealth::Failing(OutputFault::SinkUnavailable(SinkFault::Status(404)))).await;

        let mut filtered = output("api/v1/write");
        filtered[Plugin::PROCESSORS] = json!(["net/p/jq"]);
        bench
            .shared()
            .processors
            .insert("net/p/jq".into(), Plugin::processor("event-jq", json!({"expression": "empty"})));
        bench.set_output(BAD, filtered);
        bench.deliver().await;
        until_health(bench, &OutputHealth::Failing(OutputFault::NothingWritten)).await;

        bench.set_output(BAD, output("api/v1/write"));
        bench.deliver().await;
        until_health(bench, &OutputHealth::Delivering).await;
        let series = prometheus.get("api/v1/query?query=count(a_in_octets)").await;
        assert_eq!(series["data"]["result"][0]["value"][1], DEVICES.to_string());
    });
}

#[test]
fn a_dead_remote_write_sink_crashes_a_bare_collector_and_not_ours() {
    with_bench(async |bench| {
        let url = format!("http://{HERE}:{}/api/v1/write", free_port());
        let metadata = json!({"include": true, "interval": "1s"});
        bench.set_output("net/p/out", json!({"type": "prometheus_write", "url": url, "metadata": metadata}));
        let firmware = Firmware { extra_leaves: 600, leaf_names: 600, ..Firmware::default() };
        let device = bench.devices.add_one(DeviceSpec { firmware, ..Devices::spec("d0") }).await;
        bench.want(&[device], settings());
        bench.apply_naively().await;
        bench.collector.exit().await;
        assert!(bench.collector.output().contains("inconsistent label cardinality"));

        bench.restart_collector();
        bench.until_reported("d0", None).await;
        holds_for(5, "the collector", true, async || bench.collector.is_running()).await;
    });
}

#[test]
fn editing_and_deleting_a_slow_remote_write_stops_no_other_output() {
    with_bench(async |bench| {
        let Destination { valve, mut output, _server } = Destination::start(PrometheusWrite).await;
        output["timeout"] = json!("5s");
        let bystanders = Bystanders::start(bench, &output, false).await;
        until_health(bench, &OutputHealth::Delivering).await;
        for round in 0..3 {
            output["headers"] = json!({"x-round": round.to_string()});
            bench.set_output(BAD, output.clone());
            bench.deliver().await;
            until_health(bench, &OutputHealth::Delivering).await;
        }
        valve.set(Flow::Slow);
        until_equal("the output to fail", true, async || is_failing(bench)).await;
        bench.shared().outputs.remove(BAD);
        bench.deliver().await;
        assert_eq!(bench.get("config/outputs").await.as_object().unwrap().len(), 1);
        bystanders.assert_complete_and_in_order().await;
    });
}

async fn until_restart_is_requested(bench: &mut Bench) {
    let reason = async || Some(bench.report()?.restart.clone()?.reason);
    until_equal("the request", Some(RestartReason::OutputStuck(BAD.into())), reason).await;
}

#[test]
fn a_stuck_tcp_output_is_never_closed_and_a_collector_that_closes_one_is_replaced() {
    with_bench(async |bench| {
        let Destination { valve, mut output, _server } = Destination::start(Tcp).await;
        let bystanders = Bystanders::start(bench, &output, true).await;
        valve.set(Flow::Stuck);
        until_health(bench, &OutputHealth::Failing(OutputFault::SinkTooSlow)).await;
        bench.deliver().await;

        // A new operator finds out from the collector that the output is stuck.
        bench.stop_pusher();
        bystanders.ignore_earlier();
        bench.shared().outputs.remove(BAD);
        bench.deliver().await;
        bystanders.assert_complete_and_in_order().await;

        output["address"] = json!(Sink::start(HERE).address);
        bench.set_output(BAD, output);
        bench.assign();
        until_restart_is_requested(bench).await;
        bystanders.assert_complete_and_in_order().await;

        // This is what a plain removal does.
        bench.stop_pusher();
        bench.shared().outputs.remove(BAD);
        bench.apply_naively().await;
        bench.assign();
        until_restart_is_requested(bench).await;
        let silence = bystanders.other_pipeline.received().values().map(|it| it.last_arrival.elapsed()).min();
        assert!(silence > Some(Duration::from_secs(10)), "gNMIc no longer deadlocks");
    });
}

#[test]
fn only_an_input_that_reads_proto_gets_through_to_a_tcp_output() {
    with_bench(async |bench| {
        let nats = Server::nats(HERE, "s3cret").await;
        let bus = |format| json!({"type": "nats", "address": nats.address, "username": "u", "password": "s3cret", "subject": format, "format": format});
        let sinks = [("event", Sink::start(HERE)), ("proto", Sink::start(HERE))];
        for (format, sink) in &sinks {
            bench.set_output(&format!("net/p/{format}"), bus(format));
            bench.set_output(&format!("net/{format}/out"), tcp_output(sink));
            let mut input = bus(format);
            input["outputs"] = json!([format!("net/{format}/out")]);
            bench
                .shared()
                .inputs
                .insert(format!("net/{format}/in").as_str().into(), serde_json::from_value(input).unwrap());
        }
        bench.subscribe("a", "/a").outputs = vec!["net/p/event".into(), "net/p/proto".into()];
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        sinks[1].1.assert_complete(1).await;
        let offered = |metrics: Metrics| metrics.sum(&["msg_sent_to_output_count", "net/event/out"]) > Some(2);
        until_equal("events at the output", true, async || offered(bench.metrics().await)).await;
        assert_eq!(sinks[0].1.received().len(), 0);
    });
}
