//! The memory that the process really has, and what the server does as it runs short.
//!
//! Limits on sizes bound each request, but not all requests together. So the resident memory is watched
//! too. While it is near the end, long work is stopped and ingests are refused, and short questions are still answered.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use nix::sys::resource::{Resource, getrlimit};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{error::Error, limits::Limit};

const INTERVAL: Duration = Duration::from_millis(20);
/// Work that ends within this time has had little time to take memory.
const SHORT_WORK: Duration = Duration::from_millis(100);
/// The allocator keeps what was freed for ten seconds. A shortage that lasts longer is caused by the cache.
const PASSING: Duration = Duration::from_secs(12);

/// While the process is short of memory, how much it has in all.
static SHORTAGE: LazyLock<watch::Sender<Option<usize>>> = LazyLock::new(|| watch::Sender::new(None));
static IS_HALF_FULL: AtomicBool = AtomicBool::new(false);

/// The least of the machine's memory, the limit of the process's control group, and its own resource limits.
pub fn available() -> usize {
    let seen = MemoryProbe::new().into_iter().flat_map(|mut probe| {
        probe.system.refresh_memory();
        let group = probe.process().and_then(|process| process.cgroup_limits()).map(|limits| limits.total_memory);
        group.into_iter().chain([probe.system.total_memory()])
    });
    let own = [Resource::RLIMIT_DATA, Resource::RLIMIT_AS].into_iter().filter_map(|it| Some(getrlimit(it).ok()?.0));
    let least = own.chain(seen).filter(|bytes| *bytes > 0).min();
    // In whole MiB, as a refusal names it.
    least.and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX) >> 20 << 20
}

struct MemoryProbe {
    system: System,
    pid: Pid,
}

impl MemoryProbe {
    /// `None` on a system that does not tell.
    fn new() -> Option<Self> {
        Some(Self { system: System::new().ok()?, pid: Pid::from_u32(std::process::id()) })
    }

    fn process(&mut self) -> Option<&sysinfo::Process> {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[self.pid]), false, memory);
        self.system.process(self.pid)
    }
}

/// Starts watching, on a thread of its own, which busy workers cannot hold up. `memory` is what the process has.
pub(super) fn watch(memory: usize) {
    // The rest is for work that has been told to stop and has not yet, and for a private Postgres.
    let most = (memory / 10 * 7) as u64;
    std::thread::spawn(move || {
        let Some(mut probe) = MemoryProbe::new() else {
            return tracing::warn!("cannot watch the memory on this system");
        };
        loop {
            let resident = probe.process().map_or(0, |process| process.memory());
            IS_HALF_FULL.store(resident > (memory / 2) as u64, Ordering::Relaxed);
            let shortage = (resident > most).then_some(memory);
            if SHORTAGE.send_if_modified(|held| std::mem::replace(held, shortage) != shortage) && shortage.is_some() {
                tracing::warn!(resident, memory, "memory is short, so long work is refused");
            }
            std::thread::sleep(INTERVAL);
        }
    });
}

/// Whether there is memory for what only saves time.
pub(super) fn has_some_to_spare() -> bool {
    !IS_HALF_FULL.load(Ordering::Relaxed)
}

/// Waits for a shortage that does not pass by itself.
pub(super) async fn lasting_shortage() {
    loop {
        shortage().await;
        if timeout(PASSING, relief()).await.is_err() {
            return;
        }
    }
}

fn refusal(memory: usize) -> Error {
    Error::Overloaded(Limit::bytes("memory_bytes", memory))
}

async fn shortage() -> Error {
    let memory = SHORTAGE.subscribe().wait_for(Option::is_some).await.ok().and_then(|memory| *memory);
    refusal(memory.unwrap_or_default())
}

/// Waits until memory is no longer short.
pub(super) async fn relief() {
    _ = SHORTAGE.subscribe().wait_for(Option::is_none).await;
}

pub(super) fn check() -> Result<(), Error> {
    SHORTAGE.borrow().map_or(Ok(()), |memory| Err(refusal(memory)))
}

/// Drops the work if it goes on for long while memory is short.
pub(super) async fn unless_short<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let stop = async {
        sleep(SHORT_WORK).await;
        shortage().await
    };
    tokio::select! {
        biased;
        outcome = work => outcome,
        refusal = stop => Err(refusal),
    }
}
