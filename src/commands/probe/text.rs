//! A probe's findings for people.

use std::collections::BTreeSet;

use fleet_diagnostics::advice_for_cause;
use fleet_probe::{DeviceReport, Failure, PathReport};
use fleet_resources::text::summarize;

use super::summary::Group;
use crate::commands::print::{table, visible};

/// A router has hundreds of models. The JSON has them all.
const MODELS_SHOWN: usize = 10;
const TARGETS_SHOWN: usize = 3;

pub fn of_device(device: &DeviceReport) -> String {
    let mut lines = vec![("Target", format!("{} at {}", device.target, device.address))];
    if let Some(capabilities) = &device.capabilities {
        lines.extend([
            ("gNMI", capabilities.version.clone()),
            ("Encodings", capabilities.encodings.join(", ")),
            ("Models", summarize(capabilities.models.iter(), MODELS_SHOWN, ", ")),
        ]);
    }
    let mut paragraphs = vec![lines];
    paragraphs.extend(device.paths.iter().map(of_path));
    paragraphs.extend(device.failure.as_ref().map(of_failure));
    let paragraph = |lines: Vec<(&str, String)>| -> String {
        lines.iter().map(|(label, text)| format!("{label:12}{}", visible(text)) + "\n").collect()
    };
    paragraphs.into_iter().map(paragraph).collect::<Vec<_>>().join("\n")
}

fn of_path(report: &PathReport) -> Vec<(&'static str, String)> {
    let PathReport { path, subscription, verdict, values, bytes, encoding, .. } = report;
    let at_least = if report.complete { "" } else { "at least " };
    let plural = if *values == 1 { "" } else { "s" };
    let amount = format!(": {at_least}{values} value{plural} in {bytes} bytes of {encoding}");
    let mut lines = vec![
        (
            "Path",
            if subscription.is_empty() { path.clone() } else { format!("{path}, of Subscription {subscription}") },
        ),
        ("Verdict", format!("{verdict}{}", if *values > 0 { &amount } else { "" })),
    ];
    lines.extend(report.samples.iter().map(|sample| ("Value", format!("{} = {}", sample.path, sample.value))));
    lines.extend(report.warning.clone().map(|warning| ("Warning", warning)));
    lines.extend(report.failure.iter().flat_map(of_failure));
    lines
}

fn of_failure(Failure { cause, message }: &Failure) -> Vec<(&'static str, String)> {
    vec![("Problem", format!("{cause}: {message}")), ("Advice", advice_for_cause(*cause).to_owned())]
}

pub fn of_groups(groups: &[Group], not_probed: &[String]) -> String {
    let row = |group: &Group| {
        let Group { subscription, path, verdict, targets, message, .. } = group;
        let or_dash = |text: &str| if text.is_empty() { "-" } else { text }.to_owned();
        [
            or_dash(subscription),
            or_dash(path),
            verdict.clone(),
            summarize(targets.iter(), TARGETS_SHOWN, ", "),
            message.clone(),
        ]
    };
    let causes: BTreeSet<_> = groups.iter().filter_map(|group| group.cause).collect();
    let mut notes: Vec<_> = causes.into_iter().map(|cause| format!("{cause}: {}\n", advice_for_cause(cause))).collect();
    if !not_probed.is_empty() {
        let targets = summarize(not_probed.iter(), TARGETS_SHOWN, ", ");
        notes.push(format!("It stopped at the refused login, and did not probe {targets}.\n"));
    }
    let gap = if notes.is_empty() { "" } else { "\n" };
    table(["SUBSCRIPTION", "PATH", "VERDICT", "TARGETS", "MESSAGE"], groups.iter().map(row)) + gap + &notes.concat()
}
