//! Domain types. They hold what was written, valid or not, so that validation can name the fault.
//!
//! Parts of a pod spec keep Kubernetes' JSON names, so that a fix can be written back as a patch.

mod add_on;
mod affinity;
mod ailment;
mod answer;
mod assumption;
mod blocker;
mod blocker_text;
pub mod cancel;
mod capacity;
mod capacity_type;
mod chain;
mod change;
mod change_set;
mod cloud;
mod cost;
mod device_conflict;
mod devices;
mod expander;
mod fargate;
mod finding;
mod finding_code;
mod fix;
mod gap;
mod gap_text;
mod group_id;
mod growth;
mod history;
mod incident;
mod injected;
mod intent;
mod karpenter;
mod kind;
mod labels;
mod launch;
mod launch_cause;
mod manifest;
mod marks;
mod memory;
pub(crate) mod message;
mod meta;
mod node;
mod node_group;
mod open_enum;
mod overview;
mod pasted;
mod pod;
mod pod_spec;
mod policy;
mod pool_gate;
mod primitives;
mod quantity;
mod refusal;
mod resources;
mod scalers;
mod security;
mod selector;
mod snapshot;
mod storage;
mod taint;
mod trend;
mod trimmed;
mod trouble;
mod value_set;
mod vcpu_quota;
mod verdict;
mod version;
mod what_if;
pub mod words;
mod workload;

