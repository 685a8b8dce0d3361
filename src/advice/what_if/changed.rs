//! The cluster as the changes leave it, before any pod has moved. Its index is built once.

use std::collections::BTreeSet;

use super::{
    pods::{self, Displacement, TouchedNodes},
    provisioners,
};
use crate::{
    engine::{
        Cluster,
        change::Draft,
        index::{GroupEntry, NodeSet, PodEntry},
        scale_up::cluster_autoscaler::tags,
    },
    model::{
        Change, EarlierNodes, Edit, Effect, Gap, GapCause, GroupEdit, GroupId, GroupValue, Memory, Node, NodeEdit, Str,
        Taint,
    },
};

/// The sets of nodes are those of the cluster as it was.
pub struct Changed {
    pub cluster: Cluster,
    pub removed: NodeSet,
    pub drained: NodeSet,
    pub marked: NodeSet,
    /// The marked nodes, as the changed cluster numbers them.
    pub marked_now: NodeSet,
    pub pods: Displacement,
    /// For nodes that a DaemonSet did not cover until they were marked.
    pub new_daemons: Vec<PodEntry>,
    /// Groups whose new nodes are part of the change, and come before any pod is evicted.
    pub awaited: Vec<GroupId>,
    pub assumptions: Vec<String>,
    pub gaps: Vec<Gap>,
}

/// What becomes of the autoscaler's node-template tags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tags {
    FollowMarks,
    AsStated,
}

/// The changes happen at once, so the order in which they were written does not count. They are made in this one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Marks,
    DesiredSize,
    /// After the desired size, which it then caps.
    OtherSettings,
    Loss,
    /// After the losses, since a node that is lost anyway evicts nothing.
    Removal,
}

fn stage(change: &Change) -> Stage {
    match change.edit {
        Edit::Group(GroupEdit::Mark(_)) => Stage::Marks,
        Edit::Group(GroupEdit::SetDesiredSize(_)) => Stage::DesiredSize,
        Edit::LoseZone | Edit::LoseSpot => Stage::Loss,
        Edit::Group(GroupEdit::Remove) | Edit::Node(_) => Stage::Removal,
        _ => Stage::OtherSettings,
    }
}

