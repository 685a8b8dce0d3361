//! A cluster at a glance: how each workload stands, and what each group is.

use std::sync::Arc;

use super::{
    answer::Replicas,
    blocker::Blocker,
    cost::Cost,
    gap::Gap,
    group_id::GroupId,
    growth::{FactTopic, GrowthGate, NodeFact},
    marks::Marks,
    message::Message,
    meta::ObjectRef,
    node_group::Size,
    primitives::{Labels, Str},
    resources::ResourceList,
    selector::Requirement,
    verdict::Verdict,
};

/// A top-level workload's verdicts.
#[derive(Clone, Debug)]
pub struct Standing {
    pub workload: ObjectRef,
    pub verdict: Verdict,
    /// `None` for a bare pod, and for a workload that cannot be judged.
    pub restart: Option<Verdict>,
    /// As an audit would report it.
    pub is_stuck: bool,
    /// How many other bare pods it stands for.
    pub alike: usize,
}

impl Standing {
    pub fn is_troubled(&self) -> bool {
        self.is_stuck || !self.verdict.is_good() || self.restart.is_some_and(|restart| !restart.is_good())
    }

    pub fn is_fragile(&self) -> bool {
        self.verdict.is_good() && self.restart >= Some(Verdict::Blocked)
    }
}

pub struct WorkloadSummary {
    pub standing: Standing,
    pub summary: Message,
    pub replicas: Replicas,
    pub groups: Vec<GroupFit>,
}

pub struct GroupFit {
    pub id: GroupId,
    pub verdict: Verdict,
    /// The one that tells most, if it is blocked.
    pub blocker: Option<Blocker>,
    pub pod_count: usize,
}

pub struct GroupSummary {
    pub id: GroupId,
    pub node_count: usize,
    pub sizes: Option<Size>,
    pub instance_types: Vec<Str>,
    pub zones: Vec<Str>,
    pub resources: Vec<ResourceUse>,
    pub gates: Vec<GrowthGate>,
    pub declared_only: bool,
}

/// In cores, bytes or devices.
pub struct ResourceUse {
    pub resource: &'static str,
    pub requested: f64,
    pub allocatable: f64,
}

/// A view that does not apply has no facts.
pub struct GroupDetail {
    pub summary: GroupSummary,
    pub real_node: Arc<[NodeFact]>,
    pub believed_node: Arc<[NodeFact]>,
    pub believed_node_at_zero: Arc<[NodeFact]>,
    pub existing_node: Arc<[NodeFact]>,
    pub selected_labels: Vec<Str>,
    pub tags: Labels,
    pub requirements: Vec<Requirement>,
    pub limits: ResourceList,
    /// A NodePool's, against its limits.
    pub used: ResourceList,
    /// The labels and taints that somebody chose for it.
    pub marks: Marks,
    pub disbeliefs: Vec<Disbelief>,
    /// The workloads on its nodes but for DaemonSets, each with its number of pods there. The most come first.
    pub tenants: Vec<(ObjectRef, usize)>,
    pub cost: Option<Cost>,
    pub doubt: Option<Gap>,
}

/// A fact of the next node that the autoscaler has wrong. `None` is for a node that lacks it.
pub struct Disbelief {
    pub topic: FactTopic,
    pub name: Str,
    pub real: Option<Str>,
    pub believed: Option<Str>,
    /// It is wrong only while the group has no node to copy.
    pub at_zero: bool,
}
