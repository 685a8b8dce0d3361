//! What an instance is launched as: its type, its disk, and what its user data tells the kubelet.

use super::{Labels, ResourceList, Str, Taint};

/// A launch template's data, or a launch configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub instance_type: Str,
    pub requirements: Option<TypeRequirements>,
    pub image_id: Str,
    /// The EBS volumes that state a size: device name and GiB, in the order given.
    pub disks: Vec<(Str, i64)>,
    pub spot: bool,
    /// `None` if there is no user data.
    pub boot: Option<Boot>,
}

/// What was read from user data. The user data itself is never kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Boot {
    pub format: BootFormat,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Keys of labels whose values are worked out at boot, such as eksctl's `node-lifecycle`.
    pub computed_labels: Vec<Str>,
    /// Labels or taints may be set in a way that cannot be read without running the script.
    pub incomplete: bool,
    pub kubelet: KubeletSettings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BootFormat {
    /// Nothing in it is known to start a kubelet.
    #[default]
    Unrecognised,
    Nodeadm,
    BootstrapScript,
    Bottlerocket,
    Eksctl,
    Windows,
}

/// Overrides of the AMI's defaults, from user data or a Karpenter node class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubeletSettings {
    /// `--use-max-pods false` with no figure is the kubelet's own 110.
    pub max_pods: Option<i64>,
    /// nodeadm's `maxPodsExpression`.
    pub max_pods_expression: Str,
    pub pods_per_core: Option<i64>,
    pub kube_reserved: ResourceList,
    pub system_reserved: ResourceList,
    /// By signal, such as `memory.available`: a quantity or a percentage.
    pub eviction_hard: Labels,
}

/// Attribute-based selection of instance types.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeRequirements {
    pub min_vcpus: i64,
    pub max_vcpus: Option<i64>,
    pub min_memory_mib: i64,
    pub max_memory_mib: Option<i64>,
    /// `AcceleratorCount.Min`, if the requirements name the maker `nvidia` and the type `gpu`.
    pub min_gpus: i64,
    /// Patterns with `*`.
    pub allowed: Vec<Str>,
    pub excluded: Vec<Str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstanceType {
    pub name: Str,
    /// In the API's order and spelling, such as `x86_64`.
    pub architectures: Vec<Str>,
    pub vcpus: i64,
    pub memory_mib: i64,
    /// Of the default network card.
    pub network_interfaces: i64,
    pub addresses_per_interface: i64,
    /// `on-demand`, `spot` and so on.
    pub usage_classes: Vec<Str>,
    pub hypervisor: Str,
    pub cpu_manufacturer: Str,
    pub cpu_mhz: Option<i64>,
    pub encryption_in_transit: bool,
    pub local_nvme_gb: Option<i64>,
    pub ebs_mbps: Option<i64>,
    pub network_mbps: Option<i64>,
    pub gpus: Vec<Device>,
    /// Neuron and other inference devices.
    pub accelerators: Vec<Device>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    pub name: Str,
    pub manufacturer: Str,
    pub count: i64,
    /// Of one device.
    pub memory_mib: i64,
}

impl InstanceType {
    /// As `kubernetes.io/arch` spells it.
    pub fn arch(&self) -> &'static str {
        if self.architectures.first().is_some_and(|first| first == "arm64") { "arm64" } else { "amd64" }
    }

    pub fn gpu_count(&self) -> i64 {
        self.gpus.iter().map(|gpu| gpu.count).sum()
    }
}
