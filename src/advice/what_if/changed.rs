//! The cluster as the changes leave it, before any pod has moved. Its index is built once.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    groups, marks,
    names::{GroupPlan, Plan, zone_of},
    pods::{self, Upheaval},
};
use crate::{
    engine::{Cluster, future::Market, groups::Group, index::*},
    model::*,
};

/// The sets of nodes are those of the cluster as it was.
pub struct Changed {
    pub cluster: Cluster,
    pub removed: NodeSet,
    pub drained: NodeSet,
    pub marked: NodeSet,
    /// The marked nodes, as the changed cluster numbers them.
    pub marked_now: NodeSet,
    pub pods: Upheaval,
    /// For nodes that a DaemonSet did not cover until they were marked.
    pub new_daemons: Vec<PodEntry>,
    /// Groups whose new nodes are part of the change, and come before any pod is evicted.
    pub awaited: Vec<GroupId>,
    pub assumptions: Vec<String>,
    pub gaps: Vec<Gap>,
}

/// The snapshot while it is being changed.
pub struct Draft<'a> {
    pub before: &'a Cluster,
    /// Those that stay.
    pub nodes: BTreeMap<NodeId, Node>,
    pub objects: Objects,
    /// Nodes that are emptied by eviction, which a disruption budget can hold up.
    pub vacated: NodeSet,
    pub marked: NodeSet,
    pub awaited: Vec<GroupId>,
    assumptions: Vec<String>,
    gaps: Vec<Gap>,
}

impl Draft<'_> {
    pub fn assume(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.assumptions.contains(&sentence) {
            self.assumptions.push(sentence);
        }
    }

    /// The group's nodes that are still there.
    pub fn nodes_of(&self, group: &Group) -> Vec<NodeId> {
        group.nodes.iter().filter(|node| self.nodes.contains_key(node)).collect()
    }

    pub fn vacate(&mut self, node: NodeId) {
        self.nodes.remove(&node);
        self.vacated.insert(node);
    }

    fn change(&mut self, group: &Group, plan: &Plan) {
        let unchanged = GroupPlan::default();
        let own = plan.groups.get(&group.id).unwrap_or(&unchanged);
        if !own.marks.is_empty() {
            marks::apply(self, group, &own.marks);
        }
        let last: Vec<Node> = group.nodes.iter().filter_map(|node| self.nodes.get(&node)).cloned().collect();
        self.lose(group, plan);
        groups::apply(self, group, own, plan);
        // A group that the changes empty still launches what its nodes show, labels that nobody declared included.
        if group.asg.is_some() && !last.is_empty() && !own.is_removed && self.nodes_of(group).is_empty() {
            let earlier = EarlierNodes { launch: String::new(), nodes: last };
            let memory = Memory { earlier, gone_by: self.before.info().taken_at() };
            Arc::make_mut(&mut self.objects.memories).insert(group.reference(), memory);
        }
    }

    fn lose(&mut self, group: &Group, plan: &Plan) {
        let before = self.before;
        let mut untold = 0;
        for id in group.nodes.iter() {
            let node = before.nodes.get(id);
            let is_spot = is_spot(before, group, node);
            if zone_of(node).is_some_and(|zone| plan.lost_zones.contains(zone))
                || plan.loses_spot && is_spot == Some(true)
            {
                self.nodes.remove(&id);
            } else {
                untold += usize::from(plan.loses_spot && is_spot.is_none());
            }
        }
        if untold > 0 {
            let (nodes, name) = (words::count(untold, "node"), &group.id.name);
            self.gaps.push(Gap {
                reason: GapReason::NotCollected,
                subject: group.reference(),
                message: format!("for {nodes} of {name}, neither a label nor an instance tells spot from on-demand"),
                decisive: true,
            });
        }
    }
}

/// `None` if nothing tells.
fn is_spot(cluster: &Cluster, group: &Group, node: &Node) -> Option<bool> {
    let instance = node.instance_id().and_then(|id| cluster.objects.aws.instances.get(id));
    let by_label = || {
        let told = LIFECYCLE_LABELS.iter().find_map(|(key, spot, _)| Some((node.label(key)?, *spot)));
        told.map(|(value, spot)| value.eq_ignore_ascii_case(spot) || value.to_lowercase().contains("spot"))
    };
    let by_group = || match group.outlook.blueprint.market {
        _ if node.is_fargate() => Some(false),
        Market::Spot => Some(true),
        Market::OnDemand if group.asg.is_some() => Some(false),
        _ => None,
    };
    instance.map(|it| it.lifecycle == "spot").or_else(by_label).or_else(by_group)
}

impl Changed {
    pub fn new(before: &Cluster, plan: &Plan) -> Self {
        let mut draft = Draft {
            before,
            nodes: before.existing().iter().map(|id| (id, Node::clone(before.nodes.get(id)))).collect(),
            objects: before.objects.clone(),
            vacated: NodeSet::default(),
            marked: NodeSet::default(),
            awaited: Vec::new(),
            assumptions: Vec::new(),
            gaps: Vec::new(),
        };
        before.groups.iter().for_each(|group| draft.change(group, plan));
        let staying: NodeSet = draft.nodes.keys().copied().collect();
        let (drained, marked) = (plan.drained.and(&staying), draft.marked.and(&staying));
        for id in drained.iter() {
            draft.nodes.entry(id).and_modify(|node| node.unschedulable = true);
        }
        draft.vacated |= &drained;
        if !plan.lost_zones.is_empty() {
            draft.assume(
                "The nodes of a lost zone are deleted. Until they are, StatefulSets do not replace their pods, and a \
                 spread over zones still counts that zone.",
            );
        }
        let (pods, upheaval) = pods::displace(&draft, plan);
        if !upheaval.displaced.is_empty() {
            draft.assume(
                "Each displaced pod is made again as it is now. A DaemonSet's or a mirror pod goes with its node.",
            );
        }

        let Draft { nodes, objects, awaited, assumptions, gaps, .. } = draft;
        let (info, unreadable) = (before.info().clone(), before.unreadable.to_vec());
        let mut cluster =
            Cluster::new(Snapshot { info, nodes: nodes.into_values().collect(), pods, objects, unreadable });
        pods::renew_ephemeral_claims(&mut cluster, &upheaval);
        let marked_now: NodeSet = marked.iter().filter_map(|id| cluster.nodes.find(before.node_name(id))).collect();
        let new_daemons = pods::new_daemons(before, &mut cluster, &marked_now);
        let removed = before.existing().without(&staying);
        Self { cluster, removed, drained, marked, marked_now, pods: upheaval, new_daemons, awaited, assumptions, gaps }
    }
}
