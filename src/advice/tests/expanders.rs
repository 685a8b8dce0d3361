//! Which of several groups the autoscaler grows, and its limits on the whole cluster.

use super::{aws::*, fixture::*};
use crate::engine::judge::assumptions;

/// A group at zero, of this type, that can have five nodes.
fn group(name: &'static str, instance_type: &str) -> Vec<String> {
    let objects = Asg { name, ..Asg::default() }.tagged("label/pool=ci").objects();
    objects.iter().map(|object| object.replace("m5.xlarge", instance_type)).collect()
}

fn with(version: &str, flags: &str, more: Vec<String>) -> Cluster {
    cluster(&objects![node("a0", "", ""), autoscaler(version, flags), instance_types(), more])
}

fn small_and_big() -> Vec<String> {
    objects![group("small", "m5.large"), group("big", "m5.4xlarge")]
}

fn priorities(namespace: &str, text: &str) -> String {
    let metadata = format!("{PRIORITIES_CONFIG_MAP}, namespace: {namespace}");
    object("ConfigMap", &metadata, &format!("data: {{priorities: \"{text}\"}}"))
}

fn grown(cluster: &Cluster, replicas: usize, cpu: &str) -> String {
    let nodes = place(cluster, deployment(replicas, cpu, "nodeSelector: {pool: ci}")).outcome.new_nodes;
    words::join(nodes.iter().map(|it| format!("{} {}", it.count, it.group.name)), ", ")
}

#[test]
fn each_expander_names_its_own_group() {
    let cases = [
        ("--expander=least-waste", 1, "1 small"),
        // Fifteen fill a big node, and each takes only half of a small one.
        ("--expander=least-waste", 15, "1 big"),
        ("--expander=least-nodes", 2, "1 big"),
        ("--expander=most-pods", 6, "1 big"),
        ("--expander=most-pods", 5, "5 small"),
        ("'--expander=most-pods,least-nodes'", 5, "1 big"),
    ];
    for (flag, replicas, expected) in cases {
        assert_eq!(grown(&with("v1.34.1", flag, small_and_big()), replicas, "1"), expected, "{flag} {replicas}");
    }
}

#[test]
fn a_group_in_one_zone_is_counted_for_no_more_pods_than_their_spread_allows() {
    let objects = objects![small_and_big(), node("b0", "pool: ci", "unschedulable: true")];
    let cluster = with("v1.34.1", "'--expander=most-pods,least-nodes'", objects);
    let spread = spread_over(&[ZONE_LABEL]).replace("maxSkew: 1", "maxSkew: 2");
    // Either takes two pods, though the small group gets one on each of its first two nodes.
    let placement = place(&cluster, deployment(4, "1", &format!("nodeSelector: {{pool: ci}}, {spread}")));
    assert_says(&placement, Verdict::Blocked, "2 of 4 replicas fit with 1 new node (m5.4xlarge) in big");
}

#[test]
fn the_default_is_least_waste_from_1_33_and_random_before() {
    let [new, old] = ["v1.33.0", "v1.32.0"].map(|version| with(version, "", small_and_big()));
    assert_eq!([grown(&new, 15, "1"), grown(&old, 15, "1")], ["1 big", "5 small, 1 big"]);
    assert_eq!([new, old].map(|it| assumptions(&it).contains(&Assumption::AnyGroupChosen)), [false, true]);
}

#[test]
fn priorities_come_from_a_valid_config_map_in_the_autoscalers_namespace() {
    let (valid, broken) = (r"10:\n- .*\n50:\n- ^bi", r"50:\n- ^bi\n10:\n- '*'");
    let cases = [
        ("", "kube-system", valid, "1 big"),
        ("--namespace=scaling", "scaling", valid, "1 big"),
        ("", "scaling", valid, "1 small"),
        ("", "kube-system", broken, "1 small"),
    ];
    for (flag, namespace, text, expected) in cases {
        let objects = objects![small_and_big(), priorities(namespace, text)];
        let cluster = with("v1.34.1", &format!("--expander=priority, {flag}"), objects);
        assert_eq!(grown(&cluster, 1, "1"), expected, "{flag} {namespace} {text}");
        let is_missed = assumptions(&cluster).contains(&Assumption::NoPriorities("kube-system".into()));
        assert_eq!(is_missed, expected == "1 small");
    }
}

