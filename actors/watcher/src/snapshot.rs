//! The cache's content at one moment. All of it is structurally shared: a clone costs nothing,
//! and comparing two versions costs as much as what changed between them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    sync::{Arc, LazyLock},
};

use fleet_model::{changed_keys, set_if_changed};
use fleet_resources::{Kind, Name, ObjectId, ObjectKey, intern, target::TargetSpec};
use imbl::OrdMap;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{
    ApiFailure, DataObject, Interest, Meta, Namespace, Object, Raw, Stored, Unavailable, Unreadable, watches::Scope,
};

/// Equal only to its own clones, so that comparing snapshots never looks inside a namespace.
#[derive(Clone, Default)]
struct Version(Arc<Namespace>);

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Deref for Version {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.0
    }
}

/// What storing one object changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Changed {
    pub object: bool,
    pub status: bool,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    namespaces: OrdMap<Name, Version>,
    /// The objects that have `cross` templates, as they were last rendered.
    rendered: OrdMap<Name, Version>,
    /// The finalizers that Clusters and TargetSources wait for while they are being deleted.
    finalizing: OrdMap<ObjectKey, Vec<String>>,
    /// The watched namespaces whose first lists are not complete, and why if one has failed. They look empty.
    unlisted: Arc<BTreeMap<Name, Option<ApiFailure>>>,
    /// With none, all namespaces are watched.
    watched: Arc<BTreeSet<Name>>,
    /// Whether it holds every Secret and ConfigMap there is, rather than those fetched so far.
    exhaustive: bool,
    /// Why optional kinds cannot be watched.
    pub(crate) unavailable: OrdMap<Scope, Unavailable>,
}

impl Snapshot {
    /// A world that consists of just the objects added with [`Self::insert`].
    pub fn offline() -> Self {
        Self { exhaustive: true, ..Self::default() }
    }

    pub(crate) fn watching(namespaces: &BTreeSet<Name>) -> Self {
        let unlisted = namespaces.iter().map(|namespace| (namespace.clone(), None)).collect();
        Self { watched: Arc::new(namespaces.clone()), unlisted: Arc::new(unlisted), ..Self::default() }
    }

    /// Leaves out the namespaces of which only a part is known, since an actor would take the rest for deleted.
    pub(crate) fn without_unlisted(mut self) -> Self {
        for namespace in self.unlisted.keys() {
            self.namespaces.remove(namespace);
        }
        self
    }

    pub fn is_unlisted(&self, namespace: &str) -> bool {
        self.unlisted.contains_key(namespace)
    }

    /// Why a watched namespace cannot be listed.
    pub(crate) fn list_failure(&self, namespace: &str) -> Option<&ApiFailure> {
        self.unlisted.get(namespace)?.as_ref()
    }

    /// Returns whether it is the first failure of a namespace that is unlisted.
    pub(crate) fn mark_unlistable(&mut self, namespace: &Name, failure: &ApiFailure) -> bool {
        let is_first = self.is_unlisted(namespace) && self.list_failure(namespace).is_none();
        if is_first {
            Arc::make_mut(&mut self.unlisted).insert(namespace.clone(), Some(failure.clone()));
        }
        is_first
    }

    /// Returns whether the namespace was unlisted until now.
    pub(crate) fn mark_listed(&mut self, namespace: &str) -> bool {
        self.is_unlisted(namespace) && Arc::make_mut(&mut self.unlisted).remove(namespace).is_some()
    }

    pub fn finalizing(&self) -> &OrdMap<ObjectKey, Vec<String>> {
        &self.finalizing
    }

    pub fn watches(&self, namespace: &str) -> bool {
        self.watched.is_empty() || self.watched.contains(namespace)
    }

    /// Gives readers a spec in place of the stored one, for as long as the object has this `meta`.
    /// Returns whether that changed anything, and whether the spec can be used.
    pub fn set_rendered(
        &mut self,
        key: &ObjectKey,
        meta: &Meta,
        spec: &Result<Value, Unreadable>,
    ) -> (bool, Result<(), Unreadable>) {
        if self.meta(key) != Some(meta) {
            return (false, Ok(()));
        }
        let raw = spec.clone().map(|spec| {
            let spec = serde_json::value::to_raw_value(&spec).ok();
            Raw { metadata: kube::core::ObjectMeta::default(), spec, status: None, data: None, binary_data: None }
        });
        edit(&mut self.rendered, &key.namespace, |namespace| namespace.store_spec(key.kind, meta, raw))
    }

