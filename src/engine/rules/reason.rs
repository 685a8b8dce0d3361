//! The reasons that kube-scheduler 1.34 gives for a node.

use std::fmt;

use crate::model::{PODS, Str};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    NotNamed,
    Cordoned,
    NodeName,
    Taint,
    NodeAffinity,
    HostPort,
    Insufficient {
        resource: Str,
        even_when_empty: bool,
    },
    Disk,
    ClaimInUse,
    VolumeLimit,
    VolumeNodeAffinity,
    NoVolumeToBind,
    NoCapacity,
    VolumeMissing,
    VolumeZone,
    SpreadKey,
    Spread,
    PodAffinity,
    PodAntiAffinity,
    Repelled,
    /// The kubelet's, not the scheduler's.
    Fargate,
}

impl Reason {
    /// "Full now" rather than "can never fit": the scheduler tries preemption only on such a node.
    pub fn is_resolvable(&self) -> bool {
        use Reason::*;
        match self {
            Insufficient { resource, even_when_empty } => resource == PODS || !even_when_empty,
            HostPort | Disk | ClaimInUse | VolumeLimit | Spread | PodAntiAffinity | Repelled => true,
            _ => false,
        }
    }

    /// Whether the scheduler lists both for one node. It stops at the first plugin that fails, and only two plugins
    /// give more than one reason.
    pub fn is_listed_with(&self, other: &Self) -> bool {
        use Reason::*;
        let binding =
            |reason: &Self| matches!(reason, VolumeNodeAffinity | NoVolumeToBind | NoCapacity | VolumeMissing);
        self != other
            && (matches!((self, other), (Insufficient { .. }, Insufficient { .. })) || binding(self) && binding(other))
    }

    /// How far it puts a node from fitting. A node that the author selected is nearer than one that they did not.
    pub fn distance(&self) -> u32 {
        use Reason::*;
        match self {
            NotNamed | NodeName | NodeAffinity | VolumeNodeAffinity | VolumeZone => 12,
            Taint | Cordoned => 3,
            _ if self.is_resolvable() => 1,
            _ => 4,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Reason::*;
        f.write_str(match self {
            NotNamed => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Cordoned => "node(s) were unschedulable",
            NodeName => "node(s) didn't match the requested node name",
            Taint => "node(s) had untolerated taint(s)",
            NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            HostPort => "node(s) didn't have free ports for the requested pod ports",
            Insufficient { resource, .. } if resource == PODS => "Too many pods",
            Insufficient { resource, .. } => return write!(f, "Insufficient {resource}"),
            Disk => "node(s) had no available disk",
            ClaimInUse => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
            }
            VolumeLimit => "node(s) exceed max volume count",
            VolumeNodeAffinity => "node(s) didn't match PersistentVolume's node affinity",
            NoVolumeToBind => "node(s) didn't find available persistent volumes to bind",
            NoCapacity => "node(s) did not have enough free storage",
            VolumeMissing => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            VolumeZone => "node(s) had no available volume zone",
            SpreadKey => "node(s) didn't match pod topology spread constraints (missing required label)",
            Spread => "node(s) didn't match pod topology spread constraints",
            PodAffinity => "node(s) didn't match pod affinity rules",
            PodAntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Fargate => "Pod not supported: SchedulerName is not fargate-scheduler",
            Repelled => "node(s) didn't satisfy existing pods anti-affinity rules",
        })
    }
}
