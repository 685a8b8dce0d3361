//! Small objects, from which awkward clusters are put together.

use serde_json::{Value, json};

use crate::cluster::text::with;

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONES: [&str; 3] = ["us-west-2a", "us-west-2b", "us-west-2c"];
const LONG_AGO: &str = "2026-01-05T08:00:00Z";
const NAMESPACES: usize = 20;

pub fn ready() -> Value {
    json!([{"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": LONG_AGO}])
}

/// Of 16 cores, in `groups` groups.
pub fn nodes(count: usize, groups: usize, taints: &Value) -> Vec<Value> {
    let node = |number: usize| {
        let (name, size) = (node_name(number), json!({"cpu": "16", "memory": "60Gi", "pods": "110"}));
        let labels = json!({HOST: name, ZONE: ZONES[number % ZONES.len()], "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64", "eks.amazonaws.com/nodegroup": format!("group-{}", number % groups)});
        json!({"apiVersion": "v1", "kind": "Node", "spec": {"taints": taints},
            "metadata": {"name": name, "labels": labels, "creationTimestamp": LONG_AGO},
            "status": {"capacity": size, "allocatable": size, "conditions": ready()}})
    };
    (0..count).map(node).collect()
}

pub fn node_name(number: usize) -> String {
    format!("node-{number}")
}

/// Nodes that have one core free.
pub fn full_cluster(count: usize) -> Vec<Value> {
    let tenant = |number| {
        let homes = (0..10).map(|replica| Some((number * 10 + replica) % count));
        App::new("tenant", number, "1500m", 256).running_on(homes)
    };
    nodes(count, 10, &json!([])).into_iter().chain((0..count).flat_map(tenant)).collect()
}

pub struct App {
    pub name: String,
    pub namespace: String,
    pub spec: Value,
}

impl App {
    pub fn new(prefix: &str, number: usize, cpu: &str, mebibytes: usize) -> Self {
        let requests = json!({"cpu": cpu, "memory": format!("{mebibytes}Mi")});
        let spec = json!({"containers": [{"name": "app", "image": "app:1", "resources": {"requests": requests}}]});
        Self { name: format!("{prefix}-{number}"), namespace: format!("team-{}", number % NAMESPACES), spec }
    }

    pub fn with(self, rules: Value) -> Self {
        Self { spec: with(self.spec, rules), ..self }
    }

    pub fn kept_apart(self) -> Self {
        let term = json!({"labelSelector": {"matchLabels": self.labels()}, "topologyKey": HOST});
        self.with(json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}))
    }

    pub fn spread_over(self, key: &str) -> Self {
        let rule = json!({"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": self.labels()}});
        self.with(json!({"topologySpreadConstraints": [rule]}))
    }

    fn labels(&self) -> Value {
        json!({"app": self.name})
    }

    fn object(&self, kind: &str, name: &str, owner: Option<&Value>, spec: Value) -> Value {
        let owners = owner.map(|it| {
            json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": it["metadata"]["name"],
                "uid": it["metadata"]["uid"], "controller": true})
        });
        let metadata = json!({"name": name, "namespace": self.namespace, "uid": format!("{kind}-{name}"),
            "labels": self.labels(), "creationTimestamp": LONG_AGO, "ownerReferences": Vec::from_iter(owners)});
        let version = match kind {
            "Pod" => "v1",
            "Job" => "batch/v1",
            _ => "apps/v1",
        };
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    }

    fn controller(&self, kind: &str, owner: Option<&Value>, count: Value) -> Value {
        let template = json!({"metadata": {"labels": self.labels()}, "spec": self.spec});
        let spec = json!({"selector": {"matchLabels": self.labels()}, "template": template});
        self.object(kind, &self.name, owner, with(spec, count))
    }

    pub fn deployment(&self, replicas: usize) -> Value {
        self.controller("Deployment", None, json!({"replicas": replicas}))
    }

    pub fn pod(&self, replica: usize, owner: Option<&Value>, node: Option<usize>) -> Value {
        let pod = self.object("Pod", &format!("{}-{replica}", self.name), owner, self.spec.clone());
        let Some(node) = node else { return with(pod, json!({"status": {"phase": "Pending"}})) };
        let spec = with(self.spec.clone(), json!({"nodeName": node_name(node)}));
        with(pod, json!({"spec": spec, "status": {"phase": "Running", "conditions": ready()}}))
    }

    /// A Deployment with its ReplicaSet and pods. A pod with no node is pending.
    pub fn running_on(&self, nodes: impl IntoIterator<Item = Option<usize>>) -> Vec<Value> {
        let nodes = Vec::from_iter(nodes);
        let deployment = self.deployment(nodes.len());
        let set = self.controller("ReplicaSet", Some(&deployment), json!({"replicas": nodes.len()}));
        let pods = nodes.into_iter().enumerate().map(|(replica, node)| self.pod(replica, Some(&set), node));
        pods.chain([deployment, set.clone()]).collect()
    }

    pub fn pending_job(self) -> [Value; 2] {
        let app = self.with(json!({"restartPolicy": "Never"}));
        let job = app.controller("Job", None, json!({"parallelism": 1, "completions": 1}));
        [app.pod(0, Some(&job), None), job]
    }
}
