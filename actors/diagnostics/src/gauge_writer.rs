//! Writes a large family of gauges straight to Prometheus's text format.
//!
//! The client library needs the whole family in memory first, at 700 bytes a series, which would set the operator's peak.

use std::{borrow::Cow, fmt::Write};

pub struct GaugeWriter<'a> {
    name: String,
    /// It is written with the first series, so that an empty family leaves no trace.
    header: Option<String>,
    text: &'a mut String,
}

impl<'a> GaugeWriter<'a> {
    pub fn new(name: &str, help: &str, text: &'a mut String) -> Self {
        let name = format!("gnmic_operator_{name}");
        Self { header: Some(format!("# HELP {name} {help}\n# TYPE {name} gauge\n")), name, text }
    }

    pub fn write<'b>(&mut self, labels: impl Iterator<Item = (&'b str, &'b str)>, value: u64) {
        self.text.extend(self.header.take());
        self.text.extend([&*self.name, "{"]);
        for (index, (name, value)) in labels.enumerate() {
            self.text.extend([if index == 0 { "" } else { "," }, name, "=\"", &escape(value), "\""]);
        }
        // Writing to a String cannot fail.
        let _ = writeln!(self.text, "}} {value}");
    }
}

fn escape(value: &str) -> Cow<'_, str> {
    if !value.contains(['\\', '"', '\n']) {
        return value.into();
    }
    value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").into()
}

#[cfg(test)]
mod tests {
    use prometheus::{IntGaugeVec, Opts, TextEncoder, core::Collector};

    use super::*;

    #[test]
    fn the_text_is_what_the_client_library_writes() {
        let site = "a\\\"b\n\té";
        let gauges = IntGaugeVec::new(Opts::new("gnmic_operator_x", "Help."), &["a", "b"]).unwrap();
        gauges.with_label_values(&["1", site]).set(7);
        let mut text = String::new();
        GaugeWriter::new("x", "Help.", &mut text).write([("a", "1"), ("b", site)].into_iter(), 7);
        assert_eq!(text, TextEncoder::new().encode_to_string(&gauges.collect()).unwrap());
    }
}
