//! Which ASGs are this cluster's. AWS CLI output lists a whole account, and discovery tags cannot decide, since the
//! groups that lack them are the interesting ones.

use rustc_hash::FxHashMap;

use super::NODE_GROUP_TAG;
use crate::{
    engine::{Cluster, future, index::*},
    model::*,
};

const CLUSTER_TAG: &str = "kubernetes.io/cluster/";
const AUTOSCALER_TAG: &str = "k8s.io/cluster-autoscaler/";

/// The existing nodes of each ASG that has any.
pub type NodesByAsg = FxHashMap<Str, NodeSet>;

pub fn nodes_by_asg(cluster: &Cluster) -> NodesByAsg {
    let aws = &cluster.objects.aws;
    let members = aws
        .auto_scaling_groups
        .values()
        .flat_map(|asg| asg.members.iter().map(|member| (member.instance_id.as_str(), &asg.name)));
    let tagged = aws
        .instances
        .iter()
        .map(|(id, instance)| (id.as_str(), &instance.auto_scaling_group))
        .filter(|(_, asg)| !asg.is_empty());
    let by_instance: FxHashMap<&str, &Str> = tagged.chain(members).collect();
    let mut by_asg = NodesByAsg::default();
    for node in cluster.existing().iter() {
        if let Some(asg) = cluster.nodes.get(node).instance_id().and_then(|id| by_instance.get(id)) {
            by_asg.entry((*asg).clone()).or_default().insert(node);
        }
    }
    by_asg
}

/// The clusters that an ASG's tags name.
fn named_clusters(tags: &Labels) -> impl Iterator<Item = &str> {
    tags.iter().filter_map(|(key, value)| match key.as_str() {
        "eks:cluster-name" | "alpha.eksctl.io/cluster-name" | "KubernetesCluster" => Some(value.as_str()),
        key => key
            .strip_prefix(CLUSTER_TAG)
            .or_else(|| key.strip_prefix(AUTOSCALER_TAG).filter(|rest| *rest != "enabled" && !rest.contains('/'))),
    })
}

pub fn eks_name(cluster: &Cluster, nodes_by_asg: &NodesByAsg) -> Option<Str> {
    let Objects { aws, scalers, .. } = &cluster.objects;
    let with_nodes = || aws.auto_scaling_groups.values().filter(|asg| nodes_by_asg.contains_key(&asg.name));
    let owned = || with_nodes().find_map(|asg| asg.tags.keys().find_map(|key| key.strip_prefix(CLUSTER_TAG)));
    let of_node_group = || {
        let labelled = cluster.nodes.column(NODE_GROUP_LABEL).values_among(&cluster.existing(), usize::MAX);
        labelled.iter().find_map(|name| aws.node_groups.get(name)).map(|group| group.cluster.as_str())
    };
    let of_autoscaler = || {
        let is_used = |name: &&str| {
            aws.auto_scaling_groups.values().any(|asg| asg.tags.contains_key(format!("{CLUSTER_TAG}{name}").as_str()))
        };
        scalers.autoscalers.iter().find_map(|autoscaler| named_clusters(&autoscaler.discovery_tags).find(is_used))
    };
    let stated = aws.cluster.as_ref().map(|cluster| cluster.name.as_str());
    stated.or_else(owned).or_else(of_node_group).or_else(of_autoscaler).filter(|name| !name.is_empty()).map(Str::from)
}

pub fn belongs(cluster: &Cluster, asg: &AutoScalingGroup, eks_name: Option<&Str>, nodes_by_asg: &NodesByAsg) -> bool {
    let Objects { aws, scalers, .. } = &cluster.objects;
    if nodes_by_asg.contains_key(&asg.name)
        || scalers.autoscalers.iter().any(|it| it.listed_groups.contains_key(&asg.name))
    {
        return true;
    }
    let mut named = named_clusters(&asg.tags).peekable();
    if named.peek().is_some() {
        return named.any(|name| eks_name.is_none_or(|ours| ours == name));
    }
    // With no tag to tell, an idle group counts if it would start a kubelet. One whose instances run elsewhere does not.
    let starts_kubelet = future::launch_of(aws, asg)
        .and_then(|launch| launch.boot.as_ref())
        .is_some_and(|boot| boot.format != BootFormat::Unrecognised);
    asg.members.is_empty() && starts_kubelet
        || scalers.autoscalers.iter().any(|it| future::missing_discovery_tags(it, asg).is_none())
}

/// The ASG that EKS makes for a node group, to stand in where it was not collected.
pub fn implied_asg(group: &NodeGroup, aws: &Inventory) -> AutoScalingGroup {
    let cluster = &group.cluster;
    let tags = [
        ("eks:cluster-name".into(), cluster.clone()),
        (NODE_GROUP_TAG.into(), group.name.clone()),
        (format!("{AUTOSCALER_TAG}enabled").into(), "true".into()),
        (format!("{AUTOSCALER_TAG}{cluster}").into(), "owned".into()),
        (format!("{CLUSTER_TAG}{cluster}").into(), "owned".into()),
    ];
    AutoScalingGroup {
        name: group.auto_scaling_groups.first().unwrap_or(&group.name).clone(),
        min_size: group.min_size,
        max_size: group.max_size,
        desired: group.desired,
        zones: group.subnets.iter().filter_map(|id| Some(aws.subnets.get(id)?.zone.clone())).collect(),
        subnets: group.subnets.clone(),
        tags: tags.into(),
        launch_template: group.launch_template.clone(),
        ..AutoScalingGroup::default()
    }
}
