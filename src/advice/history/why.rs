//! Which change made a workload's verdict worse.

use super::{
    diff,
    trials::{Leads, Trials},
};
use crate::{
    advice::{error::QuestionError, lookup, subject, target::Target},
    engine::{
        Cluster,
        controllers::Mode,
        judge::{self, Detail, Subject},
    },
    model::{Controller, Inquiry, ObjectRef, Outcome, Proof, Track, Verdicts},
};

/// The top-level workload that a name means.
pub fn resolve(cluster: &Cluster, target: &Target) -> Result<ObjectRef, QuestionError> {
    let id = lookup::find(cluster, target)?;
    let top = match cluster.objects.workloads.get(&id) {
        Some(workload) if let Controller::Pod = workload.controller => None,
        Some(workload) => Some(diff::top_level(workload)),
        None => cluster.find_pod(&id).map(|entry| (*entry.workload).clone()),
    };
    Ok(top.unwrap_or(id))
}

/// `None` if the cluster does not have the workload, or it cannot be judged.
pub(super) fn outcome(cluster: &Cluster, id: &ObjectRef, track: Track) -> Option<Outcome> {
    let mode = if track == Track::Current { Mode::Current } else { Mode::Restart };
    let has_pods = |subject: &Subject| !matches!(subject, Subject::Pods(_, pods) if pods.is_empty());
    let subject = subject::stored(cluster, id).ok().filter(has_pods);
    Some(judge::judge(cluster, &subject?, mode, Detail::BRIEF).outcome)
}

pub fn verdicts(cluster: &Cluster, id: &ObjectRef) -> Option<Verdicts> {
    let verdict = |track| outcome(cluster, id, track).map(|outcome| outcome.verdict);
    Some(Verdicts { current: verdict(Track::Current)?, restart: verdict(Track::Restart)? })
}

/// `None` unless the verdict is worse in `after` than in `before`.
pub fn inquire(before: &Cluster, after: &Cluster, id: &ObjectRef, track: Track) -> Option<Inquiry> {
    let (was, is) = (outcome(before, id, track)?, outcome(after, id, track)?);
    if is.verdict <= was.verdict {
        return None;
    }
    let (trials, leads) = (Trials::new(before, after), Leads::new(id, &[]).following(Some(&was), &is));
    let mended = |undone: &Cluster| {
        let verdict = outcome(undone, id, track)?.verdict;
        (verdict <= was.verdict || verdict.is_good() && !is.verdict.is_good()).then_some(verdict)
    };
    let proof = |chosen: Vec<usize>| {
        let changes = chosen.iter().map(|at| trials.steps[*at].difference.clone()).collect();
        Some(Proof { changes, verdict: mended(&trials.undone(&chosen))? })
    };
    let proofs = trials.proofs(&leads, |undone| mended(undone).is_some()).into_iter().filter_map(proof).collect();
    let change_count = trials.steps.iter().filter(|step| step.depth.is_listed()).count();
    Some(Inquiry {
        before: before.info().clone(),
        after: after.info().clone(),
        effect: is.summary,
        proofs,
        change_count,
    })
}
