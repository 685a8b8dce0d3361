//! What podberth does not know. A verdict is first reached without it, and becomes unknown only if a gap could change it.

mod collector;
mod devices;
mod pod;
mod scalers;

use std::sync::Arc;

use self::{
    collector::{Collector, Could},
    pod::PodResult,
};
use super::judgement::Judgement;
use crate::{
    engine::{
        cluster::Cluster,
        controllers::Mode,
        filter::Filter,
        index::{PodEntry, Profile},
        survey::Survey,
    },
    model::{
        Affects, Cause, Gap, GapCause, GrowthGate, Kind, NewNodes, ObjectRef, PODS, PodShape, PodSpec, RefusalStep,
        SnapshotHalf, Str, Unreadable, Verdict,
    },
};

/// Everything that the snapshot is known to lack, whatever the question.
pub fn of_snapshot(cluster: &Cluster) -> Vec<Gap> {
    let (info, mut gaps) = (cluster.info(), Collector::new(cluster));
    for kind in info.missing_kinds().filter_map(|name| Kind::from_name(name)) {
        gaps.not_listed(kind, Could::NEITHER);
    }
    scalers::missing_inventory(&mut gaps, Could::NEITHER);
    let of_groups = cluster.groups.iter().filter_map(|group| group.next.doubt.clone());
    let unreadable = cluster.unreadable.iter().map(Unreadable::gap);
    let trimmed = cluster.objects.trimmed_fields.iter().map(Gap::trimmed);
    info.age_gaps().into_iter().chain(gaps.finish(None)).chain(of_groups).chain(unreadable).chain(trimmed).collect()
}

/// `fits_in` says whether the workload's verdict is good in another state of the cluster.
pub(super) fn of_workload(
    cluster: &Cluster,
    workload: &ObjectRef,
    mode: Mode,
    simulated: &Judgement,
    fits_in: impl FnOnce(&Cluster) -> bool,
) -> Vec<Gap> {
    let (outcome, mut gaps) = (&simulated.outcome, Collector::new(cluster));
    let is_daemon_set = outcome.daemon_coverage.is_some();
    if cluster.lacks_kubernetes() {
        gaps.add(Gap::new(SnapshotHalf::Kubernetes.reference(), GapCause::KubernetesAbsent), Could::EITHER);
    }
    if mode != Mode::Apply {
        gaps.not_listed_in(Kind::Pod, &workload.namespace, Could::EITHER);
    }
    if is_daemon_set {
        gaps.not_listed(Kind::Node, Could::HINDER);
    }
    if let Some(cycle) = &simulated.described
        && outcome.replicas.running < outcome.replicas.wanted
    {
        let blockers = outcome.groups.iter().flat_map(|group| &group.blockers).chain(&outcome.blockers);
        let result = PodResult {
            pod: &cycle.filter.pod,
            verdict: outcome.verdict,
            causes: blockers.map(|blocker| &blocker.cause).collect(),
            reaches_nodes: outcome.blockers.is_empty(),
            has_open_nodes: !cycle.filter.open().is_empty(),
            groups: &outcome.groups,
            new_nodes: &outcome.new_nodes,
        };
        pod::nodes_and_pods(&mut gaps, &result, || fits_in(&without_room_beside_unreadable_pods(cluster)));
        if !outcome.victims.is_empty() {
            gaps.incomplete(Kind::PodDisruptionBudget, None, Could::NEITHER);
        }
        pod::storage(&mut gaps, &result, &cycle.cluster, mode);
        devices::of_pod(&mut gaps, &result, &cycle.cluster);
        pod::features(&mut gaps, result.pod, workload);
        if !is_daemon_set {
            scalers::of_pod(&mut gaps, &result, simulated.creates_pods);
        }
        if simulated.creates_pods {
            pod::admission(&mut gaps, &result, mode);
        }
    }
    let mut gaps = gaps.finish(Some(outcome.verdict));
    gaps.extend(trimmed_for_admission(cluster, simulated));
    gaps
}

