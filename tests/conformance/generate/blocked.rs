//! A small cluster and one workload that is likely to be stuck in it, as a pure function of a seed.

use serde_json::{Value, json};

use super::{Dice, HOSTNAME, ZONE, ZONES, nodes::POOL, obstacles::OBSTACLES};
use crate::json::{Json, merge, object};

pub const CAPACITY_TYPE: &str = "eks.amazonaws.com/capacityType";

pub struct Blocked {
    pub namespace: Value,
    pub nodes: Vec<Value>,
    /// These always fit, and run before the workload is made.
    pub neighbours: Vec<Value>,
    pub quota: Option<Value>,
    pub workload: Value,
    /// The template to roll out if the first one runs.
    pub next_template: Option<Value>,
}

/// What the obstacles work on.
pub(super) struct Draft {
    pub dice: Dice,
    pub namespace: String,
    pub nodes: Vec<Value>,
    pub neighbours: Vec<Value>,
    pub replicas: usize,
    pub template: Value,
    /// The workload's own share of a quota: pods, and thousandths of a CPU.
    pub allowance: Option<(usize, usize)>,
}

pub fn case(seed: u64) -> Blocked {
    let mut dice = Dice(fastrand::Rng::with_seed(seed));
    let kind = dice.weighted(&[
        (6, "Deployment"),
        (4, "StatefulSet"),
        (2, "Job"),
        (2, "ReplicaSet"),
        (2, "DaemonSet"),
        (2, "Pod"),
    ]);
    let mut draft = Draft {
        namespace: format!("case-{seed}"),
        nodes: nodes(&mut dice, seed),
        neighbours: Vec::new(),
        replicas: dice.between(1..=3),
        template: template(&mut dice, "subject"),
        allowance: None,
        dice,
    };
    let mut harmless = draft.template.clone();
    harmless["spec"]["tolerations"] = json!([{"operator": "Exists"}]);
    let count = draft.dice.pick(&[1, 1, 1, 2, 2, 3]);
    let mut obstacles: Vec<_> = (0..count).map(|_| draft.dice.between(0..=OBSTACLES.len() - 1)).collect();
    obstacles.sort_unstable();
    obstacles.dedup();
    obstacles.into_iter().for_each(|index| OBSTACLES[index](&mut draft));

    // A rollout meets the obstacles with its new template alone, or with both.
    let mut next = draft.template.clone();
    next["spec"]["containers"][0]["image"] = "app:2".into();
    let rolls = matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet");
    let first = if rolls && draft.dice.chance(25) { harmless } else { draft.template.clone() };
    let workload = draft.workload(kind, draft.replicas, first);
    let quota = draft.allowance.filter(|_| kind != "Pod").map(|(pods, cpu)| {
        let others: usize = draft.neighbours.iter().map(|it| pods_of(it, draft.nodes.len())).sum();
        let hard = json!({"pods": (pods + others).to_string(), "requests.cpu": format!("{}m", cpu + others * 200)});
        object("v1", "ResourceQuota", &draft.namespace, "quota", json!({"spec": {"hard": hard}}))
    });
    let Draft { namespace, nodes, neighbours, .. } = draft;
    let namespace = object("v1", "Namespace", "", &namespace, json!({}));
    Blocked { namespace, nodes, neighbours, quota, workload, next_template: rolls.then_some(next) }
}

fn pods_of(workload: &Value, nodes: usize) -> usize {
    match workload.text("/kind") {
        "DaemonSet" => nodes,
        _ => workload.count("/spec/replicas").max(workload.count("/spec/parallelism")).max(1),
    }
}

fn nodes(dice: &mut Dice, seed: u64) -> Vec<Value> {
    let mut nodes = Vec::new();
    for (pool, disk, capacity_type) in dice.some(&[("general", "hdd", "ON_DEMAND"), ("fast", "ssd", "SPOT")], 2) {
        let size = json!({"cpu": dice.pick(&["1930m", "2"]), "memory": dice.pick(&["3Gi", "4G"]), "pods": "20"});
        for _ in 0..dice.between(1..=2) {
            let name = format!("n{}-{seed}", nodes.len());
            let labels = json!({
                HOSTNAME: name, ZONE: dice.pick(&ZONES), POOL: pool, CAPACITY_TYPE: capacity_type, "disk": disk,
                "kubernetes.io/os": "linux",
            });
            let status = json!({"capacity": size, "conditions": [{"type": "Ready", "status": "True"}]});
            nodes.push(object("v1", "Node", "", &name, json!({"metadata": {"labels": labels}, "status": status})));
        }
    }
    nodes
}

/// It has settings that no fix is about, so that a step which loses them shows.
pub(super) fn template(dice: &mut Dice, name: &str) -> Value {
    let main = json!({
        "name": "main", "image": "app:1", "env": [{"name": "KEEP", "value": "it's $HOME"}],
        "resources": {"requests": {"cpu": "200m", "memory": "128Mi"}},
    });
    json!({
        "metadata": {"labels": {"case": name, "app": name, "tier": "backend"}},
        "spec": {"containers": [main], "terminationGracePeriodSeconds": dice.pick(&[0, 0, 30])},
    })
}

impl Draft {
    /// Named after its template's `case` label.
    pub fn workload(&mut self, kind: &str, replicas: usize, template: Value) -> Value {
        let (name, dice) = (template.case().to_owned(), &mut self.dice);
        let rolling =
            |surge: u8, unavailable: u8| json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
        let on_delete = json!({"type": "OnDelete"});
        let own = match kind {
            "Pod" => return object("v1", kind, &self.namespace, &name, template),
            "Job" => {
                json!({"parallelism": replicas, "selector": null, "template": {"spec": {"restartPolicy": "Never"}}})
            }
            "Deployment" => {
                let strategies = [json!({}), json!({}), rolling(1, 0), rolling(0, 1), json!({"type": "Recreate"})];
                json!({"replicas": replicas, "strategy": dice.pick(&strategies)})
            }
            "StatefulSet" => json!({
                "replicas": replicas, "podManagementPolicy": dice.pick(&["OrderedReady", "Parallel"]),
                "updateStrategy": if dice.chance(15) { on_delete } else { json!({}) },
            }),
            "DaemonSet" => json!({"updateStrategy": dice.pick(&[json!({}), json!({}), rolling(1, 0), on_delete])}),
            _ => json!({"replicas": replicas}),
        };
        let mut spec = json!({"selector": {"matchLabels": {"case": name, "app": name}}, "template": template});
        merge(&mut spec, own);
        let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
        object(api_version, kind, &self.namespace, &name, json!({"spec": spec}))
    }
}
