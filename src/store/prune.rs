//! Thinning old history, and deleting a cluster. Each step is one transaction under the cluster's lock, after which
//! every kept snapshot reads as before.

use std::time::Duration;

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use super::{
    database::Store,
    error::StoreError,
    record::{Side, StoredSnapshot, sql_time},
    retention::{self, Cutoffs},
    series,
    session::Session,
    traced::Traced,
    write::ClusterLock,
};

/// Snapshots in one step, so that an ingest never waits long.
const BATCH: i64 = 50;
/// A cluster that stays locked for longer is left until the next time.
const PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    /// Thins the history of the cluster whose newest snapshot this is. Gives the number of snapshots that it removed.
    pub async fn prune(&self, newest: &StoredSnapshot, now: Timestamp) -> Result<u64, StoreError> {
        let mut removed = 0;
        loop {
            let Ok(writer) = tokio::time::timeout(PATIENCE, self.lock(&newest.cluster)).await else {
                return Ok(removed);
            };
            let ClusterLock { mut transaction, cluster_id: Some(cluster_id), turn: _turn } = writer? else {
                return Ok(removed);
            };
            // Read for each step, so that a longer retention stops a prune that is under way.
            let cutoffs = retention::read(&mut transaction).await?.cutoffs(newest.taken_at().min(now));
            let count = thin_snapshots(&mut transaction, cluster_id, cutoffs).await?;
            transaction.commit().await?;
            removed += count;
            if count < BATCH as u64 {
                let mut transaction = self.begin().await?;
                series::prune(&mut transaction, cluster_id, cutoffs).await?;
                transaction.commit().await?;
                return Ok(removed);
            }
        }
    }

    /// Gives the number of snapshots that it had, or `None` if there is no such cluster.
    pub async fn delete_cluster(&self, cluster: &str) -> Result<Option<u64>, StoreError> {
        let ClusterLock { mut transaction, cluster_id: Some(cluster_id), turn: _turn } = self.lock(cluster).await?
        else {
            return Ok(None);
        };
        let count = sqlx::query_scalar("SELECT count(*) FROM snapshots WHERE cluster_id = $1 AND NOT superseded");
        let count: i64 = count.bind(cluster_id).fetch_one(&mut transaction).traced("SELECT snapshots").await?;
        for statement in [
            // First, to wait for a review that is under way.
            "DELETE FROM reviews WHERE cluster_id = $1",
            "DELETE FROM finding_events WHERE cluster_id = $1",
            "DELETE FROM rollups WHERE series_id IN (SELECT id FROM series WHERE cluster_id = $1)",
            "DELETE FROM turns WHERE cluster_id = $1",
            "DELETE FROM incidents WHERE cluster_id = $1",
            "DELETE FROM readings WHERE cluster_id = $1",
            "DELETE FROM series WHERE cluster_id = $1",
            "DELETE FROM collections WHERE cluster_id = $1",
            "DELETE FROM spans WHERE cluster_id = $1",
            "DELETE FROM contents WHERE cluster_id = $1",
            "DELETE FROM snapshots WHERE cluster_id = $1",
            "DELETE FROM halves WHERE cluster_id = $1",
            "DELETE FROM clusters WHERE id = $1",
        ] {
            sqlx::query(statement).bind(cluster_id).execute(&mut transaction).traced("DELETE").await?;
        }
        transaction.commit().traced("COMMIT").await?;
        Ok(Some(count.cast_unsigned()))
    }
}

