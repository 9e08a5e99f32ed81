use fleet_model::Uid;
use fleet_resources::{GROUP, Kind, Labels, MANAGED_BY, Name, ObjectId, ObjectKey, cross::is_observer, intern};

use crate::{Content, Raw, ReadError, Unreadable};

/// The part of an object's metadata that we act on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    pub name: Name,
    pub uid: Uid,
    pub generation: i64,
    /// The resource version of kinds that have no generation. The others leave it empty, so that
    /// a write to their status is no change.
    pub version: Box<str>,
    pub labels: Labels,
    /// Only those under our API group are kept, unless `cross` can read the kind and it is not Target.
    pub annotations: Labels,
    /// The UID of the controlling owner.
    pub controller: Option<Uid>,
    /// Whether its spec has `cross` templates, which must be rendered before it is used.
    pub has_templates: bool,
}

impl Meta {
    pub fn of(kind: Kind, raw: &Raw) -> Self {
        let metadata = &raw.metadata;
        let mut annotations = metadata.annotations.clone().unwrap_or_default();
        if kind == Kind::Target || !(kind.is_custom() || matches!(kind, Kind::Foreign(_))) {
            annotations.retain(|key, _| key.starts_with(GROUP));
        }
        let version = metadata.resource_version.as_deref().filter(|_| metadata.generation.is_none());
        let controller = metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        // The search spares most specs a second parse.
        let spec =
            raw.spec.as_deref().filter(|spec| Kind::WITH_TEMPLATES.contains(&kind) && spec.get().contains("cross"));
        let spec = spec.and_then(|spec| serde_json::from_str(spec.get()).ok());
        Self {
            name: intern(metadata.name.as_deref().unwrap_or_default()),
            uid: Uid::new(metadata.uid.as_deref().unwrap_or_default()),
            generation: metadata.generation.unwrap_or_default(),
            version: version.unwrap_or_default().into(),
            labels: metadata.labels.clone().unwrap_or_default().into(),
            annotations: annotations.into(),
            controller: controller.map(|owner| Uid::new(intern(&owner.uid))),
            has_templates: spec.is_some_and(|spec| is_observer(&spec)),
        }
    }

    pub fn id(&self, kind: Kind, namespace: &Name) -> ObjectId {
        ObjectId { key: ObjectKey::new(kind, namespace.clone(), self.name.clone()), uid: self.uid.as_str().into() }
    }

    /// Whether this is that very object, and not another one with its name.
    pub fn is(&self, object: &ObjectId) -> bool {
        *self.uid.as_str() == *object.uid
    }

    pub fn is_controlled_by(&self, owner: &ObjectId) -> bool {
        self.controller.as_ref().is_some_and(|controller| *controller.as_str() == *owner.uid)
    }

    /// Whether it has these labels and no controller, as after a restore from a backup. Whoever would have made an
    /// object with its name and labels may adopt it.
    pub fn is_orphan_with(&self, labels: &[(&str, &str)]) -> bool {
        self.controller.is_none() && labels.iter().all(|(key, value)| self.labels.get(key) == Some(value))
    }

    /// For an object whose name is made from its owner's.
    pub fn is_kept_for(&self, owner: &ObjectId) -> bool {
        self.is_controlled_by(owner) || self.is_orphan_with(&[MANAGED_BY])
    }
}

/// A cached object. One that cannot be decoded is kept with the reason, and costs only itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Object<T> {
    pub meta: Meta,
    pub content: Result<T, Unreadable>,
}

impl<T: Content> Object<T> {
    pub fn decode(raw: &Raw) -> Self {
        Self { meta: Meta::of(T::KIND, raw), content: T::decode(raw) }
    }

    /// Returns the content, or an error that names the object.
    pub fn read(&self) -> Result<&T, ReadError> {
        let unreadable = |cause: &Unreadable| ReadError::Unreadable {
            kind: T::KIND,
            name: self.meta.name.clone(),
            cause: cause.clone(),
        };
        self.content.as_ref().map_err(unreadable)
    }
}
