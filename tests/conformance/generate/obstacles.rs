//! The things that keep a workload from running. Each changes the workload, the nodes or the neighbours.

use serde_json::{Value, json};

use super::{
    HOSTNAME, ZONE,
    blocked::{CAPACITY_TYPE, Draft, template},
    nodes::{BETA_ZONE, POOL},
};
use crate::json::{Json, merge};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub(super) const OBSTACLES: [fn(&mut Draft); 13] = [
    taint,
    slip,
    unmet_selector,
    one_each,
    too_wide,
    repelled,
    attracted,
    spread,
    requests,
    host_port,
    quota,
    cordon,
    gate,
];

impl Draft {
    fn spec(&mut self) -> &mut Value {
        &mut self.template["spec"]
    }

    fn label_of_a_node(&mut self, key: &str) -> String {
        self.dice.pick(&self.nodes)["metadata"]["labels"][key].as_str().unwrap_or_default().to_owned()
    }

    /// By the node selector or by node affinity.
    fn select(&mut self, key: &str, value: &str) {
        if self.dice.chance(55) {
            return self.spec()["nodeSelector"][key] = value.into();
        }
        let beside = self.dice.chance(40).then(|| json!({"key": "kubernetes.io/os", "operator": "Exists"}));
        let terms = &mut self.spec()["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"];
        if terms.is_null() {
            *terms = json!([{"matchExpressions": Vec::from_iter(beside)}]);
        }
        terms[0]["matchExpressions"].push(json!({"key": key, "operator": "In", "values": [value]}));
    }

    /// Has a pod on every node, or is a single pod.
    fn neighbour(&mut self, name: &str, spec: Value) {
        let mut template = template(&mut self.dice, name);
        merge(&mut template["spec"], spec);
        template["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
        let kinds =
            [(4, "Deployment"), (2, "StatefulSet"), (2, "DaemonSet"), (1, "ReplicaSet"), (1, "Job"), (1, "Pod")];
        let kind = self.dice.weighted(&kinds);
        let neighbour = self.workload(kind, self.nodes.len(), template);
        self.neighbours.push(neighbour);
    }
}

fn term(label: &str, value: &str, key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {label: value}}, "topologyKey": key})
}

fn add_taint(node: &mut Value, taint: &Value) {
    node["spec"]["taints"].push(taint.clone());
}

fn taint(it: &mut Draft) {
    let (key, value, effect) = it.dice.pick(&[
        ("dedicated", "db", "NoSchedule"),
        ("dedicated", "ci", "NoExecute"),
        ("example.com/reserved", "", "NoSchedule"),
    ]);
    let (pool, everywhere) = (it.label_of_a_node(POOL), it.dice.chance(40));
    let tainted = it.nodes.iter_mut().filter(|node| everywhere || node["metadata"]["labels"][POOL] == *pool);
    tainted.for_each(|node| add_taint(node, &json!({"key": key, "value": value, "effect": effect})));
    if !everywhere {
        it.select(POOL, &pool);
    }
    // A toleration that the pod already needs must survive the fix.
    if it.dice.chance(40) {
        let needed = json!({"key": "team", "value": "a", "effect": "NoSchedule"});
        it.nodes.iter_mut().for_each(|node| add_taint(node, &needed));
        it.spec()["tolerations"].push(needed);
    }
    if it.dice.chance(25) {
        it.spec()["tolerations"].push(json!({"key": key, "value": "other", "effect": effect}));
    }
}

fn slip(it: &mut Draft) {
    let (key, value) = match it.dice.between(0..=4) {
        0 => ("disk", it.label_of_a_node("disk").to_uppercase()),
        1 => ("eks.amazonaws.com/nodeGroup", it.label_of_a_node(POOL)),
        2 => (BETA_ZONE, it.label_of_a_node(ZONE)),
        3 => ("karpenter.sh/capacity-type", it.label_of_a_node(CAPACITY_TYPE).to_lowercase().replace('_', "-")),
        _ => (POOL, it.label_of_a_node(POOL) + "s"),
    };
    it.select(key, &value);
}

fn unmet_selector(it: &mut Draft) {
    let (key, value) = it.dice.pick(&[("workload", "analytics"), ("example.com/rack", "r1"), ("disk", "tape")]);
    it.select(key, value);
}

/// As many replicas as nodes, which stops a rollout, or one more.
fn one_each(it: &mut Draft) {
    it.replicas = it.nodes.len() + it.dice.between(0..=1);
    let mut term = term("app", "subject", it.dice.pick(&[HOSTNAME, HOSTNAME, ZONE]));
    if it.dice.chance(15) {
        term["matchLabelKeys"] = json!(["tier"]);
    }
    it.spec()["affinity"]["podAntiAffinity"][REQUIRED].push(term);
}

