//! Marks: the labels and taints that draw pods to a node or keep them off it.

use std::fmt;

use super::{
    primitives::{Labels, Str},
    taint::{Effect, Taint},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub labels: Labels,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MarkEdit {
    SetLabel {
        key: Str,
        value: Str,
    },
    RemoveLabel(Str),
    /// Replaces the taint that has the same key and effect.
    AddTaint(Taint),
    /// As for `kubectl taint`, the value does not count, and with no effect it means every taint of the key.
    RemoveTaint(Taint),
}

impl MarkEdit {
    pub fn apply(&self, labels: &mut Labels, taints: &mut Vec<Taint>) {
        match self {
            Self::SetLabel { key, value } => {
                labels.insert(key.clone(), value.clone());
            }
            Self::RemoveLabel(key) => {
                labels.remove(key);
            }
            Self::AddTaint(taint) => {
                taints.retain(|own| !taint.names(own));
                taints.push(taint.clone());
            }
            Self::RemoveTaint(taint) => taints.retain(|own| !taint.names(own)),
        }
    }
}

impl Taint {
    /// Whether it means the other as an argument of `kubectl taint`.
    pub fn names(&self, other: &Self) -> bool {
        self.key == other.key && (self.effect == Effect::Unset || self.effect == other.effect)
    }

    /// As [`MarkEdit::RemoveTaint`] reads it.
    pub fn key_and_effect(&self) -> String {
        if self.effect == Effect::Unset { self.key.to_string() } else { format!("{}:{}", self.key, self.effect) }
    }

    /// Whether it tells of one node's passing state, so that the next node will not keep it. The autoscaler removes
    /// these from every template.
    pub fn is_transient(&self) -> bool {
        const KEYS: [&str; 6] = [
            "ToBeDeletedByClusterAutoscaler",
            "DeletionCandidateOfClusterAutoscaler",
            "NodeWithImpairedVolumes",
            "cloud.google.com/impending-node-termination",
            "node.cloudprovider.kubernetes.io/uninitialized",
            "node.cloudprovider.kubernetes.io/shutdown",
        ];
        const CONDITIONS: [&str; 7] = [
            "not-ready",
            "unreachable",
            "unschedulable",
            "memory-pressure",
            "disk-pressure",
            "pid-pressure",
            "network-unavailable",
        ];
        let (domain, name) = self.key.split_once('/').unwrap_or_default();
        KEYS.contains(&self.key.as_str())
            || domain == "node.kubernetes.io" && CONDITIONS.contains(&name)
            || matches!(
                domain.strip_suffix(".cluster-autoscaler.kubernetes.io"),
                Some("startup-taint" | "ignore-taint" | "status-taint")
            )
    }

    /// Whether the node controller set it, because the node is not ready or has stopped reporting.
    pub fn marks_node_as_down(&self) -> bool {
        self.is_for_silence() || self.key == "node.kubernetes.io/not-ready"
    }

    /// Whether the node has it because its kubelet has stopped reporting.
    pub fn is_for_silence(&self) -> bool {
        self.key == "node.kubernetes.io/unreachable"
    }

    /// Whether the node termination handler set it, for an interruption, a rebalance or maintenance.
    pub fn is_interruption(&self) -> bool {
        self.key.starts_with("aws-node-termination-handler/")
    }

    /// Whether the node will not have it by the time that it takes pods. CNI and CSI add-ons lift their own.
    pub fn is_lifted_after_boot(&self) -> bool {
        self.is_transient() || self.key.ends_with("/agent-not-ready")
    }
}

impl fmt::Display for MarkEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetLabel { key, value } => write!(f, "label the nodes {key}={value}"),
            Self::RemoveLabel(key) => write!(f, "remove the label {key}"),
            Self::AddTaint(taint) => write!(f, "add the taint {taint}"),
            Self::RemoveTaint(taint) => write!(f, "remove the taint {taint}"),
        }
    }
}
