//! A group at zero is judged by its last real nodes, for as long as it launches what it launched then.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{
    blueprint::template_version,
    real::shared_marks,
    sketch::{ARCH_LABEL, is_lifted_after_boot},
};
use crate::{
    engine::{Cluster, groups::Group},
    model::*,
};

/// What the group's nodes show of its next one. It stays the same while nodes come and go.
pub fn evidence(cluster: &Cluster, group: &Group) -> Option<EarlierNodes> {
    let (asg, launch) = (group.asg.as_ref()?, launch_identity(cluster, group)?);
    let sources = launch_sources(&cluster.objects.aws, asg)?;
    let outdated: Vec<&str> = (asg.members.iter())
        .filter(|member| !member.launched_from.is_empty() && !sources.contains(&member.launched_from))
        .map(|member| member.instance_id.as_str())
        .collect();
    let mut typical: Vec<&Node> = group.nodes.iter().map(|node| &**cluster.nodes.get(node)).collect();
    typical.retain(|node| is_settled(node) && node.instance_id().is_none_or(|id| !outdated.contains(&id)));

    let (labels, taints) = shared_marks(&typical);
    let mut kinds: BTreeMap<Labels, &Node> = BTreeMap::new();
    for node in typical {
        let keys = [INSTANCE_TYPE_LABEL, ARCH_LABEL].into_iter().chain(LIFECYCLE_LABELS.map(|(key, ..)| key));
        let own = keys.filter_map(|key| node.labels.get_key_value(key)).map(|(k, v)| (k.clone(), v.clone()));
        // A young node may not advertise its devices yet, and memory differs a little within one type.
        let rank = |node: &Node| (Reverse(node.allocatable.len()), node.allocatable.get(MEMORY).copied());
        let held = kinds.entry(own.collect()).or_insert(node);
        if rank(node) < rank(held) {
            *held = node;
        }
    }
    let node = |(own, node): (Labels, &Node)| Node {
        labels: labels.clone().into_iter().chain(own).collect(),
        taints: taints.iter().filter(|taint| taint.repels()).cloned().collect(),
        allocatable: node.allocatable.clone(),
        ..Node::default()
    };
    (!kinds.is_empty()).then(|| EarlierNodes { launch, nodes: kinds.into_iter().map(node).collect() })
}

/// A group's last node is often seen while it is drained, which says nothing of the next.
fn is_settled(node: &Node) -> bool {
    let is_leaving = |taint: &Taint| taint.key.starts_with("aws-node-termination-handler/");
    !node.unschedulable
        && node.ready.is_none_or(|it| it.ready)
        && !node.taints.iter().any(|taint| taint.repels() && (is_lifted_after_boot(taint) || is_leaving(taint)))
}

/// The groups that a memory could serve.
pub fn empty_groups(cluster: &Cluster) -> impl Iterator<Item = &Group> {
    cluster.groups.iter().filter(|group| group.exists && group.asg.is_some() && group.nodes.is_empty())
}

/// The cluster with those of the memories that still hold. `None` if none does.
pub fn recall(cluster: &Cluster, mut memories: BTreeMap<ObjectRef, Memory>) -> Option<Cluster> {
    let launch_by_group: BTreeMap<ObjectRef, String> =
        empty_groups(cluster).filter_map(|group| Some((group.reference(), launch_identity(cluster, group)?))).collect();
    memories.retain(|group, memory| launch_by_group.get(group) == Some(&memory.earlier.launch));
    let mut cluster = (!memories.is_empty()).then(|| cluster.clone())?;
    cluster.objects.memories = Arc::new(memories);
    cluster.regroup();
    Some(cluster)
}

/// Each template version or launch configuration in use, as [`Member::launched_from`] writes it. `None` if
/// `$Latest` or `$Default` cannot be resolved.
pub fn launch_sources(aws: &Inventory, asg: &AutoScalingGroup) -> Option<Vec<Str>> {
    let resolved = |wanted: &TemplateRef| match template_version(aws, wanted) {
        Some(version) => Some(launched_from(&version.id, &version.number.to_string())),
        None => wanted.version.parse::<i64>().is_ok().then(|| launched_from(&wanted.id, &wanted.version)),
    };
    let templates = asg.launch_template.iter().chain(asg.overrides.iter().flat_map(|it| &it.launch_template));
    let configuration = Some(&asg.launch_configuration).filter(|name| !name.is_empty());
    templates.map(resolved).chain(configuration.cloned().map(Some)).collect()
}

/// Changes whenever the group's next node may differ in its labels or taints. It is stored, so its form must stay.
fn launch_identity(cluster: &Cluster, group: &Group) -> Option<String> {
    let mut parts: Vec<String> =
        launch_sources(&cluster.objects.aws, group.asg.as_ref()?)?.into_iter().map(String::from).collect();
    if let Some(managed) = &group.node_group {
        parts.push(managed.ami_type.to_string());
        parts.extend(managed.labels.iter().map(|(key, value)| format!("{key}={value}")));
        parts.extend(managed.taints.iter().map(Taint::to_string));
    }
    (!parts.is_empty()).then(|| parts.join(" "))
}
