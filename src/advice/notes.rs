//! Findings that qualify a verdict: what the scheduler's rules do not show, and the engineer would meet next.

use crate::{
    engine::{
        Cluster, Filter,
        controllers::{Mode, own_pods},
        index::PodEntry,
        judge::{Judged, Subject},
    },
    model::{words::*, *},
};

pub fn add(cluster: &Cluster, subject: &Subject, mode: Mode, judged: &mut Judged) {
    let id = subject.id();
    let mut found = Vec::new();
    if mode == Mode::Apply
        && !cluster.objects.namespaces.contains_key(&id.namespace)
        && cluster.would_hold("Namespace", "", &id.namespace)
    {
        let near = similar(&id.namespace, cluster.objects.namespaces.keys().map(Str::as_str));
        let hint = near.first().map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
        let message =
            format!("The namespace {} does not exist. The verdict takes it as created first.{hint}", id.namespace);
        found.push(("namespace-missing", Severity::Warning, message));
    }
    found.extend(
        on_node(cluster, subject).filter(|_| mode == Mode::Current).map(|it| ("pending-on-node", Severity::Note, it)),
    );
    if let Some(moment) = &judged.described {
        let (placement, pod) = (&judged.placement, &moment.filter.pod);
        found.extend(
            shared_claim(&moment.cluster, pod, placement)
                .map(|it| ("claim-shared-across-nodes", Severity::Warning, it)),
        );
        found.extend(
            terminating(&moment.cluster, pod, placement).map(|it| ("waiting-for-terminating-pods", Severity::Note, it)),
        );
        found.extend(disagreement(pod, placement).map(|it| ("pending-with-room", Severity::Warning, it)));
    }
    judged
        .placement
        .findings
        .extend(found.into_iter().map(|(code, severity, message)| Finding::new(code, severity, id.clone(), message)));
}

/// The scheduler never checks ReadWriteOnce, so replicas that share such a claim are placed and then cannot mount it.
fn shared_claim(cluster: &Cluster, pod: &PodEntry, placement: &Placement) -> Option<String> {
    if placement.replicas.wanted < 2 || placement.fitting_node_count < 2 {
        return None;
    }
    let sources = pod.spec().volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    let shared = sources.filter(|source| !source.claim_name.ends_with(pod.pod.name.as_str()));
    let mut claims = shared.filter_map(|source| cluster.claim(&pod.shape().namespace, &source.claim_name));
    let claim = claims.find(|claim| claim.spec.access_modes == ["ReadWriteOnce"])?;
    Some(format!(
        "All {} replicas mount the ReadWriteOnce claim {}. The scheduler does not check this, and a replica on a second \
         node will wait in ContainerCreating.",
        placement.replicas.wanted, claim.meta.name
    ))
}

fn terminating(cluster: &Cluster, pod: &PodEntry, placement: &Placement) -> Option<String> {
    if placement.verdict != Verdict::Blocked || placement.daemon_coverage.is_some() {
        return None;
    }
    let leaving: Vec<&PodEntry> = cluster.terminating_pods().collect();
    let mut later = (!leaving.is_empty()).then(|| cluster.clone())?;
    leaving.iter().for_each(|entry| _ = later.remove_pod(entry.id));
    let freed = Filter::new(&later, pod).fitting(&later).without(&Filter::new(cluster, pod).fitting(cluster));
    let there = leaving.iter().filter(|entry| entry.node.is_some_and(|node| freed.contains(node)));
    let named = list(there.map(|entry| entry.reference()));
    (!named.is_empty()).then(|| format!("The next pod has room once these finish terminating: {named}."))
}

/// A pod is also Pending while its node pulls images or mounts volumes, which is no matter of scheduling.
fn on_node(cluster: &Cluster, subject: &Subject) -> Option<String> {
    let pods = match subject {
        Subject::Workload(workload) => own_pods(cluster, workload),
        Subject::Pods(_, pods) => pods.iter().map(|id| cluster.pod(*id)).collect(),
    };
    let PodEntry { pod, .. } =
        pods.into_iter().find(|it| it.node.is_some() && it.pod.phase == Phase::Pending && !it.pod.terminating)?;
    Some(format!(
        "The pod {} is Pending although it has the node {}. If that lasts, look at its image, volumes and init containers: \
         `kubectl describe` has the kubelet's events.",
        pod.name, pod.node
    ))
}

fn disagreement(pod: &PodEntry, placement: &Placement) -> Option<String> {
    let said = &pod.pod.waiting.as_ref()?.message;
    (placement.verdict == Verdict::Fits && !said.is_empty()).then(|| {
        format!(
            "The pod {} has room in this snapshot, but the scheduler last said: \"{said}\" It tries again within five \
             minutes. If the pod still waits, the scheduler has rules that its default profile lacks.",
            pod.pod.name
        )
    })
}
