//! What differs between two snapshots.

use super::basic::{count, object, same_names};
use crate::{
    model::{Aspect, Churn, Difference},
    service::Audience,
    v1,
};

const BUSIEST_WORKLOADS: usize = 10;

pub fn difference(
    Difference { subject, aspect, key, before, after, message }: Difference,
    to: &Audience,
) -> v1::Difference {
    let aspect = same_names!(aspect, Aspect: Added, Removed, Nodes, Label, Taint, Cordon, Allocatable, Tag, MinSize, MaxSize,
        DesiredSize, Zones, Launch, Limit, Replicas, Requests, NodeSelector, NodeAffinity, PodAffinity, PodAntiAffinity,
        Tolerations, Spread, HostPorts, Volumes, Priority, Pods, Coverage, Status, Settings);
    let (key, before, after) = if to.hides_part_of(&message) { Default::default() } else { (key, before, after) };
    v1::Difference { subject: object(subject, to), aspect, key: key.into(), before, after, message: to.text(message) }
}

pub fn churn(churn: Churn, to: &Audience) -> v1::PodChurn {
    let workload = |(id, added, removed)| v1::WorkloadChurn {
        workload: object(id, to),
        added_count: count(added),
        removed_count: count(removed),
    };
    v1::PodChurn {
        added_count: count(churn.pods_added),
        removed_count: count(churn.pods_removed),
        pending_before: count(churn.waiting_before),
        pending_after: count(churn.waiting_after),
        workloads: churn.by_workload.into_iter().take(BUSIEST_WORKLOADS).map(workload).collect(),
    }
}
