//! The later of two snapshots, while changes are undone in it.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    engine::{Cluster, groups::Group, index::NodeId},
    model::*,
};

pub struct Undone {
    after: Cluster,
    pub info: SnapshotInfo,
    pub objects: Objects,
    pub unreadable: Vec<Unreadable>,
    pub nodes: BTreeMap<Str, Node>,
    /// Only the workloads whose pods have been touched.
    pods_by_workload: BTreeMap<ObjectRef, Vec<Pod>>,
}

impl Undone {
    pub fn new(after: &Cluster) -> Self {
        let node = |id| (after.node_name(id).clone(), Node::clone(after.nodes.get(id)));
        Self {
            after: after.clone(),
            info: after.info().clone(),
            objects: after.objects.clone(),
            unreadable: after.unreadable.to_vec(),
            nodes: after.existing().iter().map(node).collect(),
            pods_by_workload: BTreeMap::new(),
        }
    }

    pub fn replace_with(&mut self, whole: &Cluster) {
        *self = Self::new(whole);
    }

    pub fn pods(&mut self, workload: &ObjectRef) -> &mut Vec<Pod> {
        let stored = || self.after.pods_of(workload).map(|entry| entry.pod.clone()).collect();
        self.pods_by_workload.entry(workload.clone()).or_insert_with(stored)
    }

    pub fn aws(&mut self) -> &mut Inventory {
        Arc::make_mut(&mut self.objects.aws)
    }

    pub fn scalers(&mut self) -> &mut Scalers {
        Arc::make_mut(&mut self.objects.scalers)
    }

    pub fn workloads(&mut self) -> &mut BTreeMap<ObjectRef, Arc<Workload>> {
        Arc::make_mut(&mut self.objects.workloads)
    }

    pub fn asg(&mut self, group: &Group) -> Option<&mut AutoScalingGroup> {
        self.aws().auto_scaling_groups.get_mut(&group.asg.as_ref()?.name).map(Arc::make_mut)
    }

    pub fn node_group(&mut self, group: &Group) -> Option<&mut NodeGroup> {
        self.aws().node_groups.get_mut(&group.node_group.as_ref()?.name).map(Arc::make_mut)
    }

    pub fn pool(&mut self, group: &Group) -> Option<&mut NodePool> {
        self.scalers().node_pools.get_mut(&group.pool.as_ref()?.meta.name).map(Arc::make_mut)
    }

    /// Puts a node of the earlier snapshot back as it was, in its ASG, and with the pods that it had: an empty one
    /// would give room that there never was.
    pub fn restore_node(&mut self, before: &Cluster, id: NodeId) {
        let node = before.nodes.get(id);
        self.nodes.insert(node.name.clone(), Node::clone(node));
        if let Some(csi) = before.nodes.csi(id) {
            Arc::make_mut(&mut self.objects.csi_nodes).insert(node.name.clone(), csi.clone());
        }
        if let (Some(instance), Some(group)) = (node.instance_id(), before.groups.of(id)) {
            let is_own = |member: &&Member| member.instance_id == instance;
            let member = group.asg.iter().flat_map(|asg| &asg.members).find(is_own);
            if let Some(asg) = self.asg(group).filter(|asg| !asg.members.iter().any(|it| is_own(&it))) {
                asg.members.extend(member.cloned());
            }
            if let Some(known) = before.objects.aws.instances.get(instance) {
                Arc::make_mut(&mut self.aws().instances).insert(instance.into(), known.clone());
            }
        }
        for entry in before.pods_on(id) {
            let pods = self.pods(&entry.workload);
            match pods.iter_mut().find(|pod| pod.name == entry.pod.name) {
                Some(pod) if pod.node.is_empty() || pod.node == node.name => *pod = entry.pod.clone(),
                Some(_) => {}
                None => pods.push(entry.pod.clone()),
            }
        }
    }

    pub fn finish(self) -> Cluster {
        let Self { after, info, objects, unreadable, nodes, pods_by_workload } = self;
        let untouched = after.pod_owners().filter(|owner| !pods_by_workload.contains_key(owner));
        let mut pods: Vec<Pod> = untouched.flat_map(|owner| after.pods_of(owner)).map(|it| it.pod.clone()).collect();
        pods.extend(pods_by_workload.into_values().flatten());
        pods.sort_by(|a, b| (&a.shape.namespace, &a.name).cmp(&(&b.shape.namespace, &b.name)));
        Cluster::new(Snapshot { info, nodes: nodes.into_values().collect(), pods, objects, unreadable })
    }
}
