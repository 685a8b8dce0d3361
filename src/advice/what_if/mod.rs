//! What if: the changes are made to a copy of the snapshot, and the pods that they displace are placed again, together.
//!
//! The same is done with no change at all, and only the difference is blamed on the changes.

mod additions;
mod budgets;
mod changed;
mod fates;
mod names;
mod pods;
mod provisioners;
mod remaking;
mod resolution;
mod restart;
mod summary;

use std::collections::BTreeSet;

pub use self::names::WhatIfError;
use self::{
    changed::{Changed, Tags},
    fates::Listing,
};
use super::cost::Bill;
use crate::{
    engine::{Cluster, judge, simulation::Simulations},
    model::{
        Affects, Change, Edit, Gap, GapCause, GroupId, Impact, ImpactVerdict, Kind, Message, NewNodes, ObjectRef,
        OpenQuestion, Planned, Str, Victim, Worded,
    },
};

/// The changes name groups, zones and nodes as the user wrote them. `cap` is for each list in the answer.
pub fn what_if(cluster: &Cluster, changes: &[Change], plans: &[Planned], cap: usize) -> Result<Impact, WhatIfError> {
    let (mut changes, mut conditions) = resolution::resolve(cluster, changes)?;
    let adds_group = changes.iter().any(|change| matches!(change.edit, Edit::Set(_)));
    let (planned, told) = additions::planned(cluster, plans)?;
    changes.splice(..0, planned);
    conditions.extend(told);
    let mut changed = Changed::new(cluster, &changes, Tags::FollowMarks);
    changed.assumptions.extend(
        adds_group
            .then(|| "A group that is added is a managed one, with all the tags that the autoscaler needs.".into()),
    );
    let (mut impact, _) = play(cluster, changed, cap);
    impact.summary = summary::of_impact(&impact, conditions);
    Ok(impact)
}

/// For changes that name their targets in full, and leave nothing to be assumed. Also gives the cluster once its pods have
/// settled. The impact has no summary and no cap.
pub(super) fn as_planned(cluster: &Cluster, changes: &[Change]) -> (Impact, Cluster) {
    play(cluster, Changed::new(cluster, changes, Tags::AsStated), usize::MAX)
}

fn play(cluster: &Cluster, changed: Changed, cap: usize) -> (Impact, Cluster) {
    let before = Simulations::place(cluster, Vec::new(), &[]);
    let after = Simulations::place(&changed.cluster, changed.new_daemons.clone(), &changed.awaited);
    let (was, is) = (&before.runs[0], &after.runs[0]);
    let mut victims = victims(&before, &after);

    let mut listing = Listing::new(cap);
    let tally = fates::judge(&changed, &before, &after, &victims, &mut listing);
    restart::judge(&changed, was, is, &mut listing);
    let mut budgets = budgets::in_the_way(cluster, &changed.pods.evicted, &tally.unreplaced);
    let (budget_count, blocking_budget_count) = (budgets.len(), budgets.iter().filter(|it| it.blocks).count());
    let victim_count = victims.len();
    budgets.truncate(cap);
    victims.truncate(cap);

    let (workloads, counts) = listing.finish();
    let mut impact = Impact {
        snapshot: cluster.info().clone(),
        verdict: ImpactVerdict::Safe,
        summary: Message::default(),
        removed_nodes: changed.removed.len(),
        drained_nodes: changed.drained.len(),
        marked_nodes: changed.marked.len(),
        displaced_pods: changed.pods.displaced.values().sum(),
        stranded_pods: tally.stranded_pods,
        orders_tried: after.runs.len(),
        workloads,
        counts,
        stuck_before: tally.stuck_before,
        victims,
        victim_count,
        new_nodes: beyond(&is.new_nodes, &was.new_nodes),
        cost: Bill::default()
            .with_new_nodes(&is.cluster, &is.new_nodes, 1.0)
            .with_new_nodes(cluster, &was.new_nodes, -1.0)
            .with_nodes(cluster, changed.removed.iter().map(|node| &**cluster.nodes.get(node)), -1.0)
            .total(cluster),
        budgets,
        budget_count,
        blocking_budget_count,
        gaps: gaps(cluster, &changed),
        assumptions: changed
            .assumptions
            .into_iter()
            .map(Message::from)
            .chain(judge::assumptions(cluster).iter().map(Worded::message))
            .collect(),
    };
    impact.gaps.extend(unlaunched(&is.cluster, &changed.awaited));
    impact.verdict = summary::verdict(&impact);
    (impact, is.cluster.clone())
}

