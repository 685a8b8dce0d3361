//! Gaps in what decides one pod: nodes, other pods, storage, admission, and features that are not modelled.

use super::collector::{Collector, Could};
use crate::{
    engine::{
        admission::{is_built_in_priority, pod_security::Policy},
        cluster::Cluster,
        controllers::Mode,
        index::PodEntry,
        judge::assumptions::unseen_account,
        rules::volume_binding,
    },
    model::{
        Affects, Cause, FARGATE_SCHEDULER, Gap, GapCause, GroupVerdict, HOSTNAME_LABEL, Kind, NewNodes, ObjectRef,
        TrimmedField, Verdict, VolumeProblem,
    },
};

/// How a pod fared, with the snapshot taken as complete.
pub struct PodResult<'a> {
    pub pod: &'a PodEntry,
    pub verdict: Verdict,
    /// All that blocks it anywhere.
    pub causes: Vec<&'a Cause>,
    /// Nothing stops it before nodes are looked at.
    pub reaches_nodes: bool,
    /// Some node would take it if that node were empty.
    pub has_open_nodes: bool,
    pub groups: &'a [GroupVerdict],
    pub new_nodes: &'a [NewNodes],
}

impl PodResult<'_> {
    pub fn is_blocked_by(&self, test: impl Fn(&Cause) -> bool) -> bool {
        self.causes.iter().any(|cause| test(cause))
    }
}

/// `avoids_unreadable`: whether it would fit with no room on the nodes that hold an unreadable pod.
pub fn nodes_and_pods(gaps: &mut Collector, result: &PodResult, avoids_unreadable: impl FnOnce() -> bool) {
    let spec = result.pod.spec();
    let terms = || spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);
    let spreads = spec.strict_spreads().next().is_some();
    let wants_pods = result.reaches_nodes
        && result.has_open_nodes
        && result.is_blocked_by(|cause| matches!(cause, Cause::PodAffinity(_) | Cause::Spread(_)));
    gaps.trimmed(Affects::Scheduling, Could::EITHER);
    gaps.incomplete(Kind::Node, None, Could { hinder: spreads, help: result.reaches_nodes });
    gaps.not_listed(Kind::Pod, Could { hinder: true, help: wants_pods });
    if gaps.cluster.unreadable.iter().any(|it| it.object.kind == Kind::Pod) {
        let counts_other_nodes = spreads || terms().any(|term| term.topology_key != HOSTNAME_LABEL);
        let hinder = result.verdict.is_good() && (counts_other_nodes || !avoids_unreadable());
        gaps.unreadable(Kind::Pod, |_| true, Could { hinder, help: wants_pods });
    }
    if terms().any(|term| term.namespace_selector.as_ref().is_some_and(|selector| !selector.is_empty())) {
        gaps.dependency(Kind::Namespace, "", "", Could { hinder: true, help: wants_pods });
    }
}

