//! What EC2 charges for an instance type, how many vCPUs it allows, and what is left of capacity reservations.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use crate::{
    input::{
        decode::{
            insert::{Decoded, Decoder, in_inventory},
            metadata::Time,
            parse::parse,
            shapes::Shapes,
        },
        object::Object,
    },
    model::{Kind, Str, VcpuQuota},
};

pub(in crate::input::decode) const KINDS: &[(Kind, Decoder)] = &[
    (Kind::OnDemandPrice, on_demand_price),
    (Kind::SpotPrice, spot_price),
    (Kind::ServiceQuota, quota),
    (Kind::CapacityReservation, reservation),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Product {
    publication_date: Time,
    terms: Terms,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Terms {
    on_demand: BTreeMap<Str, Term>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    price_dimensions: BTreeMap<Str, Dimension>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Dimension {
    /// By currency.
    price_per_unit: BTreeMap<Str, Str>,
}

fn price(text: &Str) -> Option<f64> {
    text.parse().ok().filter(|price: &f64| price.is_finite() && *price > 0.0)
}

fn on_demand_price(object: &Object, _: &mut Shapes) -> Decoded {
    let (name, Product { publication_date, terms }) = (Str::new(&object.name), parse(&object.json)?);
    let dimensions = terms.on_demand.values().flat_map(|term| term.price_dimensions.values());
    let mut stated = dimensions.flat_map(|dimension| &dimension.price_per_unit);
    let (is_in_yuan, hourly) = stated.find_map(|(currency, text)| Some((currency == "CNY", price(text)?))).unzip();
    in_inventory(move |aws| {
        let prices = Arc::make_mut(&mut aws.cloud.prices).entry(name).or_default();
        (prices.on_demand, prices.published, prices.is_in_yuan) =
            (hourly, publication_date.0, is_in_yuan == Some(true));
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Quota {
    value: Option<f64>,
    #[serde(default)]
    other_v_cpus: i64,
}

fn quota(object: &Object, _: &mut Shapes) -> Decoded {
    let (code, Quota { value, other_v_cpus }) = (Str::new(&object.name), parse(&object.json)?);
    let quota = value.map(|limit| (code, VcpuQuota { limit: limit as i64, used_elsewhere: other_v_cpus }));
    in_inventory(|aws| aws.cloud.vcpu_quotas.extend(quota))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Spot {
    instance_type: Str,
    availability_zone: Str,
    spot_price: Str,
}

fn spot_price(object: &Object, _: &mut Shapes) -> Decoded {
    let Spot { instance_type, availability_zone, spot_price } = parse(&object.json)?;
    let in_zone = price(&spot_price).map(|price| (availability_zone, price));
    in_inventory(|aws| {
        Arc::make_mut(&mut aws.cloud.prices).entry(instance_type).or_default().spot_by_zone.extend(in_zone)
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct CapacityReservation {
    available_instance_count: usize,
    state: Option<Str>,
}

fn reservation(object: &Object, _: &mut Shapes) -> Decoded {
    let (id, stated) = (Str::new(&object.name), parse::<CapacityReservation>(&object.json)?);
    let free = if stated.state.is_none_or(|state| state == "active") { stated.available_instance_count } else { 0 };
    in_inventory(move |aws| {
        aws.cloud.free_by_reservation.insert(id, free);
    })
}
