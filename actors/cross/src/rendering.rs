//! Makes one object's reads and renders its spec. No I/O.

mod error;
mod local;
mod other_site;

use std::{collections::BTreeMap, sync::Arc};

use fleet_resources::{
    Kind, LabelSelector, ObjectKey,
    cross::Cross,
    text::{clip, is_object_name},
};
use fleet_supervision::Supervisor;
use fleet_watcher::{Interest, Interests, Snapshot, Unreadable};
use serde_json::{Value, json};

pub use self::error::{Reason, RenderError, StaleValue, Unrendered};
use crate::{
    Catalogue,
    access::Permissions,
    declaration, fields,
    read::{Author, Read},
    remote::{Answer, Outage, Question},
    template::{Data, Templates},
    view::{self, Viewer},
};

/// These fields of a TargetSource's status change with each run. Two sources that could see them in each other
/// would trigger each other for ever.
const PER_RUN_FIELDS: [&str; 4] = ["lastSyncTime", "lastSuccessfulSyncTime", "nextSyncTime", "sourceDigest"];

/// Identifies what was read, so that its last value can be found again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReadId {
    /// Objects in this cluster. Such values are not stored.
    Local { entry: String, all: bool, choice: Choice },
    /// The digest of a URL. It does not change with the token.
    Remote(String),
}

pub type LastValues = BTreeMap<ReadId, Arc<Value>>;

/// One rendering of one object.
pub struct Rendering<'a> {
    pub catalogue: &'a Catalogue,
    pub viewer: Viewer<'a>,
    pub operator_namespace: &'a str,
    pub key: &'a ObjectKey,
    pub templates: &'a mut Templates,
    /// `None` until what an earlier operator stored has been fetched.
    pub last_values: Option<&'a LastValues>,
    pub ask: &'a mut dyn FnMut(Question) -> Answer,
    pub dependencies: Dependencies,
}

/// What a rendering has read.
#[derive(Default)]
pub struct Dependencies {
    pub interests: Interests,
    pub values: LastValues,
    pub stale: Vec<StaleValue>,
    /// Whether a last value stands in for an answer that is still on its way.
    pub is_provisional: bool,
}

/// A selector with its templates rendered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    Named { namespace: String, name: String },
    Labelled(BTreeMap<String, String>),
}

/// The reads of an object: those of its kind that it uses, and then its own.
pub fn reads(catalogue: &Catalogue, snapshot: &Snapshot, key: &ObjectKey) -> Result<Vec<Read>, Unrendered> {
    let spec = stored_spec(snapshot, key)?;
    let declared: Vec<Cross> = serde_json::from_value(spec["cross"].clone()).unwrap_or_default();
    let of_kind = catalogue.reads_of(key.kind);
    let own = declaration::check(&catalogue.entries, "spec.cross", &declared, Author::Tenant, of_kind);
    let mut reads = own.map_err(RenderError::Declarations)?;
    // Unused reads of the kind are left out, so that their outages do not affect this object.
    // The loop runs backwards because a read's own templates may use earlier reads.
    let mut actions = fields::actions(&spec);
    for read in of_kind.iter().rev() {
        if mentions(&actions, &read.alias) {
            for text in read.templates() {
                actions.push_str(text);
                actions.push('\n');
            }
            reads.insert(0, read.clone());
        }
    }
    undeclared_alias(&actions, &reads).map_or(Ok(reads), |alias| Err(RenderError::UndeclaredAlias(alias).into()))
}

/// A mistyped alias behind `if` or `default` would never fail by itself, so it is looked for.
pub fn undeclared_alias(actions: &str, reads: &[Read]) -> Option<String> {
    let mut used = actions.split(".cross.").skip(1).filter_map(|rest| words(rest).next());
    used.find(|alias| !reads.iter().any(|read| read.alias == *alias)).map(|alias| clip(alias, 100))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
}

/// An alias with a dot or a dash is no single word, and templates reach it through `index` and a quoted string.
fn mentions(actions: &str, alias: &str) -> bool {
    words(actions).any(|word| word == alias) || actions.contains(&format!("\"{alias}\""))
}

fn stored_spec(snapshot: &Snapshot, key: &ObjectKey) -> Result<Value, Unrendered> {
    let spec = snapshot.namespace(&key.namespace).spec(key.kind, &key.name).ok_or(Unrendered::Waiting)?;
    Ok(spec.map_err(RenderError::Spec)?)
}