fn too_wide(it: &mut Draft) {
    it.neighbour("sibling", json!({}));
    let term = term("tier", "backend", it.dice.pick(&[HOSTNAME, ZONE]));
    it.spec()["affinity"]["podAntiAffinity"][REQUIRED].push(term);
}

fn repelled(it: &mut Draft) {
    // Only the workload shares this label, so that the neighbours always fit.
    let term =
        it.dice.pick(&[term("part", "shop", HOSTNAME), term("part", "shop", HOSTNAME), term("app", "subject", ZONE)]);
    it.template["metadata"]["labels"]["part"] = "shop".into();
    it.neighbour("loner", json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}));
    if let Some(loner) = it.neighbours.last_mut() {
        let pod = if loner["kind"] == "Pod" { loner } else { &mut loner["spec"]["template"] };
        pod["metadata"]["labels"]["part"] = "shop".into();
    }
}

fn attracted(it: &mut Draft) {
    let term = it.dice.pick(&[term("app", "absent", HOSTNAME), term("app", "subject", BETA_ZONE)]);
    it.spec()["affinity"]["podAffinity"][REQUIRED].push(term);
}

fn spread(it: &mut Draft) {
    let constraint = |key: &str, when: &str| {
        let selector = json!({"matchLabels": {"app": "subject"}});
        json!({"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": when, "labelSelector": selector})
    };
    it.replicas = it.replicas.max(it.nodes.len() + 1).min(4);
    let mut strict = constraint(it.dice.pick(&[ZONE, HOSTNAME]), "DoNotSchedule");
    match it.dice.between(0..=2) {
        0 => strict["minDomains"] = 5.into(),
        1 => strict["topologyKey"] = it.dice.pick(&[BETA_ZONE, "rack"]).into(),
        _ => add_taint(&mut it.nodes[0], &json!({"key": "maintenance", "effect": "NoSchedule"})),
    }
    it.spec()["topologySpreadConstraints"].push(strict);
    if it.dice.chance(40) {
        let preference = constraint(it.dice.pick(&[ZONE, POOL]), "ScheduleAnyway");
        it.spec()["topologySpreadConstraints"].push(preference);
    }
}

fn requests(it: &mut Draft) {
    let (resource, amount) =
        it.dice.pick(&[("cpu", "1100m"), ("cpu", "1900m"), ("cpu", "2500m"), ("memory", "2Gi"), ("memory", "5Gi")]);
    let mut large = json!({"requests": {"cpu": "200m"}});
    large["requests"][resource] = amount.into();
    if it.dice.chance(40) {
        large["limits"][resource] = amount.into();
    }
    let other = json!({"name": "other", "image": "app:1", "resources": large});
    match it.dice.between(0..=3) {
        0 => it.spec()["initContainers"].push(other),
        1 => it.spec()["containers"].push(other),
        _ => it.spec()["containers"][0]["resources"] = large,
    }
    if it.dice.chance(40) {
        it.neighbour("tenant", json!({}));
    }
}

fn host_port(it: &mut Draft) {
    let mut ports = json!([{"name": "admin", "containerPort": 9000}, {"containerPort": 8080, "hostPort": 8080}]);
    if it.dice.chance(25) {
        ports.push(json!({"containerPort": 8080, "hostPort": 8080, "protocol": "UDP"}));
    }
    it.spec()["containers"][0]["ports"] = ports.clone();
    it.spec()["hostNetwork"] = it.dice.chance(25).into();
    if it.dice.chance(50) {
        return it.replicas = it.nodes.len() + it.dice.between(0..=1);
    }
    let mut holder = template(&mut it.dice, "holder")["spec"].take();
    holder["containers"][0]["ports"] = ports;
    it.neighbour("holder", holder);
}

fn quota(it: &mut Draft) {
    let allowed = it.dice.between(0..=it.replicas);
    it.allowance = Some(if it.dice.chance(50) { (allowed, 50_000) } else { (50, allowed * 200 + 100) });
}

fn cordon(it: &mut Draft) {
    let spared = usize::from(it.dice.chance(25));
    it.nodes.iter_mut().skip(spared).for_each(|node| node["spec"]["unschedulable"] = true.into());
}

fn gate(it: &mut Draft) {
    it.spec()["schedulingGates"] = json!([{"name": "example.com/approval"}]);
}
