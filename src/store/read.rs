//! Finding snapshots, and reading their objects back.

use futures::TryStreamExt;
use sqlx::{
    PgExecutor, Row,
    postgres::PgRow,
    types::{Json, time::OffsetDateTime},
};
use tokio::sync::mpsc;

use super::{
    Store, StoreError, StoredHalf, StoredSnapshot,
    record::{self, Hash, Kinds, Side, sql_time},
};
use crate::input::{Kind, Object};

/// Objects in one message to a reader.
const BATCH: usize = 1024;

/// Selects, for each cluster `c` that `$rest` lets through, its newest snapshot that meets `$which`.
macro_rules! select_snapshots {
    ($which:literal, $rest:literal) => {
        concat!(
            "SELECT s.id, c.id, c.name,
                    k.taken_at, k.allow_list, k.kinds, k.digest, a.taken_at, a.allow_list, a.kinds, a.digest
             FROM clusters c
             CROSS JOIN LATERAL (
                 SELECT * FROM snapshots WHERE cluster_id = c.id AND NOT superseded ",
            $which,
            " ORDER BY taken_at DESC LIMIT 1
             ) s
             LEFT JOIN halves k ON k.id = s.kubernetes_half
             LEFT JOIN halves a ON a.id = s.aws_half ",
            $rest
        )
    };
}

impl Store {
    pub async fn newest(&self, cluster: &str) -> Result<Option<StoredSnapshot>, StoreError> {
        snapshot_at(&self.pool, cluster, None).await
    }

    /// The newest snapshot of each cluster whose name sorts after `after`, in order of name.
    pub async fn newest_of_each(&self, after: &str, limit: Option<u32>) -> Result<Vec<StoredSnapshot>, StoreError> {
        let query = sqlx::query(select_snapshots!("", "WHERE c.name > $1 ORDER BY c.name LIMIT $2"));
        let rows = query.bind(after).bind(limit.map(i64::from)).fetch_all(&self.pool).await?;
        Ok(rows.iter().map(decode_snapshot).collect::<Result<_, _>>()?)
    }

    /// Sends the snapshot's objects in no particular order. They are all there only if this returns `Ok`.
    pub async fn read_objects(
        &self,
        snapshot: &StoredSnapshot,
        to: mpsc::Sender<Vec<Object>>,
    ) -> Result<(), StoreError> {
        for (half, stored) in snapshot.halves() {
            // Planned afresh each time: the best plan depends on the cluster's share of the tables.
            let mut rows = sqlx::query(
                "SELECT c.hash, c.kind, c.namespace, c.name, c.body
                 FROM spans s JOIN contents c ON c.id = s.content_id
                 WHERE s.cluster_id = $1 AND s.side = $2 AND s.valid_from <= $3 AND s.valid_to > $3",
            )
            .persistent(false)
            .bind(snapshot.cluster_id)
            .bind(Side::from(half))
            .bind(sql_time(stored.info.taken_at))
            .fetch(&self.pool);

            let (mut hashes, mut batch) = (Vec::<Hash>::new(), Vec::new());
            while let Some(row) = rows.try_next().await? {
                hashes.push(row.try_get(0)?);
                batch.extend(decode_object(&row)?);
                if batch.len() == BATCH {
                    // A reader that has gone has its own error to tell.
                    _ = to.send(std::mem::take(&mut batch)).await;
                }
            }
            _ = to.send(batch).await;
            if tokio::task::spawn_blocking(|| record::digest(hashes)).await.ok() != Some(stored.digest) {
                return Err(StoreError::Damaged { cluster: snapshot.cluster.to_string(), id: snapshot.id });
            }
        }
        Ok(())
    }
}

/// The cluster's snapshot as of a time, or its newest.
pub(super) async fn snapshot_at(
    database: impl PgExecutor<'_>,
    cluster: &str,
    time: Option<OffsetDateTime>,
) -> Result<Option<StoredSnapshot>, StoreError> {
    let query =
        sqlx::query(select_snapshots!("AND taken_at <= coalesce($2, 'infinity'::timestamptz)", "WHERE c.name = $1"));
    let row = query.bind(cluster).bind(time).fetch_optional(database).await?;
    Ok(row.as_ref().map(decode_snapshot).transpose()?)
}

fn decode_snapshot(row: &PgRow) -> sqlx::Result<StoredSnapshot> {
    let half = |first: usize| -> sqlx::Result<Option<StoredHalf>> {
        let Some(taken_at) = row.try_get(first)? else { return Ok(None) };
        let Json(kinds): Json<Kinds> = row.try_get(first + 2)?;
        Ok(Some(StoredHalf::from_columns(taken_at, row.try_get(first + 1)?, kinds, row.try_get(first + 3)?)))
    };
    Ok(StoredSnapshot {
        id: row.try_get(0)?,
        cluster_id: row.try_get(1)?,
        cluster: row.try_get::<&str, _>(2)?.into(),
        kubernetes: half(3)?,
        aws: half(7)?,
    })
}

/// `None` for a kind that only a newer replica reads.
fn decode_object(row: &PgRow) -> sqlx::Result<Option<Object>> {
    let text = |column: usize| row.try_get::<&str, _>(column);
    let Some(kind) = Kind::from_name(text(1)?) else { return Ok(None) };
    Ok(Some(Object { kind, namespace: text(2)?.into(), name: text(3)?.into(), json: text(4)?.into() }))
}
