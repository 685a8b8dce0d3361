//! History for people: snapshots, what changed, what did the harm, and the lives of findings.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    incident::timeline,
    inventory::missing,
    outcome::is_good,
    parts::{finding, next_page, object, skipped, verdict},
    time::{provenance, stamp, taken_at},
};
use crate::{
    model::words::{count, join, length_of_time},
    v1::{self, FindingEventKind},
};

/// Each gap's start and its words. One in both halves is told once.
pub(super) fn gap_texts(
    gaps: &[v1::CollectionGap],
) -> impl DoubleEndedIterator<Item = (Option<pbjson_types::Timestamp>, String)> {
    gaps.chunk_by(|a, b| (a.start, a.end) == (b.start, b.end))
        .map(|alike| (alike[0].start, gap_text(&alike[0], alike.len() > 1)))
}

fn gap_text(gap: &v1::CollectionGap, in_both: bool) -> String {
    let half = if in_both {
        "The cluster"
    } else if gap.aws {
        "AWS"
    } else {
        "Kubernetes"
    };
    let start = stamp(&gap.start);
    let usual = length_of_time(gap.usual_interval.map_or(0, |it| it.seconds));
    match gap.start.zip(gap.end) {
        Some((from, to)) => {
            format!(
                "{half} was not collected for {} after {start} (usual interval: {usual})",
                length_of_time(to.seconds - from.seconds)
            )
        }
        None => format!("{half} has not been collected since {start} (usual interval: {usual})"),
    }
}

impl Readable for v1::ListSnapshotsResponse {
    fn document(&self) -> Document {
        let order = |time: Option<pbjson_types::Timestamp>| time.map(|it| (it.seconds, it.nanos));
        let gap_row = |(start, text): (_, String)| {
            let blanks = std::iter::repeat_n(Cell::default(), 3);
            (
                order(start),
                [Tone::Doubtful.on("gap")].into_iter().chain(blanks).chain([Tone::Doubtful.on(text)]).collect(),
            )
        };
        let row = |summary: &v1::SnapshotSummary| {
            let (snapshot, kinds) = (summary.snapshot.unwrap_or_default(), &summary.kinds);
            let number =
                |name| kinds.iter().find(|kind| kind.kind == name).map_or(0, |kind| kind.object_count).to_string();
            let time = taken_at(&snapshot);
            let halves =
                [("Kubernetes", snapshot.kubernetes), ("AWS", snapshot.aws)].into_iter().filter_map(|(name, half)| {
                    let own = half?.taken_at;
                    Some(if stamp(&own) == stamp(&time) { name.into() } else { format!("{name} of {}", stamp(&own)) })
                });
            let covers = match (join(halves, ", "), join(missing(kinds).map(|kind| &kind.kind), ", ")) {
                (halves, missing) if missing.is_empty() => halves.into(),
                (halves, missing) => Tone::Doubtful.on(format!("{halves}; missing {missing}")),
            };
            let cells = [snapshot.id.to_string(), stamp(&time), number("Node"), number("Pod")].map(Cell::from);
            (order(time), cells.into_iter().chain([covers]).collect())
        };
        let mut rows: Vec<(_, Vec<Cell>)> =
            gap_texts(&self.gaps).map(gap_row).chain(self.snapshots.iter().map(row)).collect();
        if rows.is_empty() {
            return vec![Block::Paragraph(format!("No snapshot of {} is kept from that time.", self.cluster))];
        }
        rows.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
        let header = vec!["Snapshot", "Taken", "Nodes", "Pods", "Covers"];
        let table = Block::Table { header, rows: rows.into_iter().map(|(_, row)| row).collect() };
        let is_example = self.snapshots.iter().any(|it| it.snapshot.is_some_and(|it| it.example));
        let example = is_example.then(|| Block::Footnote("This is example data.".into()));
        [table].into_iter().chain(example).chain(next_page(&self.next_page_token)).collect()
    }
}

impl Readable for v1::DiffResponse {
    fn document(&self) -> Document {
        let badge = if self.change_count == 0 { Tone::Good.on("UNCHANGED") } else { Tone::Doubtful.on("CHANGED") };
        let aside = if self.change_count == 0 { String::new() } else { count(self.change_count as usize, "change") };
        let mut document = vec![Block::Heading { badge, title: format!("cluster {}", self.cluster), aside }];
        let row = |change: &v1::Difference| {
            let aspect = change.aspect().as_str_name().trim_start_matches("ASPECT_").to_lowercase().replace('_', " ");
            vec![aspect.into(), Cell::from(&change.message)]
        };
        document.push(match &self.changes[..] {
            [] => Block::Paragraph("No group, node or workload changed in a way that bears on placement.".into()),
            changes => Block::Table { header: vec!["What", "Change"], rows: changes.iter().map(row).collect() },
        });
        if let hidden @ 1.. = (self.change_count as usize).saturating_sub(self.changes.len()) {
            document.push(Block::Footnote(format!("And {hidden} more; --max-changes shows them.")));
        }
        let churn = self.churn.clone().unwrap_or_default();
        let busiest = churn
            .workloads
            .iter()
            .take(5)
            .map(|it| format!("{}: {} came, {} went", object(&it.workload), it.added_count, it.removed_count));
        document.extend(Block::facts([
            ("Pods", vec![format!("{} came, {} went", churn.added_count, churn.removed_count)]),
            ("Busiest", busiest.collect()),
            ("Pending", vec![format!("{} before, {} after", churn.pending_before, churn.pending_after)]),
            ("Before", self.before.iter().map(provenance).collect()),
            ("After", self.after.iter().map(provenance).collect()),
        ]));
        document
    }
}

