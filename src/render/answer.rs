//! Place and Explain for people: the verdict and its cause first, then the evidence, then how far to trust it.

use super::{
    Readable,
    document::{Block, Cell, Document, Tone},
    fix::fixes,
    growth,
    time::provenance,
};
use crate::{
    model::words::{count, join},
    v1::{self, Verdict},
};

/// Caps on what is shown, which a request for all nodes lifts.
const GROUPS: usize = 12;
const VICTIMS: usize = 10;
const NAMES: usize = 3;
/// In the column of nodes, for a line about one that does not exist yet.
const NEW: &str = "new";

impl Readable for v1::PlaceResponse {
    fn document(&self) -> Document {
        answer(&self.placements, &self.assumptions, &self.skipped_clusters)
    }

    fn sarif(&self) -> Option<serde_json::Value> {
        Some(super::sarif::of_placements(self))
    }
}

impl Readable for v1::ExplainResponse {
    fn document(&self) -> Document {
        match &self.placements[..] {
            [only] if only.cluster.is_empty() => {
                let rest = answer(&[], &self.assumptions, &self.skipped_clusters);
                super::pasted::text_alone(only, &self.pasted_messages).into_iter().chain(rest).collect()
            }
            placements => answer(placements, &self.assumptions, &self.skipped_clusters),
        }
    }
}

fn answer(placements: &[v1::Placement], assumptions: &[String], unjudged: &[v1::SkippedCluster]) -> Document {
    let mut document: Document = placements.iter().flat_map(placement).collect();
    document.extend(unjudged.iter().flat_map(skipped));
    if !assumptions.is_empty() {
        document.push(Block::List { title: "Assumptions", items: assumptions.to_vec() });
    }
    document
}

pub fn skipped(v1::SkippedCluster { cluster, message, .. }: &v1::SkippedCluster) -> [Block; 2] {
    let title = format!("cluster {cluster}");
    [
        Block::Heading { badge: Tone::Doubtful.on("NOT JUDGED"), title, aside: String::new() },
        Block::Paragraph(message.clone()),
    ]
}

