//! When each side of a cluster was collected. Pruning leaves this record whole.

use jiff::{SignedDuration, Timestamp};
use sqlx::types::time::OffsetDateTime;

use super::{
    database::Store,
    error::StoreError,
    record::{Side, StoredSnapshot, from_sql, sql_end, sql_time},
    session::Session,
    spans::Slot,
    traced::Traced,
};
use crate::{input::Half, model::step_start};

pub(super) const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn hour_of(time: Timestamp) -> OffsetDateTime {
    sql_time(step_start(time, HOUR))
}

pub(super) async fn record(database: &mut Session, slot: &Slot) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO collections AS c (cluster_id, hour, side, times) VALUES ($1, $2, $3, ARRAY[$4])
         ON CONFLICT (cluster_id, hour, side) DO UPDATE SET times = c.times || $4 WHERE $4 <> ALL(c.times)",
    )
    .bind(slot.cluster_id)
    .bind(hour_of(from_sql(slot.at)))
    .bind(slot.side)
    .bind(slot.at)
    .execute(database)
    .traced("INSERT collections")
    .await?;
    Ok(())
}

/// The first collection of either side after a time, or [`Timestamp::MAX`].
pub(super) async fn next_after(database: &mut Session, cluster_id: i32, time: Timestamp) -> sqlx::Result<Timestamp> {
    // Two rows may be of the same hour and hold nothing later.
    let next = sqlx::query_scalar(
        "SELECT min(t) FROM (SELECT times FROM collections WHERE cluster_id = $1 AND hour >= $2 ORDER BY hour LIMIT 4) c,
         unnest(times) t WHERE t > $3",
    );
    let next = next
        .bind(cluster_id)
        .bind(hour_of(time))
        .bind(sql_time(time))
        .fetch_one(database)
        .traced("SELECT collections")
        .await?;
    Ok(super::record::end_from_sql(next))
}

impl Store {
    /// The times between two, in order, and at least `context` more on each side if there are as many.
    pub async fn collections(
        &self,
        of: &StoredSnapshot,
        half: Half,
        (since, until): (Timestamp, Timestamp),
        context: usize,
    ) -> Result<Vec<Timestamp>, StoreError> {
        let hours: Vec<Vec<OffsetDateTime>> = sqlx::query_scalar(
            "(SELECT times FROM collections WHERE cluster_id = $1 AND side = $2 AND hour < $3 ORDER BY hour DESC LIMIT $5)
             UNION ALL
             SELECT times FROM collections WHERE cluster_id = $1 AND side = $2
             AND hour BETWEEN $3 AND coalesce($4, 'infinity'::timestamptz)
             UNION ALL
             (SELECT times FROM collections WHERE cluster_id = $1 AND side = $2 AND hour > $4 ORDER BY hour LIMIT $5)",
        )
        .bind(of.cluster_id)
        .bind(Side::from(half))
        .bind(hour_of(since))
        .bind(sql_end(until))
        .bind(context as i64)
        .fetch_all(&self.pool).traced("SELECT collections")
        .await?;
        let mut times: Vec<Timestamp> = hours.into_iter().flatten().map(from_sql).collect();
        times.sort();
        Ok(times)
    }

    /// The time of the cluster's first snapshot, kept or not.
    pub async fn first_collection(&self, of: &StoredSnapshot) -> Result<Timestamp, StoreError> {
        self.collection_after(of, Timestamp::UNIX_EPOCH).await
    }

    /// The time of the cluster's next snapshot, kept or not.
    pub async fn collection_after(&self, of: &StoredSnapshot, time: Timestamp) -> Result<Timestamp, StoreError> {
        let mut connection = self.pool.begin().await?;
        Ok(next_after(&mut connection, of.cluster_id, time).await?)
    }
}
