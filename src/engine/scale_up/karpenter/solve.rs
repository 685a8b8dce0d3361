//! Packs one batch of pods as Karpenter does. Each pod goes to an existing node, else to the claim with the fewest pods
//! that can take it, else to a new claim of the first pool that can.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, VecDeque},
    rc::Rc,
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::{
    catalogue,
    claim::{Bounds, Claim, Misfit, Pool, Reservations, Terms},
    controller::Controller,
    demand::{Demand, Relaxation, Stage, volume_terms},
    existing::{self, Load},
    topology::{Binding, Topology},
    topology_group::tolerates,
    turns::{Packed, Turns},
};
use crate::{
    engine::index::{GroupEntry, NodeId, NodeSet, PodEntry},
    model::{CPU, Effect, HOSTNAME_LABEL, MEMORY, NodePool, PodRule, PodShape, PoolGate, Requirement, cancel},
};

/// Where a batch may put its pods.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Only this pool, even if it is closed. Otherwise every pool that is open.
    pub only: Option<(&'a GroupEntry, &'a NodePool)>,
    pub uses_existing_nodes: bool,
    pub bounds: Bounds,
    /// The places of pools whose launches fail. Karpenter tries again and again, so if a spread's tie can lead a pod past
    /// one of them, it will. For pod affinity it draws two domains, which must both miss in each pool: too rare to count on.
    pub failing: &'a [usize],
}

impl Scope<'_> {
    pub const ALL: Self = Self { only: None, uses_existing_nodes: true, bounds: Bounds::Kept, failing: &[] };
}

/// Pods are named by their places in the batch.
pub struct Solution<'a> {
    pub terms: Terms<'a>,
    pub pools: Vec<Pool<'a>>,
    pub claims: Vec<Packed<'a>>,
    pub on_nodes: Vec<(usize, NodeId)>,
    /// Why the last new claim that was tried could not take its pod, where the pool's labels and taints suited it.
    pub refusal: Option<Refusal>,
}

#[derive(Clone)]
pub enum Refusal {
    Labels,
    Topology(PoolGate),
    Misfit(Misfit),
}

/// One demand, with what has been worked out for it so far.
struct Asker {
    demand: Rc<Demand>,
    volumes: Vec<Vec<Requirement>>,
    roomy: NodeSet,
    repellers: Vec<Binding>,
    stages: Vec<Reached>,
    /// Of CPU and memory.
    requests: [i64; 2],
    /// How many of its pods have no node yet.
    waiting: usize,
}

/// A stage that has been reached, with the existing nodes and the claims that may still take it.
struct Reached {
    rules: Rc<[Binding]>,
    nodes: NodeSet,
    claims: Turns,
}

/// One stage of one pod.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    pod: usize,
    id: (usize, usize),
    demand: &'a Demand,
    stage: &'a Stage,
    rules: &'a [Binding],
}

struct Solver<'a> {
    solution: Solution<'a>,
    topology: Topology<'a>,
    askers: Vec<Asker>,
    askers_by_shape: FxHashMap<Arc<PodShape>, Vec<usize>>,
    /// How many pods have been put on claims.
    placed: isize,
    loads: BTreeMap<NodeId, Load>,
    failing: &'a [usize],
}

