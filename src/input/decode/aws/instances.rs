//! EC2's instances, instance types and subnets.

use std::sync::Arc;

use serde::Deserialize;

use super::tags::{Tag, tags};
use crate::{
    aws::Instance,
    input::{
        decode::{
            insert::{Decoded, Decoder, in_inventory, insert},
            metadata::Time,
            parse::parse,
            shapes::Shapes,
        },
        object::Object,
    },
    model::{Device, InstanceType, Kind, Labels, Str, Subnet},
};

pub(in crate::input::decode) const KINDS: &[(Kind, Decoder)] = &[
    (Kind::Instance, instance),
    (Kind::InstanceType, instance_type),
    (Kind::InstanceTypeOffering, offering),
    (Kind::Subnet, subnet),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct DescribedInstance {
    instance_type: Str,
    instance_lifecycle: Str,
    private_dns_name: Str,
    launch_time: Time,
    placement: Placement,
    state: State,
    state_reason: Labels,
    tags: Vec<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Placement {
    availability_zone: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct State {
    name: Str,
}

fn instance(object: &Object, _: &mut Shapes) -> Decoded {
    let (id, stated) = (Str::new(&object.name), parse::<DescribedInstance>(&object.json)?);
    let instance = Instance {
        instance_type: stated.instance_type,
        zone: stated.placement.availability_zone,
        lifecycle: stated.instance_lifecycle,
        state: stated.state.name,
        failure: stated.state_reason.get("Code").cloned().unwrap_or_default(),
        launched: stated.launch_time.0,
        private_dns_name: stated.private_dns_name,
        auto_scaling_group: tags(stated.tags).remove("aws:autoscaling:groupName").unwrap_or_default(),
    };
    in_inventory(|aws| {
        Arc::make_mut(&mut aws.instances).insert(id, instance);
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct TypeInfo {
    hypervisor: Str,
    supported_usage_classes: Vec<Str>,
    processor_info: Processor,
    v_cpu_info: Cpus,
    memory_info: Memory,
    instance_storage_info: Storage,
    ebs_info: EbsInfo,
    network_info: Network,
    gpu_info: Devices,
    neuron_info: Devices,
    inference_accelerator_info: Devices,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Processor {
    manufacturer: Str,
    sustained_clock_speed_in_ghz: Option<f64>,
    supported_architectures: Vec<Str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Cpus {
    default_v_cpus: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Memory {
    size_in_mi_b: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Storage {
    total_size_in_g_b: Option<i32>,
    nvme_support: Str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct EbsInfo {
    ebs_optimized_info: Bandwidth,
    ebs_optimized_support: Option<Str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Bandwidth {
    maximum_bandwidth_in_mbps: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Network {
    maximum_network_interfaces: i32,
    default_network_card_index: i32,
    ipv4_addresses_per_interface: i32,
    encryption_in_transit_supported: bool,
    network_cards: Vec<Card>,
    efa_info: Efa,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Efa {
    maximum_efa_interfaces: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Card {
    network_card_index: i32,
    maximum_network_interfaces: Option<i32>,
    baseline_bandwidth_in_gbps: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Devices {
    #[serde(rename = "Gpus", alias = "NeuronDevices", alias = "Accelerators")]
    all: Vec<DeviceInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct DeviceInfo {
    name: Str,
    manufacturer: Option<Str>,
    count: i32,
    memory_info: Memory,
    core_info: Cores,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Cores {
    count: Option<i32>,
}

impl From<DeviceInfo> for Device {
    fn from(stated: DeviceInfo) -> Self {
        Self {
            name: stated.name,
            // Neuron devices name no maker.
            manufacturer: stated.manufacturer.unwrap_or("AWS".into()),
            count: stated.count.into(),
            memory_mib: stated.memory_info.size_in_mi_b.into(),
        }
    }
}

fn instance_type(object: &Object, _: &mut Shapes) -> Decoded {
    let stated: TypeInfo = parse(&object.json)?;
    let (network, storage) = (stated.network_info, stated.instance_storage_info);
    let card = network.network_cards.iter().find(|card| card.network_card_index == network.default_network_card_index);
    let interfaces =
        card.and_then(|card| card.maximum_network_interfaces).unwrap_or(network.maximum_network_interfaces);
    let gbps = network.network_cards.iter().filter_map(|card| card.baseline_bandwidth_in_gbps).reduce(|a, b| a + b);
    let thousands = |figure: f64| (figure * 1000.0).round() as i64;
    let neuron_devices = stated.neuron_info.all.iter().map(|device| i64::from(device.count)).sum();
    let cores = |device: &DeviceInfo| Some(i64::from(device.count) * i64::from(device.core_info.count?));
    let neuron_cores = stated.neuron_info.all.first().map_or(Some(0), cores);
    let is_ebs_optimized = stated.ebs_info.ebs_optimized_support.is_none_or(|support| support == "default");
    // Inferentia is listed under both names.
    let neuron = Some(stated.neuron_info.all).filter(|all| !all.is_empty());
    let instance_type = InstanceType {
        name: Str::new(&object.name),
        architectures: stated.processor_info.supported_architectures,
        vcpus: stated.v_cpu_info.default_v_cpus.into(),
        memory_mib: stated.memory_info.size_in_mi_b.into(),
        network_interfaces: interfaces.into(),
        addresses_per_interface: network.ipv4_addresses_per_interface.into(),
        usage_classes: stated.supported_usage_classes,
        hypervisor: stated.hypervisor,
        cpu_manufacturer: stated.processor_info.manufacturer,
        cpu_mhz: stated.processor_info.sustained_clock_speed_in_ghz.map(thousands),
        encryption_in_transit: network.encryption_in_transit_supported,
        local_nvme_gb: storage.total_size_in_g_b.filter(|_| storage.nvme_support != "unsupported").map(i64::from),
        ebs_mbps: stated.ebs_info.ebs_optimized_info.maximum_bandwidth_in_mbps.filter(|_| is_ebs_optimized),
        instance_store_gb: storage.total_size_in_g_b.map(i64::from),
        efa_interfaces: network.efa_info.maximum_efa_interfaces.into(),
        neuron_devices,
        neuron_cores,
        network_mbps: gbps.map(thousands),
        gpus: stated.gpu_info.all.into_iter().map(Into::into).collect(),
        accelerators: neuron.unwrap_or(stated.inference_accelerator_info.all).into_iter().map(Into::into).collect(),
    };
    in_inventory(|aws| insert(&mut aws.cloud.instance_types, instance_type.name.clone(), instance_type))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Offering {
    instance_type: Str,
    location: Str,
}

fn offering(object: &Object, _: &mut Shapes) -> Decoded {
    let Offering { instance_type, location } = parse(&object.json)?;
    in_inventory(|aws| Arc::make_mut(&mut aws.cloud.zones_by_type).entry(instance_type).or_default().extend([location]))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct SubnetInfo {
    availability_zone: Str,
    availability_zone_id: Str,
    available_ip_address_count: Option<i64>,
    ipv6_native: bool,
}

fn subnet(object: &Object, _: &mut Shapes) -> Decoded {
    let (id, stated) = (Str::new(&object.name), parse::<SubnetInfo>(&object.json)?);
    let free_addresses = stated.available_ip_address_count.filter(|_| !stated.ipv6_native);
    let subnet = Subnet { zone: stated.availability_zone, zone_id: stated.availability_zone_id, free_addresses };
    in_inventory(|aws| {
        aws.cloud.subnets.insert(id, subnet);
    })
}
