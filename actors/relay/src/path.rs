//! Paths with their prefixes resolved, and how a path with wildcards covers another.

use fleet_gnmi::{Element, Path};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FullPath {
    pub target: String,
    pub elements: Vec<Element>,
    pub origin: String,
}

impl FullPath {
    pub fn of(prefix: Option<&Path>, path: Option<&Path>) -> Self {
        let parts = || prefix.into_iter().chain(path);
        let first = |field: fn(&Path) -> &String| parts().map(field).find(|it| !it.is_empty()).cloned();
        Self {
            target: first(|path| &path.target).unwrap_or_default(),
            origin: first(|path| &path.origin).unwrap_or_default(),
            elements: parts().flat_map(|path| path.elements.clone()).collect(),
        }
    }

    pub fn names_one_target(&self) -> bool {
        !matches!(self.target.as_str(), "" | "*")
    }

    /// Whether `other` is at or below this path.
    pub fn covers(&self, other: &Self) -> bool {
        self.shares_a_tree_with(other) && starts_with_pattern(&self.elements, &other.elements, false)
    }

    /// Whether deleting `other` may delete something that this path covers.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.shares_a_tree_with(other) && starts_with_pattern(&self.elements, &other.elements, true)
    }

    fn shares_a_tree_with(&self, other: &Self) -> bool {
        (!self.names_one_target() || self.target == other.target)
            && (self.origin.is_empty() || other.origin.is_empty() || self.origin == other.origin)
    }

    /// The first `length` elements, as the prefix of a notification.
    pub fn prefix(&self, length: usize) -> Path {
        let elements = self.elements.iter().take(length).cloned().collect();
        Path { target: self.target.clone(), origin: self.origin.clone(), elements }
    }

    /// What follows such a prefix.
    pub fn after(&self, length: usize) -> Path {
        Path { elements: self.elements.iter().skip(length).cloned().collect(), ..Path::default() }
    }
}

/// Devices differ in whether they put the YANG module before a name.
pub fn bare(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, bare)| bare)
}

/// Whether `path` starts with `pattern`. With `or_above`, a path that stops short of the pattern's end counts too.
fn starts_with_pattern(pattern: &[Element], path: &[Element], or_above: bool) -> bool {
    let fits = |wanted: &Element, found: &Element| {
        let key_fits = |(key, value): (&String, &String)| {
            value == "*" || found.keys.get(key).map_or(or_above, |found| found == value)
        };
        (wanted.name == "*" || bare(&wanted.name) == bare(&found.name)) && wanted.keys.iter().all(key_fits)
    };
    // Going back only to the last `...` keeps this quadratic, however many there are.
    let mut in_pattern = 0;
    let mut in_path = 0;
    let mut resume = None;
    loop {
        match (pattern.get(in_pattern), path.get(in_path)) {
            (None, _) => return true,
            (Some(element), _) if element.name == "..." => {
                in_pattern += 1;
                resume = Some((in_pattern, in_path));
            }
            (Some(_), None) => return or_above,
            (Some(element), Some(step)) if fits(element, step) => {
                in_pattern += 1;
                in_path += 1;
            }
            _ => {
                // The last `...` takes one more element, and matching starts again behind it.
                let Some((after_wildcard, skipped_to)) = resume else { return false };
                in_pattern = after_wildcard;
                in_path = skipped_to + 1;
                resume = Some((in_pattern, in_path));
            }
        }
    }
}

#[cfg(test)]
pub mod tests {
    use rstest::rstest;

    use super::*;

    /// From `target/name[key=value]/name`.
    pub fn path(text: &str) -> Path {
        let mut parts = text.split('/');
        let element = |part: &str| {
            let (name, key) = part.split_once('[').unwrap_or((part, ""));
            let keys = key.trim_end_matches(']').split_once('=').map(|(key, value)| (key.into(), value.into()));
            Element { name: name.into(), keys: keys.into_iter().collect() }
        };
        Path { target: parts.next().unwrap().into(), elements: parts.map(element).collect(), origin: String::new() }
    }

    #[rstest]
    #[case("", "r1/a/b", true, true)]
    #[case("*/a", "r1/oc:a/b", true, true)]
    #[case("r2/a", "r1/a/b", false, false)]
    #[case("/a/b", "r1/a[n=1]/b/c", true, true)]
    #[case("/a[n=*]/*/c", "r1/a[n=1]/b/c", true, true)]
    #[case("/a[n=2]", "r1/a[n=1]/b", false, false)]
    #[case("/a[n=2]/b", "r1/a", false, true)]
    #[case("/.../c/d", "r1/a/c/c/d", true, true)]
    #[case("/a/.../d", "r1/a/b/c", false, true)]
    fn patterns_match_as_gnmi_defines(
        #[case] pattern: &str,
        #[case] found: &str,
        #[case] covers: bool,
        #[case] overlaps: bool,
    ) {
        let [pattern, found] = [pattern, found].map(|text| FullPath::of(None, Some(&path(text))));
        assert_eq!((pattern.covers(&found), pattern.overlaps(&found)), (covers, overlaps));
    }
}
