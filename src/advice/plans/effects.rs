//! What each planned step comes to, in this cluster.

use super::{
    groups::{self, Steps, eks_name},
    pools,
};
use crate::{
    engine::{Cluster, index::GroupEntry},
    model::{
        Change, EKSCTL_GROUP_LABEL, GroupEdit, GroupId, GroupKind, Kind, Message, Planned, PlannedAction, Value,
        message,
        words::{count, list},
    },
};

pub struct Effect<'a> {
    pub planned: &'a Planned,
    pub changes: Vec<Change>,
    /// The groups whose nodes or growth it touches.
    pub groups: Vec<GroupId>,
    /// What it does, to follow its name, or a clause with the reason that it cannot be told.
    pub account: Result<Message, Message>,
}

/// Its address in Terraform, or else its kind and name.
pub fn name(planned: &Planned) -> Message {
    if planned.address.is_empty() || is_of_eksctl(planned) {
        message!("{}", planned.subject)
    } else {
        planned.address.as_str().into()
    }
}

pub fn is_of_eksctl(planned: &Planned) -> bool {
    matches!(planned.action, PlannedAction::Declare(_)) && !planned.cluster.is_empty()
}

pub fn effects<'a>(cluster: &Cluster, plans: &'a [Planned]) -> Vec<Effect<'a>> {
    let effect = |planned: &'a Planned| {
        let (changes, account) = match steps(cluster, planned, plans) {
            Ok((changes, summary)) => (changes, Ok(summary)),
            Err(why) => (Vec::new(), Err(why)),
        };
        let of_node = |change: &Change| Some(cluster.nodes.get(cluster.nodes.find(&change.target.name)?).group.clone());
        let mut groups: Vec<GroupId> =
            changes.iter().filter_map(|it| GroupId::of(&it.target).or_else(|| of_node(it))).collect();
        groups.sort();
        groups.dedup();
        Effect { planned, changes, groups, account }
    };
    // A tag may be for a group that the same plan creates.
    let (tags, others): (Vec<_>, Vec<_>) = plans.iter().partition(|it| matches!(it.action, PlannedAction::Tag { .. }));
    others.into_iter().chain(tags).map(effect).collect()
}

/// The group that exists under the planned name. An ASG may be a managed group's, and eksctl names its own ASGs otherwise.
fn live<'c>(cluster: &'c Cluster, planned: &Planned) -> Option<&'c GroupEntry> {
    let name = &planned.subject.name;
    let is_its_asg = |group: &&GroupEntry| match group.scaling() {
        Some(asg) if is_of_eksctl(planned) => asg.tags.get(EKSCTL_GROUP_LABEL) == Some(name),
        Some(asg) => planned.subject.kind == Kind::AutoScalingGroup && asg.name == *name,
        None => is_of_eksctl(planned) && group.id == GroupId::new(GroupKind::LabelledPool, name.clone()),
    };
    cluster.groups.named(&planned.subject).or_else(|| cluster.groups.iter().find(is_its_asg)).filter(|it| it.exists)
}

fn steps(cluster: &Cluster, planned: &Planned, all: &[Planned]) -> Steps {
    let elsewhere = |whose: &str| Ok((Vec::new(), message!("is of {whose}, and is left out.")));
    if !planned.cluster.is_empty() && eks_name(cluster).is_some_and(|ours| ours != planned.cluster) {
        return elsewhere(&format!("the cluster {}", planned.cluster));
    }
    let live = live(cluster, planned);
    let is_foreign_asg = planned.subject.kind == Kind::AutoScalingGroup
        && live.is_none()
        && !is_of_eksctl(planned)
        && match &planned.action {
            PlannedAction::Create(group) => !groups::joins(cluster, group),
            _ => cluster.info().coverage(Kind::AutoScalingGroup).is_some() && planned.subject.name != planned.address,
        };
    if is_foreign_asg {
        return elsewhere("no group of this cluster");
    }
    if !planned.unknown.is_empty() {
        return Err(message!(
            "the plan does not hold the value of {}, which is known only after apply",
            list(&planned.unknown)
        ));
    }
    if let PlannedAction::Create(group) | PlannedAction::Update { group, .. } = &planned.action {
        groups::check_architecture(cluster, group, &planned.architecture)?;
    }
    let target = live.map_or(planned.subject.clone(), |group| group.reference());
    match (&planned.action, live) {
        (PlannedAction::Unread, _) => {
            Err("podberth does not read such a resource in a plan. Check its chart or manifest by itself".into())
        }
        (PlannedAction::Class(class), _) => pools::class(cluster, &planned.subject, class),
        (PlannedAction::Overlay(overlay), _) => {
            Ok((vec![Change::new(&target, Value::NodeOverlay(Some(overlay.clone())))], "is taken as applied.".into()))
        }
        (PlannedAction::Tag { key, value }, _) => {
            let key = key.clone();
            let edit = value
                .clone()
                .map_or(GroupEdit::DeleteTag { key: key.clone() }, |value| GroupEdit::SetTag { key, value });
            let summary = message!("is to {}.", edit.to_string());
            Ok((vec![Change::new(&target, edit)], summary))
        }
        (PlannedAction::Declare(group), _) if group.pool().is_some() => pools::pool(cluster, group, live, all),
        (PlannedAction::Declare(group) | PlannedAction::Create(group), None) => groups::created(cluster, group),
        (PlannedAction::Declare(group) | PlannedAction::Create(group), Some(live)) => {
            groups::declared(cluster, group, live)
        }
        (PlannedAction::Update { group, relaunches, sets_desired }, Some(live)) => {
            groups::updated(cluster, group, live, *relaunches, *sets_desired)
        }
        (PlannedAction::Remove, Some(live)) => {
            let summary = message!("is destroyed, with its {}.", count(live.nodes.len(), "node"));
            Ok((vec![Change::new(&target, GroupEdit::Remove)], summary))
        }
        (PlannedAction::Remove, None) if target.kind != Kind::AutoScalingGroup => {
            Ok((Vec::new(), "is destroyed, and has no nodes.".into()))
        }
        (PlannedAction::Update { .. } | PlannedAction::Remove, None) => Err(message!("the snapshot has no {}", target)),
    }
}

/// Removes the groups that eksctl made and its files no longer list, as `eksctl delete nodegroup --only-missing` would.
pub fn omitted(cluster: &Cluster, plans: &[Planned]) -> Vec<Change> {
    let is_ours = |it: &&Planned| is_of_eksctl(it) && eks_name(cluster).is_none_or(|ours| ours == it.cluster);
    let listed: Vec<&Planned> = plans.iter().filter(is_ours).collect();
    let is_omitted = |group: &&GroupEntry| {
        let is_by_eksctl = cluster.nodes_of(group).any(|node| node.labels.contains_key(EKSCTL_GROUP_LABEL));
        is_by_eksctl
            && !listed.is_empty()
            && listed.iter().all(|it| live(cluster, it).is_none_or(|it| it.id != group.id))
    };
    cluster.groups.iter().filter(is_omitted).map(|group| Change::new(&group.reference(), GroupEdit::Remove)).collect()
}
