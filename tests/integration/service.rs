//! The service as a gRPC client sees it.

use std::{process::Command, time::Duration};

use futures::future::join_all;
use nix::sys::signal::Signal;
use podberth::v1::{self, advisor_service_client::AdvisorServiceClient, blocker::Detail};
use serde_json::{Value, json};
use sqlx::Executor;
use tonic::{Code, Request, Status, codec::CompressionEncoding};
use tonic_types::StatusExt;

use crate::server::{Ran, Server, eventually, run, run_with_input};

const WEB: &str = include_str!("../../examples/manifests/web.yaml");

pub fn reason(status: &Status) -> String {
    let info = status.get_details_error_info().unwrap_or_else(|| panic!("no details in {status:?}"));
    assert_eq!(info.domain, "podberth");
    info.reason
}

fn place(cluster: &str) -> v1::PlaceRequest {
    v1::PlaceRequest { manifest: WEB.into(), cluster: cluster.into(), ..Default::default() }
}

fn grpcurl(server: &Server, method: &str, request: &str) -> Ran {
    let address = server.url.trim_start_matches("http://");
    run_with_input(Command::new("grpcurl").args(["-plaintext", "-d", "@", address, method]), request.as_bytes())
}

#[test]
fn grpcurl_needs_no_proto_files() {
    let server = Server::start();
    let listed = run(Command::new("grpcurl").args(["-plaintext", server.url.trim_start_matches("http://"), "list"]));
    for service in ["podberth.v1.AdvisorService", "podberth.v1.IngestService", "grpc.health.v1.Health"] {
        assert!(listed.stdout.contains(service), "{listed:?}");
    }
    let dump = json!({"chunk": {"text": include_str!("../../examples/clusters/prod.yaml")}});
    let stream = format!(r#"{{"header": {{"cluster": "prod"}}}} {dump} {{"end": {{}}}}"#);
    grpcurl(&server, "podberth.v1.IngestService/Ingest", &stream).exits(0);

    let answer = grpcurl(&server, "podberth.v1.AdvisorService/Place", &json!({"manifest": WEB}).to_string()).exits(0);
    assert_eq!(answer.json()["placements"][0]["verdict"], "VERDICT_FITS");
    assert_eq!(answer.json()["placements"][0]["fittingNodeCount"], 3);
    let request = json!({"manifest": WEB, "cluster": "prd"}).to_string();
    grpcurl(&server, "podberth.v1.AdvisorService/Place", &request).complains("CLUSTER_NOT_FOUND");
}

#[tokio::test]
async fn the_older_reflection_protocol_answers_too() {
    use tonic_reflection::pb::v1alpha::{
        ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
        server_reflection_request::MessageRequest,
    };
    let server = Server::start();
    let message_request = Some(MessageRequest::ListServices(String::new()));
    let requests = tokio_stream::once(ServerReflectionRequest { host: String::new(), message_request });
    let replies = ServerReflectionClient::new(server.channel().await).server_reflection_info(requests).await;
    let reply = replies.unwrap().into_inner().message().await.unwrap();
    assert!(format!("{reply:?}").contains("podberth.v1.AdvisorService"));
}

#[tokio::test]
async fn a_fleet_is_answered_best_first_with_typed_blockers_and_in_either_compression() {
    let server = Server::start();
    server.ingest_example("prod");
    server.run(&["ingest", "examples/clusters/staging.yaml", "--cluster", "a", "--taken-at", "2h ago"]).exits(0);
    for (encoding, name) in [(CompressionEncoding::Gzip, "gzip"), (CompressionEncoding::Zstd, "zstd")] {
        let client = AdvisorServiceClient::new(server.channel().await);
        let response = client.send_compressed(encoding).accept_compressed(encoding).place(place("")).await.unwrap();
        assert_eq!(response.metadata().get("grpc-encoding").unwrap(), name);

        let placements = response.into_inner().placements;
        let order: Vec<_> = placements.iter().map(|placement| (&*placement.cluster, placement.verdict())).collect();
        assert_eq!(order, [("prod", v1::Verdict::Fits), ("a", v1::Verdict::Blocked)]);
        assert_eq!(placements[1].snapshot.unwrap().kubernetes.unwrap().age.unwrap().seconds / 3600, 2);
        let blocker = &placements[0].groups.iter().find(|group| group.name == "batch").unwrap().blockers[0];
        assert_eq!((blocker.rule(), blocker.node_count), (v1::Rule::Taint, 2));
        assert!(matches!(&blocker.detail, Some(Detail::Taint(taint)) if taint.text == "lane=batch:NoSchedule"));
    }
    // It needs only one cluster that takes it.
    server.run(&["place", "-f", "examples/manifests/web.yaml"]).exits(0);
    server.run(&["place", "-f", "examples/manifests"]).exits(1);
}

#[tokio::test]
async fn errors_carry_a_reason_and_near_names() {
    let server = Server::start();
    let mut client = AdvisorServiceClient::new(server.channel().await);
    assert_eq!(reason(&client.place(place("")).await.unwrap_err()), "CLUSTER_NOT_FOUND");
    server.ingest_example("prod");

    let similar = |status: &Status| status.get_details_error_info().unwrap().metadata["similar"].clone();
    let status = client.place(place("prd")).await.unwrap_err();
    assert_eq!((status.code(), &*similar(&status)), (Code::NotFound, "prod"));
    assert_eq!(reason(&client.place(place("a\0b")).await.unwrap_err()), "CLUSTER_NOT_FOUND");

    let explain =
        |kind: &str, name: &str| v1::ExplainRequest { kind: kind.into(), name: name.into(), ..<_>::default() };
    let status = client.explain(explain("deploy", "chekout")).await.unwrap_err();
    assert_eq!((&*reason(&status), &*similar(&status)), ("WORKLOAD_NOT_FOUND", "Deployment shop/checkout"));
    for (request, field) in [(explain("deploy", ""), "name"), (explain("gadget", "checkout"), "kind")] {
        let status = client.explain(request).await.unwrap_err();
        assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].field, field);
    }

    let broken = v1::PlaceRequest { manifest: "a: b\n c: [".into(), file_name: "web.yaml".into(), ..place("prod") };
    let status = client.place(broken).await.unwrap_err();
    assert_eq!((status.code(), &*reason(&status)), (Code::InvalidArgument, "INVALID_DOCUMENT"));
    assert!(status.message().starts_with("web.yaml:2"), "{status:?}");
}

