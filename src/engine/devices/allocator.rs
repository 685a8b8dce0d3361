//! Matches a pod's claims with one node's devices, by a search that backs up when a choice leads nowhere.

use std::sync::Arc;

use super::{
    demand::{Demand, OpenClaim, Selector, Tie, first_unmet, full_name},
    supply::{Supply, selects},
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{DeviceId, Grant, Match, NodeId, PodId},
    },
    model::{
        Attribute, CounterSet, DeviceChoice, DeviceConflict, DeviceProblem, DeviceRequest, ObjectRef, Quantity,
        ResourceSlice, Str,
    },
};

/// The scheduler also gives up on a node, after ten seconds.
const MOST_STEPS: usize = 20_000;
const MOST_DEVICES_IN_CLAIM: usize = 32;
const MOST_HOLDERS: usize = 5;

/// One way to meet one request, with the node's devices that suit it.
struct Way<'a> {
    claim: usize,
    request: &'a DeviceRequest,
    choice: &'a DeviceChoice,
    suitable: Vec<DeviceId>,
    wanted: usize,
    /// What must be met as well, before the next request.
    then: Option<Box<Way<'a>>>,
}

/// One device for one claim.
pub struct Pick {
    claim: usize,
    device: DeviceId,
    is_exclusive: bool,
    /// The places of the claim's constraints that cover it.
    constraints: Vec<usize>,
}

struct Search<'a> {
    supply: &'a Supply<'a>,
    claims: &'a [OpenClaim],
    picks: Vec<Pick>,
    steps: usize,
    /// The last that turned a device down: its claim, and its attribute.
    constraint: Option<(usize, Str)>,
}

pub fn allocate(supply: &Supply, demand: &Demand, node: NodeId) -> Result<Vec<Pick>, Box<DeviceConflict>> {
    let (cluster, devices) = (supply.cluster, supply.on(node));
    let it = cluster.nodes.get(node);
    let mut requests = Vec::new();
    for (at, claim) in demand.open.iter().enumerate() {
        if claim.is_resource && it.allocatable.get(&claim.name).is_some_and(|amount| !amount.is_zero()) {
            continue;
        }
        for (request, selectors) in claim.wanted.requests.iter().zip(&claim.selectors) {
            let choices: Vec<_> = request.choices().zip(selectors).collect();
            let ways = choices.iter().enumerate().map(|(rank, &(choice, selectors))| {
                let way = |choice, suitable, wanted| Way { claim: at, request, choice, suitable, wanted, then: None };
                let found = suitable(supply, claim, choice, selectors, &devices);
                if rank == 0 || !choice.wants_all() || !cluster.version().loses_track_of_fallbacks() {
                    return found.map(|(suitable, wanted)| way(choice, suitable, wanted));
                }
                let (first, of_first) = choices[0];
                let (own, others) = (selected(selectors, &devices), selected(of_first, &devices));
                let Some(one) = own.first().filter(|id| is_free(supply, choice, **id)) else {
                    return found.map(|_| way(choice, Vec::new(), 1));
                };
                let wanted = if first.wants_all() { others.len().checked_sub(1) } else { first.count.checked_sub(1) };
                let others = others.into_iter().skip(first.wants_all().into());
                let rest = way(first, others.filter(|id| is_free(supply, first, *id)).collect(), wanted.unwrap_or(1));
                Ok(Way { then: Some(Box::new(rest)), ..way(choice, vec![*one], 1) })
            });
            let (ways, faults): (Vec<_>, Vec<_>) = ways.partition(Result::is_ok);
            match faults.into_iter().next() {
                Some(Err(conflict)) if ways.is_empty() => return Err(conflict),
                _ if ways.is_empty() => {}
                _ => requests.push(ways.into_iter().flatten().collect::<Vec<_>>()),
            }
        }
    }
    let mut search = Search { supply, claims: &demand.open, picks: Vec::new(), steps: 0, constraint: None };
    if !search.meet(&requests) {
        return Err(Box::new(match search.constraint {
            Some((claim, attribute)) => {
                DeviceConflict::new(DeviceProblem::Constraint, &demand.open[claim].name, attribute)
            }
            None => DeviceConflict::new(DeviceProblem::Combination, &Str::default(), ""),
        }));
    }
    let is_out_of_reach = |tie: &Tie| match tie {
        Tie::Stored(selector) => selector.as_ref().is_some_and(|selector| !selects(selector, it)),
        Tie::Granted(at) => !cluster.devices.grants[*at].devices.iter().all(|id| supply.reaches(*id, it)),
    };
    match demand.settled.iter().find(|claim| is_out_of_reach(&claim.tie)) {
        Some(claim) => Err(Box::new(claim.conflict.clone())),
        None => Ok(search.picks),
    }
}

