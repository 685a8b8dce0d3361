//! What to do about a refusal by the cluster. No trial can show that it works.

use super::{advice::reading, steps::Kubectl};
use crate::model::{ClusterRefusal, Fix, LaunchCause, OS_LABEL, SnapshotInfo, message};

/// `namespace` is the workload's.
pub fn advice(snapshot: &SnapshotInfo, namespace: &str, refusal: &ClusterRefusal) -> Fix {
    let kubectl = |namespace, words: &[&str]| Kubectl::new(snapshot, namespace).command(words, &[]);
    match refusal {
        ClusterRefusal::VolumeTimedOut { claim, .. } => reading(
            message!("Find out why the claim {} gets no volume. Its events hold its provisioner's errors.", claim.name),
            kubectl(namespace, &["describe", &format!("pvc/{}", claim.name)]),
        ),
        ClusterRefusal::Unschedulable { .. } => Fix::advice(
            "Go by the scheduler's message. If its cause has just been removed, the pod gets a node within five minutes.",
        ),
        ClusterRefusal::ScaleUpDeclined { .. } => reading(
            "If its cause has not just been removed, read the autoscaler's status and log: they name the group and the error."
                .into(),
            kubectl("kube-system", &["describe", "configmap/cluster-autoscaler-status"]),
        ),
        ClusterRefusal::KarpenterDeclined { .. } => Fix::advice(
            "If its cause has not just been removed, read Karpenter's log: it says what each NodePool lacks for the pod.",
        ),
        ClusterRefusal::LaunchRefused { pool, message, .. } => Fix::advice(LaunchCause::of_shortage(message).advice(&format!("the NodePool {pool}"))),
        ClusterRefusal::NodeUnfinished { node } => reading(
            message!("Find out what {node} waits for, or delete it so that Karpenter launches another."),
            kubectl("", &["describe", &format!("node/{node}")]),
        ),
        ClusterRefusal::Suspended => Fix::advice("Set the Job's spec.suspend to false when it is to run."),
        ClusterRefusal::Queued { queue, .. } => {
            let summary = if refusal.is_lasting() {
                message!("Meet what Kueue says, in the workload or in the flavors and quota behind the queue {queue}.")
            } else {
                message!("Kueue admits it when the queue {queue} has quota for it. Do not resume it by hand.")
            };
            reading(summary, kubectl(namespace, &["describe", &format!("localqueue/{queue}")]))
        }
        ClusterRefusal::OtherOs { os, .. } => Fix::advice(message!("Add {OS_LABEL}: {os} to the pod's nodeSelector.")),
    }
}
