//! Finds out whether an operator leads, and asks it for live figures. A user may lack the rights for both.

use std::time::Duration;

use fleet_diagnostics::{Live, LiveFigures, clock};
use fleet_resources::text::{api_failure, is_object_name};
use k8s_openapi::{api::coordination::v1::Lease, jiff::Timestamp};
use kube::{Api, ResourceExt, api::ListParams};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use super::live::Session;
use crate::operator::leadership::{LEASE_NAME, LEASE_SECONDS, PAGE_PORT, RENEW_PERIOD, lease_name};

/// Where the manual installs the chart.
const USUAL_NAMESPACE: &str = "gnmic-system";
/// Whoever is on call must not wait long for figures that are only an addition.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct LeaderOptions {
    /// Where the operator runs [default: wherever its Lease is, or else gnmic-system]
    #[arg(long, env = "GNMIC_FLEET_NAMESPACE", value_name = "NAMESPACE")]
    operator_namespace: Option<String>,
    /// The operator's Lease, if its release has one of its own
    #[arg(long, env = "GNMIC_FLEET_LEASE", value_name = "NAME", default_value = LEASE_NAME, value_parser = lease_name)]
    operator_lease: String,
}

/// Whether statuses are being kept up to date.
#[derive(Debug, Serialize)]
#[serde(tag = "state", rename_all_fields = "camelCase")]
pub enum Leadership {
    Leading {
        /// There are several where several installations share a cluster.
        #[serde(skip)]
        leases: Vec<Lease>,
    },
    NoLeader {
        since: Option<Timestamp>,
    },
    /// There is no Lease, as when no operator has ever run, or one runs without `--leader-elect`.
    NoLease,
    Unknown {
        reason: String,
    },
}

/// What a command prints, with whether it is current.
#[derive(Serialize)]
pub struct WithLeadership<'a, T> {
    #[serde(flatten)]
    pub content: &'a T,
    pub operator: &'a Leadership,
}

impl LeaderOptions {
    pub fn find(&self, session: &Session) -> anyhow::Result<Leadership> {
        if let Some(namespace) = &self.operator_namespace {
            anyhow::ensure!(is_object_name(namespace), "--operator-namespace: {namespace:?} is not a name");
        }
        let found = session.runtime.block_on(self.observe(session));
        Ok(found.unwrap_or_else(|error| Leadership::Unknown { reason: api_failure(&error) }))
    }

    async fn observe(&self, session: &Session) -> kube::Result<Leadership> {
        let mut leases = self.read(session).await?;
        let held =
            |leases: &[Lease]| leases.iter().filter(|lease| holder(lease).is_some()).cloned().collect::<Vec<_>>();
        let now = Timestamp::now().as_second();
        let mut alive = held(&leases);
        alive.retain(|lease| renewed(lease).is_some_and(|time| (now - time.as_second()).abs() <= LEASE_SECONDS.into()));
        if alive.is_empty() && !held(&leases).is_empty() {
            // This machine's clock may be wrong, and a Lease that changes has a holder whatever the time is.
            sleep(RENEW_PERIOD * 3 / 2).await;
            let earlier = std::mem::replace(&mut leases, self.read(session).await?);
            alive = held(&leases);
            alive.retain(|lease| !earlier.contains(lease));
        }
        Ok(match (alive.is_empty(), leases.is_empty()) {
            (false, _) => Leadership::Leading { leases: alive },
            (true, false) => Leadership::NoLeader { since: leases.iter().filter_map(renewed).max() },
            (true, true) => Leadership::NoLease,
        })
    }

    async fn read(&self, session: &Session) -> kube::Result<Vec<Lease>> {
        if self.operator_namespace.is_none() {
            let by_name = ListParams::default().fields(&format!("metadata.name={}", self.operator_lease));
            match Api::all(session.client.clone()).list(&by_name).await {
                Err(kube::Error::Api(refusal)) if refusal.is_forbidden() => {}
                listed => return Ok(listed?.items),
            }
        }
        let namespace = self.operator_namespace.as_deref().unwrap_or(USUAL_NAMESPACE);
        Ok(Api::namespaced(session.client.clone(), namespace)
            .get_opt(&self.operator_lease)
            .await?
            .into_iter()
            .collect())
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

fn renewed(lease: &Lease) -> Option<Timestamp> {
    Some(lease.spec.as_ref()?.renew_time.as_ref()?.0)
}

impl Leadership {
    /// Writes to standard error, so that it shows beside JSON too.
    pub fn warn_unless_current(&self) {
        match self {
            Self::Leading { .. } => {}
            Self::NoLeader { since } => {
                let since = since.map(|time| format!(" since {}", clock(time, Timestamp::now()))).unwrap_or_default();
                eprintln!("warning: no operator leads{since}, so what is shown is old, and no change takes effect");
            }
            Self::NoLease => {
                eprintln!(
                    "warning: no operator has a Lease, so what is shown is old unless one runs without --leader-elect"
                );
            }
            Self::Unknown { reason } => {
                eprintln!(
                    "note: cannot tell whether an operator leads, so what is shown may be old: {}",
                    super::print::visible(reason)
                );
            }
        }
    }

    /// The figures of the session's namespace, with the streams of `target`.
    pub fn live(&self, session: &Session, target: Option<&str>) -> LiveFigures {
        let mut figures = Err("no leader is known".to_owned());
        if let Self::Leading { leases } = self {
            for lease in leases {
                figures = figures.or_else(|_| session.runtime.block_on(ask(session, lease, target)));
            }
        }
        figures
    }
}

/// The call goes through the API server, which reaches pods from wherever the user is.
async fn ask(session: &Session, lease: &Lease, target: Option<&str>) -> LiveFigures {
    let pod = holder(lease).and_then(|holder| holder.split('_').next()).filter(|pod| is_object_name(pod));
    let port = lease.annotations().get(PAGE_PORT).and_then(|port| port.parse::<u16>().ok()).filter(|port| *port > 0);
    let (Some(pod), Some(port), Some(namespace)) = (pod, port, lease.namespace()) else {
        return Err("the leader serves no status page from a pod".to_owned());
    };
    let query = target.filter(|name| is_object_name(name)).map(|name| format!("?target={name}")).unwrap_or_default();
    let route = format!("/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy/live/{}{query}", session.namespace);
    let request = axum::http::Request::get(route).body(Vec::new()).map_err(|error| error.to_string())?;
    match timeout(TIMEOUT, session.client.request::<Live>(request)).await {
        Ok(answer) => answer.map_err(|error| api_failure(&error)),
        Err(_) => Err(format!("the leader's pod {pod} did not answer")),
    }
}
