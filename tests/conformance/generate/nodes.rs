//! Small nodes with uneven labels, so that every rule has something to tell apart.

use serde_json::{Value, json};

use super::{Dice, EBS_DRIVER, HOSTNAME, ZONE, ZONES};
use crate::json::{Json, object};

pub const POOL: &str = "eks.amazonaws.com/nodegroup";
pub const POOLS: [&str; 3] = ["general", "spot", "memory"];
pub const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const EBS_ZONE: &str = "topology.ebs.csi.aws.com/zone";

pub const TAINTS: [(&str, &str, &str); 7] = [
    ("dedicated", "db", "NoSchedule"),
    ("dedicated", "ci", "NoExecute"),
    ("spot", "true", "PreferNoSchedule"),
    ("example.com/gpu", "", "NoSchedule"),
    ("node.kubernetes.io/not-ready", "", "NoSchedule"),
    ("node.kubernetes.io/unreachable", "", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "", "NoSchedule"),
];

/// The Node, then its CSINode if it has one.
pub fn node(dice: &mut Dice, name: &str) -> Vec<Value> {
    let mut allocatable = json!({
        "cpu": dice.pick(&["1930m", "2", "3920m", "4", "8"]),
        "memory": dice.pick(&["3Gi", "4G", "7292168Ki", "8Gi", "16Gi"]),
        "pods": dice.pick(&["4", "6", "8", "11", "17", "29", "58", "110"]),
    });
    for (percent, resource, amounts) in [
        (85, "ephemeral-storage", ["10Gi", "18242267924"]),
        (30, "example.com/gpu", ["1", "4"]),
        (30, "hugepages-2Mi", ["128Mi", "1Gi"]),
    ] {
        if dice.chance(percent) {
            allocatable[resource] = dice.pick(&amounts).into();
        }
    }
    let mut status = json!({"capacity": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
    if dice.chance(90) {
        status["allocatable"] = allocatable;
    }
    let mut spec = json!({"unschedulable": dice.chance(7)});
    if dice.chance(28) {
        for (key, value, effect) in dice.some(&TAINTS, 2) {
            spec["taints"].push(json!({"key": key, "value": value, "effect": effect}));
        }
    }
    let rest = json!({"metadata": {"labels": labels(dice, name)}, "spec": spec, "status": status});
    let mut objects = vec![object("v1", "Node", "", name, rest)];
    if dice.chance(88) {
        objects.push(csi_node(dice, name));
    }
    objects
}

fn labels(dice: &mut Dice, name: &str) -> Value {
    let mut labels = json!({"kubernetes.io/os": "linux"});
    let zone = dice.pick(&ZONES);
    let zoned = if dice.chance(90) { 100 } else { 0 };
    for (percent, key, value) in [
        (96, HOSTNAME, name),
        (zoned, ZONE, zone),
        (zoned * 9 / 10, REGION, "us-east-1"),
        (zoned * 9 / 10, EBS_ZONE, zone),
        (15, BETA_ZONE, zone),
        (90, POOL, dice.pick(&POOLS)),
        (70, "disk", dice.pick(&["ssd", "hdd", "SSD"])),
        (70, "generation", dice.pick(&["3", "5", "05", "10", "next"])),
        (30, "edge", ""),
        (60, "rack", dice.pick(&["r1", "r2", "r3", ""])),
    ] {
        if dice.chance(percent) {
            labels[key] = value.into();
        }
    }
    labels
}

fn csi_node(dice: &mut Dice, name: &str) -> Value {
    let mut driver = json!({"name": EBS_DRIVER, "nodeID": name, "topologyKeys": [EBS_ZONE]});
    if dice.chance(88) {
        driver["allocatable"] = json!({"count": dice.pick(&[0, 1, 2, 2, 3, 4, 25])});
    }
    let mut node = object("storage.k8s.io/v1", "CSINode", "", name, json!({"spec": {"drivers": [driver]}}));
    if dice.chance(60) {
        node["metadata"]["annotations"] =
            json!({"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"});
    }
    node
}
