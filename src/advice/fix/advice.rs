//! What to do where no change to an object in the snapshot helps. None of it is tried, and it says so.

use std::collections::BTreeSet;

use super::{
    devices,
    remedies::not_on_fargate,
    shortage,
    steps::{Kubectl, shell},
};
use crate::{
    advice::problem::Problem,
    engine::{Cluster, index::PodEntry, judge::Judgement, selected_nodes},
    model::{
        Blocker, COMPUTE_TYPE_LABEL, Cause, Fit, Fix, Gap, GapCause, GapReason, GrowthGate, Kind, Message, ObjectRef,
        Outcome, PODS, PoolGate, Refusal, RefusalStep, Requirement, Step, Str, Verdict, VolumeConflict, VolumeProblem,
        message,
        words::{join, list},
    },
};

const MOST_ADVICE: usize = 2;

pub fn untried(problem: &Problem, judgement: &Judgement) -> Vec<Fix> {
    let outcome = &judgement.outcome;
    if judgement.described.as_ref().is_some_and(|cycle| is_pinned_to_fargate(&cycle.cluster, &cycle.filter.pod)) {
        let Requirement { key, .. } = not_on_fargate();
        return vec![Fix::advice(message!(
            "No change to {} helps: it is meant for a Fargate node, which takes no other pod. In whatever creates it for \
             each node, leave out the nodes labelled {key}=fargate, then delete it.",
            problem.id
        ))];
    }
    let is_telling = |gap: &&Gap| gap.decisive || gap.subject.kind == Kind::LaunchTemplateVersion;
    let of_gaps = outcome.gaps.iter().filter(is_telling).filter_map(|gap| for_gap(gap, outcome));
    // A group whose next node would do is the shortest way, however far down the list it is.
    let held_back = outcome.groups.iter().filter(|it| it.scale_up.as_ref().is_some_and(|it| it.real == Fit::Always));
    let of_gates = held_back.flat_map(|group| {
        group.new_node_blockers.iter().filter_map(|blocker| match &blocker.cause {
            Cause::Growth(gate) => for_gate(gate, &group.id.name).map(Fix::advice),
            _ => None,
        })
    });
    let closest = outcome.closest_blockers().iter().rev();
    let of_blockers =
        outcome.blockers.iter().chain(closest).filter_map(|blocker| for_blocker(problem, outcome, blocker));
    let of_gates: Vec<Fix> = of_gates.filter(|_| outcome.blockers.is_empty()).collect();
    let of_causes = match for_fargate(judgement) {
        Some(fix) => vec![fix],
        None if of_gates.is_empty() => of_blockers.collect(),
        None => of_gates,
    };
    let mut advice: Vec<Fix> = Vec::new();
    for fix in of_gaps.chain(of_causes.into_iter().filter(|_| outcome.verdict != Verdict::Unknown)) {
        if advice.len() < MOST_ADVICE && !advice.contains(&fix) {
            advice.push(fix);
        }
    }
    advice
}

/// Where only an edit to one of Auto Mode's built-in pools would give the pod the node that it asks for.
pub fn own_pool(cluster: &Cluster, outcome: &Outcome) -> Option<Fix> {
    let closest = outcome.groups.first().filter(|_| outcome.blockers.is_empty())?;
    cluster.groups.get(&closest.id)?.pool().filter(|pool| pool.is_built_in())?;
    let unmet = closest.new_node_blockers.iter().filter_map(|blocker| match &blocker.cause {
        Cause::Label(mismatch) => Some(mismatch.requirement.to_string()),
        Cause::Resource(shortfall) => Some(format!("enough {}", shortfall.resource)),
        _ => None,
    });
    let unmet: Vec<String> = unmet.collect();
    (!unmet.is_empty()).then(|| {
        Fix::advice(message!(
            "Add a NodePool of your own whose nodes have {}. Auto Mode's built-in pool {} cannot be edited.",
            list(&unmet),
            closest.id.name
        ))
    })
}

/// For when nothing else can be said.
pub fn last_resort(judgement: &Judgement) -> Option<Fix> {
    let advice = match &judgement.outcome {
        Outcome { verdict: Verdict::Unknown, .. } => return None,
        Outcome { groups, .. } if groups.is_empty() => {
            "Add a node group, or take a snapshot that has the cluster's nodes."
        }
        _ => {
            "No small change was found that clears every blocker. Start from the closest group, or add a group that meets \
             all that the pod asks."
        }
    };
    Some(Fix::advice(advice))
}

