//! What the cluster shows beyond the scheduler's rules: webhooks, ailing autoscalers, volumes and nodes.

use super::{aws::*, fixture::*};
use crate::advice::audit::{Scope, audit};

const ON_CI: &str = "nodeSelector: {pool: ci}";

/// `web`, whose one pod is waiting, with some of that pod's text replaced.
fn waiting_web(cpu: &str, rest: &str, from: &str, to: &str) -> Vec<String> {
    let mut objects = running_web(&[""], "", cpu, rest);
    assert!(objects[2].contains(from), "no {from:?}");
    objects[2] = objects[2].replace(from, to);
    objects
}

fn summaries(placement: &Placement) -> String {
    words::join(placement.fixes.iter().map(|fix| &fix.summary), " | ")
}

#[test]
fn a_pod_that_a_webhook_changed_is_not_mended_by_making_it_again() {
    let sidecar = "containers: [{name: proxy, image: proxy, resources: {requests: {cpu: 4}}}, ";
    for (from, to) in [
        ("containers: [", sidecar),
        ("cpu: 1", "cpu: 9"),
        ("requests: {", "limits: {vpc.amazonaws.com/pod-eni: 1}, requests: {vpc.amazonaws.com/pod-eni: 1, "),
        ("nodeName: ''", "schedulingGates: [{name: kueue.x-k8s.io/admission}]"),
    ] {
        let placement = explain(&cluster(&objects![nodes(&["a1"]), waiting_web("1", "", from, to)]), "deploy/web");
        assert_eq!(
            (placement.outcome.verdict, placement.restart_verdict),
            (Verdict::Blocked, Some(Verdict::Blocked)),
            "{to}"
        );
        assert!(
            !placement.fixes.is_empty() && placement.fixes.iter().all(|fix| fix.trial.is_none()),
            "{to}: {}",
            summaries(&placement)
        );
    }
}

#[test]
fn the_autoscalers_latest_word_outweighs_a_hopeful_verdict() {
    let event = |reason: &str, time: &str| {
        let about = "involvedObject: {kind: Pod, namespace: default, name: web-v1-0}";
        let body = format!("reason: {reason}, message: 1 in backoff, lastTimestamp: '2026-06-01T{time}:00Z', {about}");
        object("Event", &format!("{reason}, namespace: default"), &body)
    };
    let with = |events: Vec<String>| {
        Asg::default().tagged("label/pool=ci").cluster(objects![running_web(&[""], "", "1", ON_CI), events])
    };
    let declined = with(vec![event("NotTriggerScaleUp", "11:58")]);
    assert_says(&explain(&declined, "deploy/web"), Verdict::Unknown, "declined to add a node (1 in backoff)");
    assert!(codes(&audit(&declined, &Scope::default()).findings).contains(&"workload-unschedulable"));
    for outdated in [
        vec![],
        vec![event("NotTriggerScaleUp", "11:20")],
        vec![event("NotTriggerScaleUp", "11:58"), event("TriggeredScaleUp", "11:59")],
    ] {
        let placement = explain(&with(outdated), "deploy/web");
        assert_eq!(
            (placement.outcome.verdict, codes(&placement.findings)),
            (Verdict::FitsAfterScaleUp, vec!["scale-up-not-started"])
        );
    }
}

#[test]
fn an_autoscaler_adds_no_node_while_its_pods_are_known_to_be_unready() {
    let workload = &Asg::default().cluster(vec![]).objects.scalers.autoscalers[0].workload.clone();
    for (ready, created, verdict) in [
        ("False", "05-01T00:00", Verdict::Blocked),
        ("False", "06-01T11:59", Verdict::FitsAfterScaleUp),
        ("True", "05-01T00:00", Verdict::FitsAfterScaleUp),
    ] {
        let own = owned("own", &format!("Deployment/{}", workload.name), "", "b1", "0", "")
            .replace("namespace: default", &format!("namespace: {}", workload.namespace))
            .replace("'True'", &format!("'{ready}'"))
            .replace("05-01T00:00", created);
        let cluster = Asg::default().tagged("label/pool=ci").cluster(objects![nodes(&["b1"]), own]);
        assert_eq!(place(&cluster, pod("build", "1", ON_CI)).outcome.verdict, verdict, "{ready} since {created}");
    }
}

