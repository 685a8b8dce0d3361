//! Values over time. One snapshot overwrites its own stretch of time, and only where that changes something.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::types::time::OffsetDateTime;

use super::{
    record::{end_from_sql, from_sql, sql_end, sql_time},
    session::Session,
    traced::{Traced, TracedRows},
};
use crate::{
    input::Hash,
    model::{Held, ObjectRef, Str},
};

/// The type `family`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "family", rename_all = "lowercase")]
pub(super) enum Family {
    Gauge,
    Verdict,
    Finding,
    Node,
    Trouble,
}

/// A row of `series`.
#[derive(Clone, Debug, Default)]
pub(super) struct SeriesName {
    pub metric: &'static str,
    pub subject: ObjectRef,
    pub part: Str,
}

impl SeriesName {
    pub fn of(subject: ObjectRef) -> Self {
        Self { subject, ..Self::default() }
    }

    fn texts(&self) -> [&str; 5] {
        [self.metric, self.subject.kind.as_str(), &self.subject.namespace, &self.subject.name, &self.part]
    }

    pub fn key(&self) -> Hash {
        self.texts()
            .iter()
            .fold(Sha256::new(), |hasher, text| hasher.chain_update(text).chain_update([0]))
            .finalize()
            .into()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub value: f64,
    pub detail: String,
}

/// The stretch of one cluster's time that a snapshot speaks for.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub cluster_id: i32,
    pub from: Timestamp,
    pub to: Timestamp,
}

/// A series that changed, with its readings at the start of the stretch.
pub(super) struct ChangedSeries {
    pub id: i64,
    pub was: Option<Reading>,
    pub is: Option<Reading>,
}

