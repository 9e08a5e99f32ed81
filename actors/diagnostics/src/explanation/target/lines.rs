//! A Target's explanation as lines.

use fleet_model::health::TargetState;
use fleet_resources::{Kind, pipeline::OutputStatus, target::HistoryEntry};
use k8s_openapi::jiff::Timestamp;

use super::{PipelinePart, Stream, TargetExplanation};
use crate::{
    Line, Link, Query,
    time::{clock, span},
    totals::word,
};

impl TargetExplanation {
    /// The verdict, its cause and the next step are first. The rest is in the order in which the data would flow.
    pub fn lines(&self, now: Timestamp) -> Vec<Line> {
        let mut lines = self.conclusion(now);
        lines.extend(self.origin());
        for part in &self.pipelines {
            lines.extend(self.pipeline(part));
        }
        for miss in &self.near_misses {
            let text = format!("Pipeline {} needs {}", miss.pipeline, miss.unmet.join(" and "));
            lines.push(Line::new("Nearly", text).to(self.link(Kind::Pipeline, &miss.pipeline)));
        }
        for state in self.clusters.values() {
            let text = format!("{}, connection {}", state.pod, state.connection_state.as_deref().unwrap_or("none"));
            lines.push(Line::new("Pod", text).to(Link::pod(&self.namespace, &state.pod)));
        }
        lines.extend(self.live_figures_missing.as_ref().map(|why| Line::new("Live figures", format!("none: {why}"))));
        lines.extend(history(&self.history, now));
        lines
    }

    fn link(&self, kind: Kind, name: &str) -> Link {
        Link::object(kind, &self.namespace, name)
    }

    fn conclusion(&self, now: Timestamp) -> Vec<Line> {
        // A Subscription has no page of its own.
        let culprit = self.culprit.as_ref().filter(|(kind, _)| *kind != Kind::Subscription);
        let link = culprit.map(|(kind, name)| self.link(*kind, name));
        let mut lines = vec![Line { link, ..Line::new("Verdict", &self.verdict) }];
        lines.extend(self.detail.as_deref().map(|detail| Line::new("Cause", detail)));
        lines.extend(self.next_step.as_ref().map(|step| Line::new("Next", step)));
        lines.extend(self.similar.iter().map(|name| Line::new("Similar", &**name).to(self.link(Kind::Target, name))));
        if let (Some(state), Some(since)) = (self.state, self.since) {
            lines.push(Line::new(
                "State",
                format!("{} since {}, for {}", word(state), clock(since, now), span(since, now)),
            ));
        }
        if let Some(suspension) = &self.suspension {
            let end = suspension.until.as_ref().map(|until| clock(until.0, now));
            let text = match (self.state == Some(TargetState::Suspended), end) {
                (true, Some(end)) => format!("until {end}"),
                (true, None) => "without an end".to_owned(),
                (false, Some(end)) if suspension.has_ended(now) => {
                    format!("ended at {end}, so spec.suspend does not count")
                }
                (false, _) => "not in effect, since spec.suspend is not set".to_owned(),
            };
            let reason = suspension.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            lines.push(Line::new("Suspension", text + &reason));
        }
        lines
    }

    fn origin(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        if let Some(source) = &self.source {
            let name = self.inventory_name.as_ref().map(|name| format!(", as \"{name}\"")).unwrap_or_default();
            lines.push(Line::new("Source", format!("{source}{name}")).to(self.link(Kind::TargetSource, source)));
        } else if self.state.is_some() {
            lines.push(Line::new("Source", "none; it was made by hand"));
        }
        if let Some(rejection) = self.rejection.as_ref().filter(|_| self.state != Some(TargetState::Rejected)) {
            lines.push(Line::new("Rejected", format!("the inventory now gives no usable device: {rejection}")));
        }
        lines.extend(self.address.as_ref().map(|address| Line::new("Address", address)));
        lines.extend(self.profile.as_ref().map(|profile| Line::new("Profile", profile)));
        for (index, (key, value)) in self.labels.iter().enumerate() {
            let label = format!("{key}={value}");
            // A search finds a label by the inventory's spelling too, but takes a space for the end of a word.
            let query = Query { search: label.clone(), ..Query::in_namespace(&self.namespace) };
            let link = (!label.contains(char::is_whitespace)).then_some(Link::Devices(query));
            lines.push(Line { link, ..Line::new(if index == 0 { "Labels" } else { "" }, label) });
        }
        lines
    }

    fn pipeline(&self, part: &PipelinePart) -> Vec<Line> {
        let state = match part.state {
            _ if !part.enabled => "not enabled".to_owned(),
            _ if part.streams.is_empty() => "no streams".to_owned(),
            state => state.map(word).unwrap_or_default(),
        };
        let title = format!("{} on Cluster {}: {state}", part.name, part.cluster);
        let mut lines = vec![Line::new("Pipeline", title).to(self.link(Kind::Pipeline, &part.name))];
        for (name, Stream { state, message, rate }) in &part.streams {
            let rate = rate.map(|rate| format!(", {rate}")).unwrap_or_default();
            let own_message = message.as_ref().filter(|message| Some(*message) != self.detail.as_ref());
            let why = own_message.map(|message| format!(": {message}")).unwrap_or_default();
            lines.push(Line::new("  Stream", format!("{name}: {state}{rate}{why}")));
        }
        for OutputStatus { name, state, message, .. } in part.output_states.iter().filter(|_| !part.streams.is_empty())
        {
            let why = message.as_ref().map(|message| format!(", {message}")).unwrap_or_default();
            lines.push(Line::new("  Output", format!("{name}: {state}{why}")).to(self.link(Kind::Output, name)));
        }
        lines
    }
}

fn history(entries: &[HistoryEntry], now: Timestamp) -> Vec<Line> {
    let ends = [now].into_iter().chain(entries.iter().map(|entry| entry.since.0));
    let lines = entries.iter().zip(ends).enumerate().map(|(index, (entry, end))| {
        let HistoryEntry { since, state, cause, pod } = entry;
        let cause = cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
        let pod = pod.as_ref().map(|pod| format!(" on {pod}")).unwrap_or_default();
        let start = since.0.strftime("%Y-%m-%d %H:%M:%S UTC");
        let text = format!("{start}: {state}{cause} for {}{pod}", span(since.0, end));
        Line::new(if index == 0 { "History" } else { "" }, text)
    });
    lines.collect()
}