/// Unlike a missing object, a missing field can be why a pod seems to be refused: a quota's scope, for one.
fn trimmed_for_admission(cluster: &Cluster, simulated: &Judgement) -> impl Iterator<Item = Gap> {
    let is_certain = |cause: &Cause| matches!(cause, Cause::Refused(it) if matches!(it.step, RefusalStep::Validation | RefusalStep::Reported));
    let is_open = simulated.creates_pods && !simulated.outcome.blockers.iter().any(|it| is_certain(&it.cause));
    collector::trimmed(cluster, Affects::Admission).filter(move |_| is_open).map(|gap| Gap { decisive: true, ..gap })
}

/// For an existing pod that was given a node. `is_beside_unreadable`: that node holds a pod that could not be read.
pub fn of_placed_pod(
    cluster: &Cluster,
    pod: &PodEntry,
    new_nodes: &[NewNodes],
    is_beside_unreadable: bool,
) -> Vec<Gap> {
    let result = PodResult {
        pod,
        verdict: Verdict::Fits,
        causes: Vec::new(),
        reaches_nodes: true,
        has_open_nodes: true,
        groups: &[],
        new_nodes,
    };
    of_existing_pod(cluster, &result, !is_beside_unreadable)
}

/// For an existing pod that found no node. There may be thousands, so nodes are looked at only if a gap depends on them.
pub fn of_waiting_pod(cluster: &Cluster, pod: &PodEntry) -> Vec<Gap> {
    let (filter, spec) = (Filter::new(cluster, pod), pod.spec());
    let mut causes = filter.pod_wide();
    let reaches_nodes = causes.is_empty();
    if cluster.groups.iter().any(|group| group.next.gates.contains(&GrowthGate::NoAutoscaler)) {
        causes.push(Cause::Growth(GrowthGate::NoAutoscaler));
    }
    if spec.depends_on_other_pods()
        || !spec.resource_claims.is_empty()
        || spec.volumes.iter().any(|volume| pod.claim_name(volume).is_some())
    {
        causes.extend(Survey::new(cluster, &filter).blockers(&cluster.live).0.into_iter().map(|it| it.cause));
    }
    let result = PodResult {
        pod,
        verdict: Verdict::Blocked,
        causes: causes.iter().collect(),
        reaches_nodes,
        has_open_nodes: !filter.open().is_empty(),
        groups: &[],
        new_nodes: &[],
    };
    of_existing_pod(cluster, &result, false)
}

fn of_existing_pod(cluster: &Cluster, result: &PodResult, avoids_unreadable: bool) -> Vec<Gap> {
    let mut gaps = Collector::new(cluster);
    gaps.not_listed(Kind::Pod, Could::EITHER);
    pod::nodes_and_pods(&mut gaps, result, || avoids_unreadable);
    pod::storage(&mut gaps, result, cluster, Mode::Current);
    devices::of_pod(&mut gaps, result, cluster);
    pod::features(&mut gaps, result.pod, &result.pod.workload);
    scalers::of_pod(&mut gaps, result, false);
    gaps.finish(Some(result.verdict))
}

fn without_room_beside_unreadable_pods(cluster: &Cluster) -> Cluster {
    let spec = Arc::new(PodSpec { priority: Some(i32::MAX), ..PodSpec::default() });
    let shape = Arc::new(PodShape { spec, ..PodShape::default() });
    let profile = Arc::new(Profile { shape, requests: vec![(PODS.into(), i32::MAX.into())], ports: Vec::new() });
    let mut full = cluster.clone();
    for node in cluster.unreadable.iter().filter_map(|unreadable| cluster.nodes.find(&unreadable.node)) {
        full.bind(&PodEntry::new(Str::default(), profile.clone(), Arc::default()), node);
    }
    full
}
