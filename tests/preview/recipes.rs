//! The recipes in `deploy/examples/inventories`, on responses in their inventories' shapes.

use rstest::rstest;
use serde_json::json;

use crate::Preview;

async fn preview(recipe: &str, response: &str, format: &str) -> Preview {
    let folder = "deploy/examples/inventories";
    Preview::run(&[
        "-f",
        &format!("{folder}/{recipe}.yaml"),
        "--document",
        &format!("{folder}/responses/{response}"),
        "-o",
        format,
    ])
    .await
}

#[rstest]
#[case("netbox", "netbox.json", &[
    "netbox-leaf-1 192.0.2.1:57400 default platform=acme-os,role=leaf,site=ams1,vendor=acme",
    "netbox-spine-1 [2001:db8::2]:6030 default role=spine,site=ams1,vendor=acme",
    "#2 at 192.0.2.3/24 MissingName name is empty or missing",
    "leaf-4 MissingAddress address is empty or missing",
])]
#[case("nautobot", "nautobot.json", &[
    "nautobot-leaf1 192.0.2.1:57400 default location=Amsterdam-1,role=leaf",
    "nautobot-leaf2 [2001:db8::2]:57400 default location=Amsterdam-1,role=leaf",
    "#2 at 192.0.2.3/24 MissingName name is empty or missing",
    "leaf4 MissingAddress address is empty or missing",
])]
#[case("infrahub", "infrahub.json", &[
    "infrahub-atl1-edge1 192.0.2.1:57400 default role=edge",
    "infrahub-atl1-edge2 [2001:db8::2]:57400 default",
    "#2 at 192.0.2.3/24 MissingName name is empty or missing",
    "atl1-core1 MissingAddress address is empty or missing",
])]
#[case("http-sd", "http-sd.json", &[
    "sd-192.0.2.2 192.0.2.2:57400 default meta_site=ams1",
    "sd-2001-db8-1-20 [2001:db8::1:20]:57400 default",
    "sd-2001-db8-3 [2001:db8::3]:57400 default",
    "sd-leaf-5 192.0.2.5:57400 default meta_netbox_primary_ip=192.0.2.5",
    "sd-leaf1.example.net leaf1.example.net:57400 default meta_site=ams1",
])]
#[case("gnmic-file", "gnmic-file.yaml", &[
    "file-192.0.2.2 192.0.2.2:57400 default",
    "file-leaf1 192.0.2.1:6030 default site=NO",
    "file-leaf3 [2001:db8::3]:57400 default",
    "file-leaf4.example.net leaf4.example.net:57400 default",
    "file-router1 192.0.2.5:57400 default",
])]
#[case("gnmic-file", "gnmic.yaml", &["file-leaf1 192.0.2.1:6030 default"])]
#[case("netbox-csv", "netbox.csv", &[
    "sheet-leaf1 192.0.2.1:57400 default platform=Acme-OS,role=Leaf,site=Amsterdam-1",
    "sheet-spine1 [2001:db8::2]:57400 default role=Spine,site=Malm",
    "leaf4 MissingAddress address is empty or missing",
])]
#[case("containerlab", "containerlab.json", &[
    "lab-leaf1 172.20.20.2:57400 default group=leaf,kind=nokia_srlinux",
    "lab-spine1 172.20.20.3:6030 default kind=arista_ceos",
])]
#[case("ansible", "ansible.json", &[
    "ansible-leaf1 192.0.2.1:6030 default group=leaves,os=arista.eos.eos",
    "ansible-spine1.example.net spine1.example.net:57400 default group=spines",
])]
#[tokio::test]
async fn each_recipe_reads_its_inventory(#[case] recipe: &str, #[case] response: &str, #[case] expected: &[&str]) {
    let preview = preview(recipe, response, "table").await;
    let rows = preview.output.lines().filter(|row| !row.is_empty() && !row.starts_with(char::is_uppercase));
    assert_eq!(
        rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>(),
        expected,
        "{preview:?}"
    );
    assert_eq!(preview.code, 0);
}

#[tokio::test]
async fn a_target_has_the_go_operators_labels_and_annotations() {
    let json = preview("nautobot", "nautobot.json", "json").await.json();
    let hashed = concat!(
        r#"{"address":"192.0.2.1:57400","profile":"default","labels":{"location":"Amsterdam-1","#,
        r#""operator.gnmic.dev/managed-by":"targetsource","operator.gnmic.dev/targetsource":"nautobot","role":"leaf"},"#,
        r#""annotations":{"operator.gnmic.dev/discovered-name":"leaf1","operator.gnmic.dev/label.location":"Amsterdam 1"}}"#,
    );
    let mut expected: serde_json::Value = serde_json::from_str(hashed).unwrap();
    expected["annotations"]["operator.gnmic.dev/targetsource-hash"] = json!(fleet_resources::text::digest(hashed, 16));
    let metadata = &json["targets"][0]["metadata"];
    assert_eq!((&metadata["labels"], &metadata["annotations"]), (&expected["labels"], &expected["annotations"]));
    assert_eq!(json["failedDevices"][1]["name"], "leaf4");
}
