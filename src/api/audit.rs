//! The Audit question.

use jiff::Timestamp;

use super::{ApiError, Limits, convert, question::Question};
use crate::{
    advice::audit::{self, CODES, Scope},
    engine::Cluster,
    model::{self, Severity, words},
    v1,
};

#[derive(Clone)]
pub struct Audit(Scope);

impl Question for Audit {
    type Request = v1::AuditRequest;
    type Response = v1::AuditResponse;

    fn parse(request: v1::AuditRequest, _: &Limits) -> Result<Self, ApiError> {
        scope(request.codes, request.min_severity, request.namespaces).map(Self)
    }

    fn assumptions<'a>(response: &'a mut Self::Response, cluster: &str) -> Option<&'a mut Vec<String>> {
        response.clusters.iter_mut().find(|it| it.name == cluster).map(|it| &mut it.assumptions)
    }

    fn answer(
        self,
        clusters: &[&Cluster],
        skipped_clusters: Vec<v1::SkippedCluster>,
        now: Timestamp,
    ) -> Result<v1::AuditResponse, ApiError> {
        let mut response = v1::AuditResponse { skipped_clusters, ..Default::default() };
        for cluster in clusters {
            let model::Audit { snapshot, findings, ignored, gaps, assumptions } = audit::audit(cluster, &self.0);
            response.findings.extend(findings.into_iter().map(|finding| convert::finding(finding, &snapshot.cluster)));
            response.clusters.push(v1::AuditedCluster {
                name: snapshot.cluster.to_string(),
                snapshot: Some(convert::snapshot(&snapshot, now)),
                ignored_count: convert::count(ignored),
                gaps: gaps.into_iter().map(convert::gap).collect(),
                assumptions,
            });
        }
        Ok(response)
    }
}

pub(super) fn scope(codes: Vec<String>, min_severity: i32, namespaces: Vec<String>) -> Result<Scope, ApiError> {
    // A misspelt code would otherwise pass for a clean audit.
    if let Some(code) = codes.iter().find(|code| !CODES.contains(&code.as_str())) {
        let hint =
            words::similar(code, CODES).first().map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(ApiError::field("codes", format!("{code:?} is not the code of an audit finding{hint}")));
    }
    let least_severity = match v1::Severity::try_from(min_severity) {
        Ok(v1::Severity::Unspecified | v1::Severity::Note) => None,
        Ok(v1::Severity::Warning) => Some(Severity::Warning),
        Ok(v1::Severity::Error) => Some(Severity::Error),
        Err(_) => return Err(ApiError::field("min_severity", "is not a severity")),
    };
    Ok(Scope { codes, least_severity, namespaces })
}
