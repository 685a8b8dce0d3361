//! A node that is down, and would otherwise take the pod.

use super::{
    devices, nodes,
    step::{Command, Site, State, Step},
};
use crate::{
    engine::Cluster,
    model::{Blocker, Cause, LinkState, Node, ObjectRef, Shortfall, Taint, View, message, words},
};

/// `blockers` are all those of one route.
pub fn node(cluster: &Cluster, blockers: &[Blocker]) -> Option<Step> {
    let first = blockers.first().filter(|it| it.view == View::Present)?;
    let node = cluster.nodes.get(cluster.nodes.find(&first.node)?);
    let readiness = node.ready.filter(|it| !it.ready && nodes::should_be_set_up(cluster, node))?;
    let is_tainted = blockers.iter().any(|it| matches!(it.cause, Cause::Taint(_)));
    if !is_tainted || !blockers.iter().all(|it| comes_of_being_down(cluster, node, &it.cause)) {
        return None;
    }
    let lasted = readiness.since.map(|since| cluster.info().taken_at().duration_since(since).as_secs());
    let lasted = lasted.map(|seconds| format!(" for {}", words::length_of_time(seconds))).unwrap_or_default();
    let (clause, advice) = if node.taints.iter().any(Taint::is_for_silence) {
        ("its kubelet has stopped reporting", "Check its instance in EC2, and reboot or replace it.")
    } else {
        ("its kubelet reports a fault", "Mend what its conditions name, or replace its instance.")
    };
    let id = ObjectRef::node(node.name.clone());
    let advice = message!("Bring {} back. {advice}", id);
    let state =
        State::advised(&id, LinkState::Failing, clause.into(), advice).with_command(Command::describe(id.clone()));
    let site = Site { cluster, node, cause: &first.cause };
    Some(site.step(&format!("would take it, but has not been ready{lasted}"), state))
}

fn comes_of_being_down(cluster: &Cluster, node: &Node, cause: &Cause) -> bool {
    match cause {
        Cause::Taint(taint) => taint.marks_node_as_down(),
        // Its device plugin is down with it.
        Cause::Resource(Shortfall { resource, requested, allocatable: 0, .. }) => {
            devices::hardware(cluster, node, resource) >= *requested
        }
        _ => false,
    }
}
