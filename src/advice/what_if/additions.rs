//! Groups that a what-if adds, and the instance type that a group would have on another architecture.

use std::collections::BTreeSet;

use super::names::{WhatIfError, not_found, zones};
use crate::{
    advice::plans,
    engine::{Cluster, index::GroupEntry},
    model::{Change, InstanceType, Message, NodeGroup, Planned, Provisioner, Str, message},
};

/// Its tags are taken to be right, since nobody has written them yet.
pub fn group(cluster: &Cluster, stated: &NodeGroup) -> Result<Vec<Change>, WhatIfError> {
    let (mut group, types) = (stated.clone(), &cluster.objects.cloud.instance_types);
    if cluster.groups.iter().any(|it| it.id.name == group.id.name) {
        return Err(WhatIfError::Impossible(format!(
            "there is a group {} already; give the new one another name",
            group.id.name
        )));
    }
    if let Provisioner::ScalingGroup(asg) = &mut group.provisioner {
        if let Some(unknown) = asg.launch.types.iter().find(|it| !types.contains_key(&it.name)) {
            let what = format!("instance type {:?} in the snapshot", unknown.name);
            return Err(not_found(what, &unknown.name, types.keys().cloned().collect()));
        }
        let known: BTreeSet<Str> = zones(cluster);
        if let Some(unknown) = asg.zones.iter().find(|it| !known.contains(*it)) {
            return Err(not_found(format!("zone {unknown:?}"), unknown, known));
        }
        asg.tags.extend(cluster.objects.scalers.autoscalers.iter().flat_map(|it| it.discovery_tags.clone()));
        asg.tags.extend(plans::as_if_seen(&asg.launch));
    }
    plans::created(cluster, &group).map(|(changes, _)| changes).map_err(|why| WhatIfError::Impossible(why.unredacted()))
}

/// The changes, and for each object a clause that can follow "if".
pub fn planned(cluster: &Cluster, all: &[Planned]) -> Result<(Vec<Change>, Vec<Message>), WhatIfError> {
    let (mut changes, mut conditions) = (Vec::new(), Vec::new());
    for effect in plans::effects(cluster, all) {
        let name = plans::name(effect.planned);
        let account =
            effect.account.map_err(|why| WhatIfError::Impossible(message!("for {}, {}", name, why).unredacted()))?;
        conditions.push(message!("{} {}", name, account.without_full_stop()));
        changes.extend(effect.changes);
    }
    Ok((changes, conditions))
}

/// The type of that architecture with the same letter, vCPUs and memory. Of several, the plainest of the nearest generation.
pub fn counterpart(cluster: &Cluster, group: &GroupEntry, architecture: &str) -> Result<Str, WhatIfError> {
    let types = &cluster.objects.cloud.instance_types;
    let own = group.launch().and_then(|launch| types.get(&launch.types.first()?.name));
    let size = |it: &InstanceType| (it.name.chars().next(), it.vcpus, it.memory_mib, it.gpu_count());
    let generation = |it: &InstanceType| it.name.chars().find_map(|letter| letter.to_digit(10)).unwrap_or(0);
    let found = own.and_then(|own| {
        let alike = types.values().filter(|it| it.arch() == architecture && size(it) == size(own));
        alike.min_by_key(|it| {
            (generation(it) < generation(own), generation(it).abs_diff(generation(own)), it.name.len())
        })
    });
    found.map(|it| it.name.clone()).ok_or_else(|| {
        WhatIfError::Impossible(format!(
            "the snapshot has no {architecture} type of the size that {} launches; name an instance type instead",
            group.id.name
        ))
    })
}
