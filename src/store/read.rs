//! Finding snapshots, and reading their objects back.

use futures::TryStreamExt;
use jiff::Timestamp;
use sqlx::{
    FromRow, PgExecutor, Postgres, Row,
    postgres::{PgArguments, PgRow},
    query::Query,
    types::{Json, time::OffsetDateTime},
};
use tokio::sync::mpsc;

use super::{
    database::Store,
    error::StoreError,
    packing::Unpacker,
    record::{self, Kinds, Side, StoredHalf, StoredSnapshot, sql_end, sql_time},
    session::Session,
    traced::{Traced, TracedRows},
};
use crate::input::{Half, Hash, HashedObject, Kind, Object};

/// Objects in one message to a reader.
const BATCH: usize = 1024;

type Select<'q> = Query<'q, Postgres, PgArguments>;

/// Selects the snapshots that `$which` gives for each cluster `c`.
macro_rules! select_snapshots {
    ($which:literal, $rest:literal) => {
        concat!(
            "SELECT s.id, c.id, c.name, r.memory_revision,
                    k.taken_at, k.allow_list, k.kinds, k.digest, k.example, k.last_seen,
                    a.taken_at, a.allow_list, a.kinds, a.digest, a.example, a.last_seen
             FROM clusters c
             JOIN reviews r ON r.cluster_id = c.id
             CROSS JOIN LATERAL (SELECT * FROM snapshots WHERE cluster_id = c.id AND ",
            $which,
            ") s
             LEFT JOIN halves k ON k.id = s.kubernetes_half
             LEFT JOIN halves a ON a.id = s.aws_half ",
            $rest
        )
    };
}

/// Enough to tell whether a snapshot that was read earlier is still the newest, and unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    id: i64,
    /// In microseconds. A database that was restored from a backup gives out some ids a second time.
    taken_at: i64,
    memory: i64,
}

impl StoredSnapshot {
    pub fn revision(&self) -> Revision {
        Revision { id: self.id, taken_at: self.taken_at().as_microsecond(), memory: self.memory_revision }
    }
}

impl Store {
    /// That of the newest snapshot of the cluster which this one is of. Every question waits for it.
    pub async fn newest_revision(&self, of: &StoredSnapshot) -> Result<Option<Revision>, StoreError> {
        let select = format!(
            "SELECT id, (extract(epoch FROM taken_at) * 1e6)::bigint, (SELECT memory_revision FROM reviews WHERE cluster_id = {0})
             FROM snapshots WHERE cluster_id = {0} AND NOT superseded ORDER BY taken_at DESC LIMIT 1",
            of.cluster_id
        );
        let row = self.pool.fetch_at_once(&select).traced("SELECT snapshots").await?;
        let row: Option<(i64, i64, i64)> = row.as_ref().map(FromRow::from_row).transpose()?;
        Ok(row.map(|(id, taken_at, memory)| Revision { id, taken_at, memory }))
    }

    /// The newest snapshot that was taken at or before a time.
    pub async fn snapshot_at(&self, cluster: &str, time: Timestamp) -> Result<Option<StoredSnapshot>, StoreError> {
        snapshot_at(&self.pool, cluster, sql_end(time)).await
    }

    /// The oldest snapshot that was taken at or after a time.
    pub async fn snapshot_from(&self, cluster: &str, time: Timestamp) -> Result<Option<StoredSnapshot>, StoreError> {
        let select =
            select_snapshots!("NOT superseded AND taken_at >= $2 ORDER BY taken_at LIMIT 1", "WHERE c.name = $1");
        fetch_snapshot(&self.pool, sqlx::query(select).bind(cluster).bind(sql_time(time))).await
    }

    /// One that is still to be judged for the incident that it lies in: the newest, of this cluster or of any.
    pub async fn next_lacking_causes(&self, cluster: Option<&str>) -> Result<Option<StoredSnapshot>, StoreError> {
        let select = select_snapshots!(
            "lacks_causes AND NOT superseded ORDER BY taken_at DESC LIMIT 1",
            "WHERE $1 IS NULL OR c.name = $1 LIMIT 1"
        );
        fetch_snapshot(&self.pool, sqlx::query(select).bind(cluster)).await
    }

