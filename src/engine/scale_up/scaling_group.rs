//! A scaling group's next node in both views, the nodes that are on their way, and what stops its launches.

use std::sync::Arc;

use super::{
    cluster_autoscaler::{belief, gates as autoscaler_gates, tags},
    gates::{exhausted, no_network},
    real,
    template::{register, register_with_daemons},
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{GroupEntry, NextNode, NodeTemplate},
    },
    model::{
        Cloud, GrowthGate, INSTANCE_TYPE_LABEL, Node, NodeGroup, ScalingGroup, ZONE_LABEL, is_refused_by_kubelet,
        time_to_join,
    },
};

/// No more nodes than this are counted on to arrive, whatever the desired size says.
const MOST_UNLAUNCHED: usize = 1000;

pub fn next_node(cluster: &mut Cluster, group: &GroupEntry, scaling: &ScalingGroup) -> NextNode {
    let autoscaler = autoscaler_gates::autoscaler_for(&cluster.objects.scalers, scaling).cloned().unwrap_or_default();
    let (builders, doubt) = real::possibilities(cluster, group, scaling, &autoscaler);
    let csi = group.nodes.iter().next().and_then(|node| cluster.nodes.csi(node).cloned());
    let real: Vec<_> =
        builders.into_iter().map(|builder| register_with_daemons(cluster, builder, csi.clone())).collect();

    let from_type = |launched| belief::synthetic(cluster, group, scaling, &autoscaler, launched);
    let built: Vec<_> = belief::first_types(cluster, scaling).filter_map(from_type).collect();
    let copies = belief::copies(cluster, group, &autoscaler, built.first());
    let built: Vec<_> = built.into_iter().map(|builder| register(cluster, builder, None)).collect();
    let copies: Vec<_> = copies.into_iter().map(|builder| register(cluster, builder, None)).collect();
    let synthetic = built.first().cloned();
    let believed = if copies.is_empty() { built } else { copies };

    let mut gates = launch_gates(&cluster.objects.cloud, group, scaling);
    let of_booting = [refused_label(cluster, group, scaling), no_network(cluster, group)];
    let never_joins = group.health.fails_to_join || of_booting.iter().any(Option::is_some);
    gates.extend(of_booting.into_iter().flatten());
    let of_autoscaler = autoscaler_gates::for_any_pod(cluster, group, scaling);
    // In backoff, the autoscaler has given up on the instances that it asked for.
    let is_launching = gates.is_empty() && !of_autoscaler.iter().any(|gate| matches!(gate, GrowthGate::Backoff { .. }));
    gates.extend(of_autoscaler);
    let mut arriving = if never_joins { Vec::new() } else { launched(cluster, group, scaling, &real) };
    if is_launching {
        arriving.extend(std::iter::repeat_n(real.clone(), group.unlaunched(group.nodes.len()).min(MOST_UNLAUNCHED)));
    }

    let taints = real.iter().flat_map(|template| template.node.taints.clone()).chain(tags::read(&scaling.tags).taints);
    let ignored_taints = taints.map(|taint| taint.key).filter(|key| autoscaler.ignores_taint(key)).collect();
    NextNode { real, believed, synthetic, arriving, gates, ignored_taints, doubt, ..NextNode::default() }
}

/// What would stop a launch whoever asked for it.
fn launch_gates(cloud: &Cloud, group: &NodeGroup, scaling: &ScalingGroup) -> Vec<GrowthGate> {
    let health = &group.health;
    let refused = group.origin.eksctl.as_ref().filter(|entry| !group.exists && entry.has_iam_conflict());
    let gates = [
        health.is_deleting.then_some(GrowthGate::Deleting),
        refused.map(|entry| GrowthGate::InvalidDeclaration { field: entry.custom_role_field.clone() }),
        scaling.suspended_processes.iter().any(|process| process == "Launch").then_some(GrowthGate::LaunchSuspended),
        scaling.outage(cloud),
        health.launch_failure.clone().map(|reason| GrowthGate::LaunchFailing { reason }),
        exhausted(cloud, &group.subnets),
        health.fails_to_join.then(|| GrowthGate::NeverJoined { instances: health.never_joined.clone() }),
    ];
    gates.into_iter().flatten().collect()
}

/// A node that has the label and the present user data shows that something else sets it.
fn refused_label(cluster: &Cluster, group: &GroupEntry, scaling: &ScalingGroup) -> Option<GrowthGate> {
    let is_disproved = |key: &str| cluster.nodes_of(group).any(|node| !node.is_outdated && node.label(key).is_some());
    let mut keys = scaling.launch.config.marks.labels.keys().filter(|_| group.exists);
    keys.find(|key| is_refused_by_kubelet(key) && !is_disproved(key))
        .map(|key| GrowthGate::LabelRefused { key: key.clone() })
}

/// The possibilities of each young node that is not ready yet, and of each instance that is not a node yet.
fn launched(
    cluster: &Cluster,
    group: &GroupEntry,
    scaling: &ScalingGroup,
    real: &[Arc<NodeTemplate>],
) -> Vec<Vec<Arc<NodeTemplate>>> {
    let like = |zone: Option<&str>, instance_type: Option<&str>| {
        let is_like = |template: &&Arc<NodeTemplate>| {
            template.node.label(ZONE_LABEL) == zone && template.node.label(INSTANCE_TYPE_LABEL) == instance_type
        };
        let alike: Vec<_> = real.iter().filter(is_like).cloned().collect();
        if alike.is_empty() { real.to_vec() } else { alike }
    };
    let now = cluster.info().kubernetes.as_ref().map(|half| half.taken_at);
    let patience = time_to_join(&cluster.objects.scalers, &scaling.name, &scaling.tags);
    let is_starting = |node: &&Node| {
        let is_young = now.zip(node.created).is_some_and(|(now, created)| now.duration_since(created) < patience);
        is_young && node.ready.is_some_and(|readiness| !readiness.ready)
    };
    let nodes = cluster.nodes_of(group).filter(is_starting);
    let nodes = nodes.map(|node| like(node.label(ZONE_LABEL), node.label(INSTANCE_TYPE_LABEL)));
    let instances = scaling.launching.iter().map(|instance| like(Some(&instance.zone), Some(&instance.instance_type)));
    nodes.chain(instances).collect()
}
