//! EKS's clusters, managed node groups and Fargate profiles.

use std::sync::Arc;

use serde::Deserialize;

use crate::{
    aws::{EksCluster, EksFargateProfile, EksNodeGroup, HealthIssue, TemplateRef},
    input::{
        allow_list::messages,
        decode::{
            insert::{Decoded, Decoder, in_inventory},
            metadata::Time,
            parse::parse,
            shapes::Shapes,
        },
        object::Object,
    },
    model::{Effect, FargateSelector, Kind, Labels, Str, Taint},
};

pub(in crate::input::decode) const KINDS: &[(Kind, Decoder)] =
    &[(Kind::EksCluster, eks_cluster), (Kind::NodeGroup, node_group), (Kind::FargateProfile, fargate_profile)];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClusterInfo {
    name: Str,
    arn: Str,
    version: Str,
    compute_config: Compute,
    kubernetes_network_config: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Compute {
    enabled: bool,
}

fn eks_cluster(object: &Object, _: &mut Shapes) -> Decoded {
    let ClusterInfo { name, arn, version, compute_config, kubernetes_network_config } = parse(&object.json)?;
    let part = |at| Str::new(arn.split(':').nth(at).unwrap_or_default());
    let cluster = EksCluster { name, region: part(3), account: part(4), version, auto_mode: compute_config.enabled };
    let has_ipv6_pods = kubernetes_network_config.get("ipFamily").is_some_and(|it| it == "ipv6");
    in_inventory(move |aws| (aws.cluster, aws.cloud.has_ipv6_pods) = (Some(cluster), has_ipv6_pods))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Group {
    nodegroup_name: Str,
    cluster_name: Str,
    nodegroup_arn: Str,
    status: Str,
    version: Str,
    capacity_type: Option<Str>,
    ami_type: Str,
    disk_size: Option<i64>,
    scaling_config: Sizes,
    instance_types: Vec<Str>,
    subnets: Vec<Str>,
    labels: Labels,
    taints: Vec<GroupTaint>,
    tags: Labels,
    resources: Owned,
    launch_template: Option<TemplateRef>,
    health: Health,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sizes {
    min_size: i32,
    max_size: i32,
    desired_size: i32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupTaint {
    key: Str,
    value: Option<Str>,
    effect: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Owned {
    auto_scaling_groups: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: Str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Health {
    issues: Vec<HealthIssue>,
}

impl From<GroupTaint> for Taint {
    fn from(GroupTaint { key, value, effect }: GroupTaint) -> Self {
        let effect = match effect.as_str() {
            "NO_SCHEDULE" => Effect::NoSchedule,
            "NO_EXECUTE" => Effect::NoExecute,
            "PREFER_NO_SCHEDULE" => Effect::PreferNoSchedule,
            _ => effect.into(),
        };
        Self::new(key, value.unwrap_or_default(), effect)
    }
}

fn node_group(object: &Object, _: &mut Shapes) -> Decoded {
    let stated: Group = parse(&object.json)?;
    let issue = |HealthIssue { code, message }| HealthIssue { code, message: messages::LAUNCHING.keep(&message) };
    let group = EksNodeGroup {
        name: stated.nodegroup_name,
        cluster: stated.cluster_name,
        arn: stated.nodegroup_arn,
        status: stated.status,
        version: stated.version,
        capacity_type: stated.capacity_type.unwrap_or("ON_DEMAND".into()),
        ami_type: stated.ami_type,
        min_size: stated.scaling_config.min_size,
        max_size: stated.scaling_config.max_size,
        desired: stated.scaling_config.desired_size,
        instance_types: stated.instance_types,
        disk_gib: stated.disk_size,
        subnets: stated.subnets,
        labels: stated.labels,
        taints_without_value: stated.taints.iter().filter(|it| it.value.is_none()).map(|it| it.key.clone()).collect(),
        taints: stated.taints.into_iter().map(Into::into).collect(),
        tags: stated.tags,
        auto_scaling_groups: stated.resources.auto_scaling_groups.into_iter().map(|group| group.name).collect(),
        launch_template: stated.launch_template,
        issues: stated.health.issues.into_iter().map(issue).collect(),
    };
    in_inventory(|aws| {
        aws.node_groups.insert(group.name.clone(), Arc::new(group));
    })
}

/// As EKS describes it, or as eksctl declares it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::input::decode) struct Profile {
    #[serde(alias = "fargateProfileName")]
    name: Str,
    cluster_name: Str,
    status: Str,
    created_at: Time,
    selectors: Vec<Selector>,
    subnets: Vec<Str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Selector {
    namespace: Str,
    labels: Labels,
}

impl From<Profile> for EksFargateProfile {
    fn from(stated: Profile) -> Self {
        let selector = |Selector { namespace, labels }| FargateSelector { namespace, labels };
        Self {
            name: stated.name,
            cluster: stated.cluster_name,
            status: stated.status,
            created: stated.created_at.0,
            selectors: stated.selectors.into_iter().map(selector).collect(),
            subnets: stated.subnets,
            declared: false,
        }
    }
}

fn fargate_profile(object: &Object, _: &mut Shapes) -> Decoded {
    let profile = EksFargateProfile::from(parse::<Profile>(&object.json)?);
    in_inventory(|aws| {
        aws.fargate_profiles.insert(profile.name.clone(), Arc::new(profile));
    })
}
