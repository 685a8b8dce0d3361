//! The workloads that take the most of a node's resources.

use std::{
    cmp::Reverse,
    sync::{Arc, OnceLock},
};

use super::{node_set::NodeId, pod_entry::PodEntry};
use crate::model::{CPU, MEMORY, ObjectRef, PODS};

/// A shortfall names this many.
const MOST_USERS: usize = 3;
/// Nearly every answer has a node that lacks one of these, in nearly every group.
const INDEXED: [&str; 3] = [PODS, CPU, MEMORY];

/// The largest first, then by name.
pub type Users = Vec<(Arc<ObjectRef>, i64)>;

pub fn largest_users<'a>(pods: impl Iterator<Item = &'a PodEntry>, resource: &str) -> Users {
    largest(&by_workload(pods), resource)
}

fn by_workload<'a>(pods: impl Iterator<Item = &'a PodEntry>) -> Vec<&'a PodEntry> {
    let mut pods: Vec<&PodEntry> = pods.collect();
    pods.sort_by_key(|pod| &pod.workload);
    pods
}

fn largest(sorted: &[&PodEntry], resource: &str) -> Users {
    let sum = |pods: &[&PodEntry]| pods.iter().fold(0i64, |sum, pod| sum.saturating_add(pod.profile.request(resource)));
    let sums = sorted.chunk_by(|a, b| a.workload == b.workload).map(|pods| (&pods[0].workload, sum(pods)));
    let mut users: Vec<_> = sums.filter(|(_, amount)| *amount > 0).collect();
    users.sort_by_key(|(_, amount)| Reverse(*amount));
    users.iter().take(MOST_USERS).map(|(workload, amount)| (Arc::clone(workload), *amount)).collect()
}

/// By node, as the snapshot has them. Each node's are worked out when they are first asked for.
#[derive(Default)]
pub struct UserIndex(Vec<OnceLock<[Users; INDEXED.len()]>>);

impl UserIndex {
    pub fn new(nodes: usize) -> Self {
        Self(vec![OnceLock::new(); nodes])
    }

    /// `pods` are those of the node.
    pub fn get<'a>(&self, node: NodeId, resource: &str, pods: impl Iterator<Item = &'a PodEntry>) -> Option<&Users> {
        let at = INDEXED.iter().position(|name| *name == resource)?;
        let of_node = self.0.get(node)?.get_or_init(|| {
            let pods = by_workload(pods);
            INDEXED.map(|resource| largest(&pods, resource))
        });
        Some(&of_node[at])
    }
}