    pub async fn snapshot_by_id(&self, id: i64) -> Result<Option<StoredSnapshot>, StoreError> {
        snapshot_by_id(&self.pool, id).await
    }

    /// The newest `limit` of those taken between two times, both included. The newest comes first.
    pub async fn snapshots(
        &self,
        cluster: &str,
        (since, until): (Timestamp, Timestamp),
        limit: u32,
    ) -> Result<Vec<StoredSnapshot>, StoreError> {
        let query = sqlx::query(select_snapshots!(
            "NOT superseded AND taken_at BETWEEN $2 AND coalesce($3, 'infinity'::timestamptz)
             ORDER BY taken_at DESC LIMIT $4",
            "WHERE c.name = $1 ORDER BY s.taken_at DESC"
        ));
        let query = query.bind(cluster).bind(sql_time(since)).bind(sql_end(until)).bind(i64::from(limit));
        self.fetch_snapshots(query).await
    }

    /// The newest snapshot of each cluster, in order of name.
    pub async fn newest_of_each(&self) -> Result<Vec<StoredSnapshot>, StoreError> {
        let query = sqlx::query(select_snapshots!("NOT superseded ORDER BY taken_at DESC LIMIT 1", "ORDER BY c.name"));
        self.fetch_snapshots(query).await
    }

    async fn fetch_snapshots(&self, query: Select<'_>) -> Result<Vec<StoredSnapshot>, StoreError> {
        let rows = query.fetch_all(&self.pool).traced("SELECT snapshots").await?;
        Ok(rows.iter().map(decode_snapshot).collect::<Result<_, _>>()?)
    }

    /// Sends the objects of some of a snapshot's halves, in no particular order. They are all there only if this
    /// returns `Ok`.
    pub async fn read_objects(
        &self,
        snapshot: &StoredSnapshot,
        halves: &[Half],
        to: mpsc::Sender<Vec<HashedObject>>,
    ) -> Result<(), StoreError> {
        read_objects(&mut self.pool.begin().await?, snapshot, halves, to).await
    }

    /// Those of the snapshot's objects that have these hashes.
    pub async fn objects_by_hash(&self, of: &StoredSnapshot, hashes: &[Hash]) -> Result<Vec<HashedObject>, StoreError> {
        let mut database = self.pool.begin().await?;
        let mut unpacker = Unpacker::new(&mut database, of.cluster_id).await?;
        let select = sqlx::query(
            "SELECT c.* FROM unnest($2) AS wanted, LATERAL (SELECT hash, kind, namespace, name, body, packed
                                                            FROM contents WHERE cluster_id = $1 AND hash = wanted LIMIT 1) c",
        );
        let select = select.bind(of.cluster_id).bind(hashes.iter().map(Hash::as_slice).collect::<Vec<_>>());
        let (mut rows, mut objects) = (select.fetch(&mut database).traced_rows("SELECT contents"), Vec::new());
        while let Some(row) = rows.try_next().await? {
            objects.extend(decode_object(&row, &mut unpacker)?);
        }
        if objects.len() == hashes.len() { Ok(objects) } else { Err(StoreError::Overtaken) }
    }
}

