//! What can keep any sort of group from growing.

use jiff::SignedDuration;

use crate::{
    engine::{
        cluster::Cluster,
        index::{GroupEntry, PodEntry},
    },
    model::{Cloud, GrowthGate, Node, ObjectRef, Pod, Str},
};

/// A pod that is younger than this may be unready only because it is starting.
const TIME_TO_START: SignedDuration = SignedDuration::from_mins(5);

/// Why a controller that adds nodes is not doing its job, if the snapshot shows that.
pub fn downtime(cluster: &Cluster, workload: &ObjectRef) -> Option<GrowthGate> {
    let pods: Vec<&PodEntry> = cluster.pods_of(workload).filter(|entry| entry.pod.is_active()).collect();
    let is_failing = |pod: &Pod| {
        pod.unready && pod.created.is_some_and(|time| cluster.info().taken_at().duration_since(time) > TIME_TO_START)
    };
    let why = if pods.is_empty() {
        return None;
    } else if pods.iter().all(|entry| entry.pod.node.is_empty()) {
        "has no pod on a node itself"
    } else if pods.iter().all(|entry| entry.pod.node.is_empty() || is_failing(&entry.pod)) {
        "has no pod that is ready"
    } else {
        return None;
    };
    Some(GrowthGate::AutoscalerDown { workload: workload.clone(), why: why.into() })
}

/// The gate for a group none of whose subnets, outside lost zones, has a free address.
pub fn exhausted(cloud: &Cloud, subnets: &[Str]) -> Option<GrowthGate> {
    let subnets: Vec<Str> = subnets.iter().filter(|id| !cloud.is_subnet_lost(id)).cloned().collect();
    (!subnets.is_empty() && subnets.iter().all(|id| cloud.is_subnet_full(id)))
        .then_some(GrowthGate::SubnetsExhausted { subnets })
}

/// The gate for a group whose nodes have all had time to get a network, and have none. An empty group goes by the
/// cluster's other nodes.
pub fn no_network(cluster: &Cluster, group: &GroupEntry) -> Option<GrowthGate> {
    let alike = if group.nodes.is_empty() { cluster.existing() } else { group.nodes.clone() };
    let nodes = || alike.iter().map(|id| &**cluster.nodes.get(id));
    let needs_plugin = |node: &&Node| !node.is_fargate() && !node.is_auto_mode();
    let is_old =
        |node: &Node| node.created.is_none_or(|time| cluster.info().taken_at().duration_since(time) > TIME_TO_START);
    (nodes().filter(needs_plugin).all(Node::lacks_network) && nodes().any(|node| node.lacks_network() && is_old(node)))
        .then_some(GrowthGate::NoNetwork)
}
