//! Nodes that do not exist yet.

use super::{
    basic::{count, each, group_ref, object, same_names},
    snapshot::time,
};
use crate::{
    model::{
        Cost, FactSource, FactTopic, FargateProblem, Fit, GrowthGate, NewNodes, NodeFact, PlannedNodes, PoolGate,
        ScaleUp, View,
    },
    service::Audience,
    v1,
};

pub fn view(view: View) -> i32 {
    same_names!(view, View: Present, RealNode, BelievedNode, Growth)
}

fn fit(fit: Fit) -> i32 {
    same_names!(fit, Fit: Always, Sometimes, Never, Unknown)
}

pub fn scale_up(scale_up: ScaleUp, to: &Audience) -> v1::ScaleUp {
    let ScaleUp {
        real,
        believed,
        may_grow,
        nodes_needed,
        nodes_arriving,
        headroom,
        instance_types,
        zones,
        real_node,
        believed_node,
    } = scale_up;
    v1::ScaleUp {
        real: fit(real),
        believed: believed.map_or(0, fit),
        may_grow,
        nodes_needed: count(nodes_needed),
        nodes_arriving: count(nodes_arriving),
        headroom: headroom.map(count),
        instance_types: each(instance_types),
        zones: each(zones),
        real_node: real_node.iter().map(|it| fact(it, to)).collect(),
        believed_node: believed_node.iter().map(|it| fact(it, to)).collect(),
    }
}

pub fn topic(topic: FactTopic) -> i32 {
    same_names!(topic, FactTopic: Label, Taint, Allocatable, Daemon)
}

pub fn fact(NodeFact { topic, name, value, source }: &NodeFact, to: &Audience) -> v1::NodeFact {
    v1::NodeFact {
        topic: self::topic(*topic),
        name: to.text(name.clone()),
        value: value.to_string(),
        source: same_names!(
            source, FactSource: LiveNode, NodeGroup, UserData, Eksctl, AutoScalingGroup, InstanceType, Estimate, Tag,
            Default, NodePool, DaemonSet, EarlierNode
        ),
    }
}

pub fn new_nodes(NewNodes { group, count: number, arriving, instance_types, planned }: NewNodes) -> v1::NewNodes {
    v1::NewNodes {
        group: group_ref(&group),
        count: count(number),
        arriving: count(arriving),
        instance_types: each(instance_types),
        planned: planned.into_iter().map(planned_nodes).collect(),
    }
}

pub fn cost(Cost { monthly, currency, priced_at }: Cost) -> v1::Cost {
    v1::Cost { monthly: monthly as f64 / 100.0, currency: currency.into(), priced_at: Some(time(priced_at)) }
}

fn planned_nodes(nodes: PlannedNodes) -> v1::PlannedNodes {
    v1::PlannedNodes {
        count: count(nodes.count),
        replicas: count(nodes.replicas),
        instance_type: nodes.instance_type.into(),
        zone: nodes.zone.into(),
        capacity_type: nodes.capacity_type.into(),
        candidate_types: nodes.candidates.iter().map(ToString::to_string).collect(),
        candidate_count: count(nodes.candidate_count),
        order_is_guessed: nodes.is_order_guessed,
    }
}

