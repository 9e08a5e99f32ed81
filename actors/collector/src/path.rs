//! The collector accepts a subscription with a malformed path, then silently opens no stream.

/// Checks a path by the collector's rules for `name[key=value]` elements.
pub fn check_path(path: &str) -> Result<(), &'static str> {
    #[derive(Clone, Copy, PartialEq)]
    enum At {
        Start,
        Name,
        KeyStart,
        Key,
        ValueStart,
        Value,
        AfterKey,
    }
    let mut at = At::Start;
    let mut escaped = false;
    for character in path.chars() {
        let bracket = matches!(character, '[' | ']') && !escaped;
        at = match (at, character) {
            (At::Start, '[') if bracket => return Err("a key has no element before it"),
            (At::Name | At::AfterKey, '[') if bracket => At::KeyStart,
            (At::Value, ']') if bracket => At::AfterKey,
            (At::KeyStart | At::Key | At::ValueStart, ']') if bracket => return Err("a key must be [name=value]"),
            _ if bracket => return Err("its brackets do not pair up"),
            (At::Start | At::Name | At::AfterKey, '/') => At::Start,
            (At::AfterKey, _) => return Err("only / or [ may follow ]"),
            (At::Start | At::Name, _) => At::Name,
            (At::KeyStart, '=') => return Err("a key must be [name=value]"),
            (At::Key, '=') => At::ValueStart,
            (At::KeyStart | At::Key, _) => At::Key,
            (At::ValueStart | At::Value, _) => At::Value,
        };
        escaped = character == '\\';
    }
    if matches!(at, At::Start | At::Name | At::AfterKey) { Ok(()) } else { Err("a [ is never closed") }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", Ok(()))]
    #[case("openconfig:/interfaces/interface[name=Ethernet1/1][index=0]/state", Ok(()))]
    #[case(r"/acl/entry[match=a=\[1\]]", Ok(()))]
    #[case("/interface[name=eth0", Err("a [ is never closed"))]
    #[case("/interface[eth0]", Err("a key must be [name=value]"))]
    #[case("/interface[name=]", Err("a key must be [name=value]"))]
    #[case("/interface[=eth0]", Err("a key must be [name=value]"))]
    #[case("/interface]", Err("its brackets do not pair up"))]
    #[case("/interface/[name=a]", Err("a key has no element before it"))]
    #[case("/interface[name=a]state", Err("only / or [ may follow ]"))]
    fn paths(#[case] path: &str, #[case] verdict: Result<(), &str>) {
        assert_eq!(check_path(path), verdict);
    }
}
