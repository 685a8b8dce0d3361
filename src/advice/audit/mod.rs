//! Audit: trouble that can be found before a pod is stuck. The same checks give a placement its findings.

mod groups;
mod ignore;
mod in_the_way;
mod workloads;

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;

use super::{
    case::{Case, Origin},
    chain::Chain,
    cores::Cores,
    diagnosis::Diagnosis,
    evidence,
    fix::Fixer,
    subject::{self, Unjudgeable},
};
use crate::{
    engine::{
        Cluster,
        index::GroupEntry,
        judge::{self, Detail},
    },
    model::{
        Audit, ClusterRefusal, Finding, FindingCode, Gap, GapCause, GapReason, Kind, ObjectRef, Outcome, Severity,
        SnapshotHalf, SnapshotInfo, Verdict,
    },
};

/// Which findings to report. An empty list lets all through.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub codes: Vec<FindingCode>,
    pub least_severity: Option<Severity>,
    /// Findings about groups have no namespace, and are left out by any.
    pub namespaces: Vec<String>,
}

/// The findings that bear on one workload: its own, and those of the groups that stand in its way.
pub(super) fn diagnose(case: &Case) -> Vec<Diagnosis> {
    workloads::diagnose(case).into_iter().chain(in_the_way::diagnose(case)).collect()
}

pub fn audit(cluster: &Cluster, scope: &Scope) -> Audit {
    audit_on(Cores::All, cluster, scope, |_, _, _| {})
}

/// Leaves the other cores to the questions that somebody waits for.
pub fn audit_in_background(cluster: &Cluster, scope: &Scope) -> Audit {
    audit_on(Cores::One, cluster, scope, |_, _, _| {})
}

/// Like [`audit_in_background`], but also tells of each workload that it judges: its outcome, and its verdict on a
/// restart. The outcome has its groups if a pod is waiting or the verdict is not good.
pub fn audit_and_tell(
    cluster: &Cluster,
    scope: &Scope,
    tell: impl FnMut(&ObjectRef, &Outcome, Verdict) + Send,
) -> Audit {
    let tell = Mutex::new(tell);
    audit_on(Cores::One, cluster, scope, |id, outcome, restart| tell.lock()(id, outcome, restart))
}

fn audit_on(
    cores: Cores,
    cluster: &Cluster,
    scope: &Scope,
    tell: impl Fn(&ObjectRef, &Outcome, Verdict) + Sync,
) -> Audit {
    let with_fixes = |fixer: &Fixer, diagnoses: Vec<Diagnosis>| -> Vec<Finding> {
        diagnoses.iter().filter(|it| scope.includes(&it.finding)).map(|it| fixer.finding(it)).collect()
    };
    let needs = Arc::new(groups::Needs::of_cluster(cluster));
    let of_group =
        |group: &&GroupEntry| with_fixes(&Fixer::of_groups(cluster), groups::diagnose(cluster, group, &needs));
    let mut found: Vec<Finding> =
        cores.map(&Vec::from_iter(cluster.groups.iter()), of_group).into_iter().flatten().collect();

    let waiting: BTreeSet<&ObjectRef> = cluster.waiting_pods().map(|entry| &*entry.workload).collect();
    let workloads = Vec::from_iter(subject::top_level(cluster));
    let judged = cores.map(&workloads, |(id, alike)| {
        let subject = subject::stored(cluster, id)?;
        let case = Case::judge(cluster, &subject, Origin::Audit, waiting.contains(id).then_some(Detail::BRIEF));
        tell(id, case.outcome(), case.restart.as_ref().map_or(Verdict::Unknown, |it| it.outcome.verdict));
        let refusal = evidence::refusal(&case);
        let chain = Chain::of(&case, refusal.as_ref());
        let stuck = workloads::unschedulable(&case, *alike, refusal, chain.as_ref());
        let diagnoses = stuck.into_iter().chain(diagnose(&case)).collect();
        Ok((with_fixes(&Fixer::of_case(&case, chain.as_ref()), diagnoses), trimmed_that_decide(&case)))
    });

    let of_snapshot =
        judge::gaps::of_snapshot(cluster).into_iter().map(|gap| Gap { decisive: hides_findings(&gap), ..gap });
    let mut gaps: Vec<Gap> =
        of_snapshot.chain(scope.emptiness(cluster)).chain(lack_of_kubernetes(cluster.info())).collect();
    for ((id, _), result) in workloads.into_iter().zip(judged) {
        match result {
            Ok((findings, deciding)) => {
                found.extend(findings);
                gaps.iter_mut().filter(|gap| deciding.contains(&gap.cause)).for_each(|gap| gap.decisive = true);
            }
            Err(Unjudgeable::TooManyReplicas) => gaps.push(Gap::decisive(id, GapCause::TooManyReplicas)),
            Err(Unjudgeable::NoTemplate) => {}
        }
    }

    // One finding for each identity, at its worst.
    found.sort_by_key(|finding| (finding.identity(), Reverse(finding.severity), finding.fixes.is_empty()));
    found.dedup_by_key(|finding| finding.identity());
    let ignored = found.extract_if(.., |finding| ignore::is_ignored(cluster, finding)).count();
    found.sort_by_key(|finding| Reverse(finding.severity));
    Audit { snapshot: cluster.info().clone(), findings: found, ignored, gaps, assumptions: judge::assumptions(cluster) }
}