/// Whether the pod is meant for one particular node, which is Fargate's.
pub fn is_pinned_to_fargate(cluster: &Cluster, pod: &PodEntry) -> bool {
    let spec = pod.spec();
    let named = cluster.nodes.find(&spec.node_name).map(|node| [node].into_iter().collect());
    let selected = named.unwrap_or_else(|| selected_nodes(&cluster.nodes, spec).and(&cluster.live));
    (spec.pins_node() || !spec.node_name.is_empty())
        && pod.workload.kind != Kind::DaemonSet
        && pod.shape().fargate_profile().is_none()
        && !selected.is_empty()
        && selected.without(&cluster.nodes.fargate().and(&cluster.live)).is_empty()
}

/// Advice whose one step is to read what a command prints.
pub(super) fn reading(summary: Message, command: String) -> Fix {
    with_step(summary, "Read it", command)
}

fn with_step(summary: Message, description: &str, command: String) -> Fix {
    Fix { steps: vec![Step { description: description.into(), command }], ..Fix::advice(summary) }
}

/// In a cluster that has nothing but Fargate, a pod runs only if a profile claims it.
fn for_fargate(Judgement { outcome, described, .. }: &Judgement) -> Option<Fix> {
    let cycle = described.as_ref().filter(|_| outcome.blockers.is_empty() && outcome.daemon_coverage.is_none())?;
    let (cluster, pod) = (&cycle.cluster, &cycle.filter.pod);
    let (on_fargate, profiles) = (cluster.nodes.fargate(), || cluster.objects.fargate_profiles());
    let is_all =
        cluster.live.without(&on_fargate).is_empty() && cluster.groups.iter().all(|group| !group.launches_instances());
    if !is_all || profiles().next().is_none() || cluster.objects.fargate_claimant(pod.shape()).is_some() {
        return None;
    }
    let mut willing = pod.shape().clone();
    willing.annotations.remove(COMPUTE_TYPE_LABEL);
    let namespaces: BTreeSet<&Str> =
        profiles().flat_map(|(_, profile)| &profile.selectors).map(|it| &it.namespace).collect();
    // These are patterns, so they could be anybody's.
    let selected = Message::list(namespaces).about([], "other pods");
    Some(Fix::advice(match cluster.objects.fargate_claimant(&willing) {
        Some(profile) => message!(
            "Remove the annotation {COMPUTE_TYPE_LABEL}: ec2 from the pod's template. The cluster has no EC2 nodes, and the \
             Fargate profile {} would claim the pod.",
            profile.id.name
        ),
        None => message!(
            "Create a Fargate profile that selects the pod in {}, and then make the pod again. The cluster has no EC2 nodes, \
             and no profile selects it: they are for {}.",
            pod.shape().namespace,
            selected
        ),
    }))
}

fn for_gap(gap: &Gap, outcome: &Outcome) -> Option<Fix> {
    let kind = gap.subject.kind.as_str();
    Some(Fix::advice(match gap.reason() {
        _ if gap.cause == GapCause::KubernetesAbsent => {
            "Add the cluster's own objects, as `podberth collect` does, and ask again.".into()
        }
        GapReason::TooOld => "Collect a new snapshot, and ask again.".into(),
        GapReason::Trimmed => "Collect again with a newer collector, and ask again.".into(),
        GapReason::NotCollected | GapReason::Omitted => {
            message!("Add the {kind} objects to the snapshot, as `podberth collect` does, and ask again.")
        }
        GapReason::Denied | GapReason::Failed => {
            message!("Let the collector list {kind} objects, collect again, and ask again.")
        }
        GapReason::Unreadable => message!("Take a new snapshot, or correct {} in the file.", gap.subject),
        GapReason::NotModelled if matches!(gap.cause, GapCause::LaunchChoice(_) | GapCause::TemplateChoice(_)) => {
            message!(
                "Give the pod a group whose every node suits it: one like {}, with only the zone or instance type that fits.",
                gap.subject.name
            )
        }
        GapReason::NotModelled if outcome.replicas.fit_min < outcome.replicas.fit_max => {
            "Add room, so that the replicas fit in any order.".into()
        }
        GapReason::NotModelled => return None,
    }))
}

