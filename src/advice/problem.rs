//! The workload that is asked about, in the form in which it is judged and the form in which it is changed.

use std::sync::Arc;

use crate::{
    engine::{Cluster, controllers::Mode, judge::Subject},
    model::{Controller, FARGATE_PROFILE_LABEL, Kind, Meta, ObjectRef, Pod, Source, Workload},
};

pub struct Problem<'a> {
    pub cluster: &'a Cluster,
    pub subject: Subject,
    /// The mode in which a fix must make its verdict good.
    pub mode: Mode,
    /// Where the manifest states it, if that is what a change goes into.
    pub source: Option<Source>,
    /// The name that its changes go under.
    pub id: ObjectRef,
    /// What its changes are made to: the workload, or one of its pods if the workload was not collected.
    pub workload: Arc<Workload>,
}

impl<'a> Problem<'a> {
    pub fn new(cluster: &'a Cluster, subject: &Subject, mode: Mode, source: Option<Source>) -> Self {
        let id = subject.id();
        let workload = match subject {
            Subject::Workload(workload) => workload.clone(),
            Subject::Pods(_, pods) => editable(cluster, &id).unwrap_or_else(|| {
                let pods = pods.iter().map(|id| cluster.pod(*id));
                let telling = pods.min_by_key(|entry| (!entry.pod.is_active(), !entry.pod.node.is_empty()));
                Arc::new(telling.map_or_else(|| as_workload(&Pod::default()), |entry| as_workload(&entry.pod)))
            }),
        };
        Self { cluster, subject: subject.clone(), mode, source, id, workload }
    }

    /// The same problem in a copy of the cluster, whose pods may have been numbered afresh.
    pub fn moved_to<'b>(&self, world: &'b Cluster) -> Problem<'b> {
        let subject = match &self.subject {
            Subject::Pods(id, pods) => {
                let moved = pods.iter().filter_map(|pod| world.find_pod(&self.cluster.pod(*pod).reference()));
                Subject::Pods(id.clone(), moved.map(|entry| entry.id).collect())
            }
            workload => workload.clone(),
        };
        Problem::new(world, &subject, self.mode, self.source.clone())
    }

    /// The workload that changes to this target are made to.
    pub fn workload_for(&self, target: &ObjectRef) -> Option<Arc<Workload>> {
        if *target == self.id { Some(self.workload.clone()) } else { editable(self.cluster, target) }
    }
}

/// A stored workload, or a bare pod as one.
pub fn editable(cluster: &Cluster, id: &ObjectRef) -> Option<Arc<Workload>> {
    let bare = || {
        cluster
            .pods_of(id)
            .find(|entry| id.kind == Kind::Pod && entry.pod.owner.is_none())
            .map(|entry| Arc::new(as_workload(&entry.pod)))
    };
    let borrows =
        |workload: &&Arc<Workload>| matches!(workload.controller, Controller::Rollout { workload_ref: Some(_), .. });
    cluster.objects.workloads.get(id).filter(|workload| !borrows(workload)).cloned().or_else(bare)
}

/// A stored pod as it would be submitted again, less what the API server and Fargate's webhook would add twice.
fn as_workload(pod: &Pod) -> Workload {
    let mut shape = Arc::unwrap_or_clone(pod.stated_shape());
    let was_claimed = shape.fargate_profile().is_some();
    let spec = shape.spec_mut();
    for term in spec.affinity.pod_terms_mut() {
        (term.match_label_keys, term.mismatch_label_keys) = Default::default();
    }
    spec.topology_spread_constraints.iter_mut().for_each(|constraint| constraint.match_label_keys.clear());
    if was_claimed {
        (spec.scheduler_name, spec.priority_class_name, spec.priority) = Default::default();
        shape.labels.remove(FARGATE_PROFILE_LABEL);
    }
    let meta = Meta {
        name: pod.name.clone(),
        namespace: shape.namespace.clone(),
        labels: shape.labels.clone(),
        annotations: shape.annotations.clone(),
        ..Meta::default()
    };
    Workload::bare_pod(meta, Arc::new(shape))
}
