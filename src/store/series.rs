//! Pruning what reviews have recorded. A series goes once its subject has been gone for long enough, so their number
//! follows the size of the cluster and not its age.

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use super::{
    collections::HOUR,
    record::{from_sql, sql_time},
    retention::Cutoffs,
    session::Session,
};
use crate::model::{Kind, step_start};

/// Workloads that keep their names. Any other kind, such as a Job, a bare pod or an operator's run, comes and goes.
const LASTING_KINDS: [Kind; 5] = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::CronJob, Kind::Rollout];

pub(super) async fn prune(database: &mut Session, cluster_id: i32, cutoffs: Cutoffs) -> sqlx::Result<()> {
    // Not past what is still to be reviewed, so that loading old history in order loses none of it.
    let safe: Option<Option<OffsetDateTime>> = sqlx::query_scalar(
        "SELECT least(reviewed_to, (SELECT min(taken_at) FROM snapshots
                                    WHERE cluster_id = $1 AND NOT superseded AND NOT reviewed))
         FROM reviews WHERE cluster_id = $1 FOR UPDATE SKIP LOCKED",
    )
    .bind(cluster_id)
    .fetch_optional(&mut *database)
    .await?;
    let Some(safe) = safe.flatten().map(from_sql) else { return Ok(()) };
    let all = cutoffs.all.min(safe);
    let hourly = cutoffs.hourly.min(all);
    let daily = cutoffs.daily.min(hourly);
    drop_ended_series(database, cluster_id, hourly, daily, cutoffs.spared.by_any()).await?;
    sqlx::query(
        "WITH gauges AS (
             DELETE FROM readings WHERE cluster_id = $1 AND family = 'gauge' AND valid_to < $2 AND valid_from >= $4 RETURNING 1
         ), verdicts AS (
             DELETE FROM readings WHERE cluster_id = $1 AND family = 'verdict' AND valid_to < $3 AND valid_from >= $4
         ), old AS (
             DELETE FROM incidents WHERE cluster_id = $1 AND ended_at < $3 AND began_at >= $4 RETURNING *
         ), troubles AS (
             DELETE FROM readings r USING old WHERE r.series_id = old.series_id AND valid_from BETWEEN began_at AND ended_at
         ), turns AS (
             DELETE FROM turns t USING old WHERE t.series_id = old.series_id AND time BETWEEN began_at AND ended_at
         )
         UPDATE reviews SET gauges_from = greatest(gauges_from, $2)
         WHERE cluster_id = $1 AND EXISTS (SELECT FROM gauges)",
    )
    .bind(cluster_id)
    .bind(sql_time(step_start(all, HOUR)))
    .bind(sql_time(daily))
    .bind(sql_time(cutoffs.spared.by_any()))
    .execute(database)
    .await?;
    Ok(())
}

/// Drops the series of each subject that was last seen before `passing`, if it comes and goes, or else before `lasting`.
/// What an empty group's nodes showed is needed for as long as it stays empty, and is kept.
async fn drop_ended_series(
    database: &mut Session,
    cluster_id: i32,
    passing: Timestamp,
    lasting: Timestamp,
    spared_before: Timestamp,
) -> sqlx::Result<()> {
    // A gauge's readings are pruned long before its rollups. The newest event stays, since cursors are checked against it.
    let ended: Vec<i64> = sqlx::query_scalar(
        "WITH own AS (
             SELECT s.*, least(r.first, h.first, 'infinity') AS first_seen, max(greatest(
                 (SELECT valid_to FROM readings WHERE series_id = s.id AND valid_from = r.latest),
                 h.latest + interval '1 hour', '-infinity'
             )) OVER (PARTITION BY kind, namespace, name) AS subject_seen
             FROM series s,
             LATERAL (SELECT min(valid_from) AS first, max(valid_from) AS latest FROM readings WHERE series_id = s.id) r,
             LATERAL (SELECT min(start) AS first, max(start) AS latest FROM rollups WHERE series_id = s.id AND hours = 1) h
             WHERE cluster_id = $1 AND family <> 'node' AND name <> ''
         )
         SELECT id FROM own WHERE first_seen >= $4
         AND subject_seen < CASE WHEN namespace = '' OR kind = ANY($5) THEN $3 ELSE $2 END
         AND id IS DISTINCT FROM (SELECT series_id FROM finding_events ORDER BY id DESC LIMIT 1)",
    )
    .bind(cluster_id)
    .bind(sql_time(passing))
    .bind(sql_time(lasting))
    .bind(sql_time(spared_before))
    .bind(LASTING_KINDS.map(Kind::name))
    .fetch_all(&mut *database)
    .await?;
    if ended.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "WITH events AS (DELETE FROM finding_events WHERE series_id = ANY($1)),
              readings AS (DELETE FROM readings WHERE series_id = ANY($1)),
              incidents AS (DELETE FROM incidents WHERE series_id = ANY($1)),
              turns AS (DELETE FROM turns WHERE series_id = ANY($1)),
              rollups AS (DELETE FROM rollups WHERE series_id = ANY($1))
         DELETE FROM series WHERE id = ANY($1)",
    )
    .bind(ended)
    .execute(database)
    .await?;
    Ok(())
}
