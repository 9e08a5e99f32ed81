//! Keeps a Pipeline's last good versions for the next operator. They hold passwords, so the record is a Secret.

use std::sync::Arc;

use fleet_apply::{DataError, DataWrite};
use fleet_resources::{Kind, ObjectId, ObjectKey, text::digest};
use fleet_watcher::{DataObject, Snapshot};
use serde_json::json;

use crate::LastGood;

const ENTRY: &str = "versions.json";
/// With its prefix and its suffix, a longer name would not be allowed.
const LONGEST_NAME: usize = 200;

pub struct Record {
    pipeline: ObjectId,
    pub key: ObjectKey,
    versions: Arc<LastGood>,
    /// What the Secret should hold. There is nothing until a result has been complete.
    text: Option<String>,
    /// Until the Secret has been read, it may know more than this does, and must not be written.
    has_been_read: bool,
}

/// What a look at the Secret has come to.
#[derive(Debug, PartialEq, Eq)]
pub enum Recall {
    /// It is still being fetched.
    Pending,
    /// Its versions have just been added.
    Added,
    NothingNew,
}

impl Record {
    pub fn new(pipeline: ObjectId) -> Self {
        let ObjectKey { namespace, name, .. } = &pipeline.key;
        let name = if name.len() <= LONGEST_NAME { name.to_string() } else { digest(&**name, 32) };
        let key = ObjectKey::new(Kind::Secret, namespace.clone(), format!("pipeline-{name}-last-good"));
        Self { pipeline, key, versions: Arc::default(), text: None, has_been_read: false }
    }

    pub fn versions(&self) -> Arc<LastGood> {
        Arc::clone(&self.versions)
    }

    /// A Secret that cannot be fetched is not waited for, since that would hold up the whole Cluster.
    pub fn recall(&mut self, snapshot: &Snapshot) -> Recall {
        if self.has_been_read {
            return Recall::NothingNew;
        }
        let stored = match snapshot.data_object(&self.key) {
            DataObject::Pending => return Recall::Pending,
            DataObject::Unreadable(_) => return Recall::NothingNew,
            DataObject::Found(meta, data) if meta.is_kept_for(&self.pipeline) => {
                data.get(ENTRY).and_then(|json| serde_json::from_slice(json).ok())
            }
            DataObject::Found(..) | DataObject::Missing => None,
        };
        self.has_been_read = true;
        Arc::make_mut(&mut self.versions).fill_from(stored.unwrap_or_default());
        Recall::Added
    }

    pub fn set(&mut self, versions: &Arc<LastGood>) {
        if self.text.is_none() || !Arc::ptr_eq(&self.versions, versions) {
            self.versions = Arc::clone(versions);
            self.text = Some(json!(versions).to_string());
        }
    }

    /// The write that would bring the Secret up to date.
    pub fn plan(&self, snapshot: &Snapshot) -> Result<Option<DataWrite>, DataError> {
        let Some(text) = &self.text else { return Ok(None) };
        DataWrite::plan(snapshot, &self.pipeline, &self.key, &[(ENTRY, text)])
    }
}
