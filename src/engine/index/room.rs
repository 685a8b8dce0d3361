//! The snapshot's nodes in order of what they have free of one resource. Those that are short of a request are then
//! the first so many, and only the nodes that have changed since need a look.

use super::{
    node_set::{NodeId, NodeSet},
    shared::{CHUNK, Column},
};

/// So many of the first nodes are kept as ready sets.
const MARKS: usize = 32;

/// One resource of every node, in the units of [`crate::model::amount`].
#[derive(Clone, Default)]
pub struct Stock {
    pub allocatable: Column<i64>,
    pub used: Column<i64>,
}

impl Stock {
    #[inline]
    pub fn free(&self, node: NodeId) -> i64 {
        self.allocatable.get(node).saturating_sub(self.used.get(node))
    }

    pub fn thousandths_used(&self, node: NodeId) -> i64 {
        self.used.get(node).saturating_mul(1000) / self.allocatable.get(node).max(1)
    }
}

#[derive(Default)]
pub struct Room {
    stock: Stock,
    /// What each node has free, the least first.
    ranked: Vec<(i64, NodeId)>,
    /// Each holds [`Self::step`] more of `ranked` than the one before, which for the first is none.
    marks: Vec<NodeSet>,
}

impl Room {
    pub fn new(stock: Stock, nodes: usize) -> Self {
        let mut ranked: Vec<_> = (0..nodes).map(|node| (stock.free(node), node)).collect();
        ranked.sort_unstable();
        let (mut room, mut mark) = (Self { stock, ranked, marks: Vec::new() }, NodeSet::with_room(nodes));
        for more in room.ranked.chunks(room.step()) {
            more.iter().for_each(|(_, node)| mark.insert(*node));
            room.marks.push(mark.clone());
        }
        room
    }

    fn step(&self) -> usize {
        self.ranked.len() / MARKS + 1
    }

    /// Those of the first `nodes` that have less than this free, by a later state of the stock.
    pub fn short_of(&self, requested: i64, now: &Stock, nodes: usize) -> NodeSet {
        let count = self.ranked.partition_point(|(free, _)| *free < requested);
        let steps = count / self.step();
        let mut short = steps.checked_sub(1).map_or_else(|| NodeSet::with_room(nodes), |at| self.marks[at].clone());
        self.ranked[steps * self.step()..count].iter().for_each(|(_, node)| short.insert(*node));
        for chunk in 0..nodes.div_ceil(CHUNK) {
            let within = chunk * CHUNK..nodes.min((chunk + 1) * CHUNK);
            let is_as_ranked = within.end <= self.ranked.len()
                && now.allocatable.shares_chunk(&self.stock.allocatable, chunk)
                && now.used.shares_chunk(&self.stock.used, chunk);
            if !is_as_ranked {
                let [allocatable, used] =
                    [&now.allocatable, &now.used].map(|it| it.chunk(chunk).unwrap_or(&[0; CHUNK]));
                short.set_by(within, |node| allocatable[node % CHUNK].saturating_sub(used[node % CHUNK]) < requested);
            }
        }
        short
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn it_finds_the_nodes_that_a_look_at_each_finds_whatever_has_changed() {
        for seed in 0..200 {
            let mut rng = Rng::with_seed(seed);
            let change = |rng: &mut Rng, stock: &mut Stock, nodes: usize| {
                for _ in 0..rng.usize(..=nodes) {
                    let column = if rng.bool() { &mut stock.allocatable } else { &mut stock.used };
                    *column.get_mut(rng.usize(..nodes)) = rng.i64(..).rem_euclid(10);
                }
            };
            let (mut stock, mut nodes) = (Stock::default(), rng.usize(..600));
            change(&mut rng, &mut stock, nodes);
            let room = Room::new(stock.clone(), nodes);
            for _ in 0..3 {
                for requested in -10..=10 {
                    let expected = NodeSet::from_fn(nodes, |node| stock.free(node) < requested);
                    assert_eq!(room.short_of(requested, &stock, nodes), expected, "seed {seed}, {requested}");
                }
                nodes += rng.usize(..200);
                change(&mut rng, &mut stock, nodes);
            }
        }
    }
}
