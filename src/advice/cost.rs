//! What nodes cost at list prices. If one of them has no price there is no figure, since a part would pass for the whole.

use jiff::Timestamp;

use crate::{
    engine::{Cluster, index::GroupEntry},
    model::{CapacityType, Cost, INSTANCE_TYPE_LABEL, NewNodes, Node, NodeOs, OS_LABEL, Str},
};

/// As AWS counts them.
const HOURS_IN_A_MONTH: f64 = 730.0;

/// A sum of hourly prices.
#[derive(Default)]
pub struct Bill {
    hourly: f64,
    oldest: Option<Timestamp>,
    lacks_a_price: bool,
}

/// Instances that are alike.
struct Item<'a> {
    instance_type: &'a str,
    /// Spot is priced at the mean over these.
    zones: &'a [Str],
    spot_share: Option<f64>,
    is_windows: bool,
}

impl Bill {
    /// `sign` is -1 for nodes that are spared. A pool's nodes that are on their way are paid for already.
    pub fn with_new_nodes(mut self, cluster: &Cluster, all: &[NewNodes], sign: f64) -> Self {
        for nodes in all {
            let group = cluster.groups.get(&nodes.group);
            if let Some(pool) = group.and_then(|it| it.pool()) {
                let is_windows = cluster.objects.scalers.node_class(pool).is_some_and(|it| it.is_windows());
                for it in &nodes.planned {
                    let (zones, spot_share) =
                        (std::slice::from_ref(&it.zone), Some(f64::from(it.capacity_type == "spot")));
                    let item = Item { instance_type: &it.instance_type, zones, spot_share, is_windows };
                    self.add(cluster, &item, sign * it.count as f64);
                }
            } else if let (Some(asg), Some(instance_type)) =
                (group.and_then(|it| it.scaling()), nodes.instance_types.first())
            {
                let spot_share = match asg.launch.capacity_type {
                    CapacityType::Mixed { on_demand_percent, .. } => Some(1.0 - f64::from(on_demand_percent) / 100.0),
                    other => other.is_spot().map(f64::from),
                };
                let is_windows = asg.launch.config.os == NodeOs::Windows;
                self.add(
                    cluster,
                    &Item { instance_type, zones: &asg.zones, spot_share, is_windows },
                    sign * nodes.count as f64,
                );
            } else {
                self.lacks_a_price = true;
            }
        }
        self
    }

    pub fn with_nodes<'a>(mut self, cluster: &Cluster, nodes: impl Iterator<Item = &'a Node>, sign: f64) -> Self {
        for node in nodes {
            let item = Item {
                instance_type: node.label(INSTANCE_TYPE_LABEL).unwrap_or_default(),
                zones: node.zone().map(std::slice::from_ref).unwrap_or_default(),
                spot_share: cluster.groups.get(&node.group).and_then(|it| it.is_spot(node)).map(f64::from),
                is_windows: node.label(OS_LABEL) == Some("windows"),
            };
            self.add(cluster, &item, sign);
        }
        self
    }

    fn add(&mut self, cluster: &Cluster, item: &Item, count: f64) {
        let Some((hourly, priced_at)) = item.price(cluster) else { return self.lacks_a_price = true };
        self.hourly += hourly * count;
        self.oldest = Some(self.oldest.map_or(priced_at, |it| it.min(priced_at)));
    }

    /// `None` also if there is nothing on it.
    pub fn total(self, cluster: &Cluster) -> Option<Cost> {
        let currency = if cluster.objects.cloud.prices.values().any(|it| it.is_in_yuan) { "CNY" } else { "USD" };
        let monthly = (self.hourly * HOURS_IN_A_MONTH * 100.0).round() as i64;
        Some(Cost { monthly, currency, priced_at: self.oldest.filter(|_| !self.lacks_a_price)? })
    }
}

impl Item<'_> {
    /// Only the prices for Linux are collected.
    fn price(&self, cluster: &Cluster) -> Option<(f64, Timestamp)> {
        let prices = cluster.objects.cloud.prices.get(self.instance_type).filter(|_| !self.is_windows)?;
        let (share, collected) = (self.spot_share?, cluster.info().aws.as_ref()?.taken_at);
        let spots: Vec<f64> = self.zones.iter().filter_map(|zone| prices.spot_by_zone.get(zone).copied()).collect();
        let spot = (!spots.is_empty()).then(|| spots.iter().sum::<f64>() / spots.len() as f64);
        let part = |price: Option<f64>, share: f64| if share > 0.0 { Some(price? * share) } else { Some(0.0) };
        let published = prices.published.filter(|_| share < 1.0);
        Some((part(spot, share)? + part(prices.on_demand, 1.0 - share)?, published.unwrap_or(collected)))
    }
}

pub fn of_new_nodes(cluster: &Cluster, nodes: &[NewNodes]) -> Option<Cost> {
    Bill::default().with_new_nodes(cluster, nodes, 1.0).total(cluster)
}

pub fn of_group(cluster: &Cluster, group: &GroupEntry) -> Option<Cost> {
    Bill::default().with_nodes(cluster, cluster.nodes_of(group), 1.0).total(cluster)
}
