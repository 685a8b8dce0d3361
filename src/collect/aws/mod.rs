//! The AWS half: the cluster's groups and all that they refer to, and the region's instance types.
//!
//! What is found by way of an incomplete kind is incomplete too, and takes over its fault.

mod account;
mod calls;
mod error;
mod json;
mod market;
mod membership;

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::AutoScalingGroup;
use aws_sdk_eks::types::{Cluster, FargateProfile, Nodegroup};
use futures::{StreamExt, join, stream};
use jiff::{SignedDuration, Timestamp};

use self::{calls::Clients, json::Output, market::Market};
use super::{
    clues::{AwsSettings, Clues, name_and_region},
    error::CollectError,
    half::{Collected, Fault, trim},
};
use crate::{
    input,
    model::{Half, Kind},
};

const CALLS_AT_ONCE: usize = 4;
/// The autoscaler forgets a failure after three hours. A day also covers what happened overnight.
const ACTIVITY_WINDOW: SignedDuration = SignedDuration::from_hours(24);

pub async fn collect(settings: &AwsSettings, clues: &Clues) -> Result<Collected, CollectError> {
    let mut half = Collected::new(Half::Aws, Timestamp::now());
    let aws = account::connect(settings, clues).await?;
    let market = Box::pin(Market::read(&aws, half.taken_at));
    let (groups, of_nodes, types, offerings, market) =
        join!(aws.groups(), aws.instances(&clues.instances), aws.instance_types(), aws.offerings(), market);
    let (mut groups, of_nodes) = (Described::from(groups), Described::from(of_nodes));
    Described::from(types).add_to(&mut half, None);
    Described::from(offerings).add_to(&mut half, None);

    let given = name_and_region(&settings.cluster).map_or(settings.cluster.as_str(), |(name, _)| name);
    let told = settings.eks_name.as_deref().or(clues.eks_name.as_deref()).or(membership::name_from(&of_nodes.items));
    let name = told.unwrap_or(given);
    let mut eks = Eks::read(&aws, name).await;
    check_endpoint(&eks.cluster.items, clues)?;
    groups.items.retain(|group| membership::is_own(group, name, clues, &eks.node_groups.items));
    let finds_nothing = groups.items.is_empty() && groups.fault.is_none() && of_nodes.items.is_empty();
    if eks.is_absent() && (clues.is_eks || finds_nothing) {
        // Without its name, a group at zero cannot be found either.
        let advice = "check --eks-name, --region and the account";
        let fault = Fault::failed(format!("{} has no EKS cluster named {name}; {advice}", aws.region));
        for unknown in [&mut eks.cluster.fault, &mut eks.node_groups.fault, &mut eks.profiles.fault, &mut groups.fault]
        {
            unknown.get_or_insert_with(|| fault.clone());
        }
    }
    if clues.lacks_nodes {
        groups.fault.get_or_insert(Fault::failed("groups are also found by their nodes, which could not be listed"));
    }
    if !clues.instances.is_empty() && of_nodes.items.is_empty() && of_nodes.fault.is_none() {
        half.remarks.push(format!("none of the nodes is an instance of this AWS account in {}", aws.region));
    }

    let members = groups.items.iter().flat_map(membership::members).filter(|id| !clues.instances.contains(*id));
    let configurations = groups.items.iter().filter_map(|group| group.launch_configuration_name());
    let subnets = (groups.items.iter().flat_map(membership::subnets))
        .chain(eks.node_groups.items.iter().flat_map(Nodegroup::subnets).map(String::as_str))
        .chain(eks.profiles.items.iter().flat_map(FargateProfile::subnets).map(String::as_str))
        .chain(clues.subnets.iter().map(String::as_str));
    let (members, configurations, subnets) = (set(members), set(configurations), set(subnets));
    let templates = membership::templates(&groups.items, &eks.node_groups.items);
    let names = set(groups.items.iter().filter_map(|group| group.auto_scaling_group_name()));
    let since = half.taken_at - ACTIVITY_WINDOW;
    let (members, configurations, subnets, templates, activities) = join!(
        aws.instances(&members),
        aws.configurations(&configurations),
        aws.subnets(&subnets),
        Described::by_each(templates.iter().map(|wanted| aws.template(wanted))),
        Described::by_each(names.iter().map(|group| aws.activities(group, since))),
    );
    Described::from(members).add_to(&mut half, groups.fault.as_ref());
    Described::from(configurations).add_to(&mut half, groups.fault.as_ref());
    Described::from(subnets).add_to(&mut half, groups.fault.as_ref());
    templates.add_to(&mut half, groups.fault.as_ref());
    activities.add_to(&mut half, groups.fault.as_ref());
    of_nodes.add_to(&mut half, None);
    add_groups(&mut half, &groups, clues);
    eks.cluster.add_to(&mut half, None);
    eks.node_groups.add_to(&mut half, None);
    eks.profiles.add_to(&mut half, None);
    if let Some(error) = half.total_failure() {
        return Err(CollectError::Unreachable(format!("cannot read AWS in {}: {error}", aws.region)));
    }
    // Few clusters use any, and the others need not grant the action.
    let reservations =
        if clues.reservations.is_empty() { Ok(Vec::new()) } else { aws.reservations(&clues.reservations).await };
    Described::from(reservations).add_to(&mut half, None);
    market.add_to(&mut half);
    Ok(half.sorted())
}

