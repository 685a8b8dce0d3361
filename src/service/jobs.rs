//! Work in the background. Any replica may do any of it.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use super::{error::Error, gauges, memory, state::Service};

impl Service {
    /// It never returns.
    pub async fn run_jobs(&self, prune_every: Duration, metrics_every: Duration) {
        // This finishes the reviews that a server which stopped has left.
        let review = async {
            loop {
                self.reviews.try_to_catch_up(None).await;
                sleep(prune_every).await;
            }
        };
        let prune = async {
            loop {
                sleep(prune_every).await;
                self.prune().await.unwrap_or_else(|error| error.log());
            }
        };
        let inquire = async {
            loop {
                sleep(prune_every).await;
                self.inquests.work_off().await.unwrap_or_else(|error| error.log());
            }
        };
        let shed = async {
            loop {
                memory::lasting_shortage().await;
                self.catalog.cache.shed().await;
            }
        };
        tokio::join!(review, prune, inquire, shed, gauges::report_clusters(self.store().clone(), metrics_every));
    }

    async fn prune(&self) -> Result<(), Error> {
        for newest in self.store().newest_of_each().await? {
            let cluster = &newest.cluster;
            match self.store().prune(&newest, Timestamp::now()).await {
                Ok(0) => {}
                Ok(removed) => tracing::info!(%cluster, removed, "pruned snapshots"),
                Err(error) => tracing::error!(%cluster, "cannot prune: {error}"),
            }
        }
        Ok(())
    }
}
