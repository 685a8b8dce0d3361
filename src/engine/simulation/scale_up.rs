//! Adds nodes to a simulation, as the autoscaler, Karpenter and Fargate would.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::state::{Batch, Landing, Launched, Reach, Search, Simulation};
use crate::{
    engine::{
        filter::Filter,
        index::{GroupEntry, NodeId, NodeTemplate, PodEntry, PodId},
        run::Choice,
        scale_up::{
            self, Offer, cluster_autoscaler,
            karpenter::{self, Plan, PlannedNode},
        },
    },
    model::{Gap, GapCause, GroupId, GrowthGate, INSTANCE_TYPE_LABEL, NewNodes, PlannedNodes, PodSpec, Verdict},
};

/// How many kinds of pod are remembered with the group that grew for them.
const REMEMBERED: usize = 32;

impl Simulation {
    /// The group of an existing node, or of one that the simulation has added.
    pub fn group_of(&self, node: NodeId) -> Option<&GroupId> {
        self.launched.get(&node).map(|it| &it.group).or_else(|| Some(&self.cluster.groups.of(node)?.id))
    }

    /// Adds the nodes that are on their way to the group.
    pub(super) fn await_nodes(&mut self, id: &GroupId) {
        let groups = self.cluster.groups.clone();
        let Some(group) = groups.get(id) else { return };
        for (which, templates) in group.next.arriving.iter().enumerate() {
            if let Some(smallest) = templates
                .iter()
                .min_by_key(|it| it.size)
                .filter(|_| scale_up::may_come(&self.cluster, group, templates))
            {
                self.launch(group, smallest, Some(which), group.next.doubt.clone());
                NewNodes::add(&mut self.new_nodes, &group.id, true, smallest.node.labels.get(INSTANCE_TYPE_LABEL));
            }
        }
    }

    /// An autoscaler with no pod on a node adds none, so its own pods are placed before all others.
    pub(super) fn revive_scalers(&mut self, batches: &mut Vec<Batch>) {
        let groups = self.cluster.groups.clone();
        let is_scaler = |batch: &mut Batch| {
            let mut gates = groups.iter().flat_map(|group| &group.next.gates);
            gates
                .any(|gate| matches!(gate, GrowthGate::AutoscalerDown { workload, .. } if *workload == *batch.workload))
        };
        let scalers: Vec<Batch> = batches.extract_if(.., is_scaler).collect();
        if !scalers.is_empty() {
            // Fargate, another scaler or an ASG's own replacement may still give them a node.
            let left = self.pass(scalers, Reach::Existing, Choice::Emptiest);
            let left = self.pass(left, Reach::Sure, Choice::Emptiest);
            batches.extend(left.into_iter().map(|batch| Batch { is_hopeless: false, ..batch }));
            batches.sort_by_key(|batch| std::cmp::Reverse(batch.priority));
            if !self.landings.is_empty() {
                self.cluster.regroup();
            }
        }
    }

    /// Whether so many more pods like this one could be placed, going by the nodes that fit one.
    pub fn has_room_for(&self, pod: &PodEntry, count: usize) -> bool {
        let filter = Filter::new(&self.cluster, pod);
        let grows = |group| self.offer(&filter, group).is_some_and(|offer| offer.verdict.is_good());
        filter.fitting(&self.cluster).len() >= count || self.cluster.groups.iter().any(grows)
    }

