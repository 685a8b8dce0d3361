//! A token that is limited to namespaces learns nothing of the others, in any field of any answer.

use podberth::v1::{self, history_service_client::HistoryServiceClient};
use serde_json::{Value, json};

use super::{
    Reply, Site,
    canaries::{self, SCENES},
    outcome, with_token,
};

/// The fields that hold the word, each as the names that lead to it.
fn fields_with(word: &str, path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Array(all) => all.iter().flat_map(|item| fields_with(word, path, item)).collect(),
        Value::Object(all) => {
            all.iter().flat_map(|(key, it)| fields_with(word, &format!("{path}.{key}"), it)).collect()
        }
        _ => Vec::from_iter(value.to_string().to_lowercase().contains(word).then(|| format!("{path}: {value}"))),
    }
}

struct Tenant {
    site: Site,
    token: String,
}

impl Tenant {
    /// Its second namespace does not exist, and is a slip away from the foreign one.
    fn start() -> Self {
        let (site, [token]) = Site::start(["shop --role read --namespace shop --namespace kanari-ns"]);
        site.ingest("prod", "2h ago", &canaries::cluster(false));
        site.ingest("prod", "1h ago", &canaries::cluster(true));
        Self { site, token }
    }

    /// The tenant's reply, to a request whose unlimited reply has a canary in each of these fields.
    #[track_caller]
    fn ask(&self, method: &str, request: Value, shown_in: &[&str]) -> Reply {
        let call = |token| self.site.call(token, &format!("podberth.v1.{method}"), &request.to_string());
        let (whole, limited) = (call(&self.site.admin), call(&self.token));
        let seen = |(Ok(value) | Err(value)): &Reply| fields_with("canary", "", value);
        for field in shown_in {
            let is_there = seen(&whole).iter().any(|it| it.split(": ").next().unwrap().contains(field));
            assert!(is_there, "{method} {request} has no canary in {field}: {}", json!(whole));
        }
        assert_eq!(seen(&limited), [""; 0], "{method} {request}");
        assert!(!json!(limited).to_string().contains("[withheld]"), "a wording is not known: {}", json!(limited));
        limited
    }
}

#[test]
fn each_kind_of_culprit_is_only_another_workload_and_the_verdict_stands() {
    let tenant = Tenant::start();
    for (scene, field) in SCENES {
        let explain = json!({"name": scene, "namespace": "shop", "allNodes": true});
        let answer = tenant.ask("AdvisorService.Explain", explain.clone(), &[field]).unwrap();
        let whole = tenant.site.call(&tenant.site.admin, "podberth.v1.AdvisorService.Explain", &explain.to_string());
        assert_eq!(answer["placements"][0]["verdict"], whole.unwrap()["placements"][0]["verdict"]);
        assert!(fields_with("another workload", "", &answer).len() > 1, "{answer}");

        let manifest = canaries::deployment("shop", scene, &canaries::own_spec(scene));
        tenant.ask("AdvisorService.Place", json!({"manifest": manifest}), &[field]).unwrap();
        tenant.ask("HistoryService.Why", json!({"name": scene, "namespace": "shop"}), &[]).unwrap();
    }
    let far = tenant.ask("AdvisorService.Explain", json!({"name": "far"}), &[]);
    assert_eq!(outcome(&far), "OK");

    let repel = tenant.ask("AdvisorService.Explain", json!({"name": "repel"}), &["fixes.steps.command", "summary"]);
    let summary = repel.unwrap()["placements"][0]["summary"].to_string();
    assert!(summary.contains("the anti-affinity of another workload repels this pod on the same node"), "{summary}");
    let shown = tenant.site.run(&tenant.token, "explain deploy/room").exits(1).stdout;
    assert!(shown.split_whitespace().collect::<Vec<_>>().join(" ").contains("(another workload takes 3)"), "{shown}");
}

#[test]
fn a_foreign_workload_is_never_found_suggested_or_a_rival() {
    let tenant = Tenant::start();
    for method in ["AdvisorService.Explain", "HistoryService.Why"] {
        assert_eq!(outcome(&tenant.ask(method, json!({"name": "port"}), &["metadata.choices"])), "OK");
        assert_eq!(outcome(&tenant.ask(method, json!({"name": "anary-room"}), &["similar"])), "WORKLOAD_NOT_FOUND");
        let near = tenant.ask(method, json!({"name": "rooms"}), &[]).unwrap_err();
        assert!(near["message"].as_str().unwrap().ends_with("did you mean Deployment shop/room?"), "{near}");
    }
    let explain =
        |token, request: &Value| tenant.site.call(token, "podberth.v1.AdvisorService.Explain", &request.to_string());
    let described =
        |lines: &str| json!({"pastedText": format!("Name: canary-shut-1-a\n{lines}Node: <none>\nStatus: Pending\n")});
    for request in [json!({"name": "canary-shut"}), described("Namespace: canary-ns\n")] {
        assert_eq!(explain(&tenant.site.admin, &request).unwrap()["placements"][0]["workload"]["name"], "canary-shut");
        assert_eq!(outcome(&explain(&tenant.token, &request)), "WORKLOAD_NOT_FOUND");
    }
    assert_eq!(explain(&tenant.token, &described("")).unwrap()["placements"][0]["cluster"], Value::Null);

    let place = |namespace| json!({"manifest": canaries::deployment(namespace, "new", &canaries::own_spec("avoid"))});
    tenant.ask("AdvisorService.Place", place("kanari-ns"), &["findings.message"]).unwrap();
    let both = json!({"manifest": place("shop")["manifest"], "additionalFiles": [place("bank")]});
    assert_eq!(outcome(&tenant.ask("AdvisorService.Place", both, &[])), "PERMISSION_DENIED");
}

