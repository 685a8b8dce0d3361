//! How many of a group's nodes the autoscaler thinks that some like pods need, going by the node that it believes in.

use super::similar::free;
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{NodeTemplate, PodEntry},
    },
    model::{CPU, HOSTNAME_LABEL, MEMORY, amount},
};

#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    pub nodes: usize,
    /// Those that the nodes would hold.
    pub pods: usize,
}

/// The like pods of one round.
pub(super) struct Demand<'a> {
    cluster: &'a Cluster,
    pod: &'a PodEntry,
    wanted: usize,
    /// Only for pods that get in each other's way.
    filter: Option<Filter>,
}

impl<'a> Demand<'a> {
    pub fn new(cluster: &'a Cluster, pod: &'a PodEntry, wanted: usize) -> Self {
        let are_coupled = wanted > 1 && (pod.spec().depends_on_other_pods() || pod.spec().keeps_replicas_apart());
        let filter = are_coupled.then(|| Filter::new(cluster, &PodEntry { id: PodEntry::NEW, ..pod.clone() }));
        Self { cluster, pod, wanted, filter }
    }
}

impl Estimate {
    /// For pods that each fit the template, on at most `most_nodes`.
    pub fn new(demand: &Demand, template: &NodeTemplate, most_nodes: usize) -> Self {
        let Demand { cluster, pod, wanted, .. } = *demand;
        let mut estimate = Self::default();
        let each = if let Some(filter) = &demand.filter {
            estimate.try_nodes(cluster.clone(), filter, template, wanted, most_nodes)
        } else if pod.profile.ports.is_empty() {
            let room = pod.profile.requests.iter().map(|(name, request)| free(template, name) / request);
            room.min().unwrap_or(1).max(1) as usize
        } else {
            1
        };
        if each > 0 {
            let more = (wanted - estimate.pods).div_ceil(each).min(most_nodes - estimate.nodes);
            estimate.nodes += more;
            estimate.pods = wanted.min(estimate.pods.saturating_add(more.saturating_mul(each)));
        }
        estimate
    }

    /// Fills one node after another until the rest can be foreseen, and gives how many pods each of those would hold.
    fn try_nodes(
        &mut self,
        mut cluster: Cluster,
        at_start: &Filter,
        template: &NodeTemplate,
        wanted: usize,
        most_nodes: usize,
    ) -> usize {
        let (pod, mut latest, mut before) = (&at_start.pod, None, 0);
        // A zone can fill up after any number of nodes.
        let is_per_node = pod.spec().strict_spreads().all(|(_, spread)| spread.topology_key == HOSTNAME_LABEL);
        while self.pods < wanted && self.nodes < most_nodes {
            let node = cluster.add_node((*template.node).clone(), None);
            cluster.live.insert(node);
            template.daemons.iter().for_each(|daemon| _ = cluster.bind(daemon, node));
            let (mut filter, mut held) = (latest.as_ref().unwrap_or(at_start).with_node(&cluster, node), 0);
            debug_assert!(filter.fitting(&cluster) == Filter::new(&cluster, pod).fitting(&cluster));
            while self.pods + held < wanted && filter.fits(&cluster, node) {
                filter.bind(&mut cluster, node);
                held += 1;
            }
            (self.nodes, self.pods) = (self.nodes + usize::from(held > 0), self.pods + held);
            if held == 0 || held == before && is_per_node {
                return held;
            }
            (before, latest) = (held, Some(filter));
        }
        0
    }

    /// The share of the nodes' CPU capacity that the pods leave idle, plus that of their memory.
    pub fn waste(self, pod: &PodEntry, template: &NodeTemplate) -> f64 {
        let idle = |name: &str| {
            let capacity = template.node.capacity.get(name).map_or(0, |quantity| amount(name, *quantity));
            let offered = capacity as f64 * self.nodes as f64;
            (offered - pod.profile.request(name) as f64 * self.pods as f64) / offered.max(1.0)
        };
        idle(CPU) + idle(MEMORY)
    }
}
