//! Chains of causes, and the fixes at their roots. `tests/fixtures/causes` and `reports` have more.

use super::{aws::*, fixture::*};

const GPU_POD: &str = "1, nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1";
const TAINTED: &str = "taints: [{key: lane, value: ml, effect: NoSchedule}]";
const TOLERANT: &str = "tolerations: [{key: lane, operator: Exists}]";

fn gpu_node() -> String {
    node("a1", "k8s.amazonaws.com/accelerator: t4, eks.amazonaws.com/nodegroup: ml", TAINTED)
}

fn plugin(cpu: &str, rest: &str) -> String {
    workload("DaemonSet", "nvidia-device-plugin", "", cpu, rest)
}

fn states(placement: &Placement) -> Vec<LinkState> {
    placement.chain.iter().map(|link| link.state).collect()
}

#[test]
fn a_plugin_and_a_pod_that_both_lack_a_toleration_are_mended_in_that_order() {
    let placement = place(&cluster(&[gpu_node(), plugin("10m", "")]), deployment(1, GPU_POD, ""));
    assert_eq!(states(&placement), [LinkState::Lacking, LinkState::KeptOff]);
    let fix = &placement.fixes[0];
    assert_eq!(
        fix.changes.iter().map(|it| it.target.name.as_str()).collect::<Vec<_>>(),
        ["nvidia-device-plugin", "web"]
    );
    assert_eq!(fix.trial.as_ref().unwrap().verdict, Some(Verdict::Fits));
}

#[test]
fn a_node_without_the_hardware_is_no_fault_of_the_plugin() {
    let placement = place(&cluster(&[node("a1", "", TAINTED), plugin("10m", "")]), deployment(1, GPU_POD, TOLERANT));
    assert_eq!((placement.outcome.verdict, states(&placement)), (Verdict::Blocked, vec![]));
}

#[test]
fn a_plugin_whose_own_pod_has_no_room_is_followed_to_its_blocker() {
    let pinned = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: \
                  [{key: metadata.name, operator: In, values: [a1]}]}]}}}";
    let waiting = owned(
        "p",
        "DaemonSet/nvidia-device-plugin",
        "app: nvidia-device-plugin",
        "",
        "2",
        &format!("{TOLERANT}, {pinned}"),
    );
    let cluster = cluster(&[gpu_node(), plugin("2", TOLERANT), waiting, pod("hog", "2500m", "nodeName: a1")]);
    let placement = place(&cluster, deployment(1, &GPU_POD.replacen('1', "0", 1), TOLERANT));
    assert_eq!(states(&placement), [LinkState::Lacking, LinkState::Unscheduled]);
    assert!(placement.cause.contains("it needs 2 of cpu"), "{}", placement.cause);
    assert_eq!(placement.fixes[0].changes[0].target.name, "nvidia-device-plugin");
}

#[test]
fn a_pool_whose_taint_keeps_the_plugin_off_gives_no_gpu() {
    let class = object("EC2NodeClass", "default", "status: {subnets: [{id: a, zone: eu-west-1a}]}");
    let with = |rest| {
        let objects = objects![instance_types(), class.clone(), node_pool("ml", TAINTED, ""), plugin("10m", rest)];
        place(&cluster(&objects), deployment(1, GPU_POD, TOLERANT))
    };
    assert_eq!(with(TOLERANT).outcome.verdict, Verdict::FitsAfterScaleUp);
    let placement = with("");
    assert_eq!(
        (placement.outcome.verdict, states(&placement)),
        (Verdict::Blocked, vec![LinkState::Lacking, LinkState::KeptOff])
    );
    assert_eq!(placement.fixes[0].changes[0].target.name, "nvidia-device-plugin");
}

