//! Namespaces, priority and runtime classes, limit ranges, quotas and disruption budgets.

use serde_json::{Value, json};

use super::{APPS, Dice, IDLE_CLASS, World, nodes};
use crate::json::{Json, merge, object};

pub fn namespaces(dice: &mut Dice, world: &World) -> Vec<Value> {
    let names = world.teams.iter().chain([&world.limited, &world.metered]);
    names.map(|name| namespace(dice, name)).collect()
}

pub fn namespace(dice: &mut Dice, name: &str) -> Value {
    let labels = if dice.chance(75) { json!({"env": dice.pick(&["prod", "dev"])}) } else { json!({}) };
    object("v1", "Namespace", "", name, json!({"metadata": {"labels": labels}}))
}

pub fn classes(dice: &mut Dice) -> Vec<Value> {
    let default = dice.pick(&["", "", "", "", "", "low", "zero"]);
    let priorities = [
        (IDLE_CLASS, -100, "Never"),
        ("zero", 0, "PreemptLowerPriority"),
        ("low", 10, "PreemptLowerPriority"),
        ("mid", 100, "PreemptLowerPriority"),
        ("high", 1000, "PreemptLowerPriority"),
        ("mid-patient", 100, "Never"),
        ("high-patient", 1000, "Never"),
    ];
    let mut objects = Vec::from(priorities.map(|(name, value, policy)| {
        let rest = json!({"value": value, "preemptionPolicy": policy, "globalDefault": name == default});
        object("scheduling.k8s.io/v1", "PriorityClass", "", name, rest)
    }));
    let overhead = json!({"podFixed": {"cpu": dice.pick(&["250m", "1"]), "memory": dice.pick(&["120Mi", "1Gi"])}});
    let scheduling = json!({
        "nodeSelector": {nodes::POOL: dice.pick(&nodes::POOLS)},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    });
    for (name, rest) in [
        ("sandbox", json!({"handler": "kata", "overhead": overhead})),
        ("pinned", json!({"handler": "runc", "scheduling": scheduling})),
    ] {
        objects.push(object("node.k8s.io/v1", "RuntimeClass", "", name, rest));
    }
    objects
}

pub fn limits(dice: &mut Dice, world: &World) -> Vec<Value> {
    let mut objects = vec![limit_range(dice, &world.limited)];
    objects.extend((0..dice.between(1..=3)).map(|i| quota(dice, &world.metered, &format!("quota-{i}"))));
    for team in &world.teams {
        for app in APPS {
            if dice.chance(10) {
                continue;
            }
            let selector = if dice.chance(10) { json!({}) } else { json!({"matchLabels": {"app": app}}) };
            let status = json!({"disruptionsAllowed": dice.pick(&[0, 0, 0, 0, 1, 1, 2]), "observedGeneration": 1});
            let rest = json!({"spec": {"selector": selector, "maxUnavailable": 1}, "status": status});
            objects.push(object("policy/v1", "PodDisruptionBudget", team, app, rest));
        }
    }
    objects
}

/// One for the namespace, since the order in which several fill in defaults is not defined.
fn limit_range(dice: &mut Dice, namespace: &str) -> Value {
    let rules = [
        json!({"max": {"cpu": "2", "memory": "4Gi"}}),
        json!({"min": {"cpu": "200m", "memory": "100Mi"}}),
        json!({"default": {"cpu": "1", "memory": "2Gi"}}),
        json!({"defaultRequest": {"cpu": "900m", "memory": "1Gi"}}),
        json!({"maxLimitRequestRatio": {"cpu": "2"}}),
    ];
    let mut container = json!({"type": "Container"});
    dice.some(&rules, 4).into_iter().for_each(|rule| merge(&mut container, rule));
    let mut limits = json!([container]);
    if dice.chance(40) {
        let mut pod = json!({"type": "Pod"});
        merge(&mut pod, dice.pick(&[rules[0].clone(), rules[1].clone(), rules[4].clone()]));
        limits.push(pod);
    }
    object("v1", "LimitRange", namespace, "limits", json!({"spec": {"limits": limits}}))
}

