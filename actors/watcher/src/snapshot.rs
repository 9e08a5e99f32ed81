//! The cache's content at one moment. All of it is structurally shared: a clone costs nothing,
//! and comparing two versions costs as much as what changed between them.

use std::{
    ops::Deref,
    sync::{Arc, LazyLock},
};

use fleet_resources::{
    Kind, Name, ObjectId, ObjectKey, cluster::ClusterSpec, input::InputSpec, output::OutputSpec,
    pipeline::PipelineSpec, processor::ProcessorSpec, profile::TargetProfileSpec, source::TargetSourceSpec,
    subscription::SubscriptionSpec, target::TargetSpec, tunnel_policy::TunnelTargetPolicySpec,
};
use imbl::{OrdMap, ordmap::DiffItem};

use crate::{
    BudgetInfo, CertificateInfo, Content, Data, Interest, IssuerInfo, Meta, NetworkPolicyInfo, Object, PodInfo, Raw,
    ServiceInfo, StatefulSetInfo, cache::Scope,
};

/// The objects of one kind in one namespace.
pub type Table<T> = OrdMap<Name, Arc<Object<T>>>;

/// The keys that were added, changed or removed between two versions of a map.
pub fn changed_keys<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    old.diff(new).map(|change| match change {
        DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. } => key,
    })
}

/// What is known of a Secret or ConfigMap that something refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Document {
    /// Not fetched yet. Whoever needs it must wait, not conclude that it is missing.
    Pending,
    Missing,
    Unreadable(String),
    Found(Arc<Meta>, Arc<Data>),
}

impl Document {
    pub(crate) fn decode(kind: Kind, raw: &Raw) -> Self {
        Data::decode(kind, raw).map_or_else(Self::Unreadable, |data| Self::Found(Meta::of(raw).into(), data.into()))
    }
}

/// A kind that has a table in each namespace.
pub trait Stored: Content {
    fn table(namespace: &Namespace) -> &Table<Self>;
}

macro_rules! tables {
    ($($table:ident: $content:ty,)*) => {
        #[derive(Clone, Default)]
        pub struct Namespace {
            $(pub $table: Table<$content>,)*
            pub documents: OrdMap<(Kind, Name), Document>,
            /// The status of our own kinds, as compact JSON. Only the Status writer reads it often.
            pub statuses: OrdMap<(Kind, Name), Arc<str>>,
        }

        $(impl Stored for $content {
            fn table(namespace: &Namespace) -> &Table<Self> {
                &namespace.$table
            }
        })*

        impl Namespace {
            pub fn meta(&self, kind: Kind, name: &str) -> Option<&Meta> {
                match kind {
                    $(<$content>::KIND => self.$table.get(name).map(|object| &object.meta),)*
                    _ => match self.documents.get(&(kind, Name::from(name)))? {
                        Document::Found(meta, _) => Some(meta),
                        _ => None,
                    },
                }
            }

            pub fn names(&self, kind: Kind) -> Vec<Name> {
                match kind {
                    $(<$content>::KIND => self.$table.keys().cloned().collect(),)*
                    _ => Vec::new(),
                }
            }

            /// The names of a kind's objects that differ from those in `earlier`.
            fn changed_since(&self, earlier: &Self, kind: Kind) -> Vec<Name> {
                match kind {
                    $(<$content>::KIND => changed_keys(&earlier.$table, &self.$table).cloned().collect(),)*
                    _ => Vec::new(),
                }
            }

            /// Whether one object, or with no name all of a kind, is untouched since `earlier`.
            fn is_same(&self, earlier: &Self, kind: Kind, name: Option<&Name>) -> bool {
                match (kind, name) {
                    $((<$content>::KIND, None) => self.$table.ptr_eq(&earlier.$table),
                    (<$content>::KIND, Some(name)) => {
                        self.$table.get(name).map(Arc::as_ptr) == earlier.$table.get(name).map(Arc::as_ptr)
                    })*
                    (_, None) => self.documents.ptr_eq(&earlier.documents),
                    (_, Some(name)) => self.documents.get(&(kind, name.clone())) == earlier.documents.get(&(kind, name.clone())),
                }
            }

            fn store(&mut self, key: &ObjectKey, raw: Option<&Raw>) -> bool {
                match key.kind {
                    $(<$content>::KIND => put(&mut self.$table, &key.name, raw.map(|raw| Arc::new(Object::decode(raw)))),)*
                    _ => false,
                }
            }

            fn is_empty(&self) -> bool {
                $(self.$table.is_empty() &&)* self.documents.is_empty()
            }
        }
    };
}

