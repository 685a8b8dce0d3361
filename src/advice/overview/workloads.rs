//! Ranking needs only verdicts, so the blockers, which take most of the time, are left to the few that are shown.

use std::{cmp::Reverse, collections::BTreeSet};

use crate::{
    advice::{
        age, audit,
        case::{Case, Origin},
        chain::Chain,
        evidence, lookup,
        subject::{self, Unjudgeable},
    },
    engine::{
        Cluster,
        index::NodeId,
        judge::{Detail, Subject},
    },
    model::{
        Blocker, Cause, GroupFit, GroupVerdict, GrowthGate, Kind, ObjectRef, Outcome, Replicas, Standing, Verdict,
        View, WorkloadSummary, message,
    },
};

/// Every top-level workload, the worst first.
pub fn rank(cluster: &Cluster) -> Vec<Standing> {
    let waiting: BTreeSet<&ObjectRef> = cluster.waiting_pods().map(|entry| &*entry.workload).collect();
    let standing = |(workload, count): (ObjectRef, usize)| {
        let subject = subject::stored(cluster, &workload).ok();
        let detail = waiting.contains(&workload).then_some(Detail::BRIEF);
        let mut standing =
            Standing { workload, verdict: Verdict::Unknown, restart: None, is_stuck: false, alike: count - 1 };
        if let Some(([now, restart], is_stuck)) = subject.map(|subject| outcomes(cluster, &subject, detail)) {
            (standing.verdict, standing.is_stuck) = (now.verdict, is_stuck);
            standing.restart = (standing.workload.kind != Kind::Pod).then_some(restart.verdict);
        }
        standing
    };
    let mut all: Vec<Standing> = subject::top_level(cluster).into_iter().map(standing).collect();
    all.sort_by_cached_key(|it| {
        let trouble = [Some(it.verdict), it.restart].map(|verdict| verdict.filter(|verdict| !verdict.is_good()));
        (Reverse((it.is_stuck, trouble, it.verdict)), it.workload.namespace.clone(), it.workload.name.clone())
    });
    all
}

/// Those whose namespace and name hold the text, which may start with a kind. If none does, it is taken for a pod's name.
pub fn search<'a>(mut all: Vec<&'a Standing>, text: &str) -> Vec<&'a Standing> {
    let text = text.trim().to_lowercase();
    let holds = |it: &Standing, text: &str| {
        format!("{}/{}", it.workload.namespace, it.workload.name).to_lowercase().contains(text)
    };
    let of_kind = text.split_once('/').and_then(|(kind, rest)| Some((lookup::built_in_kind(kind)?, rest)));
    let is_named = |it: &&Standing| {
        holds(it, &text) || of_kind.is_some_and(|(kind, rest)| it.workload.kind == kind && holds(it, rest))
    };
    if all.iter().any(is_named) {
        all.retain(is_named);
    } else {
        let pod = text.rsplit('/').next().unwrap_or_default();
        all.retain(|it| pod.strip_prefix(it.workload.name.as_str()).is_some_and(|rest| rest.starts_with('-')));
        let longest = all.iter().map(|it| it.workload.name.len()).max();
        all.retain(|it| Some(it.workload.name.len()) == longest);
    }
    all
}

pub fn summary(cluster: &Cluster, standing: Standing) -> WorkloadSummary {
    let subject = match subject::stored(cluster, &standing.workload) {
        Ok(subject) => subject,
        Err(why) => {
            let why = match why {
                Unjudgeable::NoTemplate => "its pod template is not in the snapshot",
                Unjudgeable::TooManyReplicas => "it has too many replicas to be judged",
            };
            let summary = message!("It cannot be told, because {why}.");
            return WorkloadSummary { standing, summary, replicas: Replicas::default(), groups: Vec::new() };
        }
    };
    let ([Outcome { mut summary, replicas, groups, .. }, restart], _) =
        outcomes(cluster, &subject, Some(Detail::EVERY_GROUP));
    if standing.verdict.is_good() && standing.is_troubled() {
        summary.push(message!(" If it started afresh: {}", restart.summary));
    }
    let pods = cluster.pods_of(&standing.workload).filter(|entry| entry.pod.is_active());
    let hosts: Vec<NodeId> = pods.filter_map(|entry| entry.node).collect();
    let fit = |group: GroupVerdict| GroupFit {
        blocker: chief_blocker(&group).cloned(),
        pod_count: (cluster.groups.get(&group.id))
            .map_or(0, |it| hosts.iter().filter(|node| it.nodes.contains(**node)).count()),
        verdict: group.verdict,
        id: group.id,
    };
    WorkloadSummary { standing, summary, replicas, groups: groups.into_iter().map(fit).collect() }
}

/// Now and on a restart, and whether it is stuck.
fn outcomes(cluster: &Cluster, subject: &Subject, detail: Option<Detail>) -> ([Outcome; 2], bool) {
    let case = Case::judge(cluster, subject, Origin::Explain, detail);
    let refusal = evidence::refusal(&case);
    let chain = refusal.as_ref().and_then(|it| Chain::of(&case, Some(it)));
    let is_explained = chain.as_ref().is_some_and(|chain| !chain.is_guess);
    let is_stuck = audit::is_stuck(&case, refusal.clone(), chain.as_ref());
    let restart = case.restart.map(|restart| restart.outcome).unwrap_or_default();
    let both = [case.judgement.outcome.overruled(&case.id, refusal, is_explained), restart].map(|outcome| {
        let gaps = age::gaps(cluster.info(), outcome.verdict, &outcome.blockers);
        outcome.with_gaps(gaps)
    });
    (both, is_stuck)
}

/// Full nodes say little where something else would stop the pod anyway, or keeps a new node from coming.
fn chief_blocker(group: &GroupVerdict) -> Option<&Blocker> {
    let rank = |blocker: &&Blocker| match (blocker.view, &blocker.cause) {
        (_, Cause::Growth(GrowthGate::NoAutoscaler)) => 3,
        (View::Present, Cause::Resource(_)) => 2,
        (View::Present, _) if blocker.node_count < group.node_count => 2,
        (View::Present | View::RealNode, _) => 0,
        (View::BelievedNode | View::Growth, _) => 1,
    };
    group.blockers.iter().filter(|_| group.verdict == Verdict::Blocked).min_by_key(rank)
}
