//! Target names, exactly as the Go operator makes them: they are the `source` of every metric.

use fleet_resources::text::{digest, dns_name};

const MAX_NAME: usize = 253;
const KEPT_WHEN_LONG: usize = 244;

pub fn target_name(source: &str, device: &str) -> String {
    let joined = format!("{source}-{device}");
    let name = dns_name(&joined);
    if name.len() <= MAX_NAME {
        return name;
    }
    format!("{}-{}", name[..KEPT_WHEN_LONG].trim_end_matches(['-', '.']), digest(&joined, 8))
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
