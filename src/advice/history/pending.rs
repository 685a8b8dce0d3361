//! The one word under which a trend counts a workload's pending pods. The words are stored, so they must stay.

use crate::model::{Cause, GrowthGate, Outcome, Verdict, View};

/// Every word that this file gives.
pub const CAUSES: [&str; 23] = [
    "admission",
    "anti-affinity",
    "cannot-grow",
    "cordon",
    "device",
    "fargate",
    "has-room",
    "held",
    "host-port",
    "label",
    "max-size",
    "no-nodes",
    "pod-affinity",
    "preemption",
    "refused",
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

/// For a workload that is known to be stuck. If the model has room for it, the cluster has refused it.
pub fn cause_of_stuck(outcome: &Outcome) -> &'static str {
    if outcome.verdict.is_good() { "refused" } else { cause(outcome) }
}

/// Whether this is the cause, or would be once the others were gone.
pub fn has_cause(outcome: &Outcome, wanted: &str) -> bool {
    let of_group = outcome.groups.iter().take(1).flat_map(|it| it.blockers.iter().chain(&it.new_node_blockers));
    let mut all = outcome.blockers.iter().chain(of_group).map(|it| word(&it.cause)).chain([cause(outcome)]);
    !outcome.verdict.is_good() && all.any(|it| it == wanted)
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
