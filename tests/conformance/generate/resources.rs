//! Requests and host ports, in each of the places where a pod can state them.

use serde_json::{Value, json};

use super::{Dice, World};
use crate::json::{Json, merge};

/// Each in rising order, so that a later entry can be an earlier one's limit.
const CPU: [&str; 11] = ["0", "100500u", "250m", "0.5", "930m", "1", "1500m", "1930m", "2", "3.5", "6"];
const MEMORY: [&str; 10] = ["0", "64Mi", "129e6", "512Mi", "1G", "1Gi", "1.5Gi", "3Gi", "6Gi", "12Gi"];

/// `size` is the last entry of the tables that may be drawn.
fn amounts(dice: &mut Dice, size: usize) -> Value {
    let mut resources = json!({});
    for (name, table) in [("cpu", &CPU[..]), ("memory", &MEMORY[..])] {
        let last = table.len() - 1;
        let at = dice.between(0..=size.min(last));
        let limit = table[(at + dice.between(0..=2)).min(last)];
        match dice.between(0..=9) {
            0 => {}
            1 => resources["limits"][name] = table[at].into(),
            2..=5 => resources["requests"][name] = table[at].into(),
            _ => merge(&mut resources, json!({"requests": {name: table[at]}, "limits": {name: limit}})),
        }
    }
    resources
}

pub fn container(dice: &mut Dice, name: &str, size: usize) -> Value {
    json!({"name": name, "image": "app:1", "resources": amounts(dice, size)})
}

fn main_container(pod: &mut Value) -> &mut Value {
    &mut pod["spec"]["containers"][0]
}

fn add_container(dice: &mut Dice, pod: &mut Value, list: &str, size: usize, rest: Value) {
    let name = format!("c{}", pod.items("/spec/containers").len() + pod.items("/spec/initContainers").len());
    let mut container = container(dice, &name, size);
    merge(&mut container, rest);
    pod["spec"][list].push(container);
}

pub fn large(dice: &mut Dice, _: &World, pod: &mut Value) {
    let (cpu, memory) = (dice.pick(&CPU[5..]), dice.pick(&MEMORY[5..]));
    let requests = dice.pick(&[json!({"cpu": cpu}), json!({"memory": memory}), json!({"cpu": cpu, "memory": memory})]);
    main_container(pod)["resources"] = json!({"requests": requests});
}

pub fn more_containers(dice: &mut Dice, _: &World, pod: &mut Value) {
    for _ in 0..dice.between(1..=3) {
        match dice.between(0..=2) {
            0 => add_container(dice, pod, "containers", 5, json!({})),
            1 => add_container(dice, pod, "initContainers", 8, json!({})),
            _ => add_container(dice, pod, "initContainers", 5, json!({"restartPolicy": "Always"})),
        }
    }
}

/// Sometimes below the containers' own, which is refused.
pub fn pod_level(dice: &mut Dice, _: &World, pod: &mut Value) {
    let (cpu, memory) = (dice.pick(&CPU[5..]), dice.pick(&MEMORY[5..]));
    pod["spec"]["resources"] = dice.pick(&[
        json!({"requests": {"cpu": cpu}}),
        json!({"requests": {"cpu": cpu, "memory": memory}}),
        json!({"limits": {"cpu": cpu, "memory": memory}}),
        json!({"requests": {"memory": memory}, "limits": {"cpu": cpu}}),
        json!({"requests": {"memory": memory}, "limits": {"hugepages-2Mi": "256Mi"}}),
    ]);
    if dice.chance(50) {
        main_container(pod)["resources"] = json!({});
    }
}

pub fn extended(dice: &mut Dice, _: &World, pod: &mut Value) {
    main_container(pod)["resources"]["limits"]["example.com/gpu"] = dice.pick(&[0, 1, 1, 2, 4]).into();
}

pub fn hugepages(dice: &mut Dice, _: &World, pod: &mut Value) {
    let resources = &mut main_container(pod)["resources"];
    resources["limits"]["hugepages-2Mi"] = dice.pick(&["64Mi", "128Mi", "512Mi", "1Gi"]).into();
    if !resources.has("/limits/memory") && !resources.has("/requests/memory") {
        resources["requests"]["memory"] = "64Mi".into();
    }
}

pub fn scratch_space(dice: &mut Dice, _: &World, pod: &mut Value) {
    main_container(pod)["resources"]["requests"]["ephemeral-storage"] =
        dice.pick(&["5Gi", "10Gi", "15Gi", "20Gi"]).into();
}

pub fn host_port(dice: &mut Dice, _: &World, pod: &mut Value) {
    let number = dice.pick(&[80, 80, 80, 9100]);
    let mut port = json!({"containerPort": number});
    if dice.chance(20) {
        pod["spec"]["hostNetwork"] = true.into();
    } else {
        port["hostPort"] = number.into();
    }
    if dice.chance(15) {
        port["protocol"] = dice.pick(&["UDP", "TCP"]).into();
    }
    if dice.chance(25) {
        port["hostIP"] = dice.pick(&["0.0.0.0", "127.0.0.1", "127.0.0.2", "::"]).into();
    }
    match dice.between(0..=9) {
        0 => add_container(dice, pod, "initContainers", 2, json!({"ports": [port]})),
        1 => add_container(dice, pod, "initContainers", 2, json!({"ports": [port], "restartPolicy": "Always"})),
        _ => main_container(pod)["ports"] = json!([port]),
    }
}

/// The status of a running pod whose first container is being resized.
pub fn resizing(dice: &mut Dice, status: &mut Value) {
    let requests = |dice: &mut Dice| json!({"cpu": dice.pick(&CPU[..8]), "memory": dice.pick(&MEMORY[..8])});
    let mut container = json!({"name": "main", "image": "app:1", "allocatedResources": requests(dice)});
    if dice.chance(80) {
        container["resources"] = json!({"requests": requests(dice)});
    }
    status["containerStatuses"] = json!([container]);
    if dice.chance(60) {
        let reason = dice.pick(&["Infeasible", "Deferred"]);
        status["conditions"].push(json!({"type": "PodResizePending", "status": "True", "reason": reason}));
    }
}
