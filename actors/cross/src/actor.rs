//! The `TemplateRenderer`: one for each object that has `cross` templates, on the leader.

use std::{collections::BTreeMap, num::NonZeroU32, rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, Context};
use fleet_apply::{DataError, DataWrite, DataWriter};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, ObjectId, ObjectKey,
    condition::{self, CROSS_RESOLVED, CROSS_STALE},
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
    observations::Observations,
    observer,
    read::Read,
    remote::{Listener, Polls},
    rendering::{self, Dependencies, LastValues, ReadId, Reason, Rendering, StaleValue, Unrendered},
    template::Templates,
    view::Viewer,
};

/// Each new rendering may restart streams or an Output, so a value that flaps is followed slowly.
pub const CHANGES: Quota = Quota::per_minute(NonZeroU32::new(20).unwrap());
pub const FLAP_PAUSE: Duration = Duration::from_secs(1);
const MAX_REMEMBERED: usize = 256;
const RECORD_KEY: &str = "values.json";

/// What all renderers share.
#[derive(Clone)]
pub struct RendererContext {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub catalogue: Arc<Catalogue>,
    pub observations: Observations,
}

impl RendererContext {
    /// Starts the supervisors, which keep a renderer for each object that needs one.
    pub fn spawn(&self) -> Vec<Child> {
        let polls = Rc::new(Polls::default());
        let supervise = |kind: Kind| {
            let shared = self.clone();
            let polls = Rc::clone(&polls);
            let name = actor_kind(kind);
            let start = move |id| shared.start(id, Rc::clone(&polls));
            KindSupervisor::spawn_for_some(
                &self.supervisor,
                self.cache.clone(),
                (&name, kind),
                |meta| meta.has_templates,
                start,
            )
        };
        Kind::WITH_TEMPLATES.map(supervise).into_iter().chain(observer::spawn_supervisors(self, &polls)).collect()
    }

    fn start(&self, id: ObjectId, polls: Rc<Polls>) -> Child {
        let actor = ActorId::new(&actor_kind(id.key.kind), &id.key.namespace, &id.key.name);
        let shared = self.clone();
        let address = Address::default();
        let reporter = Rc::new(Reporter::new(id.clone(), self.status.clone()));
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| TemplateRenderer {
            id: id.clone(),
            shared: shared.clone(),
            polls: Rc::clone(&polls),
            reporter: Rc::clone(&reporter),
            cache_subscription: shared.cache.subscribe(address.waker(Wake)),
            listener: Listener::new(id.clone(), address.clone()),
            writer: DataWriter::new(shared.kubernetes.clone()),
            reads: None,
            templates: Templates::default(),
            last_values: None,
            published: None,
            changes: RateLimiter::direct(CHANGES),
            alarm: Alarm::default(),
            actor_metrics,
        })
    }
}

/// The name of the Secret or ConfigMap that is kept for an object.
pub fn companion_name(ObjectKey { kind, name, .. }: &ObjectKey) -> String {
    let name = if name.len() <= 200 { name.to_string() } else { digest(&**name, 32) };
    format!("{}-{name}-cross", kind.as_str().to_lowercase())
}

/// A renderer's `kind` in metrics.
fn actor_kind(kind: Kind) -> String {
    format!("{kind}Observer")
}

struct TemplateRenderer {
    id: ObjectId,
    shared: RendererContext,
    polls: Rc<Polls>,
    reporter: Rc<Reporter>,
    cache_subscription: CacheSubscription,
    listener: Listener,
    writer: DataWriter,
    actor_metrics: Arc<ActorMetrics>,
    /// The object's reads, and the generation that declares them.
    reads: Option<(i64, Result<Vec<Read>, Unrendered>)>,
    templates: Templates,
    /// `None` until the stored record has been fetched.
    last_values: Option<LastValues>,
    /// The rendering that is in the cache, and the version of the object that it was made from.
    published: Option<(Meta, Result<Value, Unreadable>)>,
    changes: DefaultDirectRateLimiter,
    alarm: Alarm,
}

/// The last answers of other sites, for the next operator. They may be confidential, so a Secret holds them.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The digest of the spec that the values rendered. They are written again only when it changes.
    rendering: String,
    /// The keys are those of [`ReadId::Remote`].
    values: BTreeMap<String, Arc<Value>>,
}

impl Record {
    fn into_last_values(self) -> LastValues {
        self.values.into_iter().map(|(url_digest, value)| (ReadId::Remote(url_digest), value)).collect()
    }
}

impl TemplateRenderer {
    fn record_key(&self) -> ObjectKey {
        ObjectKey::new(Kind::Secret, self.id.key.namespace.clone(), companion_name(&self.id.key))
    }

    /// `None` until it has been fetched.
    fn stored_record(&self, snapshot: &Snapshot) -> Option<Record> {
        match snapshot.data_object(&self.record_key()) {
            DataObject::Pending | DataObject::Unreadable(_) => None,
            DataObject::Found(meta, data) if meta.is_kept_for(&self.id) => {
                let record = data.0.get(RECORD_KEY).and_then(|json| serde_json::from_slice(json).ok());
                Some(record.unwrap_or_default())
            }
            _ => Some(Record::default()),
        }
    }

