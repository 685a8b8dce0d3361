//! Sets of nodes. Two sets need not have the same capacity, so adding a node leaves older sets valid.

use std::ops::{BitAndAssign, BitOrAssign, Range, SubAssign};

use fixedbitset::{Block, FixedBitSet};

/// A node's position in the index.
pub type NodeId = usize;

const BITS: usize = Block::BITS as usize;

#[derive(Clone, Debug, Default)]
pub struct NodeSet(FixedBitSet);

impl NodeSet {
    /// The nodes below `len` that pass the test.
    pub fn from_fn(len: usize, mut test: impl FnMut(NodeId) -> bool) -> Self {
        let blocks = (0..len).step_by(BITS).map(|first| {
            (first..len.min(first + BITS)).fold(0, |block, node| block | Block::from(test(node)) << (node - first))
        });
        Self(FixedBitSet::with_capacity_and_blocks(len, blocks))
    }

    /// Keeps, of the nodes in the range, just those that pass the test. The range starts at a whole block, and ends at one
    /// unless the set has no node beyond it.
    pub(super) fn set_by(&mut self, nodes: Range<NodeId>, test: impl Fn(NodeId) -> bool) {
        self.0.grow(nodes.end);
        for first in nodes.clone().step_by(BITS) {
            let own = first..nodes.end.min(first + BITS);
            self.0.as_mut_slice()[first / BITS] =
                own.fold(0, |block, node| block | Block::from(test(node)) << (node - first));
        }
    }

    /// An empty set that need not grow for nodes below `len`.
    pub fn with_room(len: usize) -> Self {
        Self(FixedBitSet::with_capacity(len))
    }

    /// It holds no node at or above this.
    pub fn room(&self) -> usize {
        self.0.len()
    }

    pub fn insert(&mut self, node: NodeId) {
        self.0.grow_and_insert(node);
    }

    pub fn remove(&mut self, node: NodeId) {
        if self.contains(node) {
            self.0.remove(node);
        }
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.0.contains(node)
    }

    pub fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    /// How many nodes are in both.
    pub fn count_among(&self, other: &Self) -> usize {
        self.0.intersection_count(&other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.ones()
    }

    pub fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both &= other;
        both
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest -= other;
        rest
    }
}

impl PartialEq for NodeSet {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0) && other.0.is_subset(&self.0)
    }
}

impl FromIterator<NodeId> for NodeSet {
    fn from_iter<I: IntoIterator<Item = NodeId>>(nodes: I) -> Self {
        let mut set = Self::default();
        nodes.into_iter().for_each(|node| set.insert(node));
        set
    }
}

impl BitAndAssign<&Self> for NodeSet {
    fn bitand_assign(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }
}

impl BitOrAssign<&Self> for NodeSet {
    fn bitor_assign(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }
}

impl SubAssign<&Self> for NodeSet {
    fn sub_assign(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }
}
