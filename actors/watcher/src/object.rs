use fleet_resources::{GROUP, Kind, Labels, Name, ObjectId, ObjectKey, cross::is_observer, shared};

use crate::{Content, Raw};

/// The part of an object's metadata that we act on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    pub name: Name,
    pub uid: Name,
    pub generation: i64,
    /// The resource version of kinds that have no generation. The others leave it empty, so that
    /// a write to their status is no change.
    pub version: Box<str>,
    pub labels: Labels,
    /// Only those under our API group, unless `cross` can read the kind and it is not Target.
    pub annotations: Labels,
    /// The UID of the controlling owner.
    pub controller: Option<Name>,
    /// Whether its spec must be rendered before it is used.
    pub observes: bool,
}

impl Meta {
    pub fn of(kind: Kind, raw: &Raw) -> Self {
        let metadata = &raw.metadata;
        let mut annotations = metadata.annotations.clone().unwrap_or_default();
        if kind == Kind::Target || !(kind.is_custom() || matches!(kind, Kind::Foreign(_))) {
            annotations.retain(|key, _| key.starts_with(GROUP));
        }
        let spec = raw.spec.as_deref().filter(|spec| Kind::OBSERVERS.contains(&kind) && spec.get().contains("cross"));
        let controller = metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        Self {
            name: shared(metadata.name.as_deref().unwrap_or_default()),
            uid: metadata.uid.as_deref().unwrap_or_default().into(),
            generation: metadata.generation.unwrap_or_default(),
            version: metadata
                .resource_version
                .as_deref()
                .filter(|_| metadata.generation.is_none())
                .unwrap_or_default()
                .into(),
            labels: metadata.labels.clone().unwrap_or_default().into(),
            annotations: annotations.into(),
            observes: spec
                .and_then(|spec| serde_json::from_str(spec.get()).ok())
                .is_some_and(|spec| is_observer(&spec)),
            controller: controller.map(|owner| shared(&owner.uid)),
        }
    }

    pub fn id(&self, kind: Kind, namespace: &Name) -> ObjectId {
        ObjectId { key: ObjectKey::new(kind, namespace.clone(), self.name.clone()), uid: self.uid.clone() }
    }

    pub fn is_controlled_by(&self, uid: &str) -> bool {
        self.controller.as_deref() == Some(uid)
    }
}

/// A cached object. One that cannot be decoded is kept with the reason, and costs only itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Object<T> {
    pub meta: Meta,
    pub content: Result<T, String>,
}

impl<T: Content> Object<T> {
    pub fn decode(raw: &Raw) -> Self {
        Self { meta: Meta::of(T::KIND, raw), content: T::decode(raw) }
    }

    /// The content, or a sentence that names the object and what is wrong with it.
    pub fn read(&self) -> Result<&T, String> {
        self.content.as_ref().map_err(|cause| format!("{} \"{}\" cannot be read: {cause}", T::KIND, self.meta.name))
    }
}
