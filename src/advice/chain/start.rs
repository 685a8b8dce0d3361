//! Where a chain starts: at the closest route that a provider explains, or at the cluster's own refusal.

use super::{
    admission, devices, down, growth, machines, nodes,
    step::{Provider, Scene, Step},
    volumes,
};
use crate::{
    advice::{case::Case, routes::routes},
    engine::{
        Survey,
        judge::{Judgement, Subject},
    },
    model::{Blocker, Cause, ClusterRefusal, Controller, PodSpec},
};

/// A setting is the cause only in the closest group. In any other it is most likely meant to keep such pods out.
const OF_CLOSEST: [&[Provider]; 6] = [
    &[devices::misspelt, on_node, machines::plugin],
    volumes::PROVIDERS,
    growth::FAULTS,
    growth::SETTINGS,
    admission::PROVIDERS,
    machines::PROVIDERS,
];
const OF_OTHERS: [&[Provider]; 2] = [&[devices::misspelt, on_node, machines::plugin], growth::FAULTS];

fn on_node(scene: Scene) -> Option<Step> {
    nodes::behind(scene.cluster, scene.node()?.1, &scene.blocker.cause)
}

pub fn at_blockers(subject: &Subject, judgement: &Judgement) -> Option<Step> {
    let (cycle, closest) = (judgement.described.as_ref()?, judgement.outcome.groups.first());
    let (cluster, pod) = (&cycle.cluster, &cycle.filter.pod);
    let stated: Option<&PodSpec> = match subject {
        Subject::Workload(workload) if workload.controller != Controller::Pod => Some(&workload.template.spec),
        _ => None,
    };
    let routes = routes(judgement, None);
    let explained = routes.iter().find_map(|&(verdict, ref blockers)| {
        let group = verdict.and_then(|verdict| cluster.groups.get(&verdict.id));
        let scenes = || blockers.iter().map(|blocker| Scene { cluster, pod, stated, group, verdict, blocker });
        let is_closest = verdict.is_none_or(|it| Some(&it.id) == closest.map(|it| &it.id));
        let providers = || if is_closest { &OF_CLOSEST[..] } else { &OF_OTHERS }.iter().copied().flatten();
        // A group that has one fault often has several gates.
        let is_told =
            |scene: Scene| matches!(scene.blocker.cause, Cause::Growth(_)) || providers().any(|it| it(scene).is_some());
        if scenes().all(is_told) {
            providers().find_map(|provider| scenes().find_map(provider))
        } else {
            // The fix for an add-on is tried together with whatever else the node needs.
            scenes().filter(|_| is_closest).filter_map(on_node).find(|step| !step.supplied.is_empty())
        }
    });
    let is_for_room = |it: &Blocker| match &it.cause {
        Cause::Resource(shortfall) => shortfall.requested <= shortfall.allocatable,
        cause => matches!(cause, Cause::Growth(_)),
    };
    let lacks_only_room =
        closest.is_some_and(|it| it.blockers.iter().all(is_for_room)) && judgement.outcome.blockers.is_empty();
    let of_pod = admission::older_than_profile(cluster, pod);
    of_pod.or(explained).or_else(|| match lacks_only_room {
        true => growth::karpenter_without_pools(cluster),
        false => routes.iter().find_map(|(_, blockers)| down::node(cluster, blockers)),
    })
}

pub fn at_refusal(case: &Case, refusal: &ClusterRefusal) -> Option<Step> {
    let cluster = case.cluster;
    match refusal {
        ClusterRefusal::VolumeTimedOut { claim, .. } => {
            volumes::unprovisioned(cluster, cluster.claim(&claim.namespace, &claim.name)?)
        }
        ClusterRefusal::ScaleUpDeclined { message } => {
            growth::unread_group(cluster, case.pod()?, &case.outcome().new_nodes, message)
        }
        ClusterRefusal::NodeUnfinished { node } => {
            let (cycle, id) = (case.judgement.described.as_ref()?, cluster.nodes.find(node)?);
            let (blockers, _) = Survey::new(&cycle.cluster, &cycle.filter).blockers(&[id].into_iter().collect());
            blockers.iter().find_map(|blocker| nodes::behind(cluster, cluster.nodes.get(id), &blocker.cause))
        }
        _ => None,
    }
}