#[test]
fn an_expander_that_aws_lacks_stops_the_autoscaler() {
    let cluster = with("v1.34.1", "--expander=price", small_and_big());
    let placement = place(&cluster, pod("build", "1", "nodeSelector: {pool: ci}"));
    assert_says(&placement, Verdict::Blocked, "cannot start with the flag --expander=price");
}

#[test]
fn similar_groups_share_the_nodes() {
    let groups = || objects![group("a", "m5.xlarge"), group("b", "m5.xlarge"), group("c", "m5.4xlarge")];
    let first = priorities("kube-system", r"1: [b]");
    let cases = [
        ("", "3 b"),
        ("--balance-similar-node-groups", "2 b, 1 a"),
        ("--balance-similar-node-groups, --balancing-label=pool", "1 b, 1 a, 1 c"),
        ("--balance-similar-node-groups, --balancing-label=team", "3 b"),
    ];
    for (flags, expected) in cases {
        let cluster = with("v1.34.1", &format!("--expander=priority, {flags}"), objects![groups(), first.clone()]);
        assert_eq!(grown(&cluster, 3, "3"), expected, "{flags}");
    }
}

#[test]
fn a_similar_group_that_fills_up_changes_who_gets_the_odd_node() {
    let nearly_full =
        group("c", "m5.xlarge").iter().map(|it| it.replace("MaxSize: 5", "MaxSize: 1")).collect::<Vec<_>>();
    let groups =
        objects![group("a", "m5.xlarge"), group("b", "m5.xlarge"), nearly_full, priorities("kube-system", "1: [b]")];
    let cluster = with("v1.34.1", "--expander=priority, --balance-similar-node-groups", groups);
    assert_eq!(grown(&cluster, 6, "3"), "2 b, 3 a, 1 c");
}

#[test]
fn gpus_count_against_the_limit_for_their_type() {
    let kubelet = "'--node-labels=pool=ci,k8s.amazonaws.com/accelerator=t4'";
    let asg =
        Asg { kubelet, ..Asg::default() }.tagged("label/pool=ci").tagged("label/k8s.amazonaws.com/accelerator=t4");
    let gpus = || asg.objects().iter().map(|it| it.replace("m5.xlarge", "g4dn.xlarge")).collect();
    assert_eq!(grown(&with("v1.34.1", "'--gpu-total=v100:0:2'", gpus()), 3, "3"), "3 ci");
    let limited = with("v1.34.1", "'--gpu-total=t4:0:2'", gpus());
    assert_eq!(grown(&limited, 3, "3"), "2 ci");
    assert_says(&place(&limited, deployment(3, "3", "nodeSelector: {pool: ci}")), Verdict::Blocked, "--gpu-total of 2");
}

#[test]
fn a_node_that_is_on_its_way_counts_against_the_limits() {
    let coming = Asg { name: "other", desired: 1, kubelet: "", ..Asg::default() }.objects();
    let cluster = with("v1.34.1", "--max-nodes-total=3", objects![group("ci", "m5.xlarge"), coming]);
    assert_eq!(grown(&cluster, 2, "3"), "1 ci");
}

#[test]
fn the_delay_for_new_pods_is_stated() {
    let cluster = with("v1.34.1", "--new-pod-scale-up-delay=1h30m", small_and_big());
    assert!(assumptions(&cluster).contains(&Assumption::NewPodsWait(jiff::SignedDuration::from_mins(90))));
}
