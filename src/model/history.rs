//! What history adds to a snapshot, and what it tells of several.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    finding::Finding,
    kind::Kind,
    memory::EarlierNodes,
    message::Message,
    meta::ObjectRef,
    primitives::Str,
    snapshot::SnapshotInfo,
    trend::Series,
    trouble::{Sufferer, Trouble},
    verdict::Verdict,
};

/// A workload's verdict as it stands, and if it started afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdicts {
    pub current: Verdict,
    pub restart: Verdict,
}

/// One of the two [`Verdicts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    Current,
    Restart,
}

impl Verdicts {
    pub fn of(self, track: Track) -> Verdict {
        match track {
            Track::Current => self.current,
            Track::Restart => self.restart,
        }
    }
}

/// A value that held from one time up to another, or still does.
#[derive(Clone, Debug, PartialEq)]
pub struct Held<T> {
    pub from: Timestamp,
    /// [`Timestamp::MAX`] if it still holds.
    pub to: Timestamp,
    pub value: T,
}

/// What is recorded of each snapshot, and outlives it.
#[derive(Clone, Debug, Default)]
pub struct Review {
    pub gauges: Vec<(Series, f64)>,
    pub verdicts: Vec<(ObjectRef, Verdicts)>,
    pub findings: Vec<Finding>,
    pub troubles: Vec<(Sufferer, Trouble)>,
    /// The kinds that were denied or failed. A finding that vanishes together with a kind is not resolved.
    pub missing_kinds: Vec<Str>,
    /// If any were: the workloads and groups that the snapshot has.
    pub present: BTreeSet<ObjectRef>,
    /// What each group's nodes show of its next one.
    pub nodes: Vec<(ObjectRef, EarlierNodes)>,
}

impl Review {
    /// Whether the workload or group is not there, although its kind could be listed.
    pub fn shows_gone(&self, subject: &ObjectRef) -> bool {
        let is_unlisted = match subject.namespace.is_empty() {
            true => self.lacks_groups(),
            false => self.lacks(subject.kind.known().unwrap_or(Kind::Pod)),
        };
        !self.present.contains(subject) && !is_unlisted
    }

    pub fn lacks_groups(&self) -> bool {
        [Kind::Node, Kind::AutoScalingGroup, Kind::NodeGroup, Kind::NodePool, Kind::FargateProfile]
            .into_iter()
            .any(|it| self.lacks(it))
    }

    fn lacks(&self, kind: Kind) -> bool {
        self.missing_kinds.iter().any(|it| it == kind.name())
    }
}

/// What a difference is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Aspect {
    Added,
    Removed,
    Nodes,
    Label,
    Taint,
    Cordon,
    Allocatable,
    Tag,
    MinSize,
    MaxSize,
    DesiredSize,
    Zones,
    Launch,
    Limit,
    Replicas,
    Requests,
    NodeSelector,
    NodeAffinity,
    PodAffinity,
    PodAntiAffinity,
    Tolerations,
    Spread,
    HostPorts,
    Volumes,
    Priority,
    Pods,
    Coverage,
    Status,
    Settings,
}

/// One thing that bears on placement and differs between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub subject: ObjectRef,
    pub aspect: Aspect,
    /// Which label, taint, tag or resource.
    pub key: Str,
    /// Empty if there was none.
    pub before: String,
    pub after: String,
    /// A clause that can follow "when".
    pub message: Message,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Churn {
    pub pods_added: usize,
    pub pods_removed: usize,
    pub waiting_before: usize,
    pub waiting_after: usize,
    /// Each workload with its pods that came and went, the busiest first.
    pub by_workload: Vec<(ObjectRef, usize, usize)>,
}

/// Changes that, undone together in the later snapshot, mend the verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    pub changes: Vec<Difference>,
    /// With them undone.
    pub verdict: Verdict,
}

/// A time when a verdict got worse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regression {
    pub track: Track,
    pub from: Verdict,
    pub to: Verdict,
    /// The worse verdict was first seen then.
    pub seen_at: Timestamp,
    pub recovered_at: Option<Timestamp>,
    /// `None` if the snapshots that would show it are no longer kept.
    pub inquiry: Option<Inquiry>,
}

/// What the snapshots on either side of a regression show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inquiry {
    pub before: SnapshotInfo,
    pub after: SnapshotInfo,
    /// The later snapshot's summary of the workload.
    pub effect: Message,
    /// Each is enough by itself.
    pub proofs: Vec<Proof>,
    /// How many things changed in all, pod churn aside.
    pub change_count: usize,
}
