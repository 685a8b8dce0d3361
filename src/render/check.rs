//! A check for people: whether anything gets worse, each such thing with its fix, and then what was judged.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    fix,
    parts::{assumptions, finding, gap, object},
    sarif,
    time::provenance,
};
use crate::{
    model::words::{count, join, list},
    v1::{self, CheckResult, Severity},
};

/// Of a short answer, such as a comment on a pull request.
const MOST_FINDINGS: usize = 10;
const MOST_ROWS: usize = 10;

impl Readable for v1::CheckResponse {
    fn document(&self) -> Document {
        let mut document = opening(self);
        for found in &self.findings {
            document.push(located(found));
            document.extend(fix::fixes(&found.fixes, false));
        }
        document.extend(table(self.objects.iter()));
        document.extend(self.gaps.iter().map(gap));
        document.extend(self.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
        document.extend(assumptions(&self.assumptions));
        document
    }

    fn short(&self, _width: usize) -> Document {
        let mut document = opening(self);
        for found in self.findings.iter().take(MOST_FINDINGS) {
            document.push(located(found));
            document.extend(found.fixes.iter().take(2).enumerate().map(|(rank, it)| fix::remark(it, rank)));
        }
        let is_told =
            |it: &&v1::CheckedObject| self.findings.iter().take(MOST_FINDINGS).any(|found| found.subject == it.subject);
        let rest: Vec<_> = self.objects.iter().filter(|it| !is_told(it)).collect();
        document.extend(table(rest.iter().copied().take(MOST_ROWS)));
        let left_out = [
            (self.findings.len().saturating_sub(MOST_FINDINGS), "more finding"),
            (rest.len().saturating_sub(MOST_ROWS), "more object"),
            (self.gaps.len(), "gap"),
            (self.assumptions.len(), "assumption"),
        ];
        let patches = self
            .findings
            .iter()
            .flat_map(|it| &it.fixes)
            .any(|it| !it.snippets.is_empty())
            .then(|| "the patches".into());
        let more =
            list(patches.into_iter().chain(left_out.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun))));
        let more = (!more.is_empty()).then(|| format!("--wide adds {more}."));
        document.push(Block::Footnote(join(self.snapshot.iter().map(provenance).chain(more), " ")));
        document
    }

    fn sarif(&self) -> Option<serde_json::Value> {
        Some(sarif::of_check(self))
    }
}

fn opening(response: &v1::CheckResponse) -> Document {
    let number = |severity| response.findings.iter().filter(|it| it.severity() == severity).count();
    let is_harm = |it: &v1::Finding| it.severity() == Severity::Error && it.code != "change-not-judged";
    let decisive = response.gaps.iter().find(|it| it.decisive);
    let badge = match (number(Severity::Error), number(Severity::Warning)) {
        _ if response.findings.iter().any(is_harm) => Tone::Bad.on("HARMFUL"),
        (errors, _) if errors > 0 || decisive.is_some() => Tone::Doubtful.on("UNKNOWN"),
        (_, 1..) => Tone::Doubtful.on("RISKY"),
        _ => Tone::Good.on("HARMLESS"),
    };
    let counts =
        [(Severity::Error, "error"), (Severity::Warning, "warning")].map(|(severity, noun)| (number(severity), noun));
    let aside = join(counts.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)), ", ");
    let lead = match decisive {
        Some(gap) => Some(format!("The change could not be checked in full, because {}.", gap.message)),
        None if response.objects.is_empty() => Some("Nothing in it bears on where pods run.".into()),
        None => response.findings.is_empty().then(|| "Nothing gets worse.".into()),
    };
    let heading = Block::Heading { badge, title: format!("the change to {}", response.cluster), aside };
    [heading].into_iter().chain(lead.map(Block::Paragraph)).collect()
}

fn place(source: &Option<v1::Source>) -> String {
    source.as_ref().map(|it| format!("{}:{}", it.file, it.line)).unwrap_or_default()
}

fn located(found: &v1::Finding) -> Block {
    let mut block = finding(found, &found.subject);
    if let Block::Remark { message, details, .. } = &mut block {
        *message = format!("{}: {message}", object(&found.subject));
        details.insert(0, ("in", place(&found.source)));
    }
    block
}

fn table<'a>(objects: impl Iterator<Item = &'a v1::CheckedObject>) -> Option<Block> {
    let row = |it: &v1::CheckedObject| -> Vec<Cell> {
        let result = match it.result() {
            CheckResult::Fine => Tone::Good.on("fine"),
            CheckResult::AsBefore => Tone::Doubtful.on("as before"),
            CheckResult::NotJudged | CheckResult::Unspecified => Tone::Doubtful.on("not judged"),
            CheckResult::Worse => Tone::Bad.on("worse"),
        };
        let name = if it.address.contains("aws_") { it.address.clone() } else { object(&it.subject) };
        vec![name.into(), result, it.summary.as_str().into()]
    };
    let rows: Vec<_> = objects.map(row).collect();
    (!rows.is_empty()).then(|| Block::Table { header: vec!["Object", "Result", "Why"], rows })
}
