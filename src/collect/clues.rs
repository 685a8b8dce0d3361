//! What the Kubernetes side tells of the AWS side: whether there is one, where it is, and what belongs to the cluster.

use std::collections::BTreeSet;

use kube::config::ExecConfig;

use super::half::Collected;
use crate::{
    input::SnapshotBuilder,
    model::{self, BETA_REGION_LABEL, Kind, Labels, Node, REGION_LABEL, Snapshot, SnapshotInfo, Str},
};

/// What the user says of the AWS side. It comes before what the cluster tells.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "aws"), allow(dead_code, reason = "they are for the AWS half"))]
pub struct AwsSettings {
    /// The user's name for the cluster, which is the last guess at its name in AWS.
    pub cluster: String,
    pub eks_name: Option<String>,
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "aws"), allow(dead_code, reason = "most are for the AWS half"))]
pub struct Clues {
    /// Something shows that the cluster runs on AWS.
    pub on_aws: bool,
    /// Something shows that it is an EKS cluster, rather than one of kOps or the like.
    pub(super) is_eks: bool,
    pub(super) eks_name: Option<String>,
    pub(super) region: Option<String>,
    /// The one with which kubectl gets its token.
    pub(super) profile: Option<String>,
    /// The API server's host, if it is that of an EKS endpoint.
    pub(super) endpoint: Option<String>,
    /// The nodes could not be listed, so much of the rest may be missing.
    pub lacks_nodes: bool,
    /// Of the nodes, and of the NodeClaims that have none yet.
    pub(super) instances: BTreeSet<String>,
    /// Of Karpenter's node classes.
    pub(super) subnets: BTreeSet<String>,
    /// The capacity reservations that those classes select.
    pub(super) reservations: BTreeSet<String>,
    /// From the autoscalers' `--nodes`.
    pub(super) listed_groups: BTreeSet<String>,
    /// For each autoscaler that discovers its groups.
    pub(super) discovery_tags: Vec<Labels>,
}

impl Clues {
    /// Reads what `aws eks update-kubeconfig` and eksctl write. `cluster` is the name of the kubeconfig's entry.
    pub(super) fn from_kubeconfig(cluster: &str, host: &str, exec: Option<&ExecConfig>) -> Self {
        let program = exec.and_then(|exec| exec.command.as_deref()?.rsplit('/').next()).unwrap_or_default();
        let exec = exec.filter(|_| program.starts_with("aws"));
        let args = exec.and_then(|exec| exec.args.as_deref()).unwrap_or_default();
        let argument = |names: &[&str]| flag_value(args, names).map(String::from);
        let variable = |name: &str| {
            let mut variables = exec?.env.iter().flatten();
            variables.find(|entry| entry.get("name").is_some_and(|it| it == name))?.get("value").cloned()
        };
        let named = name_and_region(cluster);
        let host = host.to_lowercase();
        let endpoint_region = endpoint_region(&host).map(String::from);
        let is_eks = named.is_some() || endpoint_region.is_some();
        let (name, region) = named.map(|(name, region)| (name.to_owned(), region.to_owned())).unzip();
        Self {
            // aws-iam-authenticator also serves clusters that run elsewhere.
            on_aws: is_eks || args.iter().any(|word| word == "get-token"),
            is_eks,
            eks_name: name.or_else(|| argument(&["--cluster-name", "--cluster-id", "-i"])),
            endpoint: endpoint_region.is_some().then_some(host),
            region: endpoint_region.or(region).or_else(|| argument(&["--region"])),
            profile: argument(&["--profile"]).or_else(|| variable("AWS_PROFILE")),
            ..Self::default()
        }
    }

    pub(super) fn with_objects(mut self, half: &Collected) -> Self {
        let Snapshot { nodes, objects, .. } = decode(half);
        self.lacks_nodes = half.lacks(Kind::Node);
        for node in &nodes {
            self.note(node);
        }
        let claims = objects.groups.values().flat_map(|group| group.claims());
        self.instances.extend(claims.filter_map(|claim| claim.node.instance_id()).map(String::from));
        let scalers = &objects.scalers;
        for autoscaler in &scalers.autoscalers {
            self.on_aws |= autoscaler.cloud_provider == "aws";
            self.listed_groups.extend(autoscaler.listed_groups.keys().map(Str::to_string));
            self.discovery_tags.extend(Some(autoscaler.discovery_tags.clone()).filter(|tags| !tags.is_empty()));
        }
        let subnets = scalers.node_classes.values().flat_map(|class| &class.subnets);
        self.subnets.extend(subnets.filter(|(id, ..)| !id.is_empty()).map(|(id, ..)| id.to_string()));
        let reservations = scalers.node_classes.values().flat_map(|class| &class.reservations);
        self.reservations.extend(reservations.map(|reservation| reservation.id.to_string()));
        self.on_aws |= !scalers.node_classes.is_empty();
        self
    }

