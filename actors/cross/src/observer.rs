//! The `Observer`: one for each object whose catalogue entry has an `operatorBox`, on the leader.
//!
//! It never writes the object, which may be another operator's. Its problems show in Events and in `/katalog`.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use actix::{Actor, Context};
use fleet_apply::{DataWrite, DataWriter};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, ObjectId, ObjectKey,
    condition::{self, CROSS_RESOLVED},
    text::summarize,
};
use fleet_status::Reporter;
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised};
use fleet_watcher::{CacheSubscription, Interest, KindSupervisor, Snapshot};
use governor::{DefaultDirectRateLimiter, RateLimiter};
use serde_json::{Value, json};

use crate::{
    RendererContext,
    actor::{CHANGES, FLAP_PAUSE, companion_name},
    entry::Entry,
    observations::Slot,
    remote::{Listener, Polls},
    rendering::{Dependencies, LastValues, Reason, Rendering, Unrendered},
    template::{Data, Templates},
    view::Viewer,
};

pub fn spawn_supervisors(shared: &RendererContext, polls: &Rc<Polls>) -> Vec<Child> {
    let supervise = |(name, entry): (&String, &Entry)| {
        let actor_kind = format!("{}EntryObserver", entry.kind);
        let start = {
            let shared = shared.clone();
            let polls = Rc::clone(polls);
            let name = name.clone();
            let actor_kind = actor_kind.clone();
            move |id: ObjectId| {
                let actor = ActorId::new(&actor_kind, &id.key.namespace, &id.key.name);
                let place = Place { entry: name.clone(), shared: shared.clone(), polls: Rc::clone(&polls), id };
                place.spawn(actor)
            }
        };
        KindSupervisor::spawn(&shared.supervisor, shared.cache.clone(), (&actor_kind, entry.kind), start)
    };
    shared.catalogue.entries.iter().filter(|(_, entry)| entry.observes()).map(supervise).collect()
}

/// What an Observer starts from.
struct Place {
    id: ObjectId,
    /// The name of the object's entry.
    entry: String,
    shared: RendererContext,
    polls: Rc<Polls>,
}

impl Place {
    fn spawn(self, actor: ActorId) -> Child {
        let address = Address::default();
        let supervisor = self.shared.supervisor.clone();
        let reporter = Rc::new(Reporter::new(self.id.clone(), self.shared.status.clone()));
        let place = Rc::new(self);
        supervisor.spawn(actor, address.clone(), move |actor_metrics| Observer {
            reporter: Rc::clone(&reporter),
            slot: place.shared.observations.slot(place.id.key.clone()),
            cache_subscription: place.shared.cache.subscribe(address.waker(Wake)),
            listener: Listener::new(place.id.clone(), address.clone()),
            writer: DataWriter::new(place.shared.kubernetes.clone()),
            place: Rc::clone(&place),
            templates: Templates::default(),
            last_values: LastValues::new(),
            written: BTreeMap::new(),
            changes: RateLimiter::direct(CHANGES),
            alarm: Alarm::default(),
            actor_metrics,
        })
    }

    /// That of a cluster-scoped object is in the operator's namespace.
    fn config_map_key(&self) -> ObjectKey {
        let key = &self.id.key;
        let namespace =
            if key.kind.is_namespaced() { &key.namespace } else { self.shared.kubernetes.default_namespace() };
        ObjectKey::new(Kind::ConfigMap, namespace, companion_name(key))
    }
}

struct Observer {
    place: Rc<Place>,
    reporter: Rc<Reporter>,
    slot: Slot,
    cache_subscription: CacheSubscription,
    listener: Listener,
    writer: DataWriter,
    templates: Templates,
    last_values: LastValues,
    /// What the ConfigMap was last given.
    written: BTreeMap<String, String>,
    changes: DefaultDirectRateLimiter,
    alarm: Alarm,
    actor_metrics: Arc<ActorMetrics>,
}

impl Observer {
    fn observe(&mut self, snapshot: &Snapshot, entry: &Entry) -> (Result<Value, Unrendered>, Dependencies) {
        let Place { id, shared, polls, .. } = &*self.place;
        self.listener.during(polls, |ask| {
            let mut rendering = Rendering {
                catalogue: &shared.catalogue,
                viewer: Viewer { snapshot, supervisor: &shared.supervisor },
                operator_namespace: shared.kubernetes.default_namespace(),
                key: &id.key,
                templates: &mut self.templates,
                last_values: Some(&self.last_values),
                ask,
                dependencies: Dependencies::default(),
            };
            (rendering.observe(&entry.reads), rendering.dependencies)
        })
    }

    /// A key whose template fails is left out, so that `found` still tells of an object that has gone. Returns the problems.
    fn write_config_map(
        &mut self,
        snapshot: &Snapshot,
        entry: &Entry,
        data: &Value,
        context: &mut Context<Self>,
    ) -> Vec<String> {
        let data = Data::new(data);
        let mut problems = Vec::new();
        let mut rendered = BTreeMap::new();
        for (key, template) in &entry.config_map {
            match self.templates.render(template, &data) {
                Ok(text) => drop(rendered.insert(key.clone(), text)),
                Err(error) => problems.push(format!("crds.{}.operatorBox.configMap.{key}: {error}", self.place.entry)),
            }
        }
        if rendered != self.written && self.changes.check().is_err() {
            self.alarm.set(FLAP_PAUSE, context);
            return problems;
        }
        self.written = rendered;
        let entries: Vec<_> = self.written.iter().map(|(key, text)| (key.as_str(), text.as_str())).collect();
        let plan = DataWrite::plan(snapshot, &self.place.id, &self.place.config_map_key(), &entries);
        problems.extend(self.writer.reconcile(plan, context, |it| &mut it.writer).map(|error| error.to_string()));
        problems
    }

    fn report(&self, observed: Value, reason: Reason, problems: &[String]) {
        let message = summarize(problems.iter(), 3, "; ");
        self.slot.show(observed, &message);
        let warning = condition::new(CROSS_RESOLVED, false, reason.into(), &message, 0);
        self.reporter.warn_while((!problems.is_empty()).then_some(&warning));
        if problems.is_empty() {
            self.actor_metrics.succeeded();
        }
    }
}

impl Actor for Observer {
    type Context = Context<Self>;
}

impl Supervised for Observer {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let place = Rc::clone(&self.place);
        let snapshot = self.cache_subscription.snapshot();
        let exists = snapshot.meta(&place.id.key).is_some_and(|meta| meta.is(&place.id));
        let Some(entry) = place.shared.catalogue.entries.get(&place.entry).filter(|_| exists) else { return };
        let (outcome, Dependencies { mut interests, values, stale, .. }) = self.observe(&snapshot, entry);
        let has_config_map = !entry.config_map.is_empty();
        interests.insert(Interest::Named(place.id.key.clone()));
        interests.extend(has_config_map.then(|| Interest::Named(place.config_map_key())));
        self.cache_subscription.set_interests(interests);
        // While a read has no answer at all, the ConfigMap stays as it is.
        let mut data = match outcome {
            Ok(data) => data,
            Err(Unrendered::Waiting) => return,
            Err(Unrendered::Failed(error)) => return self.report(json!({}), error.reason(), &[error.to_string()]),
        };
        self.last_values = values;
        let mut problems =
            if has_config_map { self.write_config_map(&snapshot, entry, &data, context) } else { Vec::new() };
        let reason = if problems.is_empty() { Reason::SourceUnavailable } else { Reason::RenderFailed };
        problems.extend(stale.iter().map(ToString::to_string));
        self.report(data["cross"].take(), reason, &problems);
    }
}
