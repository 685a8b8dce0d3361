//! The settings of Cluster Autoscaler, Karpenter and the VPC CNI, and the autoscaler's status.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::model::*;

const IMAGE: &str = "image: 'example.com/autoscaling/cluster-autoscaler:v1.34.1'";

pub(super) fn workload(kind: &str, spec: &str, container: &str) -> String {
    let template = format!("{{spec: {{containers: [{{name: side, args: [hunter2]}}, {{{container}}}]}}}}");
    format!(
        "---\n{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: w}}, spec: {{template: {template}, {spec}}}}}\n"
    )
}

fn scalers(container: &str) -> Arc<Scalers> {
    let text = workload("Deployment", "", container);
    assert!(!strip_manifest("in", text.as_bytes(), &Operators::default()).unwrap().contains("hunter2"));
    trimmed(&text).objects.scalers
}

pub(super) const SAME_FLAGS: &[&str] = &[
    "command: [./cluster-autoscaler, '--node-group-auto-discovery=asg:tag=a,b=prod', '--nodes=1:5:g', --token=hunter2]",
    "command: [/cluster-autoscaler], args: [--token, hunter2, --node-group-auto-discovery, 'asg:tag=a,b=prod', --nodes, '1:5:g']",
    "args: ['--node-group-auto-discovery=asg:tag=a,b=x', '--node_group_auto_discovery=asg:tag=b=prod', '--nodes=1:5:g --token=hunter2']",
    "args: ['--node-group-auto-discovery=asg:tag=a,b=$(B)', '--nodes=1:5:g', '--key=$(KEY)'],
     env: [{name: A, value: pr}, {name: B, value: '$(A)od'}, {name: KEY, value: hunter2}]",
    "command: [/bin/sh, -ec], env: [{name: B, value: prod}],
     args: [\"login hunter2\\nG=g; exec ./cluster-autoscaler \\\\\\n --node-group-auto-discovery=\\\"asg:tag=a,b=$B\\\" --nodes 1:5:$G; x --nodes=1:2:hunter2\"]",
];

#[test]
fn every_way_of_writing_the_flags_gives_the_same_under_any_image() {
    for container in SAME_FLAGS {
        for image in [IMAGE, "image: 'example.com:5000/infra/scaler'"] {
            let scalers = scalers(&format!("{image}, {container}"));
            let expected = Autoscaler {
                workload: ObjectRef::new("Deployment", "default", "w"),
                minor_version: (image == IMAGE).then_some(34),
                namespace: "kube-system".into(),
                discovery_tags: [("a".into(), "".into()), ("b".into(), "prod".into())].into(),
                listed_groups: [("g".into(), (1, 5))].into(),
                ..Autoscaler::default()
            };
            assert_eq!(scalers.autoscalers, [expected], "{image}, {container}");
        }
    }
}

#[test]
fn the_autoscaler_is_told_from_its_neighbours() {
    let cases = [
        ("image: 'example.com/mirrored-cluster-autoscaler:1.29.0-eks@sha256:1'", Some(Some(29))),
        ("image: 'example.com/cluster-autoscaler-arm64:latest'", Some(None)),
        ("image: x, args: [--cloud-provider=aws, '--nodes=0:1:g']", Some(None)),
        ("image: 'example.com/cpa/cluster-proportional-autoscaler:v1.8.9', args: [--namespace=hunter2]", None),
        ("image: 'example.com/cluster-autoscaler-operator:v1.2.0', args: [--namespace=hunter2]", None),
        ("image: 'example.com/cluster-autoscaler/exporter', args: [--nodes=hunter2]", None),
        ("image: kubectl, args: [cluster-autoscaler, --namespace=hunter2]", None),
        ("image: kubectl, command: [kubectl, logs, cluster-autoscaler, --namespace=hunter2]", None),
    ];
    for (container, expected) in cases {
        assert_eq!(scalers(container).autoscalers.first().map(|it| it.minor_version), expected, "{container}");
    }
}

#[test]
fn what_is_not_known_is_unresolved_and_what_is_wrong_is_fatal() {
    let cases = [
        (
            "args: ['--node-group-auto-discovery=asg:tag=a,b/$(C)'], env: [{name: C, valueFrom: {secretKeyRef: {name: hunter2}}}]",
            (1, true, ""),
        ),
        ("args: ['--nodes=$(GROUP)']", (0, true, "")),
        ("command: [sh, -c, 'cluster-autoscaler --node-group-auto-discovery=$(cat /hunter2)']", (0, true, "")),
        ("command: [sh, -c, 'cluster-autoscaler $FLAGS']", (0, true, "")),
        ("command: [/hunter2.sh]", (0, true, "")),
        ("args: ['--max-nodes-total=$(MOST)']", (0, false, "")),
        ("args: ['--node-group-auto-discovery=tag=a']", (0, false, "--node-group-auto-discovery=tag=a")),
        ("args: ['--nodes=5:1:g']", (0, false, "--nodes=5:1:g")),
        ("args: [--cloud-provider=gce, '--node-group-auto-discovery=mig:namePrefix=a']", (0, false, "")),
    ];
    for (container, expected) in cases {
        let found = &scalers(&format!("{IMAGE}, {container}")).autoscalers[0];
        assert_eq!((found.discovery_tags.len(), found.unresolved, found.fatal_flag.as_str()), expected, "{container}");
    }
}

#[test]
fn limits_and_ignored_taints_are_read() {
    let flags =
        "--expendable-pods-priority-cutoff, '-5', --max-nodes-total=0, '--cores-total=0:64', '--memory-total=0:256',
        --force-ds, --startup-taint=a, --status-taint=b, --startup-taint-prefix=c/";
    let found = &scalers(&format!("{IMAGE}, args: [{flags}]")).autoscalers[0];
    let limits =
        (found.priority_cutoff, found.max_nodes, found.max_cores, found.max_memory_gib, found.force_daemon_sets);
    assert_eq!(limits, (Some(-5), None, Some(64), Some(256), true));
    assert_eq!(
        json!([found.startup_taints, found.status_taints, found.startup_taint_prefixes]),
        json!([["a"], ["b"], ["c/"]])
    );
}

#[test]
fn pods_stand_in_only_for_a_missing_workload() {
    let pod = |name: &str, phase: &str| {
        let owner =
            "ownerReferences: [{kind: ReplicaSet, name: w-abc, controller: true}], labels: {pod-template-hash: abc}";
        let spec = format!("{{containers: [{{{IMAGE}, args: [--max-nodes-total=1]}}]}}");
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, {owner}}}, spec: {spec}, status: {{phase: {phase}}}}}\n"
        )
    };
    let pods = pod("a", "Running") + &pod("b", "Running");
    let deployment = |spec| workload("Deployment", spec, &format!("{IMAGE}, args: [--max-nodes-total=2]"));
    let cases: [(String, &[i64]); 4] = [
        (pods.clone(), &[1]),
        (deployment("") + &pods, &[2]),
        (deployment("replicas: 0") + &pods, &[]),
        (pod("a", "Failed"), &[]),
    ];
    for (text, expected) in cases {
        let found = &trimmed(&text).objects.scalers.autoscalers;
        assert_eq!(found.iter().flat_map(|it| it.max_nodes).collect::<Vec<_>>(), expected, "{text}");
        assert!(found.iter().all(|it| it.workload == ObjectRef::new("Deployment", "default", "w")));
    }
}

