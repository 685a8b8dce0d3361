//! The DaemonSet pods that a new node would get before any other.

use crate::{
    engine::{
        cluster::Cluster,
        controllers::{self, Mode},
        index::{PodEntry, Profile},
    },
    model::{AddOn, Controller, Kind, Node, ObjectRef, PodSpec},
};

/// One pod of each DaemonSet, not pinned to a node. Where the DaemonSet itself was not collected, a live pod stands in.
pub fn of_cluster(cluster: &Cluster) -> Vec<PodEntry> {
    let sets = cluster
        .objects
        .workloads
        .values()
        .filter(|it| matches!(it.controller, Controller::DaemonSet { .. }) && !it.meta.deleting);
    let mut scratch = cluster.clone();
    let mut pods: Vec<PodEntry> =
        sets.filter_map(|set| controllers::reconcile_daemon_set(&mut scratch, set, Mode::Restart).pod).collect();
    let uncollected =
        cluster.pod_owners().filter(|id| id.kind == Kind::DaemonSet && !cluster.objects.workloads.contains_key(id));
    for live in uncollected.filter_map(|id| cluster.pods_of(id).next()) {
        let mut shape = live.shape().clone();
        shape.spec_mut().affinity.node_affinity.required = None;
        pods.push(PodEntry::new(live.pod.name.clone(), Profile::new(shape.into()), live.workload.clone()));
    }
    pods
}

pub fn landing<'a>(cluster: &'a Cluster, node: &'a Node) -> impl Iterator<Item = &'a PodEntry> {
    cluster.daemons.iter().filter(move |pod| pod.spec().selects_labels(&node.labels) && tolerates(pod.spec(), node))
}

fn tolerates(spec: &PodSpec, node: &Node) -> bool {
    spec.node_name.is_empty() && spec.tolerates(node)
}

/// Whether something would advertise the node's GPUs.
pub fn has_gpu_plugin(cluster: &Cluster, node: &Node) -> bool {
    let is_operator = |id: &ObjectRef| id.name.contains("gpu-operator");
    has_plugin(cluster, node, &AddOn::GPU_PLUGIN) || cluster.objects.workloads.keys().any(is_operator)
}

pub fn has_neuron_plugin(cluster: &Cluster, node: &Node) -> bool {
    has_plugin(cluster, node, &AddOn::NEURON_PLUGIN)
}

/// The plugin's selector is not tested, since the labels that it asks for are often added after boot. With no
/// DaemonSet in the snapshot, one is taken to be there.
fn has_plugin(cluster: &Cluster, node: &Node, plugin: &AddOn) -> bool {
    let is_plugin = |pod: &&PodEntry| plugin.is_run_by(&pod.workload.name, pod.spec());
    cluster.daemons.is_empty() && !cluster.info().is_collected(Kind::DaemonSet)
        || cluster.daemons.iter().filter(is_plugin).any(|pod| tolerates(pod.spec(), node))
}
