//! What a pasted text shows with no workload behind it. It tells of one moment, and of each node's first failing rule
//! only, so the verdict is always unknown.

use crate::model::{
    Gap, GapCause, Kind, Message, ObjectRef, Outcome, Pasted, PastedMessage, PastedPod, PastedReason, Placement,
    Replicas, Speaker, message,
    words::{count, list},
};

pub fn placement(pasted: &Pasted, searched: bool) -> Placement {
    let pod = if let [only] = &pasted.pods[..] { Some(only) } else { None };
    let cause = match (searched, pasted.pods.is_empty()) {
        (false, _) => GapCause::NoSnapshot,
        (true, true) => GapCause::NoPodHasMessage,
        (true, false) => GapCause::PodsAbsent { names: pasted.pods.iter().map(|it| it.name.clone()).collect() },
    };
    let gap = Gap::decisive(pod.map_or_else(|| ObjectRef::new(Kind::Pod, "", ""), PastedPod::id), cause);
    let since = pod.and_then(sequel);
    let mut sentences: Vec<Message> = since.iter().map(Message::from).collect();
    sentences.push(message!("This is what the text alone shows, because {}.", gap));
    let speakers = [Speaker::Scheduler, Speaker::ClusterAutoscaler, Speaker::Karpenter, Speaker::Fargate];
    let last = speakers.iter().filter_map(|speaker| pasted.messages.iter().rfind(|it| it.speaker == *speaker));
    sentences.extend(last.filter(|_| since.is_none()).map(|it| sentence(it).into()));
    if pasted.messages.is_empty() && since.is_none() {
        sentences.push("It has no message about scheduling. Events are kept for an hour.".into());
    }
    let placed = usize::from(since.is_some());
    let replicas = Replicas { wanted: placed, running: placed, ..Replicas::default() };
    Placement {
        workload: pod.map(PastedPod::id).unwrap_or_default(),
        outcome: Outcome { replicas, summary: Message::join(sentences, " "), gaps: vec![gap], ..Outcome::default() },
        ..Placement::default()
    }
}

/// What became of a pod that got its node.
pub fn sequel(pod: &PastedPod) -> Option<String> {
    let now = pod.ailment.map_or("The text shows nothing wrong after that.".into(), |it| {
        format!("It now {}. {}", it.clause(), it.explanation().1)
    });
    (!pod.node.is_empty()).then(|| {
        format!("The pod {} no longer waits for a node: it has been scheduled to {}. {now}", pod.name, pod.node)
    })
}

fn sentence(message: &PastedMessage) -> String {
    let noun = if message.speaker == Speaker::ClusterAutoscaler { "node group" } else { "node" };
    let reason = |it: &PastedReason| match (it.count, it.node_pool.as_str()) {
        (Some(n), _) => format!("\"{}\" of {}", it.text, count(n as usize, noun)),
        (None, "") => format!("\"{}\"", it.text),
        (None, pool) => format!("\"{}\" of the NodePool {pool}", it.text),
    };
    let speaker = match message.speaker {
        Speaker::Scheduler => "The scheduler",
        Speaker::ClusterAutoscaler => "Cluster Autoscaler",
        Speaker::Karpenter => "Karpenter",
        Speaker::Fargate => "Fargate",
    };
    let caveat = match message.speaker {
        _ if message.reasons.iter().all(|it| it.count.is_none()) => "",
        Speaker::Scheduler => " It stops at a node's first failing rule, so others may lie behind these.",
        _ => " A group that it has not discovered is in no count, and it judges an empty group by its tags.",
    };
    match list(message.reasons.iter().map(reason)) {
        reasons if reasons.is_empty() => format!("{speaker}'s message was cut before its reasons."),
        reasons => format!("{speaker} said {reasons}.{caveat}"),
    }
}
