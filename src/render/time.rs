//! Snapshots' times and ages in words.

use jiff::Timestamp;

use crate::{model::words::count, v1};

/// "5 minutes ago".
pub(super) fn age(half: &v1::SnapshotHalf) -> String {
    let seconds = half.age.map_or(0, |age| age.seconds.max(0)) as usize;
    let amount = match seconds {
        0..2 => return "just now".into(),
        2..120 => count(seconds, "second"),
        120..7200 => count(seconds / 60, "minute"),
        7200..172_800 => count(seconds / 3600, "hour"),
        _ => count(seconds / 86_400, "day"),
    };
    format!("{amount} ago")
}

/// "5 minutes ago (2026-03-01T09:00:00Z)".
fn moment(half: &v1::SnapshotHalf) -> String {
    let time = half.taken_at.and_then(|time| Timestamp::from_second(time.seconds).ok());
    time.map_or_else(|| age(half), |time| format!("{} ({time})", age(half)))
}

/// The sentence that names a snapshot and its age.
pub(super) fn provenance(snapshot: &v1::Snapshot) -> String {
    let name = if snapshot.id == 0 { "Snapshot from files".into() } else { format!("Snapshot {}", snapshot.id) };
    match (&snapshot.kubernetes, &snapshot.aws) {
        (Some(kubernetes), Some(aws)) if kubernetes.taken_at != aws.taken_at => {
            format!("{name}: Kubernetes taken {}, AWS {}.", moment(kubernetes), moment(aws))
        }
        (Some(half), _) => format!("{name}, taken {}.", moment(half)),
        (None, Some(aws)) => format!("{name}, of AWS only, taken {}.", moment(aws)),
        (None, None) => format!("{name}."),
    }
}
