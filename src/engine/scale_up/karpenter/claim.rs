//! A NodeClaim while a batch is packed. It keeps every instance type that would hold its pods, and each pod narrows those.

use std::{cell::OnceCell, collections::BTreeMap, sync::Arc};

use super::{class::narrow, controller::Controller, demand::Demand, supply};
use crate::{
    engine::index::{Catalogue, GroupEntry, Offering, TypeSet, figure},
    model::{
        HOSTNAME_LABEL, HostPort, NODES, NodePool, RESERVATION_LABEL, Requirement, Requirements, Str, ValueSet, amount,
    },
};

/// How closely a batch keeps to what bounds a pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Kept,
    /// No limits and no `minValues`, and every offering that is possible at all. This tells what stands in the way.
    Lifted,
}

/// A NodePool, and what the batch has taken of it.
pub struct Pool<'a> {
    pub group: &'a GroupEntry,
    pub spec: &'a NodePool,
    /// Under each limit, in millicores, bytes or devices.
    left: Vec<(Str, i64)>,
    /// The host ports of all its claims, in releases that keep one record of them.
    pub ports: Vec<HostPort>,
    /// The types that AWS would still launch.
    obtainable: OnceCell<TypeSet>,
}

impl<'a> Pool<'a> {
    pub fn new(controller: Controller, group: &'a GroupEntry, spec: &'a NodePool, bounds: Bounds) -> Self {
        let limits = spec.limits.iter().filter(|_| bounds == Bounds::Kept);
        let left = limits.map(|(name, limit)| {
            let grace = i64::from(name == NODES && !controller.release().stops_at_node_limit());
            (
                name.clone(),
                amount(name, *limit).saturating_add(grace).saturating_sub(used(controller, group, spec, name)),
            )
        });
        Self { group, spec, left: left.collect(), ports: Vec::new(), obtainable: OnceCell::new() }
    }

    /// The first limit that the type's whole capacity would pass.
    pub fn passed_limit(&self, catalogue: &Catalogue, instance_type: usize) -> Option<&Str> {
        let needed = |resource: &Str| {
            if resource == NODES { 1 } else { figure(&catalogue.class.capacity, resource, instance_type) }
        };
        self.left.iter().find(|(resource, left)| needed(resource) > *left).map(|(resource, _)| resource)
    }

    /// Until a claim is launched it counts as its largest type. The limit on nodes is looked at only between batches.
    pub fn charge(&mut self, claim: &Claim) {
        for (resource, left) in &mut self.left {
            let largest = claim.types.ones().map(|at| figure(&claim.catalogue.class.capacity, resource, at)).max();
            *left = left.saturating_sub(largest.unwrap_or(0));
        }
    }
}

/// By the pool's nodes, and by those that a simulation has added.
pub fn used(controller: Controller, group: &GroupEntry, pool: &NodePool, resource: &str) -> i64 {
    let added = controller.cluster.growth.get(&group.id).map(|growth| &growth.capacity);
    let lists = added.into_iter().chain([&pool.used]);
    lists.filter_map(|list| list.get(resource)).fold(0, |sum, used| sum.saturating_add(amount(resource, *used)))
}

/// How many more instances each capacity reservation can take: at the start of the batch, and now.
#[derive(Default)]
pub struct Reservations(BTreeMap<Str, (usize, usize)>);

impl Reservations {
    pub fn new(controller: Controller) -> Self {
        let cluster = controller.cluster;
        let left = |(id, free): (&Str, &usize)| {
            let in_it = cluster.nodes.matching(&Requirement::equals(RESERVATION_LABEL, id.clone())).and(&cluster.live);
            let left = free.saturating_sub(in_it.count_among(&cluster.launched));
            (id.clone(), (left, left))
        };
        Self(cluster.objects.cloud.free_by_reservation.iter().map(left).collect())
    }

    pub fn is_full(&self, offering: &Offering) -> bool {
        offering.reservation.as_ref().and_then(|id| self.0.get(id)).is_some_and(|(at_start, _)| *at_start == 0)
    }

