//! Karpenter and Cluster Autoscaler, with as many instance types as a large region has.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::objects::{App, ZONES, ready};
use crate::cluster::text::with;

const REAL_TYPES: &str = include_str!("../../../tests/fixtures/karpenter/instance-types.json");
/// Each real type is also sold in families that have one more letter.
const VARIANTS: [&str; 8] = ["", "j", "k", "o", "r", "u", "w", "y"];

pub fn instance_types() -> Value {
    let real: Value = serde_json::from_str(REAL_TYPES).unwrap_or_default();
    let variants = |instance: &Value| {
        let name = instance["InstanceType"].as_str().unwrap_or_default();
        VARIANTS.map(|it| with(instance.clone(), json!({"InstanceType": name.replacen('.', &format!("{it}."), 1)})))
    };
    json!({"InstanceTypes": Vec::from_iter(real["InstanceTypes"].as_array().into_iter().flatten().flat_map(variants))})
}

/// Every type in every zone.
pub fn offerings(types: &Value) -> Value {
    let names = types["InstanceTypes"].as_array().into_iter().flatten().map(|it| &it["InstanceType"]);
    let sold =
        |name| ZONES.map(|it| json!({"InstanceType": name, "LocationType": "availability-zone", "Location": it}));
    json!({"InstanceTypeOfferings": Vec::from_iter(names.flat_map(sold))})
}

/// On demand and on spot. They rise with the size, and no two types cost the same.
pub fn prices(types: &Value) -> [Value; 2] {
    let (mut on_demand, mut spot) = (Vec::new(), Vec::new());
    for (number, instance) in (0..).zip(types["InstanceTypes"].as_array().into_iter().flatten()) {
        let cores = instance["VCpuInfo"]["DefaultVCpus"].as_f64().unwrap_or(1.0);
        let (name, price) = (&instance["InstanceType"], cores * 0.05 + f64::from(number) * 1e-5);
        let terms =
            json!({"OnDemand": {"A": {"priceDimensions": {"B": {"pricePerUnit": {"USD": price.to_string()}}}}}});
        on_demand.push(json!({"product": {"attributes": {"instanceType": name}}, "terms": terms}).to_string());
        spot.extend(ZONES.map(|zone| {
            json!({"InstanceType": name, "AvailabilityZone": zone, "SpotPrice": (price / 2.0).to_string(),
                "Timestamp": "2026-01-01T00:00:00Z"})
        }));
    }
    [json!({"PriceList": on_demand}), json!({"SpotPriceHistory": spot})]
}

fn program(name: &str, container: Value) -> App {
    let spec = json!({"containers": [with(container, json!({"name": name}))]});
    App { name: name.into(), namespace: "kube-system".into(), spec }
}

pub fn controller(version: &str) -> App {
    program("karpenter", json!({"image": format!("example.com/karpenter/controller:{version}")}))
}

/// With their node class.
pub fn pools(count: usize, are_tainted: bool) -> Vec<Value> {
    let among = |key: &str, values: &[&str]| json!({"key": key, "operator": "In", "values": values});
    let subnets =
        ZONES.map(|zone| json!({"id": format!("subnet-{zone}"), "zone": zone, "zoneID": format!("id-{zone}")}));
    let images = ["amd64", "arm64"].map(|it| json!({"id": it, "requirements": [among("kubernetes.io/arch", &[it])]}));
    let class = json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"},
        "spec": {"amiSelectorTerms": [{"alias": "al2023@latest"}]},
        "status": {"subnets": subnets, "amis": images, "conditions": ready()}});
    let pool = |number| {
        let name = format!("pool-{number}");
        let taints = Vec::from_iter(are_tainted.then(|| json!({"key": "pool", "value": name, "effect": "NoSchedule"})));
        let spec = json!({"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
            "taints": taints, "requirements": [among("karpenter.sh/capacity-type", &["on-demand", "spot"])]});
        json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name},
            "spec": {"template": {"metadata": {"labels": {"pool": name}}, "spec": spec}}, "status": {"conditions": ready()}})
    };
    (0..count).map(pool).chain([class]).collect()
}

pub fn karpenter(pool_count: usize, are_tainted: bool) -> Vec<Value> {
    [controller("1.15.3").running_on([Some(0)]), pools(pool_count, are_tainted), vec![instance_types()]].concat()
}

/// Empty ASGs whose label no tag tells of, each with a pod that waits for it.
pub fn untagged_groups(count: usize) -> Vec<Value> {
    let flag = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled";
    let container =
        json!({"image": "example.com/cluster-autoscaler:v1.34.1", "command": ["./cluster-autoscaler", flag]});
    let tags = ["kubernetes.io/cluster/shape", "k8s.io/cluster-autoscaler/enabled"];
    let tags = tags.map(|key| json!({"Key": key, "Value": "owned"}));
    let group = |number| {
        let name = format!("lane-{number}");
        let script = format!("#!/bin/sh\n/etc/eks/bootstrap.sh shape --kubelet-extra-args '--node-labels=lane={name}'");
        let data = json!({"InstanceType": "m5.2xlarge", "UserData": BASE64_STANDARD.encode(script)});
        let template = json!({"LaunchTemplateId": name, "LaunchTemplateName": name, "VersionNumber": 1,
            "DefaultVersion": true, "LaunchTemplateData": data});
        let group = json!({"AutoScalingGroupName": name, "MinSize": 0, "MaxSize": 100, "DesiredCapacity": 0,
            "LaunchTemplate": {"LaunchTemplateId": name, "Version": "1"}, "AvailabilityZones": [ZONES[0]], "Tags": tags});
        let app = App::new("waiting", number, "2", 256).with(json!({"nodeSelector": {"lane": name}}));
        let of_aws = [json!({"LaunchTemplateVersions": [template]}), json!({"AutoScalingGroups": [group]})];
        app.running_on([None]).into_iter().chain(of_aws)
    };
    let autoscaler = program("cluster-autoscaler", container).running_on([Some(0)]);
    (0..count).flat_map(group).chain(autoscaler).chain([instance_types()]).collect()
}