pub use add_on::AddOn;
pub use affinity::{
    Affinity, InclusionPolicy, NodeAffinity, PodAffinity, PodAffinityTerm, PreferredNodeTerm, PreferredPodTerm,
    SpreadConstraint, WhenUnsatisfiable,
};
pub use ailment::Ailment;
pub use answer::{Answer, DaemonCoverage, GroupVerdict, NodeVerdict, Outcome, Placement, Replicas, Victim};
pub use assumption::{Assumption, PodEvidence, Replacement};
pub use blocker::{
    Blocker, Cause, Culprit, LabelMismatch, QuotaExcess, Refusal, RefusalStep, Shortfall, Skew, TermConflict,
    TopologyRule, VolumeConflict, VolumeProblem,
};
pub use capacity::{Capacity, CapacityLimit};
pub use capacity_type::{
    CapacityType, EKS_CAPACITY_LABEL, KARPENTER_CAPACITY_LABEL, LIFECYCLE_LABELS, letters_and_digits, says_spot,
};
pub use chain::{Link, LinkState};
pub use change::{Change, Edit, GroupEdit, GroupValue, NodeEdit, PodPart, Value, WorkloadEdit, WorkloadValue};
pub use change_set::{ChangeSet, CheckReport, CheckResult, CheckedObject, Planned, PlannedAction, ReplicaBounds};
pub use cloud::{Cloud, Device, InstanceType, Subnet, WITHHELD, WITHHELD_TERRAFORM, is_withheld, region_of};
pub use cost::Cost;
pub use device_conflict::{DeviceConflict, DeviceProblem};
pub use devices::{
    AllocatedDevice, Allocation, Attribute, Consumer, CounterSet, DeviceChoice, DeviceClaim, DeviceClass, DeviceReach,
    DeviceRequest, Devices, POD_CLAIM_ANNOTATION, PublishedDevice, ResourceClaim, ResourceSlice,
};
pub use expander::{Balancing, Expander, PRIORITIES_CONFIG_MAP, Priorities};
pub use fargate::{FARGATE_SCHEDULER, FargateProfile, FargateSelector, UNNAMED_PROFILE};
pub use finding::{Audit, Finding, Severity};
pub use finding_code::FindingCode;
pub use fix::{Consequence, Fix, Manager, Ownership, Snippet, SnippetFormat, Step, Trial};
pub use gap::{Gap, GapCause, GapReason, LabelChoice, OpenQuestion, SnapshotHalf};
pub use group_id::{GroupId, GroupKind};
pub use growth::{
    FactSource, FactTopic, FargateProblem, Fit, GPU, GrowthGate, MOST_LISTED_TYPES, NewNodes, NodeFact, PlannedNodes,
    ScaleUp, View,
};
pub use history::{Aspect, Churn, Difference, Held, Inquiry, Proof, Regression, Review, Track, Verdicts};
pub use incident::{Account, Basis, Blame, ChangeRole, Incident, Turn};
pub use injected::Injected;
pub use intent::{Constraint, Intent, Section, Setting, SettingKind, name_words};
pub use karpenter::{
    Image, Karpenter, NODES, NodeClaim, NodeClass, NodeClassRef, NodeOverlay, NodePool, PoolRequirement, Reservation,
};
pub use kind::{AnyKind, Half, Kind, group_of};
pub use labels::{
    ARCH_LABEL, BETA_REGION_LABEL, BETA_ZONE_LABEL, COMPUTE_TYPE_LABEL, DEPRECATED_LABELS, EBS_ZONE_LABEL,
    EKSCTL_GROUP_LABEL, FARGATE_PROFILE_LABEL, GPU_TYPE_LABEL, HOSTNAME_LABEL, INSTANCE_TYPE_LABEL, NODE_GROUP_LABEL,
    NODE_POOL_LABEL, OS_LABEL, PER_NODE_LABELS, POOL_LABELS, REGION_LABEL, RESERVATION_LABEL, ZONE_ID_LABEL,
    ZONE_LABEL, is_refused_by_kubelet, stable_key,
};
pub use launch::{
    KubeletSettings, Launch, LaunchedType, LocalDisks, Managed, NodeConfig, NodeOs, TypeRequirements, UnknownLaunch,
};
pub use launch_cause::LaunchCause;
pub use manifest::MADE_FROM;
pub use manifest::{Manifest, Submitted, Unjudged, VersionedRefusal};
pub use marks::{MarkEdit, Marks};
pub use memory::{EarlierNodes, Memory};
pub(crate) use message::message;
pub use message::{Mention, Message, STAND_IN, Worded};
pub use meta::{Meta, ObjectRef, Owner};
pub use node::{Node, Readiness, label_values};
pub use node_group::{
    EksctlEntry, Health, Launching, NodeGroup, Origin, Provisioner, ScalingGroup, Size, TIME_TO_JOIN, time_to_join,
};
pub(crate) use open_enum::open_enum;
pub use overview::{Disbelief, GroupDetail, GroupFit, GroupSummary, ResourceUse, Standing, WorkloadSummary};
pub use pasted::{Pasted, PastedMessage, PastedPod, PastedReason, PastedReasonKind, Speaker};
pub use pod::{OWN_NODE, Phase, Pod, PodShape, Waiting};
pub use pod_spec::{Container, ContainerPort, HostPort, PodClaim, PodSpec};
pub use policy::{
    DisruptionBudget, Event, Limit, LimitRange, Namespace, PriorityClass, QUEUE_LABEL, Queued, QuotaScope,
    ResourceQuota, RuntimeClass,
};
pub use pool_gate::{PodRule, PoolGate};
pub use primitives::{Labels, Str, is_default};
pub use quantity::Quantity;
pub use refusal::ClusterRefusal;
pub use resources::{
    CPU, EPHEMERAL_STORAGE, MEMORY, PODS, ResourceList, Resources, WINDOWS_ADDRESS, add_resources, amount,
    is_extended_resource, is_hugepages, is_pod_level_resource, is_scheduled_resource, max_resources, quantity_of,
    show_amount,
};
pub use scalers::{Autoscaler, GroupStatus, Scalers, VpcCni, missing_tags};
pub use security::SecurityContext;
pub use selector::{
    LabelSelector, LabelSource, NODE_NAME_FIELD, NodeSelector, NodeSelectorTerm, Operator, Requirement, is_dns_label,
    is_dns_subdomain, is_label_key, is_label_value,
};
pub use snapshot::{
    AgeLimit, ByName, ByNamespace, Coverage, HalfInfo, Live, Objects, Snapshot, SnapshotInfo, Unreadable,
};
pub use storage::{
    BETA_CLASS_ANNOTATION, Claim, ClaimRef, ClaimSource, ClaimSpec, ClaimTemplate, CsiDriver, CsiNode, CsiNodeDriver,
    CsiVolume, Disk, DiskSources, PersistentVolume, SELECTED_NODE_ANNOTATION, StorageCapacity, StorageClass, Volume,
    VolumeAttachment,
};
pub use taint::{Effect, Taint, Toleration, TolerationOperator};
pub use trend::{Forecast, Mark, Metric, Point, Series, Silence, Summary, shifted, step_start};
pub use trimmed::{Affects, TrimmedField};
pub use trouble::{Sufferer, Trouble, UNKNOWN_CAUSE};
pub use value_set::{Requirements, ValueSet};
pub use vcpu_quota::VcpuQuota;
pub use verdict::Verdict;
pub use version::Version;
pub use what_if::{Affected, BudgetConflict, Destination, Fate, Impact, ImpactVerdict, Obstacles};
pub use workload::{
    Controller, IntOrPercent, Job, ROLLOUT_HASH_LABEL, Source, StatefulSet, Strategy, TEMPLATE_HASH_LABEL, Workload,
    spec_path,
};
