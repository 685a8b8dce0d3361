//! What a user asks about.

use std::ops::RangeInclusive;

use super::{
    blocker::Refusal,
    finding::Finding,
    meta::ObjectRef,
    snapshot::Objects,
    workload::{Source, Workload},
};

/// On a workload that stands for what an operator would make: an annotation with the path of the pod's settings in the
/// operator's resource, which is the workload's owner.
pub const MADE_FROM: &str = "podberth.io/made-from";

/// Workloads, and the objects that are created with them.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub workloads: Vec<Submitted>,
    pub unjudged: Vec<Unjudged>,
    /// Its `workloads` and `pods` are empty.
    pub objects: Objects,
    /// Where each of those is stated, and what was found while reading it.
    pub stated: Vec<(ObjectRef, Source, Vec<Finding>)>,
}

#[derive(Clone, Debug)]
pub struct Submitted {
    pub workload: Workload,
    pub source: Source,
    /// Found while reading it, such as unknown fields.
    pub findings: Vec<Finding>,
    /// Unknown fields and values of the wrong type, which the API server refuses outright. `workload` then has little but its name.
    pub malformed: Vec<Refusal>,
    pub by_version: Vec<VersionedRefusal>,
}

/// What only some versions of Kubernetes refuse, such as a field that they do not have.
#[derive(Clone, Debug)]
pub struct VersionedRefusal {
    /// The minor versions that accept it.
    pub accepted: RangeInclusive<u32>,
    pub refusal: Refusal,
}

/// An object of a kind that podberth does not read, and that must not pass in silence.
#[derive(Clone, Debug)]
pub struct Unjudged {
    pub id: ObjectRef,
    pub source: Source,
    /// How many workloads come before it.
    pub position: usize,
    /// Why the API server would refuse it. Without one, it would start pods.
    pub refusal: Option<Refusal>,
}
