//! The steps that change a group: `aws` and `kubectl` commands, and the same for eksctl and Terraform.

use serde_json::{Value, json};

use super::{
    Writer, patch,
    shell::{self, hcl, option},
};
use crate::{
    advice::fix::apply::edit_pool,
    engine::{
        Cluster, future,
        groups::{EKSCTL_GROUP_LABEL, Group},
    },
    model::*,
};

pub(super) fn add(cluster: &Cluster, group: &Group, edits: &[&Edit], out: &mut Writer) {
    if let Some(pool) = &group.pool {
        return node_pool(pool, edits, out);
    }
    let aws = Aws { cluster, group };
    if !group.exists {
        out.by_hand(format!("Change {} in the eksctl file as the snippet shows, before it is created", group.id.name));
    }
    for edit in edits.iter().filter(|_| group.exists) {
        match edit {
            Edit::SetTag { .. } | Edit::DeleteTag { .. } | Edit::DropAutoscalerPolicy => {}
            Edit::RemoveFargateSelector(selector) => aws.fargate_profile(selector, out),
            Edit::SetLabel { .. } | Edit::RemoveTaint(_) => aws.label_or_taint(edit, out),
            _ => aws.size(edit, out),
        }
    }
    if let Some(asg) = &group.asg {
        aws.tags(asg, edits, out);
        eksctl(group, asg, edits, out);
        terraform(group, asg, edits, out);
    }
}

fn node_pool(pool: &NodePool, edits: &[&Edit], out: &mut Writer) {
    let view = |pool: &NodePool| {
        let requirement = |it: &PoolRequirement| {
            let mut fields = json!(it.requirement);
            it.min_values.into_iter().for_each(|least| fields["minValues"] = least.into());
            fields
        };
        let spec = json!({"taints": pool.taints, "requirements": pool.requirements.iter().map(requirement).collect::<Vec<_>>()});
        json!({"spec": {"limits": pool.limits, "template": {"metadata": {"labels": pool.labels}, "spec": spec}}})
    };
    let mut changed = pool.clone();
    edits.iter().for_each(|edit| edit_pool(&mut changed, edit));
    out.patch("merge", &patch::difference(&view(pool), &view(&changed)).unwrap_or_default());
    if edits.iter().any(|edit| matches!(edit, Edit::SetLabel { .. } | Edit::RemoveTaint(_))) {
        out.by_hand("Expect Karpenter to replace the pool's existing nodes, which have then drifted");
    }
}

struct Aws<'a> {
    cluster: &'a Cluster,
    group: &'a Group,
}

