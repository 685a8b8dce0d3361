//! Fitting one half's objects into the spans around it. Every other half reads the same before and after.

use futures::{TryStreamExt, future::OptionFuture};
use rustc_hash::FxHashMap;
use sqlx::{
    FromRow, Postgres, SqlSafeStr,
    postgres::{PgArguments, PgRow},
    query::QueryAs,
    types::time::OffsetDateTime,
};

use super::{
    error::StoreError,
    packing::Packer,
    record::{NewHalf, Side, StoredHalf, Unchanged},
    session::Session,
    traced::{Traced, TracedRows},
};
use crate::input::{Hash, HashedObject};

/// Objects in one statement.
const BATCH: usize = 5000;

/// The stretch of time that a new half describes.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub cluster_id: i32,
    pub side: Side,
    pub at: OffsetDateTime,
    /// The time of the next half of that side, if this one is late.
    pub next: Option<OffsetDateTime>,
    /// This write made the cluster, so it has no contents to look for.
    pub is_first: bool,
}

impl Slot {
    /// A statement whose first three parameters are the slot's cluster, side and time.
    pub fn query<T>(&self, sql: impl SqlSafeStr) -> QueryAs<'static, Postgres, T, PgArguments>
    where
        T: for<'r> FromRow<'r, PgRow>,
    {
        sqlx::query_as(sql).bind(self.cluster_id).bind(self.side).bind(self.at)
    }
}

pub(super) struct ObjectCounts {
    pub changed: usize,
    pub removed: usize,
}

pub(super) async fn write(database: &mut Session, slot: &Slot, half: &NewHalf) -> Result<ObjectCounts, StoreError> {
    let mut sent: Vec<&HashedObject> = half.objects.iter().collect();
    let (leaving, mut arriving) = match &half.unchanged {
        Some(Unchanged { earlier, gone: Some(gone), .. }) if follows(database, slot, earlier).await? => {
            (stored_ids(database, slot, gone).await?, Vec::new())
        }
        unchanged => {
            let mut before = contents_before(database, slot).await?;
            sent.retain(|held| before.remove(&held.hash).is_none());
            let kept = unchanged.iter().flat_map(|it| &it.kept).map(|(_, hash)| *hash);
            let returning: Vec<Hash> = kept.filter(|hash| before.remove(hash).is_none()).collect();
            (before.into_values().collect(), stored_ids(database, slot, &returning).await?)
        }
    };
    arriving.extend(content_ids(database, slot, sent).await?);
    for ids in leaving.chunks(BATCH) {
        close(database, slot, ids).await?;
    }
    for ids in arriving.chunks(BATCH) {
        open(database, slot, ids).await?;
    }
    Ok(ObjectCounts { changed: arriving.len(), removed: count_removed(database, &leaving, &arriving).await? })
}

/// Whether the slot is the newest, and the half before it holds what the earlier half did.
async fn follows(database: &mut Session, slot: &Slot, earlier: &StoredHalf) -> sqlx::Result<bool> {
    let select = slot.query(
        "SELECT digest FROM halves WHERE cluster_id = $1 AND side = $2 AND taken_at < $3 ORDER BY taken_at DESC LIMIT 1",
    );
    let before = select.fetch_optional(database).traced("SELECT halves").await?;
    Ok(slot.next.is_none() && before == Some((earlier.digest,)))
}

/// The contents of the half before, whose spans so far run through the slot.
async fn contents_before(database: &mut Session, slot: &Slot) -> sqlx::Result<FxHashMap<Hash, i64>> {
    let select = slot.query::<(Hash, i64)>(
        "SELECT c.hash, c.id FROM spans s JOIN contents c ON c.id = s.content_id
         WHERE s.cluster_id = $1 AND s.side = $2 AND s.valid_from <= $3 AND s.valid_to > $3",
    );
    select.fetch(database).traced_rows("SELECT spans").try_collect().await
}

/// How many of the contents that leave are not replaced by another content of the same object.
async fn count_removed(database: &mut Session, leaving: &[i64], arriving: &[i64]) -> sqlx::Result<usize> {
    if leaving.is_empty() {
        return Ok(0);
    }
    let count: i64 = sqlx::query_scalar(
        "SELECT count(*) FROM (SELECT kind, namespace, name FROM contents WHERE id = ANY($1)
                               EXCEPT SELECT kind, namespace, name FROM contents WHERE id = ANY($2)) AS removed",
    )
    .bind(leaving)
    .bind(arriving)
    .fetch_one(database)
    .traced("SELECT contents")
    .await?;
    Ok(count as usize)
}

