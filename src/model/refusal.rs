//! What holds a workload up where the scheduler's rules would place it. It outranks the model's verdict.

use std::fmt;

use super::{launch_cause::LaunchCause, meta::ObjectRef, primitives::Str};

/// Each `message` is in the cluster's own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterRefusal {
    /// The scheduler chose a node, and gave up waiting for the claim's volume.
    VolumeTimedOut {
        claim: ObjectRef,
        message: Str,
    },
    Unschedulable {
        message: Str,
    },
    /// Cluster Autoscaler's latest event about the pod says that it adds no node.
    ScaleUpDeclined {
        message: Str,
    },
    /// So does Karpenter's.
    KarpenterDeclined {
        message: Str,
    },
    /// `is_for_pod`: Karpenter has tried again and again for this very pod.
    LaunchRefused {
        pool: Str,
        message: Str,
        is_for_pod: bool,
    },
    /// Karpenter has launched this node, and counts on it however long it takes to become fit for the pod.
    NodeUnfinished {
        node: Str,
    },
    Suspended,
    /// Kueue has yet to admit it. `message` is empty if Kueue has said nothing.
    Queued {
        queue: Str,
        message: Str,
    },
    /// The scheduler does not look at `spec.os`, and the kubelet does. `is_every_node`: no fitting node has that OS.
    OtherOs {
        os: Str,
        is_every_node: bool,
    },
}

/// What Kueue says of a workload that no amount of waiting gets admitted.
const NEVER_ADMITTED: [&str; 7] = [
    "untolerated taint",
    "doesn't match node affinity",
    "maximum capacity",
    "unavailable in ClusterQueue",
    "doesn't exist",
    "is inactive",
    "namespace doesn't match",
];

impl ClusterRefusal {
    /// Whether the workload is blocked by it. Otherwise the verdict is unknown.
    pub fn is_lasting(&self) -> bool {
        match self {
            Self::Suspended | Self::NodeUnfinished { .. } => true,
            Self::LaunchRefused { is_for_pod, .. } => *is_for_pod,
            Self::Queued { message, .. } => NEVER_ADMITTED.iter().any(|words| message.contains(words)),
            Self::OtherOs { is_every_node, .. } => *is_every_node,
            _ => false,
        }
    }

    /// Whether it is about one run's turn, and not about where pods can go.
    pub fn is_queueing(&self) -> bool {
        matches!(self, Self::Suspended | Self::Queued { .. })
    }

    /// Empty if nothing has been said.
    pub fn quotation(&self) -> &str {
        match self {
            Self::VolumeTimedOut { message, .. }
            | Self::Unschedulable { message }
            | Self::ScaleUpDeclined { message }
            | Self::KarpenterDeclined { message }
            | Self::LaunchRefused { message, .. }
            | Self::Queued { message, .. } => message.trim_end_matches('.'),
            Self::Suspended | Self::OtherOs { .. } | Self::NodeUnfinished { .. } => "",
        }
    }

    /// Whether it contradicts the model, rather than adding to it.
    pub fn contradicts_model(&self) -> bool {
        matches!(
            self,
            Self::Unschedulable { .. }
                | Self::ScaleUpDeclined { .. }
                | Self::KarpenterDeclined { .. }
                | Self::LaunchRefused { .. }
        )
    }
}

impl fmt::Display for ClusterRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let said = self.quotation();
        match self {
            Self::VolumeTimedOut { claim, .. } => {
                write!(f, "the scheduler found a node, but the claim {} got no volume in time ({said})", claim.name)
            }
            Self::Unschedulable { .. } => write!(f, "the scheduler has refused the pod ({said})"),
            Self::ScaleUpDeclined { .. } => write!(f, "the autoscaler has just declined to add a node ({said})"),
            Self::KarpenterDeclined { .. } => write!(f, "Karpenter has just declined to add a node ({said})"),
            Self::LaunchRefused { pool, .. } => {
                let cause = LaunchCause::of_shortage(said).clause;
                write!(f, "EC2 refuses to launch for the NodePool {pool}, since {cause} ({said})")
            }
            Self::NodeUnfinished { node } => {
                write!(f, "Karpenter adds no node while it waits for {node}, which has never finished starting")
            }
            Self::Suspended => f.write_str("the Job is suspended, and makes no pod until spec.suspend is false"),
            Self::Queued { queue, .. } => {
                write!(f, "it stays suspended until Kueue admits it from the queue {queue}")?;
                if said.is_empty() { Ok(()) } else { write!(f, " ({said})") }
            }
            Self::OtherOs { os, is_every_node } => {
                let nodes = if *is_every_node {
                    "none of the nodes that fit runs"
                } else {
                    "the pod may get a node that does not run"
                };
                write!(f, "spec.os is {os}, which the scheduler ignores and the kubelet enforces, and {nodes} {os}")
            }
        }
    }
}