/// `simulated` is the cluster with the claims that the workload brings.
pub fn storage(gaps: &mut Collector, result: &PodResult, simulated: &Cluster, mode: Mode) {
    let (pod, objects) = (result.pod, &simulated.objects);
    let namespace = &pod.shape().namespace;
    let meets = |problem| result.is_blocked_by(|cause| matches!(cause, Cause::Volume(it) if it.problem == problem));
    for name in pod.spec().volumes.iter().filter_map(|volume| pod.claim_name(volume)) {
        let Some(claim) = simulated.claim(namespace, &name) else {
            gaps.dependency(Kind::PersistentVolumeClaim, namespace, &name, Could::HINDER);
            continue;
        };
        // A StatefulSet that exists has claims, which an uncollected kind would make look new.
        let exists = mode != Mode::Apply || gaps.cluster.pods_of(&pod.workload).next().is_some();
        if exists && pod.workload.kind == Kind::StatefulSet && !objects.claims.contains_key(&claim.key()) {
            gaps.dependency(Kind::PersistentVolumeClaim, namespace, &name, Could::HINDER);
        }
        let volume = &claim.spec.volume_name;
        if !volume.is_empty() && !objects.volumes.contains_key(volume) {
            gaps.dependency(Kind::PersistentVolume, "", volume, Could::HINDER);
        }
        if volume_binding::needs_class(simulated, claim) && !objects.storage_classes.contains_key(claim.class()) {
            gaps.dependency(Kind::StorageClass, "", claim.class(), Could::HINDER);
        }
        if meets(VolumeProblem::NoVolumeToBind) {
            gaps.dependency(Kind::PersistentVolume, "", "", Could::HELP);
        }
        gaps.not_listed(Kind::CSINode, Could::HINDER);
        gaps.unreadable(Kind::CSINode, |_| true, Could::NEITHER);
        gaps.incomplete(Kind::VolumeAttachment, None, Could::NEITHER);
        if volume.is_empty() {
            gaps.incomplete(Kind::CSIDriver, None, Could::NEITHER);
        }
        if meets(VolumeProblem::NoCapacity) {
            gaps.dependency(Kind::CSIStorageCapacity, "", "", Could::HELP);
        }
    }
}

pub fn admission(gaps: &mut Collector, result: &PodResult, mode: Mode) {
    let (objects, spec) = (&gaps.cluster.objects, result.pod.spec());
    let class = &spec.priority_class_name;
    if class.is_empty() {
        gaps.incomplete(Kind::PriorityClass, None, Could { hinder: false, help: result.has_open_nodes });
    } else if !objects.priority_classes.contains_key(class) && !is_built_in_priority(class) {
        gaps.dependency(Kind::PriorityClass, "", class, Could { hinder: true, help: result.has_open_nodes });
    }
    if let Some(class) = spec.runtime_class_name.as_ref().filter(|it| !objects.runtime_classes.contains_key(*it)) {
        let help = result.is_blocked_by(|cause| matches!(cause, Cause::Taint(_)));
        gaps.dependency(Kind::RuntimeClass, "", class, Could { hinder: true, help });
    }
    let (cluster, namespace) = (gaps.cluster, &result.pod.shape().namespace);
    for kind in [Kind::LimitRange, Kind::ResourceQuota] {
        gaps.incomplete(kind, Some(namespace), Could::HINDER);
    }
    if unseen_account(cluster, result.pod).is_some() {
        gaps.not_listed_in(Kind::ServiceAccount, namespace, Could::HINDER);
    }
    if !objects.namespaces.contains_key(namespace) {
        // Its labels may enforce a Pod Security level.
        gaps.not_listed(Kind::Namespace, Could::HINDER);
        gaps.unreadable(Kind::Namespace, |object| object.name == *namespace, Could::HINDER);
    } else if mode != Mode::Apply
        && cluster.info().lacks_security_contexts()
        && Policy::of(cluster, namespace).is_some()
    {
        let field = TrimmedField { kind: Kind::Pod, path: "spec.securityContext".into(), affects: Affects::Admission };
        gaps.add(Gap::trimmed(&field), Could::HINDER);
    }
}

pub fn features(gaps: &mut Collector, pod: &PodEntry, workload: &ObjectRef) {
    let spec = pod.spec();
    if spec.node_name.is_empty() {
        if !spec.uses_default_scheduler() && spec.scheduler_name != FARGATE_SCHEDULER {
            let gap = Gap::new(ObjectRef::new("Scheduler", "", spec.scheduler_name.clone()), GapCause::OtherScheduler);
            gaps.add(gap, Could { hinder: true, help: spec.scheduling_gates.is_empty() });
        }
        // The API server lets this through. The scheduler fails on it only when it has nodes to choose between.
        let preferred = spec.affinity.node_affinity.preferred.iter().flat_map(|it| &it.preference.match_expressions);
        for requirement in preferred.filter(|it| !it.is_parsable()) {
            gaps.add(Gap::new(workload.clone(), GapCause::UnparsablePreference(requirement.clone())), Could::HINDER);
        }
    }
}
