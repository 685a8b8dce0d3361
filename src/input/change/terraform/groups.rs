//! The changes to resources in a plan, as steps for groups.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    resources::{Change, Resource},
    step::{Action, Step, trimmed},
    templates, translation,
};
use crate::{
    input::{allow_list, trim::text_of},
    model::{Kind, Str},
};

/// Of each type, the attributes that bear on placement.
const NODE_GROUP: &[&str] = &[
    "labels",
    "taint",
    "scaling_config",
    "instance_types",
    "ami_type",
    "capacity_type",
    "disk_size",
    "subnet_ids",
    "launch_template",
];
const ASG: &[&str] = &[
    "min_size",
    "max_size",
    "desired_capacity",
    "suspended_processes",
    "vpc_zone_identifier",
    "availability_zones",
    "launch_template",
    "launch_configuration",
    "mixed_instances_policy",
];
const PROFILE: &[&str] = &["selector"];
/// A change to these leaves the nodes standing.
const IN_PLACE: &[&str] =
    &["labels", "taint", "scaling_config", "min_size", "max_size", "desired_capacity", "suspended_processes"];
/// The provider fills these in where they are not set, so that they are unknown in most plans.
const COMPUTED: &[&str] = &[
    "ami_type",
    "capacity_type",
    "disk_size",
    "desired_capacity",
    "availability_zones",
    "launch_template",
    "mixed_instances_policy",
];

pub fn steps(all: &[Resource]) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    for resource in all {
        let (kind, name, attributes) = match resource.of.as_str() {
            "aws_eks_node_group" => (Kind::NodeGroup, "node_group_name", NODE_GROUP),
            "aws_autoscaling_group" => (Kind::AutoScalingGroup, "name", ASG),
            "aws_eks_fargate_profile" => (Kind::FargateProfile, "fargate_profile_name", PROFILE),
            "aws_autoscaling_group_tag" => {
                steps.extend(of_tag(resource, all));
                continue;
            }
            _ => {
                let group = (resource.of.clone(), resource.address.rsplit('.').next().unwrap_or_default().into());
                let address = resource.address.clone();
                steps.extend(bears_on_pods(resource).then(|| Step {
                    address,
                    group,
                    action: Action::Unread,
                    ..Step::default()
                }));
                continue;
            }
        };
        let (change, new_name) = (&resource.change, resource.name(name));
        let old_name = text_of(&change.before[name]).map(Str::from);
        let is_kept = change.after.is_object() && old_name.as_ref() == Some(&new_name);
        steps.extend(
            old_name.filter(|_| change.does("delete") && !is_kept).map(|it| resource.step(kind, it, Action::Remove)),
        );
        if change.after.is_object() {
            let step = resource.step(kind, new_name.clone(), Action::Create);
            let step = of_group(resource, all, (kind, attributes), is_kept, step);
            steps.extend(step.map_err(|cause| format!("{}: {cause}", resource.address))?);
        }
        if is_kept && kind == Kind::AutoScalingGroup {
            steps.extend(tag_steps(resource, (kind, &new_name)));
        }
    }
    Ok(steps)
}

fn bears_on_pods(Resource { of, change, .. }: &Resource) -> bool {
    const OF_PODS: [&str; 10] = [
        "helm_release",
        "kubectl_manifest",
        "kubernetes_manifest",
        "kubernetes_deployment",
        "kubernetes_stateful_set",
        "kubernetes_daemonset",
        "kubernetes_daemon_set",
        "kubernetes_job",
        "kubernetes_cron_job",
        "kubernetes_pod",
    ];
    let is_applied = change.does("create") || change.does("update");
    OF_PODS.contains(&of.trim_end_matches("_v1")) && is_applied || of == "aws_eks_cluster" && change.does("delete")
}

