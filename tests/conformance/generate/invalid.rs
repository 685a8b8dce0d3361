//! Specs on either side of the API server's validation. The server says which side each is on.

use serde_json::{Value, json};

use super::{Dice, World, ZONE};
use crate::json::merge;

pub fn borderline(dice: &mut Dice, _: &World, pod: &mut Value) {
    let spec = match dice.between(0..=6) {
        0 => json!({"nodeSelector": node_selector(dice)}),
        1 => json!({"tolerations": [toleration(dice)]}),
        2 => json!({"affinity": {"nodeAffinity": node_affinity(dice)}}),
        3 => {
            let terms = json!({"requiredDuringSchedulingIgnoredDuringExecution": [pod_term(dice)]});
            json!({"affinity": {dice.pick(&["podAffinity", "podAntiAffinity"]): terms}})
        }
        4 => json!({"topologySpreadConstraints": spread(dice)}),
        5 => json!({"containers": [{"name": "main", "image": "app:1", "resources": resources(dice)}]}),
        _ => other(dice),
    };
    merge(&mut pod["spec"], spec);
}

fn node_selector(dice: &mut Dice) -> Value {
    dice.pick(&[
        json!({"kubernetes.io/hostname": "ip-*"}),
        json!({"disk type": "ssd"}),
        json!({"Example.com/disk": "ssd"}),
        json!({"a/b/c": "ssd"}),
        json!({"disk": "ssd-"}),
        json!({"disk": "x".repeat(63)}),
        json!({"disk": "x".repeat(64)}),
        json!({"generation": 5}),
        json!({"edge": true}),
    ])
}

fn toleration(dice: &mut Dice) -> Value {
    dice.pick(&[
        json!({"value": "db"}),
        json!({"effect": "NoSchedule"}),
        json!({"key": "dedicated", "operator": "Exists", "value": "db"}),
        json!({"key": "dedicated", "operator": "exists"}),
        json!({"key": "dedicated", "operator": "In", "value": "db"}),
        json!({"key": "dedicated", "value": "db", "effect": "noschedule"}),
        json!({"key": "dedicated", "value": "db:NoSchedule"}),
        json!({"key": "dedicated", "value": "db", "effect": "NoSchedule", "tolerationSeconds": 5}),
        json!({"key": "dedicated", "value": "ci", "effect": "NoExecute", "tolerationSeconds": -5}),
    ])
}

fn node_affinity(dice: &mut Dice) -> Value {
    let expression = |operator, values: &[&str]| json!({"matchExpressions": [{"key": "generation", "operator": operator, "values": values}]});
    let field =
        |key, operator, values: &[&str]| json!({"matchFields": [{"key": key, "operator": operator, "values": values}]});
    let term = dice.pick(&[
        expression("In", &[]),
        expression("Exists", &["5"]),
        expression("Gt", &["1", "2"]),
        expression("Gt", &["-1"]),
        expression("Equals", &["5"]),
        expression("NotIn", &["5*"]),
        expression("NotIn", &["5"]),
        field("metadata.name", "In", &["n0", "n1"]),
        field("metadata.name", "Exists", &[]),
        field("metadata.name", "In", &["N0"]),
        field("spec.providerID", "In", &["n0"]),
    ]);
    match dice.between(0..=9) {
        0 => json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}),
        1..=2 => {
            // One that is accepted but cannot be parsed fails in scoring, which a held pod never reaches.
            let term = dice.pick(&[expression("In", &[]), expression("Equals", &["5"]), expression("Gt", &["4"])]);
            let preferred = json!([{"weight": dice.pick(&[0, 1, 100, 101]), "preference": term}]);
            json!({"preferredDuringSchedulingIgnoredDuringExecution": preferred})
        }
        _ => json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}),
    }
}

fn pod_term(dice: &mut Dice) -> Value {
    let mut term = json!({"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}});
    let change = dice.pick(&[
        json!({"topologyKey": ""}),
        json!({"topologyKey": "a zone"}),
        json!({"namespaces": ["Shop"]}),
        json!({"matchLabelKeys": ["app"]}),
        json!({"mismatchLabelKeys": ["app"]}),
        json!({"matchLabelKeys": ["version"], "mismatchLabelKeys": ["version"]}),
        json!({"matchLabelKeys": ["version"], "labelSelector": null}),
        json!({"labelSelector": {"matchLabels": {"app": "web*"}}}),
        json!({"labelSelector": {"matchExpressions": [{"key": "version", "operator": "Gt", "values": ["1"]}]}}),
        json!({"namespaceSelector": {"matchExpressions": [{"key": "env", "operator": "In"}]}}),
    ]);
    merge(&mut term, change);
    term
}

fn spread(dice: &mut Dice) -> Value {
    let selector = json!({"matchLabels": {"app": "web"}});
    let good =
        json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector});
    let mut changed = good.clone();
    let change = dice.pick(&[
        json!({"maxSkew": 0}),
        json!({"maxSkew": "1"}),
        json!({"topologyKey": ""}),
        json!({"topologyKey": "a zone"}),
        json!({"whenUnsatisfiable": null}),
        json!({"whenUnsatisfiable": "ScheduleAnyway"}),
        json!({"whenUnsatisfiable": "ScheduleAnyway", "minDomains": 2}),
        json!({"minDomains": 0}),
        json!({"nodeTaintsPolicy": "Honour"}),
        json!({"matchLabelKeys": ["app"]}),
        json!({"matchLabelKeys": ["version"], "labelSelector": null}),
    ]);
    merge(&mut changed, change);
    if dice.chance(25) { json!([good, changed]) } else { json!([changed]) }
}

fn resources(dice: &mut Dice) -> Value {
    dice.pick(&[
        json!({"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}),
        json!({"requests": {"cpu": "1.0004"}, "limits": {"cpu": "1.0001"}}),
        json!({"requests": {"cpu": "-1"}}),
        json!({"requests": {"memory": "1GB"}}),
        json!({"requests": {"memory": "1K"}}),
        json!({"requests": {"memory": "100m", "cpu": 0.5}}),
        json!({"requests": {"memory": "1E3", "cpu": ".5"}}),
        json!({"limits": {"gpu": "1"}}),
        json!({"limits": {"example.com/gpu": "500m"}}),
        json!({"requests": {"example.com/gpu": "1"}}),
        json!({"requests": {"example.com/gpu": "1"}, "limits": {"example.com/gpu": "2"}}),
        json!({"limits": {"hugepages-2Mi": "64Mi"}}),
        json!({"limits": {"hugepages-2Mi": "3Mi", "cpu": "1"}}),
        json!({"requests": {"kubernetes.io/widgets": "1"}}),
    ])
}

fn other(dice: &mut Dice) -> Value {
    let ports = |ports| json!([{"name": "main", "image": "app:1", "ports": ports}]);
    let port = |container, host| json!({"containerPort": container, "hostPort": host});
    dice.pick(&[
        json!({"containers": ports(json!([port(80, 80), port(81, 80)]))}),
        json!({"containers": ports(json!([port(80, 70000)]))}),
        json!({"containers": ports(json!([port(80, 8080)])), "hostNetwork": true}),
        json!({"containers": ports(json!([{"containerPort": 80, "hostPort": 80, "protocol": "tcp"}]))}),
        json!({"containers": []}),
        json!({"schedulingGates": [{"name": "a"}, {"name": "a"}]}),
        json!({"schedulingGates": [{"name": "a b"}]}),
        json!({"resources": {"requests": {"ephemeral-storage": "1Gi"}}}),
        json!({"resources": {"requests": {"cpu": "4"}, "limits": {"cpu": "3"}}}),
    ])
}