async fn thin_snapshots(database: &mut Session, cluster_id: i32, cutoffs: Cutoffs) -> sqlx::Result<u64> {
    // The turns of incidents get an hour to be looked into, so that a queue that never empties cannot fill the disk.
    let halves: Vec<(Option<i64>, Option<i64>)> = sqlx::query_as(
        "WITH old AS (
             SELECT id, taken_at, reviewed, floor(extract(epoch FROM taken_at) / 3600) AS hour,
                    floor(extract(epoch FROM lag(taken_at) OVER (ORDER BY taken_at)) / 3600) AS hour_before
             FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND taken_at < $2
             AND NOT EXISTS (SELECT FROM turns WHERE cluster_id = $1 AND due_since > now() - interval '1 hour' AND time < $2)
         ), due AS (
             SELECT id FROM old WHERE reviewed AND taken_at >= $6
             AND taken_at < (SELECT max(taken_at) FROM snapshots WHERE cluster_id = $1 AND NOT superseded)
             AND (taken_at < $3 AND taken_at >= $7 OR hour = hour_before)
             AND (taken_at < $4 AND taken_at >= $8 OR floor(hour / 24) = floor(hour_before / 24))
             UNION ALL
             SELECT id FROM snapshots WHERE cluster_id = $1 AND superseded AND taken_at < $2 AND taken_at >= $6
             LIMIT $5
         )
         DELETE FROM snapshots WHERE id IN (SELECT id FROM due) RETURNING kubernetes_half, aws_half",
    )
    .bind(cluster_id)
    .bind(sql_time(cutoffs.all))
    .bind(sql_time(cutoffs.hourly))
    .bind(sql_time(cutoffs.daily))
    .bind(BATCH)
    .bind(sql_time(cutoffs.spared.all))
    .bind(sql_time(cutoffs.spared.hourly))
    .bind(sql_time(cutoffs.spared.daily))
    .fetch_all(&mut *database)
    .await?;
    let count = halves.len() as u64;
    let (kubernetes, aws): (Vec<_>, Vec<_>) = halves.into_iter().unzip();
    if count > 0 {
        drop_unused_halves(database, cluster_id, Side::Kubernetes, &kubernetes).await?;
        drop_unused_halves(database, cluster_id, Side::Aws, &aws).await?;
    }
    Ok(count)
}

/// Each bound of a span must stay the time of a half, so those at a dropped half move on to the next that is kept.
/// There is one, since the newest snapshot has the newest half.
async fn drop_unused_halves(
    database: &mut Session,
    cluster_id: i32,
    side: Side,
    ids: &[Option<i64>],
) -> sqlx::Result<()> {
    let dropped: Vec<OffsetDateTime> = sqlx::query_scalar(
        "DELETE FROM halves h WHERE id = ANY($1)
         AND NOT EXISTS (SELECT FROM snapshots WHERE kubernetes_half = h.id)
         AND NOT EXISTS (SELECT FROM snapshots WHERE aws_half = h.id) RETURNING taken_at",
    )
    .bind(ids)
    .fetch_all(&mut *database)
    .await?;
    macro_rules! with_moves {
        ($statement:literal) => {
            sqlx::query_scalar::<_, i64>(concat!(
                "WITH moves AS MATERIALIZED (
                     SELECT old, (SELECT min(taken_at) FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at > old) AS new
                     FROM unnest($3) AS old
                 ) ",
                $statement
            ))
            .bind(cluster_id)
            .bind(side)
            .bind(&dropped)
            .fetch_all(&mut *database)
            .await?
        };
    }
    let emptied = with_moves!(
        "DELETE FROM spans USING moves WHERE cluster_id = $1 AND side = $2 AND valid_from = ANY($3)
         AND valid_from = old AND valid_to <= new RETURNING content_id"
    );
    with_moves!(
        "UPDATE spans SET valid_from = new FROM moves WHERE cluster_id = $1 AND side = $2 AND valid_from = ANY($3) AND valid_from = old"
    );
    with_moves!(
        "UPDATE spans SET valid_to = new FROM moves WHERE cluster_id = $1 AND side = $2 AND valid_to = ANY($3) AND valid_to = old"
    );
    sqlx::query("DELETE FROM contents c WHERE id = ANY($1) AND NOT EXISTS (SELECT FROM spans WHERE content_id = c.id)")
        .bind(emptied)
        .execute(database)
        .await?;
    Ok(())
}