/// Gives a pod that has just been bound its devices.
pub fn settle(cluster: &mut Cluster, demand: &Demand, pod: PodId, node: NodeId) {
    let picks = allocate(&Supply::of(cluster), demand, node).unwrap_or_default();
    let grants = Arc::make_mut(&mut cluster.devices.grants);
    for claim in &demand.settled {
        if let Tie::Granted(at) = claim.tie {
            grants[at].pods.push(pod);
        }
    }
    for (at, claim) in demand.open.iter().enumerate() {
        let own = || picks.iter().filter(|pick| pick.claim == at);
        let exclusive = own().filter(|pick| pick.is_exclusive).map(|pick| pick.device).collect();
        let devices = own().map(|pick| pick.device).collect();
        grants.push(Grant { pods: vec![pod], shared: claim.shared.clone(), devices, exclusive });
    }
}

fn selected(selectors: &[Selector], devices: &[DeviceId]) -> Vec<DeviceId> {
    devices.iter().copied().filter(|id| first_unmet(selectors, *id).is_none()).collect()
}

fn is_free(supply: &Supply, choice: &DeviceChoice, id: DeviceId) -> bool {
    let is_tainted = supply.get(id).1.taints.iter().any(|taint| taint.keeps_off(&choice.tolerations));
    !is_tainted && (choice.admin_access || !supply.holders.contains_key(&id))
}

/// The free devices that suit the choice, and how many it takes. The error is the first test that leaves too few.
fn suitable(
    supply: &Supply,
    claim: &OpenClaim,
    choice: &DeviceChoice,
    selectors: &[Selector],
    devices: &[DeviceId],
) -> Result<(Vec<DeviceId>, usize), Box<DeviceConflict>> {
    let unmet = || devices.iter().filter_map(|id| first_unmet(selectors, *id));
    let mut left: Vec<DeviceId> = selected(selectors, devices);
    let wanted = if choice.wants_all() { left.len() } else { choice.count }.max(1);
    let conflict = |problem, culprit: &str, suitable| {
        let class = choice.device_class_name.clone();
        Box::new(DeviceConflict { class, wanted, suitable, ..DeviceConflict::new(problem, &claim.name, culprit) })
    };
    if left.len() < wanted {
        let failing = unmet().find(|(_, outcome)| *outcome == Match::Fails);
        let narrowing: Vec<&Selector> = unmet().map(|(it, _)| it).filter(|it| !it.is_of_class).collect();
        return Err(match (failing, narrowing.first()) {
            (Some((it, _)), _) => conflict(DeviceProblem::SelectorFails, &it.expression, left.len()),
            (_, Some(it)) if left.len() + narrowing.len() >= wanted => {
                conflict(DeviceProblem::Selector, &it.expression, left.len())
            }
            _ => conflict(DeviceProblem::TooFew, "", left.len() + narrowing.len()),
        });
    }
    let taint_of = |id: DeviceId| supply.get(id).1.taints.iter().find(|taint| taint.keeps_off(&choice.tolerations));
    let taint = left.iter().find_map(|id| taint_of(*id));
    left.retain(|id| taint_of(*id).is_none());
    if let Some(taint) = taint.filter(|_| left.len() < wanted) {
        return Err(conflict(DeviceProblem::Tainted, &taint.key, left.len()));
    }
    let (free, held): (Vec<DeviceId>, Vec<DeviceId>) = left.iter().partition(|id| is_free(supply, choice, **id));
    if free.len() < wanted {
        let mut holders: Vec<ObjectRef> = held.iter().map(|id| supply.holders[id].clone()).collect();
        holders.sort();
        holders.dedup();
        holders.truncate(MOST_HOLDERS);
        return Err(Box::new(DeviceConflict { holders, ..*conflict(DeviceProblem::InUse, "", left.len()) }));
    }
    Ok((free, wanted))
}

