//! Place and Explain in one screen for each workload: the verdict, its cause and the best fix, and then what there is
//! room for. The last line says what was left out.

use super::{
    document::{Block, Document},
    facts::{Fact, cause, facts, heading},
    fix,
    outcome::{by_workload, is_good},
    parts::{finding, gap, verdict},
    text,
    time::provenance,
};
use crate::{
    model::words::{count, join, list},
    v1::{self, Severity},
};

const MOST_LINES: usize = 25;
/// With a heading of two lines and a blank one, these end by the twelfth.
const LINES_OF_CAUSE: usize = 5;
const LINES_OF_FIX: usize = 4;
const LINES_OF_FINDING: usize = 5;

/// Something that is shown if there is room.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Detail(usize),
    Snippets,
    Steps,
    OtherFix(usize),
    Fact(usize),
    Finding(usize),
    Gap(usize),
}

struct Lead<'a> {
    placement: &'a v1::Placement,
    /// The verdict's best fix, or else that of the worst finding.
    best: Option<&'a v1::Fix>,
    /// That finding.
    mended: Option<&'a v1::Finding>,
    facts: Vec<Fact>,
    assumptions: usize,
    width: usize,
}

/// `choose` picks the cluster that is shown, among a workload's placements.
pub fn answer(
    placements: &[v1::Placement],
    choose: impl Fn(&[v1::Placement]) -> usize,
    assumptions: &[String],
    skipped: &[v1::SkippedCluster],
    width: usize,
) -> Document {
    let of_workload = |choices: &[v1::Placement]| {
        let placement = &choices[choose(choices)];
        let others = choices.iter().filter(|it| it.cluster != placement.cluster);
        let elsewhere = list(others.map(|it| format!("{} in {}", verdict(it.verdict()).text, it.cluster)));
        let own = [("Elsewhere", elsewhere), ("Not judged", list(skipped.iter().map(|it| &it.cluster)))];
        let own = own.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| (label, vec![text]));
        let facts = own.chain(facts(placement)).chain(groups(placement)).collect();
        let mendable = placement.findings.iter().filter(|it| it.severity() != Severity::Note && !it.fixes.is_empty());
        let mended = mendable.rev().max_by_key(|it| it.severity).filter(|_| placement.fixes.is_empty());
        let best = mended.map_or(&placement.fixes, |it| &it.fixes).first();
        Lead { placement, best, mended, facts, assumptions: assumptions.len(), width }.fitted()
    };
    let mut document: Document = by_workload(placements).flat_map(of_workload).collect();
    document.extend(skipped.iter().filter(|_| placements.is_empty()).flat_map(super::parts::skipped));
    document
}

/// As many of the first blocks as fit.
pub fn start_of(mut document: Document, width: usize) -> Document {
    if lines(&document, width) > MOST_LINES {
        document.push(Block::Footnote("--wide shows the rest.".into()));
    }
    while lines(&document, width) > MOST_LINES && document.len() > 3 {
        document.remove(document.len() - 2);
    }
    document
}

fn lines(document: &Document, width: usize) -> usize {
    text::write(document, width).lines().count()
}

/// For a workload that fits somewhere.
fn groups(placement: &v1::Placement) -> Option<Fact> {
    let named = placement.groups.iter().filter(|it| it.kind != "Ungrouped" && !it.name.is_empty());
    let (open, closed): (Vec<_>, Vec<_>) = named.partition(|it| is_good(it.verdict()));
    let names = |groups: &[&v1::Group]| list(groups.iter().map(|it| &it.name));
    let rest = if closed.is_empty() { String::new() } else { format!("; not {}", names(&closed)) };
    (is_good(placement.verdict()) && !open.is_empty()).then(|| ("Groups", vec![format!("{}{rest}", names(&open))]))
}

