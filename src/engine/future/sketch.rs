//! A node being put together fact by fact, each with where it came from. A later fact replaces an earlier one.

use std::{collections::BTreeMap, sync::Arc};

use super::{Template, daemons};
use crate::{
    engine::{Cluster, index::*},
    model::*,
};

pub const EBS_ZONE_LABEL: &str = "topology.ebs.csi.aws.com/zone";
pub const ZONE_ID_LABEL: &str = "topology.k8s.aws/zone-id";
pub const ARCH_LABEL: &str = "kubernetes.io/arch";
pub const OS_LABEL: &str = "kubernetes.io/os";

#[derive(Clone, Default)]
pub struct Sketch {
    pub node: Node,
    pub daemons: Vec<PodEntry>,
    sources: BTreeMap<(FactTopic, Str), FactSource>,
}

impl Sketch {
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

    /// Adds a pod of each DaemonSet that would land on it.
    pub fn with_daemons(mut self, cluster: &Cluster) -> Self {
        self.daemons.extend(daemons::landing(cluster, &self.node).cloned());
        self
    }

    /// Adds it to the cluster's index under a made-up name, as a node that is not live.
    pub fn register(mut self, cluster: &mut Cluster, csi: Option<Arc<CsiNode>>) -> Arc<Template> {
        self.node.labels.remove(HOSTNAME_LABEL);
        let facts = self.facts();
        let id = cluster.add_node(self.node, csi);
        self.daemons.iter_mut().for_each(|daemon| (daemon.id, daemon.node) = (PodEntry::NEW, Some(id)));
        Arc::new(Template { id, node: cluster.nodes.get(id).clone(), daemons: self.daemons, facts })
    }

    fn facts(&self) -> Arc<[NodeFact]> {
        let fact = |topic, name: &Str, value: Str| {
            let source = self.sources.get(&(topic, name.clone())).copied().unwrap_or(FactSource::DaemonSet);
            NodeFact { topic, name: name.clone(), value, source }
        };
        let Node { labels, taints, allocatable, .. } = &self.node;
        let labels = labels.iter().map(|(key, value)| fact(FactTopic::Label, key, value.clone()));
        let taints =
            taints.iter().map(|it| fact(FactTopic::Taint, &it.key, format!("{}:{}", it.value, it.effect).into()));
        let allocatable =
            allocatable.iter().map(|(name, amount)| fact(FactTopic::Allocatable, name, amount.to_string().into()));
        let daemons = self.daemons.iter().map(|daemon| {
            let requests = daemon.profile.requests[1..]
                .iter()
                .map(|(name, amount)| format!("{name}={}", quantity_of(name, *amount)));
            fact(FactTopic::Daemon, &daemon.workload.to_string().into(), words::join(requests, ",").into())
        });
        labels.chain(taints).chain(allocatable).chain(daemons).collect()
    }
}

/// Whether a taint tells of one node's passing state, so that the next node will not keep it. The autoscaler removes
/// these from every template.
pub fn is_transient(taint: &Taint) -> bool {
    const KEYS: [&str; 6] = [
        "ToBeDeletedByClusterAutoscaler",
        "DeletionCandidateOfClusterAutoscaler",
        "NodeWithImpairedVolumes",
        "cloud.google.com/impending-node-termination",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cloudprovider.kubernetes.io/shutdown",
    ];
    const CONDITIONS: [&str; 7] = [
        "not-ready",
        "unreachable",
        "unschedulable",
        "memory-pressure",
        "disk-pressure",
        "pid-pressure",
        "network-unavailable",
    ];
    let (domain, name) = taint.key.split_once('/').unwrap_or_default();
    KEYS.contains(&taint.key.as_str())
        || domain == "node.kubernetes.io" && CONDITIONS.contains(&name)
        || matches!(
            domain.strip_suffix(".cluster-autoscaler.kubernetes.io"),
            Some("startup-taint" | "ignore-taint" | "status-taint")
        )
}

/// Whether the node will not have it by the time that it takes pods. CNI and CSI add-ons lift their own.
pub fn is_lifted_after_boot(taint: &Taint) -> bool {
    is_transient(taint) || taint.key.ends_with("/agent-not-ready")
}

/// `us-west-2-lax-1a` is in `us-west-2`: the region ends with the first run of digits.
pub fn region_of(zone: &str) -> &str {
    let digits = zone.find(|c: char| c.is_ascii_digit()).unwrap_or(zone.len());
    &zone[..zone[digits..].find(|c: char| !c.is_ascii_digit()).map_or(zone.len(), |length| digits + length)]
}

/// A zone's id, from a subnet or a node in it.
pub fn zone_id(cluster: &Cluster, zone: &Str) -> Option<Str> {
    let of_subnet =
        cluster.objects.aws.subnets.values().find(|subnet| subnet.zone == *zone && !subnet.zone_id.is_empty());
    of_subnet.map(|subnet| subnet.zone_id.clone()).or_else(|| {
        let there = cluster.nodes.matching(&Requirement::equals(ZONE_LABEL, zone.clone())).and(&cluster.existing());
        cluster.nodes.column(ZONE_ID_LABEL).values_among(&there, 1).pop()
    })
}
