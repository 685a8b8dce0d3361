//! Places a reconciliation's pods one after another, in one order.

use std::{collections::VecDeque, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    cluster::Cluster,
    controllers::Reconciliation,
    filter::Filter,
    index::{NodeId, PodEntry, PodId},
    preemption::{self, Eviction},
};
use crate::model::{CPU, Phase, Victim, cancel};

/// Keeps a step of a large rollout from looking at every old pod.
const MOST_DELETION_CHOICES: usize = 64;
/// Once so many in a row have not fitted, it is quicker to judge all the nodes at once.
const NODES_TRIED_SINGLY: usize = 64;

/// How to choose among the nodes that fit. The scheduler's choice depends on scores, and on chance among equals.
#[derive(Clone, Copy)]
pub enum Choice {
    /// Each node in turn.
    Spread,
    /// The same node until it is full.
    Pack,
    /// The node with the largest share of its CPU free, which is roughly what the scheduler prefers.
    Emptiest,
    /// Any node, drawn with this seed.
    Random(u64),
}

/// One pod's turn with the scheduler, and the cluster as it then is.
pub struct SchedulingCycle {
    pub cluster: Cluster,
    pub filter: Filter,
}

#[derive(Clone)]
pub struct Run<'a> {
    work: &'a Reconciliation,
    pub cluster: Cluster,
    /// Positions in the reconciliation of the pods that have no node.
    pub queue: VecDeque<usize>,
    /// How many at the back of the queue have been tried since a pod was last placed.
    tried: usize,
    /// The old pods in the order of their deletion. The first `retired` are gone.
    old: Vec<PodId>,
    retired: usize,
    /// For the front of the queue, once `advance` has been called.
    filter: Option<Filter>,
    last_node: Option<NodeId>,
    /// The node that was launched for a pod, by its position.
    intended: FxHashMap<usize, NodeId>,
    pub victims: Vec<Victim>,
    /// Preemptions that no placement has followed yet.
    nominations: usize,
    pub preempting: usize,
    /// How many went to nodes that a simulation added.
    pub on_launched: usize,
    pub first_preemption: Option<Arc<SchedulingCycle>>,
    fingerprint: u64,
}

impl<'a> Run<'a> {
    /// With the old pods gone that go before any new one is placed.
    pub fn new(cluster: Cluster, work: &'a Reconciliation) -> Self {
        let mut run = Self::unstarted(cluster, work);
        while run.deletable() > 0 {
            run.retire(0);
        }
        run
    }

    pub fn unstarted(cluster: Cluster, work: &'a Reconciliation) -> Self {
        let queue = (0..work.pods.len()).collect();
        Self {
            work,
            cluster,
            queue,
            tried: 0,
            old: work.retire.iter().map(|(_, id)| *id).collect(),
            retired: 0,
            filter: None,
            last_node: None,
            intended: FxHashMap::default(),
            victims: Vec::new(),
            nominations: 0,
            preempting: 0,
            on_launched: 0,
            first_preemption: None,
            fingerprint: 0,
        }
    }

    /// A run in which no further old pod goes.
    pub fn keeping_old_pods(mut self) -> Self {
        self.old.truncate(self.retired);
        self
    }

    pub fn placed(&self) -> usize {
        self.work.pods.len() - self.queue.len()
    }

    /// The old pods that the controller has yet to delete.
    pub fn old_pods(&self) -> impl Iterator<Item = PodId> {
        self.old[self.retired..].iter().copied()
    }

    /// How many of `old_pods` could be the one that the controller deletes now. Zero if it has to wait.
    ///
    /// Among equally healthy pods, a ReplicaSet goes by how many new ones have reached their nodes by then, by
    /// roughly how old they are, and then by UID. So any of them may be next.
    pub fn deletable(&self) -> usize {
        let Some(first) = self.old_pods().next().filter(|_| self.work.retire[self.retired].0 <= self.placed()) else {
            return 0;
        };
        let health = |id: PodId| {
            let pod = &self.cluster.pod(id).pod;
            (pod.terminating, pod.node.is_empty(), pod.phase == Phase::Running, pod.ready)
        };
        let choices = if self.work.rolling.is_some() { MOST_DELETION_CHOICES } else { 1 };
        self.old_pods().take(choices).take_while(|id| health(*id) == health(first)).count()
    }

    /// Deletes one of the first `deletable` old pods.
    pub fn retire(&mut self, which: usize) {
        self.old.swap(self.retired, self.retired + which);
        let id = self.old[self.retired];
        self.retired += 1;
        self.fingerprint = self.fingerprint.wrapping_add(mix(!(id as u64)));
        if self.cluster.remove_pod(id)
            && let Some(filter) = &mut self.filter
        {
            filter.note(self.cluster.pod(id), -1);
        }
    }

