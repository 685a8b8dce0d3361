//! Nodes, by label, taint and allocatable resource.

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::FxHashMap;

use super::{NodeId, NodeSet};
use crate::model::*;

#[derive(Clone, Default)]
pub struct NodeIndex {
    nodes: Vec<Arc<Node>>,
    all: NodeSet,
    by_name: FxHashMap<Str, NodeId>,
    labels: FxHashMap<Str, Arc<LabelColumn>>,
    by_taint: BTreeMap<Taint, NodeSet>,
    cordoned: NodeSet,
    /// In the units of [`amount`]. A column may be shorter than the list of nodes; the rest have none.
    allocatable: FxHashMap<Str, Vec<i64>>,
    csi: Vec<Option<Arc<CsiNode>>>,
}

/// One label key: each value is interned as a domain number.
#[derive(Clone, Default)]
pub struct LabelColumn {
    values: Vec<Str>,
    by_value: FxHashMap<Str, u32>,
    domain_by_node: Vec<u32>,
    members: Vec<Members>,
    present: NodeSet,
}

const NO_DOMAIN: u32 = u32::MAX;

/// A bitset for each hostname would grow with the square of the cluster.
#[derive(Clone)]
enum Members {
    One(NodeId),
    Many(NodeSet),
}

impl LabelColumn {
    fn push(&mut self, node: NodeId, value: &Str) {
        let domain = *self.by_value.entry(value.clone()).or_insert(self.values.len() as u32);
        match self.members.get_mut(domain as usize) {
            Some(Members::Many(nodes)) => nodes.insert(node),
            Some(members @ &mut Members::One(first)) => *members = Members::Many([first, node].into_iter().collect()),
            None => {
                self.values.push(value.clone());
                self.members.push(Members::One(node));
            }
        }
        self.domain_by_node.resize(node, NO_DOMAIN);
        self.domain_by_node.push(domain);
        self.present.insert(node);
    }

    pub fn domain(&self, node: NodeId) -> Option<usize> {
        self.domain_by_node.get(node).filter(|domain| **domain != NO_DOMAIN).map(|domain| *domain as usize)
    }

    /// By domain number.
    pub fn values(&self) -> &[Str] {
        &self.values
    }

    pub fn value(&self, node: NodeId) -> Option<&Str> {
        self.domain(node).map(|domain| &self.values[domain])
    }

    /// The nodes that have the label.
    pub fn present(&self) -> &NodeSet {
        &self.present
    }

    /// Whether no two nodes share a value, as with hostnames.
    pub fn is_per_node(&self) -> bool {
        self.values.len() == self.present.len()
    }

    /// The first `limit` values that these nodes have, sorted.
    pub fn values_among(&self, nodes: &NodeSet, limit: usize) -> Vec<Str> {
        let held = self.values.iter().zip(&self.members).filter(|(_, members)| match members {
            Members::One(node) => nodes.contains(*node),
            Members::Many(members) => members.intersects(nodes),
        });
        let mut values: Vec<Str> = held.take(limit).map(|(value, _)| value.clone()).collect();
        values.sort();
        values
    }

    fn union(&self, domains: impl Iterator<Item = usize>) -> NodeSet {
        let mut nodes = NodeSet::default();
        for domain in domains {
            match &self.members[domain] {
                Members::One(node) => nodes.insert(*node),
                Members::Many(members) => nodes |= members,
            }
        }
        nodes
    }
}

impl NodeIndex {
    pub fn push(&mut self, node: Arc<Node>, csi: Option<Arc<CsiNode>>) -> NodeId {
        let id = self.nodes.len();
        self.all.insert(id);
        self.by_name.insert(node.name.clone(), id);
        for (key, value) in &node.labels {
            Arc::make_mut(self.labels.entry(key.clone()).or_default()).push(id, value);
        }
        for taint in node.taints.iter().filter(|taint| taint.repels()) {
            self.by_taint.entry(taint.clone()).or_default().insert(id);
        }
        if node.unschedulable {
            self.cordoned.insert(id);
        }
        for (name, quantity) in &node.allocatable {
            let column = self.allocatable.entry(name.clone()).or_default();
            column.resize(id, 0);
            column.push(amount(name, *quantity));
        }
        self.csi.push(csi);
        self.nodes.push(node);
        id
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn get(&self, node: NodeId) -> &Arc<Node> {
        &self.nodes[node]
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn all(&self) -> &NodeSet {
        &self.all
    }

    pub fn cordoned(&self) -> &NodeSet {
        &self.cordoned
    }

    pub fn fargate(&self) -> NodeSet {
        self.matching(&Requirement::equals(COMPUTE_TYPE_LABEL, "fargate"))
    }

    /// Only the taints that repel.
    pub fn taints(&self) -> impl Iterator<Item = (&Taint, &NodeSet)> {
        self.by_taint.iter()
    }

    pub fn csi(&self, node: NodeId) -> Option<&Arc<CsiNode>> {
        self.csi[node].as_ref()
    }

    pub fn allocatable(&self, resource: &str) -> &[i64] {
        self.allocatable.get(resource).map_or(&[], Vec::as_slice)
    }

    /// Empty if no node has the key.
    pub fn column(&self, key: &str) -> Arc<LabelColumn> {
        self.labels.get(key).cloned().unwrap_or_default()
    }

    pub fn matching(&self, requirement: &Requirement) -> NodeSet {
        let column = self.column(&requirement.key);
        let listed = || column.union(requirement.values.iter().filter_map(|v| Some(*column.by_value.get(v)? as usize)));
        match requirement.operator {
            Operator::In => listed(),
            Operator::NotIn => self.all.without(&listed()),
            Operator::Exists => column.present.clone(),
            Operator::DoesNotExist => self.all.without(&column.present),
            _ => column.union((0..column.values.len()).filter(|at| requirement.accepts(Some(&column.values[*at])))),
        }
    }

    pub fn matching_all<'a>(&self, requirements: impl IntoIterator<Item = &'a Requirement>) -> NodeSet {
        let mut nodes = self.all.clone();
        requirements.into_iter().for_each(|requirement| nodes &= &self.matching(requirement));
        nodes
    }

    /// The nodes that match any of the alternatives. One that is empty or cannot be parsed matches none.
    pub fn matching_any<'a>(&self, alternatives: impl IntoIterator<Item = &'a Vec<Requirement>>) -> NodeSet {
        let mut nodes = NodeSet::default();
        for requirements in alternatives {
            if !requirements.is_empty() && requirements.iter().all(Requirement::is_parsable) {
                nodes |= &self.matching_all(requirements);
            }
        }
        nodes
    }
}
