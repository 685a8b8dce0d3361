//! Workloads: a pod template, a number of replicas, and the controller's way of replacing them.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    kind::Kind,
    meta::{Meta, ObjectRef},
    pod::PodShape,
    primitives::Str,
    selector::LabelSelector,
    storage::ClaimTemplate,
};

pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";
pub const ROLLOUT_HASH_LABEL: &str = "rollouts-pod-template-hash";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    pub meta: Meta,
    pub controller: Controller,
    /// As written: no default is applied.
    pub template: Arc<PodShape>,
    pub selector: Option<LabelSelector>,
    /// `spec.replicas`, or a Job's `parallelism`, if stated.
    pub replicas: Option<i32>,
    /// The message of a `ReplicaFailure` condition: why the controller could not create a pod.
    pub create_failure: Str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Controller {
    /// A bare pod.
    Pod,
    /// Its revision is the annotation `deployment.kubernetes.io/revision`, on it and on its ReplicaSets.
    Deployment {
        strategy: Strategy,
        paused: bool,
    },
    /// An Argo Rollout. Blue-green, and canary with traffic routing, are a rolling update with a surge of 100%.
    Rollout {
        strategy: Strategy,
        current_hash: Str,
        workload_ref: Option<ObjectRef>,
    },
    ReplicaSet,
    StatefulSet(StatefulSet),
    /// Its current pods carry `generation` as the label `pod-template-generation`.
    DaemonSet {
        strategy: Strategy,
        generation: Str,
    },
    Job(Job),
    CronJob(Job),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strategy {
    Recreate,
    OnDelete,
    /// With the kind's defaults filled in.
    Rolling {
        max_surge: IntOrPercent,
        max_unavailable: IntOrPercent,
    },
}

impl Strategy {
    /// Whether a new pod may start before an old one has gone.
    pub fn surges(&self) -> bool {
        matches!(self, Self::Rolling { max_surge, .. } if max_surge.of(100, true) > Some(0))
    }
}

/// A number of pods, or a percentage of the replicas.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number or a percentage")]
pub enum IntOrPercent {
    Count(i32),
    Percent(Str),
}

impl IntOrPercent {
    /// `None` if it is neither a count nor a percentage.
    pub fn of(&self, replicas: usize, round_up: bool) -> Option<usize> {
        match self {
            Self::Count(count) => usize::try_from(*count).ok(),
            Self::Percent(text) => {
                let hundredths = text.strip_suffix('%')?.parse::<usize>().ok()?.saturating_mul(replicas);
                Some(if round_up { hundredths.div_ceil(100) } else { hundredths / 100 })
            }
        }
    }
}

impl fmt::Display for IntOrPercent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Percent(text) => text.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatefulSet {
    pub claim_templates: Vec<ClaimTemplate>,
    /// `podManagementPolicy` is `Parallel`.
    pub parallel: bool,
    pub first_ordinal: i32,
    pub on_delete: bool,
    pub partition: i32,
    /// `status.updateRevision`, which current pods carry as the label `controller-revision-hash`.
    pub update_revision: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub completions: Option<i32>,
    pub succeeded: i32,
    /// It has a true `Complete` or `Failed` condition.
    pub finished: bool,
    pub suspended: bool,
    pub indexed: bool,
    pub manual_selector: bool,
    /// `backoffLimit` is 0, and no policy excuses a failure. An eviction is one.
    pub never_retries: bool,
}

impl Controller {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Pod => Kind::Pod,
            Self::Deployment { .. } => Kind::Deployment,
            Self::Rollout { .. } => Kind::Rollout,
            Self::ReplicaSet => Kind::ReplicaSet,
            Self::StatefulSet(_) => Kind::StatefulSet,
            Self::DaemonSet { .. } => Kind::DaemonSet,
            Self::Job(_) => Kind::Job,
            Self::CronJob(_) => Kind::CronJob,
        }
    }

    /// Where the pod spec lies in the object.
    pub fn spec_path(&self) -> &'static str {
        spec_path(self.kind())
    }
}

/// Where the pod spec lies in a workload of this kind.
pub fn spec_path(kind: Kind) -> &'static str {
    match kind {
        Kind::Pod => "spec",
        Kind::CronJob => "spec.jobTemplate.spec.template.spec",
        _ => "spec.template.spec",
    }
}

impl Workload {
    pub fn bare_pod(meta: Meta, template: Arc<PodShape>) -> Self {
        Self {
            meta,
            controller: Controller::Pod,
            template,
            selector: None,
            replicas: None,
            create_failure: Str::default(),
        }
    }

    /// Whether it is what a person changes, rather than something that another workload makes.
    pub fn is_top_level(&self) -> bool {
        self.meta.owner.as_ref().is_none_or(|owner| !owner.kind.makes_workloads())
    }

    /// Whether its number of pods can be set.
    pub fn has_replicas(&self) -> bool {
        !matches!(self.controller, Controller::Pod | Controller::DaemonSet { .. })
    }

    pub fn id(&self) -> ObjectRef {
        ObjectRef::new(self.controller.kind(), self.meta.namespace.clone(), self.meta.name.clone())
    }
}

/// Where a document starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub file: Str,
    pub line: u32,
}
