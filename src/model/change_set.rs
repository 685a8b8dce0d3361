//! A change as a commit holds it, and what a check of it finds.

use super::{
    finding::Finding,
    gap::Gap,
    karpenter::{NodeClass, NodeOverlay},
    manifest::Manifest,
    message::Message,
    meta::ObjectRef,
    node_group::NodeGroup,
    primitives::Str,
    snapshot::SnapshotInfo,
    workload::Source,
};

#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    pub manifest: Manifest,
    pub bounds: Vec<ReplicaBounds>,
    pub plans: Vec<Planned>,
}

/// What a HorizontalPodAutoscaler or a ScaledObject allows its target.
#[derive(Clone, Debug)]
pub struct ReplicaBounds {
    pub id: ObjectRef,
    pub source: Source,
    pub target: ObjectRef,
    pub min: i32,
    pub max: i32,
}

/// What is to become of a group, a node class or an overlay.
#[derive(Clone, Debug)]
pub struct Planned {
    pub subject: ObjectRef,
    pub source: Source,
    /// A Terraform resource's address, or an entry's path in an eksctl file.
    pub address: Str,
    /// Those of a Terraform resource that change.
    pub attributes: Vec<Str>,
    /// Those that bear on placement and are known only after apply.
    pub unknown: Vec<Str>,
    /// The cluster's name in EKS, if the plan states it.
    pub cluster: Str,
    /// That of a managed group's AMI type, as `kubernetes.io/arch` spells it. Empty if that does not tell.
    pub architecture: Str,
    pub action: PlannedAction,
}

#[derive(Clone, Debug)]
pub enum PlannedAction {
    /// A NodePool or an eksctl entry, whether or not the group exists.
    Declare(Box<NodeGroup>),
    Create(Box<NodeGroup>),
    /// With `relaunches`, its nodes are replaced by others that differ in more than their labels and taints.
    Update {
        group: Box<NodeGroup>,
        relaunches: bool,
        sets_desired: bool,
    },
    Remove,
    /// For an ASG. `None` deletes the tag.
    Tag {
        key: Str,
        value: Option<Str>,
    },
    /// It bears on pods, in a way that is not read.
    Unread,
    Class(Box<NodeClass>),
    Overlay(Box<NodeOverlay>),
}

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckResult {
    Worse,
    NotJudged,
    /// It was in trouble before, and is no worse off.
    AsBefore,
    Fine,
}

/// One object of the change.
#[derive(Clone, Debug)]
pub struct CheckedObject {
    pub subject: ObjectRef,
    pub source: Source,
    pub address: Str,
    pub result: CheckResult,
    pub summary: Message,
}

#[derive(Clone, Debug, Default)]
pub struct CheckReport {
    pub snapshot: SnapshotInfo,
    /// What gets worse, each with the part of the change that is behind it. The worst first.
    pub findings: Vec<(Finding, Source)>,
    pub objects: Vec<CheckedObject>,
    pub gaps: Vec<Gap>,
    pub assumptions: Vec<Message>,
}
