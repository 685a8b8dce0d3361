//! What the server holds, for people: the receipt of an ingest and the list of clusters.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    time::{age, provenance},
};
use crate::{
    model::{
        Kind,
        words::{count, join},
    },
    v1::{self, CoverageState},
};

impl Readable for v1::IngestResponse {
    fn document(&self) -> Document {
        let badge = Tone::Good.on(if self.already_stored { "ALREADY STORED" } else { "STORED" });
        let total = self.kinds.iter().map(|kind| kind.object_count as usize).sum();
        let title = format!("{} of {}", count(total, "object"), self.cluster);
        let mut document = vec![Block::heading(badge, title)];
        if self.late {
            document
                .push(Block::Paragraph("The cluster has a newer snapshot, and goes on answering from that.".into()));
        }
        let held = self.kinds.iter().filter(|kind| kind.object_count > 0);
        let kinds = join(held.map(|kind| format!("{} {}", kind.object_count, kind.kind)), ", ");
        let changes = format!("{} new or changed, {} gone", self.changed_object_count, self.removed_object_count);
        let is_omitted = |kind: &v1::KindSummary| kind.state() == CoverageState::Omitted && kind.object_count == 0;
        let with_cause = |kind: &v1::KindSummary| format!("{}: {}", kind.kind, kind.detail);
        document.extend(Block::facts([
            ("Kinds", Vec::from_iter((total > 0).then_some(kinds))),
            ("Changes", Vec::from_iter((!self.already_stored).then_some(changes))),
            ("Missing", missing(&self.kinds).filter(|kind| !is_omitted(kind)).map(with_cause).collect()),
        ]));
        let omitted: Vec<&String> = self.kinds.iter().filter(|kind| is_omitted(kind)).map(|kind| &kind.kind).collect();
        let gap = (!omitted.is_empty()).then(|| {
            format!(
                "this leaves out kinds that the cluster had: {}. Answers that they could change are unknown. Send them \
                 too, or if there are none, ingest with --empty {}",
                join(&omitted, ", "),
                join(&omitted, ",")
            )
        });
        document.extend(gap.iter().chain(&self.warnings).map(|warning| Block::Remark {
            badge: Tone::Doubtful.on("warning"),
            message: warning.clone(),
            details: Vec::new(),
        }));
        document.extend(self.snapshot.as_ref().map(|snapshot| Block::Footnote(provenance(snapshot))));
        document
    }
}

impl Readable for v1::ListClustersResponse {
    fn document(&self) -> Document {
        if self.clusters.is_empty() {
            return vec![Block::Paragraph("There is no cluster yet. Add one with `podberth ingest`.".into())];
        }
        let header = vec!["Cluster", "Snapshot", "Nodes", "Pods", "Kubernetes", "AWS", "Missing"];
        let is_stale = self.clusters.iter().any(|cluster| cluster.snapshot.is_some_and(|it| it.may_be_stale));
        let stale =
            is_stale.then(|| Block::Paragraph("This may be stale: the server cannot reach its database.".into()));
        [Block::Table { header, rows: self.clusters.iter().map(cluster_row).collect() }]
            .into_iter()
            .chain(stale)
            .collect()
    }
}

impl Readable for v1::DeleteClusterResponse {
    fn document(&self) -> Document {
        let (title, aside) = (format!("cluster {}", self.cluster), count(self.snapshot_count as usize, "snapshot"));
        vec![Block::Heading { badge: Tone::Good.on("DELETED"), title, aside }]
    }
}

fn cluster_row(cluster: &v1::Cluster) -> Vec<Cell> {
    let snapshot = cluster.snapshot.unwrap_or_default();
    let number = |name| cluster.kinds.iter().find(|kind| kind.kind == name).map_or(0, |kind| kind.object_count);
    let taken = |half: Option<v1::SnapshotHalf>| match half {
        Some(half) if half.too_old => Tone::Doubtful.on(format!("{} (too old)", age(&half))),
        Some(half) => age(&half).into(),
        None => "-".into(),
    };
    let missing = join(missing(&cluster.kinds).map(|kind| &kind.kind), ", ");
    vec![
        format!("{}{}", cluster.name, if snapshot.example { " (example)" } else { "" }).into(),
        snapshot.id.to_string().into(),
        number("Node").to_string().into(),
        number("Pod").to_string().into(),
        taken(snapshot.kubernetes),
        taken(snapshot.aws),
        if missing.is_empty() { "-".into() } else { Tone::Doubtful.on(missing) },
    ]
}

pub(super) fn missing(kinds: &[v1::KindSummary]) -> impl Iterator<Item = &v1::KindSummary> {
    let is_needed = |name| !Kind::from_name(name).is_some_and(Kind::is_optional);
    kinds.iter().filter(move |kind| kind.state() != CoverageState::Collected && is_needed(&kind.kind))
}
