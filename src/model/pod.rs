//! Pods. What identical pods have in common is held once, as a shape.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    ailment::Ailment,
    meta::Owner,
    open_enum,
    pod_spec::PodSpec,
    primitives::{Labels, Str},
};

open_enum!(Phase { Pending = "Pending", Running = "Running", Succeeded = "Succeeded", Failed = "Failed" });

/// In the node affinity of a DaemonSet's pod that is on its node, stands for that node's name. All of one DaemonSet's
/// pods then share a shape, which saves a third of a large snapshot's memory.
pub const OWN_NODE: &str = "(its own node)";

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
    /// the scheduler counts during an in-place resize. To make a pod like this one, take [`Self::stated_shape`].
    pub shape: Arc<PodShape>,
    /// During a resize: the shape for a scheduler that [counts it by totals](super::Version::counts_resizes_by_totals).
    pub shape_by_totals: Option<Arc<PodShape>>,
    /// Empty until the pod is bound.
    pub node: Str,
    /// The controlling owner.
    pub owner: Option<Arc<Owner>>,
    pub phase: Phase,
    pub ready: bool,
    /// Its `Ready` condition is false, and not merely absent.
    pub unready: bool,
    pub ailment: Option<Ailment>,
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

    /// Its shape, with its node's name in place of [`OWN_NODE`].
    pub fn stated_shape(&self) -> Arc<PodShape> {
        let mut shape = self.shape.clone();
        let terms = self.shape.spec.affinity.node_affinity.required.iter().flat_map(|it| &it.node_selector_terms);
        if terms.flat_map(|term| &term.match_fields).any(|field| field.values == [OWN_NODE]) {
            let required = &mut Arc::make_mut(&mut shape).spec_mut().affinity.node_affinity.required;
            let fields =
                required.iter_mut().flat_map(|it| &mut it.node_selector_terms).flat_map(|it| &mut it.match_fields);
            fields.filter(|field| field.values == [OWN_NODE]).for_each(|field| field.values = vec![self.node.clone()]);
        }
        shape
    }

    pub fn nominated_node(&self) -> Option<&Str> {
        self.waiting.as_ref().map(|waiting| &waiting.nominated_node).filter(|node| !node.is_empty())
    }
}
