//! kube-scheduler's rules over an index of one snapshot. Nothing here does I/O or reads a clock.

use crate::model::{Snapshot, SnapshotInfo};

/// One snapshot, indexed.
#[derive(Clone)]
pub struct Cluster {
    snapshot: Snapshot,
}

impl Cluster {
    pub fn new(snapshot: Snapshot) -> Self {
        Self { snapshot }
    }

    pub fn info(&self) -> &SnapshotInfo {
        &self.snapshot.info
    }
}
