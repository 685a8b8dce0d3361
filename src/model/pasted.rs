//! What pasted `kubectl describe pod` output or events say.

use super::{ailment::Ailment, kind::Kind, meta::ObjectRef, primitives::Str};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pasted {
    pub pods: Vec<PastedPod>,
    /// In the order of the text, each once.
    pub messages: Vec<PastedMessage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PastedPod {
    /// Empty if the text does not say.
    pub namespace: Str,
    pub name: Str,
    /// The kind and name after `Controlled By`.
    pub owner: Option<(Str, Str)>,
    /// Empty unless the text shows it on one.
    pub node: Str,
    /// What the last of the kubelet's events says is wrong.
    pub ailment: Option<Ailment>,
}

impl PastedPod {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::new(Kind::Pod, self.namespace.clone(), self.name.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastedMessage {
    pub speaker: Speaker,
    /// On one line, and without the scheduler's remarks on preemption.
    pub text: String,
    /// The N of `0/N nodes are available`.
    pub node_count: Option<u32>,
    pub reasons: Vec<PastedReason>,
    /// It was cut short, so it had more reasons.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Scheduler,
    /// Its counts are of node groups, even where a reason says "node(s)".
    ClusterAutoscaler,
    Karpenter,
    Fargate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastedReason {
    pub kind: PastedReasonKind,
    /// Absent for a reason that is about the pod as a whole.
    pub count: Option<u32>,
    pub text: String,
    /// The taint, resource, claim or label that it names, if any.
    pub subject: String,
    /// The NodePool that it is about, if Karpenter names one.
    pub node_pool: String,
}

/// A reason, whatever the version that worded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PastedReasonKind {
    Unrecognised,
    NoNodes,
    Gated,
    Cordoned,
    NodeName,
    Taint,
    NodeAffinity,
    HostPort,
    Insufficient,
    TooManyPods,
    ClaimMissing,
    ClaimUnbound,
    ClaimInUse,
    VolumeMissing,
    VolumeLimit,
    VolumeLocation,
    VolumeUnavailable,
    Spread,
    SpreadLabel,
    PodAffinity,
    PodAntiAffinity,
    Repelled,
    /// Added to each of the three before it, up to 1.21.
    AnyPodAffinity,
    ResourceClaim,
    GroupAtMaxSize,
    GroupUnready,
    LimitReached,
    NoGroup,
    NoInstanceType,
    NodeComing,
    FargateUnsupported,
    FargateSelector,
    FargateProfile,
}

impl PastedReasonKind {
    /// What it means, and what to check next.
    pub fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::Unrecognised => {
                ("This wording is not known.", "Look for a scheduler plugin or extender that gives it.")
            }
            Self::NoNodes => {
                ("The cluster has no node.", "Check the node groups' sizes, and whether their instances join.")
            }
            Self::Gated => {
                ("A scheduling gate holds the pod back.", "Check the controller that should remove the gate.")
            }
            Self::Cordoned => ("The node is cordoned.", "Check for a drain or an upgrade: kubectl get nodes."),
            Self::NodeName => (
                "The pod is tied by name to another node, as a DaemonSet's pods are.",
                "Read the reason that is given for its own node.",
            ),
            Self::Taint => (
                "The node has a taint that the pod does not tolerate.",
                "If the pod belongs there, compare its tolerations with all of the node's taints.",
            ),
            Self::NodeAffinity => (
                "The node's labels do not meet the pod's node selector or affinity.",
                "Compare keys, values and case with kubectl get nodes --show-labels.",
            ),
            Self::HostPort => ("Another pod holds a host port that it needs.", "Find the pods with the same hostPort."),
            Self::Insufficient => (
                "The pod requests more than the node has left. Requests count, not usage.",
                "Compare its requests with Allocated resources in kubectl describe node.",
            ),
            Self::TooManyPods => {
                ("The node has as many pods as it may.", "Check maxPods, which on EKS follows its IPs.")
            }
            Self::ClaimMissing => (
                "A claim that the pod names does not exist, or is being deleted.",
                "Check the name and the namespace: kubectl get pvc.",
            ),
            Self::ClaimUnbound => {
                ("A claim has no volume yet.", "Check its storage class and its CSI driver: kubectl describe pvc.")
            }
            Self::ClaimInUse => ("Another pod holds a volume that only one may use.", "Find the pod that mounts it."),
            Self::VolumeMissing => ("A claim is bound to a volume that is gone.", "Check kubectl get pv."),
            Self::VolumeLimit => {
                ("The node can attach no more volumes.", "Check the limit in kubectl describe csinode.")
            }
            Self::VolumeLocation => (
                "The pod's volume is in another zone, or on another node.",
                "Find its zone with kubectl describe pv, then why no node there takes the pod.",
            ),
            Self::VolumeUnavailable => (
                "No volume can be found or made for a claim on the node.",
                "Check the storage class's provisioner, allowed topologies and capacity.",
            ),
            Self::Spread => (
                "One more pod there would break a topology constraint.",
                "Find the domain with the fewest pods, then why its nodes do not take this one.",
            ),
            Self::SpreadLabel => ("The node lacks the label that the pod spreads over.", "Check the topologyKey."),
            Self::PodAffinity => (
                "No pod that it must run beside is in the node's domain.",
                "Check that such pods run, and the rule's selector and namespaces.",
            ),
            Self::PodAntiAffinity => (
                "A pod that it must avoid is in the node's domain.",
                "Count the domains against the replicas, with a rollout's surge, and see what else the rule selects.",
            ),
            Self::Repelled => (
                "The anti-affinity of a pod that is already there keeps this one away.",
                "Look for a workload whose rule selects this pod's labels.",
            ),
            Self::AnyPodAffinity => (
                "A rule of pod affinity or anti-affinity failed. The same nodes are counted again under that rule.",
                "Read the more exact reason beside it.",
            ),
            Self::ResourceClaim => ("A resource claim cannot be met.", "Check kubectl describe resourceclaim."),
            Self::GroupAtMaxSize => (
                "The group may not grow. Whether the pod would fit in it was not tried.",
                "If the pod belongs there, raise the group's maximum size.",
            ),
            Self::GroupUnready => (
                "The group is left alone after failed launches or unready nodes.",
                "Check its scaling activities, and the cluster-autoscaler-status ConfigMap.",
            ),
            Self::LimitReached => {
                ("A limit on nodes or resources is reached.", "Check the autoscaler's or NodePool's limits.")
            }
            Self::NoGroup => {
                ("No node group or NodePool was considered.", "Check discovery tags, or that a NodePool is ready.")
            }
            Self::NoInstanceType => (
                "No instance type that is allowed and on offer suits the pod, with the DaemonSets beside it.",
                "Compare the pod's requests and selectors with the NodePool's requirements.",
            ),
            Self::NodeComing => {
                ("A node was asked for.", "If the pod still waits, check that the node launched and joined.")
            }
            Self::FargateUnsupported => (
                "Fargate cannot run this pod, and it does not fall back to EC2.",
                "Remove what is named, or keep the pod away from Fargate.",
            ),
            Self::FargateSelector => (
                "A Fargate profile claimed the pod, which asks for other nodes.",
                "Narrow the profile, or annotate the pod with eks.amazonaws.com/compute-type: ec2.",
            ),
            Self::FargateProfile => (
                "Fargate could not start a node for the pod.",
                "Check the profile's status, subnets and pod execution role.",
            ),
        }
    }
}

impl PastedMessage {
    /// Whether two versions could have said these of one pod at one time.
    pub fn means_the_same(&self, other: &Self) -> bool {
        // Newer versions do not name taints, and so count as one reason what older ones list apart.
        let names_taints = |it: &Self| it.taints().next().is_some();
        let with_taints = names_taints(self) && names_taints(other);
        let tally = |message: &Self| {
            let mut counts = std::collections::BTreeMap::<_, u64>::new();
            for it in message.reasons.iter().filter(|it| it.kind != PastedReasonKind::AnyPodAffinity) {
                let subject = match it.kind {
                    PastedReasonKind::Taint if !with_taints => "",
                    PastedReasonKind::Unrecognised => &it.text,
                    _ => &it.subject,
                };
                // Up to 1.25, a reason about the whole pod was counted for every node.
                *counts.entry((it.kind, subject.replace(' ', ""), it.node_pool.clone())).or_default() +=
                    u64::from(it.count.or(message.node_count).unwrap_or(0));
            }
            counts
        };
        let (own, others) = (tally(self), tally(other));
        let is_among = |(key, count): (_, &u64)| others.get(key).is_some_and(|all| all >= count);
        (self.speaker, self.node_count) == (other.speaker, other.node_count)
            && !own.is_empty()
            && (own == others || self.truncated && own.iter().all(is_among))
    }

    /// The taints that it names, each as `key=value` or `key`, and with its effect if that is told.
    pub fn taints(&self) -> impl Iterator<Item = &str> {
        let taints = self.reasons.iter().filter(|it| it.kind == PastedReasonKind::Taint);
        taints.map(|it| it.subject.as_str()).filter(|subject| !subject.is_empty())
    }
}
