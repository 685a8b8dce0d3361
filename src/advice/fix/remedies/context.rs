//! One blocker in its surroundings, and the remedies that have been found for it.

use super::cost;
use crate::{
    advice::{fix::trial::waiting_pods, problem::Problem},
    engine::{
        Cluster,
        controllers::Mode,
        index::{GroupEntry, PodEntry},
    },
    model::{
        Blocker, Change, Edit, GroupEdit, GroupVerdict, ObjectRef, Outcome, PodSpec, Replicas, Workload, WorkloadEdit,
    },
};

pub struct Remedy {
    pub cost: u32,
    pub changes: Vec<Change>,
}

pub struct Context<'a> {
    pub problem: &'a Problem<'a>,
    pub cluster: &'a Cluster,
    /// The workload with the changes so far, and the name that changes to it go under.
    pub workload: &'a Workload,
    pub id: ObjectRef,
    pub outcome: &'a Outcome,
    /// The pod that is blocked, as admitted.
    pub pod: Option<&'a PodEntry>,
    pub group: Option<&'a GroupEntry>,
    pub verdict: Option<&'a GroupVerdict>,
    pub blocker: &'a Blocker,
    pub found: Vec<Remedy>,
}

impl Context<'_> {
    pub fn offer(&mut self, cost: u32, target: &ObjectRef, edits: impl IntoIterator<Item = impl Into<Edit>>) {
        let changes: Vec<Change> = edits.into_iter().map(|edit| Change::new(target, edit)).collect();
        if !changes.is_empty() {
            self.found.push(Remedy { cost, changes });
        }
    }

    pub fn on_workload(&mut self, cost: u32, edit: WorkloadEdit) {
        self.offer(cost, &self.id.clone(), [edit]);
    }

    pub fn on_group(&mut self, cost: u32, edit: GroupEdit) {
        if let Some(group) = self.group.filter(|group| group.is_editable()) {
            self.offer(cost, &group.reference(), [edit]);
        }
    }

    pub fn spec(&self) -> &PodSpec {
        &self.workload.template.spec
    }

    /// How many replicas have no place.
    pub fn unplaced(&self) -> usize {
        let Replicas { wanted, fit_min, on_new_nodes, .. } = self.outcome.replicas;
        wanted.saturating_sub(fit_min + on_new_nodes).max(1)
    }
}

/// Pods keep what admission gave them when they were made, so making them again can be all that is needed.
pub fn recreation(problem: &Problem) -> Vec<Remedy> {
    let is_waiting = problem.mode == Mode::Current && !waiting_pods(problem.cluster, &problem.workload).is_empty();
    let changes = vec![Change::new(&problem.id, WorkloadEdit::RecreatePods)];
    is_waiting.then_some(Remedy { cost: cost::SPELLING, changes }).into_iter().collect()
}
