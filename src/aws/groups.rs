//! The inventory as node groups.

use std::{borrow::Cow, sync::Arc};

use rustc_hash::FxHashSet;

use super::{
    health,
    inventory::{AutoScalingGroup, EksFargateProfile, Inventory},
    launch,
    records::{GroupRecords, Records},
};
use crate::model::{
    FargateProfile, GroupId, GroupKind, Node, NodeGroup, Origin, Provisioner, REGION_LABEL, Scalers, ScalingGroup,
    Size, SnapshotInfo, Str, ZONE_LABEL, label_values, region_of, time_to_join,
};

/// The cluster's groups in AWS and in eksctl files. It also tells each node its group, and what EC2 says of its instance.
pub fn node_groups(
    inventory: &Inventory,
    scalers: &Scalers,
    info: &SnapshotInfo,
    nodes: &mut [Node],
) -> Vec<NodeGroup> {
    let records = Records::find(inventory, &scalers.autoscalers, nodes);
    for node in nodes.iter_mut() {
        let instance = node.instance_id().and_then(|id| inventory.instances.get(id));
        node.is_spot_instance = instance.map(|instance| instance.lifecycle == "spot");
    }
    let cluster = Surroundings {
        inventory,
        scalers,
        info,
        zones: label_values(nodes.iter(), ZONE_LABEL),
        region: label_values(nodes.iter(), REGION_LABEL).into_iter().next(),
        has_nodes: !nodes.is_empty(),
        eks_name: records.eks_name,
    };
    let mut groups = Vec::new();
    for (id, group) in &records.by_group {
        let mut own: Vec<&mut Node> = nodes.iter_mut().filter(|node| node.group == *id).collect();
        if let Some(asg) = &group.asg {
            launch::flag_outdated(inventory, asg, &mut own);
        }
        let own: Vec<&Node> = own.into_iter().map(|node| &*node).collect();
        groups.push(cluster.group(id, group, &own));
    }
    let profiles = inventory.fargate_profiles.values().filter(|profile| records.is_ours(&profile.cluster));
    groups.extend(profiles.map(|profile| cluster.profile(profile)));
    groups
}

/// The group of an inventory that describes just one, such as a plan's, whichever cluster it is of.
pub fn sole_group(inventory: &Inventory) -> Option<NodeGroup> {
    let (scalers, info) = (&Scalers::default(), &SnapshotInfo::default());
    let Some(asg) = inventory.auto_scaling_groups.values().next() else {
        return node_groups(inventory, scalers, info, &mut []).pop();
    };
    let cluster =
        Surroundings { inventory, scalers, info, zones: Vec::new(), region: None, has_nodes: false, eks_name: None };
    let records = GroupRecords { asg: Some(Cow::Borrowed(asg)), ..GroupRecords::default() };
    Some(cluster.group(&GroupId::new(GroupKind::AutoScalingGroup, asg.name.clone()), &records, &[]))
}

/// What a group's own records may leave unsaid.
struct Surroundings<'a> {
    inventory: &'a Inventory,
    scalers: &'a Scalers,
    info: &'a SnapshotInfo,
    /// Those of the cluster's nodes.
    zones: Vec<Str>,
    region: Option<Str>,
    has_nodes: bool,
    eks_name: Option<&'a str>,
}

impl Surroundings<'_> {
    fn group(&self, id: &GroupId, records: &GroupRecords, nodes: &[&Node]) -> NodeGroup {
        let mut group = NodeGroup::new(id.clone(), Provisioner::Unknown);
        group.exists = !records.is_only_declared;
        group.origin.eksctl = records.declared.map(|declared| Arc::new(declared.entry.clone()));
        let Some(asg) = records.asg.as_deref() else { return group };

        let zones = self.zones_of(asg, nodes);
        let arns = records.managed.map(|managed| &managed.arn).into_iter().chain([&asg.arn]);
        let origin = self.origin(arns.collect(), zones.first(), records.managed.map(|managed| &managed.cluster));
        group.origin = Origin { eksctl: group.origin.eksctl, ..origin };
        group.subnets = asg.subnets.clone();
        let patience = time_to_join(self.scalers, &asg.name, &asg.tags);
        let (health, launching) = health::of_group(self.inventory, self.info, records, asg, nodes, patience);
        group.health = health;
        let status = self.scalers.autoscaler_status.as_ref();
        group.health.autoscaler_status = status.and_then(|status| status.groups.get(&asg.name)).cloned();
        group.provisioner = Provisioner::ScalingGroup(Box::new(ScalingGroup {
            name: asg.name.clone(),
            size: Size { min: asg.min_size, desired: asg.desired, max: asg.max_size, weighted: asg.weighted },
            launch: launch::of_group(self.inventory, id, records, asg, nodes, zones.is_empty() && self.has_nodes),
            zones,
            zones_are_stated: !asg.zones.is_empty(),
            tags: asg.tags.clone(),
            tags_are_known: !records.asg_is_implied,
            suspended_processes: asg.suspended_processes.clone(),
            launching,
        }));
        group
    }

    fn profile(&self, profile: &EksFargateProfile) -> NodeGroup {
        let fargate = FargateProfile {
            is_active: matches!(profile.status.as_str(), "" | "ACTIVE"),
            created: profile.created,
            selectors: profile.selectors.clone(),
        };
        NodeGroup {
            exists: !profile.declared,
            subnets: profile.subnets.clone(),
            origin: self.origin(Vec::new(), None, Some(&profile.cluster)),
            ..NodeGroup::new(
                GroupId::new(GroupKind::FargateProfile, profile.name.clone()),
                Provisioner::Fargate(fargate),
            )
        }
    }

    /// The ASG's own, else those of its nodes, else those of any node.
    fn zones_of(&self, asg: &AutoScalingGroup, nodes: &[&Node]) -> Vec<Str> {
        let sources = [asg.zones.clone(), label_values(nodes.iter().copied(), ZONE_LABEL), self.zones.clone()];
        let mut zones = sources.into_iter().find(|zones| !zones.is_empty()).unwrap_or_default();
        let mut seen = FxHashSet::default();
        zones.retain(|zone| seen.insert(zone.clone()));
        zones
    }

    /// From the group's own ARNs, else the cluster's record, else any other group's ARN.
    fn origin(&self, arns: Vec<&Str>, zone: Option<&Str>, cluster: Option<&Str>) -> Origin {
        const REGION: usize = 3;
        const ACCOUNT: usize = 4;
        let Inventory { cluster: record, node_groups, auto_scaling_groups, .. } = self.inventory;
        let others =
            node_groups.values().map(|group| &group.arn).chain(auto_scaling_groups.values().map(|asg| &asg.arn));
        let arn_field = |field: usize, of_cluster: Option<&Str>| {
            let own = arns.iter().filter_map(|arn| arn.split(':').nth(field));
            let others = others.clone().filter_map(|arn| arn.split(':').nth(field));
            own.chain(of_cluster.map(Str::as_str)).chain(others).find(|text| !text.is_empty()).map(Str::from)
        };
        let region = arn_field(REGION, record.as_ref().map(|record| &record.region));
        let cluster = cluster.map(Str::as_str).filter(|name| !name.is_empty());
        Origin {
            account: arn_field(ACCOUNT, record.as_ref().map(|record| &record.account)).unwrap_or_default(),
            region: region.or(zone.map(|zone| region_of(zone).into())).or(self.region.clone()).unwrap_or_default(),
            cluster: cluster.or(self.eks_name).unwrap_or_default().into(),
            eksctl: None,
        }
    }
}
