//! Puts node templates into the index, as nodes that are not live.

use std::sync::Arc;

use super::daemons;
use crate::{
    engine::{
        cluster::Cluster,
        index::{NodeTemplate, PodEntry, TemplateBuilder},
    },
    model::{CPU, CsiNode, HOSTNAME_LABEL, MEMORY, Requirement, Str, ZONE_ID_LABEL, ZONE_LABEL},
};

/// Adds a pod of each DaemonSet that would land on the node.
pub fn with_daemons(cluster: &Cluster, mut builder: TemplateBuilder) -> TemplateBuilder {
    builder.daemons.extend(daemons::landing(cluster, &builder.node).cloned());
    builder
}

/// Adds the node to the index under a made-up name.
pub fn register(cluster: &mut Cluster, mut builder: TemplateBuilder, csi: Option<Arc<CsiNode>>) -> Arc<NodeTemplate> {
    builder.node.labels.remove(HOSTNAME_LABEL);
    let facts = builder.facts();
    let size = [CPU, MEMORY].map(|name| builder.node.allocatable.get(name).copied());
    let id = cluster.add_node(builder.node, csi);
    for daemon in &mut builder.daemons {
        (daemon.id, daemon.node) = (PodEntry::NEW, Some(id));
    }
    Arc::new(NodeTemplate { id, node: cluster.nodes.get(id).clone(), size, daemons: builder.daemons, facts })
}

pub fn register_with_daemons(
    cluster: &mut Cluster,
    builder: TemplateBuilder,
    csi: Option<Arc<CsiNode>>,
) -> Arc<NodeTemplate> {
    let builder = with_daemons(cluster, builder);
    register(cluster, builder, csi)
}

/// A zone's id, from a subnet or a node in it.
pub fn zone_id(cluster: &Cluster, zone: &Str) -> Option<Str> {
    let of_subnet =
        cluster.objects.cloud.subnets.values().find(|subnet| subnet.zone == *zone && !subnet.zone_id.is_empty());
    of_subnet.map(|subnet| subnet.zone_id.clone()).or_else(|| {
        let there = cluster.nodes.matching(&Requirement::equals(ZONE_LABEL, zone.clone())).and(&cluster.existing());
        cluster.nodes.column(ZONE_ID_LABEL).values_among(&there, 1).pop()
    })
}
