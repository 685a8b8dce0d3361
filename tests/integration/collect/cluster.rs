//! The Kubernetes half, against a real API server and under exactly the shipped ClusterRole.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{Collector, fake::Fake, node, pod, shipped};
use crate::{
    control_plane::{ControlPlane, path_of},
    server::{Server, podberth, run},
};

/// Gives the kubeconfig of an account that has the shipped role and no other.
pub async fn grant(plane: &ControlPlane) -> PathBuf {
    let role = shipped("cluster-role.yaml");
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "podberth", "namespace": "default"}});
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": "podberth"},
        "roleRef": {"kind": "ClusterRole", "name": role["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", "name": "podberth", "namespace": "default"}],
    });
    for object in [&role, &account, &binding] {
        plane.api().create(object).await.unwrap();
    }
    wait_until_allowed(plane, "nodes", true);
    plane.kubeconfig_for("default", "podberth").await.unwrap()
}

fn wait_until_allowed(plane: &ControlPlane, resource: &str, wanted: bool) {
    let ask = ["auth", "can-i", "list", resource, "--as=system:serviceaccount:default:podberth"];
    crate::server::eventually("RBAC takes effect", || (run(plane.kubectl().args(ask)).status == 0) == wanted);
}

fn event(name: &str, reason: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": "default"},
        "reason": reason, "message": "0/1 nodes are available",
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": "p0"},
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_real_cluster_is_collected_watched_and_answered_from() {
    let (plane, aws) = (ControlPlane::start().await.unwrap(), Fake::unused());
    let api = plane.api();
    let collector = Collector::new(&grant(&plane).await, &aws.url);
    let map = |name: &str| {
        json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "kube-system"},
            "data": {"status": "autoscalerStatus: Running\nnodeGroups:\n- name: general\n"},
        })
    };
    let maps = [map("cluster-autoscaler-status"), map("other")];
    let objects = [node("a", ""), event("kept", "FailedScheduling"), event("dropped", "Pulled")];
    // More than one page.
    for object in objects.into_iter().chain(maps).chain((0..510).map(|n| pod(&format!("p{n}")))) {
        api.create(&object).await.unwrap();
    }

    collector.write(&[]).exits(0);
    let written = collector.written("kubernetes");
    assert_eq!(written.names("Pod").len(), 510);
    assert_eq!([written.names("Event"), written.names("ConfigMap")], [["kept"], ["cluster-autoscaler-status"]]);
    assert!(written.is_collected("NodePool"), "a missing CRD is a kind with no objects");

    // The folder, the folder ingested and a collection sent straight to the server give one answer.
    let (server, out) = (Server::start(), collector.out().display().to_string());
    let question = ["explain", "pod/p0", "-n", "default", "--cluster", "prod", "-o", "json"];
    let verdict = |answer: Value| ["verdict", "summary", "fittingNodes"].map(|it| answer["placements"][0][it].clone());
    let from_files = verdict(run(podberth(&question).args(["--from", &out])).exits(0).json());
    assert_eq!(from_files[0], "VERDICT_FITS");
    server.run(&["ingest", &out, "--cluster", "prod"]).exits(0);
    assert_eq!(verdict(server.run(&question).json()), from_files);
    let stored = run(&mut collector.command(&["--server", &server.url, "-o", "json"])).exits(0).json();
    assert_eq!(
        [&stored["changedObjectCount"], &stored["removedObjectCount"]].map(|it| it.as_u64().unwrap_or(0)),
        [0, 0]
    );
    assert_eq!(verdict(server.run(&question).json()), from_files);

    // With a credential plugin, in a context that is not the current one.
    let mut config: Value = serde_json::from_slice(&fs::read(&collector.kubeconfig).unwrap()).unwrap();
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": config["users"][0]["user"]});
    config["users"][0]["user"] =
        json!({"exec": {"apiVersion": version, "command": "echo", "args": [credential.to_string()]}});
    config["current-context"] = "another".into();
    let path = collector.scratch.path().join("exec.kubeconfig").display().to_string();
    fs::write(&path, config.to_string()).unwrap();
    let mut command = collector.to_folder(&["--every", "1s", "--kubeconfig", &path, "--context", "test"]);
    command.env("RUST_LOG", "debug");
    let mut running = collector.start(command);
    running.until("the first snapshot", |log| log.contains("wrote"));
    api.create(&pod("new")).await.unwrap();
    api.delete(&path_of(&pod("p1")), 0).await.unwrap();
    running.until("the changes are seen", |_| {
        let names = collector.written("kubernetes").names("Pod");
        names.contains(&"new".into()) && !names.contains(&"p1".into())
    });
    let log = running.stop();
    assert_eq!(log.lines().filter(|line| line.contains("listed") && line.ends_with(" pods")).count(), 1, "{log}");
    assert!(collector.written("kubernetes").collection.get("denied").is_none());

    // Without its rules for custom resources, and for budgets, only the kind that the cluster has is denied.
    let mut role = shipped("cluster-role.yaml");
    let is_kept = |rule: &Value| !["policy", "karpenter.sh"].iter().any(|group| rule["apiGroups"][0] == *group);
    role["rules"].as_array_mut().unwrap().retain(is_kept);
    api.put(&path_of(&role), &role).await.unwrap();
    wait_until_allowed(&plane, "poddisruptionbudgets", false);
    run(&mut collector.command(&["--server", &server.url]))
        .exits(1)
        .complains("grant `list poddisruptionbudgets.policy`");
    let kinds = server.run(&["clusters", "-o", "json"]).json()["clusters"][0]["kinds"].take();
    let missing = kinds.as_array().unwrap().iter().filter(|kind| kind["state"] != "COVERAGE_STATE_COLLECTED");
    assert_eq!(missing.map(|kind| &kind["kind"]).collect::<Vec<_>>(), ["PodDisruptionBudget"]);
    assert!(aws.calls().is_empty());
}
