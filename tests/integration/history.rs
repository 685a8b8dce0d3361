//! History through the real binary: questions at a time, the memory of empty groups, trends, findings and retention.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use nix::sys::signal::Signal;
use podberth::v1::{self, FindingEventKind, history_service_client::HistoryServiceClient};
use serde_json::{Value, json};

use crate::server::{Ran, Server, eventually, run_with_input};

/// The start of an hour that many hours ago.
fn hours_ago(hours: i64) -> Timestamp {
    static NOW: std::sync::LazyLock<Timestamp> = std::sync::LazyLock::new(Timestamp::now);
    Timestamp::from_second(NOW.as_second() / 3600 * 3600).unwrap() - SignedDuration::from_hours(hours)
}

fn ingest(server: &Server, time: Timestamp, objects: &[Value]) -> Value {
    let text: String = objects.iter().map(|object| format!("{object}\n")).collect();
    let args = ["ingest", "-", "--cluster", "prod", "--taken-at", &time.to_string(), "-o", "json"];
    run_with_input(&mut server.command(&args), text.as_bytes()).exits(0).json()
}

fn ask(server: &Server, line: &str) -> Ran {
    server.run(&shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
}

fn node(name: &str, labels: Value, spec: Value) -> Value {
    let status = json!({"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "20"}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})
}

fn deployment(name: &str, namespace: &str, spec: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// One node, and a Deployment and a pending pod that it can take unless it is tainted.
fn shop(tainted: bool) -> Vec<Value> {
    let taints = Vec::from_iter(tainted.then(|| json!({"key": "lane", "value": "ci", "effect": "NoSchedule"})));
    let spec = json!({"containers": [{"name": "main", "image": "app"}]});
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe", "namespace": "shop"}, "spec": spec});
    let ci = node("a", json!({"eks.amazonaws.com/nodegroup": "ci"}), json!({"taints": taints}));
    vec![ci, deployment("web", "shop", spec), pod]
}

#[test]
fn a_question_is_answered_at_any_time_and_never_falls_back_to_the_newest() {
    let server = Server::start();
    ingest(&server, hours_ago(50), &shop(false));
    ingest(&server, hours_ago(1), &shop(false));
    let late = ingest(&server, hours_ago(30), &shop(true));
    let id = late["snapshot"]["id"].as_str().unwrap();

    ask(&server, "explain deploy/web").exits(0);
    ask(&server, "explain deploy/web --at '2d ago'").exits(0);
    let yesterday = ask(&server, "explain deploy/web --at '1d ago' -o json").exits(1).json();
    assert_eq!(yesterday["placements"][0]["snapshot"]["id"], id);
    assert!(yesterday["assumptions"][0].as_str().unwrap().contains("taken 6 hours earlier"), "{yesterday}");
    ask(&server, &format!("audit --at {id}")).exits(1);
    ask(&server, "explain deploy/web --at '3d ago'").exits(2).complains("before the first snapshot of prod");
    ask(&server, "audit --at 999").exits(2).complains("there is no snapshot 999");
    ask(&server, "audit --at 2999-01-01T00:00:00Z").exits(2).complains("in the future");

    let diff = ask(&server, &format!("history diff --until {id} -o json")).exits(0).json();
    assert_eq!(diff["changes"][0]["message"], "group ci gained the taint lane=ci:NoSchedule");
    assert_eq!(diff["changeCount"], 1);
    // A bare pod has no recorded verdicts, so its snapshots are judged one by one.
    for workload in ["deploy/web", "pod/probe"] {
        let why = ask(&server, &format!("history why {workload} -o json")).exits(0).json();
        let regression = &why["histories"][0]["regressions"][0];
        assert_eq!(regression["proofs"][0]["changes"], diff["changes"], "{why}");
        let time = |field: &str| regression[field].as_str().unwrap().parse::<Timestamp>().unwrap();
        assert_eq!((time("seenAt"), time("recoveredAt")), (hours_ago(30), hours_ago(1)));
    }
}

#[test]
fn snapshots_come_in_pages_and_a_trend_has_nothing_for_a_gap() {
    let server = Server::start();
    for hour in [12, 11, 10, 9, 3, 2, 1, 0] {
        ingest(&server, hours_ago(hour), &shop(hour == 10));
    }
    let first = ask(&server, "history snapshots --limit 4 -o json").exits(0).json();
    let token = first["nextPageToken"].as_str().unwrap();
    let second = ask(&server, &format!("history snapshots --limit 4 --page-token {token} -o json")).exits(0).json();
    let ids = |page: &Value| {
        page["snapshots"].as_array().unwrap().iter().map(|it| it["snapshot"]["id"].clone()).collect::<Value>()
    };
    assert_eq!((ids(&first), ids(&second)), (json!(["8", "7", "6", "5"]), json!(["4", "3", "2", "1"])));
    assert_eq!((&first["gaps"], &second["nextPageToken"]), (&Value::Null, &Value::Null));
    assert_eq!(second["gaps"][0]["start"].as_str().unwrap().parse::<Timestamp>().unwrap(), hours_ago(9));
    assert!(ask(&server, "history snapshots").stdout.contains("not collected for 6 hours"));

    let values = |more: &str, part: &str| {
        let line = format!("history trend --since {} --until {} -o csv {more}", hours_ago(12), hours_ago(0));
        let csv = ask(&server, &line).exits(0).stdout;
        let rows = csv.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
        rows.filter(|row| row[5] == part).map(|row| row[6].to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(values("pending-pods --step 1h", "taint"), "0 0 1 0 0 0 0");
    assert_eq!(values("pending-time --step 1h -n shop", "taint"), "0 0 3600 0 0 0 0");
    assert_eq!(values("allocatable --step 30m --group ci", "cpu"), ["4"; 14].join(" "));
    ask(&server, "history trend --group cj").exits(2).complains("did you mean ci?");
    ask(&server, "history trend --since 300d --step 1m").exits(2).complains("over the limit");
}

#[test]
fn an_empty_group_is_judged_by_its_last_node_until_its_template_changes() {
    let cluster = |has_node: bool, version: i32| {
        let member = json!({"InstanceId": "i-1", "InstanceType": "m5.xlarge", "AvailabilityZone": "eu-west-1a", "LifecycleState": "InService"});
        let tags = [json!({"Key": "k8s.io/cluster-autoscaler/enabled", "Value": "true"})];
        let asg = json!({"AutoScalingGroupName": "ci", "MinSize": 0, "MaxSize": 3, "DesiredCapacity": i32::from(has_node),
            "AvailabilityZones": ["eu-west-1a"], "Instances": Vec::from_iter(has_node.then_some(member)), "Tags": tags,
            "LaunchTemplate": {"LaunchTemplateId": "lt-1", "Version": version.to_string()}});
        let template = json!({"LaunchTemplateId": "lt-1", "VersionNumber": version, "LaunchTemplateData": {"InstanceType": "m5.xlarge"}});
        let command = ["./cluster-autoscaler", "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled"];
        let autoscaler =
            json!({"containers": [{"name": "main", "image": "cluster-autoscaler:v1.34.1", "command": command}]});
        let wants_label = json!({"nodeSelector": {"baked": "in"}, "containers": [{"name": "main", "image": "app"}]});
        let types = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/clusters/builds/aws-instance-types.json");
        let labels = json!({"baked": "in", "node.kubernetes.io/instance-type": "m5.xlarge"});
        let mut objects = vec![
            json!({"AutoScalingGroups": [asg]}),
            json!({"LaunchTemplateVersions": [template]}),
            serde_json::from_slice(&std::fs::read(types).unwrap()).unwrap(),
            node("system", json!({}), json!({})),
            deployment("cluster-autoscaler", "kube-system", autoscaler),
            deployment("build", "ci", wants_label),
        ];
        objects.extend(has_node.then(|| node("a", labels, json!({"providerID": "aws:///eu-west-1a/i-1"}))));
        objects
    };
    let server = Server::start();
    let knows_the_label = || ask(&server, "explain deploy/build -o json").stdout.contains("FACT_SOURCE_EARLIER_NODE");
    ingest(&server, hours_ago(3), &cluster(false, 1));
    assert!(!knows_the_label());
    ingest(&server, hours_ago(4), &cluster(true, 1));
    assert!(knows_the_label(), "a snapshot that arrives late is evidence too");
    assert!(ask(&server, "audit").stdout.contains("asg-label-tag-missing"));
    ingest(&server, hours_ago(2), &cluster(false, 1));
    assert!(knows_the_label());
    ingest(&server, hours_ago(1), &cluster(false, 2));
    assert!(!knows_the_label());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_resumes_from_its_cursor_after_a_restart_with_nothing_lost_or_repeated() {
    let mut server = Server::start();
    let watch = async |server: &Server, cursor: String| {
        let (codes, namespaces) = (vec!["workload-unschedulable".into()], vec!["shop".into()]);
        let request = v1::WatchFindingsRequest { codes, namespaces, cursor, ..Default::default() };
        let mut stream =
            HistoryServiceClient::new(server.channel().await).watch_findings(request).await.unwrap().into_inner();
        assert_eq!(stream.message().await.unwrap().unwrap().event, None);
        stream
    };
    let without_pod = |tainted| shop(tainted)[..2].to_vec();
    ingest(&server, hours_ago(5), &without_pod(false));
    let mut stream = watch(&server, String::new()).await;
    ingest(&server, hours_ago(4), &without_pod(true));
    let opened = stream.message().await.unwrap().unwrap();
    assert_eq!(opened.event.unwrap().kind(), FindingEventKind::Opened);

    server.end(Signal::SIGTERM);
    assert_eq!(stream.message().await.unwrap_err().code(), tonic::Code::Unavailable);
    server.restart();
    ingest(&server, hours_ago(3), &without_pod(false));
    ingest(&server, hours_ago(2), &without_pod(true));
    let mut stream = watch(&server, opened.cursor).await;
    for (kind, hour) in [(FindingEventKind::Resolved, 3), (FindingEventKind::Opened, 2)] {
        let event = stream.message().await.unwrap().unwrap().event.unwrap();
        assert_eq!((event.kind(), event.time.unwrap().seconds), (kind, hours_ago(hour).as_second()));
    }

    let life = &ask(&server, "history findings --code workload-unschedulable -o json").exits(0).json()["findings"][0];
    assert_eq!((&life["recurrenceCount"], &life["resolvedAt"]), (&json!(1), &Value::Null));
    let audited = ask(&server, "audit --code workload-unschedulable -o json").json();
    assert_eq!(life["finding"]["id"], audited["findings"][0]["id"]);
}

#[test]
fn what_is_past_retention_is_pruned_and_its_trend_stays() {
    let flags = ["--keep-all", "1h", "--keep-hourly", "1h", "--keep-daily", "2d", "--prune-every", "100ms"];
    let server = Server::start_in(tempfile::tempdir().unwrap(), |command| _ = command.args(flags));
    for (hour, tainted) in [(100, false), (99, true), (98, false), (0, false)] {
        ingest(&server, hours_ago(hour), &shop(tainted));
    }
    eventually("the old snapshots go", || ask(&server, "explain deploy/web --at '3d ago'").status == 2);
    ask(&server, "explain deploy/web --at '3d ago'").complains("past the retention of prod");
    let trend = ask(&server, "history trend pending-time --since 10d --step 1d -o json").exits(0).json();
    let series = trend["series"].as_array().unwrap().iter().find(|it| it["part"] == "taint").unwrap();
    assert_eq!(series["points"].as_array().unwrap().iter().filter_map(|it| it["value"].as_f64()).sum::<f64>(), 3600.0);

    ask(&server, "clusters delete prod").exits(2).complains("--yes");
    ask(&server, "clusters delete pord --yes").exits(2).complains("did you mean prod?");
    ask(&server, "clusters delete prod --yes").exits(0);
    ask(&server, "audit").exits(2).complains("no cluster yet");
}
