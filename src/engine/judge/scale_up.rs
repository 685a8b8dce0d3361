//! What a new node would do, for each group whose existing nodes cannot take the pod.

use super::{
    judgement::Detail,
    repeats::{CLOSEST_GROUPS, Repeats},
};
use crate::{
    engine::{
        run::SchedulingCycle,
        scale_up::{self, karpenter},
    },
    model::{Blocker, Cause, Fit, GroupKind, GroupVerdict, GrowthGate, PoolGate, Verdict, View},
};

/// The facts of both views are long, so only the closest groups carry them unless every node was asked for.
const GROUPS_WITH_FACTS: usize = 3;

/// `remaining` is how many pods like the cycle's need a place.
pub fn with_new_nodes(
    cycle: &SchedulingCycle,
    mut groups: Vec<GroupVerdict>,
    remaining: usize,
    detail: Detail,
) -> Vec<GroupVerdict> {
    let SchedulingCycle { cluster, filter } = cycle;
    let mut repeats = (!detail.every_group && groups.len() > CLOSEST_GROUPS).then(|| Repeats::new(cycle));
    for verdict in groups.iter_mut().filter(|group| group.verdict == Verdict::Blocked) {
        let Some(group) = cluster.groups.get(&verdict.id) else { continue };
        let repeat = repeats.as_mut().and_then(|repeats| Some((repeats.manner(group, verdict)?, repeats)));
        if repeat.as_ref().is_some_and(|(manner, repeats)| repeats.is_told_enough(manner)) {
            continue;
        }
        let Some(mut offer) = scale_up::offer(cluster, filter, group) else { continue };
        if let Some((manner, repeats)) = repeat {
            repeats.note(manner, &offer);
        }
        // Counting the nodes is slow, and a brief judgement needs the number only to fix a group that is too small.
        let is_read = detail.every_group || offer.verdict == Verdict::Blocked || remaining == 1;
        if is_read && remaining > 1 && group.pool().is_some() && offer.node.is_some() && offer.arriving.is_none() {
            karpenter::size(&mut offer.scale_up, cluster, group, &filter.pod, remaining);
        } else if is_read {
            offer.scale_up.nodes_needed = offer.nodes_needed(cycle, group, remaining);
        }
        if group.id.kind == GroupKind::FargateProfile {
            verdict.blockers.clear();
        }
        let is_news = |blocker: &&Blocker| !is_repeat(&blocker.cause, verdict, offer.scale_up.real);
        let new: Vec<Blocker> = offer.blockers.iter().filter(is_news).cloned().collect();
        verdict.new_node_blockers = offer.blockers;
        verdict.distance =
            if verdict.blockers.is_empty() { offer.distance } else { verdict.distance.min(offer.distance) };
        verdict.blockers.extend(new);
        verdict.verdict = offer.verdict;
        verdict.scale_up = Some(offer.scale_up);
    }
    for is_auto_mode in [false, true] {
        close_passed_over(cycle, &mut groups, is_auto_mode);
    }
    // A Fargate profile that does not claim the pod has nothing to say about it.
    groups.retain(|group| group.node_count > 0 || group.scale_up.is_some());
    GroupVerdict::sort(&mut groups);
    if !detail.all_nodes {
        for scale_up in groups.iter_mut().skip(GROUPS_WITH_FACTS).filter_map(|group| group.scale_up.as_mut()) {
            (scale_up.real_node, scale_up.believed_node) = Default::default();
        }
    }
    groups
}

/// Karpenter takes the first pool that it believes in. If that one's node is of no use, the others get no turn.
fn close_passed_over(
    SchedulingCycle { cluster, filter }: &SchedulingCycle,
    groups: &mut [GroupVerdict],
    is_auto_mode: bool,
) {
    let is_its = |it: &GroupVerdict| {
        cluster
            .groups
            .get(&it.id)
            .and_then(|group| group.pool())
            .is_some_and(|pool| pool.is_auto_mode() == is_auto_mode)
    };
    let would_launch = |it: &GroupVerdict| {
        it.verdict == Verdict::FitsAfterScaleUp
            && it.scale_up.as_ref().is_some_and(|it| it.nodes_arriving == 0)
            && is_its(it)
    };
    let is_blocked = |it: &GroupVerdict| it.verdict == Verdict::Blocked && is_its(it);
    if !groups.iter().any(would_launch) || !groups.iter().any(is_blocked) {
        return;
    }
    let first = karpenter::first_choice(cluster, &filter.pod, is_auto_mode);
    let Some((pool, distance)) =
        groups.iter().find(|it| Some(&it.id) == first && is_blocked(it)).map(|it| (it.id.name.clone(), it.distance))
    else {
        return;
    };
    let blocker =
        Blocker { view: View::Growth, ..Cause::Growth(GrowthGate::Pool(PoolGate::OtherPoolFirst { pool })).into() };
    for group in groups.iter_mut().filter(|group| would_launch(group)) {
        // The pool that is picked comes first, since that is where the fault is.
        (group.verdict, group.distance) = (Verdict::Blocked, distance + 1);
        group.blockers.push(blocker.clone());
        group.new_node_blockers.push(blocker.clone());
        group.scale_up.iter_mut().for_each(|scale_up| scale_up.may_grow = false);
    }
}

/// Whether what blocks a new node adds nothing to what is said of the group's existing ones.
fn is_repeat(new: &Cause, group: &GroupVerdict, real: Fit) -> bool {
    let of_every_node = group.blockers.iter().filter(|old| old.node_count == group.node_count);
    let mut alike = of_every_node.map(|old| &old.cause).filter(|old| old.is_like(new));
    match new {
        // A node that is full says nothing of an empty one, but one that is too small does.
        Cause::Resource(empty) => alike.any(|old| {
            matches!(old, Cause::Resource(it) if it.allocatable == empty.allocatable && it.requested > it.allocatable)
        }),
        // That the group cannot grow does not matter if a new node would not fit.
        Cause::Growth(GrowthGate::NoAutoscaler) => real == Fit::Never,
        _ => alike.next().is_some(),
    }
}
