//! What one NodePool would do for one pod, and all that stands in the way.
//!
//! The pod is solved for that pool alone. If it gets no claim it is solved again with the pool's bounds lifted, and
//! failing that the scheduler's rules judge the nearest nodes.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    auto_mode, catalogue,
    claim::{self, Bounds, Claim, Misfit, Pool},
    class::narrow,
    controller::Controller,
    ignored, nearest,
    plan::launches,
    queries::possible_values,
    sizing::listed,
    solve::{Refusal, Scope, Solution, solve},
};
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{Catalogue, GroupEntry, Offering, Registered, TemplateBuilder, figure},
        scale_up::{
            devices::NEURON_CORE,
            gaps::gap,
            offer::{Offer, judge},
            template::register,
        },
    },
    model::{
        Cause, Fit, Gap, GapCause, GrowthGate, Kind, LabelMismatch, MOST_LISTED_TYPES, NODES, NodePool, OpenQuestion,
        PoolGate, Requirements, Str, View, is_extended_resource, quantity_of,
    },
};

struct Question<'a> {
    controller: Controller<'a>,
    filter: &'a Filter,
    group: &'a GroupEntry,
    pool: &'a NodePool,
    catalogue: &'a Catalogue,
}

pub fn offer(cluster: &Cluster, filter: &Filter, group: &GroupEntry, pool: &NodePool) -> Offer {
    let controller = Controller::of(cluster, pool);
    let catalogue = catalogue::of(controller, group, pool);
    let question = Question { controller, filter, group, pool, catalogue };
    let mut offer = if catalogue.types.is_clear() { question.without_types() } else { question.offer() };
    let holdup = controller.holdup().filter(|_| group.health.launch_failure.is_none());
    let closed = group.next.gates.iter().chain(&catalogue.outage).cloned().chain(holdup);
    let gates: Vec<GrowthGate> = closed.chain(ignored::reasons(controller, &filter.pod)).collect();
    if !gates.is_empty() {
        offer.blockers.retain(|blocker| blocker.cause != Cause::Growth(GrowthGate::Pool(PoolGate::LaunchedInVain)));
    }
    offer.close(gates);
    offer
}

