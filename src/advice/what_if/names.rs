//! From names as a person wrote them to the groups, zones and types that they mean. A name that means nothing is an
//! error, since the answer would otherwise be that nothing breaks.

use std::collections::BTreeSet;

use crate::{
    engine::{Cluster, index::GroupEntry, scale_up::karpenter},
    model::{GroupEdit, GroupKind, Labels, MarkEdit, Str, Taint, ZONE_LABEL, words},
};

/// An error lists this many of the names that exist.
const MOST_LISTED: usize = 12;

#[derive(Clone, Debug, thiserror::Error)]
pub enum WhatIfError {
    /// `similar` holds near names, and `hint` says them, or else what there is.
    #[error("there is no {what}{hint}")]
    NotFound { what: String, similar: Vec<String>, hint: String },
    #[error("{0}")]
    Impossible(String),
}

/// Those that have a node, or could get one.
pub fn zones(cluster: &Cluster) -> BTreeSet<Str> {
    let of_nodes = cluster.nodes.all().iter().filter_map(|node| cluster.nodes.get(node).zone()).cloned();
    let of_subnets = cluster.objects.cloud.subnets.values().map(|subnet| subnet.zone.clone());
    let of_groups = cluster.groups.iter().flat_map(|group| {
        karpenter::possible_values(cluster, group, ZONE_LABEL)
            .into_iter()
            .chain(group.scaling().into_iter().flat_map(|scaling| scaling.zones.clone()))
    });
    of_nodes.chain(of_subnets).chain(of_groups).filter(|zone| !zone.is_empty()).collect()
}

/// By its name or its ASG's, or as `Kind/name`.
pub fn group<'a>(cluster: &'a Cluster, name: &str) -> Result<&'a GroupEntry, WhatIfError> {
    let in_full = |group: &GroupEntry| format!("{}/{}", group.id.kind.as_str(), group.id.name);
    let is_named = |group: &&GroupEntry| {
        let (kind, own) = (group.id.kind.as_str(), &group.id.name);
        own == name || name.split_once('/').is_some_and(|(given, rest)| given.eq_ignore_ascii_case(kind) && rest == own)
    };
    let by_asg = || cluster.groups.iter().find(|group| group.scaling().is_some_and(|scaling| scaling.name == name));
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

pub fn check(cluster: &Cluster, group: &GroupEntry, edit: &GroupEdit) -> Result<(), WhatIfError> {
    let name = &group.id.name;
    let refuse = |why: &str| Err(WhatIfError::Impossible(format!("the group {name} {why}")));
    match edit {
        GroupEdit::Remove => Ok(()),
        _ if group.id.kind == GroupKind::FargateProfile => refuse("is a Fargate profile, which can only be removed"),
        GroupEdit::SetDesiredSize(_) | GroupEdit::SetMaxSize(_)
            if group.scaling().is_some_and(|scaling| scaling.size.weighted) =>
        {
            refuse("counts its size in weights, which podberth does not model; name the nodes to drain instead")
        }
        GroupEdit::SetDesiredSize(size) if group.scaling().is_none() && *size as usize > group.nodes.len() => {
            match group.pool() {
                Some(_) => refuse("is a NodePool, which grows only for pods that wait"),
                None => {
                    refuse("cannot be made larger: the snapshot does not hold its ASG, so its next node is not known")
                }
            }
        }
        GroupEdit::SetInstanceType(_) | GroupEdit::SetArchitecture(_) if !group.launches_instances() => {
            refuse("cannot be given another instance type: the snapshot holds neither its ASG nor its NodePool")
        }
        GroupEdit::SetInstanceType(wanted) if !cluster.objects.cloud.instance_types.contains_key(wanted) => {
            let what = format!("instance type {wanted:?} in the snapshot");
            Err(not_found(what, wanted, cluster.objects.cloud.instance_types.keys().cloned().collect()))
        }
        GroupEdit::Mark(MarkEdit::RemoveLabel(key)) => {
            let keys: BTreeSet<Str> =
                all_marks(cluster, group).flat_map(|(labels, _)| labels.keys().cloned()).collect();
            if keys.contains(key) { Ok(()) } else { Err(not_found(format!("label {key:?} on {name}"), key, keys)) }
        }
        GroupEdit::Mark(MarkEdit::RemoveTaint(removed)) => {
            let taints: BTreeSet<&Taint> = all_marks(cluster, group).flat_map(|(_, taints)| taints).collect();
            if taints.iter().any(|taint| removed.names(taint)) {
                return Ok(());
            }
            let written = removed.key_and_effect();
            let known = taints.iter().map(|taint| taint.key_and_effect().into()).collect();
            Err(not_found(format!("taint {written:?} on {name}"), &written, known))
        }
        _ => Ok(()),
    }
}

/// The labels and taints of each node that the group has, or would launch.
fn all_marks<'a>(cluster: &'a Cluster, group: &'a GroupEntry) -> impl Iterator<Item = (&'a Labels, &'a Vec<Taint>)> {
    let live = group.nodes.iter().map(|node| cluster.nodes.get(node));
    let next = group.next.real.iter().chain(&group.next.synthetic).map(|template| &template.node);
    let of_pool = group.pool().into_iter().map(|pool| (&pool.labels, &pool.taints));
    live.chain(next).map(|node| (&node.labels, &node.taints)).chain(of_pool)
}

pub fn not_found(what: String, written: &str, known: BTreeSet<Str>) -> WhatIfError {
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