pub(super) async fn read_objects(
    database: &mut Session,
    snapshot: &StoredSnapshot,
    halves: &[Half],
    to: mpsc::Sender<Vec<HashedObject>>,
) -> Result<(), StoreError> {
    for (half, stored) in snapshot.halves().filter(|(half, _)| halves.contains(half)) {
        let mut unpacker = Unpacker::new(database, snapshot.cluster_id).await?;
        let mut rows = sqlx::query(
            "SELECT c.hash, c.kind, c.namespace, c.name, c.body, c.packed
                 FROM spans s JOIN contents c ON c.id = s.content_id
                 WHERE s.cluster_id = $1 AND s.side = $2 AND s.valid_from <= $3 AND s.valid_to > $3",
        )
        .bind(snapshot.cluster_id)
        .bind(Side::from(half))
        .bind(sql_time(stored.info.taken_at))
        .fetch(&mut *database)
        .traced_rows("SELECT contents");

        let (mut hashes, mut batch) = (Vec::<Hash>::new(), Vec::new());
        while let Some(row) = rows.try_next().await? {
            hashes.push(row.try_get(0)?);
            batch.extend(decode_object(&row, &mut unpacker)?);
            if batch.len() == BATCH {
                // This fails only if the reader has failed, and its error is the one that is reported.
                _ = to.send(std::mem::take(&mut batch)).await;
            }
        }
        drop(rows);
        _ = to.send(batch).await;
        if tokio::task::spawn_blocking(|| record::digest(hashes)).await.ok() != Some(stored.digest) {
            let (cluster, id) = (snapshot.cluster.to_string(), snapshot.id);
            return Err(match snapshot_by_id(&mut *database, id).await? {
                Some(_) => StoreError::Damaged { cluster, id },
                None => StoreError::Pruned { cluster, id },
            });
        }
    }
    Ok(())
}

/// The cluster's snapshot as of a time, or its newest.
pub(super) async fn snapshot_at(
    database: impl PgExecutor<'_>,
    cluster: &str,
    time: Option<OffsetDateTime>,
) -> Result<Option<StoredSnapshot>, StoreError> {
    let query = sqlx::query(select_snapshots!(
        "NOT superseded AND taken_at <= coalesce($2, 'infinity'::timestamptz) ORDER BY taken_at DESC LIMIT 1",
        "WHERE c.name = $1"
    ));
    fetch_snapshot(database, query.bind(cluster).bind(time)).await
}

pub(super) async fn next_to_review(
    database: impl PgExecutor<'_>,
    cluster: &str,
) -> Result<Option<StoredSnapshot>, StoreError> {
    let select = select_snapshots!("NOT superseded AND NOT reviewed ORDER BY taken_at LIMIT 1", "WHERE c.name = $1");
    fetch_snapshot(database, sqlx::query(select).bind(cluster)).await
}

async fn snapshot_by_id(database: impl PgExecutor<'_>, id: i64) -> Result<Option<StoredSnapshot>, StoreError> {
    fetch_snapshot(database, sqlx::query(select_snapshots!("id = $1", "")).bind(id)).await
}

async fn fetch_snapshot(
    database: impl PgExecutor<'_>,
    query: Select<'_>,
) -> Result<Option<StoredSnapshot>, StoreError> {
    let row = query.fetch_optional(database).traced("SELECT snapshots").await?;
    Ok(row.as_ref().map(decode_snapshot).transpose()?)
}

fn decode_snapshot(row: &PgRow) -> sqlx::Result<StoredSnapshot> {
    let half = |first: usize| -> sqlx::Result<Option<StoredHalf>> {
        let Some(taken_at) = row.try_get(first)? else { return Ok(None) };
        let Json(kinds): Json<Kinds> = row.try_get(first + 2)?;
        let (digest, example) = (row.try_get(first + 3)?, row.try_get(first + 4)?);
        let Json(last_seen) = row.try_get(first + 5)?;
        let half = StoredHalf::from_columns(taken_at, row.try_get(first + 1)?, kinds, digest, example);
        Ok(Some(half.with_omissions(&last_seen)))
    };
    Ok(StoredSnapshot {
        id: row.try_get(0)?,
        cluster_id: row.try_get(1)?,
        cluster: row.try_get::<&str, _>(2)?.into(),
        memory_revision: row.try_get(3)?,
        may_be_stale: false,
        kubernetes: half(4)?,
        aws: half(10)?,
    })
}

/// `None` for a kind that only a newer replica reads.
fn decode_object(row: &PgRow, unpacker: &mut Unpacker) -> sqlx::Result<Option<HashedObject>> {
    let text = |column: usize| row.try_get::<&str, _>(column);
    let Some(kind) = Kind::from_name(text(1)?) else { return Ok(None) };
    let object = Object { kind, namespace: text(2)?.into(), name: text(3)?.into(), json: unpacker.text(row)?.into() };
    Ok(Some(HashedObject { hash: row.try_get(0)?, object }))
}
