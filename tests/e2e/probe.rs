//! `probe` in the operator's pod, as the manual shows it.

use fleet_testkit::{kubectl, site::Site};

#[tokio::test]
async fn it_asks_a_device_that_streams_and_disturbs_nothing() {
    let site = Site::streaming("probe", 1, 1).await;
    let streams = site.devices.open().await;
    let edit =
        "{apiVersion: operator.gnmic.dev/v1alpha1, kind: Subscription, metadata: {name: a}, spec: {paths: [/b]}}";
    let command = "-n gnmic-system exec -i deployment/gnmic-fleet -- /gnmic-fleet probe d0 -n probe -f -";
    let output = kubectl(&command.split(' ').collect::<Vec<_>>(), edit).unwrap();
    assert!(output.contains("Verdict     Delivers: 1 value in") && output.contains("/b/in-octets = "), "{output}");
    assert_eq!(site.devices.until(&[("/a", 1)]).await, streams);
}
