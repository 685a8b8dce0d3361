//! Place and Explain in full: the verdict, its cause and the fixes, then the evidence, then how far to trust it.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    facts::{cause, facts, heading},
    fix::fixes,
    growth, lead,
    outcome::is_clean,
    parts::{assumptions, finding, gap, short_verdict, skipped},
    pasted, sarif,
    time::provenance,
};
use crate::v1::{self, Verdict};

/// In the column of nodes, for a line about one that does not exist yet.
const NEW: &str = "new";

impl Readable for v1::PlaceResponse {
    fn document(&self) -> Document {
        answer(&self.placements, &self.assumptions, &self.skipped_clusters)
    }

    fn short(&self, width: usize) -> Document {
        // The best cluster comes first.
        lead::answer(&self.placements, |_| 0, &self.assumptions, &self.skipped_clusters, width)
    }

    fn sarif(&self) -> Option<serde_json::Value> {
        Some(sarif::of_placements(self))
    }
}

impl Readable for v1::ExplainResponse {
    fn document(&self) -> Document {
        match &self.placements[..] {
            [only] if only.cluster.is_empty() => {
                let rest = answer(&[], &self.assumptions, &self.skipped_clusters);
                pasted::text_alone(only, &self.pasted_messages).into_iter().chain(rest).collect()
            }
            placements => answer(placements, &self.assumptions, &self.skipped_clusters),
        }
    }

    fn short(&self, width: usize) -> Document {
        let in_trouble = |choices: &[v1::Placement]| choices.iter().rposition(|it| !is_clean(it)).unwrap_or(0);
        match &self.placements[..] {
            [only] if only.cluster.is_empty() => lead::start_of(self.document(), width),
            placements => lead::answer(placements, in_trouble, &self.assumptions, &self.skipped_clusters, width),
        }
    }
}

fn answer(placements: &[v1::Placement], assumed: &[String], unjudged: &[v1::SkippedCluster]) -> Document {
    let mut document: Document = placements.iter().flat_map(placement).collect();
    document.extend(unjudged.iter().flat_map(skipped));
    document.extend(assumptions(assumed));
    document
}

fn placement(placement: &v1::Placement) -> Document {
    let mut blocks = vec![heading(placement), Block::Paragraph(cause(placement).clone())];
    blocks.extend(fixes(&placement.fixes, false));
    let next_node = ("Next node", Vec::from_iter(placement.groups.first().and_then(growth::next_node)));
    blocks.extend(Block::facts(facts(placement).into_iter().chain([next_node])));
    let groups = &placement.groups;
    if !groups.is_empty() {
        let rows = groups.iter().flat_map(|group| group_rows(group, groups)).collect();
        blocks.push(Block::Table { header: vec!["Group", "Verdict", "Nodes", "Why"], rows });
    }
    if !placement.nodes.is_empty() {
        let rows = placement.nodes.iter().flat_map(node_rows).collect();
        blocks.push(Block::Table { header: vec!["Node", "Group", "Why"], rows });
    }
    for found in &placement.findings {
        blocks.push(finding(found, &placement.workload));
        // Where the workload has fixes, they are what to do. A note's are left to the JSON form.
        if placement.fixes.is_empty() && found.severity() != v1::Severity::Note {
            blocks.extend(fixes(&found.fixes, true));
        }
    }
    blocks.extend(placement.gaps.iter().map(gap));
    blocks.extend(placement.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
    blocks
}

fn group_rows(group: &v1::Group, all: &[v1::Group]) -> Vec<Vec<Cell>> {
    let fraction = |nodes: u32| if nodes == 0 { NEW.into() } else { format!("{nodes}/{}", group.node_count) };
    let mut reasons: Vec<(String, Cell)> = Vec::new();
    if group.fitting_node_count > 0 {
        reasons.push((fraction(group.fitting_node_count), Tone::Good.on("can take the pod")));
    }
    reasons
        .extend(group.blockers.iter().map(|blocker| (fraction(blocker.node_count), blocker.message.as_str().into())));
    if let Some(scale_up) = group.scale_up.as_ref().filter(|_| group.verdict() != Verdict::Blocked) {
        reasons.push((NEW.into(), growth::new_nodes(scale_up, group.verdict())));
    }
    if reasons.is_empty() {
        reasons.push((group.node_count.to_string(), Cell::default()));
    }
    let shares_name = all.iter().any(|other| other.name == group.name && other.kind != group.kind);
    let name = match group.name.as_str() {
        "" => "(no group)".into(),
        name if shares_name => format!("{name} ({})", group.kind),
        name => name.to_owned(),
    };
    let rows = reasons.into_iter().map(|(nodes, why)| vec![nodes.into(), why]);
    with_lead([name.into(), short_verdict(group.verdict())], rows)
}

/// Puts two more columns before the rows. Only the first row has anything in them.
fn with_lead(lead: [Cell; 2], rows: impl Iterator<Item = Vec<Cell>>) -> Vec<Vec<Cell>> {
    let leads = std::iter::once(lead).chain(std::iter::repeat_with(Default::default));
    leads.zip(rows).map(|(lead, row)| lead.into_iter().chain(row).collect()).collect()
}

fn node_rows(node: &v1::NodeVerdict) -> Vec<Vec<Cell>> {
    let group = node.group.as_ref().map_or("", |group| &group.name);
    let mut reasons: Vec<Cell> = node.blockers.iter().map(|blocker| Cell::from(&blocker.message)).collect();
    if reasons.is_empty() {
        reasons.push(if node.fits { Tone::Good.on("can take the pod") } else { "cannot take the pod".into() });
    }
    with_lead([Cell::from(&node.name), group.into()], reasons.into_iter().map(|why| vec![why]))
}
