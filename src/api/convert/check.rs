//! The report of a check.

use jiff::Timestamp;

use super::{
    basic::{object, same_names, sentences},
    placement::{finding, gaps},
    snapshot::snapshot,
};
use crate::{
    model::{CheckReport, CheckResult, CheckedObject, Finding, Source},
    service::Audience,
    v1,
};

pub fn check_report(report: CheckReport, now: Timestamp, to: &Audience) -> v1::CheckResponse {
    let cluster = report.snapshot.cluster.to_string();
    let located = |(found, at): (Finding, Source)| {
        // Harm to another namespace must still fail the check.
        let found = if to.hides(&found.subject) {
            let told = Finding::new(
                found.code,
                found.severity,
                to.object(found.subject),
                "The change harms a workload in another namespace.",
            );
            Finding { field: found.field, ..told }
        } else {
            found
        };
        Some(v1::Finding { source: source(at), ..finding(found, &cluster, to)? })
    };
    let checked = |CheckedObject { subject, source: at, address, result, summary }| v1::CheckedObject {
        subject: object(subject, to),
        source: source(at),
        address: address.into(),
        result: same_names!(result, CheckResult: Worse, NotJudged, AsBefore, Fine),
        summary: to.text(summary),
    };
    v1::CheckResponse {
        diff: String::new(),
        snapshot: Some(snapshot(&report.snapshot, now)),
        findings: report.findings.into_iter().filter_map(located).collect(),
        objects: report.objects.into_iter().map(checked).collect(),
        gaps: gaps(report.gaps, to),
        assumptions: sentences(report.assumptions, to),
        cluster,
    }
}

fn source(Source { file, line }: Source) -> Option<v1::Source> {
    Some(v1::Source { file: file.into(), line })
}
