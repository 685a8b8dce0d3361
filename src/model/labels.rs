//! The labels that Kubernetes, EKS and the provisioners give a meaning.

use super::group_id::GroupKind;

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE_LABEL: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";
pub const COMPUTE_TYPE_LABEL: &str = "eks.amazonaws.com/compute-type";
pub const ZONE_ID_LABEL: &str = "topology.k8s.aws/zone-id";
pub const EBS_ZONE_LABEL: &str = "topology.ebs.csi.aws.com/zone";
pub const RESERVATION_LABEL: &str = "karpenter.k8s.aws/capacity-reservation-id";
pub const ARCH_LABEL: &str = "kubernetes.io/arch";
pub const OS_LABEL: &str = "kubernetes.io/os";
pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
/// What Cluster Autoscaler takes for the type of a node's GPUs on AWS.
pub const GPU_TYPE_LABEL: &str = "k8s.amazonaws.com/accelerator";
pub const NODE_GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
pub const NODE_POOL_LABEL: &str = "karpenter.sh/nodepool";
pub const EKSCTL_GROUP_LABEL: &str = "alpha.eksctl.io/nodegroup-name";
pub const FARGATE_PROFILE_LABEL: &str = "eks.amazonaws.com/fargate-profile";

/// The first of these that a node has names its group, if the AWS inventory does not.
pub const POOL_LABELS: [(&str, GroupKind); 8] = [
    (NODE_GROUP_LABEL, GroupKind::NodeGroup),
    (NODE_POOL_LABEL, GroupKind::NodePool),
    ("karpenter.sh/provisioner-name", GroupKind::NodePool),
    (EKSCTL_GROUP_LABEL, GroupKind::LabelledPool),
    ("kops.k8s.io/instancegroup", GroupKind::LabelledPool),
    ("kubernetes.azure.com/agentpool", GroupKind::LabelledPool),
    ("agentpool", GroupKind::LabelledPool),
    ("cloud.google.com/gke-nodepool", GroupKind::LabelledPool),
];

/// Labels that differ between the nodes of one group.
pub const PER_NODE_LABELS: [&str; 6] =
    [HOSTNAME_LABEL, ZONE_LABEL, EBS_ZONE_LABEL, ZONE_ID_LABEL, INSTANCE_TYPE_LABEL, "alpha.eksctl.io/instance-id"];

/// Labels that kubelets still set and that are deprecated, each with its replacement.
pub const DEPRECATED_LABELS: [(&str, &str); 5] = [
    ("beta.kubernetes.io/arch", ARCH_LABEL),
    ("beta.kubernetes.io/os", OS_LABEL),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL),
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
];

/// The replacement of a deprecated key, and any other key as it is.
pub fn stable_key(key: &str) -> &str {
    DEPRECATED_LABELS.iter().find(|(deprecated, _)| *deprecated == key).map_or(key, |(_, stable)| stable)
}

/// Whether the kubelet exits when it is given this label. It may set only a few in Kubernetes' own domains.
pub fn is_refused_by_kubelet(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_in = |parent: &str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let is_its_own = [HOSTNAME_LABEL, ARCH_LABEL, OS_LABEL, ZONE_LABEL, REGION_LABEL].contains(&stable_key(key));
    (is_in("kubernetes.io") || is_in("k8s.io"))
        && !(is_in("node.kubernetes.io") || is_in("kubelet.kubernetes.io"))
        && !is_its_own
        && stable_key(key) != INSTANCE_TYPE_LABEL
}
