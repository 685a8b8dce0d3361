//! A route is one way into the cluster: an existing node, or a group's next node. To clear any one is enough.

use crate::{
    engine::{
        Survey,
        judge::{CLOSEST_GROUPS, Judgement},
    },
    model::{Blocker, Cause, GroupId, GroupVerdict, LabelMismatch, LabelSource, Str, View},
};

/// The closest node of a group may be the one that cannot be helped.
const NODES_PER_GROUP: usize = 3;

/// Its group, unless it is stopped before any node, and its blockers.
pub type Route<'a> = (Option<&'a GroupVerdict>, Vec<Blocker>);

/// Closest first. The first is that of a stuck rollout, and is empty if there is none.
pub fn routes<'a>(judgement: &'a Judgement, only: Option<&GroupId>) -> Vec<Route<'a>> {
    let Judgement { outcome, described, .. } = judgement;
    let (stuck, pod_wide): (Vec<Blocker>, Vec<Blocker>) =
        outcome.blockers.iter().cloned().partition(|it| matches!(it.cause, Cause::RolloutStuck { .. }));
    let mut routes = vec![(None, stuck)];
    let Some(cycle) = described.as_ref().filter(|_| pod_wide.is_empty()) else {
        routes.push((None, pod_wide));
        return routes;
    };
    let survey = Survey::new(&cycle.cluster, &cycle.filter);
    let on_node = |name: &Str| {
        let mut blockers = survey.blockers(&cycle.cluster.nodes.find(name).into_iter().collect()).0;
        // Nothing else about a Fargate node matters: the only cure is to keep off it.
        if blockers.iter().any(|blocker| matches!(blocker.cause, Cause::Fargate(_))) {
            blockers.retain(|blocker| matches!(blocker.cause, Cause::Fargate(_)));
        }
        one_alternative(blockers)
    };
    if let Some(node) = judgement.stuck_node {
        let group = cycle.cluster.groups.of(node).and_then(|group| outcome.groups.iter().find(|it| it.id == group.id));
        routes.push((group, on_node(cycle.cluster.node_name(node))));
        return routes;
    }
    for group in outcome.groups.iter().filter(|group| only.is_none_or(|only| group.id == *only)).take(CLOSEST_GROUPS) {
        let mut nodes: Vec<&Str> = Vec::new();
        for blocker in group.blockers.iter().filter(|blocker| blocker.view == View::Present) {
            if nodes.len() < NODES_PER_GROUP && !nodes.contains(&&blocker.node) {
                nodes.push(&blocker.node);
            }
        }
        routes.extend(nodes.into_iter().map(|node| (Some(group), on_node(node))));
        if group.scale_up.is_some() {
            routes.push((Some(group), one_alternative(group.new_node_blockers.clone())));
        }
    }
    routes
}

/// Node affinity terms are alternatives, so only the one with the fewest unmet requirements is kept.
fn one_alternative(mut blockers: Vec<Blocker>) -> Vec<Blocker> {
    let term = |blocker: &Blocker| match blocker.cause {
        Cause::Label(LabelMismatch { source: LabelSource::Affinity { term, .. }, .. })
        | Cause::UnusableTerm { term, .. } => Some(term),
        _ => None,
    };
    // A term that cannot be parsed is harder to mend than several unmet requirements.
    let unmet = |own: usize| {
        blockers
            .iter()
            .filter(|it| term(it) == Some(own))
            .map(|it| if matches!(it.cause, Cause::Label(_)) { 1 } else { 9 })
            .sum::<usize>()
    };
    let best = blockers.iter().filter_map(term).min_by_key(|own| unmet(*own));
    blockers.retain(|blocker| term(blocker).is_none_or(|own| Some(own) == best));
    blockers
}
