//! Every RPC that reflection finds and every HTTP route in the source, called by those who may not. One that is added
//! fails here until it has both a rule in the server and a line in this file.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};

use super::{Reply, Site, outcome};
use crate::server::run;

const STAGING: &str = include_str!("../../../examples/clusters/staging.yaml");
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: a, image: a}]}}";

const ANYBODY: &[&str] = &["nobody", "forged", "ingest", "read", "limited", "admin"];
const ANY_TOKEN: &[&str] = &["ingest", "read", "limited", "admin"];
const READERS: &[&str] = &["read", "limited", "admin"];

const HTTP_ROUTES: [(&str, &[&str]); 11] = [
    ("/", ANYBODY),
    ("/ui", ANYBODY),
    ("/ui/", ANYBODY),
    ("/ui/{*file}", ANYBODY),
    ("/chat/slack", ANYBODY),
    ("/chat/mattermost", ANYBODY),
    ("/healthz", ANYBODY),
    ("/readyz", ANYBODY),
    ("/readyz/advisor", ANYBODY),
    ("/AWS.ALB/healthcheck", ANYBODY),
    ("/metrics", &["read", "admin"]),
];

struct Case {
    callers: &'static [&'static str],
    request: String,
    /// What a token for other namespaces gets, if the request names one.
    elsewhere: Option<&'static str>,
}

/// `at` is a `PointInTime`, or null.
fn case(method: &str, cluster: &str, namespace: &str, at: Value) -> Case {
    let (denied, not_found) = (Some("PERMISSION_DENIED"), Some("WORKLOAD_NOT_FOUND"));
    let ask = |elsewhere, mut request: Value| {
        request["cluster"] = cluster.into();
        request.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        (READERS, request.to_string(), elsewhere)
    };
    let (callers, request, elsewhere) = match method.trim_start_matches("podberth.v1.") {
        "grpc.health.v1.Health.Check" | "grpc.health.v1.Health.Watch" => (ANYBODY, "{}".into(), None),
        "grpc.reflection.v1.ServerReflection.ServerReflectionInfo" => {
            (ANY_TOKEN, json!({"listServices": ""}).to_string(), None)
        }
        "AdvisorService.Place" => ask(denied, json!({"manifest": POD, "defaultNamespace": namespace, "at": at})),
        "AdvisorService.Explain" | "AdvisorService.Capacity" | "HistoryService.Why" => {
            ask(not_found, json!({"kind": "deploy", "name": "checkout", "namespace": namespace, "at": at}))
        }
        "AdvisorService.Audit" => ask(denied, json!({"namespaces": [namespace], "at": at})),
        "AdvisorService.WhatIf" => ask(None, json!({"changes": [{"removeGroup": "general"}], "at": at})),
        "AdvisorService.Check" => {
            let manifest =
                json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a", "namespace": namespace}});
            ask(denied, json!({"files": [{"manifest": manifest.to_string()}], "at": at}))
        }
        "AdvisorService.ListClusters" => (READERS, "{}".into(), None),
        "AdvisorService.ListWorkloads" => ask(denied, json!({"namespaces": [namespace], "at": at})),
        "AdvisorService.ListGroups" | "AdvisorService.DescribeGroups" => ask(None, json!({"at": at})),
        "AdvisorService.GetGroup" => ask(None, json!({"name": "general", "at": at})),
        "AskService.Ask" => ask(denied, json!({"text": format!("audit namespace {namespace}")})),
        "HistoryService.ListSnapshots" => ask(None, json!({})),
        "HistoryService.Diff" => ask(denied, json!({"namespaces": [namespace], "after": at})),
        "HistoryService.Trend" => ask(denied, json!({"by": "TREND_SUBJECT_NAMESPACE", "names": [namespace]})),
        "HistoryService.ListIncidents" | "HistoryService.ListFindings" | "HistoryService.WatchFindings" => {
            ask(denied, json!({"namespaces": [namespace]}))
        }
        "HistoryService.DeleteCluster" => (&["admin"][..], json!({"cluster": cluster}).to_string(), None),
        "IngestService.Ingest" => {
            let header = json!({"header": {"cluster": cluster, "takenAt": "2026-01-02T00:00:00Z"}});
            let stream = format!("{header} {} {}", json!({"chunk": {"text": STAGING}}), json!({"end": {}}));
            (&["ingest", "admin"][..], stream, None)
        }
        _ => panic!("say here who may call {method}, and give it a rule in src/api/access/rules.rs"),
    };
    Case { callers, request, elsewhere }
}

