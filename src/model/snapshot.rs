//! One cluster at one time, with a record of what was and was not collected.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    cloud::Cloud,
    devices::Devices,
    fargate::FargateProfile,
    gap::{Gap, GapCause, SnapshotHalf},
    group_id::{GroupId, GroupKind},
    kind::Kind,
    labels::{COMPUTE_TYPE_LABEL, FARGATE_PROFILE_LABEL},
    memory::Memory,
    meta::ObjectRef,
    node::Node,
    node_group::NodeGroup,
    pod::{Pod, PodShape},
    policy::{DisruptionBudget, Event, LimitRange, Namespace, PriorityClass, Queued, ResourceQuota, RuntimeClass},
    primitives::Str,
    scalers::Scalers,
    storage::{Claim, CsiDriver, CsiNode, PersistentVolume, StorageCapacity, StorageClass, VolumeAttachment},
    trimmed::TrimmedField,
    version::Version,
    workload::Workload,
};

/// Objects by name. Shared, so that a copy of a snapshot pays only for the kinds that it changes.
pub type ByName<T> = Arc<BTreeMap<Str, Arc<T>>>;
/// Objects by namespace.
pub type ByNamespace<T> = Arc<BTreeMap<Str, Vec<T>>>;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub info: SnapshotInfo,
    /// In order of name.
    pub nodes: Vec<Node>,
    /// In order of namespace, then name.
    pub pods: Vec<Pod>,
    pub objects: Objects,
    pub unreadable: Vec<Unreadable>,
}

/// Everything but nodes and pods.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    pub workloads: Arc<BTreeMap<ObjectRef, Arc<Workload>>>,
    pub namespaces: ByName<Namespace>,
    /// By namespace and name.
    pub claims: Arc<BTreeMap<(Str, Str), Arc<Claim>>>,
    pub volumes: ByName<PersistentVolume>,
    pub storage_classes: ByName<StorageClass>,
    pub csi_nodes: ByName<CsiNode>,
    pub csi_drivers: ByName<CsiDriver>,
    pub storage_capacities: Arc<Vec<StorageCapacity>>,
    pub volume_attachments: Arc<Vec<VolumeAttachment>>,
    pub priority_classes: ByName<PriorityClass>,
    pub runtime_classes: ByName<RuntimeClass>,
    pub limit_ranges: ByNamespace<LimitRange>,
    pub quotas: ByNamespace<ResourceQuota>,
    pub budgets: ByNamespace<DisruptionBudget>,
    /// The names of ServiceAccounts.
    pub accounts: ByNamespace<Str>,
    pub queued: ByNamespace<Queued>,
    pub devices: Arc<Devices>,
    pub events: Arc<Vec<Event>>,
    /// The control plane's if AWS tells it, else the newest kubelet's.
    pub version: Option<Version>,
    pub scalers: Arc<Scalers>,
    pub groups: Arc<BTreeMap<GroupId, Arc<NodeGroup>>>,
    pub cloud: Arc<Cloud>,
    /// Empty unless an older release trimmed the snapshot.
    pub trimmed_fields: Arc<Vec<TrimmedField>>,
    /// By group, for those that are empty. These come from earlier snapshots.
    pub memories: Arc<BTreeMap<ObjectRef, Memory>>,
}

impl Objects {
    /// In order of name.
    pub fn fargate_profiles(&self) -> impl Iterator<Item = (&NodeGroup, &FargateProfile)> {
        let from_first = self.groups.range(GroupId::new(GroupKind::FargateProfile, "")..);
        from_first.filter_map(|(_, group)| Some((&**group, group.fargate()?)))
    }

