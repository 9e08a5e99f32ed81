//! The Observer: one for each object that has `cross` templates, on the leader.

use std::{num::NonZeroU32, rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, Context};
use fleet_apply::{DataWrite, DataWriter};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, ObjectId, ObjectKey,
    condition::{self, CROSS_RESOLVED, CROSS_STALE, Condition},
    text::{digest, summarize},
};
use fleet_status::{Report, Reporter};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription, DataObject, Interest, KindSupervisor, Meta, Snapshot, Unreadable};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Catalogue,
    declaration::Read,
    observe::{self, HERE, Memory, Notes, Observation, Stop},
    remote::{Listener, Polls},
    template::Templates,
    view::Viewer,
};

/// Each new rendering may restart streams or an Output, so a value that flaps is followed slowly.
const CHANGES: Quota = Quota::per_minute(NonZeroU32::new(20).unwrap());
const FLAP_PAUSE: Duration = Duration::from_secs(1);
const MAX_REMEMBERED: usize = 256;
const RECORD_KEY: &str = "values.json";

/// What all Observers share.
#[derive(Clone)]
pub struct Observers {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub catalogue: Arc<Catalogue>,
}

impl Observers {
    /// Starts the supervisors, which keep an Observer for each object that needs one.
    pub fn spawn(&self) -> Vec<Child> {
        let polls = Rc::new(Polls::default());
        let supervise = |kind: Kind| {
            let (shared, polls, name) = (self.clone(), Rc::clone(&polls), format!("{kind}Observer"));
            let start = move |id| shared.start(id, Rc::clone(&polls));
            KindSupervisor::spawn_for_some(
                &self.supervisor,
                self.cache.clone(),
                (&name, kind),
                |meta| meta.has_templates,
                start,
            )
        };
        Kind::OBSERVERS.map(supervise).into()
    }

    fn start(&self, id: ObjectId, polls: Rc<Polls>) -> Child {
        let actor = ActorId::new(&format!("{}Observer", id.key.kind), &id.key.namespace, &id.key.name);
        let (shared, address) = (self.clone(), Address::default());
        let reporter = Rc::new(Reporter::new(id.clone(), self.status.clone()));
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| Observer {
            id: id.clone(),
            shared: shared.clone(),
            polls: Rc::clone(&polls),
            reporter: Rc::clone(&reporter),
            cache_subscription: shared.cache.subscribe(address.waker(Wake)),
            listener: Listener::new(id.clone(), address.clone()),
            writer: DataWriter::new(shared.kubernetes.clone()),
            reads: None,
            templates: Templates::default(),
            memory: None,
            published: None,
            changes: RateLimiter::direct(CHANGES),
            alarm: Alarm::default(),
            actor_metrics,
        })
    }
}

struct Observer {
    id: ObjectId,
    shared: Observers,
    polls: Rc<Polls>,
    reporter: Rc<Reporter>,
    cache_subscription: CacheSubscription,
    listener: Listener,
    writer: DataWriter,
    actor_metrics: Arc<ActorMetrics>,
    /// With the generation that declares them.
    reads: Option<(i64, Result<Vec<Read>, Stop>)>,
    templates: Templates,
    memory: Option<Memory>,
    published: Option<(Meta, Result<Value, Unreadable>)>,
    changes: DefaultDirectRateLimiter,
    alarm: Alarm,
}

/// The last answers of other sites, for the next operator. They may be confidential, so a Secret holds them.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The digest of the spec that they gave. They are written again only when that changes.
    rendering: String,
    values: Memory,
}

impl Observer {
    fn record_key(&self) -> ObjectKey {
        let ObjectKey { kind, namespace, name } = &self.id.key;
        let name = if name.len() <= 200 { name.to_string() } else { digest(&**name, 32) };
        ObjectKey::new(Kind::Secret, namespace.clone(), format!("{}-{name}-cross", kind.as_str().to_lowercase()))
    }

    /// `None` until it has been fetched.
    fn stored_record(&self, snapshot: &Snapshot) -> Option<Record> {
        match snapshot.data_object(&self.record_key()) {
            DataObject::Pending | DataObject::Unreadable(_) => None,
            DataObject::Found(meta, data) if meta.is_controlled_by(&self.id) => {
                Some(data.0.get(RECORD_KEY).and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default())
            }
            _ => Some(Record::default()),
        }
    }

