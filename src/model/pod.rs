//! Pods. What identical pods have in common is held once, as a shape.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Labels, Owner, PodSpec, Str, open_enum};

open_enum!(Phase { Pending = "Pending", Running = "Running", Succeeded = "Succeeded", Failed = "Failed" });

/// All that the scheduler reads from a pod but its name and node. Also a workload's pod template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodShape {
    pub namespace: Str,
    pub labels: Labels,
    pub annotations: Labels,
    pub spec: Arc<PodSpec>,
}

impl PodShape {
    pub fn spec_mut(&mut self) -> &mut PodSpec {
        Arc::make_mut(&mut self.spec)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub name: Str,
    /// Equal shapes in a snapshot are one allocation. For a pod on a node, the containers' requests are those that
    /// the scheduler counts during an in-place resize.
    pub shape: Arc<PodShape>,
    /// Empty until the pod is bound.
    pub node: Str,
    /// The controlling owner.
    pub owner: Option<Arc<Owner>>,
    pub phase: Phase,
    pub ready: bool,
    pub terminating: bool,
    pub created: Option<Timestamp>,
    pub started: Option<Timestamp>,
    /// Present while the pod has no node.
    pub waiting: Option<Box<Waiting>>,
}

#[derive(Clone, Debug, Default)]
pub struct Waiting {
    pub uid: Str,
    pub nominated_node: Str,
    /// The message of the `PodScheduled` condition.
    pub message: Str,
}

impl Pod {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Neither finished nor on its way out: a controller counts it as one of its replicas.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.terminating
    }

    pub fn nominated_node(&self) -> Option<&Str> {
        self.waiting.as_ref().map(|waiting| &waiting.nominated_node).filter(|node| !node.is_empty())
    }
}
