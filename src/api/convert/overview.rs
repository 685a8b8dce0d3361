//! Workloads and groups in brief.

use super::{
    basic::{count, each, group_ref, object, verdict},
    blocker::{blockers, requirement},
    growth::{self, fact},
    placement::{gaps, replicas},
};
use crate::{
    model::{
        Blocker, Cause, Disbelief, GroupDetail, GroupFit, GroupSummary, NodeFact, Quantity, ResourceUse, Size,
        Standing, Str, View, WorkloadSummary,
    },
    service::Audience,
    v1,
};

const MOST_TENANTS: usize = 100;

pub fn workload_summary(workload: WorkloadSummary, to: &Audience) -> v1::WorkloadSummary {
    let WorkloadSummary { standing, summary, replicas: counts, groups } = workload;
    let Standing { workload, verdict: outcome, restart, is_stuck, alike } = standing;
    v1::WorkloadSummary {
        workload: object(workload, to),
        verdict: verdict(outcome),
        restart_verdict: restart.map_or(0, verdict),
        summary: to.text(summary),
        replicas: Some(replicas(counts)),
        groups: groups.into_iter().map(group_fit).collect(),
        alike_count: count(alike),
        stuck: is_stuck,
    }
}

fn group_fit(GroupFit { id, verdict: outcome, blocker, pod_count }: GroupFit) -> v1::GroupFit {
    let v1::Blocker { rule, view, .. } =
        blockers(Vec::from_iter(blocker), &Audience::UNLIMITED).pop().unwrap_or_default();
    v1::GroupFit { group: group_ref(&id), verdict: verdict(outcome), rule, view, pod_count: count(pod_count) }
}

pub fn group_summary(group: GroupSummary, to: &Audience) -> v1::GroupSummary {
    let GroupSummary { id, node_count, sizes, instance_types, zones, resources, gates, declared_only } = group;
    let sizes = sizes.map(|Size { min, desired, max, weighted }| {
        let [min, desired, max] = [min, desired, max].map(|size| u32::try_from(size).unwrap_or(0));
        v1::GroupSizes { min, desired, max, weighted }
    });
    let usage = |ResourceUse { resource, requested, allocatable }| v1::ResourceUse {
        resource: resource.into(),
        requested,
        allocatable,
    };
    let blocker = |gate| Blocker { view: View::Growth, ..Cause::Growth(gate).into() };
    v1::GroupSummary {
        group: group_ref(&id),
        node_count: count(node_count),
        sizes,
        instance_types: each(instance_types),
        zones: each(zones),
        resources: resources.into_iter().map(usage).collect(),
        blockers: blockers(gates.into_iter().map(blocker).collect(), to),
        declared_only,
    }
}

pub fn group_detail(
    group: GroupDetail,
    cluster: String,
    snapshot: v1::Snapshot,
    to: &Audience,
) -> v1::GetGroupResponse {
    let GroupDetail {
        summary,
        real_node,
        believed_node,
        believed_node_at_zero,
        existing_node,
        selected_labels,
        tags,
        requirements,
        limits,
        used,
        marks,
        disbeliefs,
        tenants,
        cost,
        doubt,
    } = group;
    let facts = |facts: &[NodeFact]| facts.iter().map(|it| fact(it, to)).collect();
    let quantity = |(resource, figure): (Str, Quantity)| (resource.into(), figure.to_string());
    let tenant = |(workload, pods)| v1::Tenant { workload: object(workload, to), pod_count: count(pods) };
    let disbelief = |Disbelief { topic, name, real, believed, at_zero }| v1::Disbelief {
        topic: growth::topic(topic),
        name: name.into(),
        real: real.map(Into::into),
        believed: believed.map(Into::into),
        at_zero,
    };
    v1::GetGroupResponse {
        cluster,
        snapshot: Some(snapshot),
        summary: Some(group_summary(summary, to)),
        real_node: facts(&real_node),
        believed_node: facts(&believed_node),
        believed_node_at_zero: facts(&believed_node_at_zero),
        existing_node: facts(&existing_node),
        selected_labels: each(selected_labels),
        tags: tags.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        requirements: requirements.into_iter().map(requirement).collect(),
        limits: limits.into_iter().map(quantity).collect(),
        used: used.into_iter().map(quantity).collect(),
        labels: marks.labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        taints: marks.taints.iter().map(ToString::to_string).collect(),
        disbeliefs: disbeliefs.into_iter().map(disbelief).collect(),
        tenant_count: count(tenants.len()),
        tenants: tenants.into_iter().take(MOST_TENANTS).map(tenant).collect(),
        cost: cost.map(growth::cost),
        gaps: gaps(Vec::from_iter(doubt), to),
    }
}
