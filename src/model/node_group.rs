//! A group of nodes in podberth's own terms, whichever of EKS, an ASG, eksctl, Karpenter or a label told of it.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{
    capacity_type::CapacityType,
    cloud::Cloud,
    fargate::FargateProfile,
    group_id::{GroupId, GroupKind},
    growth::GrowthGate,
    karpenter::{NodeClaim, NodePool},
    launch::Launch,
    meta::ObjectRef,
    node::Node,
    primitives::{Labels, Str},
    scalers::{GroupStatus, Scalers},
};

/// The autoscaler's default `--max-node-provision-time`.
pub const TIME_TO_JOIN: SignedDuration = SignedDuration::from_mins(15);

/// How long an instance of an ASG may take to become a node before its autoscaler gives up on it.
pub fn time_to_join(scalers: &Scalers, name: &str, tags: &Labels) -> SignedDuration {
    let own = scalers.autoscalers.iter().find(|it| it.unresolved || it.manages(name, tags));
    own.and_then(|autoscaler| autoscaler.time_to_join).unwrap_or(TIME_TO_JOIN)
}

/// Its nodes are those whose [`Node::group`] is its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeGroup {
    pub id: GroupId,
    /// False for a group that a file declares and nobody has created yet.
    pub exists: bool,
    /// The ids of the subnets that its nodes go in.
    pub subnets: Vec<Str>,
    pub health: Health,
    pub provisioner: Provisioner,
    pub origin: Origin,
}

/// What gives a group its nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provisioner {
    /// Only its nodes or pods tell of the group.
    Unknown,
    /// Like machines, kept at a size that Cluster Autoscaler may raise.
    ScalingGroup(Box<ScalingGroup>),
    /// Karpenter or Auto Mode, which choose each node to suit the pods.
    Karpenter {
        pool: Box<NodePool>,
        claims: Vec<NodeClaim>,
    },
    Fargate(FargateProfile),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScalingGroup {
    /// What the autoscaler calls it: the ASG's name.
    pub name: Str,
    pub size: Size,
    /// In the provider's order, since the autoscaler reads only the first.
    pub zones: Vec<Str>,
    /// False if the zones are taken from nodes, since nothing states them.
    pub zones_are_stated: bool,
    /// The autoscaler finds the group by these, and builds its node template from them.
    pub tags: Labels,
    /// False if the ASG was not collected, so that the tags are only those that EKS always sets.
    pub tags_are_known: bool,
    pub suspended_processes: Vec<Str>,
    pub launch: Launch,
    /// Instances that have been launched and are not nodes yet.
    pub launching: Vec<Launching>,
}

impl ScalingGroup {
    /// Why nothing at all can be launched, after a change that loses zones or spot.
    pub fn outage(&self, cloud: &Cloud) -> Option<GrowthGate> {
        if cloud.spot_is_lost && self.launch.capacity_type == CapacityType::Spot {
            return Some(GrowthGate::SpotLost);
        }
        let are_all_lost = !self.zones.is_empty() && self.zones.iter().all(|zone| cloud.lost_zones.contains(zone));
        are_all_lost.then(|| GrowthGate::ZonesLost { zones: self.zones.clone() })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub min: i32,
    pub desired: i32,
    pub max: i32,
    /// The figures count weights, vCPUs or memory rather than nodes.
    pub weighted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launching {
    pub zone: Str,
    pub instance_type: Str,
}

/// What the provider and the scaler report of a group, as opposed to what somebody set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    pub is_deleting: bool,
    /// Why launches fail now.
    pub launch_failure: Option<Str>,
    /// A failed launch that no instance has followed, however long ago it was.
    pub last_failure: Option<Str>,
    /// Instances that have had time to join the cluster and have not.
    pub never_joined: Vec<Str>,
    /// No instance that was launched after those has joined, so the next one would not either.
    pub fails_to_join: bool,
    /// How many instances count towards the desired size, beyond the nodes and those that are launching. It is negative
    /// while nodes outlast their instances.
    pub other_instances: i32,
    /// A NodeClaim of the pool that should have an instance by now, and has none.
    pub unlaunched_claim: Option<Str>,
    /// The group's entry in the autoscaler's status.
    pub autoscaler_status: Option<GroupStatus>,
}

/// Where a group is defined, for the commands and snippets that change it. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub account: Str,
    pub region: Str,
    /// The cluster's name in EKS.
    pub cluster: Str,
    pub eksctl: Option<Arc<EksctlEntry>>,
}

