//! The cached objects of one namespace. Cluster-scoped ones are in the namespace with no name.

use std::sync::Arc;

use fleet_model::{changed_keys, set_if_changed};
use fleet_resources::{
    Kind, Name, ObjectKey, cluster::ClusterSpec, endpoint::PublicEndpointSpec, input::InputSpec, output::OutputSpec,
    pipeline::PipelineSpec, processor::ProcessorSpec, profile::TargetProfileSpec, source::TargetSourceSpec,
    subscription::SubscriptionSpec, target::TargetSpec, tunnel_policy::TunnelTargetPolicySpec,
};
use imbl::OrdMap;
use serde_json::Value;

use crate::{
    BudgetInfo, CertificateInfo, Content, Data, IssuerInfo, Meta, NetworkPolicyInfo, Object, PodInfo, Raw, ServiceInfo,
    StatefulSetInfo, Unreadable,
};

/// The objects of one kind in one namespace.
pub type Table<T> = OrdMap<Name, Arc<Object<T>>>;

/// What is known of a Secret or ConfigMap that something refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataObject {
    /// Not fetched yet. Whoever needs it must wait, not conclude that it is missing.
    Pending,
    Missing,
    Unreadable(Unreadable),
    Found(Arc<Meta>, Arc<Data>),
}

impl DataObject {
    pub(crate) fn decode(kind: Kind, raw: &Raw) -> Self {
        Data::decode(kind, raw)
            .map_or_else(Self::Unreadable, |data| Self::Found(Meta::of(kind, raw).into(), data.into()))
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
            pub data_objects: OrdMap<(Kind, Name), DataObject>,
            /// With their specs.
            foreign: OrdMap<(Kind, Name), Arc<Object<Value>>>,
            /// The status of custom resources, as compact JSON. Only the Status writer reads it often.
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
                    Kind::Foreign(_) => self.foreign.get(&(kind, Name::from(name))).map(|object| &object.meta),
                    _ => match self.data_objects.get(&(kind, Name::from(name)))? {
                        DataObject::Found(meta, _) => Some(meta),
                        _ => None,
                    },
                }
            }

            /// Sorted by name.
            pub fn metas(&self, kind: Kind) -> Box<dyn Iterator<Item = &Meta> + '_> {
                match kind {
                    $(<$content>::KIND => Box::new(self.$table.values().map(|object| &object.meta)),)*
                    _ => {
                        let rest = self.foreign.range((kind, Name::default())..);
                        Box::new(rest.take_while(move |((found, _), _)| *found == kind).map(|(_, object)| &object.meta))
                    }
                }
            }

            /// A custom resource's spec, as it is stored.
            pub fn spec(&self, kind: Kind, name: &str) -> Option<Result<Value, Unreadable>> {
                match kind {
                    $(<$content>::KIND => self.$table.get(name).map(|it| it.content.as_ref().map(Content::spec).map_err(Clone::clone)),)*
                    _ => self.foreign.get(&(kind, Name::from(name))).map(|object| object.content.clone()),
                }
            }

            /// Stores a rendered spec. Returns whether that changed anything, and whether the spec can be used.
            pub(crate) fn store_spec(&mut self, kind: Kind, meta: &Meta, raw: Result<Raw, Unreadable>) -> (bool, Result<(), Unreadable>) {
                match kind {
                    $(<$content>::KIND => {
                        let content = raw.and_then(|raw| <$content>::decode(&raw));
                        let usable = content.as_ref().map(drop).map_err(Clone::clone);
                        (set_if_changed(&mut self.$table, &meta.name, Some(Arc::new(Object { meta: meta.clone(), content }))), usable)
                    })*
                    _ => (false, Ok(())),
                }
            }

            /// The names of a kind's objects that differ from those in `earlier`.
            pub(crate) fn changed_since(&self, earlier: &Self, kind: Kind) -> Vec<Name> {
                match kind {
                    $(<$content>::KIND => changed_keys(&earlier.$table, &self.$table).cloned().collect(),)*
                    _ => {
                        let changed = changed_keys(&earlier.foreign, &self.foreign);
                        changed.filter(|(found, _)| *found == kind).map(|(_, name)| name.clone()).collect()
                    }
                }
            }

            /// Whether one object, or with no name all of a kind, is untouched since `earlier`.
            pub(crate) fn is_same(&self, earlier: &Self, kind: Kind, name: Option<&Name>) -> bool {
                match (kind, name) {
                    $((<$content>::KIND, None) => self.$table.ptr_eq(&earlier.$table),
                    (<$content>::KIND, Some(name)) => {
                        self.$table.get(name).map(Arc::as_ptr) == earlier.$table.get(name).map(Arc::as_ptr)
                    })*
                    (Kind::Foreign(_), _) => self.foreign.ptr_eq(&earlier.foreign),
                    (_, None) => self.data_objects.ptr_eq(&earlier.data_objects),
                    (_, Some(name)) => self.data_objects.get(&(kind, name.clone())) == earlier.data_objects.get(&(kind, name.clone())),
                }
            }

            pub(crate) fn copy_table(&mut self, from: &Self, kind: Kind) {
                match kind {
                    $(<$content>::KIND => self.$table = from.$table.clone(),)*
                    Kind::Foreign(_) => self.foreign = from.foreign.clone(),
                    _ => self.data_objects = from.data_objects.clone(),
                }
            }

            pub(crate) fn store(&mut self, key: &ObjectKey, raw: Option<&Raw>) -> bool {
                match key.kind {
                    $(<$content>::KIND => set_if_changed(&mut self.$table, &key.name, raw.map(|raw| Arc::new(Object::decode(raw)))),)*
                    Kind::Foreign(_) => set_if_changed(&mut self.foreign, &(key.kind, key.name.clone()), raw.map(|raw| foreign(key.kind, raw))),
                    _ => false,
                }
            }

            pub(crate) fn is_empty(&self) -> bool {
                $(self.$table.is_empty() &&)* self.data_objects.is_empty() && self.foreign.is_empty()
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
    endpoints: PublicEndpointSpec,
    services: ServiceInfo,
    stateful_sets: StatefulSetInfo,
    pods: PodInfo,
    budgets: BudgetInfo,
    network_policies: NetworkPolicyInfo,
    certificates: CertificateInfo,
    issuers: IssuerInfo,
}

fn foreign(kind: Kind, raw: &Raw) -> Arc<Object<Value>> {
    let spec = serde_json::from_str(raw.spec.as_deref().map_or("{}", |spec| spec.get()));
    Arc::new(Object { meta: Meta::of(kind, raw), content: spec.map_err(|_| Unreadable::TooDeep) })
}