/// Cuts the slot out of these contents' spans. A span that went on past the slot resumes there.
async fn close(database: &mut Session, slot: &Slot, ids: &[i64]) -> sqlx::Result<()> {
    // Both parts of the statement see the spans as they were before it.
    sqlx::query(
        "WITH resumed AS (
             INSERT INTO spans (content_id, valid_from, valid_to, cluster_id, side)
             SELECT content_id, $3, valid_to, cluster_id, side FROM spans
             WHERE content_id = ANY($1) AND valid_from < $2 AND valid_to > $3
         )
         UPDATE spans SET valid_to = $2 WHERE content_id = ANY($1) AND valid_from < $2 AND valid_to > $2",
    )
    .bind(ids)
    .bind(slot.at)
    .bind(slot.next)
    .execute(database)
    .traced("UPDATE spans")
    .await?;
    Ok(())
}

/// Gives these contents the slot. A span that began with the next half begins here instead.
async fn open(database: &mut Session, slot: &Slot, ids: &[i64]) -> sqlx::Result<()> {
    sqlx::query(
        "WITH extended AS (
             UPDATE spans SET valid_from = $2 WHERE content_id = ANY($1) AND valid_from = $3 RETURNING content_id
         )
         INSERT INTO spans (content_id, valid_from, valid_to, cluster_id, side)
         SELECT id, $2, coalesce($3, 'infinity'), $4, $5
         FROM (SELECT unnest($1) EXCEPT SELECT content_id FROM extended) AS rest (id) ORDER BY id",
    )
    .bind(ids)
    .bind(slot.at)
    .bind(slot.next)
    .bind(slot.cluster_id)
    .bind(slot.side)
    .execute(database)
    .traced("INSERT spans")
    .await?;
    Ok(())
}

/// The ids of those of these contents that the cluster has.
async fn find(database: &mut Session, cluster_id: i32, hashes: Vec<&[u8]>) -> sqlx::Result<FxHashMap<Hash, i64>> {
    // LIMIT keeps this a look-up for each hash, whatever the planner believes of a table that is growing fast.
    sqlx::query_as::<_, (Hash, i64)>(
        "SELECT wanted, c.id FROM unnest($2) AS wanted,
         LATERAL (SELECT id FROM contents WHERE cluster_id = $1 AND hash = wanted LIMIT 1) c",
    )
    .bind(cluster_id)
    .bind(hashes)
    .fetch(database)
    .traced_rows("SELECT contents")
    .try_collect()
    .await
}

/// For contents that an earlier half had, and whose text is not at hand.
async fn stored_ids(database: &mut Session, slot: &Slot, hashes: &[Hash]) -> Result<Vec<i64>, StoreError> {
    let mut ids = Vec::new();
    for batch in hashes.chunks(BATCH) {
        ids.extend(find(database, slot.cluster_id, batch.iter().map(Hash::as_slice).collect()).await?.into_values());
    }
    if ids.len() == hashes.len() { Ok(ids) } else { Err(StoreError::Overtaken) }
}

/// Stores the contents that the cluster has never had, and gives the ids of all, in no particular order.
async fn content_ids(database: &mut Session, slot: &Slot, mut objects: Vec<&HashedObject>) -> sqlx::Result<Vec<i64>> {
    let mut packer = Packer::new(database, slot.cluster_id, &objects).await?;
    let mut known = FxHashMap::default();
    for batch in objects.chunks(BATCH).filter(|_| !slot.is_first) {
        known.extend(find(database, slot.cluster_id, batch.iter().map(|held| held.hash.as_slice()).collect()).await?);
    }
    objects.retain(|held| !known.contains_key(&held.hash));
    let mut ids: Vec<i64> = known.into_values().collect();
    // Each batch is packed while the database takes the one before.
    let mut ready: (&[&HashedObject], _) = (&[], None);
    for batch in objects.chunks(BATCH).chain([&[][..]]) {
        let pack = OptionFuture::from(packer.as_mut().map(|packer| packer.pack(batch)));
        let (inserted, packed) = tokio::join!(insert(database, slot, ready.0, ready.1), pack);
        ids.extend(inserted?);
        ready = (batch, packed.transpose()?);
    }
    Ok(ids)
}

async fn insert(
    database: &mut Session,
    slot: &Slot,
    new: &[&HashedObject],
    packed: Option<Vec<Vec<u8>>>,
) -> sqlx::Result<Vec<i64>> {
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let column = |text: fn(&HashedObject) -> &str| new.iter().map(|held| text(held)).collect::<Vec<_>>();
    // `unnest` fills the empty one with nulls.
    let bodies = if packed.is_none() { column(|held| &held.object.json) } else { Vec::new() };
    sqlx::query_scalar(
        "INSERT INTO contents (cluster_id, hash, kind, namespace, name, body, packed)
         SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7) RETURNING id",
    )
    .bind(slot.cluster_id)
    .bind(new.iter().map(|held| held.hash.as_slice()).collect::<Vec<_>>())
    .bind(column(|held| held.object.kind.name()))
    .bind(column(|held| &held.object.namespace))
    .bind(column(|held| &held.object.name))
    .bind(bodies)
    .bind(packed.unwrap_or_default())
    .fetch_all(database)
    .traced("INSERT contents")
    .await
}
