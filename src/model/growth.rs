//! Nodes that do not exist yet: the two views of one, and what keeps a group from adding it.

use std::{fmt, sync::Arc};

use super::{
    group_id::GroupId,
    message::{Message, Worded, message},
    meta::ObjectRef,
    node::Node,
    pool_gate::PoolGate,
    primitives::{Labels, Str},
    quantity::Quantity,
    vcpu_quota::VcpuQuota,
    words::list,
};

pub const GPU: &str = "nvidia.com/gpu";
/// The cap on a list of instance types in an answer.
pub const MOST_LISTED_TYPES: usize = 20;

/// What a blocker is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// Existing nodes, or the pod as a whole.
    #[default]
    Present,
    /// The node that the group would really launch.
    RealNode,
    /// The node that Cluster Autoscaler believes it would launch, where the real one has no such blocker.
    BelievedNode,
    /// Whether the group may grow at all.
    Growth,
}

/// Why a group will not add a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GrowthGate {
    NoAutoscaler,
    AutoscalerDown {
        workload: ObjectRef,
        why: Str,
    },
    /// With the discovery tags that the ASG lacks. None means that the autoscaler uses no auto-discovery.
    NotDiscovered {
        missing_tags: Labels,
    },
    /// `by_flag`: the limit is that of the autoscaler's `--nodes`, not the group's own.
    AtMaxSize {
        max: i32,
        by_flag: bool,
    },
    Backoff {
        reason: Str,
    },
    Unhealthy,
    LaunchSuspended,
    LaunchFailing {
        reason: Str,
    },
    NeverJoined {
        instances: Vec<Str>,
    },
    /// The user data gives the kubelet a label that makes it exit.
    LabelRefused {
        key: Str,
    },
    /// The nodes that there are have no network, so another would have none.
    NoNetwork,
    SubnetsExhausted {
        subnets: Vec<Str>,
    },
    /// `needed` is for the smallest instance type that would do.
    VcpuQuota {
        code: Str,
        limit: i64,
        used: i64,
        needed: i64,
    },
    /// Every zone of the group is lost.
    ZonesLost {
        zones: Vec<Str>,
    },
    /// The group launches only spot instances, and there are none.
    SpotLost,
    Deleting,
    /// eksctl would refuse to create the group.
    InvalidDeclaration {
        field: Str,
    },
    BelowPriorityCutoff {
        priority: i32,
        cutoff: i32,
    },
    ClusterLimit {
        flag: Str,
        limit: i64,
    },
    PoolNotReady {
        reason: Str,
    },
    PoolStatic,
    /// `needed` is the whole capacity of the smallest instance type that would do.
    PoolLimit {
        resource: Str,
        limit: Quantity,
        used: Quantity,
        needed: Quantity,
    },
    NoInstanceType,
    MinValues {
        key: Str,
        wanted: usize,
        left: usize,
    },
    /// Karpenter ignores a pod that selects by this key.
    RestrictedKey {
        key: Str,
    },
    Pool(PoolGate),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FargateProblem {
    /// A profile has claimed the pod, so it goes to no EC2 node.
    Claimed {
        profile: Str,
    },
    /// The node is Fargate's, and was made for another pod.
    NodeNotShared,
    Unsupported {
        feature: Str,
    },
    TooLarge {
        resource: Str,
        requested: Quantity,
        most: Quantity,
    },
}

/// Whether the pod fits the possibilities of one view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Always,
    /// Only in some of the group's zones or instance types.
    Sometimes,
    Never,
    Unknown,
}

/// What a new node of a group would do for the pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleUp {
    pub real: Fit,
    /// `None` where no Cluster Autoscaler decides.
    pub believed: Option<Fit>,
    pub may_grow: bool,
    /// For all the replicas that are left, from this group alone. Zero if its nodes would not fit.
    pub nodes_needed: usize,
    /// Already on their way.
    pub nodes_arriving: usize,
    /// How many more the group may have, if it has a max size.
    pub headroom: Option<usize>,
    /// Those that would do, the likeliest first and capped. For Fargate, the pod's size.
    pub instance_types: Vec<Str>,
    pub zones: Vec<Str>,
    /// One possibility of each view, fact by fact.
    pub real_node: Arc<[NodeFact]>,
    pub believed_node: Arc<[NodeFact]>,
}

