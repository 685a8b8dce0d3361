//! What some changes would do.

use jiff::Timestamp;

use super::{
    basic::{count, each, group_ref, object, same_names, sentences},
    blocker::blockers,
    growth,
    placement::{gaps, group, victim},
    snapshot::snapshot,
};
use crate::{
    model::{Affected, BudgetConflict, Destination, Fate, Impact, ImpactVerdict, Obstacles},
    service::Audience,
    v1,
};

pub fn impact(impact: Impact, now: Timestamp, to: &Audience) -> v1::Impact {
    let Impact {
        snapshot: info,
        verdict,
        summary,
        removed_nodes,
        drained_nodes,
        marked_nodes,
        displaced_pods,
        stranded_pods,
        orders_tried,
        workloads,
        counts,
        stuck_before,
        victims,
        victim_count,
        new_nodes,
        cost,
        budgets,
        budget_count,
        blocking_budget_count,
        gaps,
        assumptions,
    } = impact;
    v1::Impact {
        cluster: info.cluster.to_string(),
        snapshot: Some(snapshot(&info, now)),
        verdict: same_names!(verdict, ImpactVerdict: Strands, Unknown, Caution, Safe),
        summary: to.text(summary),
        workloads: workloads.into_iter().map(|it| affected(it, to)).collect(),
        fate_counts: counts
            .into_iter()
            .map(|(it, number)| v1::FateCount { fate: fate(it), count: count(number) })
            .collect(),
        stuck_before_count: count(stuck_before),
        removed_node_count: count(removed_nodes),
        drained_node_count: count(drained_nodes),
        modified_node_count: count(marked_nodes),
        displaced_pod_count: count(displaced_pods),
        stranded_pods_min: count(stranded_pods.0),
        stranded_pods_max: count(stranded_pods.1),
        orders_tried: count(orders_tried),
        new_nodes: new_nodes.into_iter().map(growth::new_nodes).collect(),
        victims: victims.into_iter().map(|it| victim(it, to)).collect(),
        cost: cost.map(growth::cost),
        victim_count: count(victim_count),
        budgets: budgets.into_iter().map(|it| budget(it, to)).collect(),
        budget_count: count(budget_count),
        blocking_budget_count: count(blocking_budget_count),
        gaps: self::gaps(gaps, to),
        assumptions: sentences(assumptions, to),
    }
}

const ELSEWHERE: &str = "It is in another namespace.";

fn fate(fate: Fate) -> i32 {
    same_names!(fate, Fate: Stranded, Lost, Unknown, CannotRestart, LeavesNodes, Moves, Helped)
}

fn affected(affected: Affected, to: &Audience) -> v1::AffectedWorkload {
    let Affected { workload, fate: outcome, summary, displaced, stranded, stuck_before, destinations, obstacles, gaps } =
        affected;
    let is_hidden = to.hides(&workload);
    let figures = v1::AffectedWorkload {
        workload: object(workload, to),
        fate: fate(outcome),
        displaced_pod_count: count(displaced),
        stranded_pods_min: count(stranded.0),
        stranded_pods_max: count(stranded.1),
        stuck_before_pod_count: count(stuck_before),
        ..Default::default()
    };
    if is_hidden {
        return v1::AffectedWorkload { summary: ELSEWHERE.into(), ..figures };
    }
    let Obstacles { summary: _, scheduler_message, blockers: early_blockers, groups } = obstacles;
    v1::AffectedWorkload {
        summary: to.text(summary),
        destinations: destinations.into_iter().map(destination).collect(),
        blockers: blockers(early_blockers, to),
        groups: groups.into_iter().map(|it| group(it, to)).collect(),
        scheduler_message,
        gaps: self::gaps(gaps, to),
        ..figures
    }
}

fn destination(Destination { group, pods, on_new_nodes, nodes }: Destination) -> v1::Destination {
    v1::Destination {
        group: group_ref(&group),
        pod_count: count(pods),
        on_new_nodes: count(on_new_nodes),
        nodes: each(nodes),
    }
}

fn budget(
    BudgetConflict { budget, allowed, evictions, unreplaced, blocks, message }: BudgetConflict,
    to: &Audience,
) -> v1::BudgetConflict {
    let [disruptions_allowed, eviction_count, unreplaced_count] = [allowed, evictions, unreplaced].map(count);
    let message = if to.hides(&budget) { ELSEWHERE.into() } else { message };
    v1::BudgetConflict {
        budget: object(budget, to),
        disruptions_allowed,
        eviction_count,
        unreplaced_count,
        blocks,
        message,
    }
}
