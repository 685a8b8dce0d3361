//! Device claims, where the conformance does not reach: culprits, holders that leave, and features after 1.34.

use super::{aws::*, fixture::*};
use crate::advice::what_if::what_if;

pub const CLAIMS: &str = "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]";
const TWO: &str =
    "devices: [{name: d0, attributes: {model: {string: T4}}}, {name: d1, attributes: {model: {string: A100}}}]";

pub fn class(rest: &str) -> String {
    object(
        "DeviceClass",
        "gpu",
        &format!("spec: {{selectors: [{{cel: {{expression: 'device.driver == \"gpu.io\"'}}}}], {rest}}}"),
    )
}

pub fn slice(node: &str, rest: &str) -> String {
    object(
        "ResourceSlice",
        node,
        &format!("spec: {{driver: gpu.io, nodeName: {node}, pool: {{name: {node}}}, {rest}}}"),
    )
}

fn wanting(rest: &str) -> String {
    format!("devices: {{requests: [{{name: r, exactly: {{deviceClassName: gpu, {rest}}}}}]}}")
}

pub fn template(rest: &str) -> String {
    object("ResourceClaimTemplate", "one, namespace: default", &format!("spec: {{spec: {{{}}}}}", wanting(rest)))
}

fn selecting(test: &str) -> String {
    template(&format!("selectors: [{{cel: {{expression: \"device.attributes['gpu.io'].{test}\"}}}}]"))
}

/// A pod of the ReplicaSet `trainer` on a1, which has both of that node's devices.
fn holder() -> Vec<String> {
    let results = "[{driver: gpu.io, pool: a1, device: d0}, {driver: gpu.io, pool: a1, device: d1}]";
    let status =
        format!("allocation: {{devices: {{results: {results}}}}}, reservedFor: [{{resource: pods, name: trainer-0}}]");
    vec![
        owned("trainer-0", "ReplicaSet/trainer", "", "a1", "1", CLAIMS),
        object(
            "ResourceClaim",
            "trainer-0-gpu, namespace: default",
            &format!("spec: {{{}}}, status: {{{status}}}", wanting("count: 2")),
        ),
    ]
}

fn on_a1(more: Vec<String>) -> Cluster {
    cluster(&objects![nodes(&["a1"]), class(""), slice("a1", TWO), more])
}

#[test]
fn the_answer_names_the_selector_or_the_holder() {
    let cases = [
        (
            vec![selecting("model == 'H100'")],
            Verdict::Blocked,
            "meet the selector device.attributes['gpu.io'].model == 'H100'",
        ),
        (objects![template(""), holder()], Verdict::Blocked, "the node has 2, in use by ReplicaSet default/trainer"),
        (vec![template("count: 3")], Verdict::Blocked, "needs 3 devices of the class gpu, and the node has only 2"),
        (vec![selecting("modell == 'T4'")], Verdict::Blocked, "a device lacks a key"),
        (vec![selecting("model.shout() == 'T4'")], Verdict::Unknown, "cannot evaluate"),
        (
            vec![template("").replace("name: one", "name: two")],
            Verdict::Blocked,
            "ResourceClaimTemplate one does not exist",
        ),
        (objects![template("adminAccess: true"), holder()], Verdict::Fits, ""),
    ];
    for (objects, verdict, words) in cases {
        assert_says(&place(&on_a1(objects), pod("web", "1", CLAIMS)), verdict, words);
    }
}

#[test]
fn each_replica_takes_its_own_device_from_a_template_and_shares_a_named_claim() {
    let shared = object("ResourceClaim", "shared, namespace: default", &format!("spec: {{{}}}", wanting("")));
    let cluster = on_a1(vec![template(""), shared]);
    assert_says(&place(&cluster, deployment(3, "1", CLAIMS)), Verdict::Blocked, "2 of 3 replicas fit");
    let sharing = deployment(3, "1", "resourceClaims: [{name: gpu, resourceClaimName: shared}]");
    assert_eq!(place(&cluster, sharing).outcome.verdict, Verdict::Fits);
}

