//! What pasted text shows, when no workload stands behind it.

use super::document::{Block, Document, Tone};
use crate::{model::words::count, v1};

pub fn text_alone(placement: &v1::Placement, messages: &[v1::PastedMessage]) -> Document {
    let pod = placement
        .workload
        .as_ref()
        .map(|pod| format!("Pod {}{}{}", pod.namespace, if pod.namespace.is_empty() { "" } else { "/" }, pod.name));
    let title = pod.unwrap_or("the pod in the text".into());
    let mut blocks =
        vec![Block::heading(Tone::Doubtful.on("UNKNOWN"), title), Block::Paragraph(placement.summary.clone())];
    // All messages are out of date once the pod has a node, and so are a speaker's earlier ones.
    let messages = if placement.replicas.is_some_and(|it| it.running > 0) { &[] } else { messages };
    let is_last = |at: &usize| messages[at + 1..].iter().all(|later| later.speaker != messages[*at].speaker);
    for message in (0..messages.len()).filter(is_last).map(|at| &messages[at]) {
        blocks.extend(message.reasons.iter().map(|it| reason(it, message)));
        blocks.extend(
            message.truncated.then(|| Block::Footnote("The message was cut short, and had more reasons.".into())),
        );
    }
    blocks.push(Block::Footnote(
        "With a snapshot that has the pod (--from, or a server), every blocker is named.".into(),
    ));
    blocks
}

fn reason(reason: &v1::PastedReason, message: &v1::PastedMessage) -> Block {
    let speaker = match message.speaker() {
        v1::Speaker::Scheduler | v1::Speaker::Unspecified => "scheduler",
        v1::Speaker::ClusterAutoscaler => "autoscaler",
        v1::Speaker::Karpenter => "Karpenter",
        v1::Speaker::Fargate => "Fargate",
    };
    let badge = match (reason.node_count as usize, reason.group_count as usize, reason.node_pool.as_str()) {
        (0, 0, "") => speaker.into(),
        (0, 0, pool) => format!("{speaker}, NodePool {pool}"),
        (0, groups, _) => format!("{speaker}, {}", count(groups, "group")),
        (nodes, ..) => format!("{speaker}, {}", count(nodes, "node")),
    };
    let details = vec![("means", reason.meaning.clone()), ("next", reason.next_step.clone())];
    Block::Remark { badge: Tone::Doubtful.on(badge), message: reason.text.clone(), details }
}
