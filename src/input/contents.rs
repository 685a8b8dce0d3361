//! What a snapshot was built from, by hash. The next snapshot is mostly the same objects.

use super::{Half, Hash, Identity, Kind};

#[derive(Default)]
pub struct Contents {
    /// In order of hash, once [`Self::sorted`].
    by_hash: Vec<(Hash, Place)>,
    others: Vec<Identity>,
}

#[derive(Clone, Copy)]
enum Place {
    Pod(u32),
    Other(u32),
}

/// What became of an object.
pub enum Outcome<'a> {
    /// The snapshot's pod at this position, and nothing else.
    Pod(usize),
    Other(&'a Identity),
}

impl Contents {
    pub(super) fn with_capacity(objects: usize) -> Self {
        Self { by_hash: Vec::with_capacity(objects), others: Vec::new() }
    }

    pub(super) fn add_pod(&mut self, hash: Hash, position: usize) {
        self.by_hash.push((hash, Place::Pod(position as u32)));
    }

    pub(super) fn add_other(&mut self, hash: Hash, identity: Identity) {
        self.by_hash.push((hash, Place::Other(self.others.len() as u32)));
        self.others.push(identity);
    }

    pub(super) fn sorted(mut self) -> Self {
        self.by_hash.sort_unstable_by(|(a, _), (b, _)| order(a).cmp(&order(b)));
        self.others.shrink_to_fit();
        self
    }

    pub fn find(&self, hash: &Hash) -> Option<Outcome<'_>> {
        let at = self.by_hash.binary_search_by(|(own, _)| order(own).cmp(&order(hash))).ok()?;
        Some(match self.by_hash[at].1 {
            Place::Pod(position) => Outcome::Pod(position as usize),
            Place::Other(position) => Outcome::Other(&self.others[position as usize]),
        })
    }

    /// The hashes of one half's objects, in ascending order.
    pub fn of(&self, half: Half) -> impl Iterator<Item = &Hash> {
        let kind = |place: Place| match place {
            Place::Pod(_) => Kind::Pod,
            Place::Other(position) => self.others[position as usize].0,
        };
        self.by_hash.iter().filter(move |(_, place)| kind(*place).half() == half).map(|(hash, _)| hash)
    }
}

/// The order of the bytes, which the first eight nearly always decide.
fn order(hash: &Hash) -> (u64, &Hash) {
    (hash.first_chunk().copied().map_or(0, u64::from_be_bytes), hash)
}
