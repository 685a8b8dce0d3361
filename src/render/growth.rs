//! Nodes that do not exist yet.

use super::{
    document::{Cell, Tone},
    time::stamp,
};
use crate::{
    model::{
        CPU, MEMORY, Quantity, amount, show_amount,
        words::{count, join, list},
    },
    v1::{self, FactSource, FactTopic, Verdict},
};

pub fn new_nodes(scale_up: &v1::ScaleUp, verdict: Verdict) -> Cell {
    let mut details: Vec<String> =
        Some(list(&scale_up.instance_types)).filter(|types| !types.is_empty()).into_iter().collect();
    details.extend((scale_up.nodes_arriving > 0).then(|| format!("{} on the way", scale_up.nodes_arriving)));
    details.extend(scale_up.headroom.map(|headroom| format!("room to grow by {headroom}")));
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join("; ")) };
    let nodes = count(scale_up.nodes_needed.max(1) as usize, "new node");
    if verdict == Verdict::Unknown {
        Tone::Doubtful.on(format!("{nodes} might do{details}"))
    } else {
        Tone::Good.on(format!("{nodes} would do{details}"))
    }
}

/// "2 nodes (m5.large) in general".
pub fn added(nodes: &v1::NewNodes) -> String {
    let (group, types) = (nodes.group.as_ref().map_or("", |group| &group.name), list(&nodes.instance_types));
    let types = if types.is_empty() { types } else { format!(" ({types})") };
    let own = if nodes.arriving > 0 {
        format!(", {} with no help from an autoscaler", nodes.arriving)
    } else {
        String::new()
    };
    format!("{}{types} in {group}{own}", count(nodes.count as usize, "node"))
}

/// "140 USD a month, at list prices of 2026-03-01".
pub fn cost(cost: &v1::Cost) -> String {
    priced(cost, "")
}

pub fn change_in_cost(cost: &v1::Cost) -> String {
    priced(cost, if cost.monthly < 0.0 { " less" } else { " more" })
}

fn priced(cost: &v1::Cost, direction: &str) -> String {
    let date = stamp(&cost.priced_at);
    format!(
        "{:.0} {}{direction} a month, at list prices of {}",
        cost.monthly.abs(),
        cost.currency,
        date.split('T').next().unwrap_or_default()
    )
}

/// What the group's next node would be, and how that is known.
pub fn next_node(group: &v1::Group) -> Option<String> {
    let facts = &group.scale_up.as_ref()?.real_node;
    let size = |name: &str| {
        let fact = facts.iter().find(|fact| fact.topic() == FactTopic::Allocatable && fact.name == name)?;
        Some((show_amount(name, amount(name, fact.value.parse::<Quantity>().ok()?)), source(fact.source())?))
    };
    let ((cpu, sized_by), (memory, _)) = (size(CPU)?, size(MEMORY)?);
    let marks = facts.iter().filter(|fact| matches!(fact.topic(), FactTopic::Label | FactTopic::Taint));
    let mut sources: Vec<&str> = marks.filter_map(|fact| source(fact.source())).collect();
    sources.sort_unstable();
    sources.dedup();
    let marked_by = if sources.is_empty() {
        String::new()
    } else {
        format!("; its labels and taints from {}", join(sources, " and "))
    };
    Some(format!("of {}: {cpu} of cpu and {memory} of memory, from {sized_by}{marked_by}", group.name))
}

/// `None` for what goes without saying, such as the zone being the ASG's.
fn source(source: FactSource) -> Option<&'static str> {
    Some(match source {
        FactSource::LiveNode => "its live nodes",
        FactSource::EarlierNode => "its last real node",
        FactSource::NodeGroup => "the EKS node group",
        FactSource::UserData => "user data",
        FactSource::Eksctl => "the eksctl file",
        FactSource::Estimate => "an estimate",
        FactSource::NodePool => "the NodePool",
        _ => return None,
    })
}
