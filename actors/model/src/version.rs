//! The version of gNMIc, which the collector itself does not tell.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    /// The oldest release in which everything works, and the newest that the tests run against.
    pub const TESTED: Self = Self { major: 0, minor: 47 };

    /// Reads the version from an image's tag. A tag such as `latest`, or a digest alone, gives none.
    pub fn of_image(image: &str) -> Option<Self> {
        let without_digest = image.split('@').next()?;
        let (_, tag) = without_digest.rsplit('/').next()?.split_once(':')?;
        let mut numbers = tag.trim_start_matches('v').split(['.', '-', '_']);
        Some(Self { major: numbers.next()?.parse().ok()?, minor: numbers.next()?.parse().ok()? })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("ghcr.io/openconfig/gnmic:0.47.0", Some("0.47"))]
    #[case("registry.example.com:5000/gnmic:v0.49.1-scratch@sha256:abc", Some("0.49"))]
    #[case("registry.example.com:5000/gnmic", None)]
    #[case("gnmic:latest", None)]
    #[case("gnmic@sha256:12.34", None)]
    fn only_a_numbered_tag_tells_the_version(#[case] image: &str, #[case] version: Option<&str>) {
        assert_eq!(Version::of_image(image).map(|it| it.to_string()).as_deref(), version);
    }
}
