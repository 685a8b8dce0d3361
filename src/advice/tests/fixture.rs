//! Short ways to write the objects that the tests need.

use std::{collections::BTreeMap, ops::ControlFlow};

use crate::{
    advice::{self, Detail, Target},
    input::{self, Half, Item, SnapshotBuilder},
};
pub use crate::{engine::Cluster, model::*};

pub const NOW: &str = "2026-06-01T12:00:00Z";
pub const DETAIL: Detail = Detail::naming(100);

pub fn cluster(objects: &[String]) -> Cluster {
    cluster_with(objects, &[])
}

/// With these kinds' coverage in place of what the objects give.
pub fn cluster_with(objects: &[String], stated: &[(&str, Coverage)]) -> Cluster {
    Cluster::new(snapshot(objects, stated))
}

pub fn snapshot(objects: &[String], stated: &[(&str, Coverage)]) -> Snapshot {
    let (mut builder, mut covered) = (SnapshotBuilder::default(), BTreeMap::new());
    input::read_bytes("cluster", stream(objects).as_bytes(), &mut |item| {
        match item {
            Item::Object(object) => builder.add(&object),
            Item::Coverage { kind, coverage } => drop(covered.insert(kind, coverage)),
            _ => {}
        }
        ControlFlow::Continue(())
    })
    .unwrap();
    covered.extend(stated.iter().map(|(kind, coverage)| (input::Kind::from_name(kind).unwrap(), coverage.clone())));
    let info = |half: Half| {
        let coverage: BTreeMap<_, _> = covered
            .iter()
            .filter(|(kind, _)| kind.half() == half)
            .map(|(kind, it)| (kind.name().into(), it.clone()))
            .collect();
        (!coverage.is_empty()).then(|| HalfInfo { taken_at: NOW.parse().unwrap(), allow_list: 1, coverage })
    };
    builder.finish(SnapshotInfo {
        cluster: "test".into(),
        kubernetes: info(Half::Kubernetes),
        aws: info(Half::Aws),
        ..SnapshotInfo::default()
    })
}

fn stream(objects: &[String]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

pub fn manifest(objects: &[String]) -> Manifest {
    input::read_manifest("manifest", stream(objects).as_bytes(), "default").unwrap()
}

pub fn place_all(cluster: &Cluster, objects: &[String], together: bool) -> Vec<Placement> {
    let (manifest, intent) = (manifest(objects), Intent::default());
    advice::place(cluster, &manifest, together, &intent, DETAIL).map(|it| it.unwrap().placement).collect()
}

pub fn place(cluster: &Cluster, workload: String) -> Placement {
    place_all(cluster, &[workload], false).remove(0)
}

pub fn explain(cluster: &Cluster, target: &str) -> Placement {
    let (kind, name) = target.split_once('/').unwrap();
    let target = Target { kind: kind.into(), namespace: String::new(), name: name.into() };
    advice::explain(cluster, &target, &Intent::default(), DETAIL).unwrap().placement
}

/// Everything that stands in the way, pod-wide and in the closest group.
pub fn blockers(placement: &Placement) -> Vec<String> {
    placement
        .outcome
        .blockers
        .iter()
        .chain(placement.outcome.groups.iter().take(1).flat_map(|group| &group.blockers))
        .map(ToString::to_string)
        .collect()
}

pub fn codes(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.code.as_str()).collect()
}

#[track_caller]
pub fn assert_says(placement: &Placement, verdict: Verdict, words: &str) {
    let said = format!("{} | {}", placement.outcome.summary, blockers(placement).join(" | "));
    assert!(
        placement.outcome.verdict == verdict && said.contains(words),
        "wanted {verdict:?} with {words:?}, got {:?}: {said}",
        placement.outcome.verdict
    );
}

/// An object of a kind whose group the tests need not spell out. `body` is what follows its metadata.
pub fn object(kind: &str, metadata: &str, body: &str) -> String {
    let version = input::Kind::from_name(kind).map_or("v1", |kind| kind.api_version());
    format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: {metadata}}}, {body}}}")
}

/// With 4 CPUs and 8Gi, in the zone that the first letter of its name gives.
pub fn node(name: &str, labels: &str, spec: &str) -> String {
    let labels = format!("{HOSTNAME_LABEL}: {name}, {ZONE_LABEL}: eu-west-1{}, {labels}", &name[..1]);
    object(
        "Node",
        &format!("{name}, labels: {{{labels}}}"),
        &format!("spec: {{{spec}}}, status: {{allocatable: {{cpu: 4, memory: 8Gi, pods: 10}}}}"),
    )
}