impl Search<'_> {
    fn meet(&mut self, requests: &[Vec<Way>]) -> bool {
        let Some((ways, later)) = requests.split_first() else { return true };
        ways.iter().any(|way| self.choose(way, &way.suitable, way.wanted, later))
    }

    /// Picks `wanted` more of the candidates, and then meets the later requests.
    fn choose(&mut self, way: &Way, candidates: &[DeviceId], wanted: usize, later: &[Vec<Way>]) -> bool {
        if wanted == 0 {
            return match &way.then {
                Some(then) => self.choose(then, &then.suitable, then.wanted, later),
                None => self.meet(later),
            };
        } else if self.picks.iter().filter(|pick| pick.claim == way.claim).count() + wanted > MOST_DEVICES_IN_CLAIM {
            return false;
        }
        for at in 0..(candidates.len() + 1).saturating_sub(wanted) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return false;
            } else if let Some(pick) = self.pick(way, candidates[at]) {
                self.picks.push(pick);
                if self.choose(way, &candidates[at + 1..], wanted - 1, later) {
                    return true;
                }
                self.picks.pop();
            }
        }
        false
    }

    /// `None` if the device does not go with those picked so far.
    fn pick(&mut self, way: &Way, device: DeviceId) -> Option<Pick> {
        let is_exclusive = !way.choice.admin_access;
        let is_taken = |pick: &Pick| pick.device == device && (is_exclusive || pick.claim == way.claim);
        if self.picks.iter().any(is_taken) || !self.has_counters_for(device) {
            return None;
        }
        let mut constraints = Vec::new();
        for (at, constraint) in self.claims[way.claim].wanted.constraints.iter().enumerate() {
            let is_named = |name: &Str| *name == way.request.name || *name == full_name(way.request, way.choice);
            let name = constraint.match_attribute.as_ref().or(constraint.distinct_attribute.as_ref());
            let Some(name) =
                name.filter(|_| constraint.requests.is_empty() || constraint.requests.iter().any(is_named))
            else {
                continue;
            };
            let (own, must_match) = (self.attribute(device, name), constraint.match_attribute.is_some());
            let mut earlier =
                self.picks.iter().filter(|pick| pick.claim == way.claim && pick.constraints.contains(&at));
            if own.is_none() || earlier.any(|pick| (self.attribute(pick.device, name) == own) != must_match) {
                self.constraint = Some((way.claim, name.clone()));
                return None;
            }
            constraints.push(at);
        }
        Some(Pick { claim: way.claim, device, is_exclusive, constraints })
    }

    /// An attribute of the driver's own domain may be stated without it.
    fn attribute(&self, device: DeviceId, name: &str) -> Option<&Attribute> {
        let (slice, device) = self.supply.get(device);
        let short = name.split_once('/').filter(|(domain, _)| *domain == slice.driver).map(|(_, short)| short);
        device.attributes.get(name).or_else(|| device.attributes.get(short?))
    }

    /// Whether the physical device has enough left for this partition of it.
    fn has_counters_for(&self, id: DeviceId) -> bool {
        let (slice, device) = self.supply.get(id);
        let is_of_pool = |other: &ResourceSlice| {
            (&other.driver, &other.pool.name, other.pool.generation)
                == (&slice.driver, &slice.pool.name, slice.pool.generation)
        };
        let sum = |sets: &mut dyn Iterator<Item = &CounterSet>, set: &Str, counter: &Str| {
            sets.filter(|it| it.name == *set)
                .filter_map(|it| it.counters.get(counter))
                .fold(Quantity::ZERO, |sum, it| sum + it.value)
        };
        device.consumes_counters.iter().all(|set| {
            set.counters.iter().all(|(counter, needed)| {
                let slices = self.supply.cluster.objects.devices.slices.iter().filter(|it| is_of_pool(it));
                let taken = self.supply.holders.keys().chain(self.picks.iter().map(|pick| &pick.device));
                let taken = taken.map(|id| self.supply.get(*id)).filter(|(slice, _)| is_of_pool(slice));
                let used = sum(&mut taken.flat_map(|(_, device)| &device.consumes_counters), &set.name, counter);
                used + needed.value <= sum(&mut slices.flat_map(|it| &it.shared_counters), &set.name, counter)
            })
        })
    }
}
