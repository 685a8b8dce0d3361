//! The findings that bear on one workload: its own, and those of the groups that stand in its way.

use super::{
    groups::{self, Needs},
    workloads::{self, Case},
};
use crate::{
    engine::{
        Cluster,
        controllers::Mode,
        judge::{Judged, Subject},
    },
    model::*,
};

/// Gives a placement its findings and its fixes. `restart` is for a workload that exists.
pub fn attach(cluster: &Cluster, subject: &Subject, mode: Mode, judged: &mut Judged, restart: Option<&Judged>) {
    let case = Case::new(cluster, subject, mode, judged.placement.source.clone(), judged, restart);
    let found = findings(&case, false);
    let fixes = if case.trouble().is_some() { case.fixes().to_vec() } else { Vec::new() };
    judged.placement.findings.extend(found);
    judged.placement.fixes = fixes;
    judged.placement.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
}

/// `ahead` also looks for what has not happened yet, and would only clutter an answer about now.
pub(super) fn findings(case: &Case, ahead: bool) -> Vec<Finding> {
    let mut found = workloads::findings(case, ahead);
    let Some((judged, severity)) = case.trouble() else { return found };
    let Some(moment) = &judged.described else { return found };
    let needs = Needs::of_pod(moment.filter.pod.profile.shape.clone());
    for verdict in &judged.placement.groups {
        let Some(group) = case.cluster.groups.get(&verdict.id) else { continue };
        let codes = codes_in_the_way(verdict);
        let own = if codes.is_empty() { Vec::new() } else { groups::blocking(case.cluster, group, &needs, &codes) };
        for mut finding in own {
            finding.severity = finding.severity.max(severity);
            finding.message += &format!(" This stands in the way of {}.", case.id);
            let for_workload: Vec<Fix> = case
                .fixes()
                .iter()
                .filter(|fix| fix.changes.iter().any(|it| it.target == finding.subject))
                .cloned()
                .collect();
            if finding.fixes.iter().all(|fix| fix.trial.is_none()) && !for_workload.is_empty() {
                finding.fixes = for_workload;
            }
            found.push(finding);
        }
    }
    found
}

/// A group's trouble bears on a pod only if the pod would otherwise fit there, or if it misleads the autoscaler.
fn codes_in_the_way(verdict: &GroupVerdict) -> Vec<&'static str> {
    let Some(scale_up) = &verdict.scale_up else { return Vec::new() };
    let (would_fit, is_believed) = (scale_up.real != Fit::Never, scale_up.believed == Some(Fit::Always));
    let codes = verdict.new_node_blockers.iter().flat_map(|blocker| match (blocker.view, &blocker.cause) {
        (View::RealNode, Cause::Taint(_)) if is_believed => &["asg-taint-tag-missing", "asg-tag-malformed"][..],
        (View::RealNode, Cause::Label(_) | Cause::Resource(_)) if is_believed => &["asg-tag-contradicts-nodes"],
        _ if !would_fit => &[],
        (View::BelievedNode, Cause::Resource(_)) => &["asg-resource-tag-missing", "asg-tag-malformed"],
        (View::BelievedNode, Cause::Taint(_)) => &["asg-tag-contradicts-nodes", "asg-tag-malformed"],
        (View::BelievedNode, _) => &["asg-label-tag-missing", "asg-tag-contradicts-nodes", "asg-tag-malformed"],
        (_, Cause::Gate(Gate::NotDiscovered { .. })) => &["asg-not-discovered"],
        (_, Cause::Gate(Gate::AtMaxSize { .. })) => &["group-at-max-size"],
        (_, Cause::Gate(Gate::Backoff { .. } | Gate::LaunchFailing { .. } | Gate::LaunchSuspended)) => {
            &["group-launch-failing"]
        }
        (_, Cause::Gate(Gate::NeverJoined { .. })) => &["instance-never-joined"],
        (_, Cause::Gate(Gate::SubnetsExhausted { .. })) => &["subnet-exhausted"],
        (_, Cause::Gate(Gate::PoolLimit { .. })) => &["nodepool-at-limit"],
        (_, Cause::Gate(Gate::InvalidDeclaration { .. })) => &["eksctl-iam-conflict"],
        _ => &[],
    });
    codes.copied().collect()
}
