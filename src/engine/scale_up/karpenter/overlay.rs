//! NodeOverlays, which change the capacity and the price that Karpenter believes an instance type to have.

use std::{cmp::Reverse, sync::Arc};

use super::{class::suited, controller::Controller, prices::overlaid};
use crate::{
    engine::index::{ClassTypes, Figures, TypeSet},
    model::{MEMORY, NODE_POOL_LABEL, NodeOverlay, NodePool, Requirements, Str, ValueSet, amount, is_hugepages},
};

/// The class's types as this pool sees them. One overlay wins for each resource and for each offering.
pub fn apply(controller: Controller, pool: &NodePool, class: Arc<ClassTypes>) -> Arc<ClassTypes> {
    let all = &controller.cluster.objects.scalers.node_overlays;
    let mut overlays: Vec<(&Str, &NodeOverlay)> = all.iter().filter(|(_, overlay)| !overlay.is_refused).collect();
    if overlays.is_empty() || !controller.settings.is_some_and(|it| it.applies_overlays) {
        return class;
    }
    overlays.sort_by_key(|(name, overlay)| Reverse((overlay.weight, *name)));
    let mut labels = controller.keys.labels(&pool.labels);
    labels.add(NODE_POOL_LABEL, &ValueSet::of([pool.meta.name.clone()]));

    let aimed = overlays.into_iter().map(|(_, overlay)| {
        let wanted = controller.keys.requirements(&overlay.requirements);
        let of_cloud: Requirements = wanted
            .iter()
            .filter(|(key, _)| labels.get(key).is_none())
            .map(|(key, set)| (key.clone(), set.clone()))
            .collect();
        let types = if labels.overlap(&wanted) { suited(&class, &of_cloud) } else { class.table.none() };
        (overlay, wanted, types)
    });
    // From the lightest, so that each replaces those before it.
    let mut aimed: Vec<_> = aimed.rev().collect();

    let mut changed = ClassTypes { ladders: Default::default(), ..ClassTypes::clone(&class) };
    for (overlay, wanted, types) in &aimed {
        for (offering, original) in changed.offerings.iter_mut().zip(&class.offerings) {
            if !overlay.price.is_empty() && wanted.overlap(&offering.requirements) {
                let prices = Arc::make_mut(&mut offering.prices);
                types.ones().for_each(|at| prices[at] = overlaid(original.prices[at], &overlay.price));
            }
        }
    }
    if !controller.release().takes_heaviest_capacity() {
        aimed.reverse();
    }
    for (overlay, _, types) in &aimed {
        for (resource, quantity) in &overlay.capacity {
            for figures in [&mut changed.capacity, &mut changed.allocatable] {
                set(figures, resource, types, amount(resource, *quantity));
            }
        }
    }
    if controller.release().takes_hugepages_from_memory() {
        take_hugepages(&mut changed);
    }
    Arc::new(changed)
}

fn set(figures: &mut Figures, resource: &Str, types: &TypeSet, figure: i64) {
    let column = figures.entry(resource.clone()).or_insert_with(|| vec![0; types.len()].into());
    let column = Arc::make_mut(column);
    types.ones().for_each(|at| column[at] = figure);
}

fn take_hugepages(class: &mut ClassTypes) {
    let Some(memory) = class.allocatable.get_mut(MEMORY) else { return };
    for (_, pages) in class.capacity.iter().filter(|(name, _)| is_hugepages(name)) {
        for (left, taken) in Arc::make_mut(memory).iter_mut().zip(pages.iter()) {
            *left = left.saturating_sub(*taken).max(0);
        }
    }
}
