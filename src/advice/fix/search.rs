//! A best-first search for the cheapest sets of changes that leave no blocker.
//!
//! Each step takes a route's first blocker, which must go whatever else does, and branches on its remedies. A set is ranked by its cost so far and the
//! cheapest remedy of each blocker that is left, so a route that cannot be cleared is never tried.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{
    remedies::{self, Remedy},
    trial::Attempt,
};
use crate::{
    advice::{problem::Problem, routes::routes},
    engine::judge::Judgement,
    model::{Change, Edit, GapReason, GroupId, Outcome, Verdict, View, WorkloadEdit},
};

const MOST_FIXES: usize = 3;
const MOST_CHANGES: usize = 8;
/// Trials times nodes, and the bounds on the number of trials.
const BUDGET: usize = 100_000;
const TRIALS: (usize, usize) = (24, 120);
/// A fix that costs this much more than the best is not worth reading.
const SPREAD_OF_COSTS: u32 = 14;
const COST_OF_EVICTING: u32 = 4;

struct Candidate {
    changes: Vec<Change>,
    cost: u32,
    /// The group whose blockers it is clearing, once it has started on one.
    group: Option<GroupId>,
}

#[derive(Default)]
struct Queue {
    /// By estimate, then longest first, then in order of arrival.
    waiting: BTreeMap<(u32, usize, usize), Candidate>,
    seen: FxHashSet<(Vec<Change>, Option<GroupId>)>,
}

/// Best first. None of them can lose a change and still work.
pub fn search(problem: &Problem, judgement: &Judgement) -> Vec<(Vec<Change>, Attempt)> {
    let start = Attempt {
        world: problem.cluster.clone(),
        workload: problem.workload.clone(),
        id: problem.id.clone(),
        judgement: judgement.clone(),
        is_own: true,
    };
    let mut queue = Queue::default();
    let root = Candidate { changes: Vec::new(), cost: 0, group: None };
    queue.push(&root, remedies::recreation(problem), 0, None);
    queue.expand(problem, &root, &start);

    let mut found: Vec<(u32, Vec<Change>, Attempt)> = Vec::new();
    let mut unsure = None;
    for _ in 0..(BUDGET / problem.cluster.nodes.len().max(1)).clamp(TRIALS.0, TRIALS.1) {
        let Some((estimate, candidate)) = queue.pop(|it| found.iter().all(|(_, fix, _)| !is_covered(it, fix))) else {
            break;
        };
        if found.len() == MOST_FIXES || found.first().is_some_and(|(best, ..)| estimate > best + SPREAD_OF_COSTS) {
            break;
        }
        let attempt = problem.attempt_for(&candidate.changes, candidate.group.as_ref());
        if attempt.is_good() {
            let (changes, attempt) = minimal(problem, candidate.changes, attempt, Attempt::is_good);
            let cost = candidate.cost + if attempt.judgement.outcome.victims.is_empty() { 0 } else { COST_OF_EVICTING };
            if found.iter().all(|(_, other, _)| !is_covered(&changes, other)) {
                found.push((cost, changes, attempt));
            }
        } else if only_data_is_missing(&attempt) {
            if unsure.is_none() && !only_data_is_missing(&start) {
                unsure = Some((candidate.changes, attempt));
            }
        } else {
            queue.expand(problem, &candidate, &attempt);
        }
    }
    found.sort_by_key(|(cost, ..)| *cost);
    let unsure = unsure
        .filter(|_| found.is_empty())
        .map(|(changes, attempt)| minimal(problem, changes, attempt, only_data_is_missing));
    found.into_iter().map(|(_, changes, attempt)| (changes, attempt)).chain(unsure).collect()
}

