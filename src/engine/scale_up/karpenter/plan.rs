//! One batch from end to end: the pods that Karpenter takes up, and the nodes that it launches for them.

use super::{
    claim::Claim,
    controller::Controller,
    ignored,
    launch::{PlannedNode, launch},
    solve::{Scope, Solution, solve},
    turns::Packed,
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{NodeId, PodEntry},
    },
    model::{GrowthGate, HOSTNAME_LABEL},
};

/// Pods are named by their places in the batch.
pub struct Plan {
    pub nodes: Vec<PlannedNode>,
    /// The pods that Karpenter expects to fit a node which is already there.
    pub on_existing: Vec<(usize, NodeId)>,
}

/// What each controller would launch for the pods, if anything.
pub fn plan<'a>(cluster: &'a Cluster, pods: &'a [&'a PodEntry]) -> impl Iterator<Item = Plan> + 'a {
    let controllers = [false, true].into_iter().map(|is_auto_mode| Controller::new(cluster, is_auto_mode));
    let working = controllers.filter(|it| it.pools().next().is_some() && it.holdup().is_none());
    working.map(|controller| of_controller(controller, pods)).filter(|plan| !plan.nodes.is_empty())
}

fn of_controller(controller: Controller, pods: &[&PodEntry]) -> Plan {
    let is_taken_up =
        |pod: &PodEntry| !ignored::is_not_ready(controller, pod) && ignored::reasons(controller, pod).is_empty();
    let (places, batch): (Vec<usize>, Vec<&PodEntry>) =
        pods.iter().copied().enumerate().filter(|(_, pod)| is_taken_up(pod)).unzip();
    let mut failing = Vec::new();
    let (mut nodes, on_nodes) = loop {
        let solution = solve(controller, Scope { failing: &failing, ..Scope::ALL }, &batch);
        let nodes: Vec<PlannedNode> = launches(&solution).into_iter().flatten().collect();
        let tried = solution.claims.iter().map(|packed| packed.claim.pool).find(|pool| !failing.contains(pool));
        let Some(pool) = tried.filter(|_| nodes.is_empty()) else { break (nodes, solution.on_nodes) };
        drop(solution);
        failing.push(pool);
    };
    nodes.iter_mut().flat_map(|node| &mut node.pods).for_each(|pod| *pod = places[*pod]);
    nodes.sort_by_key(|node| node.pods.first().copied());
    Plan { nodes, on_existing: on_nodes.iter().map(|(pod, node)| (places[*pod], *node)).collect() }
}

/// The node that each claim becomes, or why its launch fails.
pub fn launches(solution: &Solution) -> Vec<Result<PlannedNode, GrowthGate>> {
    // Replicas make many claims that are alike, and a launch takes some working out.
    let mut distinct: Vec<(&Claim, Result<PlannedNode, GrowthGate>)> = Vec::new();
    let mut launched = Vec::new();
    for Packed { claim, pods, .. } in &solution.claims {
        let at = distinct.iter().position(|(other, _)| are_alike(claim, other)).unwrap_or(distinct.len());
        if at == distinct.len() {
            let pool = &solution.pools[claim.pool];
            distinct.push((claim, launch(&solution.terms, pool.group, pool.spec, claim)));
        }
        launched.push(distinct[at].1.clone().map(|node| PlannedNode { pods: pods.clone(), ..node }));
    }
    launched
}

fn are_alike(one: &Claim, other: &Claim) -> bool {
    let mut labels = one.requirements.iter().zip(other.requirements.iter());
    (one.pool, &one.types, &one.reserved, &one.min_values)
        == (other.pool, &other.types, &other.reserved, &other.min_values)
        && one.requirements.iter().count() == other.requirements.iter().count()
        && labels.all(|(own, others)| own == others || own.0 == HOSTNAME_LABEL && others.0 == HOSTNAME_LABEL)
}