/// Nodes that the verdict counts on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewNodes {
    pub group: GroupId,
    pub count: usize,
    /// How many of them are already on their way.
    pub arriving: usize,
    pub instance_types: Vec<Str>,
    /// For a NodePool, those that are not on their way yet.
    pub planned: Vec<PlannedNodes>,
}

/// Like nodes that Karpenter would launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedNodes {
    pub count: usize,
    /// How many of the workload's replicas go on them in all.
    pub replicas: usize,
    /// The cheapest of the candidates that can be launched, with its zone and capacity type.
    pub instance_type: Str,
    pub zone: Str,
    pub capacity_type: Str,
    /// The instance types that the NodeClaim allows, the likeliest first.
    pub candidates: Arc<[Str]>,
    /// Before any cap on that list.
    pub candidate_count: usize,
    /// The snapshot lacks the price of some candidate.
    pub is_order_guessed: bool,
}

impl NewNodes {
    /// Counts one more node in the group's entry, which is added if there is none.
    pub fn add(all: &mut Vec<Self>, group: &GroupId, is_arriving: bool, instance_type: Option<&Str>) {
        let nodes = Self::entry(all, group);
        nodes.count += 1;
        nodes.arriving += usize::from(is_arriving);
        nodes.instance_types.extend(instance_type.filter(|name| !nodes.instance_types.contains(name)).cloned());
    }

    /// [`Self::add`] for one node of a NodePool.
    pub fn add_planned(all: &mut Vec<Self>, group: &GroupId, node: PlannedNodes) {
        Self::add(all, group, false, Some(&node.instance_type));
        let planned = &mut Self::entry(all, group).planned;
        let is_alike =
            |it: &&mut PlannedNodes| PlannedNodes { count: it.count, replicas: it.replicas, ..node.clone() } == **it;
        match planned.iter_mut().find(is_alike) {
            Some(alike) => (alike.count, alike.replicas) = (alike.count + 1, alike.replicas + node.replicas),
            None => planned.push(node),
        }
    }

