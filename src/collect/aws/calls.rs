//! Every call that is made to AWS. `deploy/iam-policy.json` allows exactly these.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types as auto_scaling;
use aws_sdk_ec2::{primitives::DateTime, types as ec2};
use aws_sdk_eks::types as eks;
use aws_sdk_pricing::types as pricing;
use jiff::Timestamp;

use super::error::{CallError, unless_gone};
use crate::{collect::half::Fault, model::VcpuQuota};

const VALUES_IN_A_FILTER: usize = 200;
const NAMES_IN_A_CALL: usize = 50;

pub(super) struct Clients {
    pub auto_scaling: aws_sdk_autoscaling::Client,
    pub ec2: aws_sdk_ec2::Client,
    pub eks: aws_sdk_eks::Client,
    pub pricing: aws_sdk_pricing::Client,
    pub quotas: aws_sdk_servicequotas::Client,
    pub region: String,
}

/// One version of a launch template, as a group names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TemplateVersion {
    pub id: Option<String>,
    pub name: Option<String>,
    /// A number, `$Latest` or `$Default`.
    pub version: String,
}

/// The `$items` of every page of a request, or of each up to the first whose last item is `$far_enough`. A page that is
/// short or empty is not the last: only a missing token says that.
macro_rules! pages {
    ($action:literal, $request:expr, $items:ident $(, $far_enough:expr)?) => {
        async {
            let (request, mut items, mut token) = ($request, Vec::new(), None);
            loop {
                let page = request.clone().set_next_token(token.clone()).send().await;
                let page = page.map_err(|error| CallError::new($action, &error))?;
                items.extend(page.$items.into_iter().flatten());
                $(if items.last().is_some_and($far_enough) { break Ok(items); })?
                match page.next_token.filter(|next| !next.is_empty()) {
                    None => break Ok(items),
                    next if next == token => {
                        let fault = Fault::failed(concat!($action, ": the same page came twice"));
                        break Err(CallError { fault, is_gone: false });
                    }
                    next => token = next,
                }
            }
        }
        .await
    };
}

impl Clients {
    /// All of the region's, since no filter finds a group by its members.
    pub async fn groups(&self) -> Result<Vec<auto_scaling::AutoScalingGroup>, Fault> {
        let request = self.auto_scaling.describe_auto_scaling_groups().max_records(100);
        Ok(pages!("autoscaling:DescribeAutoScalingGroups", request, auto_scaling_groups)?)
    }

    /// They come newest first, and go back six weeks.
    pub async fn activities(&self, group: &str, since: Timestamp) -> Result<Vec<auto_scaling::Activity>, Fault> {
        let is_old = |it: &auto_scaling::Activity| it.start_time.is_some_and(|time| time.secs() < since.as_second());
        // Those still in progress come before the rest, whatever their age.
        let is_past = |it: &auto_scaling::Activity| is_old(it) && it.end_time.is_some();
        let request = self.auto_scaling.describe_scaling_activities().auto_scaling_group_name(group).max_records(100);
        let activities = unless_gone(pages!("autoscaling:DescribeScalingActivities", request, activities, is_past))?;
        Ok(activities.into_iter().filter(|it| !is_old(it)).collect())
    }

    pub async fn configurations(
        &self,
        names: &BTreeSet<String>,
    ) -> Result<Vec<auto_scaling::LaunchConfiguration>, Fault> {
        let mut all = Vec::new();
        for names in batches(names, NAMES_IN_A_CALL) {
            let request =
                self.auto_scaling.describe_launch_configurations().set_launch_configuration_names(Some(names));
            all.extend(pages!("autoscaling:DescribeLaunchConfigurations", request, launch_configurations)?);
        }
        Ok(all)
    }

    /// AWS resolves the aliases, as it will at the next launch.
    pub async fn template(&self, wanted: &TemplateVersion) -> Result<Vec<ec2::LaunchTemplateVersion>, Fault> {
        let request = self.ec2.describe_launch_template_versions().versions(&wanted.version);
        let request = request.set_launch_template_id(wanted.id.clone()).set_launch_template_name(wanted.name.clone());
        unless_gone(pages!("ec2:DescribeLaunchTemplateVersions", request, launch_template_versions))
    }

    pub async fn instances(&self, ids: &BTreeSet<String>) -> Result<Vec<ec2::Instance>, Fault> {
        let mut all = Vec::new();
        for filter in filters("instance-id", ids) {
            // An account may hide the instances that a service manages, such as Auto Mode's.
            let request =
                self.ec2.describe_instances().include_managed_resources(true).filters(filter).max_results(1000);
            let reservations = pages!("ec2:DescribeInstances", request, reservations)?;
            all.extend(reservations.into_iter().flat_map(|reservation| reservation.instances).flatten());
        }
        Ok(all)
    }

    pub async fn subnets(&self, ids: &BTreeSet<String>) -> Result<Vec<ec2::Subnet>, Fault> {
        let mut all = Vec::new();
        for filter in filters("subnet-id", ids) {
            let request = self.ec2.describe_subnets().filters(filter).max_results(1000);
            all.extend(pages!("ec2:DescribeSubnets", request, subnets)?);
        }
        Ok(all)
    }

