//! The time and the threads that one reading of an inventory may use.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use crate::Failure;

pub struct Budget {
    parsers: Arc<Semaphore>,
    pub deadline: Instant,
}

impl Budget {
    pub fn new(parsers: Arc<Semaphore>, timeout: Duration) -> Self {
        Self { parsers, deadline: Instant::now() + timeout }
    }

    pub async fn before_deadline<T>(&self, task: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        timeout_at(self.deadline, task).await.unwrap_or(Err(Failure::Timeout))
    }

    /// Runs CPU work off the actors' thread.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.before_deadline(async {
            let permit = Arc::clone(&self.parsers).acquire_owned().await;
            let finished = tokio::task::spawn_blocking(move || {
                // The thread holds the permit, because it runs on after a timeout.
                let _permit = permit;
                task()
            });
            finished.await.unwrap_or(Err(Failure::Crashed))
        })
        .await
    }
}
