//! How a provider that is a workload is doing: a controller, or a DaemonSet on one node.

use std::sync::Arc;

use super::step::{Command, Next, State};
use crate::{
    engine::{Cluster, controllers::add_daemon_tolerations, index::PodEntry},
    model::{
        AddOn, Ailment, COMPUTE_TYPE_LABEL, Cause, Coverage, Kind, LabelMismatch, LinkState, MEMORY, Message, Node,
        OS_LABEL, ObjectRef, PodSpec, message,
    },
};

/// The workloads of this kind that are the add-on, each with its pods' spec. Names count before images, since the parts of
/// one add-on share an image.
pub fn installed<'a>(cluster: &'a Cluster, add_on: &AddOn, kind: Kind) -> Vec<(&'a ObjectRef, &'a PodSpec)> {
    let stored = cluster.objects.workloads.iter().map(|(id, workload)| (id, &*workload.template.spec));
    let uncollected = cluster.pod_owners().filter(|id| id.kind == kind && !cluster.objects.workloads.contains_key(id));
    let all = stored.chain(uncollected.filter_map(|id| Some((id, cluster.pods_of(id).next()?.spec()))));
    let mut found: Vec<_> = all.filter(|(id, spec)| id.kind == kind && add_on.is_run_by(&id.name, spec)).collect();
    if found.iter().any(|(id, _)| add_on.is_named(&id.name)) {
        found.retain(|(id, _)| add_on.is_named(&id.name));
    }
    found.sort_by_key(|(id, _)| id.name.len());
    found
}

/// `None` unless the snapshot would show the add-on. One without kube-system was taken of some namespaces only.
pub fn missing(cluster: &Cluster, add_on: &AddOn, kind: Kind) -> Option<State> {
    let is_listed = cluster.info().coverage(kind).is_none_or(|it| *it == Coverage::Collected);
    let has_system =
        cluster.objects.workloads.keys().chain(cluster.pod_owners()).any(|id| id.namespace == "kube-system");
    (is_listed && has_system).then(|| not_installed(add_on))
}

/// For an add-on that was not found, with whether that is a guess.
pub fn absent(cluster: &Cluster, add_on: &AddOn) -> (State, bool) {
    missing(cluster, add_on, Kind::DaemonSet).map_or_else(|| (not_installed(add_on), true), |state| (state, false))
}

fn not_installed(add_on: &AddOn) -> State {
    let AddOn { title, duty, how_to_install, .. } = add_on;
    State::advised(
        &add_on.id(),
        LinkState::Missing,
        message!("{title}, which {duty}, is not installed"),
        *how_to_install,
    )
}

/// `None` if it has a pod that is ready.
pub fn controller(cluster: &Cluster, id: &ObjectRef, duty: &str) -> Option<State> {
    let pods: Vec<&PodEntry> = cluster.pods_of(id).filter(|entry| entry.pod.is_active()).collect();
    let who = message!("{}, which {duty},", id);
    if cluster.objects.workloads.get(id).is_some_and(|it| it.replicas == Some(0)) {
        let clause = message!("{} is scaled to no replicas", who);
        return Some(State::advised(id, LinkState::Misconfigured, clause, message!("Scale {} up again.", id)));
    }
    let mut placed = pods.iter().filter(|entry| !entry.pod.node.is_empty());
    match placed.clone().next() {
        Some(first) => placed.all(|entry| entry.pod.unready).then(|| failing(who, first)),
        None if pods.is_empty() => None,
        None => Some(unscheduled(id, who)),
    }
}

fn unscheduled(id: &ObjectRef, who: Message) -> State {
    State::new(id, LinkState::Unscheduled, message!("{} cannot start", who), Next::Unscheduled(id.clone()))
}

pub fn failing(who: Message, pod: &PodEntry) -> State {
    let id = &*pod.workload;
    let (clause, advice) = match pod.pod.ailment {
        Some(ailment @ Ailment::OutOfMemory) => {
            let limit = pod.spec().limits().get(MEMORY).map(|limit| format!(", now {limit}")).unwrap_or_default();
            (ailment.clause(), message!("Raise the memory limit of {}{limit}.", id))
        }
        Some(ailment) => (ailment.clause(), message!("Get {} running. {}", id, ailment.explanation().1)),
        None => ("is not ready".into(), message!("Get {} running. Its events and its log tell what it lacks.", id)),
    };
    let has_run = matches!(pod.pod.ailment, Some(Ailment::Crashing));
    State::advised(id, LinkState::Failing, message!("{} {clause}", who), advice).with_command(if has_run {
        Command::logs(pod)
    } else {
        Command::describe(pod.reference())
    })
}

#[expect(clippy::large_enum_variant, reason = "one is held at a time")]
pub enum OnNode<'a> {
    /// Its pod there looks well.
    Running(&'a PodEntry),
    Faulty(State),
    Absent,
    Unknown,
}

