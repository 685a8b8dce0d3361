//! The SDK's types as the AWS CLI prints them, as far as `input`'s allow-lists keep them. The SDK has no serde support.

use std::collections::HashMap;

use aws_sdk_autoscaling::types as auto_scaling;
use aws_sdk_ec2::{primitives::DateTime, types as ec2};
use aws_sdk_eks::types as eks;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::model::Kind;

pub(super) trait Json {
    /// Null for a field that is absent.
    fn json(&self) -> Value;
}

/// What a call describes.
pub(super) trait Output: Json {
    const KIND: Kind;

    /// The whole output of a command that found only this.
    fn as_cli_prints_it(&self) -> Value;
}

impl<T: Json> Json for Option<T> {
    fn json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::json)
    }
}

impl<T: Json> Json for Vec<T> {
    fn json(&self) -> Value {
        self.iter().map(T::json).collect()
    }
}

impl Json for HashMap<String, String> {
    fn json(&self) -> Value {
        json!(self)
    }
}

impl Json for DateTime {
    fn json(&self) -> Value {
        json!(Timestamp::new(self.secs(), self.subsec_nanos().cast_signed()).ok())
    }
}

macro_rules! scalars {
    (|$it:ident| $value:expr; $($type:ty),+ $(,)?) => {
        $(impl Json for $type {
            fn json(&self) -> Value {
                let $it = self;
                json!($value)
            }
        })+
    };
}

/// The CLI's name for a field is its name here in Pascal case, or for EKS in camel case, unless it is stated.
macro_rules! shapes {
    ($capital:literal; $($($type:ty),+ { $($field:ident $(= $name:literal)?),+ $(,)? })+) => {
        $(shapes!(@each $capital; [$($type),+] { $($field $(= $name)?),+ });)+
    };
    (@each $capital:literal; [$($type:ty),+] $fields:tt) => { $(shapes!(@one $capital; $type $fields);)+ };
    (@one $capital:literal; $type:ty { $($field:ident $(= $name:literal)?),+ }) => {
        impl Json for $type {
            fn json(&self) -> Value {
                object([$((shapes!(@name $capital; $field $($name)?), self.$field.json())),+])
            }
        }
    };
    (@name $capital:literal; $field:ident) => { name(stringify!($field), $capital) };
    (@name $capital:literal; $field:ident $name:literal) => { String::from($name) };
}

macro_rules! outputs {
    ($($type:ty => $kind:ident, |$it:ident| $output:tt;)+) => {
        $(impl Output for $type {
            const KIND: Kind = Kind::$kind;

            fn as_cli_prints_it(&self) -> Value {
                let $it = self.json();
                json!($output)
            }
        })+
    };
}

fn object<const N: usize>(fields: [(String, Value); N]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
}

fn name(field: &str, capital: bool) -> String {
    let words = field.split('_').enumerate().map(|(at, word)| match word.split_at_checked(1) {
        Some((first, rest)) if capital || at > 0 => first.to_uppercase() + rest,
        _ => word.into(),
    });
    words.collect()
}

outputs! {
    auto_scaling::AutoScalingGroup => AutoScalingGroup, |it| {"AutoScalingGroups": [it]};
    auto_scaling::Activity => ScalingActivity, |it| {"Activities": [it]};
    auto_scaling::LaunchConfiguration => LaunchConfiguration, |it| {"LaunchConfigurations": [it]};
    ec2::LaunchTemplateVersion => LaunchTemplateVersion, |it| {"LaunchTemplateVersions": [it]};
    ec2::Instance => Instance, |it| {"Reservations": [{"Instances": [it]}]};
    ec2::InstanceTypeInfo => InstanceType, |it| {"InstanceTypes": [it]};
    ec2::InstanceTypeOffering => InstanceTypeOffering, |it| {"InstanceTypeOfferings": [it]};
    ec2::CapacityReservation => CapacityReservation, |it| {"CapacityReservations": [it]};
    ec2::Subnet => Subnet, |it| {"Subnets": [it]};
    eks::Cluster => EksCluster, |it| {"cluster": it};
    eks::Nodegroup => NodeGroup, |it| {"nodegroup": it};
    eks::FargateProfile => FargateProfile, |it| {"fargateProfile": it};
}

scalars!(|it| it; String, bool, i32, i64, f64);
scalars!(|it| it.as_str();
    auto_scaling::AcceleratorManufacturer, auto_scaling::AcceleratorType, auto_scaling::BareMetal,
    auto_scaling::BurstablePerformance, auto_scaling::CpuManufacturer, auto_scaling::InstanceGeneration,
    auto_scaling::LifecycleState, auto_scaling::LocalStorage, auto_scaling::ScalingActivityStatusCode,
    ec2::AcceleratorManufacturer, ec2::AcceleratorType, ec2::ArchitectureType, ec2::BareMetal, ec2::BurstablePerformance,
    ec2::CpuManufacturer, ec2::EphemeralNvmeSupport, ec2::InstanceGeneration, ec2::InstanceLifecycleType,
    ec2::InstanceStateName, ec2::InstanceType, ec2::InstanceTypeHypervisor, ec2::LocalStorage, ec2::LocationType,
    ec2::CapacityReservationState, ec2::EbsOptimizedSupport, ec2::MarketType, ec2::UsageClassType,
    eks::AmiTypes, eks::CapacityTypes, eks::ClusterStatus, eks::FargateProfileStatus, eks::IpFamily,
    eks::NodegroupIssueCode, eks::NodegroupStatus, eks::TaintEffect,
);

