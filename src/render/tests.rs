//! A response in, its text and Markdown out.

use serde_json::{Value, json};

use super::*;
use crate::v1;

fn text(response: &impl Readable, width: usize) -> String {
    anstream::adapter::strip_str(&render(response, Format::Text { width }).unwrap()).to_string()
}

fn parse<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn named(kind: &str, name: &str) -> Value {
    json!({"kind": kind, "namespace": "shop", "name": name})
}

fn snapshot() -> Value {
    json!({"id": "12",
           "kubernetes": {"takenAt": "2026-03-01T09:00:00Z", "age": "300s"},
           "aws": {"takenAt": "2026-03-01T06:00:00Z", "age": "11100s"}})
}

fn blocked() -> v1::PlaceResponse {
    parse(json!({
        "placements": [{
            "cluster": "prod", "workload": named("Deployment", "recommender"), "verdict": "VERDICT_BLOCKED",
            "summary": "3 of 5 replicas fit. The fourth comes closest in general, where it needs 7Gi of memory and \
                        no node has more than 1.3Gi free.",
            "snapshot": snapshot(), "source": {"file": "recommender.yaml", "line": 2},
            "replicas": {"wanted": 5, "fitMin": 3, "fitMax": 4},
            "fittingNodes": ["a", "b", "c", "d"], "fittingNodeCount": 4, "nodeCount": 8,
            "schedulerMessage": "0/8 nodes are available: 4 Insufficient memory, 4 node(s) had untolerated taint(s).",
            "groups": [
                {"kind": "NodeGroup", "name": "general", "verdict": "VERDICT_BLOCKED", "nodeCount": 4, "blockers": [
                    {"nodeCount": 4, "message": "memory: needs 7Gi, but 1363Mi of 14Gi is free (Deployment \
                                                 shop/search takes 6Gi, Deployment shop/checkout takes 1Gi)"},
                    {"nodeCount": 1, "message": "the node is cordoned"}]},
                {"kind": "AutoScalingGroup", "name": "eksctl-prod-nodegroup-batch-NodeGroup-1X9PZ4", "nodeCount": 4,
                 "verdict": "VERDICT_BLOCKED",
                 "blockers": [{"nodeCount": 4, "message": "the taint lane=batch:NoSchedule is not tolerated"}]}],
            "findings": [{"code": "unknown-field", "severity": "SEVERITY_WARNING",
                          "subject": named("Deployment", "recommender"), "message": "this field is ignored",
                          "field": "spec.template.spec.toleration", "suggestion": "tolerations"}],
            "gaps": [{"reason": "GAP_REASON_DENIED", "message": "ResourceQuotas could not be listed"}]}],
        "skippedClusters": [{"cluster": "staging", "message": "snapshot 3 does not read back whole"}],
        "assumptions": ["The snapshot has no LimitRange, so there is taken to be none."]
    }))
}

#[test]
fn a_blocked_workload() {
    insta::assert_snapshot!("blocked_text", text(&blocked(), 100));
    insta::assert_snapshot!("blocked_markdown", render(&blocked(), Format::Markdown).unwrap());
}

#[test]
fn text_keeps_to_its_width() {
    for width in [60, 80, 100, 140] {
        let text = text(&blocked(), width);
        assert!(text.lines().all(|line| line.len() <= width && !line.ends_with(' ')), "at {width}:\n{text}");
    }
}

#[test]
fn workloads_that_fit() {
    let response: v1::ExplainResponse = parse(json!({"placements": [
        {"cluster": "prod", "workload": named("StatefulSet", "db"), "verdict": "VERDICT_FITS_AFTER_PREEMPTION",
         "restartVerdict": "VERDICT_BLOCKED", "summary": "It fits once 1 pod is evicted.", "nodeCount": 1,
         "replicas": {"wanted": 3, "running": 2, "fitMin": 3, "fitMax": 3, "preempting": 1},
         "victims": [{"pod": named("Pod", "crawl-x"), "workload": named("Job", "crawl"), "node": "a",
                      "priority": -10, "breaksBudget": true}],
         "groups": [{"name": "general", "verdict": "VERDICT_FITS_AFTER_PREEMPTION", "nodeCount": 1,
                     "blockers": [{"nodeCount": 1, "message": "host port 5432 is held by Job shop/crawl"}]}],
         "nodes": [{"name": "a", "group": {"name": "general"},
                    "blockers": [{"message": "host port 5432 is held by Job shop/crawl"}]}]},
        {"cluster": "prod", "workload": named("DaemonSet", "logs"), "verdict": "VERDICT_FITS", "nodeCount": 3,
         "restartVerdict": "VERDICT_FITS", "summary": "All its pods run.", "replicas": {"wanted": 2, "running": 2},
         "daemonCoverage": {"coveredNodes": ["a", "b"], "coveredNodeCount": 2,
                            "skippedNodes": ["c"], "skippedNodeCount": 1}},
        {"cluster": "prod", "workload": named("Pod", "web"), "verdict": "VERDICT_FITS", "summary": "It fits.",
         "replicas": {"wanted": 1, "fitMin": 1, "fitMax": 1},
         "fittingNodes": ["a", "b", "c", "d"], "fittingNodeCount": 6, "nodeCount": 8,
         "groups": [{"name": "general", "verdict": "VERDICT_FITS", "nodeCount": 8, "fittingNodeCount": 6,
                     "blockers": [{"nodeCount": 2, "message": "the node is cordoned"}]}]}]}));
    insta::assert_snapshot!(text(&response, 100));
}

