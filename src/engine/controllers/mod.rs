//! What each controller would do: which pods it makes, in what order, and when it deletes the old ones.

mod daemon_set;
mod factory;
mod reconciliation;
mod replicas;
mod revision;
mod stateful_set;

use std::sync::Arc;

pub use daemon_set::{DaemonReconciliation, reconcile as reconcile_daemon_set};
pub use factory::{Factory, add_daemon_tolerations, bring_claim};
pub use reconciliation::{MOST_REPLICAS, Mode, Reconciliation, wanted};
pub use revision::{current_pods, own_pods};

use super::{
    admission::quota::Ledger,
    cluster::Cluster,
    index::{PodEntry, PodId, Profile},
};
use crate::model::{Controller, Str, Workload};

/// Reconciles the workload, and adds to the cluster the claims that its pods bring.
pub fn reconcile(cluster: &mut Cluster, workload: &Workload, mode: Mode) -> Reconciliation {
    let mut work = match &workload.controller {
        Controller::StatefulSet(set) => stateful_set::reconcile(cluster, workload, set, mode),
        _ => replicas::reconcile(cluster, workload, mode),
    };
    work.retire.sort_by_key(|(after, _)| *after);
    charge_quota(cluster, &workload.meta.namespace, &mut work);
    work
}

/// Reconciles pods that exist, with no template behind them: a bare pod, or those of a controller that was not collected.
pub fn reconcile_stored(cluster: &mut Cluster, pods: &[PodId], mode: Mode) -> Reconciliation {
    let active: Vec<PodEntry> =
        pods.iter().map(|id| cluster.pod(*id).clone()).filter(|entry| entry.pod.is_active()).collect();
    let mut work = Reconciliation { wanted: active.len(), ..Reconciliation::default() };
    for entry in &active {
        if mode == Mode::Current && entry.pod.node.is_empty() {
            work.pods.push(entry.clone());
            continue;
        }
        let shape = entry.pod.stated_shape();
        let profile = if Arc::ptr_eq(&shape, &entry.pod.shape) { entry.profile.clone() } else { Profile::new(shape) };
        let again = factory::pod_with_claims(cluster, entry.pod.name.clone(), profile, entry.workload.clone());
        if mode == Mode::Current {
            work.running += 1;
            work.spare.get_or_insert((again, Some(entry.id)));
        } else {
            work.retire.push((0, entry.id));
            work.pods.push(again);
        }
    }
    work.varied = work.pods.windows(2).any(|pair| !Arc::ptr_eq(&pair[0].profile, &pair[1].profile));
    work
}

/// Cuts the reconciliation short where quota would, and leaves the cluster's quotas as the reconciliation would.
fn charge_quota(cluster: &mut Cluster, namespace: &Str, work: &mut Reconciliation) {
    let mut ledger = Ledger::new(&cluster.objects, namespace);
    let mut retire = work.retire.iter().peekable();
    let mut refused = None;
    for at in 0..=work.pods.len() {
        while let Some((_, id)) = retire.next_if(|(after, _)| *after <= at) {
            ledger.delete_pod(cluster.pod(*id).spec());
        }
        let Some(pod) = work.pods.get(at).filter(|pod| pod.id == PodEntry::NEW) else { continue };
        let mut own_claims = factory::own_new_claims(cluster, pod);
        if let Err(causes) =
            own_claims.try_for_each(|claim| ledger.create_claim(claim)).and_then(|()| ledger.create_pod(pod.spec()))
        {
            refused = Some((at, causes));
            break;
        }
    }
    if let Some((at, causes)) = refused {
        work.halt_at(at, causes);
    }
    if !ledger.quotas.is_empty() {
        Arc::make_mut(&mut cluster.objects.quotas).insert(namespace.clone(), ledger.quotas);
    }
}
