//! The Resolver: one for each Pipeline.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use actix::{Actor, Context, Handler};
use fleet_collector::Key;
use fleet_resources::{Kind, Name, ObjectId, ObjectKey, pipeline::PipelineSpec};
use fleet_status::{Report, Reporter, TargetProblems};
use fleet_supervision::{ActorId, Address, Child, Directory, Mail, Supervised, Supervisor, Vitals};
use fleet_watcher::{Cache, Follower, Interest, Interests, Snapshot};

use crate::{Environment, Plan, Resolution, status};

/// Opens a line from a Pipeline to a Cluster. Dropping the line withdraws the last plan.
pub type PlanSink = Rc<dyn Fn(&ObjectId, ObjectKey) -> Box<dyn Fn(Plan)>>;

/// Outputs and Inputs that a collector could not start, each with its reason.
pub type Failures = Arc<BTreeMap<Key, String>>;

#[derive(Clone)]
pub enum ResolverMail {
    /// From the Watcher.
    Changed,
    /// From the Cluster of this name. One that has gone withdraws with none.
    Failures(Name, Failures),
}

impl actix::Message for ResolverMail {
    type Result = ();
}

impl Mail for ResolverMail {
    type Slot = Option<Name>;

    fn slot(&self) -> Option<Name> {
        if let Self::Failures(cluster, _) = self { Some(cluster.clone()) } else { None }
    }

    fn withdrawal(cluster: Option<Name>) -> Option<Self> {
        Some(Self::Failures(cluster?, Failures::default()))
    }
}

struct Line {
    cluster: String,
    send: Box<dyn Fn(Plan)>,
}

/// Outlives a panic, so that the last plan and the last status stand.
struct Lasting {
    id: ObjectId,
    environment: Arc<Environment>,
    plans: PlanSink,
    line: RefCell<Option<Line>>,
    reporter: Reporter,
}

pub struct Resolver {
    lasting: Rc<Lasting>,
    follower: Follower,
    vitals: Arc<Vitals>,
    resolution: Option<Resolution>,
    failures: BTreeMap<Name, Failures>,
}

impl Resolver {
    /// A function that starts the Resolver of a Pipeline.
    pub fn starter(
        supervisor: Supervisor,
        cache: Cache,
        environment: Arc<Environment>,
        plans: PlanSink,
        status: Address<Report>,
        directory: Directory<ObjectKey, ResolverMail>,
    ) -> impl Fn(ObjectId) -> Child {
        move |id| {
            let actor = ActorId::new("Pipeline", &id.key.namespace, &id.key.name);
            let reporter = Reporter::new(id.clone(), status.clone());
            let (environment, plans) = (Arc::clone(&environment), Rc::clone(&plans));
            let lasting = Rc::new(Lasting { id, environment, plans, line: RefCell::default(), reporter });
            let (cache, address) = (cache.clone(), directory.address(lasting.id.key.clone()));
            supervisor.spawn(actor, address.clone(), move |vitals| {
                let mut follower = cache.follower(address.waker(ResolverMail::Changed));
                follower.follow([Interest::Named(lasting.id.key.clone())].into());
                Self { lasting: Rc::clone(&lasting), follower, vitals, resolution: None, failures: BTreeMap::new() }
            })
        }
    }

    fn resolve(&mut self, spec: &PipelineSpec, generation: i64, snapshot: &Snapshot) {
        let Lasting { id, environment, plans, line, reporter } = &*self.lasting;
        let ObjectKey { namespace, name, .. } = &id.key;
        let (resolution, interests_changed) =
            match self.resolution.take().filter(|resolution| resolution.spec() == spec) {
                Some(mut resolution) => {
                    let changed = resolution.update(snapshot);
                    (resolution, changed)
                }
                None => (
                    Resolution::new(namespace.clone(), name.clone(), spec.clone(), Arc::clone(environment), snapshot),
                    true,
                ),
            };
        let resolution = self.resolution.insert(resolution);
        if interests_changed {
            self.follower.follow(with_own(id, resolution.interests()));
        }
        if resolution.is_pending() {
            return;
        }
        let mut line = line.borrow_mut();
        line.take_if(|line| line.cluster != spec.cluster_ref);
        let line = line.get_or_insert_with(|| Line {
            cluster: spec.cluster_ref.clone(),
            send: plans(id, ObjectKey::new(Kind::Cluster, namespace.clone(), spec.cluster_ref.as_str())),
        });
        (line.send)(resolution.plan());
        let status =
            resolution.status(generation, &self.failures.get(spec.cluster_ref.as_str()).cloned().unwrap_or_default());
        reporter.warn_while(status.conditions.iter().rfind(|condition| condition.status == "False"));
        reporter.status(&status);
        reporter.problems(resolution.target_problems());
        self.vitals.succeeded();
    }

    fn idle(&mut self) {
        self.resolution = None;
        self.follower.follow(with_own(&self.lasting.id, Interests::new()));
        self.lasting.reporter.problems(TargetProblems::new());
        self.vitals.succeeded();
    }
}

fn with_own(id: &ObjectId, mut interests: Interests) -> Interests {
    interests.insert(Interest::Named(id.key.clone()));
    interests
}

impl Actor for Resolver {
    type Context = Context<Self>;
}

impl Handler<ResolverMail> for Resolver {
    type Result = ();

    fn handle(&mut self, mail: ResolverMail, _: &mut Context<Self>) {
        if let ResolverMail::Failures(cluster, failures) = mail {
            self.failures.insert(cluster, failures);
            self.failures.retain(|_, failures| !failures.is_empty());
        }
    }
}

impl Supervised for Resolver {
    type Mail = ResolverMail;

    fn act(&mut self, _: &mut Context<Self>) {
        let snapshot = self.follower.snapshot();
        let Some(pipeline) = snapshot.object::<PipelineSpec>(&self.lasting.id) else { return };
        let generation = pipeline.meta.generation;
        match pipeline.read() {
            Ok(spec) if spec.enabled => self.resolve(spec, generation, &snapshot),
            Ok(_) => {
                self.lasting.line.take();
                self.lasting.reporter.status(&status::disabled(generation));
                self.idle();
            }
            // We cannot tell what the user wants now, so the last plan stands.
            Err(problem) => {
                self.lasting.reporter.status(&status::unreadable(problem, generation));
                self.idle();
            }
        }
    }
}
