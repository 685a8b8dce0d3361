//! NodePools, node classes, overlays and eksctl files, each as it would be in a cluster that has nothing else.

use std::sync::Arc;

use crate::{
    input::{builder::SnapshotBuilder, object::Object},
    model::{Kind, NodeGroup, ObjectRef, Planned, PlannedAction, SnapshotInfo, Source, Str},
};

pub const KINDS: [Kind; 5] =
    [Kind::NodePool, Kind::EC2NodeClass, Kind::NodeClass, Kind::NodeOverlay, Kind::ClusterConfig];

pub fn read(object: &Object, source: &Source) -> Result<Vec<Planned>, String> {
    let mut builder = SnapshotBuilder::default();
    builder.try_add(object).map_err(|fault| fault.to_string())?;
    let objects = builder.finish(SnapshotInfo::default()).objects;
    let planned = |subject: ObjectRef, address: Str, action| Planned {
        subject,
        source: source.clone(),
        address,
        attributes: Vec::new(),
        unknown: Vec::new(),
        cluster: if object.kind == Kind::ClusterConfig { object.name.as_str().into() } else { Str::default() },
        architecture: Str::default(),
        action,
    };
    let of_group = |group: &Arc<NodeGroup>| {
        let address = group.origin.eksctl.as_ref().map(|entry| entry.path.clone()).unwrap_or_default();
        planned(group.reference(), address, PlannedAction::Declare(Box::new(NodeGroup::clone(group))))
    };
    let classes = objects.scalers.node_classes.values().map(|class| PlannedAction::Class(class.clone().into()));
    let overlays = objects.scalers.node_overlays.values().map(|overlay| PlannedAction::Overlay(overlay.clone().into()));
    let of_object = |action| planned(ObjectRef::new(object.kind, "", object.name.as_str()), Str::default(), action);
    Ok(objects.groups.values().map(of_group).chain(classes.chain(overlays).map(of_object)).collect())
}
