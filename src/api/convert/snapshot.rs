//! Snapshots, coverage and times.

use jiff::Timestamp;

use super::basic::count;
use crate::{
    model::{Coverage, HalfInfo, Kind, SnapshotInfo, Worded},
    store::StoredHalf,
    v1,
};

pub fn time(time: Timestamp) -> pbjson_types::Timestamp {
    // Protobuf's nanoseconds count forwards, even before 1970.
    let borrow = time.subsec_nanosecond() < 0;
    pbjson_types::Timestamp {
        seconds: time.as_second() - i64::from(borrow),
        nanos: time.subsec_nanosecond().rem_euclid(1_000_000_000),
    }
}

pub fn duration(duration: jiff::SignedDuration) -> pbjson_types::Duration {
    pbjson_types::Duration { seconds: duration.as_secs(), nanos: 0 }
}

pub fn snapshot(info: &SnapshotInfo, now: Timestamp) -> v1::Snapshot {
    let half = |half: &HalfInfo| v1::SnapshotHalf {
        taken_at: Some(time(half.taken_at)),
        age: Some(pbjson_types::Duration { seconds: now.duration_since(half.taken_at).as_secs().max(0), nanos: 0 }),
        allow_list_version: half.allow_list,
        too_old: info.age_limit.is_some_and(|limit| limit.is_passed_by(half)),
    };
    v1::Snapshot {
        id: info.id.unwrap_or(0),
        kubernetes: info.kubernetes.as_ref().map(half),
        aws: info.aws.as_ref().map(half),
        live: info.live.is_some(),
        example: info.example,
        may_be_stale: info.may_be_stale,
    }
}

pub fn coverage(kind: &str, coverage: &Coverage) -> v1::Coverage {
    let (state, detail) = match coverage {
        Coverage::Collected => (v1::CoverageState::Collected, String::new()),
        Coverage::Denied(detail) => (v1::CoverageState::Denied, detail.to_string()),
        Coverage::Failed(detail) => (v1::CoverageState::Failed, detail.to_string()),
        Coverage::Omitted(_) | Coverage::SomeNamespaces => (
            v1::CoverageState::Omitted,
            Kind::from_name(kind)
                .and_then(|kind| coverage.gap(kind))
                .map(|gap| gap.message().unredacted())
                .unwrap_or_default(),
        ),
    };
    v1::Coverage { kind: kind.into(), state: state.into(), detail }
}

pub fn parse_coverage(coverage: &v1::Coverage) -> Option<Coverage> {
    match coverage.state() {
        v1::CoverageState::Unspecified | v1::CoverageState::Omitted => None,
        v1::CoverageState::Collected => Some(Coverage::Collected),
        v1::CoverageState::Denied => {
            Some(crate::input::trim_coverage(Coverage::Denied(coverage.detail.as_str().into())))
        }
        v1::CoverageState::Failed => {
            Some(crate::input::trim_coverage(Coverage::Failed(coverage.detail.as_str().into())))
        }
    }
}

pub fn kind_summaries<'a>(halves: impl IntoIterator<Item = &'a StoredHalf>) -> Vec<v1::KindSummary> {
    let mut summaries = Vec::new();
    for half in halves {
        for (name, state) in &half.info.coverage {
            let v1::Coverage { kind, state, detail } = coverage(name, state);
            let object_count = count(half.counts.get(name).copied().unwrap_or(0));
            summaries.push(v1::KindSummary { kind, state, detail, object_count });
        }
    }
    summaries.sort_by(|a, b| a.kind.cmp(&b.kind));
    summaries
}