#[test]
fn a_scaler_that_is_pending_is_mended_for_the_pods_that_wait_for_it() {
    let image = "image: 'public.ecr.aws/karpenter/controller:1.8.2'";
    let karpenter = [
        workload("Deployment", "karpenter", "", "1", "nodeSelector: {role: sytem}"),
        owned("karpenter-0", "Deployment/karpenter", "app: karpenter", "", "1", "nodeSelector: {role: sytem}"),
    ];
    let karpenter = karpenter.map(|it| it.replace("image: app", image)).to_vec();
    let cluster = karpenter_cluster(objects![node("a1", "role: system", ""), node_pool("general", "", ""), karpenter]);
    let placement = place(&cluster, deployment(1, "1", "nodeSelector: {karpenter.sh/nodepool: general}"));
    assert_eq!(states(&placement), [LinkState::Lacking, LinkState::Unscheduled]);
    let fix = &placement.fixes[0];
    assert!(fix.summary.contains("In Deployment default/karpenter, select role=system"), "{}", fix.summary);
    assert_eq!(fix.trial.as_ref().unwrap().verdict, Some(Verdict::FitsAfterScaleUp));
}

#[test]
fn a_selector_that_a_runtime_class_adds_is_traced_to_that() {
    let class = object("RuntimeClass", "sandbox", "scheduling: {nodeSelector: {runtime: kata}}");
    let placement = place(&cluster(&[node("a1", "", ""), class]), deployment(1, "1", "runtimeClassName: sandbox"));
    assert!(placement.cause.contains("because RuntimeClass sandbox adds that selector"), "{}", placement.cause);
}

#[test]
fn a_fix_for_an_operators_workload_goes_in_its_resource() {
    let owner = "namespace: default, ownerReferences: [{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, name: main, \
                 uid: u, controller: true}]";
    let set = workload("StatefulSet", "prometheus-main", "", "1", "").replacen("namespace: default", owner, 1);
    let fix = explain(&cluster(&[node("a1", "", TAINTED), set]), "sts/prometheus-main").fixes.remove(0);
    assert!(fix.summary.starts_with("In Prometheus default/main, which makes StatefulSet"), "{}", fix.summary);
    let commands: Vec<&str> = fix.steps.iter().map(|step| step.command.as_str()).collect();
    assert_eq!(commands, ["kubectl edit prometheus/main -n default --context test"]);
}

#[test]
fn a_fix_says_how_many_running_pods_it_restarts() {
    let cluster = cluster(&objects![node("a1", "", TAINTED), running_web(&["a1", "a1"], "", "100m", "")]);
    let trial = explain(&cluster, "deploy/web").fixes.remove(0).trial.unwrap();
    let workload = ObjectRef::new(Kind::Deployment, "default", "web");
    assert_eq!(trial.consequences, [Consequence::RestartsPods { workload, count: 2 }]);
}

#[test]
fn the_kubelet_takes_only_some_labels_in_the_domains_of_kubernetes() {
    let refused =
        ["kubernetes.io/lifecycle", "node-role.kubernetes.io/worker", "k8s.io/role", "topology.kubernetes.io/rack"];
    let taken = [
        "lane",
        "node.kubernetes.io/lifecycle",
        "a.kubelet.kubernetes.io/b",
        "notk8s.io/a",
        BETA_ZONE_LABEL,
        ARCH_LABEL,
    ];
    assert!(refused.into_iter().all(is_refused_by_kubelet) && !taken.into_iter().any(is_refused_by_kubelet));
}

fn t4_node(labels: &str, spec: &str) -> String {
    node("a1", &format!("{INSTANCE_TYPE_LABEL}: g4dn.xlarge, eks.amazonaws.com/nodegroup: ml, {labels}"), spec)
}

fn crashing(daemon: &str) -> Vec<String> {
    let status = "status: {phase: Running, conditions: [{type: Ready, status: 'False'}], containerStatuses: [{name: main, \
                  state: {waiting: {reason: CrashLoopBackOff}}}]}";
    let owners = format!(
        "ownerReferences: [{{apiVersion: apps/v1, kind: DaemonSet, name: {daemon}, uid: u, controller: true}}]"
    );
    let metadata = format!("{daemon}-1, namespace: default, labels: {{app: {daemon}}}, {owners}");
    let pod = object("Pod", &metadata, &format!("spec: {}, {status}", spec("0", "nodeName: a1")));
    vec![workload("DaemonSet", daemon, "", "0", ""), pod]
}

