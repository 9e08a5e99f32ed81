//! Reads a container's limits. `k8s-openapi` leaves quantities as text.

use fleet_model::usage::Amounts;
use fleet_watcher::ContainerInfo;

const SUFFIXES: [(&str, f64); 9] = [
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("Ki", 1_024.0),
    ("Mi", 1_048_576.0),
    ("Gi", 1_073_741_824.0),
    ("Ti", 1_099_511_627_776.0),
];

pub fn limits(container: &ContainerInfo) -> Amounts {
    let limit = |resource: &str, units| parse(&container.limits.get(resource)?.0, units);
    Amounts { memory_bytes: limit("memory", 1.0), millicores: limit("cpu", 1e3) }
}

/// A limit of zero is none, and so is one too large for any machine.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn parse(text: &str, units: f64) -> Option<u64> {
    let suffixed = SUFFIXES.iter().find_map(|(suffix, factor)| Some((text.strip_suffix(suffix)?, *factor)));
    let (number, factor) = suffixed.unwrap_or((text, 1.0));
    let amount = number.parse::<f64>().ok()? * factor * units;
    Some(amount.round() as u64).filter(|amount| *amount > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_the_api_server_stores_is_read() {
        let bytes = ["330Mi", "1G", "129e6", "1288490188800m", "0", "1Ei"].map(|text| parse(text, 1.0));
        assert_eq!(bytes, [Some(330 << 20), Some(1_000_000_000), Some(129_000_000), Some(1_288_490_189), None, None]);
        assert_eq!(["200m", "2"].map(|text| parse(text, 1e3)), [Some(200), Some(2_000)]);
    }
}
