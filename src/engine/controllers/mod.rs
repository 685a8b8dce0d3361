//! What each controller would do: which pods it makes, in what order, and when it deletes the old ones.

mod daemon_set;
mod factory;
mod replicas;
mod revision;
mod stateful_set;

use std::sync::Arc;

pub use daemon_set::{DaemonPlan, plan as plan_daemon_set};
pub use factory::bring_claim;
pub use revision::{current_pods, own_pods};

use super::{Cluster, admission::quota::Ledger, index::*};
use crate::model::*;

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

#[derive(Clone, Default)]
pub struct Plan {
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
    pub assumptions: Vec<String>,
}

impl Plan {
    /// Drops the pod at this position and those after it, since they would not be made.
    pub fn halt_at(&mut self, at: usize, causes: Vec<Cause>) {
        self.spare = self.pods.drain(at..).next().map(|pod| (pod, None));
        self.halt = causes;
    }
}

/// How many replicas a workload that is not a DaemonSet wants.
pub fn wanted(cluster: &Cluster, workload: &Workload, mode: Mode) -> usize {
    // A manifest that leaves the number to an autoscaler keeps the present one.
    let present = || cluster.objects.workloads.get(&workload.id()).and_then(|existing| existing.replicas);
    let stated = match &workload.controller {
        Controller::Pod => 1,
        Controller::Job(job) if mode != Mode::Apply && (job.finished || job.suspended) => 0,
        Controller::Job(job) | Controller::CronJob(job) => {
            let done = if mode == Mode::Apply { 0 } else { job.succeeded };
            workload.replicas.unwrap_or(1).min(job.completions.map_or(i32::MAX, |all| all.saturating_sub(done)))
        }
        _ => workload.replicas.or_else(present).unwrap_or(1),
    };
    stated.max(0) as usize
}

/// Plans the workload, and adds to the cluster the claims that its pods bring.
pub fn plan(cluster: &mut Cluster, workload: &Workload, mode: Mode) -> Plan {
    let mut plan = match &workload.controller {
        Controller::StatefulSet(set) => stateful_set::plan(cluster, workload, set, mode),
        _ => replicas::plan(cluster, workload, mode),
    };
    plan.retire.sort_by_key(|(after, _)| *after);
    charge_quota(cluster, &workload.meta.namespace, &mut plan);
    plan
}

/// Plans pods that exist, with no template behind them: a bare pod, or those of a controller that was not collected.
pub fn plan_stored(cluster: &mut Cluster, pods: &[PodId], mode: Mode) -> Plan {
    let active: Vec<PodEntry> =
        pods.iter().map(|id| cluster.pod(*id).clone()).filter(|entry| entry.pod.is_active()).collect();
    let mut plan = Plan { wanted: active.len(), ..Plan::default() };
    for entry in &active {
        if mode == Mode::Current && entry.pod.node.is_empty() {
            plan.pods.push(entry.clone());
            continue;
        }
        let shape = entry.pod.stated_shape();
        let profile = if Arc::ptr_eq(&shape, &entry.pod.shape) { entry.profile.clone() } else { Profile::new(shape) };
        let again = factory::pod_with_claims(cluster, entry.pod.name.clone(), profile, entry.workload.clone());
        if mode == Mode::Current {
            plan.running += 1;
            plan.spare.get_or_insert((again, Some(entry.id)));
        } else {
            plan.retire.push((0, entry.id));
            plan.pods.push(again);
        }
    }
    plan.varied = plan.pods.windows(2).any(|pair| !Arc::ptr_eq(&pair[0].profile, &pair[1].profile));
    plan
}

/// Cuts the plan short where quota would, and leaves the cluster's quotas as the plan would.
fn charge_quota(cluster: &mut Cluster, namespace: &Str, plan: &mut Plan) {
    let mut ledger = Ledger::new(&cluster.objects, namespace);
    let mut retire = plan.retire.iter().peekable();
    let mut refused = None;
    for at in 0..=plan.pods.len() {
        while let Some((_, id)) = retire.next_if(|(after, _)| *after <= at) {
            ledger.delete_pod(cluster.pod(*id).spec());
        }
        let Some(pod) = plan.pods.get(at).filter(|pod| pod.id == PodEntry::NEW) else { continue };
        let mut own_claims = factory::own_new_claims(cluster, pod);
        if let Err(causes) =
            own_claims.try_for_each(|claim| ledger.create_claim(claim)).and_then(|()| ledger.create_pod(pod.spec()))
        {
            refused = Some((at, causes));
            break;
        }
    }
    if let Some((at, causes)) = refused {
        plan.halt_at(at, causes);
    }
    if !ledger.quotas.is_empty() {
        Arc::make_mut(&mut cluster.objects.quotas).insert(namespace.clone(), ledger.quotas);
    }
}
