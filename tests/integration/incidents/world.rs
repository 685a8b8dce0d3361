//! A tiny cluster with a controller and a scheduler of its own. `web` shares a pool of 8 cores with two neighbours.

use serde_json::{Value, json};

const NODES: [&str; 2] = ["a", "b"];
const CORES: u32 = 4;

#[derive(Clone)]
pub struct World {
    pub replicas: usize,
    pub cpu: u32,
    pub selector: &'static str,
    pub toleration: Option<String>,
    /// On the pool.
    pub taint: Option<String>,
    /// On cores, in `web`'s namespace.
    pub quota: u32,
    /// Their replicas, of one core each.
    pub neighbours: [usize; 2],
    /// How often each harmless thing has changed.
    pub noise: [u32; 6],
    pods: Vec<Pod>,
    made: usize,
}

#[derive(Clone)]
struct Pod {
    app: &'static str,
    number: usize,
    spec: Value,
    cpu: u32,
    node: &'static str,
}

impl World {
    pub fn new() -> Self {
        let (pods, made, noise, toleration, taint) = Default::default();
        Self {
            replicas: 2,
            cpu: 1,
            selector: "main",
            toleration,
            taint,
            quota: 1000,
            neighbours: [1, 1],
            noise,
            pods,
            made,
        }
    }

    /// Back to how it began, but for the noise.
    pub fn reset(&mut self) {
        *self = Self { noise: self.noise, pods: std::mem::take(&mut self.pods), made: self.made, ..Self::new() };
    }

    /// Each app with its replicas, its pods' cores and their spec.
    fn apps(&self) -> [(&'static str, usize, u32, Value); 3] {
        let any = json!([{"operator": "Exists"}]);
        let own = Vec::from_iter(self.toleration.iter().map(|key| json!({"key": key, "operator": "Exists"})));
        [
            ("first", self.neighbours[0], 1, spec(1000, "main", &any)),
            ("second", self.neighbours[1], 1, spec(1000, "main", &any)),
            ("web", self.replicas, self.cpu, spec(self.cpu * 1000, self.selector, &own.into())),
        ]
    }

    /// Does what the controllers and the scheduler would. Gives how many of `web`'s pods are left without a node.
    pub fn settle(&mut self) -> usize {
        for (app, replicas, _, spec) in self.apps() {
            self.pods.sort_by_key(|pod| pod.node.is_empty());
            let mut own = 0..replicas;
            self.pods.retain(|pod| pod.app != app || pod.spec == spec && own.next().is_some());
        }
        for (app, replicas, cpu, spec) in self.apps() {
            let allowed = if app == "web" { replicas.min((self.quota / cpu) as usize) } else { replicas };
            for _ in self.pods.iter().filter(|pod| pod.app == app).count()..allowed {
                self.made += 1;
                self.pods.push(Pod { app, number: self.made, spec: spec.clone(), cpu, node: "" });
            }
        }
        let is_welcome = self.selector == "main" && (self.taint.is_none() || self.taint == self.toleration);
        for at in 0..self.pods.len() {
            let Pod { app, cpu, node, .. } = self.pods[at];
            let used = |node: &str| self.pods.iter().filter(|it| it.node == node).map(|it| it.cpu).sum::<u32>();
            if node.is_empty() && (app != "web" || is_welcome) {
                self.pods[at].node = NODES.into_iter().find(|node| used(node) + cpu <= CORES).unwrap_or_default();
            }
        }
        self.replicas - self.pods.iter().filter(|pod| pod.app == "web" && !pod.node.is_empty()).count()
    }

    pub fn snapshot(&self) -> String {
        let [team, other_taint, other_label, request, replicas, churn] = self.noise;
        let main = |name| node(name, json!({"agentpool": "main", "team": format!("t{team}")}), self.taint.as_deref());
        let labels = json!({"agentpool": "other", "tier": format!("t{other_label}")});
        let mut all = vec![main("a"), main("b"), node("c", labels, (other_taint % 2 == 1).then_some("other"))];
        for (app, replicas, _, spec) in self.apps() {
            let pods = self.pods.iter().filter(|pod| pod.app == app).map(|pod| (pod.number, pod.node));
            all.extend(deployment(app, replicas, &spec, pods));
        }
        let (chat, replicas) =
            (spec(100 + request, "other", &json!([{"operator": "Exists"}])), 1 + replicas as usize % 3);
        all.extend(deployment("chat", replicas, &chat, (0..replicas).map(|at| (10 * churn as usize + at, "c"))));
        let used: u32 = self.pods.iter().filter(|pod| pod.app == "web").map(|pod| pod.cpu).sum();
        let mut quota = object("v1", "ResourceQuota", "web", "cores", json!({"hard": {"requests.cpu": self.quota}}));
        quota["status"] = json!({"hard": {"requests.cpu": self.quota}, "used": {"requests.cpu": used}});
        all.iter().chain([&quota]).map(|it| format!("{it}\n")).collect()
    }
}

fn object(version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

fn node(name: &str, labels: Value, taint: Option<&str>) -> Value {
    let taints = Vec::from_iter(taint.map(|key| json!({"key": key, "effect": "NoSchedule"})));
    let status = json!({"allocatable": {"cpu": CORES, "memory": "16Gi", "pods": 58}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": status})
}

fn spec(millicores: u32, pool: &str, tolerations: &Value) -> Value {
    let container =
        json!({"name": "main", "image": "app", "resources": {"requests": {"cpu": format!("{millicores}m")}}});
    json!({"containers": [container], "nodeSelector": {"agentpool": pool}, "tolerations": tolerations})
}

/// In a namespace of its name, with its ReplicaSet, and pods by their numbers and nodes.
fn deployment<'a>(
    name: &str,
    replicas: usize,
    spec: &Value,
    pods: impl Iterator<Item = (usize, &'a str)>,
) -> Vec<Value> {
    let hash = spec.to_string().bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let (set, labels) = (format!("{name}-{hash:x}"), json!({"app": name, "pod-template-hash": format!("{hash:x}")}));
    let controller = |kind, own: &str, labels: &Value| {
        let template = json!({"metadata": {"labels": labels}, "spec": spec});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
        object("apps/v1", kind, name, own, spec)
    };
    let owned = |mut object: Value, kind: &str, owner: &str| {
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": true}]);
        object
    };
    let pod = |(number, node): (usize, &str)| {
        let mut pod = object("v1", "Pod", name, &format!("{set}-{number}"), spec.clone());
        (pod["metadata"]["labels"], pod["spec"]["nodeName"]) = (labels.clone(), node.into());
        pod["status"]["phase"] = if node.is_empty() { "Pending" } else { "Running" }.into();
        owned(pod, "ReplicaSet", &set)
    };
    let mut head = controller("Deployment", name, &json!({"app": name}));
    head["spec"]["strategy"]["type"] = "Recreate".into();
    [head, owned(controller("ReplicaSet", &set, &labels), "Deployment", name)]
        .into_iter()
        .chain(pods.map(pod))
        .collect()
}
