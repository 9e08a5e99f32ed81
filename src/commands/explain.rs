//! `explain`: how one device or object is doing, why, and what to do.

use std::process::ExitCode;

use anyhow::Context;
use fleet_diagnostics::{Health, Line, ObjectExplanation, TargetExplanation};
use fleet_resources::{Kind, ObjectKey};
use fleet_watcher::Raw;
use k8s_openapi::jiff::Timestamp;

use super::{
    leader::{LeaderOptions, WithLeadership},
    live::KubeOptions,
    print::{Output, visible},
    report,
};

#[derive(clap::Args)]
pub struct Options {
    /// A Target's name, or its device's name or host, which may start with `namespace/` as in the data. Or one of
    /// pipeline, output, source, cluster and policy, and then a name
    target: String,
    /// The name of that Pipeline, Output, TargetSource, Cluster or TunnelTargetPolicy
    name: Option<String>,
    #[command(flatten)]
    kube: KubeOptions,
    #[command(flatten)]
    leader: LeaderOptions,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

fn kind(word: &str) -> Option<Kind> {
    let word = word.to_lowercase();
    match word.strip_suffix('s').unwrap_or(&word) {
        "target" => Some(Kind::Target),
        "pipeline" => Some(Kind::Pipeline),
        "output" => Some(Kind::Output),
        "source" | "targetsource" => Some(Kind::TargetSource),
        "cluster" => Some(Kind::Cluster),
        "policy" | "tunneltargetpolicy" => Some(Kind::TunnelTargetPolicy),
        _ => None,
    }
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    let (kind, wanted) = options.subject()?;
    let name = options.kube.take_namespace_from(&wanted);
    let is_well =
        if kind == Kind::Target { options.explain_target(name)? } else { options.explain_object(kind, name)? };
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Options {
    fn subject(&self) -> anyhow::Result<(Kind, String)> {
        if let Some(name) = &self.name {
            let kinds = "target, pipeline, output, source, cluster and policy";
            return Ok((
                kind(&self.target).with_context(|| format!("{:?} is none of {kinds}", self.target))?,
                name.clone(),
            ));
        }
        if let Some((prefix, name)) = self.target.split_once('/')
            && let Some(kind) = kind(prefix).filter(|kind| *kind != Kind::Target)
            && !self.is_namespace_with_targets(prefix)
        {
            return Ok((kind, name.to_owned()));
        }
        Ok((Kind::Target, self.target.clone()))
    }

    /// In `cluster/leaf1`, the first part may be a namespace that happens to be called like a kind.
    fn is_namespace_with_targets(&self, namespace: &str) -> bool {
        let targets = self.kube.connect_to(namespace).and_then(|session| session.list::<Raw>(Kind::Target, ""));
        targets.is_ok_and(|targets| !targets.is_empty())
    }

    fn explain_target(&self, wanted: &str) -> anyhow::Result<bool> {
        let session = self.kube.connect(false)?;
        let snapshot = session.snapshot()?;
        let key = fleet_diagnostics::find(&snapshot, &session.namespace.as_str().into(), wanted);
        let operator = self.leader.find(&session)?;
        let explanation = TargetExplanation::of(&snapshot, &key, &operator.live(&session, Some(&key.name)));
        operator.warn_unless_current();
        self.output.print(&WithLeadership { content: &explanation, operator: &operator }, || {
            report::lines(&[vec![title(&key)], explanation.lines(Timestamp::now())].concat())
        })?;
        Ok(explanation.is_delivering())
    }

    fn explain_object(&self, kind: Kind, name: &str) -> anyhow::Result<bool> {
        let session = self.kube.connect(false)?;
        let snapshot = session.snapshot()?;
        let key = ObjectKey::new(kind, session.namespace.as_str(), name);
        let operator = self.leader.find(&session)?;
        let Some(explanation) = ObjectExplanation::of(&snapshot, &key, &operator.live(&session, None)) else {
            eprintln!("There is no {}.", visible(&key.to_string()));
            return Ok(false);
        };
        operator.warn_unless_current();
        self.output.print(&WithLeadership { content: &explanation, operator: &operator }, || {
            let now = Timestamp::now();
            let totals = explanation.totals.map(|totals| Line::new("Devices", totals.to_string()));
            let lines =
                [vec![title(&key)], explanation.conclusion(now), Vec::from_iter(totals), explanation.details(now)];
            report::lines(&lines.concat()) + &report::faults(&explanation.faults, false, now)
        })?;
        Ok(explanation.node.health >= Health::Healthy)
    }
}

fn title(ObjectKey { kind, namespace, name }: &ObjectKey) -> Line {
    let label = if *kind == Kind::TunnelTargetPolicy { "Policy" } else { kind.as_str() };
    Line::new(label, format!("{namespace}/{name}"))
}
