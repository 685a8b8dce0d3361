//! What the changes do to one group: which of its nodes go, and what it can launch afterwards.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    changed::Draft,
    names::{GroupPlan, Plan, zone_of},
};
use crate::{
    engine::{
        future::{Market, karpenter},
        groups::Group,
        index::NodeId,
    },
    model::*,
};

/// No ASG is taken to launch more than this at once, whatever its desired size says.
const MOST_LAUNCHES: usize = 5000;
const NO_SPOT: &str = "all spot capacity is lost";

pub fn apply(draft: &mut Draft, group: &Group, own: &GroupPlan, plan: &Plan) {
    if own.is_removed {
        return remove(draft, group);
    }
    // Karpenter removes no node for being over a limit.
    if let Some(size) = own.size.into_iter().chain(own.max_size.filter(|_| group.pool.is_none())).min() {
        shed(draft, group, size as usize);
    }
    let mut replaced = Vec::new();
    if let Some(new) = &own.instance_type {
        for node in draft.nodes_of(group) {
            replaced.extend(zone_of(draft.before.nodes.get(node)).cloned());
            draft.vacate(node);
        }
        draft.assume(format!("The nodes of {} are replaced, and the pods' images run on {new}.", group.id.name));
    }
    let is_touched = own.size.or(own.max_size).is_some() || own.instance_type.is_some();
    let loses_zone = group.outlook.blueprint.zones.iter().any(|zone| plan.lost_zones.contains(zone));
    let loses_spot = plan.loses_spot && group.outlook.blueprint.market != Market::OnDemand;
    if let Some(pool) = &group.pool {
        change_pool(draft, group, pool, own, plan);
    } else if group.id.kind == GroupKind::FargateProfile {
        change_profile(draft, &group.id.name, plan);
    } else if is_touched || loses_zone || loses_spot || draft.nodes_of(group).len() < group.nodes.len() {
        change_asg(draft, group, own, plan, replaced);
    }
}

fn remove(draft: &mut Draft, group: &Group) {
    draft.nodes_of(group).into_iter().for_each(|node| draft.vacate(node));
    let (objects, name) = (&mut draft.objects, &group.id.name);
    Arc::make_mut(&mut objects.memories).remove(&group.reference());
    let aws = Arc::make_mut(&mut objects.aws);
    let of_node_group = group.node_group.iter().flat_map(|it| &it.auto_scaling_groups);
    group.asg.iter().map(|asg| &asg.name).chain(of_node_group).for_each(|asg| _ = aws.auto_scaling_groups.remove(asg));
    aws.declared_groups.retain(|it| group.declared.as_ref().is_none_or(|own| own.name != it.name));
    match group.id.kind {
        GroupKind::NodeGroup => drop(aws.node_groups.remove(name)),
        GroupKind::FargateProfile => drop(aws.fargate_profiles.remove(name)),
        GroupKind::NodePool => {
            let scalers = Arc::make_mut(&mut objects.scalers);
            scalers.node_pools.remove(name);
            scalers.node_claims.retain(|claim| claim.pool != *name);
        }
        _ => {}
    }
}

/// As an ASG does by default: from the zone that has the most, the oldest first.
fn shed(draft: &mut Draft, group: &Group, size: usize) {
    let (nodes, left) = (&draft.before.nodes, draft.nodes_of(group));
    let mut by_zone: BTreeMap<Option<&Str>, Vec<NodeId>> = BTreeMap::new();
    left.iter().for_each(|node| by_zone.entry(zone_of(nodes.get(*node))).or_default().push(*node));
    by_zone.values_mut().for_each(|own| own.sort_by_key(|node| Reverse((nodes.get(*node).created, *node))));
    let going: Vec<NodeId> =
        (size..left.len()).filter_map(|_| by_zone.values_mut().max_by_key(|own| own.len())?.pop()).collect();
    if size > 0 && !going.is_empty() {
        let names = words::list(going.iter().map(|node| &nodes.get(*node).name));
        draft.assume(format!("{} loses its oldest nodes, keeping its zones level: {names}.", group.id.name));
    }
    going.into_iter().for_each(|node| draft.vacate(node));
}

