//! The nodes that a cluster starts with, their pods, and the DaemonSets.
//!
//! Karpenter sees only the pods that kube-scheduler has given up on. So every node is full but one, whose taint only
//! some workloads tolerate.

use serde_json::{Value, json};

use super::{
    ARCH, CAPACITY, HOST, NAMESPACE, TYPE, ZONE, ZONES, conditions, market::COMMON_TYPES, of_type, requirement,
};
use crate::{
    dice::Dice,
    json::{Json, merge, object},
};

pub const ROOMY_TAINT: &str = "roomy";

/// Also writes each pool's usage into its status.
pub fn nodes(dice: &mut Dice, aws: &Value, classes: &[Value], pools: &mut [Value]) -> Vec<Value> {
    let mut objects = daemon_sets(dice);
    let mut roomy = node("roomy", ZONES[0], "m5.xlarge", (4, 15_000));
    roomy["spec"]["taints"] = json!([{"key": ROOMY_TAINT, "effect": "NoSchedule"}]);
    let everywhere = objects.iter().filter(|set| ["aws-node", "node-exporter"].contains(&set.name()));
    let daemons: Vec<Value> = everywhere.map(|set| daemon_pod(set, "roomy")).collect();
    objects.extend(daemons.into_iter().chain([roomy]));

    for zone in dice.some(&ZONES, 3) {
        let name = format!("system-{zone}");
        objects.extend([node(&name, zone, "m5.xlarge", (4, 15_000)), resident(dice, &name, 4)]);
    }
    for pool in pools.iter_mut().filter(|pool| !["gpu", "windows"].contains(&pool.name())) {
        let class =
            classes.iter().find(|class| class.name() == pool.text("/spec/template/spec/nodeClassRef/name")).unwrap();
        let (mut cpu, mut memory, count) = (0, 0, dice.weighted(&[(4, 0), (3, 1), (2, 2)]));
        for at in 0..count {
            let (name, instance_type) = (format!("{}-{at}", pool.name()), dice.pick(&COMMON_TYPES));
            let instance =
                aws.items("/types/InstanceTypes").iter().find(|it| it["InstanceType"] == instance_type).unwrap();
            let size = (
                instance.count("/VCpuInfo/DefaultVCpus"),
                instance.count("/MemoryInfo/SizeInMiB") * dice.between(86..=98) / 100,
            );
            let node = node(&name, dice.pick(&ZONES[..2]), instance_type, size);
            let image = if dice.chance(80) { class.items("/status/amis")[0].text("/id") } else { "ami-earlier" };
            objects.extend(launched(node, pool, image).into_iter().chain([resident(dice, &name, size.0)]));
            (cpu, memory) = (cpu + size.0, memory + size.1);
        }
        pool["status"]["resources"] =
            json!({"cpu": cpu.to_string(), "memory": format!("{memory}Mi"), "nodes": count.to_string()});
    }
    if dice.chance(4) {
        let mut stuck = claim("stuck", &pools[0], json!({"karpenter.sh/nodepool": pools[0].name()}));
        stuck["status"]["conditions"] = conditions(&[("Launched", "False")]);
        objects.push(stuck);
    }
    objects
}

fn node(name: &str, zone: &str, instance_type: &str, (cpu, memory_mib): (usize, usize)) -> Value {
    let labels = json!({HOST: name, ZONE: zone, TYPE: instance_type, ARCH: "amd64", "kubernetes.io/os": "linux"});
    let size =
        json!({"cpu": cpu.to_string(), "memory": format!("{memory_mib}Mi"), "pods": "58", "ephemeral-storage": "18Gi"});
    let rest = json!({
        "metadata": {"labels": labels},
        "spec": {"providerID": format!("aws:///{zone}/i-{name}")},
        "status": {"capacity": size, "allocatable": size},
    });
    object("v1", "Node", "", name, rest)
}

