//! The nodes of a pool that come nearest to suiting a pod which Karpenter refuses. The scheduler's rules then name what is
//! wrong with them.

use std::sync::Arc;

use super::{class::narrow, controller::Controller, launch::node};
use crate::{
    engine::{
        index::{Catalogue, Offering, PodEntry, TemplateBuilder, TypeSet},
        scale_up::template::with_daemons,
    },
    model::{NodePool, Requirement, Requirements},
};

/// One for each offering that is left, for each of the pod's alternatives. Those in zones with no free address are last.
pub fn nodes(
    controller: Controller,
    pool: &NodePool,
    catalogue: &Catalogue,
    pod: &PodEntry,
) -> Vec<Arc<TemplateBuilder>> {
    let stated = pod.spec().node_requirements().into_iter();
    let mut alternatives: Vec<Vec<Requirement>> =
        stated.map(|all| all.into_iter().map(|(it, _)| it).collect()).collect();
    alternatives.resize(alternatives.len().max(1), Vec::new());
    let wishes = (alternatives.clone(), pod.profile.requests.clone());
    catalogue.recent.nearest.get_or(wishes, || search(controller, pool, catalogue, pod, &alternatives))
}

fn search(
    controller: Controller,
    pool: &NodePool,
    catalogue: &Catalogue,
    pod: &PodEntry,
    alternatives: &[Vec<Requirement>],
) -> Vec<Arc<TemplateBuilder>> {
    let (nearness, mut nodes) = (nearness(catalogue, pod), Vec::new());
    for wanted in alternatives {
        let (requirements, types) = narrowed(controller, catalogue, wanted.iter());
        let of_all = types.ones().max_by_key(|at| nearness[*at]);
        let offerings = catalogue.class.offerings.iter().enumerate();
        for (place, offering) in offerings.filter(|(_, it)| requirements.overlap(&it.requirements)) {
            let sold = but_for_addresses(offering);
            let best = of_all
                .filter(|at| sold.contains(*at))
                .or_else(|| types.intersection(sold).max_by_key(|at| nearness[*at]));
            let Some(best) = best else { continue };
            let make = || {
                Arc::new(with_daemons(
                    controller.cluster,
                    node(controller, pool, catalogue, &requirements, best, offering),
                ))
            };
            nodes.push((
                !offering.full_subnets.is_empty(),
                catalogue.recent.nodes.get_or((requirements.clone(), best, place), make),
            ));
        }
    }
    nodes.sort_by_key(|(is_full, _)| *is_full);
    nodes.into_iter().map(|(_, node)| node).collect()
}

/// The types that could be launched there if its subnets had room.
fn but_for_addresses(offering: &Offering) -> &TypeSet {
    if offering.full_subnets.is_empty() { &offering.possible } else { &offering.sold }
}

/// Applies each requirement that leaves something. One that does not is then reported on the node.
fn narrowed<'a>(
    controller: Controller,
    catalogue: &Catalogue,
    wanted: impl Iterator<Item = &'a Requirement>,
) -> (Requirements, TypeSet) {
    let (keys, class) = (controller.keys, &catalogue.class);
    let (mut requirements, mut types) = (catalogue.requirements.clone(), catalogue.types.clone());
    for wanted in wanted.map(|requirement| keys.requirements([requirement])) {
        let (mut with_it, mut left) = (requirements.clone(), types.clone());
        with_it.add_all(&wanted);
        narrow(class, &mut left, &requirements, &with_it);
        if keys.can_meet(&requirements, &wanted)
            && class.offered(&with_it).any(|it| !but_for_addresses(it).is_disjoint(&left))
        {
            (requirements, types) = (with_it, left);
        }
    }
    (requirements, types)
}

/// For each type, the shares of the pod's requests that it has room for. Among those that hold the pod the smallest is
/// nearest, and among the rest the largest.
fn nearness(catalogue: &Catalogue, pod: &PodEntry) -> Vec<(i64, i64)> {
    const WHOLE: i64 = 1000;
    let (class, requests) = (&catalogue.class, &pod.profile.requests);
    let mut shares = vec![0_i64; class.table.types.len()];
    for (resource, requested) in requests {
        let mut rooms = class.allocatable.get(resource).map_or_else(|| vec![0; shares.len()], |column| column.to_vec());
        for overhead in &catalogue.overheads {
            let Some(taken) = overhead.requests.get(resource) else { continue };
            overhead.types.ones().for_each(|at| rooms[at] = rooms[at].saturating_sub(*taken));
        }
        for (sum, room) in shares.iter_mut().zip(rooms) {
            let share = if room >= *requested { WHOLE } else { room.saturating_mul(WHOLE) / requested };
            *sum = sum.saturating_add(share);
        }
    }
    let holds = |shares| shares == WHOLE * requests.len() as i64;
    shares
        .into_iter()
        .zip(&class.table.types)
        .map(|(sum, it)| (sum, if holds(sum) { -it.vcpus } else { it.vcpus }))
        .collect()
}
