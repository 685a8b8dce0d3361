//! Explain: why does this workload run, or not, and could it start again?

use std::cmp::Reverse;

use super::{
    answer::Steps,
    case::{Case, Origin},
    error::QuestionError,
    lookup, release,
    subject::{self, check_size},
    target::Target,
};
use crate::{
    engine::{
        Cluster,
        controllers::{self, Mode},
        judge::{self, Detail, Subject},
    },
    model::{Answer, Controller, Gap, Intent, Kind, ObjectRef},
};

/// Judges a workload that exists.
pub fn explain(cluster: &Cluster, target: &Target, intent: &Intent, detail: Detail) -> Result<Answer, QuestionError> {
    let id = lookup::find(cluster, target)?;
    let subject = match subject(cluster, &id) {
        Ok(subject) => subject,
        Err(gap) => return Steps::unjudged(id, None, judge::unknown(cluster, *gap), Vec::new()).assemble(cluster),
    };
    if let Subject::Workload(workload) = &subject {
        check_size(cluster, workload, Mode::Current)?;
    }
    Steps::of(Case::judge(cluster, &subject, Origin::Explain, Some(detail)), intent).assemble(cluster)
}

/// The same, had it been scaled to this size.
pub fn explain_at_size(
    cluster: &Cluster,
    target: &Target,
    replicas: usize,
    intent: &Intent,
    detail: Detail,
) -> Result<Answer, QuestionError> {
    let workload = subject::resized(&*subject::scalable(cluster, &lookup::find(cluster, target)?)?, replicas);
    check_size(cluster, &workload, Mode::Current)?;
    let case = Case::judge(cluster, &Subject::Workload(workload.into()), Origin::Explain, Some(detail));
    Steps::of(case, intent).assemble(cluster)
}

/// The workloads that have a pod with no node, or that cannot make one. Those with the most pods waiting come first.
pub fn stuck(cluster: &Cluster, is_asked: impl Fn(&str) -> bool) -> Vec<ObjectRef> {
    let pending =
        |id: &ObjectRef| cluster.pods_of(id).filter(|it| it.pod.is_active() && it.pod.node.is_empty()).count();
    let is_stuck = |id: &ObjectRef| {
        // A CronJob has no pod between its runs.
        let lacks_pods = || {
            id.kind != Kind::CronJob
                && subject::stored(cluster, id).is_ok_and(|it| {
                    let outcome = judge::outcome(cluster, &it, Mode::Current);
                    outcome.replicas.running < outcome.replicas.wanted && !outcome.verdict.is_good()
                })
        };
        pending(id) > 0 || lacks_pods()
    };
    let mut all: Vec<ObjectRef> =
        subject::top_level(cluster).into_keys().filter(|id| is_asked(&id.namespace) && is_stuck(id)).collect();
    all.sort_by_cached_key(|id| Reverse(pending(id)));
    all
}

/// A pod stands for its workload, unless it is waiting for a reason that the workload's answer would not tell.
fn subject(cluster: &Cluster, id: &ObjectRef) -> Result<Subject, Box<Gap>> {
    let pod = cluster.find_pod(id);
    let top = pod.map_or(id, |pod| &pod.workload);
    let Some(workload) = cluster.objects.workloads.get(top) else {
        let pods: Vec<_> = pod.map_or_else(|| cluster.pods_of(top).map(|entry| entry.id).collect(), |pod| vec![pod.id]);
        return match cluster.unreadable.iter().find(|it| it.object == *id).filter(|_| pods.is_empty()) {
            Some(unreadable) => Err(Box::new(Gap { decisive: true, ..unreadable.gap() })),
            None => Ok(Subject::Pods(top.clone(), pods)),
        };
    };
    if let Some(pod) = pod.filter(|entry| entry.pod.node.is_empty() && entry.pod.is_active()) {
        let is_current = controllers::current_pods(cluster, workload).iter().any(|entry| entry.id == pod.id);
        let stands_alone = match workload.controller {
            Controller::DaemonSet { .. } => true,
            Controller::StatefulSet(ref set) => set.parallel && is_current,
            _ => !is_current,
        };
        if stands_alone {
            return Ok(Subject::Pods(top.clone(), vec![pod.id]));
        }
    }
    release::with_template(cluster, None, workload).map(Subject::Workload)
}
