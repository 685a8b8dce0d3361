//! The kinds that podberth reads, and the wider set that an object can refer to.

use super::primitives::Str;
use std::{cmp::Ordering, fmt};

/// The two parts of a snapshot, which may arrive separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Half {
    Kubernetes,
    Aws,
}

/// Where a kind is served.
struct Api {
    half: Half,
    api_version: &'static str,
    /// Other API groups that serve the same objects, or once did.
    other_groups: &'static [&'static str],
    plural: &'static str,
    namespaced: bool,
}

impl Api {
    const fn cluster_wide(api_version: &'static str, plural: &'static str) -> Self {
        Self { half: Half::Kubernetes, api_version, other_groups: &[], plural, namespaced: false }
    }

    const fn namespaced(api_version: &'static str, plural: &'static str) -> Self {
        Self { namespaced: true, ..Self::cluster_wide(api_version, plural) }
    }

    /// AWS gives its objects no `apiVersion`, so they are stored under one of ours.
    const fn aws(plural: &'static str) -> Self {
        Self { half: Half::Aws, ..Self::cluster_wide("aws.podberth.io/v1", plural) }
    }

    const fn also_in(self, other_groups: &'static [&'static str]) -> Self {
        Self { other_groups, ..self }
    }
}

macro_rules! kinds {
    ($($kind:ident => $api:expr;)+) => {
        /// A kind of object that bears on placement.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(clippy::upper_case_acronyms, reason = "the variants are Kubernetes' own names")]
        pub enum Kind {
            $($kind,)+
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)+];

            /// As in an object's `kind`, such as `Pod`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind),)+
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($kind) => Some(Self::$kind),)+
                    _ => None,
                }
            }

            fn api(self) -> &'static Api {
                match self {
                    $(Self::$kind => const { &$api },)+
                }
            }
        }
    };
}

const STORAGE: &str = "storage.k8s.io/v1";
const RESOURCE: &str = "resource.k8s.io/v1";
const KARPENTER: &str = "karpenter.sh/v1";
const EXTENSIONS: &[&str] = &["extensions"];

// A new kind takes a row here, an allow-list in `input/allow_list` and a decoder in `input/decode`. The collector lists
// each kind of the Kubernetes half, and its ClusterRole is generated from these rows.
kinds! {
    Node => Api::cluster_wide("v1", "nodes");
    Pod => Api::namespaced("v1", "pods");
    Namespace => Api::cluster_wide("v1", "namespaces");
    Deployment => Api::namespaced("apps/v1", "deployments").also_in(EXTENSIONS);
    ReplicaSet => Api::namespaced("apps/v1", "replicasets").also_in(EXTENSIONS);
    DaemonSet => Api::namespaced("apps/v1", "daemonsets").also_in(EXTENSIONS);
    StatefulSet => Api::namespaced("apps/v1", "statefulsets");
    Job => Api::namespaced("batch/v1", "jobs");
    CronJob => Api::namespaced("batch/v1", "cronjobs");
    Rollout => Api::namespaced("argoproj.io/v1alpha1", "rollouts");
    PersistentVolumeClaim => Api::namespaced("v1", "persistentvolumeclaims");
    PersistentVolume => Api::cluster_wide("v1", "persistentvolumes");
    StorageClass => Api::cluster_wide(STORAGE, "storageclasses");
    CSINode => Api::cluster_wide(STORAGE, "csinodes");
    CSIDriver => Api::cluster_wide(STORAGE, "csidrivers");
    CSIStorageCapacity => Api::namespaced(STORAGE, "csistoragecapacities");
    VolumeAttachment => Api::cluster_wide(STORAGE, "volumeattachments");
    PriorityClass => Api::cluster_wide("scheduling.k8s.io/v1", "priorityclasses");
    RuntimeClass => Api::cluster_wide("node.k8s.io/v1", "runtimeclasses");
    LimitRange => Api::namespaced("v1", "limitranges");
    ResourceQuota => Api::namespaced("v1", "resourcequotas");
    PodDisruptionBudget => Api::namespaced("policy/v1", "poddisruptionbudgets");
    ServiceAccount => Api::namespaced("v1", "serviceaccounts");
    DeviceClass => Api::cluster_wide(RESOURCE, "deviceclasses");
    ResourceSlice => Api::cluster_wide(RESOURCE, "resourceslices");
    ResourceClaim => Api::namespaced(RESOURCE, "resourceclaims");
    ResourceClaimTemplate => Api::namespaced(RESOURCE, "resourceclaimtemplates");
    Workload => Api::namespaced("kueue.x-k8s.io/v1beta2", "workloads");
    Event => Api::namespaced("v1", "events").also_in(&["events.k8s.io"]);
    ConfigMap => Api::namespaced("v1", "configmaps");
    NodePool => Api::cluster_wide(KARPENTER, "nodepools");
    NodeClaim => Api::cluster_wide(KARPENTER, "nodeclaims");
    NodeOverlay => Api::cluster_wide("karpenter.sh/v1alpha1", "nodeoverlays");
    EC2NodeClass => Api::cluster_wide("karpenter.k8s.aws/v1", "ec2nodeclasses");
    NodeClass => Api::cluster_wide("eks.amazonaws.com/v1", "nodeclasses");

    EksCluster => Api::aws("EKS clusters");
    AutoScalingGroup => Api::aws("Auto Scaling groups");
    ScalingActivity => Api::aws("scaling activities");
    LaunchTemplateVersion => Api::aws("launch template versions");
    LaunchConfiguration => Api::aws("launch configurations");
    Instance => Api::aws("instances");
    InstanceType => Api::aws("instance types");
    InstanceTypeOffering => Api::aws("instance type offerings");
    OnDemandPrice => Api::aws("on-demand prices");
    SpotPrice => Api::aws("spot prices");
    ServiceQuota => Api::aws("vCPU quotas");
    CapacityReservation => Api::aws("capacity reservations");
    Subnet => Api::aws("subnets");
    NodeGroup => Api::aws("node groups");
    FargateProfile => Api::aws("Fargate profiles");
    ClusterConfig => Api { api_version: "eksctl.io/v1alpha5", ..Api::aws("cluster configs") };
}

