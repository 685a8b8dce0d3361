//! Pods, as admission and the kubelet leave them.
//!
//! An app's pod is printed once with `§blanks§`, which are filled for each replica: that is many times quicker.

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Layout,
    apps::{App, Role},
    text::{self, digest, suffix, uid, with},
    workloads::{self, PRIORITIES},
};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub fn print(layout: &Layout, generation: usize, each: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    let (mut number, mut pod) = (0, String::new());
    for app in &layout.apps {
        let form = text::item(form(app));
        let pieces: Vec<&str> = form.split('§').collect();
        for node in &app.pods {
            number += 1;
            let born = (1..=generation).rev().find(|turn| turn % 100 == number % 100).unwrap_or(0);
            let serial = (number + born * layout.nodes.len() * 31) as u64;
            let mut random = Rng::with_seed(app.seed ^ serial);
            let node = node.map(|node| &layout.nodes[node]);
            let made =
                jiff::Timestamp::from_second(1_772_443_000 + born as i64 * 86_400 + random.i64(..).rem_euclid(80_000))?;
            // A multiplier that shares no factor with 27 scatters the names and keeps them distinct.
            let (name, token, time) = (suffix(serial * 7_654_321, 5), suffix(random.u64(..), 5), made.to_string());
            let address = format!("100.{}.{}.{}", 64 + (serial >> 16 & 63), serial >> 8 & 255, serial & 255);
            pod.clear();
            for pair in pieces.chunks(2) {
                pod += pair[0];
                match (pair.get(1).copied(), node) {
                    (None, _) => {}
                    (Some("name"), _) => pod += &name,
                    (Some("token"), _) => pod += &token,
                    (Some("time"), _) => pod += &time,
                    (Some("address"), _) => pod += &address,
                    (Some("uid"), _) => pod += &uid(&mut random),
                    (Some("container"), _) => pod += &digest(&mut random),
                    (Some("version"), _) => pod += &(10_000_000 + serial).to_string(),
                    (Some("node"), Some(node)) => pod += &node.name,
                    (Some("host"), Some(node)) => pod += &node.address,
                    (Some(blank), _) => anyhow::bail!("nothing fills the blank {blank}"),
                }
            }
            each(&pod)?;
        }
    }
    Ok(())
}

fn form(app: &App) -> Value {
    let owner = workloads::objects(app).swap_remove(0);
    let (template, prefix) = (&owner["spec"]["template"], owner["metadata"]["name"].as_str().unwrap_or_default());
    let identity = json!({"creationTimestamp": "§time§", "generateName": format!("{prefix}-"), "generation": 1,
        "name": format!("{prefix}-§name§"), "namespace": app.namespace, "ownerReferences": workloads::owned_by(&owner),
        "resourceVersion": "§version§", "uid": "§uid§"});
    let mut metadata = with(template["metadata"].clone(), identity);

    let priority = PRIORITIES.iter().find(|(name, _)| app.rules["priorityClassName"] == *name).map_or(0, |it| it.1);
    let admitted =
        json!({"enableServiceLinks": true, "preemptionPolicy": "PreemptLowerPriority", "priority": priority});
    let mut spec = with(template["spec"].clone(), admitted);
    push(&mut spec["volumes"], token_volume());
    let mount = json!({"mountPath": TOKEN_PATH, "name": "kube-api-access-§token§", "readOnly": true});
    push(&mut spec["containers"][0]["volumeMounts"], mount);
    let tolerate = |key: &str, effect: &str| json!({"effect": effect, "key": format!("node.kubernetes.io/{key}"), "operator": "Exists"});
    let evicting = ["not-ready", "unreachable"].map(|key| tolerate(key, "NoExecute"));
    if let Role::Daemon { .. } = app.role {
        metadata["labels"]["controller-revision-hash"] = suffix(app.seed, 10).into();
        metadata["labels"]["pod-template-generation"] = "2".into();
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["§node§"]}]});
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        spec["affinity"] = json!({"nodeAffinity": required});
        let others = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
        for toleration in evicting.into_iter().chain(others.map(|key| tolerate(key, "NoSchedule"))) {
            push(&mut spec["tolerations"], toleration);
        }
    } else {
        for toleration in evicting {
            push(&mut spec["tolerations"], with(toleration, json!({"tolerationSeconds": 300})));
        }
    }
    let status = if app.role == Role::Stuck {
        let unscheduled = with(condition("PodScheduled"), json!({"reason": "Unschedulable", "status": "False"}));
        json!({"conditions": [unscheduled], "phase": "Pending", "qosClass": "Burstable"})
    } else {
        spec["nodeName"] = "§node§".into();
        running(app, &spec["containers"][0])
    };
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status})
}

fn push(list: &mut Value, entry: Value) {
    match list {
        Value::Array(entries) => entries.push(entry),
        absent => *absent = json!([entry]),
    }
}

fn token_volume() -> Value {
    let namespace = json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"});
    let sources = json!([
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
        {"downwardAPI": {"items": [namespace]}},
    ]);
    json!({"name": "kube-api-access-§token§", "projected": {"defaultMode": 420, "sources": sources}})
}

fn condition(kind: &str) -> Value {
    json!({"lastProbeTime": null, "lastTransitionTime": "§time§", "observedGeneration": 1, "status": "True", "type": kind})
}

fn running(app: &App, container: &Value) -> Value {
    let image_id =
        format!("registry.example.com/services/{}@sha256:{}", app.name, digest(&mut Rng::with_seed(app.seed)));
    let status = json!({
        "allocatedResources": container["resources"]["requests"],
        "containerID": "containerd://§container§",
        "image": container["image"],
        "imageID": image_id,
        "lastState": {},
        "name": container["name"],
        "ready": true,
        "resources": container["resources"],
        "restartCount": 0,
        "started": true,
        "state": {"running": {"startedAt": "§time§"}},
        "volumeMounts": container["volumeMounts"],
    });
    let conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
    json!({
        "conditions": conditions.map(condition),
        "containerStatuses": [status],
        "hostIP": "§host§",
        "hostIPs": [{"ip": "§host§"}],
        "observedGeneration": 1,
        "phase": "Running",
        "podIP": "§address§",
        "podIPs": [{"ip": "§address§"}],
        "qosClass": "Burstable",
        "startTime": "§time§",
    })
}