/// `None` if nothing that bears on placement changes.
fn of_group(
    resource: &Resource,
    all: &[Resource],
    (kind, read): (Kind, &[&str]),
    exists: bool,
    mut step: Step,
) -> Result<Option<Step>, String> {
    let (change, template) = (&resource.change, templates::of(resource, all));
    let is_open = |attribute: &&&str| match **attribute {
        "instance_types" => change.is_unknown(attribute) && change.after["launch_template"][0].is_null(),
        // The subnets of a new group are taken to be in the cluster's zones.
        "subnet_ids" | "vpc_zone_identifier" => change.is_unknown(attribute) && change.does("update"),
        other => change.is_unknown(other) && !COMPUTED.contains(&other),
    };
    step.unknown = read.iter().filter(is_open).map(|it| Str::from(*it)).chain(template.unknown).collect();
    let altered = read.iter().filter(|it| exists && change.alters(it) && **it != "launch_template");
    step.attributes = altered.map(|it| Str::from(*it)).chain(template.altered.into_iter().filter(|_| exists)).collect();
    if exists {
        let is_replaced = change.does("delete");
        if step.attributes.is_empty() && step.unknown.is_empty() && !is_replaced {
            return Ok(None);
        }
        let desired =
            |side: &Value| side["scaling_config"][0]["desired_size"].as_i64().or(side["desired_capacity"].as_i64());
        step.action = Action::Update {
            relaunches: is_replaced || step.attributes.iter().any(|it| !IN_PLACE.contains(&it.as_str())),
            sets_desired: is_replaced || desired(&change.after).is_some_and(|it| Some(it) != desired(&change.before)),
        };
    }
    let described = translation::group(kind, &step.group.1, &change.after, template.reference);
    for (kind, described) in
        [(kind, described)].into_iter().chain(template.described.map(|it| (Kind::LaunchTemplateVersion, it)))
    {
        step.objects.push(serde_json::from_str(&trimmed(kind, &described)?.json).map_err(|error| error.to_string())?);
    }
    Ok(Some(step))
}

fn of_tag(resource: &Resource, all: &[Resource]) -> Vec<Step> {
    let Change { before, after, .. } = &resource.change;
    let stated = text_of(&after["autoscaling_group_name"]).or_else(|| text_of(&before["autoscaling_group_name"]));
    let is_new_group = |it: &&Resource| it.of == "aws_eks_node_group" && it.change.does("create");
    match (stated, resource.fellow(all.iter().filter(is_new_group))) {
        (Some(name), _) => tag_steps(resource, (Kind::AutoScalingGroup, &name.into())),
        (None, Some(group)) => tag_steps(resource, (Kind::NodeGroup, &group.name("node_group_name"))),
        (None, None) => {
            let steps = tag_steps(resource, (Kind::AutoScalingGroup, &resource.address));
            steps.into_iter().map(|step| Step { unknown: vec!["autoscaling_group_name".into()], ..step }).collect()
        }
    }
}

/// For the tags that the autoscaler reads. The values of the others are withheld, and bear on nothing.
fn tag_steps(resource: &Resource, (kind, name): (Kind, &Str)) -> Vec<Step> {
    let tags = |side: &Value| -> BTreeMap<String, Option<Str>> {
        let all = side["tag"].as_array().into_iter().flatten();
        let read = all.filter_map(|tag| Some((text_of(&tag["key"])?, tag["value"].as_str().map(Str::from))));
        read.filter(|(key, value)| allow_list::stand_in(key, value.as_deref().unwrap_or("?")).is_none()).collect()
    };
    let (before, after) = (tags(&resource.change.before), tags(&resource.change.after));
    let removed = before.keys().filter(|key| !after.contains_key(*key) && resource.change.after_unknown["tag"] != true);
    let set = after.iter().filter(|(key, value)| before.get(*key) != Some(value));
    let step = |key: &String, value: Option<Str>, is_known: bool| Step {
        attributes: vec!["tag".into()],
        unknown: if is_known { Vec::new() } else { vec!["tag".into()] },
        ..resource.step(kind, name.clone(), Action::Tag { key: key.into(), value })
    };
    removed
        .map(|key| step(key, None, true))
        .chain(set.map(|(key, value)| step(key, value.clone(), value.is_some())))
        .collect()
}
