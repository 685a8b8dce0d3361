//! Writing a snapshot: one transaction, under the cluster's lock.

use sqlx::{
    PgConnection,
    types::{Json, time::OffsetDateTime},
};

use super::{
    NewHalf, Store, StoreError, StoredSnapshot,
    read::snapshot_at,
    record::{Hash, Kinds, Side, sql_time},
    spans::{self, Slot},
};

#[derive(Debug)]
pub struct Written {
    /// The newest snapshot if that holds what was written, else the snapshot at its time.
    pub snapshot: StoredSnapshot,
    /// Every half was there already, with the same time and content.
    pub already_stored: bool,
    /// The cluster has a newer half than one of these.
    pub late: bool,
    /// Against the half before, objects that are new or different.
    pub changed: usize,
    /// Against the half before, objects that are gone.
    pub removed: usize,
}

impl Store {
    /// Puts each half in its place in time. `halves` is not empty, and holds each side at most once.
    pub async fn write(&self, cluster: &str, halves: &[NewHalf]) -> Result<Written, StoreError> {
        let _turn = self.writers.acquire().await;
        // Whatever the database's default: statements after the lock must see what its last holder wrote.
        let mut transaction = self.pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        let cluster_id = lock_cluster(&mut transaction, cluster).await?;

        let (mut already_stored, mut late, mut changed, mut removed) = (true, false, 0, 0);
        for half in halves {
            let slot = find_slot(&mut transaction, cluster_id, half).await?;
            late |= slot.next.is_some();
            if is_stored(&mut transaction, cluster, &slot, half).await? {
                continue;
            }
            already_stored = false;
            insert_half(&mut transaction, &slot, half).await?;
            let change = spans::write(&mut transaction, &slot, &half.objects).await?;
            changed += change.changed;
            removed += change.removed;
        }

        let times = || halves.iter().map(|half| sql_time(half.stored.info.taken_at));
        if !already_stored {
            pair_halves(&mut transaction, cluster_id, times().min()).await?;
        }
        let snapshot = snapshot_at(&mut *transaction, cluster, times().max().filter(|_| late)).await?;
        let snapshot = snapshot.ok_or(sqlx::Error::RowNotFound)?;
        transaction.commit().await?;
        Ok(Written { snapshot, already_stored, late, changed, removed })
    }
}

async fn lock_cluster(database: &mut PgConnection, name: &str) -> sqlx::Result<i32> {
    loop {
        let lock = sqlx::query_scalar("SELECT id FROM clusters WHERE name = $1 FOR NO KEY UPDATE").bind(name);
        if let Some(id) = lock.fetch_optional(&mut *database).await? {
            return Ok(id);
        }
        let create = sqlx::query("INSERT INTO clusters (name) VALUES ($1) ON CONFLICT DO NOTHING").bind(name);
        create.execute(&mut *database).await?;
    }
}

async fn find_slot(database: &mut PgConnection, cluster_id: i32, half: &NewHalf) -> sqlx::Result<Slot> {
    let (side, at) = (Side::from(half.half), sql_time(half.stored.info.taken_at));
    let next =
        sqlx::query_scalar("SELECT min(taken_at) FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at > $3")
            .bind(cluster_id)
            .bind(side)
            .bind(at)
            .fetch_one(database)
            .await?;
    Ok(Slot { cluster_id, side, at, next })
}

/// Whether this is a repeat. A half is never overwritten, so other content for its time is an error.
async fn is_stored(
    database: &mut PgConnection,
    cluster: &str,
    slot: &Slot,
    half: &NewHalf,
) -> Result<bool, StoreError> {
    let held: Option<(Hash, Json<Kinds>)> =
        sqlx::query_as("SELECT digest, kinds FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at = $3")
            .bind(slot.cluster_id)
            .bind(slot.side)
            .bind(slot.at)
            .fetch_optional(database)
            .await?;
    match held {
        None => Ok(false),
        Some((digest, Json(kinds))) if digest == half.stored.digest && kinds == half.stored.kinds() => Ok(true),
        Some(_) => Err(StoreError::Conflict { cluster: cluster.into(), taken_at: half.stored.info.taken_at }),
    }
}

async fn insert_half(database: &mut PgConnection, slot: &Slot, half: &NewHalf) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO halves (cluster_id, side, taken_at, allow_list, kinds, digest) VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(slot.cluster_id)
    .bind(slot.side)
    .bind(slot.at)
    .bind(half.stored.info.allow_list.cast_signed())
    .bind(Json(half.stored.kinds()))
    .bind(half.stored.digest)
    .execute(database)
    .await?;
    Ok(())
}

/// Makes sure that from `since` on, each half's time has a snapshot of the newest half of each side.
async fn pair_halves(database: &mut PgConnection, cluster_id: i32, since: Option<OffsetDateTime>) -> sqlx::Result<()> {
    macro_rules! with_pairs {
        ($statement:literal) => {
            concat!(
                "WITH pairs AS (
                     SELECT t.taken_at,
                            (SELECT id FROM halves WHERE cluster_id = $1 AND side = 'kubernetes'
                             AND taken_at <= t.taken_at ORDER BY taken_at DESC LIMIT 1) AS kubernetes_half,
                            (SELECT id FROM halves WHERE cluster_id = $1 AND side = 'aws'
                             AND taken_at <= t.taken_at ORDER BY taken_at DESC LIMIT 1) AS aws_half
                     FROM (SELECT DISTINCT taken_at FROM halves
                           WHERE cluster_id = $1 AND side IN ('kubernetes', 'aws') AND taken_at >= $2) t
                 ) ",
                $statement
            )
        };
    }
    let supersede = with_pairs!(
        "UPDATE snapshots s SET superseded = true FROM pairs p
         WHERE s.cluster_id = $1 AND NOT s.superseded AND s.taken_at >= $2 AND s.taken_at = p.taken_at
         AND (s.kubernetes_half, s.aws_half) IS DISTINCT FROM (p.kubernetes_half, p.aws_half)"
    );
    let add = with_pairs!(
        "INSERT INTO snapshots (cluster_id, taken_at, kubernetes_half, aws_half)
         SELECT $1, * FROM pairs p
         WHERE NOT EXISTS (SELECT FROM snapshots WHERE cluster_id = $1 AND NOT superseded AND taken_at = p.taken_at)
         ORDER BY taken_at"
    );
    for statement in [supersede, add] {
        sqlx::query(statement).bind(cluster_id).bind(since).execute(&mut *database).await?;
    }
    Ok(())
}