#[tokio::test]
async fn a_call_that_cannot_finish_ends_at_the_callers_deadline_or_the_servers() {
    let owner = Server::start();
    let (server, impatient) = (owner.replica(&[]), owner.replica(&["--default-deadline", "200ms"]));
    owner.ingest_example("prod");
    let mut database = owner.database().await;
    database.execute("BEGIN; LOCK TABLE contents").await.unwrap();

    let status = AdvisorServiceClient::new(impatient.channel().await).place(place("prod")).await.unwrap_err();
    assert_eq!((status.code(), &*reason(&status)), (Code::DeadlineExceeded, "DEADLINE_EXCEEDED"));
    let mut request = Request::new(place("prod"));
    request.set_timeout(Duration::from_millis(200));
    let status = AdvisorServiceClient::new(server.channel().await).place(request).await.unwrap_err();
    // tonic's client has a timer of its own, and may get there first.
    assert!(matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled), "{status:?}");
    server.run(&["explain", "checkout", "--timeout", "200ms"]).exits(3).complains("deadline");

    database.execute("ROLLBACK").await.unwrap();
    server.run(&["explain", "checkout"]).exits(0);
}

#[tokio::test]
async fn many_callers_cause_one_load_and_the_cache_is_bounded() {
    let owner = Server::start();
    owner.ingest_example("prod");
    owner.ingest_example("staging");
    let loads = |server: &Server| server.log().matches("loaded a snapshot").count();
    // This also waits for the reviews, which a new replica would otherwise take on.
    owner.run(&["history", "findings"]).exits(0);
    owner.run(&["explain", "deploy/checkout"]).exits(0);
    assert_eq!(loads(&owner), 0, "an ingest leaves its snapshot indexed");

    let server = owner.replica(&[]);
    let client = AdvisorServiceClient::new(server.channel().await);
    for answer in join_all((0..20).map(async |_| client.clone().place(place("prod")).await)).await {
        answer.unwrap();
    }
    assert_eq!(loads(&server), 1);

    let small = owner.replica(&["--cache-objects", "5"]);
    let mut client = AdvisorServiceClient::new(small.channel().await);
    for cluster in ["prod", "prod", "staging", "prod"] {
        client.place(place(cluster)).await.unwrap();
    }
    assert_eq!(loads(&small), 3);
}

