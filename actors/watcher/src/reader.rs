//! Reads from a snapshot and remembers what was read, so that an actor follows exactly what its
//! last result depends on, and computes it again only when some of that changed.

use std::collections::BTreeMap;

use fleet_resources::{Kind, LabelSelector, Name, ObjectKey};

use crate::{Data, Document, Interest, Interests, Object, Snapshot, Stored};

/// Errors are sentences for status, which name the object.
pub struct Reader<'a> {
    snapshot: &'a Snapshot,
    namespace: &'a Name,
    reads: Interests,
    pending: bool,
}

/// What names and selectors come to.
pub struct Selection<'a, T> {
    pub found: BTreeMap<&'a Name, &'a Object<T>>,
    /// One sentence for each name that no object has.
    pub dangling: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn namespace(&self) -> &'a Name {
        self.namespace
    }

    pub fn get<T: Stored>(&mut self, name: &str) -> Result<&'a Object<T>, String> {
        self.get_in(self.namespace, name)
    }

    pub fn get_in<T: Stored>(&mut self, namespace: &str, name: &str) -> Result<&'a Object<T>, String> {
        self.reads.insert(Interest::Named(ObjectKey::new(T::KIND, namespace, name)));
        let found = T::table(self.snapshot.namespace(namespace)).get(name);
        found.map(|object| self.rendered(namespace, object)).ok_or_else(|| T::KIND.not_found(name))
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
        let all = T::table(self.snapshot.namespace(namespace)).values();
        all.filter(|object| selector.matches(&object.meta.labels))
            .map(|object| self.rendered(namespace, object))
            .collect()
    }

    pub fn select<T: Stored>(&mut self, names: &[String], selectors: &[LabelSelector]) -> Selection<'a, T> {
        let mut objects: Vec<_> =
            selectors.iter().flat_map(|selector| self.matching(self.namespace, selector)).collect();
        let mut dangling = Vec::new();
        for name in names {
            match self.get(name) {
                Ok(object) => objects.push(object),
                Err(problem) => dangling.push(problem),
            }
        }
        Selection { found: objects.into_iter().map(|object| (&object.meta.name, object)).collect(), dangling }
    }

    /// A Secret or ConfigMap. If it has not been fetched yet, the whole result is pending.
    pub fn document(&mut self, kind: Kind, name: &str) -> Result<&'a Data, String> {
        let key = ObjectKey::new(kind, self.namespace.clone(), name);
        let document = self.snapshot.document(&key);
        self.reads.insert(Interest::Named(key));
        self.pending |= *document == Document::Pending;
        match document {
            Document::Found(_, data) => Ok(data),
            Document::Missing | Document::Pending => Err(kind.not_found(name)),
            Document::Unreadable(cause) => Err(format!("{kind} \"{name}\" cannot be read: {cause}")),
        }
    }

    pub fn value(&mut self, kind: Kind, name: &str, key: &str) -> Result<&'a [u8], String> {
        let value = self.document(kind, name)?.0.get(key);
        value.map(|value| &**value).ok_or_else(|| format!("{kind} \"{name}\" has no key \"{key}\""))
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