fn for_blocker(problem: &Problem, outcome: &Outcome, Blocker { cause, node, .. }: &Blocker) -> Option<Fix> {
    let (id, namespace) = (&problem.id, problem.id.namespace.as_str());
    let kubectl = |namespace| Kubectl::new(problem.cluster.info(), namespace);
    let group = outcome.groups.first().map_or("", |group| &group.id.name);
    Some(match cause {
        Cause::Refused(Refusal { step: RefusalStep::Reported, .. }) => {
            Fix::advice(message!("Meet the rule that the controller of {} reports, or have it relaxed.", id))
        }
        Cause::Refused(Refusal { step: RefusalStep::Quota, .. }) => Fix::advice(message!(
            "In {}, give every container the requests and limits that the quota counts, or give {namespace} a LimitRange \
             with defaults for them.",
            id
        )),
        Cause::Refused(Refusal { step: RefusalStep::PodSecurity, .. }) => Fix::advice(message!(
            "Change those fields of {}. If it needs them, run it in a namespace whose label \
             pod-security.kubernetes.io/enforce allows that.",
            id
        )),
        Cause::Refused(Refusal { step: RefusalStep::ServiceAccount, .. }) => Fix::advice(message!(
            "Create the ServiceAccount in {namespace}, as by adding it to the manifest, or correct its name in {}.",
            id
        )),
        Cause::Refused(_) => to_correct(id),
        Cause::Device(conflict) => Fix::advice(devices::advice(conflict)),
        Cause::Gated { gates } => Fix::advice(message!(
            "The controller that sets the gate {} lifts it when the pod may start: find out what it is waiting for.",
            list(gates)
        )),
        Cause::Taint(taint) if !node.is_empty() => {
            let trouble = match taint.key.strip_prefix("node.kubernetes.io/")? {
                "not-ready" => "is not ready",
                "unreachable" => "does not answer",
                "disk-pressure" => "is short of disk",
                "memory-pressure" => "is short of memory",
                "pid-pressure" => "is short of process ids",
                "network-unavailable" => "has no network",
                _ => return None,
            };
            let summary = message!("The node {node} {trouble}: repair or replace it. Its conditions tell the cause.");
            reading(summary, kubectl("").command(&["describe", &format!("node/{node}")], &[]))
        }
        Cause::StalePod { pod, terminating: true } => with_step(
            message!(
                "Bring the node of {} back. If it is certainly off, force the pod's deletion; two copies would run otherwise.",
                pod
            ),
            "Force the deletion, unless the name has gone to a successor by now",
            shell::chain(&[
                kubectl(namespace).on("wait", pod, &["--for=jsonpath={.metadata.deletionTimestamp}", "--timeout=0"]),
                kubectl(namespace).on("delete", pod, &["--force", "--grace-period=0"]),
            ]),
        ),
        Cause::NodeName { wanted } => {
            Fix::advice(message!("Remove nodeName from {}, or make {wanted} able to run it.", id))
        }
        Cause::Resource(shortfall) if shortfall.resource != PODS => Fix::advice(shortage::advice(problem, shortfall)),
        Cause::Resource(_) | Cause::VolumeLimit { .. } => {
            Fix::advice(message!("Add a node like those of {group}: they are full by count, not by size."))
        }
        Cause::Volume(conflict) => return Some(for_volume(conflict, namespace, kubectl(namespace))),
        Cause::Growth(gate) => Fix::advice(for_gate(gate, group)?),
        _ => return None,
    })
}

pub fn to_correct(id: &ObjectRef) -> Fix {
    Fix::advice(message!(
        "In {}, correct what the API server refuses, and ask again: the nodes have not been looked at.",
        id
    ))
}

fn for_volume(conflict: &VolumeConflict, namespace: &str, kubectl: Kubectl) -> Fix {
    let VolumeConflict { claim, storage_class: class, .. } = conflict;
    Fix::advice(match conflict.problem {
        VolumeProblem::ClaimMissing => {
            message!("Create the claim {claim} in {namespace}, or correct its name in the pod's volumes.")
        }
        VolumeProblem::ClassMissing => {
            message!("Create the storage class {class}, or make the claim {claim} again with one that exists.")
        }
        VolumeProblem::NodeAffinity | VolumeProblem::Zone | VolumeProblem::TopologyNotAllowed => {
            message!(
                "Add a node with {} that the pod may use. A volume cannot move; to leave, restore a snapshot of it elsewhere.",
                join(&conflict.needs, " or ")
            )
        }
        VolumeProblem::DiskInUse | VolumeProblem::ClaimInUse => {
            message!("Stop {}, or give this pod a volume of its own.", Message::list(&conflict.holders))
        }
        VolumeProblem::NoVolumeToBind => message!(
            "Create a PersistentVolume of the class {class} that suits the claim {claim}, on a node that the pod may use."
        ),
        _ => {
            return with_step(
                message!("The claim {claim} must be bound first. Its events tell what its provisioner is waiting for."),
                "Read them",
                kubectl.command(&["describe", &format!("pvc/{claim}")], &[]),
            );
        }
    })
}

