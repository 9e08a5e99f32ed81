use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};
use fleet_resources::{
    Kind, MANAGER, ObjectKey,
    condition::MESSAGE_BYTES,
    text::{api_failure, clip},
};
use fleet_supervision::{ActorId, Address, Alarm, Child, RetryDelay, Supervised, Supervisor, Vitals};
use fleet_watcher::{Cache, Follower, Interest, Raw, Snapshot};
use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{
    Client,
    api::{Patch, PatchParams},
    runtime::events::{Event, EventType, Recorder},
};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    Report,
    board::{Board, Write},
    queue::Queue,
    report::Notice,
};

const CONCURRENT_WRITES: usize = 4;
/// Events past this many are dropped: status holds the same facts.
const MAX_WAITING_EVENTS: usize = 1024;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

pub struct StatusWriter {
    client: Client,
    recorder: Recorder,
    follower: Follower,
    vitals: Arc<Vitals>,
    board: Board,
    seen: Snapshot,
    queue: Queue,
    /// The writes under way, and for each whether the object came up again meanwhile.
    writing: HashMap<ObjectKey, bool>,
    events: VecDeque<Notice>,
    publishing: bool,
    retry: RetryDelay,
    alarm: Alarm,
}

impl StatusWriter {
    /// `client` should have a rate limit of its own, so that status never delays other work.
    pub fn spawn(supervisor: &Supervisor, client: Client, cache: Cache, address: Address<Report>) -> Child {
        supervisor.spawn(ActorId::new("StatusWriter", "", ""), address.clone(), move |vitals| {
            let mut follower = cache.follower(address.waker(Report::Changed));
            let kinds = [Kind::Cluster, Kind::Pipeline, Kind::Target, Kind::TunnelTargetPolicy].map(Interest::Every);
            follower.follow(kinds.into_iter().chain([Interest::Statuses]).collect());
            Self {
                client: client.clone(),
                recorder: Recorder::new(client.clone(), MANAGER.into()),
                follower,
                vitals,
                board: Board::default(),
                seen: Snapshot::default(),
                queue: Queue::default(),
                writing: HashMap::new(),
                events: VecDeque::new(),
                publishing: false,
                retry: RetryDelay::new(FIRST_RETRY, LONGEST_RETRY),
                alarm: Alarm::default(),
            }
        })
    }

    fn enqueue(&mut self, keys: Vec<ObjectKey>) {
        let now = Instant::now();
        for key in keys {
            self.queue.push(key, now);
        }
    }

    /// Finds stored statuses that someone else changed, and Targets that were re-created without one.
    fn catch_up(&mut self) {
        let snapshot = self.follower.snapshot();
        let seen = std::mem::replace(&mut self.seen, snapshot.clone());
        self.enqueue(snapshot.statuses_changed_since(&seen));
        self.enqueue(snapshot.changed_since(&seen, Kind::Target));
        self.enqueue(snapshot.changed_since(&seen, Kind::TunnelTargetPolicy));
        let abandoned = self.board.abandoned(&snapshot);
        self.enqueue(abandoned);
    }

    fn start_write(&mut self, key: ObjectKey, context: &mut Context<Self>) {
        if let Some(again) = self.writing.get_mut(&key) {
            *again = true;
        } else if let Some(write) = self.board.write_for(&key, &self.seen, &Time(Timestamp::now())) {
            self.writing.insert(key.clone(), false);
            let written = store(self.client.clone(), write).into_actor(self);
            context.spawn(written.map(move |result, writer, context| writer.written(key, result, context)));
        }
    }

