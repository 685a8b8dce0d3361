//! The add-ons that a node or a claim depends on: how each is recognised, and what it supplies.

use super::{meta::ObjectRef, pod_spec::PodSpec};

#[derive(PartialEq)]
pub struct AddOn {
    pub title: &'static str,
    /// What it does for a pod, to follow "which".
    pub duty: &'static str,
    /// Alternatives. A workload is the add-on if its name, or else an image, has every word of one.
    marks: &'static [&'static str],
    /// Starts of the names of the resources that it advertises, the labels that it sets and the taints that it lifts.
    resources: &'static [&'static str],
    labels: &'static [&'static str],
    taints: &'static [&'static str],
    /// Other parts that it cannot work without, where they are installed.
    pub needs: &'static [Self],
    pub how_to_install: &'static str,
}

const NOTHING: AddOn =
    AddOn { title: "", duty: "", marks: &[], resources: &[], labels: &[], taints: &[], needs: &[], how_to_install: "" };
const INSTALL_EBS: &str =
    "Install the EKS add-on aws-ebs-csi-driver, with an IAM role that has the policy AmazonEBSCSIDriverPolicy.";
const INSTALL_EFS: &str =
    "Install the EKS add-on aws-efs-csi-driver, with an IAM role that has the policy AmazonEFSCSIDriverPolicy.";

impl AddOn {
    pub const NETWORK: Self = Self {
        title: "a network plugin",
        duty: "gives pods their network",
        marks: &[
            "aws-node",
            "amazon-k8s-cni",
            "cilium",
            "calico-node",
            "flannel",
            "weave-net",
            "antrea-agent",
            "kube-router",
            "canal",
        ],
        how_to_install: "Install the EKS add-on vpc-cni, or another network plugin. Terraform's EKS module needs \
                         before_compute = true for it. More nodes would not help.",
        ..NOTHING
    };
    pub const GPU_PLUGIN: Self = Self {
        title: "NVIDIA's device plugin",
        duty: "advertises GPUs",
        marks: &["nvidia device-plugin", "gpu device-plugin"],
        resources: &["nvidia.com/"],
        needs: &[
            Self { duty: "installs the GPU driver", marks: &["nvidia-driver-daemonset"], ..NOTHING },
            Self { duty: "sets the runtime up for GPUs", marks: &["nvidia-container-toolkit"], ..NOTHING },
        ],
        how_to_install: "Install NVIDIA's device plugin or GPU Operator, with tolerations for the GPU nodes' taints.",
        ..NOTHING
    };
    pub const NEURON_PLUGIN: Self = Self {
        title: "the Neuron device plugin",
        duty: "advertises Neuron devices",
        marks: &["neuron device-plugin"],
        resources: &["aws.amazon.com/neuron"],
        how_to_install: "Install the Neuron device plugin, with tolerations for those nodes' taints.",
        ..NOTHING
    };
    pub const EBS_NODE: Self = Self {
        title: "the EBS CSI driver",
        duty: "registers a node for EBS volumes",
        marks: &["ebs-csi-node", "aws-ebs-csi-driver"],
        labels: &["topology.ebs.csi.aws.com/"],
        taints: &["ebs.csi.aws.com/"],
        how_to_install: INSTALL_EBS,
        ..NOTHING
    };
    pub const EBS_CONTROLLER: Self = Self {
        title: "the driver ebs.csi.aws.com",
        duty: "makes EBS volumes",
        marks: &["ebs-csi-controller", "aws-ebs-csi-driver"],
        how_to_install: INSTALL_EBS,
        ..NOTHING
    };
    pub const EFS_CONTROLLER: Self = Self {
        title: "the driver efs.csi.aws.com",
        duty: "makes EFS volumes",
        marks: &["efs-csi-controller", "aws-efs-csi-driver"],
        how_to_install: INSTALL_EFS,
        ..NOTHING
    };

    /// Those that run on each node. The first that supplies a thing counts.
    const ON_NODES: &[Self] = &[
        Self::GPU_PLUGIN,
        Self::NEURON_PLUGIN,
        Self::EBS_NODE,
        Self {
            title: "the EFA device plugin",
            duty: "advertises EFA interfaces",
            marks: &["efa device-plugin"],
            resources: &["vpc.amazonaws.com/efa"],
            how_to_install: "Install the chart aws-efa-k8s-device-plugin.",
            ..NOTHING
        },
        Self {
            title: "Node Feature Discovery",
            duty: "labels nodes by their hardware",
            marks: &["nfd worker", "node-feature-discovery"],
            // The GPU Operator sets its own labels on the nodes that have this add-on's.
            labels: &["feature.node.kubernetes.io/", "nvidia.com/gpu.deploy."],
            how_to_install: "Install Node Feature Discovery, or give the nodes' group that label.",
            ..NOTHING
        },
        Self {
            title: "GPU Feature Discovery",
            duty: "labels nodes by their GPUs",
            marks: &["gpu-feature-discovery"],
            labels: &["nvidia.com/gpu.product", "nvidia.com/gpu.family", "nvidia.com/gpu.memory", "nvidia.com/cuda."],
            how_to_install: "Turn on gfd in the device plugin's chart, or select by a label that the nodes have.",
            ..NOTHING
        },
        Self {
            title: "the EFS CSI driver",
            duty: "mounts EFS volumes",
            marks: &["efs-csi-node", "aws-efs-csi-driver"],
            taints: &["efs.csi.aws.com/"],
            how_to_install: INSTALL_EFS,
            ..NOTHING
        },
        Self {
            title: "Cilium",
            duty: "gives pods their network",
            marks: &["cilium"],
            taints: &["node.cilium.io/"],
            needs: &[Self { duty: "lifts Cilium's taint", marks: &["cilium-operator"], ..NOTHING }],
            how_to_install: "Install Cilium, or take its taint off the group.",
            ..NOTHING
        },
        Self {
            title: "Istio's CNI plugin",
            duty: "joins pods to the mesh",
            marks: &["istio-cni"],
            taints: &["cni.istio.io/"],
            how_to_install: "Install Istio's CNI plugin, or take its taint off the group.",
            ..NOTHING
        },
    ];

    pub fn advertising(resource: &str) -> Option<&'static Self> {
        Self::supplying(resource, |it| it.resources)
    }

    pub fn labelling(key: &str) -> Option<&'static Self> {
        Self::supplying(key, |it| it.labels)
    }

    pub fn lifting(taint_key: &str) -> Option<&'static Self> {
        Self::supplying(taint_key, |it| it.taints)
    }

    fn supplying(name: &str, starts: fn(&Self) -> &[&str]) -> Option<&'static Self> {
        Self::ON_NODES.iter().find(|it| starts(it).iter().any(|start| name.starts_with(start)))
    }

    /// For a link about one that is not installed.
    pub fn id(&self) -> ObjectRef {
        ObjectRef::new("AddOn", "", self.title)
    }

    pub fn is_named(&self, name: &str) -> bool {
        // The node termination handler's name starts like the VPC CNI's.
        !name.contains("termination") && self.marks.iter().any(|mark| mark.split(' ').all(|word| name.contains(word)))
    }

    pub fn is_run_by(&self, name: &str, spec: &PodSpec) -> bool {
        self.is_named(name) || spec.containers.iter().any(|it| self.is_named(&format!("{name} {}", it.image)))
    }
}
