//! The turns that wait for their accounts. Any replica may write one, and the result is the same.

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use super::accounts;
use crate::{
    model::{Account, FindingCode, ObjectRef, Sufferer, Turn},
    store::{
        database::Store,
        error::StoreError,
        record::{StoredSnapshot, end_from_sql, from_sql, sql_time},
        traced::Traced,
    },
};

/// Turns that share the loading of their snapshots.
const BATCH: i64 = 500;

pub struct DueTurn {
    pub sufferer: Sufferer,
    pub turn: Turn,
    /// The times of the turns before and after it, of any incident.
    pub previous: Option<Timestamp>,
    pub next: Timestamp,
    pub has_account: bool,
    series_id: i64,
    due_since: OffsetDateTime,
}

#[derive(sqlx::FromRow)]
struct DueRow {
    metric: String,
    kind: String,
    namespace: String,
    name: String,
    was: String,
    cause: String,
    previous: Option<OffsetDateTime>,
    next: Option<OffsetDateTime>,
    has_account: bool,
    series_id: i64,
    due_since: OffsetDateTime,
}

impl Store {
    /// The clusters that have a queue, each with the time of its oldest turn in that.
    pub async fn oldest_due_turns(&self) -> Result<Vec<(String, Timestamp)>, StoreError> {
        let rows: Vec<(String, OffsetDateTime)> = sqlx::query_as(
            "SELECT name, min(time) FROM turns JOIN clusters c ON c.id = cluster_id WHERE due_since IS NOT NULL GROUP BY name",
        )
        .fetch_all(&self.pool)
        .traced("SELECT turns")
        .await?;
        Ok(rows.into_iter().map(|(cluster, time)| (cluster, from_sql(time))).collect())
    }

    /// Some of those of one moment. An empty name stands for any.
    pub async fn due_turns(&self, cluster: &str, time: Timestamp, name: &str) -> Result<Vec<DueTurn>, StoreError> {
        let rows: Vec<DueRow> = sqlx::query_as(
            "SELECT metric, kind, namespace, s.name, was, cause, account IS NOT NULL AS has_account, series_id, due_since,
                    (SELECT max(time) FROM turns WHERE series_id = s.id AND time < $2) AS previous,
                    (SELECT min(time) FROM turns WHERE series_id = s.id AND time > $2) AS next
             FROM turns t JOIN series s ON s.id = series_id JOIN clusters c ON c.id = t.cluster_id
             WHERE c.name = $1 AND time = $2 AND due_since IS NOT NULL AND ($3 = '' OR s.name = $3) LIMIT $4",
        )
        .bind(cluster)
        .bind(sql_time(time))
        .bind(name)
        .bind(BATCH)
        .fetch_all(&self.pool)
        .traced("SELECT turns")
        .await?;
        let due = |row: DueRow| DueTurn {
            sufferer: Sufferer {
                subject: ObjectRef::new(row.kind.as_str(), row.namespace, row.name),
                code: FindingCode::parse(&row.metric),
            },
            turn: Turn { time, was: row.was.into(), cause: row.cause.into(), ..Turn::default() },
            previous: row.previous.map(from_sql),
            next: end_from_sql(row.next),
            has_account: row.has_account,
            series_id: row.series_id,
            due_since: row.due_since,
        };
        Ok(rows.into_iter().map(due).collect())
    }

    /// With `None`, a turn keeps the account that it has. One that a review has touched meanwhile stays in the queue.
    pub async fn record_accounts(&self, all: Vec<(DueTurn, Option<Account>)>) -> Result<(), StoreError> {
        let row = |(due, account): (DueTurn, Option<Account>)| {
            (due.series_id, sql_time(due.turn.time), due.due_since, account.map(accounts::to_json))
        };
        let (ids, times, dues, accounts): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = all.into_iter().map(row).collect();
        sqlx::query(
            "WITH done AS (
                 SELECT series_id, t.time, n.account FROM turns t JOIN unnest($1, $2, $3, $4) AS n (id, time, due_since, account)
                 ON (t.series_id, t.time, t.due_since) = (n.id, n.time, n.due_since) FOR UPDATE OF t SKIP LOCKED
             )
             UPDATE turns t SET account = coalesce(done.account, t.account), due_since = NULL FROM done
             WHERE (t.series_id, t.time) = (done.series_id, done.time)",
        )
        .bind(ids)
        .bind(times)
        .bind(dues)
        .bind(accounts)
        .execute(&self.pool)
        .traced("UPDATE turns")
        .await?;
        Ok(())
    }

    /// Of the cluster's kept snapshots from a time up to this one, the newest first.
    pub async fn snapshot_times(&self, last: &StoredSnapshot, since: Timestamp) -> Result<Vec<Timestamp>, StoreError> {
        let times = sqlx::query_scalar(
            "SELECT taken_at FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND taken_at BETWEEN least($2, $3) AND $3
             ORDER BY taken_at DESC",
        );
        let times = times.bind(last.cluster_id).bind(sql_time(since)).bind(sql_time(last.taken_at()));
        Ok(times.fetch_all(&self.pool).traced("SELECT snapshots").await?.into_iter().map(from_sql).collect())
    }
}
