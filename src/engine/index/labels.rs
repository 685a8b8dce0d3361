//! One label key of all nodes. Each value is interned as a domain number.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    node_set::{NodeId, NodeSet},
    shared::{Chunks, Column, Positions},
};
use crate::model::Str;

/// Below this many nodes for each domain, to look the nodes up is quicker than to search the domains.
const FEW_NODES: usize = 4;

#[derive(Clone, Default)]
pub struct LabelColumn {
    values: Chunks<Str>,
    by_value: Positions,
    /// Counted from 1, so that zero is for a node without the label.
    domain_by_node: Column<u32>,
    members: Chunks<Members>,
    present: NodeSet,
}

/// A bitset for each hostname would grow with the square of the cluster.
#[derive(Clone)]
enum Members {
    One(NodeId),
    Many(Arc<NodeSet>),
}

impl LabelColumn {
    /// For nodes in rising order.
    pub(super) fn push(&mut self, node: NodeId, value: &Str) {
        let known = self.by_value.get(value);
        let domain = known.unwrap_or(self.values.len());
        match known.map(|domain| self.members.get_mut(domain)) {
            Some(Members::Many(nodes)) => Arc::make_mut(nodes).insert(node),
            Some(members @ &mut Members::One(first)) => {
                *members = Members::Many(Arc::new([first, node].into_iter().collect()))
            }
            None => {
                self.by_value.insert(value.clone(), domain);
                self.values.push(value.clone());
                self.members.push(Members::One(node));
            }
        }
        *self.domain_by_node.get_mut(node) = domain as u32 + 1;
        self.present.insert(node);
    }

    pub fn domain(&self, node: NodeId) -> Option<usize> {
        (self.domain_by_node.get(node) as usize).checked_sub(1)
    }

    /// By domain number.
    pub fn values(&self) -> &Chunks<Str> {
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

    /// The domains that hold any of these nodes.
    pub fn domains_among(&self, nodes: &NodeSet) -> impl Iterator<Item = usize> {
        let is_held = |members: &Members| match members {
            Members::One(node) => nodes.contains(*node),
            Members::Many(members) => members.intersects(nodes),
        };
        self.members.iter().enumerate().filter(move |(_, members)| is_held(members)).map(|(domain, _)| domain)
    }

    /// The first `limit` values that these nodes have, sorted.
    pub fn values_among(&self, nodes: &NodeSet, limit: usize) -> Vec<Str> {
        let domains: Vec<usize> = if !nodes.intersects(&self.present) {
            Vec::new()
        } else if nodes.iter().nth(FEW_NODES * self.values.len().min(limit)).is_none() {
            let own: BTreeSet<usize> = nodes.iter().filter_map(|node| self.domain(node)).collect();
            own.into_iter().take(limit).collect()
        } else {
            self.domains_among(nodes).take(limit).collect()
        };
        let mut values: Vec<Str> = domains.into_iter().map(|at| self.values[at].clone()).collect();
        values.sort();
        values
    }

    /// The nodes of the domains that pass the test.
    pub fn nodes_where(&self, test: impl Fn(usize) -> bool) -> NodeSet {
        self.union((0..self.values.len()).filter(|domain| test(*domain)))
    }

    pub(super) fn nodes_with(&self, values: &[Str]) -> NodeSet {
        self.union(values.iter().filter_map(|value| self.by_value.get(value)))
    }

    /// The nodes of these domains.
    pub fn union(&self, domains: impl Iterator<Item = usize>) -> NodeSet {
        let mut nodes = NodeSet::with_room(self.present.room());
        for domain in domains {
            match &self.members[domain] {
                Members::One(node) => nodes.insert(*node),
                Members::Many(members) => nodes |= &**members,
            }
        }
        nodes
    }
}
