//! Changes to node groups, and the losses that reach every group.

use std::sync::Arc;

use super::draft::{Draft, Stale, put};
use crate::{
    engine::scale_up::karpenter,
    model::{
        ARCH_LABEL, CapacityType, GroupEdit, GroupId, GroupValue, Health, INSTANCE_TYPE_LABEL, Launch, LaunchedType,
        MarkEdit, NODES, Node, NodeClaim, NodeGroup, NodePool, Operator, PoolRequirement, Provisioner, Quantity,
        Requirement, ScalingGroup, Str,
    },
};

pub(super) fn edit(draft: &mut Draft, id: &GroupId, edit: &GroupEdit) {
    let names: Vec<Str> = draft.nodes_of(id).iter().map(|node| node.name.clone()).collect();
    match edit {
        GroupEdit::Remove => {
            for name in &names {
                draft.set_node(name, None);
            }
            set(draft, id, &GroupValue::Whole(None));
            set(draft, id, &GroupValue::Memory(None));
        }
        GroupEdit::Mark(mark) => {
            for name in &names {
                draft.edit_node(name, |node| mark.apply(&mut node.labels, &mut node.taints));
            }
            if let Some(memory) = Arc::make_mut(&mut draft.objects.memories).get_mut(&id.reference()) {
                for node in &mut memory.earlier.nodes {
                    mark.apply(&mut node.labels, &mut node.taints);
                }
            }
        }
        // A DaemonSet's pod may no longer be claimed, and so land on other groups' nodes.
        GroupEdit::RemoveFargateSelector(_) => draft.invalidate(Stale::AllGroups),
        _ => {}
    }
    let Some(group) = group_mut(draft, id) else { return };
    match (edit, &mut group.origin.eksctl) {
        (GroupEdit::DropAutoscalerPolicy, Some(entry)) => Arc::make_mut(entry).autoscaler_policy = false,
        // Every instance is replaced, those that never joined too.
        (GroupEdit::SetInstanceType(_), _) => {
            group.health =
                Health { never_joined: Vec::new(), fails_to_join: false, other_instances: 0, ..group.health.clone() };
        }
        _ => {}
    }
    match &mut group.provisioner {
        Provisioner::ScalingGroup(scaling) => edit_scaling_group(scaling, edit),
        Provisioner::Karpenter { pool, claims } => {
            edit_pool(pool, edit, names.len());
            edit_claims(claims, edit);
        }
        Provisioner::Fargate(profile) => {
            if let GroupEdit::RemoveFargateSelector(selector) = edit {
                profile.selectors.retain(|own| own != selector);
            }
        }
        Provisioner::Unknown => {}
    }
}

fn group_mut<'a>(draft: &'a mut Draft, id: &GroupId) -> Option<&'a mut NodeGroup> {
    Arc::make_mut(&mut draft.objects.groups).get_mut(id).map(Arc::make_mut)
}

fn edit_scaling_group(scaling: &mut ScalingGroup, edit: &GroupEdit) {
    let size = &mut scaling.size;
    match edit {
        GroupEdit::Mark(mark) | GroupEdit::MarkNewNodes(mark) => {
            for marks in scaling.launch.marks_mut() {
                mark.apply(&mut marks.labels, &mut marks.taints);
            }
        }
        // Where the ASG was not collected, nothing shows what a tag would add to or replace.
        GroupEdit::SetTag { key, value } if scaling.tags_are_known => {
            put(&mut scaling.tags, key.clone(), &Some(value.clone()))
        }
        GroupEdit::DeleteTag { key } if scaling.tags_are_known => put(&mut scaling.tags, key.clone(), &None),
        GroupEdit::SetMinSize(min) => size.min = *min,
        GroupEdit::SetMaxSize(max) => (size.max, size.desired) = (*max, size.desired.min(*max)),
        GroupEdit::SetDesiredSize(desired) => (size.desired, size.max) = (*desired, size.max.max(*desired)),
        GroupEdit::SetInstanceType(name) => {
            scaling.launch.types = vec![LaunchedType { name: name.clone(), config: None }];
            scaling.launch.requirements = None;
            scaling.launching.clear();
        }
        GroupEdit::ResumeLaunch => scaling.suspended_processes.retain(|process| process != "Launch"),
        _ => {}
    }
}