#[tokio::test]
async fn answers_about_the_whole_cluster_and_its_past_name_nothing_foreign() {
    let tenant = Tenant::start();
    let has = |reply: Reply, words: &str| assert!(json!(reply).to_string().contains(words), "no {words} in {reply:?}");
    let findings = ["finding.subject", "finding.message"];
    has(
        tenant.ask("AdvisorService.Audit", json!({}), &["findings.subject", "findings.fixes", "gaps"]),
        "shop/room is stuck",
    );
    has(
        tenant.ask("AdvisorService.ListWorkloads", json!({}), &["workloads.workload", "summary"]),
        "another workload takes 3",
    );
    has(tenant.ask("HistoryService.ListFindings", json!({}), &findings), "another workload takes 3");
    has(
        tenant.ask("HistoryService.Diff", json!({}), &["changes.subject", "changes.after", "churn"]),
        "changed its selectors",
    );
    has(
        tenant.ask("HistoryService.Why", json!({"name": "room"}), &["proofs", "summary", "effect"]),
        "another workload was added",
    );
    tenant.ask("HistoryService.Trend", json!({"by": "TREND_SUBJECT_NAMESPACE"}), &["series.subject"]).unwrap();
    let slip = json!({"by": "TREND_SUBJECT_NAMESPACE", "names": ["kanari-ns"]});
    assert_eq!(outcome(&tenant.ask("HistoryService.Trend", slip, &["message"])), "INVALID_FIELD");

    // The foreign workloads sort first, and would fill a list of one.
    let changes = json!({"changes": [{"removeGroup": "room"}, {"removeGroup": "evict"}], "maxItems": 1});
    let impact = tenant.ask("AdvisorService.WhatIf", changes, &["workloads.workload", "budgets"]).unwrap();
    assert_eq!(impact["impacts"][0]["workloads"][0]["workload"]["name"], "tiny");
    let all = json!({"changes": SCENES.map(|(scene, _)| json!({"drainNode": scene}))});
    has(tenant.ask("AdvisorService.WhatIf", all, &["workloads.workload", "gaps"]), "It is in another namespace.");

    // Each watch reads from the first event up to that of a cluster which comes last.
    let last = canaries::deployment("shop", "last", &canaries::own_spec("port")) + &canaries::cluster(false);
    tenant.site.ingest("later", "1h ago", &last);
    for (token, sees) in [(&tenant.site.admin, true), (&tenant.token, false)] {
        let request = with_token(token, v1::WatchFindingsRequest { cursor: "MA".into(), ..Default::default() });
        let mut client = HistoryServiceClient::new(tenant.site.server.channel().await);
        let (mut stream, mut text) = (client.watch_findings(request).await.unwrap().into_inner(), String::new());
        while !text.contains("\"cluster\":\"later\"") {
            text += &json!(stream.message().await.unwrap().unwrap()).to_string();
        }
        assert_eq!((text.contains("canary"), text.contains("another workload")), (sees, !sees), "{text}");
    }
}

#[test]
fn the_daemons_of_a_node_to_come_and_the_findings_of_groups_are_veiled_too() {
    let (site, [token]) = Site::start(["team --role read --namespace default"]);
    site.run(&site.admin, "ingest examples/clusters/builds --cluster builds").exits(0);
    for line in
        ["place -f examples/manifests/build.yaml -n default --all-nodes", "audit", "what-if --remove-group capped"]
    {
        let [whole, limited] = [&site.admin, &token].map(|token| site.run(token, &format!("{line} -o json")).json());
        let seen = |answer| ["kube-system", "logging"].map(|word| fields_with(word, "", answer)).concat();
        assert_ne!(seen(&whole), [""; 0], "{line}");
        assert_eq!(seen(&limited), [""; 0], "{line}");
        assert_eq!(fields_with("[withheld]", "", &limited), [""; 0], "{line}");
    }
    assert!(site.run(&token, "audit").stdout.contains("asg-"));
}
