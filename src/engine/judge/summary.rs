//! The verdict's cause in a sentence or two.

use crate::model::{
    Blocker, Cause, GroupKind, GroupVerdict, Message, NewNodes, Outcome, Replicas, STAND_IN, Verdict, Victim, message,
    words::{count, list},
};

/// A summary spells out this many causes, and counts the rest.
const MOST_CAUSES: usize = 3;

pub fn causes(blockers: &[Blocker]) -> Message {
    let mut causes = Message::join(blockers.iter().take(MOST_CAUSES), "; ");
    if blockers.len() > MOST_CAUSES {
        causes.push(message!("; and {} more", blockers.len() - MOST_CAUSES));
    }
    causes.without_full_stop()
}

fn ordinal(number: usize) -> String {
    const WORDS: [&str; 10] =
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
    WORDS.get(number.wrapping_sub(1)).map_or_else(|| "next".into(), |word| (*word).into())
}

fn evictions(victims: &[Victim]) -> Message {
    let name = |Victim { pod, .. }: &Victim| message!("{}/{}", pod.namespace, pod.name).about([pod.clone()], STAND_IN);
    let pods = Message::list(victims.iter().map(name));
    let verb = if victims.len() == 1 { "is" } else { "are" };
    message!("{} {verb} evicted: {}", count(victims.len(), "lower-priority pod"), pods)
}

fn new_nodes(all: &[NewNodes]) -> String {
    list(all.iter().map(|NewNodes { group, count: number, arriving, instance_types, planned }| {
        let likely = if planned.is_empty() { "" } else { "likely " };
        let types =
            if instance_types.is_empty() { String::new() } else { format!(" ({likely}{})", list(instance_types)) };
        let nodes = match group.kind {
            GroupKind::FargateProfile => {
                format!("{}{types} under the profile {}", count(*number, "Fargate node"), group.name)
            }
            _ => format!("{}{types} in {}", count(*number, "new node"), group.name),
        };
        match *arriving {
            0 => nodes,
            all if all == *number => format!("{nodes}, already on the way"),
            some => format!("{nodes}, {some} of them already on the way"),
        }
    }))
}

/// `closest` holds the blockers of the closest node, for the pod that does not fit.
pub fn of_replicas(outcome: &Outcome, closest: &[Blocker]) -> Message {
    let Replicas { wanted, running, fit_min, fit_max, on_new_nodes, .. } = outcome.replicas;
    let (fit_min, fit_max) = (fit_min + on_new_nodes, fit_max.max(fit_min + on_new_nodes));
    let growth =
        if outcome.new_nodes.is_empty() { String::new() } else { format!(" with {}", new_nodes(&outcome.new_nodes)) };
    let (fitting, nodes) = (outcome.fitting_node_count, count(outcome.node_count, "node"));
    let (all, fit) = if wanted == 1 { ("It".into(), "fits") } else { (format!("All {wanted} replicas"), "fit") };
    match outcome.verdict {
        Verdict::Fits if wanted == 0 && outcome.groups.is_empty() => "It wants no pods now.".into(),
        Verdict::Fits if wanted == 0 => message!("It wants no pods now. One would fit on {fitting} of {nodes}."),
        Verdict::Fits if running == wanted => message!("{all} {} a node.", if wanted == 1 { "has" } else { "have" }),
        Verdict::Fits => message!("{all} {fit}: {fitting} of {nodes} can take the next pod."),
        Verdict::FitsAfterScaleUp if growth.is_empty() => {
            message!("{all} {fit}, on the new nodes that the workloads before it bring.")
        }
        Verdict::FitsAfterScaleUp => message!("{all} {fit}{growth}."),
        Verdict::Unknown if fit_min == wanted && growth.is_empty() => {
            message!("It cannot be told, because {}.", Message::join(&outcome.gaps, "; and "))
        }
        Verdict::Unknown if fit_min == wanted => {
            message!("Existing nodes are not enough, and {}.", Message::join(&outcome.gaps, "; and "))
        }
        Verdict::FitsAfterPreemption => message!("{all} {fit} once {}.", evictions(&outcome.victims)),
        _ => {
            let (progress, pod) = match (fit_min, fit_max) {
                (_, 0) => (String::new(), if wanted > 1 { "any of its pods" } else { "the pod" }.into()),
                (least, most) if least == most => (
                    format!("{least} of {wanted} replicas {}{growth}. ", if least == 1 { "fits" } else { "fit" }),
                    format!("the {}", ordinal(least + 1)),
                ),
                (least, most) => {
                    let progress = format!(
                        "Between {least} and {most} of {wanted} replicas fit, depending on the nodes that the scheduler picks. "
                    );
                    (progress, format!("the {} in the worst case", ordinal(least + 1)))
                }
            };
            if outcome.verdict == Verdict::Rejected {
                let refusals: Vec<Blocker> =
                    outcome.blockers.iter().filter(|it| it.cause.is_refusal()).cloned().collect();
                return message!("{progress}The API server would refuse {pod}: {}.", causes(&refusals));
            }
            message!("{progress}{}", of_blocked_pod(&pod, &outcome.blockers, outcome.groups.first(), closest))
        }
    }
}

