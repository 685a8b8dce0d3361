//! What some changes would do to a cluster.

use std::collections::BTreeMap;

use super::{
    answer::{GroupVerdict, Victim},
    blocker::Blocker,
    cost::Cost,
    gap::Gap,
    group_id::GroupId,
    growth::NewNodes,
    message::Message,
    meta::ObjectRef,
    primitives::Str,
    snapshot::SnapshotInfo,
};

/// What becomes of one workload. Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Stranded,
    /// A pod that nothing makes again.
    Lost,
    Unknown,
    CannotRestart,
    /// A DaemonSet loses its pods on nodes that stay.
    LeavesNodes,
    Moves,
    Helped,
}

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImpactVerdict {
    Strands,
    Unknown,
    Caution,
    Safe,
}

/// What the changes would do to one cluster. Each list that could be long is capped.
#[derive(Clone, Debug)]
pub struct Impact {
    pub snapshot: SnapshotInfo,
    pub verdict: ImpactVerdict,
    pub summary: Message,
    pub removed_nodes: usize,
    pub drained_nodes: usize,
    /// Those whose labels or taints change.
    pub marked_nodes: usize,
    /// Without DaemonSet and mirror pods.
    pub displaced_pods: usize,
    /// The fewest and the most pods that the changes leave without a node, over the orders that were tried.
    pub stranded_pods: (usize, usize),
    pub orders_tried: usize,
    /// By fate, then by name. The cap is for each fate.
    pub workloads: Vec<Affected>,
    /// Workloads, without the cap.
    pub counts: BTreeMap<Fate, usize>,
    /// Workloads that have pods which were stuck before, and are no worse or better off.
    pub stuck_before: usize,
    pub victims: Vec<Victim>,
    pub victim_count: usize,
    pub new_nodes: Vec<NewNodes>,
    /// Of the nodes that come, less those that go.
    pub cost: Option<Cost>,
    /// Those that block first.
    pub budgets: Vec<BudgetConflict>,
    pub budget_count: usize,
    pub blocking_budget_count: usize,
    pub gaps: Vec<Gap>,
    pub assumptions: Vec<Message>,
}

#[derive(Clone, Debug)]
pub struct Affected {
    pub workload: ObjectRef,
    pub fate: Fate,
    pub summary: Message,
    /// Pods that lose their node, to the changes or to preemption.
    pub displaced: usize,
    /// The fewest and the most that are left without a node, beyond `stuck_before`.
    pub stranded: (usize, usize),
    pub stuck_before: usize,
    pub destinations: Vec<Destination>,
    /// Why a pod of it finds no node.
    pub obstacles: Obstacles,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Default)]
pub struct Obstacles {
    pub summary: Message,
    pub scheduler_message: String,
    /// What stops the pod before any node is looked at.
    pub blockers: Vec<Blocker>,
    /// The closest few.
    pub groups: Vec<GroupVerdict>,
}

/// The pods of one workload that go to one group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub group: GroupId,
    pub pods: usize,
    pub on_new_nodes: usize,
    /// Some of the existing nodes that they go to.
    pub nodes: Vec<Str>,
}

/// A PodDisruptionBudget that does not allow all the evictions at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BudgetConflict {
    pub budget: ObjectRef,
    pub allowed: usize,
    pub evictions: usize,
    /// How many of the evicted pods would not come back.
    pub unreplaced: usize,
    /// The evictions would never finish. Otherwise they only wait for replacements.
    pub blocks: bool,
    pub message: String,
}