/// `nodes` is how many the pool has.
pub fn edit_pool(pool: &mut NodePool, edit: &GroupEdit, nodes: usize) {
    match edit {
        GroupEdit::Mark(mark) => {
            mark.apply(&mut pool.labels, &mut pool.taints);
            // A requirement on the key would go on giving nodes its values.
            if let MarkEdit::SetLabel { key, .. } | MarkEdit::RemoveLabel(key) = mark {
                pool.requirements.retain(|own| own.requirement.key != *key);
            }
        }
        GroupEdit::MarkNewNodes(mark) => mark.apply(&mut pool.labels, &mut pool.taints),
        GroupEdit::SetPoolLimit { resource, quantity } => put(&mut pool.limits, resource.clone(), &Some(*quantity)),
        GroupEdit::RemovePoolLimit { resource } => put(&mut pool.limits, resource.clone(), &None),
        GroupEdit::SetMaxSize(max) => {
            pool.limits.insert(NODES.into(), Quantity::from_units((*max).into()));
            pool.used.entry(NODES.into()).or_insert(Quantity::from_units(nodes as i64));
        }
        GroupEdit::WidenPool { key, values } => {
            for PoolRequirement { requirement, .. } in &mut pool.requirements {
                if requirement.key == *key && requirement.operator == Operator::In {
                    requirement.values.extend(values.iter().cloned());
                }
            }
        }
        GroupEdit::SetArchitecture(name) => {
            pool.requirements.retain(|own| own.requirement.key != ARCH_LABEL);
            pool.requirements
                .push(PoolRequirement { requirement: Requirement::equals(ARCH_LABEL, name.clone()), min_values: None });
        }
        GroupEdit::SetInstanceType(name) => {
            let others = pool.requirements.iter().filter(|own| !karpenter::is_type_key(pool, &own.requirement.key));
            let only = PoolRequirement {
                requirement: Requirement::equals(INSTANCE_TYPE_LABEL, name.clone()),
                min_values: None,
            };
            pool.requirements = others.cloned().chain([only]).collect();
        }
        _ => {}
    }
}

fn edit_claims(claims: &mut Vec<NodeClaim>, edit: &GroupEdit) {
    match edit {
        GroupEdit::Mark(mark) => {
            for NodeClaim { node, .. } in claims {
                mark.apply(&mut node.labels, &mut node.taints);
            }
        }
        GroupEdit::SetArchitecture(name) => claims.retain(|claim| claim.node.label(ARCH_LABEL) == Some(name)),
        GroupEdit::SetInstanceType(name) => claims.retain(|claim| claim.node.label(INSTANCE_TYPE_LABEL) == Some(name)),
        _ => {}
    }
}

pub(super) fn set(draft: &mut Draft, id: &GroupId, value: &GroupValue) {
    match value {
        GroupValue::Whole(group) => {
            return put(Arc::make_mut(&mut draft.objects_for_all_groups().groups), id.clone(), group);
        }
        GroupValue::Memory(memory) => {
            return put(Arc::make_mut(&mut draft.objects_for_all_groups().memories), id.reference(), memory);
        }
        GroupValue::FargateSelectors(_) => draft.invalidate(Stale::AllGroups),
        _ => {}
    }
    let Some(group) = group_mut(draft, id) else { return };
    match (value, &mut group.provisioner) {
        (GroupValue::Health(health), _) => group.health = health.clone(),
        (GroupValue::Zones { zones, subnets }, Provisioner::ScalingGroup(scaling)) => {
            (scaling.zones, group.subnets) = (zones.clone(), subnets.clone());
        }
        (GroupValue::SuspendedProcesses(processes), Provisioner::ScalingGroup(scaling)) => {
            scaling.suspended_processes = processes.clone();
        }
        (GroupValue::Launch(launch), Provisioner::ScalingGroup(scaling)) => {
            let replaced = std::mem::replace(&mut scaling.launch, Launch::clone(launch));
            if let Some((managed, kept)) = scaling.launch.managed.as_mut().zip(replaced.managed) {
                (managed.marks, managed.taints_without_value) = (kept.marks, kept.taints_without_value);
            }
        }
        (GroupValue::Launching(launching), Provisioner::ScalingGroup(scaling)) => scaling.launching = launching.clone(),
        (GroupValue::PoolRequirements(all), Provisioner::Karpenter { pool, .. }) => pool.requirements = all.clone(),
        (GroupValue::PoolFault(fault), Provisioner::Karpenter { pool, .. }) => pool.not_ready = fault.clone(),
        (GroupValue::PoolUsage(used), Provisioner::Karpenter { pool, .. }) => pool.used = used.clone(),
        (GroupValue::FargateSelectors(all), Provisioner::Fargate(profile)) => profile.selectors = all.clone(),
        _ => {}
    }
}

