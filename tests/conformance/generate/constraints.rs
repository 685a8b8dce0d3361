//! Tolerations, node selection, topology spread and pod affinity.

use serde_json::{Value, json};

use super::{
    APPS, Dice, HOSTNAME, World, ZONE, ZONES,
    nodes::{POOL, POOLS, TAINTS},
};
use crate::json::Json;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub fn tolerations(dice: &mut Dice, _: &World, pod: &mut Value) {
    for (key, value, effect) in dice.some(&TAINTS, 5) {
        let mut toleration = match dice.between(0..=4) {
            0 => json!({"key": key, "value": value}),
            1 => json!({"key": key, "operator": "Equal", "value": dice.pick(&[value, "db"])}),
            _ => json!({"key": key, "operator": "Exists"}),
        };
        if dice.chance(50) {
            toleration["effect"] = dice.pick(&[effect, effect, "NoSchedule", "NoExecute"]).into();
        }
        pod["spec"]["tolerations"].push(toleration);
    }
}

pub fn tolerate_cordon(dice: &mut Dice, _: &World, pod: &mut Value) {
    pod["spec"]["tolerations"].push(dice.pick(&[
        json!({"operator": "Exists"}),
        json!({"operator": "Exists"}),
        json!({"operator": "Exists", "effect": "NoSchedule"}),
        json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}),
        json!({"key": "node.kubernetes.io/unschedulable", "value": "true"}),
    ]));
}

fn node_label(dice: &mut Dice, world: &World) -> (&'static str, Vec<String>) {
    let owned = |values: &[&str]| values.iter().map(ToString::to_string).collect();
    match dice.between(0..=9) {
        0..=2 => (ZONE, owned(&ZONES)),
        3..=5 => (POOL, owned(&POOLS)),
        6 => ("disk", owned(&["ssd", "hdd"])),
        7 => (dice.pick(&["edge", "rack"]), owned(&["", "r1"])),
        _ => (HOSTNAME, world.nodes.clone()),
    }
}

pub fn node_selector(dice: &mut Dice, world: &World, pod: &mut Value) {
    let (key, values) = node_label(dice, world);
    pod["spec"]["nodeSelector"][key] = dice.pick(&values).into();
}

fn node_expression(dice: &mut Dice, world: &World) -> Value {
    let (key, values) = node_label(dice, world);
    match dice.pick(&["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]) {
        operator @ ("In" | "NotIn") => json!({"key": key, "operator": operator, "values": dice.some(&values, 2)}),
        operator @ ("Gt" | "Lt") => {
            json!({"key": "generation", "operator": operator, "values": [dice.pick(&["4", "5", "010", "1.5", "next"])]})
        }
        operator => json!({"key": key, "operator": operator}),
    }
}

pub fn node_terms(pod: &mut Value) -> &mut Value {
    &mut pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
}

pub fn node_affinity(dice: &mut Dice, world: &World, pod: &mut Value) {
    for _ in 0..dice.between(1..=2) {
        let expressions: Vec<_> =
            (0..dice.pick(&[0, 1, 1, 1, 1, 1, 2, 2])).map(|_| node_expression(dice, world)).collect();
        node_terms(pod).push(json!({"matchExpressions": expressions}));
    }
    if dice.chance(15) {
        let expression = json!({"key": POOL, "operator": "In", "values": [dice.pick(&POOLS)]});
        let preferred = json!([{"weight": 50, "preference": {"matchExpressions": [expression]}}]);
        pod["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] = preferred;
    }
}

pub fn node_names(dice: &mut Dice, world: &World, pod: &mut Value) {
    for _ in 0..dice.pick(&[1, 1, 1, 2]) {
        let mut term = json!({});
        for _ in 0..dice.pick(&[1, 1, 2]) {
            let name = if dice.chance(8) { "gone".into() } else { dice.pick(&world.nodes) };
            let operator = if dice.chance(88) { "In" } else { "NotIn" };
            term["matchFields"].push(json!({"key": "metadata.name", "operator": operator, "values": [name]}));
        }
        if dice.chance(20) {
            term["matchExpressions"] = json!([node_expression(dice, world)]);
        }
        node_terms(pod).push(term);
    }
}

/// Null is an absent selector.
fn pod_selector(dice: &mut Dice, pod: &Value) -> Value {
    let expression = |expression| json!({"matchExpressions": [expression]});
    match dice.between(0..=19) {
        0 => Value::Null,
        1 => json!({}),
        2..=4 => expression(json!({"key": "app", "operator": "In", "values": dice.some(&APPS, 3)})),
        5 => expression(json!({"key": "app", "operator": "NotIn", "values": dice.some(&APPS, 3)})),
        6 => expression(json!({"key": "version", "operator": dice.pick(&["Exists", "DoesNotExist"])})),
        7..=10 => json!({"matchLabels": {"app": dice.pick(&APPS)}}),
        _ => json!({"matchLabels": {"app": pod.text("/metadata/labels/app")}}),
    }
}

fn topology_key(dice: &mut Dice) -> &'static str {
    dice.pick(&[HOSTNAME, HOSTNAME, ZONE, ZONE, ZONE, "rack", "rack", POOL])
}

fn label_keys(dice: &mut Dice, pod: &Value) -> Vec<&'static str> {
    match pod.case() {
        "" => dice.some(&["version", "absent"], 2),
        _ => dice.some(&["version", "pod-template-hash", "controller-revision-hash"], 2),
    }
}

