//! From changes as a person wrote them to the groups, zones and nodes that they mean. A name that means nothing is an
//! error, since the answer would otherwise be that nothing breaks.

use std::collections::{BTreeMap, BTreeSet};

use super::{WhatIfError, marks};
use crate::{
    engine::{Cluster, future::karpenter, groups::Group, index::NodeSet},
    model::*,
};

/// An error lists this many of the names that exist.
const MOST_LISTED: usize = 12;

/// All the changes together.
#[derive(Default)]
pub struct Plan {
    pub groups: BTreeMap<GroupId, GroupPlan>,
    pub drained: NodeSet,
    pub lost_zones: BTreeSet<Str>,
    pub loses_spot: bool,
}

#[derive(Default)]
pub struct GroupPlan {
    pub is_removed: bool,
    pub size: Option<i32>,
    pub max_size: Option<i32>,
    pub instance_type: Option<Str>,
    /// Changes to labels and taints, in order.
    pub marks: Vec<GroupEdit>,
}

pub fn resolve(cluster: &Cluster, suppositions: &[Supposition]) -> Result<Plan, WhatIfError> {
    let mut plan = Plan::default();
    for supposition in suppositions {
        match supposition {
            Supposition::LoseSpot => plan.loses_spot = true,
            Supposition::LoseZone(zone) => {
                let zones = zones(cluster);
                if !zones.contains(zone) {
                    return Err(not_found(format!("zone {zone:?}"), zone, zones));
                }
                plan.lost_zones.insert(zone.clone());
            }
            Supposition::Drain(name) => {
                let existing = cluster.existing();
                let names = || existing.iter().map(|node| cluster.node_name(node).clone()).collect();
                let node = cluster.nodes.find(name).filter(|node| existing.contains(*node));
                plan.drained.insert(node.ok_or_else(|| not_found(format!("node {name:?}"), name, names()))?);
            }
            Supposition::Group { name, edit } => {
                let group = group(cluster, name)?;
                check(cluster, group, edit)?;
                let own = plan.groups.entry(group.id.clone()).or_default();
                match edit {
                    GroupEdit::Remove => own.is_removed = true,
                    GroupEdit::Resize(size) => own.size = Some(*size),
                    GroupEdit::MaxSize(size) => own.max_size = Some(*size),
                    GroupEdit::InstanceType(name) => own.instance_type = Some(name.clone()),
                    mark => own.marks.push(mark.clone()),
                }
            }
        }
    }
    Ok(plan)
}

pub fn zone_of(node: &Node) -> Option<&Str> {
    node.labels.get(ZONE_LABEL).or_else(|| node.labels.get(BETA_ZONE_LABEL))
}

/// Those that have a node, or could get one.
fn zones(cluster: &Cluster) -> BTreeSet<Str> {
    let of_nodes = cluster.nodes.all().iter().filter_map(|node| zone_of(cluster.nodes.get(node))).cloned();
    let of_subnets = cluster.objects.aws.subnets.values().map(|subnet| subnet.zone.clone());
    let of_groups = cluster.groups.iter().flat_map(|group| {
        karpenter::possible_values(cluster, group, ZONE_LABEL).into_iter().chain(group.outlook.blueprint.zones.clone())
    });
    of_nodes.chain(of_subnets).chain(of_groups).filter(|zone| !zone.is_empty()).collect()
}

/// By its name or its ASG's, or as `Kind/name`.
fn group<'a>(cluster: &'a Cluster, name: &str) -> Result<&'a Group, WhatIfError> {
    let in_full = |group: &Group| format!("{}/{}", group.id.kind.as_str(), group.id.name);
    let is_named = |group: &&Group| {
        let (kind, own) = (group.id.kind.as_str(), &group.id.name);
        own == name || name.split_once('/').is_some_and(|(given, rest)| given.eq_ignore_ascii_case(kind) && rest == own)
    };
    let by_asg = || cluster.groups.iter().find(|group| group.asg.as_ref().is_some_and(|asg| asg.name == name));
    match cluster.groups.iter().filter(is_named).collect::<Vec<_>>().as_slice() {
        [only] => Ok(only),
        [] => by_asg().ok_or_else(|| {
            not_found(format!("group {name:?}"), name, cluster.groups.iter().map(|it| it.id.name.clone()).collect())
        }),
        several => {
            let choices = words::join(several.iter().map(|group| in_full(group)), " or ");
            Err(WhatIfError::Impossible(format!("several groups are named {name:?}; write {choices}")))
        }
    }
}

