//! A change, and the edits that a person could ask for.

use std::mem::discriminant;

use super::value::{Value, ValueRef};
use crate::model::{
    affinity::{PodAffinityTerm, SpreadConstraint},
    fargate::FargateSelector,
    marks::MarkEdit,
    meta::ObjectRef,
    primitives::Str,
    quantity::Quantity,
    selector::Requirement,
    taint::Toleration,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub target: ObjectRef,
    pub edit: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "most edits are to workloads, and few are held at once")]
pub enum Edit {
    Workload(WorkloadEdit),
    Group(GroupEdit),
    Node(NodeEdit),
    SetQuota {
        resource: Str,
        quantity: Quantity,
    },
    /// An EC2NodeClass puts pods' storage on the instances' local disks.
    UseInstanceStore,
    /// The zone's nodes go, and none is launched there.
    LoseZone,
    /// Every spot node goes, and none is launched. It has no target.
    LoseSpot,
    /// Replaces the target, or a part of it, with a whole value.
    Set(ValueRef),
}

/// Rules are named by value rather than position, so that an edit means the same whichever others are made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WorkloadEdit {
    AddToleration(Toleration),
    ReplaceToleration {
        old: Toleration,
        new: Toleration,
    },
    /// In the node selector or in required node affinity. `None` drops it.
    ReplaceRequirement {
        old: Requirement,
        new: Option<Requirement>,
    },
    /// Added to every required node affinity term.
    AddRequirement(Requirement),
    /// In anti-affinity, or with `apart` false in affinity.
    ReplaceTerm {
        apart: bool,
        old: PodAffinityTerm,
        new: PodAffinityTerm,
    },
    /// From required to preferred.
    SoftenTerm {
        apart: bool,
        term: PodAffinityTerm,
    },
    /// Gives every preferred term whose weight is out of range this one.
    SetWeight(i32),
    ReplaceSpread {
        old: SpreadConstraint,
        new: SpreadConstraint,
    },
    SetRequest {
        container: Str,
        resource: Str,
        quantity: Quantity,
    },
    SetLimit {
        container: Str,
        resource: Str,
        quantity: Quantity,
    },
    DropHostPort(i32),
    DropHostNetwork,
    SetPriorityClass(Str),
    SetRuntimeClass(Str),
    RemoveGates,
    /// The annotation that keeps a Fargate profile from claiming the pod.
    StayOffFargate,
    /// A rolling update that may take one old pod down before its replacement is ready.
    AllowUnavailable,
    /// Deletes the waiting pods, so that they are made again as things now stand.
    RecreatePods,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GroupEdit {
    /// For the nodes that it has, and those to come.
    Mark(MarkEdit),
    /// Only for the nodes to come.
    MarkNewNodes(MarkEdit),
    SetTag {
        key: Str,
        value: Str,
    },
    DeleteTag {
        key: Str,
    },
    SetMinSize(i32),
    /// Lowers the desired size if it must. For a NodePool it is a limit on `nodes`.
    SetMaxSize(i32),
    /// Raises the max size if it must.
    SetDesiredSize(i32),
    /// For the nodes to come.
    SetInstanceType(Str),
    /// Of a NodePool, as `kubernetes.io/arch` spells it.
    SetArchitecture(Str),
    ResumeLaunch,
    /// Takes `autoScaler` out of an eksctl group's add-on policies.
    DropAutoscalerPolicy,
    SetPoolLimit {
        resource: Str,
        quantity: Quantity,
    },
    RemovePoolLimit {
        resource: Str,
    },
    /// Adds values to a NodePool's `In` requirement.
    WidenPool {
        key: Str,
        values: Vec<Str>,
    },
    RemoveFargateSelector(FargateSelector),
    /// With its nodes.
    Remove,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeEdit {
    Mark(MarkEdit),
    /// `None` takes the resource away.
    SetAllocatable {
        resource: Str,
        quantity: Option<Quantity>,
    },
    Cordon,
    Uncordon,
    /// Cordons it, for its pods to be evicted.
    Drain,
    Remove,
}

impl Change {
    pub fn new(target: &ObjectRef, edit: impl Into<Edit>) -> Self {
        Self { target: target.clone(), edit: edit.into() }
    }

    pub fn lose_zone(zone: impl Into<Str>) -> Self {
        Self::new(&ObjectRef::zone(zone), Edit::LoseZone)
    }

    pub fn lose_spot() -> Self {
        Self::new(&ObjectRef::default(), Edit::LoseSpot)
    }

    pub fn workload_edit(&self) -> Option<&WorkloadEdit> {
        self.edit.of_workload()
    }

    pub fn group_edit(&self) -> Option<&GroupEdit> {
        self.edit.of_group()
    }

    /// Whether both set the same figure, so that the later takes the earlier's place.
    pub fn overrides(&self, earlier: &Self) -> bool {
        use Edit::{Group, SetQuota, Workload};
        use GroupEdit::{SetDesiredSize, SetMaxSize, SetPoolLimit};
        use WorkloadEdit::SetRequest;
        self.target == earlier.target
            && match (&self.edit, &earlier.edit) {
                (
                    Workload(SetRequest { container: a, resource: x, .. }),
                    Workload(SetRequest { container: b, resource: y, .. }),
                ) => (a, x) == (b, y),
                (Group(SetPoolLimit { resource: a, .. }), Group(SetPoolLimit { resource: b, .. }))
                | (SetQuota { resource: a, .. }, SetQuota { resource: b, .. }) => a == b,
                (Group(SetMaxSize(_)), Group(SetMaxSize(_))) | (Group(SetDesiredSize(_)), Group(SetDesiredSize(_))) => {
                    true
                }
                (this, earlier) => this == earlier,
            }
    }
}

impl Edit {
    /// Whether both do the same thing, such as adding a toleration, whatever their values.
    pub fn is_same_action(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Group(GroupEdit::Mark(a)), Self::Group(GroupEdit::Mark(b)))
            | (Self::Group(GroupEdit::MarkNewNodes(a)), Self::Group(GroupEdit::MarkNewNodes(b)))
            | (Self::Node(NodeEdit::Mark(a)), Self::Node(NodeEdit::Mark(b))) => discriminant(a) == discriminant(b),
            (Self::Workload(a), Self::Workload(b)) => discriminant(a) == discriminant(b),
            (Self::Group(a), Self::Group(b)) => discriminant(a) == discriminant(b),
            (Self::Node(a), Self::Node(b)) => discriminant(a) == discriminant(b),
            _ => discriminant(self) == discriminant(other),
        }
    }

    pub fn of_workload(&self) -> Option<&WorkloadEdit> {
        if let Self::Workload(edit) = self { Some(edit) } else { None }
    }

    pub fn of_group(&self) -> Option<&GroupEdit> {
        if let Self::Group(edit) = self { Some(edit) } else { None }
    }
}

impl From<WorkloadEdit> for Edit {
    fn from(edit: WorkloadEdit) -> Self {
        Self::Workload(edit)
    }
}

impl From<GroupEdit> for Edit {
    fn from(edit: GroupEdit) -> Self {
        Self::Group(edit)
    }
}

impl From<NodeEdit> for Edit {
    fn from(edit: NodeEdit) -> Self {
        Self::Node(edit)
    }
}

impl<T: Into<Value>> From<T> for Edit {
    fn from(value: T) -> Self {
        Self::Set(ValueRef::new(value.into()))
    }
}
