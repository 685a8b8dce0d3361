//! Karpenter's settings and objects. EKS Auto Mode has the same ones.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    kind::Kind,
    launch::KubeletSettings,
    meta::{Meta, ObjectRef},
    node::Node,
    primitives::{Labels, Str},
    quantity::Quantity,
    resources::ResourceList,
    selector::Requirement,
    taint::Taint,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Karpenter {
    pub workload: ObjectRef,
    /// The 8 of `1.8.2`, if the image's tag tells. It is 0 for any release before 1.0.
    pub minor_version: Option<u32>,
    pub has_no_replicas: bool,
    /// `VM_MEMORY_OVERHEAD_PERCENT`, a fraction, if stated.
    pub memory_overhead: Option<f64>,
    pub reserved_enis: i64,
    /// `MIN_VALUES_POLICY` is `BestEffort`.
    pub relaxes_min_values: bool,
    /// `PREFERENCE_POLICY` is `Ignore`.
    pub ignores_preferences: bool,
    /// `IGNORE_DRA_REQUESTS` is off.
    pub launches_for_device_claims: bool,
    /// The feature gate `NodeOverlay`.
    pub applies_overlays: bool,
}

/// In the limits of a NodePool, the number of nodes.
pub const NODES: &str = "nodes";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePool {
    pub meta: Meta,
    /// The template's.
    pub labels: Labels,
    pub requirements: Vec<PoolRequirement>,
    pub taints: Vec<Taint>,
    pub startup_taints: Vec<Taint>,
    pub node_class: NodeClassRef,
    pub limits: ResourceList,
    /// `status.resources`, with `nodes` from `status.nodes` where it lacks that.
    pub used: ResourceList,
    pub weight: i32,
    /// It has `spec.replicas`.
    pub is_static: bool,
    /// Why its `Ready` condition is not true. `None` if it is, or if the object has no conditions at all.
    pub not_ready: Option<Str>,
}

impl NodePool {
    pub fn is_auto_mode(&self) -> bool {
        self.node_class.group == "eks.amazonaws.com"
    }

    /// Auto Mode's own pools can be switched off, but not edited.
    pub fn is_built_in(&self) -> bool {
        self.is_auto_mode() && matches!(self.meta.name.as_str(), "general-purpose" | "system")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolRequirement {
    #[serde(flatten)]
    pub requirement: Requirement,
    pub min_values: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct NodeClassRef {
    pub group: Str,
    pub kind: Str,
    pub name: Str,
}

impl NodeClassRef {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::new(self.known_kind(), "", self.name.clone())
    }

    pub fn known_kind(&self) -> Kind {
        Kind::from_name(&self.kind).unwrap_or(Kind::EC2NodeClass)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeClass {
    /// From `status.subnets`: id, zone and zone id. Any of them may be empty.
    pub subnets: Vec<(Str, Str, Str)>,
    /// In lower case, from `amiFamily` or the AMI alias: `al2023`, `bottlerocket`, `windows2022` and so on.
    pub ami_family: Str,
    /// From `status.amis`. Empty if that is not known.
    pub images: Vec<Image>,
    /// From `status.capacityReservations`, without those that are expiring.
    pub reservations: Vec<Reservation>,
    /// The size of the volume that pods' storage is on, if stated.
    pub disk: Option<Quantity>,
    /// `instanceStorePolicy` is `RAID0`.
    pub uses_instance_store: bool,
    pub kubelet: KubeletSettings,
    /// The kubelet's `evictionSoft`, in the form of [`KubeletSettings::eviction_hard`].
    pub eviction_soft: Labels,
    /// Why its `Ready` condition is not true.
    pub not_ready: Option<Str>,
}

impl NodeClass {
    pub fn is_windows(&self) -> bool {
        self.ami_family.starts_with("windows")
    }
}

/// An AMI, and what it asks of an instance type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Image {
    pub id: Str,
    pub requirements: Vec<Requirement>,
}

/// A capacity reservation that a node class selects. How much of it is left is in [`super::cloud::Cloud`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reservation {
    pub id: Str,
    pub instance_type: Str,
    pub availability_zone: Str,
    pub reservation_type: Str,
    pub interruptible: bool,
    pub state: Str,
}

/// A node that Karpenter has decided to launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeClaim {
    pub pool: Str,
    /// The claim's name, labels, taints (not the startup ones) and `status.allocatable`.
    pub node: Node,
    /// The AMI that it was launched from.
    pub image: Str,
    pub initialized: bool,
    pub deleting: bool,
    pub created: Option<Timestamp>,
    /// The message of a `Launched` condition that is false, or unknown with the reason of a failure.
    pub launch_failure: Str,
}

/// Changes what Karpenter believes of the instance types that meet its requirements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeOverlay {
    pub requirements: Vec<Requirement>,
    pub capacity: ResourceList,
    /// A price such as `1.50`, or an adjustment such as `+0.10` or `-15%`. Empty if it has neither.
    pub price: Str,
    pub weight: i32,
    /// Karpenter has found it invalid, or in conflict with another.
    pub is_refused: bool,
}
