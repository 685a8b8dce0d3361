//! Which of an account's Auto Scaling groups are this cluster's, and what those refer to.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{AutoScalingGroup, LaunchTemplateSpecification, LifecycleState};
use aws_sdk_ec2::types::Instance;
use aws_sdk_eks::types::Nodegroup;

use super::calls::TemplateVersion;
use crate::{collect::Clues, model::Labels};

/// Tags whose value is a cluster's name: of EKS, eksctl, kOps and Karpenter.
const NAME_TAGS: &[&str] = &[
    "eks:cluster-name",
    "aws:eks:cluster-name",
    "eks:eks-cluster-name",
    "alpha.eksctl.io/cluster-name",
    "eksctl.cluster.k8s.io/v1alpha1/cluster-name",
    "KubernetesCluster",
];

/// The cluster that a tag names, if it is of a kind that does.
fn cluster_in<'a>(key: &'a str, value: &'a str) -> Option<&'a str> {
    NAME_TAGS.contains(&key).then_some(value).or_else(|| key.strip_prefix("kubernetes.io/cluster/"))
}

/// The name that the nodes' instances carry, if they carry just one.
pub(super) fn name_from(instances: &[Instance]) -> Option<&str> {
    let tags = instances.iter().flat_map(Instance::tags);
    let names: BTreeSet<_> = tags.filter_map(|tag| cluster_in(tag.key()?, tag.value().unwrap_or_default())).collect();
    names.first().copied().filter(|_| names.len() == 1)
}

pub(super) struct Membership<'a> {
    pub cluster: &'a str,
    pub clues: &'a Clues,
    pub node_groups: &'a [Nodegroup],
}

impl Membership<'_> {
    pub fn includes(&self, group: &AutoScalingGroup) -> bool {
        let name = group.auto_scaling_group_name().unwrap_or_default();
        let managed = self.node_groups.iter().filter_map(Nodegroup::resources).flat_map(|it| it.auto_scaling_groups());
        members(group).any(|id| self.clues.instances.contains(id))
            || managed.into_iter().any(|managed| managed.name() == Some(name))
            || self.clues.listed_groups.contains(name)
            || self.is_tagged(group)
            || self.is_unclaimed_and_discovered(group)
    }

    fn is_tagged(&self, group: &AutoScalingGroup) -> bool {
        let by_convention = tags(group).filter_map(|(key, _)| key.strip_prefix("k8s.io/cluster-autoscaler/"));
        // A group that was copied from another cluster's may keep that one's discovery tag.
        let names: Vec<_> =
            if clusters(group).next().is_some() { clusters(group).collect() } else { by_convention.collect() };
        names.contains(&self.cluster)
    }

    /// An empty group that names no cluster, and that this cluster's autoscaler would scale.
    fn is_unclaimed_and_discovered(&self, group: &AutoScalingGroup) -> bool {
        let has = |key: &str, wanted: &str| {
            tags(group).any(|(it, value)| it == key && (wanted.is_empty() || value == wanted))
        };
        let is_discovered = |wanted: &Labels| wanted.iter().all(|(key, value)| has(key, value));
        let others = tags(group).filter_map(|(key, _)| key.strip_prefix("k8s.io/cluster-autoscaler/"));
        let is_asked_for = |name: &str| {
            self.clues.discovery_tags.iter().any(|wanted| wanted.keys().any(|key| key.rsplit('/').next() == Some(name)))
        };
        self.clues.discovery_tags.iter().any(is_discovered)
            && clusters(group).next().is_none()
            && others.into_iter().all(|name| name == "enabled" || name.contains('/') || is_asked_for(name))
            && group.instances().iter().all(|it| it.lifecycle_state() != Some(&LifecycleState::InService))
    }
}

fn tags(group: &AutoScalingGroup) -> impl Iterator<Item = (&str, &str)> {
    group.tags().iter().map(|tag| (tag.key().unwrap_or_default(), tag.value().unwrap_or_default()))
}

fn clusters(group: &AutoScalingGroup) -> impl Iterator<Item = &str> {
    tags(group).filter_map(|(key, value)| cluster_in(key, value))
}

pub(super) fn members(group: &AutoScalingGroup) -> impl Iterator<Item = &str> {
    group.instances().iter().filter_map(|member| member.instance_id())
}

pub(super) fn subnets(group: &AutoScalingGroup) -> impl Iterator<Item = &str> {
    group.vpc_zone_identifier().unwrap_or_default().split(',').map(str::trim).filter(|id| !id.is_empty())
}

/// Each group's own, its mixed-instances policy's and its overrides', and the users' own of managed groups.
pub(super) fn templates(groups: &[AutoScalingGroup], node_groups: &[Nodegroup]) -> BTreeSet<TemplateVersion> {
    let mut named: Vec<&LaunchTemplateSpecification> = Vec::new();
    for group in groups {
        named.extend(group.launch_template());
        if let Some(mixed) = group.mixed_instances_policy().and_then(|policy| policy.launch_template()) {
            named.extend(mixed.launch_template_specification());
            named.extend(mixed.overrides().iter().filter_map(|it| it.launch_template_specification()));
        }
    }
    let of_groups = named.into_iter().map(|it| (it.launch_template_id(), it.launch_template_name(), it.version()));
    let of_node_groups =
        node_groups.iter().filter_map(Nodegroup::launch_template).map(|it| (it.id(), it.name(), it.version()));
    let stated = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(String::from);
    let versions = of_groups.chain(of_node_groups).map(|(id, name, version)| TemplateVersion {
        // EC2 refuses a call that gives both.
        name: stated(name).filter(|_| stated(id).is_none()),
        id: stated(id),
        version: stated(version).unwrap_or_else(|| "$Default".into()),
    });
    versions.filter(|it| it.id.is_some() || it.name.is_some()).collect()
}
