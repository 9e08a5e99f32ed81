//! Data never crosses Pipelines.

use fleet_resources::Kind::{Output, Pipeline, Subscription};
use fleet_testkit::{holds_for, site::Site, until_equal};
use serde_json::json;

/// Watches both Pipelines' Outputs. Series outlive a leak by a minute, so none can slip between looks.
async fn assert_apart(site: &Site) {
    let strays = async || {
        let mut strays = Vec::new();
        for (pipeline, targets) in [("left", ["d0", "d1"]), ("right", ["d1", "d2"])] {
            let scraped = site.scrape(pipeline, pipeline).await;
            let own = site.keys(["a", pipeline].map(|subscription| format!("{pipeline}/{subscription}")));
            strays.extend(&scraped.values("subscription_name") - &own);
            strays.extend(&scraped.values("source") - &site.keys(targets));
        }
        strays
    };
    holds_for(3, "data of the other Pipeline", [""; 0], strays).await;
}

#[tokio::test]
async fn pipelines_that_share_a_target_and_a_subscription_never_see_each_others_data() {
    let site = Site::new("apart", 1).await;
    site.targets(&site.devices.add_many("d", 3).await, "default").await;
    let define = async |name: &str, targets: [&str; 2], subscriptions: &[&str]| {
        let outputs = json!({"outputRefs": [name]});
        site.pipeline(name, json!({"targetSelectors": [], "targetRefs": targets, "subscriptionRefs": subscriptions, "outputs": outputs})).await;
    };
    for (name, targets) in [("left", ["d0", "d1"]), ("right", ["d1", "d2"])] {
        site.subscription(name, &format!("/{name}")).await;
        site.put(Output, name, json!({"type": "prometheus"})).await;
        define(name, targets, &["a", name]).await;
    }
    let both = [("/a /left", 1), ("/a /a /left /right", 1), ("/a /right", 1)];
    site.devices.until(&both).await;
    for pipeline in ["left", "right"] {
        until_equal("the series", 4, async || site.scrape(pipeline, pipeline).await.0.len()).await;
    }
    assert_apart(&site).await;

    // To the collector, a subscription without outputs would go to all of them.
    site.delete(Output, "left").await;
    let right = site.devices.until(&[("/a /right", 2)]).await;
    site.until(Pipeline, "left", "/status/status", json!("Incomplete")).await;
    assert_apart(&site).await;
    site.put(Output, "left", json!({"type": "prometheus"})).await;
    site.devices.until(&both).await;

    // And a target without subscriptions would get all of them.
    site.delete(Subscription, "left").await;
    define("left", ["d0", "d1"], &["left"]).await;
    site.devices.until(&[("/a /right", 2)]).await;
    assert_apart(&site).await;

    site.delete(Pipeline, "left").await;
    assert_apart(&site).await;
    site.devices.assert_undisturbed(&right).await;
}
