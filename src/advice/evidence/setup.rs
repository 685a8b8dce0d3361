//! Nodes that Karpenter launches and counts on, and that an add-on never makes fit for the pod.

use crate::{
    advice::case::Case,
    engine::Survey,
    model::{Blocker, Cause, ClusterRefusal, GroupKind, NodeClaim, TIME_TO_JOIN},
};

/// Until a node is initialised, Karpenter overlooks its startup taints and takes its promised devices as there.
pub fn unfinished(case: &Case) -> Option<ClusterRefusal> {
    case.outcome().new_nodes.iter().find(|it| it.group.kind == GroupKind::NodePool)?;
    let (cluster, cycle) = (case.cluster, case.judgement.described.as_ref()?);
    let now = cluster.info().kubernetes.as_ref()?.taken_at;
    let is_overdue =
        |claim: &&NodeClaim| claim.created.is_some_and(|created| now.duration_since(created) > TIME_TO_JOIN);
    let mut claims = cluster
        .groups
        .iter()
        .flat_map(|group| group.claims().iter().filter(is_overdue).map(move |claim| (group, claim)));
    claims.find_map(|(group, claim)| {
        let id = group.nodes.iter().find(|id| cluster.nodes.get(*id).provider_id == claim.node.provider_id)?;
        let is_overlooked = |blocker: &Blocker| match &blocker.cause {
            Cause::Taint(taint) => {
                taint.key == "node.kubernetes.io/not-ready"
                    || group.pool().is_some_and(|it| it.startup_taints.contains(taint))
            }
            Cause::Resource(it) => {
                it.allocatable == 0 && claim.node.allocatable.get(&it.resource).is_some_and(|it| !it.is_zero())
            }
            _ => false,
        };
        let (blockers, _) = Survey::new(&cycle.cluster, &cycle.filter).blockers(&[id].into_iter().collect());
        (!blockers.is_empty() && blockers.iter().all(is_overlooked))
            .then(|| ClusterRefusal::NodeUnfinished { node: cluster.node_name(id).clone() })
    })
}
