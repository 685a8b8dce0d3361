//! NodeResourcesFit. A resource that the pod does not request is never checked, even on an overcommitted node.

use std::cmp::Reverse;

use super::{Prepared, Reason, Site, Test};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

/// A shortfall names this many of the node's largest users.
const MOST_USERS: usize = 3;

#[derive(Clone)]
pub struct Resource {
    name: Str,
    requested: i64,
    free_by_node: Vec<i64>,
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, out: &mut Prepared) {
    for (name, requested) in &pod.profile.requests {
        let mut free_by_node = cluster.nodes.allocatable(name).to_vec();
        free_by_node.resize(cluster.nodes.len(), 0);
        free_by_node.iter_mut().zip(cluster.used(name)).for_each(|(free, used)| *free = free.saturating_sub(*used));
        out.add(Resource { name: name.clone(), requested: *requested, free_by_node });
    }
}

impl Resource {
    fn free(&self, site: &Site) -> i64 {
        self.free_by_node[site.node].saturating_sub(site.shift(|pod| pod.profile.request(&self.name)))
    }

    fn allocatable(&self, site: &Site) -> i64 {
        site.cluster.nodes.allocatable(&self.name).get(site.node).copied().unwrap_or(0)
    }

    fn users(&self, site: &Site) -> Vec<(ObjectRef, i64)> {
        let mut users: Vec<(&ObjectRef, i64)> = Vec::new();
        for pod in site.pods() {
            let amount = pod.profile.request(&self.name);
            match users.iter_mut().find(|(workload, _)| **workload == *pod.workload) {
                Some((_, sum)) => *sum = sum.saturating_add(amount),
                None if amount > 0 => users.push((&pod.workload, amount)),
                None => {}
            }
        }
        users.sort_by_key(|(workload, amount)| (Reverse(*amount), *workload));
        users.into_iter().take(MOST_USERS).map(|(workload, amount)| (workload.clone(), amount)).collect()
    }
}

impl Test for Resource {
    fn blocks(&self, site: &Site) -> bool {
        self.requested > self.free(site)
    }

    fn reason(&self, site: &Site) -> Reason {
        Reason::Insufficient { resource: self.name.clone(), even_when_empty: self.requested > self.allocatable(site) }
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let allocatable = self.allocatable(site);
        let used = allocatable.saturating_sub(self.free(site));
        let users = self.users(site);
        Cause::Resource(Shortfall { resource: self.name.clone(), requested: self.requested, allocatable, used, users })
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if let Some(node) = pod.node {
            let free = &mut self.free_by_node[node];
            *free = free.saturating_sub(i64::from(change) * pod.profile.request(&self.name));
        }
    }

    fn nearness(&self, node: NodeId) -> i64 {
        self.free_by_node[node]
    }

    fn blocked(&self, _: &Cluster) -> NodeSet {
        NodeSet::from_fn(self.free_by_node.len(), |node| self.requested > self.free_by_node[node])
    }
}
