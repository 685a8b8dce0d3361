//! Seeded clusters with Karpenter, as people run them, and workloads that their existing nodes cannot take.

mod classes;
pub mod edits;
mod market;
mod nodes;
mod pools;
mod workloads;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    dice::Dice,
    json::{Json, object},
};

pub const CASES_PER_CLUSTER: usize = 25;
const ZONES: [&str; 4] = ["us-west-2a", "us-west-2b", "us-west-2c", "us-west-2d"];
const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";
const ARCH: &str = "kubernetes.io/arch";
const CAPACITY: &str = "karpenter.sh/capacity-type";
const TYPE: &str = "node.kubernetes.io/instance-type";
const NAMESPACE: &str = "shop";

#[derive(Clone, PartialEq, Serialize)]
pub struct Scenario {
    /// Kubernetes objects, Karpenter's own Deployment among them.
    pub objects: Vec<Value>,
    /// The AWS CLI's outputs, under the names that the judge takes.
    pub aws: Value,
    pub workloads: Vec<Value>,
}

pub fn scenario(seed: u64, version: &str) -> Scenario {
    let dice = &mut Dice(fastrand::Rng::with_seed(seed));
    let mut aws = market::market(dice);
    let classes = classes::classes(dice, &mut aws);
    let mut pools = pools::pools(dice, &classes);
    let nodes = nodes::nodes(dice, &aws, &classes, &mut pools);
    let mut objects = vec![controller(dice, version), object("v1", "Namespace", "", NAMESPACE, json!({}))];
    let is_held_up = nodes.iter().any(|object| object.name() == "stuck");
    let workloads = (0..CASES_PER_CLUSTER)
        .map(|at| workloads::workload(dice, &format!("w{at}"), &pools, is_held_up, &mut objects))
        .collect();
    objects.extend([classes, pools::overlays(dice), workloads::storage_classes(), pools, nodes].concat());
    Scenario { objects, aws, workloads }
}

fn controller(dice: &mut Dice, version: &str) -> Value {
    let settings = [
        (85, "FEATURE_GATES", "ReservedCapacity=true,NodeOverlay=true"),
        (15, "PREFERENCE_POLICY", "Ignore"),
        (20, "MIN_VALUES_POLICY", "BestEffort"),
        (20, "RESERVED_ENIS", "2"),
        (15, "VM_MEMORY_OVERHEAD_PERCENT", "0.04"),
    ];
    let set = settings.into_iter().filter(|(percent, ..)| dice.chance(*percent));
    let env: Vec<Value> = set.map(|(_, name, value)| json!({"name": name, "value": value})).collect();
    let container =
        json!({"name": "controller", "image": format!("example.com/karpenter/controller:{version}"), "env": env});
    let labels = json!({"app": "karpenter"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "Deployment", "kube-system", "karpenter", json!({"spec": spec}))
}

impl Scenario {
    pub fn of_kind<'a>(&'a mut self, kind: &'a str) -> impl Iterator<Item = &'a mut Value> {
        self.objects.iter_mut().filter(move |object| object["kind"] == kind)
    }

    /// Karpenter's environment, as the flags of the same names.
    pub fn flags(&self) -> Vec<String> {
        let controller = self.objects.iter().filter(|object| object.name() == "karpenter");
        let env = controller.flat_map(|it| it.items("/spec/template/spec/containers")).flat_map(|it| it.items("/env"));
        env.map(|it| format!("--{}={}", it.text("/name").to_lowercase().replace('_', "-"), it.text("/value"))).collect()
    }
}

/// The pods that the workload's controller would make, and the claims that it would make for them.
pub fn pods_of(workload: &Value, objects: &[Value]) -> (Vec<Value>, Vec<Value>) {
    let (mut pods, mut claims) = (Vec::new(), Vec::new());
    for ordinal in 0..workload.count("/spec/replicas") {
        // The judge takes pods in order of name.
        let name = format!("{}-{ordinal:03}", workload.name());
        let mut pod = object("v1", "Pod", NAMESPACE, &name, workload["spec"]["template"].clone());
        for template in workload.items("/spec/volumeClaimTemplates") {
            let claim = format!("{}-{}-{ordinal}", template.name(), workload.name());
            pod["spec"]["volumes"]
                .push(json!({"name": template.name(), "persistentVolumeClaim": {"claimName": claim}}));
            if !objects.iter().any(|object| object.name() == claim) {
                claims.push(object(
                    "v1",
                    "PersistentVolumeClaim",
                    NAMESPACE,
                    &claim,
                    json!({"spec": template["spec"]}),
                ));
            }
        }
        pods.push(pod);
    }
    (pods, claims)
}

fn requirement(key: &str, operator: &str, values: &[&str]) -> Value {
    let mut requirement = json!({"key": key, "operator": operator});
    values.iter().for_each(|value| requirement["values"].push((*value).into()));
    requirement
}

/// One on a label of the AWS provider, such as `family`.
fn of_type(name: &str, operator: &str, values: &[&str]) -> Value {
    requirement(&format!("karpenter.k8s.aws/instance-{name}"), operator, values)
}

fn conditions(states: &[(&str, &str)]) -> Value {
    let condition = |(name, status): &(&str, &str)| json!({"type": name, "status": status, "reason": name, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    states.iter().map(condition).collect()
}