    /// The object as it is to be used. `None` while its templates have yet to be rendered.
    pub fn rendered<'a, T: Stored>(&'a self, namespace: &str, object: &'a Object<T>) -> Option<&'a Object<T>> {
        if !object.meta.has_templates {
            return Some(object);
        }
        let rendered = T::table(of(&self.rendered, namespace)).get(&object.meta.name);
        rendered.map(|rendered| &**rendered).filter(|rendered| rendered.meta == object.meta)
    }

    pub fn insert(&mut self, key: &ObjectKey, raw: &Raw) {
        if key.kind.is_secret_or_config_map() {
            self.store_data_object(key, Some(DataObject::decode(key.kind, raw)));
        } else {
            self.store(key, Some(raw));
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.store_data_object(key, None);
        self.store(key, None);
    }

    pub fn namespace(&self, name: &str) -> &Namespace {
        of(&self.namespaces, name)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Name, &Namespace)> {
        self.namespaces.iter().map(|(name, namespace)| (name, &**namespace))
    }

    /// An object, unless it is gone or another has taken its name.
    pub fn object<T: Stored>(&self, id: &ObjectId) -> Option<&Arc<Object<T>>> {
        T::table(self.namespace(&id.key.namespace)).get(&id.key.name).filter(|object| object.meta.is(id))
    }

    /// Why no object of an optional kind can be seen in a namespace. An empty name stands for any namespace.
    pub fn unavailable(&self, kind: Kind, namespace: &str) -> Option<Unavailable> {
        let is_meant = |scope: &Scope| scope.kind == kind && (namespace.is_empty() || scope.covers(namespace));
        self.unavailable.iter().find(|(scope, _)| is_meant(scope)).map(|(_, reason)| *reason)
    }

    pub fn meta(&self, key: &ObjectKey) -> Option<&Meta> {
        self.namespace(&key.namespace).meta(key.kind, &key.name)
    }

    pub fn status(&self, key: &ObjectKey) -> Option<&str> {
        self.namespace(&key.namespace).statuses.get(&(key.kind, key.name.clone())).map(|status| &**status)
    }

    pub fn data_object(&self, key: &ObjectKey) -> &DataObject {
        let unknown = if self.exhaustive { &DataObject::Missing } else { &DataObject::Pending };
        self.namespace(&key.namespace).data_objects.get(&(key.kind, key.name.clone())).unwrap_or(unknown)
    }

    /// The objects of a kind that were added, changed or removed since `earlier`.
    pub fn changed_since(&self, earlier: &Self, kind: Kind) -> Vec<ObjectKey> {
        let changed = changed_keys(&earlier.namespaces, &self.namespaces).flat_map(|namespace| {
            let names = self.namespace(namespace).changed_since(earlier.namespace(namespace), kind);
            names.into_iter().map(move |name| ObjectKey::new(kind, namespace.clone(), name))
        });
        changed.collect()
    }

    /// False if the subject of `interest` is surely as it was in `earlier`.
    pub fn may_differ(&self, earlier: &Self, interest: &Interest) -> bool {
        let (kind, namespace, name) = match interest {
            Interest::Named(key) => (key.kind, &key.namespace, Some(&key.name)),
            Interest::Selected(kind, namespace, _) => (*kind, namespace, None),
            Interest::Every(_) | Interest::Statuses | Interest::WithStatus(_) => return true,
        };
        !self.namespace(namespace).is_same(earlier.namespace(namespace), kind, name)
            || !of(&self.rendered, namespace).is_same(of(&earlier.rendered, namespace), kind, name)
            || self.unavailable(kind, namespace) != earlier.unavailable(kind, namespace)
            || self.unlisted.get(namespace) != earlier.unlisted.get(namespace)
    }

    /// Just what [`Self::may_differ`] and [`Self::changed_since`] need to tell of these interests later.
    /// An actor that kept a whole snapshot while it slept would keep old versions of everything alive.
    #[must_use]
    pub fn excerpt<'a>(&self, interests: impl IntoIterator<Item = &'a Interest>) -> Self {
        let mut excerpt =
            Self { unavailable: self.unavailable.clone(), unlisted: Arc::clone(&self.unlisted), ..Self::default() };
        let mut copy = |kind, name: &Name| {
            for (from, to) in [(&self.namespaces, &mut excerpt.namespaces), (&self.rendered, &mut excerpt.rendered)] {
                if let Some(from) = from.get(name) {
                    Arc::make_mut(&mut to.entry(name.clone()).or_default().0).copy_table(from, kind);
                }
            }
        };
        for interest in interests {
            match interest {
                Interest::Named(ObjectKey { kind, namespace, .. }) | Interest::Selected(kind, namespace, _) => {
                    copy(*kind, namespace);
                }
                Interest::Every(kind) => self.namespaces.keys().for_each(|namespace| copy(*kind, namespace)),
                Interest::Statuses | Interest::WithStatus(_) => {}
            }
        }
        excerpt
    }

