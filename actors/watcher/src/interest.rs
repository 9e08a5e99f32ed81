//! The index from each object to the actors that refer to it or select it.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::{Kind, LabelSelector, Labels, Name, ObjectKey};

/// Something whose changes concern an actor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// One object, whether it exists or not. For a Secret or ConfigMap this also fetches it.
    Named(ObjectKey),
    /// The objects of a kind in a namespace that match, or did until now.
    Selected(Kind, Name, LabelSelector),
    /// All objects of a kind.
    Every(Kind),
    /// The status of any of our resources.
    Statuses,
    /// Also for changes of status.
    WithStatus(Box<Self>),
}

pub type Interests = BTreeSet<Interest>;

pub(crate) type SubscriberId = u64;

/// Where an interest is filed. A change looks in a few buckets, however many actors there are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Bucket {
    Object(ObjectKey),
    /// Selectors that demand this label.
    Label(Kind, Name, String, String),
    /// Selectors that demand no particular label.
    Namespace(Kind, Name),
    Kind(Kind),
    Statuses,
}

impl Interest {
    #[must_use]
    pub fn with_status(self) -> Self {
        Self::WithStatus(self.into())
    }

    fn filed_for(&self, subscriber: SubscriberId) -> Filed {
        match self {
            Self::WithStatus(inner) => Filed { with_status: true, ..inner.filed_for(subscriber) },
            Self::Selected(_, _, selector) => {
                Filed { subscriber, selector: Some(selector.clone()), with_status: false }
            }
            _ => Filed { subscriber, selector: None, with_status: false },
        }
    }

    fn bucket(&self) -> Bucket {
        match self {
            Self::Named(key) => Bucket::Object(key.clone()),
            Self::Selected(kind, namespace, selector) => match selector.match_labels.first_key_value() {
                Some((key, value)) => Bucket::Label(*kind, namespace.clone(), key.clone(), value.clone()),
                None => Bucket::Namespace(*kind, namespace.clone()),
            },
            Self::Every(kind) => Bucket::Kind(*kind),
            Self::Statuses => Bucket::Statuses,
            Self::WithStatus(inner) => inner.bucket(),
        }
    }
}

#[derive(PartialEq)]
struct Filed {
    subscriber: SubscriberId,
    selector: Option<LabelSelector>,
    with_status: bool,
}

#[derive(Default)]
pub(crate) struct Index(BTreeMap<Bucket, Vec<Filed>>);

impl Index {
    pub fn add(&mut self, subscriber: SubscriberId, interest: &Interest) {
        self.0.entry(interest.bucket()).or_default().push(interest.filed_for(subscriber));
    }

    pub fn remove(&mut self, subscriber: SubscriberId, interest: &Interest) {
        let (bucket, entry) = (interest.bucket(), interest.filed_for(subscriber));
        if let Some(entries) = self.0.get_mut(&bucket) {
            entries.retain(|filed| *filed != entry);
            if entries.is_empty() {
                self.0.remove(&bucket);
            }
        }
    }

    pub fn is_named(&self, key: &ObjectKey) -> bool {
        self.0.contains_key(&Bucket::Object(key.clone()))
    }

    /// The objects of a kind that someone names.
    pub fn named(&self, kind: Kind) -> impl Iterator<Item = &ObjectKey> {
        self.0.range(Bucket::Object(ObjectKey::new(kind, "", ""))..).map_while(move |(bucket, _)| match bucket {
            Bucket::Object(key) if key.kind == kind => Some(key),
            _ => None,
        })
    }

    /// Who is concerned by a change to an object, given its labels before and after.
    pub fn concerned(&self, key: &ObjectKey, versions: &[&Labels], only_status: bool) -> BTreeSet<SubscriberId> {
        let ObjectKey { kind, namespace, .. } = key;
        let by_label = versions.iter().flat_map(|labels| labels.iter());
        let by_label = by_label.map(|(name, value)| Bucket::Label(*kind, namespace.clone(), name.into(), value.into()));
        [Bucket::Object(key.clone()), Bucket::Namespace(*kind, namespace.clone()), Bucket::Kind(*kind)]
            .into_iter()
            .chain(by_label)
            .filter_map(|bucket| self.0.get(&bucket))
            .flatten()
            .filter(|filed| filed.with_status || !only_status)
            .filter(|Filed { selector, .. }| {
                selector.as_ref().is_none_or(|selector| versions.iter().any(|labels| selector.matches(labels)))
            })
            .map(|filed| filed.subscriber)
            .collect()
    }

    pub fn status_subscribers(&self) -> impl Iterator<Item = SubscriberId> {
        self.0.get(&Bucket::Statuses).into_iter().flatten().map(|filed| filed.subscriber)
    }
}