#[test]
fn a_node_pool_whose_nodes_do_not_register_adds_none() {
    let conditions =
        "[{type: Ready, status: 'True'}, {type: NodeRegistrationHealthy, status: 'False', message: timed out}]";
    let pool = object("NodePool", "general", &format!("status: {{conditions: {conditions}}}"));
    assert_says(&place(&karpenter_cluster(vec![pool]), pod("web", "1", "")), Verdict::Blocked, "register: timed out");
}

#[test]
fn a_volume_that_does_not_come_is_named_as_the_cause() {
    let claim = |mode: &str| {
        let spec = format!(
            "spec: {{storageClassName: gp3, accessModes: [{mode}], resources: {{requests: {{storage: 1Gi}}}}}}"
        );
        object("PersistentVolumeClaim", "data, namespace: default", &spec)
    };
    let class = object("StorageClass", "gp3", "provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer");
    let driver = |name: &str| object("CSINode", "a1", &format!("spec: {{drivers: [{{name: {name}}}]}}"));
    let mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    for (mode, installed, warns) in [
        ("ReadWriteOnce", "ebs.csi.aws.com", false),
        ("ReadWriteOnce", "efs.csi.aws.com", true),
        ("ReadWriteMany", "ebs.csi.aws.com", true),
    ] {
        let cluster = cluster(&objects![nodes(&["a1"]), class.clone(), claim(mode), driver(installed)]);
        let placement = place(&cluster, pod("web", "1", mounts));
        assert_eq!(codes(&placement.findings).contains(&"claim-cannot-be-provisioned"), warns, "{mode}, {installed}");
    }
    let said = r#"conditions: [{type: PodScheduled, status: 'False', message: 'running PreBind plugin "VolumeBinding": too late'}]"#;
    let web = waiting_web("1", mounts, "phase: Pending", &format!("phase: Pending, {said}"));
    let placement = explain(&cluster(&objects![nodes(&["a1"]), class, claim("ReadWriteOnce"), web]), "deploy/web");
    assert_says(&placement, Verdict::Unknown, "the claim data got no volume");
    assert_eq!(placement.fixes[0].steps[0].command, "kubectl describe pvc/data -n default --context test");
}

#[test]
fn advice_names_the_next_step_for_common_causes() {
    let unwell = node("a1", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]");
    let gpu_request = pod("train", "1", "").replace("requests: {", "limits: {nvidia.com/gpu: 1}, requests: {");
    let gpu_node = node("a1", "node.kubernetes.io/instance-type: g4dn.xlarge", "");
    let off_fargate =
        pod("dns", "1", "").replace("labels:", "annotations: {eks.amazonaws.com/compute-type: ec2}, labels:");
    for (objects, workload, words) in [
        (vec![unwell], pod("web", "1", ""), "The node a1 is short of disk"),
        (nodes(&["a1"]), pod("web", "500", ""), "Is 500m meant?"),
        (nodes(&["a1"]), pod("web", "8", ""), "That is 50% of its request now"),
        (nodes(&["a1"]), pod("web", "8", ""), "Add a node that the pod selects"),
        (vec![gpu_node, instance_types()], gpu_request, "Install NVIDIA's device plugin"),
        (vec![fargate_profile("fp", "namespace: other")], pod("web", "1", ""), "they are for other"),
        (vec![fargate_profile("fp", "namespace: default")], off_fargate, "Remove the annotation"),
    ] {
        let said = summaries(&place(&cluster(&objects![object("Namespace", "default", ""), objects]), workload));
        assert!(said.contains(words), "no {words:?} in {said}");
    }
}

#[test]
fn a_rollout_that_its_own_old_pods_keep_out_of_a_quota_may_let_one_go_first() {
    let quota = object(
        "ResourceQuota",
        "team, namespace: default",
        "spec: {hard: {pods: 2}}, status: {hard: {pods: 2}, used: {pods: 2}}",
    );
    let cluster = cluster(&objects![nodes(&["a1"]), quota, running_web(&["a1", "a1"], "", "1", "")]);
    let placement = place(&cluster, deployment(2, "500m", ""));
    assert_eq!(
        (placement.outcome.verdict, &placement.fixes[0].changes[0].edit),
        (Verdict::Rejected, &WorkloadEdit::AllowUnavailable.into())
    );
}
