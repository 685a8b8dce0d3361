//! The pods that are already in the cluster, and the single pods that are asked about.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{APPS, Dice, Feature, World, admission, constraints, invalid, resources, storage};
use crate::json::{Json, object};

/// `size` bounds its requests.
pub fn plain(dice: &mut Dice, world: &World, name: &str, size: usize) -> Value {
    let mut labels = json!({"app": dice.pick(&APPS)});
    if dice.chance(70) {
        labels["version"] = dice.pick(&["v1", "v2"]).into();
    }
    let namespace = &world.teams[dice.pick(&[0, 0, 0, 0, 1, 2])];
    let spec = json!({"containers": [resources::container(dice, "main", size)]});
    object("v1", "Pod", namespace, name, json!({"metadata": {"labels": labels}, "spec": spec}))
}

pub fn sprinkle(dice: &mut Dice, world: &World, pod: &mut Value, features: &[(u32, Feature)]) {
    for (percent, feature) in features {
        if dice.chance(*percent) {
            feature(dice, world, pod);
        }
    }
}

/// A fixture marked `terminating` is deleted with a long grace period once it exists.
pub fn fixtures(dice: &mut Dice, world: &World) -> Vec<Value> {
    let crowding = dice.between(3..=6);
    let repelling = dice.pick(&[3, 6, 10, 15]);
    let mut places: Vec<_> =
        world.nodes.iter().flat_map(|node| vec![node.as_str(); dice.between(1..=crowding)]).collect();
    places.push("gone");
    dice.0.shuffle(&mut places);
    let mut pods = Vec::new();
    for (i, node) in places.into_iter().enumerate() {
        let mut pod = loop {
            let pod = fixture(dice, world, &format!("running-{i}"), repelling);
            if is_possible(&pod, pods.iter().filter(|other: &&Value| other.node() == node)) {
                break pod;
            }
        };
        pod["spec"]["nodeName"] = node.into();
        pod["spec"]["priorityClassName"] = dice.pick(&["zero", "zero", "low", "low", "mid", "high"]).into();
        // No two start together, so that the order in which victims are spared is defined.
        let started = format!("2025-01-01T{:02}:{:02}:00Z", i * 7 % 24, i % 60);
        let phase = dice.weighted(&[(28, "Running"), (1, "Succeeded"), (1, "Failed"), (1, "Pending")]);
        pod["status"] = json!({"phase": phase, "startTime": started});
        if i == 0 {
            storage::mount(world, &mut pod, "exclusive");
        } else if dice.chance(12) {
            resources::resizing(dice, &mut pod["status"]);
        }
        if phase == "Running" && dice.chance(9) {
            pod["terminating"] = true.into();
        }
        pods.push(pod);
    }
    // They never preempt, which is what keeps the scheduler from clearing their nominations.
    for i in 0..dice.pick(&[0, 0, 3, 4, 5]) {
        let mut pod = fixture(dice, world, &format!("nominated-{i}"), 25);
        if dice.chance(60) {
            resources::large(dice, world, &mut pod);
            pod["spec"]["resources"] = Value::Null;
        }
        pod["spec"]["priorityClassName"] = dice.pick(&["high-patient", "mid-patient", "mid-patient", "idle"]).into();
        pod["status"] = json!({"nominatedNodeName": dice.pick(&world.nodes)});
        pods.push(pod);
    }
    pods
}

/// A kubelet runs no two pods with one host port, and only one pod has a ReadWriteOncePod claim. In a cluster that
/// breaks either rule, the scheduler takes one holder's eviction as freeing what the other still holds.
fn is_possible<'a>(pod: &Value, mut neighbours: impl Iterator<Item = &'a Value>) -> bool {
    let ports = |pod: &Value| {
        let containers = pod.items("/spec/containers").iter().chain(pod.items("/spec/initContainers"));
        containers.flat_map(|it| it.items("/ports")).map(|port| port.count("/containerPort")).collect::<BTreeSet<_>>()
    };
    pod.items("/spec/volumes").iter().all(|volume| volume.text("/persistentVolumeClaim/claimName") != "exclusive")
        && neighbours.all(|other| ports(other).is_disjoint(&ports(pod)))
}

fn fixture(dice: &mut Dice, world: &World, name: &str, repelling: u32) -> Value {
    let mut pod = plain(dice, world, name, 4);
    if dice.chance(8) {
        pod["metadata"]["namespace"] = world.metered.as_str().into();
    }
    let features: [(u32, Feature); 11] = [
        (8, resources::more_containers),
        (6, resources::extended),
        (5, resources::hugepages),
        (5, resources::scratch_space),
        (24, resources::host_port),
        (22, storage::inline_disk),
        (10, storage::bound_claims),
        (3, storage::waiting_claims),
        (2, storage::broken_claims),
        (repelling, constraints::anti_affinity),
        (4, constraints::affinity),
    ];
    sprinkle(dice, world, &mut pod, &features);
    if dice.chance(4) {
        pod["spec"]["runtimeClassName"] = "sandbox".into();
    } else if dice.chance(3) && !pod.has("/spec/initContainers") && pod.items("/spec/containers").len() == 1 {
        pod["spec"]["resources"] = json!({"requests": {"cpu": "2"}});
    }
    pod
}

const FEATURES: &[(usize, Feature)] = &[
    (8, resources::large),
    (4, resources::more_containers),
    (3, resources::pod_level),
    (3, resources::extended),
    (3, resources::hugepages),
    (3, resources::scratch_space),
    (7, resources::host_port),
    (5, constraints::node_affinity),
    (7, constraints::node_names),
    (14, constraints::spread),
    (7, constraints::affinity),
    (9, constraints::anti_affinity),
    (3, constraints::gates),
    (8, storage::inline_disk),
    (11, storage::bound_claims),
    (8, storage::waiting_claims),
    (8, storage::broken_claims),
    (3, storage::ephemeral_volume),
    (2, admission::runtime_class),
    (6, admission::hand_set),
];

pub fn case(dice: &mut Dice, world: &World, name: &str) -> Value {
    let mut pod = plain(dice, world, name, 5);
    for _ in 0..dice.pick(&[1, 1, 2, 2, 3]) {
        dice.weighted(FEATURES)(dice, world, &mut pod);
    }
    let common: [(u32, Feature); 4] = [
        (45, constraints::tolerations),
        (20, constraints::tolerate_cordon),
        (35, constraints::node_selector),
        (5, invalid::borderline),
    ];
    if !pod.has("/spec/priorityClassName") && dice.chance(30) {
        admission::priority(dice, world, &mut pod);
    }
    sprinkle(dice, world, &mut pod, &common);
    if dice.chance(15) {
        pod["spec"]["activeDeadlineSeconds"] = 600.into();
    }
    if !pod.has("/spec/volumes") && dice.chance(36) {
        pod["metadata"]["namespace"] = dice.pick(&[world.limited.as_str(), &world.metered]).into();
    }
    pod
}
