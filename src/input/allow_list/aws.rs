//! What is kept of the AWS CLI's output. A field that is added here also needs its place in `collect::aws::json`.

use serde_json::Value;

use super::{
    common::{SCALARS, is_one_of, remove, sort_by},
    tags::{DISCOVERY_TAGS, withhold_tags},
    text::{MESSAGE, TEXT, TIME},
};
use crate::{
    input::{
        trim::{
            Keep::{self, Entries, List, Refined, Scalar},
            fields,
        },
        user_data,
    },
    model::{Affects, Kind, VcpuQuota},
};

pub(super) const KINDS: &[(Kind, &Keep)] = &[
    (Kind::EksCluster, &EKS_CLUSTER),
    (Kind::AutoScalingGroup, &AUTO_SCALING_GROUP),
    (Kind::ScalingActivity, &ACTIVITY),
    (Kind::LaunchTemplateVersion, &LAUNCH_TEMPLATE_VERSION),
    (Kind::LaunchConfiguration, &LAUNCH_CONFIGURATION),
    (Kind::Instance, &INSTANCE),
    (Kind::InstanceType, &INSTANCE_TYPE),
    (Kind::InstanceTypeOffering, &OFFERING),
    (Kind::OnDemandPrice, &Keep::Since(2, Affects::NoVerdict, &ON_DEMAND_PRICE)),
    (Kind::SpotPrice, &Keep::Since(2, Affects::NoVerdict, &SPOT_PRICE)),
    (Kind::ServiceQuota, &Keep::Since(2, Affects::NoVerdict, &SERVICE_QUOTA)),
    (Kind::CapacityReservation, &Keep::Since(2, Affects::NoVerdict, &CAPACITY_RESERVATION)),
    (Kind::Subnet, &SUBNET),
    (Kind::NodeGroup, &NODE_GROUP),
    (Kind::FargateProfile, &FARGATE_PROFILE),
];

const INSTANCE_TAGS: &[&str] = &[
    "aws:autoscaling:groupName",
    "aws:ec2launchtemplate:id",
    "aws:ec2launchtemplate:version",
    "aws:eks:cluster-name",
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "eks:nodegroup-name",
    "karpenter.sh/nodeclaim",
    "karpenter.sh/nodepool",
];

const TAG: Keep = fields! { "Key": TEXT, "Value": TEXT };
const TEMPLATE_REF: Keep = fields! { "LaunchTemplateId", "LaunchTemplateName": TEXT, "Version": TEXT };
const RANGE: Keep = fields! { "Min", "Max" };
const DISKS: Keep = List(&fields! { "DeviceName", "Ebs": fields! { "VolumeSize" } });
const USER_DATA: Keep = Refined(&Scalar, user_data::replace);

const TYPE_REQUIREMENTS: Keep = fields! {
    "BareMetal", "BurstablePerformance", "LocalStorage",
    "VCpuCount": RANGE,
    "MemoryMiB": RANGE,
    "AcceleratorCount": RANGE,
    "AcceleratorManufacturers": SCALARS,
    "AcceleratorTypes": SCALARS,
    "CpuManufacturers": SCALARS,
    "InstanceGenerations": SCALARS,
    "AllowedInstanceTypes": SCALARS,
    "ExcludedInstanceTypes": SCALARS,
};

const EKS_CLUSTER: Keep = Refined(
    &fields! {
        "name": TEXT, "arn", "version": TEXT, "status",
        "computeConfig": fields! { "enabled", "nodePools": SCALARS },
        "kubernetesNetworkConfig": fields! { "ipFamily" },
    },
    |cluster| cluster["arn"].as_str().is_some_and(|arn| arn.split(':').nth(2) == Some("eks")),
);

const AUTO_SCALING_GROUP: Keep = Refined(&GROUP_FIELDS, withhold_tags);