/// Gives the family these readings throughout the stretch, and its other series none. `settle` has the last word on
/// each series, given its key, what it had and what it is to have.
pub(super) async fn overwrite(
    database: &mut Session,
    family: Family,
    stretch: Stretch,
    wanted: Vec<(SeriesName, Reading)>,
    settle: impl Fn(&Hash, Option<&Reading>, Option<Reading>) -> Option<Reading>,
) -> sqlx::Result<Vec<ChangedSeries>> {
    let mut wanted: BTreeMap<Hash, (SeriesName, Reading)> = wanted.into_iter().map(|it| (it.0.key(), it)).collect();
    let mut series = around(database, family, stretch).await?;
    let unseen: Vec<_> =
        wanted.iter().filter(|(key, _)| !series.contains_key(*key)).map(|(key, it)| (key, &it.0)).collect();
    for (key, id) in series_ids(database, family, stretch.cluster_id, &unseen).await? {
        series.insert(key, (id, Vec::new()));
    }

    let (mut changed, mut gone, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for (key, (id, old)) in series {
        let was = old.iter().find(|it| it.from <= stretch.from && stretch.from < it.to).map(|it| it.value.clone());
        let is = settle(&key, was.as_ref(), wanted.remove(&key).map(|(_, reading)| reading));
        let new = overwritten(&old, stretch, is.clone());
        if new != old {
            gone.extend(old.iter().filter(|it| !new.contains(it)).map(|it| (id, sql_time(it.from))));
            added.extend(new.into_iter().filter(|it| !old.contains(it)).map(|it| (id, it)));
            changed.push(ChangedSeries { id, was, is });
        }
    }
    if !changed.is_empty() {
        replace(database, family, stretch.cluster_id, gone, added).await?;
    }
    Ok(changed)
}

/// The key and the subject of each series that has a reading at the start of the stretch.
pub(super) async fn subjects(
    database: &mut Session,
    family: Family,
    stretch: Stretch,
) -> sqlx::Result<Vec<(Hash, ObjectRef)>> {
    let rows: Vec<(Hash, String, String, String)> = sqlx::query_as(
        "SELECT key, kind, namespace, name FROM readings r JOIN series s ON s.id = r.series_id
         WHERE r.cluster_id = $1 AND r.family = $2 AND valid_to > $3 AND valid_from <= $3",
    )
    .bind(stretch.cluster_id)
    .bind(family)
    .bind(sql_time(stretch.from))
    .fetch_all(database)
    .traced("SELECT readings")
    .await?;
    Ok(rows
        .into_iter()
        .map(|(key, kind, namespace, name)| (key, ObjectRef::new(kind.as_str(), namespace, name)))
        .collect())
}

/// For series that have no readings yet. Gives their ids.
pub(super) async fn insert(
    database: &mut Session,
    family: Family,
    cluster_id: i32,
    series: Vec<(SeriesName, Vec<Held<Reading>>)>,
) -> sqlx::Result<Vec<i64>> {
    let by_key: BTreeMap<Hash, _> = series.into_iter().map(|it| (it.0.key(), it)).collect();
    let names = Vec::from_iter(by_key.iter().map(|(key, it)| (key, &it.0)));
    let ids = series_ids(database, family, cluster_id, &names).await?;
    let added = ids.iter().flat_map(|(key, id)| by_key[key].1.iter().map(|held| (*id, held.clone()))).collect();
    replace(database, family, cluster_id, Vec::new(), added).await?;
    Ok(ids.into_iter().map(|(_, id)| id).collect())
}

/// For [`overwrite`]: what is wanted stands.
pub(super) fn as_wanted(_: &Hash, _: Option<&Reading>, wanted: Option<Reading>) -> Option<Reading> {
    wanted
}

/// `old` is in order of time, and so is the result. Neighbours that are equal become one.
fn overwritten(
    old: &[Held<Reading>],
    Stretch { from, to, .. }: Stretch,
    reading: Option<Reading>,
) -> Vec<Held<Reading>> {
    let earlier = old.iter().filter(|it| it.from < from).map(|it| Held { to: it.to.min(from), ..it.clone() });
    let later = old.iter().filter(|it| it.to > to).map(|it| Held { from: it.from.max(to), ..it.clone() });
    let mut new: Vec<Held<Reading>> = Vec::new();
    for held in earlier.chain(reading.map(|value| Held { from, to, value })).chain(later) {
        match new.last_mut() {
            Some(last) if last.to == held.from && last.value == held.value => last.to = held.to,
            _ => new.push(held),
        }
    }
    new
}

type Around = BTreeMap<Hash, (i64, Vec<Held<Reading>>)>;

/// Each series that has readings in the stretch or next to it, with its id and those readings.
async fn around(database: &mut Session, family: Family, stretch: Stretch) -> sqlx::Result<Around> {
    let mut rows = sqlx::query_as::<_, (Hash, i64, OffsetDateTime, Option<OffsetDateTime>, f64, String)>(
        "SELECT s.key, s.id, r.valid_from, nullif(r.valid_to, 'infinity'), r.value, r.detail
         FROM readings r JOIN series s ON s.id = r.series_id
         WHERE r.cluster_id = $1 AND r.family = $2 AND r.valid_to >= $3
         AND r.valid_from <= coalesce($4, 'infinity'::timestamptz) ORDER BY r.valid_from",
    )
    .bind(stretch.cluster_id)
    .bind(family)
    .bind(sql_time(stretch.from))
    .bind(sql_end(stretch.to))
    .fetch(database)
    .traced_rows("SELECT readings");
    let mut series = Around::new();
    while let Some((key, id, from, to, value, detail)) = rows.try_next().await? {
        let held = Held { from: from_sql(from), to: end_from_sql(to), value: Reading { value, detail } };
        series.entry(key).or_insert((id, Vec::new())).1.push(held);
    }
    Ok(series)
}

/// Adds those that the cluster has never had.
async fn series_ids(
    database: &mut Session,
    family: Family,
    cluster_id: i32,
    names: &[(&Hash, &SeriesName)],
) -> sqlx::Result<Vec<(Hash, i64)>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut query = sqlx::query_as(
        "WITH new AS (
             INSERT INTO series (cluster_id, family, key, metric, kind, namespace, name, part)
             SELECT $1, $2, * FROM unnest($3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING key, id
         )
         SELECT * FROM new UNION ALL SELECT key, id FROM series WHERE cluster_id = $1 AND family = $2 AND key = ANY($3)",
    )
    .bind(cluster_id)
    .bind(family)
    .bind(names.iter().map(|(key, _)| key.as_slice()).collect::<Vec<_>>());
    for column in 0..5 {
        query = query.bind(names.iter().map(|(_, name)| storable(name.texts()[column])).collect::<Vec<_>>());
    }
    query.fetch_all(database).traced("INSERT series").await
}

async fn replace(
    database: &mut Session,
    family: Family,
    cluster_id: i32,
    gone: Vec<(i64, OffsetDateTime)>,
    added: Vec<(i64, Held<Reading>)>,
) -> sqlx::Result<()> {
    let (ids, starts): (Vec<_>, Vec<_>) = gone.into_iter().unzip();
    sqlx::query(
        "DELETE FROM readings USING unnest($1, $2) AS g (id, start) WHERE series_id = id AND valid_from = start",
    )
    .bind(ids)
    .bind(starts)
    .execute(&mut *database)
    .traced("DELETE readings")
    .await?;
    let row = |(id, Held { from, to, value }): (i64, Held<Reading>)| {
        (id, sql_time(from), sql_end(to), value.value, value.detail)
    };
    let (ids, starts, ends, values, details): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        added.into_iter().map(row).collect();
    sqlx::query(
        "INSERT INTO readings (cluster_id, family, series_id, valid_from, valid_to, value, detail)
         SELECT $1, $2, id, start, coalesce(ending, 'infinity'), value, detail
         FROM unnest($3, $4, $5, $6, $7) AS a (id, start, ending, value, detail)",
    )
    .bind(cluster_id)
    .bind(family)
    .bind(ids)
    .bind(starts)
    .bind(ends)
    .bind(values)
    .bind(details)
    .execute(database)
    .traced("INSERT readings")
    .await?;
    Ok(())
}

/// Postgres's text cannot hold a zero byte.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
