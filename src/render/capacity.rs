//! Capacity for people: the figure, what ends it, and what it takes.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    growth,
    outcome::has_room,
    parts::{assumptions, gap, object, skipped},
    time::provenance,
};
use crate::{
    model::words::{count, join},
    v1::{self, Verdict},
};

/// In a short answer.
const MOST_LIMITS: usize = 5;

impl Readable for v1::CapacityResponse {
    fn document(&self) -> Document {
        let whole = |it: &v1::WorkloadCapacity| {
            let mut blocks = opening(it, usize::MAX);
            blocks.extend(it.gaps.iter().map(gap));
            blocks.extend(it.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
            blocks.into_iter().chain(assumptions(&it.assumptions))
        };
        self.capacities.iter().flat_map(whole).chain(self.skipped_clusters.iter().flat_map(skipped)).collect()
    }

    fn short(&self, _width: usize) -> Document {
        let short = |it: &v1::WorkloadCapacity| {
            let more = (!it.assumptions.is_empty())
                .then(|| format!("--wide adds {}.", count(it.assumptions.len(), "assumption")));
            let closing = Block::Footnote(join(it.snapshot.iter().map(provenance).chain(more), " "));
            opening(it, MOST_LIMITS).into_iter().chain([closing])
        };
        self.capacities.iter().flat_map(short).chain(self.skipped_clusters.iter().flat_map(skipped)).collect()
    }
}

pub(super) fn badge(it: &v1::WorkloadCapacity) -> Cell {
    let (most, is_ended) = (it.most_replicas(), matches!(it.next_verdict(), Verdict::Blocked | Verdict::Rejected));
    match most {
        0 if is_ended => Tone::Bad.on("NO ROOM"),
        0 => Tone::Doubtful.on("UNKNOWN"),
        _ if is_ended => (if has_room(it) { Tone::Good } else { Tone::Bad }).on(format!("UP TO {most}")),
        _ => (if has_room(it) { Tone::Good } else { Tone::Doubtful }).on(format!("AT LEAST {most}")),
    }
}

/// A line for each group.
pub(super) fn limits(it: &v1::WorkloadCapacity) -> Vec<String> {
    let told = |limit: &v1::CapacityLimit| {
        let causes = join(limit.blockers.iter().map(|blocker| &blocker.message), "; ");
        match limit.group.as_ref().filter(|group| !group.name.is_empty()) {
            Some(group) => format!("in {}, {causes}", group.name),
            None => causes,
        }
    };
    // With no room at all, the summary has the cause.
    it.limits.iter().filter(|_| it.most_replicas() > 0).map(told).collect()
}

fn opening(it: &v1::WorkloadCapacity, most_limits: usize) -> Document {
    let mut limits = limits(it);
    if let more @ 1.. = limits.len().saturating_sub(most_limits) {
        limits.splice(most_limits.., [format!("and {}", count(more, "more group"))]);
    }
    let preempts =
        (it.victim_count > 0).then(|| format!("{} of lower priority", count(it.victim_count as usize, "pod")));
    let next = match (&it.workload, &it.source) {
        (Some(v1::ObjectRef { kind, namespace, name }), None) if !it.limits.is_empty() => Some(format!(
            "explain {}/{name} -n {namespace} --replicas {}",
            kind.to_lowercase(),
            it.wanted.max(it.most_replicas() + 1)
        )),
        _ => None,
    };
    let facts = Block::facts([
        ("Ended by", limits),
        ("Now", vec![format!("{} wanted, {} scheduled", it.wanted, it.running)]),
        ("Adds", it.new_nodes.iter().map(growth::added).collect()),
        ("Cost", it.cost.iter().map(growth::change_in_cost).collect()),
        ("Preempts", preempts.into_iter().collect()),
        ("For a fix", next.into_iter().collect()),
    ]);
    let heading = Block::heading(badge(it), format!("{} in {}", object(&it.workload), it.cluster));
    [heading, Block::Paragraph(it.summary.clone())].into_iter().chain(facts).collect()
}
