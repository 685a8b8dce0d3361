//! What AWS has left for new nodes: vCPUs under the account's quotas, and addresses in subnets.
//!
//! Use is counted from below, so that a refusal is certain. A node takes one address, and each of its pods one more. The
//! VPC CNI's spare addresses are left out.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::node_set::NodeId;
use crate::model::{
    CPU, Cloud, GrowthGate, INSTANCE_TYPE_LABEL, KARPENTER_CAPACITY_LABEL, Kind, Node, NodeGroup, ObjectRef, Objects,
    Str, VcpuQuota,
};

#[derive(Clone, Default)]
pub struct Supply {
    /// By the code of a quota that the snapshot has: its limit, and what is used.
    vcpus: BTreeMap<Str, (i64, i64)>,
    /// By the id of a subnet: its zone, and how many are free.
    addresses: BTreeMap<Str, (Str, i64)>,
    pods_take_addresses: bool,
    subnet_by_node: FxHashMap<NodeId, Str>,
}

impl Supply {
    pub fn new<'a>(objects: &Objects, nodes: impl Iterator<Item = (&'a NodeGroup, &'a Node)>) -> Self {
        let Cloud { vcpu_quotas, subnets, auto_mode, has_ipv6_pods, .. } = &*objects.cloud;
        let has_vpc_cni = auto_mode.is_some()
            || objects.workloads.contains_key(&ObjectRef::new(Kind::DaemonSet, "kube-system", "aws-node"));
        let free = subnets.iter().filter_map(|(id, it)| Some((id.clone(), (it.zone.clone(), it.free_addresses?))));
        let mut supply = Self {
            vcpus: vcpu_quotas.iter().map(|(code, it)| (code.clone(), (it.limit, it.used_elsewhere))).collect(),
            addresses: free.collect(),
            pods_take_addresses: has_vpc_cni && !has_ipv6_pods && !objects.scalers.vpc_cni.custom_networking,
            subnet_by_node: FxHashMap::default(),
        };
        if !supply.vcpus.is_empty() {
            nodes.for_each(|(group, node)| supply.take_vcpus(group, node));
        }
        supply
    }

    /// Whether it counts nothing, and so refuses nothing.
    pub fn is_boundless(&self) -> bool {
        self.vcpus.is_empty() && self.addresses.is_empty()
    }

    /// Why the group could not launch this node.
    pub fn refusal(&self, group: &NodeGroup, node: &Node) -> Option<GrowthGate> {
        let of_quota = || purchase(group, node).and_then(|(code, vcpus)| self.over_quota(code, vcpus));
        (!self.is_boundless()).then(|| of_quota().or_else(|| self.out_of_addresses(group, node.zone()?))).flatten()
    }

    pub fn over_quota(&self, code: &str, needed: i64) -> Option<GrowthGate> {
        let (code, &(limit, used)) = self.vcpus.get_key_value(code)?;
        (used.saturating_add(needed) > limit).then(|| GrowthGate::VcpuQuota { code: code.clone(), limit, used, needed })
    }

    pub fn out_of_addresses(&self, group: &NodeGroup, zone: &str) -> Option<GrowthGate> {
        let (_, most) = self.roomiest(group, zone)?;
        let subnets = || self.subnets(group, zone).map(|(id, _)| id.clone()).collect();
        (most <= 0).then(|| GrowthGate::SubnetsExhausted { subnets: subnets() })
    }

    fn subnets<'a>(&'a self, group: &'a NodeGroup, zone: &'a str) -> impl Iterator<Item = (&'a Str, i64)> {
        let known = group.subnets.iter().filter_map(|id| Some((id, self.addresses.get(id)?)));
        known.filter(move |(_, (own, _))| own == zone).map(|(id, (_, free))| (id, *free))
    }

    /// `None` unless all the group's subnets are known, since any other may be in the zone too.
    fn roomiest<'a>(&'a self, group: &'a NodeGroup, zone: &'a str) -> Option<(&'a Str, i64)> {
        let are_known = group.subnets.iter().all(|id| self.addresses.contains_key(id));
        self.subnets(group, zone).filter(|_| are_known).max_by_key(|(_, free)| *free)
    }

    pub fn launch(&mut self, group: &NodeGroup, id: NodeId, node: &Node) {
        self.take_vcpus(group, node);
        if let Some(subnet) = node.zone().and_then(|zone| Some(self.roomiest(group, zone)?.0.clone())) {
            self.addresses.entry(subnet.clone()).and_modify(|(_, free)| *free -= 1);
            self.subnet_by_node.extend(self.pods_take_addresses.then_some((id, subnet)));
        }
    }

    pub fn counts_pods_on(&self, node: NodeId) -> bool {
        self.subnet_by_node.contains_key(&node)
    }

    pub fn take_addresses(&mut self, node: NodeId, pods: usize) {
        if let Some((_, free)) = self.subnet_by_node.get(&node).and_then(|subnet| self.addresses.get_mut(subnet)) {
            *free -= pods as i64;
        }
    }

    fn take_vcpus(&mut self, group: &NodeGroup, node: &Node) {
        if let Some((code, vcpus)) = purchase(group, node)
            && let Some((_, used)) = self.vcpus.get_mut(code)
        {
            *used = used.saturating_add(vcpus);
        }
    }
}

/// The code of the node's quota, and its vCPUs. A reservation is counted when it is made, and not when it is used.
fn purchase(group: &NodeGroup, node: &Node) -> Option<(&'static str, i64)> {
    let is_reserved = node.label(KARPENTER_CAPACITY_LABEL) == Some("reserved");
    let code = VcpuQuota::code_for(node.label(INSTANCE_TYPE_LABEL)?, group.is_spot(node)?).filter(|_| !is_reserved)?;
    Some((code, node.capacity.get(CPU)?.units()))
}
