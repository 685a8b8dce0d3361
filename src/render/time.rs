//! Snapshots' times and ages in words.

use jiff::Timestamp;

use crate::{model::words::length_of_time, v1};

/// "5 minutes ago".
pub(super) fn age(half: &v1::SnapshotHalf) -> String {
    match half.age.map_or(0, |age| age.seconds) {
        ..2 => "just now".into(),
        seconds => format!("{} ago", length_of_time(seconds)),
    }
}

/// "2026-03-01T09:00:00Z", which `--at` takes.
pub(super) fn stamp(time: &Option<pbjson_types::Timestamp>) -> String {
    time.and_then(|time| Timestamp::from_second(time.seconds).ok()).map_or("-".into(), |time| time.to_string())
}

/// The time of a snapshot's later half.
pub(super) fn taken_at(snapshot: &v1::Snapshot) -> Option<pbjson_types::Timestamp> {
    snapshot
        .kubernetes
        .iter()
        .chain(&snapshot.aws)
        .filter_map(|half| half.taken_at)
        .max_by_key(|it| (it.seconds, it.nanos))
}

/// "5 minutes ago (2026-03-01T09:00:00Z)".
fn moment(half: &v1::SnapshotHalf) -> String {
    let time = half.taken_at.and_then(|time| Timestamp::from_second(time.seconds).ok());
    time.map_or_else(|| age(half), |time| format!("{} ({time})", age(half)))
}

/// The sentence that names a snapshot and its age.
pub(super) fn provenance(snapshot: &v1::Snapshot) -> String {
    let name = match snapshot.id {
        0 if snapshot.live => "Snapshot of the live cluster".into(),
        0 => "Snapshot from files".into(),
        id if snapshot.example => format!("Snapshot {id} of example data"),
        id => format!("Snapshot {id}"),
    };
    let sentence = match (&snapshot.kubernetes, &snapshot.aws) {
        (Some(kubernetes), Some(aws)) if kubernetes.taken_at != aws.taken_at => {
            format!("{name}: Kubernetes taken {}, AWS {}.", moment(kubernetes), moment(aws))
        }
        (Some(half), _) => format!("{name}, taken {}.", moment(half)),
        (None, Some(aws)) => format!("{name}, of AWS only, taken {}.", moment(aws)),
        (None, None) => format!("{name}."),
    };
    sentence + if snapshot.may_be_stale { " It may be stale: the server cannot reach its database." } else { "" }
}
