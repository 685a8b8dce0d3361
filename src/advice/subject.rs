//! What there is to judge in a cluster.

use std::{collections::BTreeMap, sync::Arc};

use super::{error::QuestionError, release};
use crate::{
    engine::{
        Cluster,
        controllers::{self, Mode},
        judge::Subject,
    },
    model::{Controller, Kind, ObjectRef, PodShape, Workload},
};

/// Why a stored workload cannot be judged.
#[derive(Clone, Copy, Debug)]
pub enum Unjudgeable {
    NoTemplate,
    TooManyReplicas,
}

/// What to judge for a top-level workload or a bare pod.
pub fn stored(cluster: &Cluster, id: &ObjectRef) -> Result<Subject, Unjudgeable> {
    let Some(workload) = cluster.objects.workloads.get(id) else {
        return Ok(Subject::Pods(id.clone(), cluster.pods_of(id).map(|entry| entry.id).collect()));
    };
    let workload = release::with_template(cluster, None, workload).map_err(|_| Unjudgeable::NoTemplate)?;
    check_size(cluster, &workload, Mode::Current).map_err(|_| Unjudgeable::TooManyReplicas)?;
    Ok(Subject::Workload(workload))
}

/// The workload of this name, or of this pod, if its number of pods can be set.
pub fn scalable(cluster: &Cluster, id: &ObjectRef) -> Result<Arc<Workload>, QuestionError> {
    let top = cluster.find_pod(id).map_or(id, |pod| &pod.workload);
    let stored = cluster.objects.workloads.get(top).filter(|it| it.has_replicas());
    stored
        .and_then(|it| release::with_template(cluster, None, it).ok())
        .ok_or_else(|| QuestionError::NoReplicas(top.clone()))
}

/// A Job is taken to have work for as many pods.
pub fn resized(workload: &Workload, replicas: usize) -> Workload {
    let mut resized = Workload { replicas: Some(replicas.try_into().unwrap_or(i32::MAX)), ..workload.clone() };
    if let Controller::Job(job) | Controller::CronJob(job) = &mut resized.controller {
        (job.completions, job.finished) = (job.completions.map(|_| i32::MAX), false);
    }
    resized
}

pub fn check_size(cluster: &Cluster, workload: &Workload, mode: Mode) -> Result<(), QuestionError> {
    let (replicas, limit) = (controllers::wanted(cluster, workload, mode), controllers::MOST_REPLICAS);
    if replicas > limit {
        return Err(QuestionError::TooManyReplicas { workload: workload.id(), replicas, limit });
    }
    Ok(())
}

/// Each top-level workload, with how many it stands for: bare pods that are alike are judged as one.
pub fn top_level(cluster: &Cluster) -> BTreeMap<ObjectRef, usize> {
    let stored =
        cluster.objects.workloads.values().filter(|workload| workload.is_top_level() && !workload.meta.deleting);
    let mut all: BTreeMap<ObjectRef, usize> = stored.map(|workload| (workload.id(), 1)).collect();
    let mut first_by_shape: BTreeMap<(*const PodShape, bool), &ObjectRef> = BTreeMap::new();
    for id in cluster.pod_owners().filter(|id| !cluster.objects.workloads.contains_key(id)) {
        let Some(entry) = cluster.pods_of(id).find(|entry| entry.pod.is_active()) else { continue };
        let shape = (Arc::as_ptr(&entry.pod.shape), entry.pod.node.is_empty());
        let first = if id.kind == Kind::Pod { *first_by_shape.entry(shape).or_insert(id) } else { id };
        *all.entry(first.clone()).or_default() += 1;
    }
    all
}
