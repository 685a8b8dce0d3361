//! A chain of changes stores and answers as the whole snapshots do.

use std::{collections::BTreeMap, fs};

use fastrand::Rng;
use podberth::v1::{self, ingest_request::Part};
use serde_json::{Value, json};
use tonic::Code;
use tonic_types::StatusExt;

use crate::{
    ingest::{NODE, chunk, end, header, send},
    server::Server,
};

/// Between them they have volumes, Cluster Autoscaler, Karpenter, Auto Mode and Fargate.
const CLUSTERS: [&str; 4] =
    ["volume-in-zone-without-nodes", "auto-mode-old-volume", "fargate-profile-came-later", "spot-role-missing"];
const STEPS: i64 = 6;

/// By kind, namespace and name.
type Objects = BTreeMap<[String; 3], Value>;

fn fixture(cluster: &str, file: &str) -> String {
    fs::read_to_string(format!("{}/tests/fixtures/reports/{cluster}/snapshot/{file}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn objects_of(cluster: &str) -> Objects {
    let list: Value = serde_saphyr::from_str(&fixture(cluster, "cluster.yaml")).unwrap();
    let name = |it: &Value| {
        let text = |pointer| it.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        ["/kind", "/metadata/namespace", "/metadata/name"].map(text)
    };
    list["items"].as_array().unwrap().iter().map(|it| (name(it), it.clone())).collect()
}

/// Objects go, come back as they were, and change.
fn churn(random: &mut Rng, original: &Objects, now: &mut Objects) {
    for (name, object) in original {
        match (random.u8(..12), now.get_mut(name)) {
            (0, Some(_)) => _ = now.remove(name),
            (1, Some(it)) => it["metadata"]["labels"]["turn"] = random.u8(..3).to_string().into(),
            (2, Some(it)) if name[0] == "Node" => it["spec"]["unschedulable"] = true.into(),
            (2, Some(it)) if name[0] == "Deployment" => it["spec"]["replicas"] = random.u8(..4).into(),
            (3, _) | (4..8, None) => _ = now.insert(name.clone(), object.clone()),
            _ => {}
        }
    }
}

fn lines<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Part {
    chunk(objects.into_iter().map(|object| format!("{object}\n")).collect::<String>(), false)
}

fn base(name: &str, removed: Vec<v1::ObjectRef>) -> Part {
    Part::Base(v1::IngestBase { name: name.into(), removed })
}

fn changes(name: &str, before: &Objects, now: &Objects) -> Vec<Part> {
    let gone = before.keys().filter(|name| !now.contains_key(*name)).cloned();
    let changed = now.iter().filter(|(name, object)| before.get(*name) != Some(object));
    let removed = gone.map(|[kind, namespace, name]| v1::ObjectRef { kind, namespace, name }).collect();
    [base(name, removed)].into_iter().chain(changed.map(|(_, object)| lines([object]))).collect()
}

/// Without the snapshot, whose age moves on.
fn answers(server: &Server, cluster: &str) -> [Value; 2] {
    let ask = |args: &[&str]| server.run(&[args, &["--cluster", cluster, "-o", "json"]].concat()).json();
    let mut groups = ask(&["groups"])["groups"].take();
    groups.as_array_mut().into_iter().flatten().for_each(|group| group["snapshot"] = Value::Null);
    [ask(&["audit"])["findings"].take(), groups]
}

async fn history(server: &Server) -> String {
    let rows = "SELECT string_agg(it, E'\\n' ORDER BY it) FROM (
        SELECT concat_ws(' ', c.cluster_id, body, valid_from, valid_to) FROM contents c JOIN spans ON content_id = id
        UNION ALL SELECT concat_ws(' ', cluster_id, side, taken_at, kinds, digest, pod_scope, last_seen) FROM halves) all_rows (it)";
    sqlx::query_scalar(rows).fetch_one(&mut server.database().await).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chain_of_changes_stores_and_answers_as_the_whole_snapshots_do() {
    let (whole, by_change) = (Server::start(), Server::start());
    let (replica, start) = (by_change.replica(&[]), jiff::Timestamp::now().as_second() - 100);
    let mut findings = 0;
    for (seed, cluster) in (0..).zip(CLUSTERS) {
        let (mut random, original) = (Rng::with_seed(seed), objects_of(cluster));
        let (mut now, mut name) = (original.clone(), String::new());
        for step in 0..STEPS {
            let before = now.clone();
            churn(&mut random, &original, &mut now);
            let taken_at = Some(pbjson_types::Timestamp { seconds: start + step, nanos: 0 });
            let stream = |content: &[Part]| {
                let header = Part::Header(v1::IngestHeader { cluster: cluster.into(), taken_at, ..Default::default() });
                let aws = (step == 0).then(|| chunk(fixture(cluster, "aws.jsonl"), false));
                [header].into_iter().chain(content.to_vec()).chain(aws).chain([end()]).collect::<Vec<_>>()
            };
            let all = stream(&[lines(now.values())]);
            let expected = send(&whole, all.clone()).await.unwrap();
            // The replica has to load the base first.
            let writer = if step == STEPS - 2 { &replica } else { &by_change };
            let parts = if step == 0 { all } else { stream(&changes(&name, &before, &now)) };
            let stored = send(writer, parts).await.unwrap();

            name.clone_from(&stored.kubernetes_base);
            let but_its_age = |response| v1::IngestResponse { snapshot: None, ..response };
            assert_eq!(but_its_age(stored), but_its_age(expected), "{cluster}, step {step}");
            let answered = answers(writer, cluster);
            assert_eq!(answered, answers(&whole, cluster), "{cluster}, step {step}");
            findings += answered[0].as_array().map_or(0, Vec::len);
        }
        assert_eq!(answers(&replica, cluster), answers(&by_change, cluster), "{cluster}, as it is loaded");
    }
    assert!(findings > 0);
    assert_eq!(history(&by_change).await, history(&whole).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fleet_that_outgrows_the_cache_is_answered_alike_and_is_loaded_only_once() {
    let roomy = Server::start();
    let mut stored_objects = 0;
    let store = async |server: &Server, cluster: &str| {
        let mut objects = objects_of(cluster);
        // Replicas are what a dormant snapshot saves on.
        let (_, pod) =
            objects.iter().find(|(name, it)| name[0] == "Pod" && it["spec"]["nodeName"].is_string()).unwrap();
        let mut pod = pod.clone();
        for number in 0..300 {
            pod["metadata"]["name"] = format!("replica-{number}").into();
            objects.insert(["Pod".into(), String::new(), number.to_string()], pod.clone());
        }
        let parts = vec![header(cluster), lines(objects.values()), chunk(fixture(cluster, "aws.jsonl"), false), end()];
        send(server, parts).await.unwrap().kinds.iter().map(|kind| u64::from(kind.object_count)).sum::<u64>()
    };
    for cluster in CLUSTERS {
        stored_objects += store(&roomy, cluster).await;
    }
    // This waits for the reviews. A new replica would otherwise take them on, and load their snapshots.
    roomy.run(&["history", "findings"]);
    let cramped = roomy.replica(&["--cache-objects", &(stored_objects * 3 / 4).to_string()]);
    let ask = |server: &Server| {
        let audits = server.run(&["audit", "-o", "json"]).json()["findings"].take();
        let mut placed = server.run(&["place", "-f", "examples/manifests", "-o", "json"]).json()["placements"].take();
        placed.as_array_mut().unwrap().iter_mut().for_each(|it| it["snapshot"] = Value::Null);
        [audits, placed]
    };
    let loads = || cramped.log().matches("loaded a snapshot").count();
    assert_eq!(ask(&cramped), ask(&roomy));
    assert_eq!(loads(), CLUSTERS.len(), "{}", cramped.log());

    // Each ingest pushes another cluster out of the cache.
    for cluster in CLUSTERS {
        store(&cramped, cluster).await;
    }
    cramped.run(&["history", "findings"]);
    let before = loads();
    assert_eq!(ask(&cramped), ask(&roomy));
    assert_eq!(loads(), before, "{}", cramped.log());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_base_is_refused_unless_it_is_the_newest_and_comes_first() {
    let server = Server::start();
    let first = send(&server, vec![header("prod"), chunk(NODE, false), end()]).await.unwrap().kubernetes_base;
    let other = chunk(NODE.replace("\"a\"", "\"b\""), false);
    let second = send(&server, vec![header("prod"), base(&first, Vec::new()), other.clone(), end()]).await.unwrap();
    assert_eq!((second.kinds[0].object_count, second.aws_base.as_str()), (2, ""));

    for (cluster, name) in [("prod", first.as_str()), ("prod", ""), ("staging", &second.kubernetes_base)] {
        let status = send(&server, vec![header(cluster), base(name, Vec::new()), end()]).await.unwrap_err();
        assert_eq!(status.get_details_error_info().unwrap().reason, "BASE_NOT_FOUND", "{status}");
    }
    let newest = base(&second.kubernetes_base, Vec::new());
    for misplaced in [[other, newest.clone()], [newest.clone(), newest]] {
        let parts = [header("prod")].into_iter().chain(misplaced).chain([end()]).collect();
        assert_eq!(send(&server, parts).await.unwrap_err().code(), Code::InvalidArgument);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_cluster_is_stored_packed_reads_back_whole_and_is_told_from_another() {
    let server = Server::start();
    let nodes = |uid: &str, numbers: std::ops::Range<usize>| {
        let node = |number| {
            let metadata = json!({"name": format!("n{number}"), "uid": format!("{uid}-{number}")});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": {"pods": "1"}}})
        };
        lines(&Vec::from_iter(numbers.map(node)))
    };
    let mut name = String::new();
    // The first ten stay as text, and the last ten use the dictionary that is there.
    for numbers in [0..10, 10..2490, 2490..2500] {
        let base = (numbers.start > 0).then(|| base(&name, Vec::new()));
        let parts = [header("prod")].into_iter().chain(base).chain([nodes("ours", numbers), end()]);
        name = send(&server, parts.collect()).await.unwrap().kubernetes_base;
    }
    let forms = sqlx::query_as("SELECT count(body), count(packed) FROM contents");
    assert_eq!(forms.fetch_one(&mut server.database().await).await.ok(), Some((10_i64, 2490_i64)));
    assert_eq!(answers(&server.replica(&[]), "prod")[1][0]["summary"]["nodeCount"], 2500);

    let parts = vec![header("prod"), base(&name, Vec::new()), nodes("theirs", 0..2500), end()];
    let status = send(&server, parts).await.unwrap_err();
    assert_eq!(status.get_details_error_info().unwrap().reason, "OTHER_CLUSTER", "{status}");
}