/// With the values of the tags that the cluster's autoscalers compare.
fn add_groups(half: &mut Collected, groups: &Described<AutoScalingGroup>, clues: &Clues) {
    let (kind, keys) = (Kind::AutoScalingGroup, input::compared_keys(&clues.discovery_tags));
    half.cover(kind, groups.fault.as_ref());
    for group in &groups.items {
        let mut reply = group.as_cli_prints_it();
        input::keep_tags(&mut reply["AutoScalingGroups"][0], &keys);
        half.add(kind, trim(kind, &reply.to_string()));
    }
}

fn set<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}

/// Accounts often reuse a cluster's name, and another cluster's groups would give confident wrong answers.
fn check_endpoint(found: &[Cluster], clues: &Clues) -> Result<(), CollectError> {
    let (Some(cluster), Some(host)) = (found.first(), &clues.endpoint) else { return Ok(()) };
    match cluster.endpoint().map(str::to_lowercase) {
        Some(endpoint) if endpoint.contains(".eks.amazonaws.com") && !endpoint.contains(host) => {
            let arn = cluster.arn().unwrap_or_default();
            Err(CollectError::Settings(format!("{arn} is not the cluster at {host}; check --profile and --eks-name")))
        }
        _ => Ok(()),
    }
}

struct Eks {
    cluster: Described<Cluster>,
    node_groups: Described<Nodegroup>,
    profiles: Described<FargateProfile>,
}

impl Eks {
    async fn read(aws: &Clients, name: &str) -> Self {
        // `--cluster` may be a name that no EKS cluster can have, as kOps' are.
        let is_possible = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let cluster = if is_possible { aws.cluster(name).await.map(Vec::from_iter) } else { Ok(Vec::new()) };
        let mut eks = Self { cluster: cluster.into(), node_groups: Described::none(), profiles: Described::none() };
        if !eks.is_absent() {
            let (node_groups, profiles) = join!(aws.node_group_names(name), aws.profile_names(name));
            let (node_groups, profiles) = (Described::from(node_groups), Described::from(profiles));
            (eks.node_groups, eks.profiles) = join!(
                Described::by_each(node_groups.items.iter().map(|group| aws.node_group(name, group))),
                Described::by_each(profiles.items.iter().map(|profile| aws.profile(name, profile))),
            );
            eks.node_groups.fault = node_groups.fault.or(eks.node_groups.fault);
            eks.profiles.fault = profiles.fault.or(eks.profiles.fault);
        }
        eks
    }

    fn is_absent(&self) -> bool {
        self.cluster.items.is_empty() && self.cluster.fault.is_none()
    }
}

/// What some calls gave, and why that is not all.
struct Described<T> {
    items: Vec<T>,
    fault: Option<Fault>,
}

impl<T> From<Result<Vec<T>, Fault>> for Described<T> {
    fn from(result: Result<Vec<T>, Fault>) -> Self {
        Self { fault: result.as_ref().err().cloned(), items: result.unwrap_or_default() }
    }
}

impl<T: Output> Described<T> {
    fn none() -> Self {
        Self { items: Vec::new(), fault: None }
    }

    /// Stops at the first fault: hundreds of denied or throttled calls would tell no more.
    async fn by_each<I: IntoIterator<Item = T>>(calls: impl Iterator<Item: Future<Output = Result<I, Fault>>>) -> Self {
        let (mut found, mut replies) = (Self::none(), stream::iter(calls).buffered(CALLS_AT_ONCE));
        while found.fault.is_none()
            && let Some(reply) = replies.next().await
        {
            match reply {
                Ok(items) => found.items.extend(items),
                Err(fault) => found.fault = Some(fault),
            }
        }
        found
    }

    /// `inherited` is the fault of the kind by way of which these were found.
    fn add_to(self, half: &mut Collected, inherited: Option<&Fault>) {
        let kind: Kind = T::KIND;
        half.cover(kind, self.fault.as_ref().or(inherited));
        for item in &self.items {
            half.add(kind, trim(kind, &item.as_cli_prints_it().to_string()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_account_s_cluster_of_the_same_name_is_refused() {
        let found = [Cluster::builder().endpoint("https://AB12.gr7.eu-west-1.eks.amazonaws.com").build()];
        let fits = |host| check_endpoint(&found, &Clues::from_kubeconfig("prod", host, None)).is_ok();
        assert!(fits("AB12.gr7.eu-west-1.eks.amazonaws.com") && fits("localhost"));
        assert!(!fits("CD34.gr7.eu-west-1.eks.amazonaws.com"));
    }
}
