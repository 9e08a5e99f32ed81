//! Finds the problems of Outputs in a Pipeline's conditions.
//!
//! Status has no field for them. They are published only in a condition's message, as sentences that start with
//! the Output's kind and quoted name. This is the one place that reads that format, and its test ties it to the
//! Resolver that writes it.

use fleet_resources::Kind;

pub struct OutputProblem {
    pub output: String,
    /// The whole sentence, including the Output's name.
    pub text: String,
}

pub fn in_message(message: &str) -> impl Iterator<Item = OutputProblem> {
    message.split("; ").filter_map(|sentence| {
        let quoted = sentence.strip_prefix(Kind::Output.as_str())?.strip_prefix(" \"")?;
        let (output, _) = quoted.split_once('"')?;
        Some(OutputProblem { output: output.to_owned(), text: sentence.to_owned() })
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleet_model::{PluginKey, cluster::PipelineFeedback, health::PluginFault};
    use fleet_pipeline::{Environment, Resolution};
    use fleet_resources::ObjectKey;
    use fleet_watcher::Snapshot;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_output_that_a_resolver_complains_of_is_found() {
        let mut snapshot = Snapshot::offline();
        for (kind, name, spec) in [
            (Kind::Cluster, "c", json!({"image": "gnmic"})),
            (Kind::Output, "refused", json!({"type": "prometheus"})),
            (Kind::Output, "invalid", json!({"type": "prometheus", "config": {"listen": "nowhere"}})),
        ] {
            let object = json!({"metadata": {"name": name}, "spec": spec});
            snapshot.insert(&ObjectKey::new(kind, "net", name), &serde_json::from_str(&object.to_string()).unwrap());
        }
        let spec =
            json!({"clusterRef": "c", "enabled": true, "outputs": {"outputRefs": ["refused", "invalid", "missing"]}});
        let spec = serde_json::from_value(spec).unwrap();
        let environment = Arc::new(Environment { cluster_domain: "local".into(), go_defaults: false });
        let resolution = Resolution::new("net".into(), "p".into(), spec, environment, &snapshot);
        let mut feedback = PipelineFeedback::default();
        feedback.plugin_faults.insert(PluginKey::new("net", "p", "refused"), PluginFault::Crashed);

        let conditions = resolution.status(1, &feedback).conditions;
        let problems = conditions.iter().flat_map(|condition| in_message(&condition.message));
        let mut outputs: Vec<_> = problems.map(|problem| problem.output).collect();
        outputs.sort();
        assert_eq!(outputs, ["invalid", "missing", "refused"]);
    }
}
