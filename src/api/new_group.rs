//! A group that a what-if adds, as the managed node group that it stands for.

use crate::{
    model::{
        CapacityType, GroupId, GroupKind, Launch, LaunchedType, Managed, Marks, NodeGroup, Provisioner, ScalingGroup,
        Size, Str, is_label_value,
    },
    v1,
};

/// For a group that states none.
const USUAL_MAX_SIZE: i32 = 10;

/// `sizes` are the least, the desired and the most, as they were found sound.
pub fn group(stated: v1::NewGroup, marks: Marks, [min, size, max]: [i32; 3]) -> Result<NodeGroup, String> {
    let v1::NewGroup { name, instance_types, zones, spot, max_size, .. } = stated;
    let desired = size.max(min);
    let max = max_size.map_or(USUAL_MAX_SIZE.max(desired), |_| max);
    if name.is_empty() || !is_label_value(&name) {
        return Err(format!("{name:?} is not a name for a group"));
    } else if instance_types.is_empty() {
        return Err(format!("the group {name} has no instance type"));
    } else if desired > max {
        return Err(format!("the group {name} is to have {desired} nodes, and at most {max}"));
    }
    let (capacity_type, label) =
        if spot { (CapacityType::Spot, "SPOT") } else { (CapacityType::OnDemand, "ON_DEMAND") };
    let launch = Launch {
        types: instance_types.into_iter().map(|name| LaunchedType { name: name.into(), config: None }).collect(),
        types_are_stated: true,
        capacity_type,
        managed: Some(Managed { capacity_label: label.into(), marks, sets_max_pods: true, ..Managed::default() }),
        ..Launch::default()
    };
    let asg = ScalingGroup {
        name: name.as_str().into(),
        size: Size { min, desired, max, weighted: false },
        zones: zones.into_iter().map(Str::from).collect(),
        launch,
        ..ScalingGroup::default()
    };
    Ok(NodeGroup::new(GroupId::new(GroupKind::NodeGroup, name), Provisioner::ScalingGroup(asg.into())))
}