    fn written(&mut self, key: ObjectKey, result: Result<(), String>, context: &mut Context<Self>) {
        let finish = |writer: &mut Self, context: &mut Context<Self>, key: ObjectKey, failed: bool| {
            if writer.writing.remove(&key) == Some(true) || failed {
                writer.enqueue(vec![key]);
            }
            writer.act(context);
        };
        match result {
            Ok(()) => {
                self.retry.reset();
                self.vitals.succeeded();
                finish(self, context, key, false);
            }
            // The write keeps its place meanwhile, which slows all writing while the server is unwell.
            Err(cause) => {
                tracing::warn!(object = %key, cause, "cannot write status");
                context.run_later(self.retry.advance(), move |writer, context| finish(writer, context, key, true));
            }
        }
    }

    fn publish_next_event(&mut self, context: &mut Context<Self>) {
        if !self.publishing
            && let Some(notice) = self.events.pop_front()
        {
            self.publishing = true;
            context.spawn(publish(self.recorder.clone(), notice).into_actor(self).map(|(), writer, context| {
                writer.publishing = false;
                writer.publish_next_event(context);
            }));
        }
    }
}

impl Actor for StatusWriter {
    type Context = Context<Self>;
}

impl Handler<Report> for StatusWriter {
    type Result = ();

    fn handle(&mut self, report: Report, _: &mut Context<Self>) {
        let affected = match report {
            Report::Status(object, status) => self.board.set_status(object, status),
            Report::States(cluster, states, policies) => {
                [self.board.set_policies(&cluster, policies), self.board.set_states(&cluster, states)].concat()
            }
            Report::Problems(pipeline, problems) => self.board.set_problems(&pipeline, problems),
            Report::Cross(object, conditions) => self.board.set_cross(object, conditions),
            Report::Withdrawn(object) => self.board.withdraw(&object),
            Report::Event(notice) if self.events.len() < MAX_WAITING_EVENTS => return self.events.push_back(notice),
            Report::Event(_) | Report::Changed => return,
        };
        self.enqueue(affected);
    }
}

impl Supervised for StatusWriter {
    type Mail = Report;

    fn act(&mut self, context: &mut Context<Self>) {
        self.catch_up();
        self.publish_next_event(context);
        while self.writing.len() < CONCURRENT_WRITES {
            let now = Instant::now();
            let Some(key) = self.queue.pop(now) else {
                if let Some(due) = self.queue.next_due() {
                    self.alarm.set(due - now, context);
                }
                return;
            };
            self.start_write(key, context);
        }
    }
}

/// Replaces the whole status, which also clears what an earlier operator left in it.
async fn store(client: Client, Write { object, status }: Write) -> Result<(), String> {
    let ObjectKey { kind, namespace, name } = &object.key;
    let operations = json!([
        {"op": "test", "path": "/metadata/uid", "value": object.uid},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let patch = Patch::<()>::Json(serde_json::from_value(operations).map_err(|error| error.to_string())?);
    let parameters = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    match Raw::api(client, *kind, namespace).patch_status(name, &parameters, &patch).await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() => Ok(()),
        Err(error) => Err(api_failure(&error)),
    }
}

/// Publishes one Event. For replicas that stand by, and so run no Status writer.
pub async fn publish(recorder: Recorder, Notice { object, warning, reason, message }: Notice) {
    let resource = object.key.kind.api_resource();
    let regarding = ObjectReference {
        api_version: Some(resource.api_version),
        kind: Some(resource.kind),
        namespace: object.key.kind.is_namespaced().then(|| object.key.namespace.to_string()),
        name: Some(object.key.name.to_string()),
        uid: Some(object.uid.to_string()),
        ..ObjectReference::default()
    };
    let event = Event {
        type_: if warning { EventType::Warning } else { EventType::Normal },
        // The recorder folds Events with one reason and action into a series, and keeps the first note.
        action: format!("{reason}/{}", fleet_resources::text::digest(&message, 8)),
        reason,
        note: Some(clip(&message, MESSAGE_BYTES)),
        secondary: None,
    };
    if let Err(error) = recorder.publish(&event, &regarding).await {
        tracing::warn!(object = %object.key, cause = api_failure(&error), "cannot publish an Event");
    }
}
