//! Prices and vCPU quotas. Each is optional: an answer without them lacks only a cost, or a warning of a quota.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{Instance, InstanceLifecycleType, SpotPrice};
use futures::join;
use serde_json::{Value, json};

use super::calls::Clients;
use crate::{
    collect::half::{Collected, Fault, trim},
    model::{Kind, VcpuQuota},
};

/// The outputs of the AWS CLI.
pub(super) struct Market {
    on_demand: Result<Value, Fault>,
    spot: Result<Value, Fault>,
    quotas: Result<Quotas, Fault>,
}

/// Each quota's code and value, and the instances that count against them.
type Quotas = (Vec<(String, f64)>, Vec<Instance>);

impl Market {
    pub async fn read(aws: &Clients, now: jiff::Timestamp) -> Self {
        let quotas = async {
            let quotas = aws.vcpu_quotas().await?;
            let running = if quotas.is_empty() { Vec::new() } else { aws.running_instances().await? };
            Ok((quotas, running))
        };
        let (on_demand, spot, quotas) = join!(aws.on_demand_prices(), aws.spot_prices(now), quotas);
        // Of several prices for one type and zone, the last counts.
        let spot = spot.map(|mut all| {
            all.sort_by_key(|it| it.timestamp);
            let newest: BTreeMap<_, _> =
                all.iter().map(|it| ((it.instance_type().map(|it| it.as_str()), it.availability_zone()), it)).collect();
            let price = |((name, zone), it): (_, &SpotPrice)| {
                json!({"InstanceType": name, "AvailabilityZone": zone, "SpotPrice": it.spot_price(),
                    "ProductDescription": it.product_description().map(|it| it.as_str())})
            };
            json!({"SpotPriceHistory": Vec::from_iter(newest.into_iter().map(price))})
        });
        Self { on_demand: on_demand.map(|all| json!({"PriceList": all})), spot, quotas }
    }

    /// The half must have its instances already. Of the account's others, only the sums are kept.
    pub fn add_to(self, half: &mut Collected) {
        let kept: BTreeSet<&str> = half.of(Kind::Instance).map(|it| it.name.as_str()).collect();
        let quotas = self.quotas.map(|(quotas, running)| {
            let others = || running.iter().filter(|it| it.instance_id().is_some_and(|id| !kept.contains(id)));
            let used = |code: &str| others().filter_map(usage).filter(|it| it.0 == code).map(|it| it.1).sum::<i32>();
            let quota =
                |(code, value): &(String, f64)| json!({"QuotaCode": code, "Value": value, "OtherVCpus": used(code)});
            json!({"Quotas": Vec::from_iter(quotas.iter().map(quota))})
        });
        for (kind, output) in
            [(Kind::OnDemandPrice, self.on_demand), (Kind::SpotPrice, self.spot), (Kind::ServiceQuota, quotas)]
        {
            half.add(kind, output.and_then(|output| trim(kind, &output.to_string())));
        }
    }
}

/// The code of the instance's quota, and its vCPUs.
fn usage(instance: &Instance) -> Option<(&'static str, i32)> {
    let is_spot = match instance.instance_lifecycle() {
        None => false,
        Some(InstanceLifecycleType::Spot) => true,
        Some(_) => return None,
    };
    let cpu = instance.cpu_options()?;
    Some((
        VcpuQuota::code_for(instance.instance_type()?.as_str(), is_spot)?,
        cpu.core_count()? * cpu.threads_per_core()?,
    ))
}