pub fn for_gate(gate: &GrowthGate, group: &str) -> Option<Message> {
    Some(match gate {
        GrowthGate::AutoscalerDown { workload, .. } => message!("Get {} running.", workload),
        GrowthGate::AtMaxSize { by_flag: true, .. } => {
            message!("Raise the max for {group} in the autoscaler's --nodes flag.")
        }
        GrowthGate::Backoff { .. } | GrowthGate::LaunchFailing { .. } => {
            message!(
                "Clear the cause of the failed launch in {group}. If AWS is out of capacity, give the group more instance types or zones."
            )
        }
        GrowthGate::NeverJoined { .. } => {
            message!(
                "Find out why the instances of {group} do not join: its role's access entry or aws-auth mapping, its user data, and its route to the API server."
            )
        }
        GrowthGate::LabelRefused { key } => {
            let name = key.rsplit('/').next().unwrap_or_default();
            message!(
                "Rename the label to node.kubernetes.io/{name} in the user data of {group} and in the pods that select it. Then \
                 replace the group's instances."
            )
        }
        GrowthGate::SubnetsExhausted { .. } => {
            message!("Give {group} a subnet with free addresses, or lower the VPC CNI's warm pool.")
        }
        GrowthGate::VcpuQuota { code, used, needed, .. } => message!(
            "Ask AWS for more vCPUs: aws service-quotas request-service-quota-increase --service-code ec2 --quota-code {code} \
             --desired-value {}, or more.",
            used.saturating_add(*needed).to_string()
        ),
        GrowthGate::Unhealthy => message!("Repair or remove the nodes of {group} that are not ready."),
        GrowthGate::BelowPriorityCutoff { cutoff, .. } => message!("Give the pod a priority of {cutoff} or more."),
        GrowthGate::ClusterLimit { flag, .. } => message!("Raise the autoscaler's {flag}."),
        GrowthGate::PoolNotReady { .. } => {
            message!("Repair the NodePool {group} or its node class. Their conditions tell the cause.")
        }
        GrowthGate::MinValues { key, .. } => {
            message!("Let the pod accept more values of {key}, or lower minValues in {group}.")
        }
        GrowthGate::Pool(gate) => return for_pool_gate(gate, group),
        _ => return None,
    })
}

fn for_pool_gate(gate: &PoolGate, group: &str) -> Option<Message> {
    Some(match gate {
        PoolGate::KeepsOffPools { is_preference: true } => Message::from(
            "Drop the pod's preference for nodes without karpenter.sh/nodepool, or give another preference more weight.",
        ),
        PoolGate::UnsupportedVolume { claim, .. } => message!(
            "Move the data of {claim} to a volume of ebs.csi.eks.amazonaws.com by way of a snapshot, or run the pod on nodes \
             outside Auto Mode."
        ),
        PoolGate::AwaitingClaim { claim } => {
            message!(
                "Read the conditions of the NodeClaim {claim} for why it has no instance, and delete it if it is stuck."
            )
        }
        PoolGate::DeviceClaims => Message::from(
            "Keep nodes with such devices in a static NodePool or a node group, or ask for an extended resource such as \
             nvidia.com/gpu in place of the claim.",
        ),
        PoolGate::SpotTooDear => {
            message!("Upgrade Karpenter, or have the pod or {group} choose one karpenter.sh/capacity-type.")
        }
        PoolGate::NoImage { class } => {
            message!(
                "Add an AMI for the pod's architecture or accelerator to {class}, or keep {group} to the types that its AMIs suit."
            )
        }
        PoolGate::NotInAutoMode { .. } => {
            message!("Allow a type of size medium or larger, with two vCPUs or more, in {group}.")
        }
        PoolGate::NoRoomBesideDaemons => {
            message!("Allow larger types in {group}, or keep DaemonSets out of it by a custom label or a taint.")
        }
        PoolGate::ReservationsFull { .. } => {
            message!("Enlarge the reservation, or allow on-demand capacity in {group} and the pod.")
        }
        _ => return None,
    })
}
