//! The queue of snapshots whose figures, verdicts and findings are still to be recorded. A cluster's are taken in
//! order of time, by one server at a time, and each is recorded whole or not at all.

use jiff::Timestamp;
use sqlx::{Postgres, Transaction, types::time::OffsetDateTime};

use super::{
    Store, StoreError, StoredSnapshot, collections, findings, memories,
    read::snapshot_by_id,
    readings::{Family, Stretch, as_wanted, paint},
    record::{from_sql, sql_time},
    rollups,
    traced::Traced,
    trends, verdicts,
};
use crate::model::Review;

/// The oldest snapshot in a cluster's queue, and the sole right to review it. Dropping it leaves it in the queue.
pub struct Turn {
    pub snapshot: StoredSnapshot,
    transaction: Transaction<'static, Postgres>,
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

    /// Waits for any other server's turn to end. `None` if the queue is then empty.
    pub async fn next_review(&self, cluster: &str) -> Result<Option<Turn>, StoreError> {
        let mut transaction = self.begin().await?;
        let locked: Option<(i32, Option<OffsetDateTime>, Option<OffsetDateTime>)> = sqlx::query_as(
            "SELECT cluster_id, reviewed_to, gauges_from FROM reviews
             WHERE cluster_id = (SELECT id FROM clusters WHERE name = $1) FOR UPDATE",
        )
        .bind(cluster)
        .fetch_optional(&mut *transaction)
        .traced("SELECT reviews")
        .await?;
        let Some((cluster_id, reviewed_to, gauges_from)) = locked else { return Ok(None) };
        let next = sqlx::query_scalar(
            "SELECT id FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND NOT reviewed ORDER BY taken_at LIMIT 1",
        );
        let Some(id) = next.bind(cluster_id).fetch_optional(&mut *transaction).traced("SELECT snapshots").await? else {
            return Ok(None);
        };
        let (reviewed_to, gauges_from) = (reviewed_to.map(from_sql), gauges_from.map(from_sql));
        let snapshot = snapshot_by_id(&mut *transaction, id).await?;
        Ok(snapshot.map(|snapshot| Turn { snapshot, transaction, reviewed_to, gauges_from }))
    }
}

impl Turn {
    /// With no review, the snapshot could not be judged: its figures are unknown, and all else stands as it was.
    pub async fn record(mut self, review: Option<Review>) -> Result<(), StoreError> {
        let (database, cluster_id, from) = (&mut *self.transaction, self.snapshot.cluster_id, self.snapshot.taken_at());
        let to = match self.reviewed_to {
            Some(newest) if newest > from => collections::next_after(database, cluster_id, from).await?.min(newest),
            _ => Timestamp::MAX,
        };
        let stretch = Stretch { cluster_id, from, to };
        let is_judged = review.is_some();
        let Review { gauges, verdicts, findings, missing_kinds, nodes } = review.unwrap_or_default();

        // An hour whose readings were pruned cannot be summed up again.
        let kept = Stretch { from: from.max(self.gauges_from.unwrap_or(from)), ..stretch };
        if kept.from < kept.to {
            let gauges = gauges.into_iter().map(trends::reading).collect();
            let changed = paint(database, Family::Gauge, kept, gauges, as_wanted).await?;
            rollups::refresh(database, &changed.iter().map(|it| it.id).collect::<Vec<_>>(), kept).await?;
        }
        let fine = verdicts.iter().filter(|(_, it)| it.current.is_good() && it.restart.is_good());
        let fine: Vec<_> = fine.map(|(id, _)| id.clone()).collect();
        let mut memory_changed = false;
        if is_judged {
            let verdicts = verdicts.into_iter().map(verdicts::reading).collect();
            paint(database, Family::Verdict, stretch, verdicts, as_wanted).await?;
            let nodes = nodes.into_iter().map(memories::reading).collect();
            memory_changed = !paint(database, Family::Node, stretch, nodes, as_wanted).await?.is_empty();
        }
        // Before the findings: this may wait for an ingest, and their lock is every cluster's.
        sqlx::query(
            "WITH done AS (UPDATE snapshots SET reviewed = true WHERE id = $1)
             UPDATE reviews SET reviewed_to = greatest(reviewed_to, $3), memory_revision = memory_revision + $4
             WHERE cluster_id = $2",
        )
        .bind(self.snapshot.id)
        .bind(cluster_id)
        .bind(sql_time(from))
        .bind(i64::from(memory_changed))
        .execute(&mut *database)
        .traced("UPDATE reviews")
        .await?;
        if is_judged {
            findings::write(database, stretch, findings, &missing_kinds, &fine).await?;
        }
        Ok(self.transaction.commit().traced("COMMIT").await?)
    }
}
