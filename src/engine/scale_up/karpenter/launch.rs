//! The node that a NodeClaim becomes: the cheapest of its instance types that the provider is willing to launch.

use std::sync::Arc;

use super::{
    claim::{Bounds, Claim, Terms},
    class,
    controller::Controller,
    keys::JOINED_LABELS,
    resources::{ACCELERATORS, is_bottlerocket},
    supply,
};
use crate::{
    engine::{
        index::{Catalogue, GroupEntry, Launch, Offering, Order, TemplateBuilder, TypeSet, figure},
        scale_up::{daemons, template::with_daemons},
    },
    model::{
        FactSource, GPU, GroupId, GrowthGate, HOSTNAME_LABEL, NODES, NodePool, PlannedNodes, PoolGate, Quantity,
        Requirements, Str, ValueSet, quantity_of,
    },
};

/// A NodeClaim names at most this many types, the cheapest.
const MOST_CANDIDATES: usize = 600;
/// And EC2 is asked for at most this many.
const MOST_IN_FLEET: usize = 60;

#[derive(Clone)]
pub struct PlannedNode {
    pub group: GroupId,
    /// With its DaemonSets' pods.
    pub template: Arc<TemplateBuilder>,
    pub summary: PlannedNodes,
    /// The places in the batch of the pods that it is for.
    pub pods: Vec<usize>,
}

/// A type, and the offering in which it is cheapest.
#[derive(Clone, Copy)]
struct Purchase<'a> {
    instance_type: usize,
    offering: &'a Offering,
}

impl Purchase<'_> {
    fn hourly(&self) -> f64 {
        self.offering.prices[self.instance_type].hourly
    }

    fn is_guess(&self) -> bool {
        self.offering.prices[self.instance_type].is_guess
    }
}

/// The error is why the launch would fail.
pub fn launch(terms: &Terms, group: &GroupEntry, pool: &NodePool, claim: &Claim) -> Result<PlannedNode, GrowthGate> {
    let is_usable = |it: &&Offering| match &it.reservation {
        Some(id) => claim.reserved.contains(id),
        None => claim.reserved.is_empty(),
    };
    let offerings: Vec<&Offering> = claim.catalogue.class.offered(&claim.requirements).filter(is_usable).collect();
    let (template, summary) =
        match supply::narrowed(terms.controller.cluster, (group, claim.catalogue), &offerings, &claim.types)? {
            Some(left) => launch_from(terms, pool, claim, &Vec::from_iter(&left))?,
            None => remembered(terms, claim, || launch_from(terms, pool, claim, &offerings))?,
        };
    Ok(PlannedNode { group: group.id.clone(), template, summary, pods: Vec::new() })
}

fn remembered(terms: &Terms, claim: &Claim, launch: impl FnOnce() -> Launch) -> Launch {
    let requirements = claim.requirements.iter().filter(|(key, _)| *key != HOSTNAME_LABEL);
    let order = Order {
        types: claim.types.clone(),
        requirements: requirements.map(|(key, set)| (key.clone(), set.clone())).collect(),
        reserved: claim.reserved.clone(),
        min_values: claim.min_values.clone(),
        is_unbounded: terms.bounds == Bounds::Lifted,
    };
    claim.catalogue.recent.launches.get_or(order, launch)
}

fn launch_from(terms: &Terms, pool: &NodePool, claim: &Claim, offerings: &[&Offering]) -> Launch {
    let (controller, class) = (terms.controller, &claim.catalogue.class);
    let mut ranked = cheapest_first(terms, offerings, &claim.types);
    ranked.truncate(MOST_CANDIDATES);
    let is_order_guessed = ranked.iter().any(Purchase::is_guess);

    let mut fleet = ranked.clone();
    let is_plain = |it: &Purchase| {
        let is_metal = class.table.types[it.instance_type].family_and_size().1.contains("metal");
        !is_metal && ACCELERATORS.iter().all(|name| figure(&class.capacity, name, it.instance_type) == 0)
    };
    if claim.min_values.is_empty() && fleet.iter().any(is_plain) {
        fleet.retain(is_plain);
    }
    // Which types a cut leaves depends on their prices.
    if !is_order_guessed {
        fleet.truncate(MOST_IN_FLEET);
    }
    let mut types = class.table.none();
    types.extend(fleet.iter().map(|it| it.instance_type));
    for (key, wanted) in claim.min_values.iter().filter(|_| !controller.relaxes_min_values()) {
        let left = claim.count_values(controller, key, &types);
        if left < *wanted {
            return Err(GrowthGate::MinValues { key: key.clone(), wanted: *wanted, left });
        }
    }
    let chosen = buy(terms, pool, claim, offerings, &types).map_err(GrowthGate::Pool)?;

    let mut order: Vec<usize> = ranked.iter().map(|it| it.instance_type).collect();
    order.extend(claim.types.ones().filter(|at| !offerings.iter().any(|it| terms.on_offer(it).contains(*at))));
    order.sort_by_key(|at| (*at != chosen.instance_type, !class.bootable.contains(*at), !types.contains(*at)));
    let summary = PlannedNodes {
        count: 1,
        replicas: 0,
        instance_type: class.table.types[chosen.instance_type].name.clone(),
        zone: chosen.offering.zone.clone(),
        capacity_type: chosen.offering.capacity_type.clone(),
        candidate_count: order.len(),
        candidates: order.into_iter().map(|at| class.table.types[at].name.clone()).collect(),
        is_order_guessed,
    };
    let node = node(controller, pool, claim.catalogue, &claim.requirements, chosen.instance_type, chosen.offering);
    Ok((Arc::new(with_daemons(controller.cluster, node)), summary))
}

