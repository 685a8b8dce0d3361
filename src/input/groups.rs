//! Joins what node labels, NodePools and the AWS inventory say into the snapshot's node groups.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    aws::{self, Inventory},
    model::{
        GroupId, GroupKind, Health, NODES, Node, NodeClaim, NodeGroup, NodePool, POOL_LABELS, Pod, Provisioner,
        Quantity, ResourceList, Scalers, Snapshot, Str, UNNAMED_PROFILE, VcpuQuota, Version, add_resources,
    },
};

/// A NodeClaim gets its instance within seconds.
const TIME_TO_LAUNCH: SignedDuration = SignedDuration::from_mins(1);

/// The decoded objects that tell of groups.
#[derive(Default)]
pub struct GroupSources {
    pub aws: Inventory,
    /// By name.
    pub node_pools: BTreeMap<Str, NodePool>,
    pub node_claims: Vec<NodeClaim>,
}

impl GroupSources {
    pub(super) fn add_to(mut self, snapshot: &mut Snapshot) {
        let Snapshot { info, nodes, pods, objects, .. } = snapshot;
        let of_kubelets = || nodes.iter().filter_map(|node| Version::parse(&node.kubelet_version)).max();
        objects.version = self.aws.cluster.as_ref().and_then(|it| Version::parse(&it.version)).or_else(of_kubelets);
        if self.aws.cluster.as_ref().is_some_and(|cluster| cluster.auto_mode) {
            self.aws.cloud.auto_mode.get_or_insert_default();
        }
        name_groups_by_labels(nodes, pods);
        let of_aws = aws::node_groups(&self.aws, &objects.scalers, info, nodes);
        mark_outdated(nodes, &self.node_pools, &self.node_claims, &objects.scalers);
        for claim in self.node_claims.iter_mut().filter(|claim| claim.launch_failure.is_empty()) {
            let instance = claim.node.instance_id().and_then(|id| self.aws.instances.get(id));
            claim.launch_failure = instance.map(|it| it.failure.clone()).unwrap_or_default();
        }
        let now = info.kubernetes.as_ref().map(|half| half.taken_at);
        let pools =
            self.node_pools.into_values().map(|pool| of_pool(pool, nodes, &self.node_claims, &objects.scalers, now));
        let mut groups: BTreeMap<GroupId, Arc<NodeGroup>> =
            of_aws.into_iter().chain(pools).map(|group| (group.id.clone(), Arc::new(group))).collect();
        for Node { group: id, .. } in nodes.iter() {
            groups.entry(id.clone()).or_insert_with(|| Arc::new(NodeGroup::new(id.clone(), Provisioner::Unknown)));
        }
        count_other_instances(&mut self.aws, nodes, &self.node_claims);
        objects.groups = Arc::new(groups);
        objects.cloud = Arc::new(self.aws.cloud);
    }
}

/// Charges the quotas with the instances that are no node of the cluster, and will not become one.
fn count_other_instances(aws: &mut Inventory, nodes: &[Node], claims: &[NodeClaim]) {
    let Inventory { instances, auto_scaling_groups, cloud, .. } = aws;
    if cloud.vcpu_quotas.is_empty() {
        return;
    }
    let members = auto_scaling_groups.values().flat_map(|it| &it.members).map(|it| it.instance_id.as_str());
    let own: FxHashSet<&str> =
        nodes.iter().chain(claims.iter().map(|it| &it.node)).filter_map(Node::instance_id).chain(members).collect();
    let others = instances.iter().filter(|(id, _)| !own.contains(id.as_str())).map(|(_, it)| it);
    for it in others
        .filter(|it| matches!(it.state.as_str(), "pending" | "running") && matches!(it.lifecycle.as_str(), "" | "spot"))
    {
        let quota = VcpuQuota::code_for(&it.instance_type, it.lifecycle == "spot")
            .and_then(|code| cloud.vcpu_quotas.get_mut(code));
        if let Some((quota, size)) = quota.zip(cloud.instance_types.get(&it.instance_type)) {
            quota.used_elsewhere = quota.used_elsewhere.saturating_add(size.vcpus);
        }
    }
}