pub fn spread(dice: &mut Dice, _: &World, pod: &mut Value) {
    for _ in 0..dice.pick(&[1, 1, 2]) {
        let key = topology_key(dice);
        if pod.items("/spec/topologySpreadConstraints").iter().any(|it| it["topologyKey"] == key) {
            continue;
        }
        let hard = dice.chance(92);
        let mut constraint = json!({
            "topologyKey": key,
            "maxSkew": dice.pick(&[1, 1, 1, 1, 2]),
            "whenUnsatisfiable": if hard { "DoNotSchedule" } else { "ScheduleAnyway" },
            "labelSelector": pod_selector(dice, pod),
        });
        if hard && dice.chance(30) {
            constraint["minDomains"] = dice.pick(&[2, 3, 4, 12]).into();
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            if dice.chance(40) {
                constraint[policy] = dice.pick(&["Honor", "Ignore"]).into();
            }
        }
        if constraint.has("/labelSelector") && dice.chance(20) {
            constraint["matchLabelKeys"] = label_keys(dice, pod).into();
        }
        pod["spec"]["topologySpreadConstraints"].push(constraint);
    }
}

fn pod_term(dice: &mut Dice, world: &World, pod: &Value) -> Value {
    let mut term = json!({"topologyKey": topology_key(dice), "labelSelector": pod_selector(dice, pod)});
    if dice.chance(20) {
        term["namespaces"] = dice.some(&world.teams, 2).into();
    }
    if dice.chance(35) {
        let expression = |expression| json!({"matchExpressions": [expression]});
        term["namespaceSelector"] = dice.pick(&[
            json!({}),
            json!({"matchLabels": {"env": "prod"}}),
            json!({"matchLabels": {"kubernetes.io/metadata.name": world.teams[0]}}),
            expression(json!({"key": "env", "operator": "NotIn", "values": ["prod"]})),
            expression(json!({"key": "env", "operator": "DoesNotExist"})),
        ]);
    }
    // A merged key must not be in the selector already, which would make a fixture invalid.
    if term.has("/labelSelector/matchLabels") && dice.chance(20) {
        term[dice.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = label_keys(dice, pod).into();
    }
    term
}

fn add_terms(dice: &mut Dice, world: &World, pod: &mut Value, side: &str) {
    for _ in 0..dice.pick(&[1, 1, 1, 2]) {
        let term = pod_term(dice, world, pod);
        let terms = &mut pod["spec"]["affinity"][side];
        if dice.chance(8) {
            terms["preferredDuringSchedulingIgnoredDuringExecution"]
                .push(json!({"weight": 1, "podAffinityTerm": term}));
        } else {
            terms[REQUIRED].push(term);
        }
    }
}

pub fn affinity(dice: &mut Dice, world: &World, pod: &mut Value) {
    add_terms(dice, world, pod, "podAffinity");
}

pub fn anti_affinity(dice: &mut Dice, world: &World, pod: &mut Value) {
    add_terms(dice, world, pod, "podAntiAffinity");
}

/// The usual rule of a replicated service: one replica to a node or a zone.
pub fn one_per_domain(dice: &mut Dice, _: &World, pod: &mut Value) {
    let key = dice.pick(&[HOSTNAME, HOSTNAME, ZONE]);
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"case": pod.case()}}});
    pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED].push(term);
}

pub fn gates(dice: &mut Dice, _: &World, pod: &mut Value) {
    let names = dice.some(&["example.com/quota", "review"], 2);
    pod["spec"]["schedulingGates"] = names.into_iter().map(|name| json!({"name": name})).collect();
}
