//! Recording a snapshot's findings, and the events that they make.

use std::collections::BTreeSet;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    messages::StoredMessage,
    readings::{self, ChangedSeries, Family, Reading, SeriesName, Stretch, storable},
    record::sql_time,
    session::Session,
    traced::Traced,
};
use crate::{
    input::Hash,
    model::{Finding, FindingCode, ObjectRef, Review, Severity, Str},
};

/// The advisory lock of `finding_events`: "podberth" in ASCII.
const EVENTS_LOCK: i64 = 0x706f_6462_6572_7468;

/// The detail of a reading.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FindingDetail {
    #[serde(flatten)]
    pub text: StoredMessage,
    /// The kinds that could not be collected when it was found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    missing: Vec<Str>,
}

pub(super) fn detail(text: &str) -> FindingDetail {
    serde_json::from_str(text).unwrap_or_default()
}

pub(super) fn level(severity: Severity) -> i16 {
    match severity {
        Severity::Note => 1,
        Severity::Warning => 2,
        Severity::Error => 3,
    }
}

pub(super) fn severity(stored: i16) -> Option<Severity> {
    [Severity::Note, Severity::Warning, Severity::Error].into_iter().find(|it| level(*it) == stored)
}

/// Records a snapshot's findings. Only the newest snapshot's are news.
pub(super) async fn write(database: &mut Session, stretch: Stretch, review: &Review) -> sqlx::Result<()> {
    let missing = &review.missing_kinds;
    let reading = |Finding { code, severity, subject, message, field, .. }: &Finding| {
        let detail = FindingDetail { text: StoredMessage::new(message.clone()), missing: missing.clone() };
        (
            SeriesName { metric: code.as_str(), subject: subject.clone(), part: field.into() },
            Reading { value: level(*severity).into(), detail: serde_json::to_string(&detail).unwrap_or_default() },
        )
    };
    let disproved = if missing.is_empty() { BTreeSet::new() } else { disproved(database, stretch, review).await? };
    let reworded = Mutex::new(Vec::new());
    let settle = |key: &Hash, was: Option<&Reading>, is: Option<Reading>| match (was, is) {
        // Messages hold counts and ages, which would make every snapshot a change. So a reading has only its last.
        (Some(was), Some(is)) if was.value == is.value => {
            reworded.lock().extend((was.detail != is.detail).then(|| (key.to_vec(), is.detail)));
            Some(was.clone())
        }
        (_, None) if disproved.contains(key) => None,
        // What could not be looked at is not resolved.
        (Some(was), None) if missing.iter().any(|kind| !detail(&was.detail).missing.contains(kind)) => {
            Some(was.clone())
        }
        (_, is) => is,
    };
    let wanted = review.findings.iter().map(reading).collect();
    let changed = readings::overwrite(database, Family::Finding, stretch, wanted, settle).await?;
    if stretch.to != Timestamp::MAX {
        return Ok(());
    }
    reword(database, stretch.cluster_id, reworded.into_inner()).await?;
    if changed.is_empty() {
        return Ok(());
    }
    let event = |ChangedSeries { id, was, is }| {
        let [from, to] = [&was, &is].map(|it| it.as_ref().map_or(0, |reading| reading.value as i16));
        let StoredMessage { message, mentions } = detail(&is.or(was).unwrap_or_default().detail).text;
        (id, from, to, storable(&message), mentions.and_then(|all| serde_json::to_string(&all).ok()))
    };
    let (ids, was, became, messages, mentions): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        changed.into_iter().map(event).collect();
    // Held to the commit, so that no reader sees an id while a lower one is still to come.
    sqlx::query("SELECT FROM pg_advisory_xact_lock($1)")
        .bind(EVENTS_LOCK)
        .execute(&mut *database)
        .traced("SELECT pg_advisory_xact_lock")
        .await?;
    sqlx::query(
        "INSERT INTO finding_events (cluster_id, time, series_id, was, became, message, mentions)
         SELECT $1, $2, * FROM unnest($3, $4, $5, $6, $7) AS e (id, was, became, message, mentions) WHERE was <> became",
    )
    .bind(stretch.cluster_id)
    .bind(sql_time(stretch.from))
    .bind(ids)
    .bind(was)
    .bind(became)
    .bind(messages)
    .bind(mentions)
    .execute(database)
    .traced("INSERT finding_events")
    .await?;
    Ok(())
}

/// The keys of the findings that are over, whatever the missing kinds hold: their subject is gone, or it is no longer stuck.
async fn disproved(database: &mut Session, stretch: Stretch, review: &Review) -> sqlx::Result<BTreeSet<Hash>> {
    let about = |(subject, _): &(ObjectRef, _)| {
        [FindingCode::WorkloadUnschedulable, FindingCode::WorkloadCannotReschedule]
            .map(|code| SeriesName { metric: code.as_str(), ..SeriesName::of(subject.clone()) }.key())
    };
    let fine = review.verdicts.iter().filter(|(_, it)| it.current.is_good() && it.restart.is_good()).flat_map(about);
    let open = readings::subjects(database, Family::Finding, stretch).await?.into_iter();
    Ok(open.filter(|(_, subject)| review.shows_gone(subject)).map(|(key, _)| key).chain(fine).collect())
}

/// Gives the open findings with these keys these details.
async fn reword(database: &mut Session, cluster_id: i32, all: Vec<(Vec<u8>, String)>) -> sqlx::Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    let (keys, details): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    sqlx::query(
        "UPDATE readings SET detail = new.detail FROM series s JOIN unnest($2, $3) AS new (key, detail) USING (key)
         WHERE s.cluster_id = $1 AND s.family = 'finding' AND series_id = s.id AND valid_to = 'infinity'",
    )
    .bind(cluster_id)
    .bind(keys)
    .bind(details)
    .execute(database)
    .traced("UPDATE readings")
    .await?;
    Ok(())
}
