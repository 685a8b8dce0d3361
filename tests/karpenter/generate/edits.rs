//! Clusters whose nodes Karpenter itself launches, and edits to their NodePools.

use serde_json::{Value, json};

use super::{
    NAMESPACE, Scenario, conditions,
    nodes::{ROOMY_TAINT, daemon_pod},
    pods_of,
    pools::requirements,
    scenario,
};
use crate::{
    dice::Dice,
    json::{Json, merge},
};

const MOST_WORKLOADS: usize = 5;

/// One with no node of a pool, and with workloads whose fate lies neither with the scheduler nor with a device plugin.
pub fn empty_scenario(seed: u64, version: &str) -> Scenario {
    let mut scenario = scenario(seed, version);
    let is_of_pool = |it: &&Value| it["metadata"]["labels"]["karpenter.sh/nodepool"].is_string();
    let gone: Vec<String> = scenario.objects.iter().filter(is_of_pool).map(|it| it.name().into()).collect();
    remove_nodes(&mut scenario, &gone);
    scenario.objects.retain(|it| it["kind"] != "DaemonSet" || it.name() == "aws-node");
    scenario.objects.retain(|it| it.name() != "node-exporter-roomy" && it.name() != "windows");
    scenario.workloads.retain(|it| {
        let text = it.to_string();
        let leans = ["topologyKey", "preferred", "nvidia.com", ROOMY_TAINT].iter().any(|word| text.contains(word));
        it["kind"] == "Deployment" && it.count("/spec/replicas") < 10 && !leans
    });
    scenario.workloads.truncate(MOST_WORKLOADS);
    scenario.workloads.iter_mut().for_each(|it| it["kind"] = "ReplicaSet".into());
    scenario
}

/// With their NodeClaims. Gives their pods, but for those of DaemonSets.
pub fn remove_nodes(scenario: &mut Scenario, names: &[String]) -> Vec<Value> {
    let is_gone = |name: &str| names.iter().any(|it| it == name);
    scenario.objects.retain(|it| !(it.text("/kind").starts_with("Node") && is_gone(it.name())));
    let pods = scenario.objects.extract_if(.., |it| is_gone(it.text("/spec/nodeName")));
    let pods = pods.filter(|it| it["metadata"]["namespace"] == NAMESPACE).collect();
    count_usage(scenario);
    pods
}

pub fn owned_pods(workload: &Value) -> Vec<Value> {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": workload.name(), "uid": workload.name(), "controller": true});
    let mut pods = pods_of(workload, &[]).0;
    pods.iter_mut().for_each(|pod| pod["metadata"]["ownerReferences"] = json!([owner]));
    pods
}

/// Adds what the judge made, as the kubelet and the controllers would complete it.
pub fn add_made(scenario: &mut Scenario, made: &[Value]) {
    let set = scenario.of_kind("DaemonSet").next().expect("every cluster has aws-node").clone();
    for mut object in made.iter().cloned() {
        if object["kind"] == "Node" {
            scenario.objects.push(daemon_pod(&set, object.name()));
        } else if object["kind"] == "NodeClaim" {
            let joined = conditions(&[("Launched", "True"), ("Registered", "True"), ("Initialized", "True")]);
            merge(&mut object, json!({"status": {"conditions": joined}}));
        }
        scenario.objects.push(object);
    }
    count_usage(scenario);
}

/// Writes it into each pool's status, for the resources that pools have limits for.
fn count_usage(scenario: &mut Scenario) {
    let nodes: Vec<Value> = scenario.of_kind("Node").map(|it| it.clone()).collect();
    for pool in scenario.of_kind("NodePool") {
        let own = nodes.iter().filter(|it| it["metadata"]["labels"]["karpenter.sh/nodepool"] == pool.name());
        let sum = |name: &str| own.clone().map(|it| amount(&it["status"]["capacity"][name])).sum::<u64>().to_string();
        let used = json!({"cpu": sum("cpu"), "memory": sum("memory"), "nvidia.com/gpu": sum("nvidia.com/gpu"), "nodes": own.clone().count().to_string()});
        pool["status"]["resources"] = used;
    }
}

fn amount(quantity: &Value) -> u64 {
    let text = quantity.as_str().unwrap_or("0");
    let units = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("", 0)];
    units.iter().find_map(|(unit, shift)| Some(text.strip_suffix(unit)?.parse::<u64>().ok()? << shift)).expect(text)
}

pub fn edit(dice: &mut Dice, pool: &mut Value) {
    let template = &mut pool["spec"]["template"];
    match dice.between(0..=8) {
        0 => template["spec"]["taints"]
            .push(json!({"key": "new", "effect": dice.pick(&["NoSchedule", "PreferNoSchedule"])})),
        1 => template["spec"]["taints"] = Value::Null,
        2 => template["metadata"]["labels"][dice.pick(&["team", "owner"])] = dice.pick(&["a", "b"]).into(),
        3 => template["spec"]["requirements"] = requirements(dice).into(),
        4 => requirements(dice).into_iter().take(1).for_each(|it| template["spec"]["requirements"].push(it)),
        5 => template["spec"]["startupTaints"].push(json!({"key": "starting", "effect": "NoSchedule"})),
        6 => pool["spec"]["weight"] = dice.between(1..=100).into(),
        7 => pool["spec"]["limits"] = json!({"cpu": dice.pick(&["4", "32", "500"])}),
        _ => {
            template["metadata"]["labels"]["generation"] = "2".into();
            pool["spec"]["limits"] = json!({"cpu": dice.pick(&["4", "32", "500"])});
        }
    }
}
