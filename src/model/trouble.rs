//! What one snapshot shows of incidents.

use super::{finding::Severity, finding_code::FindingCode, meta::ObjectRef, primitives::Str};

/// The cause where data is missing.
pub const UNKNOWN_CAUSE: &str = "unknown";

/// What can have incidents.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sufferer {
    pub subject: ObjectRef,
    /// A group has incidents of its own for each code.
    pub code: Option<FindingCode>,
}

impl Sufferer {
    /// `None` unless such a finding is an incident.
    pub fn of(code: FindingCode, severity: Severity, subject: &ObjectRef) -> Option<Self> {
        let is_stuck = code == FindingCode::WorkloadUnschedulable && severity > Severity::Note;
        let is_of_group = subject.namespace.is_empty() && severity == Severity::Error;
        (is_stuck || is_of_group).then(|| Self { subject: subject.clone(), code: is_of_group.then_some(code) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble {
    pub cause: Str,
    pub waiting: u32,
}