    /// The objects whose status changed since `earlier`.
    pub fn statuses_changed_since(&self, earlier: &Self) -> Vec<ObjectKey> {
        let changed = changed_keys(&earlier.namespaces, &self.namespaces).flat_map(|namespace| {
            changed_keys(&earlier.namespace(namespace).statuses, &self.namespace(namespace).statuses)
                .map(move |(kind, name)| ObjectKey::new(*kind, namespace.clone(), name.clone()))
        });
        changed.collect()
    }

    /// Stores an object, or with `None` its absence.
    pub(crate) fn store(&mut self, key: &ObjectKey, raw: Option<&Raw>) -> Changed {
        let deleted = raw.filter(|raw| raw.metadata.deletion_timestamp.is_some());
        let deleted = deleted.filter(|_| matches!(key.kind, Kind::Cluster | Kind::TargetSource));
        let finalizers_changed =
            set_if_changed(&mut self.finalizing, key, deleted.and_then(|raw| raw.metadata.finalizers.clone()));
        // Acting for an object that is being deleted would re-create what the garbage collector removes.
        let raw = raw.filter(|raw| !key.kind.is_custom() || raw.metadata.deletion_timestamp.is_none());
        let status = raw
            .filter(|_| key.kind.is_custom() || matches!(key.kind, Kind::Foreign(_)))
            .and_then(|raw| raw.status.as_deref());
        let changed = edit(&mut self.namespaces, &key.namespace, |namespace| Changed {
            object: namespace.store(key, raw) || finalizers_changed,
            status: set_if_changed(
                &mut namespace.statuses,
                &(key.kind, key.name.clone()),
                status.map(|json| intern(json.get())),
            ),
        });
        if changed.object && Kind::WITH_TEMPLATES.contains(&key.kind) {
            edit(&mut self.rendered, &key.namespace, |namespace| namespace.store(key, None));
        }
        changed
    }

    /// When a Target's suspension will end, if it is suspended until a time.
    pub(crate) fn suspension_end(&self, key: &ObjectKey) -> Option<Timestamp> {
        let target = self.namespace(&key.namespace).targets.get(&key.name).filter(|_| key.kind == Kind::Target)?;
        let spec = target.content.as_ref().ok().filter(|spec| spec.suspend)?;
        Some(spec.suspension.as_ref()?.until.as_ref()?.0)
    }

    pub(crate) fn end_suspension(&mut self, key: &ObjectKey) {
        edit(&mut self.namespaces, &key.namespace, |namespace| {
            if let Some(target) = namespace.targets.get_mut(&key.name) {
                let content = target.content.clone().map(|spec| TargetSpec { suspend: false, ..spec });
                *target = Arc::new(Object { meta: target.meta.clone(), content });
            }
        });
    }

    pub(crate) fn store_data_object(&mut self, key: &ObjectKey, data_object: Option<DataObject>) -> bool {
        edit(&mut self.namespaces, &key.namespace, |namespace| {
            set_if_changed(&mut namespace.data_objects, &(key.kind, key.name.clone()), data_object)
        })
    }
}

fn of<'a>(namespaces: &'a OrdMap<Name, Version>, name: &str) -> &'a Namespace {
    static EMPTY: LazyLock<Namespace> = LazyLock::new(Namespace::default);
    namespaces.get(name).map_or(&EMPTY, |namespace| namespace)
}

fn edit<R>(namespaces: &mut OrdMap<Name, Version>, name: &Name, edit: impl FnOnce(&mut Namespace) -> R) -> R {
    let namespace = Arc::make_mut(&mut namespaces.entry(name.clone()).or_default().0);
    let result = edit(namespace);
    if namespace.is_empty() {
        namespaces.remove(name);
    }
    result
}
