//! Builds a cluster's index, and brings its groups up to date after a change.

use std::sync::Arc;

use super::{
    cluster::Cluster,
    index::{GroupEntry, Groups, Supply},
    scale_up,
};
use crate::model::{GroupId, GroupKind, Snapshot};

impl Cluster {
    pub fn new(snapshot: Snapshot) -> Self {
        let mut cluster = Self::without_groups(snapshot);
        cluster.regroup();
        cluster.rank_by_room();
        cluster
    }

    /// Works the groups and their next nodes out again, after a change to nodes, DaemonSets or groups.
    pub fn regroup(&mut self) {
        let existing = self.existing();
        let of_nodes = existing.iter().map(|node| (self.nodes.get(node).group.clone(), Some(node)));
        let claimants = self.fargate_pods().filter_map(|entry| entry.shape().fargate_profile());
        let of_pods = claimants.map(|profile| (GroupId::new(GroupKind::FargateProfile, profile), None));
        self.groups = Arc::new(Groups::new(&self.objects.groups, of_nodes.chain(of_pods)));
        self.shared_types = Arc::default();
        // A simulation that has launched nodes has been keeping count.
        if self.growth.is_empty() {
            let nodes = self.groups.iter().flat_map(|group| self.nodes_of(group).map(|node| (&*group.spec, node)));
            self.supply = Arc::new(Supply::new(&self.objects, nodes));
        }
        if self.groups.iter().any(|group| group.launches_instances()) {
            self.daemons = Arc::new(scale_up::daemon_pods(self));
        }
        self.regroup_only(|_| true);
    }

    /// Like [`Self::regroup`], and far quicker, after a change to these groups' settings or their nodes' marks. It must
    /// have left alone the DaemonSets, Fargate's profiles, the nodes' zones and which nodes each group has.
    pub fn regroup_only(&mut self, is_changed: impl Fn(&GroupEntry) -> bool) {
        let mut groups = Groups::clone(&self.groups);
        for group in groups.iter_mut().filter(|group| is_changed(group)) {
            if let Some(spec) = self.objects.groups.get(&group.id) {
                group.spec = spec.clone();
            }
            group.next = Arc::new(scale_up::next_node(self, group));
        }
        self.groups = Arc::new(groups);
    }
}
