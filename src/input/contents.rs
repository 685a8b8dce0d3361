//! What a snapshot was built from, by hash. The next snapshot is mostly the same objects.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    decode::Settings,
    object::{Hash, HashedObject, Identity},
    sharing::Shared,
};
use crate::model::{Half, Kind};

/// The mean number of hashes in a bucket.
const BUCKET: usize = 2;

/// What is remembered of an object's JSON.
#[derive(Clone, Copy)]
pub struct Content {
    pub hash: Hash,
    pub bytes: u32,
}

impl Content {
    pub fn of(held: &HashedObject) -> Self {
        Self { hash: held.hash, bytes: held.object.json.len() as u32 }
    }
}

#[derive(Default)]
pub struct Contents {
    /// In order of hash, after [`Self::sort`].
    by_hash: Vec<(Content, Position)>,
    /// Hashes are spread evenly, so their first bytes tell where to look. Each bucket's start in `by_hash`, and the end.
    starts: Vec<u32>,
    others: Vec<Identity>,
    /// Of the objects that run a program which adds nodes.
    pub settings: FxHashMap<Hash, Arc<Settings>>,
    pub shared: Arc<Shared>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Pod(u32),
    Other(u32),
}

/// Where a hashed object is in the snapshot.
#[derive(Clone, Copy)]
pub enum Whereabouts<'a> {
    /// The snapshot's pod at this position.
    Pod(usize),
    Other(&'a Identity),
}

impl Contents {
    pub(super) fn reserve(&mut self, objects: usize) {
        self.by_hash.reserve_exact(objects);
    }

    pub(super) fn add_pod(&mut self, content: Content, position: usize) {
        self.by_hash.push((content, Position::Pod(position as u32)));
    }

    pub(super) fn add_other(&mut self, content: Content, identity: Identity) {
        self.by_hash.push((content, Position::Other(self.others.len() as u32)));
        self.others.push(identity);
    }

    pub(super) fn sort(&mut self) {
        // This sort makes use of the long runs that are in order already.
        self.by_hash.sort_by(|(a, _), (b, _)| hash_order(&a.hash).cmp(&hash_order(&b.hash)));
        let buckets = self.by_hash.len() / BUCKET + 1;
        self.starts = vec![0; buckets + 1];
        for (content, _) in &self.by_hash {
            self.starts[bucket(&content.hash, buckets) + 1] += 1;
        }
        for at in 0..buckets {
            self.starts[at + 1] += self.starts[at];
        }
        self.others.shrink_to_fit();
    }

    pub fn find(&self, hash: &Hash) -> Option<Whereabouts<'_>> {
        let at = bucket(hash, self.starts.len().checked_sub(1)?);
        let near = &self.by_hash[self.starts[at] as usize..self.starts[at + 1] as usize];
        near.iter().find(|(own, _)| own.hash == *hash).map(|(_, position)| self.whereabouts(*position))
    }

    fn whereabouts(&self, position: Position) -> Whereabouts<'_> {
        match position {
            Position::Pod(at) => Whereabouts::Pod(at as usize),
            Position::Other(at) => Whereabouts::Other(&self.others[at as usize]),
        }
    }

    fn of(&self, half: Half) -> impl Iterator<Item = &(Content, Position)> {
        self.by_hash.iter().filter(move |(_, position)| match self.whereabouts(*position) {
            Whereabouts::Pod(_) => Kind::Pod.half() == half,
            Whereabouts::Other(identity) => identity.0.half() == half,
        })
    }

    /// Those of one half's objects, in ascending order.
    pub fn hashes(&self, half: Half) -> impl Iterator<Item = &Hash> {
        self.of(half).map(|(content, _)| &content.hash)
    }

    /// The pods with their positions, in order of hash.
    pub fn pods(&self) -> impl Iterator<Item = (&Content, usize)> {
        self.by_hash.iter().filter_map(|(content, position)| match position {
            Position::Pod(at) => Some((content, *at as usize)),
            Position::Other(_) => None,
        })
    }

    /// The settings of the pods whose positions pass the test.
    pub fn settings_of_pods(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<(Hash, Arc<Settings>)> {
        let is_of_such_pod = |hash| matches!(self.find(hash), Some(Whereabouts::Pod(at)) if is_wanted(at));
        self.settings.iter().filter(|(hash, _)| is_of_such_pod(hash)).map(|(hash, it)| (*hash, it.clone())).collect()
    }

    /// All but the pods, half by half in order of identity, which is the order in which a snapshot is built fastest.
    pub fn others(&self) -> impl Iterator<Item = (&Content, &Identity)> {
        let mut others: Vec<_> = self.by_hash.iter().filter(|(_, at)| matches!(at, Position::Other(_))).collect();
        others.sort_unstable_by_key(|(_, position)| *position);
        others.into_iter().map(|(content, _)| content).zip(&self.others)
    }
}

/// The order of the bytes, which the first eight nearly always decide.
pub fn hash_order(hash: &Hash) -> (u64, &Hash) {
    (hash.first_chunk().copied().map_or(0, u64::from_be_bytes), hash)
}

fn bucket(hash: &Hash, buckets: usize) -> usize {
    ((u128::from(hash_order(hash).0) * buckets as u128) >> u64::BITS) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::hash_of;

    #[test]
    fn it_finds_each_hash_that_it_has_and_no_other() {
        let ends = [[0; 32], [0xff; 32]].into_iter();
        let hashes: Vec<Hash> = ends.chain((0..300).map(|number| hash_of(&number.to_string()))).collect();
        for count in [0, 1, 2, 3, 150] {
            let mut contents = Contents::default();
            hashes
                .iter()
                .take(count)
                .enumerate()
                .for_each(|(position, hash)| contents.add_pod(Content { hash: *hash, bytes: 0 }, position));
            contents.sort();
            for (position, hash) in hashes.iter().enumerate() {
                let found = contents.find(hash).map(|it| matches!(it, Whereabouts::Pod(at) if at == position));
                assert_eq!(found, (position < count).then_some(true), "{position} among {count}");
            }
        }
    }
}