impl Aws<'_> {
    fn command(&self, service: &str, call: &str, options: &[Vec<String>]) -> Vec<String> {
        let of_zone = || self.group.outlook.blueprint.zones.first().map(|zone| future::region_of(zone));
        let region = self
            .cluster
            .objects
            .aws
            .cluster
            .as_ref()
            .map(|it| it.region.as_str())
            .filter(|it| !it.is_empty())
            .or_else(of_zone);
        let start = ["aws", service, call].map(String::from).into_iter();
        start.chain(region.into_iter().flat_map(|region| option("region", region))).chain(options.concat()).collect()
    }

    fn eks(&self, call: &str, name_option: &str, own_cluster: &str, options: &[Vec<String>]) -> Vec<String> {
        let known = self.cluster.groups.eks_name.as_ref().unwrap_or(&self.cluster.info().cluster);
        let names = [
            option("cluster-name", if own_cluster.is_empty() { known } else { own_cluster }),
            option(name_option, &self.group.id.name),
        ];
        self.command("eks", call, &[&names[..], options].concat())
    }

    fn update_node_group(&self, name: &str, value: &str) -> Vec<String> {
        let cluster = self.group.node_group.as_ref().map_or("", |it| &it.cluster);
        self.eks("update-nodegroup-config", "nodegroup-name", cluster, &[option(name, value)])
    }

    fn tags(&self, asg: &AutoScalingGroup, edits: &[&Edit], out: &mut Writer) {
        let tag = |key: &Str, rest: Vec<(&'static str, Value)>| {
            [
                vec![
                    ("ResourceId", json!(asg.name)),
                    ("ResourceType", json!("auto-scaling-group")),
                    ("Key", json!(key)),
                ],
                rest,
            ]
            .concat()
        };
        let (mut set, mut deleted) = (Vec::new(), Vec::new());
        for edit in edits.iter().filter(|_| self.cluster.objects.aws.auto_scaling_groups.contains_key(&asg.name)) {
            match edit {
                // The autoscaler reads the ASG alone, and a key with a slash can break the launch of an instance.
                Edit::SetTag { key, value } => {
                    set.push(tag(key, vec![("Value", json!(value)), ("PropagateAtLaunch", json!(false))]))
                }
                Edit::DeleteTag { key } => deleted.push(tag(key, Vec::new())),
                _ => {}
            }
        }
        for (description, call, tags) in
            [("Delete the tag", "delete-tags", deleted), ("Tag the ASG", "create-or-update-tags", set)]
        {
            let as_json = || {
                vec![Value::from_iter(tags.iter().map(|fields| Value::from_iter(fields.iter().cloned()))).to_string()]
            };
            let values =
                tags.iter().map(|fields| shell::shorthand(fields)).collect::<Option<Vec<_>>>().unwrap_or_else(as_json);
            if !tags.is_empty() {
                out.run(description, &self.command("autoscaling", call, &[vec!["--tags".into()], values]));
            }
        }
        let is_template = |edit: &&Edit| matches!(edit, Edit::SetTag { key, .. } | Edit::DeleteTag { key } if future::tags::split(key).is_some());
        if self.group.exists && self.group.nodes.is_empty() && edits.iter().any(is_template) {
            out.by_hand("If the group has had a node since the autoscaler started, restart the autoscaler: it remembers that node and ignores tags until then");
        }
    }

    fn size(&self, edit: &Edit, out: &mut Writer) {
        let Some(asg) = &self.group.asg else { return };
        let named = option("auto-scaling-group-name", &asg.name);
        let (max, desired) = match *edit {
            Edit::SetMaxSize(size) => (size, None),
            Edit::SetDesiredSize(size) => (size.max(asg.max_size), Some(size)),
            _ => {
                return out.run(
                    "Resume launches",
                    &self.command("autoscaling", "resume-processes", &[named, option("scaling-processes", "Launch")]),
                );
            }
        };
        let command = if self.group.id.kind == GroupKind::NodeGroup {
            let desired = desired.map(|size| format!(",desiredSize={size}")).unwrap_or_default();
            self.update_node_group("scaling-config", &format!("maxSize={max}{desired}"))
        } else {
            let desired = desired.map(|size| option("desired-capacity", &size.to_string())).unwrap_or_default();
            self.command(
                "autoscaling",
                "update-auto-scaling-group",
                &[named, option("max-size", &max.to_string()), desired],
            )
        };
        out.run("Resize the group", &command);
    }

    fn label_or_taint(&self, edit: &Edit, out: &mut Writer) {
        let (verb, argument, managed, flag) = match edit {
            Edit::SetLabel { key, value } => (
                "label",
                format!("{key}={value}"),
                ("labels", json!({"addOrUpdateLabels": {key.as_str(): value}})),
                "--node-labels",
            ),
            Edit::RemoveTaint(taint) => {
                let effect = if taint.effect == Effect::NoExecute { "NO_EXECUTE" } else { "NO_SCHEDULE" };
                let mut removed = json!({"key": taint.key, "effect": effect});
                if !taint.value.is_empty() {
                    removed["value"] = json!(taint.value);
                }
                ("taint", format!("{taint}-"), ("taints", json!({"removeTaints": [removed]})), "--register-with-taints")
            }
            _ => return,
        };
        if self.group.node_group.is_some() {
            return out.run(
                "Change the node group. EKS changes its nodes to match",
                &self.update_node_group(managed.0, &managed.1.to_string()),
            );
        }
        let place = if self.group.asg.is_some() {
            format!("the kubelet's {flag} in the launch template's user data")
        } else {
            "whatever defines the pool".into()
        };
        out.by_hand(format!("For nodes to come, make this change in {place}"));
        let is_affected = |node: &&Node| !matches!(edit, Edit::RemoveTaint(taint) if !node.taints.contains(taint));
        let names: Vec<&str> = self
            .group
            .nodes
            .iter()
            .map(|node| &**self.cluster.nodes.get(node))
            .filter(is_affected)
            .map(|node| node.name.as_str())
            .collect();
        if !names.is_empty() {
            out.run(
                "Change the nodes that exist",
                &[&["kubectl", verb, "--overwrite", "--", "nodes"], &names[..], &[&argument]].concat(),
            );
        }
    }

    fn fargate_profile(&self, removed: &FargateSelector, out: &mut Writer) {
        let Some(profile) = self.cluster.objects.aws.fargate_profiles.get(&self.group.id.name) else { return };
        let kept: Vec<Value> = profile
            .selectors
            .iter()
            .filter(|it| *it != removed)
            .map(|it| json!({"namespace": it.namespace, "labels": it.labels}))
            .collect();
        if !kept.is_empty() {
            out.by_hand(format!("A profile cannot be changed: first create another with the same role and subnets, and the selectors {}", Value::from(kept)));
        }
        out.run(
            "Delete the profile, which also deletes the pods that run under it",
            &self.eks("delete-fargate-profile", "fargate-profile-name", &profile.cluster, &[]),
        );
    }
}

