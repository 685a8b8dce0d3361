//! The verdict on a reconciliation whose pods may go to any node.

use std::sync::Arc;

use super::{
    judgement::{Detail, Judgement, halt_verdict},
    rivals, scale_up, summary,
};
use crate::{
    engine::{
        cluster::Cluster,
        controllers::Reconciliation,
        filter::Filter,
        index::{NodeSet, PodEntry},
        orders, preemption,
        run::{Run, SchedulingCycle},
        scale_up::{Grown, grow},
        survey::Survey,
    },
    model::{
        Assumption, Blocker, Cause, Gap, GapCause, GroupVerdict, MOST_LISTED_TYPES, Message, NodeVerdict, ObjectRef,
        Obstacles, Outcome, Replicas, Verdict, View,
    },
};

/// A pod that found no node, and how many pods were waiting with it.
#[derive(Clone)]
struct Unplaced {
    cycle: Arc<SchedulingCycle>,
    waiting: usize,
}

impl Unplaced {
    fn after(run: &Run) -> Option<Self> {
        run.stop().map(|cycle| Self { cycle: Arc::new(cycle), waiting: run.queue.len() })
    }
}

pub fn judge(cluster: &Cluster, workload: &ObjectRef, work: &Reconciliation, detail: Option<Detail>) -> Judgement {
    let orders::Range { worst, most, sampled } = orders::explore(cluster, work);
    let before_scale_up = Unplaced::after(&worst);
    let (least, most) = (worst.placed() - worst.on_launched, most - worst.on_launched);
    let Grown { run, mut new_nodes, mut gaps } = grow(worst);
    if run.queue.is_empty() {
        gaps.extend(rivals::stalling(cluster, workload, work).map(|it| Gap::new(it, GapCause::TakesFreedRoom)));
    }
    if !detail.is_some_and(|detail| detail.all_nodes) {
        new_nodes.iter_mut().for_each(|nodes| nodes.cap_candidates(MOST_LISTED_TYPES));
    }
    let is_guessed = new_nodes.iter().flat_map(|nodes| &nodes.planned).any(|nodes| nodes.is_order_guessed);
    let after_scale_up = Unplaced::after(&run);
    let replicas = Replicas {
        wanted: work.wanted,
        running: work.running,
        fit_min: work.running + least,
        fit_max: work.running + most,
        range_sampled: sampled,
        preempting: run.preempting,
        on_new_nodes: run.placed() - least,
    };
    let (verdict, gaps) = decide(workload, replicas, after_scale_up.is_some(), &work.halt, gaps);
    let pod_wide = after_scale_up
        .iter()
        .flat_map(|Unplaced { cycle, .. }| cycle.filter.pod_wide().into_iter().chain(stuck_rollout(work, &run, cycle)));
    let blockers = pod_wide.chain(work.halt.iter().cloned()).map(Blocker::from).collect();

    let first_failure = before_scale_up.or(run.first_preemption.clone().map(|cycle| Unplaced { cycle, waiting: 1 }));
    let scheduler_message = match (&first_failure, detail) {
        (Some(Unplaced { cycle, .. }), Some(_)) => cycle.filter.scheduler_message(&cycle.cluster),
        _ => String::new(),
    };
    let next = next_pod(cluster, work).map(Arc::new);
    let unplaced = after_scale_up.or(first_failure);
    let described = unplaced.as_ref().map(|it| &it.cycle).or(next.as_ref()).cloned();
    let nodes = match (&described, detail) {
        (Some(cycle), Some(detail)) => NodeReport::new(cycle, unplaced.as_ref().map(|it| it.waiting), detail),
        _ => NodeReport::default(),
    };
    let (fitting_nodes, fitting_node_count) = match (&described, &next) {
        (Some(described), Some(next)) => {
            // The report has the next pod's nodes only if that is the pod which it describes.
            let reported = nodes.fitting.filter(|_| unplaced.is_none());
            let fitting = reported.unwrap_or_else(|| next.filter.fitting(&next.cluster));
            detail.unwrap_or(Detail::BRIEF).names(&described.cluster, &fitting)
        }
        _ => (Vec::new(), 0),
    };
    let outcome = Outcome {
        verdict,
        summary: Message::default(),
        replicas,
        fitting_nodes,
        fitting_node_count,
        node_count: cluster.existing().len(),
        scheduler_message,
        blockers,
        groups: nodes.groups,
        nodes: nodes.nodes,
        victims: run.victims,
        new_nodes,
        daemon_coverage: None,
        gaps,
    };
    Judgement {
        outcome: Outcome { summary: summary::of_replicas(&outcome, &nodes.closest), ..outcome },
        assumptions: work
            .assumptions
            .iter()
            .cloned()
            .chain(is_guessed.then_some(Assumption::TypeOrderGuessed))
            .collect(),
        after: run.cluster,
        described,
        stuck_node: None,
        creates_pods: !work.halt.is_empty() || work.pods.iter().any(|pod| pod.id == PodEntry::NEW),
    }
}

/// What the nodes, present and to come, say to one pod.
#[derive(Default)]
struct NodeReport {
    groups: Vec<GroupVerdict>,
    nodes: Vec<NodeVerdict>,
    /// The blockers of the closest node, if the pod found none.
    closest: Vec<Blocker>,
    fitting: Option<NodeSet>,
}

