//! Makes one object's reads and renders its spec. No I/O.

mod local;
mod question;

use std::{collections::BTreeMap, sync::Arc};

use fleet_resources::{Kind, ObjectKey, cross::Cross, text::summarize};
use fleet_supervision::Supervisor;
use fleet_watcher::{Interest, Interests, Snapshot, Unreadable};
use serde_json::{Value, json};

pub use self::local::HERE;
use crate::{
    Catalogue,
    access::Reach,
    declaration::{self, Author, Read},
    fields,
    remote::{Answer, Question},
    template::{Data, Templates},
    view::{self, Viewer},
};

/// A TargetSource's status has these anew after each run. Two sources that saw them would start each other for ever.
const RUN_MARKS: [&str; 4] = ["lastSyncTime", "lastSuccessfulSyncTime", "nextSyncTime", "sourceDigest"];

/// The last value of each read, by what was read.
pub type Memory = BTreeMap<String, Arc<Value>>;

/// Why there is no rendering.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// An answer is on its way.
    Waiting,
    /// With a reason and a message.
    Failed(&'static str, String),
}

fn refused(problem: String) -> Stop {
    Stop::Failed("InvalidDeclaration", problem)
}

/// One rendering of one object.
pub struct Observation<'a> {
    pub catalogue: &'a Catalogue,
    pub viewer: Viewer<'a>,
    pub operator_namespace: &'a str,
    pub key: &'a ObjectKey,
    pub templates: &'a mut Templates,
    /// `None` until what an earlier operator stored has been fetched.
    pub memory: Option<&'a Memory>,
    pub ask: &'a mut dyn FnMut(Question) -> Answer,
    pub notes: Notes,
}

/// What a rendering rests on.
#[derive(Default)]
pub struct Notes {
    pub interests: Interests,
    pub values: Memory,
    /// One sentence for each read for which the last value stands in.
    pub stale: Vec<String>,
    /// Whether a last value stands in for an answer that is still on its way.
    pub unsure: bool,
}

/// A selector with its templates rendered.
#[derive(Debug)]
enum Choice {
    Named { namespace: String, name: String },
    Labelled(BTreeMap<String, String>),
}

/// The reads of an object: those of its kind, and then its own.
pub fn reads(catalogue: &Catalogue, snapshot: &Snapshot, key: &ObjectKey) -> Result<Vec<Read>, Stop> {
    let spec = stored_spec(snapshot, key)?;
    let declared: Vec<Cross> = serde_json::from_value(spec["cross"].clone()).unwrap_or_default();
    let of_kind = catalogue.reads_of(key.kind);
    let own = declaration::check(catalogue, "spec.cross", &declared, Author::Tenant, of_kind);
    let mut reads = own.map_err(|problems| refused(summarize(problems.iter(), 3, "; ")))?;
    // An outage of one of the kind's reads must not cost the objects that have no use for it.
    let mut actions = fields::actions(&spec);
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    for read in of_kind.iter().rev() {
        if actions.split(|it| !is_in_word(it)).any(|word| word == read.alias)
            || actions.contains(&format!("\"{}\"", read.alias))
        {
            actions.extend(read.templates().flat_map(|text| [text.as_str(), "\n"]));
            reads.insert(0, read.clone());
        }
    }
    // Behind a guard, a typo would never show.
    let mut used = actions.split(".cross.").skip(1).filter_map(|rest| rest.split(|it| !is_in_word(it)).next());
    match used.find(|alias| !reads.iter().any(|read| read.alias == *alias)) {
        Some(alias) => {
            Err(refused(format!("spec.cross: nothing declares .cross.{}", fleet_resources::text::clip(alias, 100))))
        }
        None => Ok(reads),
    }
}

fn stored_spec(snapshot: &Snapshot, key: &ObjectKey) -> Result<Value, Stop> {
    snapshot
        .namespace(&key.namespace)
        .spec(key.kind, &key.name)
        .ok_or(Stop::Waiting)?
        .map_err(|error| refused(error.to_string()))
}

