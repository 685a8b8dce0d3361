//! `rollout-deadlock`: a new pod needs what an old one holds, and the old one stays until the new one is ready.

use crate::{
    advice::{
        case::{Case, Check},
        diagnosis::Diagnosis,
    },
    engine::{controllers::Mode, judge},
    model::{Cause, FindingCode, Kind, Outcome, Severity, Verdict, WorkloadEdit, message},
};

pub const CHECKS: &[Check] = &[deadlock];

const CODE: FindingCode = FindingCode::RolloutDeadlock;

fn deadlock(case: &Case) -> Option<Diagnosis> {
    if let Some((judgement, severity)) = case.trouble() {
        let cause = stuck_rollout(&judgement.outcome)?;
        return Some(case.finding(CODE, severity, message!("For {}, {}.", case.id, cause)));
    }
    let Outcome { replicas, fitting_node_count, .. } = case.outcome();
    let rolls = matches!(case.id.kind.known(), Some(Kind::Deployment | Kind::Rollout)) && replicas.wanted > 0;
    // Where one more pod fits, a rollout has the room that it needs.
    if !case.is_audit() || !rolls || *fitting_node_count > 0 {
        return None;
    }
    let next = judge::judge_quickly(case.cluster, &case.problem.subject, Mode::Apply).outcome;
    let message = message!("The next rollout of {} will not finish. {}", case.id, next.summary);
    let sticks = next.verdict == Verdict::Blocked && stuck_rollout(&next).is_some();
    sticks.then(|| case.finding_with_edits(CODE, Severity::Warning, message, vec![WorkloadEdit::AllowUnavailable]))
}

fn stuck_rollout(outcome: &Outcome) -> Option<&Cause> {
    outcome.blockers.iter().map(|blocker| &blocker.cause).find(|cause| matches!(cause, Cause::RolloutStuck { .. }))
}
