//! SARIF 2.1.0, from which a code host marks a manifest's lines in a pull request.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    outcome::{by_workload, decisive_gap, is_clean, is_good},
    parts::{object, verdict},
    safe::printable,
};
use crate::v1::{self, Severity};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A workload needs only one cluster that takes it, so only its best is told of.
pub(super) fn of_placements(response: &v1::PlaceResponse) -> Value {
    let mut results = Vec::new();
    for choices in by_workload(&response.placements) {
        let best = choices.iter().find(|it| is_clean(it)).unwrap_or(&choices[0]);
        if !is_good(best.verdict()) {
            let word = verdict(best.verdict()).text;
            let message = format!("{} is {word} in {}. {}", object(&best.workload), best.cluster, best.summary);
            results.push(result(
                &format!("verdict-{word}"),
                Severity::Error,
                &message,
                &best.fixes,
                &best.workload,
                &best.source,
            ));
        }
        results.extend(best.findings.iter().map(|it| finding(it, &best.source)));
    }
    log(results, skipped(&response.skipped_clusters).collect())
}

pub(super) fn of_audit(response: &v1::AuditResponse) -> Value {
    let unchecked =
        |it: &v1::AuditedCluster| Some(format!("{} could not be checked: {}", it.name, decisive_gap(it)?.message));
    let faults = skipped(&response.skipped_clusters).chain(response.clusters.iter().filter_map(unchecked));
    log(response.findings.iter().map(|it| finding(it, &it.source)).collect(), faults.collect())
}

pub(super) fn of_check(response: &v1::CheckResponse) -> Value {
    let named =
        |it: &v1::Finding| v1::Finding { message: format!("{}: {}", object(&it.subject), it.message), ..it.clone() };
    let faults = response
        .gaps
        .iter()
        .filter(|it| it.decisive)
        .map(|it| format!("The change could not be checked in full: {}", it.message));
    log(response.findings.iter().map(|it| finding(&named(it), &it.source)).collect(), faults.collect())
}

fn skipped(clusters: &[v1::SkippedCluster]) -> impl Iterator<Item = String> {
    clusters.iter().map(|it| format!("{} was not judged: {}", it.cluster, it.message))
}

fn finding(it: &v1::Finding, source: &Option<v1::Source>) -> Value {
    let mut result =
        result(&it.code, it.severity(), &format!("In {}: {}", it.cluster, it.message), &it.fixes, &it.subject, source);
    result["partialFingerprints"] = json!({"podberth/v1": it.id});
    result
}

fn result(
    rule: &str,
    severity: Severity,
    message: &str,
    fixes: &[v1::Fix],
    subject: &Option<v1::ObjectRef>,
    source: &Option<v1::Source>,
) -> Value {
    let level = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note | Severity::Unspecified => "note",
    };
    let fix =
        fixes.first().map(|it| format!(" {}: {}", if it.tried { "Fix" } else { "Advice, not tried" }, it.summary));
    // Square brackets would make a link, and curly ones a placeholder.
    let text = printable(&format!("{message}{}", fix.unwrap_or_default()));
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": object(subject), "kind": "resource"}]});
    if let Some(v1::Source { file, line }) = source {
        let path = utf8_percent_encode(file.trim_start_matches("./"), IN_PATH);
        let uri = format!("{}{path}", if file.starts_with('/') { "file://" } else { "" });
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line.max(&1)}});
    }
    json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [location]})
}

/// With any of `faults`, the run counts as failed.
fn log(results: Vec<Value>, faults: Vec<String>) -> Value {
    let codes: BTreeSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<Value> =
        codes.iter().map(|code| json!({"id": code, "shortDescription": {"text": code.replace('-', " ")}})).collect();
    let notes: Vec<Value> = faults.iter().map(|text| json!({"level": "error", "message": {"text": text}})).collect();
    let invocation = json!({"executionSuccessful": faults.is_empty(), "toolExecutionNotifications": notes});
    let driver = json!({"name": "podberth", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    })
}
