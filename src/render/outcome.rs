//! Whether a response is good news.

use crate::v1::{self, Severity, Verdict};

pub fn is_good(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Fits | Verdict::FitsAfterPreemption | Verdict::FitsAfterScaleUp)
}

/// Each workload's placements, best cluster first.
pub fn by_workload(placements: &[v1::Placement]) -> impl Iterator<Item = &[v1::Placement]> {
    placements.chunk_by(|a, b| (&a.workload, &a.source) == (&b.workload, &b.source) && a.cluster != b.cluster)
}

/// Whether the verdict is good, and no finding is an error.
pub fn is_clean(placement: &v1::Placement) -> bool {
    is_good(placement.verdict()) && placement.findings.iter().all(|finding| finding.severity() != Severity::Error)
}

/// Whether all the replicas that the workload wants could run, and at least one.
pub fn has_room(capacity: &v1::WorkloadCapacity) -> bool {
    capacity.most_replicas() >= capacity.wanted.max(1)
        && capacity.gaps.iter().all(|gap| gap.reason() != v1::GapReason::TooOld || !gap.decisive)
}

/// Whether all that was asked about was checked. Otherwise an audit with no finding is no all-clear.
pub fn is_whole(audit: &v1::AuditResponse) -> bool {
    audit.skipped_clusters.is_empty() && audit.clusters.iter().all(|cluster| decisive_gap(cluster).is_none())
}

pub(super) fn decisive_gap(cluster: &v1::AuditedCluster) -> Option<&v1::Gap> {
    cluster.gaps.iter().find(|gap| gap.decisive)
}
