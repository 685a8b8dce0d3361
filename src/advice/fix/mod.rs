//! The fix step. Blockers suggest remedies, which a search combines, and checks make proposals. Either is offered only
//! once it has worked on a copy of the snapshot. Advice that cannot be tried is kept apart.

mod advice;
mod apply;
mod consequences;
mod devices;
mod effects;
pub mod labels;
mod operators;
mod owners;
mod refusals;
mod remedies;
mod roots;
mod search;
mod shortage;
mod steps;
mod trial;
mod writing;

use std::cell::OnceCell;

pub use advice::{for_gate as advice_for_gate, is_pinned_to_fargate, to_correct};
pub use apply::apply;
pub use refusals::advice as advice_for_refusal;
pub use remedies::{narrowed, not_on_fargate, respellings, toleration_for};

use self::writing::{tried, written_out};
use super::{
    case::Case,
    chain::Chain,
    diagnosis::{Diagnosis, Proposal},
    problem::Problem,
};
use crate::{
    engine::{Cluster, judge::Judgement},
    model::{Cause, Change, ClusterRefusal, Finding, Fix, ObjectRef, Trial, WorkloadEdit},
};

#[derive(Default)]
pub struct Fixes {
    /// For the workload's verdict, best first.
    pub of_workload: Vec<Fix>,
    /// Each with its own fixes.
    pub findings: Vec<Finding>,
}

pub struct Fixer<'a> {
    cluster: &'a Cluster,
    case: Option<&'a Case<'a>>,
    chain: Option<&'a Chain>,
    /// The search is slow, and several findings may ask for its result, or none.
    searched: OnceCell<Vec<Fix>>,
}

impl<'a> Fixer<'a> {
    pub fn of_case(case: &'a Case<'a>, chain: Option<&'a Chain>) -> Self {
        Self { cluster: case.cluster, case: Some(case), chain, searched: OnceCell::new() }
    }

    /// For findings about groups, with no workload in mind.
    pub fn of_groups(cluster: &'a Cluster) -> Self {
        Self { cluster, case: None, chain: None, searched: OnceCell::new() }
    }

    /// A trial is judged by the model, so it proves nothing where the cluster has refused what the model allows.
    pub fn fix(&self, diagnoses: &[Diagnosis], refusal: Option<&ClusterRefusal>) -> Fixes {
        let of_workload = match refusal {
            Some(refusal) if self.chain.is_none() => {
                // A workload that is held up may have no room either.
                let is_stuck = self.case.is_some_and(|case| !case.outcome().verdict.is_good());
                let others = if is_stuck { self.workload_fixes() } else { &[] };
                let advice =
                    refusals::advice(self.cluster.info(), self.case.map_or("", |case| &case.id.namespace), refusal);
                [&[advice], others].concat()
            }
            _ => self.workload_fixes().to_vec(),
        };
        Fixes { of_workload, findings: diagnoses.iter().map(|diagnosis| self.finding(diagnosis)).collect() }
    }

    pub fn finding(&self, Diagnosis { finding, proposals }: &Diagnosis) -> Finding {
        let mut results = proposals.iter().map(|proposal| self.try_out(proposal, &finding.subject));
        Finding { fixes: results.find(|fixes| !fixes.is_empty()).unwrap_or_default(), ..finding.clone() }
    }

    fn try_out(&self, proposal: &Proposal, subject: &ObjectRef) -> Vec<Fix> {
        match proposal {
            Proposal::Changes(changes) | Proposal::GroupChanges { changes, .. } if changes.is_empty() => Vec::new(),
            Proposal::Changes(changes) => Vec::from_iter(self.case.and_then(|case| try_changes(case, changes.clone()))),
            Proposal::GroupChanges { changes, is_cured } => {
                Vec::from_iter(try_on_groups(self.cluster, changes.clone(), is_cured))
            }
            Proposal::WorkloadFixes => self.workload_fixes().to_vec(),
            Proposal::WorkloadFixesToSubject => {
                let changes_subject = |fix: &&Fix| fix.changes.iter().any(|change| change.target == *subject);
                self.workload_fixes().iter().filter(changes_subject).cloned().collect()
            }
            Proposal::Advice(advice) => vec![Fix::clone(advice)],
        }
    }

    fn workload_fixes(&self) -> &[Fix] {
        let search = |case: &Case| {
            let at_root = self.chain.and_then(|chain| roots::fix(&case.problem, chain));
            let mut others = case.trouble().map(|(judgement, _)| find(&case.problem, judgement)).unwrap_or_default();
            // Other advice would be about the symptom.
            others.retain(|fix| at_root.is_none() || fix.trial.is_some());
            at_root.into_iter().chain(others).collect()
        };
        self.searched.get_or_init(|| self.case.map(search).unwrap_or_default())
    }
}

/// The fixes for a workload that is not fine, best first. Advice that could not be tried comes last.
pub fn find(problem: &Problem, judgement: &Judgement) -> Vec<Fix> {
    let found = search::search(problem, judgement);
    let mut fixes: Vec<Fix> =
        found.into_iter().map(|(changes, attempt)| tried(problem, judgement, changes, &attempt)).collect();
    // Whatever its intent, a fix that harms another workload comes after those that do not.
    fixes.sort_by_key(|fix| fix.trial.as_ref().is_some_and(|trial| !trial.strands.is_empty()));
    // To ask for less makes a pod fit nearly anywhere, and should not hide that it lacks a node.
    let asks_for_less =
        |fix: &Fix| fix.changes.iter().any(|it| matches!(it.workload_edit(), Some(WorkloadEdit::SetRequest { .. })));
    let needs_advice = fixes.iter().all(asks_for_less);
    fixes.extend(advice::own_pool(problem.cluster, &judgement.outcome));
    if needs_advice {
        fixes.extend(advice::untried(problem, judgement));
    }
    if fixes.is_empty() {
        fixes.extend(advice::last_resort(judgement));
    }
    fixes
}

/// These changes as a fix, if the workload is fine with them.
fn try_changes(case: &Case, mut changes: Vec<Change>) -> Option<Fix> {
    let (problem, before) = (&case.problem, &case.judgement);
    let mut attempt = problem.attempt(&changes);
    // A change to a template starts a rollout, which may finish only if an old pod can go first.
    if attempt.judgement.outcome.blockers.iter().any(|blocker| matches!(blocker.cause, Cause::RolloutStuck { .. })) {
        changes.push(Change::new(&attempt.workload.id(), WorkloadEdit::AllowUnavailable));
        attempt = problem.attempt(&changes);
    }
    attempt.is_good().then(|| tried(problem, before, changes, &attempt))
}

/// Changes to groups as a fix, if `is_cured` holds for a copy of the cluster with them applied.
fn try_on_groups(cluster: &Cluster, changes: Vec<Change>, is_cured: impl FnOnce(&Cluster) -> bool) -> Option<Fix> {
    let after = apply(cluster, &changes);
    is_cured(&after).then(|| {
        let consequences = consequences::of(cluster, &changes);
        let trial = Trial { consequences, ..effects::on_others(cluster, &after, &changes, &ObjectRef::default()) };
        Fix { trial: Some(trial), ..written_out(cluster, None, changes) }
    })
}
