//! Tries a set of changes on a copy of the snapshot. A change to a template is tried as the rollout that it starts.

use std::sync::Arc;

use super::apply::apply;
use crate::{
    advice::problem::Problem,
    engine::{
        Cluster, change,
        controllers::{self, Mode},
        index::PodEntry,
        judge::{self, CLOSEST_GROUPS, Detail, Judgement, Subject},
    },
    model::{Change, Controller, GroupId, GroupVerdict, ObjectRef, Workload, WorkloadEdit},
};

pub struct Attempt {
    /// The cluster with every change made but those to the problem's own workload.
    pub world: Cluster,
    /// The problem's workload as changed, or another whose rollout did not finish.
    pub workload: Arc<Workload>,
    /// The name under which its pods were judged.
    pub id: ObjectRef,
    pub judgement: Judgement,
    /// Whether `workload` is the problem's.
    pub is_own: bool,
}

impl Attempt {
    pub fn is_good(&self) -> bool {
        self.is_own && self.judgement.outcome.verdict.is_good()
    }
}

impl Problem<'_> {
    pub fn attempt(&self, changes: &[Change]) -> Attempt {
        self.attempt_in(changes, Detail::BRIEF)
    }

    /// Has this group's blockers in full, however far behind the others it has fallen.
    pub fn attempt_for(&self, changes: &[Change], group: Option<&GroupId>) -> Attempt {
        let attempt = self.attempt(changes);
        let groups = &attempt.judgement.outcome.groups;
        let is_left_out = |id: &GroupId| {
            let is_in_full = |it: &GroupVerdict| it.id == *id && (it.scale_up.is_some() || it.verdict.is_good());
            let is_autoscaled = attempt.world.groups.get(id).is_some_and(|it| it.scaling().is_some());
            is_autoscaled && groups.len() >= CLOSEST_GROUPS && !groups.iter().any(is_in_full)
        };
        if !attempt.is_good() && group.is_some_and(is_left_out) {
            self.attempt_in(changes, Detail::EVERY_GROUP)
        } else {
            attempt
        }
    }

    fn attempt_in(&self, changes: &[Change], detail: Detail) -> Attempt {
        let mut world = apply(self.cluster, changes);
        let mut own = Vec::new();
        for (target, edits) in by_target(changes, Change::workload_edit) {
            if *target == self.id {
                own = edits;
            } else if let Some(other) = self.workload_for(target) {
                let (workload, judgement) = roll_out(&world, &other, &edits, detail);
                if !judgement.outcome.verdict.is_good() {
                    return Attempt { world, id: workload.id(), workload, judgement, is_own: false };
                }
                world = judgement.after;
            }
        }
        let (workload, judgement) = match own.as_slice() {
            [] => (self.workload.clone(), judge::judge(&world, &self.subject, self.mode, detail)),
            [WorkloadEdit::RecreatePods]
                if self.mode == Mode::Current && self.workload.controller != Controller::Pod =>
            {
                let subject = Subject::Workload(self.workload.clone());
                (
                    self.workload.clone(),
                    judge::judge(&without_waiting(&world, &self.workload), &subject, self.mode, detail),
                )
            }
            edits => roll_out(&world, &self.workload, edits, detail),
        };
        let id = if own.is_empty() { self.id.clone() } else { workload.id() };
        Attempt { world, workload, id, judgement, is_own: true }
    }
}

fn roll_out(
    cluster: &Cluster,
    workload: &Workload,
    edits: &[&WorkloadEdit],
    detail: Detail,
) -> (Arc<Workload>, Judgement) {
    let changed = Arc::new(change::edited(workload, edits));
    let judgement =
        judge::judge(&without_waiting(cluster, workload), &Subject::Workload(changed.clone()), Mode::Apply, detail);
    (changed, judgement)
}

/// The workload's pods that have no node. The steps of a fix delete them where its controller would not.
pub fn waiting_pods<'a>(cluster: &'a Cluster, workload: &Workload) -> Vec<&'a PodEntry> {
    let mut pods = controllers::own_pods(cluster, workload);
    pods.retain(|entry| entry.pod.node.is_empty() && !entry.pod.terminating);
    pods
}

fn without_waiting(cluster: &Cluster, workload: &Workload) -> Cluster {
    let mut cleared = cluster.clone();
    for entry in waiting_pods(cluster, workload) {
        cleared.remove_pod(entry.id);
    }
    cleared
}

/// The edits that `pick` gives, by target. Targets are in the order of their first.
pub fn by_target<'a, T>(
    changes: &'a [Change],
    pick: impl Fn(&'a Change) -> Option<&'a T>,
) -> Vec<(&'a ObjectRef, Vec<&'a T>)> {
    let mut all: Vec<(&ObjectRef, Vec<&T>)> = Vec::new();
    for (target, edit) in changes.iter().filter_map(|change| Some((&change.target, pick(change)?))) {
        match all.iter_mut().find(|(known, _)| *known == target) {
            Some((_, edits)) => edits.push(edit),
            None => all.push((target, vec![edit])),
        }
    }
    all
}
