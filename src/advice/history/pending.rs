//! The one word under which a trend counts a workload's pending pods. The words are stored, so they must stay.

use crate::model::{Cause, GrowthGate, Outcome, Verdict, View};

/// Every word that [`cause`] gives.
pub const CAUSES: [&str; 20] = [
    "admission",
    "anti-affinity",
    "cannot-grow",
    "cordon",
    "fargate",
    "has-room",
    "host-port",
    "label",
    "max-size",
    "no-nodes",
    "pod-affinity",
    "preemption",
    "resources",
    "rollout",
    "scale-up",
    "scheduling-gate",
    "spread",
    "taint",
    "unknown",
    "volume",
];

pub fn cause(outcome: &Outcome) -> &'static str {
    match outcome.verdict {
        Verdict::Fits => "has-room",
        Verdict::FitsAfterPreemption => "preemption",
        Verdict::FitsAfterScaleUp => "scale-up",
        Verdict::Unknown => "unknown",
        Verdict::Blocked | Verdict::Rejected => chief_blocker(outcome).map_or("no-nodes", word),
    }
}

/// Full nodes are no cause where the group would have added one but for something else.
fn chief_blocker(outcome: &Outcome) -> Option<&Cause> {
    let of_group = outcome.groups.first().and_then(|group| {
        let is_full =
            group.blockers.iter().all(|it| it.view != View::Present || matches!(it.cause, Cause::Resource(_)));
        let of_growth = group.new_node_blockers.iter().find(|it| it.cause != Cause::Growth(GrowthGate::NoAutoscaler));
        of_growth.filter(|_| is_full).or(group.blockers.first())
    });
    outcome.blockers.first().or(of_group).map(|blocker| &blocker.cause)
}

fn word(cause: &Cause) -> &'static str {
    match cause {
        Cause::Refused(_) | Cause::Quota(_) => "admission",
        Cause::Gated { .. } => "scheduling-gate",
        Cause::RolloutStuck { .. } | Cause::StalePod { .. } => "rollout",
        Cause::Cordoned => "cordon",
        Cause::Taint(_) => "taint",
        Cause::NodeName { .. } | Cause::Label(_) | Cause::UnusableTerm { .. } | Cause::TopologyKeyMissing { .. } => {
            "label"
        }
        Cause::HostPort { .. } => "host-port",
        Cause::Resource(_) => "resources",
        Cause::Volume(_) | Cause::VolumeLimit { .. } => "volume",
        Cause::Spread(_) => "spread",
        Cause::PodAffinity(_) => "pod-affinity",
        Cause::PodAntiAffinity(_) | Cause::RepelledBy(_) => "anti-affinity",
        Cause::Growth(
            GrowthGate::AtMaxSize { .. }
            | GrowthGate::PoolLimit { .. }
            | GrowthGate::ClusterLimit { .. }
            | GrowthGate::VcpuQuota { .. },
        ) => "max-size",
        Cause::Growth(_) => "cannot-grow",
        Cause::Device(_) => "device",
        Cause::Held(_) => "held",
        Cause::Fargate(_) => "fargate",
    }
}