#[test]
fn an_ingest_and_the_list_of_clusters() {
    let kinds = json!([{"kind": "Node", "state": "COVERAGE_STATE_COLLECTED", "objectCount": 7},
                       {"kind": "ResourceQuota", "state": "COVERAGE_STATE_DENIED", "detail": "list resourcequotas"}]);
    let receipt: v1::IngestResponse = parse(
        json!({"cluster": "prod", "snapshot": snapshot(), "kinds": kinds, "late": true, "changedObjectCount": 2}),
    );
    let list: v1::ListClustersResponse =
        parse(json!({"clusters": [{"name": "prod", "snapshot": snapshot(), "kinds": kinds}]}));
    insta::assert_snapshot!(text(&receipt, 100) + "\n" + &text(&list, 100));
}

/// The blocked answer, with every piece of free text replaced.
fn saying(words: &str) -> v1::PlaceResponse {
    fn replace(value: &mut Value, words: &str) {
        match value {
            Value::String(text) if !text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains('_') => {
                *text = words.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, words)),
            Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, words)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(blocked()).unwrap();
    replace(&mut value, words);
    let mut response: v1::PlaceResponse = parse(value);
    response.placements[0].summary = words.into();
    response
}

#[test]
fn control_characters_are_shown_and_not_obeyed() {
    let response = saying("a\u{1b}]0;title\u{7}\r\nFITS\u{9b}2J\u{202e}b");
    for format in [Format::Text { width: 100 }, Format::Markdown, Format::Json, Format::Yaml] {
        let output = render(&response, format).unwrap();
        for active in ["\u{1b}]", "\u{7}", "\r", "\nFITS", "\u{9b}", "\u{202e}"] {
            assert!(!output.contains(active), "{format:?} lets {active:?} through");
        }
    }
    let (json, yaml) = (render(&response, Format::Json).unwrap(), render(&response, Format::Yaml).unwrap());
    assert_eq!(serde_json::from_str::<v1::PlaceResponse>(&json).unwrap(), response);
    assert_eq!(parse::<v1::PlaceResponse>(serde_saphyr::from_str(&yaml).unwrap()), response);
}

#[test]
fn yaml_strings_stay_strings() {
    for words in ["true", "no", "1e3", "0o7", "null", "", " a: b #", "\u{202e}b", "a\nb\n"] {
        let yaml = render(&saying(words), Format::Yaml).unwrap();
        assert_eq!(parse::<v1::PlaceResponse>(serde_saphyr::from_str(&yaml).unwrap()), saying(words), "{words:?}");
        assert!(!yaml.contains('\u{202e}'));
    }
}

#[test]
fn markdown_in_names_is_text() {
    let markdown = render(&saying("1. <img src=x> [a](http://b) | `c` @team"), Format::Markdown).unwrap();
    let escaped = r"1\. \<img src=x\> \[a\](http\://b) \| \`c\` @&#8203;team";
    assert!(markdown.contains(&format!("\n{escaped}\n")), "{markdown}");
    assert!([" <img", " [a]", " `c`", "@team"].iter().all(|markup| !markdown.contains(markup)), "{markdown}");
}

#[test]
fn the_short_form_keeps_to_25_lines_however_much_there_is_to_say() {
    let mut response = saying(&"a few words of some length ".repeat(200));
    let placement = &mut response.placements[0];
    let step = v1::Step { description: "Do it".into(), command: "one &&\n".repeat(30) };
    let fix = v1::Fix { summary: placement.summary.clone(), tried: true, steps: vec![step], ..Default::default() };
    (placement.fixes, placement.findings) = (vec![fix; 3], vec![placement.findings[0].clone(); 9]);
    (placement.cluster, placement.workload, placement.source) = ("prod".into(), parse(named("Job", "a")), None);
    for width in [60, 80, 100, 140] {
        let text = anstream::adapter::strip_str(&render_short(&response, Format::Text { width }).unwrap()).to_string();
        assert!(text.lines().count() <= 25 && text.lines().take(12).any(|line| line.starts_with("  fix:")), "{text}");
        assert!(!text.contains("one &&") && text.contains("commands"), "half a command is worse than none:\n{text}");
    }
}
