//! What it costs to watch many streams that deliver.

use fleet_resources::Kind::{Pipeline, Subscription};
use serde_json::json;

use crate::{
    figures::Sheet,
    fleet,
    netbox::NetBox,
    network::Network,
    stage::{self, until_rest},
};

const SUBSCRIPTIONS: [&str; 5] = ["a", "b", "c", "d", "e"];

pub async fn measure(targets: usize, sheet: &mut Sheet) {
    let namespace = stage::namespace(targets).await;
    let netbox = NetBox::start(targets).await;
    let network = Network::start(targets).await;
    let operator = stage::operator();
    stage::discover(&namespace, &netbox, targets).await;
    for name in SUBSCRIPTIONS {
        namespace.put(Subscription, name, json!({"paths": [format!("/{name}")], "sampleInterval": "20s"})).await;
    }
    let mut pipeline = stage::pipeline("leaf");
    pipeline["subscriptionRefs"] = json!(SUBSCRIPTIONS);
    namespace.put(Pipeline, "p", pipeline).await;
    until_rest(&operator, targets).await;
    assert_eq!(network.streams().await.len(), targets * SUBSCRIPTIONS.len());
    fleet::rest(&operator, sheet).await;
    sheet.note("peak MiB", operator.process.peak_mebibytes());
}
