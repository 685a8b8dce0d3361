//! Node groups, ASGs and Fargate profiles that are made or changed.

use std::sync::Arc;

use crate::{
    advice::fix::labels::is_reserved,
    engine::{Cluster, index::GroupEntry, scale_up::cluster_autoscaler::tags},
    model::{
        Change, GroupEdit, GroupValue, Launch, Launching, MarkEdit, Marks, Message, NodeEdit, NodeGroup, ObjectRef,
        Provisioner, ScalingGroup, Str, UnknownLaunch, ZONE_LABEL, label_values, message,
        words::{count, join, list},
    },
};

/// No ASG is taken to launch more than this at once, whatever its desired size says.
pub const MOST_LAUNCHES: usize = 5000;

/// The changes, and what tells of them after the subject's name.
pub type Steps = Result<(Vec<Change>, Message), Message>;

pub fn eks_name(cluster: &Cluster) -> Option<&str> {
    cluster.groups.iter().map(|group| group.origin.cluster.as_str()).find(|name| !name.is_empty())
}

/// Whether the nodes of an ASG that does not exist yet would be this cluster's.
pub fn joins(cluster: &Cluster, group: &NodeGroup) -> bool {
    let owners = group.scaling().into_iter().flat_map(|asg| asg.tags.keys());
    owners
        .filter_map(|key| key.strip_prefix("kubernetes.io/cluster/"))
        .any(|it| eks_name(cluster).is_none_or(|ours| ours == it))
}

pub fn check_architecture(cluster: &Cluster, group: &NodeGroup, of_image: &str) -> Result<(), Message> {
    let types = group.launch().into_iter().flat_map(|launch| &launch.types);
    let mut known = types.filter_map(|it| cluster.objects.cloud.instance_types.get(&it.name));
    match known.find(|it| !of_image.is_empty() && it.arch() != of_image) {
        Some(other) => Err(message!(
            "its AMI type is for {of_image} and {} is {}, so that no node would boot",
            other.name,
            other.arch()
        )),
        None => Ok(()),
    }
}

/// `None` unless the plan or the snapshot's subnets tell them all.
fn stated_zones(cluster: &Cluster, group: &NodeGroup) -> Option<Vec<Str>> {
    let of_subnets = group.subnets.iter().map(|id| Some(cluster.objects.cloud.subnets.get(id)?.zone.clone()));
    let mut zones = of_subnets
        .collect::<Option<Vec<Str>>>()
        .filter(|it| !it.is_empty())
        .or(group.scaling().map(|it| it.zones.clone()))?;
    zones.sort();
    zones.dedup();
    (!zones.is_empty()).then_some(zones)
}

pub fn created(cluster: &Cluster, planned: &NodeGroup) -> Steps {
    let mut group = NodeGroup { exists: true, ..planned.clone() };
    let mut summary = Message::from("is created.");
    if let Provisioner::ScalingGroup(asg) = &mut group.provisioner {
        let stated = stated_zones(cluster, planned);
        let of_cluster = || label_values(cluster.live.iter().map(|id| &**cluster.nodes.get(id)), ZONE_LABEL);
        let guess = if stated.is_some() { "" } else { ", taken to be in the zones of the cluster's other nodes" };
        (asg.zones_are_stated, asg.tags_are_known) = (stated.is_some(), true);
        asg.zones = stated.unwrap_or_else(of_cluster);
        let instance_type = asg.launch.types.first().map(|it| it.name.clone()).unwrap_or_default();
        let zones = asg.zones.iter().cycle().take((asg.size.desired.max(0) as usize).min(MOST_LAUNCHES));
        asg.launching =
            zones.map(|zone| Launching { zone: zone.clone(), instance_type: instance_type.clone() }).collect();
        asg.tags.extend(as_if_seen(&asg.launch).into_iter().filter(|_| asg.size.desired > 0));
        summary = message!("is created with {}{guess}.", count(asg.launching.len(), "node"));
    }
    Ok((vec![Change::new(&group.reference(), GroupValue::Whole(Some(Arc::new(group))))], summary))
}

/// eksctl changes a group's size in place. For anything else, the group must be replaced.
pub fn declared(cluster: &Cluster, planned: &NodeGroup, live: &GroupEntry) -> Steps {
    let differs = |(new, old): (&ScalingGroup, &ScalingGroup)| {
        let types = |it: &ScalingGroup| it.launch.types.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        let is_known = new.launch.unknown.is_none() && old.launch.unknown.is_none();
        !new.launch.types.is_empty() && types(new) != types(old)
            || is_known && !mark_edits(&old.launch, &new.launch).is_empty()
    };
    updated(cluster, planned, live, planned.scaling().zip(live.scaling()).is_some_and(differs), false)
}