const GROUP_FIELDS: Keep = fields! {
    "AutoScalingGroupName": TEXT, "AutoScalingGroupARN", "MinSize", "MaxSize", "DesiredCapacity", "DesiredCapacityType",
    "VPCZoneIdentifier", "Status", "LaunchConfigurationName": TEXT,
    "AvailabilityZones": SCALARS,
    "LaunchTemplate": TEMPLATE_REF,
    "MixedInstancesPolicy": fields! {
        "LaunchTemplate": fields! {
            "LaunchTemplateSpecification": TEMPLATE_REF,
            "Overrides": List(&fields! {
                "InstanceType", "WeightedCapacity": TEXT,
                "LaunchTemplateSpecification": TEMPLATE_REF,
                "InstanceRequirements": TYPE_REQUIREMENTS,
            }),
        },
        "InstancesDistribution": fields! { "OnDemandBaseCapacity", "OnDemandPercentageAboveBaseCapacity" },
    },
    "Instances": Refined(
        &List(&fields! {
            "InstanceId", "InstanceType", "AvailabilityZone", "LifecycleState", "LaunchConfigurationName": TEXT,
            "LaunchTemplate": TEMPLATE_REF,
        }),
        |members| sort_by(members, "InstanceId"),
    ),
    "SuspendedProcesses": Refined(&List(&fields! { "ProcessName" }), |processes| sort_by(processes, "ProcessName")),
    "Tags": Refined(&List(&TAG), |tags| sort_by(tags, "Key")),
    "podberth.io/discoveryTags": DISCOVERY_TAGS,
};

const ACTIVITY: Keep = Refined(
    &fields! {
        "ActivityId", "AutoScalingGroupName": TEXT, "StatusCode", "Description", "StatusMessage": MESSAGE,
        "StartTime": TIME,
    },
    |activity| {
        let removes = activity["Description"].as_str().is_some_and(|text| text.starts_with("Terminating"));
        remove(activity, "Description");
        activity["StatusCode"] == "Failed" && !removes
    },
);

const LAUNCH_TEMPLATE_VERSION: Keep = fields! {
    "LaunchTemplateId", "LaunchTemplateName": TEXT, "VersionNumber", "DefaultVersion",
    "LaunchTemplateData": fields! {
        "InstanceType", "ImageId",
        "InstanceRequirements": TYPE_REQUIREMENTS,
        "InstanceMarketOptions": fields! { "MarketType" },
        "BlockDeviceMappings": DISKS,
        "UserData": USER_DATA,
    },
};

const LAUNCH_CONFIGURATION: Keep = fields! {
    "LaunchConfigurationName": TEXT, "InstanceType", "ImageId", "SpotPrice": TEXT,
    "BlockDeviceMappings": DISKS,
    "UserData": USER_DATA,
};

const INSTANCE: Keep = fields! {
    "InstanceId", "InstanceType", "InstanceLifecycle", "PrivateDnsName", "SubnetId", "LaunchTime": TIME,
    "Placement": fields! { "AvailabilityZone" },
    "State": fields! { "Name" },
    "StateReason": Keep::Since(2, Affects::NoVerdict, &Refined(&fields! { "Code" }, |it| is_one_of(&it["Code"], &FAILED_STARTS))),
    "Tags": Refined(&List(&Refined(&TAG, is_instance_tag)), |tags| sort_by(tags, "Key")),
};

/// Why EC2 ends an instance that it has just launched.
const FAILED_STARTS: [&str; 5] = [
    "Client.InvalidKMSKey.InvalidState",
    "Client.InternalError",
    "Client.VolumeLimitExceeded",
    "Client.InvalidSnapshot.NotFound",
    "Server.InsufficientInstanceCapacity",
];

fn is_instance_tag(tag: &mut Value) -> bool {
    tag["Key"].as_str().is_some_and(|key| INSTANCE_TAGS.contains(&key) || key.starts_with("kubernetes.io/cluster/"))
}

const DEVICES: Keep = List(&fields! { "Name": TEXT, "Manufacturer", "Count", "MemoryInfo": fields! { "SizeInMiB" } });

const NEURON_DEVICES: Keep = List(&fields! {
    "Name": TEXT, "Manufacturer", "Count",
    "MemoryInfo": fields! { "SizeInMiB" },
    "CoreInfo": Keep::Since(2, Affects::NoVerdict, &fields! { "Count" }),
});