    fn entry<'a>(all: &'a mut Vec<Self>, group: &GroupId) -> &'a mut Self {
        let at = all.iter().position(|nodes| nodes.group == *group).unwrap_or(all.len());
        if at == all.len() {
            all.push(Self {
                group: group.clone(),
                count: 0,
                arriving: 0,
                instance_types: Vec::new(),
                planned: Vec::new(),
            });
        }
        &mut all[at]
    }

    /// Cuts each list of candidates to this length.
    pub fn cap_candidates(&mut self, most: usize) {
        for nodes in self.planned.iter_mut().filter(|nodes| nodes.candidates.len() > most) {
            nodes.candidates = nodes.candidates[..most].into();
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeFact {
    pub topic: FactTopic,
    pub name: Message,
    pub value: Str,
    pub source: FactSource,
}

impl NodeFact {
    /// The node's labels, taints and allocatable resources.
    pub fn of_node(node: &Node, source: impl Fn(FactTopic, &Str) -> FactSource) -> Vec<Self> {
        let fact = |topic, name: &Str, value| Self { topic, name: name.message(), value, source: source(topic, name) };
        let labels = node.labels.iter().map(|(key, value)| fact(FactTopic::Label, key, value.clone()));
        let taints =
            node.taints.iter().map(|it| fact(FactTopic::Taint, &it.key, format!("{}:{}", it.value, it.effect).into()));
        let allocatable =
            node.allocatable.iter().map(|(name, amount)| fact(FactTopic::Allocatable, name, amount.to_string().into()));
        labels.chain(taints).chain(allocatable).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FactTopic {
    Label,
    /// Named by its key, with `value:Effect`.
    Taint,
    Allocatable,
    /// A pod that would already be there, with its requests.
    Daemon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FactSource {
    LiveNode,
    /// The last nodes of a group that is now empty.
    EarlierNode,
    NodeGroup,
    UserData,
    Eksctl,
    AutoScalingGroup,
    InstanceType,
    /// Worked out from the instance type and the AMI's reservations.
    Estimate,
    Tag,
    /// Built into the kubelet, the autoscaler or Karpenter.
    Default,
    NodePool,
    DaemonSet,
}

impl Worded for GrowthGate {
    fn message(&self) -> Message {
        let because = |reason: &Str| {
            if reason.is_empty() { String::new() } else { format!(" ({})", reason.trim_end_matches('.')) }
        };
        match self {
            Self::NoAutoscaler => Message::from("nothing in the cluster scales the group up"),
            Self::AutoscalerDown { workload, why } => message!("{}, which would add the node, {why}", workload),
            Self::NotDiscovered { missing_tags } if missing_tags.is_empty() => Message::from(
                "the autoscaler cannot see the group: it is not among those that the autoscaler was given",
            ),
            Self::NotDiscovered { missing_tags } => {
                let tags = missing_tags
                    .iter()
                    .map(|(key, value)| if value.is_empty() { key.to_string() } else { format!("{key}={value}") });
                message!(
                    "the autoscaler cannot see the group: its ASG lacks the tag{} {}",
                    if missing_tags.len() == 1 { "" } else { "s" },
                    list(tags)
                )
            }
            Self::AtMaxSize { max, by_flag: false } => message!("the group may not grow past its max size of {max}"),
            Self::AtMaxSize { max, by_flag: true } => {
                message!("the autoscaler's --nodes flag holds the group to {max}")
            }
            Self::Backoff { reason } => {
                message!("the autoscaler has backed off from the group after a failed scale-up{}", because(reason))
            }
            Self::Unhealthy => Message::from("the autoscaler adds nothing while so many nodes are not ready"),
            Self::LaunchSuspended => Message::from("the ASG's Launch process is suspended"),
            Self::LaunchFailing { reason } => message!("the group's launches are failing{}", because(reason)),
            Self::NeverJoined { instances } => {
                message!("the group's newest instances never joined the cluster ({})", list(instances))
            }
            Self::LabelRefused { key } => {
                message!("the kubelet refuses to start with the label {key}, which the group's user data gives it")
            }
            Self::NoNetwork => Message::from("a new node would get no network either"),
            Self::SubnetsExhausted { subnets } => message!("no address is free in {}", list(subnets)),
            Self::VcpuQuota { code, limit, used, needed } => message!(
                "EC2's quota for {} ({code}) is {limit} vCPUs; {used} are used, and the next node takes {needed}",
                VcpuQuota::describe(code).unwrap_or_default()
            ),
            Self::ZonesLost { zones } => {
                message!(
                    "the group has no zone left to launch in: {} {} lost",
                    list(zones),
                    if zones.len() == 1 { "is" } else { "are" }
                )
            }
            Self::SpotLost => Message::from("the group launches only spot instances, and all spot capacity is lost"),
            Self::Deleting => Message::from("the group is being deleted"),
            Self::InvalidDeclaration { field } => {
                message!(
                    "eksctl would refuse the group: {field} cannot be set together with iam.withAddonPolicies.autoScaler"
                )
            }
            Self::BelowPriorityCutoff { priority, cutoff } => {
                message!("the autoscaler adds no node for a pod of priority {priority}, below its cutoff of {cutoff}")
            }
            Self::ClusterLimit { flag, limit } => {
                message!("another node would pass the autoscaler's {flag} of {limit}")
            }
            Self::PoolNotReady { reason } => message!("the NodePool is not ready{}", because(reason)),
            Self::PoolStatic => Message::from("the NodePool has a fixed number of replicas"),
            Self::PoolLimit { resource, limit, used, needed } => {
                message!(
                    "the NodePool limits {resource} to {limit}; {used} is used, and the smallest node that would do adds {needed}"
                )
            }
            Self::NoInstanceType => {
                Message::from("no instance type meets all the requirements of the NodePool and the pod")
            }
            Self::MinValues { key, wanted, left } => {
                message!("the NodePool wants {wanted} values of {key} to choose from, and the pod leaves {left}")
            }
            Self::RestrictedKey { key } => message!("Karpenter adds no node for a pod that selects by {key}"),
            Self::Pool(gate) => message!("{gate}"),
        }
    }
}

impl fmt::Display for FargateProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claimed { profile } => {
                write!(f, "the Fargate profile {profile} claims the pod, so it goes to no existing node")
            }
            Self::NodeNotShared => f.write_str("a Fargate node runs only the pod that it was made for"),
            Self::Unsupported { feature } => write!(f, "Fargate, which claims the pod, does not support {feature}"),
            Self::TooLarge { resource, requested, most } => {
                write!(f, "the pod needs {requested} of {resource}, and Fargate gives at most {most}")
            }
        }
    }
}
