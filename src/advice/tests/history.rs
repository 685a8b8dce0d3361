//! What differs between two snapshots, and what undoing it gives.

use super::{aws::*, fixture::*};
use crate::advice::history::{differences, inquire, steps, summary, undo, verdicts};

const SELECTOR: &str = "nodeSelector: {tier: fast}";

/// `web` runs on the one node of `ci`, which is at its max size.
fn base() -> Vec<String> {
    let (asg, _) = Asg { max: 1, ..Asg::default() }.tagged("label/pool=ci").with_instance("2026-05-01T00:00:00Z");
    objects![
        node("a0", "agentpool: system", ""),
        node("b0", "agentpool: system", ""),
        node("b1", "agentpool: system", ""),
        member("pool: ci, tier: fast", "taints: []"),
        autoscaler("v1.34.1", ""),
        instance_types(),
        asg.objects(),
        running_web(&["a1"], "", "1", SELECTOR),
        priority_class("high", 10, ""),
        object(
            "ResourceQuota",
            "team, namespace: default",
            "spec: {hard: {pods: 9}}, status: {hard: {pods: 9}, used: {pods: 1}}"
        ),
    ]
}

/// The base, with some text replaced wherever it is.
fn edited(from: &str, to: &str) -> Vec<String> {
    let edited: Vec<String> = base().iter().map(|object| object.replace(from, to)).collect();
    assert_ne!(edited, base(), "no {from:?}");
    edited
}

fn with_spec(more: &str) -> Vec<String> {
    edited(SELECTOR, &format!("{SELECTOR}, {more}"))
}

fn without(words: &str) -> Vec<String> {
    base().into_iter().filter(|object| !object.contains(words)).collect()
}

fn tainted() -> Vec<String> {
    edited("taints: []", "taints: [{key: lane, value: ci, effect: NoSchedule}]")
}

fn web() -> ObjectRef {
    ObjectRef::new("Deployment", "default", "web")
}

fn denied(objects: &[String], kind: &str) -> Cluster {
    cluster_with(objects, &[(kind, Coverage::Denied("no role".into()))])
}

