//! What one caller, and all of them together, may ask of a server. `docs/limits.md` lists the same set.
//!
//! The layer holds calls to the rate and to their turn. Sizes are checked where the thing is read.

mod body;
mod connection;
mod layer;
mod pool;
mod share;

use std::{num::NonZeroU32, time::Duration};

pub(super) use layer::Gate;
pub(super) use share::{IngestMemory, Share};

use crate::input;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of one gRPC message, after decompression.
    pub message_bytes: usize,
    pub input: input::Limits,
    /// Of a snapshot's trimmed objects, which are held in memory until it is stored.
    pub snapshot_bytes: usize,
    /// What all ingests in progress hold together.
    pub ingest_bytes: usize,
    /// Over all the workloads of a request.
    pub replicas: usize,
    pub page_size: u32,
    /// For each token. As many may come at once.
    pub requests_per_second: NonZeroU32,
    pub concurrent_calls: usize,
    pub concurrent_ingests: usize,
    pub watches: usize,
    /// Calls that wait for a turn. As many ingests may.
    pub queued_calls: usize,
    pub queue_time: Duration,
    /// For which an ingest may send nothing, or a connection have no call.
    pub idle_time: Duration,
    /// For which a request that is one message may stop arriving. It holds a turn meanwhile.
    pub stall_time: Duration,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        message_bytes: 16 << 20,
        input: input::Limits::DEFAULT,
        snapshot_bytes: 1 << 30,
        ingest_bytes: 2 << 30,
        replicas: 150_000,
        page_size: 1000,
        requests_per_second: NonZeroU32::new(10_000).unwrap(),
        concurrent_calls: 32,
        concurrent_ingests: 16,
        watches: 256,
        queued_calls: 256,
        queue_time: Duration::from_secs(5),
        // kubectl prints nothing until it has listed a whole cluster, and may be piped to `podberth ingest`.
        idle_time: Duration::from_mins(5),
        stall_time: Duration::from_secs(15),
    };
}

/// The limits that a refusal can name and a flag can change. The flag is `--max-` and the name.
const ADJUSTABLE: [&str; 15] = [
    "message_bytes",
    "document_bytes",
    "parsed_bytes",
    "alias_bytes",
    "nesting",
    "workloads",
    "snapshot_bytes",
    "ingest_bytes",
    "replicas",
    "requests_per_second",
    "concurrent_calls",
    "concurrent_ingests",
    "watches",
    "idle_time",
    "stall_time",
];

/// As a refusal names it: `the limit of 16 MiB (a server's --max-message-bytes)`.
pub(super) fn describe(limit: &str, maximum: usize, unit: &str) -> String {
    let flag = ADJUSTABLE.contains(&limit).then(|| format!(" (a server's --max-{})", limit.replace('_', "-")));
    format!("the limit of {}{}", input::amount(maximum, unit), flag.unwrap_or_default())
}
