//! A few results that are costly to work out, and that many pods ask for.

use std::hash::Hash;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// It starts afresh when it has this many.
const CAPACITY: usize = 24;

pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// No lock is held during the work, which may be cancelled.
    pub fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        let known = self.0.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let (value, mut all) = (work(), self.0.lock());
            if all.len() == CAPACITY {
                all.clear();
            }
            all.insert(key, value.clone());
            value
        })
    }
}
