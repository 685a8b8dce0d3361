//! Finds the changes between two snapshots that something rests on. A change is named only if undoing it in the later
//! snapshot, and judging again, mends that.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use rustc_hash::FxHashMap;

use super::diff::{self, Depth, Step};
use crate::{
    engine::Cluster,
    model::{Aspect, Cause, ObjectRef, Outcome, TermConflict},
};

/// Each trial indexes the cluster again, so trying changes one by one stops after this many pods in all.
const POD_BUDGET: usize = 1_000_000;
const FEWEST_SINGLE_TRIALS: usize = 4;
/// The latest trials are kept for the next subject, up to this many pods in all.
const PODS_KEPT: usize = 200_000;
const MOST_KEPT: usize = 32;
const MOST_PROOFS: usize = 3;
/// Past this, a set of changes is not narrowed further.
const MOST_NARROWED: usize = 5;

pub struct Trials<'a> {
    before: &'a Cluster,
    after: &'a Cluster,
    pub steps: Vec<Step>,
    pods: usize,
    latest: RefCell<VecDeque<(Vec<usize>, Rc<Cluster>)>>,
}

/// Where to look first.
#[derive(Default)]
pub struct Leads {
    pub subject: ObjectRef,
    pub suspects: Vec<ObjectRef>,
    /// The kinds whose absence decides the verdict.
    missing: Vec<ObjectRef>,
}

impl Leads {
    pub fn new(subject: &ObjectRef, others: &[ObjectRef]) -> Self {
        Self {
            subject: subject.clone(),
            suspects: [std::slice::from_ref(subject), others].concat(),
            missing: Vec::new(),
        }
    }

    /// What the two answers point at: the groups that the workload could use, and those in its way.
    pub fn following(mut self, was: Option<&Outcome>, is: &Outcome) -> Self {
        let used =
            was.iter().flat_map(|it| &it.groups).filter(|group| group.verdict.is_good()).chain(is.groups.first());
        let culprits =
            is.groups.iter().take(3).flat_map(|group| &group.blockers).flat_map(|blocker| match &blocker.cause {
                Cause::HostPort { holders: pods, .. }
                | Cause::PodAntiAffinity(TermConflict { pods, .. })
                | Cause::RepelledBy(TermConflict { pods, .. }) => pods.iter().map(|pod| pod.workload.clone()).collect(),
                Cause::Resource(shortfall) => shortfall.users.iter().map(|(user, _)| user.clone()).collect(),
                _ => Vec::new(),
            });
        self.suspects.extend(used.map(|group| group.id.reference()).chain(culprits));
        self.missing.extend(is.gaps.iter().filter(|gap| gap.decisive).map(|gap| gap.subject.clone()));
        self
    }
}

impl<'a> Trials<'a> {
    pub fn new(before: &'a Cluster, after: &'a Cluster) -> Self {
        let pods = after.stored_pods().count().max(1);
        Self { before, after, steps: diff::steps(before, after), pods, latest: RefCell::default() }
    }

    /// How many steps may be tried one by one.
    pub fn budget(&self) -> usize {
        (POD_BUDGET / self.pods).max(FEWEST_SINGLE_TRIALS)
    }

    /// The later snapshot, with the steps at these places undone.
    pub fn undone(&self, chosen: &[usize]) -> Rc<Cluster> {
        let mut latest = self.latest.borrow_mut();
        if let Some((_, cluster)) = latest.iter().find(|(own, _)| own == chosen) {
            return cluster.clone();
        }
        latest.truncate((PODS_KEPT / self.pods).min(MOST_KEPT));
        let steps = Vec::from_iter(chosen.iter().map(|at| &self.steps[*at]));
        let cluster = Rc::new(diff::undo(self.before, self.after, &steps));
        latest.push_front((chosen.to_vec(), cluster.clone()));
        cluster
    }

    /// Sets of steps, each of which is enough by itself.
    pub fn proofs(&self, leads: &Leads, is_mended: impl Fn(&Cluster) -> bool) -> Vec<Vec<usize>> {
        // Undoing a failed listing puts the whole earlier snapshot back, which mends anything. So it counts only if the
        // verdict rests on it, and then comes first: the objects that it hides look removed.
        let is_listing = |step: &Step| step.difference.aspect == Aspect::Coverage;
        let decides = |step: &Step| leads.missing.iter().any(|it| it.kind == step.difference.subject.kind);
        // Bringing back its own running pods would also mend anything, so that comes last.
        let own_pods = |step: &Step| step.depth == Depth::Churn && step.difference.subject == leads.subject;
        let tier = |step: &Step| (!is_listing(step), own_pods(step), step.depth);
        let mut ordered =
            Vec::from_iter(self.steps.iter().enumerate().filter(|(_, it)| !is_listing(it) || decides(it)));
        ordered.sort_by_key(|(_, step)| (tier(step), !leads.suspects.contains(&step.difference.subject)));

        let places = |chosen: &[usize]| {
            let mut chosen = chosen.to_vec();
            chosen.sort_unstable();
            Vec::from_iter(chosen.into_iter().map(|at| ordered[at].0))
        };
        let tried = RefCell::new(FxHashMap::default());
        let mends = |chosen: &[usize]| {
            *tried.borrow_mut().entry(places(chosen)).or_insert_with_key(|places| is_mended(&self.undone(places)))
        };
        let tiers = Vec::from_iter(ordered.iter().map(|(_, step)| tier(step)));
        search(&tiers, self.budget(), mends).iter().map(|chosen| places(chosen)).collect()
    }
}

/// Sets of steps that mend the verdict. Settings are suspected before capacity, and that before churn, since a
/// shallower change often undoes a deeper one's effect by the way: an old node that comes back lacks the new taint.
fn search<T: PartialEq>(tiers: &[T], mut trials: usize, mends: impl Fn(&[usize]) -> bool) -> Vec<Vec<usize>> {
    let mut start = 0;
    for tier in tiers.chunk_by(T::eq) {
        let (singles, end) = (start..start + tier.len().min(trials), start + tier.len());
        trials -= singles.len();
        let alone: Vec<_> = singles.map(|at| vec![at]).filter(|one| mends(one)).take(MOST_PROOFS).collect();
        if !alone.is_empty() {
            return alone;
        }
        if mends(&Vec::from_iter(0..end)) {
            return vec![narrow(end, &mends)];
        }
        start = end;
    }
    Vec::new()
}

/// A small set among the first `count` steps, which together mend. It prefers earlier ones, and what it gives has
/// been seen to mend even where undoing more makes things worse.
fn narrow(mut count: usize, mends: &impl Fn(&[usize]) -> bool) -> Vec<usize> {
    let mut needed = Vec::new();
    let with = |needed: &[usize], count: usize| (0..count).chain(needed.iter().rev().copied()).collect::<Vec<_>>();
    while count > 0 && needed.len() < MOST_NARROWED {
        if !needed.is_empty() && mends(&with(&needed, 0)) {
            return with(&needed, 0);
        }
        let mut too_few = 0;
        while count - too_few > 1 {
            let middle = too_few.midpoint(count);
            *if mends(&with(&needed, middle)) { &mut count } else { &mut too_few } = middle;
        }
        count -= 1;
        needed.push(count);
    }
    with(&needed, count)
}