#[test]
fn no_plugin_is_blamed_for_a_misspelt_device_or_for_more_than_the_machine_has() {
    let cluster = cluster(&objects![instance_types(), t4_node("", TAINTED), plugin("10m", "")]);
    let cause = |request: &str| place(&cluster, deployment(1, request, TOLERANT)).cause;
    let misspelt = cause(&GPU_POD.replace("/gpu", "/gpus"));
    assert!(misspelt.contains("most likely because that is a slip for nvidia.com/gpu"), "{misspelt}");
    let many = cause(&GPU_POD.replace("gpu: 1", "gpu: 4"));
    assert!(many.contains("because its type, g4dn.xlarge, has only 1"), "{many}");
}

#[test]
fn a_plugin_that_fails_for_want_of_the_driver_is_traced_to_that() {
    let daemons = [crashing("nvidia-device-plugin"), crashing("nvidia-driver-daemonset")].concat();
    let placement = place(&cluster(&objects![instance_types(), t4_node("", ""), daemons]), deployment(1, GPU_POD, ""));
    assert_eq!(placement.chain[1].subject.name, "nvidia-driver-daemonset");
}

#[test]
fn an_add_on_is_taken_to_give_only_the_labels_that_the_hardware_bears_out() {
    let discovery =
        ["gpu-feature-discovery", "nfd-worker"].map(|name| workload("DaemonSet", name, "", "0", "")).to_vec();
    let cluster = cluster(&objects![instance_types(), t4_node("", TAINTED), discovery]);
    let selecting = |label: &str| {
        let placement = place(&cluster, deployment(1, "1", &format!("{TOLERANT}, nodeSelector: {{{label}}}")));
        (placement.chain.len(), placement.fixes[0].trial.is_some(), placement.cause.contains("most likely"))
    };
    assert_eq!(selecting("nvidia.com/gpu.product: Tesla-T4"), (2, true, false));
    assert_eq!(selecting("nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB").0, 0);
    assert_eq!(selecting("feature.node.kubernetes.io/cpu-cpuid.AVX512F: 'true'"), (2, false, true));
}

#[test]
fn a_plugin_that_was_turned_off_or_is_for_another_system_is_not_turned_on() {
    let with = |selector: &str| {
        let plugin = plugin("10m", &format!("nodeSelector: {{{selector}}}"));
        place(&cluster(&objects![instance_types(), t4_node("", ""), plugin]), deployment(1, GPU_POD, ""))
    };
    let turned_off = with("disabled: 'yes'");
    assert_eq!(
        (states(&turned_off), turned_off.fixes[0].changes.len()),
        (vec![LinkState::Lacking, LinkState::KeptOff], 0)
    );
    assert_eq!(states(&with("kubernetes.io/os: windows")), []);
}

#[test]
fn no_fix_labels_nodes_with_a_slip_for_a_value_that_others_have() {
    let nodes = [
        node("a1", "lane: apps, eks.amazonaws.com/nodegroup: apps", TAINTED),
        node("b1", "eks.amazonaws.com/nodegroup: other", ""),
    ];
    let placement = place(&cluster(&nodes), deployment(1, "1", "nodeSelector: {lane: aps}"));
    assert!(!placement.fixes.is_empty());
    assert!(placement.fixes.iter().flat_map(|it| &it.changes).all(|it| it.target.name == "web"));
}

#[test]
fn a_node_that_is_down_is_the_cause_only_if_it_would_otherwise_take_the_pod() {
    let taints = "taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]";
    let condition = "conditions: [{type: Ready, status: Unknown, lastTransitionTime: '2026-06-01T09:00:00Z'}]";
    let down = node("a1", "k8s.amazonaws.com/accelerator: t4, eks.amazonaws.com/nodegroup: ml", taints)
        .replace("status: {", &format!("status: {{{condition}, "));
    let cluster = cluster(&[node("b1", "", ""), down]);

    let placement = place(&cluster, deployment(1, GPU_POD, ""));
    assert_eq!(states(&placement), [LinkState::Lacking, LinkState::Failing]);
    assert!(placement.cause.contains("a1 would take it, but has not been ready for 3 hours"), "{}", placement.cause);
    for (cpu, rest) in [(GPU_POD.replacen('1', "9", 1), ""), (GPU_POD.into(), "nodeSelector: {lane: ml}")] {
        assert_eq!(states(&place(&cluster, deployment(1, &cpu, rest))), []);
    }
}
