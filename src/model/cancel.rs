//! Stops work whose caller has gone, or that the server has no memory for.
//!
//! A long loop calls [`checkpoint`], which unwinds to [`Cancel::run`]. So cancelled work has no result at all, and no
//! half-made answer can be returned or kept. Outside `run`, as on the command line, a checkpoint does nothing.

use std::{
    cell::RefCell,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

thread_local! {
    static CURRENT: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

/// A flag that its clones share.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Cancels when it is dropped.
pub struct CancelOnDrop(Cancel);

impl Cancel {
    /// That of the work on this thread, for the threads that help with it.
    pub fn current() -> Self {
        CURRENT.with_borrow(|current| current.clone().unwrap_or_default())
    }

    pub fn on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }

    /// Runs the work on this thread, up to the first checkpoint after the flag is set. Work must hold no lock there.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> Result<T, Cancelled> {
        let outer = CURRENT.replace(Some(self));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            checkpoint();
            work()
        }));
        CURRENT.set(outer);
        outcome.map_err(|payload| if payload.is::<Cancelled>() { Cancelled } else { panic::resume_unwind(payload) })
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

/// Does not return if the work on this thread has been cancelled. Every judgement, placed pod and parsed value
/// passes one.
pub fn checkpoint() {
    if CURRENT.with_borrow(|current| current.as_ref().is_some_and(|cancel| cancel.0.load(Ordering::Relaxed))) {
        // Unlike a panic, this prints nothing.
        panic::resume_unwind(Box::new(Cancelled));
    }
}
