//! What else a fix does: the groups that it opens, and the other workloads that it frees or strands.

use std::collections::BTreeSet;

use super::trial::Attempt;
use crate::{
    advice::{cost::Bill, problem::Problem, subject},
    engine::{
        Cluster,
        controllers::Mode,
        index::{GroupEntry, NextNode, NodeSet},
        judge::{self, Judgement},
    },
    model::{Change, GroupEdit, GroupId, Kind, ObjectRef, Trial},
};

/// Each is judged twice, so a fix looks at no more other workloads than this, of each sort.
const MOST_OTHERS: usize = 100;

pub fn of(problem: &Problem, before: &Judgement, changes: &[Change], attempt: &Attempt) -> Trial {
    let after = &attempt.judgement.outcome;
    let were_open: BTreeSet<&GroupId> =
        before.outcome.groups.iter().filter(|group| group.verdict.is_good()).map(|group| &group.id).collect();
    let opens = after
        .groups
        .iter()
        .filter(|group| group.verdict.is_good() && !were_open.contains(&group.id))
        .map(|group| group.id.clone())
        .collect();
    let mut trial = Trial {
        verdict: Some(after.verdict),
        opens,
        cost: Bill::default()
            .with_new_nodes(&attempt.world, &after.new_nodes, 1.0)
            .with_new_nodes(problem.cluster, &before.outcome.new_nodes, -1.0)
            .total(problem.cluster),
        ..on_others(problem.cluster, &attempt.world, changes, &problem.id)
    };
    // Once the pods run, their anti-affinity and ports are in other workloads' way.
    let spec = &attempt.workload.template.spec;
    if !spec.affinity.pod_anti_affinity.required.is_empty() || spec.host_ports().next().is_some() {
        let placed = &attempt.judgement.after;
        let nodes: NodeSet = placed.pods_of(&attempt.id).filter_map(|entry| entry.node).collect();
        trial.strands.extend(stranded(problem.cluster, placed, &nodes, |id| *id != problem.id));
    }
    trial.strands.extend(after.victims.iter().map(|victim| victim.workload.clone()));
    trial.strands.sort();
    trial.strands.dedup();
    trial
}

/// The effect of the changes to anything but the workload `own`.
pub fn on_others(before: &Cluster, after: &Cluster, changes: &[Change], own: &ObjectRef) -> Trial {
    let mut trial = Trial::default();
    if changes.iter().all(|change| change.target == *own) {
        return trial;
    }
    let waiting: BTreeSet<&ObjectRef> =
        before.waiting_pods().map(|entry| &*entry.workload).filter(|id| *id != own).collect();
    let frees = |id: &&ObjectRef| is_good(after, id, Mode::Current) && !is_good(before, id, Mode::Current);
    let may_matter = |id: &&ObjectRef| {
        let is_beside_the_point = |change: &Change| {
            change.target == *own || is_tag(change) && [before, after].iter().all(|it| shuns(it, id, &change.target))
        };
        !changes.iter().all(is_beside_the_point)
    };
    trial.frees = waiting.into_iter().take(MOST_OTHERS).filter(may_matter).filter(frees).cloned().collect();

    let can_harm = |change: &&Change| {
        is_tag(change) || matches!(change.group_edit(), Some(GroupEdit::Mark(_) | GroupEdit::RemoveFargateSelector(_)))
    };
    let mut nodes = NodeSet::default();
    changes
        .iter()
        .filter(can_harm)
        .filter_map(|change| before.groups.named(&change.target))
        .for_each(|group| nodes |= &group.nodes);
    // Tags tell only of new nodes, and none is added for a DaemonSet.
    let is_only_tags = changes.iter().all(is_tag);
    trial.strands = stranded(before, after, &nodes, |id| id != own && !(is_only_tags && id.kind == Kind::DaemonSet));
    trial
}

fn is_tag(change: &Change) -> bool {
    matches!(change.group_edit(), Some(GroupEdit::SetTag { .. } | GroupEdit::DeleteTag { .. }))
}

/// Whether the workload selects neither the group's next node, nor what the autoscaler takes that to be.
fn shuns(cluster: &Cluster, workload: &ObjectRef, group: &ObjectRef) -> bool {
    let is_known =
        |it: &&GroupEntry| it.next.doubt.is_none() && !it.is_managed_unseen() && !it.next.believed.is_empty();
    let Some(NextNode { real, believed, .. }) = cluster.groups.named(group).filter(is_known).map(|it| &*it.next) else {
        return false;
    };
    let template = cluster.objects.workloads.get(workload).map(|it| &*it.template.spec);
    let mut specs = cluster.pods_of(workload).map(|pod| pod.spec()).chain(template);
    specs.all(|spec| real.iter().chain(believed).all(|it| !spec.selects_labels(&it.node.labels)))
}

/// The workloads on these nodes that could start again before, and could not after.
fn stranded(
    before: &Cluster,
    after: &Cluster,
    nodes: &NodeSet,
    is_asked: impl Fn(&ObjectRef) -> bool,
) -> Vec<ObjectRef> {
    let residents: BTreeSet<&ObjectRef> = nodes
        .iter()
        .flat_map(|node| before.pods_on(node))
        .map(|entry| &*entry.workload)
        .filter(|id| is_asked(id))
        .collect();
    let is_stranded = |id: &&ObjectRef| !is_good(after, id, Mode::Restart) && is_good(before, id, Mode::Restart);
    residents.into_iter().take(MOST_OTHERS).filter(is_stranded).cloned().collect()
}

fn is_good(cluster: &Cluster, id: &ObjectRef, mode: Mode) -> bool {
    subject::stored(cluster, id).is_ok_and(|subject| judge::is_good(cluster, &subject, mode))
}