#[test]
fn karpenter_and_the_cni_keep_only_their_named_settings() {
    let rest = "{name: VM_MEMORY_OVERHEAD_PERCENT, value: '0.05'}, {name: RESERVED_ENIS, value: '2'}, {name: K, value: hunter2}],
        args: [--reserved-enis=1, --min-values-policy, BestEffort, --key=hunter2]";
    for start in [
        "image: 'example.com/karpenter/controller:1.8.1', env: [",
        "image: x, env: [{name: KARPENTER_SERVICE, value: hunter2},",
    ] {
        let found = scalers(&format!("{start} {rest}")).karpenter.clone().unwrap();
        assert_eq!((found.memory_overhead, found.reserved_enis, found.relaxes_min_values), (Some(0.05), 1, true));
    }
    assert!(scalers("image: example.com/karpenter/controller").karpenter.is_some());
    let env = "env: [{name: ENABLE_PREFIX_DELEGATION, value: 'true'}, {name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: hunter2}]";
    for (container, is_cni) in
        [("image: 'example.com/amazon-k8s-cni:v1.19'", true), ("name: aws-node", true), ("image: k8s-cni", false)]
    {
        let expected = VpcCni { prefix_delegation: is_cni, custom_networking: false };
        assert_eq!(scalers(&format!("{container}, {env}")).vpc_cni, expected, "{container}");
    }
}