fn quota(dice: &mut Dice, namespace: &str, name: &str) -> Value {
    let by_class = |operator, values: &[&str]| {
        let expression = json!({"scopeName": "PriorityClass", "operator": operator, "values": values});
        json!({"scopeSelector": {"matchExpressions": [expression]}})
    };
    let mut spec = match dice.between(0..=11) {
        0 => json!({"scopes": ["BestEffort"]}),
        1 => json!({"scopes": ["NotBestEffort"]}),
        2 => json!({"scopes": ["Terminating"]}),
        3 => json!({"scopes": ["NotTerminating", "NotBestEffort"]}),
        4 => json!({"scopes": ["CrossNamespacePodAffinity"]}),
        5 => by_class("In", &["mid", "high"]),
        6 => by_class("NotIn", &["zero", "low"]),
        7 => by_class(dice.pick(&["Exists", "DoesNotExist"]), &[]),
        _ => json!({}),
    };
    let mut choices = vec![("pods", ["0", "2", "9"])];
    if spec["scopes"][0] != "BestEffort" {
        choices.extend([
            ("cpu", ["1", "2500m", "5"]),
            ("requests.cpu", ["1", "2", "4"]),
            ("requests.memory", ["2Gi", "4Gi", "8G"]),
            ("limits.cpu", ["2", "4", "8"]),
            ("limits.memory", ["2Gi", "4Gi", "16Gi"]),
        ]);
    }
    if spec == json!({}) {
        choices.extend([
            ("count/pods", ["1", "3", "9"]),
            ("requests.example.com/gpu", ["0", "1", "2"]),
            ("requests.ephemeral-storage", ["1Gi", "6Gi", "20Gi"]),
            ("hugepages-2Mi", ["0", "64Mi", "1Gi"]),
        ]);
    }
    for (resource, amounts) in dice.some(&choices, 2) {
        spec["hard"][resource] = dice.pick(&amounts).into();
    }
    object("v1", "ResourceQuota", namespace, name, json!({"spec": spec}))
}

pub fn priority(dice: &mut Dice, _: &World, pod: &mut Value) {
    let classes = ["low", "mid", "mid", "high", "high", "high-patient", "system-cluster-critical"];
    pod["spec"]["priorityClassName"] = dice.pick(&classes).into();
}

pub fn runtime_class(dice: &mut Dice, _: &World, pod: &mut Value) {
    pod["spec"]["runtimeClassName"] = dice.pick(&["sandbox", "sandbox", "pinned"]).into();
}

/// Mostly refused, but some agree with their class.
pub fn hand_set(dice: &mut Dice, _: &World, pod: &mut Value) {
    let spec = dice.pick(&[
        json!({"priorityClassName": "urgent"}),
        json!({"priorityClassName": "High"}),
        json!({"priorityClassName": "mid", "priority": 100}),
        json!({"priorityClassName": "mid", "priority": 101}),
        json!({"priority": 10}),
        json!({"priorityClassName": "high", "preemptionPolicy": "Never"}),
        json!({"priorityClassName": "high-patient", "preemptionPolicy": "PreemptLowerPriority"}),
        json!({"preemptionPolicy": "Never"}),
        json!({"runtimeClassName": "gvisor"}),
        json!({"runtimeClassName": "wasm"}),
        json!({"runtimeClassName": "sandbox", "overhead": {"cpu": "0.25", "memory": "120Mi"}}),
        json!({"runtimeClassName": "pinned", "overhead": {"cpu": "100m"}}),
        json!({"runtimeClassName": "pinned", "nodeSelector": {nodes::POOL: "spot"}}),
        json!({"overhead": {"cpu": "100m"}}),
    ]);
    merge(&mut pod["spec"], spec);
}
