//! A small cluster in three groups, with workloads that lean on one of them in different ways.

use serde_json::{Value, json};

use super::{
    Dice, HOSTNAME, ZONE, ZONES,
    nodes::{POOL, POOLS},
};
use crate::json::{merge, object};

pub struct Case {
    pub namespace: Value,
    pub nodes: Vec<Value>,
    pub workloads: Vec<Value>,
    pub group: &'static str,
    /// The group's nodes.
    pub removed: Vec<Value>,
}

pub fn case(seed: u64) -> Case {
    let dice = &mut Dice(fastrand::Rng::with_seed(seed));
    let (namespace, group) = (format!("removal-{seed}"), dice.pick(&POOLS));
    let (mut nodes, mut removed) = (Vec::new(), Vec::new());
    for pool in POOLS {
        for number in 0..dice.between(1..=2) {
            let name = format!("{pool}-{number}");
            let labels =
                json!({HOSTNAME: name, POOL: pool, ZONE: dice.pick(&ZONES), "disk": dice.pick(&["ssd", "hdd"])});
            let taints = Vec::from_iter(
                (pool != group && dice.chance(20)).then(|| json!({"key": "lane", "effect": "NoSchedule"})),
            );
            let room = json!({"cpu": dice.pick(&["2", "4"]), "memory": "8Gi", "pods": "20"});
            let status = json!({"allocatable": room, "capacity": room});
            let rest = json!({"metadata": {"labels": labels}, "spec": {"taints": taints}, "status": status});
            nodes.push(object("v1", "Node", "", &name, rest));
            removed.extend(nodes.last().filter(|_| pool == group).cloned());
        }
    }
    let workloads = (0..dice.between(4..=6)).map(|i| workload(dice, &namespace, &format!("w{i}"), group)).collect();
    Case { namespace: object("v1", "Namespace", "", &namespace, json!({})), nodes, workloads, group, removed }
}

pub fn workload(dice: &mut Dice, namespace: &str, name: &str, group: &str) -> Value {
    let selector = json!({"matchLabels": {"case": name}});
    let mut container = json!({"name": "main", "image": "app:1"});
    container["resources"] = json!({"requests": {"cpu": dice.pick(&["100m", "250m", "500m", "1", "1500m"])}});
    let mut pod =
        json!({"tolerations": Vec::from_iter(dice.chance(40).then(|| json!({"key": "lane", "operator": "Exists"})))});
    let term = json!([{"labelSelector": selector, "topologyKey": dice.pick(&[HOSTNAME, ZONE])}]);
    let spread =
        json!([{"labelSelector": selector, "topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]);
    match dice.between(0..=7) {
        0 => pod["nodeSelector"] = json!({POOL: group}),
        1 => pod["nodeSelector"] = json!({"disk": dice.pick(&["ssd", "hdd"])}),
        2 => pod["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": term}}),
        3 => pod["topologySpreadConstraints"] = spread,
        4 => container["ports"] = json!([{"containerPort": 80, "hostPort": dice.pick(&[8080, 8081])}]),
        _ => {}
    }
    pod["containers"] = json!([container]);
    let kind = dice.weighted(&[(3, "Deployment"), (1, "StatefulSet"), (1, "ReplicaSet")]);
    let template = json!({"metadata": {"labels": {"case": name}}, "spec": pod});
    let mut spec = json!({"selector": selector, "replicas": dice.between(1..=4), "template": template});
    if kind == "StatefulSet" {
        merge(&mut spec, json!({"podManagementPolicy": "Parallel"}));
    }
    object("apps/v1", kind, namespace, name, json!({"metadata": {"labels": {"case": name}}, "spec": spec}))
}
