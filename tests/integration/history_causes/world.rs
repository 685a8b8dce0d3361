//! A tiny cluster in which `web` needs the group `ci`, the ways to hurt it, and changes that do it no harm.

use base64::prelude::*;
use serde_json::{Value, json};

pub const LABEL_TAG: &str = "k8s.io/cluster-autoscaler/node-template/label/pool";
const HOSTNAME: &str = "kubernetes.io/hostname";
/// The nodes of `ci`, each named for its zone.
const CI_NODES: [&str; 2] = ["a", "b"];
/// A node of no ASG, in zone a.
const OTHER_NODE: &str = "a-other";

#[derive(Clone, Copy, PartialEq)]
pub enum Harm {
    Taint,
    Label,
    Tag,
    MaxSize,
    AntiAffinity,
    Request,
    DaemonSet,
    Zone,
    /// In `web`'s selector.
    Typo,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scene {
    /// `ci` is fixed at two nodes, each with a pod of `db` and one of `web`. Those of `web` are replaced as harm comes.
    Replaced,
    /// The same, but they run on.
    LeftRunning,
    /// `ci` is empty, and `web` is a CronJob that needs two nodes of it.
    AtZero,
}

/// The harmless changes. Some are to the same group or workload as the harm, and some are of the same sort.
enum Knob {
    CiTag,
    CiLabel,
    WebToleration,
    OtherTaint,
    OtherLabel,
    ChatRequest,
    ChatReplicas,
    ChatPods,
    OtherDaemonSet,
}

pub const KNOBS: usize = Knob::OtherDaemonSet as usize + 1;

pub struct World {
    pub scene: Scene,
    pub harm: Option<Harm>,
    /// How often each has been turned.
    pub knobs: [u32; KNOBS],
}

impl World {
    fn has(&self, harm: Harm) -> bool {
        self.harm == Some(harm)
    }

    fn turns(&self, knob: Knob) -> u32 {
        self.knobs[knob as usize]
    }

    fn is_on(&self, knob: Knob) -> bool {
        self.turns(knob) % 2 == 1
    }

    fn ci_nodes(&self) -> &'static [&'static str] {
        if self.scene == Scene::AtZero { &[] } else { &CI_NODES }
    }

    fn pool(&self) -> &str {
        if self.has(Harm::Label) { "build" } else { "ci" }
    }

    pub fn kubernetes(&self) -> String {
        let labels = json!({"agentpool": "other", "pool": format!("other-{}", self.turns(Knob::OtherLabel))});
        let taints = Vec::from_iter(self.is_on(Knob::OtherTaint).then(|| taint("lane", "other")));
        let mut all = vec![node(OTHER_NODE, labels, taints, true)];
        for name in self.ci_nodes() {
            let is_up = !(self.has(Harm::Zone) && *name == "b");
            let taints = [
                self.has(Harm::Taint).then(|| taint("lane", "ci")),
                (!is_up).then(|| taint("node.kubernetes.io/unreachable", "")),
            ];
            let labels = json!({"pool": self.pool(), "team": format!("t{}", self.turns(Knob::CiLabel))});
            all.push(node(name, labels, taints.into_iter().flatten().collect(), is_up));
        }
        all.extend(self.web().into_iter().chain(self.neighbours()).chain(self.bystanders()));
        lines(&all)
    }

    fn web(&self) -> Vec<Value> {
        let mut own = spec(if self.scene == Scene::AtZero { 3000 } else { 1000 }, json!({"pool": "ci"}));
        // A new template would replace its pods.
        if self.scene != Scene::LeftRunning && self.is_on(Knob::WebToleration) {
            own["tolerations"] = json!([{"key": "spot", "operator": "Exists"}]);
        }
        if self.scene != Scene::AtZero {
            own["affinity"] = apart_from("web");
        }
        if self.has(Harm::Request) {
            own["containers"][0]["resources"]["requests"]["cpu"] = "2500m".into();
        } else if self.has(Harm::Typo) {
            own["nodeSelector"]["pool"] = "cl".into();
        }
        if self.scene == Scene::AtZero {
            own["restartPolicy"] = "Never".into();
            let job = json!({"spec": {"parallelism": 2, "template": {"spec": own}}});
            return vec![object("batch/v1", "CronJob", "web", json!({"schedule": "0 3 * * *", "jobTemplate": job}))];
        }
        let nodes = match self.harm {
            None => CI_NODES,
            Some(Harm::Taint) if self.scene == Scene::LeftRunning => CI_NODES,
            Some(Harm::Zone) => ["a", ""],
            Some(_) => ["", ""],
        };
        deployment("web", &own, &nodes, 0)
    }

