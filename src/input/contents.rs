//! What a snapshot was built from, by hash. The next snapshot is mostly the same objects.

use super::object::{Hash, HashedObject, Identity};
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
    /// In order of hash, once [`Self::sorted`].
    by_hash: Vec<(Content, Position)>,
    /// Hashes are spread evenly, so their first bytes tell where to look. Each bucket's start in `by_hash`, and the end.
    starts: Vec<u32>,
    /// Each with whether it holds a scaler's settings.
    others: Vec<(Identity, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Pod(u32),
    Other(u32),
}

/// Where a hashed object is in the snapshot.
#[derive(Clone, Copy)]
pub enum Whereabouts<'a> {
    /// The snapshot's pod at this position, and nothing else.
    Pod(usize),
    Other {
        identity: &'a Identity,
        has_settings: bool,
    },
}

impl Contents {
    pub(super) fn with_capacity(objects: usize) -> Self {
        Self { by_hash: Vec::with_capacity(objects), ..Self::default() }
    }

    pub(super) fn add_pod(&mut self, content: Content, position: usize) {
        self.by_hash.push((content, Position::Pod(position as u32)));
    }

    pub(super) fn add_other(&mut self, content: Content, identity: Identity, has_settings: bool) {
        self.by_hash.push((content, Position::Other(self.others.len() as u32)));
        self.others.push((identity, has_settings));
    }

    pub(super) fn sorted(mut self) -> Self {
        self.by_hash.sort_unstable_by(|(a, _), (b, _)| hash_order(&a.hash).cmp(&hash_order(&b.hash)));
        let buckets = self.by_hash.len() / BUCKET + 1;
        self.starts = vec![0; buckets + 1];
        for (content, _) in &self.by_hash {
            self.starts[bucket(&content.hash, buckets) + 1] += 1;
        }
        for at in 0..buckets {
            self.starts[at + 1] += self.starts[at];
        }
        self.others.shrink_to_fit();
        self
    }

    pub fn find(&self, hash: &Hash) -> Option<Whereabouts<'_>> {
        let at = bucket(hash, self.starts.len().checked_sub(1)?);
        let near = &self.by_hash[self.starts[at] as usize..self.starts[at + 1] as usize];
        near.iter().find(|(own, _)| own.hash == *hash).map(|(_, position)| self.whereabouts(*position))
    }

    fn whereabouts(&self, position: Position) -> Whereabouts<'_> {
        match position {
            Position::Pod(at) => Whereabouts::Pod(at as usize),
            Position::Other(at) => {
                let (identity, has_settings) = &self.others[at as usize];
                Whereabouts::Other { identity, has_settings: *has_settings }
            }
        }
    }

    fn of(&self, half: Half) -> impl Iterator<Item = &(Content, Position)> {
        self.by_hash.iter().filter(move |(_, position)| match self.whereabouts(*position) {
            Whereabouts::Pod(_) => Kind::Pod.half() == half,
            Whereabouts::Other { identity, .. } => identity.0.half() == half,
        })
    }

    /// Those of one half's objects, in ascending order.
    pub fn hashes(&self, half: Half) -> impl Iterator<Item = &Hash> {
        self.of(half).map(|(content, _)| &content.hash)
    }

    /// One half's objects, nearly in order of identity, which is the order in which a snapshot is built fastest.
    pub fn objects(&self, half: Half) -> impl Iterator<Item = (Content, Whereabouts<'_>)> {
        let mut objects: Vec<(Position, &Content)> = self.of(half).map(|(content, at)| (*at, content)).collect();
        objects.sort_unstable_by_key(|(position, _)| *position);
        objects.into_iter().map(|(position, content)| (*content, self.whereabouts(position)))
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
            let contents = contents.sorted();
            for (position, hash) in hashes.iter().enumerate() {
                let found = contents.find(hash).map(|it| matches!(it, Whereabouts::Pod(at) if at == position));
                assert_eq!(found, (position < count).then_some(true), "{position} among {count}");
            }
        }
    }
}
