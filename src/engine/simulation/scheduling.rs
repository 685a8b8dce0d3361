//! Places waiting pods in one order. The cluster is changed in place and a workload's pods share one filter, so the cost
//! is by workload rather than by pod.

use std::{cmp::Reverse, sync::Arc};

use super::state::{Batch, Landing, Reach, Search, Simulation};
use crate::{
    engine::{
        controllers::{self, Mode},
        index::{NodeId, NodeSet, PodEntry, PodId},
        preemption::{self, Eviction},
        run::Choice,
    },
    model::{CPU, Kind, cancel},
};

impl Simulation {
    /// Deletes these pods, and places new ones like them on a copy of the simulation.
    pub fn restarting(&self, pods: &[PodId]) -> Self {
        let mut simulation = Self::new(self.cluster.clone());
        let reconciled = controllers::reconcile_stored(&mut simulation.cluster, pods, Mode::Restart);
        pods.iter().for_each(|id| _ = simulation.cluster.remove_pod(*id));
        simulation.place(Batch::of(&self.cluster, reconciled.pods), Choice::Spread);
        simulation
    }

    /// Places one more pod on a copy of the simulation.
    pub fn starting(&self, pod: &PodEntry) -> Self {
        let mut simulation = Self::new(self.cluster.clone());
        simulation.place(Batch::of(&self.cluster, [pod.clone()]), Choice::Spread);
        simulation
    }

    /// As in a cluster, existing nodes and preemption come first: an autoscaler sees only what the scheduler gave up on.
    pub(super) fn place(&mut self, mut queue: Vec<Batch>, choice: Choice) {
        queue = self.pass(queue, Reach::Existing, choice);
        while self.provision_together(&mut queue) {
            queue = self.pass(queue, Reach::Existing, choice);
        }
        for reach in [Reach::Sure, Reach::Unsure] {
            queue = self.pass(queue, reach, choice);
        }
        queue.into_iter().for_each(|batch| self.waiting.entry(batch.workload).or_default().extend(batch.pods));
    }

    /// Goes round the queue until no pod finds a node, and gives what is left of it.
    pub(super) fn pass(&mut self, batches: Vec<Batch>, reach: Reach, choice: Choice) -> Vec<Batch> {
        // Each batch with the progress and openings as they were after its last try.
        let mut queue: Vec<(Batch, Option<(u64, u64)>)> = batches.into_iter().map(|batch| (batch, None)).collect();
        loop {
            let evicted = std::mem::take(&mut self.evicted);
            queue.extend(Batch::of(&self.cluster, evicted).into_iter().map(|batch| (batch, None)));
            queue.sort_by_key(|(batch, _)| Reverse(batch.priority));
            let before = self.progress;
            for (batch, tried) in &mut queue {
                let leans = batch.pods.iter().any(|pod| pod.spec().depends_on_other_pods());
                if tried
                    .is_none_or(|(progress, openings)| openings < self.openings || leans && progress < self.progress)
                {
                    batch.is_hopeless &= !leans || tried.is_none();
                    self.place_batch(batch, reach, choice);
                    *tried = Some((self.progress, self.openings));
                }
            }
            queue.retain(|(batch, _)| !batch.pods.is_empty());
            if self.progress == before {
                return queue.into_iter().map(|(batch, _)| batch).collect();
            }
        }
    }

    fn place_batch(&mut self, batch: &mut Batch, reach: Reach, choice: Choice) {
        let pods = std::mem::take(&mut batch.pods);
        let (mut search, mut has_hope) = (None::<Search>, false);
        for (at, pod) in pods.iter().cloned().enumerate() {
            let pending = if batch.ordered { &pods[at..=at] } else { &pods[at..] };
            cancel::checkpoint();
            let is_like = |failed: &PodEntry| Arc::ptr_eq(&failed.profile, &pod.profile) && pod.pod.waiting.is_none();
            if batch.pods.last().is_some_and(|failed| batch.ordered || is_like(failed)) {
                batch.pods.push(pod);
                continue;
            }
            let search = Search::turn_to(&mut search, &self.cluster, pod);
            if let Some(node) = self.choose(search, choice).or_else(|| self.preempt(search, choice)) {
                self.bind(search, node);
            } else if batch.is_hopeless || !self.grow(search, reach, pending, &mut has_hope) {
                batch.pods.push(search.filter.pod.clone());
            }
        }
        batch.is_hopeless |= reach != Reach::Existing && !has_hope;
    }