/// A Fargate node has no label for its profile, but its pod has.
fn name_groups_by_labels(nodes: &mut [Node], pods: &[Pod]) {
    let mut profile_by_node = FxHashMap::default();
    if nodes.iter().any(Node::is_fargate) {
        let active = pods.iter().rev().filter(|pod| pod.is_active());
        profile_by_node.extend(active.filter_map(|pod| Some((&pod.node, pod.shape.fargate_profile()?))));
    }
    for node in nodes {
        let labelled = POOL_LABELS.iter().find_map(|(key, kind)| {
            let name = node.label(key).filter(|name| !name.is_empty())?;
            Some(GroupId::new(*kind, name))
        });
        let profile = profile_by_node.get(&node.name).copied().unwrap_or(UNNAMED_PROFILE);
        let on_fargate = node.is_fargate().then(|| GroupId::new(GroupKind::FargateProfile, profile));
        node.group = labelled.or(on_fargate).unwrap_or_default();
    }
}

/// Marks the nodes that were launched from an AMI which their node class no longer resolves.
fn mark_outdated(nodes: &mut [Node], pools: &BTreeMap<Str, NodePool>, claims: &[NodeClaim], scalers: &Scalers) {
    let is_outdated = |claim: &&NodeClaim| {
        let class = pools.get(&claim.pool).and_then(|pool| scalers.node_class(pool));
        let images = class.map_or(&[][..], |class| &class.images);
        !claim.image.is_empty() && !images.is_empty() && images.iter().all(|image| image.id != claim.image)
    };
    let outdated: FxHashSet<&Str> = claims.iter().filter(is_outdated).map(|claim| &claim.node.provider_id).collect();
    nodes.iter_mut().for_each(|node| node.is_outdated |= outdated.contains(&node.provider_id));
}

/// What counts against the limits of a pool whose status does not say.
fn usage(pool: &Str, nodes: &[Node]) -> ResourceList {
    let (id, mut used) = (GroupId::new(GroupKind::NodePool, pool.clone()), ResourceList::new());
    for node in nodes.iter().filter(|node| node.group == id) {
        add_resources(&mut used, &node.capacity);
        add_resources(&mut used, &[(NODES.into(), Quantity::from_units(1))].into());
    }
    used
}

fn of_pool(
    mut pool: NodePool,
    nodes: &[Node],
    claims: &[NodeClaim],
    scalers: &Scalers,
    now: Option<Timestamp>,
) -> NodeGroup {
    let name = pool.meta.name.clone();
    if pool.used.is_empty() && !pool.limits.is_empty() {
        pool.used = usage(&name, nodes);
    }
    let under_way = claims.iter().filter(|claim| claim.pool == name && !claim.initialized && !claim.deleting);
    let is_unlaunched = |claim: &&NodeClaim| {
        let is_late = now.zip(claim.created).is_some_and(|(now, created)| now.duration_since(created) > TIME_TO_LAUNCH);
        claim.node.provider_id.is_empty()
            && claim.node.allocatable.is_empty()
            && (is_late || !claim.launch_failure.is_empty())
    };
    let unlaunched_claim = under_way.clone().find(is_unlaunched).map(|claim| claim.node.name.clone());
    let (claims, failed): (Vec<_>, Vec<_>) = under_way.cloned().partition(|claim| claim.launch_failure.is_empty());
    let launch_failure = failed.into_iter().next().map(|claim| claim.launch_failure);
    let class_subnets = scalers.node_class(&pool).into_iter().flat_map(|class| &class.subnets);
    NodeGroup {
        subnets: class_subnets.map(|(id, ..)| id.clone()).collect(),
        health: Health { is_deleting: pool.meta.deleting, launch_failure, unlaunched_claim, ..Health::default() },
        ..NodeGroup::new(
            GroupId::new(GroupKind::NodePool, name),
            Provisioner::Karpenter { pool: Box::new(pool), claims },
        )
    }
}