impl Readable for v1::WhyResponse {
    fn document(&self) -> Document {
        self.histories.iter().flat_map(workload_history).chain(self.skipped_clusters.iter().flat_map(skipped)).collect()
    }
}

fn workload_history(history: &v1::WorkloadHistory) -> Document {
    let Cell { text, tone } = verdict(history.verdict());
    let is_at_risk = is_good(history.verdict()) && !is_good(history.restart_verdict());
    let badge = if is_at_risk { Tone::Doubtful.on("AT RISK") } else { tone.on(text.to_uppercase()) };
    let title = format!("{} in {}", object(&history.workload), history.cluster);
    let mut document = vec![Block::heading(badge, title), Block::Paragraph(history.summary.clone())];
    document.extend(history.incident.as_ref().map(timeline));
    let is_told = |it: &&v1::Regression| {
        let changes = history.incident.iter().flat_map(|it| &it.turns).flat_map(|turn| &turn.changes);
        changes.into_iter().any(|change| change.by == it.seen_at)
    };
    document.extend(history.regressions.iter().filter(|it| !is_told(it)).map(regression));
    if let Some(workload) = history.workload.as_ref().filter(|_| is_at_risk || !is_good(history.verdict())) {
        let target = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
        let words = ["podberth", "explain", &target, "-n", &workload.namespace, "--cluster", &history.cluster];
        document.extend(
            shlex::try_join(words).map(|command| Block::Listings(vec![("For what would mend it".into(), command)])),
        );
    }
    document.extend(history.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
    document
}

fn regression(it: &v1::Regression) -> Block {
    let turn = format!(
        "{} to {}, seen at {}",
        verdict(it.verdict_before()).text,
        verdict(it.verdict_after()).text,
        stamp(&it.seen_at)
    );
    let mut facts = vec![(if it.restart { "On restart" } else { "Verdict" }, vec![format!("went from {turn}")])];
    for (at, proof) in it.proofs.iter().enumerate() {
        facts.push((
            if at == 0 { "Cause" } else { "Or" },
            proof.changes.iter().map(|change| change.message.clone()).collect(),
        ));
    }
    if let Some((before, after)) = it.before.zip(it.after) {
        let changes =
            format!("{} between snapshots {} and {}", count(it.change_count as usize, "change"), before.id, after.id);
        facts.push(match it.proofs.first() {
            Some(proof) => {
                ("Proof", vec![format!("undone and judged again: {} ({changes})", verdict(proof.verdict()).text)])
            }
            None => ("Cause", vec![format!("not found among the {changes}")]),
        });
        facts.push(("Effect", vec![it.effect.clone()]));
    }
    facts.extend(it.recovered_at.map(|_| ("Recovered", vec![stamp(&it.recovered_at)])));
    Block::Facts(facts)
}

/// A finding under its cluster's name, with more details.
fn remark(found: &Option<v1::Finding>, lead: Option<Cell>, more: Vec<(&'static str, String)>) -> Block {
    let found = found.clone().unwrap_or_default();
    let mut block = finding(&found, &None);
    if let Block::Remark { badge, details, .. } = &mut block {
        details.extend([("cluster", found.cluster)].into_iter().chain(more));
        if let Some(lead) = lead {
            let tone = if lead.tone == Tone::Plain { badge.tone } else { lead.tone };
            *badge = tone.on(format!("{} {}", lead.text, badge.text));
        }
    }
    block
}

impl Readable for v1::ListFindingsResponse {
    fn document(&self) -> Document {
        let life = |it: &v1::FindingLife| {
            let mut more =
                vec![("seen", format!("first at {}, last at {}", stamp(&it.first_seen), stamp(&it.last_seen)))];
            if it.recurrence_count > 0 {
                more.push((
                    "came back",
                    format!("{}, last at {}", count(it.recurrence_count as usize, "time"), stamp(&it.opened_at)),
                ));
            }
            more.extend(it.resolved_at.map(|_| ("resolved", stamp(&it.resolved_at))));
            remark(&it.finding, it.resolved_at.map(|_| Tone::Good.on("resolved")), more)
        };
        let none = self.findings.is_empty().then(|| Block::Paragraph("There are no such findings.".into()));
        self.findings.iter().map(life).chain(none).chain(next_page(&self.next_page_token)).collect()
    }
}

impl Readable for v1::WatchFindingsResponse {
    fn document(&self) -> Document {
        let Some(event) = &self.event else {
            return vec![Block::Footnote(format!("Watching from the cursor {}", self.cursor))];
        };
        let lead = match event.kind() {
            FindingEventKind::Resolved => Tone::Good.on("resolved"),
            FindingEventKind::Changed => "changed to".into(),
            _ => "opened".into(),
        };
        vec![remark(&event.finding, Some(lead), vec![("time", stamp(&event.time)), ("cursor", self.cursor.clone())])]
    }
}
