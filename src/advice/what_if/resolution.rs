//! From changes as a person wrote them to those that can be made.

use super::{
    additions,
    names::{self, WhatIfError, not_found},
};
use crate::{
    engine::Cluster,
    model::{Change, Edit, GroupEdit, GroupValue, Message, Value},
};

/// The changes, with each group named in full, and for each that was written a clause that can follow "if".
pub fn resolve(cluster: &Cluster, changes: &[Change]) -> Result<(Vec<Change>, Vec<Message>), WhatIfError> {
    let (mut resolved, mut conditions) = (Vec::new(), Vec::new());
    for mut change in changes.iter().cloned() {
        let name = &change.target.name;
        match &mut change.edit {
            Edit::LoseZone => {
                let zones = names::zones(cluster);
                if !zones.contains(name) {
                    return Err(not_found(format!("zone {name:?}"), name, zones));
                }
            }
            Edit::Node(_) => {
                let existing = cluster.existing();
                if !cluster.nodes.find(name).is_some_and(|node| existing.contains(node)) {
                    let names = existing.iter().map(|node| cluster.node_name(node).clone()).collect();
                    return Err(not_found(format!("node {name:?}"), name, names));
                }
            }
            Edit::Group(edit) => {
                let group = names::group(cluster, name)?;
                names::check(cluster, group, edit)?;
                if let (GroupEdit::SetArchitecture(architecture), None) = (&edit, group.pool()) {
                    *edit = GroupEdit::SetInstanceType(additions::counterpart(cluster, group, architecture)?);
                }
                change.target = group.reference();
            }
            _ => {}
        }
        conditions.push(change.as_condition());
        match &change.edit {
            Edit::Set(value) if let Value::Group(GroupValue::Whole(Some(group))) = &**value => {
                resolved.extend(additions::group(cluster, group)?);
            }
            _ => resolved.push(change),
        }
    }
    Ok((resolved, conditions))
}
