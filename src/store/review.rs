//! The queue of snapshots whose figures, verdicts and findings are still to be recorded. A cluster's are recorded
//! in order of time, each once, and whole or not at all.

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use super::{
    collections,
    database::{LOCK_PAUSE, Store},
    error::StoreError,
    findings, incidents, memories,
    read::next_to_review,
    readings::{Family, Stretch, as_wanted, overwrite},
    record::{StoredSnapshot, from_sql, sql_time},
    rollups,
    session::Session,
    traced::Traced,
    trends, verdicts,
};
use crate::model::Review;

/// The sole right to record a cluster's next review.
struct ReviewLock {
    transaction: Session,
    reviewed_to: Option<Timestamp>,
    gauges_from: Option<Timestamp>,
}

impl Store {
    /// The clusters that have a queue, or only this one if it has.
    pub async fn awaiting_review(&self, only: Option<&str>) -> Result<Vec<String>, StoreError> {
        let query = sqlx::query_scalar(
            "SELECT name FROM clusters c WHERE ($1 IS NULL OR name = $1)
             AND EXISTS (SELECT FROM snapshots WHERE cluster_id = c.id AND NOT superseded AND NOT reviewed)",
        );
        Ok(query.bind(only).fetch_all(&self.pool).traced("SELECT clusters").await?)
    }

    /// The oldest snapshot in the cluster's queue. It stays there until its review is recorded.
    pub async fn next_review(&self, cluster: &str) -> Result<Option<StoredSnapshot>, StoreError> {
        next_to_review(&self.pool, cluster).await
    }

    /// With no review, the snapshot could not be judged: its figures are unknown, and all else stands as it was.
    ///
    /// No lock is held while a snapshot is judged, so it may no longer be the next by now. Nothing is recorded then.
    pub async fn record_review(&self, snapshot: &StoredSnapshot, review: Option<Review>) -> Result<(), StoreError> {
        loop {
            let mut transaction = self.begin().await?;
            let locked: Option<(Option<OffsetDateTime>, Option<OffsetDateTime>)> = sqlx::query_as(
                "SELECT reviewed_to, gauges_from FROM reviews WHERE cluster_id = $1 FOR UPDATE SKIP LOCKED",
            )
            .bind(snapshot.cluster_id)
            .fetch_optional(&mut transaction)
            .traced("SELECT reviews")
            .await?;
            if next_to_review(&mut transaction, &snapshot.cluster).await?.as_ref() != Some(snapshot) {
                return Ok(());
            }
            if let Some((reviewed_to, gauges_from)) = locked {
                let (reviewed_to, gauges_from) = (reviewed_to.map(from_sql), gauges_from.map(from_sql));
                return ReviewLock { transaction, reviewed_to, gauges_from }.record(snapshot, review).await;
            }
            drop(transaction);
            tokio::time::sleep(LOCK_PAUSE).await;
        }
    }

    /// For a snapshot that was reviewed before there were incidents, and lies in one.
    pub async fn record_causes(&self, snapshot: &StoredSnapshot, review: &Review) -> Result<(), StoreError> {
        let (mut transaction, cluster_id, from) = (self.begin().await?, snapshot.cluster_id, snapshot.taken_at());
        let lock = sqlx::query("SELECT FROM reviews WHERE cluster_id = $1 FOR UPDATE").bind(cluster_id);
        lock.execute(&mut transaction).traced("SELECT reviews").await?;
        let claim =
            sqlx::query("UPDATE snapshots SET lacks_causes = false WHERE id = $1 AND lacks_causes AND NOT superseded");
        if claim.bind(snapshot.id).execute(&mut transaction).traced("UPDATE snapshots").await?.rows_affected() > 0 {
            let to = collections::next_after(&mut transaction, cluster_id, from).await?;
            incidents::fill_in(&mut transaction, Stretch { cluster_id, from, to }, review).await?;
        }
        Ok(transaction.commit().traced("COMMIT").await?)
    }
}

impl ReviewLock {
    async fn record(mut self, snapshot: &StoredSnapshot, review: Option<Review>) -> Result<(), StoreError> {
        let (database, cluster_id, from) = (&mut self.transaction, snapshot.cluster_id, snapshot.taken_at());
        let to = match self.reviewed_to {
            Some(newest) if newest > from => collections::next_after(database, cluster_id, from).await?.min(newest),
            _ => Timestamp::MAX,
        };
        let stretch = Stretch { cluster_id, from, to };
        let is_judged = review.is_some();
        let mut review = review.unwrap_or_default();

        // An hour whose readings were pruned cannot be summed up again.
        let kept = Stretch { from: from.max(self.gauges_from.unwrap_or(from)), ..stretch };
        if kept.from < kept.to {
            let gauges = review.gauges.drain(..).map(trends::reading).collect();
            let changed = overwrite(database, Family::Gauge, kept, gauges, as_wanted).await?;
            rollups::refresh(database, &changed.iter().map(|it| it.id).collect::<Vec<_>>(), kept).await?;
        }
        let mut memory_changed = false;
        if is_judged {
            let verdicts = review.verdicts.iter().cloned().map(verdicts::reading).collect();
            overwrite(database, Family::Verdict, stretch, verdicts, as_wanted).await?;
            let nodes = review.nodes.drain(..).map(memories::reading).collect();
            memory_changed = !overwrite(database, Family::Node, stretch, nodes, as_wanted).await?.is_empty();
            incidents::write(database, stretch, &review).await?;
        }
        // Before the findings: this may wait for an ingest, and their lock is every cluster's.
        sqlx::query(
            "WITH done AS (UPDATE snapshots SET reviewed = true WHERE id = $1)
             UPDATE reviews SET reviewed_to = greatest(reviewed_to, $3), memory_revision = memory_revision + $4
             WHERE cluster_id = $2",
        )
        .bind(snapshot.id)
        .bind(cluster_id)
        .bind(sql_time(from))
        .bind(i64::from(memory_changed))
        .execute(&mut *database)
        .traced("UPDATE reviews")
        .await?;
        if is_judged {
            findings::write(database, stretch, &review).await?;
        }
        Ok(self.transaction.commit().traced("COMMIT").await?)
    }
}
