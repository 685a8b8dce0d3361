//! Fitting one half's objects into the spans around it. Every other half reads the same before and after.
//!
//! The statements that take arrays are planned afresh each time, since a plan kept from when the tables were empty would
//! scan them.

use futures::TryStreamExt;
use rustc_hash::{FxHashMap, FxHashSet};
use sqlx::{PgConnection, types::time::OffsetDateTime};

use super::{
    record::{Hash, HashedObject, Side},
    traced::{Traced, TracedRows},
};

/// Objects in one statement.
const BATCH: usize = 5000;

/// The stretch of time that a new half describes.
pub(super) struct Slot {
    pub cluster_id: i32,
    pub side: Side,
    pub at: OffsetDateTime,
    /// The time of the next half of that side, if this one is late.
    pub next: Option<OffsetDateTime>,
}

pub(super) struct Change {
    pub changed: usize,
    pub removed: usize,
}

pub(super) async fn write(database: &mut PgConnection, slot: &Slot, objects: &[HashedObject]) -> sqlx::Result<Change> {
    let mut before = contents_before(database, slot).await?;
    let arriving: Vec<&HashedObject> = objects.iter().filter(|held| before.remove(&held.hash).is_none()).collect();
    let leaving: Vec<i64> = before.into_values().collect();

    let removed = count_removed(database, &leaving, &arriving).await?;
    for ids in leaving.chunks(BATCH) {
        close(database, slot, ids).await?;
    }
    for batch in arriving.chunks(BATCH) {
        let ids = content_ids(database, slot.cluster_id, batch).await?;
        open(database, slot, &ids).await?;
    }
    Ok(Change { changed: arriving.len(), removed })
}

/// The contents of the half before, whose spans so far run through the slot.
async fn contents_before(database: &mut PgConnection, slot: &Slot) -> sqlx::Result<FxHashMap<Hash, i64>> {
    sqlx::query_as::<_, (Hash, i64)>(
        "SELECT c.hash, c.id FROM spans s JOIN contents c ON c.id = s.content_id
         WHERE s.cluster_id = $1 AND s.side = $2 AND s.valid_from <= $3 AND s.valid_to > $3",
    )
    .persistent(false)
    .bind(slot.cluster_id)
    .bind(slot.side)
    .bind(slot.at)
    .fetch(database)
    .traced_rows("SELECT spans")
    .try_collect()
    .await
}

/// How many of the contents that leave are not replaced by another content of the same object.
async fn count_removed(
    database: &mut PgConnection,
    leaving: &[i64],
    arriving: &[&HashedObject],
) -> sqlx::Result<usize> {
    if leaving.is_empty() {
        return Ok(0);
    }
    let names: Vec<(String, String, String)> =
        sqlx::query_as("SELECT kind, namespace, name FROM contents WHERE id = ANY($1)")
            .persistent(false)
            .bind(leaving)
            .fetch_all(database)
            .traced("SELECT contents")
            .await?;
    let replaced: FxHashSet<(&str, &str, &str)> =
        arriving.iter().map(|held| (held.object.kind.name(), &*held.object.namespace, &*held.object.name)).collect();
    Ok(names.iter().filter(|(kind, namespace, name)| !replaced.contains(&(kind, namespace, name))).count())
}

/// Cuts the slot out of these contents' spans. A span that went on past the slot resumes there.
async fn close(database: &mut PgConnection, slot: &Slot, ids: &[i64]) -> sqlx::Result<()> {
    // Both parts of the statement see the spans as they were before it.
    sqlx::query(
        "WITH resumed AS (
             INSERT INTO spans (content_id, valid_from, valid_to, cluster_id, side)
             SELECT content_id, $3, valid_to, cluster_id, side FROM spans
             WHERE content_id = ANY($1) AND valid_from < $2 AND valid_to > $3
         )
         UPDATE spans SET valid_to = $2 WHERE content_id = ANY($1) AND valid_from < $2 AND valid_to > $2",
    )
    .persistent(false)
    .bind(ids)
    .bind(slot.at)
    .bind(slot.next)
    .execute(database)
    .traced("UPDATE spans")
    .await?;
    Ok(())
}

/// Gives these contents the slot. A span that began with the next half begins here instead.
async fn open(database: &mut PgConnection, slot: &Slot, ids: &[i64]) -> sqlx::Result<()> {
    sqlx::query(
        "WITH extended AS (
             UPDATE spans SET valid_from = $2 WHERE content_id = ANY($1) AND valid_from = $3 RETURNING content_id
         )
         INSERT INTO spans (content_id, valid_from, valid_to, cluster_id, side)
         SELECT id, $2, coalesce($3, 'infinity'), $4, $5
         FROM (SELECT unnest($1) EXCEPT SELECT content_id FROM extended) AS rest (id) ORDER BY id",
    )
    .persistent(false)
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

/// Stores the contents that the cluster has never had, and gives the ids of all, in no particular order.
async fn content_ids(database: &mut PgConnection, cluster_id: i32, batch: &[&HashedObject]) -> sqlx::Result<Vec<i64>> {
    // LIMIT keeps this a look-up for each hash, whatever the planner believes of a table that is growing fast.
    let known: FxHashMap<Hash, i64> = sqlx::query_as::<_, (Hash, i64)>(
        "SELECT wanted, c.id FROM unnest($2) AS wanted,
         LATERAL (SELECT id FROM contents WHERE cluster_id = $1 AND hash = wanted LIMIT 1) c",
    )
    .persistent(false)
    .bind(cluster_id)
    .bind(batch.iter().map(|held| held.hash.as_slice()).collect::<Vec<_>>())
    .fetch(&mut *database)
    .traced_rows("SELECT contents")
    .try_collect()
    .await?;

    let new: Vec<&HashedObject> = batch.iter().copied().filter(|held| !known.contains_key(&held.hash)).collect();
    let column = |text: fn(&HashedObject) -> &str| new.iter().map(|held| text(held)).collect::<Vec<_>>();
    let mut ids: Vec<i64> = sqlx::query_scalar(
        "INSERT INTO contents (cluster_id, hash, kind, namespace, name, body)
         SELECT $1, * FROM unnest($2, $3, $4, $5, $6) RETURNING id",
    )
    .bind(cluster_id)
    .bind(new.iter().map(|held| held.hash.as_slice()).collect::<Vec<_>>())
    .bind(column(|held| held.object.kind.name()))
    .bind(column(|held| &held.object.namespace))
    .bind(column(|held| &held.object.name))
    .bind(column(|held| &held.object.json))
    .fetch_all(database)
    .traced("INSERT contents")
    .await?;
    ids.extend(known.into_values());
    Ok(ids)
}
