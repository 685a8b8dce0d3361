//! The offerings that AWS would refuse. Karpenter learns of each by a failed launch, and then goes on to the others.

use crate::{
    engine::{
        cluster::Cluster,
        index::{Catalogue, GroupEntry, Offering, TypeSet},
    },
    model::{GrowthGate, VcpuQuota},
};

/// Copies of the offerings without the types that cannot be had. `None` if all of `types` can. The error is why none can.
pub fn narrowed(
    cluster: &Cluster,
    (group, catalogue): (&GroupEntry, &Catalogue),
    offerings: &[&Offering],
    types: &TypeSet,
) -> Result<Option<Vec<Offering>>, GrowthGate> {
    let (supply, table) = (&cluster.supply, &catalogue.class.table);
    if supply.is_boundless() {
        return Ok(None);
    }
    let over_quota = |at: usize, is_spot| {
        supply.over_quota(VcpuQuota::code_for(&table.types[at].name, is_spot)?, table.types[at].vcpus)
    };
    let over =
        [false, true].map(|is_spot| table.select(|at, _| types.contains(at) && over_quota(at, is_spot).is_some()));
    let (mut left, mut refusal) = (Vec::new(), None);
    for offering in offerings {
        let is_spot = offering.capacity_type == "spot";
        let gate = supply.out_of_addresses(group, &offering.zone);
        let refused = match gate {
            Some(_) => types & &offering.possible,
            None if offering.reservation.is_some() => table.none(),
            None => &over[usize::from(is_spot)] & &offering.possible,
        };
        let smallest = refused.ones().min_by_key(|at| table.types[*at].vcpus);
        refusal = refusal.or_else(|| smallest.and_then(|at| gate.or_else(|| over_quota(at, is_spot))));
        left.push((*offering, refused));
    }
    let Some(refusal) = refusal else { return Ok(None) };
    let without = |(offering, refused): (&Offering, TypeSet)| {
        let mut offering = offering.clone();
        offering.available.difference_with(&refused);
        offering.possible.difference_with(&refused);
        offering
    };
    let left: Vec<Offering> = left.into_iter().map(without).collect();
    if left.iter().all(|it| it.possible.is_disjoint(types)) { Err(refusal) } else { Ok(Some(left)) }
}

/// Those of `types` that one of the pool's offerings could still give.
pub fn obtainable(cluster: &Cluster, group: &GroupEntry, catalogue: &Catalogue, types: TypeSet) -> TypeSet {
    let offerings: Vec<&Offering> = catalogue.class.offered(&catalogue.requirements).collect();
    match narrowed(cluster, (group, catalogue), &offerings, &types) {
        Ok(None) => types,
        Ok(Some(left)) => &types & &catalogue.class.table.union(left.iter().map(|it| &it.possible)),
        Err(_) => catalogue.class.table.none(),
    }
}