/// The node as one of the pool's, and its NodeClaim.
fn launched(mut node: Value, pool: &Value, image: &str) -> [Value; 2] {
    let spec = &pool["spec"]["template"]["spec"];
    let mut labels = json!({
        "karpenter.sh/nodepool": pool.name(), "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true",
        "karpenter.k8s.aws/ec2nodeclass": spec["nodeClassRef"]["name"], CAPACITY: "on-demand",
    });
    if pool.has("/spec/template/metadata/labels") {
        merge(&mut labels, pool["spec"]["template"]["metadata"]["labels"].clone());
    }
    merge(&mut node, json!({"metadata": {"labels": labels}, "spec": {"taints": spec["taints"]}}));
    let mut claim = claim(node.name(), pool, node["metadata"]["labels"].clone());
    claim["status"] = node["status"].clone();
    let joined = conditions(&[("Launched", "True"), ("Registered", "True"), ("Initialized", "True")]);
    merge(
        &mut claim["status"],
        json!({"providerID": node["spec"]["providerID"], "imageID": image, "conditions": joined}),
    );
    [node, claim]
}

fn claim(name: &str, pool: &Value, labels: Value) -> Value {
    let spec = json!({"nodeClassRef": pool["spec"]["template"]["spec"]["nodeClassRef"]});
    object("karpenter.sh/v1", "NodeClaim", "", name, json!({"metadata": {"labels": labels}, "spec": spec}))
}

/// A pod that takes all of the node's CPU. Workloads may be drawn to it, spread with it, or be repelled by it.
fn resident(dice: &mut Dice, node: &str, cpu: usize) -> Value {
    let mut spec = json!({
        "nodeName": node,
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu.to_string()}}}],
    });
    if dice.chance(25) {
        let term = json!({"topologyKey": ZONE, "labelSelector": {"matchLabels": {"tier": "noisy"}}});
        spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    }
    let metadata = json!({"uid": node, "labels": {"tier": dice.pick(&["db", "web", "other"])}});
    object(
        "v1",
        "Pod",
        NAMESPACE,
        &format!("on-{node}"),
        json!({"metadata": metadata, "spec": spec, "status": {"phase": "Running"}}),
    )
}

fn daemon_sets(dice: &mut Dice) -> Vec<Value> {
    let on = |requirement: Value| {
        let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [requirement]}]});
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}})
    };
    let linux = json!({"nodeSelector": {"kubernetes.io/os": "linux"}});
    let sets = [
        (100, "aws-node", "50m", "64Mi", linux.clone()),
        (100, "nvidia-device-plugin", "100m", "128Mi", on(of_type("gpu-count", "Exists", &[]))),
        (50, "node-exporter", "100m", "180Mi", linux),
        (35, "spot-handler", "200m", "256Mi", json!({"nodeSelector": {CAPACITY: "spot"}})),
        (35, "profiler", "1", "2Gi", on(of_type("cpu", "Gt", &["15"]))),
        (25, "arm-agent", "400m", "500Mi", on(requirement(ARCH, "NotIn", &["amd64"]))),
        (25, "team-agent", "300m", "300Mi", json!({"nodeSelector": {"team": "a"}})),
        (40, "logs", "250m", "700Mi", json!({"tolerations": []})),
    ];
    let chosen = sets.into_iter().filter(|(percent, ..)| dice.chance(*percent));
    let set = |(_, name, cpu, memory, rest): (u32, &str, &str, &str, Value)| {
        let mut container =
            json!({"name": "main", "image": name, "resources": {"requests": {"cpu": cpu, "memory": memory}}});
        if let Some(port) =
            [("node-exporter", 9100), ("profiler", 6060)].iter().find(|(own, _)| *own == name).map(|it| it.1)
        {
            container["ports"] = json!([{"containerPort": port, "hostPort": port, "protocol": "TCP"}]);
        }
        let mut spec = json!({"containers": [container], "tolerations": [{"operator": "Exists"}]});
        merge(&mut spec, rest);
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": spec}});
        object("apps/v1", "DaemonSet", "kube-system", name, json!({"metadata": {"uid": name}, "spec": spec}))
    };
    chosen.map(set).collect()
}

pub fn daemon_pod(set: &Value, node: &str) -> Value {
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": set.name(), "uid": set.uid(), "controller": true});
    let name = format!("{}-{node}", set.name());
    let mut pod = object("v1", "Pod", "kube-system", &name, set["spec"]["template"].clone());
    let rest = json!({"metadata": {"uid": name, "ownerReferences": [owner]}, "spec": {"nodeName": node}, "status": {"phase": "Running"}});
    merge(&mut pod, rest);
    pod
}