shapes! { true;
    auto_scaling::AutoScalingGroup {
        auto_scaling_group_name, auto_scaling_group_arn = "AutoScalingGroupARN", min_size, max_size, desired_capacity,
        desired_capacity_type, vpc_zone_identifier = "VPCZoneIdentifier", status, launch_configuration_name,
        availability_zones, launch_template, mixed_instances_policy, instances, suspended_processes, tags,
    }
    auto_scaling::LaunchTemplateSpecification { launch_template_id, launch_template_name, version }
    auto_scaling::MixedInstancesPolicy { launch_template, instances_distribution }
    auto_scaling::LaunchTemplate { launch_template_specification, overrides }
    auto_scaling::LaunchTemplateOverrides {
        instance_type, weighted_capacity, launch_template_specification, instance_requirements,
    }
    auto_scaling::InstancesDistribution { on_demand_base_capacity, on_demand_percentage_above_base_capacity }
    auto_scaling::Instance {
        instance_id, instance_type, availability_zone, lifecycle_state, launch_configuration_name, launch_template,
    }
    auto_scaling::SuspendedProcess { process_name }
    auto_scaling::Activity { activity_id, auto_scaling_group_name, status_code, description, status_message, start_time }
    auto_scaling::LaunchConfiguration {
        launch_configuration_name, instance_type, image_id, spot_price, block_device_mappings, user_data,
    }

    auto_scaling::TagDescription, ec2::Tag { key, value }
    auto_scaling::BlockDeviceMapping, ec2::LaunchTemplateBlockDeviceMapping { device_name, ebs }
    auto_scaling::Ebs, ec2::LaunchTemplateEbsBlockDevice { volume_size }
    auto_scaling::InstanceRequirements, ec2::InstanceRequirements {
        bare_metal, burstable_performance, local_storage, v_cpu_count, memory_mib = "MemoryMiB", accelerator_count,
        accelerator_manufacturers, accelerator_types, cpu_manufacturers, instance_generations, allowed_instance_types,
        excluded_instance_types,
    }
    auto_scaling::VCpuCountRequest, auto_scaling::MemoryMiBRequest, auto_scaling::AcceleratorCountRequest,
    ec2::VCpuCountRange, ec2::MemoryMiB, ec2::AcceleratorCount { min, max }

    ec2::LaunchTemplateVersion {
        launch_template_id, launch_template_name, version_number, default_version, launch_template_data,
    }
    ec2::ResponseLaunchTemplateData {
        instance_type, image_id, instance_requirements, instance_market_options, block_device_mappings, user_data,
    }
    ec2::LaunchTemplateInstanceMarketOptions { market_type }
    ec2::Instance {
        instance_id, instance_type, instance_lifecycle, private_dns_name, subnet_id, launch_time, placement, state,
        state_reason, tags,
    }
    ec2::Placement { availability_zone }
    ec2::InstanceState { name }
    ec2::StateReason { code }
    ec2::InstanceTypeInfo {
        instance_type, hypervisor, bare_metal, burstable_performance_supported, current_generation,
        supported_usage_classes, processor_info, v_cpu_info, memory_info, instance_storage_info, ebs_info, network_info,
        gpu_info, neuron_info, inference_accelerator_info,
    }
    ec2::ProcessorInfo { manufacturer, sustained_clock_speed_in_ghz, supported_architectures }
    ec2::VCpuInfo { default_v_cpus }
    ec2::MemoryInfo, ec2::GpuDeviceMemoryInfo, ec2::NeuronDeviceMemoryInfo, ec2::InferenceDeviceMemoryInfo {
        size_in_mib = "SizeInMiB",
    }
    ec2::InstanceStorageInfo { total_size_in_gb = "TotalSizeInGB", nvme_support }
    ec2::EbsInfo { ebs_optimized_info, ebs_optimized_support }
    ec2::EbsOptimizedInfo { maximum_bandwidth_in_mbps }
    ec2::NetworkInfo {
        maximum_network_interfaces, default_network_card_index, ipv4_addresses_per_interface,
        encryption_in_transit_supported, network_cards, efa_info,
    }
    ec2::NetworkCardInfo { network_card_index, maximum_network_interfaces, baseline_bandwidth_in_gbps }
    ec2::EfaInfo { maximum_efa_interfaces }
    ec2::GpuInfo { gpus }
    ec2::NeuronInfo { neuron_devices }
    ec2::InferenceAcceleratorInfo { accelerators }
    ec2::GpuDeviceInfo, ec2::InferenceDeviceInfo { name, manufacturer, count, memory_info }
    ec2::NeuronDeviceInfo { name, count, memory_info, core_info }
    ec2::NeuronDeviceCoreInfo { count }
    ec2::CapacityReservation { capacity_reservation_id, available_instance_count, state }
    ec2::InstanceTypeOffering { instance_type, location_type, location }
    ec2::Subnet { subnet_id, availability_zone, availability_zone_id, available_ip_address_count, ipv6_native }
}

shapes! { false;
    eks::Cluster { name, arn, version, status, compute_config, kubernetes_network_config }
    eks::ComputeConfigResponse { enabled, node_pools }
    eks::KubernetesNetworkConfigResponse { ip_family }
    eks::Nodegroup {
        nodegroup_name, cluster_name, nodegroup_arn, status, version, capacity_type, ami_type, disk_size, scaling_config,
        instance_types, subnets, labels, taints, tags, resources, launch_template, health,
    }
    eks::NodegroupScalingConfig { min_size, max_size, desired_size }
    eks::Taint { key, value, effect }
    eks::NodegroupResources { auto_scaling_groups }
    eks::AutoScalingGroup { name }
    eks::LaunchTemplateSpecification { id, name, version }
    eks::NodegroupHealth { issues }
    eks::Issue { code, message }
    eks::FargateProfile { fargate_profile_name, cluster_name, status, created_at, selectors, subnets }
    eks::FargateProfileSelector { namespace, labels }
}
