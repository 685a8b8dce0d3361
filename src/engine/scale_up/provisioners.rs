//! Puts a question about a group to whatever provisions it.

use std::sync::Arc;

use super::{
    cluster_autoscaler, fargate, karpenter,
    offer::{Offer, judge},
    scaling_group,
};
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{GroupEntry, NextNode, NodeTemplate},
    },
    model::{Fit, GroupKind, GrowthGate, Provisioner, Verdict},
};

/// Works out a group's next node, and adds its templates to the index.
pub fn next_node(cluster: &mut Cluster, group: &GroupEntry) -> NextNode {
    match &group.provisioner {
        Provisioner::ScalingGroup(scaling) => scaling_group::next_node(cluster, group, scaling),
        Provisioner::Karpenter { pool, claims } => karpenter::next_node(cluster, group, pool, claims),
        Provisioner::Fargate(_) | Provisioner::Unknown => NextNode::default(),
    }
}

/// `None` if nothing is known of how the group would grow.
pub fn offer(cluster: &Cluster, filter: &Filter, group: &GroupEntry) -> Option<Offer> {
    let claimed_by = filter.pod.shape().fargate_profile();
    if group.id.kind == GroupKind::FargateProfile || claimed_by.is_some() {
        return (group.id.kind == GroupKind::FargateProfile && claimed_by == Some(&group.id.name))
            .then(|| fargate::offer(cluster, filter, group));
    }
    let mut offer = match &group.provisioner {
        Provisioner::ScalingGroup(scaling) => cluster_autoscaler::offer::offer(cluster, filter, group, scaling),
        Provisioner::Karpenter { pool, .. } => karpenter::offer(cluster, filter, group, pool),
        Provisioner::Fargate(_) | Provisioner::Unknown => return None,
    };
    offer.scale_up.nodes_arriving = coming(cluster, group).count();
    if let Some((at, templates)) = arrival(cluster, filter, group) {
        offer = Offer {
            verdict: Verdict::FitsAfterScaleUp,
            gap: None,
            blockers: Vec::new(),
            distance: 0,
            node: templates.first().cloned(),
            arriving: Some(at),
            ..offer
        };
    }
    if !filter.pod_wide().is_empty() || !filter.pod.spec().node_name.is_empty() {
        offer.block(0);
    }
    Some(offer)
}

/// The possibilities of each node that is on its way and that no pod has been given yet, with its place among them all.
fn coming<'a>(
    cluster: &'a Cluster,
    group: &'a GroupEntry,
) -> impl Iterator<Item = (usize, &'a Vec<Arc<NodeTemplate>>)> {
    let taken = cluster.growth.get(&group.id).map_or(&[][..], |growth| &growth.arrived);
    group.next.arriving.iter().enumerate().filter(move |(at, all)| !taken.contains(at) && may_come(cluster, group, all))
}

/// Whether the account's quota lets one of these possibilities be launched. Its address may have been taken already.
pub fn may_come(cluster: &Cluster, group: &GroupEntry, possibilities: &[Arc<NodeTemplate>]) -> bool {
    let is_over =
        |it: &Arc<NodeTemplate>| matches!(cluster.supply.refusal(group, &it.node), Some(GrowthGate::VcpuQuota { .. }));
    possibilities.is_empty() || !possibilities.iter().all(is_over)
}

/// The first of those that is sure to fit the pod.
fn arrival<'a>(
    cluster: &'a Cluster,
    filter: &Filter,
    group: &'a GroupEntry,
) -> Option<(usize, &'a Vec<Arc<NodeTemplate>>)> {
    let mut sure = coming(cluster, group).filter(|_| group.next.doubt.is_none());
    sure.find(|(_, templates)| judge(cluster, filter, templates).fit == Fit::Always)
}

/// Whether a node that fits the pod is on its way, so that Karpenter need not be asked.
pub fn is_awaited(cluster: &Cluster, filter: &Filter) -> bool {
    cluster.groups.iter().any(|group| arrival(cluster, filter, group).is_some())
}

/// A NodePool's sure nodes come from a plan for the whole batch, and never from its offer for one pod.
pub fn needs_plan(group: &GroupEntry, offer: &Offer) -> bool {
    group.pool().is_some() && offer.arriving.is_none() && offer.verdict.is_good()
}

/// A quick test that saves working out an offer's blockers. Where it holds, the offer would be blocked.
pub(super) fn is_hopeless(cluster: &Cluster, filter: &Filter, group: &GroupEntry) -> bool {
    let NextNode { real, believed, gates, doubt, arriving, .. } = &*group.next;
    let none_fits = |all: &[Arc<NodeTemplate>]| {
        !all.is_empty()
            && all.iter().all(|it| filter.is_shut_out_of(it.id) || filter.distance_on(cluster, it.id, &it.daemons) > 0)
    };
    arriving.is_empty()
        && match &group.provisioner {
            Provisioner::ScalingGroup(_) => {
                !gates.is_empty()
                    || !group.nodes.is_empty() && doubt.is_none() && none_fits(real)
                    || !group.is_managed_unseen() && none_fits(believed)
            }
            Provisioner::Karpenter { pool, .. } => {
                pool.taints.iter().any(|it| it.repels() && !it.is_tolerated_by(&filter.pod.spec().tolerations))
            }
            Provisioner::Fargate(_) | Provisioner::Unknown => false,
        }
}
