//! What a pod was started with. During a rollout that differs from pod to pod.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Plugin, Settings};

/// The CAs in the gNMIc image.
pub const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";
/// The output that feeds the pod's gNMI port.
pub const RELAY: &str = "_gnmi";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Equipment {
    /// The folder with the Cluster's `tls.crt` and `tls.key` for devices.
    pub client_certificate: Option<String>,
    /// The file with the Cluster's CAs for devices.
    pub device_ca: Option<String>,
    /// The loopback port of a running relay. The output would block without one.
    pub relay: Option<u16>,
    pub tunnel: bool,
}

impl Equipment {
    /// Fills in what a profile leaves to the Cluster.
    pub(crate) fn complete(&self, settings: &Arc<Settings>) -> Arc<Settings> {
        let mut settings = Arc::clone(settings);
        if let Some(folder) =
            self.client_certificate.as_ref().filter(|_| !settings.insecure && settings.tls_cert.is_empty())
        {
            let settings = Arc::make_mut(&mut settings);
            (settings.tls_cert, settings.tls_key) = (format!("{folder}/tls.crt"), format!("{folder}/tls.key"));
        }
        let verifies = !settings.insecure && !settings.skip_verify;
        if let Some(file) =
            self.device_ca.as_ref().filter(|_| verifies && ["", SYSTEM_ROOTS].contains(&&*settings.tls_ca))
        {
            Arc::make_mut(&mut settings).tls_ca.clone_from(file);
        }
        settings
    }

    pub(crate) fn relay_output(&self) -> Option<Plugin> {
        let settings = json!({
            "type": "tcp",
            "address": format!("127.0.0.1:{}", self.relay?),
            "format": "proto",
            "add-target": "overwrite",
            "target-template": r#"{{ index . "source" }}"#,
        });
        settings.as_object().cloned().map(Plugin)
    }
}
