//! Writing a snapshot: one transaction, under the cluster's lock.

use sqlx::types::{Json, time::OffsetDateTime};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::{
    collections,
    database::{LOCK_PAUSE, Store},
    error::StoreError,
    lineage, omissions,
    read::{read_objects, snapshot_at},
    record::{Kinds, NewHalf, Side, StoredHalf, StoredSnapshot, sql_time},
    session::Session,
    spans::{self, Slot},
    traced::Traced,
};
use crate::input::{Half, Hash, HashedObject};

#[derive(Debug)]
pub struct Written {
    /// The newest snapshot if that holds what was written, else the snapshot at its time.
    pub snapshot: StoredSnapshot,
    /// What was written, with the kinds that it omits.
    pub halves: Vec<StoredHalf>,
    /// Every half was there already, with the same time and content.
    pub already_stored: bool,
    /// The cluster has a newer half than one of these.
    pub late: bool,
    /// Against the half before, objects that are new or different.
    pub changed: usize,
    /// Against the half before, objects that are gone.
    pub removed: usize,
}

impl Written {
    /// `None` unless that half was written, and is the cluster's newest.
    pub fn base_name(&self, half: Half) -> Option<String> {
        let (_, newest) = self.snapshot.halves().find(|(own, _)| *own == half && !self.late)?;
        self.halves.iter().any(|written| written.digest == newest.digest).then(|| newest.base_name(half))?
    }
}

/// A write that nobody else sees yet. Dropping it undoes it.
pub struct Staged<'a> {
    /// Its counts of objects are whole only after [`Self::write_objects`].
    pub written: Written,
    /// The half whose objects are still to be written.
    unwritten: Option<(Slot, &'a NewHalf)>,
    transaction: Session,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Staged<'_> {
    /// As [`Store::read_objects`], for the older half of the snapshot that is written. A writer that waited for a second connection could
    /// wait for ever, once writers held them all.
    pub async fn read_objects(
        &mut self,
        halves: &[Half],
        to: mpsc::Sender<Vec<HashedObject>>,
    ) -> Result<(), StoreError> {
        read_objects(&mut self.transaction, &self.written.snapshot, halves, to).await
    }

    /// The slow part of a write, which is left to the last so that the caller can do other work meanwhile.
    pub async fn write_objects(&mut self) -> Result<(), StoreError> {
        if let Some((slot, half)) = self.unwritten.take() {
            let change = spans::write(&mut self.transaction, &slot, half).await?;
            self.written.changed += change.changed;
            self.written.removed += change.removed;
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<Written, StoreError> {
        self.write_objects().await?;
        self.transaction.commit().traced("COMMIT").await?;
        Ok(self.written)
    }
}

impl Store {
    /// Puts each half in its place in time. `halves` is not empty, and holds each side at most once.
    pub async fn stage<'a>(&self, cluster: &str, halves: &'a [NewHalf]) -> Result<Staged<'a>, StoreError> {
        let ClusterLock { mut transaction, cluster_id, turn } = self.lock(cluster).await?;
        let (cluster_id, is_first) = match cluster_id {
            Some(id) => (id, false),
            None => create_cluster(&mut transaction, cluster).await?,
        };

        let mut stored = Vec::new();
        let (mut already_stored, mut late, mut changed, mut removed) = (true, false, 0, 0);
        let mut unwritten = None;
        for half in halves {
            // This half may be compared with the one before it.
            if let Some((slot, earlier)) = unwritten.take() {
                let change = spans::write(&mut transaction, &slot, earlier).await?;
                (changed, removed) = (change.changed, change.removed);
            }
            let slot = find_slot(&mut transaction, cluster_id, is_first, half).await?;
            late |= slot.next.is_some();
            if !is_stored(&mut transaction, cluster, &slot, half).await? {
                already_stored = false;
                let is_rebuilt = match lineage::difference(&mut transaction, &slot, &half.fingerprint).await? {
                    Some(evidence) if !half.may_be_rebuilt => {
                        return Err(StoreError::OtherCluster { cluster: cluster.into(), evidence });
                    }
                    evidence => evidence.is_some(),
                };
                insert_half(&mut transaction, &slot, half, is_rebuilt).await?;
                omissions::record(&mut transaction, &slot).await?;
                collections::record(&mut transaction, &slot).await?;
                unwritten = Some((slot, half));
            }
            stored.push(half.stored.clone().with_omissions(&omissions::of(&mut transaction, &slot).await?));
        }

        let times: Vec<_> = halves.iter().map(|half| sql_time(half.stored.info.taken_at)).collect();
        // Also for a repeat, whose half may have outlived its own snapshot.
        pair_halves(&mut transaction, cluster_id, &times).await?;
        let snapshot = snapshot_at(&mut transaction, cluster, times.into_iter().max().filter(|_| late)).await?;
        let snapshot = snapshot.ok_or(sqlx::Error::RowNotFound)?;
        let written = Written { snapshot, halves: stored, already_stored, late, changed, removed };
        Ok(Staged { written, unwritten, transaction, _turn: turn })
    }

    /// Waits until no other writer has the cluster.
    pub(super) async fn lock(&self, cluster: &str) -> sqlx::Result<ClusterLock> {
        loop {
            let turn = self.writers.clone().acquire_owned().await.ok();
            let mut transaction = self.begin().await?;
            let found: Option<Option<i32>> = sqlx::query_scalar(
                "SELECT (SELECT id FROM clusters WHERE id = c.id FOR NO KEY UPDATE SKIP LOCKED) FROM clusters c WHERE name = $1",
            )
            .bind(cluster)
            .fetch_optional(&mut transaction)
            .traced("SELECT clusters")
            .await?;
            if found != Some(None) {
                return Ok(ClusterLock { transaction, cluster_id: found.flatten(), turn });
            }
            drop((transaction, turn));
            tokio::time::sleep(LOCK_PAUSE).await;
        }
    }
}

