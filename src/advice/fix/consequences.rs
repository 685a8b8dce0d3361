//! What changes restart or open up.

use crate::{
    engine::{Cluster, index::GroupEntry},
    model::{Change, Consequence, Edit, GroupEdit, Kind, MarkEdit, WorkloadEdit},
};

pub fn of(cluster: &Cluster, changes: &[Change]) -> Vec<Consequence> {
    let mut all = Vec::new();
    for consequence in changes.iter().flat_map(|change| of_one(cluster, change)) {
        if !all.contains(&consequence) {
            all.push(consequence);
        }
    }
    all
}

fn of_one(cluster: &Cluster, Change { target, edit }: &Change) -> Vec<Consequence> {
    let drift = |group: &GroupEntry| {
        let count = group.pool().map_or(0, |_| group.nodes.len());
        (count > 0).then(|| Consequence::ReplacesNodes { group: group.id.clone(), count })
    };
    match (edit, cluster.groups.named(target)) {
        (Edit::Workload(WorkloadEdit::AllowUnavailable | WorkloadEdit::RecreatePods), _) => Vec::new(),
        // A CronJob's runs keep the template that they started with.
        (Edit::Workload(_), _) if target.kind != Kind::CronJob => {
            let count = cluster.pods_of(target).filter(|it| it.pod.is_active() && it.node.is_some()).count();
            Vec::from_iter((count > 0).then(|| Consequence::RestartsPods { workload: target.clone(), count }))
        }
        (Edit::Group(GroupEdit::Mark(mark)), Some(group)) => {
            let opens =
                matches!(mark, MarkEdit::RemoveTaint(_)).then(|| Consequence::AdmitsOthers { group: group.id.clone() });
            opens.into_iter().chain(drift(group)).collect()
        }
        (Edit::Group(GroupEdit::WidenPool { .. }), Some(group)) => {
            vec![Consequence::LaunchesForOthers { group: group.id.clone() }]
        }
        (Edit::UseInstanceStore, _) => {
            let is_its = |group: &&GroupEntry| group.pool().is_some_and(|pool| pool.node_class.id() == *target);
            cluster.groups.iter().filter(is_its).filter_map(drift).collect()
        }
        _ => Vec::new(),
    }
}
