//! Pods that are aimed at a running pod's node and at what it holds. Left to chance, an earlier rule nearly always
//! turns a node away before a later one is asked.

use serde_json::{Value, json};

use super::{Dice, Feature, HOSTNAME, World, constraints, pods, resources, storage};
use crate::json::Json;

const REPELS: &str = "/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution";

pub fn case(dice: &mut Dice, world: &World, name: &str, fixtures: &[Value]) -> Value {
    let mut pod = pods::plain(dice, world, name, 2);
    let aim = dice.weighted(&[(4, "port"), (4, "disk"), (4, "repelled"), (10, "spread"), (7, "room"), (22, "other")]);
    let suits = |fixture: &&Value| match aim {
        "port" => fixture["spec"]["containers"][0].has("/ports"),
        "disk" => fixture.items("/spec/volumes").iter().any(|volume| !volume.has("/persistentVolumeClaim")),
        "repelled" => fixture.has(REPELS),
        _ => true,
    };
    let placed = || fixtures.iter().filter(|fixture| world.nodes.iter().any(|node| node == fixture.node()));
    let targets: Vec<_> =
        if placed().any(|it| suits(&it)) { placed().filter(suits).collect() } else { placed().collect() };
    let target = dice.pick(&targets);
    if target.namespace() != world.metered {
        pod["metadata"]["namespace"] = target.namespace().into();
    }
    pod["metadata"]["labels"]["app"] = target["metadata"]["labels"]["app"].clone();
    pod["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    match aim {
        "port" => resources::host_port(dice, world, &mut pod),
        "disk" => {
            let inline = target.items("/spec/volumes").iter().filter(|volume| volume["name"] == "v0");
            pod["spec"]["volumes"] = inline.cloned().collect();
        }
        "spread" => constraints::spread(dice, world, &mut pod),
        "room" => resources::large(dice, world, &mut pod),
        "other" => {
            let features: [(usize, Feature); 9] = [
                (3, resources::scratch_space),
                (2, resources::extended),
                (2, resources::hugepages),
                (7, storage::zone_labelled_claim),
                (2, storage::exclusive_claim),
                (3, storage::sized_claim),
                (1, storage::waiting_claims),
                (3, constraints::affinity),
                (3, constraints::anti_affinity),
            ];
            dice.weighted(&features)(dice, world, &mut pod);
        }
        _ => {}
    }
    let mut hosts = vec![target.node().to_owned()];
    if aim == "room" || dice.chance(20) {
        hosts.extend(dice.some(&world.nodes, 2));
    }
    let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hosts}]});
    constraints::node_terms(&mut pod).push(term);
    if aim == "spread" && dice.chance(70) {
        pod["spec"]["topologySpreadConstraints"][0]["nodeAffinityPolicy"] = "Ignore".into();
    }
    if dice.chance(if aim == "room" { 100 } else { 40 }) {
        pod["spec"]["priorityClassName"] =
            dice.pick(&["mid", "high", "high", "system-node-critical", "high-patient"]).into();
    }
    pod
}
