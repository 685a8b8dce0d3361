//! Replicas placed one after another, and the range where the order matters.

use super::fixture::*;

fn range(placement: &Placement) -> (Verdict, usize, usize) {
    (placement.outcome.verdict, placement.outcome.replicas.fit_min, placement.outcome.replicas.fit_max)
}

#[test]
fn the_answer_says_how_many_fit_and_what_stops_the_next() {
    let placement =
        place(&cluster(&nodes(&["a1", "a2", "b1"])), deployment(5, "1", &apart_from("web", HOSTNAME_LABEL)));
    assert_eq!(range(&placement), (Verdict::Blocked, 3, 3));
    assert!(
        placement.outcome.summary.starts_with("3 of 5 replicas fit. No node can take the fourth."),
        "{}",
        placement.outcome.summary
    );
    assert_eq!(
        blockers(&placement),
        ["its own anti-affinity (app=web) keeps it from Deployment default/web on the same node"]
    );
    assert_eq!(placement.outcome.fitting_node_count, 3);
}

#[test]
fn a_full_zone_holds_back_the_others() {
    let cluster = cluster(&objects![nodes(&["a1", "a2", "b1"]), pod("hog", "3", "nodeName: b1")]);
    let placement = place(&cluster, deployment(6, "1", &spread_over(&[ZONE_LABEL])));
    assert_eq!(range(&placement), (Verdict::Blocked, 3, 3));
    assert!(blockers(&placement).iter().any(|it| it.contains("eu-west-1a has 2 matching pods, and eu-west-1b has 1")));
}

#[test]
fn the_first_choice_of_a_series_gives_a_range() {
    let cluster = cluster(&objects![nodes(&["a1", "a2"]), pod("hog", "3", "nodeName: a2")]);
    let together = format!("affinity: {{podAffinity: {{{}}}}}", term("web", HOSTNAME_LABEL));
    assert_eq!(range(&place(&cluster, deployment(3, "1", &together))), (Verdict::Unknown, 1, 3));
    assert_eq!(range(&place(&cluster, deployment(6, "1", &together))), (Verdict::Blocked, 1, 4));
}

#[test]
fn two_spread_constraints_can_lock_each_other() {
    let placement = place(
        &cluster(&nodes(&["a1", "a2", "a3", "b1"])),
        deployment(6, "100m", &spread_over(&[ZONE_LABEL, HOSTNAME_LABEL])),
    );
    assert_eq!((range(&placement), placement.outcome.replicas.range_sampled), ((Verdict::Blocked, 3, 3), false));
}

#[test]
fn a_job_runs_no_more_pods_than_it_has_completions() {
    let job = |own| workload("Job", "crunch", own, "3", "restartPolicy: Never");
    let cluster = cluster(&nodes(&["a1", "a2"]));
    assert_eq!(range(&place(&cluster, job("parallelism: 5, completions: 2"))), (Verdict::Fits, 2, 2));
    assert_eq!(range(&place(&cluster, job("parallelism: 5"))), (Verdict::Blocked, 2, 2));
}

#[test]
fn workloads_are_judged_alone_unless_they_are_one_release() {
    let (cluster, both) = (cluster(&nodes(&["a1"])), [pod("first", "3", ""), pod("second", "3", "")]);
    let verdicts =
        |together| place_all(&cluster, &both, together).iter().map(|it| it.outcome.verdict).collect::<Vec<_>>();
    assert_eq!(verdicts(false), [Verdict::Fits, Verdict::Fits]);
    assert_eq!(verdicts(true), [Verdict::Fits, Verdict::Blocked]);
}

#[test]
fn a_daemon_set_covers_misses_and_skips() {
    let tainted = node("c1", "", "taints: [{key: gpu, effect: NoSchedule}]");
    let cluster = cluster(&objects![
        nodes(&["a1", "b1"]),
        tainted,
        node("a2", "", "unschedulable: true"),
        pod("hog", "4", "nodeName: b1")
    ]);
    let placement = place(&cluster, workload("DaemonSet", "agent", "", "1", ""));
    let DaemonCoverage { covered, stuck, skipped, .. } = placement.outcome.daemon_coverage.clone().unwrap();
    assert_eq!([covered, stuck, skipped], [&["a1", "a2"][..], &["b1"], &["c1"]]);
    assert_says(&placement, Verdict::Blocked, "On b1, it needs 1 of cpu");
}

#[test]
fn too_many_replicas_are_refused_rather_than_tried() {
    let answer = crate::advice::place(
        &cluster(&nodes(&["a1"])),
        &manifest(&[deployment(2_000_000_000, "1", "")]),
        false,
        &Intent::default(),
        DETAIL,
    )
    .next()
    .unwrap();
    assert!(matches!(answer, Err(crate::advice::QuestionError::TooManyReplicas { limit: 50_000, .. })));
}

#[test]
fn replicas_find_the_few_nodes_with_room_among_many_that_are_full() {
    let names: Vec<String> = (0..200).map(|number| format!("a{number:03}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let full = names.iter().filter(|name| !["a090", "a199"].contains(name));
    let hogs: Vec<_> = full.map(|name| pod(name, "4", &format!("nodeName: {name}"))).collect();
    let cluster = cluster(&objects![nodes(&names), hogs]);
    assert_eq!(range(&place(&cluster, deployment(8, "1", ""))), (Verdict::Fits, 8, 8));
    assert_eq!(range(&place(&cluster, deployment(9, "1", ""))), (Verdict::Blocked, 8, 8));
}

#[test]
fn a_pod_that_waits_blocks_a_stateful_set_although_quota_refuses_an_earlier_ordinal() {
    let quota = "spec: {hard: {pods: 1}}, status: {hard: {pods: 1}, used: {pods: 1}}";
    let cluster = cluster(&[
        node("a1", "", ""),
        object("ResourceQuota", "team, namespace: default", quota),
        workload("StatefulSet", "db", "replicas: 2, podManagementPolicy: Parallel", "9", ""),
        owned("db-1", "StatefulSet/db", "app: db", "", "9", ""),
    ]);
    assert_says(&explain(&cluster, "sts/db"), Verdict::Blocked, "it needs 9 of cpu");
}
