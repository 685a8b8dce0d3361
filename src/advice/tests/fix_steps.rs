//! Commands whose plainer form fails on a real control plane.

use super::fixture::*;

/// Of the best fix.
fn commands(objects: &[String], target: &str) -> Vec<String> {
    let fix = explain(&cluster(objects), target).fixes.remove(0);
    assert!(fix.trial.is_some(), "{fix:#?}");
    fix.steps.into_iter().map(|step| step.command).filter(|command| !command.is_empty()).collect()
}

fn tainted_node() -> String {
    node("a1", "", "taints: [{key: dedicated, value: db, effect: NoSchedule}]")
}

fn with_ports(object: String, ports: &str) -> String {
    object.replace("image: app,", &format!("image: app, ports: [{{containerPort: 9000}}, {ports}],"))
}

const BOTH_PROTOCOLS: &str = "{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}";

#[test]
fn ports_that_share_a_number_are_patched_by_position() {
    let web = with_ports(deployment(2, "1", ""), BOTH_PROTOCOLS);
    let [patch] = &commands(&objects![nodes(&["a1"]), web], "deployment/web")[..] else { panic!("one step is enough") };
    assert!(patch.contains("--type=json"), "{patch}");
    let drops = |index| patch.contains(&format!("/spec/template/spec/containers/0/ports/{index}/hostPort"));
    assert_eq!([0, 1, 2].map(drops), [false, true, true], "{patch}");
}

#[test]
fn a_port_with_a_number_of_its_own_is_patched_by_that() {
    let web = with_ports(deployment(2, "1", ""), "{containerPort: 53, hostPort: 53}");
    let [patch] = &commands(&objects![nodes(&["a1"]), web], "deployment/web")[..] else { panic!("one step is enough") };
    assert!(patch.contains(r#""hostPort":null"#) && !patch.contains("--type=json"), "{patch}");
}

#[test]
fn a_pod_is_made_again_without_either_of_its_host_ports() {
    let [holder, dns] =
        [pod("holder", "1", "nodeName: a1"), pod("dns", "1", "")].map(|it| with_ports(it, BOTH_PROTOCOLS));
    let all = commands(&objects![nodes(&["a1"]), holder, dns], "pod/dns").join("\n");
    let (patches, _) = all.split_once("kubectl replace").unwrap();
    assert!(
        ["1", "2"].iter().all(|at| patches.contains(&format!("\"/spec/containers/0/ports/{at}/hostPort"))),
        "{all}"
    );
}

#[test]
fn a_stuck_pod_s_healthy_successor_is_not_deleted() {
    let set = workload("StatefulSet", "db", "replicas: 1, podManagementPolicy: Parallel", "1", "");
    let objects = objects![tainted_node(), set, owned("db-0", "StatefulSet/db", "app: db", "", "1", "")];
    assert_eq!(
        commands(&objects, "statefulset/db")[1],
        "kubectl delete pod -n default -l 'statefulset.kubernetes.io/pod-name in (db-0)' --field-selector=spec.nodeName= --wait=false"
    );
}

#[test]
fn a_template_is_changed_before_the_quota_lets_its_pods_in() {
    let quota = object(
        "ResourceQuota",
        "quota, namespace: default",
        "spec: {hard: {pods: 0}}, status: {hard: {pods: 0}, used: {pods: 0}}",
    );
    let objects = objects![tainted_node(), quota, workload("StatefulSet", "db", "replicas: 1", "1", "")];
    let commands = commands(&objects, "statefulset/db");
    let targets: Vec<_> = commands.iter().filter_map(|command| command.split(' ').nth(2)).collect();
    assert_eq!(targets, ["statefulset/db", "resourcequota/quota"]);
}

#[test]
fn pods_whose_names_come_back_are_not_waited_for() {
    let set = workload("StatefulSet", "db", "replicas: 1, updateStrategy: {type: OnDelete}", "1", "");
    let objects = objects![tainted_node(), set, owned("db-0", "StatefulSet/db", "app: db", "", "1", "")];
    assert_eq!(
        commands(&objects, "statefulset/db")[1],
        "kubectl delete pod/db-0 -n default --ignore-not-found --wait=false"
    );
}

#[test]
fn a_deployment_s_waiting_pods_give_up_their_quota() {
    let stuck = objects![tainted_node(), running_web(&["", ""], "", "1", "")];
    assert_eq!(commands(&stuck, "deployment/web").len(), 1, "without a quota they are in nobody's way");
    let quota = object(
        "ResourceQuota",
        "quota, namespace: default",
        "spec: {hard: {pods: 2}}, status: {hard: {pods: 2}, used: {pods: 2}}",
    );
    let commands = commands(&objects![stuck, quota], "deployment/web");
    assert_eq!(commands[1], "kubectl scale replicaset/web-v1 -n default --replicas=0");
}
