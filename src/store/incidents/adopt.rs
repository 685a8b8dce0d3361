//! Makes incidents of the findings that were recorded before there were any.

use std::collections::BTreeMap;

use sqlx::types::time::OffsetDateTime;

use super::record;
use crate::{
    model::{FindingCode, Held, ObjectRef, Sufferer, UNKNOWN_CAUSE},
    store::{
        database::Store,
        error::StoreError,
        findings,
        readings::{self, Family, Reading},
        record::{end_from_sql, from_sql},
        session::Session,
    },
};

/// The code, the subject in three parts, the severity, and from when to when.
type FindingRow = (String, String, String, String, i16, OffsetDateTime, Option<OffsetDateTime>);

impl Store {
    /// For when a server starts.
    pub async fn adopt_findings(&self) -> Result<(), StoreError> {
        let pool = &self.pool;
        // Reads first, so that a database that takes no writes is no error.
        let lacking: Vec<i32> =
            sqlx::query_scalar("SELECT cluster_id FROM reviews WHERE lacks_incidents").fetch_all(pool).await?;
        for cluster_id in lacking {
            let mut transaction = pool.begin().await?;
            let claim =
                sqlx::query("UPDATE reviews SET lacks_incidents = false WHERE cluster_id = $1 AND lacks_incidents");
            if claim.bind(cluster_id).execute(&mut transaction).await?.rows_affected() > 0 {
                adopt(&mut transaction, cluster_id).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}

async fn adopt(database: &mut Session, cluster_id: i32) -> sqlx::Result<()> {
    let rows: Vec<FindingRow> = sqlx::query_as(
        "SELECT metric, kind, namespace, name, value::smallint, valid_from, nullif(valid_to, 'infinity')
         FROM series s JOIN readings ON series_id = s.id WHERE s.cluster_id = $1 AND s.family = 'finding' ORDER BY valid_from",
    )
    .bind(cluster_id)
    .fetch_all(&mut *database)
    .await?;
    let mut by_sufferer: BTreeMap<Sufferer, Vec<Held<Reading>>> = BTreeMap::new();
    for (code, kind, namespace, name, level, from, to) in rows {
        let (finding, subject) =
            (FindingCode::parse(&code).zip(findings::severity(level)), ObjectRef::new(kind.as_str(), namespace, name));
        let Some(sufferer) = finding.and_then(|(code, severity)| Sufferer::of(code, severity, &subject)) else {
            continue;
        };
        let value = Reading { value: 0.0, detail: sufferer.code.map_or(UNKNOWN_CAUSE, |it| it.as_str()).into() };
        let (all, from, to) = (by_sufferer.entry(sufferer).or_default(), from_sql(from), end_from_sql(to));
        match all.last_mut() {
            Some(last) if last.to >= from => last.to = last.to.max(to),
            _ => all.push(Held { from, to, value }),
        }
    }
    let series = by_sufferer.into_iter().map(|(sufferer, all)| (record::name(sufferer), all)).collect();
    let ids = readings::insert(database, Family::Trouble, cluster_id, series).await?;
    record::derive(database, record::always(cluster_id), ids).await?;
    sqlx::query(
        "UPDATE snapshots s SET lacks_causes = true WHERE cluster_id = $1 AND reviewed AND NOT superseded
         AND EXISTS (SELECT FROM incidents WHERE cluster_id = $1 AND began_at <= s.taken_at AND ended_at > s.taken_at)",
    )
    .bind(cluster_id)
    .execute(database)
    .await?;
    Ok(())
}