impl Lead<'_> {
    fn fitted(&self) -> Document {
        let mut chosen = Vec::new();
        for extra in self.by_worth() {
            chosen.push(extra);
            if lines(&self.document(&chosen), self.width) > MOST_LINES {
                chosen.pop();
            }
        }
        self.document(&chosen)
    }

    fn by_worth(&self) -> Vec<Extra> {
        let (placement, best) = (self.placement, self.best);
        let is_urgent = |fact: &Fact| ["Elsewhere", "Not judged", "Chain", "On restart", "Evicts"].contains(&fact.0);
        let facts = |urgent: bool| {
            (0..self.facts.len()).filter(move |at| is_urgent(&self.facts[*at]) == urgent).map(Extra::Fact)
        };
        // An error repeats the cause of a verdict that is bad, and is the cause of the exit status where that is good.
        let is_news = |it: &v1::Finding| {
            Some(it) != self.mended && (it.severity() != Severity::Error || placement.fixes.is_empty())
        };
        let findings = |severity: Severity| {
            let all = placement.findings.iter().enumerate();
            all.filter(move |(_, it)| it.severity() == severity && is_news(it)).map(|(at, _)| Extra::Finding(at))
        };
        // Commands that begin with a step by hand need the patch that it speaks of.
        let needs_snippets = best.is_some_and(|it| {
            it.steps.iter().any(|step| step.command.is_empty() || step.command.starts_with("kubectl edit"))
        });
        // The summary has the first gap that decides.
        let gaps = placement.gaps.iter().enumerate().filter(|(_, gap)| !placement.summary.contains(&gap.message));
        (0..best.map_or(0, |it| fix::details(it).len()))
            .map(Extra::Detail)
            .chain(findings(Severity::Error))
            .chain(facts(true))
            .chain(needs_snippets.then_some(Extra::Snippets))
            .chain([Extra::Steps])
            .chain(findings(Severity::Warning))
            .chain((1..placement.fixes.len()).map(Extra::OtherFix))
            .chain(facts(false))
            .chain(gaps.map(|(at, _)| Extra::Gap(at)))
            .chain(findings(Severity::Note))
            .collect()
    }

    fn document(&self, chosen: &[Extra]) -> Document {
        let (placement, has) = (self.placement, |extra| chosen.contains(&extra));
        let mut blocks =
            vec![heading(placement), self.clipped(Block::Paragraph(cause(placement).clone()), LINES_OF_CAUSE)];
        let of_finding = |it| self.clipped(finding(it, &placement.workload), LINES_OF_FINDING);
        blocks.extend(self.mended.map(of_finding));
        if let Some(best) = self.best {
            let mut remark = self.clipped(fix::remark(best, 0), LINES_OF_FIX);
            if let Block::Remark { details, .. } = &mut remark {
                details.extend(
                    fix::details(best)
                        .into_iter()
                        .enumerate()
                        .filter(|(at, _)| has(Extra::Detail(*at)))
                        .map(|(_, it)| it),
                );
            }
            let snippets = fix::snippets(best, false).filter(|_| has(Extra::Snippets));
            let listings: Vec<_> = snippets.chain(fix::steps(best).filter(|_| has(Extra::Steps))).collect();
            blocks.extend([remark].into_iter().chain((!listings.is_empty()).then_some(Block::Listings(listings))));
        }
        let others = placement.fixes.iter().enumerate().filter(|(at, _)| has(Extra::OtherFix(*at)));
        blocks.extend(others.map(|(at, it)| fix::remark(it, at)));
        blocks.extend(Block::facts(
            self.facts.iter().enumerate().filter(|(at, _)| has(Extra::Fact(*at))).map(|(_, it)| it.clone()),
        ));
        blocks.extend(
            placement
                .findings
                .iter()
                .enumerate()
                .filter(|(at, _)| has(Extra::Finding(*at)))
                .map(|(_, it)| of_finding(it)),
        );
        blocks.extend(placement.gaps.iter().enumerate().filter(|(at, _)| has(Extra::Gap(*at))).map(|(_, it)| gap(it)));
        let closing = placement.snapshot.iter().map(provenance).chain(self.left_out(chosen));
        blocks.extend(Some(join(closing, " ")).filter(|it| !it.is_empty()).map(Block::Footnote));
        blocks
    }

    fn left_out(&self, chosen: &[Extra]) -> Option<String> {
        let placement = self.placement;
        let hidden =
            |number: usize, extra: fn(usize) -> Extra| (0..number).filter(|at| !chosen.contains(&extra(*at))).count();
        let has_commands = self.best.is_some_and(|it| !it.steps.is_empty()) && !chosen.contains(&Extra::Steps);
        let numbers = [
            (hidden(placement.fixes.len(), Extra::OtherFix).saturating_sub(1), "alternative"),
            (placement.groups.len(), "group"),
            (hidden(placement.findings.len(), Extra::Finding) - usize::from(self.mended.is_some()), "finding"),
            (self.assumptions, "assumption"),
        ];
        let counted = numbers.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
        let all: Vec<String> = has_commands.then(|| "the commands".into()).into_iter().chain(counted).collect();
        (!all.is_empty()).then(|| format!("--wide adds {}.", join(all, ", ")))
    }

    /// The block, less as many of its last words as it takes.
    fn clipped(&self, block: Block, most_lines: usize) -> Block {
        // Under a heading, as it will be, for its indentation.
        let mut trial = vec![Block::heading("-".into(), String::new()), block];
        while lines(&trial, self.width) > most_lines + 1 {
            let (Block::Paragraph(text) | Block::Remark { message: text, .. }) = &mut trial[1] else { break };
            let words = text.trim_end_matches(" …");
            let kept = &words[..words.floor_char_boundary(most_lines * self.width)];
            let Some((start, _)) = kept.rsplit_once(' ') else { break };
            *text = format!("{start} …");
        }
        trial.swap_remove(1)
    }
}
