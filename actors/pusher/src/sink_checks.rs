//! Lets all pods share the checks of a sink, so that it is not asked once for each of them.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_collector::{Sink, check_sink};
use fleet_model::output::SinkFault;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

/// A pod asks a little less often, so it never gets the same answer twice.
const FRESH_FOR: Duration = Duration::from_secs(4);

type Check = Shared<BoxFuture<'static, Result<(), SinkFault>>>;

#[derive(Clone, Default)]
pub struct SinkChecks(Arc<Mutex<HashMap<Sink, (Instant, Check)>>>);

impl SinkChecks {
    pub fn check(&self, sink: &Sink) -> Check {
        let mut checks = self.0.lock();
        checks.retain(|_, (started, _)| started.elapsed() < FRESH_FOR);
        let (_, check) = checks.entry(sink.clone()).or_insert_with(|| {
            let sink = sink.clone();
            (Instant::now(), async move { check_sink(&sink).await }.boxed().shared())
        });
        check.clone()
    }
}
