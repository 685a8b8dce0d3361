//! The verdict on a plan whose pods may go to any node.

use std::sync::Arc;

use super::{Detail, Judged, halt_verdict, names, summary};
use crate::{
    engine::{
        Cluster, Filter, Survey,
        controllers::Plan,
        index::*,
        orders, preemption,
        run::{Moment, Run},
    },
    model::*,
};

pub fn judge(cluster: &Cluster, workload: ObjectRef, plan: &Plan, detail: Detail) -> Judged {
    let mut judged = Judged::new(cluster, workload);
    judged.assumptions = plan.assumptions.clone();
    judged.creates_pods = !plan.halt.is_empty() || plan.pods.iter().any(|pod| pod.id == PodEntry::NEW);
    let range = orders::explore(cluster, plan);
    let run = &range.worst;
    let stop = run.stop().map(Arc::new);

    let placement = &mut judged.placement;
    placement.replicas = Replicas {
        wanted: plan.wanted,
        running: plan.running,
        fit_min: plan.running + run.placed(),
        fit_max: plan.running + range.most,
        range_sampled: range.sampled,
        preempting: run.preempting,
    };
    placement.victims = run.victims.clone();
    placement.verdict = match &stop {
        Some(_) if placement.replicas.fit_max == plan.wanted => Verdict::Unknown,
        Some(_) => Verdict::Blocked,
        None if !plan.halt.is_empty() => halt_verdict(&plan.halt),
        None if run.preempting > 0 => Verdict::FitsAfterPreemption,
        None => Verdict::Fits,
    };
    if placement.verdict == Verdict::Unknown {
        let message = "the scheduler's choice among fitting nodes decides whether the last replicas have room".into();
        placement.gaps.push(Gap {
            reason: GapReason::NotModelled,
            subject: placement.workload.clone(),
            message,
            decisive: true,
        });
    }
    let pod_wide =
        stop.iter().flat_map(|stop| stop.filter.pod_wide().into_iter().chain(stuck_rollout(plan, run, stop)));
    placement.blockers = pod_wide.chain(plan.halt.iter().cloned()).map(Blocker::from).collect();

    let next = next_pod(cluster, plan).map(Arc::new);
    let unplaced = stop.or_else(|| run.first_preemption.clone());
    let mut closest = Vec::new();
    judged.described = unplaced.clone().or_else(|| next.clone());
    if let Some(Moment { cluster, filter }) = judged.described.as_deref() {
        let survey = Survey::new(cluster, filter);
        placement.groups = survey.groups(|nodes| group_verdict(cluster, filter, &survey, nodes));
        placement.nodes = if detail.all_nodes { survey.nodes() } else { Vec::new() };
        let nearest = placement.groups.first().and_then(|group| cluster.nodes.find(&group.blockers.first()?.node));
        if unplaced.is_some() {
            placement.scheduler_message = filter.scheduler_message(cluster);
            closest = survey.blockers(&nearest.into_iter().collect()).0;
        }
        let fitting = match next.as_deref().filter(|_| unplaced.is_some()) {
            Some(next) => next.filter.fitting(&next.cluster),
            None => survey.fitting,
        };
        (placement.fitting_nodes, placement.fitting_node_count) = names(cluster, &fitting, detail);
    }
    placement.summary = summary::of_replicas(placement, &closest);
    judged.after = range.worst.cluster;
    judged
}

/// The first pod of the plan, or one more if the plan has none.
fn next_pod(cluster: &Cluster, plan: &Plan) -> Option<Moment> {
    let (pod, replaced) =
        plan.pods.first().map(|pod| (pod, None)).or(plan.spare.as_ref().map(|(pod, replaced)| (pod, *replaced)))?;
    let mut cluster = Run::new(cluster.clone(), plan).cluster;
    replaced.map(|id| cluster.remove_pod(id));
    Some(Moment { filter: Filter::new(&cluster, pod), cluster })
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
fn stuck_rollout(plan: &Plan, run: &Run, stop: &Moment) -> Option<Cause> {
    let (max_surge, max_unavailable) = plan.rolling?;
    let mut cleared = stop.cluster.clone();
    let old_pods = run.old_pods().filter(|id| cleared.remove_pod(*id)).count();
    let would_fit = old_pods > 0 && !Filter::new(&cleared, &stop.filter.pod).fitting(&cleared).is_empty();
    would_fit.then_some(Cause::RolloutStuck { old_pods, max_surge, max_unavailable })
}
