//! What the counters of each type of output mean. The labels are those of gNMIc v0.47.0's `pkg/outputs`.

use std::{collections::BTreeMap, time::Duration};

use fleet_model::output::WriteFailure;
use fleet_resources::output::OutputType;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutputCounts {
    /// The unit differs by type. For `prometheus` it is the number of series held, and `tcp` has none.
    pub written: u64,
    pub failures: BTreeMap<WriteFailure, u64>,
    /// How long the last request that succeeded took. Only `prometheus_write` tells.
    pub last_write: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Written,
    Failed,
    LastWrite,
}

/// The type that a family of metrics belongs to, what it counts, and the label that names the output.
pub fn classify(family: &str) -> Option<(OutputType, Meaning, &'static str)> {
    use Meaning::{Failed, LastWrite, Written};
    use OutputType::{Clickhouse, File, Jetstream, Kafka, Nats, Otlp, Prometheus, PrometheusWrite, Tcp};
    Some(match family.strip_prefix("gnmic_")? {
        "kafka_output_number_of_kafka_msgs_sent_success_total" => (Kafka, Written, "name"),
        "kafka_output_number_of_kafka_msgs_sent_fail_total" => (Kafka, Failed, "name"),
        "nats_output_number_of_nats_msgs_sent_success_total" => (Nats, Written, "publisher_id"),
        "nats_output_number_of_nats_msgs_sent_fail_total" => (Nats, Failed, "publisher_id"),
        "jetstream_output_number_of_jetstream_msgs_sent_success_total" => (Jetstream, Written, "publisher_id"),
        "jetstream_output_number_of_jetstream_msgs_sent_fail_total" => (Jetstream, Failed, "publisher_id"),
        "prometheus_write_output_number_of_prometheus_write_msgs_sent_success_total" => {
            (PrometheusWrite, Written, "name")
        }
        "prometheus_write_output_number_of_prometheus_write_msgs_sent_fail_total" => (PrometheusWrite, Failed, "name"),
        "prometheus_write_output_msg_send_duration_ns" => (PrometheusWrite, LastWrite, "name"),
        "otlp_output_number_of_sent_events_total" => (Otlp, Written, "output_name"),
        "otlp_output_number_of_failed_events_total" => (Otlp, Failed, "output_name"),
        "clickhouse_output_inserted_rows_total" => (Clickhouse, Written, "name"),
        // Its `failed_rows_total` rises only while it closes, and so tells of the version before an edit.
        "clickhouse_output_dropped_rows_total" => (Clickhouse, Failed, "name"),
        "tcp_output_errors_total" => (Tcp, Failed, "name"),
        "file_output_number_messages_writes_total" => (File, Written, "name"),
        "file_output_number_messages_writes_fail_total" => (File, Failed, "name"),
        "prometheus_output_number_of_prometheus_metrics_total" => (Prometheus, Written, "name"),
        _ => return None,
    })
}

/// NATS and JetStream add a worker's number to the name, except on what is counted outside a worker.
pub fn output_name<'a>(type_: OutputType, label: &'a str, reason: &str, subject: &str) -> &'a str {
    let is_plain = match (type_, reason) {
        (OutputType::Nats | OutputType::Jetstream, "") => subject.is_empty(),
        (OutputType::Nats, "publish_error") | (_, "timeout") => true,
        (OutputType::Nats | OutputType::Jetstream, _) => false,
        _ => true,
    };
    label.rsplit_once('-').filter(|_| !is_plain).map_or(label, |(name, _)| name)
}

pub fn failure(reason: &str) -> Option<WriteFailure> {
    if let Some(status) = reason.strip_prefix("status_code=") {
        return Some(status.parse().map_or(WriteFailure::Rejected, WriteFailure::Status));
    }
    Some(match reason {
        // With `split-events`, every sync response counts as a `marshal_error` (`output.go:265`).
        "" | "marshal_error" => return None,
        "client_failure" | "dial" => WriteFailure::NoConnection,
        "create_stream_error" | "jetstream_context_error" => WriteFailure::NoStream,
        "template_error" | "subject_name_error" => WriteFailure::Template,
        "timeout" | "enqueue_timeout" => WriteFailure::Timeout,
        "channel_full" | "drain_overflow" => WriteFailure::BufferFull,
        _ => WriteFailure::Rejected,
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(OutputType::Nats, "bus-1-0", "", "telemetry")]
    #[case(OutputType::Nats, "bus-1", "", "")]
    #[case(OutputType::Nats, "bus-1", "publish_error", "")]
    #[case(OutputType::Jetstream, "bus-1-0", "publish_error", "")]
    #[case(OutputType::Jetstream, "bus-1", "timeout", "")]
    #[case(OutputType::Kafka, "bus-1", "send_error", "")]
    fn a_name_that_ends_in_a_number_is_not_taken_for_a_worker(
        #[case] type_: OutputType,
        #[case] label: &str,
        #[case] reason: &str,
        #[case] subject: &str,
    ) {
        assert_eq!(output_name(type_, label, reason, subject), "bus-1");
    }
}