pub fn solve<'a>(controller: Controller<'a>, scope: Scope<'a>, pods: &[&PodEntry]) -> Solution<'a> {
    let ready = controller.ready_pools();
    let is_open = |(group, _): &(&GroupEntry, &NodePool)| group.next.gates.is_empty();
    let used = scope.only.map_or_else(|| ready.iter().copied().filter(is_open).collect(), |only| vec![only]);
    let mut taints = ready.iter().chain(&used).flat_map(|(_, pool)| &pool.taints);
    let relaxation = Relaxation {
        ignores_preferences: scope.bounds == Bounds::Lifted
            || controller.settings.is_some_and(|it| it.ignores_preferences),
        may_tolerate_preferences: taints.any(|taint| taint.effect == Effect::PreferNoSchedule),
    };
    let reservations =
        if scope.bounds == Bounds::Kept { Reservations::new(controller) } else { Reservations::default() };
    let solution = Solution {
        terms: Terms { controller, bounds: scope.bounds, reservations },
        pools: used.iter().map(|(group, pool)| Pool::new(controller, group, pool, scope.bounds)).collect(),
        claims: Vec::new(),
        on_nodes: Vec::new(),
        refusal: None,
    };
    let counted = ready.into_iter().chain(scope.only).collect();
    let mut solver = Solver {
        solution,
        topology: Topology::new(controller, counted),
        askers: Vec::new(),
        askers_by_shape: FxHashMap::default(),
        placed: 0,
        loads: BTreeMap::new(),
        failing: scope.failing,
    };

    let mut queue: Vec<(usize, usize)> = pods
        .iter()
        .enumerate()
        .map(|(at, pod)| (at, solver.asker(pod, &relaxation, scope.uses_existing_nodes)))
        .collect();
    queue.iter().for_each(|(_, asker)| solver.askers[*asker].waiting += 1);
    queue.sort_by_key(|(_, asker)| Reverse(solver.askers[*asker].requests));
    let mut queue = VecDeque::from(queue);
    // Those that have failed since a pod was last placed. One that fails goes to the back, for as long as others succeed.
    let (mut failed, mut failures) = (BTreeSet::new(), 0);
    while failures < queue.len()
        && let Some((pod, asker)) = queue.pop_front()
    {
        cancel::checkpoint();
        if !failed.contains(&asker) && solver.place(pod, asker) {
            (failed, failures) = (BTreeSet::new(), 0);
            solver.askers[asker].note_placed();
        } else {
            failed.insert(asker);
            failures += 1;
            queue.push_back((pod, asker));
        }
    }
    solver.solution.claims.sort_by_key(Packed::rank);
    solver.solution
}

impl Asker {
    fn note_placed(&mut self) {
        self.waiting -= 1;
        if self.waiting == 0 {
            self.stages.clear();
        }
    }
}

impl<'a> Solver<'a> {
    fn asker(&mut self, pod: &PodEntry, relaxation: &Relaxation, uses_existing_nodes: bool) -> usize {
        let controller = self.solution.terms.controller;
        let volumes = volume_terms(controller, pod);
        // A StatefulSet's pods differ in their names and claims, which matter only through `volumes`.
        let is_twin = |last: &Asker| Arc::ptr_eq(&last.demand.pod.profile, &pod.profile) && last.volumes == volumes;
        if self.askers.last().is_some_and(is_twin) {
            return self.askers.len() - 1;
        }
        let alike = self.askers_by_shape.entry(pod.pod.shape.clone()).or_default();
        if let Some(at) = alike.iter().rfind(|at| self.askers[**at].volumes == volumes) {
            return *at;
        }
        alike.push(self.askers.len());
        let demand = Demand::new(controller, pod, &volumes, relaxation);
        let roomy =
            if uses_existing_nodes { existing::with_room(controller.cluster, &demand) } else { NodeSet::default() };
        let repellers = self.topology.bind_repellers(pod);
        let requests = [CPU, MEMORY].map(|resource| pod.profile.request(resource));
        self.askers.push(Asker {
            demand: Rc::new(demand),
            volumes,
            roomy,
            repellers,
            stages: Vec::new(),
            requests,
            waiting: 0,
        });
        self.reach(self.askers.len() - 1, 0);
        self.askers.len() - 1
    }

