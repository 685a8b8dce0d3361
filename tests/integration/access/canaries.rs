//! A cluster in which something of the namespace `canary-ns` stands in the way of each workload of `shop`. All that is
//! foreign has "canary" in it, and nothing else has.

const HOST: &str = "topologyKey: kubernetes.io/hostname";
const PORT: &str = "ports: [{containerPort: 80, hostPort: 80}]";
const DISK: &str = "volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-1}}]";

/// Each is a node, and a Deployment in `shop` that must run there, with the field that shows the culprit.
pub const SCENES: [(&str, &str); 9] = [
    ("port", "hostPort.holders"),
    ("room", "resource.users"),
    ("repel", "repelledBy.selector"),
    ("avoid", "podAntiAffinity.pods"),
    ("evict", "victims"),
    ("disk", "volume.holders"),
    ("leave", "findings.message"),
    ("shut", "fixes.frees"),
    ("murky", "gaps.message"),
];

fn spec(scene: &str, cpu: &str, container: &str, rest: &str) -> String {
    let container = format!("{{name: main, image: app, resources: {{requests: {{cpu: {cpu}}}}}, {container}}}");
    format!("nodeSelector: {{scene: {scene}}}, containers: [{container}], {rest}")
}

fn apart_from(expression: &str) -> String {
    let term = format!("{{labelSelector: {{matchExpressions: [{{{expression}}}]}}, namespaceSelector: {{}}, {HOST}}}");
    format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}")
}

fn object(version: &str, kind: &str, metadata: &str, body: &str) -> String {
    format!("---\n{{apiVersion: {version}, kind: {kind}, metadata: {{{metadata}}}, {body}}}\n")
}

pub fn deployment(namespace: &str, name: &str, spec: &str) -> String {
    let template = format!("template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{spec}}}}}");
    let body = format!("spec: {{replicas: 1, selector: {{matchLabels: {{app: {name}}}}}, {template}}}");
    object("apps/v1", "Deployment", &format!("name: {name}, namespace: {namespace}"), &body)
}

/// The pod spec of a scene's own workload.
pub fn own_spec(scene: &str) -> String {
    match scene {
        "port" => spec(scene, "1", PORT, ""),
        "far" => spec("avoid", "1", PORT, ""),
        "avoid" => spec(scene, "1", "", &apart_from("key: tier, operator: Exists")),
        "evict" => spec(scene, "2", "", "priorityClassName: high"),
        "disk" => spec(scene, "1", "", DISK),
        _ => spec(scene, "2", "", ""),
    }
}

/// A Deployment with its ReplicaSet and its pod.
fn foreign(scene: &str) -> String {
    let spec = match scene {
        "port" => spec(scene, "1", PORT, ""),
        "repel" => spec(scene, "1", "", &apart_from("key: app, operator: In, values: [repel, canary-repel]")),
        "disk" => spec(scene, "1", "", DISK),
        "avoid" | "shut" => spec(scene, "1", "", ""),
        "murky" => spec(scene, "canary-amount", "", ""),
        _ => spec(scene, "3", "", ""),
    };
    let name = format!("canary-{scene}");
    let owned = |name: &str, kind: &str, owner: &str| {
        let owner = format!("{{apiVersion: apps/v1, kind: {kind}, name: {owner}, uid: u, controller: true}}");
        format!("name: {name}, namespace: canary-ns, ownerReferences: [{owner}]")
    };
    let (set, labels) = (format!("{name}-1"), format!("labels: {{app: {name}, tier: canary-tier}}"));
    let template = format!("spec: {{replicas: 1, template: {{metadata: {{{labels}}}, spec: {{{spec}}}}}}}");
    let leaving = if scene == "leave" { "deletionTimestamp: '2026-01-01T00:00:00Z'" } else { "" };
    let (node, phase) = if scene == "shut" { ("''", "Pending") } else { (scene, "Running") };
    let pod = format!("spec: {{nodeName: {node}, {spec}}}, status: {{phase: {phase}}}");
    [
        deployment("canary-ns", &name, &spec),
        object("apps/v1", "ReplicaSet", &owned(&set, "Deployment", &name), &template),
        object("v1", "Pod", &format!("{}, {labels}, {leaving}", owned(&format!("{set}-a"), "ReplicaSet", &set)), &pod),
    ]
    .concat()
}

/// Without `neighbours`, it is the cluster before they came.
pub fn cluster(neighbours: bool) -> String {
    let mut text = object("scheduling.k8s.io/v1", "PriorityClass", "name: high", "value: 100");
    text += &object("v1", "Namespace", "name: shop", "");
    for (scene, _) in SCENES {
        let labels =
            format!("name: {scene}, labels: {{scene: {scene}, kubernetes.io/hostname: {scene}, agentpool: {scene}}}");
        let status = "status: {allocatable: {cpu: 4, memory: 8Gi, pods: 10}}";
        text += &object("v1", "Node", &labels, &format!("spec: {{unschedulable: {}}}, {status}", scene == "shut"));
        text += &deployment("shop", scene, &own_spec(scene));
        if neighbours {
            text += &foreign(scene);
        }
    }
    if neighbours {
        text += &object("v1", "Namespace", "name: canary-ns", "");
        text += &deployment("canary-ns", "port", &own_spec("port"));
        let budget = "spec: {selector: {matchLabels: {app: canary-room}}}, status: {disruptionsAllowed: 0}";
        text += &object("policy/v1", "PodDisruptionBudget", "name: canary-budget, namespace: canary-ns", budget);
    }
    let owner = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: tiny, uid: u, controller: true}]";
    let tiny = format!("spec: {{nodeName: evict, {}}}, status: {{phase: Running}}", spec("evict", "0", "", ""));
    text += &object("v1", "Pod", &format!("name: tiny-a, namespace: shop, {owner}"), &tiny);
    text += &deployment("shop", "far", &own_spec("far"));
    let other = if neighbours { "canary-later" } else { "canary-earlier" };
    let selectors = format!("selectors: [{{namespace: shop, labels: {{app: far}}}}, {{namespace: {other}}}]");
    text + &format!(
        "---\n{{fargateProfile: {{fargateProfileName: far, clusterName: prod, status: ACTIVE, {selectors}}}}}\n"
    )
}
