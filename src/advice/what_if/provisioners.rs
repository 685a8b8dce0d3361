//! What ASGs and Karpenter do once the changes are made: they end nodes, launch others, and count what is in use.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    advice::plans::MOST_LAUNCHES,
    engine::{change::Draft, index::GroupEntry},
    model::{
        ARCH_LABEL, Change, Cloud, GroupEdit, GroupValue, GrowthGate, Launching, NODES, Node, NodeEdit, NodePool,
        ObjectRef, Provisioner, Quantity, ResourceList, ScalingGroup, Str, words,
    },
};

/// `edits` are those that were made to the group. Gives what is assumed.
pub fn react(draft: &mut Draft, group: &GroupEntry, edits: &[&GroupEdit]) -> Vec<String> {
    let mut assumptions = Vec::new();
    // Karpenter removes no node for being over a limit.
    let desired =
        edits.iter().rev().find_map(|edit| if let GroupEdit::SetDesiredSize(size) = edit { Some(*size) } else { None });
    let max =
        edits.iter().rev().find_map(|edit| if let GroupEdit::SetMaxSize(size) = edit { Some(*size) } else { None });
    if let Some(size) = desired.into_iter().chain(max.filter(|_| group.pool().is_none())).min() {
        let going = surplus(&draft.nodes_of(&group.id), size as usize);
        if size > 0 && !going.is_empty() {
            assumptions.push(format!(
                "{} loses its oldest nodes, keeping its zones level: {}.",
                group.id.name,
                words::list(&going)
            ));
        }
        remove(draft, going);
    }

    let mut zones_to_refill = Vec::new();
    if let Some(new) =
        edits.iter().rev().find_map(|edit| if let GroupEdit::SetInstanceType(name) = edit { Some(name) } else { None })
    {
        let nodes = draft.nodes_of(&group.id);
        zones_to_refill.extend(nodes.iter().filter_map(|node| node.zone().cloned()));
        let names = nodes.iter().map(|node| node.name.clone()).collect();
        remove(draft, names);
        assumptions.push(format!("The nodes of {} are replaced, and the pods' images run on {new}.", group.id.name));
    }

    if let Some(new) =
        edits.iter().rev().find_map(|edit| if let GroupEdit::SetArchitecture(name) = edit { Some(name) } else { None })
    {
        let others = draft.nodes_of(&group.id).into_iter().filter(|node| node.label(ARCH_LABEL) != Some(new));
        let names = others.map(|node| node.name.clone()).collect();
        remove(draft, names);
        assumptions.push(format!("The nodes of {} are replaced, and the pods' images run on {new}.", group.id.name));
    }

    let Some(changed) = draft.objects.groups.get(&group.id).cloned() else { return assumptions };
    let left = draft.nodes_of(&group.id).len();
    let is_disturbed = left < group.nodes.len()
        || is_resized_or_replaced(edits)
        || max.is_some()
        || group.scaling().is_some_and(|scaling| is_hit(&draft.objects.cloud, scaling));
    let value = match &changed.provisioner {
        Provisioner::ScalingGroup(scaling) if is_disturbed && can_launch(group, scaling, &draft.objects.cloud) => {
            let count = changed.unlaunched(left).min(MOST_LAUNCHES);
            Some(GroupValue::Launching(launches(draft, group, scaling, count, zones_to_refill)))
        }
        Provisioner::Karpenter { pool, .. } => Some(GroupValue::PoolUsage(usage(draft, group, pool))),
        _ => None,
    };
    if let Some(value) = value {
        draft.apply(&Change::new(&group.reference(), value));
    }
    assumptions
}

/// Whether the group's new nodes are part of the change, and so come before any pod is evicted.
pub fn is_resized_or_replaced(edits: &[&GroupEdit]) -> bool {
    edits.iter().any(|edit| matches!(edit, GroupEdit::SetDesiredSize(_) | GroupEdit::SetInstanceType(_)))
}