    /// Turns to the next pod that is worth trying. Returns false when the run is over.
    pub fn advance(&mut self) -> bool {
        cancel::checkpoint();
        let is_over = self.tried >= self.queue.len() || self.tried > 0 && self.work.ordered;
        let Some(pod) = self.queue.front().filter(|_| !is_over).map(|at| &self.work.pods[*at]) else { return false };
        match &mut self.filter {
            Some(filter) if filter.serves(pod) => filter.pod = pod.clone(),
            filter => *filter = Some(Filter::new(&self.cluster, pod)),
        }
        true
    }

    pub fn filter(&self) -> Option<&Filter> {
        self.filter.as_ref()
    }

    /// The nodes that the current pod fits, and the preemptions that the waiting pods could start.
    ///
    /// A pod preempts only if no node fits. But victims take a while to end, and meanwhile its twins preempt too.
    pub fn options(&self) -> Vec<Eviction> {
        let Some(filter) = &self.filter else { return Vec::new() };
        let fitting = self
            .own_nomination(filter)
            .map_or_else(|| filter.fitting(&self.cluster), |node| [node].into_iter().collect());
        let may_preempt = fitting.is_empty() || (1..self.queue.len()).contains(&self.nominations);
        let evictions = preemption::evictions(&self.cluster, filter, filter.open().iter().filter(|_| may_preempt));
        fitting.iter().map(|node| Eviction { node, victims: Vec::new() }).chain(evictions).collect()
    }

    /// Evicts the victims and places nothing. A nomination holds only its own node, so a twin can take another that
    /// the eviction opened, and thereby close the nominated one.
    pub fn evict(&mut self, eviction: &Eviction) {
        let Some(filter) = self.filter.as_mut().filter(|_| !eviction.victims.is_empty()) else { return };
        self.first_preemption
            .get_or_insert_with(|| Arc::new(SchedulingCycle { cluster: self.cluster.clone(), filter: filter.clone() }));
        self.victims.extend(eviction.carry_out(&mut self.cluster, filter));
        self.nominations += 1;
        for (id, _) in &eviction.victims {
            self.fingerprint = self.fingerprint.wrapping_add(mix(!(*id as u64)));
        }
    }

    /// Places the current pod, or with `None` passes over it.
    pub fn take(&mut self, option: Option<Eviction>) {
        option.iter().for_each(|option| self.evict(option));
        let (Some(option), Some(filter)) = (option, &mut self.filter) else { return self.pass_over() };
        if self.nominations > 0 {
            self.nominations -= 1;
            self.preempting += 1;
        }
        filter.bind(&mut self.cluster, option.node);
        let which = self.queue.front().filter(|_| self.work.varied).map_or(0, |at| *at as u64);
        self.fingerprint = self.fingerprint.wrapping_add(mix(which << 32 | option.node as u64));
        self.queue.pop_front();
        self.on_launched += usize::from(self.cluster.launched.contains(option.node));
        (self.tried, self.last_node) = (0, Some(option.node));
    }