/// A later snapshot with one difference from the base, and its aspect, key and words.
fn cases() -> Vec<(Cluster, Aspect, &'static str, &'static str)> {
    use Aspect::*;
    let zone_term = format!("{{matchExpressions: [{{key: {ZONE_LABEL}, operator: In, values: [eu-west-1b]}}]}}");
    let node_affinity =
        format!("{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{zone_term}]}}}}");
    let smaller =
        |object: &String| object.replace("cpu: 4", if object.contains("i-1") { "cpu: 500m" } else { "cpu: 4" });
    let failed = "{Activities: [{ActivityId: a, AutoScalingGroupName: ci, StatusCode: Failed, StatusMessage: No capacity, StartTime: '2026-06-01T11:50:00Z'}]}";
    let cases = [
        (objects![base(), workload("DaemonSet", "logs", "", "1", "")], Added, "", "DaemonSet default/logs was added"),
        (without("kind: PriorityClass"), Removed, "", "PriorityClass high was removed"),
        (without("name: b1"), Nodes, "", "group system lost 1 node (it has 2)"),
        (without("eu-west-1b"), Nodes, "", "zone eu-west-1b lost all its 2 nodes"),
        (
            edited("ci, tier: fast", "ci, tier: slow"),
            Label,
            "tier",
            "group ci changed its label from tier=fast to tier=slow",
        ),
        (tainted(), Taint, "lane", "group ci gained the taint lane=ci:NoSchedule"),
        (edited("taints: []", "unschedulable: true"), Cordon, "", "group ci was cordoned"),
        (base().iter().map(smaller).collect(), Allocatable, "cpu", "from cpu=4 to cpu=500m"),
        (
            edited("Tags: [", "Tags: [{Key: team, Value: a}, "),
            Tag,
            "team",
            "group ci gained the ASG tag team=(withheld)",
        ),
        (edited("MinSize: 0", "MinSize: 1"), MinSize, "", "group ci changed its min size from 0 to 1"),
        (edited("MaxSize: 1", "MaxSize: 3"), MaxSize, "", "group ci changed its max size from 1 to 3"),
        (edited("DesiredCapacity: 1", "DesiredCapacity: 0"), DesiredSize, "", "desired size from 1 to 0"),
        (edited("Zones: [eu-west-1a", "Zones: [eu-west-1a, eu-west-1c"), Zones, "", "to eu-west-1a,eu-west-1c"),
        (
            edited("Data: {InstanceType: m5.xlarge", "Data: {InstanceType: m5.large"),
            Launch,
            "",
            "instance type from m5.xlarge",
        ),
        (edited("pods: 9", "pods: 0"), Limit, "pods", "changed its limit from pods=9 to pods=0"),
        (edited("replicas: 1", "replicas: 5"), Replicas, "", "web changed its replicas from 1 to 5"),
        (edited("cpu: 1}", "cpu: 5}"), Requests, "cpu", "web changed its requests from cpu=1 to cpu=5"),
        (edited("{tier: fast}", "{tier: fats}"), NodeSelector, "tier", "node selector from tier=fast to tier=fats"),
        (
            with_spec(&format!("affinity: {{nodeAffinity: {node_affinity}}}")),
            NodeAffinity,
            "",
            "gained the node affinity",
        ),
        (
            with_spec(&format!("affinity: {{podAffinity: {{{}}}}}", term("db", ZONE_LABEL))),
            PodAffinity,
            "",
            "affinity to app=db",
        ),
        (with_spec(&apart_from("db", ZONE_LABEL)), PodAntiAffinity, "", "anti-affinity against app=db"),
        (with_spec("tolerations: [{key: spot, operator: Exists}]"), Tolerations, "", "gained the toleration spot"),
        (with_spec(&spread_over(&["rack"])), Spread, "", "over rack with max skew 1"),
        (
            edited("image: app,", "image: app, ports: [{containerPort: 80, hostPort: 80}],"),
            HostPorts,
            "",
            "gained the host port",
        ),
        (
            with_spec("volumes: [{name: data, persistentVolumeClaim: {claimName: gone}}]"),
            Volumes,
            "",
            "data (claim gone)",
        ),
        (with_spec("priorityClassName: high"), Priority, "", "gained the priority class high"),
        (objects![base(), failed.to_owned()], Status, "", "group ci stopped growing"),
        (with_spec("schedulerName: other"), Settings, "", "gained the setting schedulerName=other"),
    ];
    let not_listed = (denied(&base(), "StorageClass"), Coverage, "", "the collector was denied StorageClass objects");
    cases
        .into_iter()
        .map(|(objects, aspect, key, words)| (cluster(&objects), aspect, key, words))
        .chain([not_listed])
        .collect()
}

