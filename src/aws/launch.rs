//! What an ASG is set up to launch, from its launch template, its overrides and its managed node group.

use wildmatch::WildMatch;

use super::{
    inventory::{
        AutoScalingGroup, BootFormat, Distribution, EksNodeGroup, Inventory, LaunchData, TemplateRef, launched_from,
    },
    membership::AUTOSCALER_TAG,
    records::GroupRecords,
};
use crate::model::{
    ARCH_LABEL, CapacityType, GroupId, GroupKind, INSTANCE_TYPE_LABEL, InstanceType, Kind, Launch, LaunchedType,
    Managed, Marks, Node, NodeConfig, NodeOs, Str, Taint, TypeRequirements, UnknownLaunch, label_values,
};

/// Attribute-based selection can allow hundreds of types. The smallest decide whether a pod always fits.
const MOST_TYPES: usize = 20;

pub(super) fn of_group(
    inventory: &Inventory,
    id: &GroupId,
    records: &GroupRecords,
    asg: &AutoScalingGroup,
    nodes: &[&Node],
    lacks_zones: bool,
) -> Launch {
    let managed = records.managed;
    let data = match records.declared {
        Some(declared) if records.is_only_declared => Some(&*declared.launch),
        _ => inventory.launch_data(asg).or_else(|| inventory.template_data(managed?.launch_template.as_ref()?)),
    };
    let overridden = asg.overrides.iter().find_map(|choice| choice.requirements.clone());
    let requirements = overridden.or_else(|| data?.requirements.clone());

    let mut types = overridden_types(inventory, asg, managed);
    if types.is_empty() {
        let own = data.map(|data| data.instance_type.clone()).filter(|name| !name.is_empty() && requirements.is_none());
        let sources = [
            Vec::from_iter(own),
            managed.map(|managed| managed.instance_types.clone()).unwrap_or_default(),
            requirements
                .as_ref()
                .map(|wanted| by_attributes(inventory, wanted, ami_arch(asg, managed, nodes)))
                .unwrap_or_default(),
            label_values(nodes.iter().copied(), INSTANCE_TYPE_LABEL).into_iter().take(MOST_TYPES).collect(),
        ];
        let names = sources.into_iter().find(|names| !names.is_empty()).unwrap_or_default();
        types = names.into_iter().map(|name| LaunchedType { name, config: None }).collect();
    }
    let templates = templates(inventory, asg);
    Launch {
        types,
        types_are_stated: data.is_some() || managed.is_some() || !asg.overrides.is_empty(),
        requirements,
        is_sized_by_requirements: asg.distribution.is_some() || !asg.overrides.is_empty(),
        capacity_type: capacity_type(asg, managed, data),
        config: node_config(data, managed),
        managed: managed.map(added_by_eks),
        unknown: unknown(id, asg, managed, data, lacks_zones),
        identity: templates.as_deref().and_then(|templates| identity(templates, managed)),
        templates: templates.unwrap_or_default(),
    }
}

/// Notes which nodes were launched from a template that the ASG no longer uses.
pub(super) fn flag_outdated(inventory: &Inventory, asg: &AutoScalingGroup, nodes: &mut [&mut Node]) {
    let Some(current) = templates(inventory, asg) else { return };
    let members = asg.members.iter();
    let outdated =
        members.filter(|member| !member.launched_from.is_empty() && !current.contains(&member.launched_from));
    let outdated: rustc_hash::FxHashSet<&str> = outdated.map(|member| member.instance_id.as_str()).collect();
    for node in nodes {
        node.is_outdated = node.instance_id().is_some_and(|id| outdated.contains(id));
    }
}

fn overridden_types(
    inventory: &Inventory,
    asg: &AutoScalingGroup,
    managed: Option<&EksNodeGroup>,
) -> Vec<LaunchedType> {
    let named = asg.overrides.iter().filter(|choice| !choice.instance_type.is_empty());
    let own_config = |template: &TemplateRef| node_config(inventory.template_data(template), managed);
    named
        .map(|choice| LaunchedType {
            name: choice.instance_type.clone(),
            config: choice.launch_template.as_ref().map(own_config),
        })
        .collect()
}