#[test]
fn a_pod_that_moves_frees_its_devices_and_needs_others() {
    let drain = [Change::new(&ObjectRef::node("a1"), NodeEdit::Drain)];
    let verdict =
        |more| what_if(&on_a1(objects![nodes(&["a2"]), template(""), holder(), more]), &drain, &[], 9).unwrap().verdict;
    assert_eq!([vec![], vec![slice("a2", TWO)]].map(verdict), [ImpactVerdict::Strands, ImpactVerdict::Safe]);
    assert_eq!(explain(&on_a1(objects![template(""), holder()]), "rs/trainer").restart_verdict, Some(Verdict::Fits));
}

#[test]
fn from_1_36_a_class_stands_behind_an_extended_resource() {
    let verdict = |(version, count)| {
        let objects = [node_of(version, "a1", ""), class("extendedResourceName: nvidia.com/gpu"), slice("a1", TWO)];
        let web = deployment(count, "1, nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1", "");
        place(&cluster(&objects), web).outcome.verdict
    };
    let cases = [("v1.35.0", 1), ("v1.36.0", 2), ("v1.36.0", 3)];
    assert_eq!(cases.map(verdict), [Verdict::Blocked, Verdict::Fits, Verdict::Blocked]);
}

#[test]
fn taints_and_shared_counters_keep_a_claim_off_a_device() {
    let with = |devices: &str, request: &str, replicas| {
        let cluster = cluster(&objects![nodes(&["a1"]), class(""), slice("a1", devices), template(request)]);
        place(&cluster, deployment(replicas, "1", CLAIMS))
    };
    let tainted = "devices: [{name: d0, taints: [{key: ecc, effect: NoSchedule}]}]";
    assert_says(&with(tainted, "", 1), Verdict::Blocked, "device taint ecc");
    assert_eq!(with(tainted, "tolerations: [{key: ecc, operator: Exists}]", 1).outcome.verdict, Verdict::Fits);

    let part = |name| {
        format!("{{name: {name}, consumesCounters: [{{counterSet: card, counters: {{memory: {{value: 20Gi}}}}}}]}}")
    };
    let parts = format!(
        "sharedCounters: [{{name: card, counters: {{memory: {{value: 40Gi}}}}}}], devices: [{}]",
        ["p0", "p1", "p2"].map(part).join(", ")
    );
    assert_says(&with(&parts, "", 3), Verdict::Blocked, "2 of 3 replicas fit");
}

#[test]
fn karpenter_launches_nothing_for_a_claim_and_an_empty_group_may_have_devices() {
    let pools = karpenter_cluster(vec![node_pool("general", "", ""), class(""), template("")]);
    let placement = place(&pools, pod("web", "1", CLAIMS));
    assert_eq!(placement.outcome.verdict, Verdict::Blocked);
    let mut of_new_nodes = placement.outcome.groups.iter().flat_map(|group| &group.new_node_blockers);
    assert!(of_new_nodes.any(|it| it.cause == Cause::Growth(GrowthGate::Pool(PoolGate::DeviceClaims))));

    let group = Asg::default().cluster(vec![class(""), template("")]);
    assert_says(&place(&group, pod("web", "1", CLAIMS)), Verdict::Unknown, "the devices of a new node of ci");
}

#[test]
fn before_1_36_a_fallback_to_all_devices_fails_where_the_first_choice_wanted_more() {
    let verdict = |(version, count)| {
        let first = format!("{{name: best, deviceClassName: gpu, count: {count}}}");
        let choices = format!("firstAvailable: [{first}, {{name: any, deviceClassName: gpu, allocationMode: All}}]");
        let spec = format!("spec: {{spec: {{devices: {{requests: [{{name: gpu, {choices}}}]}}}}}}");
        let template = object("ResourceClaimTemplate", "one, namespace: default", &spec);
        let objects = [node_of(version, "a1", ""), class(""), slice("a1", TWO), template];
        place(&cluster(&objects), pod("web", "1", CLAIMS)).outcome.verdict
    };
    let cases = [("v1.34.3", 2), ("v1.34.3", 3), ("v1.36.3", 3)];
    assert_eq!(cases.map(verdict), [Verdict::Fits, Verdict::Blocked, Verdict::Fits]);
}
