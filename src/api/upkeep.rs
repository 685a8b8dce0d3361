//! Work that follows an ingest or a timer: reviewing snapshots, and pruning. Any replica may do any of it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::{ApiError, catalog::Catalog, compute};
use crate::{
    advice::history,
    store::Retention,
    telemetry::{InSpan, annotate},
};

/// Each holds a database connection and a core.
const REVIEWS: usize = 2;

#[derive(Clone)]
pub(super) struct Upkeep {
    catalog: Catalog,
    pub retention: Retention,
    reviews: Arc<Semaphore>,
}

impl Upkeep {
    pub fn new(catalog: Catalog, retention: Retention) -> Self {
        Self { catalog, retention, reviews: Arc::new(Semaphore::new(REVIEWS)) }
    }

    /// Returns once every snapshot of the cluster, or of all, has been reviewed. The work outlives the caller.
    pub async fn catch_up(&self, only: Option<&str>) -> Result<(), ApiError> {
        for cluster in self.catalog.store.awaiting_review(only).await? {
            let this = self.clone();
            tokio::spawn(async move { this.review_all(&cluster).await }.in_span("review snapshots")).await??;
        }
        Ok(())
    }

    /// For a caller that has no use for the error. The queue keeps what was not done.
    pub async fn try_to_catch_up(&self, only: Option<&str>) {
        if let Err(error) = self.catch_up(only).await {
            error.log_cause();
        }
    }

    async fn review_all(&self, cluster: &str) -> Result<(), ApiError> {
        loop {
            let _turn = self.reviews.acquire().await;
            let Some(turn) = self.catalog.store.next_review(cluster).await? else { return Ok(()) };
            annotate(|| turn.snapshot.attributes());
            let judge = async {
                let cluster = self.catalog.loaded.glance(&turn.snapshot).await?;
                compute(move || Ok(history::review(&cluster))).in_span("engine review").await
            };
            let review = match judge.await {
                Ok(review) => Some(review),
                Err(error) if error.is_passing() => return Err(error),
                // Trying again would fail again, and hold up every later snapshot.
                Err(error) => {
                    tracing::error!(cluster, id = turn.snapshot.id, "cannot review a snapshot: {error:?}");
                    None
                }
            };
            turn.record(review).await?;
        }
    }

    /// Prunes at this interval, and first finishes any review that a server which stopped has left.
    pub async fn run(&self, interval: Duration) {
        loop {
            self.try_to_catch_up(None).await;
            tokio::time::sleep(interval).await;
            if let Err(error) = self.prune().await {
                error.log_cause();
            }
        }
    }

    async fn prune(&self) -> Result<(), ApiError> {
        for snapshot in self.catalog.all().await? {
            let removed = self.catalog.store.prune(&snapshot.cluster, self.retention, Timestamp::now()).await?;
            if removed > 0 {
                tracing::info!(cluster = %snapshot.cluster, removed, "pruned snapshots");
            }
        }
        Ok(())
    }
}
