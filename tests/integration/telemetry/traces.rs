//! What arrives at the collector, and the log's part in a trace.

use std::{collections::BTreeSet, fs::File, net::TcpListener};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use super::{
    PLACE, WEB, alter, call, http, json_lines, place,
    programs::{Collector, Span},
    replica_with, start_with,
};
use crate::server::{Server, eventually, podberth};

const CALLER: &str = "00f067aa0ba902b7";
const PRIVATE: &str = "private-words";

fn trace_id(number: u128) -> String {
    format!("{number:032x}")
}

fn sampled(trace: u128) -> String {
    format!("traceparent: 00-{}-{CALLER}-01", trace_id(trace))
}

fn of_trace(spans: &[Span], trace: u128) -> Vec<&Span> {
    spans.iter().filter(|span| span.get("Trace ID") == Some(&trace_id(trace))).collect()
}

/// Each span as the names from the caller's span down to it. One whose parent is missing starts with `?`.
fn paths(trace: &[&Span]) -> Vec<String> {
    fn path(trace: &[&Span], span: &Span) -> String {
        let [name, parent] = ["Name", "Parent ID"].map(|key| span.get(key).map_or("", String::as_str));
        match trace.iter().find(|it| it.get("ID").is_some_and(|id| id == parent)) {
            Some(parent) => format!("{} > {name}", path(trace, parent)),
            None if parent == CALLER => name.into(),
            None => format!("? > {name}"),
        }
    }
    trace.iter().map(|span| path(trace, span)).collect()
}

fn named<'a>(trace: &[&'a Span], name: &str) -> &'a Span {
    trace.iter().find(|span| span["Name"] == name).unwrap_or_else(|| panic!("no {name} in {trace:#?}"))
}

fn a_callers_trace_goes_on_through_rpc_engine_and_sql(protocol: &str, endpoint: fn(&Collector) -> &str) {
    let (collector, owner) = (Collector::start(), Server::start());
    owner.ingest_example("prod");
    let mut server = replica_with(
        &owner,
        &[
            ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint(&collector)),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_SERVICE_NAME", "advisor"),
            ("OTEL_RESOURCE_ATTRIBUTES", "service.name=overruled,deployment.environment.name=test"),
            ("OTEL_METRIC_EXPORT_INTERVAL", "500"),
            // So that spans arrive only if the stop sends them.
            ("OTEL_BSP_SCHEDULE_DELAY", "3600000"),
            ("PODBERTH_LOG_FORMAT", "json"),
        ],
    );
    let token = format!("authorization: Bearer {PRIVATE}");
    place(&server, &WEB.replace("shop", PRIVATE), &[&sampled(1), &token]);
    place(&server, WEB, &[&sampled(2).replace("-01", "-00")]).exits(0);
    call(&server, "grpc.health.v1.Health/Check", "{}", &[&sampled(3)]).exits(0);
    for path in ["healthz", "readyz", "readyz/advisor", "metrics"] {
        let parent = sampled(3).replace("traceparent: ", "");
        http().get(format!("{}/{path}", server.url)).header("traceparent", parent).send().unwrap();
    }
    let unknown = json!({"manifest": WEB, "cluster": PRIVATE}).to_string();
    call(&server, PLACE, &unknown, &[&sampled(4)]).complains(PRIVATE);
    place(&server, WEB, &["traceparent: 00-not-a-trace-01"]).exits(0);
    let metrics = ["Name: rpc.server.call.duration", "Name: podberth.snapshot.age", "cluster: Str(prod)"];
    eventually("metrics arrive", || metrics.iter().all(|words| collector.received().contains(words)));
    assert!(server.end(Signal::SIGTERM).success());
    let places = |spans: Vec<Span>| spans.iter().filter(|it| it.get("Name").is_some_and(|name| name == PLACE)).count();
    eventually("the sampled calls arrive", || places(collector.spans()) == 3);

    let spans = collector.spans();
    let trace = of_trace(&spans, 1);
    let found = paths(&trace);
    let steps =
        ["parse question", "SELECT snapshots", "load snapshot > SELECT contents", "load snapshot > engine index"];
    for step in steps.into_iter().chain(["engine answer"]) {
        assert!(found.contains(&format!("{PLACE} > {step}")), "no {step} in {found:#?}");
    }
    assert!(found.iter().all(|path| path.starts_with(PLACE)), "{found:#?}");
    let (rpc, sql) = (named(&trace, PLACE), named(&trace, "SELECT contents"));
    assert_eq!(
        ["Kind", "rpc.system.name", "rpc.response.status_code", "podberth.cluster"].map(|key| rpc[key].as_str()),
        ["SPAN_KIND_SERVER", "Str(grpc)", "Str(OK)", "Str(prod)"]
    );
    assert_eq!(["Kind", "db.system.name"].map(|key| sql[key].as_str()), ["SPAN_KIND_CLIENT", "Str(postgresql)"]);

    assert_eq!((of_trace(&spans, 2).len(), of_trace(&spans, 3).len()), (0, 0));
    let refused = named(&of_trace(&spans, 4), PLACE);
    assert_eq!(
        (&*refused["rpc.response.status_code"], &*refused["Status code"]),
        ("Str(NOT_FOUND)", "STATUS_CODE_UNSET")
    );
    let is_root = |span: &&Span| span.get("Parent ID").is_some_and(String::is_empty);
    let roots: BTreeSet<&str> = spans.iter().filter(is_root).map(|span| span["Kind"].as_str()).collect();
    assert_eq!(roots, BTreeSet::from(["SPAN_KIND_SERVER"]), "timers start no trace");
    let received = collector.received();
    assert!(!received.contains(PRIVATE) && !received.contains("overruled"));
    assert!(received.contains("service.name: Str(advisor)") && received.contains("environment.name: Str(test)"));

    let log = json_lines(&server.log());
    let loaded = log.iter().find(|line| line["message"] == "loaded a snapshot" && line["trace_id"] == trace_id(1));
    let loaded = loaded.unwrap_or_else(|| panic!("{log:#?}"));
    assert_eq!(loaded["span_id"], named(&trace, "load snapshot")["ID"]);
    assert_eq!((&loaded["level"], &loaded["cluster"], &loaded["id"]), (&json!("INFO"), &json!("prod"), &json!(1)));
}

