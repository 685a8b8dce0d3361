//! How many replicas fit, over the orders in which the scheduler might place them.
//!
//! Mostly the order cannot matter, and one run is exact. Where it can, every order is tried within a budget, after a
//! sample that stands if the budget runs out.

use rustc_hash::FxHashSet;

use super::{
    Cluster,
    controllers::Plan,
    preemption,
    run::{Choice, Run},
};

/// Roughly the number of node visits that the sample, and then the search, may each spend.
const BUDGET: usize = 200_000;
/// What a step costs besides its nodes, in node visits.
const STEP_COST: usize = 40;
const MOST_SAMPLES: usize = 48;
/// The search recurses once for each pod.
const MOST_SEARCHED_PODS: usize = 64;

pub struct Range<'a> {
    /// A run that places the fewest.
    pub worst: Run<'a>,
    pub most: usize,
    pub sampled: bool,
}

pub fn explore<'a>(cluster: &Cluster, plan: &'a Plan) -> Range<'a> {
    let start = Run::new(cluster.clone(), plan);
    let mut first = start.clone();
    let matters = first.advance() && order_matters(&first, plan);
    let worst = first.finish(Choice::Spread);
    let mut range = Range { most: worst.placed(), worst, sampled: false };
    if matters {
        let steps = BUDGET / (cluster.nodes.len() + STEP_COST);
        let random = (0..(steps / plan.pods.len()).min(MOST_SAMPLES) as u64).map(Choice::Random);
        for choice in [Choice::Pack, Choice::Emptiest].into_iter().chain(random) {
            range.include(start.clone().finish(choice));
        }
        // The search varies the nodes, but not which of several different pods goes first.
        let is_searchable = plan.pods.len() <= MOST_SEARCHED_PODS.min(steps);
        let is_complete = is_searchable && range.search(start, plan, &mut FxHashSet::default(), steps);
        range.sampled = !is_complete || plan.varied && !plan.ordered;
    }
    range
}

fn order_matters(run: &Run, plan: &Plan) -> bool {
    let (Some(filter), Some(next)) = (run.filter(), run.queue.get(1)) else { return false };
    let couplings = filter.couplings(&plan.pods[*next]);
    // A spread count only rises as replicas are placed, unless pods also leave.
    let pods_leave = run.old_pods().next().is_some() || preemption::may_preempt(&run.cluster, &filter.pod);
    plan.varied || couplings > 1 || couplings == 1 && pods_leave
}

impl<'a> Range<'a> {
    fn include(&mut self, run: Run<'a>) {
        self.most = self.most.max(run.placed());
        if run.placed() < self.worst.placed() {
            self.worst = run;
        }
    }

    /// Returns false if it ran out of budget.
    fn search(&mut self, mut run: Run<'a>, plan: &Plan, seen: &mut FxHashSet<u64>, budget: usize) -> bool {
        loop {
            if !run.advance() || !order_matters(&run, plan) {
                self.include(run.finish(Choice::Spread));
                return true;
            }
            let options = run.options();
            if options.is_empty() {
                run.take(None);
                continue;
            }
            return options.into_iter().all(|option| {
                let key = run.fingerprint_after(option.node);
                !seen.insert(key) || {
                    let mut next = run.clone();
                    next.take(Some(option));
                    seen.len() <= budget && self.search(next, plan, seen, budget)
                }
            });
        }
    }
}