/// The sole right to change one cluster.
pub(super) struct ClusterLock {
    pub transaction: Session,
    /// `None` if there is no such cluster.
    pub cluster_id: Option<i32>,
    pub turn: Option<OwnedSemaphorePermit>,
}

/// Gives its id, locked, and whether this writer made it. Another may have been quicker.
async fn create_cluster(database: &mut Session, name: &str) -> sqlx::Result<(i32, bool)> {
    let create = sqlx::query(
        "WITH new AS (INSERT INTO clusters (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id)
         INSERT INTO reviews (cluster_id) SELECT id FROM new",
    );
    let is_made = create.bind(name).execute(&mut *database).traced("INSERT clusters").await?.rows_affected() > 0;
    let lock = sqlx::query_scalar("SELECT id FROM clusters WHERE name = $1 FOR NO KEY UPDATE").bind(name);
    Ok((lock.fetch_one(database).traced("SELECT clusters").await?, is_made))
}

async fn find_slot(database: &mut Session, cluster_id: i32, is_first: bool, half: &NewHalf) -> sqlx::Result<Slot> {
    let (side, at) = (Side::from(half.half), sql_time(half.stored.info.taken_at));
    let slot = Slot { cluster_id, side, at, next: None, is_first };
    let select = slot.query("SELECT min(taken_at) FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at > $3");
    let (next,) = select.fetch_one(database).traced("SELECT halves").await?;
    Ok(Slot { next, ..slot })
}

/// Whether this is a repeat. A half is never overwritten, so other content for its time is an error.
async fn is_stored(database: &mut Session, cluster: &str, slot: &Slot, half: &NewHalf) -> Result<bool, StoreError> {
    let select = slot.query("SELECT digest, kinds FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at = $3");
    let held: Option<(Hash, Json<Kinds>)> = select.fetch_optional(database).traced("SELECT halves").await?;
    match held {
        None => Ok(false),
        Some((digest, Json(kinds))) if digest == half.stored.digest && kinds == half.stored.kinds() => Ok(true),
        Some(_) => Err(StoreError::Conflict { cluster: cluster.into(), taken_at: half.stored.info.taken_at }),
    }
}

async fn insert_half(database: &mut Session, slot: &Slot, half: &NewHalf, is_rebuilt: bool) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO halves (cluster_id, side, taken_at, allow_list, kinds, digest, example, pod_scope, rebuilt)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
    )
    .bind(slot.cluster_id)
    .bind(slot.side)
    .bind(slot.at)
    .bind(half.stored.info.allow_list.cast_signed())
    .bind(Json(half.stored.kinds()))
    .bind(half.stored.digest)
    .bind(half.stored.example)
    .bind(half.pod_scope)
    .bind(is_rebuilt)
    .execute(database)
    .traced("INSERT halves")
    .await?;
    Ok(())
}

/// Makes sure that each of these times has a snapshot, and that it and every later one is of the newest half of each
/// side. Snapshots that were pruned do not come back.
async fn pair_halves(database: &mut Session, cluster_id: i32, times: &[OffsetDateTime]) -> sqlx::Result<()> {
    let pairs: Vec<(OffsetDateTime, Option<i64>, Option<i64>)> = sqlx::query_as(
        "SELECT t.taken_at,
                (SELECT id FROM halves WHERE cluster_id = $1 AND side = 'kubernetes'
                 AND taken_at <= t.taken_at ORDER BY taken_at DESC LIMIT 1),
                (SELECT id FROM halves WHERE cluster_id = $1 AND side = 'aws'
                 AND taken_at <= t.taken_at ORDER BY taken_at DESC LIMIT 1)
         FROM (SELECT unnest($2) UNION
               SELECT taken_at FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND taken_at >= $3
         ) AS t (taken_at)
         EXCEPT SELECT taken_at, kubernetes_half, aws_half FROM snapshots
                WHERE cluster_id = $1 AND NOT superseded AND taken_at >= $3
         ORDER BY 1",
    )
    .bind(cluster_id)
    .bind(times)
    .bind(times.iter().min())
    .fetch_all(&mut *database)
    .traced("SELECT halves")
    .await?;
    let (times, kubernetes, aws): (Vec<_>, Vec<_>, Vec<_>) = pairs.into_iter().collect();
    sqlx::query(
        "UPDATE snapshots SET superseded = true WHERE cluster_id = $1 AND NOT superseded AND taken_at = ANY($2)",
    )
    .bind(cluster_id)
    .bind(&times)
    .execute(&mut *database)
    .traced("UPDATE snapshots")
    .await?;
    sqlx::query(
        "INSERT INTO snapshots (cluster_id, taken_at, kubernetes_half, aws_half) SELECT $1, * FROM unnest($2, $3, $4)",
    )
    .bind(cluster_id)
    .bind(times)
    .bind(kubernetes)
    .bind(aws)
    .execute(database)
    .traced("INSERT snapshots")
    .await?;
    Ok(())
}
