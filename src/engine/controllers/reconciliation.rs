//! What a controller is asked, and what it would do about it.

use crate::{
    engine::{
        cluster::Cluster,
        index::{PodEntry, PodId},
    },
    model::{Assumption, Cause, Controller, Workload},
};

/// The most replicas that one question may ask for.
pub const MOST_REPLICAS: usize = 50_000;

/// What is asked about a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It is created, or rolled out over the one that exists.
    Apply,
    /// It exists: can the replicas of its current template run?
    Current,
    /// It exists: could all its replicas start afresh?
    Restart,
}

/// The pods that a controller would make and delete to reach what its workload asks for.
#[derive(Clone, Default)]
pub struct Reconciliation {
    pub wanted: usize,
    pub running: usize,
    /// The pods to place. There are fewer than are missing if `halt` stops the rest.
    pub pods: Vec<PodEntry>,
    /// Old pods, each deleted once so many of `pods` have a node. In order of that number.
    pub retire: Vec<(usize, PodId)>,
    /// The controller makes no further pod while one is waiting.
    pub ordered: bool,
    /// The pods differ in where they can go.
    pub varied: bool,
    /// Why the replica after `pods` would not be made.
    pub halt: Vec<Cause>,
    /// If there are no `pods`, one more to describe the cluster by, with the pod that it would replace.
    pub spare: Option<(PodEntry, Option<PodId>)>,
    /// For a rolling update: `maxSurge` and `maxUnavailable`, in pods.
    pub rolling: Option<(usize, usize)>,
    pub assumptions: Vec<Assumption>,
}

impl Reconciliation {
    /// Drops the pod at this position and the new ones after it, since they would not be made.
    pub fn halt_at(&mut self, at: usize, causes: Vec<Cause>) {
        let unmade: Vec<PodEntry> = self.pods.extract_if(at.., |pod| pod.id == PodEntry::NEW).collect();
        self.spare = unmade.into_iter().next().map(|pod| (pod, None));
        self.halt = causes;
    }
}

/// How many replicas a workload that is not a DaemonSet wants.
pub fn wanted(cluster: &Cluster, workload: &Workload, mode: Mode) -> usize {
    // A manifest that leaves the number to an autoscaler keeps the present one.
    let present = || cluster.objects.workloads.get(&workload.id()).and_then(|existing| existing.replicas);
    let stated = match &workload.controller {
        Controller::Pod => 1,
        Controller::Job(job) if mode != Mode::Apply && job.finished || mode == Mode::Restart && job.suspended => 0,
        Controller::Job(job) | Controller::CronJob(job) => {
            let done = if mode == Mode::Apply { 0 } else { job.succeeded };
            workload.replicas.unwrap_or(1).min(job.completions.map_or(i32::MAX, |all| all.saturating_sub(done)))
        }
        _ => workload.replicas.or_else(present).unwrap_or(1),
    };
    stated.max(0) as usize
}