impl<'a> Question<'a> {
    fn solve(&self, uses_existing_nodes: bool, bounds: Bounds) -> Solution<'a> {
        let scope = Scope { only: Some((self.group, self.pool)), uses_existing_nodes, bounds, ..Scope::ALL };
        solve(self.controller, scope, &[&self.filter.pod])
    }

    fn offer(&self) -> Offer {
        let cluster = self.controller.cluster;
        let mut kept = self.solve(true, Bounds::Kept);
        let mut counted_on = None;
        if let Some((_, node)) = kept.on_nodes.first() {
            // Where the scheduler does find a node, the question is what the pool would do were that one full.
            let is_refused = self.filter.pod_wide().is_empty() && self.filter.fitting(cluster).is_empty();
            counted_on = is_refused.then(|| PoolGate::CountsOnNode { node: cluster.node_name(*node).clone() });
            kept = self.solve(false, Bounds::Kept);
        }
        let mut offer = if kept.claims.is_empty() { self.without_claim() } else { self.with_claim(&kept) };
        match offer.scale_up.real {
            Fit::Never if !kept.claims.is_empty() && offer.scale_up.may_grow => {
                offer.note(View::Growth, [Cause::Growth(GrowthGate::Pool(PoolGate::LaunchedInVain))]);
            }
            Fit::Never => {}
            _ => offer.close(counted_on.map(GrowthGate::Pool)),
        }
        offer
    }

    /// Judges the node that the solution's one claim becomes.
    fn with_claim(&self, solution: &Solution) -> Offer {
        match launches(solution).pop().zip(solution.claims.first()) {
            Some((Ok(node), packed)) => {
                let mut offer = self.judge_launched(&node.template);
                if offer.scale_up.real == Fit::Always {
                    let claim = &packed.claim;
                    let offerings = self.catalogue.class.offered(&claim.requirements);
                    let selling = offerings.filter(|it| !solution.terms.on_offer(it).is_disjoint(&claim.types));
                    offer.scale_up.zones = selling.map(|offering| offering.zone.clone()).collect();
                    offer.scale_up.zones.sort();
                    offer.scale_up.zones.dedup();
                    offer.scale_up.instance_types = listed(&node);
                }
                offer
            }
            failed => {
                let mut offer = Offer::new(Fit::Never);
                offer.close(failed.and_then(|(failure, _)| failure.err()));
                offer
            }
        }
    }

    fn without_claim(&self) -> Offer {
        let lifted = self.solve(false, Bounds::Lifted);
        if let Some(packed) = lifted.claims.first() {
            let mut offer = self.with_claim(&lifted);
            match self.bound(&packed.claim) {
                Some(gate) => offer.close([gate]),
                None if self.catalogue.outage.is_some() => {}
                None => self.doubt_offering(&mut offer, &packed.claim),
            }
            return offer;
        }
        let nodes = nearest::nodes(self.controller, self.pool, self.catalogue, &self.filter.pod);
        let mut offer = self.judge(self.controller.cluster.clone(), &nodes);
        // The scheduler would take such a node, so the objection is Karpenter's alone.
        if offer.verdict.is_good() {
            let zone = offer.node.as_ref().and_then(|it| it.node.zone());
            let subnets = self.full_subnets(|offering| Some(&offering.zone) == zone);
            offer.close([match lifted.refusal {
                _ if !subnets.is_empty() => GrowthGate::SubnetsExhausted { subnets },
                Some(Refusal::Topology(gate)) => GrowthGate::Pool(gate),
                Some(Refusal::Misfit(Misfit::NoRoom)) => GrowthGate::Pool(PoolGate::NoRoomBesideDaemons),
                _ => GrowthGate::NoInstanceType,
            }]);
        }
        offer
    }

    /// The subnets of those offerings, unless one of them has a free address.
    fn full_subnets(&self, is_meant: impl Fn(&&Offering) -> bool + Copy) -> Vec<Str> {
        let offerings = self.catalogue.class.offered(&self.catalogue.requirements).filter(is_meant);
        let are_all_full = offerings.clone().all(|offering| !offering.full_subnets.is_empty());
        let subnets: BTreeSet<&Str> = offerings.filter(|_| are_all_full).flat_map(|it| &it.full_subnets).collect();
        subnets.into_iter().cloned().collect()
    }

    /// Which of the pool's bounds stops a claim that would do without them.
    fn bound(&self, claim: &Claim) -> Option<GrowthGate> {
        let Self { controller, group, catalogue, .. } = *self;
        let pool = Pool::new(controller, group, self.pool, Bounds::Kept);
        let within = catalogue
            .class
            .table
            .select(|at, _| claim.types.contains(at) && pool.passed_limit(catalogue, at).is_none());
        let short = |types| {
            let strict =
                claim::min_values(controller, self.pool).into_iter().filter(|_| !controller.relaxes_min_values());
            let counted = strict.map(|(key, wanted)| (claim.count_values(controller, &key, types), key, wanted));
            counted
                .filter(|(left, _, wanted)| left < wanted)
                .map(|(left, key, wanted)| GrowthGate::MinValues { key, wanted, left })
                .next()
        };
        if let Some(gate) = short(&claim.types) {
            return Some(gate);
        } else if !within.is_clear() && short(&within).is_none() {
            return None;
        }
        let capacity =
            |resource: &Str, at| if resource == NODES { 1 } else { figure(&catalogue.class.capacity, resource, at) };
        let passed =
            claim.types.ones().filter_map(|at| pool.passed_limit(catalogue, at).map(|resource| (at, resource)));
        let (at, resource) = passed.min_by_key(|(at, _)| {
            (catalogue.class.table.types[*at].vcpus, catalogue.class.table.types[*at].memory_mib)
        })?;
        Some(GrowthGate::PoolLimit {
            resource: resource.clone(),
            limit: self.pool.limits.get(resource).copied().unwrap_or_default(),
            used: quantity_of(resource, claim::used(controller, group, self.pool, resource)),
            needed: quantity_of(resource, capacity(resource, at)),
        })
    }

    /// For a claim that needs a capacity reservation, or a family that Auto Mode may not have.
    fn doubt_offering(&self, offer: &mut Offer, claim: &Claim) {
        let cluster = self.controller.cluster;
        let free = &cluster.objects.cloud.free_by_reservation;
        offer.node = None;
        if claim.reserved.is_empty() {
            offer.doubt(|| Gap::new(self.group.reference(), GapCause::FamilyNotListed));
        } else if claim.reserved.iter().all(|id| free.contains_key(id)) {
            offer.close([GrowthGate::Pool(PoolGate::ReservationsFull { ids: claim.reserved.clone() })]);
        } else {
            offer.doubt(|| gap(cluster, Kind::CapacityReservation, "", self.launchable()));
        }
    }

    fn launchable(&self) -> OpenQuestion {
        OpenQuestion::Launchable { node_pool: self.group.id.name.clone() }
    }

    /// Such a node nearly always fits. Most pods tell so on the node alone, which saves a copy of the cluster's index.
    fn judge_launched(&self, node: &Arc<TemplateBuilder>) -> Offer {
        let (cluster, nodes) = (self.controller.cluster, std::slice::from_ref(node));
        let alone = self.filter.ignores_other_nodes(cluster).then(|| self.judge(cluster.without_nodes(), nodes));
        let fitting = alone.filter(|offer| offer.node.is_some());
        debug_assert!(fitting.is_none() || self.judge(cluster.clone(), nodes).node.is_some());
        fitting.unwrap_or_else(|| self.judge(cluster.clone(), nodes))
    }

    /// The scheduler's verdict on the best of some nodes.
    fn judge(&self, mut scratch: Cluster, nodes: &[Arc<TemplateBuilder>]) -> Offer {
        let addresses = nodes.iter().map(|node| Arc::as_ptr(node).addr()).chain([Arc::as_ptr(&scratch.nodes).addr()]);
        let registered = self.catalogue.recent.registered.get_or(addresses.collect(), || {
            let made_from = (scratch.nodes.clone(), nodes.to_vec());
            let templates =
                nodes.iter().map(|node| register(&mut scratch, TemplateBuilder::clone(node), None)).collect();
            Arc::new(Registered { index: scratch.nodes.clone(), templates, _made_from: made_from })
        });
        scratch.nodes = registered.index.clone();
        let judged = judge(&scratch, &Filter::new(&scratch, &self.filter.pod), &registered.templates);
        let mut offer = Offer::new(Fit::Always);
        if let Some(fitting) = judged.fitting.first() {
            offer.scale_up.real_node = fitting.facts.clone();
            offer.node = Some((*fitting).clone());
        } else if let Some((closest, causes, distance)) = judged.failing {
            offer.scale_up.real_node = closest.facts.clone();
            self.explain(&mut offer, causes, distance);
        }
        offer
    }

    fn explain(&self, offer: &mut Offer, mut causes: Vec<Cause>, distance: u32) {
        if let Some(cause) = causes.first().filter(|_| causes.iter().all(|cause| self.may_be_wrong(cause))) {
            offer.scale_up.real = Fit::Unknown;
            return offer
                .doubt(|| Gap::new(self.group.reference(), GapCause::OfferingUnknown(Box::new(cause.clone()))));
        }
        for cause in &mut causes {
            if let Cause::Label(mismatch) = cause {
                mismatch.found = possible_values(self.controller.cluster, self.group, &mismatch.requirement.key);
                mismatch.found.truncate(MOST_LISTED_TYPES);
            }
        }
        offer.scale_up.real = Fit::Never;
        offer.block(distance);
        offer.note(View::RealNode, causes);
    }

    /// Whether the snapshot lacks what would tell that the pool's nodes have the label or resource after all.
    fn may_be_wrong(&self, cause: &Cause) -> bool {
        let Controller { cluster, keys, settings } = self.controller;
        let class = &self.catalogue.class;
        match cause {
            Cause::Label(mismatch) => keys.is_unmodelled(&mismatch.requirement.key),
            Cause::Resource(it) if it.resource == NEURON_CORE => {
                self.catalogue.types.ones().any(|at| class.table.types[at].neuron_cores.is_none())
            }
            Cause::Resource(it) => {
                let are_overlays_hidden =
                    cluster.info().coverage(Kind::NodeOverlay).is_some_and(|it| it.gap(Kind::NodeOverlay).is_some());
                are_overlays_hidden
                    && settings.is_some_and(|it| it.applies_overlays)
                    && is_extended_resource(&it.resource)
            }
            _ => false,
        }
    }

    /// With no instance types to go by, taints and custom labels can still rule the pool out.
    fn without_types(&self) -> Offer {
        let Self { controller: Controller { cluster, keys, .. }, pool, catalogue, .. } = *self;
        let (spec, mut offer) = (self.filter.pod.spec(), Offer::new(Fit::Unknown));
        let taints = pool.taints.iter().filter(|it| it.repels() && !it.is_tolerated_by(&spec.tolerations));
        let mismatches = spec.node_requirements().into_iter().map(|wanted| {
            let unmet =
                wanted.into_iter().filter(|(it, _)| !keys.can_meet(&catalogue.requirements, &keys.requirements([it])));
            let mismatch = unmet.map(|(requirement, source)| {
                let existing =
                    cluster.nodes.column(&requirement.key).values_among(&cluster.existing(), MOST_LISTED_TYPES);
                Cause::Label(LabelMismatch { requirement, source, found: Vec::new(), existing })
            });
            mismatch.collect::<Vec<_>>()
        });
        let causes: Vec<Cause> =
            taints.cloned().map(Cause::Taint).chain(mismatches.min_by_key(Vec::len).unwrap_or_default()).collect();
        if !causes.is_empty() {
            let distance = 4 * causes.len() as u32;
            self.explain(&mut offer, causes, distance);
        }
        if cluster.objects.cloud.instance_types.is_empty() {
            offer.doubt(|| gap(cluster, Kind::InstanceType, "", self.launchable()));
        } else if catalogue.class.offerings.is_empty() && cluster.objects.scalers.node_classes.is_empty() {
            offer.doubt(|| gap(cluster, pool.node_class.known_kind(), &pool.node_class.name, self.launchable()));
        } else {
            offer.scale_up.real = Fit::Never;
            offer.close([self.why_no_types()]);
        }
        offer
    }

    fn why_no_types(&self) -> GrowthGate {
        let (class, subnets) = (&self.catalogue.class, self.full_subnets(|_| true));
        if !subnets.is_empty() {
            return GrowthGate::SubnetsExhausted { subnets };
        }
        let mut allowed = class.table.all();
        narrow(class, &mut allowed, &Requirements::default(), &self.catalogue.requirements);
        let allowed: Vec<_> = allowed.ones().map(|at| &class.table.types[at]).collect();
        if self.pool.is_auto_mode() && !allowed.is_empty() && !allowed.iter().any(|it| auto_mode::is_large_enough(it)) {
            return GrowthGate::Pool(PoolGate::NotInAutoMode {
                instance_types: allowed.iter().map(|it| it.name.clone()).collect(),
            });
        }
        GrowthGate::NoInstanceType
    }
}
