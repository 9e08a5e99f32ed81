//! Target names. They are the `source` of every metric, so they are the Go operator's wherever those tell devices apart.

use fleet_resources::text::{digest, dns_name, has_other_script};

const MAX_NAME: usize = 253;
const KEPT_WHEN_LONG: usize = 244;

/// The name of a new Target.
pub fn target_name(source: &str, device: &str) -> String {
    if has_other_script(device) { distinct_name(source, device) } else { short_name(source, device) }
}

/// The Go operator's name, in which only ASCII letters and digits are left.
pub fn short_name(source: &str, device: &str) -> String {
    let name = dns_name(&format!("{source}-{device}"));
    if name.len() <= MAX_NAME { name } else { distinct_name(source, device) }
}

/// A name that ends in a digest of the device's own.
pub fn distinct_name(source: &str, device: &str) -> String {
    let joined = format!("{source}-{device}");
    let name = dns_name(&joined);
    format!("{}-{}", name[..name.len().min(KEPT_WHEN_LONG)].trim_end_matches(['-', '.']), digest(&joined, 8))
}

#[cfg(test)]
mod tests {
    use fleet_resources::text::is_object_name;
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Leaf_1", "inv-leaf-1")]
    #[case("spine--2", "inv-spine-2")]
    #[case("-edge.-", "inv-edge")]
    #[case("a..b", "inv-a.b")]
    #[case("x.-y", "inv-x.y")]
    #[case("Röuter 1", "inv-r-uter-1")]
    #[case("___", "inv")]
    #[case(&"a".repeat(300), &format!("inv-{}-a6c2d2cd", "a".repeat(240)))]
    fn names_are_the_go_operators(#[case] device: &str, #[case] expected: &str) {
        assert_eq!(target_name("inv", device), expected);
    }

    proptest! {
        #[test]
        fn any_device_gets_a_valid_name(device in r"([a-zA-Z0-9._ -]|\PC){0,400}") {
            let name = target_name("inv", &device);
            prop_assert!(is_object_name(&name) && name.starts_with("inv"), "{name}");
        }
    }
}