/// A gap for each group that the changes launch nodes in, and that a quota keeps from getting them all.
fn unlaunched<'a>(after: &'a Cluster, awaited: &'a [GroupId]) -> impl Iterator<Item = Gap> + 'a {
    awaited.iter().filter_map(|id| {
        let (group, arrived) = (after.groups.get(id)?, after.growth.get(id).map_or(0, |it| it.arrived.len()));
        let gate = after.supply.refusal(group, &group.next.arriving.get(arrived)?.first()?.node)?;
        Some(Gap::decisive(group.reference(), GapCause::SizeNotReached(Box::new(gate))))
    })
}

/// Those of the order that has the most, and every bare pod that any order loses. Some would go with no change at all.
fn victims(before: &Simulations, after: &Simulations) -> Vec<Victim> {
    let anyway: BTreeSet<&ObjectRef> = before.runs.iter().flat_map(|it| &it.victims).map(|it| &it.pod).collect();
    let by_order = after.runs.iter().map(|it| it.victims.iter().filter(|victim| !anyway.contains(&victim.pod)));
    let most = by_order.clone().rev().max_by_key(|victims| victims.clone().count());
    let bare = by_order.flatten().filter(|victim| victim.workload == victim.pod);
    let mut seen = BTreeSet::new();
    most.into_iter().flatten().chain(bare).filter(|victim| seen.insert(&victim.pod)).cloned().collect()
}

/// Without the nodes that waiting pods would have brought anyway.
fn beyond(after: &[NewNodes], before: &[NewNodes]) -> Vec<NewNodes> {
    let less = |nodes: &NewNodes| {
        let anyway = before.iter().find(|it| it.group == nodes.group).map_or(0, |it| it.count);
        let count = nodes.count.saturating_sub(anyway);
        (count > 0).then(|| NewNodes { count, arriving: nodes.arriving.min(count), ..nodes.clone() })
    };
    let mut more: Vec<NewNodes> = after.iter().filter_map(less).collect();
    more.sort_by(|a, b| a.group.cmp(&b.group));
    more
}

/// A gap is decisive here if it could hide a pod that the changes displace, or a budget that is in their way.
fn gaps(cluster: &Cluster, changed: &Changed) -> Vec<Gap> {
    let is_touched = |name: &Str| {
        let sets = [&changed.removed, &changed.drained, &changed.marked];
        name.is_empty() || cluster.nodes.find(name).is_some_and(|node| sets.iter().any(|set| set.contains(node)))
    };
    let mut gaps = judge::gaps::of_snapshot(cluster);
    for gap in &mut gaps {
        gap.decisive = match (gap.subject.kind.known(), &gap.cause) {
            (Some(Kind::PodDisruptionBudget), _) => !changed.pods.evicted.is_empty(),
            // It could tie a pod to a label or taint that changes. Displaced pods have gaps of their own.
            (_, GapCause::Trimmed(field)) => field.affects == Affects::Scheduling && !changed.marked.is_empty(),
            (Some(Kind::Pod | Kind::Node), _) => {
                cluster.unreadable.iter().find(|it| it.object == gap.subject).is_none_or(|it| is_touched(&it.node))
            }
            _ => gap.decisive,
        };
    }
    if cluster.info().coverage(Kind::Pod).is_none() {
        let pods = ObjectRef::new(Kind::Pod, "", "");
        let gap = Gap::new(pods.clone(), GapCause::KindAbsent).leaving_open(OpenQuestion::PodsOnNodes, pods);
        gaps.push(Gap { decisive: true, ..gap });
    }
    gaps.extend(changed.gaps.iter().cloned());
    gaps
}
