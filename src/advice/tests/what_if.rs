//! What-if: a cluster and some changes in, fates out.

use super::{aws::*, fixture::*};
use crate::advice::what_if::what_if;

fn pooled(name: &str, pool: &str) -> String {
    node(name, &format!("agentpool: {pool}, pool: {pool}"), "")
}

/// A pod of the ReplicaSet `app` on each of these nodes.
fn app(app: &str, on: &[&str], cpu: &str, rest: &str) -> Vec<String> {
    let (owner, labels) = (format!("ReplicaSet/{app}"), format!("app: {app}"));
    on.iter().enumerate().map(|(at, node)| owned(&format!("{app}-{at}"), &owner, &labels, node, cpu, rest)).collect()
}

fn edit(name: &str, edit: GroupEdit) -> Change {
    Change::new(&ObjectRef::new("", "", name), edit)
}

fn ask(cluster: &Cluster, changes: &[Change]) -> Impact {
    what_if(cluster, changes, &[], 50).unwrap()
}

fn remove_old(objects: Vec<String>) -> Impact {
    ask(&cluster(&objects![pooled("a1", "old"), pooled("b1", "new"), objects]), &[edit("old", GroupEdit::Remove)])
}

fn fates(impact: &Impact) -> Vec<(&str, Fate)> {
    impact.workloads.iter().map(|it| (it.workload.name.as_str(), it.fate)).collect()
}

#[test]
fn each_kind_of_pod_meets_its_own_fate() {
    let impact = remove_old(objects![
        app("free", &["a1"], "1", ""),
        app("tied", &["a1"], "1", "nodeSelector: {pool: old}"),
        app("stuck", &[""], "1", "nodeSelector: {pool: none}"),
        pod("bare", "1", "nodeName: a1"),
        owned("agent-1", "DaemonSet/agent", "", "a1", "0", ""),
    ]);
    assert_eq!(fates(&impact), [("tied", Fate::Stranded), ("bare", Fate::Lost), ("free", Fate::Moves)]);
    assert!(impact.workloads[0].summary.contains("pool=old"), "{}", impact.workloads[0].summary);
    assert_eq!(impact.workloads[2].destinations[0].nodes, ["b1"]);
    assert_eq!((impact.verdict, impact.displaced_pods, impact.stuck_before), (ImpactVerdict::Strands, 3, 1));
}

#[test]
fn pods_compete_for_room_by_priority_and_else_by_chance() {
    let two = |rest| remove_old(objects![app("one", &["a1"], "3", ""), app("two", &["a1"], "3", rest)]);
    assert_eq!(fates(&two("priority: 5")), [("one", Fate::Stranded), ("two", Fate::Moves)]);
    let equals = two("");
    assert_eq!(fates(&equals), [("one", Fate::Unknown), ("two", Fate::Unknown)]);
    assert_eq!((equals.verdict, equals.stranded_pods), (ImpactVerdict::Strands, (1, 1)));
}

#[test]
fn a_crowd_too_large_for_every_order_still_names_no_loser_and_lists_are_capped() {
    let apps = (0..150).flat_map(|number| app(&format!("app{number}"), &["a1"], "100m", ""));
    let impact = remove_old(objects![apps.collect::<Vec<_>>(), app("tied", &["a1"], "1", "nodeSelector: {pool: old}")]);
    assert!(impact.orders_tried < 150);
    assert_eq!(impact.counts, [(Fate::Stranded, 1), (Fate::Unknown, 150)].into());
    assert_eq!((impact.workloads.len(), impact.stranded_pods), (51, (141, 141)));
}

#[test]
fn a_victim_of_preemption_needs_a_node_too() {
    let impact = remove_old(objects![app("high", &["a1"], "3", "priority: 5"), app("low", &["b1"], "3", "")]);
    assert_eq!(fates(&impact), [("low", Fate::Stranded), ("high", Fate::Moves)]);
    assert_eq!(impact.victims[0].pod.name, "low-0");
}