fn is_hit(cloud: &Cloud, scaling: &ScalingGroup) -> bool {
    scaling.zones.iter().any(|zone| cloud.lost_zones.contains(zone))
        || cloud.spot_is_lost && scaling.launch.capacity_type.includes_spot()
}

fn remove(draft: &mut Draft, names: Vec<Str>) {
    for name in names {
        draft.apply(&Change::new(&ObjectRef::node(name), NodeEdit::Remove));
    }
}

/// As an ASG picks them by default: from the zone that has the most, the oldest first.
fn surplus(nodes: &[&Node], size: usize) -> Vec<Str> {
    let mut by_zone: BTreeMap<Option<&Str>, Vec<&Node>> = BTreeMap::new();
    for node in nodes {
        by_zone.entry(node.zone()).or_default().push(node);
    }
    for own in by_zone.values_mut() {
        own.sort_by_key(|node| Reverse((node.created, &node.name)));
    }
    let going = (size..nodes.len()).filter_map(|_| by_zone.values_mut().max_by_key(|own| own.len())?.pop());
    going.map(|node| node.name.clone()).collect()
}

/// `group` is as it was, and `scaling` as it is.
fn can_launch(group: &GroupEntry, scaling: &ScalingGroup, cloud: &Cloud) -> bool {
    let stops_launches = |gate: &GrowthGate| {
        matches!(
            gate,
            GrowthGate::Deleting
                | GrowthGate::LaunchSuspended
                | GrowthGate::LaunchFailing { .. }
                | GrowthGate::NeverJoined { .. }
                | GrowthGate::SubnetsExhausted { .. }
        )
    };
    group.exists && scaling.outage(cloud).is_none() && !group.next.gates.iter().any(stops_launches)
}

/// The instances on their way with so many more of the smallest type: in these zones first, then where there are fewest.
fn launches(
    draft: &Draft,
    group: &GroupEntry,
    scaling: &ScalingGroup,
    count: usize,
    first_zones: Vec<Str>,
) -> Vec<Launching> {
    let cloud = &draft.objects.cloud;
    let size = |name: &&Str| cloud.instance_types.get(*name).map(|instance| (instance.vcpus, instance.memory_mib));
    let smallest =
        scaling.launch.types.iter().map(|launched| &launched.name).min_by_key(size).cloned().unwrap_or_default();
    let nodes = draft.nodes_of(&group.id);
    let in_zone = |zone: &Str| {
        let launching = scaling.launching.iter().filter(|instance| instance.zone == *zone).count();
        (zone.clone(), launching + nodes.iter().filter(|node| node.zone() == Some(zone)).count())
    };
    let mut counts: BTreeMap<Str, usize> =
        scaling.zones.iter().filter(|zone| !cloud.lost_zones.contains(*zone)).map(in_zone).collect();
    let (mut launching, mut first_zones) = (
        scaling.launching.clone(),
        first_zones.into_iter().filter(|it| scaling.zones.is_empty() || scaling.zones.contains(it)),
    );
    for _ in 0..count {
        let emptiest = || counts.iter().min_by_key(|(_, count)| **count).map(|(zone, _)| zone.clone());
        let zone = first_zones.next().or_else(emptiest).unwrap_or_default();
        *counts.entry(zone.clone()).or_default() += 1;
        launching.push(Launching { zone, instance_type: smallest.clone() });
    }
    launching
}

/// What the pool has in use without the nodes that are gone.
fn usage(draft: &Draft, group: &GroupEntry, pool: &NodePool) -> ResourceList {
    let mut used = pool.used.clone();
    for node in draft.base.nodes_of(group).filter(|node| draft.node(&node.name).is_none()) {
        for (resource, used) in &mut used {
            let capacity = node.capacity.get(resource).or(node.allocatable.get(resource)).copied().unwrap_or_default();
            let freed = if resource == NODES { Quantity::from_units(1) } else { capacity };
            *used = (*used - freed).max(Quantity::default());
        }
    }
    used
}
