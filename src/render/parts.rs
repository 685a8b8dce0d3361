//! The words and blocks that several kinds of answer share.

use super::document::{Block, Cell, Tone};
use crate::v1::{self, Severity, Verdict};

pub fn verdict(verdict: Verdict) -> Cell {
    match verdict {
        Verdict::Fits => Tone::Good.on("fits"),
        Verdict::FitsAfterPreemption => Tone::Doubtful.on("fits after preemption"),
        Verdict::FitsAfterScaleUp => Tone::Good.on("fits after scale-up"),
        Verdict::Blocked => Tone::Bad.on("blocked"),
        Verdict::Rejected => Tone::Bad.on("rejected"),
        Verdict::Unknown | Verdict::Unspecified => Tone::Doubtful.on("unknown"),
    }
}

pub fn object(object: &Option<v1::ObjectRef>) -> String {
    let Some(v1::ObjectRef { kind, namespace, name }) = object else { return String::new() };
    format!("{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" }).trim_start().into()
}

/// Beside a group's name, where "fits" goes without saying.
pub fn short_verdict(full: Verdict) -> Cell {
    let Cell { text, tone } = verdict(full);
    tone.on(match full {
        Verdict::FitsAfterPreemption => "after preemption",
        Verdict::FitsAfterScaleUp => "after scale-up",
        _ => &text,
    })
}

/// `about` is what the reader already knows to be the subject.
pub fn finding(finding: &v1::Finding, about: &Option<v1::ObjectRef>) -> Block {
    let (tone, severity) = match finding.severity() {
        Severity::Error => (Tone::Bad, "error"),
        Severity::Warning => (Tone::Doubtful, "warning"),
        Severity::Note | Severity::Unspecified => (Tone::Plain, "note"),
    };
    let subject = if finding.subject == *about { String::new() } else { object(&finding.subject) };
    let mut details =
        vec![("in", subject), ("at", finding.field.clone()), ("did you mean", finding.suggestion.clone())];
    details.retain(|(_, detail)| !detail.is_empty());
    Block::Remark { badge: tone.on(format!("{severity}[{}]", finding.code)), message: finding.message.clone(), details }
}

pub fn gap(gap: &v1::Gap) -> Block {
    let badge = if gap.decisive { Tone::Doubtful.on("not known, and decisive") } else { "not known".into() };
    Block::Remark { badge, message: gap.message.clone(), details: Vec::new() }
}

pub fn skipped(v1::SkippedCluster { cluster, message, .. }: &v1::SkippedCluster) -> [Block; 2] {
    let title = format!("cluster {cluster}");
    [Block::heading(Tone::Doubtful.on("NOT JUDGED"), title), Block::Paragraph(message.clone())]
}

pub fn assumptions(assumed: &[String]) -> Option<Block> {
    (!assumed.is_empty()).then(|| Block::List { title: "Assumptions", items: assumed.to_vec() })
}

pub(super) fn next_page(token: &str) -> Option<Block> {
    (!token.is_empty()).then(|| Block::Footnote(format!("There are more: add --page-token {token}")))
}
