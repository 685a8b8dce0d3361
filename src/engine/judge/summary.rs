//! The verdict's cause in a sentence or two.

use crate::model::{words::*, *};

/// A summary spells out this many causes, and counts the rest.
const MOST_CAUSES: usize = 3;

pub fn causes(blockers: &[Blocker]) -> String {
    let mut text = join(blockers.iter().take(MOST_CAUSES), "; ");
    if blockers.len() > MOST_CAUSES {
        text += &format!("; and {} more", blockers.len() - MOST_CAUSES);
    }
    text.trim_end_matches('.').into()
}

fn ordinal(number: usize) -> String {
    const WORDS: [&str; 10] =
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
    WORDS.get(number.wrapping_sub(1)).map_or_else(|| "next".into(), |word| (*word).into())
}

fn evictions(victims: &[Victim]) -> String {
    let pods = list(victims.iter().map(|victim| format!("{}/{}", victim.pod.namespace, victim.pod.name)));
    format!(
        "{} evicted: {pods}",
        if victims.len() == 1 {
            "1 lower-priority pod is".into()
        } else {
            format!("{} lower-priority pods are", victims.len())
        }
    )
}

fn new_nodes(all: &[NewNodes]) -> String {
    list(all.iter().map(|NewNodes { group, count: number, arriving, instance_types }| {
        let types = if instance_types.is_empty() { String::new() } else { format!(" ({})", list(instance_types)) };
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
pub fn of_replicas(placement: &Placement, closest: &[Blocker]) -> String {
    let Replicas { wanted, running, fit_min, fit_max, on_new_nodes, .. } = placement.replicas;
    let (fit_min, fit_max) = (fit_min + on_new_nodes, fit_max.max(fit_min + on_new_nodes));
    let growth = if placement.new_nodes.is_empty() {
        String::new()
    } else {
        format!(" with {}", new_nodes(&placement.new_nodes))
    };
    let (fitting, nodes) = (placement.fitting_node_count, count(placement.node_count, "node"));
    let (all, fit) = if wanted == 1 { ("It".into(), "fits") } else { (format!("All {wanted} replicas"), "fit") };
    match placement.verdict {
        Verdict::Fits if wanted == 0 && placement.groups.is_empty() => "It wants no pods now.".into(),
        Verdict::Fits if wanted == 0 => format!("It wants no pods now. One would fit on {fitting} of {nodes}."),
        Verdict::Fits if running == wanted => format!("{all} {} a node.", if wanted == 1 { "has" } else { "have" }),
        Verdict::Fits => format!("{all} {fit}: {fitting} of {nodes} can take the next pod."),
        Verdict::FitsAfterScaleUp if growth.is_empty() => {
            format!("{all} {fit}, on the new nodes that the workloads before it bring.")
        }
        Verdict::FitsAfterScaleUp => format!("{all} {fit}{growth}."),
        Verdict::Unknown if fit_min == wanted => {
            format!(
                "Existing nodes are not enough, and {}.",
                join(placement.gaps.iter().map(|gap| &gap.message), "; and ")
            )
        }
        Verdict::FitsAfterPreemption => format!("{all} {fit} once {}.", evictions(&placement.victims)),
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
            format!("{progress}{}", stoppage(placement, closest, &pod))
        }
    }
}

fn stoppage(placement: &Placement, closest: &[Blocker], pod: &str) -> String {
    let is_refusal = |blocker: &Blocker| matches!(blocker.cause, Cause::Refused(_) | Cause::Quota(_));
    let (refusals, others): (Vec<Blocker>, Vec<Blocker>) = placement.blockers.iter().cloned().partition(is_refusal);
    let here = match placement.groups.first() {
        Some(group) if group.id.kind != GroupKind::Ungrouped => format!("In the closest group, {}", group.id.name),
        _ => format!("On the closest node, {}", closest.first().map_or("", |blocker| &blocker.node)),
    };
    match (others.first().map(|blocker| &blocker.cause), closest) {
        _ if placement.verdict == Verdict::Rejected => {
            format!("The API server would refuse {pod}: {}.", causes(&refusals))
        }
        (Some(Cause::RolloutStuck { .. }), [_, ..]) => {
            format!("No node can take {pod}, and {}. {here}, {}.", causes(&others), causes(closest))
        }
        (Some(Cause::StalePod { .. }), _) => format!("It is held up: {}.", causes(&others)),
        (Some(_), _) => format!("No node can take {pod}: {}.", causes(&others)),
        (None, []) => format!("No node can take {pod}: the snapshot has no nodes."),
        (None, _)
            if placement
                .groups
                .first()
                .is_some_and(|group| group.id.kind == GroupKind::FargateProfile && group.scale_up.is_some()) =>
        {
            format!(
                "The Fargate profile {} claims {pod}, with no fall-back to EC2, and cannot run it: {}.",
                placement.groups[0].id.name,
                causes(closest)
            )
        }
        (None, _) => format!("No node can take {pod}. {here}, {}.", causes(closest)),
    }
}

/// `closest` holds the blockers of the first node whose pod cannot be placed.
pub fn of_daemon_set(placement: &Placement, closest: &[Blocker]) -> String {
    let coverage = placement.daemon_coverage.clone().unwrap_or_default();
    let mut text = format!("It covers {} of {}", coverage.covered_count, count(placement.node_count, "node"));
    if !placement.victims.is_empty() {
        text += &format!(", once {}", evictions(&placement.victims));
    }
    text += ".";
    let stuck = count(coverage.stuck_count, "node");
    match (placement.verdict, closest.first()) {
        (Verdict::Rejected, _) => {
            text += &format!(" The API server would refuse its pod for {stuck}: {}.", causes(&placement.blockers))
        }
        (Verdict::Blocked, Some(first)) => {
            text += &format!(" Its pod cannot start on {stuck}. On {}, {}.", first.node, causes(closest))
        }
        (Verdict::Blocked, None) => {
            text += &format!(" Its pod cannot start on {stuck}: {}.", causes(&placement.blockers))
        }
        _ => {}
    }
    if coverage.skipped_count > 0 {
        text += &format!(
            " It makes no pod for {}, because of its selector or their taints.",
            count(coverage.skipped_count, "node")
        );
    }
    text
}