/// `get-instance-types-from-instance-requirements` gives a list of the same name, with names alone.
const INSTANCE_TYPE: Keep = Refined(
    &fields! {
        "InstanceType", "Hypervisor", "BareMetal", "BurstablePerformanceSupported", "CurrentGeneration",
        "SupportedUsageClasses": SCALARS,
        "ProcessorInfo": fields! { "Manufacturer", "SustainedClockSpeedInGhz", "SupportedArchitectures": SCALARS },
        "VCpuInfo": fields! { "DefaultVCpus" },
        "MemoryInfo": fields! { "SizeInMiB" },
        "InstanceStorageInfo": fields! { "TotalSizeInGB", "NvmeSupport" },
        "EbsInfo": fields! {
            "EbsOptimizedInfo": fields! { "MaximumBandwidthInMbps" },
            "EbsOptimizedSupport": Keep::Since(2, Affects::NoVerdict, &Scalar),
        },
        "NetworkInfo": fields! {
            "MaximumNetworkInterfaces", "DefaultNetworkCardIndex", "Ipv4AddressesPerInterface",
            "EncryptionInTransitSupported",
            "NetworkCards": List(&fields! { "NetworkCardIndex", "MaximumNetworkInterfaces", "BaselineBandwidthInGbps" }),
            "EfaInfo": fields! { "MaximumEfaInterfaces" },
        },
        "GpuInfo": fields! { "Gpus": DEVICES },
        "NeuronInfo": fields! { "NeuronDevices": NEURON_DEVICES },
        "InferenceAcceleratorInfo": fields! { "Accelerators": DEVICES },
    },
    |instance_type| !instance_type["VCpuInfo"].is_null(),
);

/// Only the product that Karpenter goes by: Linux with no other software, on hardware that is not reserved.
const ON_DEMAND_PRICE: Keep = Refined(
    &fields! {
        "publicationDate": TIME,
        "product": fields! {
            "attributes": fields! { "instanceType", "operatingSystem", "preInstalledSw", "capacitystatus", "tenancy" },
        },
        "terms": fields! {
            "OnDemand": Keep::Entries(&fields! {
                "priceDimensions": Keep::Entries(&fields! { "pricePerUnit": fields! { "USD": TEXT, "CNY": TEXT } }),
            }),
        },
    },
    |price| {
        let product = &price["product"]["attributes"];
        let is = |name: &str, wanted: &str| product[name].as_str().is_none_or(|stated| stated == wanted);
        let is_metal = product["instanceType"].as_str().is_some_and(|name| name.contains("metal"));
        product["instanceType"].is_string()
            && is("operatingSystem", "Linux")
            && is("preInstalledSw", "NA")
            && is("capacitystatus", "Used")
            && (is("tenancy", "Shared") || is_metal && is("tenancy", "Dedicated"))
    },
);

const SPOT_PRICE: Keep =
    Refined(&fields! { "InstanceType", "AvailabilityZone", "ProductDescription", "SpotPrice": TEXT }, |price| {
        price["ProductDescription"].as_str().is_none_or(|product| product.starts_with("Linux/UNIX"))
    });

/// `OtherVCpus` is the collector's own: those of the running instances that it did not keep.
const SERVICE_QUOTA: Keep = Refined(&fields! { "QuotaCode", "Value", "OtherVCpus" }, |quota| {
    quota["QuotaCode"].as_str().and_then(VcpuQuota::describe).is_some()
});

const CAPACITY_RESERVATION: Keep = fields! { "CapacityReservationId", "AvailableInstanceCount", "State" };

const OFFERING: Keep =
    Refined(&fields! { "InstanceType", "LocationType", "Location" }, |it| it["LocationType"] == "availability-zone");

const SUBNET: Keep =
    fields! { "SubnetId", "AvailabilityZone", "AvailabilityZoneId", "AvailableIpAddressCount", "Ipv6Native" };

const NODE_GROUP: Keep = Refined(
    &fields! {
        "nodegroupName": TEXT, "clusterName": TEXT, "nodegroupArn", "status", "version": TEXT, "capacityType",
        "amiType", "diskSize",
        "scalingConfig": fields! { "minSize", "maxSize", "desiredSize" },
        "instanceTypes": SCALARS,
        "subnets": SCALARS,
        "labels": Entries(&TEXT),
        "taints": List(&fields! { "key": TEXT, "value": TEXT, "effect" }),
        "tags": Entries(&TEXT),
        "resources": fields! { "autoScalingGroups": List(&fields! { "name": TEXT }) },
        "launchTemplate": fields! { "id", "name": TEXT, "version": TEXT },
        "health": fields! { "issues": List(&fields! { "code", "message": MESSAGE }) },
    },
    |group| !group["nodegroupName"].is_null() && withhold_tags(group),
);

pub(super) const FARGATE_SELECTORS: Keep = List(&fields! { "namespace": TEXT, "labels": Entries(&TEXT) });

const FARGATE_PROFILE: Keep = Refined(
    &fields! {
        "fargateProfileName": TEXT, "clusterName": TEXT, "status", "createdAt": TIME,
        "selectors": FARGATE_SELECTORS,
        "subnets": SCALARS,
    },
    |profile| !profile["fargateProfileName"].is_null(),
);
