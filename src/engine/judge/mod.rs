//! A workload's verdict. Its controller and the scheduler are simulated with the snapshot as it is, and the outcome
//! stands unless something that the snapshot lacks could change it.

mod assumptions;
mod daemon;
pub mod gaps;
mod judgement;
mod repeats;
mod replicas;
mod rivals;
mod scale_up;
mod summary;

pub use assumptions::assumptions;
pub use judgement::{Detail, Judgement, Subject};
pub use repeats::CLOSEST_GROUPS;
pub use replicas::obstacles;

use std::sync::Arc;

use super::{
    admission::{self, validation},
    cluster::Cluster,
    controllers::{self, Mode},
    index::PodEntry,
};
use crate::model::{
    Blocker, Cause, Controller, Gap, Kind, Message, Outcome, Refusal, RefusalStep, Replicas, Verdict, Workload, cancel,
    message,
};

pub fn judge(cluster: &Cluster, subject: &Subject, mode: Mode, detail: Detail) -> Judgement {
    judge_in(cluster, subject, mode, Some(detail))
}

/// Like a brief [`judge`], but a good verdict comes without its groups and the scheduler's message, which take most of
/// the time.
pub fn judge_quickly(cluster: &Cluster, subject: &Subject, mode: Mode) -> Judgement {
    let judgement = judge_in(cluster, subject, mode, None);
    if judgement.outcome.verdict.is_good() { judgement } else { judge(cluster, subject, mode, Detail::BRIEF) }
}

pub fn is_good(cluster: &Cluster, subject: &Subject, mode: Mode) -> bool {
    outcome(cluster, subject, mode).verdict.is_good()
}

/// With no blockers, so that a verdict which is not good may be the wrong one of those.
pub fn outcome(cluster: &Cluster, subject: &Subject, mode: Mode) -> Outcome {
    judge_in(cluster, subject, mode, None).outcome
}

/// With no `detail`, no blockers are worked out. They can make a blocked verdict unknown, but never change a good one.
fn judge_in(cluster: &Cluster, subject: &Subject, mode: Mode, detail: Option<Detail>) -> Judgement {
    let simulated = simulate(cluster, subject, mode, detail);
    let fits_in = |other: &Cluster| simulate(other, subject, mode, None).outcome.verdict.is_good();
    let gaps = gaps::of_workload(cluster, &subject.id(), mode, &simulated, fits_in);
    let account = simulated.pod().filter(|_| simulated.creates_pods).and_then(|pod| assumptions::account(cluster, pod));
    let assumptions = simulated.assumptions.into_iter().chain(account).collect();
    Judgement { outcome: simulated.outcome.with_gaps(gaps), assumptions, ..simulated }
}

/// The outcome for a manifest that the API server would refuse as it stands.
pub fn rejected(cluster: &Cluster, wanted: usize, refusals: Vec<Refusal>) -> Outcome {
    let blockers: Vec<Blocker> = refusals.into_iter().map(|refusal| Cause::Refused(refusal).into()).collect();
    Outcome {
        verdict: Verdict::Rejected,
        summary: message!("The API server would refuse it: {}.", summary::causes(&blockers)),
        replicas: Replicas { wanted, ..Replicas::default() },
        node_count: cluster.existing().len(),
        blockers,
        ..Outcome::default()
    }
}

/// The outcome for a workload that cannot be judged at all.
pub fn unknown(cluster: &Cluster, gap: Gap) -> Outcome {
    Outcome {
        summary: gap.explain(&Message::default()),
        node_count: cluster.existing().len(),
        gaps: vec![gap],
        ..Outcome::default()
    }
}

/// Takes what is missing from the snapshot as not being there.
fn simulate(cluster: &Cluster, subject: &Subject, mode: Mode, detail: Option<Detail>) -> Judgement {
    cancel::checkpoint();
    let mut cluster = cluster.clone();
    let workload = match subject {
        Subject::Workload(workload) => workload,
        Subject::Pods(id, pods) => {
            let work = controllers::reconcile_stored(&mut cluster, pods, mode);
            return replicas::judge(&cluster, id, &work, detail);
        }
    };
    if mode == Mode::Apply {
        let mut stored = Workload::clone(workload);
        admission::drop_disabled_fields(&cluster, Arc::make_mut(&mut stored.template).spec_mut());
        let mut refusals = validation::workload(&stored);
        if let Some(existing) = cluster.objects.workloads.get(&workload.id()) {
            refusals.extend(validation::changes(existing, workload));
        }
        if !refusals.is_empty() {
            let outcome = rejected(&cluster, controllers::wanted(&cluster, workload, mode), refusals);
            return Judgement {
                outcome,
                assumptions: Vec::new(),
                after: cluster,
                described: None,
                stuck_node: None,
                creates_pods: false,
            };
        }
    }
    let reported = if mode == Mode::Current { reported_refusal(&cluster, workload) } else { None };
    if let Controller::DaemonSet { .. } = workload.controller {
        let mut work = controllers::reconcile_daemon_set(&mut cluster, workload, mode);
        if work.halt.is_empty() {
            work.halt.extend(reported);
        }
        return daemon::judge(cluster, workload, &work, detail.unwrap_or(Detail::BRIEF));
    }
    let mut work = controllers::reconcile(&mut cluster, workload, mode);
    if let Some(cause) = reported
        && work.halt.is_empty()
        && let Some(first_new) = work.pods.iter().position(|pod| pod.id == PodEntry::NEW)
    {
        work.halt_at(first_new, vec![cause]);
    }
    replicas::judge(&cluster, &workload.id(), &work, detail)
}

/// The controller's own word that it cannot create pods. It covers webhooks, which a snapshot cannot predict. Quotas and
/// service accounts that were collected are fresher than its last try.
fn reported_refusal(cluster: &Cluster, workload: &Workload) -> Option<Cause> {
    let id = workload.id();
    let newest_pod = controllers::own_pods(cluster, workload).iter().filter_map(|entry| entry.pod.created).max();
    let events = cluster
        .objects
        .events
        .iter()
        .filter(|it| it.about == id && it.reason == "FailedCreate" && it.last_seen >= newest_pod);
    let event = events.max_by_key(|event| event.last_seen).map(|event| &event.message);
    let message = Some(&workload.create_failure).filter(|message| !message.is_empty()).or(event)?;
    let is_quota = message.contains("exceeded quota") || message.contains("failed quota");
    let is_account = message.contains("error looking up service account");
    let is_known = |kind| cluster.info().is_collected(kind);
    if is_quota && is_known(Kind::ResourceQuota) || is_account && is_known(Kind::ServiceAccount) {
        return None;
    }
    let step = if is_quota { RefusalStep::Quota } else { RefusalStep::Reported };
    Some(Cause::Refused(Refusal {
        step,
        field: String::new(),
        by: None,
        message: format!("its controller reports: {message}"),
    }))
}
