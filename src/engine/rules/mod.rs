//! kube-scheduler's filters, one file each.
//!
//! A rule turns a pod into checks. A check is one thing that can keep the pod off a node: one taint, one label, one
//! resource. Work that depends only on the pod is done when the check is made.

mod cordon;
mod devices;
mod fargate;
mod fixed;
mod host_ports;
mod in_tree;
mod node_affinity;
mod node_info;
mod node_name;
mod pod_affinity;
mod predicate;
mod reason;
mod resources;
mod spread;
mod taints;
pub mod volume_binding;
mod volume_limits;
mod volume_restrictions;
mod volume_zone;

pub use node_affinity::selected_nodes;
pub use node_info::NodeInfo;
pub use pod_affinity::{namespaces_of, repelling};
pub use predicate::Predicate;
pub use reason::Reason;
pub use spread::with_label_keys;
pub use taints::tainted_nodes;

use std::sync::Arc;

use self::fixed::{Exclusions, PreFilterFailure};
use super::{
    cluster::Cluster,
    devices::Demand,
    index::{NodeId, NodeSet, PodEntry},
};

macro_rules! checks {
    ($($variant:ident($predicate:ty)),+ $(,)?) => {
        #[derive(Clone)]
        pub enum Check {
            $($variant($predicate),)+
        }

        impl Check {
            pub fn predicate(&self) -> &dyn Predicate {
                match self { $(Self::$variant(predicate) => predicate,)+ }
            }

            pub fn predicate_mut(&mut self) -> &mut dyn Predicate {
                match self { $(Self::$variant(predicate) => predicate,)+ }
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
    Affinity(pod_affinity::AffinityCheck),
    AntiAffinity(pod_affinity::AntiAffinityCheck),
    Repelled(pod_affinity::ExistingAntiAffinityCheck),
    Devices(devices::Devices),
);

/// What the rules make of one pod.
#[derive(Clone)]
pub struct PreFilterState {
    /// In the scheduler's order.
    pub checks: Vec<Check>,
    /// The scheduler reports the first.
    pub failures: Vec<PreFilterFailure>,
    /// The only nodes that the scheduler looks at, if node affinity names them.
    pub named_nodes: Option<NodeSet>,
    pub unbound_claims: volume_binding::Unbound,
    pub device_claims: Option<Arc<Demand>>,
}

/// The pod's checks from before the cluster gained a node, whose pods state no anti-affinity. They save counting the pods
/// of all the other nodes again.
#[derive(Clone, Copy)]
pub struct BeforeNode<'a> {
    pub checks: &'a [Check],
    pub node: NodeId,
}

pub fn prepare(
    cluster: &Cluster,
    pod: &PodEntry,
    nominated: &[&PodEntry],
    before: Option<BeforeNode>,
) -> PreFilterState {
    // A pod that names its node skips the scheduler. The kubelet repeats only some of the rules.
    let scheduled = pod.spec().node_name.is_empty();
    let (mut checks, mut excluded) = (Vec::new(), Exclusions::default());
    if scheduled {
        cordon::prepare(cluster, pod, &mut excluded);
    }
    node_name::prepare(cluster, pod, &mut excluded);
    taints::prepare(cluster, pod, &mut excluded);
    let named_nodes = node_affinity::prepare(cluster, pod, &mut excluded);
    checks.extend(excluded.checks.drain(..).map(Check::Fixed));
    checks.extend(host_ports::prepare(cluster, pod).map(Check::Port));
    checks.extend(resources::prepare(cluster, pod).map(Check::Resource));
    if scheduled {
        let (disks, claims) = volume_restrictions::prepare(cluster, pod);
        checks.extend(disks.into_iter().map(Check::Disk).chain(claims.into_iter().map(Check::Claim)));
        checks.extend(volume_limits::prepare(cluster, pod).map(Check::VolumeLimit));
    }
    let unbound_claims = volume_binding::prepare(cluster, pod, &mut excluded);
    volume_zone::prepare(cluster, pod, &mut excluded);
    checks.extend(excluded.checks.drain(..).map(Check::Fixed));
    if scheduled {
        checks.extend(spreads(cluster, pod, before));
        for (key_missing, affinity) in pod_affinity::affinity(cluster, pod) {
            checks.extend(key_missing.map(Check::Fixed));
            checks.push(Check::Affinity(affinity));
        }
        checks.extend(anti_affinities(cluster, pod, nominated, before));
    }
    let (device_claims, of_devices) = devices::prepare(cluster, pod, &mut excluded);
    checks.extend(of_devices.into_iter().map(Check::Devices));
    if fargate::is_claimed(pod) {
        checks.clear();
    }
    checks.extend(fargate::prepare(cluster, pod).map(Check::Fixed));
    PreFilterState { checks, failures: excluded.failures, named_nodes, unbound_claims, device_claims }
}

fn spreads(cluster: &Cluster, pod: &PodEntry, before: Option<BeforeNode>) -> Vec<Check> {
    let mut earlier = before.iter().flat_map(|it| it.checks).filter_map(|check| match check {
        Check::Spread(spread) => Some(spread),
        _ => None,
    });
    let mut checks = Vec::new();
    for (key_missing, mut spread) in spread::prepare(cluster, pod) {
        match earlier.next().zip(before) {
            Some((earlier, before)) => spread.count_on_from(earlier, cluster, before.node),
            None => spread.count_all(cluster),
        }
        checks.extend(key_missing.map(Check::Fixed).into_iter().chain([Check::Spread(spread)]));
    }
    checks
}

/// The pod's own, and then those of other pods.
fn anti_affinities(
    cluster: &Cluster,
    pod: &PodEntry,
    nominated: &[&PodEntry],
    before: Option<BeforeNode>,
) -> Vec<Check> {
    let Some(BeforeNode { checks, node }) = before else {
        let of_others = pod_affinity::existing_anti_affinity(cluster, pod, nominated).into_iter().map(Check::Repelled);
        return pod_affinity::anti_affinity(cluster, pod).map(Check::AntiAffinity).chain(of_others).collect();
    };
    let with_node = |check: &Check| match check {
        Check::AntiAffinity(own) => Some(Check::AntiAffinity(own.with_node(cluster, node))),
        Check::Repelled(of_others) => Some(Check::Repelled(of_others.with_node(cluster))),
        _ => None,
    };
    checks.iter().filter_map(with_node).collect()
}
