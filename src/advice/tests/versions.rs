//! The rules and words that follow the cluster's version. The conformance judges them against 1.31 to 1.34.

use super::fixture::*;
use crate::engine::judge;

#[test]
fn the_scheduler_names_a_taint_before_1_34_2() {
    let said = |version| {
        let tainted = node_of(version, "a1", "taints: [{key: lane, value: ci, effect: NoSchedule}]");
        place(&cluster(&[tainted]), pod("web", "1", "")).outcome.scheduler_message
    };
    assert_eq!(said("v1.34.1"), "0/1 nodes are available: 1 node(s) had untolerated taint {lane: ci}.");
    assert_eq!(said("v1.34.2"), "0/1 nodes are available: 1 node(s) had untolerated taint(s).");
}

#[test]
fn pod_level_resources_are_unknown_then_dropped_then_counted() {
    let verdict = |version| {
        place(&cluster(&[node_of(version, "a1", "")]), pod("web", "1", "resources: {requests: {cpu: 8}}"))
            .outcome
            .verdict
    };
    assert_eq!(["v1.31.4", "v1.33.4", "v1.34.3"].map(verdict), [Verdict::Rejected, Verdict::Fits, Verdict::Blocked]);
}

#[test]
fn the_control_planes_version_outranks_the_kubelets() {
    let eks = "{cluster: {name: prod, arn: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod', version: '1.34', status: ACTIVE}}";
    let nodes = [node_of("v1.32.2", "a1", ""), node_of("v1.33.4", "a2", "")];
    assert_eq!(cluster(&nodes).version().minor, 33);
    assert_eq!(cluster(&objects![nodes.to_vec(), eks.to_owned()]).version().minor, 34);
}

#[test]
fn a_version_that_was_never_judged_is_an_assumption() {
    let is_said = |version| {
        let assumptions = judge::assumptions(&cluster(&[node_of(version, "a1", "")]));
        assumptions.iter().any(|it| matches!(it, Assumption::VersionNotJudged(_)))
    };
    assert_eq!(["v1.30.0", "v1.31.0", "v1.34.9", "v1.38.0"].map(is_said), [true, false, false, true]);
}

#[test]
fn a_spread_may_repeat_a_key_of_its_selector_from_1_34() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, matchLabelKeys: [track], \
                  whenUnsatisfiable: DoNotSchedule, labelSelector: {matchExpressions: [{key: track, operator: DoesNotExist}]}}]";
    let verdict = |version| place(&cluster(&[node_of(version, "a1", "")]), pod("web", "1", spread)).outcome.verdict;
    assert_eq!(["v1.33.4", "v1.34.3"].map(verdict), [Verdict::Rejected, Verdict::Fits]);
}

#[test]
fn nodes_that_are_ruled_out_by_name_are_counted_from_1_32() {
    let named = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
                 [{matchFields: [{key: metadata.name, operator: In, values: [a1]}]}]}}}";
    let said = |version| {
        let nodes = [node_of(version, "a1", ""), node_of(version, "a2", "")];
        place(&cluster(&nodes), pod("web", "64", named)).outcome.scheduler_message
    };
    assert_eq!(said("v1.31.4"), "0/2 nodes are available: 1 Insufficient cpu.");
    let absent = place(&cluster(&[node_of("v1.31.4", "a2", "")]), pod("web", "1", named));
    assert_eq!(absent.outcome.scheduler_message, "0/1 nodes are available:");
    assert!(said("v1.32.2").ends_with("1 node(s) didn't satisfy plugin(s) [NodeAffinity]."));
}

#[test]
fn from_1_37_a_resize_counts_the_largest_of_the_pods_totals() {
    let container = |name, cpu| format!("{{name: {name}, image: app, resources: {{requests: {{cpu: {cpu}}}}}}}");
    let status = |name, cpu| {
        format!("{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}, allocatedResources: {{cpu: {cpu}}}}}")
    };
    let body = format!(
        "spec: {{nodeName: a1, containers: [{}, {}]}}, status: {{containerStatuses: [{}, {}]}}",
        container("a", 1),
        container("b", 2),
        status("a", 2),
        status("b", 1)
    );
    let verdict = |version| {
        let cluster = cluster(&[node_of(version, "a1", ""), object("Pod", "swap, namespace: default", &body)]);
        place(&cluster, pod("web", "1", "")).outcome.verdict
    };
    assert_eq!(["v1.36.3", "v1.37.2"].map(verdict), [Verdict::Blocked, Verdict::Fits]);
}

#[test]
fn from_1_35_a_hostname_override_is_checked() {
    let web = pod("web", "1", "hostNetwork: true, hostnameOverride: web");
    let verdict = |version| place(&cluster(&[node_of(version, "a1", "")]), web.clone()).outcome.verdict;
    assert_eq!(["v1.34.3", "v1.35.4"].map(verdict), [Verdict::Fits, Verdict::Rejected]);
}
