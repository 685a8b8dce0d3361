//! Cases in which the real control plane once disagreed with podberth, cut down to what mattered.

use std::{fs, process::Command};

use serde_json::{Value, json};

const ZONE: &str = "topology.kubernetes.io/zone";

fn place(cluster: &[Value], workload: Value) -> Value {
    let dir = tempfile::tempdir().unwrap();
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100});
    let items = [cluster, &[class]].concat();
    fs::write(dir.path().join("cluster.json"), json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
        .unwrap();
    fs::write(dir.path().join("workload.json"), workload.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_podberth"));
    command.args(["place", "-f", "workload.json", "--from", "cluster.json", "-o", "json"]).current_dir(&dir);
    let output = command.output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["placements"][0].take()
}

fn node(name: &str, zone: &str, cpu: u32) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {"name": name, ZONE: zone}},
        "status": {"allocatable": {"cpu": cpu, "pods": 110}},
    })
}

/// One container of one CPU, and the given fields.
fn spec(mut fields: Value) -> Value {
    fields["containers"] = json!([{"name": "main", "image": "app", "resources": {"requests": {"cpu": 1}}}]);
    fields
}

fn pod(name: &str, fields: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "default", "labels": {"app": "web"}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec(fields)})
}

fn running(name: &str, node: &str) -> Value {
    let mut pod = pod(name, json!({"nodeName": node}));
    pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    pod
}

fn controller(kind: &str, fields: Value) -> Value {
    let labels = json!({"app": "web"});
    json!({
        "apiVersion": "apps/v1", "kind": kind,
        "metadata": {"name": "web", "namespace": "default", "uid": kind},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec(fields)}},
    })
}

fn deployment(replicas: usize, fields: Value) -> Value {
    let mut deployment = controller("Deployment", fields);
    deployment["spec"]["replicas"] = replicas.into();
    deployment["spec"]["strategy"] = json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}});
    deployment
}

/// A Deployment with one pod on each of these nodes.
fn deployed(nodes: &[&str]) -> Vec<Value> {
    let owned = |mut object: Value, kind: &str| {
        let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": kind, "controller": true});
        object["metadata"]["ownerReferences"] = json!([owner]);
        object
    };
    let pods = nodes.iter().enumerate().map(|(i, node)| owned(running(&format!("web-{i}"), node), "ReplicaSet"));
    pods.chain([deployment(nodes.len(), json!({})), owned(controller("ReplicaSet", json!({})), "Deployment")]).collect()
}

fn range(placement: &Value) -> (&str, u64, u64) {
    let count = |field| placement["replicas"][field].as_u64().unwrap_or(0);
    (placement["verdict"].as_str().unwrap(), count("fitMin"), count("fitMax"))
}

#[test]
fn a_rollout_that_depends_on_which_old_pod_goes_first_has_a_range() {
    let cluster = [deployed(&["a", "b"]), vec![node("a", "z", 2), node("b", "z", 1)]].concat();
    let narrowed = deployment(2, json!({"nodeSelector": {"name": "a"}}));
    assert_eq!(range(&place(&cluster, narrowed)), ("VERDICT_FITS", 2, 2));

    let cluster = [deployed(&["a", "a", "b"]), vec![node("a", "z", 2), node("b", "z", 1)]].concat();
    let narrowed = deployment(3, json!({"nodeSelector": {"name": "a"}}));
    assert_eq!(range(&place(&cluster, narrowed)), ("VERDICT_BLOCKED", 0, 2));
    assert_eq!(range(&place(&cluster, deployment(3, json!({})))), ("VERDICT_FITS", 3, 3));
}

#[test]
fn a_victim_that_spread_never_counted_does_not_make_room() {
    let mut ending = running("ending", "a");
    ending["metadata"]["deletionTimestamp"] = "2025-01-02T00:00:00Z".into();
    let mut counted = running("counted", "a");
    counted["status"]["startTime"] = "2025-01-01T00:00:00Z".into();
    let selector = json!({"matchLabels": {"app": "web"}});
    let spread =
        json!([{"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
    let new = pod("new", json!({"priorityClassName": "high", "topologySpreadConstraints": spread}));
    let mut cluster = [node("a", "x", 8), node("full", "y", 0), ending, counted];

    let placement = place(&cluster, new.clone());
    let victims: Vec<_> = placement["victims"].as_array().unwrap().iter().map(|it| &it["pod"]["name"]).collect();
    assert_eq!(victims, ["ending", "counted"]);

    cluster[3]["spec"]["priority"] = 100.into();
    assert_eq!(place(&cluster, new)["verdict"], "VERDICT_BLOCKED");
}

#[test]
fn a_daemon_pods_victim_frees_the_other_nodes_of_its_zone() {
    let mut repelling = running("repelling", "b");
    let term = json!({"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}});
    repelling["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let cluster = [node("a", "z", 2), node("b", "z", 2), repelling];
    let placement = place(&cluster, controller("DaemonSet", json!({"priorityClassName": "high"})));
    assert_eq!(placement["daemonCoverage"]["coveredNodes"], json!(["a", "b"]));
    assert_eq!(placement["verdict"], "VERDICT_FITS_AFTER_PREEMPTION");
}

#[test]
fn a_preference_that_the_scheduler_cannot_parse_is_not_called_a_fit() {
    let verdict = |value: &str| {
        let preference = json!({"matchExpressions": [{"key": "generation", "operator": "Gt", "values": [value]}]});
        let terms =
            json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": preference}]});
        place(&[node("a", "z", 2), node("b", "z", 2)], pod("new", json!({"affinity": {"nodeAffinity": terms}})))["verdict"].take()
    };
    assert_eq!(verdict("4"), "VERDICT_FITS");
    assert_eq!(verdict("next"), "VERDICT_UNKNOWN");
}

#[test]
fn a_twin_can_take_the_node_that_a_preemption_opened_and_close_the_nominated_one() {
    let selector = json!({"matchLabels": {"app": "web"}});
    let spread =
        json!([{"topologyKey": ZONE, "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]);
    let port = json!([{"containerPort": 80, "hostPort": 80}]);
    let mut workload = deployment(2, json!({"priorityClassName": "high", "topologySpreadConstraints": spread}));
    workload["spec"]["template"]["spec"]["containers"][0]["ports"] = port;
    // Zone x holds three and may hold two, so only b's two victims help at first. If a replica then takes b, the next
    // evicts the pod on a. If it takes a, nothing on b is left to evict.
    let nodes = [node("a", "x", 2), node("b", "x", 2), node("full", "y", 0)];
    let pods = [running("on-a", "a"), running("on-b-0", "b"), running("on-b-1", "b")];
    assert_eq!(range(&place(&[nodes, pods].concat(), workload)), ("VERDICT_UNKNOWN", 1, 2));
}

#[test]
fn a_runtime_class_rids_a_pod_of_an_invalid_toleration_that_its_own_covers() {
    let scheduling = json!({"tolerations": [{"key": "dedicated", "operator": "Exists"}]});
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "pinned"}, "scheduling": scheduling});
    let cluster = [node("a", "z", 2), class];
    let fields =
        |key: &str| json!({"runtimeClassName": "pinned", "tolerations": [{"key": key, "value": "db:NoSchedule"}]});
    assert_eq!(place(&cluster, pod("new", fields("dedicated")))["verdict"], "VERDICT_FITS");
    assert_eq!(place(&cluster, pod("new", fields("other")))["verdict"], "VERDICT_REJECTED");
    assert_eq!(place(&cluster, deployment(1, fields("dedicated")))["verdict"], "VERDICT_REJECTED");
}
