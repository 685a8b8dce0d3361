//! Groups for people: what each is, how much room it has, who runs on it, and what its autoscaler has wrong.

use super::{
    document::{Block, Cell, Document, Readable, Tone},
    growth,
    parts::{gap, object, skipped},
    time::provenance,
};
use crate::{
    model::{
        CPU, MEMORY, show_amount,
        words::{count, join, list},
    },
    v1::{self, FactTopic},
};

const MOST_TENANTS: usize = 8;

impl Readable for v1::DescribeGroupsResponse {
    fn document(&self) -> Document {
        self.by_cluster(|groups| groups.iter().flat_map(detail).collect(), "")
    }

    fn short(&self, _width: usize) -> Document {
        if self.groups.len() <= 1 {
            return self.document();
        }
        self.by_cluster(overview, " Name a group, or give --wide, for its room and tenants.")
    }
}

impl v1::DescribeGroupsResponse {
    fn by_cluster(&self, tell: impl Fn(&[v1::GetGroupResponse]) -> Document, hint: &str) -> Document {
        let of_cluster = |groups: &[v1::GetGroupResponse]| {
            let closing = groups[0].snapshot.as_ref().map(|it| Block::Footnote(provenance(it) + hint));
            tell(groups).into_iter().chain(closing)
        };
        let mut document: Document = self.groups.chunk_by(|a, b| a.cluster == b.cluster).flat_map(of_cluster).collect();
        document.extend(self.groups.is_empty().then(|| Block::Paragraph("There is no group, and no node.".into())));
        document.extend(self.skipped_clusters.iter().flat_map(skipped));
        document
    }
}

pub(super) fn name(group: &v1::GetGroupResponse) -> &str {
    let name = group.summary.as_ref().and_then(|it| it.group.as_ref()).map_or("", |it| &it.name);
    if name.is_empty() { "(no group)" } else { name }
}

fn overview(groups: &[v1::GetGroupResponse]) -> Document {
    let row = |it: &v1::GetGroupResponse| {
        let summary = it.summary.clone().unwrap_or_default();
        let cpu = summary.resources.iter().find(|it| it.resource == CPU);
        let used = cpu.map_or("-".into(), |it| format!("{:.0}%", 100.0 * it.requested / it.allocatable));
        let marks = join(labels(it).chain(it.taints.iter().cloned()), ", ");
        vec![
            name(it).into(),
            size(it).into(),
            used.into(),
            Cell::from(if marks.is_empty() { "-".into() } else { marks }),
        ]
    };
    let troubles =
        groups.iter().flat_map(|it| troubles(it).into_iter().map(move |told| format!("{}: {told}", name(it))));
    let troubles: Vec<String> = troubles.collect();
    let heading =
        Block::heading(count(groups.len(), "group").to_uppercase().into(), format!("in {}", groups[0].cluster));
    let table = Block::Table {
        header: vec!["Group", "Nodes", "CPU used", "Labels and taints"],
        rows: groups.iter().map(row).collect(),
    };
    [heading, table].into_iter().chain(Block::facts([("Growth", troubles)])).collect()
}

fn labels(group: &v1::GetGroupResponse) -> impl Iterator<Item = String> {
    let mut all: Vec<_> = group.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    all.sort();
    all.into_iter()
}

/// "3 (0 to 10)".
pub(super) fn size(group: &v1::GetGroupResponse) -> String {
    let summary = group.summary.clone().unwrap_or_default();
    match summary.sizes {
        Some(sizes) if sizes.weighted => format!("{} ({} to {} by weight)", summary.node_count, sizes.min, sizes.max),
        Some(sizes) => format!("{} ({} to {})", summary.node_count, sizes.min, sizes.max),
        None => summary.node_count.to_string(),
    }
}

/// What keeps it from growing, or from growing for the right pods.
pub(super) fn troubles(group: &v1::GetGroupResponse) -> Vec<String> {
    let gates = group.summary.iter().flat_map(|it| &it.blockers).map(|it| it.message.clone());
    gates.chain(group.disbeliefs.iter().map(disbelief)).collect()
}