impl NodeReport {
    /// `waiting` is how many pods need a place, if this one found none.
    fn new(cycle: &SchedulingCycle, waiting: Option<usize>, detail: Detail) -> Self {
        let SchedulingCycle { cluster, filter } = cycle;
        let survey = Survey::new(cluster, filter);
        let existing = survey.groups(|nodes| group_verdict(cluster, filter, &survey, nodes));
        let groups = scale_up::with_new_nodes(cycle, existing, waiting.unwrap_or(1), detail);
        Self {
            nodes: if detail.all_nodes { survey.nodes() } else { Vec::new() },
            closest: if waiting.is_some() { closest_blockers(cluster, &survey, &groups) } else { Vec::new() },
            groups,
            fitting: Some(survey.fitting),
        }
    }
}

/// Why a pod that was left waiting has no node, with this many of the closest groups.
pub fn obstacles(cluster: &Cluster, pod: &PodEntry, most_groups: usize) -> Obstacles {
    let cycle = SchedulingCycle { filter: Filter::new(cluster, pod), cluster: cluster.clone() };
    let survey = Survey::new(cluster, &cycle.filter);
    let blockers: Vec<Blocker> = cycle.filter.pod_wide().into_iter().map(Blocker::from).collect();
    let mut groups = scale_up::with_new_nodes(&cycle, survey.groups(|_| Verdict::Blocked), 1, Detail::BRIEF);
    groups.truncate(most_groups);
    let closest = closest_blockers(cluster, &survey, &groups);
    Obstacles {
        summary: summary::of_blocked_pod("the pod", &blockers, groups.first(), &closest),
        scheduler_message: cycle.filter.scheduler_message(cluster),
        blockers,
        groups,
    }
}

/// `is_short`: some pod is left without a node, even with every new node that might come. `gaps` are what those nodes
/// depend on.
fn decide(
    workload: &ObjectRef,
    replicas: Replicas,
    is_short: bool,
    halt: &[Cause],
    mut gaps: Vec<Gap>,
) -> (Verdict, Vec<Gap>) {
    let verdict = if is_short && replicas.fit_max == replicas.wanted {
        gaps.push(Gap::decisive(workload.clone(), GapCause::PlacementOrder));
        Verdict::Unknown
    } else if is_short {
        Verdict::Blocked
    } else if !halt.is_empty() {
        halt_verdict(halt)
    } else if !gaps.is_empty() {
        gaps.iter_mut().for_each(|gap| gap.decisive = true);
        Verdict::Unknown
    } else if replicas.on_new_nodes > 0 {
        Verdict::FitsAfterScaleUp
    } else if replicas.preempting > 0 {
        Verdict::FitsAfterPreemption
    } else {
        Verdict::Fits
    };
    (verdict, gaps)
}

/// Those of the closest group's closest node, then those that keep it from adding one.
fn closest_blockers(cluster: &Cluster, survey: &Survey, groups: &[GroupVerdict]) -> Vec<Blocker> {
    let Some(group) = groups.first() else { return Vec::new() };
    let node = group.blockers.first().and_then(|blocker| cluster.nodes.find(&blocker.node));
    let mut blockers = survey.blockers(&node.into_iter().collect()).0;
    blockers.extend(group.blockers.iter().filter(|blocker| blocker.view != View::Present).cloned());
    blockers
}

/// The first pod of the reconciliation, or one more if the reconciliation has none.
fn next_pod(cluster: &Cluster, work: &Reconciliation) -> Option<SchedulingCycle> {
    let (pod, replaced) = match (work.pods.first(), &work.spare) {
        (Some(first), _) => (first, None),
        (None, Some((spare, replaced))) => (spare, *replaced),
        (None, None) => return None,
    };
    let mut cluster = Run::new(cluster.clone(), work).cluster;
    if let Some(id) = replaced {
        cluster.remove_pod(id);
    }
    Some(SchedulingCycle { filter: Filter::new(&cluster, pod), cluster })
}

fn group_verdict(cluster: &Cluster, filter: &Filter, survey: &Survey, nodes: &NodeSet) -> Verdict {
    if nodes.intersects(&survey.fitting) {
        Verdict::Fits
    } else if preemption::evictions(cluster, filter, nodes.and(filter.open()).iter()).next().is_some() {
        Verdict::FitsAfterPreemption
    } else {
        Verdict::Blocked
    }
}

/// Whether it is only the old pods, which wait for the new one, that are in the new one's way.
fn stuck_rollout(work: &Reconciliation, run: &Run, stop: &SchedulingCycle) -> Option<Cause> {
    let (max_surge, max_unavailable) = work.rolling?;
    let mut cleared = stop.cluster.clone();
    let old_pods = run.old_pods().filter(|id| cleared.remove_pod(*id)).count();
    let would_fit = old_pods > 0 && !Filter::new(&cleared, &stop.filter.pod).fitting(&cleared).is_empty();
    would_fit.then_some(Cause::RolloutStuck { old_pods, max_surge, max_unavailable })
}
