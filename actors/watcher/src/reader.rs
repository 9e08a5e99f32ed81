//! Reads from a snapshot and remembers what was read, so that an actor follows exactly what its
//! last result depends on, and computes it again only when some of that changed.

use fleet_resources::{Kind, LabelSelector, Name, ObjectKey};

use crate::{Data, DataObject, Interest, Interests, Object, ReadError, Snapshot, Stored};

pub struct Reader<'a> {
    snapshot: &'a Snapshot,
    namespace: &'a Name,
    reads: Interests,
    pending: bool,
}

impl<'a> Reader<'a> {
    pub fn namespace(&self) -> &'a Name {
        self.namespace
    }

    pub fn get<T: Stored>(&mut self, name: &str) -> Result<&'a Object<T>, ReadError> {
        self.get_in(self.namespace, name)
    }

    pub fn get_in<T: Stored>(&mut self, namespace: &str, name: &str) -> Result<&'a Object<T>, ReadError> {
        self.reads.insert(Interest::Named(ObjectKey::new(T::KIND, namespace, name)));
        self.await_list(namespace);
        if let Some(failure) = self.snapshot.list_failure(namespace) {
            return Err(ReadError::Unreadable { kind: T::KIND, name: name.into(), cause: failure.clone().into() });
        }
        let found = T::table(self.snapshot.namespace(namespace)).get(name);
        found.map(|object| self.rendered(namespace, object)).ok_or_else(|| ReadError::not_found(T::KIND, name))
    }

    /// A list that has failed is not waited for, or one reference into its namespace would hold up a whole Cluster.
    fn await_list(&mut self, namespace: &str) {
        self.pending |= self.snapshot.is_unlisted(namespace) && self.snapshot.list_failure(namespace).is_none();
    }

    /// Until its templates are rendered, the whole result is pending.
    fn rendered<T: Stored>(&mut self, namespace: &str, object: &'a Object<T>) -> &'a Object<T> {
        let rendered = self.snapshot.rendered(namespace, object);
        self.pending |= rendered.is_none();
        rendered.unwrap_or(object)
    }

    /// The objects in a namespace that match, sorted by name.
    pub fn matching<T: Stored>(&mut self, namespace: &str, selector: &LabelSelector) -> Vec<&'a Object<T>> {
        self.reads.insert(Interest::Selected(T::KIND, namespace.into(), selector.clone()));
        self.await_list(namespace);
        let all = T::table(self.snapshot.namespace(namespace)).values();
        all.filter(|object| selector.matches(&object.meta.labels))
            .map(|object| self.rendered(namespace, object))
            .collect()
    }

    /// A Secret or ConfigMap. If it has not been fetched yet, the whole result is pending.
    pub fn data_object(&mut self, kind: Kind, name: &str) -> Result<&'a Data, ReadError> {
        let key = ObjectKey::new(kind, self.namespace.clone(), name);
        let data_object = self.snapshot.data_object(&key);
        self.reads.insert(Interest::Named(key));
        self.pending |= *data_object == DataObject::Pending;
        match data_object {
            DataObject::Found(_, data) => Ok(data),
            DataObject::Missing | DataObject::Pending => Err(ReadError::not_found(kind, name)),
            DataObject::Unreadable(cause) => {
                Err(ReadError::Unreadable { kind, name: name.into(), cause: cause.clone() })
            }
        }
    }

    pub fn value(&mut self, kind: Kind, name: &str, key: &str) -> Result<&'a [u8], ReadError> {
        let value = self.data_object(kind, name)?.get(key);
        value.ok_or_else(|| ReadError::MissingKey { kind, name: name.into(), key: key.to_owned() })
    }
}

/// A result, and what was read to get it.
pub struct Memo<T> {
    pub value: T,
    pub reads: Interests,
    /// It rests on something that is still being fetched or rendered, and must not be acted on.
    pub pending: bool,
}

impl<T> Memo<T> {
    pub fn compute(snapshot: &Snapshot, namespace: &Name, compute: impl FnOnce(&mut Reader<'_>) -> T) -> Self {
        let mut reader = Reader { snapshot, namespace, reads: Interests::new(), pending: false };
        let value = compute(&mut reader);
        Self { value, reads: reader.reads, pending: reader.pending }
    }

    /// Whether a result that held for `earlier` may not hold for `now`.
    pub fn is_stale(&self, earlier: &Snapshot, now: &Snapshot) -> bool {
        self.reads.iter().any(|interest| now.may_differ(earlier, interest))
    }
}