pub(super) fn lose_zone(draft: &mut Draft, zone: &Str) {
    Arc::make_mut(&mut draft.objects_for_all_groups().cloud).lost_zones.insert(zone.clone());
    let is_there = |node: &Node| node.zone() == Some(zone);
    for id in group_ids(draft) {
        remove_nodes(draft, &id, is_there);
        match group_mut(draft, &id).map(|group| &mut group.provisioner) {
            Some(Provisioner::ScalingGroup(scaling)) => scaling.launching.retain(|instance| instance.zone != *zone),
            Some(Provisioner::Karpenter { claims, .. }) => claims.retain(|claim| !is_there(&claim.node)),
            _ => {}
        }
    }
}

pub(super) fn lose_spot(draft: &mut Draft) {
    Arc::make_mut(&mut draft.objects_for_all_groups().cloud).spot_is_lost = true;
    for (id, spec) in draft.objects.groups.clone().iter() {
        let had_spot = remove_nodes(draft, id, |node| spec.is_spot(node) == Some(true));
        let left = draft.nodes_of(id).len() as i32;
        match group_mut(draft, id).map(|group| &mut group.provisioner) {
            Some(Provisioner::ScalingGroup(scaling)) => keep_on_demand(scaling, had_spot, left),
            Some(Provisioner::Karpenter { claims, .. }) => {
                claims.retain(|claim| claim.node.is_labelled_spot() != Some(true))
            }
            _ => {}
        }
    }
}

/// `left` is how many nodes the group still has.
fn keep_on_demand(scaling: &mut ScalingGroup, had_spot: bool, left: i32) {
    if scaling.launch.capacity_type == CapacityType::Unknown && had_spot {
        scaling.launch.capacity_type = CapacityType::Spot;
    }
    match scaling.launch.capacity_type {
        CapacityType::Spot => scaling.launching.clear(),
        // Only the on-demand share of any size is launched.
        CapacityType::Mixed { on_demand_base: base, on_demand_percent: percent } => {
            let share = |size: i32| {
                let above_base = (size.saturating_sub(base).max(0) as u64 * percent.clamp(0, 100) as u64).div_ceil(100);
                size.min(base).saturating_add(above_base as i32).max(left.min(size))
            };
            (scaling.size.desired, scaling.size.max) = (share(scaling.size.desired), share(scaling.size.max));
            scaling.launch.capacity_type = CapacityType::OnDemand;
        }
        CapacityType::OnDemand | CapacityType::Unknown => {}
    }
}

fn group_ids(draft: &Draft) -> Vec<GroupId> {
    draft.objects.groups.keys().cloned().collect()
}

/// Says whether there was any.
fn remove_nodes(draft: &mut Draft, id: &GroupId, is_lost: impl Fn(&Node) -> bool) -> bool {
    let lost: Vec<Str> =
        draft.nodes_of(id).into_iter().filter(|node| is_lost(node)).map(|node| node.name.clone()).collect();
    for name in &lost {
        draft.set_node(name, None);
    }
    !lost.is_empty()
}
