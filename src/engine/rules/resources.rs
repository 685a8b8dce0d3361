//! NodeResourcesFit. A resource that the pod does not request is never checked, even on an overcommitted node.

use std::{cmp::Reverse, sync::Arc};

use super::{Prepared, Reason, Site, Test};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

/// Its columns are the cluster's own until it takes note of a pod. Either may be shorter than the list of nodes.
#[derive(Clone)]
pub struct Resource {
    name: Str,
    requested: i64,
    allocatable: Arc<Vec<i64>>,
    used: Arc<Vec<i64>>,
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, out: &mut Prepared) {
    for (name, requested) in &pod.profile.requests {
        let (allocatable, used) = (cluster.nodes.shared_allocatable(name), cluster.shared_used(name));
        out.add(Resource { name: name.clone(), requested: *requested, allocatable, used });
    }
}

fn at(column: &[i64], node: NodeId) -> i64 {
    column.get(node).copied().unwrap_or(0)
}

impl Resource {
    fn free_on(&self, node: NodeId) -> i64 {
        at(&self.allocatable, node).saturating_sub(at(&self.used, node))
    }

    fn free(&self, site: &Site) -> i64 {
        self.free_on(site.node).saturating_sub(site.shift(|pod| pod.profile.request(&self.name)))
    }

    fn users(&self, site: &Site) -> Vec<(ObjectRef, i64)> {
        let named = |users: &Users| users.iter().map(|(workload, sum)| (ObjectRef::clone(workload), *sum)).collect();
        let is_plain = site.added.is_empty() && site.removed.is_empty();
        let indexed = site.cluster.indexed_users(site.node, &self.name).filter(|_| is_plain);
        indexed.map_or_else(|| named(&largest_users(site.pods(), &self.name)), named)
    }
}

impl Test for Resource {
    fn blocks(&self, site: &Site) -> bool {
        self.requested > self.free(site)
    }

    fn reason(&self, site: &Site) -> Reason {
        let even_when_empty = self.requested > at(&self.allocatable, site.node);
        Reason::Insufficient { resource: self.name.clone(), even_when_empty }
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let allocatable = at(&self.allocatable, site.node);
        let used = allocatable.saturating_sub(self.free(site));
        let users = self.users(site);
        Cause::Resource(Shortfall { resource: self.name.clone(), requested: self.requested, allocatable, used, users })
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if let Some(node) = pod.node {
            let used = Arc::make_mut(&mut self.used);
            used.resize(used.len().max(node + 1), 0);
            used[node] = used[node].saturating_add(i64::from(change) * pod.profile.request(&self.name));
        }
    }

    fn nearest(&self, among: &NodeSet) -> Option<NodeId> {
        among.iter().min_by_key(|node| Reverse(self.free_on(*node)))
    }

    fn blocked(&self, cluster: &Cluster) -> NodeSet {
        let both = self.allocatable.len().min(self.used.len());
        let is_short = |allocatable: i64, used| self.requested > allocatable.saturating_sub(used);
        let mut blocked = NodeSet::from_columns(&self.allocatable[..both], &self.used[..both], is_short);
        let rest = (both..cluster.nodes.len()).rev();
        rest.filter(|node| self.requested > self.free_on(*node)).for_each(|node| blocked.insert(node));
        blocked
    }
}