    /// Prepares a stage when it is first needed, and gives its rules.
    fn reach(&mut self, asker: usize, stage: usize) -> Rc<[Binding]> {
        let Asker { demand, roomy, repellers, stages, .. } = &mut self.askers[asker];
        if stages.len() == stage {
            let stage = &demand.stages[stage];
            let rules = self.topology.bind(&demand.pod, stage).into_iter().chain(repellers.iter().copied()).collect();
            let nodes = existing::suiting(self.solution.terms.controller.cluster, roomy, stage);
            stages.push(Reached { rules, nodes, claims: Turns::default() });
        }
        stages[stage].rules.clone()
    }

    fn place(&mut self, pod: usize, asker: usize) -> bool {
        let demand = self.askers[asker].demand.clone();
        for (at, stage) in demand.stages.iter().enumerate() {
            let attempt = Attempt { pod, id: (asker, at), demand: &demand, stage, rules: &self.reach(asker, at) };
            if self.on_existing_node(&attempt) || self.on_claim(&attempt) || self.on_new_claim(&attempt) {
                return true;
            } else if matches!(self.solution.refusal, Some(Refusal::Misfit(Misfit::ReservationHeld))) {
                return false;
            }
        }
        false
    }

    fn on_existing_node(&mut self, attempt: &Attempt) -> bool {
        let (Attempt { demand, stage, rules, .. }, controller) = (*attempt, self.solution.terms.controller);
        let open = &mut self.askers[attempt.id.0].stages[attempt.id.1].nodes;
        for node in open.clone().iter() {
            let load = self.loads.entry(node).or_insert_with(|| Load::new(controller, node));
            let is_attachable = demand.volumes.iter().any(|term| load.labels.can_meet(term, |_| false));
            let has_keys = rules.iter().all(|rule| load.labels.get(self.topology.key(rule)).is_some());
            if !is_attachable || !has_keys || !load.has_room(controller.cluster, node, demand) {
                open.remove(node);
            } else if self.topology.choices(rules, &demand.pod, stage, &load.labels).is_ok() {
                load.add(demand);
                self.topology.record(&demand.pod, &load.taints, &load.labels);
                self.solution.on_nodes.push((attempt.pod, node));
                return true;
            }
        }
        false
    }

    fn on_claim(&mut self, attempt: &Attempt) -> bool {
        // Counts only rise, so only a rule about wider domains than the host can open a claim again.
        let may_reopen = attempt.rules.iter().any(|rule| self.topology.key(rule) != HOSTNAME_LABEL);
        let requests = self.askers[attempt.id.0].requests;
        let (mut turns, mut still_open, mut is_placed) =
            (std::mem::take(&mut self.reached(attempt).claims), Vec::new(), false);
        while !is_placed && let Some(at) = turns.next(&self.solution.claims, requests) {
            match self.try_claim(&self.solution.claims[at].claim, attempt) {
                Ok(claim) => {
                    self.commit(at, claim, attempt);
                    is_placed = true;
                }
                Err(Refusal::Topology(PoolGate::Topology { key, .. })) if key != HOSTNAME_LABEL => {}
                Err(Refusal::Misfit(Misfit::ReservationHeld)) => {}
                Err(Refusal::Misfit(_)) if may_reopen && !self.is_settled(at, attempt) => {}
                Err(refusal) => {
                    if matches!(refusal, Refusal::Misfit(Misfit::NoRoom)) {
                        self.solution.claims[at].note_full();
                    }
                    continue;
                }
            }
            still_open.push(at);
        }
        still_open.into_iter().for_each(|at| turns.put_back(&self.solution.claims, at));
        self.reached(attempt).claims = turns;
        is_placed
    }

    fn reached(&mut self, attempt: &Attempt) -> &mut Reached {
        &mut self.askers[attempt.id.0].stages[attempt.id.1]
    }

    /// Whether the claim has one domain for each of the rules, so that none of them can narrow it any further.
    fn is_settled(&self, claim: usize, attempt: &Attempt) -> bool {
        let labels = &self.solution.claims[claim].claim.requirements;
        attempt.rules.iter().all(|rule| labels.get(self.topology.key(rule)).is_some_and(|set| set.single().is_some()))
    }