    /// All of the account's are listed, since asking by id fails if one of them is gone.
    pub async fn reservations(&self, ids: &BTreeSet<String>) -> Result<Vec<ec2::CapacityReservation>, Fault> {
        let request = self.ec2.describe_capacity_reservations().max_results(1000);
        let mut all = pages!("ec2:DescribeCapacityReservations", request, capacity_reservations)?;
        all.retain(|reservation| reservation.capacity_reservation_id().is_some_and(|id| ids.contains(id)));
        Ok(all)
    }

    pub async fn instance_types(&self) -> Result<Vec<ec2::InstanceTypeInfo>, Fault> {
        Ok(pages!("ec2:DescribeInstanceTypes", self.ec2.describe_instance_types().max_results(100), instance_types)?)
    }

    pub async fn offerings(&self) -> Result<Vec<ec2::InstanceTypeOffering>, Fault> {
        let request = self.ec2.describe_instance_type_offerings().location_type(ec2::LocationType::AvailabilityZone);
        Ok(pages!("ec2:DescribeInstanceTypeOfferings", request.max_results(1000), instance_type_offerings)?)
    }

    pub async fn running_instances(&self) -> Result<Vec<ec2::Instance>, Fault> {
        let filter = ec2::Filter::builder().name("instance-state-name").values("pending").values("running").build();
        let request = self.ec2.describe_instances().filters(filter).include_managed_resources(true).max_results(1000);
        let reservations = pages!("ec2:DescribeInstances", request, reservations)?;
        Ok(reservations.into_iter().flat_map(|reservation| reservation.instances).flatten().collect())
    }

    /// With a start and no end, it gives the prices that hold at that time.
    pub async fn spot_prices(&self, now: Timestamp) -> Result<Vec<ec2::SpotPrice>, Fault> {
        let request = self.ec2.describe_spot_price_history().product_descriptions("Linux/UNIX").max_results(1000);
        let request = request.start_time(DateTime::from_secs(now.as_second()));
        Ok(pages!("ec2:DescribeSpotPriceHistory", request, spot_price_history)?)
    }

    /// Each product as JSON.
    pub async fn on_demand_prices(&self) -> Result<Vec<String>, Fault> {
        let wanted = [
            ("regionCode", self.region.as_str()),
            ("operatingSystem", "Linux"),
            ("tenancy", "Shared"),
            ("preInstalledSw", "NA"),
            ("capacitystatus", "Used"),
            ("marketoption", "OnDemand"),
        ];
        let filter = |(field, value)| {
            pricing::Filter::builder().r#type(pricing::FilterType::TermMatch).field(field).value(value).build()
        };
        let filters = wanted.into_iter().flat_map(filter).collect();
        let request = self.pricing.get_products().service_code("AmazonEC2").set_filters(Some(filters)).max_results(100);
        Ok(pages!("pricing:GetProducts", request, price_list)?)
    }

    /// Each with its code.
    pub async fn vcpu_quotas(&self) -> Result<Vec<(String, f64)>, Fault> {
        let request = self.quotas.list_service_quotas().service_code("ec2").max_results(100);
        let all = pages!("servicequotas:ListServiceQuotas", request, quotas)?.into_iter();
        Ok(all
            .filter_map(|it| it.quota_code.zip(it.value))
            .filter(|(code, _)| VcpuQuota::describe(code).is_some())
            .collect())
    }

    pub async fn cluster(&self, name: &str) -> Result<Option<eks::Cluster>, Fault> {
        let reply = self.eks.describe_cluster().name(name).send().await;
        unless_gone(reply.map(|it| it.cluster).map_err(|error| CallError::new("eks:DescribeCluster", &error)))
    }

    pub async fn node_group_names(&self, cluster: &str) -> Result<Vec<String>, Fault> {
        let request = self.eks.list_nodegroups().cluster_name(cluster).max_results(100);
        Ok(pages!("eks:ListNodegroups", request, nodegroups)?)
    }

    pub async fn node_group(&self, cluster: &str, name: &str) -> Result<Option<eks::Nodegroup>, Fault> {
        let reply = self.eks.describe_nodegroup().cluster_name(cluster).nodegroup_name(name).send().await;
        unless_gone(reply.map(|it| it.nodegroup).map_err(|error| CallError::new("eks:DescribeNodegroup", &error)))
    }

    pub async fn profile_names(&self, cluster: &str) -> Result<Vec<String>, Fault> {
        let request = self.eks.list_fargate_profiles().cluster_name(cluster).max_results(100);
        Ok(pages!("eks:ListFargateProfiles", request, fargate_profile_names)?)
    }

    pub async fn profile(&self, cluster: &str, name: &str) -> Result<Option<eks::FargateProfile>, Fault> {
        let reply = self.eks.describe_fargate_profile().cluster_name(cluster).fargate_profile_name(name).send().await;
        let reply = reply.map_err(|error| CallError::new("eks:DescribeFargateProfile", &error));
        unless_gone(reply.map(|it| it.fargate_profile))
    }
}

/// No values give no batch: a call that names nothing would describe everything.
fn batches(values: &BTreeSet<String>, size: usize) -> Vec<Vec<String>> {
    Vec::from_iter(values.iter().cloned()).chunks(size).map(<[_]>::to_vec).collect()
}

/// Unlike a list of ids, a filter does not fail the call for an id that is gone.
fn filters(name: &str, ids: &BTreeSet<String>) -> Vec<ec2::Filter> {
    let filter = |ids| ec2::Filter::builder().name(name).set_values(Some(ids)).build();
    batches(ids, VALUES_IN_A_FILTER).into_iter().map(filter).collect()
}
