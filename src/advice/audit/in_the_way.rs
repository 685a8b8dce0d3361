//! The findings of the groups that stand in a workload's way.

use std::sync::Arc;

use super::groups::{self, Needs};
use crate::{
    advice::{case::Case, diagnosis::Diagnosis},
    model::{Cause, Finding, FindingCode, Fit, GroupVerdict, GrowthGate, View, message},
};

pub fn diagnose(case: &Case) -> Vec<Diagnosis> {
    let (Some((judgement, severity)), Some(pod)) = (case.trouble(), case.pod()) else { return Vec::new() };
    let needs = Arc::new(Needs::of_pod(pod.profile.shape.clone()));
    let of_group = |verdict: &GroupVerdict| match (case.cluster.groups.get(&verdict.id), codes_in_the_way(verdict)) {
        (Some(group), codes) if !codes.is_empty() => groups::blocking(case.cluster, group, &needs, &codes),
        _ => Vec::new(),
    };
    let for_workload = |Diagnosis { finding, proposals }| {
        let message = message!("{} This stands in the way of {}.", finding.message, case.id);
        Diagnosis { finding: Finding { severity: finding.severity.max(severity), message, ..finding }, proposals }
    };
    judgement.outcome.groups.iter().flat_map(of_group).map(for_workload).collect()
}

/// A group's trouble bears on a pod only if the pod would otherwise fit there, or if it misleads the autoscaler.
fn codes_in_the_way(verdict: &GroupVerdict) -> Vec<FindingCode> {
    let Some(scale_up) = &verdict.scale_up else { return Vec::new() };
    let (would_fit, is_believed) = (scale_up.real != Fit::Never, scale_up.believed == Some(Fit::Always));
    let codes = verdict.new_node_blockers.iter().flat_map(|blocker| match (blocker.view, &blocker.cause) {
        (View::RealNode, Cause::Taint(_)) if is_believed => {
            &[FindingCode::AsgTaintTagMissing, FindingCode::AsgTagMalformed][..]
        }
        (View::RealNode, Cause::Label(_) | Cause::Resource(_)) if is_believed => &[FindingCode::AsgTagContradictsNodes],
        _ if !would_fit => &[],
        (View::BelievedNode, Cause::Resource(_)) => &[FindingCode::AsgResourceTagMissing, FindingCode::AsgTagMalformed],
        (View::BelievedNode, Cause::Taint(_)) => &[FindingCode::AsgTagContradictsNodes, FindingCode::AsgTagMalformed],
        (View::BelievedNode, _) => {
            &[FindingCode::AsgLabelTagMissing, FindingCode::AsgTagContradictsNodes, FindingCode::AsgTagMalformed]
        }
        (_, Cause::Growth(GrowthGate::NotDiscovered { .. })) => &[FindingCode::AsgNotDiscovered],
        (_, Cause::Growth(GrowthGate::AtMaxSize { .. })) => &[FindingCode::GroupAtMaxSize],
        (
            _,
            Cause::Growth(GrowthGate::Backoff { .. } | GrowthGate::LaunchFailing { .. } | GrowthGate::LaunchSuspended),
        ) => &[FindingCode::GroupLaunchFailing],
        (_, Cause::Growth(GrowthGate::NeverJoined { .. })) => &[FindingCode::InstanceNeverJoined],
        (_, Cause::Growth(GrowthGate::SubnetsExhausted { .. })) => &[FindingCode::SubnetExhausted],
        (_, Cause::Growth(GrowthGate::PoolLimit { .. })) => &[FindingCode::NodePoolAtLimit],
        (_, Cause::Growth(GrowthGate::InvalidDeclaration { .. })) => &[FindingCode::EksctlIamConflict],
        _ => &[],
    });
    codes.copied().collect()
}