    /// A claim holds a place in every reservation that it might be launched in.
    pub fn exchange(&mut self, held: &[Str], wanted: &[Str]) {
        for (id, (_, left)) in &mut self.0 {
            *left = (*left + usize::from(held.contains(id))).saturating_sub(usize::from(wanted.contains(id)));
        }
    }
}

#[derive(Clone)]
pub struct Claim<'a> {
    /// Its place among the batch's pools.
    pub pool: usize,
    pub catalogue: &'a Catalogue,
    pub requirements: Requirements,
    pub types: TypeSet,
    /// The ids of the reservations in which it holds a place.
    pub reserved: Vec<Str>,
    pub min_values: Vec<(Str, usize)>,
    requests: Arc<BTreeMap<Str, i64>>,
    ports: Vec<HostPort>,
}

/// Why a claim cannot take a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    NoType,
    NoRoom,
    MinValues,
    /// Another claim of the batch holds the reservation. The pod waits for the next batch, and takes nothing else.
    ReservationHeld,
}

/// What is the same for every claim of a batch.
pub struct Terms<'a> {
    pub controller: Controller<'a>,
    pub bounds: Bounds,
    pub reservations: Reservations,
}

impl Terms<'_> {
    /// The types that can be had from the offering.
    pub fn on_offer<'o>(&self, offering: &'o Offering) -> &'o TypeSet {
        if self.bounds == Bounds::Lifted { &offering.possible } else { &offering.available }
    }
}

impl<'a> Claim<'a> {
    /// With no pod yet. `number` tells it from the batch's other claims.
    pub fn new(terms: &Terms, at: usize, pool: &Pool, catalogue: &'a Catalogue, number: usize) -> Self {
        let mut requirements = catalogue.requirements.clone();
        requirements.add(HOSTNAME_LABEL, &ValueSet::of([smol_str::format_smolstr!("(claim {number})")]));
        let mut types = catalogue.types.clone();
        if !pool.left.is_empty() {
            catalogue
                .types
                .ones()
                .filter(|at| pool.passed_limit(catalogue, *at).is_some())
                .for_each(|at| types.remove(at));
        }
        if terms.bounds == Bounds::Kept && !terms.controller.cluster.supply.is_boundless() {
            types = &types
                & pool.obtainable.get_or_init(|| {
                    supply::obtainable(terms.controller.cluster, pool.group, catalogue, catalogue.types.clone())
                });
        }
        let min_values =
            if terms.bounds == Bounds::Kept { min_values(terms.controller, pool.spec) } else { Vec::new() };
        Self {
            pool: at,
            catalogue,
            requirements,
            types,
            reserved: Vec::new(),
            min_values,
            requests: Arc::default(),
            ports: Vec::new(),
        }
    }

    /// The claim with the pod on it, and its labels narrowed to these.
    pub fn with(&self, terms: &Terms, demand: &Demand, requirements: Requirements) -> Result<Self, Misfit> {
        let (class, is_new) = (&self.catalogue.class, self.requests.is_empty());
        let mut next = Self { requirements, ..self.clone() };
        if is_new || next.requirements != self.requirements {
            narrow(class, &mut next.types, &self.requirements, &next.requirements);
            let is_listed = |it: &&Offering| {
                terms.controller.release().lists_full_reservations() || !terms.reservations.is_full(it)
            };
            let offered = class.offered(&next.requirements).filter(is_listed).map(|it| terms.on_offer(it));
            next.types.intersect_with(&class.table.union(offered));
            if next.types.is_clear() {
                return Err(Misfit::NoType);
            }
        }
        next.make_room(demand)?;
        for (key, wanted) in std::mem::take(&mut next.min_values) {
            let left = next.count_values(terms.controller, &key, &next.types);
            if left < wanted && !(is_new && terms.controller.relaxes_min_values()) {
                return Err(Misfit::MinValues);
            }
            next.min_values.push((key, wanted.min(left)));
        }
        next.reserved = next.reservations(terms)?;
        Ok(next)
    }