#[test]
fn only_no_execute_evicts_and_an_untaint_helps() {
    let tainted = node("b1", "agentpool: new", "taints: [{key: lane, effect: NoSchedule}]");
    let both = cluster(&objects![pooled("a1", "old"), tainted, app("web", &["a1", ""], "3", "")]);
    let taint = |effect| ask(&both, &[edit("old", GroupEdit::Mark(MarkEdit::AddTaint(Taint::new("ci", "", effect))))]);
    assert_eq!(fates(&taint(Effect::NoSchedule)), [("web", Fate::CannotRestart)]);
    let evicted = taint(Effect::NoExecute);
    assert_eq!((fates(&evicted), evicted.workloads[0].stranded), (vec![("web", Fate::Stranded)], (1, 1)));
    let untaint = edit("new", GroupEdit::Mark(MarkEdit::RemoveTaint(Taint::new("lane", "", Effect::Unset))));
    assert_eq!(fates(&ask(&both, &[untaint])), [("web", Fate::Helped)]);
}

#[test]
fn a_lost_label_shows_on_a_restart_and_in_a_workload_at_zero() {
    let selector = "nodeSelector: {pool: old}";
    let all = cluster(&objects![pooled("a1", "old"), app("api", &["a1"], "1", selector), deployment(0, "1", selector)]);
    let impact = ask(&all, &[edit("old", GroupEdit::Mark(MarkEdit::RemoveLabel("pool".into())))]);
    assert_eq!(fates(&impact), [("web", Fate::CannotRestart), ("api", Fate::CannotRestart)]);
    assert_eq!((impact.verdict, impact.displaced_pods), (ImpactVerdict::Caution, 0));
}

#[test]
fn a_budget_stops_a_drain_whose_pods_do_not_come_back_but_not_the_loss_of_a_zone() {
    let budget = "spec: {selector: {matchLabels: {app: web}}}, status: {disruptionsAllowed: 1}";
    let budget = object("PodDisruptionBudget", "web, namespace: default", budget);
    let with = |rest| {
        cluster(&objects![
            pooled("a1", "old"),
            pooled("b1", "new"),
            app("web", &["a1", "a1"], "1", rest),
            budget.clone()
        ])
    };
    let numbers =
        |impact: Impact| Vec::from_iter(impact.budgets.iter().map(|it| (it.allowed, it.evictions, it.blocks)));
    let (drain, tied) = ([Change::new(&ObjectRef::node("a1"), NodeEdit::Drain)], with("nodeSelector: {pool: old}"));
    assert_eq!(numbers(ask(&with(""), &drain)), [(1, 2, false)]);
    assert!(ask(&tied, &drain).workloads[0].obstacles.scheduler_message.contains("1 node(s) were unschedulable"));
    assert_eq!(numbers(ask(&tied, &drain)), [(1, 2, true)]);
    assert_eq!(numbers(ask(&tied, &[Change::lose_zone("eu-west-1a")])), []);
}

/// The group `ci` with one node, which has the label `team` although nothing declares it.
fn ci(zones: &'static str, more: Vec<String>) -> Cluster {
    let (asg, instance) = Asg { zones, ..Asg::default() }.tagged("label/pool=ci").with_instance("2026-05-01T00:00:00Z");
    let pods = app("build", &["a1"], "3", "nodeSelector: {pool: ci, team: x}");
    asg.cluster(objects![instance, member("pool: ci, team: x", ""), pods, more])
}

#[test]
fn an_asg_replaces_a_lost_node_only_in_a_zone_that_is_left() {
    let lose = [Change::lose_zone("eu-west-1a")];
    let one_zone = ask(&ci("eu-west-1a", Vec::new()), &lose);
    assert_eq!(fates(&one_zone)[0], ("build", Fate::Stranded));
    assert!(one_zone.workloads[0].summary.contains("eu-west-1a is lost"), "{}", one_zone.workloads[0].summary);
    let two_zones = ask(&ci("eu-west-1a, eu-west-1b", Vec::new()), &lose);
    assert_eq!((fates(&two_zones), two_zones.new_nodes[0].count), (vec![("build", Fate::Moves)], 1));
}

#[test]
fn the_autoscalers_node_template_keeps_the_asgs_first_zone_when_that_is_lost() {
    let fate = |zones| {
        let in_b = format!("nodeSelector: {{pool: ci, {ZONE_LABEL}: eu-west-1b}}");
        let cluster =
            Asg { zones, ..Asg::default() }.tagged("label/pool=ci").cluster(app("build", &["a0"], "1", &in_b));
        ask(&cluster, &[Change::lose_zone("eu-west-1a")]).workloads[0].fate
    };
    assert_eq!(["eu-west-1a, eu-west-1b", "eu-west-1b, eu-west-1a"].map(fate), [Fate::Stranded, Fate::Moves]);
}

