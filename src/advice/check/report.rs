//! Fills a report in.

use crate::model::{
    CheckReport, CheckResult, CheckedObject, Finding, FindingCode, Message, ObjectRef, Outcome, Severity, Source,
    Verdict,
};

impl CheckReport {
    pub(super) fn add(
        &mut self,
        code: FindingCode,
        severity: Severity,
        subject: &ObjectRef,
        message: Message,
        source: &Source,
    ) -> &mut Finding {
        &mut self.findings.push_mut((Finding::new(code, severity, subject.clone(), message), source.clone())).0
    }

    pub(super) fn list(
        &mut self,
        subject: &ObjectRef,
        source: &Source,
        result: CheckResult,
        summary: impl Into<Message>,
    ) -> &mut CheckedObject {
        let (subject, source, summary) = (subject.clone(), source.clone(), summary.into());
        self.objects.push_mut(CheckedObject { subject, source, address: "".into(), result, summary })
    }

    /// For an object that has no verdict of its own, by the findings that were laid at its door.
    pub(super) fn result_of(&self, source: &Source, address: &str) -> CheckResult {
        let is_its_own = |(finding, at): &(Finding, Source)| {
            at == source && finding.field.starts_with(address) && finding.severity > Severity::Note
        };
        if self.findings.iter().any(is_its_own) { CheckResult::Worse } else { CheckResult::Fine }
    }
}

/// A workload that was in trouble before is worse off only with more pods left out.
pub fn is_worse(after: &Outcome, before: &Outcome) -> bool {
    let left_out = |it: &Outcome| it.replicas.wanted.saturating_sub(it.replicas.fit_min + it.replicas.on_new_nodes);
    let is_newly_refused = after.verdict == Verdict::Rejected && before.verdict != Verdict::Rejected;
    !after.verdict.is_good() && (before.verdict.is_good() || is_newly_refused || left_out(after) > left_out(before))
}
