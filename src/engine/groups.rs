//! Which group each node belongs to.

use std::collections::BTreeMap;

use super::index::{NodeId, NodeIndex, NodeSet};
use crate::model::*;

/// The first of these that a node has names its group.
const POOL_LABELS: [(&str, GroupKind); 8] = [
    ("eks.amazonaws.com/nodegroup", GroupKind::NodeGroup),
    ("karpenter.sh/nodepool", GroupKind::NodePool),
    ("karpenter.sh/provisioner-name", GroupKind::NodePool),
    ("alpha.eksctl.io/nodegroup-name", GroupKind::LabelledPool),
    ("kops.k8s.io/instancegroup", GroupKind::LabelledPool),
    ("kubernetes.azure.com/agentpool", GroupKind::LabelledPool),
    ("agentpool", GroupKind::LabelledPool),
    ("cloud.google.com/gke-nodepool", GroupKind::LabelledPool),
];

#[derive(Clone)]
pub struct Group {
    pub id: GroupId,
    pub nodes: NodeSet,
}

#[derive(Clone)]
pub struct Groups {
    groups: Vec<Group>,
}

impl Groups {
    pub fn new(nodes: &NodeIndex) -> Self {
        let mut by_id: BTreeMap<GroupId, NodeSet> = BTreeMap::new();
        for node in nodes.all().iter() {
            by_id.entry(labelled_group(nodes.get(node))).or_default().insert(node);
        }
        Self { groups: by_id.into_iter().map(|(id, nodes)| Group { id, nodes }).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter()
    }

    pub fn of(&self, node: NodeId) -> Option<&Group> {
        self.groups.iter().find(|group| group.nodes.contains(node))
    }
}

fn labelled_group(node: &Node) -> GroupId {
    let labelled = POOL_LABELS.iter().find_map(|(key, kind)| Some((*kind, node.label(key).filter(|v| !v.is_empty())?)));
    let (kind, name) = match labelled {
        Some(pool) => pool,
        None if node.is_fargate() => (GroupKind::FargateProfile, "fargate"),
        None => (GroupKind::Ungrouped, "ungrouped"),
    };
    GroupId { kind, name: name.into() }
}