/// `node` need not exist yet. Its labels are then left aside, since add-ons set some of them after boot.
pub fn daemon<'a>(cluster: &'a Cluster, add_on: &AddOn, node: &Arc<Node>) -> OnNode<'a> {
    let (candidates, at) = (installed(cluster, add_on, Kind::DaemonSet), cluster.nodes.find(&node.name));
    let who = |id: &ObjectRef| message!("{}, which {},", id, add_on.duty);
    let is_there = |entry: &&PodEntry| at.is_some() && entry.node.or_else(|| cluster.pinned_node(entry)) == at;
    let pods = candidates.iter().flat_map(|(id, _)| cluster.pods_of(id));
    let is_well = |entry: &&PodEntry| entry.node.is_some() && !entry.pod.unready;
    if let Some(pod) = pods.filter(|entry| entry.pod.is_active()).filter(is_there).min_by_key(is_well) {
        return match pod.node {
            None => OnNode::Faulty(unscheduled(&pod.workload, who(&pod.workload))),
            Some(_) if pod.pod.unready => OnNode::Faulty(failing(who(&pod.workload), pod)),
            Some(_) => OnNode::Running(pod),
        };
    }
    let obstacles = candidates.iter().map(|(id, spec)| (*id, obstacles(spec, node, at.is_some())));
    let obstacles = obstacles.filter(|(_, alternatives)| !alternatives.iter().all(|it| is_for_other_nodes(it)));
    // One that runs nowhere may have been turned off, as the VPC CNI is when another plugin takes its place.
    let rank = |(id, alternatives): &(&ObjectRef, Vec<Vec<Cause>>)| {
        let is_off = cluster.pods_of(id).next().is_none();
        (is_off, is_off && id.name == "aws-node", alternatives.first().map_or(0, Vec::len))
    };
    match obstacles.min_by_key(rank) {
        None if candidates.is_empty() => OnNode::Absent,
        None => OnNode::Unknown,
        Some((_, alternatives)) if alternatives.iter().any(Vec::is_empty) => OnNode::Unknown,
        Some((id, alternatives)) => {
            let clause =
                message!("{} makes no pod for {}", who(id), if at.is_some() { "the node" } else { "such a node" });
            let next = Next::KeptOff { daemon: id.clone(), node: node.clone(), alternatives };
            OnNode::Faulty(State::new(id, LinkState::KeptOff, clause, next))
        }
    }
}

fn is_for_other_nodes(causes: &[Cause]) -> bool {
    let is_sort_of_node = |key: &str| key.ends_with(OS_LABEL) || key == COMPUTE_TYPE_LABEL;
    causes.iter().any(|cause| matches!(cause, Cause::Label(it) if is_sort_of_node(&it.requirement.key)))
}

/// The state of an add-on that a node lacks the work of. `idle` is for one whose pod there looks well.
pub fn on_node(
    cluster: &Cluster,
    add_on: &AddOn,
    node: &Arc<Node>,
    idle: impl Fn(&PodEntry) -> Option<State>,
) -> Option<State> {
    let of_part = |part: &AddOn| match daemon(cluster, part, node) {
        OnNode::Faulty(state) if state.link.state != LinkState::KeptOff => Some(state),
        _ => controller(cluster, installed(cluster, part, Kind::Deployment).first()?.0, part.duty),
    };
    let of_parts = || add_on.needs.iter().find_map(of_part);
    match daemon(cluster, add_on, node) {
        // Auto Mode's nodes have their add-ons built in.
        _ if node.is_auto_mode() => None,
        OnNode::Running(pod) => of_parts().or_else(|| idle(pod)),
        OnNode::Faulty(state) if state.link.state == LinkState::Failing => of_parts().or(Some(state)),
        OnNode::Faulty(state) => Some(state),
        OnNode::Absent => missing(cluster, add_on, Kind::DaemonSet),
        OnNode::Unknown => None,
    }
}

pub fn idle(pod: &PodEntry, failure: &str, advice: Message) -> State {
    let clause = message!("{} runs there, and {failure}", pod.workload);
    State::advised(&pod.workload, LinkState::Idle, clause, advice).with_command(Command::logs(pod))
}

/// What the DaemonSet controller holds against the node, for each term of the node affinity. The shortest is first.
fn obstacles(spec: &PodSpec, node: &Node, counts_labels: bool) -> Vec<Vec<Cause>> {
    let mut spec = spec.clone();
    add_daemon_tolerations(&mut spec);
    let untolerated = node.taints.iter().filter(|it| it.repels() && !it.is_tolerated_by(&spec.tolerations));
    let taints: Vec<Cause> = untolerated.cloned().map(Cause::Taint).collect();
    let mut terms = spec.node_requirements();
    terms.resize(terms.len().max(1), Vec::new());
    let mut alternatives: Vec<Vec<Cause>> = Vec::new();
    for term in terms {
        let unmet = term.into_iter().filter(|(it, _)| counts_labels && !it.matches(&node.labels));
        let labels = unmet.map(|(requirement, source)| {
            let found = node.labels.get(&requirement.key).cloned().into_iter().collect();
            Cause::Label(LabelMismatch { requirement, source, found, existing: Vec::new() })
        });
        alternatives.push(taints.iter().cloned().chain(labels).collect());
    }
    alternatives.sort_by_key(Vec::len);
    alternatives
}
