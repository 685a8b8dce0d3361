//! What podberth does not know, as data. The wording is in `gap_text.rs`.

use jiff::{SignedDuration, Timestamp};

use super::{
    blocker::Cause, growth::GrowthGate, meta::ObjectRef, primitives::Str, refusal::ClusterRefusal,
    selector::Requirement, taint::Taint, trimmed::TrimmedField,
};

/// Something that podberth does not know, and that bears on an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The kind, with the name if the gap is about one object.
    pub subject: ObjectRef,
    pub cause: GapCause,
    /// It could change the verdict, which is therefore unknown.
    pub decisive: bool,
}

/// The classes of [`GapCause`] that the API tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapReason {
    NotCollected,
    Denied,
    Failed,
    Unreadable,
    /// A feature that podberth does not model.
    NotModelled,
    /// An earlier snapshot had it, and this one does not mention it.
    Omitted,
    TooOld,
    /// An older release dropped it from the snapshot.
    Trimmed,
}

/// The gap's subject completes each of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapCause {
    Denied {
        permission: Str,
    },
    Failed {
        error: Str,
    },
    Omitted {
        last_seen: Timestamp,
    },
    NamespacesOmitted,
    Unreadable {
        fault: String,
    },
    TooOld {
        half: SnapshotHalf,
        age: SignedDuration,
        max_age: SignedDuration,
    },
    Trimmed(TrimmedField),
    /// The first cannot be worked out because of the second.
    Unanswered(OpenQuestion, Box<Gap>),
    KindAbsent,
    ObjectAbsent,
    /// The pod refers to an object of a kind that the snapshot lacks.
    DependencyAbsent,
    /// A Rollout borrows its template from a Deployment that the snapshot lacks.
    TemplateAbsent,
    KubernetesAbsent,
    NoWorkloadIn {
        namespaces: Vec<String>,
    },
    CapacityTypeUnknown {
        nodes: usize,
    },
    /// Pasted text was given with no snapshot.
    NoSnapshot,
    NoPodHasMessage,
    PodsAbsent {
        names: Vec<Str>,
    },
    TooManyReplicas,
    PlacementOrder,
    /// Its pods wait, and would fit where a rollout deletes an old pod.
    TakesFreedRoom,
    /// A change asks the group for more nodes than it can launch.
    SizeNotReached(Box<GrowthGate>),
    OtherScheduler,
    UnparsablePreference(Requirement),
    /// podberth cannot work out this part of a device claim.
    DeviceFeature {
        what: String,
    },
    /// The scheduler gives up on a pod if a selector fails on any device that it tries.
    SelectorMayFail {
        selector: Str,
    },
    /// Only the devices that the group's next node would publish are in doubt.
    DevicesOfNewNode,
    /// A custom resource from which an operator makes pods.
    KindNotJudged,
    LabelSetAtBoot,
    /// Only some of the nodes that the group may launch fit.
    LaunchChoice(Vec<LabelChoice>),
    /// A new node that was launched for another pod may or may not fit this one.
    SharedLaunchChoice,
    /// Only some of the nodes that the autoscaler may take as its node template fit.
    TemplateChoice(Vec<LabelChoice>),
    GroupsNamedByVariable {
        autoscaler: ObjectRef,
    },
    DiscoveryTagWithheld {
        key: Str,
    },
    /// Nothing says whether Fargate mounts this volume.
    FargateVolume {
        volume: Str,
    },
    /// The pod is blocked by a label or resource that the NodePool's nodes may have after all.
    OfferingUnknown(Box<Cause>),
    /// Only instance families that Auto Mode is not known to launch suit the pod.
    FamilyNotListed,
    UserDataUnread,
    PodOfEarlierTemplate {
        pod: Str,
    },
    OwnerMayNotRecreate {
        pod: Str,
        owner: ObjectRef,
    },
    ToleratedForATime(Taint),
    Refused(ClusterRefusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotHalf {
    Kubernetes,
    Aws,
}

impl SnapshotHalf {
    pub fn reference(self) -> ObjectRef {
        ObjectRef::new("Snapshot", "", if self == Self::Aws { "aws" } else { "kubernetes" })
    }
}

/// What missing data was needed for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OpenQuestion {
    NextNode { group: Str },
    NodeTemplate { group: Str },
    Launchable { node_pool: Str },
    AutoscaledGroups,
    AutoscalerGrowth,
    KarpenterGrowth,
    AutoModeGrowth { pools: Vec<Str> },
    FargateClaimsNewPod,
    FargateStillClaims,
    PodsOnNodes,
}

/// The values of one label that fit the pod, among all that a new node may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelChoice {
    pub fitting: Vec<Str>,
    pub all: Vec<Str>,
}

impl Gap {
    pub fn new(subject: ObjectRef, cause: GapCause) -> Self {
        Self { subject, cause, decisive: false }
    }

    pub fn decisive(subject: ObjectRef, cause: GapCause) -> Self {
        Self { subject, cause, decisive: true }
    }

    pub fn trimmed(field: &TrimmedField) -> Self {
        Self::new(ObjectRef::new(field.kind, "", ""), GapCause::Trimmed(field.clone()))
    }

    /// For a question that this gap leaves open. `subject` is the object that would have answered it.
    pub fn leaving_open(self, question: OpenQuestion, subject: ObjectRef) -> Self {
        Self::new(subject, GapCause::Unanswered(question, Box::new(self)))
    }

    pub fn reason(&self) -> GapReason {
        match &self.cause {
            GapCause::Denied { .. } => GapReason::Denied,
            GapCause::Failed { .. } => GapReason::Failed,
            GapCause::Omitted { .. } | GapCause::NamespacesOmitted => GapReason::Omitted,
            GapCause::Unreadable { .. } => GapReason::Unreadable,
            GapCause::TooOld { .. } => GapReason::TooOld,
            GapCause::Trimmed(_) => GapReason::Trimmed,
            GapCause::Unanswered(_, missing) => missing.reason(),
            GapCause::KindAbsent
            | GapCause::ObjectAbsent
            | GapCause::DependencyAbsent
            | GapCause::TemplateAbsent
            | GapCause::KubernetesAbsent
            | GapCause::NoWorkloadIn { .. }
            | GapCause::CapacityTypeUnknown { .. }
            | GapCause::NoSnapshot
            | GapCause::NoPodHasMessage
            | GapCause::PodsAbsent { .. } => GapReason::NotCollected,
            _ => GapReason::NotModelled,
        }
    }
}