tables! {
    clusters: ClusterSpec,
    pipelines: PipelineSpec,
    targets: TargetSpec,
    sources: TargetSourceSpec,
    profiles: TargetProfileSpec,
    subscriptions: SubscriptionSpec,
    outputs: OutputSpec,
    inputs: InputSpec,
    processors: ProcessorSpec,
    tunnel_policies: TunnelTargetPolicySpec,
    services: ServiceInfo,
    stateful_sets: StatefulSetInfo,
    pods: PodInfo,
    budgets: BudgetInfo,
    network_policies: NetworkPolicyInfo,
    certificates: CertificateInfo,
    issuers: IssuerInfo,
}

/// Sets or removes a key. Leaves an equal value alone, so that readers see no change. True if the map changed.
pub fn put<K: Ord + Clone, V: Clone + PartialEq>(map: &mut OrdMap<K, V>, key: &K, value: Option<V>) -> bool {
    if map.get(key) == value.as_ref() {
        return false;
    }
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    };
    true
}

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
    /// Whether it holds every document there is, rather than those fetched so far.
    exhaustive: bool,
    /// Why optional kinds cannot be watched.
    pub(crate) unavailable: OrdMap<Scope, Arc<str>>,
}

impl Snapshot {
    /// A world that consists of just the objects added with [`Self::insert`].
    pub fn offline() -> Self {
        Self { exhaustive: true, ..Self::default() }
    }

    pub fn insert(&mut self, key: &ObjectKey, raw: &Raw) {
        if key.kind.is_document() {
            self.store_document(key, Some(Document::decode(key.kind, raw)));
        } else {
            self.store(key, Some(raw));
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.store_document(key, None);
        self.store(key, None);
    }

    pub fn namespace(&self, name: &str) -> &Namespace {
        static EMPTY: LazyLock<Namespace> = LazyLock::new(Namespace::default);
        self.namespaces.get(name).map_or(&EMPTY, |namespace| namespace)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Name, &Namespace)> {
        self.namespaces.iter().map(|(name, namespace)| (name, &**namespace))
    }

    /// An object, unless it is gone or another has taken its name.
    pub fn object<T: Stored>(&self, id: &ObjectId) -> Option<&Arc<Object<T>>> {
        T::table(self.namespace(&id.key.namespace)).get(&id.key.name).filter(|object| object.meta.uid == id.uid)
    }

    /// Why no object of an optional kind can be seen in a namespace, if that is so.
    pub fn unavailable(&self, kind: Kind, namespace: &str) -> Option<&str> {
        let mut scopes = self.unavailable.iter().filter(|(scope, _)| scope.kind == kind);
        scopes.find(|(scope, _)| scope.namespace.as_deref().is_none_or(|only| only == namespace)).map(|(_, why)| &**why)
    }

    pub fn meta(&self, key: &ObjectKey) -> Option<&Meta> {
        self.namespace(&key.namespace).meta(key.kind, &key.name)
    }

    pub fn status(&self, key: &ObjectKey) -> Option<&str> {
        self.namespace(&key.namespace).statuses.get(&(key.kind, key.name.clone())).map(|status| &**status)
    }

    pub fn document(&self, key: &ObjectKey) -> &Document {
        let unknown = if self.exhaustive { &Document::Missing } else { &Document::Pending };
        self.namespace(&key.namespace).documents.get(&(key.kind, key.name.clone())).unwrap_or(unknown)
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
            Interest::Every(_) | Interest::Statuses => return true,
        };
        !self.namespace(namespace).is_same(earlier.namespace(namespace), kind, name)
            || self.unavailable(kind, namespace) != earlier.unavailable(kind, namespace)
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
        // Acting for an object that is being deleted would re-create what the garbage collector removes.
        let raw = raw.filter(|raw| !key.kind.is_custom() || raw.metadata.deletion_timestamp.is_none());
        let status = raw.filter(|_| key.kind.is_custom()).and_then(|raw| raw.status.as_deref());
        self.edit(&key.namespace, |namespace| Changed {
            object: namespace.store(key, raw),
            status: put(&mut namespace.statuses, &(key.kind, key.name.clone()), status.map(|json| json.get().into())),
        })
    }

    pub(crate) fn store_document(&mut self, key: &ObjectKey, document: Option<Document>) -> bool {
        self.edit(&key.namespace, |namespace| put(&mut namespace.documents, &(key.kind, key.name.clone()), document))
    }

    fn edit<R>(&mut self, name: &Name, edit: impl FnOnce(&mut Namespace) -> R) -> R {
        let namespace = Arc::make_mut(&mut self.namespaces.entry(name.clone()).or_default().0);
        let result = edit(namespace);
        if namespace.is_empty() {
            self.namespaces.remove(name);
        }
        result
    }
}
