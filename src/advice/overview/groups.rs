//! What each group is, and its next node in each view.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::beliefs;
use crate::{
    advice::{cost, fix::labels::is_reserved},
    engine::{
        Cluster,
        index::{Column, GroupEntry, NodeTemplate},
        scale_up::cluster_autoscaler,
    },
    model::{
        CPU, FactSource, FactTopic, GPU, GroupDetail, GroupSummary, GrowthGate, INSTANCE_TYPE_LABEL, Kind, MEMORY,
        Marks, Mention, Node, NodeFact, ObjectRef, ResourceUse, Size, Str, Worded, ZONE_LABEL,
    },
};

const MOST_TYPES: usize = 20;

pub fn summary(cluster: &Cluster, group: &GroupEntry) -> GroupSummary {
    let or_of_nodes = |declared: Vec<Str>, label| {
        if declared.is_empty() { cluster.nodes.column(label).values_among(&group.nodes, MOST_TYPES) } else { declared }
    };
    let mut gates = group.next.gates.clone();
    let sizes = group.scaling().map(|asg| {
        let (max, by_flag) = cluster_autoscaler::max_size(&cluster.objects.scalers, asg);
        gates.extend((asg.size.desired >= max).then_some(GrowthGate::AtMaxSize { max, by_flag }));
        Size { max, ..asg.size }
    });
    let resources = [(CPU, 1000.0), (MEMORY, 1.0), (GPU, 1.0)].map(|(resource, unit)| {
        let sum = |column: Column<i64>| group.nodes.iter().map(|node| column.get(node) as f64).sum::<f64>() / unit;
        ResourceUse {
            resource,
            requested: sum(cluster.used(resource)),
            allocatable: sum(cluster.nodes.allocatable(resource)),
        }
    });
    GroupSummary {
        id: group.id.clone(),
        node_count: group.nodes.len(),
        sizes,
        instance_types: or_of_nodes(
            group.launch().iter().flat_map(|launch| &launch.types).map(|it| it.name.clone()).collect(),
            INSTANCE_TYPE_LABEL,
        ),
        zones: or_of_nodes(group.scaling().map(|scaling| scaling.zones.clone()).unwrap_or_default(), ZONE_LABEL),
        resources: resources.into_iter().filter(|it| it.allocatable > 0.0).collect(),
        gates,
        declared_only: !group.exists,
    }
}

/// `is_shown` tells the namespaces whose workloads may be told of.
pub fn detail(cluster: &Cluster, group: &GroupEntry, is_shown: impl Fn(&str) -> bool) -> GroupDetail {
    let next = &group.next;
    let has_autoscaler = !next.gates.contains(&GrowthGate::NoAutoscaler);
    let at_zero = next.synthetic.as_ref().filter(|_| has_autoscaler);
    let believed = likest(&next.believed, at_zero).filter(|_| has_autoscaler);
    let real = likest(&next.real, believed);
    let at_zero = at_zero.filter(|at_zero| believed.is_none_or(|believed| believed.id != at_zero.id));
    let facts = |template: Option<&Arc<NodeTemplate>>| -> Arc<[NodeFact]> {
        let Some(template) = template else { return Arc::default() };
        let may_see = |mention: &Mention| mention.objects.iter().all(|daemon| is_shown(&daemon.namespace));
        template.facts.iter().filter(|fact| fact.name.mentions().iter().all(may_see)).cloned().collect()
    };
    let existing = group.nodes.iter().next().filter(|_| real.is_none());
    let existing_node = existing.map(|node| facts_of(cluster.nodes.get(node))).unwrap_or_default();
    let [real_node, believed_node, believed_node_at_zero] = [real, believed, at_zero].map(facts);

    let workloads = cluster.objects.workloads.values().filter(|it| it.is_top_level() && is_shown(&it.meta.namespace));
    let requirements = workloads.flat_map(|workload| workload.template.spec.node_requirements()).flatten();
    let mut selected: BTreeSet<Str> = requirements.map(|(requirement, _)| requirement.key).collect();
    let views = [&real_node, &believed_node, &believed_node_at_zero, &existing_node];
    selected.retain(|key| {
        views
            .iter()
            .flat_map(|facts| facts.iter())
            .any(|fact| fact.topic == FactTopic::Label && fact.name == key.message())
    });
    let mut disbeliefs = beliefs::differences(&real_node, &believed_node, false);
    let at_zero = beliefs::differences(&real_node, &believed_node_at_zero, true);
    disbeliefs.extend(at_zero.into_iter().filter(|_| group.scaling().is_some_and(|asg| asg.size.min == 0)));
    GroupDetail {
        summary: summary(cluster, group),
        used: group.pool().map(|pool| pool.used.clone()).unwrap_or_default(),
        marks: marks(cluster, group),
        disbeliefs,
        tenants: tenants(cluster, group, is_shown),
        cost: cost::of_group(cluster, group),
        real_node,
        believed_node,
        believed_node_at_zero,
        existing_node,
        selected_labels: selected.into_iter().collect(),
        tags: group.scaling().map(|asg| asg.tags.clone()).unwrap_or_default(),
        requirements: group
            .pool()
            .iter()
            .flat_map(|pool| &pool.requirements)
            .map(|it| it.requirement.clone())
            .collect(),
        limits: group.pool().map(|pool| pool.limits.clone()).unwrap_or_default(),
        doubt: next.doubt.clone(),
    }
}

/// Those that all its nodes have, or else its next one.
fn marks(cluster: &Cluster, group: &GroupEntry) -> Marks {
    if let Some(pool) = group.pool() {
        return Marks { labels: pool.labels.clone(), taints: pool.taints.clone() };
    }
    let mut nodes: Vec<&Node> = cluster.nodes_of(group).collect();
    nodes.extend(group.next.real.iter().filter(|_| group.nodes.is_empty()).map(|it| &*it.node));
    let Some(first) = nodes.first() else { return Marks::default() };
    let mut marks = Marks { labels: first.labels.clone(), taints: first.taints.clone() };
    marks.labels.retain(|key, value| !is_reserved(key) && nodes.iter().all(|node| node.labels.get(key) == Some(value)));
    marks.taints.retain(|taint| nodes.iter().all(|node| node.taints.contains(taint)));
    marks
}

fn tenants(cluster: &Cluster, group: &GroupEntry, is_shown: impl Fn(&str) -> bool) -> Vec<(ObjectRef, usize)> {
    let mut counts: BTreeMap<&ObjectRef, usize> = BTreeMap::new();
    let owners = group.nodes.iter().flat_map(|node| cluster.pods_on(node)).map(|pod| &*pod.workload);
    owners
        .filter(|id| id.kind != Kind::DaemonSet && is_shown(&id.namespace))
        .for_each(|id| *counts.entry(id).or_default() += 1);
    let mut tenants: Vec<_> = counts.into_iter().map(|(id, pods)| (id.clone(), pods)).collect();
    tenants.sort_by_key(|(_, pods)| Reverse(*pods));
    tenants
}

/// The possibility that is nearest to `other`, so that a comparison shows no difference that is only AWS's choice.
fn likest<'a>(templates: &'a [Arc<NodeTemplate>], other: Option<&Arc<NodeTemplate>>) -> Option<&'a Arc<NodeTemplate>> {
    templates.iter().min_by_key(|template| {
        [INSTANCE_TYPE_LABEL, ZONE_LABEL]
            .map(|key| other.is_some_and(|it| it.node.label(key) != template.node.label(key)))
    })
}

fn facts_of(node: &Node) -> Arc<[NodeFact]> {
    NodeFact::of_node(node, |_, _| FactSource::LiveNode).into()
}
