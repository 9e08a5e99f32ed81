//! Paths with their prefixes resolved, and how a path with wildcards covers another.

use crate::gnmi::{Element, Path};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub target: String,
    pub elements: Vec<Element>,
    pub origin: String,
}

impl Place {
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

    /// Whether `other` is at or below this place.
    pub fn covers(&self, other: &Self) -> bool {
        self.shares_a_tree_with(other) && leads_to(&self.elements, &other.elements, false)
    }

    /// Whether deleting `other` may delete something that this place covers.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.shares_a_tree_with(other) && leads_to(&self.elements, &other.elements, true)
    }

    fn shares_a_tree_with(&self, other: &Self) -> bool {
        (!self.names_one_target() || self.target == other.target)
            && (self.origin.is_empty() || other.origin.is_empty() || self.origin == other.origin)
    }

    /// As a notification has it: the prefix and the path.
    pub fn split(&self) -> (Path, Path) {
        let prefix = Path { target: self.target.clone(), origin: self.origin.clone(), elements: Vec::new() };
        (prefix, Path { elements: self.elements.clone(), ..Path::default() })
    }
}

/// With `or_above`, a path that stops short of the pattern's end counts too.
fn leads_to(pattern: &[Element], path: &[Element], or_above: bool) -> bool {
    // Devices differ in whether they put the YANG module before a name.
    fn bare(name: &str) -> &str {
        name.split_once(':').map_or(name, |(_, bare)| bare)
    }
    let fits = |wanted: &Element, found: &Element| {
        let key_fits = |(key, value): (&String, &String)| {
            value == "*" || found.keys.get(key).map_or(or_above, |found| found == value)
        };
        (wanted.name == "*" || bare(&wanted.name) == bare(&found.name)) && wanted.keys.iter().all(key_fits)
    };
    // Going back only to the last `...` keeps this quadratic, however many there are.
    let (mut wanted, mut found, mut resume) = (0, 0, None);
    loop {
        match (pattern.get(wanted), path.get(found)) {
            (None, _) => return true,
            (Some(element), _) if element.name == "..." => {
                wanted += 1;
                resume = Some((wanted, found));
            }
            (Some(_), None) => return or_above,
            (Some(element), Some(step)) if fits(element, step) => (wanted, found) = (wanted + 1, found + 1),
            _ => {
                let Some((after, from)) = resume else { return false };
                (wanted, found, resume) = (after, from + 1, Some((after, from + 1)));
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
        let [pattern, found] = [pattern, found].map(|text| Place::of(None, Some(&path(text))));
        assert_eq!((pattern.covers(&found), pattern.overlaps(&found)), (covers, overlaps));
    }
}
