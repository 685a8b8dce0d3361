//! The nodes of a pool that come nearest to suiting a pod which Karpenter refuses. The scheduler's rules then name what is
//! wrong with them.

use super::{class::narrow, controller::Controller, launch::node};
use crate::{
    engine::index::{Catalogue, Offering, PodEntry, TemplateBuilder, TypeSet, figure},
    model::{NodePool, Requirement, Requirements, Str},
};

/// One for each offering that is left, for each of the pod's alternatives. Those in zones with no free address are last.
pub fn nodes(controller: Controller, pool: &NodePool, catalogue: &Catalogue, pod: &PodEntry) -> Vec<TemplateBuilder> {
    let mut alternatives = pod.spec().node_requirements();
    alternatives.resize(alternatives.len().max(1), Vec::new());
    let mut nodes: Vec<(bool, TemplateBuilder)> = Vec::new();
    for wanted in alternatives {
        let (requirements, types) = narrowed(controller, catalogue, wanted.iter().map(|(requirement, _)| requirement));
        for offering in catalogue.class.offered(&requirements) {
            let best = types.intersection(but_for_addresses(offering)).max_by_key(|at| nearness(catalogue, pod, *at));
            let is_full = !offering.full_subnets.is_empty();
            nodes.extend(best.map(|at| (is_full, node(controller, pool, catalogue, &requirements, at, offering))));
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

/// The shares of the pod's requests that the type has room for. Among those that hold it the smallest is nearest, and
/// among the rest the largest.
fn nearness(catalogue: &Catalogue, pod: &PodEntry, instance_type: usize) -> (i128, i64) {
    let overhead = catalogue.overheads.iter().find(|overhead| overhead.types.contains(instance_type));
    let share = |(resource, requested): &(Str, i64)| {
        let taken = overhead.and_then(|it| it.requests.get(resource)).copied().unwrap_or(0);
        let room = figure(&catalogue.class.allocatable, resource, instance_type).saturating_sub(taken);
        (i128::from(room) * 1000 / i128::from(*requested)).min(1000)
    };
    let (requests, vcpus) = (&pod.profile.requests, catalogue.class.table.types[instance_type].vcpus);
    let shares: i128 = requests.iter().map(share).sum();
    (shares, if shares == 1000 * requests.len() as i128 { -vcpus } else { vcpus })
}
