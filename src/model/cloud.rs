//! What the cloud offers to every group alike: instance types, where they are sold, and addresses.

use super::{primitives::Str, vcpu_quota::VcpuQuota};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// Stands for a tag's value, or a part of a message, that is not kept because it may be a secret.
pub const WITHHELD: &str = "(withheld)";
/// The same, for a tag's value that names Terraform.
pub const WITHHELD_TERRAFORM: &str = "(withheld, names Terraform)";

pub fn is_withheld(value: &str) -> bool {
    matches!(value, WITHHELD | WITHHELD_TERRAFORM)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cloud {
    /// By name.
    pub instance_types: Arc<BTreeMap<Str, Arc<InstanceType>>>,
    /// The zones in which each instance type is sold. Empty if that was not collected.
    pub zones_by_type: Arc<BTreeMap<Str, BTreeSet<Str>>>,
    /// By instance type.
    pub prices: Arc<BTreeMap<Str, Prices>>,
    /// How many more instances each capacity reservation has room for, by id.
    pub free_by_reservation: BTreeMap<Str, usize>,
    /// By code.
    pub vcpu_quotas: BTreeMap<Str, VcpuQuota>,
    /// Its pods take no IPv4 address.
    pub has_ipv6_pods: bool,
    /// By id.
    pub subnets: BTreeMap<Str, Subnet>,
    /// If Auto Mode is on, the built-in pools that are known to be.
    pub auto_mode: Option<Vec<Str>>,
    /// Nothing launches in these. Only a change sets them.
    pub lost_zones: BTreeSet<Str>,
    /// No spot instance launches. Only a change sets it.
    pub spot_is_lost: bool,
}

impl Cloud {
    /// False for a subnet of which that is not known.
    pub fn is_subnet_full(&self, id: &str) -> bool {
        self.subnets.get(id).is_some_and(|subnet| subnet.free_addresses == Some(0))
    }

    /// False for a subnet whose zone is not known.
    pub fn is_subnet_lost(&self, id: &str) -> bool {
        self.subnets.get(id).is_some_and(|subnet| self.lost_zones.contains(&subnet.zone))
    }
}

/// For an hour of one instance type with Linux.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prices {
    pub on_demand: Option<f64>,
    /// When AWS published the on-demand price.
    pub published: Option<jiff::Timestamp>,
    /// Otherwise they are in dollars.
    pub is_in_yuan: bool,
    pub spot_by_zone: BTreeMap<Str, f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subnet {
    pub zone: Str,
    pub zone_id: Str,
    /// `None` for an IPv6-only subnet, or if it was not stated.
    pub free_addresses: Option<i64>,
}

/// `us-west-2-lax-1a` is in `us-west-2`: the region ends with the first run of digits.
pub fn region_of(zone: &str) -> &str {
    let number = zone.find(|letter: char| letter.is_ascii_digit()).unwrap_or(zone.len());
    let digits = zone[number..].bytes().take_while(u8::is_ascii_digit).count();
    &zone[..number + digits]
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
    /// NVMe or not.
    pub instance_store_gb: Option<i64>,
    /// If it is EBS-optimised by default.
    pub ebs_mbps: Option<i64>,
    pub network_mbps: Option<i64>,
    pub efa_interfaces: i64,
    pub gpus: Vec<Device>,
    /// Neuron and other inference devices.
    pub accelerators: Vec<Device>,
    pub neuron_devices: i64,
    /// `None` if it has Neuron devices whose cores are not stated.
    pub neuron_cores: Option<i64>,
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

    /// `g4dn` and `xlarge`, for `g4dn.xlarge`.
    pub fn family_and_size(&self) -> (&str, &str) {
        self.name.split_once('.').unwrap_or((&self.name, ""))
    }

    /// How many a device plugin would advertise under this name.
    pub fn devices_for(&self, resource: &str) -> i64 {
        match resource {
            "aws.amazon.com/neuroncore" => self.neuron_cores.unwrap_or(self.neuron_devices),
            "vpc.amazonaws.com/efa" => self.efa_interfaces,
            _ if resource.starts_with("aws.amazon.com/neuron") => self.neuron_devices,
            _ if resource.starts_with("nvidia.com/") => self.gpu_count(),
            _ => 0,
        }
    }

    pub fn gpu_count(&self) -> i64 {
        self.gpus.iter().map(|gpu| gpu.count).sum()
    }
}
