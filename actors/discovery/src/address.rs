//! Addresses as inventories give them.

use std::net::{IpAddr, Ipv6Addr};

use fleet_resources::split_host_port;

/// A Target's `host:port`. `port` is used only if the address has none.
pub fn target_address(address: &str, port: u16) -> Option<String> {
    let address = address.trim();
    let (host, port) = if let Some((ip, length)) = address.split_once('/') {
        let bits = if ip.parse::<IpAddr>().ok()?.is_ipv4() { 32 } else { 128 };
        let is_digits = length.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits || length.parse::<u8>().ok()? > bits {
            return None;
        }
        (ip, port)
    } else if let Some(bracketed) = address.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        if !bracketed.contains(':') {
            return None;
        }
        (bracketed, port)
    } else {
        split_host_port(address).unwrap_or((address, port))
    };
    if host.contains(':') {
        let address = format!("[{host}]:{port}");
        let is_ip = host.split('%').next()?.parse::<Ipv6Addr>().is_ok();
        return (is_ip && address.len() <= 300 && split_host_port(&address).is_some()).then_some(address);
    }
    (host.parse::<IpAddr>().is_ok() || is_host_name(host)).then(|| format!("{host}:{port}"))
}

fn is_host_name(host: &str) -> bool {
    let name = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        let allowed = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_');
        allowed && (1..=63).contains(&label.len()) && !label.starts_with('-') && !label.ends_with('-')
    };
    // A name that ends in a number is a mistyped IP address.
    let numeric = name.rsplit('.').next().is_some_and(|last| last.bytes().all(|byte| byte.is_ascii_digit()));
    name.len() <= 253 && !numeric && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("192.0.2.1/24", "192.0.2.1:9")]
    #[case(" 192.0.2.1\r", "192.0.2.1:9")]
    #[case("192.0.2.1:6030", "192.0.2.1:6030")]
    #[case("2001:db8::1/64", "[2001:db8::1]:9")]
    #[case("2001:db8::1:6030", "[2001:db8::1:6030]:9")]
    #[case("[2001:db8::1]", "[2001:db8::1]:9")]
    #[case("[2001:db8::1]:6030", "[2001:db8::1]:6030")]
    #[case("Leaf_1.example.net.", "Leaf_1.example.net.:9")]
    fn hosts_get_a_port(#[case] address: &str, #[case] expected: &str) {
        assert_eq!(target_address(address, 9).as_deref(), Some(expected));
    }

    #[rstest]
    fn the_rest_is_no_host(
        #[values(
            "",
            "192.0.2.1/33",
            "leaf/24",
            "192.0.2.256",
            "192.0.2",
            "42",
            "a b",
            "a,b",
            "a:0",
            "a:b",
            "[leaf]",
            "http://a",
            "a..b",
            "n/a"
        )]
        address: &str,
    ) {
        assert_eq!(target_address(address, 9), None);
    }

    proptest! {
        #[test]
        fn whatever_passes_is_a_valid_target_address(address in r"[\[\]0-9a-f:./% -]{0,12}") {
            prop_assert!(target_address(&address, 9).is_none_or(|address| split_host_port(&address).is_some()));
        }
    }
}
