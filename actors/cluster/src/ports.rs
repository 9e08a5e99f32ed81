//! Gives each Prometheus Output of a Cluster a port in the pods and a name for its Service.

use std::collections::BTreeSet;

use fleet_pipeline::Scrape;
use fleet_resources::Name;
use fleet_watcher::Namespace;

use crate::names;

/// The Go operator's range and hash, so that an Output keeps its port under either operator.
const FIRST_PORT: u16 = 9804;
const SLOTS: u16 = 1009;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub pipeline: Name,
    pub scrape: Scrape,
    pub service: String,
    /// `None` if all ports are taken.
    pub port: Option<u16>,
}

/// Existing Services are the record of who has which port and name, so that neither changes under
/// a running Output when another arrives or the operator restarts.
pub fn assign(
    cluster: &str,
    mut scrapes: Vec<(Name, Scrape)>,
    reserved: BTreeSet<u16>,
    namespace: &Namespace,
) -> Vec<Endpoint> {
    scrapes.sort_by(|(_, left), (_, right)| left.key.cmp(&right.key));
    scrapes.dedup_by(|(_, left), (_, right)| left.key == right.key);
    let labels = |pipeline: &str, scrape: &Scrape| [pipeline, &scrape.output].map(names::label_value);
    let all: BTreeSet<_> = scrapes.iter().map(|(pipeline, scrape)| labels(pipeline, scrape)).collect();
    let (mut named, mut endpoints, mut current) = (BTreeSet::new(), Vec::new(), Vec::new());
    for (pipeline, scrape) in scrapes {
        // Labels that name no Output at all were edited by hand, and are put back.
        let is_anothers = |name: &str| {
            let found = |label| Some(namespace.services.get(name)?.meta.labels.get(label)?.to_owned());
            let found = [names::PIPELINE_LABEL, names::OUTPUT_LABEL].map(|label| found(label).unwrap_or_default());
            found != labels(&pipeline, &scrape)
                && all.contains(&found)
                && plain_name(cluster, &found).as_deref() == Some(name)
        };
        // Pipeline `a-b` with Output `c` has the same plain name as Pipeline `a` with Output `b-c`.
        let (plain, unique) = names::scrape_service(cluster, &pipeline, &scrape.output);
        let plain = plain.filter(|plain| {
            !namespace.services.contains_key(unique.as_str()) && !is_anothers(plain) && named.insert(plain.clone())
        });
        let service = plain.unwrap_or(unique);
        let live =
            namespace.services.get(service.as_str()).and_then(|service| service.meta.annotations.get(PORT_RECORD));
        current.push(live.and_then(|port| port.parse::<u16>().ok()));
        endpoints.push(Endpoint { pipeline, scrape, service, port: None });
    }

    let mut taken = reserved;
    let mut grant = |choices: &dyn Fn(&Scrape, Option<u16>) -> Vec<u16>| {
        for (endpoint, current) in endpoints.iter_mut().zip(&current).filter(|(endpoint, _)| endpoint.port.is_none()) {
            endpoint.port = choices(&endpoint.scrape, *current).into_iter().find(|port| taken.insert(*port));
        }
    };
    let in_range = |port: &u16| (FIRST_PORT..FIRST_PORT + SLOTS).contains(port);
    grant(&|scrape, current| {
        Vec::from_iter(current.filter(|port| scrape.listen.map_or(in_range(port), |listen| listen == *port)))
    });
    grant(&|scrape, _| Vec::from_iter(scrape.listen));
    grant(&|_, current| Vec::from_iter(current.filter(in_range)));
    grant(&|scrape, _| probe_order(&scrape.key).collect());
    endpoints
}

fn plain_name(cluster: &str, [pipeline, output]: &[String; 2]) -> Option<String> {
    names::scrape_service(cluster, pipeline, output).0
}

/// The annotation in which a Service records its port. Its spec would do, but is edited by hand.
pub const PORT_RECORD: &str = "operator.gnmic.dev/port";

fn probe_order(key: &str) -> impl Iterator<Item = u16> {
    let slots = u32::from(SLOTS);
    let (start, step) = (fnv32(key) % slots, fnv32(&format!("step:{key}")) % (slots - 1) + 1);
    (0..slots)
        .filter_map(move |attempt| u16::try_from((start + attempt * step) % slots).ok())
        .map(|slot| FIRST_PORT + slot)
}

fn fnv32(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use fleet_resources::{Kind, ObjectKey, output::OutputService};
    use fleet_watcher::Snapshot;
    use serde_json::json;

    use super::*;

    fn scrape(pipeline: &str, output: &str, listen: Option<u16>) -> (Name, Scrape) {
        let key = format!("net/{pipeline}/{output}").into();
        (
            pipeline.into(),
            Scrape { key, output: output.into(), listen, path: "/metrics".into(), service: OutputService::default() },
        )
    }

    /// Assigns, and creates the Services as the Cluster would.
    fn assigned(snapshot: &mut Snapshot, scrapes: &[(Name, Scrape)]) -> Vec<(String, u16)> {
        let endpoints = assign("c", scrapes.to_vec(), [7890].into(), snapshot.namespace("net"));
        for Endpoint { pipeline, scrape, service, port } in &endpoints {
            let labels = json!({names::PIPELINE_LABEL: pipeline, names::OUTPUT_LABEL: scrape.output});
            let raw = json!({"metadata": {"name": service, "labels": labels, "annotations": {PORT_RECORD: port.unwrap().to_string()}}});
            snapshot.insert(
                &ObjectKey::new(Kind::Service, "net", service.as_str()),
                &serde_json::from_str(&raw.to_string()).unwrap(),
            );
        }
        endpoints.into_iter().map(|endpoint| (endpoint.service, endpoint.port.unwrap())).collect()
    }

    fn ports(snapshot: &mut Snapshot, scrapes: &[(Name, Scrape)]) -> Vec<u16> {
        assigned(snapshot, scrapes).into_iter().map(|(_, port)| port).collect()
    }

    #[test]
    fn ports_are_the_go_operators() {
        let scrapes = ["core", "p2", "p68"].map(|pipeline| scrape(pipeline, "prom", None));
        assert_eq!(ports(&mut Snapshot::offline(), &scrapes), [10338, 9888, 10727]);
    }

    #[test]
    fn a_newcomer_takes_neither_the_port_nor_the_name_of_a_running_output() {
        let mut snapshot = Snapshot::offline();
        let (running, newcomer) = (scrape("p68", "prom", None), scrape("p2", "prom", Some(9888)));
        assert_eq!(ports(&mut snapshot, std::slice::from_ref(&running)), [9888]);
        assert_eq!(ports(&mut snapshot, &[newcomer, running])[1], 9888);

        assigned(&mut snapshot, &[scrape("a", "b-c", None)]);
        let both = assigned(&mut snapshot, &[scrape("a-b", "c", None), scrape("a", "b-c", None)]);
        assert!(both[0].0.starts_with("gnmic-c-prom-a-b-c-"), "{both:?}");
        assert_eq!(both[1].0, "gnmic-c-prom-a-b-c");
    }

    #[test]
    fn a_requested_port_goes_to_one_output_and_never_displaces_the_api() {
        let scrapes =
            [scrape("a", "prom", Some(9000)), scrape("core", "prom", Some(9000)), scrape("p2", "prom", Some(7890))];
        assert_eq!(ports(&mut Snapshot::offline(), &scrapes), [9000, 10338, 9888]);
    }
}