#[test]
fn a_trace_arrives_over_grpc() {
    a_callers_trace_goes_on_through_rpc_engine_and_sql("grpc", |collector| &collector.grpc);
}

#[test]
fn a_trace_arrives_over_http() {
    a_callers_trace_goes_on_through_rpc_engine_and_sql("http/protobuf", |collector| &collector.http);
}

#[test]
fn an_ingests_trace_holds_its_review_and_a_failed_statement_is_marked() {
    let collector = Collector::start();
    let traces = format!("{}/v1/traces", collector.http);
    let server = start_with(&[("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &traces), ("OTEL_BSP_SCHEDULE_DELAY", "100")]);
    let ingest = "podberth.v1.IngestService/Ingest";
    let dump = json!({"chunk": {"text": include_str!("../../../examples/clusters/prod.yaml")}});
    call(&server, ingest, &format!(r#"{{"header": {{"cluster": "prod"}}}} {dump} {{"end": {{}}}}"#), &[&sampled(1)])
        .exits(0);
    let steps = ["INSERT contents", "COMMIT", "catch up > review snapshots > engine review"];
    eventually("the ingest and its review arrive", || {
        let found = paths(&of_trace(&collector.spans(), 1));
        steps.iter().all(|step| found.contains(&format!("{ingest} > {step}")))
    });

    alter(&server, "ALTER TABLE series RENAME TO gone");
    let trend = "podberth.v1.HistoryService/Trend";
    call(&server, trend, "{}", &[&sampled(2)]).complains("Internal");
    let failures = || {
        let spans = collector.spans();
        let failed = of_trace(&spans, 2).into_iter().filter(|span| span.contains_key("error.type"));
        failed.map(|span| ["Name", "error.type", "Status code"].map(|key| span[key].clone())).collect::<Vec<_>>()
    };
    eventually("the failure arrives", || failures().len() == 2);
    let error = "STATUS_CODE_ERROR";
    assert_eq!(failures(), [["SELECT series", "Str(42P01)", error], [trend, "Str(INTERNAL)", error]]);
    assert!(!collector.received().contains("ResourceMetrics"), "only traces were asked for");
}

#[test]
fn the_log_has_the_callers_trace_id_with_no_exporter() {
    let server = start_with(&[("PODBERTH_LOG_FORMAT", "json")]);
    server.ingest_example("prod");
    call(&server, "podberth.v1.HistoryService/DeleteCluster", r#"{"cluster": "prod"}"#, &[&sampled(1)]).exits(0);
    let log = json_lines(&server.log());
    let id = |message: &str| log.iter().find(|line| line["message"] == message).unwrap()["trace_id"].clone();
    assert_eq!(id("deleted a cluster"), trace_id(1));
    assert_eq!(id("stored a snapshot").as_str().unwrap().len(), 32);
    assert!(log[0]["trace_id"].is_null() && log[0]["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert!(!server.log().contains("OTLP"));
}

#[test]
fn the_collector_logs_json_too() {
    let (scratch, api) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let config = json!({
        "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", api.local_addr().unwrap())}}],
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        "current-context": "test",
    });
    let [kubeconfig, log] = ["kubeconfig", "log"].map(|name| scratch.path().join(name));
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let mut command = podberth(&["collect", "--cluster=prod", "--only=kubernetes", "--every=1s", "--log-format=json"]);
    command.arg("--kubeconfig").arg(kubeconfig).arg("--out").arg(scratch.path().join("out")).env_clear();
    let mut process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
    api.set_nonblocking(true).unwrap();
    eventually("it calls the cluster", || api.accept().is_ok() || process.try_wait().unwrap().is_some());
    _ = kill(Pid::from_raw(process.id().cast_signed()), Signal::SIGTERM);
    process.wait().unwrap();
    assert_eq!(json_lines(&std::fs::read_to_string(log).unwrap()).last().unwrap()["message"], "stopped");
}
