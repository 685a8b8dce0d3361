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
