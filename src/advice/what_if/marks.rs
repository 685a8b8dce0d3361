//! A group's labels and taints, changed everywhere that they are written: on its nodes, in what it launches, in the
//! autoscaler's tags, and in the memory of its last node.

use std::sync::Arc;

use super::{changed::Draft, groups::own_asg};
use crate::{
    engine::{future::tags, groups::Group},
    model::*,
};

pub fn is_named(taint: &Taint, key: &Str, effect: Option<&Effect>) -> bool {
    taint.key == *key && effect.is_none_or(|effect| taint.effect == *effect)
}

fn mark(labels: &mut Labels, taints: &mut Vec<Taint>, edits: &[GroupEdit]) {
    for edit in edits {
        match edit {
            GroupEdit::Label { key, value } => drop(labels.insert(key.clone(), value.clone())),
            GroupEdit::Unlabel(key) => drop(labels.remove(key)),
            GroupEdit::Untaint { key, effect } => taints.retain(|own| !is_named(own, key, effect.as_ref())),
            GroupEdit::Taint(taint) => {
                taints.retain(|own| !is_named(own, &taint.key, Some(&taint.effect)));
                taints.push(taint.clone());
            }
            _ => {}
        }
    }
}

fn retag(all: &mut Labels, edits: &[GroupEdit]) {
    for edit in edits {
        match edit {
            GroupEdit::Label { key, value } => drop(all.insert(tags::key("label", key), value.clone())),
            GroupEdit::Unlabel(key) => drop(all.remove(&tags::key("label", key))),
            GroupEdit::Taint(taint) => drop(all.insert(tags::key("taint", &taint.key), tags::taint_value(taint))),
            GroupEdit::Untaint { key, effect } => all.retain(|tag, value| {
                *tag != tags::key("taint", key)
                    || tags::taint(key, value).is_some_and(|taint| !is_named(&taint, key, effect.as_ref()))
            }),
            _ => {}
        }
    }
}

pub fn apply(draft: &mut Draft, group: &Group, edits: &[GroupEdit]) {
    for id in group.nodes.iter() {
        draft.nodes.entry(id).and_modify(|node| mark(&mut node.labels, &mut node.taints, edits));
    }
    draft.marked |= &group.nodes;
    let objects = &mut draft.objects;
    if let Some(memory) = Arc::make_mut(&mut objects.memories).get_mut(&group.reference()) {
        memory.earlier.nodes.iter_mut().for_each(|node| mark(&mut node.labels, &mut node.taints, edits));
    }
    if group.pool.is_some() {
        return mark_pool(Arc::make_mut(&mut objects.scalers), &group.id.name, edits);
    }
    if group.asg.is_none() {
        return;
    }
    let aws = Arc::make_mut(&mut objects.aws);
    let mut launch = group.outlook.blueprint.launch.clone();
    if let Some(boot) = launch.as_mut().and_then(|launch| Arc::make_mut(launch).boot.as_mut()) {
        mark(&mut boot.labels, &mut boot.taints, edits);
    }
    let managed = match aws.declared_groups.iter_mut().find(|it| !group.exists && it.name == group.id.name) {
        Some(declared) => {
            let declared = Arc::make_mut(declared);
            declared.launch = launch.take().unwrap_or_default();
            declared.node_group.as_mut()
        }
        None => aws.node_groups.get_mut(&group.id.name).filter(|_| group.node_group.is_some()),
    };
    if let Some(managed) = managed.map(Arc::make_mut) {
        mark(&mut managed.labels, &mut managed.taints, edits);
    }
    // Other groups may share its launch template, so it gets a launch configuration of its own.
    let own_name = launch.map(|launch| {
        let name = Str::from(format!("what if {}", group.reference()));
        aws.launch_configurations.insert(name.clone(), launch);
        name
    });
    if let Some(asg) = own_asg(draft, group) {
        retag(&mut asg.tags, edits);
        if let Some(name) = own_name {
            asg.launch_configuration = name;
            asg.overrides.iter_mut().for_each(|it| it.launch_template = None);
        }
    }
    draft.assume("The autoscaler's node-template tags change together with a group's labels and taints.");
}

fn mark_pool(scalers: &mut Scalers, name: &Str, edits: &[GroupEdit]) {
    for claim in scalers.node_claims.iter_mut().filter(|claim| claim.pool == *name) {
        mark(&mut claim.node.labels, &mut claim.node.taints, edits);
    }
    let Some(pool) = scalers.node_pools.get_mut(name).map(Arc::make_mut) else { return };
    mark(&mut pool.labels, &mut pool.taints, edits);
    for edit in edits {
        if let GroupEdit::Label { key, .. } | GroupEdit::Unlabel(key) = edit {
            pool.requirements.retain(|it| it.requirement.key != *key);
        }
    }
}
