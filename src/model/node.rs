//! Nodes, and the labels that every tool agrees on.

use jiff::Timestamp;

use super::{Labels, ResourceList, Str, Taint};

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE_LABEL: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";
pub const COMPUTE_TYPE_LABEL: &str = "eks.amazonaws.com/compute-type";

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

    /// From `aws:///zone/i-...`. A Fargate node's provider id holds none.
    pub fn instance_id(&self) -> Option<&str> {
        self.provider_id.strip_prefix("aws://")?.rsplit('/').next().filter(|id| id.starts_with("i-"))
    }

    pub fn is_fargate(&self) -> bool {
        self.label(COMPUTE_TYPE_LABEL) == Some("fargate")
    }
}
