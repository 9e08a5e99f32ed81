//! The devices as NetBox's `/api/dcim/devices/` would list them, on one page.

use serde_json::{Value, json};

use crate::DeviceInfo;

/// A device's name is its role and a number, with its platform and a dash before them if it has one. `query` may filter by `role`.
pub fn list(devices: &[DeviceInfo], query: &str) -> Value {
    let wanted = query.split('&').find_map(|pair| pair.strip_prefix("role="));
    let results = devices.iter().zip(1..).filter_map(|(DeviceInfo { name, address, .. }, id)| {
        let (platform, rest) =
            name.split_once('-').map_or((None, &**name), |(slug, rest)| (Some(json!({"slug": slug})), rest));
        let role = rest.trim_end_matches(|character: char| character.is_ascii_digit());
        wanted.is_none_or(|wanted| wanted == role).then(|| {
            json!({
                "id": id, "name": name, "site": {"slug": "lab"}, "role": {"slug": role}, "platform": platform,
                "device_type": {"model": "simulated", "manufacturer": {"slug": "acme"}}, "status": {"value": "active"},
                "primary_ip4": {"address": format!("{}/16", address.ip())}, "primary_ip6": null,
                "custom_fields": {"gnmi_port": address.port()},
            })
        })
    });
    let results: Vec<_> = results.collect();
    json!({"count": results.len(), "next": null, "previous": null, "results": results})
}
