//! Leader election on a Lease.
//!
//! Every write is a compare-and-swap, and only this process's monotonic clock is read, so nodes
//! need not agree on the time. A leader that cannot renew steps down well before others may take over.
//!
//! The kube-lease-manager crate is not used, because a leader of its that is cut off goes on believing that it leads.

use std::time::Duration;

use fleet_resources::text::api_failure;
use fleet_supervision::Tenure;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};

/// The Go operator's Lease, so that the two never act together.
pub const LEASE_NAME: &str = "47942d33.gnmic.dev";
/// The Lease's annotation with the port at which the commands ask its holder for live figures.
pub const PAGE_PORT: &str = "operator.gnmic.dev/page-port";

/// These three are the defaults of every Kubernetes controller.
pub const LEASE_SECONDS: i32 = 15;
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
pub const RENEW_PERIOD: Duration = Duration::from_secs(2);
/// How soon a standby notices a released Lease.
const STANDBY_PERIOD: Duration = Duration::from_secs(1);
/// Short enough for a second try within the deadline.
const CALL_TIMEOUT: Duration = Duration::from_secs(4);

/// What came of one attempt to claim or renew the Lease.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    Leading,
    /// Another replica holds the Lease.
    HeldByOther,
    /// The call failed, so the holder is not known.
    Failed,
}

pub struct Elector {
    leases: Api<Lease>,
    lease_name: String,
    identity: String,
    page_port: Option<u16>,
    /// The Lease as last seen, and since when it has looked like that.
    seen: Option<(LeaseSpec, Instant)>,
    /// When the last successful claim was sent.
    renewed: Instant,
    /// The other replica that held the Lease when it was last read.
    other_holder: watch::Sender<Option<String>>,
    tenure: Tenure,
}

pub fn lease_name(text: &str) -> Result<String, &'static str> {
    fleet_resources::text::is_object_name(text).then(|| text.to_owned()).ok_or("must be the name of a Lease")
}

impl Elector {
    /// `client` should neither retry nor share a rate limit with other work.
    pub fn new(
        client: Client,
        lease_name: String,
        identity: String,
        page_port: Option<u16>,
        other_holder: watch::Sender<Option<String>>,
        tenure: Tenure,
    ) -> Self {
        Self {
            leases: Api::default_namespaced(client),
            lease_name,
            identity,
            page_port,
            seen: None,
            renewed: Instant::now(),
            other_holder,
            tenure,
        }
    }

    /// Waits until this process leads.
    pub async fn acquire(&mut self) {
        while self.attempt().await != Attempt::Leading {
            sleep(STANDBY_PERIOD).await;
        }
    }

    /// Renews the Lease, and returns when leadership is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            let renewal = timeout_at(deadline, async {
                sleep(RENEW_PERIOD).await;
                self.attempt().await
            });
            if matches!(renewal.await, Err(_) | Ok(Attempt::HeldByOther)) || Instant::now() > deadline {
                return;
            }
        }
    }

    /// Lets a standby take over at once. Call it only after all writing has stopped.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.leases.get(&self.lease_name).await?;
            let spec = lease.spec.get_or_insert_default();
            if spec.holder_identity.as_ref() == Some(&self.identity) {
                spec.holder_identity = None;
                self.leases.replace(&self.lease_name, &PostParams::default(), &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        if !matches!(timeout(CALL_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease; it will expire");
        }
    }

    async fn attempt(&mut self) -> Attempt {
        let sent = Instant::now();
        let cause = match timeout(CALL_TIMEOUT, self.claim()).await {
            Ok(Ok(true)) => {
                self.renewed = sent;
                self.tenure.extend_to((sent + RENEW_DEADLINE).into_std());
                self.other_holder.send_replace(None);
                return Attempt::Leading;
            }
            Ok(Ok(false)) => return Attempt::HeldByOther,
            Ok(Err(error)) => api_failure(&error),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(cause, "cannot claim the Lease");
        Attempt::Failed
    }

    /// Returns whether this process holds the Lease now.
    async fn claim(&mut self) -> kube::Result<bool> {
        let found = self.leases.get_opt(&self.lease_name).await?;
        let spec = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        self.other_holder.send_replace(spec.holder_identity.clone().filter(|holder| *holder != self.identity));
        let since = match &self.seen {
            Some((seen, since)) if *seen == spec => *since,
            // A deleted Lease may still have a holder, who has yet to notice.
            Some((seen, since)) if found.is_none() && !is_open(seen, &self.identity, since.elapsed()) => {
                return Ok(false);
            }
            _ => Instant::now(),
        };
        self.seen = Some((spec.clone(), since));
        if !is_open(&spec, &self.identity, since.elapsed()) {
            return Ok(false);
        }
        let spec = Some(claimed(spec, &self.identity, Timestamp::now()));
        let exists = found.is_some();
        let mut lease = Lease { spec, ..found.unwrap_or_default() };
        lease.metadata.name = Some(self.lease_name.clone());
        lease.annotations_mut().insert(PAGE_PORT.to_owned(), self.page_port.unwrap_or_default().to_string());
        if exists {
            self.leases.replace(&self.lease_name, &PostParams::default(), &lease).await?;
        } else {
            self.leases.create(&PostParams::default(), &lease).await?;
        }
        Ok(true)
    }
}

/// Whether `identity` may claim a Lease that it has seen unchanged for `unchanged`.
fn is_open(lease: &LeaseSpec, identity: &str, unchanged: Duration) -> bool {
    let seconds = lease.lease_duration_seconds.unwrap_or(LEASE_SECONDS);
    let holder = lease.holder_identity.as_deref().unwrap_or_default();
    holder.is_empty() || holder == identity || unchanged > Duration::from_secs(seconds.unsigned_abs().into())
}

fn claimed(mut lease: LeaseSpec, identity: &str, now: Timestamp) -> LeaseSpec {
    if lease.holder_identity.as_deref() != Some(identity) {
        lease.holder_identity = Some(identity.to_owned());
        lease.acquire_time = Some(MicroTime(now));
        lease.lease_transitions = Some(lease.lease_transitions.map_or(0, |count| count.saturating_add(1)));
    }
    LeaseSpec { lease_duration_seconds: Some(LEASE_SECONDS), renew_time: Some(MicroTime(now)), ..lease }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anothers_lease_opens_by_our_clock_not_by_its_timestamps() {
        let theirs = claimed(LeaseSpec::default(), "them", Timestamp::UNIX_EPOCH);
        assert!(!is_open(&theirs, "us", Duration::from_secs(15)));
        assert!(is_open(&theirs, "us", Duration::from_secs(16)));
        assert!(is_open(&theirs, "them", Duration::ZERO));
        assert!(is_open(&LeaseSpec::default(), "us", Duration::ZERO));
    }

    #[test]
    fn only_a_change_of_holder_is_a_transition() {
        let now = Timestamp::now();
        let renewed = claimed(claimed(LeaseSpec::default(), "them", now), "them", now);
        assert_eq!(renewed.lease_transitions, Some(0));
        assert_eq!(claimed(renewed, "us", now).lease_transitions, Some(1));
    }
}
