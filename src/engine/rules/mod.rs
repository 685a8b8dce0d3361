//! kube-scheduler's filters, one file each.
//!
//! A rule turns a pod into checks. A check is one thing that can keep the pod off a node: one taint, one label, one
//! resource. Work that depends only on the pod is done when the check is made.

mod cordon;
mod fargate;
mod fixed;
mod host_ports;
mod in_tree;
mod node_affinity;
mod node_name;
mod pod_affinity;
mod reason;
mod resources;
mod site;
mod spread;
mod taints;
pub mod volume_binding;
mod volume_limits;
mod volume_restrictions;
mod volume_zone;

pub use node_affinity::selected_nodes;
pub use reason::Reason;
pub use site::Site;
pub use taints::tainted_nodes;

use super::{
    Cluster,
    index::{NodeId, NodeSet, PodEntry},
};
use crate::model::Cause;

/// What every check answers.
pub trait Test {
    fn blocks(&self, site: &Site) -> bool;

    /// Why the scheduler would say that it blocks.
    fn reason(&self, site: &Site) -> Reason;

    /// The evidence at a site that it blocks, which is one of the nodes in `among`.
    fn cause(&self, site: &Site, among: &NodeSet) -> Cause;

    /// Takes note that a pod came to its node (1) or left it (-1).
    fn note(&mut self, _pod: &PodEntry, _change: i32) {}

    /// Whether placing this pod on one node can change the answer for its twin on another.
    fn couples_nodes(&self, _pod: &PodEntry) -> bool {
        false
    }

    /// Among nodes that it blocks, the first of those that are nearest to passing.
    fn nearest(&self, among: &NodeSet) -> Option<NodeId> {
        among.iter().next()
    }

    /// The nodes that it blocks as they are.
    fn blocked(&self, cluster: &Cluster) -> NodeSet {
        NodeSet::from_fn(cluster.nodes.len(), |node| self.blocks(&Site::new(cluster, node)))
    }
}

macro_rules! checks {
    ($($variant:ident($test:ty)),+ $(,)?) => {
        #[derive(Clone)]
        pub enum Check {
            $($variant($test),)+
        }

        $(impl From<$test> for Check {
            fn from(test: $test) -> Self {
                Self::$variant(test)
            }
        })+

        impl Check {
            pub fn test(&self) -> &dyn Test {
                match self { $(Self::$variant(test) => test,)+ }
            }

            pub fn test_mut(&mut self) -> &mut dyn Test {
                match self { $(Self::$variant(test) => test,)+ }
            }
        }
    };
}

checks!(
    Fixed(fixed::Fixed),
    Port(host_ports::Port),
    Resource(resources::Resource),
    Disk(volume_restrictions::DiskInUse),
    Claim(volume_restrictions::ClaimInUse),
    VolumeLimit(volume_limits::VolumeLimit),
    Spread(spread::Spread),
    Affinity(pod_affinity::Attraction),
    AntiAffinity(pod_affinity::Aversion),
    Repelled(pod_affinity::Repulsion),
);

/// A refusal of the pod as a whole, before any node is looked at.
#[derive(Clone)]
pub struct PodWide {
    /// None where the checks on each node already tell the cause.
    pub cause: Option<Cause>,
    /// In the scheduler's words.
    pub message: String,
}

/// What the rules make of one pod.
#[derive(Clone, Default)]
pub struct Prepared {
    /// In the scheduler's order.
    pub checks: Vec<Check>,
    /// The scheduler reports the first.
    pub refusals: Vec<PodWide>,
    /// The only nodes that the scheduler looks at, if node affinity names them.
    pub named_nodes: Option<NodeSet>,
    pub unbound_claims: volume_binding::Unbound,
}

impl Prepared {
    fn add(&mut self, check: impl Into<Check>) {
        self.checks.push(check.into());
    }
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, nominated: &[&PodEntry]) -> Prepared {
    // A pod that names its node skips the scheduler. The kubelet repeats only some of the rules.
    let scheduled = pod.spec().node_name.is_empty();
    let mut prepared = Prepared::default();
    let out = &mut prepared;
    if scheduled {
        cordon::prepare(cluster, pod, out);
    }
    node_name::prepare(cluster, pod, out);
    taints::prepare(cluster, pod, out);
    node_affinity::prepare(cluster, pod, out);
    host_ports::prepare(cluster, pod, out);
    resources::prepare(cluster, pod, out);
    if scheduled {
        volume_restrictions::prepare(cluster, pod, out);
        volume_limits::prepare(cluster, pod, out);
    }
    volume_binding::prepare(cluster, pod, out);
    volume_zone::prepare(cluster, pod, out);
    if scheduled {
        spread::prepare(cluster, pod, out);
        pod_affinity::prepare(cluster, pod, nominated, out);
    }
    fargate::prepare(cluster, pod, out);
    prepared
}
