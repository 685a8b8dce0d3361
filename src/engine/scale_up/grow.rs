//! Carries a run on past the point where no node fits, adding nodes as the autoscaler, Karpenter and Fargate would.

use std::{cmp::Reverse, sync::Arc};

use super::{
    cluster_autoscaler::Round,
    karpenter::{self, Plan, PlannedNode},
    offer::Offer,
    provisioners::{is_awaited, is_hopeless, needs_plan, offer},
};
use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{GroupEntry, NodeId, PodEntry, Supply},
        run::{Choice, Run, SchedulingCycle},
    },
    model::{CPU, GPU, Gap, INSTANCE_TYPE_LABEL, MEMORY, NewNodes, Node, PlannedNodes, Verdict, add_resources},
};

pub struct Grown<'a> {
    pub run: Run<'a>,
    pub new_nodes: Vec<NewNodes>,
    /// What the nodes that may or may not come depend on.
    pub gaps: Vec<Gap>,
}

/// Adds nodes until every pod has one or no group will help. A group that only might is used last.
pub fn grow(run: Run<'_>) -> Grown<'_> {
    let groups = run.cluster.groups.clone();
    let mut grown = Grown { run, new_nodes: Vec::new(), gaps: Vec::new() };
    let mut last: Option<&GroupEntry> = None;
    let mut planned: Vec<(NodeId, PlannedNode)> = Vec::new();
    let (mut round, mut has_left_pods_out) = (Round::default(), false);
    while let Some(stop) = grown.run.stop() {
        let remaining = grown.run.queue.len();
        if !is_awaited(&stop.cluster, &stop.filter)
            && let Some((next, launched)) = provision(&grown.run)
        {
            (grown.run, has_left_pods_out) = (next, true);
            planned.extend(launched);
            continue;
        } else if std::mem::take(&mut has_left_pods_out) {
            grown.run = grown.run.finish_again(Choice::Spread);
            continue;
        }
        let ask = |group| helpful(&stop, group).map(|offer| (group, offer));
        let again = last.and_then(ask).filter(|(_, offer)| offer.verdict.is_good());
        let Some((group, offer)) =
            again.or_else(|| groups.iter().filter_map(ask).min_by_key(|(group, offer)| preference(group, offer)))
        else {
            break;
        };
        let pods = (&stop.filter.pod, remaining);
        let (group, offer) = round.next(&stop.cluster, &groups, pods, (group, offer), |it| ask(it).map(|it| it.1));
        drop(stop);
        let mut next = grown.run.clone();
        match &offer.node {
            Some(template) => {
                next.add_node(|cluster| _ = launch(cluster, group, offer.arriving, &template.node, &template.daemons))
            }
            None => next.place_elsewhere(),
        }
        next = next.finish(Choice::Spread);
        if next.queue.len() == remaining {
            break;
        }
        (grown.run, last) = (next, Some(group));
        grown.record(group, offer);
    }
    for (node, PlannedNode { group, template, summary, .. }) in planned {
        let replicas = grown.run.cluster.pods_on(node).count().saturating_sub(template.daemons.len());
        NewNodes::add_planned(&mut grown.new_nodes, &group, PlannedNodes { replicas, ..summary });
    }
    grown
}

/// The run after one of Karpenter's batches, with the nodes that it launched. `None` if no pod gets a node by it.
///
/// The next batch comes long before these nodes are ready, so it sees the pods that this one has left out.
fn provision<'a>(run: &Run<'a>) -> Option<(Run<'a>, Vec<(NodeId, PlannedNode)>)> {
    let (positions, pods): (Vec<usize>, Vec<&PodEntry>) = run.pending().into_iter().unzip();
    let mut plans = karpenter::plan(&run.cluster, &pods);
    plans.find_map(|Plan { nodes, on_existing }| {
        let (mut next, mut launched) = (run.clone(), Vec::new());
        next.add_node(|cluster| launched = launch_planned(cluster, nodes));
        let on_launched = launched.iter().flat_map(|(node, planned)| planned.pods.iter().map(|pod| (*pod, *node)));
        next.intend(on_launched.chain(on_existing).map(|(pod, node)| (positions[pod], node)));
        Some((next.finish_intended(Choice::Spread), launched)).filter(|(next, _)| next.queue.len() < run.queue.len())
    })
}

