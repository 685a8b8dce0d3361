//! How many replicas of a workload could run.

use super::{
    answer::Victim, blocker::Blocker, cost::Cost, gap::Gap, group_id::GroupId, growth::NewNodes, message::Message,
    meta::ObjectRef, snapshot::SnapshotInfo, verdict::Verdict, workload::Source,
};

#[derive(Clone, Debug, Default)]
pub struct Capacity {
    pub snapshot: SnapshotInfo,
    pub workload: ObjectRef,
    pub source: Option<Source>,
    pub wanted: usize,
    pub running: usize,
    /// On the nodes that exist.
    pub most_now: usize,
    /// In every order of placement.
    pub most: usize,
    /// The verdict on one more. It is good if the search stopped before anything ended it.
    pub next: Verdict,
    pub summary: Message,
    pub limits: Vec<CapacityLimit>,
    /// For `most` replicas, as are the victims and the cost.
    pub new_nodes: Vec<NewNodes>,
    pub victims: Vec<Victim>,
    pub cost: Option<Cost>,
    pub gaps: Vec<Gap>,
    pub assumptions: Vec<Message>,
}

/// What stops one more replica.
#[derive(Clone, Debug)]
pub struct CapacityLimit {
    /// `None` if it holds for the pod anywhere.
    pub group: Option<GroupId>,
    pub blockers: Vec<Blocker>,
}