    /// Keeps the types that hold the pod too, beside their DaemonSets.
    fn make_room(&mut self, demand: &Demand) -> Result<(), Misfit> {
        let clashes = |held: &[HostPort]| demand.ports.iter().any(|port| held.iter().any(|it| it.clashes_with(port)));
        let requests = Arc::make_mut(&mut self.requests);
        for (resource, requested) in &demand.pod.profile.requests {
            let sum = requests.entry(resource.clone()).or_default();
            *sum = sum.saturating_add(*requested);
        }
        let (class, mut roomy) = (&self.catalogue.class, self.catalogue.class.table.none());
        for overhead in self.catalogue.overheads.iter().filter(|it| !clashes(&it.ports) && !clashes(&self.ports)) {
            let mut types = &overhead.types & &self.types;
            for resource in requests.keys().chain(overhead.requests.keys().filter(|name| !requests.contains_key(*name)))
            {
                let needed = [&*requests, &overhead.requests]
                    .iter()
                    .filter_map(|it| it.get(resource))
                    .fold(0i64, |sum, it| sum.saturating_add(*it));
                match class.holding(resource, needed) {
                    Some(holding) => types.intersect_with(holding),
                    None => types.clear(),
                }
            }
            roomy.union_with(&types);
        }
        self.types = roomy;
        self.ports.extend(demand.ports.iter().cloned());
        if self.types.is_clear() { Err(Misfit::NoRoom) } else { Ok(()) }
    }

    /// The most that any of its types has left of the resource.
    pub fn spare(&self, resource: &str) -> i64 {
        let Some(column) = self.catalogue.class.allocatable.get(resource) else { return 0 };
        let of = |requests: &BTreeMap<Str, i64>| requests.get(resource).copied().unwrap_or(0);
        let beside_daemons = self.catalogue.overheads.iter().filter_map(|overhead| {
            let largest = overhead.types.intersection(&self.types).map(|at| column[at]).max()?;
            Some(largest.saturating_sub(of(&overhead.requests)))
        });
        beside_daemons.max().unwrap_or(0).saturating_sub(of(&self.requests)).max(0)
    }

    /// How many values of the key these types leave to choose from.
    pub fn count_values(&self, controller: Controller, key: &str, types: &TypeSet) -> usize {
        let allowed = self.requirements.get(key).filter(|_| controller.release().counts_only_allowed_values());
        self.catalogue
            .class
            .values(key, types)
            .into_iter()
            .filter(|value| allowed.is_none_or(|it| it.contains(value)))
            .count()
    }

    /// A claim that can use a reservation must, and may not give up the last one that it holds.
    fn reservations(&self, terms: &Terms) -> Result<Vec<Str>, Misfit> {
        let class = &self.catalogue.class;
        if class.offerings.first().is_none_or(|it| it.reservation.is_none()) {
            return Ok(Vec::new());
        }
        let usable = class.offered(&self.requirements).filter(|it| !terms.on_offer(it).is_disjoint(&self.types));
        let mut usable = usable.filter(|it| !terms.reservations.is_full(it)).peekable();
        usable.peek().ok_or(Misfit::NoType)?;
        let ids: Vec<&Str> = usable.filter_map(|offering| offering.reservation.as_ref()).collect();
        let has_place =
            |id: &&Str| self.reserved.contains(id) || terms.reservations.0.get(*id).is_none_or(|(_, left)| *left > 0);
        let held: Vec<Str> = ids.iter().copied().filter(has_place).cloned().collect();
        if held.is_empty() && !(ids.is_empty() && self.reserved.is_empty()) {
            Err(Misfit::ReservationHeld)
        } else {
            Ok(held)
        }
    }
}

/// The largest that the pool states for each key.
pub fn min_values(controller: Controller, pool: &NodePool) -> Vec<(Str, usize)> {
    let mut by_key: BTreeMap<Str, usize> = BTreeMap::new();
    for stated in &pool.requirements {
        if let Some(wanted) = stated.min_values {
            let most = by_key.entry(controller.keys.normal(&stated.requirement.key).into()).or_default();
            *most = wanted.max(*most);
        }
    }
    by_key.into_iter().collect()
}
