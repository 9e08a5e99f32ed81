//! `targets`: lists devices.

use std::process::ExitCode;

use anyhow::anyhow;
use fleet_diagnostics::{Device, FaultGroup, Fleet, Order, Query, Reason, Totals, span};
use fleet_model::health::TargetState;
use fleet_resources::{target::Suspension, text::clip};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{
    leader::{LeaderOptions, WithLeadership},
    live::KubeOptions,
    print::{Output, table, visible},
};

const DETAIL_BYTES: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// flowing, partial, silent, suspended, unselected or rejected, separated by commas; or unhealthy for all faults
    #[arg(long)]
    state: Option<String>,
    /// A cause, such as LoginRefused
    #[arg(long)]
    cause: Option<String>,
    /// The devices of this Pipeline, judged by its streams alone
    #[arg(long)]
    pipeline: Option<String>,
    /// The devices of this Cluster
    #[arg(long)]
    cluster: Option<String>,
    /// The devices of this collector pod
    #[arg(long)]
    pod: Option<String>,
    /// The devices of this TargetSource
    #[arg(long)]
    source: Option<String>,
    /// The Targets with these labels, written as for kubectl
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Words to find in names, addresses, labels and errors
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// state, name, or since for the latest change first
    #[arg(long, default_value = "state", value_name = "ORDER")]
    sort: Order,
    #[command(flatten)]
    kube: KubeOptions,
    /// List every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    leader: LeaderOptions,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

#[derive(Serialize)]
struct Listing<'a> {
    totals: Totals,
    devices: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    namespace: &'a str,
    name: &'a str,
    inventory_name: Option<&'a str>,
    state: TargetState,
    since: Option<Timestamp>,
    cause: Option<&'a str>,
    detail: Option<&'a str>,
    address: Option<&'a str>,
    source: Option<&'a str>,
    pods: Vec<&'a str>,
    suspension: Option<&'a Suspension>,
}

pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    let session = options.kube.connect(options.all_namespaces)?;
    let query = Query {
        namespace: session.namespace.clone(),
        state: options.state.unwrap_or_default(),
        cause: options.cause.unwrap_or_default(),
        pipeline: options.pipeline.unwrap_or_default(),
        cluster: options.cluster.unwrap_or_default(),
        pod: options.pod.unwrap_or_default(),
        source: options.source.unwrap_or_default(),
        selector: options.selector.unwrap_or_default(),
        search: options.search.unwrap_or_default(),
    };
    let snapshot = session.snapshot()?;
    let mut devices = query.run(&snapshot).map_err(|error| anyhow!("--{error}"))?;
    options.sort.sort(&mut devices);
    let operator = options.leader.find(&session)?;
    operator.warn_unless_current();
    let listing = Listing { totals: Totals::of(&devices), devices: devices.iter().map(Row::of).collect() };
    options.output.print(&WithLeadership { content: &listing, operator: &operator }, || {
        let rows = listing.devices.iter().map(|row| row.cells(options.all_namespaces, Timestamp::now()));
        table(["NAME", "STATE", "FOR", "ADDRESS", "POD", "CAUSE", "DETAIL"], rows)
    })?;
    if devices.is_empty() {
        explain_no_match(&Fleet::of(&snapshot, None), &query);
    }
    Ok(if devices.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A cause that is misspelt must not look like one that no device has.
fn explain_no_match(fleet: &Fleet<'_>, query: &Query) {
    eprintln!("No device matches, of {}", Totals::of(&fleet.devices));
    let groups = FaultGroup::all(&fleet.devices, query);
    if !query.cause.is_empty() && !groups.is_empty() {
        let causes: std::collections::BTreeSet<_> = groups.iter().map(|group| group.cause.as_str()).collect();
        eprintln!("The causes here are {}", visible(&Vec::from_iter(causes).join(", ")));
    }
}

impl<'a> Row<'a> {
    fn of(device: &'a Device<'a>) -> Self {
        Self {
            namespace: device.namespace,
            name: &device.name,
            inventory_name: device.inventory_name(),
            state: device.verdict.state,
            since: device.since(),
            cause: device.verdict.reason.as_ref().map(Reason::as_str),
            detail: device.verdict.detail.as_deref(),
            address: device.spec().map(|spec| spec.address.as_str()),
            source: device.source.map(|source| &**source),
            pods: device.pods(),
            suspension: device.spec().filter(|spec| spec.suspend).and_then(|spec| spec.suspension.as_deref()),
        }
    }

    fn cells(&self, with_namespace: bool, now: Timestamp) -> [String; 7] {
        let suspension = self.suspension.map(|Suspension { reason, until }| {
            let until = until.as_ref().map(|until| format!("until {}", fleet_diagnostics::clock(until.0, now)));
            until.iter().chain(reason).cloned().collect::<Vec<_>>().join(": ")
        });
        [
            if with_namespace { format!("{}/{}", self.namespace, self.name) } else { self.name.to_owned() },
            self.state.to_string(),
            self.since.map(|since| span(since, now)).unwrap_or_default(),
            self.address.unwrap_or_default().to_owned(),
            self.pods.join(","),
            self.cause.unwrap_or_default().to_owned(),
            clip(self.detail.or(suspension.as_deref()).unwrap_or_default(), DETAIL_BYTES),
        ]
    }
}
