//! Target names, exactly as the Go operator makes them: they are the `source` of every metric.

use fleet_resources::text::digest;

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

/// Lower-case letters and digits stay. Each run of anything else between them becomes one dot if
/// it has a dot, and one dash otherwise.
pub fn dns_name(text: &str) -> String {
    let (mut name, mut separator) = (String::with_capacity(text.len()), None);
    // Go maps one character to one, so İ gives a plain i.
    for character in text.chars().filter_map(|character| character.to_lowercase().next()) {
        if character.is_ascii_alphanumeric() {
            name.extend(separator.take().filter(|_| !name.is_empty()));
            name.push(character);
        } else if separator != Some('.') {
            separator = Some(if character == '.' { '.' } else { '-' });
        }
    }
    name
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
