//! NodeResourcesFit. A resource that the pod does not request is never checked, even on an overcommitted node.

use std::cmp::Reverse;

use super::{Prepared, Reason, Site, Test};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

#[derive(Clone)]
pub struct Resource {
    name: Str,
    requested: i64,
    stock: Stock,
}

pub fn prepare(cluster: &Cluster, pod: &PodEntry, out: &mut Prepared) {
    for (name, requested) in &pod.profile.requests {
        out.add(Resource { name: name.clone(), requested: *requested, stock: cluster.stock(name) });
    }
}

impl Resource {
    fn free(&self, site: &Site) -> i64 {
        self.stock.free(site.node).saturating_sub(site.shift(|pod| pod.profile.request(&self.name)))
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
        let even_when_empty = self.requested > self.stock.allocatable.get(site.node);
        Reason::Insufficient { resource: self.name.clone(), even_when_empty }
    }

    fn cause(&self, site: &Site, _: &NodeSet) -> Cause {
        let allocatable = self.stock.allocatable.get(site.node);
        let used = allocatable.saturating_sub(self.free(site));
        let users = self.users(site);
        Cause::Resource(Shortfall { resource: self.name.clone(), requested: self.requested, allocatable, used, users })
    }

    fn note(&mut self, pod: &PodEntry, change: i32) {
        if let Some(node) = pod.node {
            let used = self.stock.used.get_mut(node);
            *used = used.saturating_add(i64::from(change) * pod.profile.request(&self.name));
        }
    }

    fn nearest(&self, among: &NodeSet) -> Option<NodeId> {
        among.iter().min_by_key(|node| Reverse(self.stock.free(*node)))
    }

    fn blocked(&self, cluster: &Cluster) -> NodeSet {
        cluster.short_of(&self.name, self.requested, &self.stock)
    }
}
