//! Counts one path's first answer, and comes to a verdict. No I/O.

use fleet_gnmi::{Decimal, SubscribeResponse, TypedValue, Value};
use fleet_model::{
    config::Settings,
    health::{Cause, Fault},
};
use prost::Message;

use crate::{Failure, PathReport, PathRequest, Sample, Verdict, report::shown, request::full_path};

const COLLECTORS_LIMIT: usize = 4 << 20;
/// A table that grows by a third would reach the limit from here.
const NEAR_THE_LIMIT: usize = 3 << 20;
const SAMPLES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    BeforeSync,
    /// The device has said that it is in sync, before any value. Some send their first sample only then.
    AwaitingSample,
    /// The first part of such a sample has come. Nothing marks its end.
    Sampled,
    Complete,
}

pub struct Tally {
    is_periodic: bool,
    progress: Progress,
    values: usize,
    bytes: usize,
    largest_message: usize,
    samples: Vec<Sample>,
}

impl Tally {
    pub fn new(is_periodic: bool) -> Self {
        Self {
            is_periodic,
            progress: Progress::BeforeSync,
            values: 0,
            bytes: 0,
            largest_message: 0,
            samples: Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.progress, Progress::Sampled | Progress::Complete)
    }

    pub fn add(&mut self, response: &SubscribeResponse) {
        if let Some(notification) = &response.update {
            let size = response.encoded_len();
            self.bytes += size;
            self.largest_message = self.largest_message.max(size);
            for update in &notification.updates {
                let value = TypedValue::decode(update.value.clone()).unwrap_or_default();
                self.values += leaves(&value);
                if self.samples.len() < SAMPLES {
                    let path = full_path(notification.prefix.as_ref(), update.path.as_ref());
                    self.samples.push(Sample { path, value: text(&value) });
                }
            }
        }
        self.progress = match self.progress {
            Progress::BeforeSync if !response.sync_response => Progress::BeforeSync,
            Progress::BeforeSync if self.values == 0 && self.is_periodic => Progress::AwaitingSample,
            Progress::BeforeSync => Progress::Complete,
            Progress::AwaitingSample if self.values > 0 => Progress::Sampled,
            unchanged => unchanged,
        };
    }

    pub fn into_report(self, request: &PathRequest, fault: Option<Fault>, settings: &Settings) -> PathReport {
        let size = format!("a message has {} KiB, and the collector takes 4096", self.largest_message >> 10);
        let too_large = (self.largest_message > COLLECTORS_LIMIT).then(|| Fault::new(Cause::MessageTooLarge, &size));
        let fault = too_large.or(fault);
        let verdict = self.verdict(fault.as_ref());
        let no_data = || (verdict != Verdict::Delivers).then(|| Fault::new(Cause::NoData, "no value came"));
        let without_secrets =
            |Sample { path, value }| Sample { path: shown(&path, settings), value: shown(&value, settings) };
        PathReport {
            subscription: request.subscription.clone(),
            path: request.path.clone(),
            encoding: request.encoding.clone(),
            verdict,
            complete: self.progress == Progress::Complete,
            values: self.values,
            bytes: self.bytes,
            largest_message_bytes: self.largest_message,
            samples: self.samples.into_iter().map(without_secrets).collect(),
            warning: (NEAR_THE_LIMIT..=COLLECTORS_LIMIT).contains(&self.largest_message).then_some(size),
            failure: fault.or_else(no_data).map(|fault| Failure::new(&fault, settings)),
        }
    }

    fn verdict(&self, fault: Option<&Fault>) -> Verdict {
        match fault {
            Some(fault) if fault.cause == Cause::MessageTooLarge => Verdict::TooLarge,
            Some(_) => Verdict::Refused,
            None if self.values > 0 => Verdict::Delivers,
            None if self.progress == Progress::BeforeSync => Verdict::Silent,
            None => Verdict::Empty,
        }
    }
}

/// The collector makes a value of each leaf of a JSON tree.
fn leaves(value: &TypedValue) -> usize {
    fn of_tree(tree: &serde_json::Value) -> usize {
        match tree {
            serde_json::Value::Object(fields) => fields.values().map(of_tree).sum(),
            serde_json::Value::Array(items) => items.iter().map(of_tree).sum(),
            _ => 1,
        }
    }
    match &value.value {
        Some(Value::Json(json) | Value::JsonIetf(json)) => {
            serde_json::from_slice(json).map_or(1, |tree| of_tree(&tree))
        }
        _ => 1,
    }
}

fn text(value: &TypedValue) -> String {
    let Some(value) = &value.value else { return String::new() };
    match value {
        Value::Text(text) | Value::Ascii(text) => text.clone(),
        Value::Signed(number) => number.to_string(),
        Value::Unsigned(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Double(number) => number.to_string(),
        Value::Decimal(Decimal { digits, precision }) => format!("{digits}e-{precision}"),
        Value::Boolean(truth) => truth.to_string(),
        Value::LeafList(list) => format!("[{}]", list.elements.iter().map(text).collect::<Vec<_>>().join(", ")),
        Value::Json(json) | Value::JsonIetf(json) => String::from_utf8_lossy(json).into_owned(),
        Value::Bytes(bytes) | Value::Any(bytes) | Value::Proto(bytes) => format!("({} bytes)", bytes.len()),
    }
}

#[cfg(test)]
mod tests {
    use fleet_gnmi::{Notification, Update};
    use fleet_model::config::Subscription;
    use rstest::rstest;

    use super::*;
    use crate::path_requests;

    /// Each answer is `sync` or a JSON value.
    fn report(is_periodic: bool, answers: &[&str]) -> PathReport {
        let mut tally = Tally::new(is_periodic);
        for &answer in answers {
            assert!(!tally.is_done(), "before {answer}");
            let value = TypedValue { value: Some(Value::JsonIetf(answer.to_owned().into())) };
            let updates = vec![Update { path: None, value: value.encode_to_vec().into() }];
            let update = (answer != "sync").then(|| Notification { updates, ..Notification::default() });
            tally.add(&SubscribeResponse { sync_response: update.is_none(), update });
        }
        let subscription = Subscription { paths: vec!["/a".into()], ..Subscription::default() };
        let settings = Settings { password: "hunter2".to_owned().into(), ..Settings::default() };
        tally.into_report(&path_requests(&subscription, "JSON").unwrap()[0], None, &settings)
    }

    #[rstest]
    #[case::whole(true, &[r#"{"a": 1, "b": [{"c": 2}, {"c": 3}]}"#, "4", "sync"], Verdict::Delivers, 4, true)]
    #[case::sample_after_sync(true, &["sync", "1"], Verdict::Delivers, 1, false)]
    #[case::never_in_sync(true, &["1", "2"], Verdict::Delivers, 2, false)]
    #[case::no_sample(true, &["sync"], Verdict::Empty, 0, false)]
    #[case::empty_tree(false, &["{}", "sync"], Verdict::Empty, 0, true)]
    #[case::nothing(true, &[], Verdict::Silent, 0, false)]
    fn only_values_count_as_delivery(
        #[case] is_periodic: bool,
        #[case] answers: &[&str],
        #[case] verdict: Verdict,
        #[case] values: usize,
        #[case] complete: bool,
    ) {
        let report = report(is_periodic, answers);
        assert_eq!((report.verdict, report.values, report.complete), (verdict, values, complete));
    }

    #[test]
    fn a_sample_does_not_show_the_password() {
        assert_eq!(report(true, &[r#"{"password": "hunter2"}"#]).samples[0].value, r#"{"password": "****"}"#);
    }
}
