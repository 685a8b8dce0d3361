//! Whether a new half is of the cluster that the halves beside it are of. Only evidence says that it is not.

use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Row, types::time::OffsetDateTime};

use super::{
    packing::Unpacker,
    record::{Side, from_sql},
    session::Session,
    spans::Slot,
    traced::{Traced, TracedRows},
};
use crate::input::{
    Hash, Kind,
    fingerprint::{self, Fingerprint},
};

/// Of which one is nearly always unchanged.
const MOST_PROOFS: usize = 100;
const BEFORE: &str = "taken_at < $3 ORDER BY taken_at DESC";
const AFTER: &str = "taken_at > $3 ORDER BY taken_at";

/// What shows that it is of another cluster, if anything does. A late half may match the one before or the one after.
pub(super) async fn difference(database: &mut Session, slot: &Slot, own: &Fingerprint) -> sqlx::Result<Option<String>> {
    let own_side = [nearest(database, slot, own, BEFORE).await?, nearest(database, slot, own, AFTER).await?];
    if own_side == [None, None] {
        return difference_from_other_side(database, slot, own).await;
    }
    let mut evidence = None;
    for time in own_side.into_iter().flatten() {
        if holds_any(database, slot, time, own.proofs()).await? {
            return Ok(None);
        }
        let stored = fingerprint_at(database, slot, slot.side, time).await?;
        let Some(found) = own.difference(from_sql(slot.at), &stored, from_sql(time)) else { return Ok(None) };
        evidence.get_or_insert(found);
    }
    Ok(evidence)
}

/// The nearest half that has the surest kind to compare, so that a partial dump in between hides nothing. The search stops
/// at a rebuild.
async fn nearest(
    database: &mut Session,
    slot: &Slot,
    own: &Fingerprint,
    direction: &str,
) -> sqlx::Result<Option<OffsetDateTime>> {
    for kinds in own.surest_kinds() {
        let select = format!(
            "SELECT taken_at FROM halves WHERE cluster_id = $1 AND side = $2
             AND (rebuilt OR EXISTS (SELECT FROM unnest($4) AS kind WHERE (kinds -> kind ->> 'objects')::bigint > 0))
             AND {direction} LIMIT 1"
        );
        let select = slot.query(AssertSqlSafe(select)).bind(Vec::from_iter(kinds.iter().map(|kind| kind.name())));
        if let Some((time,)) = select.fetch_optional(&mut *database).traced("SELECT halves").await? {
            return Ok(Some(time));
        }
    }
    Ok(None)
}

/// For the first half of its side. The two sides can both tell the region and the EKS cluster.
async fn difference_from_other_side(
    database: &mut Session,
    slot: &Slot,
    own: &Fingerprint,
) -> sqlx::Result<Option<String>> {
    let select = slot.query(
        "SELECT side, taken_at FROM halves WHERE cluster_id = $1 AND side <> $2 AND taken_at < $3
         ORDER BY taken_at DESC LIMIT 1",
    );
    let Some((side, time)) = select.fetch_optional(&mut *database).traced("SELECT halves").await? else {
        return Ok(None);
    };
    Ok(own.difference(from_sql(slot.at), &fingerprint_at(database, slot, side, time).await?, from_sql(time)))
}

/// A few look-ups, which nearly always save reading the half.
async fn holds_any(database: &mut Session, slot: &Slot, time: OffsetDateTime, hashes: &[Hash]) -> sqlx::Result<bool> {
    sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM unnest($3) AS wanted,
         LATERAL (SELECT id FROM contents WHERE cluster_id = $1 AND hash = wanted LIMIT 1) c,
         LATERAL (SELECT FROM spans WHERE content_id = c.id AND valid_from <= $2 AND valid_to > $2 LIMIT 1) s)",
    )
    .bind(slot.cluster_id)
    .bind(time)
    .bind(hashes.iter().take(MOST_PROOFS).map(Hash::as_slice).collect::<Vec<_>>())
    .fetch_one(database)
    .traced("SELECT contents")
    .await
}

async fn fingerprint_at(
    database: &mut Session,
    slot: &Slot,
    side: Side,
    time: OffsetDateTime,
) -> sqlx::Result<Fingerprint> {
    let mut unpacker = Unpacker::new(database, slot.cluster_id).await?;
    let mut rows = sqlx::query(
        "SELECT c.kind, c.hash, c.body, c.packed FROM spans s JOIN contents c ON c.id = s.content_id
         WHERE s.cluster_id = $1 AND s.side = $2 AND s.valid_from <= $3 AND s.valid_to > $3 AND c.kind = ANY($4)",
    )
    .bind(slot.cluster_id)
    .bind(side)
    .bind(time)
    .bind(fingerprint::KINDS.map(Kind::name))
    .fetch(database)
    .traced_rows("SELECT contents");
    let mut fingerprint = Fingerprint::default();
    while let Some(row) = rows.try_next().await? {
        if let Some(kind) = Kind::from_name(row.try_get(0)?) {
            fingerprint.add(kind, row.try_get(1)?, unpacker.text(&row)?);
        }
    }
    Ok(fingerprint)
}
