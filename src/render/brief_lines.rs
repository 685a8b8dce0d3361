//! The labelled lines of a short answer.

use super::{
    document::{Block, Document, Readable, Tone},
    growth,
    time::provenance,
};
use crate::{
    model::words::list,
    v1::{self, AskOutcome},
};

/// Of one label.
pub const MOST_LINES: usize = 3;
const LONGEST_LINE: usize = 600;
/// A document's labels are not escaped, so one that a server sent is shown only if it is among these.
#[rustfmt::skip]
const LABELS: [&str; 34] = [
    "Cause", "Why", "Fix", "Advice, not tried", "Owner", "Can run on", "Not on", "Elsewhere", "Also", "Finding", "Effect",
    "Stranded", "Budget", "Change", "Pods", "Cluster", "Not judged", "Data", "Problem", "Choice", "Try", "Missed", "Note",
    "Chain", "Side effect", "Read as", "Or ask", "Cost", "Ended by", "Group", "Labels", "Taints", "Free", "Tenants",
];

pub struct Brief(pub v1::AskResponse);

impl Brief {
    pub fn new(outcome: AskOutcome, headline: &str, title: String) -> Self {
        let headline = headline.to_uppercase();
        Self(v1::AskResponse { outcome: outcome.into(), headline, title, ..Default::default() })
    }

    /// Adds lines under one of [`LABELS`]. Empty ones are left out.
    pub fn add(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        self.add_up_to(MOST_LINES, label, texts);
    }

    pub fn add_up_to(&mut self, most: usize, label: &str, texts: impl IntoIterator<Item = String>) {
        let mut texts: Vec<String> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        if let more @ 1.. = texts.len().saturating_sub(most) {
            texts.truncate(most);
            texts.push(format!("and {more} more"));
        }
        for mut text in texts {
            if text.len() > LONGEST_LINE {
                text.truncate(text.floor_char_boundary(LONGEST_LINE));
                text.push('…');
            }
            self.0.lines.push(v1::AskLine { label: label.into(), text });
        }
    }

    pub fn add_fix(&mut self, fix: Option<&v1::Fix>) {
        let Some(fix) = fix else { return };
        self.add(if fix.tried { "Fix" } else { "Advice, not tried" }, [fix.summary.clone()]);
        self.add("Side effect", fix.consequences.iter().map(|it| format!("It {}.", it.message)));
        self.add("Cost", fix.cost.as_ref().map(growth::change_in_cost));
        self.add("Owner", fix.owners.first().map(|owner| owner.message.clone()));
    }

    /// Ends the answer with the clusters that it leaves out, and the age of its data.
    pub fn with_data(mut self, snapshot: Option<&v1::Snapshot>, skipped: &[v1::SkippedCluster]) -> v1::AskResponse {
        self.add("Not judged", [list(skipped.iter().map(|it| &it.cluster))]);
        self.add("Data", snapshot.map(provenance));
        self.0
    }
}

impl Readable for v1::AskResponse {
    fn document(&self) -> Document {
        let tone = match self.outcome() {
            AskOutcome::Good => Tone::Good,
            AskOutcome::BadNews => Tone::Bad,
            _ => Tone::Doubtful,
        };
        let fact = |lines: &[v1::AskLine]| {
            let label = LABELS.into_iter().find(|label| *label == lines[0].label).unwrap_or("Note");
            (label, lines.iter().map(|line| line.text.clone()).collect())
        };
        let heading = Block::heading(tone.on(&self.headline), self.title.clone());
        let facts = Block::Facts(self.lines.chunk_by(|a, b| a.label == b.label).map(fact).collect());
        let link = (!self.url.is_empty()).then(|| Block::Link { text: "Open in podberth", url: self.url.clone() });
        [heading, facts].into_iter().chain(link).collect()
    }
}
