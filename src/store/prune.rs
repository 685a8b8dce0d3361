//! Thinning old history, and deleting a cluster. Each step is one transaction under the cluster's lock, after which
//! every kept snapshot reads as before.

use jiff::{SignedDuration, Timestamp};
use sqlx::{PgConnection, types::time::OffsetDateTime};

use super::{
    Store, StoreError,
    collections::HOUR,
    record::{Side, sql_time},
    traced::Traced,
    write::lock_existing,
};
use crate::model::{shifted, step_start};

/// Snapshots in one step, so that an ingest never waits long.
const BATCH: i64 = 50;

/// How old a snapshot may be. A cluster's newest is always kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub all: SignedDuration,
    /// For the first of its hour.
    pub hourly: SignedDuration,
    /// For the first of its day, in UTC.
    pub daily: SignedDuration,
}

impl Retention {
    pub fn longest(&self) -> SignedDuration {
        self.all.max(self.hourly).max(self.daily)
    }
}

fn ago(now: Timestamp, age: SignedDuration) -> Timestamp {
    shifted(now, -age).max(Timestamp::UNIX_EPOCH)
}

impl Store {
    /// Gives the number of snapshots that it removed.
    pub async fn prune(&self, cluster: &str, retention: Retention, now: Timestamp) -> Result<u64, StoreError> {
        let mut removed = 0;
        loop {
            let _turn = self.writers.acquire().await;
            let mut transaction = self.begin().await?;
            let Some(cluster_id) = lock_existing(&mut transaction, cluster).await? else { return Ok(removed) };
            let count = thin_snapshots(&mut transaction, cluster_id, retention, now).await?;
            transaction.commit().await?;
            removed += count;
            if count < BATCH as u64 {
                self.prune_readings(cluster_id, retention, now).await?;
                return Ok(removed);
            }
        }
    }

    async fn prune_readings(&self, cluster_id: i32, retention: Retention, now: Timestamp) -> sqlx::Result<()> {
        let mut transaction = self.begin().await?;
        // Not past what is still to be reviewed, so that loading old history in order loses none of it.
        let safe: Option<Option<OffsetDateTime>> = sqlx::query_scalar(
            "SELECT least(reviewed_to, (SELECT min(taken_at) FROM snapshots
                                        WHERE cluster_id = $1 AND NOT superseded AND NOT reviewed))
             FROM reviews WHERE cluster_id = $1 FOR UPDATE SKIP LOCKED",
        )
        .bind(cluster_id)
        .fetch_optional(&mut *transaction)
        .await?;
        let Some(safe) = safe.flatten().map(super::record::from_sql) else { return Ok(()) };
        sqlx::query(
            "WITH gauges AS (
                 DELETE FROM readings WHERE cluster_id = $1 AND family = 'gauge' AND valid_to < $2 RETURNING 1
             ), verdicts AS (
                 DELETE FROM readings WHERE cluster_id = $1 AND family = 'verdict' AND valid_to < $3 RETURNING series_id
             ), workloads AS (
                 DELETE FROM series s WHERE id IN (SELECT series_id FROM verdicts)
                 AND NOT EXISTS (SELECT FROM readings WHERE series_id = s.id AND valid_to >= $3)
             )
             UPDATE reviews SET gauges_from = greatest(gauges_from, $2)
             WHERE cluster_id = $1 AND EXISTS (SELECT FROM gauges)",
        )
        .persistent(false)
        .bind(cluster_id)
        .bind(sql_time(step_start(ago(now, retention.all).min(safe), HOUR)))
        .bind(sql_time(ago(now, retention.longest()).min(safe)))
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await
    }

    /// Gives the number of snapshots that it had, or `None` if there is no such cluster.
    pub async fn delete_cluster(&self, cluster: &str) -> Result<Option<u64>, StoreError> {
        let _turn = self.writers.acquire().await;
        let mut transaction = self.begin().await?;
        let Some(cluster_id) = lock_existing(&mut transaction, cluster).await? else { return Ok(None) };
        let count = sqlx::query_scalar("SELECT count(*) FROM snapshots WHERE cluster_id = $1 AND NOT superseded");
        let count: i64 = count.bind(cluster_id).fetch_one(&mut *transaction).traced("SELECT snapshots").await?;
        for statement in [
            // First, to wait for a review that is under way.
            "DELETE FROM reviews WHERE cluster_id = $1",
            "DELETE FROM finding_events WHERE cluster_id = $1",
            "DELETE FROM rollups WHERE series_id IN (SELECT id FROM series WHERE cluster_id = $1)",
            "DELETE FROM readings WHERE cluster_id = $1",
            "DELETE FROM series WHERE cluster_id = $1",
            "DELETE FROM collections WHERE cluster_id = $1",
            "DELETE FROM spans WHERE cluster_id = $1",
            "DELETE FROM contents WHERE cluster_id = $1",
            "DELETE FROM snapshots WHERE cluster_id = $1",
            "DELETE FROM halves WHERE cluster_id = $1",
            "DELETE FROM clusters WHERE id = $1",
        ] {
            sqlx::query(statement)
                .persistent(false)
                .bind(cluster_id)
                .execute(&mut *transaction)
                .traced("DELETE")
                .await?;
        }
        transaction.commit().traced("COMMIT").await?;
        Ok(Some(count.cast_unsigned()))
    }
}

async fn thin_snapshots(
    database: &mut PgConnection,
    cluster_id: i32,
    retention: Retention,
    now: Timestamp,
) -> sqlx::Result<u64> {
    let halves: Vec<(Option<i64>, Option<i64>)> = sqlx::query_as(
        "WITH old AS (
             SELECT id, taken_at, reviewed, floor(extract(epoch FROM taken_at) / 3600) AS hour,
                    floor(extract(epoch FROM lag(taken_at) OVER (ORDER BY taken_at)) / 3600) AS hour_before
             FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND taken_at < $2
         ), due AS (
             SELECT id FROM old WHERE reviewed
             AND taken_at < (SELECT max(taken_at) FROM snapshots WHERE cluster_id = $1 AND NOT superseded)
             AND (taken_at < $3 OR hour = hour_before)
             AND (taken_at < $4 OR floor(hour / 24) = floor(hour_before / 24))
             UNION ALL
             SELECT id FROM snapshots WHERE cluster_id = $1 AND superseded AND taken_at < $2
             LIMIT $5
         )
         DELETE FROM snapshots WHERE id IN (SELECT id FROM due) RETURNING kubernetes_half, aws_half",
    )
    .persistent(false)
    .bind(cluster_id)
    .bind(sql_time(ago(now, retention.all)))
    .bind(sql_time(ago(now, retention.hourly)))
    .bind(sql_time(ago(now, retention.daily)))
    .bind(BATCH)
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
    database: &mut PgConnection,
    cluster_id: i32,
    side: Side,
    ids: &[Option<i64>],
) -> sqlx::Result<()> {
    let dropped: Vec<OffsetDateTime> = sqlx::query_scalar(
        "DELETE FROM halves h WHERE id = ANY($1)
         AND NOT EXISTS (SELECT FROM snapshots WHERE kubernetes_half = h.id)
         AND NOT EXISTS (SELECT FROM snapshots WHERE aws_half = h.id) RETURNING taken_at",
    )
    .persistent(false)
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
            .persistent(false)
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
        .persistent(false)
        .bind(emptied)
        .execute(database)
        .await?;
    Ok(())
}
