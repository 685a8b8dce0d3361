//! Changes in words. An edit is an imperative that its target can follow.

use std::fmt;

use super::{
    edit::{Change, Edit, GroupEdit, NodeEdit, WorkloadEdit},
    value::{GroupValue, Value},
};
use crate::model::{
    affinity::PodAffinityTerm,
    labels::COMPUTE_TYPE_LABEL,
    marks::MarkEdit,
    message::{Message, message},
    taint::{Effect, Toleration},
    words,
};

impl Change {
    /// A clause that can follow "if".
    pub fn as_condition(&self) -> Message {
        let name = &self.target.name;
        let of_group = |what: String| message!("the group {name} {what}");
        match &self.edit {
            Edit::Node(NodeEdit::Drain) => message!("the node {name} is drained"),
            Edit::LoseZone => message!("the zone {name} is lost"),
            Edit::LoseSpot => "all spot capacity is lost".into(),
            Edit::Group(GroupEdit::Remove) => of_group("is removed".into()),
            Edit::Group(GroupEdit::SetDesiredSize(size)) => of_group(format!("is resized to {size}")),
            Edit::Group(GroupEdit::SetMaxSize(size)) => of_group(format!("gets a max size of {size}")),
            Edit::Group(GroupEdit::SetInstanceType(new) | GroupEdit::SetArchitecture(new)) => {
                of_group(format!("changes to {new}"))
            }
            Edit::Set(value) if matches!(**value, Value::Group(GroupValue::Whole(Some(_)))) => {
                of_group("is added".into())
            }
            Edit::Group(GroupEdit::Mark(edit)) => of_group(match edit {
                MarkEdit::SetLabel { key, value } => format!("gets the label {key}={value}"),
                MarkEdit::RemoveLabel(key) => format!("loses the label {key}"),
                MarkEdit::AddTaint(taint) => format!("gains the taint {taint}"),
                MarkEdit::RemoveTaint(taint) => format!("loses the taint {}", taint.key_and_effect()),
            }),
            edit => message!("you {edit} in {}", self.target),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workload(edit) => edit.fmt(f),
            Self::Group(edit) => edit.fmt(f),
            Self::Node(edit) => edit.fmt(f),
            Self::SetQuota { resource, quantity } => write!(f, "raise {resource} to {quantity}"),
            Self::UseInstanceStore => f.write_str("set instanceStorePolicy: RAID0"),
            Self::LoseZone => f.write_str("lose the zone"),
            Self::LoseSpot => f.write_str("lose all spot capacity"),
            Self::Set(_) => f.write_str("put another value in place"),
        }
    }
}

impl fmt::Display for GroupEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(edit) => edit.fmt(f),
            Self::MarkNewNodes(edit) => write!(f, "{edit}, for new nodes only"),
            Self::SetTag { key, value } => write!(f, "tag the ASG {key}={value}"),
            Self::DeleteTag { key } => write!(f, "delete the ASG's tag {key}"),
            Self::SetMinSize(size) => write!(f, "set the min size to {size}"),
            Self::SetMaxSize(size) => write!(f, "raise the max size to {size}"),
            Self::SetDesiredSize(size) => write!(f, "raise the desired size to {size}"),
            Self::SetInstanceType(name) | Self::SetArchitecture(name) => write!(f, "launch {name} instances"),
            Self::ResumeLaunch => f.write_str("resume the ASG's Launch process"),
            Self::DropAutoscalerPolicy => {
                f.write_str("drop the autoscaler add-on policy, and grant its IAM actions to the role separately")
            }
            Self::SetPoolLimit { resource, quantity } => write!(f, "raise limits.{resource} to {quantity}"),
            Self::RemovePoolLimit { resource } => write!(f, "remove limits.{resource}"),
            Self::WidenPool { key, values } => write!(f, "also allow {} for {key}", words::list(values)),
            Self::RemoveFargateSelector(selector) => write!(f, "stop selecting the namespace {}", selector.namespace),
            Self::Remove => f.write_str("remove the group"),
        }
    }
}