impl Rendering<'_> {
    pub fn render(&mut self, reads: &[Read]) -> Result<Value, Unrendered> {
        let data = self.observe(reads)?;
        let spec = data["spec"].clone();
        Ok(fields::render(self.key.kind, spec, self.templates, &Data::new(&data)).map_err(RenderError::Field)?)
    }

    /// Makes the reads, and returns all that templates can refer to.
    pub fn observe(&mut self, reads: &[Read]) -> Result<Value, Unrendered> {
        let snapshot = self.viewer.snapshot;
        let key = self.key;
        let meta = snapshot.meta(key).ok_or(Unrendered::Waiting)?;
        let spec = stored_spec(snapshot, key)?;
        let mut data = json!({"metadata": view::metadata(&key.namespace, meta), "spec": spec, "cross": {}});
        self.templates.begin_rendering();
        let mut first_error = None;
        for read in reads {
            let value = self.read(read, &Data::new(&data));
            match value {
                Ok(value) => data["cross"][&read.alias] = value,
                // The later reads are still made, so that all requests to other sites start at once.
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(data), Err)
    }

    fn read(&mut self, read: &Read, data: &Data<'_>) -> Result<Value, Unrendered> {
        let choice = self.choose(read, data)?;
        let (id, answer) = match &read.remote {
            None => self.read_local(read, &choice)?,
            Some(remote) => self.read_remote(read, remote, &choice, data)?,
        };
        let value = self.answer_or_last_value(read, &id, answer)?;
        self.dependencies.values.insert(id, Arc::clone(&value));
        let mut value =
            if read.remote.is_some() { other_site::as_local_read(read, &choice, &value) } else { Value::clone(&value) };
        if self.key.kind == Kind::TargetSource && read.kind == Some(Kind::TargetSource) {
            hide_per_run_fields(&mut value);
        }
        Ok(value)
    }

    fn answer_or_last_value(&mut self, read: &Read, id: &ReadId, answer: Answer) -> Result<Arc<Value>, Unrendered> {
        let last = self.last_values.and_then(|values| values.get(id)).cloned();
        match (answer, last) {
            (Answer::Value(value), _) => Ok(value),
            (Answer::Waiting, None) => Err(Unrendered::Waiting),
            (Answer::Waiting, Some(last)) => {
                self.dependencies.is_provisional = true;
                Ok(last)
            }
            (Answer::Outage(outage), Some(last)) => {
                self.dependencies.stale.push(StaleValue { alias: read.alias.clone(), outage });
                Ok(last)
            }
            // The stored record may yet bring a last value.
            (Answer::Outage(_), None) if self.last_values.is_none() => Err(Unrendered::Waiting),
            (Answer::Outage(outage), None) => Err(RenderError::Unavailable { read: read.field.clone(), outage }.into()),
        }
    }

    fn render_text(
        &mut self,
        read: &Read,
        field: &'static str,
        template: &str,
        data: &Data<'_>,
    ) -> Result<String, RenderError> {
        match self.templates.render(template, data) {
            Ok(text) => Ok(text.trim().to_owned()),
            Err(error) => Err(RenderError::Template { read: read.field.clone(), field, error }),
        }
    }

    fn choose(&mut self, read: &Read, data: &Data<'_>) -> Result<Choice, RenderError> {
        if !read.selector.match_labels.is_empty() {
            let mut labels = BTreeMap::new();
            for (key, template) in &read.selector.match_labels {
                labels.insert(key.clone(), self.render_text(read, "selector.matchLabels", template, data)?);
            }
            return Ok(Choice::Labelled(labels));
        }
        let mut render_name = |field, template: Option<&String>| {
            let name = self.render_text(read, field, template.map_or("", String::as_str), data)?;
            if name.is_empty() || is_object_name(&name) {
                Ok(name)
            } else {
                Err(RenderError::NotAName { read: read.field.clone(), field, text: clip(&name, 100) })
            }
        };
        let namespace = match read.remote.as_ref().and_then(|remote| remote.namespace.as_ref()) {
            Some(namespace) => render_name("source.namespace", Some(namespace))?,
            None => render_name("selector.namespace", read.selector.namespace.as_ref())?,
        };
        let name = render_name("selector.name", read.selector.name.as_ref())?;
        let namespace = match read.kind {
            Some(kind) if !kind.is_namespaced() => String::new(),
            _ if namespace.is_empty() => self.key.namespace.to_string(),
            _ => namespace,
        };
        Ok(Choice::Named { namespace, name })
    }

    fn permissions(&self) -> Permissions<'_> {
        Permissions { own: &self.key.namespace, grants: &self.catalogue.grants }
    }

    fn add_interest(&mut self, interest: Interest) {
        self.dependencies.interests.insert(interest);
    }
}

fn hide_per_run_fields(value: &mut Value) {
    match value {
        Value::Array(sources) => sources.iter_mut().for_each(hide_per_run_fields),
        // Only the view of an object has `children`. Other answers, such as a site's health, stay as they are.
        source if source["children"].is_object() => {
            source["metrics"] = json!({});
            if let Some(status) = source["status"].as_object_mut() {
                status.retain(|key, _| !PER_RUN_FIELDS.contains(&key.as_str()));
            }
        }
        _ => {}
    }
}

/// Renders every object of a snapshot that no Watcher fills. Other sites are not asked.
pub fn render_offline(snapshot: &mut Snapshot, catalogue: &Catalogue) {
    let stored = snapshot.clone();
    let supervisor = Supervisor::default();
    let viewer = Viewer { snapshot: &stored, supervisor: &supervisor };
    let keys = Kind::WITH_TEMPLATES.into_iter().flat_map(|kind| viewer.find(kind, &LabelSelector::default(), |_| true));
    for key in keys {
        let Some(meta) = stored.meta(&key).filter(|meta| meta.has_templates) else { continue };
        let mut rendering = Rendering {
            catalogue,
            viewer,
            operator_namespace: "",
            key: &key,
            templates: &mut Templates::default(),
            last_values: Some(&LastValues::new()),
            ask: &mut |_| Answer::Outage(Outage::Offline),
            dependencies: Dependencies::default(),
        };
        let outcome = reads(catalogue, &stored, &key).and_then(|reads| rendering.render(&reads));
        if let Some(spec) = for_cache(outcome) {
            // Whoever reads the object from the snapshot gets the same error.
            drop(snapshot.set_rendered(&key, meta, &spec));
        }
    }
}

/// What readers of the object get from the cache. `None` means that they must wait.
pub fn for_cache(outcome: Result<Value, Unrendered>) -> Option<Result<Value, Unreadable>> {
    match outcome {
        Ok(spec) => Some(Ok(spec)),
        Err(Unrendered::Failed(error)) => Some(Err(Unreadable::Templates(error.to_string().into()))),
        Err(Unrendered::Waiting) => None,
    }
}

#[cfg(test)]
mod tests;