/// DeleteCluster is last, since it works.
fn methods(site: &Site) -> Vec<String> {
    let list = |arguments: &[&str]| run(&mut site.grpcurl(&[], arguments)).exits(0).stdout;
    let methods: String = list(&["list"]).lines().map(|service| list(&["list", service])).collect();
    let mut methods: Vec<String> = methods.lines().map(String::from).collect();
    methods.sort_by_key(|method| method.ends_with("DeleteCluster"));
    assert!(methods.len() >= 16, "{methods:?}");
    methods
}

/// axum cannot list a router's routes, so they are read from the source.
fn http_routes() -> BTreeSet<String> {
    fn read(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
            Err(_) => fs::read_to_string(path).unwrap_or_default(),
        }
    }
    let source = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let calls = [".route(", ".route_service(", ".nest(", ".nest_service("].into_iter();
    let path = |after: &str| {
        let argument = after.split(',').next().unwrap().trim().trim_start_matches("paths::");
        let constant = source.split_once(&format!("const {argument}: &str = ")).map(|(_, value)| value);
        let literal = constant.unwrap_or(argument).strip_prefix('"');
        literal.unwrap_or_else(|| panic!("cannot tell the path {argument}")).split('"').next().unwrap().to_owned()
    };
    calls.flat_map(|call| source.split(call).skip(1)).map(path).collect()
}

