//! Findings that qualify a verdict: what the scheduler's rules do not show, and the engineer would meet next.

use super::{
    case::{Case, Check},
    diagnosis::Diagnosis,
};
use crate::{
    engine::{Cluster, Filter, controllers::own_pods, index::PodEntry, judge::Subject},
    model::{FindingCode, Kind, Message, ObjectRef, Objects, Phase, Severity, Str, Verdict, message, words::similar},
};

pub const CHECKS: &[Check] =
    &[namespace_missing, pending_on_node, shared_claim, terminating_pods, unprovisionable_claim];

fn namespace_missing(case: &Case) -> Option<Diagnosis> {
    let (namespaces, namespace) = (&case.cluster.objects.namespaces, &case.id.namespace);
    if !case.is_submitted()
        || namespaces.contains_key(namespace)
        || !case.cluster.would_hold(Kind::Namespace, "", namespace)
    {
        return None;
    }
    let near = similar(namespace, namespaces.keys().map(Str::as_str));
    let hint = |name: &&str| message!(" Did you mean {name}?").about([ObjectRef::new(Kind::Namespace, "", *name)], "");
    let hint = near.first().map(hint).unwrap_or_default();
    let message = message!("The namespace {namespace} does not exist. The verdict takes it as created first.{}", hint);
    Some(Diagnosis::new(FindingCode::NamespaceMissing, Severity::Warning, &case.id, message))
}

/// A pod is also Pending while its node pulls images or mounts volumes, which is no matter of scheduling.
fn pending_on_node(case: &Case) -> Option<Diagnosis> {
    let pods = match &case.problem.subject {
        _ if case.is_submitted() => return None,
        Subject::Workload(workload) => own_pods(case.cluster, workload),
        Subject::Pods(_, pods) => pods.iter().map(|id| case.cluster.pod(*id)).collect(),
    };
    let entry =
        pods.into_iter().find(|it| it.node.is_some() && it.pod.phase == Phase::Pending && !it.pod.terminating)?;
    let of_kubelet = entry.pod.ailment.map(|it| format!("It {}. {}", it.clause(), it.explanation().1));
    let cause = of_kubelet.or_else(|| held_elsewhere(case.cluster, entry)).unwrap_or_else(|| {
        "If that lasts, look at its image, volumes and init containers: `kubectl describe` has the kubelet's events.".into()
    });
    let message = format!("The pod {} is Pending although it has the node {}. {cause}", entry.pod.name, entry.pod.node);
    Some(Diagnosis::new(FindingCode::PendingOnNode, Severity::Warning, &case.id, message))
}

/// A volume that attaches to one node at a time, and that a pod on another node has.
fn held_elsewhere(cluster: &Cluster, entry: &PodEntry) -> Option<String> {
    let namespace = &entry.shape().namespace;
    cluster.claims_of(entry).filter(|claim| claim.spec.access_modes == ["ReadWriteOnce"]).find_map(|claim| {
        let mut users = cluster.pods_with_claim(namespace, &claim.meta.name);
        let holder = users.find(|it| it.node != entry.node && it.pod.phase == Phase::Running)?;
        let cure = if holder.workload == entry.workload && entry.workload.kind == Kind::Deployment {
            " A Deployment with such a claim needs one replica and the strategy Recreate."
        } else {
            ""
        };
        Some(format!(
            "Its ReadWriteOnce claim {} cannot attach there while the pod {} has it on {}.{cure}",
            claim.meta.name, holder.pod.name, holder.pod.node
        ))
    })
}

/// The scheduler never checks ReadWriteOnce, so replicas that share such a claim are placed and then cannot mount it.
fn shared_claim(case: &Case) -> Option<Diagnosis> {
    let (cycle, outcome) = (case.judgement.described.as_ref()?, case.outcome());
    if outcome.replicas.wanted < 2 || outcome.fitting_node_count < 2 {
        return None;
    }
    let pod = &cycle.filter.pod;
    let shared = pod.spec().claim_names().filter(|name| !name.ends_with(pod.pod.name.as_str()));
    let mut claims = shared.filter_map(|name| cycle.cluster.claim(&pod.shape().namespace, name));
    let claim = claims.find(|claim| claim.spec.access_modes == ["ReadWriteOnce"])?;
    let message = format!(
        "All {} replicas mount the ReadWriteOnce claim {}. The scheduler does not check this, and a replica on a second \
         node will wait in ContainerCreating.",
        outcome.replicas.wanted, claim.meta.name
    );
    Some(Diagnosis::new(FindingCode::ClaimSharedAcrossNodes, Severity::Warning, &case.id, message))
}

fn terminating_pods(case: &Case) -> Option<Diagnosis> {
    let (cycle, outcome) = (case.judgement.described.as_ref()?, case.outcome());
    if outcome.verdict != Verdict::Blocked || outcome.daemon_coverage.is_some() {
        return None;
    }
    let (now, pod) = (&cycle.cluster, &cycle.filter.pod);
    let mut leaving: Vec<&PodEntry> = now.terminating_pods().collect();
    if leaving.is_empty() {
        return None;
    }
    let mut later = now.clone();
    for entry in &leaving {
        later.remove_pod(entry.id);
    }
    let freed = Filter::new(&later, pod).fitting(&later).without(&Filter::new(now, pod).fitting(now));
    leaving.retain(|entry| entry.node.is_some_and(|node| freed.contains(node)));
    let message = message!(
        "The next pod has room once these finish terminating: {}.",
        Message::list(leaving.iter().map(|it| it.reference()))
    );
    (!leaving.is_empty())
        .then(|| Diagnosis::new(FindingCode::WaitingForTerminatingPods, Severity::Note, &case.id, message))
}

/// The scheduler takes any class with a provisioner at its word. These are what EBS's is known not to do.
fn unprovisionable_claim(case: &Case) -> Option<Diagnosis> {
    const DRIVER: &str = "ebs.csi.aws.com";
    let cycle = case.judgement.described.as_ref()?;
    let Objects { storage_classes, csi_nodes, .. } = &cycle.cluster.objects;
    cycle.cluster.claims_of(&cycle.filter.pod).filter(|claim| claim.spec.volume_name.is_empty()).find_map(|claim| {
        let provisioner = storage_classes.get(claim.class())?.provisioner.as_str();
        let needs_driver = [DRIVER, "kubernetes.io/aws-ebs"].contains(&provisioner);
        let is_ebs = needs_driver || provisioner == "ebs.csi.eks.amazonaws.com";
        let why = if is_ebs && claim.has_mode("ReadWriteMany") && claim.spec.volume_mode != "Block" {
            "EBS has no ReadWriteMany file systems. Ask for ReadWriteOnce, or use a class of EFS".into()
        } else if needs_driver && !csi_nodes.is_empty() && csi_nodes.values().all(|it| !it.drivers.contains_key(DRIVER))
        {
            format!("no node runs the driver {DRIVER}. Install the EBS CSI add-on")
        } else {
            return None;
        };
        let message = format!("The class {} cannot give the claim {} a volume: {why}.", claim.class(), claim.meta.name);
        Some(Diagnosis::new(FindingCode::ClaimCannotBeProvisioned, Severity::Warning, &case.id, message))
    })
}
