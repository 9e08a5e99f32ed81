//! Reads from the Watcher's cache.

use fleet_resources::{LabelSelector, Name, ObjectKey};
use fleet_watcher::Interest;
use serde_json::Value;

use super::{Choice, ReadId, RenderError, Rendering};
use crate::{
    read::{Author, Read},
    remote::Answer,
    view::{self, MAX_ITEMS},
};

impl Rendering<'_> {
    pub(super) fn read_local(&mut self, read: &Read, choice: &Choice) -> Result<(ReadId, Answer), RenderError> {
        let kind = read.kind.ok_or_else(|| RenderError::UnknownKind { read: read.field.clone() })?;
        let own_namespace = &self.key.namespace;
        let permissions = self.permissions();
        let viewer = self.viewer;
        let is_unrestricted = read.author == Author::Operator || !kind.is_namespaced();
        let may_read = |namespace: &str| is_unrestricted || permissions.includes_namespace(namespace);
        let (interest, namespace, value) = match choice {
            Choice::Named { namespace, .. } if !may_read(namespace) => {
                return Err(RenderError::NamespaceDenied {
                    read: read.field.clone(),
                    reader: own_namespace.clone(),
                    namespace: namespace.clone(),
                });
            }
            Choice::Named { namespace, name } => {
                let key = ObjectKey::new(kind, namespace.as_str(), name.as_str());
                (Interest::Named(key.clone()), namespace.as_str(), viewer.object(&key))
            }
            Choice::Labelled(labels) => {
                let labels = LabelSelector::of(labels.clone());
                let found = viewer.find(kind, &labels, |namespace: &Name| may_read(namespace));
                if read.all && found.len() > MAX_ITEMS {
                    self.add_interest(Interest::Every(kind));
                    return Err(RenderError::TooManyObjects { read: read.field.clone() });
                }
                let mut objects = found.iter().map(|key| viewer.object(key));
                let value: Value =
                    if read.all { objects.collect() } else { objects.next().unwrap_or_else(|| view::absent("", "")) };
                if !is_unrestricted && permissions.is_confined() {
                    (Interest::Selected(kind, own_namespace.clone(), labels), &**own_namespace, value)
                } else {
                    (Interest::Every(kind), "", value)
                }
            }
        };
        let answer = match viewer.check_watched(kind, namespace) {
            Ok(()) => Answer::Value(value.into()),
            Err(unwatched) => Answer::Outage(unwatched.into()),
        };
        self.add_interest(interest.with_status());
        let id = ReadId::Local { entry: read.entry.clone(), all: read.all, choice: choice.clone() };
        Ok((id, answer))
    }
}