    fn choose(&mut self, Search { filter, full }: &mut Search, choice: Choice) -> Option<NodeId> {
        let cluster = &self.cluster;
        let nominated = filter.pod.pod.nominated_node().and_then(|name| cluster.nodes.find(name));
        if let Some(node) = nominated.filter(|node| filter.fits(cluster, *node)) {
            return Some(node);
        }
        let (count, leans) = (cluster.nodes.len(), filter.pod.spec().depends_on_other_pods());
        let start = (self.cursor + usize::from(matches!(choice, Choice::Spread))).min(count);
        let mut fitting = (start..count).chain(0..start).filter(|node| {
            let is_worth_asking = filter.open().contains(*node) && !full.contains(*node);
            let fits = is_worth_asking && filter.fits(cluster, *node);
            if is_worth_asking && !fits && !leans {
                full.insert(*node);
            }
            fits
        });
        match choice {
            Choice::Spread | Choice::Pack => fitting.next(),
            Choice::Emptiest => {
                let stock = cluster.stock(CPU);
                fitting.min_by_key(|node| (stock.thousandths_used(*node), *node))
            }
            Choice::Random(seed) => self.dice(seed).choice(fitting.collect::<Vec<_>>()),
        }
    }

    fn dice(&self, seed: u64) -> fastrand::Rng {
        fastrand::Rng::with_seed(seed << 32 | self.progress)
    }

    /// Evicts pods, and gives the node that they leave. Their controllers make them again, so they join the queue.
    fn preempt(&mut self, search: &mut Search, choice: Choice) -> Option<NodeId> {
        let (cluster, filter) = (&self.cluster, &search.filter);
        let mut eviction = preemption::best(cluster, filter)?;
        if let Choice::Random(seed) = choice {
            // Start times settle what is left of a tie, and those of pods that have just moved are chance.
            let cost = |it: &Eviction| {
                let victims = it.victims.iter().map(|(id, breaks)| (cluster.pod(*id).spec().priority(), *breaks));
                let mut victims: Vec<_> = victims.collect();
                victims.sort_unstable();
                victims
            };
            let all = preemption::evictions(cluster, filter, filter.open().iter());
            let equals: Vec<Eviction> = all.filter(|it| cost(it) == cost(&eviction)).collect();
            eviction = self.dice(seed).choice(equals).unwrap_or(eviction);
        }
        let victims = eviction.carry_out(&mut self.cluster, &mut search.filter);
        for ((id, _), victim) in eviction.victims.iter().zip(victims) {
            let entry = self.cluster.pod(*id).clone();
            let landings = self.landings.get_mut(&entry.workload);
            let is_its = |it: &mut Landing| matches!(it, Landing::Node { pod, .. } if pod == id);
            let had_moved = landings.is_some_and(|all| all.extract_if(.., is_its).count() > 0);
            if !had_moved && !entry.pod.terminating {
                self.victims.push(victim);
            }
            if entry.workload.kind != Kind::Pod {
                self.evicted.extend(controllers::reconcile_stored(&mut self.cluster, &[*id], Mode::Restart).pods);
            }
        }
        search.full = NodeSet::default();
        self.openings += 1;
        Some(eviction.node)
    }

    pub(super) fn bind(&mut self, Search { filter, .. }: &mut Search, node: NodeId) {
        self.note_doubt(filter, node);
        let pod = filter.bind(&mut self.cluster, node);
        self.cursor = node;
        self.land(&filter.pod, Landing::Node { node, pod });
    }

    pub(super) fn land(&mut self, pod: &PodEntry, landing: Landing) {
        self.landings.entry(pod.workload.clone()).or_default().push(landing);
        self.progress += 1;
    }
}