/// Discovery tags always go under `tags`, which works whatever the group's instance role is.
fn eksctl(group: &Group, asg: &AutoScalingGroup, edits: &[&Edit], out: &mut Writer) {
    let name =
        group.declared.as_ref().map(|it| &it.name).or(asg.tags.get(EKSCTL_GROUP_LABEL)).unwrap_or(&group.id.name);
    let is_managed = group.id.kind == GroupKind::NodeGroup;
    let mut fields = json!({});
    for edit in edits {
        match edit {
            Edit::SetTag { key, value } => fields["tags"][key.as_str()] = json!(value),
            Edit::SetLabel { key, value } => fields["labels"][key.as_str()] = json!(value),
            Edit::SetMaxSize(size) => fields["maxSize"] = json!(size),
            Edit::SetDesiredSize(size) => {
                (fields["desiredCapacity"], fields["maxSize"]) = (json!(size), json!(size.max(&asg.max_size)))
            }
            _ => {}
        }
    }
    if is_managed && fields.get("tags").is_some() {
        fields["propagateASGTags"] = json!(true);
    }
    if fields != json!({}) {
        let list = if is_managed { "managedNodeGroups" } else { "nodeGroups" };
        let body = words::join(shell::yaml(&fields).lines().map(|line| format!("  {line}")), "\n");
        out.snippet(SnippetFormat::Eksctl, format!("{list}:\n- name: {}\n{body}", json!(name)));
    }
}

fn terraform(group: &Group, asg: &AutoScalingGroup, edits: &[&Edit], out: &mut Writer) {
    let is_managed = group.id.kind == GroupKind::NodeGroup;
    let sized = |name: &str, size: &i32| {
        if is_managed { format!("scaling_config {{\n  {name} = {size}\n}}") } else { format!("{name} = {size}") }
    };
    let block = |edit: &&Edit| match edit {
        Edit::SetTag { key, value } if is_managed => {
            let name: String = format!("tag_{}_{}", group.id.name, key.rsplit('/').next().unwrap_or(key))
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
                .collect();
            let tag = format!(
                "  tag {{\n    key                 = {}\n    value               = {}\n    propagate_at_launch = false\n  }}",
                hcl(key),
                hcl(value)
            );
            Some(format!(
                "resource \"aws_autoscaling_group_tag\" \"{name}\" {{\n  autoscaling_group_name = {}\n{tag}\n}}",
                hcl(&asg.name)
            ))
        }
        Edit::SetTag { key, value } => Some(format!(
            "tag {{\n  key                 = {}\n  value               = {}\n  propagate_at_launch = false\n}}",
            hcl(key),
            hcl(value)
        )),
        Edit::SetMaxSize(size) => Some(sized("max_size", size)),
        Edit::SetLabel { key, value } if is_managed => {
            Some(format!("labels = {{\n  {} = {}\n}}", hcl(key), hcl(value)))
        }
        _ => None,
    };
    let blocks: Vec<String> = edits.iter().filter_map(block).collect();
    if !blocks.is_empty() && group.exists && group.declared.is_none() && !asg.tags.contains_key(EKSCTL_GROUP_LABEL) {
        let resource = if is_managed { "aws_eks_node_group" } else { "aws_autoscaling_group" };
        out.snippet(SnippetFormat::Terraform, format!("# For the group's {resource}\n{}", blocks.join("\n")));
    }
}