    /// Gives the pod a new node, if a group will add one. `pending` is that pod and those that wait with it. Sets
    /// `has_hope` if a group only might.
    pub(super) fn grow(
        &mut self,
        search: &mut Search,
        reach: Reach,
        pending: &[PodEntry],
        has_hope: &mut bool,
    ) -> bool {
        if reach == Reach::Existing {
            return false;
        } else if !scale_up::is_awaited(&self.cluster, &search.filter) && self.provision(search, pending) {
            return true;
        }
        let (groups, pod) = (self.cluster.groups.clone(), search.filter.pod.clone());
        let ask =
            |group| Some((group, self.offer(&search.filter, group).filter(|it| !scale_up::needs_plan(group, it))?));
        let last = self.last_growth.iter().find(|(spec, _)| wants_same_nodes(spec, pod.spec()));
        let again = last.and_then(|(_, id)| ask(groups.get(id)?)).filter(|(_, offer)| offer.verdict.is_good());
        let best = || groups.iter().filter_map(ask).min_by_key(|(group, offer)| scale_up::preference(group, offer));
        let chosen = || {
            let (mut round, offer_of) = (cluster_autoscaler::Round::default(), |it| ask(it).map(|it| it.1));
            Some(round.next(&self.cluster, &groups, (&pod, pending.len()), best()?, offer_of))
        };
        let Some((group, offer)) = again.or_else(chosen) else { return false };
        if !offer.verdict.is_good() && reach == Reach::Sure {
            *has_hope = true;
            return false;
        }
        let Some(template) = &offer.node else {
            NewNodes::add(&mut self.new_nodes, &group.id, false, offer.scale_up.instance_types.first());
            self.doubts.extend(offer.gap.map(|gap| (pod.workload.clone(), gap)));
            if pod.id != PodEntry::NEW {
                self.cluster.remove_pod(pod.id);
            }
            self.land(&pod, Landing::Fargate(group.id.clone()));
            return true;
        };
        let growth = self.cluster.growth.get(&group.id).cloned().unwrap_or_default();
        let node = self.launch(group, template, offer.arriving, offer.gap.clone());
        search.filter = Filter::new(&self.cluster, &pod);
        if !search.filter.fits(&self.cluster, node) {
            let daemons: Vec<PodId> = self.cluster.pods_on(node).map(|entry| entry.id).collect();
            daemons.into_iter().for_each(|id| _ = self.cluster.remove_pod(id));
            self.cluster.live.remove(node);
            self.cluster.growth.insert(group.id.clone(), growth);
            search.filter = Filter::new(&self.cluster, &pod);
            return false;
        }
        NewNodes::add(
            &mut self.new_nodes,
            &group.id,
            offer.arriving.is_some(),
            template.node.labels.get(INSTANCE_TYPE_LABEL),
        );
        self.last_growth.retain(|(spec, _)| !wants_same_nodes(spec, pod.spec()));
        self.last_growth.truncate(REMEMBERED);
        self.last_growth.insert(0, (pod.shape().spec.clone(), group.id.clone()));
        self.openings += 1;
        self.bind(search, node);
        true
    }

    /// Launches one of Karpenter's batches, if that gives the first of the pods a node.
    fn provision(&mut self, search: &mut Search, pending: &[PodEntry]) -> bool {
        let pods: Vec<&PodEntry> = pending.iter().collect();
        let tried = karpenter::plan(&self.cluster, &pods).find_map(|plan| {
            let mut cluster = self.cluster.clone();
            let launched = scale_up::launch_planned(&mut cluster, plan.nodes);
            let filter = Filter::new(&cluster, &search.filter.pod);
            let (node, _) = launched.iter().find(|(node, _)| filter.fits(&cluster, *node))?;
            Some((*node, cluster, filter, launched))
        });
        let Some((node, cluster, filter, launched)) = tried else { return false };
        (self.cluster, search.filter) = (cluster, filter);
        self.record(launched);
        self.bind(search, node);
        true
    }

    fn record(&mut self, launched: Vec<(NodeId, PlannedNode)>) {
        for (node, PlannedNode { group, summary, pods, .. }) in launched {
            NewNodes::add_planned(&mut self.new_nodes, &group, PlannedNodes { replicas: pods.len(), ..summary });
            self.launched.insert(node, Launched { group, doubt: None, possibilities: Vec::new() });
        }
        self.openings += 1;
    }

