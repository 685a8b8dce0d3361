//! What is stuck, with one cause and one fix for each workload.

use serde::Serialize;

use super::{
    document::{Block, Document, Readable, Tone},
    facts::cause,
    parts::{object, skipped, verdict},
    time::provenance,
};
use crate::{
    model::words::{count, join},
    v1,
};

#[derive(Serialize)]
#[serde(transparent)]
pub struct Stuck {
    pub response: v1::ExplainResponse,
    /// Empty for all.
    #[serde(skip)]
    pub namespace: String,
}

impl Readable for Stuck {
    fn document(&self) -> Document {
        let mut document = self.opening();
        document.extend(self.response.document());
        document
    }

    fn short(&self, _width: usize) -> Document {
        let v1::ExplainResponse { placements, skipped_clusters, stuck, .. } = &self.response;
        let names_clusters = stuck.len() > 1;
        let remark = |it: &v1::Placement| {
            let place = if names_clusters { format!(" in {}", it.cluster) } else { String::new() };
            let fix =
                it.fixes.first().map(|fix| (if fix.tried { "fix" } else { "advice, not tried" }, fix.summary.clone()));
            let message = format!("{}{place}. {}", object(&it.workload), cause(it));
            Block::Remark { badge: verdict(it.verdict()), message, details: fix.into_iter().collect() }
        };
        let mut document = self.opening();
        document.extend(placements.iter().map(remark));
        document.extend(skipped_clusters.iter().flat_map(skipped));
        let left_out = self.count().saturating_sub(placements.len());
        let closing = [
            stuck.first().filter(|_| !names_clusters).and_then(|it| it.snapshot.as_ref()).map(provenance),
            (left_out > 0).then(|| format!("Not shown: {left_out} more.")),
            (!placements.is_empty()).then(|| "`explain KIND/NAME` gives the commands for a fix.".into()),
        ];
        document
            .extend(Some(join(closing.into_iter().flatten(), " ")).filter(|it| !it.is_empty()).map(Block::Footnote));
        document
    }
}

impl Stuck {
    fn count(&self) -> usize {
        self.response.stuck.iter().map(|it| it.workload_count as usize).sum()
    }

    /// Whether every workload that was asked about could be seen.
    pub fn is_whole(&self) -> bool {
        self.response.skipped_clusters.is_empty() && self.response.stuck.iter().all(|it| it.gaps.is_empty())
    }

    fn opening(&self) -> Document {
        let clusters = join(self.response.stuck.iter().map(|it| &it.cluster), ", ");
        let place = match self.namespace.as_str() {
            "" => format!("in {clusters}"),
            namespace => format!("in the namespace {namespace} of {clusters}"),
        };
        let heading = match self.count() {
            0 if self.is_whole() => Block::heading(Tone::Good.on("CLEAR"), format!("nothing waits for a node {place}")),
            0 => Block::heading(Tone::Doubtful.on("UNKNOWN"), format!("nothing was seen waiting {place}")),
            number => Block::heading(Tone::Bad.on("WAITING"), format!("{} {place}", count(number, "workload"))),
        };
        let gaps = self.response.stuck.iter().flat_map(|it| &it.gaps);
        let unseen = gaps.map(|gap| Block::Paragraph(format!("There may be more, because {}.", gap.message)));
        let elsewhere: u32 = self.response.stuck.iter().map(|it| it.elsewhere_count).sum();
        let elsewhere = (elsewhere > 0).then(|| {
            Block::Paragraph(format!(
                "In other namespaces: {} with pods waiting. -A lists them.",
                count(elsewhere as usize, "workload")
            ))
        });
        [heading].into_iter().chain(unseen).chain(elsewhere).collect()
    }
}
