//! The collector accepts a subscription with a malformed path, then silently opens no stream.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a key has no element before it")]
    KeyWithoutElement,
    #[error("a key must be [name=value]")]
    MalformedKey,
    #[error("its brackets do not pair up")]
    UnpairedBracket,
    #[error("only / or [ may follow ]")]
    TextAfterKey,
    #[error("a [ is never closed")]
    UnclosedBracket,
}

/// Checks a path by the collector's rules for `name[key=value]` elements.
pub fn check_path(path: &str) -> Result<(), PathError> {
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
            (At::Start, '[') if bracket => return Err(PathError::KeyWithoutElement),
            (At::Name | At::AfterKey, '[') if bracket => At::KeyStart,
            (At::Value, ']') if bracket => At::AfterKey,
            (At::KeyStart | At::Key | At::ValueStart, ']') if bracket => return Err(PathError::MalformedKey),
            _ if bracket => return Err(PathError::UnpairedBracket),
            (At::Start | At::Name | At::AfterKey, '/') => At::Start,
            (At::AfterKey, _) => return Err(PathError::TextAfterKey),
            (At::Start | At::Name, _) => At::Name,
            (At::KeyStart, '=') => return Err(PathError::MalformedKey),
            (At::Key, '=') => At::ValueStart,
            (At::KeyStart | At::Key, _) => At::Key,
            (At::ValueStart | At::Value, _) => At::Value,
        };
        escaped = character == '\\';
    }
    if matches!(at, At::Start | At::Name | At::AfterKey) { Ok(()) } else { Err(PathError::UnclosedBracket) }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", Ok(()))]
    #[case("openconfig:/interfaces/interface[name=Ethernet1/1][index=0]/state", Ok(()))]
    #[case(r"/acl/entry[match=a=\[1\]]", Ok(()))]
    #[case("/interface[name=eth0", Err(PathError::UnclosedBracket))]
    #[case("/interface[eth0]", Err(PathError::MalformedKey))]
    #[case("/interface[name=]", Err(PathError::MalformedKey))]
    #[case("/interface[=eth0]", Err(PathError::MalformedKey))]
    #[case("/interface]", Err(PathError::UnpairedBracket))]
    #[case("/interface/[name=a]", Err(PathError::KeyWithoutElement))]
    #[case("/interface[name=a]state", Err(PathError::TextAfterKey))]
    fn paths(#[case] path: &str, #[case] verdict: Result<(), PathError>) {
        assert_eq!(check_path(path), verdict);
    }
}
