//! How many replicas fit, over the orders in which they might be placed and a rollout's old pods deleted.
//!
//! Mostly the order cannot matter, and one run is exact. Where it can, every order is tried within a budget, after a
//! sample that stands if the budget runs out.

use rustc_hash::FxHashSet;

use super::{
    cluster::Cluster,
    controllers::Reconciliation,
    filter::Filter,
    preemption,
    run::{Choice, Run},
};

/// Roughly the number of node visits that the sample, and then the search, may each spend.
const BUDGET: usize = 200_000;
/// What a step costs besides its nodes, in node visits.
const STEP_COST: usize = 40;
const MOST_SAMPLES: usize = 48;
/// The search recurses once for each pod, new or old.
const MOST_SEARCHED_PODS: usize = 64;

pub struct Range<'a> {
    /// A run that places the fewest.
    pub worst: Run<'a>,
    pub most: usize,
    pub sampled: bool,
}

pub fn explore<'a>(cluster: &Cluster, work: &'a Reconciliation) -> Range<'a> {
    let start = Run::unstarted(cluster.clone(), work);
    let mut first = Run::new(cluster.clone(), work);
    let placement_matters = first.advance() && (order_matters(&first, work) || depends_on_old_pods(&start, work));
    let worst = first.finish(Choice::Spread);
    // Which old pod goes first cannot matter if none goes, if any makes the same room, or if the new ones fit beside all.
    let deletion_matters = || {
        work.rolling.is_some()
            && worst.old_pods().count() < work.retire.len()
            && !are_old_pods_alike(&start, work)
            && !start.clone().keeping_old_pods().finish(Choice::Spread).queue.is_empty()
    };
    let matters = placement_matters || deletion_matters();
    let mut range = Range { most: worst.placed(), worst, sampled: false };
    if matters {
        let steps = BUDGET / (cluster.nodes.len() + STEP_COST);
        let random = (0..(steps / work.pods.len()).min(MOST_SAMPLES) as u64).map(Choice::Random);
        for choice in [Choice::Pack, Choice::Emptiest].into_iter().chain(random) {
            range.include(start.clone().finish(choice));
        }
        // The search varies the nodes, but not which of several different pods goes first.
        let rolled = if work.rolling.is_some() { work.retire.len() } else { 0 };
        let is_searchable = work.pods.len().max(rolled) <= MOST_SEARCHED_PODS.min(steps);
        let is_complete = is_searchable && range.search(start, work, &mut FxHashSet::default(), steps);
        range.sampled = !is_complete || work.varied && !work.ordered;
    }
    range
}

/// Whether each old pod makes room for exactly one new one, whichever others have gone.
fn are_old_pods_alike(start: &Run, work: &Reconciliation) -> bool {
    let Some(new) = work.pods.first().filter(|_| !work.varied) else { return false };
    let (cluster, filter) = (&start.cluster, Filter::new(&start.cluster, new));
    !preemption::may_preempt(cluster, new) && start.old_pods().all(|id| filter.fills_place_of(cluster, cluster.pod(id)))
}

fn order_matters(run: &Run, work: &Reconciliation) -> bool {
    let (Some(filter), Some(next)) = (run.filter(), run.queue.get(1)) else { return false };
    let couplings = filter.couplings(&work.pods[*next]);
    // A spread count only rises as replicas are placed, unless pods also leave.
    let pods_leave = run.old_pods().next().is_some() || preemption::may_preempt(&run.cluster, &filter.pod);
    work.varied || couplings > 1 || pods_leave && (couplings == 1 || filter.pod.spec().depends_on_other_pods())
}

fn depends_on_old_pods(run: &Run, work: &Reconciliation) -> bool {
    let is_rolling = work.rolling.is_some() && run.old_pods().next().is_some();
    is_rolling && work.pods.first().is_some_and(|pod| pod.spec().depends_on_other_pods())
}

impl<'a> Range<'a> {
    fn include(&mut self, run: Run<'a>) {
        self.most = self.most.max(run.placed());
        if run.placed() < self.worst.placed() {
            self.worst = run;
        }
    }

    /// Returns false if it ran out of budget.
    fn search(&mut self, mut run: Run<'a>, work: &Reconciliation, seen: &mut FxHashSet<u64>, budget: usize) -> bool {
        loop {
            let (deletable, depends) = (run.deletable(), depends_on_old_pods(&run, work));
            if deletable == 1 && !depends {
                run.retire(0);
                continue;
            }
            let has_pod = run.advance();
            let places_matter = has_pod && (depends || order_matters(&run, work));
            let deletions_matter = work.rolling.is_some() && run.old_pods().next().is_some();
            if !has_pod && (deletable == 0 || run.queue.is_empty()) || !places_matter && !deletions_matter {
                self.include(run.finish(Choice::Spread));
                return true;
            }
            let mut options = if places_matter && (deletable == 0 || depends) { run.options() } else { Vec::new() };
            // A new pod can overtake an old one that is ending, but does not preempt for want of its room.
            options.retain(|option| deletable == 0 || option.victims.is_empty());
            if options.is_empty() && deletable == 0 {
                run.take_by(Choice::Spread);
                continue;
            }
            let after = |step: &dyn Fn(&mut Run<'a>)| {
                let mut next = run.clone();
                step(&mut next);
                next
            };
            let deletions = (0..deletable).map(|which| after(&|next| next.retire(which)));
            let placements = options.iter().map(|option| match option.victims.is_empty() {
                true => after(&|next| next.take(Some(option.clone()))),
                false => after(&|next| next.evict(option)),
            });
            return deletions.chain(placements).all(|next| {
                !seen.insert(next.fingerprint()) || seen.len() <= budget && self.search(next, work, seen, budget)
            });
        }
    }
}
