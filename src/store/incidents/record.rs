//! Writes a snapshot's troubles as readings, and works the incidents that they touch out again.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use jiff::Timestamp;
use sqlx::types::time::OffsetDateTime;

use crate::{
    input::Hash,
    model::{Held, Review, Sufferer, Trouble, Turn, Verdict},
    store::{
        readings::{self, Family, Reading, SeriesName, Stretch},
        record::{end_from_sql, from_sql, sql_end, sql_time},
        session::Session,
        traced::Traced,
    },
};

pub(super) fn name(Sufferer { subject, code }: Sufferer) -> SeriesName {
    SeriesName { metric: code.map_or("", |it| it.as_str()), ..SeriesName::of(subject) }
}

fn wanted(review: &Review) -> Vec<(SeriesName, Reading)> {
    let reading = |(sufferer, trouble): &(Sufferer, Trouble)| {
        (name(sufferer.clone()), Reading { value: trouble.waiting.into(), detail: trouble.cause.to_string() })
    };
    review.troubles.iter().map(reading).collect()
}

/// Missing data ends no incident.
pub async fn write(database: &mut Session, stretch: Stretch, review: &Review) -> sqlx::Result<()> {
    let started = Instant::now();
    let verdicts: BTreeMap<_, _> = review.verdicts.iter().map(|(id, it)| (id, it.current)).collect();
    let open = readings::subjects(database, Family::Trouble, stretch).await?.into_iter();
    let doubtful = open.filter(|(_, subject)| match verdicts.get(subject) {
        Some(verdict) => *verdict == Verdict::Unknown,
        None if review.missing_kinds.is_empty() => false,
        None if review.present.contains(subject) => subject.namespace.is_empty() && review.lacks_groups(),
        None => !review.shows_gone(subject),
    });
    let doubtful: BTreeSet<Hash> = doubtful.map(|(key, _)| key).collect();
    let settle =
        |key: &Hash, was: Option<&Reading>, is: Option<Reading>| is.or(was.filter(|_| doubtful.contains(key)).cloned());
    let changed = readings::overwrite(database, Family::Trouble, stretch, wanted(review), settle).await?;
    derive(database, stretch, changed.iter().map(|it| it.id).collect()).await?;
    // The turns after a late snapshot may now have a nearer one to be compared with.
    sqlx::query("UPDATE turns SET due_since = clock_timestamp() WHERE cluster_id = $1 AND time >= $2")
        .bind(stretch.cluster_id)
        .bind(sql_time(stretch.from))
        .execute(database)
        .traced("UPDATE turns")
        .await?;
    tracing::debug!(microseconds = started.elapsed().as_micros(), "recorded incidents");
    Ok(())
}

/// Gives the incidents that were made of findings their causes and numbers of pods. Their times stand.
pub async fn fill_in(database: &mut Session, stretch: Stretch, review: &Review) -> sqlx::Result<()> {
    let settle = |_: &Hash, was: Option<&Reading>, is: Option<Reading>| was.map(|was| is.unwrap_or(was.clone()));
    let changed = readings::overwrite(database, Family::Trouble, stretch, wanted(review), settle).await?;
    derive(database, stretch, changed.iter().map(|it| it.id).collect()).await
}

/// Series, each with a stretch of time that holds whole incidents.
struct Windows {
    ids: Vec<i64>,
    starts: Vec<OffsetDateTime>,
    ends: Vec<Option<OffsetDateTime>>,
}

