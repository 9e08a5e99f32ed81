//! What the actors of all TargetSources share.

use std::sync::Arc;

use fleet_resources::ObjectKey;
use fleet_status::Report;
use fleet_supervision::{Address, Supervisor};
use fleet_watcher::Cache;
use tokio::sync::Semaphore;

use crate::Metrics;

#[derive(Clone)]
pub struct SourceContext {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub metrics: Metrics,
    /// The Service in front of the webhook.
    pub api_service: Option<ObjectKey>,
    /// One permit for each page that may be parsed at once.
    pub parsers: Arc<Semaphore>,
}