fn disbelief(it: &v1::Disbelief) -> String {
    let what = |value: &String| match it.topic() {
        FactTopic::Label => format!("the label {}={value}", it.name),
        FactTopic::Taint => format!("the taint {}={value}", it.name).replace("=:", ":"),
        _ => format!("{value} of {}", it.name),
    };
    let opening = if it.at_zero { "with no node to copy, the autoscaler" } else { "the autoscaler" };
    match (&it.real, &it.believed) {
        (Some(real), Some(believed)) => format!("{opening} expects {}, and a new node has {real}", what(believed)),
        (Some(real), None) => format!("{opening} does not know of {}", what(real)),
        (None, believed) => {
            format!("{opening} expects {}, which a new node lacks", what(&believed.clone().unwrap_or_default()))
        }
    }
}

pub(super) fn room(group: &v1::GetGroupResponse) -> String {
    let told = |it: &v1::ResourceUse| {
        let shown = |figure: f64| match it.resource.as_str() {
            CPU => format!("{:.1}", figure),
            MEMORY => show_amount(MEMORY, (figure as i64) >> 20 << 20),
            _ => figure.to_string(),
        };
        format!("{} of {} {}", shown((it.allocatable - it.requested).max(0.0)), shown(it.allocatable), it.resource)
    };
    join(group.summary.iter().flat_map(|it| &it.resources).map(told), ", ")
}

pub(super) fn tenants(group: &v1::GetGroupResponse) -> Vec<String> {
    let told = |it: &v1::Tenant| format!("{} ({})", object(&it.workload), count(it.pod_count as usize, "pod"));
    let more = (group.tenant_count as usize).saturating_sub(MOST_TENANTS);
    group.tenants.iter().take(MOST_TENANTS).map(told).chain((more > 0).then(|| format!("and {more} more"))).collect()
}

pub(super) fn marks(group: &v1::GetGroupResponse) -> [String; 2] {
    [join(labels(group), ", "), join(&group.taints, ", ")]
}

fn detail(group: &v1::GetGroupResponse) -> Document {
    let summary = group.summary.clone().unwrap_or_default();
    let line = |text: String| Vec::from_iter((!text.is_empty()).then_some(text));
    let mut limits: Vec<String> = group
        .limits
        .iter()
        .map(|(name, limit)| format!("{} of {limit} {name} used", group.used.get(name).map_or("0", String::as_str)))
        .collect();
    limits.sort();
    let requirement =
        |it: &v1::Requirement| format!("{} {} {}", it.key, it.operator, join(&it.values, ", ")).trim_end().to_owned();
    let is_believed = !group.believed_node.is_empty() && !group.real_node.is_empty() && group.disbeliefs.is_empty();
    let agrees = is_believed.then(|| "has its labels, taints and devices right".into());
    let [labels, taints] = marks(group);
    let facts = Block::facts([
        ("Nodes", vec![size(group)]),
        ("Types", line(list(&summary.instance_types))),
        ("Zones", line(list(&summary.zones))),
        ("Labels", line(labels)),
        ("Taints", line(taints)),
        ("Allows", group.requirements.iter().map(requirement).collect()),
        ("Limits", limits),
        ("Free", line(room(group))),
        ("Cost", group.cost.iter().map(growth::cost).collect()),
        ("Tenants", tenants(group)),
        ("Cannot grow", summary.blockers.iter().map(|it| it.message.clone()).collect()),
        (
            "Autoscaler",
            group
                .disbeliefs
                .iter()
                .map(|it| disbelief(it).replacen("the autoscaler ", "it ", 1))
                .chain(agrees)
                .collect(),
        ),
    ]);
    let kind = summary.group.map(|it| it.kind).unwrap_or_default();
    let tone = if troubles(group).is_empty() { Tone::Good } else { Tone::Doubtful };
    let heading = Block::heading(tone.on(kind), format!("{} in {}", name(group), group.cluster));
    [heading].into_iter().chain(facts).chain(group.gaps.iter().map(gap)).collect()
}