/// Adds the nodes of a plan that AWS would launch, and gives each with its place in the cluster.
pub fn launch_planned(cluster: &mut Cluster, nodes: Vec<PlannedNode>) -> Vec<(NodeId, PlannedNode)> {
    let groups = cluster.groups.clone();
    let mut with_pods = Supply::clone(&cluster.supply);
    let launched = nodes.into_iter().filter_map(|planned| {
        let (template, group) = (&planned.template, groups.get(&planned.group)?);
        with_pods.refusal(group, &template.node).is_none().then_some(())?;
        let node = launch(cluster, group, None, &template.node, &template.daemons);
        with_pods.launch(group, node, &template.node);
        with_pods.take_addresses(node, planned.pods.len());
        Some((node, planned))
    });
    launched.collect()
}

fn helpful(SchedulingCycle { cluster, filter }: &SchedulingCycle, group: &GroupEntry) -> Option<Offer> {
    let in_full =
        || offer(cluster, filter, group).filter(|offer| offer.verdict != Verdict::Blocked && !needs_plan(group, offer));
    if is_hopeless(cluster, filter, group) {
        debug_assert!(in_full().is_none(), "{} would help", group.id.name);
        return None;
    }
    in_full()
}

/// Sure before unsure, a node on its way before a new one, then Karpenter's order, then the least waste.
pub fn preference(group: &GroupEntry, offer: &Offer) -> impl Ord + use<> {
    let pool = group.pool().map(|pool| (pool.weight, pool.meta.name.clone()));
    let size = offer.node.as_ref().map(|it| [GPU, CPU, MEMORY].map(|name| it.node.allocatable.get(name).copied()));
    (offer.verdict, offer.arriving.is_none(), Reverse(pool), size)
}

/// Adds a live node. `arriving` says which of the nodes on their way it is.
pub fn launch(
    cluster: &mut Cluster,
    group: &GroupEntry,
    arriving: Option<usize>,
    template: &Node,
    daemons: &[PodEntry],
) -> NodeId {
    let csi = group.nodes.iter().find_map(|node| cluster.nodes.csi(node).cloned());
    let node = cluster.add_node(template.clone(), csi);
    cluster.live.insert(node);
    cluster.launched.insert(node);
    if !cluster.supply.is_boundless() {
        Arc::make_mut(&mut cluster.supply).launch(group, node, template);
    }
    daemons.iter().for_each(|daemon| _ = cluster.bind(daemon, node));
    let growth = cluster.growth.entry(group.id.clone()).or_default();
    match arriving {
        Some(which) => growth.arrived.push(which),
        None => {
            growth.added += 1;
            add_resources(&mut growth.capacity, &template.capacity);
        }
    }
    node
}

impl Grown<'_> {
    fn record(&mut self, group: &GroupEntry, offer: Offer) {
        let instance_type = offer
            .node
            .as_ref()
            .map_or(offer.scale_up.instance_types.first(), |it| it.node.labels.get(INSTANCE_TYPE_LABEL));
        NewNodes::add(&mut self.new_nodes, &group.id, offer.arriving.is_some(), instance_type);
        self.gaps.extend(offer.gap.filter(|gap| !self.gaps.contains(gap)));
    }
}

impl Offer {
    /// How many of the group's nodes `remaining` such pods need, going by how many fit the first.
    pub fn nodes_needed(&self, moment: &SchedulingCycle, group: &GroupEntry, remaining: usize) -> usize {
        let Some(template) = &self.node else { return if self.verdict == Verdict::Blocked { 0 } else { remaining } };
        let (mut cluster, pod) = (moment.cluster.clone(), PodEntry { id: PodEntry::NEW, ..moment.filter.pod.clone() });
        let mut held = 0;
        if remaining > 1 {
            let node = launch(&mut cluster, group, self.arriving, &template.node, &template.daemons);
            let mut filter = Filter::new(&cluster, &pod);
            while held < remaining && filter.fits(&cluster, node) {
                filter.bind(&mut cluster, node);
                held += 1;
            }
        }
        remaining.div_ceil(held.max(1))
    }
}
