//! The instance types as one node class sets them up: where each can be bought, and whether it has an AMI.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use super::{auto_mode, controller::Controller, keys::WINDOWS_BUILD_LABEL, prices::price, resources, type_labels};
use crate::{
    engine::{
        index::{ClassTypes, Offering, TypeSet, TypeTable},
        scale_up::template::zone_id,
    },
    model::{
        INSTANCE_TYPE_LABEL, InstanceType, KARPENTER_CAPACITY_LABEL, NodeClass, NodePool, OS_LABEL, Operator,
        REGION_LABEL, Requirements, Reservation, Str, ValueSet, ZONE_ID_LABEL, ZONE_LABEL, region_of,
    },
};

const WINDOWS_BUILDS: [(&str, &str); 3] =
    [("windows2019", "10.0.17763"), ("windows2022", "10.0.20348"), ("windows2025", "10.0.26100")];

/// The pool's node class, or the defaults if the snapshot lacks it.
pub fn of<'a>(controller: Controller<'a>, pool: &NodePool) -> Cow<'a, NodeClass> {
    controller.cluster.objects.scalers.node_class(pool).map(Cow::Borrowed).unwrap_or_default()
}

pub fn types(controller: Controller, pool: &NodePool) -> Arc<ClassTypes> {
    let class = of(controller, pool);
    let zones = zones(controller, &class, pool);
    let key = [&pool.node_class.kind, &pool.node_class.name].into_iter().chain(&zones).cloned().collect();
    let mut shared = controller.cluster.shared_types.classes.lock();
    shared.entry(key).or_insert_with(|| Arc::new(build(controller, &class, &zones))).clone()
}

/// Those of the class's subnets. Without them: the zones that the pool names, and those that the cluster has.
fn zones(controller: Controller, class: &NodeClass, pool: &NodePool) -> BTreeSet<Str> {
    let cluster = controller.cluster;
    let mut zones: BTreeSet<Str> = class.subnets.iter().map(|(_, zone, _)| zone.clone()).collect();
    zones.remove("");
    if zones.is_empty() {
        let stated = pool.requirements.iter().map(|it| &it.requirement);
        let named = stated.filter(|it| it.key == ZONE_LABEL && it.operator == Operator::In);
        zones.extend(named.flat_map(|it| it.values.clone()));
        zones.extend(cluster.nodes.column(ZONE_LABEL).values_among(&cluster.existing(), usize::MAX));
        zones.extend(cluster.objects.cloud.subnets.values().map(|subnet| subnet.zone.clone()));
    }
    zones
}

fn build(controller: Controller, class: &NodeClass, zones: &BTreeSet<Str>) -> ClassTypes {
    let table = type_labels::table(controller);
    let (capacity, allocatable) = resources::figures(controller, class, &table);
    let build = WINDOWS_BUILDS.iter().filter(|(family, _)| *family == class.ami_family).map(|(_, build)| *build);
    let common = [
        (OS_LABEL.into(), ValueSet::of([if class.is_windows() { "windows" } else { "linux" }])),
        (WINDOWS_BUILD_LABEL.into(), ValueSet::of(build)),
        (REGION_LABEL.into(), ValueSet::of(zones.iter().map(|zone| region_of(zone)))),
        (controller.keys.of_provider("instance-tenancy"), ValueSet::of(["default", "dedicated"])),
    ];
    let possible = table.select(|_, instance| can_run(controller, class, instance));
    let sure = if controller.keys.is_auto_mode { sure_in_auto_mode(controller, &table) } else { table.all() };
    let market = Market { controller, class, table: &table, possible, sure };
    let reserved = class.reservations.iter().filter(|it| zones.contains(&it.availability_zone));
    let mut offerings: Vec<Offering> =
        reserved.map(|it| market.offering(&it.availability_zone, "reserved", Some(it))).collect();
    for capacity_type in ["spot", "on-demand"] {
        offerings.extend(zones.iter().map(|zone| market.offering(zone, capacity_type, None)));
    }
    let mut types = ClassTypes {
        common: common.into_iter().collect(),
        offerings,
        capacity,
        ladders: Default::default(),
        allocatable,
        bootable: table.all(),
        table,
    };
    if !class.images.is_empty() {
        let of_images =
            class.images.iter().map(|image| suited(&types, &controller.keys.requirements(&image.requirements)));
        types.bootable = types.table.union(of_images.collect::<Vec<_>>().iter());
    }
    types
}

