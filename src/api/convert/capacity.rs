//! How many replicas could run.

use jiff::Timestamp;

use super::{
    basic::{count, group_ref, object, sentences, verdict},
    blocker::blockers,
    growth,
    placement::gaps,
    snapshot::snapshot,
};
use crate::{
    model::{Capacity, CapacityLimit, Source},
    service::Audience,
    v1,
};

pub fn capacity(capacity: Capacity, now: Timestamp, to: &Audience) -> v1::WorkloadCapacity {
    let Capacity {
        snapshot: info,
        workload,
        source,
        wanted,
        running,
        most_now,
        most,
        next,
        summary,
        limits,
        new_nodes,
        victims,
        cost,
        gaps: unknown,
        assumptions,
    } = capacity;
    let limit = |CapacityLimit { group, blockers: causes }| v1::CapacityLimit {
        group: group.as_ref().and_then(group_ref),
        blockers: blockers(causes, to),
    };
    v1::WorkloadCapacity {
        cluster: info.cluster.to_string(),
        workload: object(workload, to),
        most_replicas: Some(count(most)),
        most_replicas_now: Some(count(most_now)),
        next_verdict: verdict(next),
        summary: to.text(summary),
        limits: limits.into_iter().map(limit).collect(),
        wanted: count(wanted),
        running: count(running),
        new_nodes: new_nodes.into_iter().map(growth::new_nodes).collect(),
        cost: cost.map(growth::cost),
        victim_count: count(victims.len()),
        gaps: gaps(unknown, to),
        assumptions: sentences(assumptions, to),
        snapshot: Some(snapshot(&info, now)),
        source: source.map(|Source { file, line }| v1::Source { file: file.into(), line }),
    }
}
