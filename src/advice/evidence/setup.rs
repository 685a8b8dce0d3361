//! Nodes that Karpenter launches and counts on, and that an add-on never makes fit for the pod.

use crate::{
    advice::case::Case,
    engine::Survey,
    model::{AddOn, Blocker, Cause, ClusterRefusal, NodeClaim, NodePool, TIME_TO_JOIN, Verdict},
};

pub fn refusal(case: &Case) -> Option<ClusterRefusal> {
    let outcome = Some(case.outcome()).filter(|it| it.verdict == Verdict::FitsAfterScaleUp)?;
    let mut pools = outcome.new_nodes.iter().filter_map(|it| case.cluster.groups.get(&it.group)?.pool());
    pools.clone().next()?;
    unfinished(case).or_else(|| pools.find_map(|pool| plugin_kept_off(case, pool)))
}

/// Until a node is initialised, Karpenter overlooks its startup taints and takes its promised devices as there.
fn unfinished(case: &Case) -> Option<ClusterRefusal> {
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

/// Bottlerocket, which Auto Mode runs too, has NVIDIA's plugin built in.
fn plugin_kept_off(case: &Case, pool: &NodePool) -> Option<ClusterRefusal> {
    let cluster = case.cluster;
    cluster
        .objects
        .scalers
        .node_class(pool)
        .filter(|class| class.ami_family != "bottlerocket" && !pool.is_auto_mode())?;
    case.pod()?.profile.requests.iter().find_map(|(resource, _)| {
        let add_on = AddOn::advertising(resource)?;
        let mut plugins = cluster.daemons.iter().filter(|it| add_on.is_run_by(&it.workload.name, it.spec())).peekable();
        plugins.peek()?;
        let is_kept_off = plugins
            .all(|it| pool.taints.iter().any(|taint| taint.repels() && !taint.is_tolerated_by(&it.spec().tolerations)));
        is_kept_off.then(|| ClusterRefusal::PluginKeptOff { pool: pool.meta.name.clone(), resource: resource.clone() })
    })
}
