//! A what-if for people: the verdict, what the changes touch, then each workload, the worst off first.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    growth,
    parts::{assumptions, gap, object, skipped},
    time::provenance,
};
use crate::{
    model::words::{count, join, list},
    v1::{self, Fate, ImpactVerdict},
};

impl Readable for v1::WhatIfResponse {
    fn document(&self) -> Document {
        let mut document: Document = self.impacts.iter().flat_map(impact).collect();
        document.extend(self.skipped_clusters.iter().flat_map(skipped));
        if !self.inapplicable_clusters.is_empty() {
            let items = self.inapplicable_clusters.iter().map(|it| it.message.clone()).collect();
            document.push(Block::List { title: "Left out", items });
        }
        document
    }
}

pub(super) fn badge(impact: &v1::Impact) -> Cell {
    match impact.verdict() {
        ImpactVerdict::Safe => Tone::Good.on("SAFE"),
        ImpactVerdict::Caution => Tone::Doubtful.on("CAUTION"),
        ImpactVerdict::Unknown | ImpactVerdict::Unspecified => Tone::Doubtful.on("UNKNOWN"),
        ImpactVerdict::Strands => Tone::Bad.on("STRANDS PODS"),
    }
}

fn impact(impact: &v1::Impact) -> Document {
    let mut blocks = vec![
        Block::heading(badge(impact), format!("cluster {}", impact.cluster)),
        Block::Paragraph(impact.summary.clone()),
    ];
    blocks.extend(facts(impact));
    if !impact.workloads.is_empty() {
        let row =
            |it: &v1::AffectedWorkload| vec![object(&it.workload).into(), fate(it.fate()), Cell::from(&it.summary)];
        let rows = impact.workloads.iter().map(row).collect();
        blocks.push(Block::Table { header: vec!["Workload", "Fate", "Why"], rows });
    }
    blocks.extend(impact.budgets.iter().map(|it| Block::Remark {
        badge: if it.blocks { Tone::Bad.on("blocks") } else { "slows".into() },
        message: format!("{}. {}", object(&it.budget), it.message),
        details: Vec::new(),
    }));
    blocks.extend(hidden(impact).map(Block::Footnote));
    blocks.extend(impact.gaps.iter().map(gap));
    blocks.extend(impact.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
    blocks.extend(assumptions(&impact.assumptions));
    blocks
}

fn fate(fate: Fate) -> Cell {
    match fate {
        Fate::Stranded => Tone::Bad.on("stranded"),
        Fate::Lost => Tone::Bad.on("lost"),
        Fate::Unknown | Fate::Unspecified => Tone::Doubtful.on("unknown"),
        Fate::CannotRestart => Tone::Doubtful.on("cannot restart"),
        Fate::LeavesNodes => Tone::Doubtful.on("leaves nodes"),
        Fate::Moves => Tone::Good.on("moves"),
        Fate::Helped => Tone::Good.on("helped"),
    }
}

fn facts(impact: &v1::Impact) -> Option<Block> {
    let told = |parts: &[(u32, &str)]| {
        let text =
            join(parts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")), ", ");
        Vec::from_iter((!text.is_empty()).then_some(text))
    };
    let nodes = [
        (impact.removed_node_count, "removed"),
        (impact.drained_node_count, "drained"),
        (impact.modified_node_count, "with other labels or taints"),
    ];
    let (least, most) = (impact.stranded_pods_min, impact.stranded_pods_max);
    let waiting = if least == most { "left waiting".into() } else { format!("left waiting at worst, {least} at best") };
    let preempted = impact.victims.iter().map(|it| {
        let budget = if it.breaks_budget { ", breaking its disruption budget" } else { "" };
        format!("{} (priority {}) from {}{budget}", object(&it.pod), it.priority, it.node)
    });
    let stuck = (impact.stuck_before_count > 0)
        .then(|| format!("{}, not blamed on this", count(impact.stuck_before_count as usize, "workload")));
    Block::facts([
        ("Nodes", told(&nodes)),
        ("Pods", told(&[(impact.displaced_pod_count, "displaced"), (most, &waiting)])),
        ("Adds", impact.new_nodes.iter().map(growth::added).collect()),
        ("Cost", impact.cost.iter().map(growth::change_in_cost).collect()),
        ("Preempts", preempted.collect()),
        ("Stuck before", stuck.into_iter().collect()),
    ])
}

/// What the caps leave out.
fn hidden(impact: &v1::Impact) -> Option<String> {
    let workloads: u32 = impact.fate_counts.iter().map(|it| it.count).sum();
    let lists = [
        (workloads, impact.workloads.len(), "more workload"),
        (impact.victim_count, impact.victims.len(), "more preempted pod"),
        (impact.budget_count, impact.budgets.len(), "more budget"),
    ];
    let over = lists.into_iter().filter(|(all, shown, _)| *all as usize > *shown);
    let text = list(over.map(|(all, shown, noun)| count(all as usize - shown, noun)));
    (!text.is_empty()).then(|| format!("Not shown: {text}. --max-items raises the cap."))
}