    /// Karpenter packs the pods of all workloads in one batch. Says whether that gave any of them a node.
    pub(super) fn provision_together(&mut self, queue: &mut Vec<Batch>) -> bool {
        if queue.len() < 2 || self.cluster.groups.iter().all(|group| group.pool().is_none()) {
            return false;
        }
        let is_awaited = |pod| scale_up::is_awaited(&self.cluster, &Filter::new(&self.cluster, pod));
        let asking =
            queue.iter().enumerate().filter(|(_, batch)| batch.pods.first().is_some_and(|pod| !is_awaited(pod)));
        let places: Vec<(usize, usize)> = asking
            .flat_map(|(at, batch)| (0..if batch.ordered { 1 } else { batch.pods.len() }).map(move |pod| (at, pod)))
            .collect();
        let pods: Vec<&PodEntry> = places.iter().map(|(batch, pod)| &queue[*batch].pods[*pod]).collect();
        let Some(Plan { nodes, on_existing }) = karpenter::plan(&self.cluster, &pods).next() else { return false };
        let mut next = self.clone();
        let launched = scale_up::launch_planned(&mut next.cluster, nodes);
        let on_launched = launched.iter().flat_map(|(node, planned)| planned.pods.iter().map(|pod| (*pod, *node)));
        let intended: BTreeMap<usize, NodeId> = on_launched.chain(on_existing).collect();
        next.record(launched);

        let (mut search, mut placed) = (None::<Search>, BTreeSet::new());
        for (at, node) in intended {
            let search = Search::turn_to(&mut search, &next.cluster, pods[at].clone());
            if search.filter.fits(&next.cluster, node) {
                next.bind(search, node);
                placed.insert(places[at]);
            }
        }
        if placed.is_empty() {
            return false;
        }
        placed.into_iter().rev().for_each(|(batch, pod)| _ = queue[batch].pods.remove(pod));
        queue.retain(|batch| !batch.pods.is_empty());
        *self = next;
        true
    }

    /// `None` if the group will not help. An offer spells out why, which is too slow to ask of every group.
    fn offer(&self, filter: &Filter, group: &GroupEntry) -> Option<Offer> {
        let (cluster, next) = (&self.cluster, &group.next);
        if let Some(asg) = group.scaling() {
            let (added, arrived) = cluster.growth.get(&group.id).map_or((0, 0), |it| (it.added, it.arrived.len()));
            let headroom =
                cluster_autoscaler::max_size(&cluster.objects.scalers, asg).0.saturating_sub(asg.size.desired);
            let is_shut = !next.gates.is_empty() || headroom.max(0) as usize <= added;
            let is_known = next.doubt.is_none() && !group.nodes.is_empty();
            let fits = |it: &Arc<NodeTemplate>| filter.distance_on(cluster, it.id, &it.daemons) == 0;
            if is_shut && arrived >= next.arriving.len() || is_known && !next.real.iter().any(fits) {
                return None;
            }
        }
        scale_up::offer(cluster, filter, group).filter(|offer| offer.verdict != Verdict::Blocked)
    }

    fn launch(
        &mut self,
        group: &GroupEntry,
        template: &NodeTemplate,
        arriving: Option<usize>,
        doubt: Option<Gap>,
    ) -> NodeId {
        let node = scale_up::launch(&mut self.cluster, group, arriving, &template.node, &template.daemons);
        let possibilities = arriving.and_then(|at| group.next.arriving.get(at)).unwrap_or(&group.next.real).clone();
        self.launched.insert(node, Launched { group: group.id.clone(), doubt, possibilities });
        node
    }

    /// For a pod that is about to go to the node. One that was added for another pod may suit this one only by luck.
    pub(super) fn note_doubt(&mut self, filter: &Filter, node: NodeId) {
        let Some(Launched { group, doubt, possibilities }) = self.launched.get(&node) else { return };
        let is_luck = possibilities.len() > 1
            && !filter.pod.spec().depends_on_other_pods()
            && possibilities.iter().any(|it| filter.distance_on(&self.cluster, it.id, &it.daemons) > 0);
        let luck = is_luck.then(|| Gap::new(group.reference(), GapCause::SharedLaunchChoice));
        if let Some(gap) = doubt.clone().or(luck) {
            self.doubts.entry(filter.pod.workload.clone()).or_insert(gap);
        }
    }
}

fn wants_same_nodes(a: &PodSpec, b: &PodSpec) -> bool {
    a.node_selector == b.node_selector
        && a.affinity.node_affinity.required == b.affinity.node_affinity.required
        && a.tolerations == b.tolerations
        && a.container_peak(|it| &it.requests).keys().eq(b.container_peak(|it| &it.requests).keys())
}