/// As `kubernetes.io/arch` spells it.
pub fn arch_of_ami_type(ami_type: &str) -> Option<&'static str> {
    [("ARM_64", "arm64"), ("x86_64", "amd64")]
        .into_iter()
        .find(|(word, _)| ami_type.contains(word))
        .map(|(_, arch)| arch)
}

/// What the group's nodes, its EKS node group or a tag for the autoscaler tell of its AMI.
fn ami_arch<'a>(asg: &'a AutoScalingGroup, managed: Option<&EksNodeGroup>, nodes: &[&'a Node]) -> Option<&'a str> {
    let ami_type = managed.map_or("", |managed| &managed.ami_type);
    let of_tag = || asg.tags.get(format!("{AUTOSCALER_TAG}node-template/label/{ARCH_LABEL}").as_str()).map(Str::as_str);
    let of_nodes = nodes.iter().find_map(|node| node.label(ARCH_LABEL));
    arch_of_ami_type(ami_type).or(of_nodes).or_else(of_tag)
}

fn is_made_by(instance: &InstanceType, maker: &str) -> bool {
    match (maker, instance.cpu_manufacturer.as_str()) {
        ("amazon-web-services", "") => instance.arch() == "arm64",
        (_, "") => instance.arch() == "amd64",
        ("amazon-web-services", stated) => stated == "AWS",
        (_, stated) => stated.eq_ignore_ascii_case(maker),
    }
}

/// The types that meet the attributes that podberth reads, smallest first. They are of both architectures if nothing
/// tells which the AMI has.
fn by_attributes(inventory: &Inventory, wanted: &TypeRequirements, ami_arch: Option<&str>) -> Vec<Str> {
    let (arch, makers) = (wanted.arch.or(ami_arch), &wanted.cpu_manufacturers);
    let is_within = |value: i64, least: i64, most: Option<i64>| value >= least && most.is_none_or(|most| value <= most);
    let [allowed, excluded] = [&wanted.allowed, &wanted.excluded]
        .map(|patterns| patterns.iter().map(|pattern| WildMatch::new(pattern)).collect::<Vec<_>>());
    let is_wanted = |instance: &&InstanceType| {
        let matches = |pattern: &WildMatch| pattern.matches(&instance.name);
        arch.is_none_or(|arch| instance.arch() == arch)
            && (makers.is_empty() || makers.iter().any(|maker| is_made_by(instance, maker)))
            && instance.gpu_count() >= wanted.min_gpus
            && is_within(instance.vcpus, wanted.min_vcpus, wanted.max_vcpus)
            && is_within(instance.memory_mib, wanted.min_memory_mib, wanted.max_memory_mib)
            && (allowed.is_empty() || allowed.iter().any(matches))
            && !excluded.iter().any(matches)
    };
    let all = inventory.cloud.instance_types.values().map(|instance| &**instance);
    let mut types: Vec<&InstanceType> = all.filter(is_wanted).collect();
    types.sort_by_key(|instance| (instance.vcpus, instance.memory_mib, instance.arch()));
    types.dedup_by_key(|instance| (instance.vcpus, instance.memory_mib, instance.arch()));
    types.into_iter().take(MOST_TYPES).map(|instance| instance.name.clone()).collect()
}

fn capacity_type(asg: &AutoScalingGroup, managed: Option<&EksNodeGroup>, data: Option<&LaunchData>) -> CapacityType {
    let all = |is_spot| if is_spot { CapacityType::Spot } else { CapacityType::OnDemand };
    match (managed, asg.distribution) {
        (Some(managed), _) => all(managed.capacity_type == "SPOT"),
        (None, Some(Distribution { on_demand_percent: 100, .. })) => CapacityType::OnDemand,
        (None, Some(Distribution { on_demand_percent: 0, on_demand_base: 0 })) => CapacityType::Spot,
        (None, Some(Distribution { on_demand_base, on_demand_percent })) => {
            CapacityType::Mixed { on_demand_base, on_demand_percent }
        }
        (None, None) => data.map_or(CapacityType::Unknown, |data| all(data.spot)),
    }
}

fn node_config(data: Option<&LaunchData>, managed: Option<&EksNodeGroup>) -> NodeConfig {
    let boot = data.and_then(|data| data.boot.clone()).unwrap_or_default();
    let ami_type = managed.map_or("", |managed| &managed.ami_type);
    let os = if boot.format == BootFormat::Windows || ami_type.starts_with("WINDOWS") {
        NodeOs::Windows
    } else if boot.format == BootFormat::Bottlerocket || ami_type.starts_with("BOTTLEROCKET") {
        NodeOs::Bottlerocket
    } else {
        NodeOs::Linux
    };
    // Bottlerocket keeps pods' storage on a second volume.
    let disks = data.map_or(&[][..], |data| &data.disks);
    let on = |wanted: &str| disks.iter().find(|(device, _)| device == wanted);
    let disk = if os == NodeOs::Bottlerocket { on("/dev/xvdb") } else { on("/dev/xvda").or(disks.first()) };
    NodeConfig {
        os,
        marks: Marks { labels: boot.labels, taints: boot.taints },
        computed_labels: boot.computed_labels,
        kubelet: boot.kubelet,
        local_disks: boot.local_disks,
        disk_gib: disk.map(|(_, gib)| *gib).or_else(|| managed?.disk_gib),
    }
}

fn added_by_eks(group: &EksNodeGroup) -> Managed {
    Managed {
        capacity_label: if group.capacity_type.is_empty() { "ON_DEMAND".into() } else { group.capacity_type.clone() },
        marks: Marks { labels: group.labels.clone(), taints: group.taints.clone() },
        taints_without_value: group.taints_without_value.clone(),
        tags: group.tags.clone(),
        sets_max_pods: group.ami_type != "CUSTOM",
    }
}

fn unknown(
    id: &GroupId,
    asg: &AutoScalingGroup,
    managed: Option<&EksNodeGroup>,
    data: Option<&LaunchData>,
    lacks_zones: bool,
) -> Option<UnknownLaunch> {
    let missing = |kind, name: &str| Some(UnknownLaunch::Missing(kind, name.into()));
    if id.kind == GroupKind::NodeGroup && managed.is_none() {
        return missing(Kind::NodeGroup, &id.name);
    }
    // EKS's own template holds nothing that the node group does not tell.
    let users_template = managed.map_or(&asg.launch_template, |managed| &managed.launch_template);
    match (data, users_template) {
        (None, Some(TemplateRef { id, name, .. })) => {
            return missing(Kind::LaunchTemplateVersion, if name.is_empty() { id } else { name });
        }
        (None, None) if managed.is_none() => return missing(Kind::LaunchConfiguration, &asg.launch_configuration),
        _ if lacks_zones => return missing(Kind::Subnet, ""),
        _ => {}
    }
    let is_unreadable = match data.and_then(|data| data.boot.as_ref()) {
        Some(boot) => boot.incomplete || managed.is_none() && boot.format == BootFormat::Unrecognised,
        None => managed.is_none(),
    };
    is_unreadable.then_some(UnknownLaunch::UserData)
}

/// Each template version or launch configuration in use, as a member names it. `None` if `$Latest` or `$Default` cannot
/// be resolved.
fn templates(inventory: &Inventory, asg: &AutoScalingGroup) -> Option<Vec<Str>> {
    let resolved = |wanted: &TemplateRef| match inventory.template_version(wanted) {
        Some(version) => Some(launched_from(&version.id, &version.number.to_string())),
        None => wanted.version.parse::<i64>().is_ok().then(|| launched_from(&wanted.id, &wanted.version)),
    };
    let templates = asg.launch_template.iter().chain(asg.overrides.iter().flat_map(|choice| &choice.launch_template));
    let mut names = templates.map(resolved).collect::<Option<Vec<Str>>>()?;
    if !asg.launch_configuration.is_empty() {
        names.push(asg.launch_configuration.clone());
    }
    Some(names)
}

fn identity(templates: &[Str], managed: Option<&EksNodeGroup>) -> Option<String> {
    let mut parts: Vec<String> = templates.iter().map(Str::to_string).collect();
    if let Some(managed) = managed {
        parts.push(managed.ami_type.to_string());
        parts.extend(managed.labels.iter().map(|(key, value)| format!("{key}={value}")));
        parts.extend(managed.taints.iter().map(Taint::to_string));
    }
    (!parts.is_empty()).then(|| parts.join(" "))
}