    /// The profile that Fargate's webhook would give a new pod to. It looks at neither node selectors nor affinity.
    pub fn fargate_claimant(&self, pod: &PodShape) -> Option<&NodeGroup> {
        if pod.annotations.get(COMPUTE_TYPE_LABEL).is_some_and(|value| value == "ec2") || !pod.spec.node_name.is_empty()
        {
            return None;
        }
        let selects = |profile: &FargateProfile| profile.selectors.iter().any(|selector| selector.selects(pod));
        let matching = self.fargate_profiles().filter(|(_, profile)| profile.is_active && selects(profile));
        matching
            .map(|(group, _)| group)
            .min_by_key(|group| pod.labels.get(FARGATE_PROFILE_LABEL) != Some(&group.id.name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SnapshotInfo {
    pub cluster: Str,
    /// The user gave it no name, so `cluster` is a stand-in.
    pub unnamed: bool,
    /// The store's number for it. A snapshot read from files has none.
    pub id: Option<i64>,
    /// It is made up, and of no real cluster.
    pub example: bool,
    /// Whether there is a newer one could not be checked.
    pub may_be_stale: bool,
    /// Set for a question about the present, if a half is too old to answer it.
    pub age_limit: Option<AgeLimit>,
    /// Set if it was read from the cluster for this one answer.
    pub live: Option<Arc<Live>>,
    pub kubernetes: Option<HalfInfo>,
    pub aws: Option<HalfInfo>,
}

/// How a live cluster was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// Empty if it is the one that kubectl finds by itself.
    pub kubeconfig: Str,
    pub context: Str,
    pub namespace: Str,
    /// Those that were denied across the cluster, and were listed in `namespace`.
    pub only_in_namespace: Vec<Kind>,
}

/// How old a half may be to speak for the present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgeLimit {
    pub now: Timestamp,
    pub max_age: SignedDuration,
}

impl AgeLimit {
    pub fn is_passed_by(&self, half: &HalfInfo) -> bool {
        self.now.duration_since(half.taken_at) > self.max_age
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HalfInfo {
    pub taken_at: Timestamp,
    /// The version of the allow-list that trimmed it.
    pub allow_list: u32,
    /// By the name of the kind, such as `PersistentVolumeClaim`. A kind that is not here was simply absent.
    pub coverage: BTreeMap<Str, Coverage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Listed in full, even if there were none.
    Collected,
    /// With the permission that was missing.
    Denied(Str),
    /// With the error.
    Failed(Str),
    /// Not mentioned, although the cluster had objects of the kind at this time.
    Omitted(Timestamp),
    /// For pods: the cluster had them in kube-system and elsewhere, and these lack one or the other.
    SomeNamespaces,
}

impl Coverage {
    /// Whether a snapshot with this coverage of a kind is not whole.
    pub fn is_lacking(&self, kind: &str) -> bool {
        *self != Self::Collected && !Kind::from_name(kind).is_some_and(Kind::is_optional)
    }

    /// Why the kind is not known in full, unless it is.
    pub fn gap(&self, kind: Kind) -> Option<Gap> {
        let cause = match self {
            Self::Collected => return None,
            Self::Denied(permission) => GapCause::Denied { permission: permission.clone() },
            Self::Failed(error) => GapCause::Failed { error: error.clone() },
            Self::Omitted(time) => GapCause::Omitted { last_seen: *time },
            Self::SomeNamespaces => GapCause::NamespacesOmitted,
        };
        Some(Gap::new(ObjectRef::new(kind, "", ""), cause))
    }
}

impl SnapshotInfo {
    pub fn age_gaps(&self) -> Vec<Gap> {
        [SnapshotHalf::Kubernetes, SnapshotHalf::Aws].into_iter().filter_map(|half| self.age_gap(half)).collect()
    }

    /// The gap for a half that is too old to speak for the present.
    pub fn age_gap(&self, half: SnapshotHalf) -> Option<Gap> {
        let limit = self.age_limit?;
        let info = if half == SnapshotHalf::Aws { &self.aws } else { &self.kubernetes };
        let age = limit.now.duration_since(info.as_ref().filter(|info| limit.is_passed_by(info))?.taken_at);
        Some(Gap::decisive(half.reference(), GapCause::TooOld { half, age, max_age: limit.max_age }))
    }

    /// The time of its later half.
    pub fn taken_at(&self) -> Timestamp {
        self.kubernetes.iter().chain(&self.aws).map(|half| half.taken_at).max().unwrap_or_default()
    }

    /// Whether it was trimmed by the first release, which kept too little for Pod Security.
    pub fn lacks_security_contexts(&self) -> bool {
        self.kubernetes.as_ref().is_some_and(|half| half.allow_list < 2)
    }

    /// Whether the kind was listed in full.
    pub fn is_collected(&self, kind: Kind) -> bool {
        self.coverage(kind) == Some(&Coverage::Collected)
    }

    pub fn is_collected_in(&self, kind: Kind, namespace: &str) -> bool {
        let is_there = |live: &Arc<Live>| live.namespace == namespace && live.only_in_namespace.contains(&kind);
        self.is_collected(kind) || self.live.as_ref().is_some_and(is_there)
    }

    /// The kinds that were denied, failed or left out, but for the optional ones.
    pub fn missing_kinds(&self) -> impl Iterator<Item = &Str> {
        let all = self.kubernetes.iter().chain(&self.aws).flat_map(|half| &half.coverage);
        all.filter(|(kind, coverage)| coverage.is_lacking(kind)).map(|(kind, _)| kind)
    }

    pub fn coverage(&self, kind: Kind) -> Option<&Coverage> {
        self.kubernetes.iter().chain(&self.aws).find_map(|half| half.coverage.get(kind.name()))
    }
}

/// An object that was stored but could not be decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    pub object: ObjectRef,
    /// The field and what is wrong with it.
    pub cause: String,
    /// For a pod, its node, if that much could be read.
    pub node: Str,
}

impl Unreadable {
    pub fn gap(&self) -> Gap {
        Gap::new(self.object.clone(), GapCause::Unreadable { fault: self.cause.clone() })
    }
}