/// The group's ASG, to be changed. One that was only implied by its node group is written down first.
pub fn own_asg<'a>(draft: &'a mut Draft, group: &Group) -> Option<&'a mut AutoScalingGroup> {
    let (asg, before) = (group.asg.as_ref()?, draft.before);
    let aws = Arc::make_mut(&mut draft.objects.aws);
    if !group.exists {
        let declared = aws.declared_groups.iter_mut().find(|it| it.name == group.id.name)?;
        return Some(Arc::make_mut(&mut Arc::make_mut(declared).auto_scaling_group));
    }
    let member = |id: NodeId| {
        let node = before.nodes.get(id);
        let (instance_id, zone) =
            (node.instance_id().unwrap_or_default().into(), zone_of(node).cloned().unwrap_or_default());
        Member { instance_id, zone, lifecycle_state: "InService".into(), ..Member::default() }
    };
    let implied =
        || Arc::new(AutoScalingGroup { members: group.nodes.iter().map(member).collect(), ..(**asg).clone() });
    Some(Arc::make_mut(aws.auto_scaling_groups.entry(asg.name.clone()).or_insert_with(implied)))
}

/// `replaced` holds the zone of each node that is to come back as another instance type.
fn change_asg(draft: &mut Draft, group: &Group, own: &GroupPlan, plan: &Plan, replaced: Vec<Str>) {
    let (before, blueprint) = (draft.before, &group.outlook.blueprint);
    let left = draft.nodes_of(group);
    let is_gone = |node: &NodeId| !draft.nodes.contains_key(node);
    let gone: Vec<&str> =
        group.nodes.iter().filter(is_gone).filter_map(|node| before.nodes.get(node).instance_id()).collect();
    let Some(asg) = own_asg(draft, group) else { return };
    asg.members.retain(|it| !gone.contains(&it.instance_id.as_str()) && !plan.lost_zones.contains(&it.zone));
    asg.max_size = own.max_size.unwrap_or(asg.max_size.max(own.size.unwrap_or(0)));
    asg.desired = own.size.unwrap_or(asg.desired).min(asg.max_size);
    if let Some(instance_type) = own.instance_type.clone() {
        (asg.overrides, asg.members) = (vec![TypeOverride { instance_type, ..TypeOverride::default() }], Vec::new());
    }

    let zones: Vec<Str> = blueprint.zones.iter().filter(|zone| !plan.lost_zones.contains(*zone)).cloned().collect();
    let mut failure = (zones.is_empty() && !blueprint.zones.is_empty()).then(|| lost(&blueprint.zones));
    if !zones.is_empty() {
        asg.zones = zones.clone();
        asg.subnets
            .retain(|id| before.objects.aws.subnets.get(id).is_none_or(|it| !plan.lost_zones.contains(&it.zone)));
    }
    match (blueprint.market, asg.distribution) {
        _ if !plan.loses_spot => {}
        (Market::OnDemand, _) => {}
        (Market::Mixed, Some(Distribution { on_demand_base: base, on_demand_percent: percent })) => {
            // Only the on-demand share of any size is launched.
            let above =
                |size: i32| (size.saturating_sub(base).max(0) as u64 * percent.clamp(0, 100) as u64).div_ceil(100);
            let share = |size: i32| size.min(base).saturating_add(above(size) as i32).max(left.len() as i32);
            (asg.desired, asg.max_size) = (share(asg.desired), share(asg.max_size));
            asg.distribution = Some(Distribution { on_demand_base: base, on_demand_percent: 100 });
        }
        _ => failure = Some(NO_SPOT.into()),
    }

    let stops_launches = |gate: &Gate| {
        use Gate::*;
        matches!(gate, Deleting | LaunchSuspended | LaunchFailing { .. } | NeverJoined { .. } | SubnetsExhausted { .. })
    };
    let was_launching = !group.outlook.gates.iter().any(stops_launches);
    let has_ids = left.iter().all(|node| before.nodes.get(*node).instance_id().is_some());
    if failure.is_some() {
        asg.members.retain(|member| member.lifecycle_state == "InService");
    } else if was_launching && has_ids && group.exists && !asg.weighted {
        let size = |name: &&Str| before.objects.aws.instance_types.get(*name).map(|it| (it.vcpus, it.memory_mib));
        let smallest = blueprint.types.iter().map(|(name, _)| name).min_by_key(size);
        fill(asg, own.instance_type.as_ref().or(smallest), &zones, replaced);
    }
    let name = asg.name.clone();
    let activities = &mut Arc::make_mut(&mut draft.objects.aws).failed_activities;
    // With its newer instances gone, an old failure would look like the latest news.
    activities.retain(|it| it.group != name || !was_launching);
    activities.extend(failure.map(|message| ScalingActivity { group: name, started: Some(Timestamp::MAX), message }));
    if own.size.is_some() || own.instance_type.is_some() {
        draft.awaited.push(group.id.clone());
    }
}