#[tokio::test]
async fn clusters_come_in_pages() {
    let server = Server::start();
    for name in ["b", "arn:aws:eks:us-east-1:1:cluster/a", "C"] {
        server.ingest_files("examples/clusters/staging.yaml", name);
    }
    let mut client = AdvisorServiceClient::new(server.channel().await);
    let mut page = async |page_token| client.list_clusters(v1::ListClustersRequest { page_size: 2, page_token }).await;
    let first = page(String::new()).await.unwrap().into_inner();
    let second = page(first.next_page_token).await.unwrap().into_inner();
    let names: Vec<_> = first.clusters.iter().chain(&second.clusters).map(|cluster| &cluster.name).collect();
    assert_eq!(names, ["C", "arn:aws:eks:us-east-1:1:cluster/a", "b"]);
    assert_eq!((first.clusters.len(), &*second.next_page_token), (2, ""));
    assert_eq!(reason(&page("!".into()).await.unwrap_err()), "INVALID_FIELD");
}

#[tokio::test(flavor = "multi_thread")]
async fn while_the_database_is_down_loaded_snapshots_answer_and_health_tells_the_truth() {
    let mut owner = Server::start();
    owner.ingest_example("prod");
    owner.ingest_example("staging");
    let server = owner.replica(&[]);
    let health = || grpcurl(&server, "grpc.health.v1.Health/Check", "{}").exits(0).json()["status"].clone();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let probes = async || {
        let get = async |path| client.get(format!("{}{path}", server.url)).send().await.unwrap().status().as_u16();
        [get("/healthz").await, get("/readyz").await, get("/readyz/advisor").await, get("/nothing").await]
    };
    let explain = |cluster| server.run(&["explain", "deploy/checkout", "--cluster", cluster, "-o", "json"]);
    let is_stale = |cluster| explain(cluster).json()["placements"][0]["snapshot"]["mayBeStale"] == true;
    assert_eq!((health(), probes().await, is_stale("prod")), (json!("SERVING"), [200, 200, 200, 404], false));

    owner.end(Signal::SIGTERM);
    eventually("not serving", || health() == "NOT_SERVING");
    assert_eq!((probes().await, is_stale("prod")), ([200, 503, 200, 404], true));
    explain("staging").exits(3).complains("cannot reach its database");
    let fleet = server.run(&["explain", "deploy/checkout"]).exits(1).stdout;
    assert!(fleet.contains("stale") && fleet.contains("Not judged  staging"), "{fleet}");

    owner.restart();
    eventually("serving", || health() == "SERVING");
    assert_eq!((probes().await, is_stale("prod"), is_stale("staging")), ([200, 200, 200, 404], false, false));
    server.run(&["clusters"]).exits(0);
}

fn without_ages(answer: Value) -> Value {
    match answer {
        Value::Object(fields) => {
            fields.into_iter().filter(|(name, _)| name != "age").map(|(name, it)| (name, without_ages(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_ages).collect(),
        other => other,
    }
}

#[test]
fn a_fleet_that_is_larger_than_the_cache_gets_the_same_answers() {
    let roomy = Server::start();
    roomy.ingest_example("prod");
    roomy.ingest_example("staging");
    let owner =
        json!({"apiVersion": "example.com/v1", "kind": "Gadget", "name": "mill", "uid": "1", "controller": true});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "mill-0", "namespace": "shop", "ownerReferences": [owner]},
        "spec": {"containers": [{"name": "main", "image": "mill"}]},
        "status": {"phase": "Pending"},
    });
    roomy.ingest_text(&pod.to_string(), "workshop", &[]).exits(0);
    let cramped = roomy.replica(&["--cache-objects", "10"]);
    let ask =
        |server: &Server, question: &[&str]| without_ages(server.run(&[question, &["-o", "json"]].concat()).json());
    for question in [
        &["place", "-f", "examples/manifests"][..],
        &["explain", "deploy/checkout"],
        &["explain", "deploy/reports"],
        &["audit"],
        &["what-if", "--remove-group", "batch"],
    ] {
        assert_eq!(ask(&cramped, question), ask(&roomy, question), "{question:?}");
    }
    for server in [&roomy, &cramped] {
        // Only one cluster has this kind, and this pod.
        for (question, list) in [
            (&["explain", "gadget/mill"][..], "placements"),
            (&["explain", "Name: mill-0\nNamespace: shop\nStatus: Pending\n"], "placements"),
            (&["history", "why", "gadget/mill"], "histories"),
        ] {
            let answer = ask(server, question);
            let found: Vec<_> = answer[list].as_array().unwrap().iter().map(|it| &it["cluster"]).collect();
            assert_eq!(found, ["workshop"], "{question:?}");
        }
        server.run(&["explain", "gadget/mil"]).exits(2).complains("did you mean Gadget shop/mill");
        server.run(&["explain", "widget/mill"]).exits(2).complains("is not one that makes pods");
        server.run(&["explain", "deploy/reprots"]).exits(2).complains("did you mean");
    }
}
