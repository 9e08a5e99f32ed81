//! Carries out the effects of a real pod session.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_collector::{ClientError, Observation, Request};
use fleet_model::{Ordinal, TargetKey, assignment::Assignment, config::Secret, mail::PlacerMail};
use fleet_pusher::{DialLimits, Effect, Event, PodSession};

use crate::{Network, fleet, kubernetes::Kubernetes, log::Log};

const CALL_TIME: Duration = Duration::from_millis(4);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);

/// What the judge is told of a pod. It outlives an operator.
#[derive(Default)]
pub struct PodRecord {
    /// The Targets that it was last given.
    pub targets: BTreeSet<TargetKey>,
    /// Whether its collector had the Pipeline's Output at the last poll.
    pub has_output: bool,
    /// By how many messages that Output was behind the one that sends to the sink.
    pub withheld: u64,
    /// When its hold was renewed, until Kubernetes has taken that in.
    pub hold_renewed: Option<Instant>,
}

/// The way to the pods.
pub struct PodAccess<'a, N> {
    pub network: &'a mut N,
    pub kubernetes: &'a Kubernetes,
    pub records: &'a mut BTreeMap<Ordinal, PodRecord>,
    pub masks_passwords: bool,
    pub log: Log,
}

impl<N: Network> PodAccess<'_, N> {
    fn reach(&self, pod: Ordinal) -> Result<(), ClientError> {
        if self.kubernetes.is_partitioned(pod) { Err(ClientError::Unreachable("no route".to_owned())) } else { Ok(()) }
    }

    fn observe(&mut self, pod: Ordinal, with_open_streams: bool) -> Result<Observation, ClientError> {
        self.reach(pod)?;
        let mut observed = self.network.observe(pod, with_open_streams)?;
        let record = self.records.entry(pod).or_default();
        record.has_output = observed.stored.shared.outputs.contains_key(&fleet::output());
        record.withheld =
            observed.counters.offered(&fleet::sink()).saturating_sub(observed.counters.offered(&fleet::output()));
        if self.masks_passwords {
            for target in Arc::make_mut(&mut observed.stored).targets.values_mut() {
                if !target.settings.password.is_empty() {
                    Arc::make_mut(&mut target.settings).password = Secret::MASK.to_owned().into();
                }
            }
        }
        Ok(observed)
    }

    fn send(&mut self, pod: Ordinal, request: &Request) -> Result<(), ClientError> {
        self.reach(pod)?;
        self.network.send(pod, request)
    }
}

enum Call {
    Poll { with_open_streams: bool },
    Send(VecDeque<Request>),
}

pub struct Pusher {
    ordinal: Ordinal,
    session: PodSession,
    inbox: Vec<Event>,
    alarm: Option<Instant>,
    /// The call that is under way, and when its next request reaches the collector.
    call: Option<(Instant, Call)>,
    handshakes: Vec<(Instant, Event)>,
}

impl Pusher {
    pub fn new(ordinal: Ordinal) -> Self {
        let session = PodSession::new(ordinal);
        Self { ordinal, session, inbox: Vec::new(), alarm: None, call: None, handshakes: Vec::new() }
    }

    pub fn assign(&mut self, assignment: Assignment) {
        self.inbox.push(Event::Assigned(assignment));
    }

    pub fn next_event(&self) -> Option<Instant> {
        let handshakes = self.handshakes.iter().map(|(time, _)| *time);
        handshakes.chain(self.alarm).chain(self.call.as_ref().map(|(time, _)| *time)).min()
    }

    pub fn advance(&mut self, pods: &mut PodAccess<'_, impl Network>, limits: &mut DialLimits<'_>) -> Vec<PlacerMail> {
        self.continue_call(pods);
        let now = pods.network.now();
        self.inbox.extend(self.handshakes.extract_if(.., |(time, _)| *time <= now).map(|(_, answer)| answer));
        let is_woken = self.alarm.take_if(|alarm| *alarm <= now).is_some();
        if self.inbox.is_empty() && !is_woken {
            return Vec::new();
        }
        let mut mail = Vec::new();
        for effect in self.session.handle(self.inbox.drain(..), limits, now) {
            match effect {
                Effect::Disconnect => self.call = None,
                Effect::Poll { with_open_streams, renews_hold } => {
                    if renews_hold && pods.reach(self.ordinal).is_ok() {
                        pods.records.entry(self.ordinal).or_default().hold_renewed = Some(now);
                    }
                    self.call = Some((now + CALL_TIME, Call::Poll { with_open_streams }));
                }
                Effect::Send { step, requests } => {
                    pods.log.write(now, format_args!("pod {}: {step} {}", self.ordinal, Posted(&requests)));
                    self.call = Some((now + CALL_TIME, Call::Send(requests.into())));
                }
                Effect::Handshake(targets) => {
                    for target in targets {
                        let answered = pods.network.answers_handshake(&target);
                        let time = now + if answered { CALL_TIME } else { HANDSHAKE_TIMEOUT };
                        self.handshakes.push((time, Event::Handshake { target, answered }));
                    }
                }
                // The sinks are of the type `tcp`, which is never checked.
                Effect::FollowPlugins | Effect::CheckSink(_) | Effect::ShowActivity(_) => {}
                Effect::Usage(usage) => mail.push(PlacerMail::Usage(usage)),
                Effect::Report(report) => mail.push(PlacerMail::Pod(report)),
                Effect::WakeAt(time) => self.alarm = Some(time),
            }
        }
        mail
    }

    fn continue_call(&mut self, pods: &mut PodAccess<'_, impl Network>) {
        let now = pods.network.now();
        match self.call.take_if(|(time, _)| *time <= now) {
            None => {}
            Some((_, Call::Poll { with_open_streams })) => {
                self.inbox.push(Event::Polled(pods.observe(self.ordinal, with_open_streams)));
            }
            Some((_, Call::Send(mut requests))) => match requests.pop_front() {
                None => self.inbox.push(Event::Sent(Ok(()))),
                Some(Request::Pause(pause)) => self.call = Some((now + pause, Call::Send(requests))),
                Some(request) => match pods.send(self.ordinal, &request) {
                    Ok(()) => self.call = Some((now, Call::Send(requests))),
                    Err(error) => self.inbox.push(Event::Sent(Err(error))),
                },
            },
        }
    }
}

/// Shows the names of the targets that some requests post.
struct Posted<'a>(&'a [Request]);

impl std::fmt::Display for Posted<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|request| match request {
            Request::PostTarget(target) => write!(formatter, "{} ", target.name),
            Request::Apply(_) | Request::Pause(_) => Ok(()),
        })
    }
}
