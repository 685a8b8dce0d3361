//! Namespaces, controllers and budgets, with the defaults that the API server fills in.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    CREATED, NAMESPACES,
    apps::{self, APP_LABEL, App, Role},
    text::{suffix, uid, with},
};

pub const PRIORITIES: [(&str, i32); 3] =
    [("important", 1000), ("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];
/// Every image's tag. For Cluster Autoscaler it tells which labels a group needs no tag for.
const VERSION: &str = "v1.34.1";

pub fn cluster_wide(random: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    for name in (0..NAMESPACES).map(apps::namespace).chain(["default".into(), "kube-system".into()]) {
        let metadata = with(metadata(&name, random), json!({"labels": {"kubernetes.io/metadata.name": name}}));
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata,
            "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}}));
    }
    for (name, value) in PRIORITIES {
        objects.push(json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": value,
            "metadata": metadata(name, random), "preemptionPolicy": "PreemptLowerPriority"}));
    }
    objects
}

fn metadata(name: &str, random: &mut Rng) -> Value {
    let version = random.u32(10_000_000..100_000_000).to_string();
    json!({"creationTimestamp": CREATED, "name": name, "resourceVersion": version, "uid": uid(random)})
}

/// The object that owns the app's pods comes first.
pub fn objects(app: &App) -> Vec<Value> {
    let mut random = Rng::with_seed(app.seed);
    let (wanted, ready) = (app.pods.len(), app.pods.iter().flatten().count());
    let object = |kind: &str, name: &str, annotations: Value, spec: Value, status: Value, random: &mut Rng| {
        let more =
            json!({"annotations": annotations, "generation": 2, "labels": labels(app), "namespace": app.namespace});
        let status = with(status, json!({"observedGeneration": 2}));
        json!({"apiVersion": "apps/v1", "kind": kind, "metadata": with(metadata(name, random), more), "spec": spec,
            "status": status})
    };
    let selector = json!({"matchLabels": {APP_LABEL: app.name}});
    let strategy = |surge: Value, unavailable: Value| json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}, "type": "RollingUpdate"});
    let spec = json!({"revisionHistoryLimit": 10, "selector": selector, "template": template(app, VERSION)});
    if let Role::Daemon { .. } = app.role {
        let spec = with(spec, json!({"updateStrategy": strategy(0.into(), 1.into())}));
        let status = json!({"currentNumberScheduled": wanted, "desiredNumberScheduled": wanted, "numberReady": ready,
            "numberAvailable": ready, "numberMisscheduled": 0, "updatedNumberScheduled": wanted});
        let annotations = json!({"deprecated.daemonset.template.generation": "2"});
        return vec![object("DaemonSet", &app.name, annotations, spec, status, &mut random)];
    }

    let annotations = |revision: &str| {
        json!({"deployment.kubernetes.io/revision": revision, "meta.helm.sh/release-name": app.name,
            "meta.helm.sh/release-namespace": app.namespace})
    };
    let counts = json!({"availableReplicas": ready, "readyReplicas": ready, "replicas": wanted});
    let (available, reason) = if ready == wanted { ("True", "Available") } else { ("False", "Unavailable") };
    let condition = json!({"lastTransitionTime": CREATED, "lastUpdateTime": CREATED, "status": available,
        "reason": format!("MinimumReplicas{reason}"), "type": "Available"});
    let status = with(counts.clone(), json!({"conditions": [condition], "updatedReplicas": wanted}));
    let more =
        json!({"progressDeadlineSeconds": 600, "replicas": wanted, "strategy": strategy("25%".into(), "25%".into())});
    let deployment = object("Deployment", &app.name, annotations("2"), with(spec, more), status, &mut random);

    let mut objects = Vec::new();
    for (revision, version, status) in [("2", VERSION, counts), ("1", "v1.34.0", json!({"replicas": 0}))] {
        let hash = suffix(random.u64(..), 10);
        let mut spec =
            json!({"replicas": status["replicas"], "selector": selector, "template": template(app, version)});
        spec["selector"]["matchLabels"]["pod-template-hash"] = json!(hash);
        spec["template"]["metadata"]["labels"]["pod-template-hash"] = json!(hash);
        let name = format!("{}-{hash}", app.name);
        let mut set = object("ReplicaSet", &name, annotations(revision), spec, status, &mut random);
        set["metadata"]["labels"]["pod-template-hash"] = json!(hash);
        set["metadata"]["ownerReferences"] = owned_by(&deployment);
        objects.push(set);
    }
    objects.push(deployment);
    if app.has_budget {
        let spec = json!({"maxUnavailable": "10%", "selector": selector});
        let allowed = wanted.div_ceil(10);
        let status = json!({"currentHealthy": ready, "desiredHealthy": wanted - allowed, "disruptionsAllowed": allowed,
            "expectedPods": wanted});
        let annotations = json!({"meta.helm.sh/release-name": app.name});
        let budget = object("PodDisruptionBudget", &app.name, annotations, spec, status, &mut random);
        objects.push(with(budget, json!({"apiVersion": "policy/v1"})));
    }
    objects
}

