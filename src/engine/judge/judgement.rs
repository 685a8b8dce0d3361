//! What is judged, in how much detail, and the result.

use std::sync::Arc;

use crate::{
    engine::{
        cluster::Cluster,
        index::{NodeId, NodeSet, PodEntry, PodId},
        run::SchedulingCycle,
    },
    model::{Assumption, Cause, ObjectRef, Outcome, Str, Verdict, Workload},
};

#[derive(Clone)]
pub enum Subject {
    Workload(Arc<Workload>),
    /// Pods with no template behind them, and the name to answer under.
    Pods(ObjectRef, Vec<PodId>),
}

impl Subject {
    pub fn id(&self) -> ObjectRef {
        match self {
            Self::Workload(workload) => workload.id(),
            Self::Pods(id, _) => id.clone(),
        }
    }
}

/// How much of an outcome to spell out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    /// The cap on lists of node names.
    pub max_nodes: usize,
    /// Give every node's verdict, and lift the cap.
    pub all_nodes: bool,
    /// Otherwise, of the groups that cannot help, only the [closest](super::CLOSEST_GROUPS) are sure to be in full.
    pub every_group: bool,
}

impl Detail {
    /// For a judgement that is not shown, such as that of a trial.
    pub const BRIEF: Self = Self { max_nodes: 0, all_nodes: false, every_group: false };
    pub const EVERY_GROUP: Self = Self::naming(0);

    /// Every group in full, each with the names of so many nodes.
    pub const fn naming(max_nodes: usize) -> Self {
        Self { max_nodes, all_nodes: false, every_group: true }
    }

    /// The names of those nodes that exist, capped, and how many there are.
    pub(super) fn names(self, cluster: &Cluster, nodes: &NodeSet) -> (Vec<Str>, usize) {
        let nodes = nodes.without(&cluster.launched);
        let cap = if self.all_nodes { usize::MAX } else { self.max_nodes };
        (nodes.iter().take(cap).map(|node| cluster.node_name(node).clone()).collect(), nodes.len())
    }
}

/// An outcome, with the simulation's state that explanations and fixes start from.
#[derive(Clone)]
pub struct Judgement {
    pub outcome: Outcome,
    pub assumptions: Vec<Assumption>,
    /// The cluster once the replicas that fit are placed.
    pub after: Cluster,
    /// The turn of the pod that the outcome's groups describe.
    pub described: Option<Arc<SchedulingCycle>>,
    /// For a DaemonSet, the first node whose pod cannot be placed.
    pub stuck_node: Option<NodeId>,
    /// Whether pods would have to be created, rather than only placed.
    pub(super) creates_pods: bool,
}

impl Judgement {
    /// The pod that the outcome's groups describe, as admitted.
    pub fn pod(&self) -> Option<&PodEntry> {
        self.described.as_ref().map(|cycle| &cycle.filter.pod)
    }
}

/// The verdict where no further pod is made: rejected if the API server is the cause, blocked if the controller is.
pub(super) fn halt_verdict(halt: &[Cause]) -> Verdict {
    if halt.iter().any(Cause::is_refusal) { Verdict::Rejected } else { Verdict::Blocked }
}