    fn render(&mut self, snapshot: &Snapshot, generation: i64) -> (Result<Value, Unrendered>, Dependencies) {
        let RendererContext { catalogue, supervisor, kubernetes, .. } = &self.shared;
        let key = &self.id.key;
        if self.reads.as_ref().is_some_and(|(declared_in, _)| *declared_in != generation) {
            self.reads = None;
            self.templates = Templates::default();
        }
        let (_, reads) = self.reads.get_or_insert_with(|| (generation, rendering::reads(catalogue, snapshot, key)));
        self.listener.during(&self.polls, |ask| {
            let mut rendering = Rendering {
                catalogue,
                viewer: Viewer { snapshot, supervisor },
                operator_namespace: kubernetes.default_namespace(),
                key,
                templates: &mut self.templates,
                last_values: self.last_values.as_ref(),
                ask,
                dependencies: Dependencies::default(),
            };
            let outcome = match &*reads {
                Ok(reads) => rendering.render(reads),
                Err(unrendered) => Err(unrendered.clone()),
            };
            (outcome, rendering.dependencies)
        })
    }

    fn remember(&mut self, values: LastValues, is_rendered: bool) {
        let Some(last_values) = &mut self.last_values else { return };
        // After a failure the old values stay, so that a typo in a declaration cannot lose them during an outage.
        if is_rendered || last_values.len() > MAX_REMEMBERED {
            last_values.clear();
        }
        last_values.extend(values);
    }

    /// Keeps the record's Secret up to date, and returns the error if it cannot.
    fn store_record(
        &mut self,
        snapshot: &Snapshot,
        spec: &Result<Value, Unreadable>,
        context: &mut Context<Self>,
    ) -> Option<DataError> {
        let stored = self.stored_record(snapshot)?;
        let mut values = BTreeMap::new();
        for (id, value) in self.last_values.as_ref()? {
            if let ReadId::Remote(url_digest) = id {
                values.insert(url_digest.clone(), Arc::clone(value));
            }
        }
        let spec_digest = digest(json!(spec.as_ref().map_err(ToString::to_string)).to_string(), 16);
        let is_unchanged = stored.rendering == spec_digest && stored.values.keys().eq(values.keys());
        let record = if is_unchanged { stored } else { Record { rendering: spec_digest, values } };
        let text = (!record.values.is_empty()).then(|| json!(record).to_string());
        let entry = text.as_deref().map(|text| (RECORD_KEY, text));
        let plan = DataWrite::plan(snapshot, &self.id, &self.record_key(), entry.as_slice());
        self.writer.reconcile(plan, context, |renderer| &mut renderer.writer)
    }

    fn report(&self, reason: Reason, message: &str, stale: &[StaleValue], generation: i64) {
        let is_rendered = matches!(reason, Reason::Resolved | Reason::NotStored);
        let mut conditions = vec![condition::new(CROSS_RESOLVED, is_rendered, reason.into(), message, generation)];
        if !stale.is_empty() {
            let message = summarize(stale.iter(), 3, "; ");
            conditions.push(condition::new(CROSS_STALE, true, Reason::SourceUnavailable.into(), &message, generation));
        }
        // If the templates are resolved, only `CrossStale` can be worth a warning.
        let warning = if reason == Reason::Resolved { conditions.get(1) } else { conditions.first() };
        if warning.is_none() {
            self.actor_metrics.succeeded();
        }
        self.reporter.warn_while(warning);
        self.reporter.cross(conditions);
    }
}

impl Actor for TemplateRenderer {
    type Context = Context<Self>;
}

impl Supervised for TemplateRenderer {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let Some(meta) = snapshot.meta(&self.id.key).filter(|meta| meta.is(&self.id) && meta.has_templates) else {
            return;
        };
        if self.last_values.is_none() {
            self.last_values = self.stored_record(&snapshot).map(Record::into_last_values);
        }
        let (outcome, dependencies) = self.render(&snapshot, meta.generation);
        let Dependencies { mut interests, values, stale, is_provisional } = dependencies;
        interests.extend([self.id.key.clone(), self.record_key()].map(Interest::Named));
        self.cache_subscription.set_interests(interests);
        self.remember(values, outcome.is_ok());

        let failure_reason = match &outcome {
            Err(Unrendered::Failed(error)) => error.reason(),
            // The cache may still refuse a rendered spec that does not decode.
            _ => Reason::RenderFailed,
        };
        let Some(spec) = rendering::for_cache(outcome) else { return };
        let values_changed = self.published.as_ref().is_some_and(|(version, last)| version == meta && *last != spec);
        if values_changed && self.changes.check().is_err() {
            return self.alarm.set(FLAP_PAUSE, context);
        }
        let usable = self.shared.cache.set_rendered(&self.id.key, meta, &spec);
        let store_error = self.store_record(&snapshot, &spec, context);
        self.published = Some((meta.clone(), spec));
        if is_provisional {
            return;
        }
        let (reason, message) = match (usable, store_error) {
            (Err(error), _) => (failure_reason, error.to_string()),
            (Ok(()), Some(error)) => (Reason::NotStored, format!("The values will not outlast a restart: {error}")),
            (Ok(()), None) => (Reason::Resolved, "All templates are rendered".to_owned()),
        };
        self.report(reason, &message, &stale, meta.generation);
    }
}