pub fn gate(gate: GrowthGate, to: &Audience) -> v1::GrowthGate {
    use v1::{GateReason as Why, GrowthGate as Wire};
    let of = |reason: Why| Wire { reason: reason.into(), ..Wire::default() };
    match gate {
        GrowthGate::NoAutoscaler => of(Why::NoAutoscaler),
        GrowthGate::AutoscalerDown { workload, why } => {
            let detail = if to.hides(&workload) { String::new() } else { why.into() };
            Wire { workload: object(workload, to), detail, ..of(Why::AutoscalerDown) }
        }
        GrowthGate::NotDiscovered { missing_tags } => Wire {
            missing_tags: missing_tags.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            ..of(Why::NotDiscovered)
        },
        GrowthGate::AtMaxSize { max, by_flag } => {
            Wire { limit: max.to_string(), key: if by_flag { "--nodes" } else { "" }.into(), ..of(Why::AtMaxSize) }
        }
        GrowthGate::Backoff { reason } => Wire { detail: reason.into(), ..of(Why::Backoff) },
        GrowthGate::Unhealthy => of(Why::Unhealthy),
        GrowthGate::LaunchSuspended => of(Why::LaunchSuspended),
        GrowthGate::LaunchFailing { reason } => Wire { detail: reason.into(), ..of(Why::LaunchFailing) },
        GrowthGate::NeverJoined { instances } => Wire { ids: each(instances), ..of(Why::NeverJoined) },
        GrowthGate::LabelRefused { key } => Wire { key: key.into(), ..of(Why::LabelRefused) },
        GrowthGate::NoNetwork => of(Why::NoNetwork),
        GrowthGate::SubnetsExhausted { subnets } => Wire { ids: each(subnets), ..of(Why::SubnetsExhausted) },
        GrowthGate::VcpuQuota { code, limit, used, needed } => {
            let [limit, actual, needed] = [limit, used, needed].map(|vcpus| vcpus.to_string());
            Wire { key: code.into(), limit, actual, needed, ..of(Why::VcpuQuota) }
        }
        GrowthGate::ZonesLost { zones } => Wire { ids: each(zones), ..of(Why::ZonesLost) },
        GrowthGate::SpotLost => of(Why::SpotLost),
        GrowthGate::Deleting => of(Why::Deleting),
        GrowthGate::InvalidDeclaration { field } => Wire { key: field.into(), ..of(Why::InvalidDeclaration) },
        GrowthGate::BelowPriorityCutoff { priority, cutoff } => {
            Wire { actual: priority.to_string(), limit: cutoff.to_string(), ..of(Why::BelowPriorityCutoff) }
        }
        GrowthGate::ClusterLimit { flag, limit } => {
            Wire { key: flag.into(), limit: limit.to_string(), ..of(Why::ClusterLimit) }
        }
        GrowthGate::PoolNotReady { reason } => Wire { detail: reason.into(), ..of(Why::PoolNotReady) },
        GrowthGate::PoolStatic => of(Why::PoolStatic),
        GrowthGate::PoolLimit { resource, limit, used, needed } => {
            let [limit, actual, needed] = [limit, used, needed].map(|quantity| quantity.to_string());
            Wire { key: resource.into(), limit, actual, needed, ..of(Why::PoolLimit) }
        }
        GrowthGate::NoInstanceType => of(Why::NoInstanceType),
        GrowthGate::MinValues { key, wanted, left } => {
            Wire { key: key.into(), limit: wanted.to_string(), actual: left.to_string(), ..of(Why::MinValues) }
        }
        GrowthGate::RestrictedKey { key } => Wire { key: key.into(), ..of(Why::RestrictedKey) },
        GrowthGate::Pool(gate) => pool_gate(gate),
    }
}

fn pool_gate(gate: PoolGate) -> v1::GrowthGate {
    use v1::{GateReason as Why, GrowthGate as Wire};
    let of = |reason: Why| Wire { reason: reason.into(), ..Wire::default() };
    match gate {
        PoolGate::KeepsOffPools { .. } => of(Why::KeepsOffPools),
        PoolGate::InvalidRequirement(it) => {
            Wire { key: it.key.into(), ids: each(it.values), ..of(Why::InvalidRequirement) }
        }
        PoolGate::UnsupportedVolume { claim, driver } => {
            Wire { key: driver.into(), ids: vec![claim.into()], ..of(Why::UnsupportedVolume) }
        }
        PoolGate::AwaitingClaim { claim } => Wire { ids: vec![claim.into()], ..of(Why::AwaitingClaim) },
        PoolGate::NoImage { class } => Wire { ids: vec![class.into()], ..of(Why::NoImage) },
        PoolGate::DeviceClaims => of(Why::DeviceClaims),
        PoolGate::SpotTooDear => of(Why::SpotTooDear),
        PoolGate::NotInAutoMode { instance_types } => Wire { ids: each(instance_types), ..of(Why::NotInAutoMode) },
        PoolGate::Topology { key, domains, .. } => {
            Wire { key: key.into(), ids: each(domains), ..of(Why::PoolTopology) }
        }
        PoolGate::NoRoomBesideDaemons => of(Why::NoRoomBesideDaemons),
        PoolGate::ReservationsFull { ids } => Wire { ids: each(ids), ..of(Why::ReservationsFull) },
        PoolGate::CountsOnNode { node } => Wire { ids: vec![node.into()], ..of(Why::CountsOnNode) },
        PoolGate::LaunchedInVain => of(Why::LaunchedInVain),
        PoolGate::OtherPoolFirst { pool } => Wire { ids: vec![pool.into()], ..of(Why::OtherPoolFirst) },
    }
}

pub fn fargate(problem: FargateProblem) -> v1::FargateConflict {
    use v1::{FargateConflict as Wire, FargateProblem as Why};
    let of = |problem: Why| Wire { problem: problem.into(), ..Wire::default() };
    match problem {
        FargateProblem::Claimed { profile } => Wire { profile: profile.into(), ..of(Why::Claimed) },
        FargateProblem::NodeNotShared => of(Why::NodeNotShared),
        FargateProblem::Unsupported { feature } => Wire { feature: feature.into(), ..of(Why::Unsupported) },
        FargateProblem::TooLarge { resource, requested, most } => Wire {
            feature: resource.into(),
            requested: requested.to_string(),
            most: most.to_string(),
            ..of(Why::TooLarge)
        },
    }
}