/// For series whose readings have changed in this stretch.
pub(super) async fn derive(database: &mut Session, stretch: Stretch, changed: Vec<i64>) -> sqlx::Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let windows: Vec<(i64, OffsetDateTime, Option<OffsetDateTime>)> = sqlx::query_as(
        "WITH old AS (
             DELETE FROM incidents WHERE series_id = ANY($1) AND ended_at >= $2
             AND began_at <= coalesce($3, 'infinity'::timestamptz) RETURNING *
         )
         SELECT id, least(min(began_at), $2), nullif(greatest(max(ended_at), coalesce($3, 'infinity')), 'infinity')
         FROM unnest($1) id LEFT JOIN old ON series_id = id GROUP BY id",
    )
    .bind(changed)
    .bind(sql_time(stretch.from))
    .bind(sql_end(stretch.to))
    .fetch_all(&mut *database)
    .traced("DELETE incidents")
    .await?;
    let (ids, starts, ends) = windows.into_iter().collect();
    let windows = Windows { ids, starts, ends };
    let rows: Vec<(i64, OffsetDateTime, Option<OffsetDateTime>, f64, String)> = sqlx::query_as(
        "SELECT id, valid_from, nullif(valid_to, 'infinity'), value, detail FROM unnest($1, $2, $3) AS w (id, start, ending)
         JOIN readings ON series_id = id AND valid_from BETWEEN start AND coalesce(ending, 'infinity') ORDER BY 1, 2",
    )
    .bind(&windows.ids)
    .bind(&windows.starts)
    .bind(&windows.ends)
    .fetch_all(&mut *database)
    .traced("SELECT readings")
    .await?;
    let held = |(_, from, to, waiting, cause): &(i64, _, _, f64, String)| Held {
        from: from_sql(*from),
        to: end_from_sql(*to),
        value: Trouble { cause: cause.into(), waiting: *waiting as u32 },
    };
    let unbroken = rows.chunk_by(|a, b| a.0 == b.0 && a.2 == Some(b.1));
    let turns = unbroken
        .flat_map(|rows| Turn::all_of(&Vec::from_iter(rows.iter().map(held))).into_iter().map(|it| (rows[0].0, it)));
    replace(database, stretch, &windows, turns.collect()).await
}

/// A turn that stays keeps its account, also where a late snapshot moves it.
async fn replace(
    database: &mut Session,
    stretch: Stretch,
    windows: &Windows,
    turns: Vec<(i64, Turn)>,
) -> sqlx::Result<()> {
    let row = |(id, it): (i64, Turn)| {
        (id, sql_time(it.time), it.was.to_string(), it.cause.to_string(), it.peak.cast_signed())
    };
    let (ids, times, was, causes, peaks): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        turns.into_iter().map(row).collect();
    sqlx::query(
        "WITH new AS (SELECT * FROM unnest($2, $3, $4, $5, $6) AS n (id, time, was, cause, peak)),
         gone AS (
             DELETE FROM turns t USING unnest($7, $8, $9) AS w (id, start, ending)
             WHERE series_id = w.id AND time BETWEEN start AND coalesce(ending, 'infinity')
             AND NOT EXISTS (SELECT FROM new WHERE (id, time) = (t.series_id, t.time)) RETURNING t.*
         ), numbered AS (
             SELECT *, count(*) FILTER (WHERE was = '') OVER (PARTITION BY id ORDER BY time) AS incident FROM new
         ), whole AS (
             INSERT INTO incidents (cluster_id, series_id, began_at, ended_at, causes)
             SELECT $1, id, min(time), coalesce(max(time) FILTER (WHERE cause = ''), 'infinity'),
                    array_agg(cause) FILTER (WHERE cause <> '')
             FROM numbered GROUP BY id, incident
         )
         INSERT INTO turns AS t (cluster_id, series_id, time, was, cause, peak, account)
         SELECT $1, id, new.time, new.was, new.cause, new.peak, gone.account FROM new LEFT JOIN gone
         ON (series_id, gone.was, gone.cause) = (id, new.was, new.cause) AND (new.time, gone.time) = ($10, $11)
         ON CONFLICT (series_id, time) DO UPDATE SET (was, cause, peak) = (excluded.was, excluded.cause, excluded.peak),
             account = CASE WHEN (t.was, t.cause) = (excluded.was, excluded.cause) THEN t.account END,
             due_since = CASE WHEN (t.was, t.cause) = (excluded.was, excluded.cause) THEN t.due_since ELSE excluded.due_since END
         WHERE (t.was, t.cause, t.peak) <> (excluded.was, excluded.cause, excluded.peak)",
    )
    .bind(stretch.cluster_id)
    .bind(ids)
    .bind(times)
    .bind(was)
    .bind(causes)
    .bind(peaks)
    .bind(&windows.ids)
    .bind(&windows.starts)
    .bind(&windows.ends)
    .bind(sql_time(stretch.from))
    .bind(sql_end(stretch.to))
    .execute(database)
    .traced("INSERT turns")
    .await?;
    Ok(())
}

/// All of a cluster's time.
pub(super) fn always(cluster_id: i32) -> Stretch {
    Stretch { cluster_id, from: Timestamp::UNIX_EPOCH, to: Timestamp::MAX }
}