#[test]
fn each_aspect_is_told_once() {
    let before = cluster(&base());
    let mut wrong = Vec::new();
    for (after, aspect, key, words) in cases() {
        let (found, back) = (differences(&before, &after), differences(&after, &before));
        let is_right = matches!(&found[..], [it] if it.aspect == aspect && it.key == key && it.message.contains(words));
        if !is_right || back.len() != 1 {
            wrong.push(format!("{aspect:?} {words:?}: {found:?}, and back {back:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_unchanged_pair_has_no_differences_and_nor_has_churn() {
    for (after, ..) in cases() {
        assert_eq!(differences(&after, &after), []);
    }
    let (before, after) = (cluster(&base()), cluster(&edited("web-v1-0", "web-v1-7")));
    assert_eq!(differences(&before, &after), []);
    let mut churn =
        steps(&before, &after).into_iter().map(|step| step.difference).filter(|it| it.aspect == Aspect::Pods);
    assert_eq!(churn.next().unwrap().message, "Deployment default/web lost 1 pod and gained 1");
}

#[test]
fn undoing_the_differences_gives_the_earlier_snapshot() {
    let (base, mut wrong, mut changed) = (cluster(&base()), Vec::new(), 0);
    for (other, aspect, ..) in cases() {
        changed += usize::from(verdicts(&base, &web()) != verdicts(&other, &web()));
        for (way, before, after) in [("forwards", &base, &other), ("backwards", &other, &base)] {
            let all = steps(before, after);
            // The unlisted steps put whole objects back, which would hide a listed one that does too little.
            let listed: Vec<_> = all.iter().filter(|step| step.depth.is_listed()).collect();
            for undone in [undo(before, after, &listed), undo(before, after, &Vec::from_iter(&all))] {
                let left = differences(before, &undone);
                if !left.is_empty() || verdicts(&undone, &web()) != verdicts(before, &web()) {
                    wrong.push(format!("{aspect:?} {way}: {:?}, with {left:?}", verdicts(&undone, &web())));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(changed >= 10, "only {changed} cases change a verdict");
}

fn causes(before: &Cluster, after: &Cluster) -> Vec<Vec<Aspect>> {
    let proofs = inquire(before, after, &web(), Track::Restart).unwrap().proofs;
    proofs.iter().map(|proof| proof.changes.iter().map(|change| change.aspect).collect()).collect()
}

#[test]
fn changes_that_each_do_the_harm_are_named_together() {
    let both: Vec<String> =
        tainted().iter().map(|it| it.replace("cpu: 1}", "cpu: 5}").replace("MinSize: 0", "MinSize: 1")).collect();
    let mut found = causes(&cluster(&base()), &cluster(&both));
    found[0].sort_unstable();
    assert_eq!(found, [[Aspect::Taint, Aspect::Requests]]);
}

#[test]
fn a_failed_listing_is_blamed_only_if_the_verdict_rests_on_it() {
    let before = cluster(&base());
    assert_eq!(causes(&before, &denied(&tainted(), "StorageClass")), [[Aspect::Taint]]);
    assert_eq!(causes(&before, &denied(&without("kind: Node,"), "Node")), [[Aspect::Coverage]]);
}

#[test]
fn a_workload_that_wanted_no_pods_is_not_said_to_have_fitted() {
    let stuck = |replicas| cluster(&objects![nodes(&["a0"]), deployment(replicas, "9", "")]);
    let (seen_at, inquiry) = (NOW.parse().unwrap(), inquire(&stuck(0), &stuck(2), &web(), Track::Current));
    let (from, to) = (Verdict::Fits, Verdict::Blocked);
    let regression = Regression { track: Track::Current, from, to, seen_at, recovered_at: None, inquiry };
    assert_eq!(
        summary(&web(), Verdicts { current: to, restart: to }, &[regression], None, seen_at),
        "It wanted no pods until Monday 1 June 12:00 UTC, when Deployment default/web changed its replicas from 0 to 2. \
         It is blocked now."
    );
}

#[test]
fn what_could_not_be_listed_is_not_told_as_gone() {
    for (kind, words) in [("Node", "kind: Node,"), ("PriorityClass", "kind: PriorityClass")] {
        let found = differences(&cluster(&base()), &denied(&without(words), kind));
        assert_eq!(found.iter().map(|it| it.aspect).collect::<Vec<_>>(), [Aspect::Coverage], "{found:?}");
    }
}

#[test]
fn a_cordon_that_moves_from_one_node_to_another_is_two_changes() {
    let with = |on: [bool; 2]| {
        let one = |name, on| node(name, "agentpool: system", &format!("unschedulable: {on}"));
        cluster(&[one("a1", on[0]), one("a2", on[1])])
    };
    let mut told: Vec<_> =
        differences(&with([true, false]), &with([false, true])).into_iter().map(|it| it.message).collect();
    told.sort_by_key(|message| message.to_string());
    assert!(
        told.len() == 2 && told[0].ends_with("was cordoned on a2") && told[1].ends_with("was uncordoned on a1"),
        "{told:?}"
    );
}

#[test]
fn of_a_hidden_workload_only_that_it_changed_is_told() {
    let with_pod = |cpu| {
        let pod = owned("db-0", "StatefulSet/db", "app: db", "a1", cpu, "");
        cluster(&[node("a1", "", ""), workload("StatefulSet", "db", "replicas: 1", "1", ""), pod])
    };
    let [change] = &differences(&with_pod("1"), &with_pod("2"))[..] else { panic!("not one change") };
    assert!(change.message.ends_with("from cpu=1 to cpu=2, in its new pods"), "{}", change.message);
    assert_eq!(change.message.clone().into_text(|_| true), "another workload changed");
}
