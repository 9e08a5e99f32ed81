use std::net::Ipv6Addr;

/// The schema's version of [`split_host_port`].
pub(crate) const PATTERN: &str = r"^(\[[0-9A-Fa-f:.]*:[0-9A-Fa-f:.]*(%[A-Za-z0-9._-]+)?\]|[A-Za-z0-9._-]+):0*([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$";

/// Splits `host:port` or `[IPv6]:port`. The host comes back without brackets.
pub fn split_host_port(address: &str) -> Option<(&str, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    let digits = port.bytes().all(|byte| byte.is_ascii_digit());
    let port = port.parse().ok().filter(|&port| digits && port != 0)?;
    let Some(bracketed) = host.strip_prefix('[') else {
        return is_word(host).then_some((host, port));
    };
    let host = bracketed.strip_suffix(']')?;
    let (ip, zone) = host.split_once('%').map_or((host, None), |(ip, zone)| (ip, Some(zone)));
    (ip.parse::<Ipv6Addr>().is_ok() && zone.is_none_or(is_word)).then_some((host, port))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("leaf1.example.net:57400", Some(("leaf1.example.net", 57400)))]
    #[case("[2001:db8::1]:6030", Some(("2001:db8::1", 6030)))]
    #[case("[fe80::1%eth0]:1", Some(("fe80::1%eth0", 1)))]
    #[case("2001:db8::1:6030", None)]
    #[case("[leaf1]:6030", None)]
    #[case("192.0.2.1/24:57400", None)]
    #[case("leaf1,leaf2:57400", None)]
    #[case("leaf1:+1", None)]
    #[case("leaf1:0", None)]
    #[case("leaf1:65536", None)]
    #[case(":57400", None)]
    #[case("leaf1", None)]
    fn only_one_host_with_a_port_passes(#[case] address: &str, #[case] expected: Option<(&str, u16)>) {
        assert_eq!(split_host_port(address), expected);
    }
}