/// A group's entry in an eksctl ClusterConfig.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EksctlEntry {
    pub name: Str,
    pub cluster: Str,
    /// Such as `nodeGroups[0]`.
    pub path: Str,
    pub is_managed: bool,
    /// The field that names its own instance role or profile, such as `iam.instanceRoleARN`. Empty if there is none.
    pub custom_role_field: Str,
    /// `iam.withAddonPolicies.autoScaler`.
    pub autoscaler_policy: bool,
}

impl EksctlEntry {
    /// eksctl refuses to attach a policy to a role that it does not make.
    pub fn has_iam_conflict(&self) -> bool {
        self.autoscaler_policy && !self.custom_role_field.is_empty()
    }
}

impl NodeGroup {
    pub fn new(id: GroupId, provisioner: Provisioner) -> Self {
        Self {
            id,
            exists: true,
            subnets: Vec::new(),
            health: Health::default(),
            provisioner,
            origin: Origin::default(),
        }
    }

    pub fn reference(&self) -> ObjectRef {
        self.id.reference()
    }

    pub fn scaling(&self) -> Option<&ScalingGroup> {
        match &self.provisioner {
            Provisioner::ScalingGroup(scaling) => Some(scaling),
            _ => None,
        }
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.scaling().map(|scaling| &scaling.launch)
    }

    pub fn pool(&self) -> Option<&NodePool> {
        match &self.provisioner {
            Provisioner::Karpenter { pool, .. } => Some(pool),
            _ => None,
        }
    }

    /// A NodePool's NodeClaims whose nodes are on their way.
    pub fn claims(&self) -> &[NodeClaim] {
        match &self.provisioner {
            Provisioner::Karpenter { claims, .. } => claims,
            _ => &[],
        }
    }

    pub fn fargate(&self) -> Option<&FargateProfile> {
        match &self.provisioner {
            Provisioner::Fargate(profile) => Some(profile),
            _ => None,
        }
    }

    pub fn is_editable(&self) -> bool {
        self.id.kind != GroupKind::Ungrouped && !self.pool().is_some_and(NodePool::is_built_in)
    }

    /// Whether EC2 nodes can be added to it in a way that the snapshot tells.
    pub fn launches_instances(&self) -> bool {
        self.scaling().is_some() || self.pool().is_some()
    }

    /// How many instances it has yet to launch to reach its desired size, given its number of nodes.
    pub fn unlaunched(&self, nodes: usize) -> usize {
        let Some(scaling) = self.scaling().filter(|scaling| !scaling.size.weighted) else { return 0 };
        let instances = (nodes + scaling.launching.len()) as i64 + i64::from(self.health.other_instances);
        usize::try_from(i64::from(scaling.size.desired) - instances.max(0)).unwrap_or(0)
    }

    /// An EKS node group of which only the ASG was collected. The autoscaler reads from EKS what podberth cannot.
    pub fn is_managed_unseen(&self) -> bool {
        self.id.kind == GroupKind::NodeGroup && self.launch().is_none_or(|launch| launch.managed.is_none())
    }

    pub fn capacity_type(&self) -> CapacityType {
        match self.launch() {
            Some(launch) => launch.capacity_type,
            None if self.id.kind == GroupKind::FargateProfile => CapacityType::OnDemand,
            None => CapacityType::Unknown,
        }
    }

    /// Whether one of its nodes is spot, or `None` if nothing tells. EC2's word decides. Without it, either a label or
    /// the group's setting makes the node spot, since a node can be older than the setting and a label can be wrong.
    pub fn is_spot(&self, node: &Node) -> Option<bool> {
        node.is_spot_instance.or_else(|| node.is_labelled_spot().max(self.capacity_type().is_spot()))
    }
}