pub fn owned_by(owner: &Value) -> Value {
    json!([{"apiVersion": "apps/v1", "blockOwnerDeletion": true, "controller": true, "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}])
}

fn labels(app: &App) -> Value {
    json!({APP_LABEL: app.name, "app.kubernetes.io/instance": app.name, "app.kubernetes.io/managed-by": "Helm",
        "helm.sh/chart": "service-4.2.0", "team": app.namespace})
}

fn template(app: &App, version: &str) -> Value {
    let spec = json!({
        "containers": [container(app, version)],
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {"fsGroup": 1000, "runAsNonRoot": true},
        "serviceAccount": app.name,
        "serviceAccountName": app.name,
        "terminationGracePeriodSeconds": 30,
        "volumes": [{"configMap": {"defaultMode": 420, "name": app.name}, "name": "config"}, {"emptyDir": {}, "name": "tmp"}],
    });
    let annotations = json!({"prometheus.io/port": "8080", "prometheus.io/scrape": "true"});
    json!({"metadata": {"annotations": annotations, "labels": labels(app)}, "spec": with(spec, app.rules.clone())})
}

fn container(app: &App, version: &str) -> Value {
    let probe = |path: &str| {
        json!({"failureThreshold": 3, "httpGet": {"path": path, "port": "http", "scheme": "HTTP"}, "periodSeconds": 10,
            "successThreshold": 1, "timeoutSeconds": 1})
    };
    let env = json!([
        {"name": "ENVIRONMENT", "value": "production"},
        {"name": "LOG_LEVEL", "value": "info"},
        {"name": "OTEL_SERVICE_NAME", "value": app.name},
        {"name": "CACHE_ADDRESS", "value": format!("cache.{}.svc.cluster.local:6379", app.namespace)},
        {"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"key": "url", "name": app.name}}},
        {"name": "POD_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
    ]);
    let port = match app.role {
        Role::Daemon { port } => json!({"containerPort": port, "hostPort": port, "name": "http", "protocol": "TCP"}),
        _ => json!({"containerPort": 8080, "name": "http", "protocol": "TCP"}),
    };
    let cpu = match app.millicores {
        whole if whole.is_multiple_of(1000) => (whole / 1000).to_string(),
        part => format!("{part}m"),
    };
    let memory = format!("{}Mi", app.millicores.min(1000) * 3);
    json!({
        "command": app.command(),
        "env": env,
        "image": format!("registry.example.com/services/{}:{version}", app.name),
        "imagePullPolicy": "IfNotPresent",
        "livenessProbe": probe("/healthz"),
        "name": app.name,
        "ports": [port],
        "readinessProbe": probe("/ready"),
        "resources": {"limits": {"memory": memory}, "requests": {"cpu": cpu, "memory": memory}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [{"mountPath": "/etc/app", "name": "config"}, {"mountPath": "/tmp", "name": "tmp"}],
    })
}