impl fmt::Display for NodeEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(edit) => edit.fmt(f),
            Self::SetAllocatable { resource, quantity } => {
                write!(f, "offer {} of {resource}", quantity.unwrap_or_default())
            }
            Self::Cordon => f.write_str("cordon the node"),
            Self::Uncordon => f.write_str("uncordon the node"),
            Self::Drain => f.write_str("drain the node"),
            Self::Remove => f.write_str("remove the node"),
        }
    }
}

fn rule(apart: bool) -> &'static str {
    if apart { "anti-affinity" } else { "pod affinity" }
}

fn selection(term: &PodAffinityTerm) -> String {
    format!("{} by {}", term.label_selector.clone().unwrap_or_default(), term.topology_key)
}

impl fmt::Display for Toleration {
    /// As the taint that it tolerates is written.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (equals, colon) =
            (if self.value.is_empty() { "" } else { "=" }, if self.effect == Effect::Unset { "" } else { ":" });
        write!(f, "{}{equals}{}{colon}{}", self.key, self.value, self.effect)
    }
}

impl fmt::Display for WorkloadEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddToleration(toleration) => write!(f, "tolerate {toleration}"),
            Self::ReplaceToleration { old, new } => {
                write!(f, "write the toleration {old} as {new} with the operator {}", new.operator)
            }
            Self::ReplaceRequirement { old, new: Some(new) } => write!(f, "select {new} instead of {old}"),
            Self::ReplaceRequirement { old, new: None } => write!(f, "stop selecting {old}"),
            Self::AddRequirement(it) => {
                write!(f, "require the node affinity {} {} [{}]", it.key, it.operator, words::join(&it.values, ", "))
            }
            Self::ReplaceTerm { apart, old, new } => {
                write!(f, "change the {} from {} to {}", rule(*apart), selection(old), selection(new))
            }
            Self::SoftenTerm { apart, term } => {
                write!(f, "make the {} ({}) preferred instead of required", rule(*apart), selection(term))
            }
            Self::SetWeight(weight) => {
                write!(f, "give each preferred term that lacks a valid weight the weight {weight}")
            }
            Self::ReplaceSpread { old, new } => {
                let changed = [
                    (old.topology_key != new.topology_key).then(|| format!("topologyKey: {}", new.topology_key)),
                    (old.when_unsatisfiable != new.when_unsatisfiable)
                        .then(|| format!("whenUnsatisfiable: {}", new.when_unsatisfiable)),
                    (old.node_taints_policy != new.node_taints_policy)
                        .then(|| format!("nodeTaintsPolicy: {}", new.node_taints_policy)),
                    (old.node_affinity_policy != new.node_affinity_policy)
                        .then(|| format!("nodeAffinityPolicy: {}", new.node_affinity_policy)),
                    (old.min_domains != new.min_domains).then(|| "no minDomains".into()),
                ];
                write!(f, "give the spread over {} {}", old.topology_key, words::list(changed.into_iter().flatten()))
            }
            Self::SetRequest { container, resource, quantity } => {
                write!(f, "request {quantity} of {resource} for the container {container}")
            }
            Self::SetLimit { container, resource, quantity } => {
                write!(f, "limit the container {container} to {quantity} of {resource}")
            }
            Self::DropHostPort(port) => write!(f, "give up the host port {port}"),
            Self::DropHostNetwork => f.write_str("turn hostNetwork off"),
            Self::SetPriorityClass(name) => write!(f, "use the priority class {name}"),
            Self::SetRuntimeClass(name) => write!(f, "use the runtime class {name}"),
            Self::RemoveGates => f.write_str("remove the scheduling gates"),
            Self::StayOffFargate => write!(f, "keep the pod off Fargate with the annotation {COMPUTE_TYPE_LABEL}: ec2"),
            Self::AllowUnavailable => f.write_str("let a rollout take one old pod down first (maxUnavailable: 1)"),
            Self::RecreatePods => f.write_str("make the waiting pods again"),
        }
    }
}