/// Like [`node`], with a kubelet of this version.
pub fn node_of(version: &str, name: &str, spec: &str) -> String {
    node(name, "", spec).replace("status: {", &format!("status: {{nodeInfo: {{kubeletVersion: {version}}}, "))
}

pub fn nodes(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| node(name, "", "")).collect()
}

pub fn spec(cpu: &str, rest: &str) -> String {
    format!("{{containers: [{{name: main, image: app, resources: {{requests: {{cpu: {cpu}}}}}}}], {rest}}}")
}

/// Labelled `app: NAME`.
pub fn pod(name: &str, cpu: &str, rest: &str) -> String {
    object(
        "Pod",
        &format!("{name}, namespace: default, labels: {{app: {name}}}"),
        &format!("spec: {}", spec(cpu, rest)),
    )
}

/// Its pods are labelled `app: NAME`. `own` is for the workload's spec, and `rest` for the pod's.
pub fn workload(kind: &str, name: &str, own: &str, cpu: &str, rest: &str) -> String {
    let template = format!("template: {{metadata: {{labels: {{app: {name}}}}}, spec: {}}}", spec(cpu, rest));
    object(
        kind,
        &format!("{name}, namespace: default"),
        &format!("spec: {{selector: {{matchLabels: {{app: {name}}}}}, {template}, {own}}}"),
    )
}

pub fn deployment(replicas: usize, cpu: &str, rest: &str) -> String {
    workload("Deployment", "web", &format!("replicas: {replicas}"), cpu, rest)
}

/// A stored pod of an owner written `Kind/name`: ready if it has a node, and pending if `node` is empty.
pub fn owned(name: &str, owner: &str, labels: &str, node: &str, cpu: &str, rest: &str) -> String {
    let (kind, owner) = owner.split_once('/').unwrap();
    let owners =
        format!("ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: {owner}, uid: u, controller: true}}]");
    let metadata = format!(
        "{name}, namespace: default, creationTimestamp: '2026-05-01T00:00:00Z', {owners}, labels: {{{labels}}}"
    );
    let status =
        if node.is_empty() { "phase: Pending" } else { "phase: Running, conditions: [{type: Ready, status: 'True'}]" };
    object(
        "Pod",
        &metadata,
        &format!("spec: {}, status: {{{status}}}", spec(cpu, &format!("nodeName: '{node}', {rest}"))),
    )
}

/// A Deployment `web` with its ReplicaSet, and a pod for each entry of `on`.
pub fn running_web(on: &[&str], own: &str, cpu: &str, rest: &str) -> Vec<String> {
    let labels = "app: web, pod-template-hash: v1";
    let owners = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: u, controller: true}]";
    let template = format!("template: {{metadata: {{labels: {{{labels}}}}}, spec: {}}}", spec(cpu, rest));
    let mut objects = vec![
        workload("Deployment", "web", &format!("replicas: {}, {own}", on.len()), cpu, rest),
        object(
            "ReplicaSet",
            &format!("web-v1, namespace: default, {owners}"),
            &format!("spec: {{replicas: {}, {template}}}", on.len()),
        ),
    ];
    objects.extend(
        on.iter()
            .enumerate()
            .map(|(at, node)| owned(&format!("web-v1-{at}"), "ReplicaSet/web-v1", labels, node, cpu, rest)),
    );
    objects
}

pub fn term(app: &str, key: &str) -> String {
    format!(
        "requiredDuringSchedulingIgnoredDuringExecution: [{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: {key}}}]"
    )
}

pub fn apart_from(app: &str, key: &str) -> String {
    format!("affinity: {{podAntiAffinity: {{{}}}}}", term(app, key))
}

pub fn spread_over(keys: &[&str]) -> String {
    let constraint = |key| {
        format!(
            "{{maxSkew: 1, topologyKey: {key}, whenUnsatisfiable: DoNotSchedule, labelSelector: {{matchLabels: {{app: web}}}}}}"
        )
    };
    format!("topologySpreadConstraints: [{}]", words::join(keys.iter().map(constraint), ", "))
}

pub fn priority_class(name: &str, value: i32, rest: &str) -> String {
    object("PriorityClass", name, &format!("value: {value}, {rest}"))
}

/// The objects of several lists, as one.
macro_rules! objects {
    ($($part:expr),* $(,)?) => {
        [$($crate::advice::tests::fixture::Part::into_objects($part)),*].concat()
    };
}

pub(crate) use objects;

pub trait Part {
    fn into_objects(self) -> Vec<String>;
}

impl Part for String {
    fn into_objects(self) -> Vec<String> {
        vec![self]
    }
}

impl Part for Vec<String> {
    fn into_objects(self) -> Vec<String> {
        self
    }
}