/// Spot comes before on-demand, unless it is dearer than the cheapest on-demand type. A guessed price fails no launch.
fn buy<'a>(
    terms: &Terms,
    pool: &NodePool,
    claim: &Claim,
    offerings: &[&'a Offering],
    types: &TypeSet,
) -> Result<Purchase<'a>, PoolGate> {
    let ranked = |is_spot: bool, types: &TypeSet| {
        let of_sort: Vec<&Offering> =
            offerings.iter().copied().filter(|it| (it.capacity_type == "spot") == is_spot).collect();
        cheapest_first(terms, &of_sort, types)
    };
    let ceiling = ranked(false, types).first().copied().filter(|_| claim.min_values.is_empty());
    let is_cheap = |spot: &Purchase| ceiling.is_none_or(|it| spot.hourly() <= it.hourly());
    let is_surely_dear =
        |spot: &Purchase| !is_cheap(spot) && !spot.is_guess() && !ceiling.is_some_and(|it| it.is_guess());
    let spots = ranked(true, types);
    let is_spot = spots.first().is_some_and(is_cheap);
    // The dear types are dropped before the AMIs are looked at, so only types that cannot boot may be left.
    let mut left = types.clone();
    if is_spot || !terms.controller.release().falls_back_from_dear_spot() {
        spots.iter().filter(|spot| is_surely_dear(spot)).for_each(|spot| left.remove(spot.instance_type));
    }
    if left.is_clear() && !types.is_clear() {
        return Err(PoolGate::SpotTooDear);
    }
    let chosen = ranked(is_spot, &(&left & &claim.catalogue.class.bootable)).first().copied();
    chosen.ok_or_else(|| PoolGate::NoImage { class: pool.node_class.name.clone() })
}

/// Among equal prices, in order of zone and then of name.
fn cheapest_first<'a>(terms: &Terms, offerings: &[&'a Offering], types: &TypeSet) -> Vec<Purchase<'a>> {
    let order = |a: &Purchase, b: &Purchase| {
        a.hourly().total_cmp(&b.hourly()).then_with(|| a.offering.zone.cmp(&b.offering.zone))
    };
    let cheapest = |instance_type| {
        let selling = offerings.iter().filter(|offering| terms.on_offer(offering).contains(instance_type));
        selling.map(|offering| Purchase { instance_type, offering }).min_by(order)
    };
    let mut purchases: Vec<Purchase> = types.ones().filter_map(cheapest).collect();
    purchases.sort_by(order);
    purchases
}

/// The node of one type and offering, with a value for each custom label that `requirements` has a set for.
pub fn node(
    controller: Controller,
    pool: &NodePool,
    catalogue: &Catalogue,
    requirements: &Requirements,
    instance_type: usize,
    offering: &Offering,
) -> TemplateBuilder {
    let (keys, class, mut builder) = (controller.keys, &catalogue.class, TemplateBuilder::default());
    let is_custom =
        |key: &Str| key != HOSTNAME_LABEL && class.meeting(key, &ValueSet::any()).is_none() && !keys.is_unmodelled(key);
    // A key that only the pod mentions was allowed because the pod does without it.
    for (key, set) in requirements.iter().filter(|(key, _)| catalogue.requirements.get(key).is_some() && is_custom(key))
    {
        set.example().into_iter().for_each(|value| builder.label(key.clone(), value, FactSource::NodePool));
    }
    builder.labels(&class.table.labels[instance_type], FactSource::InstanceType);
    for (key, set) in class.common.iter().chain(offering.requirements.iter()) {
        // Of the two tenancies, `default` comes last.
        let allowed = set.named().iter().rfind(|value| requirements.get(key).is_none_or(|it| it.contains(value)));
        allowed
            .or(set.named().last())
            .into_iter()
            .for_each(|value| builder.label(key.clone(), value.clone(), FactSource::NodePool));
    }
    builder.label(keys.ebs_zone_label(), offering.zone.clone(), FactSource::NodePool);
    JOINED_LABELS.into_iter().for_each(|key| builder.label(key, "true", FactSource::Default));
    builder.deprecated_labels(|_| true);
    builder.taints(&pool.taints, FactSource::NodePool);

    let stated = |figures| {
        let named = class
            .capacity
            .keys()
            .map(move |name| (name.clone(), quantity_of(name, figure(figures, name, instance_type))));
        named.filter(|(_, quantity)| !quantity.is_zero())
    };
    builder.node.capacity = stated(&class.capacity).chain([(NODES.into(), Quantity::from_units(1))]).collect();
    let has_gpu_plugin = |builder: &TemplateBuilder| {
        is_bottlerocket(controller, &class::of(controller, pool))
            || daemons::has_gpu_plugin(controller.cluster, &builder.node)
    };
    for (name, quantity) in stated(&class.allocatable) {
        let is_a_device = ACCELERATORS.contains(&name.as_str());
        if name != GPU || has_gpu_plugin(&builder) {
            builder.allocatable(
                [(&name, &quantity)],
                if is_a_device { FactSource::InstanceType } else { FactSource::Estimate },
            );
        }
    }
    builder
}
