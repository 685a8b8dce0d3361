//! Questions about the past. What is recorded of a snapshot is written after its ingest, so a call first waits for that.

pub mod diff;
pub mod findings;
mod incidents;
pub mod snapshots;
pub mod trend;
pub mod why;
