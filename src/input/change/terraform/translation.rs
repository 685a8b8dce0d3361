//! A resource's attributes as AWS would describe the thing once it exists.

use serde_json::{Value, json};

use crate::model::Kind;

/// The plan holds one version of a template.
const VERSION: i64 = 1;

fn each(list: &Value, describe: impl Fn(&Value) -> Value) -> Vec<Value> {
    list.as_array().into_iter().flatten().map(describe).collect()
}

/// Without the entries that are known only after apply.
fn known(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// `template` is the id of its launch template.
pub fn group(kind: Kind, name: &str, it: &Value, template: Option<String>) -> Value {
    match kind {
        Kind::NodeGroup => node_group(name, it, template),
        Kind::AutoScalingGroup => auto_scaling_group(name, it, template),
        _ => json!({
            "fargateProfileName": name, "clusterName": it["cluster_name"], "subnets": known(&it["subnet_ids"]),
            "selectors": each(&it["selector"], |it| json!({"namespace": it["namespace"], "labels": it["labels"]})),
        }),
    }
}

fn node_group(name: &str, it: &Value, template: Option<String>) -> Value {
    let size = &it["scaling_config"][0];
    json!({
        "nodegroupName": name, "clusterName": it["cluster_name"], "status": "ACTIVE",
        "capacityType": it["capacity_type"], "amiType": it["ami_type"], "diskSize": it["disk_size"].as_i64().filter(|size| *size > 0),
        "scalingConfig": {"minSize": size["min_size"], "maxSize": size["max_size"], "desiredSize": size["desired_size"]},
        "instanceTypes": known(&it["instance_types"]), "subnets": known(&it["subnet_ids"]), "labels": it["labels"],
        "taints": each(&it["taint"], |it| json!({"key": it["key"], "value": it["value"], "effect": it["effect"]})),
        "launchTemplate": template.map(|id| json!({"id": id, "version": VERSION.to_string()})),
    })
}

fn auto_scaling_group(name: &str, it: &Value, template: Option<String>) -> Value {
    let template = template.map(|id| json!({"LaunchTemplateId": id, "Version": VERSION.to_string()}));
    let policy = it["mixed_instances_policy"].get(0).map(|policy| {
        let choice = |it: &Value| {
            json!({
                "InstanceType": it["instance_type"], "WeightedCapacity": it["weighted_capacity"].as_str().filter(|it| !it.is_empty()),
                "InstanceRequirements": it["instance_requirements"].get(0).map(requirements),
            })
        };
        let distribution = &policy["instances_distribution"][0];
        json!({
            "LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": each(&policy["launch_template"][0]["override"], choice)},
            "InstancesDistribution": {
                "OnDemandBaseCapacity": distribution["on_demand_base_capacity"],
                "OnDemandPercentageAboveBaseCapacity": distribution["on_demand_percentage_above_base_capacity"],
            },
        })
    });
    json!({
        "AutoScalingGroupName": name, "MinSize": it["min_size"], "MaxSize": it["max_size"],
        "DesiredCapacity": it["desired_capacity"].as_i64().or(it["min_size"].as_i64()),
        "AvailabilityZones": known(&it["availability_zones"]), "VPCZoneIdentifier": known(&it["vpc_zone_identifier"]).join(","),
        "LaunchConfigurationName": it["launch_configuration"],
        "LaunchTemplate": template.as_ref().filter(|_| policy.is_none()), "MixedInstancesPolicy": policy,
        "SuspendedProcesses": each(&it["suspended_processes"], |it| json!({"ProcessName": it})),
        "Tags": each(&it["tag"], |it| json!({"Key": it["key"], "Value": it["value"]})),
    })
}

pub fn template(id: &str, it: &Value) -> Value {
    let disk =
        |it: &Value| json!({"DeviceName": it["device_name"], "Ebs": {"VolumeSize": it["ebs"][0]["volume_size"]}});
    json!({
        "LaunchTemplateId": id, "VersionNumber": VERSION,
        "LaunchTemplateData": {
            "InstanceType": it["instance_type"], "UserData": it["user_data"],
            "InstanceRequirements": it["instance_requirements"].get(0).map(requirements),
            "InstanceMarketOptions": {"MarketType": it["instance_market_options"][0]["market_type"]},
            "BlockDeviceMappings": each(&it["block_device_mappings"], disk),
        },
    })
}

fn requirements(it: &Value) -> Value {
    // The provider writes 0 for no upper bound.
    let range =
        |name: &str| json!({"Min": it[name][0]["min"], "Max": it[name][0]["max"].as_i64().filter(|max| *max > 0)});
    json!({
        "VCpuCount": range("vcpu_count"), "MemoryMiB": range("memory_mib"), "AcceleratorCount": range("accelerator_count"),
        "AcceleratorManufacturers": it["accelerator_manufacturers"], "AcceleratorTypes": it["accelerator_types"],
        "CpuManufacturers": it["cpu_manufacturers"],
        "AllowedInstanceTypes": it["allowed_instance_types"], "ExcludedInstanceTypes": it["excluded_instance_types"],
    })
}
