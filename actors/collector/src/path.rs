//! Paths as the collector reads them. It accepts a subscription with a malformed one, then silently opens no stream.

use fleet_gnmi::{Element, Path};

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

/// Reads `origin:/name[key=value]/name`.
pub fn parse_path(text: &str) -> Result<Path, PathError> {
    let is_origin =
        |(origin, rest): &(&str, &str)| !origin.contains(['/', '[', ']']) && (rest.is_empty() || rest.starts_with('/'));
    let (origin, mut rest) = text.split_once(':').filter(is_origin).unwrap_or(("", text));
    let mut elements = Vec::new();
    while !rest.is_empty() {
        let (name, after_name) = rest.split_at(find_delimiter(rest, &['/', '[', ']']).unwrap_or(rest.len()));
        let mut element = Element { name: name.to_owned(), ..Element::default() };
        rest = after_name;
        while let Some(inside) = rest.strip_prefix('[') {
            if name.is_empty() {
                return Err(PathError::KeyWithoutElement);
            }
            rest = add_key(&mut element, inside)?;
        }
        rest = match rest.strip_prefix('/') {
            Some(next) => next,
            None if rest.is_empty() => rest,
            None if rest.starts_with(']') => return Err(PathError::UnpairedBracket),
            None => return Err(PathError::TextAfterKey),
        };
        if !name.is_empty() {
            elements.push(element);
        }
    }
    Ok(Path { origin: origin.to_owned(), elements, target: String::new() })
}

/// Reads `key=value]`, and returns what follows.
fn add_key<'a>(element: &mut Element, text: &'a str) -> Result<&'a str, PathError> {
    let (pair, end) = text.split_at(find_delimiter(text, &['[', ']']).ok_or(PathError::UnclosedBracket)?);
    let rest = end.strip_prefix(']').ok_or(PathError::UnpairedBracket)?;
    let is_whole = |(key, value): &(&str, &str)| !key.is_empty() && !value.is_empty();
    let (key, value) = pair.split_once('=').filter(is_whole).ok_or(PathError::MalformedKey)?;
    let unescaped = |text: &str| text.replace(r"\[", "[").replace(r"\]", "]");
    element.keys.insert(unescaped(key), unescaped(value));
    Ok(rest)
}

/// A bracket behind a backslash is text.
fn find_delimiter(text: &str, delimiters: &[char]) -> Option<usize> {
    let mut found = text.match_indices(delimiters);
    found.find(|&(index, delimiter)| delimiter == "/" || !text[..index].ends_with('\\')).map(|(index, _)| index)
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
        assert_eq!(parse_path(path).map(drop), verdict);
    }

    #[rstest]
    #[case("oc:/a[name=Ethernet1/1][index=0]//b/", "oc", "oc:/a[index=0][name=Ethernet1/1]/b", 2)]
    #[case("module:a/b", "", "/module:a/b", 2)]
    #[case("/a[prefix=::/0]", "", "/a[prefix=::/0]", 1)]
    #[case(r"/a[match=b=\[1\]]", "", "/a[match=b=[1]]", 1)]
    #[case("cli:", "cli", "cli:", 0)]
    fn a_path_is_split_only_outside_its_keys(
        #[case] text: &str,
        #[case] origin: &str,
        #[case] shown: &str,
        #[case] depth: usize,
    ) {
        let path = parse_path(text).unwrap();
        assert_eq!((&*path.origin, &*path.to_string(), path.elements.len()), (origin, shown, depth));
    }
}
