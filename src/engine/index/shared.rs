//! Collections whose copies share most of their memory, so that adding a node or a pod to a copy is cheap.

use std::{ops::Index, sync::Arc};

use rustc_hash::FxHashMap;

use crate::model::Str;

pub const CHUNK: usize = 128;

/// A list. A change to a copy duplicates only the chunk that it falls in.
#[derive(Clone)]
pub struct Chunks<T>(Vec<Arc<Vec<T>>>);

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Chunks<T> {
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }

    pub fn push(&mut self, item: T) {
        match self.0.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => Arc::make_mut(last).push(item),
            None => self.0.push(Arc::new(vec![item])),
        }
    }

    pub fn get_mut(&mut self, at: usize) -> &mut T {
        &mut Arc::make_mut(&mut self.0[at / CHUNK])[at % CHUNK]
    }
}

impl<T> Index<usize> for Chunks<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        &self.0[at / CHUNK][at % CHUNK]
    }
}

/// A figure for every position, which is zero until it is set. A change to a copy duplicates only one chunk.
#[derive(Clone, Default)]
pub struct Column<T>(Arc<Vec<Arc<[T; CHUNK]>>>);

impl<T: Copy + Default> Column<T> {
    /// Whether no figure was ever set.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, at: usize) -> T {
        self.0.get(at / CHUNK).map_or_else(T::default, |chunk| chunk[at % CHUNK])
    }

    pub fn get_mut(&mut self, at: usize) -> &mut T {
        let chunks = Arc::make_mut(&mut self.0);
        if chunks.len() <= at / CHUNK {
            chunks.resize(at / CHUNK + 1, Arc::new([T::default(); CHUNK]));
        }
        &mut Arc::make_mut(&mut chunks[at / CHUNK])[at % CHUNK]
    }

    /// `None` if no figure of it was ever set.
    pub fn chunk(&self, number: usize) -> Option<&[T; CHUNK]> {
        self.0.get(number).map(|chunk| &**chunk)
    }

    /// True only if neither has changed that chunk since one was copied from the other.
    pub fn shares_chunk(&self, other: &Self, number: usize) -> bool {
        self.0.get(number).map(Arc::as_ptr) == other.0.get(number).map(Arc::as_ptr)
    }
}

/// Positions by name. A copy keeps what is added to it apart, until that would make its own copies costly.
#[derive(Clone, Default)]
pub struct Positions {
    shared: Arc<FxHashMap<Str, usize>>,
    own: FxHashMap<Str, usize>,
}

impl Positions {
    pub fn get(&self, name: &str) -> Option<usize> {
        self.own.get(name).or_else(|| self.shared.get(name)).copied()
    }

    pub fn insert(&mut self, name: Str, position: usize) {
        if self.own.len() == CHUNK {
            Arc::make_mut(&mut self.shared).extend(std::mem::take(&mut self.own));
        }
        let shared = Arc::get_mut(&mut self.shared).filter(|_| self.own.is_empty());
        shared.unwrap_or(&mut self.own).insert(name, position);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_changes_alone_in_any_chunk() {
        let mut first = Chunks::default();
        (0..2 * CHUNK).for_each(|number| first.push(number));
        let mut copy = first.clone();
        copy.push(7);
        *copy.get_mut(CHUNK) = 8;
        assert!(first.iter().copied().eq(0..2 * CHUNK));
        assert_eq!([copy.len(), copy[CHUNK - 1], copy[CHUNK], copy[2 * CHUNK]], [2 * CHUNK + 1, CHUNK - 1, 8, 7]);
    }
}