    fn note(&mut self, node: &Node) {
        let is_aws = node.provider_id.starts_with("aws://");
        self.is_eks |= node.kubelet_version.contains("-eks-") && node.label("eks.amazonaws.com/nodegroup").is_some();
        self.is_eks |= node.is_fargate();
        self.on_aws |= is_aws || node.labels.keys().any(|key| key.starts_with("eks.amazonaws.com/"));
        if self.eks_name.is_none() {
            self.eks_name = node.label("alpha.eksctl.io/cluster-name").map(String::from);
        }
        if is_aws {
            let region = || node.label(REGION_LABEL).or(node.label(BETA_REGION_LABEL)).or(region_of(&node.provider_id));
            self.region = self.region.take().or_else(|| region().map(String::from));
            self.instances.extend(node.instance_id().map(String::from));
        }
    }
}

/// Leaves out the pods and workloads that cannot be an autoscaler, which are nearly all of a cluster.
fn decode(half: &Collected) -> Snapshot {
    let mut builder = SnapshotBuilder::default();
    for object in &half.objects {
        let is_node_or_class = matches!(object.kind, Kind::Node | Kind::EC2NodeClass | Kind::NodeClass);
        if is_node_or_class || object.kind.is_workload() && object.json.contains("autoscaler") {
            builder.add(object);
        }
    }
    builder.finish(SnapshotInfo::default())
}

/// The last value of a flag, given as `--flag value` or `--flag=value`.
pub(super) fn flag_value<'a>(words: &'a [String], names: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().rev().find_map(|(at, word)| match word.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None => words.get(at + 1).filter(|_| names.contains(&word.as_str())).map(String::as_str),
    })
}

/// From `arn:aws:eks:REGION:ACCOUNT:cluster/NAME` or `[USER@]NAME.REGION.eksctl.io`.
pub(super) fn name_and_region(cluster: &str) -> Option<(&str, &str)> {
    match cluster.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "eks", region, _, resource] => Some((resource.strip_prefix("cluster/")?, region)),
        _ => cluster.rsplit('@').next()?.strip_suffix(".eksctl.io")?.rsplit_once('.'),
    }
}

fn endpoint_region(host: &str) -> Option<&str> {
    let (before, after) = host.split_once(".eks.amazonaws.com")?;
    before.rsplit('.').next().filter(|_| matches!(after, "" | ".cn"))
}

/// From the zone in `aws:///ZONE/ID`.
fn region_of(provider_id: &str) -> Option<&str> {
    let (zone, _) = provider_id.strip_prefix("aws:///")?.split_once('/')?;
    Some(model::region_of(zone)).filter(|region| region.ends_with(|last: char| last.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kubeconfig_tells_the_name_the_region_and_the_profile() {
        let exec = |command: &str, args: &[&str]| -> ExecConfig {
            let env = json!([{"name": "AWS_PROFILE", "value": "ops"}]);
            serde_json::from_value(json!({"command": command, "args": args, "env": env})).unwrap()
        };
        let told =
            |clues: Clues| (clues.on_aws, [clues.eks_name, clues.region, clues.profile].map(Option::unwrap_or_default));
        let aws = exec("/usr/bin/aws", &["--region", "eu-west-1", "eks", "get-token", "--cluster-name=prod"]);
        let other = exec("kubelogin", &["get-token", "--profile", "work"]);
        for (cluster, host, exec, on_aws, expected) in [
            ("arn:aws-cn:eks:cn-north-1:123456789012:cluster/a", "localhost", None, true, ["a", "cn-north-1", ""]),
            ("b.us-east-2.eksctl.io", "localhost", None, true, ["b", "us-east-2", ""]),
            ("mine", "AB12.gr7.us-west-2.eks.amazonaws.com", None, true, ["", "us-west-2", ""]),
            ("mine", "localhost", Some(&aws), true, ["prod", "eu-west-1", "ops"]),
            ("kind-kind", "localhost", Some(&other), false, ["", "", ""]),
        ] {
            assert_eq!(told(Clues::from_kubeconfig(cluster, host, exec)), (on_aws, expected.map(String::from)));
        }
    }

    #[test]
    fn a_provider_id_tells_the_region() {
        assert_eq!(region_of("aws:///us-gov-west-1a/i-1"), Some("us-gov-west-1"));
        assert_eq!(region_of("aws:///us-west-2-lax-1a/i-1"), Some("us-west-2"));
        assert_eq!(region_of("aws:////i-1"), None);
    }
}
