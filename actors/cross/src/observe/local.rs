//! Reads from the Watcher's cache.

use fleet_resources::{LabelSelector, Name, ObjectKey};
use fleet_watcher::Interest;
use serde_json::Value;

use super::{Choice, Observation, Stop, refused};
use crate::{
    declaration::{Author, Read},
    remote::Answer,
    view::{self, MAX_ITEMS},
};

/// What starts the identity of a local read. Such values are not stored.
pub const HERE: &str = "here:";

impl Observation<'_> {
    /// With the identity of what was read.
    pub(super) fn read_here(&mut self, read: &Read, choice: &Choice) -> Result<(String, Answer), Stop> {
        let kind = read.kind.ok_or_else(|| refused(format!("{}.crd: is not in the catalogue", read.field)))?;
        let (own, reach, viewer) = (&self.key.namespace, self.reach(), self.viewer);
        let unbounded = read.author == Author::Operator || !kind.is_namespaced();
        let (interest, namespace, value) = match choice {
            Choice::Named { namespace, .. } if !unbounded && !reach.includes_namespace(namespace) => {
                return Err(refused(format!(
                    "{}.selector.namespace: the catalogue file does not let {own} read from {namespace}",
                    read.field
                )));
            }
            Choice::Named { namespace, name } => {
                let key = ObjectKey::new(kind, namespace.as_str(), name.as_str());
                (Interest::Named(key.clone()), namespace.as_str(), viewer.object(&key))
            }
            Choice::Labelled(labels) => {
                let labels = LabelSelector::of(labels.clone());
                let found =
                    viewer.find(kind, &labels, |namespace: &Name| unbounded || reach.includes_namespace(namespace));
                let value = match found.first() {
                    _ if read.all && found.len() > MAX_ITEMS => {
                        self.follow(Interest::Every(kind));
                        return Err(Stop::Failed(
                            "RenderFailed",
                            format!("{}.selector: finds more than {MAX_ITEMS} objects", read.field),
                        ));
                    }
                    _ if read.all => found.iter().map(|key| viewer.object(key)).collect::<Value>(),
                    Some(first) => viewer.object(first),
                    None => view::absent("", ""),
                };
                let confined = !unbounded && reach.is_confined();
                if confined {
                    (Interest::Selected(kind, own.clone(), labels), &**own, value)
                } else {
                    (Interest::Every(kind), "", value)
                }
            }
        };
        let answer = viewer.blind_spot(kind, namespace).map_or_else(|| Answer::Value(value.into()), Answer::Outage);
        self.follow(interest.with_status());
        Ok((format!("{HERE}{} {} {choice:?}", read.entry, read.all), answer))
    }
}