/// Whether an audit would report the workload as stuck, and not only in a note.
pub fn is_stuck(case: &Case, refusal: Option<ClusterRefusal>, chain: Option<&Chain>) -> bool {
    let found = workloads::unschedulable(case, 1, refusal, chain).map(|it| it.finding);
    found.is_some_and(|it| it.severity > Severity::Note && !ignore::is_ignored(case.cluster, &it))
}

/// Whether an audit would give the group this error, by itself or for one of these workloads.
pub fn has_error(cluster: &Cluster, group: &ObjectRef, code: FindingCode, held_up: &[ObjectRef]) -> bool {
    let entry = cluster.groups.iter().find(|it| it.reference() == *group);
    let own =
        entry.into_iter().flat_map(|it| groups::diagnose(cluster, it, &Arc::new(groups::Needs::of_cluster(cluster))));
    let subjects = held_up.iter().filter_map(|id| subject::stored(cluster, id).ok());
    let in_the_way =
        subjects.flat_map(|it| in_the_way::diagnose(&Case::judge(cluster, &it, Origin::Audit, Some(Detail::BRIEF))));
    own.chain(in_the_way)
        .any(|it| (it.finding.code, it.finding.severity) == (code, Severity::Error) && it.finding.subject == *group)
}

/// Whether an audit with this gap is no all-clear: something that is known to be there was not looked at. That nobody
/// has sent the AWS inventory, or that a group's next node is in doubt, leaves the workloads checked.
fn hides_findings(gap: &Gap) -> bool {
    !matches!(gap.reason(), GapReason::NotCollected | GapReason::NotModelled | GapReason::Trimmed)
}

/// A trimmed field hides findings once it leaves a workload's verdict unknown, now or on a restart.
fn trimmed_that_decide(case: &Case) -> Vec<GapCause> {
    let own = case.restart.iter().chain([&case.judgement]).flat_map(|judgement| &judgement.outcome.gaps);
    own.filter(|gap| gap.decisive && gap.reason() == GapReason::Trimmed).map(|gap| gap.cause.clone()).collect()
}

/// With files, the user chose to audit the AWS inventory alone. On a server, the cluster's collector has never got through.
fn lack_of_kubernetes(info: &SnapshotInfo) -> Option<Gap> {
    (info.id.is_some() && info.kubernetes.is_none())
        .then(|| Gap::decisive(SnapshotHalf::Kubernetes.reference(), GapCause::KubernetesAbsent))
}

impl Scope {
    /// A misspelt namespace would otherwise pass for a clean one.
    fn emptiness(&self, cluster: &Cluster) -> Option<Gap> {
        let namespaces: Vec<String> = self.namespaces.iter().filter(|name| !name.is_empty()).cloned().collect();
        let subject = ObjectRef::new(Kind::Namespace, "", namespaces.first()?);
        let mut workloads = cluster.objects.workloads.keys().chain(cluster.pod_owners());
        let is_empty = workloads.all(|id| namespaces.iter().all(|name| *name != id.namespace));
        is_empty.then(|| Gap::new(subject, GapCause::NoWorkloadIn { namespaces }))
    }

    fn includes(&self, finding: &Finding) -> bool {
        (self.codes.is_empty() || self.codes.contains(&finding.code))
            && (self.namespaces.is_empty() || self.namespaces.iter().any(|name| *name == finding.subject.namespace))
            && self.least_severity.is_none_or(|least| finding.severity >= least)
    }
}
