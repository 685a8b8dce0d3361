//! The one function that makes a change.

use super::{
    draft::{Draft, Stale, put},
    group, objects,
};
use crate::{
    engine::cluster::Cluster,
    model::{Change, Edit, GroupId, Node, NodeEdit, Str, Taint, cancel},
};

/// A copy of the cluster with the changes made, in order.
pub fn apply<'a>(cluster: &Cluster, changes: impl IntoIterator<Item = &'a Change>) -> Cluster {
    cancel::checkpoint();
    let mut draft = Draft::new(cluster);
    for change in changes {
        draft.apply(change);
    }
    draft.finish()
}

impl Draft<'_> {
    /// A change whose target is not there does nothing.
    pub fn apply(&mut self, Change { target, edit }: &Change) {
        match edit {
            // It starts a rollout, which the caller judges with the old pods still there.
            Edit::Workload(_) => {}
            Edit::Group(edit) => {
                if let Some(id) = GroupId::of(target) {
                    group::edit(self, &id, edit);
                }
            }
            Edit::Node(edit) => edit_node(self, &target.name, edit),
            Edit::SetQuota { resource, quantity } => objects::set_quota_limit(self, target, resource, Some(*quantity)),
            Edit::UseInstanceStore => objects::use_instance_store(self, target),
            Edit::LoseZone => group::lose_zone(self, &target.name),
            Edit::LoseSpot => group::lose_spot(self),
            Edit::Set(value) => objects::set(self, target, value),
        }
    }
}

fn edit_node(draft: &mut Draft, name: &Str, edit: &NodeEdit) {
    match edit {
        NodeEdit::Mark(edit) => {
            // It may be a zone's label, which other groups' templates go by.
            draft.invalidate(Stale::AllGroups);
            draft.edit_node(name, |node| edit.apply(&mut node.labels, &mut node.taints));
        }
        NodeEdit::SetAllocatable { resource, quantity } => {
            draft.invalidate(Stale::Everything);
            draft.edit_node(name, |node| put(&mut node.allocatable, resource.clone(), quantity));
        }
        NodeEdit::Cordon | NodeEdit::Drain => draft.edit_node(name, |node| set_cordon(node, true)),
        NodeEdit::Uncordon => draft.edit_node(name, |node| set_cordon(node, false)),
        NodeEdit::Remove => draft.set_node(name, None),
    }
}

/// The node controller keeps the taint in step with the field.
fn set_cordon(node: &mut Node, is_cordoned: bool) {
    node.unschedulable = is_cordoned;
    node.taints.retain(|taint| *taint != Taint::cordon());
    node.taints.extend(is_cordoned.then(Taint::cordon));
}