    fn neighbours(&self) -> Vec<Value> {
        if self.scene == Scene::AtZero {
            return Vec::new();
        }
        let mut db = spec(2000, json!({}));
        db["tolerations"] = json!([{"operator": "Exists"}]);
        if self.has(Harm::AntiAffinity) {
            db["affinity"] = apart_from("web");
        }
        let mut all = deployment("db", &db, &CI_NODES, 0);
        if self.has(Harm::DaemonSet) {
            all.extend(daemon_set("scanner", spec(1500, json!({"pool": "ci"})), &CI_NODES));
        }
        all
    }

    fn bystanders(&self) -> Vec<Value> {
        let elsewhere = |millicores| {
            let mut spec = spec(millicores, json!({"agentpool": "other"}));
            spec["tolerations"] = json!([{"operator": "Exists"}]);
            spec
        };
        let nodes = vec![OTHER_NODE; 1 + usize::from(self.is_on(Knob::ChatReplicas))];
        let chat = elsewhere(100 + 10 * self.turns(Knob::ChatRequest));
        let mut all = deployment("chat", &chat, &nodes, self.turns(Knob::ChatPods));
        if self.is_on(Knob::OtherDaemonSet) {
            all.extend(daemon_set("logs", elsewhere(50), &[OTHER_NODE]));
        }
        if self.scene == Scene::AtZero {
            let mut autoscaler = elsewhere(100);
            autoscaler["containers"][0]["image"] = "example/cluster-autoscaler:v1.34.1".into();
            let discovery = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled";
            autoscaler["containers"][0]["command"] = json!(["./cluster-autoscaler", discovery]);
            all.extend(deployment("cluster-autoscaler", &autoscaler, &[OTHER_NODE], 0));
        }
        all
    }

    pub fn aws(&self) -> String {
        let tags = [
            ("k8s.io/cluster-autoscaler/enabled", "true".to_owned()),
            ("kubernetes.io/cluster/prod", "owned".into()),
            ("cost-centre", self.turns(Knob::CiTag).to_string()),
            (LABEL_TAG, "ci".into()),
        ];
        let tags = tags.iter().filter(|(key, _)| !(self.has(Harm::Tag) && *key == LABEL_TAG));
        let member = |name: &&str| {
            let (id, zone) = (format!("i-{name}"), format!("eu-west-1{name}"));
            json!({"InstanceId": id, "InstanceType": "m5.xlarge", "AvailabilityZone": zone, "LifecycleState": "InService"})
        };
        // As in life, new flags for the kubelet are a new version of the launch template.
        let version = 1 + u32::from(self.has(Harm::Taint)) + 2 * u32::from(self.has(Harm::Label));
        let taint = if self.has(Harm::Taint) { ", '--register-with-taints=lane=ci:NoSchedule'" } else { "" };
        let flags = format!("[--node-labels=pool={}{taint}]", self.pool());
        let user_data =
            format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {{kubelet: {{flags: {flags}}}}}");
        lines(&[
            json!({"AutoScalingGroups": [{
                "AutoScalingGroupName": "ci",
                "MinSize": self.ci_nodes().len(),
                "DesiredCapacity": self.ci_nodes().len(),
                "MaxSize": if self.has(Harm::MaxSize) { 1 } else { 2 },
                "AvailabilityZones": ["eu-west-1a", "eu-west-1b"],
                "LaunchTemplate": {"LaunchTemplateId": "lt-ci", "Version": version.to_string()},
                "Instances": self.ci_nodes().iter().map(member).collect::<Vec<_>>(),
                "Tags": tags.map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Vec<_>>(),
            }]}),
            json!({"LaunchTemplateVersions": [{
                "LaunchTemplateId": "lt-ci",
                "VersionNumber": version,
                "LaunchTemplateData": {"InstanceType": "m5.xlarge", "UserData": BASE64_STANDARD.encode(user_data)},
            }]}),
            json!({"InstanceTypes": [{
                "InstanceType": "m5.xlarge",
                "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
                "VCpuInfo": {"DefaultVCpus": 4},
                "MemoryInfo": {"SizeInMiB": 16384},
            }]}),
        ])
    }
}