impl Changed {
    /// The changes name their targets in full.
    pub fn new(before: &Cluster, changes: &[Change], tags: Tags) -> Self {
        let mut draft = Draft::new(before);
        let make = |draft: &mut Draft, wanted: Stage| {
            for change in changes.iter().filter(|change| stage(change) == wanted) {
                draft.apply(change);
            }
        };
        make(&mut draft, Stage::Marks);
        let last_nodes: Vec<Vec<Node>> = before.groups.iter().map(|group| worth_remembering(&draft, group)).collect();
        make(&mut draft, Stage::DesiredSize);
        make(&mut draft, Stage::OtherSettings);
        make(&mut draft, Stage::Loss);
        let (surviving, gaps) = (staying(&draft), untold_spot(&draft));
        make(&mut draft, Stage::Removal);

        let (mut marked, mut awaited, mut assumptions) = (NodeSet::default(), Vec::new(), Vec::new());
        for (group, last_nodes) in before.groups.iter().zip(last_nodes) {
            let id = group.reference();
            let edits: Vec<&GroupEdit> =
                changes.iter().filter(|change| change.target == id).filter_map(Change::group_edit).collect();
            if edits.contains(&&GroupEdit::Remove) {
                continue;
            }
            for edit in &edits {
                let GroupEdit::Mark(mark) = edit else { continue };
                marked |= &group.nodes;
                if let Some(scaling) = group.scaling().filter(|_| tags == Tags::FollowMarks) {
                    if let Some(edit) = tags::in_step_with(mark, &scaling.tags) {
                        draft.apply(&Change::new(&id, edit));
                    }
                    assumptions.push(
                        "The autoscaler's node-template tags change together with a group's labels and taints.".into(),
                    );
                }
            }
            assumptions.extend(provisioners::react(&mut draft, group, &edits));
            if group.scaling().is_some() && provisioners::is_resized_or_replaced(&edits) {
                awaited.push(group.id.clone());
            }
            // A group that the changes empty still launches what its nodes show, labels that nobody declared included.
            if !last_nodes.is_empty() && draft.nodes_of(&group.id).is_empty() {
                let earlier = EarlierNodes { launch: String::new(), nodes: last_nodes };
                let memory = Memory { earlier, gone_by: before.info().taken_at() };
                draft.apply(&Change::new(&id, GroupValue::Memory(Some(memory))));
            }
        }
        awaited.extend(
            draft
                .objects
                .groups
                .keys()
                .filter(|id| before.groups.get(id).is_none_or(|it| !it.exists && draft.objects.groups[*id].exists))
                .cloned(),
        );
        if !draft.objects.cloud.lost_zones.is_empty() {
            assumptions.push(
                "A spread counts the nodes of a lost zone until they are deleted, which nothing may do for a long time. \
                 StatefulSets are taken to replace their pods, which they also do only then."
                    .into(),
            );
        }

        let staying = staying(&draft);
        let drains = changes.iter().filter(|change| change.edit == Edit::Node(NodeEdit::Drain));
        let drained =
            drains.filter_map(|change| before.nodes.find(&change.target.name)).collect::<NodeSet>().and(&staying);
        let mut vacated = surviving.without(&staying);
        vacated |= &drained;
        let nodes = TouchedNodes { marked: marked.and(&staying), staying, vacated };
        let (pods, displacement) = pods::displace(&draft, &nodes, changes);
        if !displacement.displaced.is_empty() {
            assumptions.push(
                "Each displaced pod is made again as it is now. A DaemonSet's or a mirror pod goes with its node."
                    .into(),
            );
        }
        let mut seen = rustc_hash::FxHashSet::default();
        assumptions.retain(|assumption| seen.insert(assumption.clone()));

        let mut cluster = draft.finish_with(pods);
        keep_unreachable(before, &mut cluster);
        pods::renew_ephemeral_claims(&mut cluster, &displacement);
        let marked_now: NodeSet =
            nodes.marked.iter().filter_map(|id| cluster.nodes.find(before.node_name(id))).collect();
        Self {
            new_daemons: pods::new_daemons(before, &mut cluster, &marked_now),
            cluster,
            removed: before.existing().without(&nodes.staying),
            drained,
            marked: nodes.marked,
            marked_now,
            pods: displacement,
            awaited,
            assumptions,
            gaps,
        }
    }
}

/// Puts back one node of each group in a lost zone, with no room and the taints that a silent node gets. It is there
/// only to be counted by a spread.
fn keep_unreachable(before: &Cluster, after: &mut Cluster) {
    let lost = after.objects.cloud.lost_zones.clone();
    let taint = |effect| Taint { key: "node.kubernetes.io/unreachable".into(), value: Str::default(), effect };
    let mut seen = BTreeSet::new();
    for node in before.existing().iter().map(|node| before.nodes.get(node)) {
        if node.zone().is_some_and(|zone| lost.contains(zone) && seen.insert((&node.group, zone))) {
            let taints =
                node.taints.iter().cloned().chain([Effect::NoSchedule, Effect::NoExecute].map(taint)).collect();
            let id = after.add_node(Node { labels: node.labels.clone(), taints, ..Node::default() }, None);
            after.live.insert(id);
            after.launched.insert(id);
        }
    }
}

/// Only a scaling group's next node is judged by its last ones.
fn worth_remembering(draft: &Draft, group: &GroupEntry) -> Vec<Node> {
    if group.scaling().is_some() { draft.nodes_of(&group.id).into_iter().cloned().collect() } else { Vec::new() }
}

fn staying(draft: &Draft) -> NodeSet {
    draft.base.existing().iter().filter(|id| draft.node(draft.base.node_name(*id)).is_some()).collect()
}

/// If spot is lost, a gap for each group with nodes that may or may not be spot.
fn untold_spot(draft: &Draft) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for group in draft.base.groups.iter().filter(|_| draft.objects.cloud.spot_is_lost) {
        let untold = draft.nodes_of(&group.id).into_iter().filter(|node| group.is_spot(node).is_none()).count();
        if untold > 0 {
            gaps.push(Gap::decisive(group.reference(), GapCause::CapacityTypeUnknown { nodes: untold }));
        }
    }
    gaps
}