    fn observe(&mut self, snapshot: &Snapshot, generation: i64) -> (Result<Value, Stop>, Notes) {
        let (Observers { catalogue, supervisor, kubernetes, .. }, key) = (&self.shared, &self.id.key);
        if self.reads.take_if(|(declared, _)| *declared != generation).is_some() {
            self.templates = Templates::default();
        }
        let (_, reads) = self.reads.get_or_insert_with(|| (generation, observe::reads(catalogue, snapshot, key)));
        self.listener.during(&self.polls, |ask| {
            let mut observation = Observation {
                catalogue,
                viewer: Viewer { snapshot, supervisor },
                operator_namespace: kubernetes.default_namespace(),
                key,
                templates: &mut self.templates,
                memory: self.memory.as_ref(),
                ask,
                notes: Notes::default(),
            };
            (reads.as_ref().map_err(Clone::clone).and_then(|reads| observation.render(reads)), observation.notes)
        })
    }

    /// Returns what is in the way, if anything.
    fn store(
        &mut self,
        snapshot: &Snapshot,
        spec: &Result<Value, Unreadable>,
        context: &mut Context<Self>,
    ) -> Option<String> {
        let (stored, mut values) = (self.stored_record(snapshot)?, self.memory.clone()?);
        values.retain(|identity, _| !identity.starts_with(HERE));
        let rendering = digest(json!(spec.as_ref().map_err(ToString::to_string)).to_string(), 16);
        let same = stored.rendering == rendering && stored.values.keys().eq(values.keys());
        let text =
            (!values.is_empty()).then(|| json!(if same { stored } else { Record { rendering, values } }).to_string());
        let plan =
            DataWrite::plan(snapshot, &self.id, &self.record_key(), text.as_deref().map(|text| (RECORD_KEY, text)));
        self.writer.reconcile(plan, context, |observer| &mut observer.writer).map(|error| error.to_string())
    }

    fn report(&self, failure: Option<(&str, &str)>, stale: &[String], unstored: Option<&str>, generation: i64) {
        let resolved = match (failure, unstored) {
            (Some((reason, message)), _) => condition::new(CROSS_RESOLVED, false, reason, message, generation),
            (None, Some(cause)) => condition::new(
                CROSS_RESOLVED,
                true,
                "NotStored",
                &format!("The values will not outlast a restart: {cause}"),
                generation,
            ),
            (None, None) => condition::new(CROSS_RESOLVED, true, "Resolved", "All templates are rendered", generation),
        };
        let stale = (!stale.is_empty()).then(|| {
            condition::new(CROSS_STALE, true, "SourceUnavailable", &summarize(stale.iter(), 3, "; "), generation)
        });
        let conditions: Vec<Condition> = [resolved].into_iter().chain(stale).collect();
        let trouble = conditions.iter().find(|condition| condition.reason != "Resolved");
        if trouble.is_none() {
            self.actor_metrics.succeeded();
        }
        self.reporter.warn_while(trouble);
        self.reporter.cross(conditions);
    }
}

impl Actor for Observer {
    type Context = Context<Self>;
}

impl Supervised for Observer {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let Some(meta) = snapshot.meta(&self.id.key).filter(|meta| meta.is(&self.id) && meta.has_templates) else {
            return;
        };
        if self.memory.is_none() {
            self.memory = self.stored_record(&snapshot).map(|record| record.values);
        }
        let (outcome, Notes { mut interests, values, stale, unsure }) = self.observe(&snapshot, meta.generation);
        interests.extend([self.id.key.clone(), self.record_key()].map(Interest::Named));
        self.cache_subscription.set_interests(interests);
        if let Some(memory) = &mut self.memory {
            // A slip in a declaration must not cost the values that an outage makes precious.
            if outcome.is_ok() || memory.len() > MAX_REMEMBERED {
                memory.clear();
            }
            memory.extend(values);
        }

        let reason = if let Err(Stop::Failed(reason, _)) = &outcome { *reason } else { "RenderFailed" };
        let Some(spec) = Stop::settle(outcome) else { return };
        let flaps = self.published.as_ref().is_some_and(|(of, last)| of == meta && *last != spec);
        if flaps && self.changes.check().is_err() {
            return self.alarm.set(FLAP_PAUSE, context);
        }
        let failure = self.shared.cache.set_rendered(&self.id.key, meta, &spec).err().map(|error| error.to_string());
        let unstored = self.store(&snapshot, &spec, context);
        self.published = Some((meta.clone(), spec));
        if !unsure {
            self.report(
                failure.as_deref().map(|message| (reason, message)),
                &stale,
                unstored.as_deref(),
                meta.generation,
            );
        }
    }
}
