//! Nodes.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    group_id::GroupId,
    labels::{BETA_ZONE_LABEL, COMPUTE_TYPE_LABEL, ZONE_LABEL},
    primitives::{Labels, Str},
    resources::ResourceList,
    taint::Taint,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: Str,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub unschedulable: bool,
    /// The capacity, where the node states no allocatable.
    pub allocatable: ResourceList,
    pub capacity: ResourceList,
    pub provider_id: Str,
    pub kubelet_version: Str,
    pub created: Option<Timestamp>,
    /// The `Ready` condition, if the node has one. No scheduler rule reads it.
    pub ready: Option<Readiness>,
    /// The kubelet's reason for not being ready, as far as its words are known.
    pub complaint: Str,
    pub group: GroupId,
    /// EC2's word, if its instance was collected.
    pub is_spot_instance: Option<bool>,
    /// It was launched from a template that its group no longer uses.
    pub is_outdated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Readiness {
    pub ready: bool,
    pub since: Option<Timestamp>,
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(Str::as_str)
    }

    pub fn zone(&self) -> Option<&Str> {
        self.labels.get(ZONE_LABEL).or_else(|| self.labels.get(BETA_ZONE_LABEL))
    }

    /// From `aws:///zone/i-...`. A Fargate node's provider id holds none.
    pub fn instance_id(&self) -> Option<&str> {
        self.provider_id.strip_prefix("aws://")?.rsplit('/').next().filter(|id| id.starts_with("i-"))
    }

    /// Whether it is cordoned, interrupted or being removed, so that its taints say nothing of its group's next node.
    pub fn is_leaving(&self) -> bool {
        self.unschedulable
            || self.taints.iter().any(|taint| taint.is_interruption() || taint.key == "ToBeDeletedByClusterAutoscaler")
    }

    /// Whether the kubelet says that no network plugin has set the node up.
    pub fn lacks_network(&self) -> bool {
        self.complaint.contains("NetworkPluginNotReady")
    }

    pub fn is_auto_mode(&self) -> bool {
        self.label(COMPUTE_TYPE_LABEL) == Some("auto")
    }

    pub fn is_fargate(&self) -> bool {
        self.label(COMPUTE_TYPE_LABEL) == Some("fargate")
    }
}

/// The values that a label has on these nodes, in order.
pub fn label_values<'a>(nodes: impl Iterator<Item = &'a Node>, key: &str) -> Vec<Str> {
    let values: BTreeSet<&Str> = nodes.filter_map(|node| node.labels.get(key)).collect();
    values.into_iter().cloned().collect()
}
