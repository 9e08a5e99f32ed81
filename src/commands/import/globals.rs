//! The Cluster, and what becomes of the settings that have no field in a manifest.

use anyhow::Result;
use fleet_resources::Kind;
use serde_json::json;

use super::{draft::Draft, plugins::expand_all, section::Section};

const IMAGE: &str = "ghcr.io/openconfig/gnmic:0.47.0";
const TARGETS_PER_POD: usize = 500;
const GNMI_SERVER_PORT: u16 = 57400;
const TEMPLATES_OF_ACTIONS: [&str; 6] = ["target", "paths", "values", "url", "body", "template"];
/// The settings of gNMIc 0.47 that nothing here takes or names, apart from those that start with `subscribe-`.
const OTHER_GLOBALS: [&str; 12] = [
    "auth-scheme",
    "calculate-latency",
    "dir",
    "exclude",
    "file",
    "log-tls-secret",
    "metadata",
    "plugin-processors-path",
    "plugins",
    "proxy-from-env",
    "registered-extensions",
    "request-extensions",
];

pub fn convert(mut file: Section, targets: usize, draft: &mut Draft) -> Result<()> {
    let mut spec = json!({"image": IMAGE, "replicas": targets.div_ceil(TARGETS_PER_POD).max(1)});
    if let Some(mut actions) = file.take("actions") {
        expand_all("actions", &mut actions, &TEMPLATES_OF_ACTIONS, draft);
        spec["actions"] = actions;
        draft.note("actions", "are copied, so any password in them is readable in the Cluster");
    }
    if file.has("gnmi-server") {
        let mut server = file.section("gnmi-server")?;
        let address = draft.text(&mut server, "address")?.unwrap_or_default();
        let port = address.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        spec["api"] = json!({"gnmiPort": port.unwrap_or(GNMI_SERVER_PORT)});
        draft.note("gnmi-server", "becomes api.gnmiPort, which calls a device <namespace>/<target> and relays no Set");
        report_leftovers(&server, draft);
    }
    draft.add(Kind::Cluster, &draft.cluster.clone(), json!({"spec": spec}));
    report_leftovers(&file, draft);
    Ok(())
}

pub fn report_leftovers(section: &Section, draft: &mut Draft) {
    for key in section.leftovers() {
        let place = section.place(key);
        match key {
            "log" | "log-file" | "log-max-size" | "log-max-backups" | "log-compress" | "debug" | "print-request"
            | "no-prefix" | "subscribe-quiet" => draft.note(&place, "is left out; the pods log to standard error"),
            "api" | "api-server" | "enable-metrics" | "prometheus-address" | "enable-pprof" | "pprof-addr" => {
                draft.note(&place, "is left out; the operator sets up each pod's API and metrics");
            }
            "clustering" | "cluster-name" | "instance-name" | "tags" | "subscribe-lock-retry" => {
                draft.note(&place, "is left out; the operator shares Targets among the Cluster's replicas");
            }
            "subscribe-watch-config" | "subscribe-backoff" | "start-delay" | "buffer-size" | "target-buffer-size" => {
                draft.note(&place, "is left out; the operator applies changes and paces connections itself");
            }
            "tunnel-server" | "use-tunnel-server" => {
                draft.task(&place, "set the Cluster's grpcTunnel, and add a TunnelTargetPolicy to the Pipelines");
            }
            "max-msg-size" => draft.task(&place, "a collector takes 4 MiB at most; gnmic-fleet probe shows the sizes"),
            "proto-file" | "proto-files" | "proto-dir" | "proto-dirs" => {
                draft.task(&place, "a collector loads no .proto files; choose another encoding");
            }
            "set-target" | "subscribe-set-target" => {
                draft.task(&place, "is not supported; the Output's add-target puts the name on the data");
            }
            "history" => draft.task(&place, "a collector cannot ask for history; keep plain gNMIc for that"),
            "port" => draft.note(&place, "is left out, as by gNMIc; a target's port is in its address, or global"),
            // Such a key often only holds a YAML anchor.
            _ if section.path.is_empty() && !OTHER_GLOBALS.contains(&key) && !key.starts_with("subscribe-") => {
                draft.note(&place, "is left out; gnmic subscribe does not read it either");
            }
            _ => draft.task(&place, "has no counterpart and is left out; check that you can do without it"),
        }
    }
}