impl Observation<'_> {
    pub fn render(&mut self, reads: &[Read]) -> Result<Value, Stop> {
        let (snapshot, key) = (self.viewer.snapshot, self.key);
        let (meta, spec) = (snapshot.meta(key).ok_or(Stop::Waiting)?, stored_spec(snapshot, key)?);
        let mut data = json!({"metadata": view::metadata(&key.namespace, meta), "spec": spec, "cross": {}});
        self.templates.begin_rendering();
        let mut first_stop = None;
        for read in reads {
            // The later reads go on, so that they all wait at once.
            let value = self.read(read, &Data::new(&data));
            match value {
                Ok(value) => data["cross"][&read.alias] = value,
                Err(stop) => drop(first_stop.get_or_insert(stop)),
            }
        }
        first_stop.map_or(Ok(()), Err)?;
        fields::render(key.kind, spec, self.templates, &Data::new(&data))
            .map_err(|problem| Stop::Failed("RenderFailed", problem))
    }

    fn read(&mut self, read: &Read, data: &Data<'_>) -> Result<Value, Stop> {
        let choice = self.choose(read, data)?;
        let (identity, answer) = match &read.remote {
            None => self.read_here(read, &choice)?,
            Some(remote) => self.read_there(read, remote, &choice, data)?,
        };
        let last = self.memory.map(|memory| memory.get(&identity).cloned());
        let value = match (answer, last) {
            (Answer::Value(value), _) => value,
            (Answer::Waiting, Some(Some(last))) => {
                self.notes.unsure = true;
                last
            }
            (Answer::Outage(cause), Some(Some(last))) => {
                self.notes.stale.push(format!(".cross.{} is the last value that could be read: {cause}", read.alias));
                last
            }
            (Answer::Outage(cause), Some(None)) => {
                return Err(Stop::Failed("Unavailable", format!("{}: {cause}", read.field)));
            }
            (Answer::Waiting, _) | (_, None) => return Err(Stop::Waiting),
        };
        self.notes.values.insert(identity, Arc::clone(&value));
        let mut value =
            if read.remote.is_some() { question::shape(read, &choice, &value) } else { Value::clone(&value) };
        if (self.key.kind, read.kind) == (Kind::TargetSource, Some(Kind::TargetSource)) {
            hide_runs(&mut value);
        }
        Ok(value)
    }

    fn text(&mut self, read: &Read, field: &str, template: &str, data: &Data<'_>) -> Result<String, Stop> {
        let text = self.templates.render(template, data).map(|text| text.trim().to_owned());
        text.map_err(|problem| Stop::Failed("RenderFailed", format!("{}.{field}: {problem}", read.field)))
    }

    fn choose(&mut self, read: &Read, data: &Data<'_>) -> Result<Choice, Stop> {
        if !read.selector.match_labels.is_empty() {
            let labels = read.selector.match_labels.iter();
            let labels =
                labels.map(|(key, value)| Ok((key.clone(), self.text(read, "selector.matchLabels", value, data)?)));
            return labels.collect::<Result<_, _>>().map(Choice::Labelled);
        }
        let mut name = |field, template: Option<&String>| {
            let name = self.text(read, field, template.map_or("", String::as_str), data)?;
            if name.is_empty() || fleet_resources::text::is_object_name(&name) {
                return Ok(name);
            }
            Err(Stop::Failed(
                "RenderFailed",
                format!("{}.{field}: {:?} is not a name", read.field, fleet_resources::text::clip(&name, 100)),
            ))
        };
        let namespace = match read.remote.as_ref().and_then(|remote| remote.namespace.as_ref()) {
            Some(namespace) => name("source.namespace", Some(namespace))?,
            None => name("selector.namespace", read.selector.namespace.as_ref())?,
        };
        let name = name("selector.name", read.selector.name.as_ref())?;
        let namespace = match read.kind {
            Some(kind) if !kind.is_namespaced() => String::new(),
            _ if namespace.is_empty() => self.key.namespace.to_string(),
            _ => namespace,
        };
        Ok(Choice::Named { namespace, name })
    }

    fn reach(&self) -> Reach<'_> {
        Reach { own: &self.key.namespace, grants: &self.catalogue.grants }
    }

    fn follow(&mut self, interest: Interest) {
        self.notes.interests.insert(interest);
    }
}

fn hide_runs(value: &mut Value) {
    match value {
        Value::Array(sources) => sources.iter_mut().for_each(hide_runs),
        source if source["children"].is_object() => {
            source["metrics"] = json!({});
            source["status"]
                .as_object_mut()
                .into_iter()
                .for_each(|status| status.retain(|key, _| !RUN_MARKS.contains(&key.as_str())));
        }
        _ => {}
    }
}

/// Renders every object of a snapshot that no Watcher fills. Other sites are not asked.
pub fn render_offline(snapshot: &mut Snapshot, catalogue: &Catalogue) {
    let (stored, supervisor) = (snapshot.clone(), Supervisor::default());
    let viewer = Viewer { snapshot: &stored, supervisor: &supervisor };
    let keys = Kind::OBSERVERS
        .into_iter()
        .flat_map(|kind| viewer.find(kind, &fleet_resources::LabelSelector::default(), |_| true));
    for key in keys {
        let Some(meta) = stored.meta(&key).filter(|meta| meta.has_templates) else { continue };
        let mut observation = Observation {
            catalogue,
            viewer,
            operator_namespace: "",
            key: &key,
            templates: &mut Templates::default(),
            memory: Some(&Memory::new()),
            ask: &mut |_| Answer::Outage("only a running operator reads from other sites".to_owned()),
            notes: Notes::default(),
        };
        if let Some(spec) = Stop::settle(reads(catalogue, &stored, &key).and_then(|reads| observation.render(&reads))) {
            drop(snapshot.set_rendered(&key, meta, &spec));
        }
    }
}

impl Stop {
    /// What readers of the object are to get, unless they must wait.
    pub fn settle(outcome: Result<Value, Self>) -> Option<Result<Value, Unreadable>> {
        match outcome {
            Ok(spec) => Some(Ok(spec)),
            Err(Self::Failed(_, message)) => Some(Err(Unreadable::Templates(message.into()))),
            Err(Self::Waiting) => None,
        }
    }
}

#[cfg(test)]
mod tests;
