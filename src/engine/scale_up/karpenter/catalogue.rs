//! The instance types that a NodePool may launch.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    class::{self, narrow},
    controller::Controller,
    keys::JOINED_LABELS,
    overhead::overheads,
    overlay,
};
use crate::{
    engine::index::{Catalogue, ClassTypes, GroupEntry, Offering, figure},
    model::{
        COMPUTE_TYPE_LABEL, CPU, Cloud, EPHEMERAL_STORAGE, GrowthGate, MEMORY, NODE_POOL_LABEL, NodePool, Requirement,
        Requirements, Str, ValueSet,
    },
};

/// The pool's requirements, with each of its labels as one.
pub fn requirements(pool: &NodePool) -> Vec<Requirement> {
    let class = format!("{}/{}", pool.node_class.group, pool.node_class.kind.to_lowercase());
    let own = [(NODE_POOL_LABEL.into(), pool.meta.name.clone()), (class.into(), pool.node_class.name.clone())];
    let auto = pool.is_auto_mode().then(|| (COMPUTE_TYPE_LABEL.into(), "auto".into()));
    let labels = pool.labels.clone().into_iter().chain(own).chain(auto);
    let labels = labels.map(|(key, value): (Str, Str)| Requirement::equals(key, value));
    labels.chain(pool.requirements.iter().map(|it| it.requirement.clone())).collect()
}

/// The group's catalogue, which is worked out when it is first asked for.
pub fn of<'a>(controller: Controller, group: &'a GroupEntry, pool: &NodePool) -> &'a Catalogue {
    group.next.catalogue.get_or_init(|| new(controller, pool))
}

fn new(controller: Controller, pool: &NodePool) -> Catalogue {
    let mut class = overlay::apply(controller, pool, class::types(controller, pool));
    let mut requirements = controller.keys.requirements(&requirements(pool));
    if controller.release().counts_daemons_by_type() {
        JOINED_LABELS.into_iter().for_each(|key| requirements.add(key, &ValueSet::of(["true"])));
    }
    let outage = drop_lost(&controller.cluster.objects.cloud, &requirements, &mut class);

    // A type whose reservations take all that it has is of no use to any pod.
    let has_room = |at| [CPU, MEMORY, EPHEMERAL_STORAGE].iter().all(|name| figure(&class.allocatable, name, at) > 0);
    let mut types = class.table.select(|at, _| has_room(at));
    narrow(&class, &mut types, &Requirements::default(), &requirements);
    types.intersect_with(&class.table.union(class.offered(&requirements).map(|offering| &offering.possible)));

    let overheads = overheads(controller, pool, &requirements, &class, &types);
    Catalogue { class, requirements, types, overheads, outage, recent: Default::default() }
}

/// Closes the offerings that a change has lost. If that is all of the pool's they stay, and the gate tells why.
fn drop_lost(cloud: &Cloud, requirements: &Requirements, class: &mut Arc<ClassTypes>) -> Option<GrowthGate> {
    let in_lost_zone = |offering: &Offering| cloud.lost_zones.contains(&offering.zone);
    let is_lost_spot = |offering: &Offering| cloud.spot_is_lost && offering.capacity_type == "spot";
    let is_lost = |offering: &Offering| in_lost_zone(offering) || is_lost_spot(offering);
    let own: Vec<&Offering> = class.offered(requirements).collect();
    if !own.iter().copied().any(is_lost) {
        return None;
    } else if own.iter().copied().all(is_lost_spot) {
        return Some(GrowthGate::SpotLost);
    } else if own.iter().copied().all(in_lost_zone) {
        let zones: BTreeSet<&Str> = own.iter().map(|offering| &offering.zone).collect();
        return Some(GrowthGate::ZonesLost { zones: zones.into_iter().cloned().collect() });
    }
    for offering in Arc::make_mut(class).offerings.iter_mut().filter(|offering| is_lost(offering)) {
        offering.possible.clear();
        offering.available.clear();
    }
    None
}