#[test]
fn a_group_is_resized_or_given_another_instance_type() {
    let all = ci("eu-west-1a", Vec::new());
    let fate = |change| ask(&all, &[edit("ci", change)]).workloads.first().map(|it| it.fate);
    assert_eq!(fate(GroupEdit::SetInstanceType("m5.large".into())), Some(Fate::Stranded));
    assert_eq!(fate(GroupEdit::SetInstanceType("m5.4xlarge".into())), Some(Fate::Moves));
    assert_eq!(fate(GroupEdit::SetMaxSize(0)), Some(Fate::Stranded));
    assert_eq!(ask(&all, &[edit("ci", GroupEdit::SetDesiredSize(3))]).new_nodes[0].count, 2);
}

#[test]
fn karpenter_replaces_spot_with_on_demand_but_not_a_volume_in_a_lost_zone() {
    let affinity = format!(
        "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {ZONE_LABEL}, operator: In, values: [eu-west-1b]}}]}}]}}"
    );
    let bound = "annotations: {pv.kubernetes.io/bind-completed: 'yes'}";
    let all = karpenter_cluster(objects![
        node_pool("main", "requirements: []", ""),
        node("b1", &format!("{NODE_POOL_LABEL}: main, {KARPENTER_CAPACITY_LABEL}: spot"), ""),
        object("PersistentVolume", "disk", &format!("spec: {{nodeAffinity: {{required: {affinity}}}}}")),
        object("PersistentVolumeClaim", &format!("data, namespace: default, {bound}"), "spec: {volumeName: disk}"),
        app("db", &["b1"], "1", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"),
        app("cheap", &["b1"], "1", &format!("nodeSelector: {{{KARPENTER_CAPACITY_LABEL}: spot}}")),
    ]);
    assert_eq!(fates(&ask(&all, &[Change::lose_spot()])), [("cheap", Fate::Stranded), ("db", Fate::Moves)]);
    let lost = ask(&all, &[Change::lose_zone("eu-west-1b")]);
    assert_eq!(fates(&lost), [("db", Fate::Stranded), ("cheap", Fate::Moves)]);
}

#[test]
fn an_autoscaler_without_its_inventory_leaves_the_fate_unknown() {
    let impact = remove_old(objects![autoscaler("v1.34.1", ""), app("big", &["a1"], "5", "")]);
    assert_eq!((fates(&impact), impact.verdict), (vec![("big", Fate::Unknown)], ImpactVerdict::Unknown));
}

#[test]
fn an_autoscaler_adds_nodes_only_if_its_own_pod_finds_one() {
    let with = |cpu, rest| {
        let own = owned(
            "scaler",
            "Deployment/cluster-autoscaler",
            &format!("{FARGATE_PROFILE_LABEL}: system"),
            "b1",
            cpu,
            rest,
        );
        let all = Asg::default().cluster(objects![
            pooled("b1", "old"),
            fargate_profile("system", "namespace: kube-system"),
            own.replace("namespace: default", "namespace: kube-system"),
            app("filler", &["a0"], "2", ""),
            app("web", &["b1"], "3", ""),
        ]);
        let impact = ask(&all, &[edit("old", GroupEdit::Remove)]);
        impact.workloads.iter().find(|it| it.workload.name == "web").map(|it| it.fate)
    };
    assert_eq!(with("1", ""), Some(Fate::Moves));
    assert_eq!(with("3", ""), Some(Fate::Stranded));
    assert_eq!(with("3", "schedulerName: fargate-scheduler"), Some(Fate::Moves));
}

#[test]
fn a_pod_is_made_again_only_by_an_owner_that_does_so() {
    let job = |own| workload("Job", "load", own, "1", "restartPolicy: Never");
    let of = |owner| owned("load-0", owner, "controller-revision-hash: v1", "a1", "1", "");
    let set = workload("StatefulSet", "load", "updateStrategy: {type: OnDelete}", "1", "");
    let set = |revision| format!("{}, status: {{updateRevision: {revision}}}}}", set.strip_suffix('}').unwrap());
    for (objects, fate) in [
        (vec![job("backoffLimit: 0"), of("Job/load")], Fate::Lost),
        (vec![job("backoffLimit: 0, podFailurePolicy: {rules: []}"), of("Job/load")], Fate::Moves),
        (vec![job("backoffLimit: 3"), of("Job/load")], Fate::Moves),
        (vec![of("Workflow/load")], Fate::Unknown),
        (vec![of("CloneSet/load")], Fate::Moves),
        (vec![pod("load", "1", "nodeName: b1"), of("Pod/load")], Fate::Unknown),
        (vec![set("v2"), of("StatefulSet/load")], Fate::Unknown),
        (vec![set("v1"), of("StatefulSet/load")], Fate::Moves),
    ] {
        assert_eq!(fates(&remove_old(objects.clone())), [("load", fate)], "{objects:?}");
    }
}

#[test]
fn a_bare_pod_that_only_some_orders_preempt_is_in_doubt_whatever_the_names() {
    for name in ["a-big", "z-big"] {
        let impact = remove_old(objects![
            pooled("b2", "new"),
            app("tenant", &["b2"], "3", "priority: 9"),
            pod("bare", "1", "nodeName: b1"),
            app(name, &["a1"], "3", "priority: 5"),
            app("small", &["a1"], "1", "priority: 5"),
        ]);
        assert_eq!((impact.verdict, fates(&impact)[0]), (ImpactVerdict::Unknown, ("bare", Fate::Unknown)), "{name}");
    }
}

#[test]
fn to_take_the_room_that_waiting_pods_compete_for_is_not_safe() {
    let on_old = "nodeSelector: {pool: old}";
    let impact = remove_old(objects![app("one", &[""], "3", on_old), app("two", &[""], "3", on_old)]);
    assert_eq!(fates(&impact), [("one", Fate::Unknown), ("two", Fate::Unknown)]);
}

#[test]
fn a_pod_that_tolerates_an_evicting_taint_only_for_a_time_may_never_settle() {
    let timed = "tolerations: [{key: ci, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]";
    let cluster = cluster(&objects![pooled("a1", "old"), app("web", &["a1"], "1", timed)]);
    let impact =
        ask(&cluster, &[edit("old", GroupEdit::Mark(MarkEdit::AddTaint(Taint::new("ci", "", Effect::NoExecute))))]);
    assert_eq!(fates(&impact), [("web", Fate::Unknown)]);
}

#[test]
fn only_a_label_that_is_understood_tells_spot_from_on_demand() {
    let lose_spot = |label: &str| {
        let cluster = cluster(&objects![node("a1", label, ""), running_web(&["a1"], "", "1", "")]);
        ask(&cluster, &[Change::lose_spot()]).verdict
    };
    assert_eq!(lose_spot("lifecycle: Ec2Spot"), ImpactVerdict::Strands);
    assert_eq!(lose_spot("example.com/capacity-type: spot"), ImpactVerdict::Strands);
    assert_eq!(lose_spot("lifecycle: non-spot"), ImpactVerdict::Safe);
    assert_eq!(lose_spot("karpenter.sh/capacity-type: reserved"), ImpactVerdict::Safe);
    assert_eq!(lose_spot("lifecycle: preemptible"), ImpactVerdict::Unknown);
}

#[test]
fn a_pod_that_would_not_be_admitted_again_is_lost() {
    let quota = |pods| {
        let body = format!("spec: {{hard: {{pods: {pods}}}}}, status: {{hard: {{pods: {pods}}}, used: {{pods: 2}}}}");
        object("ResourceQuota", "team, namespace: default", &body)
    };
    let web = |rest| running_web(&["a1", "b1"], "", "1", rest);
    let cases = [
        (objects![web(""), quota(2)], Fate::Moves, ""),
        (objects![web(""), quota(1)], Fate::Lost, "ResourceQuota default/team allows 1"),
        (objects![web("priorityClassName: gone"), priority_class("high", 9, "")], Fate::Lost, "no PriorityClass named"),
    ];
    for (objects, fate, words) in cases {
        let impact = remove_old(objects);
        assert_eq!(fates(&impact), [("web", fate)]);
        assert!(impact.workloads[0].summary.to_string().contains(words), "{}", impact.workloads[0].summary);
    }
}

#[test]
fn a_lost_zone_still_counts_for_a_spread_that_ignores_taints() {
    let verdict = |spread: String| {
        let cluster = cluster(&objects![nodes(&["a1", "b1"]), app("web", &["a1", "b1"], "1", &spread)]);
        ask(&cluster, &[Change::new(&ObjectRef::zone("eu-west-1a"), Edit::LoseZone)]).verdict
    };
    let strict = spread_over(&[ZONE_LABEL]);
    let honouring = strict.replace("maxSkew", "nodeTaintsPolicy: Honor, maxSkew");
    assert_eq!([strict, honouring].map(verdict), [ImpactVerdict::Strands, ImpactVerdict::Safe]);
}
