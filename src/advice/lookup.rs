//! From a name as a person types it to the workload or pod that it means.

use std::collections::BTreeSet;

use super::{
    error::QuestionError,
    target::{NotFound, Searched, Target, closest},
};
use crate::{
    engine::{Cluster, index::PodEntry},
    model::{Kind, ObjectRef, SnapshotHalf},
};

/// Each kind with its short name. Its own name, in any case and in the plural, is taken too.
const KINDS: [(Kind, &str); 8] = [
    (Kind::Pod, "po"),
    (Kind::Deployment, "deploy"),
    (Kind::StatefulSet, "sts"),
    (Kind::DaemonSet, "ds"),
    (Kind::ReplicaSet, "rs"),
    (Kind::Job, "job"),
    (Kind::CronJob, "cj"),
    (Kind::Rollout, "ro"),
];

/// The target's full name.
pub fn find(cluster: &Cluster, target: &Target) -> Result<ObjectRef, QuestionError> {
    let target = Target { kind: kind(cluster, &target.kind)?, ..target.clone() };
    let mut matches = named(cluster, cluster.pods_named(&target.name), |name| name == target.name);
    matches.retain(|id| {
        (target.kind.is_empty() || id.kind.as_str() == target.kind)
            && (target.namespace.is_empty() || id.namespace == target.namespace)
    });
    // With no namespace given, kubectl's choice settles a tie.
    if matches.iter().any(|id| id.namespace == "default") && !target.kind.is_empty() {
        matches.retain(|id| id.namespace == "default");
    }
    if matches.len() > 1 {
        return Err(QuestionError::Ambiguous {
            target: format!("the {target}"),
            choices: matches.into_iter().collect(),
        });
    }
    matches.pop_first().ok_or_else(|| QuestionError::NotFound(Box::new(not_found(cluster, target))))
}

fn not_found(cluster: &Cluster, target: Target) -> NotFound {
    let info = cluster.info();
    let mut kinds =
        KINDS.iter().map(|(kind, _)| *kind).filter(|kind| target.kind.is_empty() || target.kind == kind.name());
    let coverage = match info
        .age_gap(SnapshotHalf::Kubernetes)
        .or_else(|| kinds.find_map(|kind| info.coverage(kind)?.gap(kind)))
    {
        Some(gap) => Searched::Part { cluster: info.cluster.clone(), gap: gap.into() },
        None if !target.kind.is_empty()
            && Kind::from_name(&target.kind).is_none_or(|kind| !info.is_collected(kind)) =>
        {
            Searched::Nothing
        }
        None => Searched::All,
    };
    NotFound { similar: similar(cluster, &target), target, coverage }
}

/// kubectl also takes `deployments`, `deployment.apps` and `deployments.v1.apps`.
fn is_spelt(kind: &str, written: &str) -> bool {
    let word = written.split('.').next().unwrap_or_default();
    [Some(word), word.strip_suffix(['s', 'S'])].into_iter().flatten().any(|it| it.eq_ignore_ascii_case(kind))
}

pub fn built_in_kind(written: &str) -> Option<Kind> {
    KINDS.iter().find(|(kind, short)| is_spelt(kind.name(), written) || is_spelt(short, written)).map(|(kind, _)| *kind)
}

fn kind(cluster: &Cluster, written: &str) -> Result<String, QuestionError> {
    let built_in = built_in_kind(written).map(Kind::name);
    let custom = || cluster.pod_owners().map(|owner| owner.kind.as_str()).find(|kind| is_spelt(kind, written));
    match built_in.or_else(custom) {
        Some(kind) => Ok(kind.into()),
        None if written.is_empty() => Ok(String::new()),
        None => Err(QuestionError::UnknownKind { kind: written.into() }),
    }
}

/// Every workload, owner of pods and one of these pods whose name passes the test, readable or not.
fn named<'a>(
    cluster: &Cluster,
    pods: impl Iterator<Item = &'a PodEntry>,
    test: impl Fn(&str) -> bool,
) -> BTreeSet<ObjectRef> {
    let unreadable =
        cluster.unreadable.iter().map(|it| &it.object).filter(|id| KINDS.iter().any(|(kind, _)| id.kind == *kind));
    let workloads =
        cluster.objects.workloads.keys().chain(cluster.pod_owners()).chain(unreadable).filter(|id| test(&id.name));
    workloads.cloned().chain(pods.filter(|entry| test(&entry.pod.name)).map(|entry| entry.reference())).collect()
}

fn similar(cluster: &Cluster, target: &Target) -> Vec<ObjectRef> {
    let mut known = named(cluster, cluster.stored_pods(), |name| {
        name == target.name || target.kind == Kind::Pod.name() && strsim::osa_distance(name, &target.name) == 1
    });
    let top_level = cluster.objects.workloads.values().filter(|it| it.is_top_level()).map(|it| it.id());
    known.extend(top_level.chain(cluster.pod_owners().cloned()));
    closest(&known, target)
}
