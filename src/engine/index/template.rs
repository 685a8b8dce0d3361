//! Node templates: nodes that do not exist yet, with where each fact about them came from.

use std::{collections::BTreeMap, sync::Arc};

use super::{node_set::NodeId, pod_entry::PodEntry};
use crate::model::{
    DEPRECATED_LABELS, FactSource, FactTopic, Marks, Node, NodeFact, Quantity, REGION_LABEL, Str, Taint, Worded,
    ZONE_ID_LABEL, ZONE_LABEL, quantity_of, region_of, words,
};

/// One possibility of a group's next node.
pub struct NodeTemplate {
    /// Its place in the index.
    pub id: NodeId,
    pub node: Arc<Node>,
    /// Its allocatable CPU and memory.
    pub size: [Option<Quantity>; 2],
    pub daemons: Vec<PodEntry>,
    pub facts: Arc<[NodeFact]>,
}

/// A template being put together fact by fact. A later fact replaces an earlier one.
#[derive(Clone, Default)]
pub struct TemplateBuilder {
    pub node: Node,
    pub daemons: Vec<PodEntry>,
    sources: BTreeMap<(FactTopic, Str), FactSource>,
}

impl TemplateBuilder {
    pub fn label(&mut self, key: impl Into<Str>, value: impl Into<Str>, source: FactSource) {
        let (key, value) = (key.into(), value.into());
        // What a live node shows is not made less sure by a declaration that agrees.
        if self.node.labels.insert(key.clone(), value.clone()) != Some(value) {
            self.sources.insert((FactTopic::Label, key), source);
        }
    }

    pub fn labels<'a>(&mut self, labels: impl IntoIterator<Item = (&'a Str, &'a Str)>, source: FactSource) {
        labels.into_iter().for_each(|(key, value)| self.label(key.clone(), value.clone(), source));
    }

    pub fn taints<'a>(&mut self, taints: impl IntoIterator<Item = &'a Taint>, source: FactSource) {
        for taint in taints {
            if !self.node.taints.contains(taint) {
                self.node.taints.push(taint.clone());
                self.sources.insert((FactTopic::Taint, taint.key.clone()), source);
            }
        }
    }

    pub fn marks(&mut self, marks: &Marks, source: FactSource) {
        self.labels(&marks.labels, source);
        self.taints(&marks.taints, source);
    }

    pub fn allocatable<'a>(&mut self, figures: impl IntoIterator<Item = (&'a Str, &'a Quantity)>, source: FactSource) {
        for (name, quantity) in figures {
            self.node.allocatable.insert(name.clone(), *quantity);
            self.sources.insert((FactTopic::Allocatable, name.clone()), source);
        }
    }

    /// The zone's labels, and those that follow from it.
    pub fn zone(&mut self, zone: &Str, zone_id: Option<Str>, source: FactSource) {
        self.label(ZONE_LABEL, zone.clone(), source);
        self.label(REGION_LABEL, region_of(zone), source);
        match zone_id {
            Some(id) => self.label(ZONE_ID_LABEL, id, source),
            None => drop(self.node.labels.remove(ZONE_ID_LABEL)),
        }
    }

    /// Repeats labels under their deprecated keys.
    pub fn deprecated_labels(&mut self, include: impl Fn(&str) -> bool) {
        for (old, new) in DEPRECATED_LABELS.into_iter().filter(|(old, _)| include(old)) {
            if let Some(value) = self.node.labels.get(new).cloned() {
                self.label(old, value, FactSource::Default);
            }
        }
    }

    pub fn facts(&self) -> Arc<[NodeFact]> {
        let source =
            |topic, name: &Str| self.sources.get(&(topic, name.clone())).copied().unwrap_or(FactSource::DaemonSet);
        let daemons = self.daemons.iter().map(|daemon| {
            let requests = daemon.profile.requests[1..]
                .iter()
                .map(|(name, amount)| format!("{name}={}", quantity_of(name, *amount)));
            let (name, value) = (daemon.workload.message(), words::join(requests, ",").into());
            NodeFact { topic: FactTopic::Daemon, name, value, source: FactSource::DaemonSet }
        });
        NodeFact::of_node(&self.node, source).into_iter().chain(daemons).collect()
    }
}