fn lines(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("{document}\n")).collect()
}

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn taint(key: &str, value: &str) -> Value {
    json!({"key": key, "value": value, "effect": "NoSchedule"})
}

fn node(name: &str, mut labels: Value, taints: Vec<Value>, is_up: bool) -> Value {
    let zone = format!("eu-west-1{}", &name[..1]);
    let mut node =
        object("v1", "Node", name, json!({"providerID": format!("aws:///{zone}/i-{name}"), "taints": taints}));
    labels[HOSTNAME] = name.into();
    labels["topology.kubernetes.io/zone"] = zone.into();
    node["metadata"]["labels"] = labels;
    let ready = json!({"type": "Ready", "status": if is_up { "True" } else { "Unknown" }});
    node["status"] = json!({"allocatable": {"cpu": "3920m", "memory": "14Gi", "pods": "58"}, "conditions": [ready]});
    node
}

fn spec(millicores: u32, selector: Value) -> Value {
    let container =
        json!({"name": "main", "image": "app", "resources": {"requests": {"cpu": format!("{millicores}m")}}});
    json!({"containers": [container], "nodeSelector": selector})
}

fn apart_from(app: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOSTNAME});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

fn owned_by(kind: &str, name: &str, mut object: Value) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true}]);
    object
}

/// Pending if `node` is empty.
fn pod(name: &str, labels: &Value, spec: &Value, node: &str) -> Value {
    let mut pod = object("v1", "Pod", name, spec.clone());
    pod["metadata"]["labels"] = labels.clone();
    pod["spec"]["nodeName"] = node.into();
    pod["status"]["phase"] = if node.is_empty() { "Pending" } else { "Running" }.into();
    pod
}

fn controller(kind: &str, name: &str, labels: &Value, spec: &Value) -> Value {
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    object("apps/v1", kind, name, json!({"selector": {"matchLabels": labels}, "template": template}))
}

/// With its ReplicaSet, and a pod for each of `nodes`. A pod with another template, node or `generation` has another name.
fn deployment(name: &str, spec: &Value, nodes: &[&str], generation: u32) -> Vec<Value> {
    let hash = spec.to_string().bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let (set, labels) = (format!("{name}-{hash:x}"), json!({"app": name, "pod-template-hash": format!("{hash:x}")}));
    let mut all = vec![
        controller("Deployment", name, &json!({"app": name}), spec),
        owned_by("Deployment", name, controller("ReplicaSet", &set, &labels, spec)),
    ];
    all.iter_mut().for_each(|it| it["spec"]["replicas"] = nodes.len().into());
    all[0]["spec"]["strategy"]["type"] = "Recreate".into();
    let pods =
        nodes.iter().enumerate().map(|(at, node)| pod(&format!("{set}-{generation}{node}{at}"), &labels, spec, node));
    all.extend(pods.map(|pod| owned_by("ReplicaSet", &set, pod)));
    all
}

fn daemon_set(name: &str, spec: Value, nodes: &[&str]) -> Vec<Value> {
    let labels = json!({"app": name});
    let pods =
        nodes.iter().map(|node| owned_by("DaemonSet", name, pod(&format!("{name}-{node}"), &labels, &spec, node)));
    pods.chain([controller("DaemonSet", name, &labels, &spec)]).collect()
}
