//! The Ingest stream, as a collector in any language would use it.

use std::{fs, io::Write};

use podberth::v1::{self, ingest_chunk::Content, ingest_request::Part, ingest_service_client::IngestServiceClient};
use serde_json::json;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status};

use crate::{
    server::{Server, eventually, run_with_input},
    service::reason,
};

pub const NODE: &str = r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}"#;

pub fn header(cluster: &str) -> Part {
    Part::Header(v1::IngestHeader { cluster: cluster.into(), ..Default::default() })
}

pub fn chunk(data: impl AsRef<[u8]>, continues: bool) -> Part {
    let content = Some(Content::Data(data.as_ref().into()));
    Part::Chunk(v1::IngestChunk { name: "dump.json".into(), content, continues })
}

pub fn end() -> Part {
    Part::End(v1::IngestEnd::default())
}

pub async fn send(server: &Server, parts: Vec<Part>) -> Result<v1::IngestResponse, Status> {
    let stream = tokio_stream::iter(parts.into_iter().map(|part| v1::IngestRequest { part: Some(part) }));
    Ok(IngestServiceClient::new(server.channel().await).ingest(stream).await?.into_inner())
}

async fn rows(server: &Server) -> i64 {
    let all =
        "SELECT (SELECT count(*) FROM clusters) + (SELECT count(*) FROM halves) + (SELECT count(*) FROM contents)";
    sqlx::query_scalar(all).fetch_one(&mut server.database().await).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_that_is_not_whole_stores_nothing() {
    let server = Server::start();
    let node = || chunk(NODE, false);
    for (parts, expected) in [
        (vec![], "INCOMPLETE_STREAM"),
        (vec![node(), end()], "INCOMPLETE_STREAM"),
        (vec![header("prod"), node()], "INCOMPLETE_STREAM"),
        (vec![header("prod"), chunk(NODE, true), end()], "INCOMPLETE_STREAM"),
        (vec![header("prod"), node(), header("prod"), end()], "INCOMPLETE_STREAM"),
        (vec![header("prod"), node(), end(), node()], "INCOMPLETE_STREAM"),
        (vec![header("prod"), node(), chunk(&NODE[..30], false), end()], "INVALID_DOCUMENT"),
        (vec![header("prod"), end()], "EMPTY_SNAPSHOT"),
        (vec![header(""), node(), end()], "INVALID_FIELD"),
        (vec![header("a'; DROP TABLE clusters"), node(), end()], "INVALID_FIELD"),
    ] {
        let status = send(&server, parts.clone()).await.unwrap_err();
        assert_eq!((status.code(), &*reason(&status)), (Code::InvalidArgument, expected), "{parts:?}");
    }

    // A sender that is killed after more than one chunk.
    let mut command = server.command(&["ingest", "-", "--cluster", "prod"]);
    let mut sender = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    for number in 0..40_000 {
        sender.stdin.as_ref().unwrap().write_all(NODE.replace("\"a\"", &format!("\"n{number}\"")).as_bytes()).unwrap();
    }
    sender.kill().unwrap();
    sender.wait().unwrap();

    assert_eq!(rows(&server).await, 0);
    send(&server, vec![header("prod"), node(), end()]).await.unwrap();
    assert_eq!(rows(&server).await, 3);
}

#[tokio::test]
async fn a_broken_file_is_named_and_changes_nothing() {
    let server = Server::start();
    server.ingest_example("staging");
    let before = rows(&server).await;
    let folder = tempfile::tempdir().unwrap();
    let broken = folder.path().join("broken.json");
    fs::write(&broken, "{\"kind\": \"List\", \"items\": [\n{\"kind\": \"Node\",,}]}").unwrap();
    let ran = server.run(&["ingest", "examples/clusters/prod.yaml", broken.to_str().unwrap(), "--cluster", "staging"]);
    ran.exits(2).complains("broken.json:2");
    assert_eq!(rows(&server).await, before);
}

#[tokio::test]
async fn a_document_may_be_cut_anywhere_and_equals_what_the_cli_sends() {
    let server = Server::start();
    server.ingest_example("prod");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(include_bytes!("../../examples/clusters/prod.yaml")).unwrap();
    let mut parts = vec![header("prod")];
    parts.extend(gzip.finish().unwrap().chunks(7).map(|piece| chunk(piece, true)));
    parts.extend([chunk("", false), end()]);
    let response = send(&server, parts).await.unwrap();
    assert_eq!((response.changed_object_count, response.removed_object_count), (0, 0));
    assert!(response.kinds.iter().any(|kind| (&*kind.kind, kind.object_count) == ("Node", 7)));
}

#[tokio::test]
async fn stated_coverage_is_kept() {
    let server = Server::start();
    let denied = |kind: &str| v1::Coverage {
        kind: kind.into(),
        state: v1::CoverageState::Denied.into(),
        detail: "list pods".into(),
    };
    let coverage = vec![denied("Pod"), denied("Gadget")];
    let header = Part::Header(v1::IngestHeader { cluster: "prod".into(), coverage, ..Default::default() });
    let response = send(&server, vec![header, chunk(NODE, false), end()]).await.unwrap();
    assert!(response.warnings[0].contains("Gadget"));
    assert_eq!(
        server.run(&["clusters", "-o", "json"]).json()["clusters"][0]["kinds"],
        json!([{"kind": "Node", "state": "COVERAGE_STATE_COLLECTED", "objectCount": 1},
               {"kind": "Pod", "state": "COVERAGE_STATE_DENIED", "detail": "list pods"}])
    );
}

#[tokio::test]
async fn secrets_reach_neither_the_database_nor_a_log_whoever_sends_them() {
    const MARKER: &str = "c2VjcmV0LW1hcmtlcg";
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "data": {"token": MARKER}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kept-name", "annotations": {"note": MARKER}},
         "spec": {"containers": [{"name": "app", "args": [MARKER], "env": [{"name": "KEY", "value": MARKER}]}]}}]});
    let server = Server::start_in(tempfile::tempdir().unwrap(), |command| _ = command.env("RUST_LOG", "debug"));
    send(&server, vec![header("raw"), chunk(dump.to_string(), false), end()]).await.unwrap();
    run_with_input(&mut server.command(&["ingest", "-", "--cluster", "cli"]), dump.to_string().as_bytes()).exits(0);

    let everything =
        "SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '')::text, '')
                      FROM pg_tables WHERE schemaname = 'public'";
    let stored: String = sqlx::query_scalar(everything).fetch_one(&mut server.database().await).await.unwrap();
    assert!(stored.contains("kept-name"));
    let postgres_log = fs::read_to_string(server.data_dir().join("postgres.log")).unwrap();
    assert!([stored, server.log(), postgres_log].iter().all(|text| !text.contains(MARKER)));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ingest_in_flight_finishes_after_sigterm() {
    let server = Server::start();
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    let mut client = IngestServiceClient::new(server.channel().await);
    let call = tokio::spawn(async move { client.ingest(ReceiverStream::new(receiver)).await });
    let put = async |part| sender.send(v1::IngestRequest { part: Some(part) }).await.unwrap();
    put(header("prod")).await;
    // More than flow control lets through unread, so the server has begun the call.
    for _ in 0..8 {
        put(chunk(" ".repeat(1 << 20) + NODE, false)).await;
    }
    server.signal(nix::sys::signal::Signal::SIGTERM);
    eventually("the server is stopping", || server.log().contains("stopping"));
    put(end()).await;
    drop(sender);
    assert_eq!(call.await.unwrap().unwrap().into_inner().changed_object_count, 1);
}
