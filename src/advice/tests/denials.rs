//! Denies each kind in turn, in seeded random clusters. The verdict stays or becomes unknown.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use fastrand::Rng;

use super::{aws::*, devices, fixture::*, storage};
use crate::{
    engine::{
        controllers::Mode,
        judge::{self, Subject},
    },
    input::{self, Half, Item, Object, SnapshotBuilder},
};

/// No verdict on these workloads can rest on them.
const IRRELEVANT: [Kind; 9] = [
    Kind::CronJob,
    Kind::Job,
    Kind::Rollout,
    Kind::StatefulSet,
    Kind::Workload,
    Kind::PodDisruptionBudget,
    Kind::OnDemandPrice,
    Kind::SpotPrice,
    Kind::CapacityReservation,
];

fn some(random: &mut Rng, choices: Vec<Vec<String>>) -> Vec<String> {
    choices.into_iter().filter(|_| random.bool()).flatten().collect()
}

fn any_cluster(random: &mut Rng) -> Vec<String> {
    let namespaced = |kind, name: &str, body: &str| object(kind, &format!("{name}, namespace: default"), body);
    let level = random.choice(["privileged", "privileged", "baseline"]).unwrap();
    let quota = format!("hard: {{pods: {}}}", random.u8(1..5));
    let class = object("EC2NodeClass", "default", "status: {subnets: [{id: a, zone: eu-west-1a}]}");
    let always = objects![
        node_of("v1.36.1", "a1", ""),
        object("Namespace", &format!("default, labels: {{pod-security.kubernetes.io/enforce: {level}}}"), ""),
        instance_types(),
    ];
    let choices = vec![
        vec![node("b1", "", "")],
        vec![pod("hog", "3", "nodeName: a1")],
        vec![priority_class("high", 100, "")],
        vec![object("RuntimeClass", "sandbox", "overhead: {podFixed: {cpu: 2}}")],
        vec![namespaced("ServiceAccount", "robot", "")],
        vec![namespaced(
            "ResourceQuota",
            "team",
            &format!("spec: {{{quota}}}, status: {{{quota}, used: {{pods: 1}}}}"),
        )],
        vec![namespaced("LimitRange", "sizes", "spec: {limits: [{type: Container, min: {cpu: 2}}]}")]
            .into_iter()
            .filter(|_| random.u8(..3) == 0)
            .collect(),
        vec![workload("DaemonSet", "logs", "", "1500m", "")],
        storage::bound_in(random.choice(["eu-west-1a", "eu-west-1b"]).unwrap()),
        vec![devices::class(""), devices::slice("a1", "devices: [{name: d0}]"), devices::template("")],
        objects![autoscaler("v1.34.1", ""), Asg::default().tagged("label/pool=ci").objects()],
        vec![node_pool("general", "", "limits: {cpu: 8}"), class],
    ];
    objects![always, some(random, choices)]
}

fn any_workload(random: &mut Rng) -> String {
    let traits = [
        "priorityClassName: high",
        "runtimeClassName: sandbox",
        "serviceAccountName: robot",
        "hostPID: true",
        "nodeSelector: {pool: ci}",
        storage::MOUNT,
        devices::CLAIMS,
        &apart_from("hog", HOSTNAME_LABEL),
    ];
    let chosen = words::join(traits.into_iter().filter(|_| random.u8(..6) == 0), ", ");
    deployment(random.usize(1..4), random.choice(["1", "2", "3"]).unwrap(), &chosen)
}

fn read(objects: &[String]) -> Vec<Object> {
    let mut all = Vec::new();
    let mut take = |item| {
        if let Item::Object(object) = item {
            all.push(object);
        }
        ControlFlow::Continue(())
    };
    for text in objects {
        input::read_bytes("object", text.as_bytes(), &mut take).unwrap();
    }
    all
}

/// Every kind is collected, but for the one that is denied.
fn without(objects: &[Object], denied: Option<Kind>) -> Cluster {
    let mut builder = SnapshotBuilder::default();
    objects.iter().filter(|object| Some(object.kind) != denied).for_each(|object| builder.add(object));
    let state = |kind| if Some(kind) == denied { Coverage::Denied("list".into()) } else { Coverage::Collected };
    let half = |half| {
        let kinds = Kind::ALL.iter().filter(|kind| kind.half() == half);
        let coverage = kinds.map(|kind| (kind.name().into(), state(*kind))).collect();
        Some(HalfInfo { taken_at: NOW.parse().unwrap(), allow_list: input::ALLOW_LIST_VERSION, coverage })
    };
    Cluster::new(builder.finish(SnapshotInfo {
        kubernetes: half(Half::Kubernetes),
        aws: half(Half::Aws),
        ..SnapshotInfo::default()
    }))
}

/// Blocked and rejected count as one. The workload does not run either way, and a denial does not put that in doubt.
fn verdict(cluster: &Cluster, subject: &Subject) -> Verdict {
    judge::judge_quickly(cluster, subject, Mode::Apply).outcome.verdict.min(Verdict::Blocked)
}

#[test]
fn a_denied_kind_never_changes_a_verdict_but_to_unknown() {
    let (mut verdicts, mut hidden, mut faults) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let objects = read(&any_cluster(random));
        let workloads: Vec<String> = (0..3).map(|_| any_workload(random)).collect();
        let subjects =
            Vec::from_iter(manifest(&workloads).workloads.into_iter().map(|it| Subject::Workload(it.workload.into())));
        let whole = without(&objects, None);
        let before: Vec<Verdict> = subjects.iter().map(|subject| verdict(&whole, subject)).collect();
        verdicts.extend(before.iter().copied());
        // To deny a kind of which the cluster has nothing tells less, so that is done in one cluster of eight.
        let is_worth_denying = |kind: &&Kind| seed % 8 == 0 || objects.iter().any(|object| object.kind == **kind);
        for &kind in Kind::ALL.iter().filter(is_worth_denying) {
            let cluster = without(&objects, Some(kind));
            for ((subject, text), was) in subjects.iter().zip(&workloads).zip(&before) {
                let is = verdict(&cluster, subject);
                hidden.extend((is != *was).then_some(kind));
                if is != *was && (is != Verdict::Unknown || IRRELEVANT.contains(&kind)) {
                    faults.entry((kind, *was, is)).or_insert_with(|| format!("seed {seed}: {text}"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(verdicts.len() >= 3 && hidden.len() >= 15, "{verdicts:?} {hidden:?}");
}