pub(super) const TEXT_STATUS: &str = "Cluster-autoscaler status at TIME:
Cluster-wide:
  Health:      Healthy (ready=2 unready=0 (resourceUnready=0) notStarted=0 registered=2 longUnregistered=0)
               LastProbeTime:      TIME
  ScaleUp:     NoActivity (ready=2 registered=2)

NodeGroups:
  Name:        a
  Health:      Healthy (ready=2 unready=0 (resourceUnready=0) cloudProviderTarget=2 (minSize=0, maxSize=5))
               LastProbeTime:      TIME
  ScaleUp:     Backoff (ready=2 cloudProviderTarget=2)
  ScaleDown:   NoCandidates (candidates=0)

  Name:        b
  Health:      Unhealthy (ready=0 unready=4 (resourceUnready=0) cloudProviderTarget=4 (minSize=0, maxSize=5))
  ScaleUp:     NoActivity (ready=0 cloudProviderTarget=4)
";

pub(super) const YAML_STATUS: &str = "time: TIME
autoscalerStatus: Running
clusterWide:
  health: {status: Healthy, lastProbeTime: TIME}
nodeGroups:
- name: a
  health: {status: Healthy, lastProbeTime: TIME}
  scaleUp: {status: Backoff, backoffInfo: {errorCode: timeout, errorMessage: timed out}, lastProbeTime: TIME}
- name: b
  health: {status: Unhealthy}
";

pub(super) fn config_map(name: &str, status: &str) -> String {
    let metadata = json!({"name": name, "annotations": {"cluster-autoscaler.kubernetes.io/last-updated": status}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status, "a": "hunter2"}})
        .to_string()
}

#[test]
fn the_status_is_read_in_both_forms_and_does_not_change_with_time() {
    for (text, reason) in [(TEXT_STATUS, ""), (YAML_STATUS, "timeout: timed out")] {
        let at = |time| config_map("renamed", &text.replace("TIME", time));
        assert_eq!(objects(at("2026-01-02 15:04:05.1 +0000 UTC")), objects(at("2026-01-02 15:04:15.2 +0000 UTC")));
        let groups = [
            ("a".into(), GroupStatus { unhealthy: false, in_backoff: true, backoff_reason: reason.into() }),
            ("b".into(), GroupStatus { unhealthy: true, ..GroupStatus::default() }),
        ];
        let status = |text: &str| trimmed(text).objects.scalers.autoscaler_status.clone().unwrap();
        let read = status(&at("now"));
        assert_eq!((read.cluster_unhealthy, read.groups), (false, groups.into()));
        assert!(status(&at("now").replace(" Healthy", " Unhealthy")).cluster_unhealthy);
    }
}

#[test]
fn a_status_that_lists_no_groups_yet_is_none_and_other_config_maps_are_skipped() {
    for text in ["autoscalerStatus: Initializing", "Cluster-autoscaler status at now:\nInitializing", "hunter2"] {
        assert_eq!(trimmed(&config_map("cluster-autoscaler-status", text)).objects.scalers.autoscaler_status, None);
    }
    assert_eq!(items(config_map("other", "clusterWide: hunter2")).unwrap(), []);
}

#[test]
fn only_the_numbers_and_patterns_of_the_expanders_priorities_are_kept() {
    let kept = |text: &str| {
        let metadata = json!({"name": "cluster-autoscaler-priority-expander", "namespace": "kube-system"});
        let data = json!({"priorities": text, "status": "hunter2", "other": "hunter2"});
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        let once = objects(map.to_string()).remove(0).json;
        assert_eq!(objects(&once).remove(0).json, once);
        serde_json::from_str::<serde_json::Value>(&once).unwrap()["data"].take()
    };
    assert_eq!(
        kept("# hunter2\n50:\n  - .*spot.*\n10: [a, 7]\n"),
        json!({"priorities": r#"{"10":["a","7"],"50":[".*spot.*"]}"#})
    );
    assert_eq!(kept("token: [hunter2]"), json!({}));
}
