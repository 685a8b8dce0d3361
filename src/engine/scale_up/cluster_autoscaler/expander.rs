//! Which groups get the nodes when several would do: the expander picks one, which shares them with its like.
//!
//! Only groups that are sure to help are on offer. If the autoscaler picks one whose real node is of no use, it learns
//! so from that node, and picks again.

use std::collections::VecDeque;

use super::{
    belief,
    estimate::{Demand, Estimate},
    gates::autoscaler_for,
    limits,
    similar::are_similar,
};
use crate::{
    engine::{
        cluster::Cluster,
        index::{GroupEntry, Groups, NodeTemplate, PodEntry},
        scale_up::offer::Offer,
    },
    model::{Autoscaler, CPU, Expander, GPU, MEMORY, ScalingGroup},
};

/// The default of `--max-nodes-per-scaleup`.
const MOST_NODES: usize = 1000;

/// What is left of one round of the autoscaler: a group for each node that it has asked for.
#[derive(Default)]
pub struct Round<'a>(VecDeque<&'a GroupEntry>);

/// A group that would do, as the autoscaler sees it.
struct Candidate<'a> {
    group: &'a GroupEntry,
    scaling: &'a ScalingGroup,
    template: &'a NodeTemplate,
    size: usize,
    headroom: usize,
}

impl<'a> Round<'a> {
    /// The group that gets the next node for `remaining` such pods. That is `found`, unless `found` is a new node that
    /// an autoscaler would add. `ask` gives any group's offer.
    pub fn next(
        &mut self,
        cluster: &Cluster,
        groups: &'a Groups,
        (pod, remaining): (&PodEntry, usize),
        found: (&'a GroupEntry, Offer),
        ask: impl Fn(&'a GroupEntry) -> Option<Offer>,
    ) -> (&'a GroupEntry, Offer) {
        let scalers = &cluster.objects.scalers;
        let autoscaler_of = |group: &GroupEntry| autoscaler_for(scalers, group.scaling()?);
        let Some(autoscaler) = autoscaler_of(found.0).filter(|_| is_new_and_sure(&found.1)) else { return found };
        let sure = |group| ask(group).filter(|offer| offer.verdict.is_good()).map(|offer| (group, offer));
        while let Some(group) = self.0.pop_front() {
            if group.id == found.0.id {
                return found;
            } else if let Some(planned) = sure(group) {
                return planned;
            }
        }
        let is_its = |group: &&GroupEntry| autoscaler_of(group).is_some_and(|it| it.workload == autoscaler.workload);
        let mut offers: Vec<_> =
            groups.iter().filter(|it| it.id != found.0.id).filter(is_its).filter_map(sure).collect();
        // The autoscaler counts on the nodes that are on their way before it adds any.
        if let Some(at) = offers.iter().position(|(_, offer)| offer.arriving.is_some()) {
            return offers.swap_remove(at);
        }
        let all = offers.iter().chain([&found]);
        let mut candidates: Vec<_> = all.filter_map(|(group, offer)| Candidate::new(cluster, group, offer)).collect();
        candidates.sort_by_key(|it| &it.scaling.name);
        self.0 = plan(cluster, autoscaler, &candidates, pod, remaining);
        let first = self.0.pop_front();
        offers.into_iter().find(|(group, _)| first.is_some_and(|first| first.id == group.id)).unwrap_or(found)
    }
}

fn is_new_and_sure(offer: &Offer) -> bool {
    offer.verdict.is_good() && offer.arriving.is_none()
}

impl<'a> Candidate<'a> {
    fn new(cluster: &Cluster, group: &'a GroupEntry, offer: &Offer) -> Option<Self> {
        let (scaling, added) = (group.scaling()?, cluster.growth.get(&group.id).map_or(0, |growth| growth.added));
        let size = scaling.size.desired.max(0) as usize + added;
        Some(Self { group, scaling, template: group.next.believed.first()?, size, headroom: offer.scale_up.headroom? })
    }
}

/// The autoscaler's chain of expanders. Without the flag, it goes by the release.
pub fn expanders<'a>(cluster: &Cluster, autoscaler: &'a Autoscaler) -> &'a [Expander] {
    match autoscaler.expanders.as_slice() {
        [] if belief::minor(cluster, autoscaler) >= 33 => &[Expander::LeastWaste],
        [] => &[Expander::Random],
        stated => stated,
    }
}

/// One candidate, the groups that would share its nodes with itself first, and how many nodes they would get.
struct Choice<'c, 'a> {
    own: &'c Candidate<'a>,
    sharing: Vec<&'c Candidate<'a>>,
    estimate: Estimate,
}

fn plan<'a>(
    cluster: &Cluster,
    autoscaler: &Autoscaler,
    candidates: &[Candidate<'a>],
    pod: &PodEntry,
    remaining: usize,
) -> VecDeque<&'a GroupEntry> {
    let (rules, most_nodes) = (&autoscaler.balancing, limits::nodes_left(cluster, autoscaler).min(MOST_NODES));
    let (demand, mut choices) = (Demand::new(cluster, pod, remaining), Vec::new());
    for own in candidates {
        let others = candidates.iter().filter(|it| rules.is_on && it.group.id != own.group.id);
        let similar = others.filter(|it| are_similar(rules, own.template, it.template));
        let sharing: Vec<_> = [own].into_iter().chain(similar).collect();
        let headroom = sharing.iter().map(|it| it.headroom).sum::<usize>().min(most_nodes);
        choices.push(Choice { own, sharing, estimate: Estimate::new(&demand, own.template, headroom) });
    }
    let priorities = cluster.objects.scalers.priorities.get(&autoscaler.namespace);
    for expander in expanders(cluster, autoscaler) {
        // The least is the best.
        let score = |Choice { own, estimate, .. }: &Choice| match expander {
            Expander::LeastWaste => estimate.waste(pod, own.template),
            Expander::MostPods => -(estimate.pods as f64),
            Expander::LeastNodes => estimate.nodes as f64,
            Expander::Priority => {
                priorities.and_then(|it| it.of(&own.scaling.name)).map_or(f64::MAX, |it| -(it as f64))
            }
            Expander::Random | Expander::Grpc => 0.0,
        };
        let best = choices.iter().map(score).fold(f64::INFINITY, f64::min);
        choices.retain(|choice| score(choice) <= best);
    }
    // Where chance decides, the smallest node is named.
    let size = |it: &Choice| [GPU, CPU, MEMORY].map(|name| it.own.template.node.allocatable.get(name).copied());
    choices.into_iter().min_by_key(size).map(|choice| share(&choice.sharing, choice.estimate.nodes)).unwrap_or_default()
}

/// Each node goes to the group that is then the smallest, and of equals to the first in line. They line up by the size that
/// they start with. When a full group's turn comes, the head of the line takes its place.
fn share<'a>(groups: &[&Candidate<'a>], nodes: usize) -> VecDeque<&'a GroupEntry> {
    let mut line: VecDeque<(&Candidate, usize)> = groups.iter().map(|it| (*it, 0)).collect();
    line.make_contiguous().sort_by_key(|(it, _)| it.size);
    let mut shares = VecDeque::new();
    while shares.len() < nodes
        && let Some((at, (smallest, given))) =
            line.iter_mut().enumerate().min_by_key(|(_, (it, given))| it.size + given)
    {
        if *given < smallest.headroom {
            *given += 1;
            shares.push_back(smallest.group);
        } else {
            line.swap_remove_front(at);
        }
    }
    shares
}