/// The types that meet requirements which may only be about what the cloud gives a node.
pub fn suited(class: &ClassTypes, wanted: &Requirements) -> TypeSet {
    let mut types = class.table.all();
    for (key, set) in wanted.iter() {
        match class.meeting(key, set) {
            Some(meeting) => types.intersect_with(&meeting),
            None if set.allows_absence() => {}
            None => types.clear(),
        }
    }
    types
}

/// Keeps the types that meet `now`, given that all of them meet `before`.
pub fn narrow(class: &ClassTypes, types: &mut TypeSet, before: &Requirements, now: &Requirements) {
    let changed = now.iter().filter(|(key, set)| before.get(key) != Some(set));
    changed.filter_map(|(key, set)| class.meeting(key, set)).for_each(|meeting| types.intersect_with(&meeting));
}

fn can_run(controller: Controller, class: &NodeClass, instance: &InstanceType) -> bool {
    match class.ami_family.as_str() {
        _ if controller.keys.is_auto_mode => auto_mode::is_large_enough(instance),
        "al2023" if controller.release().keeps_al2023_off_a1() => instance.family_and_size().0 != "a1",
        _ => !class.is_windows() || instance.arch() == "amd64",
    }
}

/// The families that the user guide lists, and any that Auto Mode has launched in this cluster.
fn sure_in_auto_mode(controller: Controller, table: &TypeTable) -> TypeSet {
    let nodes = controller.pools().flat_map(|(group, _)| controller.cluster.nodes_of(group));
    let seen: BTreeSet<&str> = nodes.filter_map(|node| node.label(INSTANCE_TYPE_LABEL)?.split('.').next()).collect();
    table.select(|_, instance| {
        let (family, _) = instance.family_and_size();
        auto_mode::is_listed(family) || seen.contains(family)
    })
}

struct Market<'a> {
    controller: Controller<'a>,
    class: &'a NodeClass,
    table: &'a TypeTable,
    possible: TypeSet,
    sure: TypeSet,
}

impl Market<'_> {
    fn offering(&self, zone: &Str, capacity_type: &str, reservation: Option<&Reservation>) -> Offering {
        let cloud = &self.controller.cluster.objects.cloud;
        let sold = self.table.select(|_, instance| {
            let is_sold_so = match reservation {
                Some(reservation) => reservation.instance_type == instance.name,
                None => {
                    instance.usage_classes.is_empty() || instance.usage_classes.iter().any(|it| it == capacity_type)
                }
            };
            let zones = cloud.zones_by_type.get(&instance.name);
            is_sold_so && zones.map_or(cloud.zones_by_type.is_empty(), |zones| zones.contains(zone))
        });
        let subnets = self.class.subnets.iter().filter(|(_, own, _)| own == zone).map(|(id, ..)| id);
        let is_full = subnets.clone().all(|id| cloud.is_subnet_full(id));
        let full_subnets: Vec<Str> = subnets.filter(|_| is_full).cloned().collect();
        let possible = if full_subnets.is_empty() { &sold & &self.possible } else { self.table.none() };
        let is_counted = reservation.is_none_or(|it| cloud.free_by_reservation.contains_key(&it.id));
        Offering {
            zone: zone.clone(),
            capacity_type: capacity_type.into(),
            reservation: reservation.map(|it| it.id.clone()),
            requirements: self.labels(zone, capacity_type, reservation),
            available: if is_counted { &possible & &self.sure } else { self.table.none() },
            prices: self.table.types.iter().map(|instance| price(cloud, instance, zone, capacity_type)).collect(),
            possible,
            sold,
            full_subnets,
        }
    }

    fn labels(&self, zone: &Str, capacity_type: &str, reservation: Option<&Reservation>) -> Requirements {
        let Controller { cluster, keys, .. } = self.controller;
        let of_subnet = self.class.subnets.iter().find(|(_, own, id)| own == zone && !id.is_empty());
        let zone_id = of_subnet.map(|(.., id)| id.clone()).or_else(|| zone_id(cluster, zone));
        let mut labels: Requirements =
            [(ZONE_LABEL, ValueSet::of([zone.clone()])), (KARPENTER_CAPACITY_LABEL, ValueSet::of([capacity_type]))]
                .into_iter()
                .chain(zone_id.map(|id| (ZONE_ID_LABEL, ValueSet::of([id]))))
                .collect();
        let of_reservation = [
            ("id", reservation.map(|it| it.id.clone())),
            ("type", reservation.map(|it| it.reservation_type.clone())),
            ("interruptible", reservation.map(|it| it.interruptible.to_string().into())),
        ];
        for (name, value) in of_reservation {
            labels.add(keys.of_provider(&format!("capacity-reservation-{name}")), &ValueSet::of(value));
        }
        labels
    }
}