    fn on_new_claim(&mut self, attempt: &Attempt) -> bool {
        self.solution.refusal = None;
        for at in 0..self.solution.pools.len() {
            let Solution { terms, pools, claims, .. } = &self.solution;
            let pool = &pools[at];
            if !tolerates(&attempt.stage.tolerations, &pool.spec.taints) {
                continue;
            }
            let catalogue = catalogue::of(terms.controller, pool.group, pool.spec);
            if catalogue.outage.is_some() && terms.bounds == Bounds::Kept {
                continue;
            }
            let empty = Claim::new(terms, at, pool, catalogue, claims.len());
            match self.try_claim(&empty, attempt) {
                Ok(claim) => {
                    self.solution.pools[at].charge(&claim);
                    self.topology.turn += 1;
                    self.solution.claims.push(Packed::new(empty));
                    self.commit(self.solution.claims.len() - 1, claim, attempt);
                    return true;
                }
                Err(refusal) => self.solution.refusal = Some(refusal),
            }
            if matches!(self.solution.refusal, Some(Refusal::Misfit(Misfit::ReservationHeld))) {
                break;
            }
        }
        false
    }

    fn try_claim(&self, claim: &Claim<'a>, attempt: &Attempt) -> Result<Claim<'a>, Refusal> {
        let (Attempt { demand, stage, rules, .. }, terms) = (*attempt, &self.solution.terms);
        let (keys, pool) = (terms.controller.keys, &self.solution.pools[claim.pool]);
        if !tolerates(&stage.tolerations, &pool.spec.taints) || !keys.can_meet(&claim.requirements, &stage.requirements)
        {
            return Err(Refusal::Labels);
        } else if demand.ports.iter().any(|port| pool.ports.iter().any(|held| held.clashes_with(port))) {
            return Err(Refusal::Misfit(Misfit::NoRoom));
        }
        let mut labels = claim.requirements.clone();
        labels.add_all(&stage.requirements);
        let mut refusal = Refusal::Labels;
        for volumes in demand.volumes.iter().filter(|volumes| keys.can_meet(&labels, volumes)) {
            let mut labels = labels.clone();
            labels.add_all(volumes);
            let choices = self.topology.choices(rules, &demand.pod, stage, &labels);
            let mut choices = choices.map_err(|gate| refusal = Refusal::Topology(gate)).unwrap_or_default();
            if self.failing.contains(&claim.pool)
                && !rules.iter().any(|(rule, _)| matches!(rule, PodRule::Affinity(_)))
                && let Some(futile) =
                    choices.iter().find(|choice| claim.with(terms, demand, (*choice).clone()).is_err())
            {
                choices = vec![futile.clone()];
            }
            for choice in choices {
                let narrowing = rules
                    .iter()
                    .find(|rule| choice.get(self.topology.key(rule)) != labels.get(self.topology.key(rule)));
                refusal = match (claim.with(terms, demand, choice), narrowing) {
                    (Ok(claim), _) => return Ok(claim),
                    (Err(Misfit::NoType), Some(rule)) => {
                        Refusal::Topology(self.topology.gate(rule, &demand.pod, stage))
                    }
                    (Err(misfit), _) => Refusal::Misfit(misfit),
                };
            }
        }
        Err(refusal)
    }

    fn commit(&mut self, at: usize, claim: Claim<'a>, attempt: &Attempt) {
        let Solution { terms, pools, claims, .. } = &mut self.solution;
        let (packed, pool) = (&mut claims[at], &mut pools[claim.pool]);
        terms.reservations.exchange(&packed.claim.reserved, &claim.reserved);
        self.topology.record(&attempt.demand.pod, &pool.spec.taints, &claim.requirements);
        if !terms.controller.release().tracks_ports_by_claim() {
            pool.ports.extend(attempt.demand.ports.iter().cloned());
        }
        self.placed += 1;
        packed.take(claim, attempt.pod, self.placed);
    }
}
