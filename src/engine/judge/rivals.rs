//! Pods that already wait, and could take the room that a rollout frees for itself.

use std::sync::Arc;

use crate::{
    engine::{
        cluster::Cluster,
        controllers::Reconciliation,
        filter::Filter,
        index::PodEntry,
        run::{Choice, Run},
        scale_up::grow,
    },
    model::ObjectRef,
};

/// Each is tried again whenever an old pod goes.
const MOST_RIVALS: usize = 16;
/// How many of the old pods are tried as the first to go.
const MOST_ORDERS: usize = 4;

/// A workload whose waiting pods would stall the rollout, should the scheduler try them first.
pub fn stalling(cluster: &Cluster, workload: &ObjectRef, work: &Reconciliation) -> Option<ObjectRef> {
    let own = work.pods.first().filter(|_| work.rolling.is_some())?;
    let is_rival = |it: &&PodEntry| *it.workload != *workload && it.spec().priority() >= own.spec().priority();
    let mut waiting = cluster.waiting_pods().filter(is_rival).peekable();
    waiting.peek()?;
    let start = Run::unstarted(cluster.clone(), work);
    if start.clone().keeping_old_pods().finish(Choice::Spread).queue.is_empty() {
        return None;
    }
    let mut cleared = cluster.clone();
    start.old_pods().for_each(|id| _ = cleared.remove_pod(id));
    let fits = |cluster, pod| !Filter::new(cluster, pod).fitting(cluster).is_empty();
    let mut last: Option<(&PodEntry, bool)> = None;
    let waits_for_their_room = |&pod: &_| {
        let pod: &PodEntry = pod;
        let known = last.filter(|(other, _)| Arc::ptr_eq(&other.profile, &pod.profile)).map(|(_, it)| it);
        last.insert((pod, known.unwrap_or_else(|| fits(&cleared, pod) && !fits(cluster, pod)))).1
    };
    let rivals: Vec<&PodEntry> = waiting.filter(waits_for_their_room).take(MOST_RIVALS).collect();
    let orders = if rivals.is_empty() { 0 } else { MOST_ORDERS.min(work.retire.len()) };
    (0..orders).find_map(|order| stalled_by(start.clone(), rivals.clone(), order))
}

fn stalled_by(mut run: Run, mut rivals: Vec<&PodEntry>, order: usize) -> Option<ObjectRef> {
    let mut first = None;
    loop {
        while let count @ 1.. = run.deletable() {
            run.retire(order % count);
            run.change_cluster(|cluster| {
                rivals.retain(|pod| {
                    let Some(node) = Filter::new(cluster, pod).fitting(cluster).iter().next() else { return true };
                    cluster.bind(pod, node);
                    first.get_or_insert_with(|| ObjectRef::clone(&pod.workload));
                    false
                });
            });
        }
        if !run.advance() {
            return first.filter(|_| !grow(run).run.queue.is_empty());
        }
        run.take_by(Choice::Spread);
    }
}
