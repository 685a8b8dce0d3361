//! Shares one question's work among the cores.
//!
//! The threads are the question's own. In a pool that all questions shared, a long one would hold up the short ones.

use std::{
    num::NonZero,
    panic::resume_unwind,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use crate::model::cancel::{Cancel, checkpoint};

/// A thread is not worth starting for fewer.
const ITEMS_PER_THREAD: usize = 8;
/// As much as the thread that asks has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub enum Cores {
    One,
    All,
}

impl Cores {
    /// The results are in the order of the items.
    pub fn map<T: Sync, R: Send>(self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let threads = match self {
            Self::One => 1,
            Self::All => thread::available_parallelism().map_or(1, NonZero::get).min(items.len() / ITEMS_PER_THREAD),
        };
        let next = AtomicUsize::new(0);
        let take_turns = || -> Vec<(usize, R)> {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            turns.map_while(|at| Some((at, work(items.get(at)?)))).collect()
        };
        let mut results = thread::scope(|scope| {
            let start = |_| {
                let cancel = Cancel::current();
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || cancel.run(take_turns)).ok()
            };
            let helpers: Vec<_> = (1..threads).filter_map(start).collect();
            let mut results = take_turns();
            for helper in helpers {
                results.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)).unwrap_or_default());
            }
            results
        });
        // A helper that was cancelled has left its results out.
        checkpoint();
        results.sort_unstable_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cancel::Cancelled;

    #[test]
    fn results_keep_their_order_and_cancelled_work_has_none() {
        let numbers: Vec<usize> = (0..1000).collect();
        assert!(Cores::All.map(&numbers, |number| number * 2).into_iter().eq((0..2000).step_by(2)));
        let cancel = Cancel::default();
        let work = |number: &usize| {
            (*number == 500).then(|| drop(cancel.on_drop()));
            checkpoint();
        };
        assert_eq!(cancel.clone().run(|| Cores::All.map(&numbers, work)), Err(Cancelled));
    }
}