fn check(cluster: &Cluster, group: &Group, edit: &GroupEdit) -> Result<(), WhatIfError> {
    let name = &group.id.name;
    let refuse = |why: &str| Err(WhatIfError::Impossible(format!("the group {name} {why}")));
    let has_inventory = group.asg.is_some() || group.pool.is_some();
    match edit {
        GroupEdit::Remove => Ok(()),
        _ if group.id.kind == GroupKind::FargateProfile => refuse("is a Fargate profile, which can only be removed"),
        GroupEdit::Resize(_) | GroupEdit::MaxSize(_) if group.asg.as_ref().is_some_and(|asg| asg.weighted) => {
            refuse("counts its size in weights, which podberth does not model; name the nodes to drain instead")
        }
        GroupEdit::Resize(size) if group.asg.is_none() && *size as usize > group.nodes.len() => match group.pool {
            Some(_) => refuse("is a NodePool, which grows only for pods that wait"),
            None => refuse("cannot be made larger: the snapshot does not hold its ASG, so its next node is not known"),
        },
        GroupEdit::InstanceType(_) if !has_inventory => {
            refuse("cannot be given another instance type: the snapshot holds neither its ASG nor its NodePool")
        }
        GroupEdit::InstanceType(wanted) if !cluster.objects.aws.instance_types.contains_key(wanted) => {
            let what = format!("instance type {wanted:?} in the snapshot");
            Err(not_found(what, wanted, cluster.objects.aws.instance_types.keys().cloned().collect()))
        }
        GroupEdit::Unlabel(key) => {
            let keys: BTreeSet<Str> =
                all_marks(cluster, group).flat_map(|(labels, _)| labels.keys().cloned()).collect();
            if keys.contains(key) { Ok(()) } else { Err(not_found(format!("label {key:?} on {name}"), key, keys)) }
        }
        GroupEdit::Untaint { key, effect } => {
            let taints: BTreeSet<&Taint> = all_marks(cluster, group).flat_map(|(_, taints)| taints).collect();
            if taints.iter().any(|taint| marks::is_named(taint, key, effect.as_ref())) {
                return Ok(());
            }
            let written = effect.as_ref().map_or(key.to_string(), |effect| format!("{key}:{effect}"));
            let known = taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect).into()).collect();
            Err(not_found(format!("taint {written:?} on {name}"), &written, known))
        }
        _ => Ok(()),
    }
}

/// The labels and taints of each node that the group has, or would launch.
fn all_marks<'a>(cluster: &'a Cluster, group: &'a Group) -> impl Iterator<Item = (&'a Labels, &'a Vec<Taint>)> {
    let live = group.nodes.iter().map(|node| cluster.nodes.get(node));
    let next = group.outlook.real.iter().chain(&group.outlook.synthetic).map(|template| &template.node);
    let of_pool = group.pool.iter().map(|pool| (&pool.labels, &pool.taints));
    live.chain(next).map(|node| (&node.labels, &node.taints)).chain(of_pool)
}

fn not_found(what: String, written: &str, known: BTreeSet<Str>) -> WhatIfError {
    let names = || known.iter().map(Str::as_str);
    // A node is often named without its domain.
    let longer = names().filter(|name| name.strip_prefix(written).is_some_and(|rest| rest.starts_with('.')));
    let similar: Vec<String> = longer.chain(words::similar(written, names())).take(3).map(String::from).collect();
    let listed = words::join(names().take(MOST_LISTED), ", ");
    let hint = match known.len() {
        _ if !similar.is_empty() => format!("; did you mean {}?", words::join(&similar, " or ")),
        0 => "; there is none at all".into(),
        1..=MOST_LISTED => format!("; choose from {listed}"),
        count => format!("; choose from {listed} and {} more", count - MOST_LISTED),
    };
    WhatIfError::NotFound { what, similar, hint }
}
