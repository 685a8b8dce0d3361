//! Reading incidents back.

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use super::accounts;
use crate::{
    model::{Incident, ObjectRef, Turn},
    store::{
        database::Store,
        error::StoreError,
        readings::storable,
        record::{from_sql, sql_time},
        traced::Traced,
    },
};

/// What is empty lets all through.
#[derive(Clone, Debug, Default)]
pub struct IncidentFilter {
    pub clusters: Vec<String>,
    pub namespaces: Vec<String>,
    pub causes: Vec<String>,
    pub kind: String,
    pub name: String,
    /// Those that lasted into the time between these two, both included.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// An incident's place in the list: its beginning, and its series.
pub type IncidentPlace = (Timestamp, i64);

#[derive(sqlx::FromRow)]
struct TurnRow {
    cluster: String,
    kind: String,
    namespace: String,
    name: String,
    series_id: i64,
    time: OffsetDateTime,
    was: String,
    cause: String,
    peak: i32,
    account: Option<String>,
    is_due: bool,
}

impl Store {
    /// The latest to begin first. Each comes with its place, and the times of its turns that are in the queue.
    pub async fn incidents(
        &self,
        filter: &IncidentFilter,
        after: Option<IncidentPlace>,
        limit: u32,
    ) -> Result<Vec<(Incident, IncidentPlace, Vec<Timestamp>)>, StoreError> {
        let texts = |all: &[String]| Vec::from_iter(all.iter().map(|it| storable(it)));
        let rows: Vec<TurnRow> = sqlx::query_as(
            "SELECT page.*, time, was, cause, peak, account, due_since IS NOT NULL AS is_due FROM (
                 SELECT c.name AS cluster, s.kind, s.namespace, s.name, i.series_id, i.began_at, i.ended_at
                 FROM incidents i JOIN series s ON s.id = i.series_id JOIN clusters c ON c.id = i.cluster_id
                 WHERE ($1 = '{}' OR c.name = ANY($1)) AND ($2 = '{}' OR s.namespace = ANY($2)) AND ($3 = '{}' OR i.causes && $3)
                 AND ($4 = '' OR lower(s.kind) = lower($4)) AND ($5 = '' OR s.name = $5)
                 AND ($6 IS NULL OR i.ended_at >= $6) AND ($7 IS NULL OR i.began_at <= $7)
                 AND ($8 IS NULL OR (i.began_at, i.series_id) < ($8, $9))
                 ORDER BY i.began_at DESC, i.series_id DESC LIMIT $10
             ) page JOIN turns t ON t.series_id = page.series_id AND time BETWEEN began_at AND ended_at
             ORDER BY began_at DESC, page.series_id DESC, time",
        )
        .bind(texts(&filter.clusters))
        .bind(texts(&filter.namespaces))
        .bind(texts(&filter.causes))
        .bind(storable(&filter.kind))
        .bind(storable(&filter.name))
        .bind(filter.since.map(sql_time))
        .bind(filter.until.map(sql_time))
        .bind(after.map(|(time, _)| sql_time(time)))
        .bind(after.map(|(_, id)| id))
        .bind(i64::from(limit))
        .fetch_all(&self.pool)
        .traced("SELECT incidents")
        .await?;
        Ok(rows.chunk_by(|_, next| !next.was.is_empty()).map(incident).collect())
    }
}

fn incident(rows: &[TurnRow]) -> (Incident, IncidentPlace, Vec<Timestamp>) {
    let turn = |row: &TurnRow| Turn {
        time: from_sql(row.time),
        was: row.was.as_str().into(),
        cause: row.cause.as_str().into(),
        peak: row.peak.cast_unsigned(),
        account: row.account.as_ref().and_then(|json| accounts::from_json(json, from_sql(row.time))),
    };
    let TurnRow { cluster, kind, namespace, name, series_id, time, .. } = &rows[0];
    let subject = ObjectRef::new(kind.as_str(), namespace.as_str(), name.as_str());
    let due = rows.iter().filter(|row| row.is_due).map(|row| from_sql(row.time)).collect();
    (
        Incident { cluster: cluster.into(), subject, turns: rows.iter().map(turn).collect() },
        (from_sql(*time), *series_id),
        due,
    )
}
