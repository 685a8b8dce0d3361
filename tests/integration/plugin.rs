//! `kubectl berth` from the archive of `make dist`, against a real control plane.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    control_plane::ControlPlane,
    server::{Ran, binary, eventually, run},
};

/// A folder with the archive's files, and kubectl.
struct Installed(TempDir);

impl Installed {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut pack = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/dist"));
        let archive = run(pack.arg(binary()).arg(folder.path())).exits(0).stdout;
        let in_folder =
            |program: &str, arguments: &[&str]| run(Command::new(program).args(arguments).current_dir(&folder));
        in_folder("shasum", &["--check", "SHA256SUMS"]).exits(0);
        in_folder("tar", &["-xzf", archive.trim()]).exits(0);
        let path = env::var_os("PATH").unwrap();
        let kubectl = env::split_paths(&path).map(|it| it.join("kubectl")).find(|it| it.exists()).unwrap();
        symlink(kubectl, folder.path().join("kubectl")).unwrap();
        Self(folder)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn kubectl(&self, kubeconfig: &Path, words: &str) -> Ran {
        let mut command = Command::new(self.0.path().join("kubectl"));
        command.env_clear().env("PATH", self.0.path()).env("HOME", self.0.path()).env("KUBECONFIG", kubeconfig);
        command.envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ]);
        run(command.args(words.split(' ')))
    }
}

fn deployment(namespace: &str, name: &str, spec: Value) -> Value {
    let mut template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    template["spec"]["containers"] = json!([{"name": "app", "image": "app", "resources": {"requests": {"cpu": "1"}}}]);
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

/// One node with a taint, and a stuck workload in each of two namespaces.
async fn fill(plane: &ControlPlane) {
    let node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "a", "labels": {"lane": "batch", "eks.amazonaws.com/nodegroup": "batch"}},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "58"}, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    let objects = [
        node,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}),
        deployment("shop", "checkout", json!({})),
        deployment(
            "default",
            "web",
            json!({"nodeSelector": {"lane": "bacth"}, "tolerations": [{"key": "lane", "operator": "Exists"}]}),
        ),
    ];
    let taints = json!({"spec": {"taints": [{"key": "lane", "value": "batch", "effect": "NoSchedule"}]}});
    for object in &objects {
        plane.api().create(object).await.unwrap();
        plane.api().patch("/api/v1/nodes/a", &taints).await.unwrap();
    }
    eventually("the scheduler has refused both pods", || {
        run(plane.kubectl().args(["get", "pods", "-A", "-o", "json"])).stdout.matches("Unschedulable").count() == 2
    });
}

/// Gives the kubeconfig of an account that may read the workloads of shop, and nothing else.
async fn limited(plane: &ControlPlane) -> PathBuf {
    for words in [
        "create serviceaccount dev",
        "create role dev --verb get,list --resource pods,deployments,replicasets,events",
        "create rolebinding dev --role dev --serviceaccount shop:dev",
    ] {
        run(plane.kubectl().args(words.split(' ')).args(["-n", "shop"])).exits(0);
    }
    let ask = ["auth", "can-i", "list", "pods", "-n", "shop", "--as=system:serviceaccount:shop:dev"];
    eventually("RBAC takes effect", || run(plane.kubectl().args(ask)).status == 0);
    plane.kubeconfig_for("shop", "dev").await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_archive_alone_answers_about_a_live_cluster() {
    let (plane, installed) = (ControlPlane::start().await.unwrap(), Installed::new());
    let manifest: Value = serde_saphyr::from_str(&installed.read("berth.yaml")).unwrap();
    let platform = &manifest["spec"]["platforms"][0];
    assert!(installed.read("SHA256SUMS").starts_with(platform["sha256"].as_str().unwrap()));
    assert!(installed.0.path().join(platform["bin"].as_str().unwrap()).is_file());
    assert!(installed.read("completions/podberth.bash").contains("capacity"));

    let _programs = [plane.start_controllers().unwrap(), plane.start_scheduler(&[]).unwrap()];
    fill(&plane).await;
    let admin = |words: &str| installed.kubectl(&plane.kubeconfig(), words);
    let taint = "the taint lane=batch:NoSchedule is not tolerated";
    admin("berth explain deploy/checkout -n shop").exits(1).says(taint).says("--context test");
    admin("berth explain deploy/checkout").exits(2).complains("checkout");
    let pod = admin("get pods -n shop -o name").stdout;
    admin(&format!("berth -n shop {}", pod.trim().trim_start_matches("pod/"))).exits(1).says(taint);

    let here = admin("berth").exits(1).says("web").stdout;
    assert!(!here.contains("checkout"), "{here}");
    admin("berth -A").exits(1).says("shop/checkout").says("default/web");
    admin("config set-context --current --namespace shop").exits(0);
    admin("berth explain deploy checkout").exits(1).says(taint);
    admin("berth groups").exits(0).says("batch");

    let dev = limited(&plane).await;
    let answer = installed.kubectl(&dev, "berth explain deploy/checkout -n shop").exits(1);
    answer.complains("only in the namespace shop").complains("nodes").says("untolerated taint");
}