    /// Equal for runs that have put the same pods in the same places, and removed the same others.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn finish(mut self, choice: Choice) -> Self {
        if let (Choice::Random(seed), true) = (choice, self.work.varied && !self.work.ordered) {
            self.queue.make_contiguous().sort_by_key(|at| mix(mix(seed) ^ *at as u64));
        }
        loop {
            self.retire_due(choice);
            if !self.advance() {
                return self;
            }
            self.take_by(choice);
        }
    }

    /// Places the current pod or passes over it.
    pub fn take_by(&mut self, choice: Choice) {
        let fitting = self.fitting_node(choice);
        self.take(fitting.or_else(|| preemption::best(&self.cluster, self.filter.as_ref()?)));
    }

    /// Old pods take a while to end, so in a random run a new one that fits sometimes overtakes them.
    fn retire_due(&mut self, choice: Choice) {
        while let count @ 1.. = self.deletable() {
            let bits = match choice {
                Choice::Random(seed) if self.work.rolling.is_some() => mix(mix(!seed) ^ self.fingerprint) as usize,
                _ => 0,
            };
            match (bits & 1 == 1 && self.advance()).then(|| self.fitting_node(choice)).flatten() {
                Some(option) => self.take(Some(option)),
                None => self.retire((bits >> 1) % count),
            }
        }
    }

    /// Lets the pods that found no node try again, once `add` has given the cluster another.
    pub fn add_node(&mut self, add: impl FnOnce(&mut Cluster)) {
        self.last_node = self.cluster.nodes.len().checked_sub(1);
        self.change_cluster(add);
    }

    /// For what happens beside the run. The pods that found no node then try again.
    pub fn change_cluster(&mut self, change: impl FnOnce(&mut Cluster)) {
        self.start_over();
        change(&mut self.cluster);
    }

    /// The pods that exist and have no node, with their positions. A controller makes the rest only as these start.
    pub fn pending(&self) -> Vec<(usize, &'a PodEntry)> {
        let (work, old) = (self.work, self.old_pods().count());
        let at_once = match work.rolling {
            _ if work.ordered => 1,
            Some((surge, _)) if old > 0 => {
                (work.wanted + surge).saturating_sub(old + work.running + self.placed()).max(1)
            }
            _ => usize::MAX,
        };
        let mut positions = Vec::from(self.queue.clone());
        positions.sort_unstable();
        positions.into_iter().take(at_once).map(|at| (at, &work.pods[at])).collect()
    }

    /// Has each of these pods try that node first.
    pub fn intend(&mut self, nodes: impl IntoIterator<Item = (usize, NodeId)>) {
        self.intended = nodes.into_iter().collect();
    }

    /// Like [`Self::finish`], but only for the pods that have an intended node. A rollout's pods come in turn anyway.
    pub fn finish_intended(mut self, choice: Choice) -> Self {
        if self.retired < self.old.len() || self.work.ordered {
            return self.finish(choice);
        }
        let (intended, others): (VecDeque<usize>, VecDeque<usize>) =
            self.queue.iter().partition(|at| self.intended.contains_key(at));
        self.queue = intended;
        let mut run = self.finish(choice);
        run.queue.extend(others);
        run
    }

    /// Lets every pod that has no node try again.
    pub fn finish_again(mut self, choice: Choice) -> Self {
        self.start_over();
        self.finish(choice)
    }

    /// Counts the first pod that has no node as placed, on a node that is of no use to any other.
    pub fn place_elsewhere(&mut self) {
        self.start_over();
        self.queue.pop_front();
    }

    fn start_over(&mut self) {
        self.queue.make_contiguous().sort_unstable();
        (self.filter, self.tried) = (None, 0);
    }

    /// The first pod that is left without a node, and the cluster as the run leaves it.
    pub fn stop(&self) -> Option<SchedulingCycle> {
        let pod = &self.work.pods[*self.queue.iter().min()?];
        Some(SchedulingCycle { filter: Filter::new(&self.cluster, pod), cluster: self.cluster.clone() })
    }

    fn fitting_node(&self, choice: Choice) -> Option<Eviction> {
        let (cluster, filter) = (&self.cluster, self.filter.as_ref()?);
        let first_from = |start: usize| {
            let mut next = (start..cluster.nodes.len()).chain(0..start).filter(|node| filter.open().contains(*node));
            next.by_ref().take(NODES_TRIED_SINGLY).find(|node| filter.fits(cluster, *node)).or_else(|| {
                let fitting = next.next().map(|_| filter.fitting(cluster))?;
                fitting.iter().find(|node| *node >= start).or_else(|| fitting.iter().next())
            })
        };
        let intended =
            self.queue.front().and_then(|at| self.intended.get(at)).filter(|node| filter.fits(cluster, **node));
        let node = self.own_nomination(filter).or(intended.copied()).or_else(|| match choice {
            Choice::Spread => first_from(self.last_node.map_or(0, |node| node + 1)),
            Choice::Pack => first_from(self.last_node.unwrap_or(0)),
            Choice::Emptiest => {
                let stock = cluster.stock(CPU);
                filter.fitting(cluster).iter().min_by_key(|node| stock.thousandths_used(*node))
            }
            Choice::Random(seed) => {
                let fitting = filter.fitting(cluster);
                fitting.iter().nth(mix(mix(seed) ^ self.placed() as u64) as usize % fitting.len().max(1))
            }
        });
        node.map(|node| Eviction { node, victims: Vec::new() })
    }

    /// The scheduler tries a pod's nominated node first, and takes it if it fits.
    fn own_nomination(&self, filter: &Filter) -> Option<NodeId> {
        let node = self.cluster.nodes.find(filter.pod.pod.nominated_node()?)?;
        filter.fits(&self.cluster, node).then_some(node)
    }

    /// Sends the pod to the back of the queue, with those behind it that would fail in the same way.
    fn pass_over(&mut self) {
        let is_nominated = |at: &usize| self.work.pods[*at].pod.nominated_node().is_some();
        let alike = if self.work.varied || self.queue.iter().any(is_nominated) { 1 } else { self.queue.len() };
        self.queue.rotate_left(alike.min(self.queue.len()));
        self.tried += alike;
    }
}

/// SplitMix64's finaliser.
fn mix(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}