pub fn updated(
    cluster: &Cluster,
    planned: &NodeGroup,
    live: &GroupEntry,
    relaunches: bool,
    sets_desired: bool,
) -> Steps {
    let id = live.reference();
    if let Some(profile) = planned.fargate() {
        if live.fargate().is_some_and(|old| old.selectors == profile.selectors) {
            return Ok((Vec::new(), "selects the same pods.".into()));
        }
        let (mut changes, _) = created(cluster, planned)?;
        changes.extend(
            cluster.nodes_of(live).map(|node| Change::new(&ObjectRef::node(node.name.clone()), NodeEdit::Remove)),
        );
        return Ok((changes, "is replaced, and so are its pods.".into()));
    }
    let (Some(new), Some(old)) = (planned.scaling(), live.scaling()) else {
        return Err(message!("the snapshot has the nodes of {}, and not its definition in AWS", id));
    };
    let launch = next_launch(&old.launch, &new.launch, relaunches);
    let marks = mark_edits(&old.launch, &launch);
    let desired = if sets_desired {
        new.size.desired
    } else {
        old.size.desired.clamp(new.size.min.min(new.size.max), new.size.max)
    };
    let mut edits: Vec<GroupEdit> = marks.into_iter().map(GroupEdit::Mark).collect();
    edits.extend((new.size.min != old.size.min).then_some(GroupEdit::SetMinSize(new.size.min)));
    edits.extend((new.size.max != old.size.max).then_some(GroupEdit::SetMaxSize(new.size.max)));
    edits.extend((desired != old.size.desired).then_some(GroupEdit::SetDesiredSize(desired)));
    let mut told: Vec<String> = edits.iter().map(|edit| edit.to_string().replace("raise the", "set the")).collect();
    let mut changes: Vec<Change> = edits.into_iter().map(|edit| Change::new(&id, edit)).collect();
    if live.id.kind == planned.id.kind && launch.managed.is_none() && new.suspended_processes != old.suspended_processes
    {
        changes.push(Change::new(&id, GroupValue::SuspendedProcesses(new.suspended_processes.clone())));
        told.push("change which processes are suspended".into());
    }
    if relaunches {
        let first = launch.types.first().ok_or("its instance type is not known")?.name.clone();
        told.push(format!("replace its nodes by {}", list(launch.types.iter().map(|it| &it.name))));
        let seen = as_if_seen(&launch).into_iter().filter(|_| desired > 0);
        changes.extend(seen.map(|(key, value)| Change::new(&id, GroupEdit::SetTag { key, value })));
        changes.push(Change::new(&id, GroupEdit::SetInstanceType(first)));
        changes.push(Change::new(&id, GroupValue::Launch(Box::new(launch))));
        let is_moved = !live.subnets.is_empty() && planned.subnets.iter().any(|it| !live.subnets.contains(it));
        match stated_zones(cluster, planned) {
            Some(zones) => {
                changes.push(Change::new(&id, GroupValue::Zones { zones, subnets: planned.subnets.clone() }))
            }
            None if is_moved => return Err("the snapshot does not tell the zones of its new subnets".into()),
            None => {}
        }
    }
    let summary = if told.is_empty() {
        "changes in nothing that bears on placement.".into()
    } else {
        message!("is to {}.", join(told, ", and "))
    };
    Ok((changes, summary))
}

/// What the plan does not hold stays as it is, such as a launch template that is managed elsewhere.
fn next_launch(old: &Launch, new: &Launch, relaunches: bool) -> Launch {
    let mut next =
        if relaunches && !matches!(new.unknown, Some(UnknownLaunch::Missing(..))) { new.clone() } else { old.clone() };
    if relaunches {
        next.types.clone_from(if new.types.is_empty() { &old.types } else { &new.types });
        next.capacity_type = if new.managed.is_some() { new.capacity_type } else { next.capacity_type };
    }
    // EKS repeats a managed group's own labels and taints in its user data.
    if let Some(managed) = old.managed.as_ref().filter(|_| next.config == old.config) {
        next.config.marks.labels.retain(|key, _| !managed.marks.labels.contains_key(key));
        next.config.marks.taints.retain(|taint| !managed.marks.taints.contains(taint));
    }
    Launch { managed: new.managed.clone(), ..next }
}

fn marks(launch: &Launch) -> Marks {
    let Marks { mut labels, mut taints } = launch.config.marks.clone();
    if let Some(managed) = &launch.managed {
        labels.extend(managed.marks.labels.clone());
        taints.retain(|it| !managed.marks.taints.contains(it));
        taints.extend(managed.marks.taints.clone());
    }
    // EKS and eksctl set these, whatever is declared.
    labels.retain(|key, _| !is_reserved(key) || !key.contains("eks"));
    Marks { labels, taints }
}

/// The autoscaler copies a group's node once it has one. These tags tell it the same of a node that is only simulated.
pub fn as_if_seen(launch: &Launch) -> Vec<(Str, Str)> {
    let Marks { labels, taints } = marks(launch);
    let of_labels = labels.into_iter().map(|(key, value)| (tags::key("label", &key), value));
    of_labels.chain(taints.iter().map(|taint| (tags::key("taint", &taint.key), tags::taint_value(taint)))).collect()
}

fn mark_edits(old: &Launch, new: &Launch) -> Vec<MarkEdit> {
    let (old, new) = (marks(old), marks(new));
    let gone = old.labels.keys().filter(|key| !new.labels.contains_key(*key)).cloned().map(MarkEdit::RemoveLabel);
    let set = new.labels.iter().filter(|(key, value)| old.labels.get(*key) != Some(value));
    let set = set.map(|(key, value)| MarkEdit::SetLabel { key: key.clone(), value: value.clone() });
    let lifted = old.taints.iter().filter(|it| !new.taints.contains(it)).cloned().map(MarkEdit::RemoveTaint);
    let added = new.taints.iter().filter(|it| !old.taints.contains(it)).cloned().map(MarkEdit::AddTaint);
    gone.chain(set).chain(lifted).chain(added).collect()
}
