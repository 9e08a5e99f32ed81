//! What Secrets cost that nothing refers to, as they are created and when they are listed.

use fleet_resources::Kind::{Pipeline, Secret};
use fleet_testkit::{Namespace, Operator};
use serde_json::json;

use crate::{figures::Sheet, stage};

/// An operator that has read all there is, and acted on it.
async fn working(namespace: &Namespace, enabled: bool) -> Operator {
    let operator = stage::operator();
    namespace.patch(Pipeline, "p", json!({"spec": {"enabled": enabled}})).await;
    namespace.until(Pipeline, "p", "/status/status", json!(if enabled { "Incomplete" } else { "Disabled" })).await;
    operator
}

pub async fn measure(count: usize, sheet: &mut Sheet) {
    let namespace = stage::namespace(1).await;
    namespace.put(Pipeline, "p", stage::pipeline("leaf")).await;
    let mut first = working(&namespace, true).await;
    let before = first.process.peak_mebibytes();
    // `kubectl apply` leaves a copy in an annotation, which even a watch of metadata carries.
    let data = "x".repeat(10_000);
    let secret = json!({
        "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": data}}, "stringData": {"key": data},
    });
    namespace.apply_all(Secret, (0..count).map(|number| (format!("s{number}"), secret.clone()))).await;
    let watching = first.process.peak_mebibytes();
    first.stop().await;
    let listing = working(&namespace, false).await.process.peak_mebibytes();
    sheet.note("added MiB", watching.max(listing) - before);
}
