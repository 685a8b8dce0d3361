//! A NodePool's claims that are on their way, and the gates that hold for any pod.

use crate::{
    engine::{
        cluster::Cluster,
        index::{GroupEntry, NextNode, TemplateBuilder},
        scale_up::{
            gates::{downtime, no_network},
            template::register_with_daemons,
        },
    },
    model::{FactSource, GrowthGate, Karpenter, NodeClaim, NodePool, TIME_TO_JOIN},
};

pub fn next_node(cluster: &mut Cluster, group: &GroupEntry, pool: &NodePool, claims: &[NodeClaim]) -> NextNode {
    let now = cluster.info().kubernetes.as_ref().map(|half| half.taken_at);
    let is_young = |claim: &NodeClaim| {
        now.zip(claim.created).is_none_or(|(now, created)| now.duration_since(created) < TIME_TO_JOIN)
    };
    let mut arriving = Vec::new();
    for claim in claims.iter().filter(|claim| is_young(claim) && !claim.node.allocatable.is_empty()) {
        let mut builder = TemplateBuilder::default();
        builder.labels(&claim.node.labels, FactSource::NodePool);
        builder.taints(&claim.node.taints, FactSource::NodePool);
        builder.allocatable(&claim.node.allocatable, FactSource::NodePool);
        arriving.push(vec![register_with_daemons(cluster, builder, None)]);
    }

    let (scalers, class) = (&cluster.objects.scalers, &pool.node_class);
    let class_fault = scalers.node_class(pool).and_then(|class| class.not_ready.as_ref());
    let controller = scalers.karpenter.as_ref().filter(|_| !pool.is_auto_mode());
    let gates = [
        controller.and_then(|karpenter| outage(cluster, karpenter)),
        group.health.is_deleting.then_some(GrowthGate::Deleting),
        pool.not_ready.clone().map(|reason| GrowthGate::PoolNotReady {
            reason: class_fault.map_or(reason, |fault| format!("{} {}: {fault}", class.kind, class.name).into()),
        }),
        no_network(cluster, group).filter(|_| !pool.is_auto_mode()),
        pool.is_static.then_some(GrowthGate::PoolStatic),
        group.health.launch_failure.clone().map(|reason| GrowthGate::LaunchFailing { reason }),
    ];
    NextNode { arriving, gates: gates.into_iter().flatten().collect(), ..NextNode::default() }
}

/// Why Karpenter launches nothing at all.
pub fn outage(cluster: &Cluster, karpenter: &Karpenter) -> Option<GrowthGate> {
    let scaled_down =
        || GrowthGate::AutoscalerDown { workload: karpenter.workload.clone(), why: "has no replicas".into() };
    karpenter.has_no_replicas.then(scaled_down).or_else(|| downtime(cluster, &karpenter.workload))
}
