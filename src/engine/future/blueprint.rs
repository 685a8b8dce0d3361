//! What an ASG is set up to launch: which instance types, in which zones and markets, from which template.

use std::sync::Arc;

use super::matches_wildcard;
use crate::{
    engine::{Cluster, groups::Group},
    model::*,
};

/// Attribute-based selection can allow hundreds of types. The smallest decide whether a pod always fits.
const MOST_TYPES: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Market {
    #[default]
    OnDemand,
    Spot,
    /// No single label describes its nodes.
    Mixed,
}

#[derive(Default)]
pub struct Blueprint {
    /// `None` if the template or configuration is not in the snapshot.
    pub launch: Option<Arc<Launch>>,
    /// Each type with its own launch settings. The first is the one that the autoscaler goes by.
    pub types: Vec<(Str, Option<Arc<Launch>>)>,
    pub requirements: Option<TypeRequirements>,
    pub zones: Vec<Str>,
    pub market: Market,
}

pub fn template_version<'a>(aws: &'a Inventory, wanted: &TemplateRef) -> Option<&'a Arc<LaunchTemplateVersion>> {
    let mut versions = aws
        .launch_templates
        .iter()
        .filter(|it| if wanted.id.is_empty() { it.name == wanted.name } else { it.id == wanted.id });
    match wanted.version.as_str() {
        "$Latest" => versions.max_by_key(|it| it.number),
        "" | "$Default" => versions.find(|it| it.is_default),
        number => versions.find(|it| number.parse() == Ok(it.number)),
    }
}

fn template<'a>(aws: &'a Inventory, wanted: &TemplateRef) -> Option<&'a Arc<Launch>> {
    template_version(aws, wanted).map(|it| &it.launch)
}

pub fn launch_of<'a>(aws: &'a Inventory, asg: &AutoScalingGroup) -> Option<&'a Arc<Launch>> {
    aws.launch_configurations.get(&asg.launch_configuration).or_else(|| template(aws, asg.launch_template.as_ref()?))
}

impl Blueprint {
    pub fn new(cluster: &Cluster, group: &Group, asg: &AutoScalingGroup) -> Self {
        let aws = &cluster.objects.aws;
        let declared = group.declared.as_ref().filter(|_| !group.exists).map(|declared| &declared.launch);
        let of_node_group = || template(aws, group.node_group.as_ref()?.launch_template.as_ref()?);
        let launch = declared.or_else(|| launch_of(aws, asg)).or_else(of_node_group).cloned();

        let own =
            |it: &TypeOverride| it.launch_template.as_ref().map_or(launch.clone(), |own| template(aws, own).cloned());
        let overrides = asg.overrides.iter().filter(|it| !it.instance_type.is_empty());
        let mut types: Vec<(Str, Option<Arc<Launch>>)> =
            overrides.map(|it| (it.instance_type.clone(), own(it))).collect();
        let requirements = asg
            .overrides
            .iter()
            .find_map(|it| it.requirements.clone())
            .or_else(|| launch.as_ref()?.requirements.clone());
        let fallbacks = [
            launch
                .iter()
                .map(|launch| launch.instance_type.clone())
                .filter(|name| !name.is_empty() && requirements.is_none())
                .collect(),
            group.node_group.as_ref().map(|it| it.instance_types.clone()).unwrap_or_default(),
            requirements.as_ref().map(|wanted| by_attributes(cluster, group, wanted)).unwrap_or_default(),
            cluster.nodes.column(INSTANCE_TYPE_LABEL).values_among(&group.nodes, MOST_TYPES),
        ];
        if types.is_empty() {
            let names: Vec<Str> = fallbacks.into_iter().find(|names| !names.is_empty()).unwrap_or_default();
            types = names.into_iter().map(|name| (name, launch.clone())).collect();
        }
        let market = match (asg.distribution, &group.node_group) {
            (_, Some(managed)) if managed.capacity_type == "SPOT" => Market::Spot,
            (_, Some(_)) | (Some(Distribution { on_demand_percent: 100, .. }), _) => Market::OnDemand,
            (Some(Distribution { on_demand_percent: 0, on_demand_base: 0 }), _) => Market::Spot,
            (Some(_), _) => Market::Mixed,
            (None, _) if launch.as_ref().is_some_and(|launch| launch.spot) => Market::Spot,
            (None, _) => Market::OnDemand,
        };
        Self { launch, types, requirements, zones: zones(cluster, group, asg), market }
    }

    pub fn boot(&self) -> Option<&Boot> {
        self.launch.as_ref()?.boot.as_ref()
    }
}

fn zones(cluster: &Cluster, group: &Group, asg: &AutoScalingGroup) -> Vec<Str> {
    let of_nodes = |nodes| cluster.nodes.column(ZONE_LABEL).values_among(nodes, usize::MAX);
    let mut zones = [asg.zones.clone(), of_nodes(&group.nodes), of_nodes(&cluster.existing())]
        .into_iter()
        .find(|zones| !zones.is_empty())
        .unwrap_or_default();
    let mut seen = std::collections::BTreeSet::new();
    zones.retain(|zone| seen.insert(zone.clone()));
    zones
}

/// The types that meet the attributes that podberth reads, smallest first. The AMI's architecture is taken from the
/// group's nodes, and else to be x86.
fn by_attributes(cluster: &Cluster, group: &Group, wanted: &TypeRequirements) -> Vec<Str> {
    let arch =
        group.nodes.iter().find_map(|node| cluster.nodes.get(node).label("kubernetes.io/arch")).unwrap_or("amd64");
    let within = |value: i64, least: i64, most: Option<i64>| value >= least && most.is_none_or(|most| value <= most);
    let named = |patterns: &[Str], name: &str| patterns.iter().any(|pattern| matches_wildcard(pattern, name));
    let mut types: Vec<&InstanceType> = (cluster.objects.aws.instance_types.values().map(|it| &**it))
        .filter(|it| it.arch() == arch && it.gpu_count() >= wanted.min_gpus)
        .filter(|it| {
            within(it.vcpus, wanted.min_vcpus, wanted.max_vcpus)
                && within(it.memory_mib, wanted.min_memory_mib, wanted.max_memory_mib)
        })
        .filter(|it| {
            (wanted.allowed.is_empty() || named(&wanted.allowed, &it.name)) && !named(&wanted.excluded, &it.name)
        })
        .collect();
    types.sort_by_key(|it| (it.vcpus, it.memory_mib));
    types.dedup_by_key(|it| (it.vcpus, it.memory_mib));
    types.into_iter().take(MOST_TYPES).map(|it| it.name.clone()).collect()
}
