//! Gaps in what is known of the things that add nodes.

use super::{
    collector::{Collector, Could},
    pod::PodResult,
};
use crate::{
    engine::{cluster::Cluster, index::PodEntry, judge::assumptions::VisibleScalers, scale_up::karpenter},
    model::{Affects, Cause, Fit, GroupKind, GrowthGate, Kind, NewNodes, OpenQuestion, Verdict},
};

pub fn of_pod(gaps: &mut Collector, result: &PodResult, creates_pods: bool) {
    let (pod, spec) = (result.pod, result.pod.spec());
    let is_on_fargate = pod.shape().fargate_profile().is_some();
    let new_node_helps = result.reaches_nodes && spec.node_name.is_empty() && !is_on_fargate && !spec.pins_node();
    if result.verdict == Verdict::Blocked {
        if new_node_helps {
            unseen_growth(gaps, result);
        }
        // Something else blocks such a group for certain, but what is said of its next node is a guess.
        for group in result.groups.iter().filter(|it| it.scale_up.as_ref().is_some_and(|it| it.real == Fit::Unknown)) {
            if let Some(gap) = gaps.cluster.groups.get(&group.id).and_then(|group| group.next.doubt.clone()) {
                gaps.add(gap, Could::NEITHER);
            }
        }
    }
    if !result.new_nodes.is_empty() {
        of_new_nodes(gaps, result.new_nodes);
    }
    if creates_pods && !is_on_fargate && !gaps.cluster.info().is_collected(Kind::FargateProfile) {
        fargate_profiles(gaps, pod, new_node_helps);
    }
}

/// Notes what adds nodes and is visible without its inventory.
pub fn missing_inventory(gaps: &mut Collector, could: Could) {
    let (info, visible) = (gaps.cluster.info(), VisibleScalers::of(gaps.cluster));
    let has_inventory = info.is_collected(Kind::AutoScalingGroup)
        || info.is_collected(Kind::NodeGroup) && info.coverage(Kind::AutoScalingGroup).is_none();
    if visible.autoscaler && !has_inventory {
        gaps.unanswered(Kind::AutoScalingGroup, OpenQuestion::AutoscalerGrowth, could);
    }
    if let Some(pools) = gaps.cluster.objects.cloud.auto_mode.clone().filter(|_| !info.is_collected(Kind::NodePool)) {
        gaps.unanswered(Kind::NodePool, OpenQuestion::AutoModeGrowth { pools }, could);
    } else if visible.karpenter && !info.is_collected(Kind::NodePool) && !is_karpenter_down(gaps.cluster) {
        gaps.unanswered(Kind::NodePool, OpenQuestion::KarpenterGrowth, could);
    }
}

/// Whatever its pools, it then adds nothing.
fn is_karpenter_down(cluster: &Cluster) -> bool {
    cluster.objects.scalers.karpenter.as_ref().is_some_and(|it| karpenter::outage(cluster, it).is_some())
}

/// Ways to add a node that the snapshot may not show.
fn unseen_growth(gaps: &mut Collector, result: &PodResult) {
    missing_inventory(gaps, Could::HELP);
    if !VisibleScalers::of(gaps.cluster).karpenter {
        gaps.not_listed(Kind::NodePool, Could::HELP);
    }
    gaps.trimmed(Affects::ScaleUp, Could::HELP);
    for kind in [Kind::AutoScalingGroup, Kind::NodePool, Kind::NodeGroup, Kind::FargateProfile, Kind::ClusterConfig] {
        gaps.unreadable(kind, |_| true, Could::HELP);
    }
    if result.is_blocked_by(|cause| *cause == Cause::Growth(GrowthGate::NoAutoscaler))
        && (VisibleScalers::of(gaps.cluster).autoscaler || gaps.not_listed(Kind::Deployment, Could::HELP))
    {
        gaps.unanswered(Kind::Deployment, OpenQuestion::AutoscaledGroups, Could::HELP);
    }
}

fn of_new_nodes(gaps: &mut Collector, new_nodes: &[NewNodes]) {
    let info = gaps.cluster.info();
    gaps.trimmed(Affects::ScaleUp, Could::HINDER);
    // Running pods do not show a DaemonSet that is only for an empty group's nodes.
    gaps.not_listed(Kind::DaemonSet, Could::HINDER);
    gaps.unreadable(Kind::DaemonSet, |_| true, Could { hinder: !info.is_collected(Kind::Pod), help: false });
    // Existing nodes might have done.
    gaps.not_listed(Kind::Node, Could::HINDER);
    // A node that seems to be on its way may be one that AWS has failed to launch.
    let counts_on_arrival = new_nodes.iter().any(|it| it.arriving > 0 && it.group.kind != GroupKind::NodePool);
    gaps.not_listed(Kind::ScalingActivity, Could { hinder: counts_on_arrival, help: false });
    for kind in [Kind::Subnet, Kind::Instance, Kind::ConfigMap] {
        gaps.not_listed(kind, Could::NEITHER);
    }
}

/// For a new pod, where Fargate profiles were not collected.
fn fargate_profiles(gaps: &mut Collector, pod: &PodEntry, help: bool) {
    let (cluster, nodes) = (gaps.cluster, gaps.cluster.nodes.fargate());
    let mut on_fargate = nodes.iter().flat_map(|node| cluster.pods_on(node));
    let claims_neighbours = on_fargate.any(|other| other.shape().namespace == pod.shape().namespace);
    if claims_neighbours && cluster.pods_of(&pod.workload).next().is_none() {
        gaps.unanswered(Kind::FargateProfile, OpenQuestion::FargateClaimsNewPod, Could { hinder: true, help });
    } else {
        gaps.not_listed(Kind::FargateProfile, Could { hinder: false, help });
    }
}
