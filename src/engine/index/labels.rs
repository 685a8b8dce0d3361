//! One label key of all nodes. Each value is interned as a domain number.

use super::{
    NodeId, NodeSet,
    shared::{Chunks, Positions},
};
use crate::model::*;

const NO_DOMAIN: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct LabelColumn {
    values: Chunks<Str>,
    by_value: Positions,
    domain_by_node: Vec<u32>,
    members: Chunks<Members>,
    present: NodeSet,
}

/// A bitset for each hostname would grow with the square of the cluster.
#[derive(Clone)]
enum Members {
    One(NodeId),
    Many(NodeSet),
}

impl LabelColumn {
    /// For nodes in rising order.
    pub(super) fn push(&mut self, node: NodeId, value: &Str) {
        let known = self.by_value.get(value);
        let domain = known.unwrap_or(self.values.len());
        match known.map(|domain| self.members.get_mut(domain)) {
            Some(Members::Many(nodes)) => nodes.insert(node),
            Some(members @ &mut Members::One(first)) => *members = Members::Many([first, node].into_iter().collect()),
            None => {
                self.by_value.insert(value.clone(), domain);
                self.values.push(value.clone());
                self.members.push(Members::One(node));
            }
        }
        self.domain_by_node.resize(node, NO_DOMAIN);
        self.domain_by_node.push(domain as u32);
        self.present.insert(node);
    }

    pub fn domain(&self, node: NodeId) -> Option<usize> {
        self.domain_by_node.get(node).filter(|domain| **domain != NO_DOMAIN).map(|domain| *domain as usize)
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
        let mut values: Vec<Str> = self.domains_among(nodes).take(limit).map(|at| self.values[at].clone()).collect();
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

    fn union(&self, domains: impl Iterator<Item = usize>) -> NodeSet {
        let mut nodes = NodeSet::with_room(self.domain_by_node.len());
        for domain in domains {
            match &self.members[domain] {
                Members::One(node) => nodes.insert(*node),
                Members::Many(members) => nodes |= members,
            }
        }
        nodes
    }
}
