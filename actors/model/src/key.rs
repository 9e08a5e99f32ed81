//! The names of things in a collector, and the UIDs of Kubernetes objects.
//!
//! A collector knows a key only as text, which also shows in users' data. That text is classified once, when
//! the key is made.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Tells one life of a Kubernetes object from another with the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Uid(Arc<str>);

impl Uid {
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A device in a collector: `<namespace>/<name>` for a Target, or the ID that a device which dials out announces.
#[derive(Clone)]
pub struct TargetKey {
    text: Arc<str>,
    /// Where the Target's name starts. A dial-out ID has no namespace before it.
    name_start: Option<u16>,
    is_trial: bool,
}

/// No Kubernetes name has an underscore.
const TRIAL: &str = "_trial";

impl TargetKey {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self::from(Arc::from(format!("{namespace}/{name}")))
    }

    /// Names a second connection to this Target's device, on which a change is tried.
    #[must_use]
    pub fn for_trial(&self, round: u64) -> Self {
        Self::from(Arc::from(self.text.replacen('/', &format!("/{TRIAL}-{round}."), 1)))
    }

    pub fn is_trial(&self) -> bool {
        self.is_trial
    }

    pub fn is_dial_out(&self) -> bool {
        self.name_start.is_none()
    }

    /// The name of the Target object. A device that dials out has none.
    pub fn target_name(&self) -> Option<&str> {
        self.text.get(usize::from(self.name_start?)..)
    }
}

impl From<Arc<str>> for TargetKey {
    fn from(text: Arc<str>) -> Self {
        let name_start = text.find('/').map(|slash| u16::try_from(slash + 1).unwrap_or(u16::MAX));
        let is_trial = text.split_once('/').is_some_and(|(_, name)| name.starts_with(TRIAL));
        Self { text, name_start, is_trial }
    }
}

/// Who named a subscription or a plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyOwner {
    /// `<namespace>/<pipeline>/<name>` is a Pipeline's own copy of an object.
    Pipeline,
    /// `<namespace>/<name>` is how the Go operator's v0.3.0 named a subscription.
    GoOperator,
    /// Anything else is a helper of the operator's, or was added by hand.
    Nobody,
}

/// The name of a subscription or a plugin. `Kind` keeps the two apart.
pub struct PipelineKey<Kind> {
    text: Arc<str>,
    owner: KeyOwner,
    kind: PhantomData<Kind>,
}

pub enum OfSubscription {}
pub enum OfPlugin {}

pub type SubscriptionKey = PipelineKey<OfSubscription>;
/// The name of an output, an input or a processor.
pub type PluginKey = PipelineKey<OfPlugin>;

impl<Kind> PipelineKey<Kind> {
    pub fn new(namespace: &str, pipeline: &str, name: &str) -> Self {
        Self::from(Arc::from(format!("{namespace}/{pipeline}/{name}")))
    }

    pub fn owner(&self) -> KeyOwner {
        self.owner
    }

    pub fn namespace(&self) -> Option<&str> {
        self.text.split_once('/').map(|(namespace, _)| namespace)
    }

    pub fn pipeline(&self) -> Option<&str> {
        self.text.split('/').nth(1).filter(|_| self.owner == KeyOwner::Pipeline)
    }

    /// The name of the object that this is a copy of.
    pub fn name(&self) -> &str {
        self.text.rsplit_once('/').map_or(&self.text, |(_, name)| name)
    }
}

impl SubscriptionKey {
    /// It belongs to no Pipeline, so none is judged by it.
    pub fn for_trial(round: u64, sample: usize) -> Self {
        Self::from(Arc::from(format!("{TRIAL}-{round}-{sample}")))
    }
}

impl<Kind> From<Arc<str>> for PipelineKey<Kind> {
    fn from(text: Arc<str>) -> Self {
        let owner = match text.split('/').count() {
            3 => KeyOwner::Pipeline,
            2 => KeyOwner::GoOperator,
            _ => KeyOwner::Nobody,
        };
        Self { text, owner, kind: PhantomData }
    }
}

impl<Kind> Clone for PipelineKey<Kind> {
    fn clone(&self) -> Self {
        Self { text: Arc::clone(&self.text), owner: self.owner, kind: PhantomData }
    }
}

/// A key is compared, stored and shown as its text, so maps can be asked with a `&str`.
macro_rules! behaves_like_its_text {
    ($key:ident $(<$kind:ident>)?) => {
        impl$(<$kind>)? $key$(<$kind>)? {
            pub fn as_str(&self) -> &str {
                &self.text
            }
        }

        impl$(<$kind>)? From<&str> for $key$(<$kind>)? {
            fn from(text: &str) -> Self {
                Self::from(Arc::from(text))
            }
        }

        impl$(<$kind>)? Default for $key$(<$kind>)? {
            fn default() -> Self {
                Self::from("")
            }
        }

        impl$(<$kind>)? Borrow<str> for $key$(<$kind>)? {
            fn borrow(&self) -> &str {
                &self.text
            }
        }

        impl$(<$kind>)? PartialEq for $key$(<$kind>)? {
            fn eq(&self, other: &Self) -> bool {
                self.text == other.text
            }
        }

        impl$(<$kind>)? Eq for $key$(<$kind>)? {}

        impl$(<$kind>)? PartialOrd for $key$(<$kind>)? {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl$(<$kind>)? Ord for $key$(<$kind>)? {
            fn cmp(&self, other: &Self) -> Ordering {
                self.text.cmp(&other.text)
            }
        }

        impl$(<$kind>)? Hash for $key$(<$kind>)? {
            fn hash<H: Hasher>(&self, hasher: &mut H) {
                self.text.hash(hasher);
            }
        }

        impl$(<$kind>)? fmt::Display for $key$(<$kind>)? {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.text)
            }
        }

        impl$(<$kind>)? fmt::Debug for $key$(<$kind>)? {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.text, formatter)
            }
        }

        impl$(<$kind>)? Serialize for $key$(<$kind>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.text)
            }
        }

        impl<'de $(, $kind)?> Deserialize<'de> for $key$(<$kind>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Arc::<str>::deserialize(deserializer).map(Self::from)
            }
        }
    };
}

behaves_like_its_text!(TargetKey);
behaves_like_its_text!(PipelineKey<Kind>);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_has_a_name_and_a_device_that_dials_out_has_none() {
        assert_eq!(TargetKey::new("net", "leaf1").target_name(), Some("leaf1"));
        assert!(!TargetKey::from("net/leaf1").is_dial_out());
        assert!(TargetKey::from("leaf1").is_dial_out());
    }

    #[test]
    fn only_a_pipelines_copy_names_a_pipeline() {
        let keys = ["net/core/counters", "net/counters", "_unused"].map(SubscriptionKey::from);
        assert_eq!(keys.each_ref().map(SubscriptionKey::pipeline), [Some("core"), None, None]);
        assert_eq!(keys.each_ref().map(SubscriptionKey::name), ["counters", "counters", "_unused"]);
        assert_eq!(keys.map(|key| key.owner()), [KeyOwner::Pipeline, KeyOwner::GoOperator, KeyOwner::Nobody]);
    }
}
