//! Dynamic resource allocation: the devices that drivers publish, and the claims that pods make on them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::{meta::Meta, primitives::Str, quantity::Quantity, selector::NodeSelector};

/// On a claim that was made from a template: the entry of its pod's `resourceClaims` that it is for.
pub const POD_CLAIM_ANNOTATION: &str = "resource.kubernetes.io/pod-claim-name";

#[derive(Clone, Debug, Default)]
pub struct Devices {
    /// By name.
    pub classes: BTreeMap<Str, DeviceClass>,
    pub slices: Vec<ResourceSlice>,
    /// By namespace and name.
    pub claims: BTreeMap<(Str, Str), ResourceClaim>,
    /// By namespace and name.
    pub templates: BTreeMap<(Str, Str), DeviceClaim>,
}

impl Devices {
    /// The name of the class that stands behind an extended resource. Of several, the newest counts.
    pub fn class_behind(&self, resource: &str) -> Option<&Str> {
        let implicit = resource.strip_prefix("deviceclass.resource.kubernetes.io/");
        let backs =
            |(name, class): &(&Str, &DeviceClass)| class.extended_resource_name == resource || implicit == Some(name);
        self.classes.iter().filter(backs).rev().max_by_key(|(_, class)| class.created).map(|(name, _)| name)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceClass {
    pub selectors: Vec<DeviceSelector>,
    pub extended_resource_name: Str,
    #[serde(skip)]
    pub created: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct DeviceSelector {
    pub cel: Cel,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Cel {
    pub expression: Str,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceSlice {
    pub driver: Str,
    pub pool: DevicePool,
    #[serde(flatten)]
    pub reach: DeviceReach,
    pub devices: Vec<PublishedDevice>,
    pub shared_counters: Vec<CounterSet>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DevicePool {
    pub name: Str,
    pub generation: i64,
}

/// The nodes that can use a slice or a device. One of the fields is set, or none if the other of the two states it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceReach {
    pub node_name: Str,
    pub node_selector: Option<NodeSelector>,
    pub all_nodes: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PublishedDevice {
    pub name: Str,
    pub attributes: BTreeMap<Str, Attribute>,
    pub capacity: BTreeMap<Str, Measure>,
    pub taints: Vec<DeviceTaint>,
    pub consumes_counters: Vec<CounterSet>,
    pub allow_multiple_allocations: bool,
    #[serde(flatten)]
    pub reach: DeviceReach,
}

/// One of the fields is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Attribute {
    pub int: Option<i64>,
    pub bool: Option<bool>,
    pub string: Option<Str>,
    pub version: Option<Str>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Measure {
    pub value: Quantity,
}

/// What the partitions of one physical device share, or what one partition takes of that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CounterSet {
    #[serde(alias = "counterSet")]
    pub name: Str,
    pub counters: BTreeMap<Str, Measure>,
}

/// A taint, or with an `operator` a toleration.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct DeviceTaint {
    pub key: Str,
    pub value: Str,
    pub effect: Str,
    pub operator: Str,
}

impl DeviceTaint {
    pub fn keeps_off(&self, tolerations: &[Self]) -> bool {
        let tolerates = |it: &Self| {
            (it.effect.is_empty() || it.effect == self.effect)
                && (it.key.is_empty() || it.key == self.key)
                && (it.operator == "Exists" || it.value == self.value)
        };
        matches!(self.effect.as_str(), "NoSchedule" | "NoExecute") && !tolerations.iter().any(tolerates)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ResourceClaim {
    pub meta: Meta,
    pub wanted: DeviceClaim,
    pub allocation: Option<Allocation>,
    pub reserved_for: Vec<Consumer>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct DeviceClaim {
    pub requests: Vec<DeviceRequest>,
    pub constraints: Vec<DeviceConstraint>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceRequest {
    pub name: Str,
    pub exactly: Option<DeviceChoice>,
    pub first_available: Vec<DeviceChoice>,
}

impl DeviceRequest {
    /// In order of preference.
    pub fn choices(&self) -> impl Iterator<Item = &DeviceChoice> {
        self.exactly.iter().chain(&self.first_available)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceChoice {
    /// Only in `first_available`.
    pub name: Str,
    pub device_class_name: Str,
    pub selectors: Vec<DeviceSelector>,
    pub allocation_mode: Str,
    pub count: usize,
    pub admin_access: bool,
    pub tolerations: Vec<DeviceTaint>,
}

impl DeviceChoice {
    pub fn wants_all(&self) -> bool {
        self.allocation_mode == "All"
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceConstraint {
    /// `request` or `request/choice`. None means all.
    pub requests: Vec<Str>,
    pub match_attribute: Option<Str>,
    pub distinct_attribute: Option<Str>,
}

#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub devices: Vec<AllocatedDevice>,
    pub node_selector: Option<NodeSelector>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AllocatedDevice {
    pub driver: Str,
    pub pool: Str,
    pub device: Str,
    pub admin_access: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Consumer {
    pub resource: Str,
    pub name: Str,
}