/// Launches instances up to the desired size: in these zones first, and then wherever there are fewest.
fn fill(asg: &mut AutoScalingGroup, instance_type: Option<&Str>, zones: &[Str], first: Vec<Str>) {
    let is_counted = |it: &&Member| it.lifecycle_state == "InService" || it.lifecycle_state.starts_with("Pending");
    let missing = (asg.desired.max(0) as usize).saturating_sub(asg.members.iter().filter(is_counted).count());
    let in_zone = |zone: &Str| (zone.clone(), asg.members.iter().filter(|it| it.zone == *zone).count());
    let mut counts: BTreeMap<Str, usize> = zones.iter().map(in_zone).collect();
    let mut first = first.into_iter();
    for number in 0..missing.min(MOST_LAUNCHES) {
        let emptiest = || counts.iter().min_by_key(|(_, count)| **count).map(|(zone, _)| zone.clone());
        let zone = first.next().or_else(emptiest).unwrap_or_default();
        *counts.entry(zone.clone()).or_default() += 1;
        asg.members.push(Member {
            instance_id: format!("new {number} of {}", asg.name).into(),
            instance_type: instance_type.cloned().unwrap_or_default(),
            zone,
            lifecycle_state: "Pending".into(),
            launched_from: Str::default(),
        });
    }
}

fn lost(zones: &[Str]) -> Str {
    format!("{} {} lost", words::list(zones), if zones.len() == 1 { "is" } else { "are" }).into()
}

fn change_pool(draft: &mut Draft, group: &Group, before: &NodePool, own: &GroupPlan, plan: &Plan) {
    let mut pool = before.clone();
    if let Some(marked) = draft.objects.scalers.node_pools.get(&group.id.name) {
        pool = (**marked).clone();
    }
    for node in group.nodes.iter().filter(|node| !draft.nodes.contains_key(node)).map(|id| draft.before.nodes.get(id)) {
        for (name, used) in &mut pool.used {
            let one = (name == "nodes").then(|| Quantity::from_units(1));
            let freed = one.or(node.capacity.get(name).or(node.allocatable.get(name)).copied()).unwrap_or_default();
            *used = (*used - freed).max(Quantity::default());
        }
    }
    if let Some(size) = own.max_size {
        pool.limits.insert("nodes".into(), Quantity::from_units(size.into()));
        pool.used.entry("nodes".into()).or_insert(Quantity::from_units(draft.nodes_of(group).len() as i64));
    }
    let mut added = Vec::new();
    if let Some(name) = &own.instance_type {
        pool.requirements.retain(|it| !karpenter::is_type_key(before, &it.requirement.key));
        added.push(Requirement::equals(INSTANCE_TYPE_LABEL, name.clone()));
    }
    let zones: Vec<Str> = plan.lost_zones.iter().cloned().collect();
    let markets: Vec<Str> = plan.loses_spot.then(|| "spot".into()).into_iter().collect();
    for (key, values) in [(ZONE_LABEL, zones), (KARPENTER_CAPACITY_LABEL, markets)] {
        if values.is_empty() {
            continue;
        }
        let possible = karpenter::possible_values(draft.before, group, key);
        if !possible.is_empty() && possible.iter().all(|value| values.contains(value)) {
            pool.not_ready = Some(if key == ZONE_LABEL { lost(&possible) } else { NO_SPOT.into() });
        } else {
            added.push(Requirement { key: key.into(), operator: Operator::NotIn, values });
        }
    }
    let scalers = Arc::make_mut(&mut draft.objects.scalers);
    let may_come =
        |claim: &NodeClaim| pool.not_ready.is_none() && added.iter().all(|it| it.matches(&claim.node.labels));
    scalers.node_claims.retain(|claim| claim.pool != group.id.name || may_come(claim));
    pool.requirements.extend(added.into_iter().map(|requirement| PoolRequirement { requirement, min_values: None }));
    scalers.node_pools.insert(group.id.name.clone(), Arc::new(pool));
}

fn change_profile(draft: &mut Draft, name: &Str, plan: &Plan) {
    let Inventory { fargate_profiles, subnets, .. } = Arc::make_mut(&mut draft.objects.aws);
    let Some(profile) = fargate_profiles.get_mut(name).map(Arc::make_mut) else { return };
    let is_lost = |id: &Str| subnets.get(id).is_some_and(|subnet| plan.lost_zones.contains(&subnet.zone));
    if !profile.subnets.iter().all(is_lost) {
        profile.subnets.retain(|id| !is_lost(id));
    } else if !profile.subnets.is_empty() {
        subnets
            .iter_mut()
            .filter(|(id, _)| profile.subnets.contains(id))
            .for_each(|(_, it)| it.free_addresses = Some(0));
        draft.assume(format!("The subnets of the Fargate profile {name} are all lost, so they have no free address."));
    }
}
