//! `workload-unschedulable` and `workload-cannot-reschedule`: the verdicts themselves, as findings.

use crate::{
    advice::{
        case::{Case, Check},
        chain::{Chain, Root},
        diagnosis::{Diagnosis, Proposal},
        fix,
    },
    model::{ClusterRefusal, Controller, FindingCode, Job, Message, Severity, Verdict, message, words},
};

pub const CHECKS: &[Check] = &[cannot_restart];

fn cannot_restart(case: &Case) -> Option<Diagnosis> {
    let message =
        message!("{} runs now, but could not start again. {}", case.id, case.failing_restart()?.outcome.summary);
    Some(case.finding(FindingCode::WorkloadCannotReschedule, Severity::Warning, message))
}

/// Only for an audit, which has no verdicts of its own. `alike` is how many bare pods the workload stands for.
pub fn unschedulable(
    case: &Case,
    alike: usize,
    refusal: Option<ClusterRefusal>,
    chain: Option<&Chain>,
) -> Option<Diagnosis> {
    const CODE: FindingCode = FindingCode::WorkloadUnschedulable;
    let cause = chain.map(|chain| message!(" {}.", chain.cause().capitalised())).unwrap_or_default();
    if let Some(refusal) = refusal {
        let severity = match refusal {
            // Waiting is what these are for.
            ClusterRefusal::Suspended => Severity::Note,
            ClusterRefusal::Queued { .. } if !refusal.is_lasting() => Severity::Note,
            ClusterRefusal::Unschedulable { .. } => Severity::Error,
            _ if refusal.is_lasting() || chain.is_some_and(|chain| !chain.is_guess) => Severity::Error,
            _ => Severity::Warning,
        };
        let advice = fix::advice_for_refusal(case.cluster.info(), &case.id.namespace, &refusal);
        let diagnosis = Diagnosis::new(CODE, severity, &case.id, message!("{} is stuck: {refusal}.{}", case.id, cause));
        return Some(diagnosis.propose(Proposal::WorkloadFixes).propose(Proposal::Advice(advice.into())));
    }
    let is_suspended = matches!(case.problem.workload.controller, Controller::CronJob(Job { suspended: true, .. }));
    let scheduler_has_failed =
        case.pod().and_then(|it| it.pod.waiting.as_ref()).is_some_and(|it| !it.message.is_empty());
    let severity = match case.outcome().verdict {
        Verdict::Blocked | Verdict::Rejected if is_suspended => Severity::Note,
        Verdict::Blocked | Verdict::Rejected => Severity::Error,
        Verdict::Unknown if scheduler_has_failed => Severity::Warning,
        _ => return None,
    };
    let others = if alike > 1 {
        format!(" So are {} just like it.", words::count(alike - 1, "other pod"))
    } else {
        String::new()
    };
    // The summary has told of a cause that lies in the group.
    let is_deeper = chain.is_some_and(|chain| !matches!(chain.root, Root::Gate { .. }));
    let deeper = if is_deeper { cause } else { Message::default() };
    Some(case.finding(CODE, severity, message!("{} is stuck.{others} {}{}", case.id, case.outcome().summary, deeper)))
}