/// `pod` is what to call it, `group` the closest one, and `closest` the blockers of the closest node.
pub fn of_blocked_pod(pod: &str, pod_wide: &[Blocker], group: Option<&GroupVerdict>, closest: &[Blocker]) -> Message {
    let pod_wide: Vec<Blocker> = pod_wide.iter().filter(|blocker| !blocker.cause.is_refusal()).cloned().collect();
    let here = match group {
        Some(group) if group.id.kind != GroupKind::Ungrouped => format!("In the closest group, {}", group.id.name),
        _ => format!("On the closest node, {}", closest.first().map_or("", |blocker| &blocker.node)),
    };
    let claimant = group.filter(|group| group.id.kind == GroupKind::FargateProfile && group.scale_up.is_some());
    match (pod_wide.first().map(|blocker| &blocker.cause), claimant) {
        (Some(Cause::RolloutStuck { .. }), _) if !closest.is_empty() => {
            message!("No node can take {pod}, and {}. {here}, {}.", causes(&pod_wide), causes(closest))
        }
        (Some(Cause::StalePod { .. }), _) => message!("It is held up: {}.", causes(&pod_wide)),
        (Some(_), _) => message!("No node can take {pod}: {}.", causes(&pod_wide)),
        (None, _) if closest.is_empty() => message!("No node can take {pod}: the snapshot has no nodes."),
        (None, Some(profile)) => message!(
            "The Fargate profile {} claims {pod}, with no fall-back to EC2, and cannot run it: {}.",
            profile.id.name,
            causes(closest)
        ),
        (None, None) => message!("No node can take {pod}. {here}, {}.", causes(closest)),
    }
}

/// `closest` holds the blockers of the first node whose pod cannot be placed.
pub fn of_daemon_set(outcome: &Outcome, closest: &[Blocker]) -> Message {
    let coverage = outcome.daemon_coverage.clone().unwrap_or_default();
    let mut text = message!("It covers {} of {}", coverage.covered_count, count(outcome.node_count, "node"));
    if !outcome.victims.is_empty() {
        text.push(message!(", once {}", evictions(&outcome.victims)));
    }
    text.push(".");
    let stuck = count(coverage.stuck_count, "node");
    match (outcome.verdict, closest.first()) {
        (Verdict::Rejected, _) => {
            text.push(message!(" The API server would refuse its pod for {stuck}: {}.", causes(&outcome.blockers)))
        }
        (Verdict::Blocked, Some(first)) => {
            text.push(message!(" Its pod cannot start on {stuck}. On {}, {}.", first.node, causes(closest)))
        }
        (Verdict::Blocked, None) => {
            text.push(message!(" Its pod cannot start on {stuck}: {}.", causes(&outcome.blockers)))
        }
        _ => {}
    }
    if coverage.skipped_count > 0 {
        text.push(message!(
            " It makes no pod for {}, because of its selector or their taints.",
            count(coverage.skipped_count, "node")
        ));
    }
    text
}