fn start_with_each_role() -> (Site, [(&'static str, String); 6]) {
    let (site, [ingest, read, limited]) =
        Site::start(["a --role ingest", "b --role read", "c --role read --cluster prod --namespace shop"]);
    let (forged, admin) = (format!("{}x", site.admin), site.admin.clone());
    let none = String::new();
    (
        site,
        [
            ("nobody", none),
            ("forged", forged),
            ("ingest", ingest),
            ("read", read),
            ("limited", limited),
            ("admin", admin),
        ],
    )
}

fn fill(site: &Site, cluster: &str) {
    site.ingest(cluster, "2h ago", STAGING);
    site.run(&site.admin, &format!("ingest examples/clusters/prod.yaml --cluster {cluster} --taken-at now --rebuilt"))
        .exits(0);
}

#[test]
fn every_rpc_is_refused_to_no_token_and_to_the_wrong_role() {
    let (site, tokens) = start_with_each_role();
    fill(&site, "prod");
    for method in methods(&site) {
        let Case { callers, request, .. } = case(&method, "prod", "shop", Value::Null);
        for (who, token) in &tokens {
            let reply = site.call(token, &method, &request);
            let expected = match *who {
                _ if callers.contains(who) => ("OK", Value::Null),
                "nobody" | "forged" => ("UNAUTHENTICATED", json!(16)),
                _ => ("PERMISSION_DENIED", json!(7)),
            };
            let code = reply.as_ref().err().map_or(Value::Null, |status| status["code"].clone());
            assert_eq!((outcome(&reply), code), expected, "{who} calls {method}: {reply:?}");
        }
    }
}

#[tokio::test]
async fn every_http_route_is_refused_likewise_and_an_unknown_one_to_everybody() {
    let (site, tokens) = start_with_each_role();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut routes = http_routes();
    assert!(routes.contains("/healthz"), "{routes:?}");
    let older_reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
    let others: [(&str, &[&str]); 5] = [
        (older_reflection, ANY_TOKEN),
        ("/uix", &[]),
        ("/healthz/", &[]),
        ("/healthz%2F..%2Fmetrics", &[]),
        ("/podberth.v1.AdvisorService/NotYetThere", &[]),
    ];
    for (path, callers) in HTTP_ROUTES.into_iter().chain(others) {
        routes.remove(path);
        for (who, token) in &tokens {
            let request = client.get(format!("{}{path}", site.server.url));
            let response = if token.is_empty() { request } else { request.bearer_auth(token) }.send().await.unwrap();
            let expected = match *who {
                _ if callers.contains(who) => None,
                "nobody" | "forged" => Some(401),
                _ => Some(403),
            };
            let refusal = Some(response.status().as_u16()).filter(|status| [401, 403].contains(status));
            assert_eq!(refusal, expected, "{who} gets {path}");
            assert_eq!(response.headers().contains_key("www-authenticate"), refusal == Some(401));
        }
    }
    assert!(routes.is_empty(), "say here who may get {routes:?}, and add a rule to src/api/access/rules.rs");
}

/// Without what moves with the clock, and the cursor, which counts the events of all clusters.
fn steady(mut reply: Reply) -> Reply {
    fn strip(value: &mut Value) {
        match value {
            Value::Array(all) => {
                all.retain(|line| line["label"] != "Data");
                all.iter_mut().for_each(strip);
            }
            Value::Object(fields) => {
                fields
                    .retain(|name, _| !["age", "since", "until", "points", "cursor", "reply"].contains(&name.as_str()));
                fields.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    reply.iter_mut().for_each(strip);
    reply
}

#[test]
fn every_rpc_answers_the_same_whether_or_not_a_hidden_cluster_exists() {
    let (site, [team, idle]) = Site::start(["team --role admin --cluster team-*", "idle --role admin --cluster none"]);
    fill(&site, "team-a");
    let methods = methods(&site);
    // The hidden cluster's snapshots will be the third and the fourth.
    let requests = [
        (&team, "prod", Value::Null),
        (&team, "prd", Value::Null),
        (&team, "", Value::Null),
        (&team, "", json!({"snapshotId": 4})),
        (&idle, "", Value::Null),
    ];
    let ask_all = || -> Vec<Reply> {
        let calls = methods.iter().flat_map(|method| requests.iter().map(move |request| (method, request)));
        let ask = |(method, (token, cluster, at)): (&String, &(&String, &str, Value))| {
            steady(site.call(token, method, &case(method, cluster, "shop", at.clone()).request))
        };
        calls.map(ask).collect()
    };
    let before = ask_all();
    fill(&site, "prod");
    let by_id = case("AdvisorService.Audit", "", "shop", json!({"snapshotId": 4})).request;
    assert_eq!(
        site.call(&site.admin, "podberth.v1.AdvisorService.Audit", &by_id).unwrap()["clusters"][0]["name"],
        "prod"
    );
    for (at, (before, after)) in before.iter().zip(ask_all()).enumerate() {
        let (method, (_, cluster, _)) = (&methods[at / requests.len()], &requests[at % requests.len()]);
        assert_eq!(*before, after, "{method} for {cluster:?}");
        if *cluster == "prod" && method.ends_with("Ask") {
            assert_eq!(after.unwrap()["outcome"], "ASK_OUTCOME_REFUSED");
        } else if *cluster == "prod" && case(method, cluster, "shop", Value::Null).request.contains("\"prod\"") {
            let expected = if method.ends_with("Ingest") { "PERMISSION_DENIED" } else { "CLUSTER_NOT_FOUND" };
            assert_eq!(outcome(&after), expected, "{method}");
        }
    }
    assert_eq!(site.run(&team, "clusters -o json").exits(0).json()["clusters"][0]["name"], "team-a");
    site.run(&team, "ingest examples/clusters/staging.yaml --cluster team-b").exits(0);
    site.run(&team, "history snapshots").exits(2).complains("the server has team-a and team-b\n");
}

#[test]
fn every_rpc_keeps_a_token_out_of_another_namespace() {
    let (site, [token]) = Site::start(["team --role read --namespace default"]);
    fill(&site, "prod");
    for method in methods(&site) {
        let Case { callers, request, elsewhere } = case(&method, "prod", "shop", Value::Null);
        let reply = site.call(&token, &method, &request);
        let expected = elsewhere.unwrap_or(if callers.contains(&"limited") { "OK" } else { "PERMISSION_DENIED" });
        assert_eq!(outcome(&reply), expected, "{method}");
        match reply {
            Ok(answer) => assert!(!answer.to_string().contains("shop"), "{method}: {answer}"),
            Err(status) => {
                let absent = site.call(&token, &method, &case(&method, "prod", "void", Value::Null).request);
                assert_eq!(status.to_string().replace("shop", "void"), absent.unwrap_err().to_string(), "{method}");
            }
        }
    }
}
