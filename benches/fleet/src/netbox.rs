//! A simulated NetBox with full-sized devices, and the manual's recipe to read it.

use axum::body::Bytes;
use fleet_resources::document;
use fleet_testkit::{Call, Inventory, site::NODE};
use serde_json::{Value, json};

use crate::network;

const PAGE: usize = 1_000;

pub struct NetBox {
    server: Inventory,
    devices: usize,
}

impl NetBox {
    pub async fn start(devices: usize) -> Self {
        let netbox = Self { server: Inventory::start(|_| ()).await, devices };
        netbox.server.answer(netbox.listing("acme-os"));
        netbox
    }

    /// Changes a label of every device, each time that the list is read.
    pub fn keep_changing(&self) {
        let mut listings = [self.listing("acme-os"), self.listing("other-os")];
        let mut readings = 0;
        self.server.answer(move |call| {
            readings += usize::from(!call.path.contains("page="));
            listings[readings % 2](call)
        });
    }

    fn listing(&self, platform: &str) -> impl FnMut(&Call) -> Bytes + use<> {
        let example: Value =
            serde_json::from_slice(include_bytes!("../../../deploy/examples/inventories/responses/netbox.json"))
                .unwrap();
        let device = |number: usize| {
            let mut device = example["results"][0].clone();
            device["name"] = json!(network::name(number));
            device["primary_ip4"]["address"] = json!(format!("{NODE}/16"));
            device["custom_fields"]["gnmi_port"] = json!(network::port(number));
            device["site"]["slug"] = json!(format!("site{}", number / 100));
            device["role"]["slug"] = json!("leaf");
            device["platform"]["slug"] = json!(platform);
            device
        };
        let page = |page: usize| {
            let end = self.devices.min((page + 1) * PAGE);
            let next = (end < self.devices).then(|| format!("{}/?page={}", self.server.url, page + 1));
            let results: Vec<_> = (page * PAGE..end).map(device).collect();
            Bytes::from(json!({"count": self.devices, "next": next, "results": results}).to_string())
        };
        let pages: Vec<_> = (0..self.devices.div_ceil(PAGE)).map(page).collect();
        move |call| pages[call.path.split_once("page=").map_or(0, |(_, page)| page.parse().unwrap())].clone()
    }

    pub fn source(&self) -> Value {
        let recipe = document::parse_all(include_bytes!("../../../deploy/examples/inventories/netbox.yaml")).unwrap();
        let http = &recipe[1]["spec"]["source"]["http"];
        let http = json!({"url": self.server.url, "pagination": http["pagination"], "mapping": http["mapping"]});
        json!({"source": {"type": "HTTP", "http": http}, "target": {"profile": "default"}, "maxTargets": 0})
    }
}