impl Kind {
    pub fn half(self) -> Half {
        self.api().half
    }

    /// The version to ask a cluster for, such as `apps/v1`.
    pub fn api_version(self) -> &'static str {
        self.api().api_version
    }

    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// As in a URL or an RBAC rule. In the AWS half, plain words.
    pub fn plural(self) -> &'static str {
        self.api().plural
    }

    pub fn is_namespaced(self) -> bool {
        self.api().namespaced
    }

    /// Whether a snapshot is whole without it.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::OnDemandPrice | Self::SpotPrice | Self::ServiceQuota)
    }

    /// Whether it tells of nodes that could be added, which is no part of a manifest.
    pub fn is_about_scaling(self) -> bool {
        self.half() == Half::Aws
            || matches!(
                self,
                Self::ConfigMap
                    | Self::NodePool
                    | Self::NodeClaim
                    | Self::NodeOverlay
                    | Self::EC2NodeClass
                    | Self::NodeClass
            )
    }

    /// Goes by group as well as name, since custom resources are also called Node and Job.
    pub fn recognise(api_version: &str, name: &str) -> Option<Self> {
        let group = group_of(api_version);
        Self::from_name(name)
            .filter(|kind| api_version.is_empty() || group == kind.group() || kind.api().other_groups.contains(&group))
    }

    /// Whether it is a pod, or makes pods.
    pub fn is_workload(self) -> bool {
        matches!(
            self,
            Self::Pod
                | Self::Deployment
                | Self::ReplicaSet
                | Self::DaemonSet
                | Self::StatefulSet
                | Self::Job
                | Self::CronJob
                | Self::Rollout
        )
    }
}

/// The API group of an `apiVersion`. Empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The kind in a reference. An owner may be of any kind, and a subject may be a zone or a pool of labelled nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AnyKind {
    Known(Kind),
    /// Never the name of a [`Kind`].
    Other(Str),
}

impl AnyKind {
    pub fn known(&self) -> Option<Kind> {
        match self {
            Self::Known(kind) => Some(*kind),
            Self::Other(_) => None,
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Known(kind) => kind.name(),
            Self::Other(name) => name,
        }
    }

    /// Whether it runs its pods by way of ReplicaSets or Jobs, which are then not the workload to change.
    pub fn makes_workloads(&self) -> bool {
        matches!(self.known(), Some(Kind::Deployment | Kind::Rollout | Kind::CronJob))
    }
}

impl Default for AnyKind {
    fn default() -> Self {
        Self::Other(Str::default())
    }
}

impl From<Kind> for AnyKind {
    fn from(kind: Kind) -> Self {
        Self::Known(kind)
    }
}

impl From<&str> for AnyKind {
    fn from(name: &str) -> Self {
        Kind::from_name(name).map_or_else(|| Self::Other(name.into()), Self::Known)
    }
}

impl From<Str> for AnyKind {
    fn from(name: Str) -> Self {
        name.as_str().into()
    }
}

impl PartialEq<Kind> for AnyKind {
    fn eq(&self, kind: &Kind) -> bool {
        self.known() == Some(*kind)
    }
}

/// By name, which is the order in which answers list objects.
impl Ord for AnyKind {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for AnyKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for AnyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
