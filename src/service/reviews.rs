//! Reviews: each snapshot is audited after its ingest, and the results are recorded for history. Any replica may review
//! any snapshot, and no cluster's trouble holds up another's.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use super::{catalog::Catalog, error::Error, memory, workers::compute};
use crate::{
    advice::history,
    model::Review,
    store::StoredSnapshot,
    telemetry::{InSpan, annotate},
};

/// Each takes a core.
const AT_ONCE: usize = 2;
/// A review that takes longer gives up its permit, so that slow ones cannot hold up quick ones.
const QUICK: Duration = Duration::from_millis(250);
/// A review that the server lacks the memory for this many times is itself the likely cause.
const MOST_TRIES: usize = 3;

/// Held by whoever works through one cluster's queue.
type Reviewer = tokio::sync::Mutex<()>;

#[derive(Clone)]
pub(super) struct Reviews {
    catalog: Catalog,
    permits: Arc<Semaphore>,
    reviewers_by_cluster: Arc<Mutex<HashMap<String, Weak<Reviewer>>>>,
}

impl Reviews {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, permits: Arc::new(Semaphore::new(AT_ONCE)), reviewers_by_cluster: Arc::default() }
    }

    /// Returns once every snapshot of the cluster, or of all, has been reviewed. The work outlives the caller.
    pub async fn catch_up(&self, only: Option<&str>) -> Result<(), Error> {
        let review = |cluster: String| {
            let this = self.clone();
            tokio::spawn(async move { this.review_all(&cluster).await }.in_span("review snapshots"))
        };
        let clusters = self.catalog.store.awaiting_review(only).await?;
        join_all(clusters.into_iter().map(review)).await.into_iter().try_for_each(|outcome| outcome?)
    }

    /// For a caller that has no use for the error. The queue keeps what was not done.
    pub async fn try_to_catch_up(&self, only: Option<&str>) {
        if let Err(error) = self.catch_up(only).await {
            error.log();
        }
    }

    fn reviewer(&self, cluster: &str) -> Arc<Reviewer> {
        let mut all = self.reviewers_by_cluster.lock();
        all.retain(|_, reviewer| reviewer.strong_count() > 0);
        let reviewer = all.get(cluster).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(cluster.into(), Arc::downgrade(&reviewer));
        reviewer
    }

    async fn review_all(&self, cluster: &str) -> Result<(), Error> {
        let (store, reviewer) = (&self.catalog.store, self.reviewer(cluster));
        let _reviewing = reviewer.lock().await;
        loop {
            let permit = self.permits.acquire().await;
            let mut review_next = std::pin::pin!(async {
                let Some(snapshot) = store.next_review(cluster).await? else { return Ok(false) };
                annotate(|| snapshot.attributes());
                store.record_review(&snapshot, self.review(&snapshot).await?).await?;
                Ok::<_, Error>(true)
            });
            let in_time = timeout(QUICK, &mut review_next).await;
            drop(permit);
            let has_reviewed = match in_time {
                Ok(outcome) => outcome?,
                Err(_) => review_next.await?,
            };
            if !has_reviewed {
                return Ok(());
            }
        }
    }

    /// `None` if trying again would fail again, and hold up every later snapshot.
    async fn review(&self, snapshot: &StoredSnapshot) -> Result<Option<Review>, Error> {
        let judge = async || {
            let cluster = self.catalog.cache.peek(snapshot, false).await?;
            compute(move || Ok(history::review(&cluster))).in_span("engine review").await
        };
        let mut tries = 1;
        loop {
            match judge().await {
                Ok(review) => return Ok(Some(review)),
                Err(error) if error.is_transient() => return Err(error),
                Err(Error::Overloaded(_)) if tries < MOST_TRIES => memory::relief().await,
                Err(error) => {
                    tracing::error!(cluster = %snapshot.cluster, id = snapshot.id, "cannot review a snapshot: {error:?}");
                    return Ok(None);
                }
            }
            tries += 1;
        }
    }
}