fn placement(placement: &v1::Placement) -> Document {
    let Cell { text, tone } = verdict(placement.verdict());
    let title = format!("{} in {}", object(&placement.workload), placement.cluster);
    let aside = placement.source.as_ref().map(|source| format!("{}:{}", source.file, source.line)).unwrap_or_default();
    let mut blocks = vec![
        Block::Heading { badge: tone.on(text.to_uppercase()), title, aside },
        Block::Paragraph(placement.summary.clone()),
    ];
    let facts = facts(placement);
    if !facts.is_empty() {
        blocks.push(Block::Facts(facts));
    }
    let groups = &placement.groups[..cap(placement, GROUPS).min(placement.groups.len())];
    if !groups.is_empty() {
        let rows = groups.iter().flat_map(|group| group_rows(group, groups)).collect();
        blocks.push(Block::Table { header: vec!["Group", "Verdict", "Nodes", "Why"], rows });
    }
    if let hidden @ 1.. = placement.groups.len() - groups.len() {
        blocks.push(Block::Footnote(format!("And {}; --all-nodes shows all.", count(hidden, "more group"))));
    }
    if !placement.nodes.is_empty() {
        let rows = placement.nodes.iter().flat_map(node_rows).collect();
        blocks.push(Block::Table { header: vec!["Node", "Group", "Why"], rows });
    }
    blocks.extend(fixes(&placement.fixes, false));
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

fn cap(placement: &v1::Placement, usual: usize) -> usize {
    if placement.nodes.is_empty() { usual } else { usize::MAX }
}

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

fn facts(placement: &v1::Placement) -> Vec<(&'static str, Vec<String>)> {
    let nodes = |names: &[String], number: u32| node_list(names, number, placement.node_count);
    let restart = Some(placement.restart_verdict())
        .filter(|restart| ![Verdict::Unspecified, placement.verdict()].contains(restart))
        .map(|restart| format!("{}, if all its pods had to start afresh", verdict(restart).text));
    // The summary usually gives these word for word.
    let blockers = placement.blockers.iter().map(|blocker| blocker.message.clone());
    let blockers = blockers.filter(|message| !placement.summary.contains(message));
    let mut facts = vec![
        ("Replicas", placement.replicas.as_ref().and_then(replicas).into_iter().collect()),
        ("On restart", restart.into_iter().collect()),
        ("Stopped by", blockers.collect()),
        ("Evicts", victims(placement)),
    ];
    match &placement.daemon_coverage {
        Some(coverage) => facts.extend([
            ("Covers", nodes(&coverage.covered_nodes, coverage.covered_node_count)),
            ("Stuck on", nodes(&coverage.stuck_nodes, coverage.stuck_node_count)),
            ("Skips", nodes(&coverage.skipped_nodes, coverage.skipped_node_count)),
        ]),
        None if placement.verdict() == Verdict::Fits => {
            facts.push(("Room on", nodes(&placement.fitting_nodes, placement.fitting_node_count)));
        }
        // Room for the first replica would read as a contradiction of the table, which is about a later one.
        None => {}
    }
    facts.push(("Next node", placement.groups.first().and_then(growth::next_node).into_iter().collect()));
    let message = Some(placement.scheduler_message.clone()).filter(|message| !message.is_empty());
    facts.push(("Scheduler", message.into_iter().collect()));
    facts.retain(|(_, values)| !values.is_empty());
    facts
}

/// `None` for a single new pod, of which the verdict has said it all.
fn replicas(replicas: &v1::Replicas) -> Option<String> {
    let &v1::Replicas { wanted, running, fit_min, fit_max, range_sampled, preempting, on_new_nodes } = replicas;
    if wanted <= 1 && running == 0 {
        return None;
    }
    if running >= wanted {
        return Some(format!("{running} of {wanted} scheduled"));
    }
    let mut parts = vec![match (fit_min == fit_max, range_sampled) {
        (true, _) => format!("{fit_min} of {wanted} fit"),
        (false, false) => format!("{fit_min} to {fit_max} of {wanted} fit, depending on the order of placement"),
        (false, true) => format!("{fit_min} to {fit_max} of {wanted} fit, in a sample of the orders of placement"),
    }];
    parts.extend((running > 0).then(|| format!("{running} already scheduled")));
    parts.extend((preempting > 0).then(|| format!("{preempting} by preemption")));
    parts.extend((on_new_nodes > 0).then(|| format!("{on_new_nodes} more on new nodes")));
    Some(parts.join("; "))
}

fn node_list(names: &[String], number: u32, of: u32) -> Vec<String> {
    if number == 0 {
        return Vec::new();
    }
    let shown = names.len().min(NAMES);
    let more = match (number as usize).saturating_sub(shown) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    vec![format!("{number} of {}: {}{more}", count(of as usize, "node"), join(&names[..shown], ", "))]
}

fn victims(placement: &v1::Placement) -> Vec<String> {
    let describe = |victim: &v1::Victim| {
        let owner =
            if victim.workload == victim.pod { String::new() } else { format!("{}, ", object(&victim.workload)) };
        let budget = if victim.breaks_budget { ", breaking its disruption budget" } else { "" };
        format!("{} ({owner}priority {}) from {}{budget}", object(&victim.pod), victim.priority, victim.node)
    };
    let mut lines: Vec<String> = placement.victims.iter().take(cap(placement, VICTIMS)).map(describe).collect();
    if let more @ 1.. = placement.victims.len() - lines.len() {
        lines.push(format!("and {}", count(more, "more pod")));
    }
    lines
}

fn group_rows(group: &v1::Group, all: &[v1::Group]) -> Vec<Vec<Cell>> {
    let share = |nodes: u32| if nodes == 0 { NEW.into() } else { format!("{nodes}/{}", group.node_count) };
    let mut reasons: Vec<(String, Cell)> = Vec::new();
    if group.fitting_node_count > 0 {
        reasons.push((share(group.fitting_node_count), Tone::Good.on("can take the pod")));
    }
    reasons.extend(group.blockers.iter().map(|blocker| (share(blocker.node_count), blocker.message.as_str().into())));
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
    let Cell { text, tone } = verdict(group.verdict());
    let mut lead = [name.into(), tone.on(text.trim_start_matches("fits "))];
    let row = |(nodes, why): (String, Cell)| std::mem::take(&mut lead).into_iter().chain([nodes.into(), why]).collect();
    reasons.into_iter().map(row).collect()
}

fn node_rows(node: &v1::NodeVerdict) -> Vec<Vec<Cell>> {
    let group = node.group.as_ref().map_or("", |group| &group.name);
    let mut lead = [Cell::from(&node.name), group.into()];
    let mut reasons: Vec<Cell> = node.blockers.iter().map(|blocker| Cell::from(&blocker.message)).collect();
    if reasons.is_empty() {
        reasons.push(if node.fits { Tone::Good.on("can take the pod") } else { "cannot take the pod".into() });
    }
    reasons.into_iter().map(|why| std::mem::take(&mut lead).into_iter().chain([why]).collect()).collect()
}

/// `about` is what the reader already knows to be the subject.
pub fn finding(finding: &v1::Finding, about: &Option<v1::ObjectRef>) -> Block {
    let (tone, severity) = match finding.severity() {
        v1::Severity::Error => (Tone::Bad, "error"),
        v1::Severity::Warning => (Tone::Doubtful, "warning"),
        v1::Severity::Note | v1::Severity::Unspecified => (Tone::Plain, "note"),
    };
    let subject =
        if finding.subject == *about || finding.subject.as_ref().is_some_and(|it| finding.message.contains(&it.name)) {
            String::new()
        } else {
            object(&finding.subject)
        };
    let mut details =
        vec![("in", subject), ("at", finding.field.clone()), ("did you mean", finding.suggestion.clone())];
    // A path's last name is enough to have told it.
    details.retain(|(_, detail)| !finding.message.contains(detail.rsplit('.').next().unwrap_or(detail)));
    Block::Remark { badge: tone.on(format!("{severity}[{}]", finding.code)), message: finding.message.clone(), details }
}

pub fn gap(gap: &v1::Gap) -> Block {
    let badge = if gap.decisive { Tone::Doubtful.on("not known, and decisive") } else { "not known".into() };
    Block::Remark { badge, message: gap.message.clone(), details: Vec::new() }
}

pub fn is_good(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Fits | Verdict::FitsAfterPreemption | Verdict::FitsAfterScaleUp)
}

/// Each workload's placements, best cluster first.
pub fn by_workload(placements: &[v1::Placement]) -> impl Iterator<Item = &[v1::Placement]> {
    placements.chunk_by(|a, b| (&a.workload, &a.source) == (&b.workload, &b.source) && a.cluster != b.cluster)
}
