//! What to do where no change to an object in the snapshot helps. None of it is tried, and it says so.

use super::{Problem, remedies::not_on_fargate, steps::shell::command};
use crate::{
    advice::audit::is_pinned_to_fargate,
    engine::judge::Judged,
    model::{words::*, *},
};

const MOST_ADVICE: usize = 2;

pub fn untried(problem: &Problem, judged: &Judged) -> Vec<Fix> {
    let placement = &judged.placement;
    if judged.described.as_ref().is_some_and(|moment| is_pinned_to_fargate(&moment.cluster, &moment.filter.pod)) {
        let Requirement { key, .. } = not_on_fargate();
        return vec![Fix::advice(format!(
            "No change to {} helps: it is meant for a Fargate node, which takes no other pod. In whatever creates it for \
             each node, leave out the nodes labelled {key}=fargate, then delete it.",
            problem.id
        ))];
    }
    let of_gaps = placement.gaps.iter().filter(|gap| gap.decisive).filter_map(|gap| for_gap(gap, placement));
    let closest = placement.groups.iter().take(1).flat_map(|group| group.blockers.iter().rev());
    let of_blockers =
        placement.blockers.iter().chain(closest).filter_map(|blocker| for_cause(problem, placement, &blocker.cause));
    let mut advice: Vec<Fix> = Vec::new();
    for fix in of_gaps.chain(of_blockers.filter(|_| placement.verdict != Verdict::Unknown)) {
        if advice.len() < MOST_ADVICE && !advice.contains(&fix) {
            advice.push(fix);
        }
    }
    if advice.is_empty() && placement.verdict != Verdict::Unknown {
        advice.push(Fix::advice("No small change was found that clears every blocker. Start from the closest group, or add a group that meets all that the pod asks."));
    }
    advice
}

fn for_gap(gap: &Gap, placement: &Placement) -> Option<Fix> {
    let kind = &gap.subject.kind;
    Some(Fix::advice(match gap.reason {
        GapReason::NotCollected => {
            format!("Add the {kind} objects to the snapshot, as `podberth collect` does, and ask again.")
        }
        GapReason::Denied | GapReason::Failed => {
            format!("Let the collector list {kind} objects, collect again, and ask again.")
        }
        GapReason::Unreadable => format!("Take a new snapshot, or correct {} in the file.", gap.subject),
        GapReason::NotModelled if gap.message.contains("AWS picks") || gap.message.contains("as its model") => {
            format!(
                "Give the pod a group whose every node suits it: one like {}, with only the zone or instance type that fits.",
                gap.subject.name
            )
        }
        GapReason::NotModelled if placement.replicas.fit_min < placement.replicas.fit_max => {
            "Add room, so that the replicas fit in any order.".into()
        }
        GapReason::NotModelled => return None,
    }))
}

fn for_cause(problem: &Problem, placement: &Placement, cause: &Cause) -> Option<Fix> {
    let (id, namespace) = (&problem.id, problem.id.namespace.as_str());
    let with_step = |summary: String, description: &str, words: &[&str]| Fix {
        steps: vec![Step { description: description.into(), command: command(words) }],
        ..Fix::advice(summary)
    };
    let group = placement.groups.first().map_or("", |group| &group.id.name);
    Some(match cause {
        Cause::Refused(Refusal { step: RefusalStep::Reported, .. }) => {
            Fix::advice(format!("Meet the rule that the controller of {id} reports, or have it relaxed."))
        }
        Cause::Refused(_) => to_correct(id),
        Cause::StalePod { pod, terminating: true } => with_step(
            format!(
                "Bring the node of {pod} back. If it is certainly off, force the pod's deletion; two copies would run otherwise."
            ),
            "Force the deletion",
            &["kubectl", "delete", &format!("pod/{}", pod.name), "-n", namespace, "--force", "--grace-period=0"],
        ),
        Cause::NodeName { wanted } => {
            Fix::advice(format!("Remove nodeName from {id}, or make {wanted} able to run it."))
        }
        Cause::Resource(Shortfall { resource, requested, .. }) if resource != PODS => Fix::advice(format!(
            "Add a node that the pod selects and that has {} of {resource} free after its DaemonSets.",
            show_amount(resource, *requested)
        )),
        Cause::Resource(_) | Cause::VolumeLimit { .. } => {
            Fix::advice(format!("Add a node like those of {group}: they are full by count, not by size."))
        }
        Cause::Volume(conflict) => return Some(for_volume(conflict, namespace, with_step)),
        Cause::Gate(gate) => Fix::advice(for_gate(gate, group)?),
        _ => return None,
    })
}

pub fn to_correct(id: &ObjectRef) -> Fix {
    Fix::advice(format!(
        "In {id}, correct what the API server refuses, and ask again: the nodes have not been looked at."
    ))
}

fn for_volume(conflict: &VolumeConflict, namespace: &str, with_step: impl Fn(String, &str, &[&str]) -> Fix) -> Fix {
    use VolumeProblem::*;
    let VolumeConflict { claim, storage_class: class, .. } = conflict;
    Fix::advice(match conflict.problem {
        ClaimMissing => format!("Create the claim {claim} in {namespace}, or correct its name in the pod's volumes."),
        ClassMissing => {
            format!("Create the storage class {class}, or make the claim {claim} again with one that exists.")
        }
        NodeAffinity | Zone | TopologyNotAllowed => {
            format!(
                "Add a node with {} that the pod may use. A volume cannot move; to leave, restore a snapshot of it elsewhere.",
                join(&conflict.needs, " or ")
            )
        }
        DiskInUse | ClaimInUse => format!("Stop {}, or give this pod a volume of its own.", list(&conflict.holders)),
        NoVolumeToBind => format!(
            "Create a PersistentVolume of the class {class} that suits the claim {claim}, on a node that the pod may use."
        ),
        _ => {
            let words = ["kubectl", "describe", &format!("pvc/{claim}"), "-n", namespace];
            return with_step(
                format!("The claim {claim} must be bound first. Its events tell what its provisioner is waiting for."),
                "Read them",
                &words,
            );
        }
    })
}

pub fn for_gate(gate: &Gate, group: &str) -> Option<String> {
    Some(match gate {
        Gate::AutoscalerDown { workload, .. } => format!("Get {workload} running."),
        Gate::AtMaxSize { by_flag: true, .. } => format!("Raise the max for {group} in the autoscaler's --nodes flag."),
        Gate::Backoff { .. } | Gate::LaunchFailing { .. } => {
            format!(
                "Clear the cause of the failed launch in {group}. If AWS is out of capacity, give the group more instance types or zones."
            )
        }
        Gate::NeverJoined { .. } => {
            format!(
                "Find out why the instances of {group} do not join: its role's access entry or aws-auth mapping, its user data, and its route to the API server."
            )
        }
        Gate::SubnetsExhausted { .. } => {
            format!("Give {group} a subnet with free addresses, or lower the VPC CNI's warm pool.")
        }
        Gate::Unhealthy => format!("Repair or remove the nodes of {group} that are not ready."),
        Gate::BelowPriorityCutoff { cutoff, .. } => format!("Give the pod a priority of {cutoff} or more."),
        Gate::ClusterLimit { flag, .. } => format!("Raise the autoscaler's {flag}."),
        Gate::PoolNotReady { .. } => format!("Read the conditions of the NodePool {group} and of its node class."),
        Gate::MinValues { key, .. } => {
            format!("Let the pod accept more values of {key}, or lower minValues in {group}.")
        }
        _ => return None,
    })
}