/// Whether a set holds all of a known fix, or only varies it: the same edit to a like target, or another value
/// for the same selector.
fn is_covered(changes: &[Change], fix: &[Change]) -> bool {
    let is_like = |a: &Change, b: &Change| match (&a.edit, &b.edit) {
        (
            Edit::Workload(WorkloadEdit::ReplaceRequirement { old: x, new: Some(_) }),
            Edit::Workload(WorkloadEdit::ReplaceRequirement { old: y, new: Some(_) }),
        ) => x == y,
        (x, y) => a == b || a.target != b.target && a.target.kind == b.target.kind && x.is_same_action(y),
    };
    fix.iter().all(|known| changes.iter().any(|change| is_like(change, known) || change.overrides(known)))
}

/// Every replica has a place, and the verdict is unknown only for want of something that was not collected.
fn only_data_is_missing(attempt: &Attempt) -> bool {
    let Outcome { verdict, replicas, gaps, .. } = &attempt.judgement.outcome;
    attempt.is_own
        && *verdict == Verdict::Unknown
        && replicas.fit_min == replicas.wanted
        && gaps.iter().all(|gap| !gap.decisive || gap.reason() != GapReason::NotModelled)
}

fn minimal(
    problem: &Problem,
    mut changes: Vec<Change>,
    mut attempt: Attempt,
    works: fn(&Attempt) -> bool,
) -> (Vec<Change>, Attempt) {
    let mut at = 0;
    while at < changes.len() && changes.len() > 1 {
        let fewer: Vec<Change> = [&changes[..at], &changes[at + 1..]].concat();
        match problem.attempt(&fewer) {
            without if works(&without) => (changes, attempt, at) = (fewer, without, 0),
            _ => at += 1,
        }
    }
    (changes, attempt)
}

impl Queue {
    /// The cheapest candidate whose changes are still wanted, with its estimate. Those before it are dropped.
    fn pop(&mut self, is_wanted: impl Fn(&[Change]) -> bool) -> Option<(u32, Candidate)> {
        loop {
            let ((estimate, ..), candidate) = self.waiting.pop_first()?;
            if is_wanted(&candidate.changes) {
                return Some((estimate, candidate));
            }
        }
    }

    fn expand(&mut self, problem: &Problem, parent: &Candidate, attempt: &Attempt) {
        let routes = routes(&attempt.judgement, parent.group.as_ref());
        // All that is mended in another workload is a rollout that a change has left stuck.
        for (group, blockers) in routes.into_iter().take(if attempt.is_own { usize::MAX } else { 1 }) {
            let options: Vec<Vec<Remedy>> =
                blockers.iter().map(|blocker| remedies::of(problem, attempt, group, blocker)).collect();
            let cheapest: Option<Vec<u32>> =
                options.iter().map(|remedies| remedies.iter().map(|remedy| remedy.cost).min()).collect();
            let (Some(cheapest), Some(first)) = (cheapest, options.into_iter().next()) else { continue };
            let is_on_nodes = blockers.iter().any(|blocker| blocker.node_count > 0 || blocker.view != View::Present);
            // A DaemonSet needs every group cleared, not one.
            let group = group
                .filter(|_| is_on_nodes && attempt.judgement.outcome.daemon_coverage.is_none())
                .map(|group| &group.id);
            self.push(parent, first, cheapest[1..].iter().sum(), group.or(parent.group.as_ref()));
        }
    }

    fn push(&mut self, parent: &Candidate, remedies: Vec<Remedy>, cost_to_come: u32, group: Option<&GroupId>) {
        for Remedy { cost, changes: more } in remedies {
            let mut changes = parent.changes.clone();
            changes.retain(|earlier| !more.iter().any(|change| change.overrides(earlier)));
            // Moving a figure further is nearly free.
            let cost = parent.cost + if changes.len() < parent.changes.len() { 1 } else { cost };
            changes.extend(more);
            if changes.len() <= MOST_CHANGES && self.seen.insert((changes.clone(), group.cloned())) {
                let order = (cost + cost_to_come, MOST_CHANGES - changes.len(), self.seen.len());
                self.waiting.insert(order, Candidate { changes, cost, group: group.cloned() });
            }
        }
    }
}
