//! Groups whose next nodes fail a pod just as those of many closer groups do. To spell out why takes most of a
//! judgement's time in a cluster of hundreds of groups, and adds no kind of cause.

use std::sync::Arc;

use crate::{
    engine::{
        filter::Failure,
        index::{GroupEntry, NodeTemplate},
        run::SchedulingCycle,
        scale_up::{self, Offer},
    },
    model::{GroupVerdict, GrowthGate, Str, View},
};

/// A brief judgement has so many of the closest groups in full, and every group whose next node might do.
pub const CLOSEST_GROUPS: usize = 12;

/// All that decides how far a group of the autoscaler is from helping, but for the gates that close on one pod.
#[derive(PartialEq)]
pub struct Manner<'a> {
    real: Failure,
    believed: Failure,
    /// The distance of its nodes, if it has any.
    of_nodes: Option<u32>,
    gates: &'a [GrowthGate],
}

pub struct Repeats<'a> {
    cycle: &'a SchedulingCycle,
    selected_keys: Vec<Str>,
    /// With how many groups that fail in this manner have been spelled out.
    told: Vec<(Manner<'a>, usize)>,
}

impl<'a> Repeats<'a> {
    pub fn new(cycle: &'a SchedulingCycle) -> Self {
        let requirements = cycle.filter.pod.spec().node_requirements().into_iter().flatten();
        Self { cycle, selected_keys: requirements.map(|(it, _)| it.key).collect(), told: Vec::new() }
    }

    /// `None` unless labels, taints or size surely keep the pod off the next node, in truth and in the autoscaler's belief.
    pub fn manner(&self, group: &'a GroupEntry, existing: &GroupVerdict) -> Option<Manner<'a>> {
        let (SchedulingCycle { cluster, filter }, next) = (self.cycle, &*group.next);
        let may_gain_label =
            || group.nodes.is_empty() && self.selected_keys.iter().any(|key| group.may_gain_label(key));
        if group.scaling().is_none() || next.doubt.is_some() || !next.arriving.is_empty() || may_gain_label() {
            return None;
        }
        let closest = |templates: &[Arc<NodeTemplate>]| {
            let failure = |it: &NodeTemplate| filter.plain_failure_on(cluster, it.id, &it.daemons);
            let (first, others) = templates.split_first()?;
            let mut closest = (first, failure(first)?);
            for template in others {
                let own = failure(template)?;
                if scale_up::closeness(template, own.distance) < scale_up::closeness(closest.0, closest.1.distance) {
                    closest = (template, own);
                }
            }
            Some(closest.1)
        };
        let of_nodes = (!existing.blockers.is_empty()).then_some(existing.distance);
        Some(Manner { real: closest(&next.real)?, believed: closest(&next.believed)?, of_nodes, gates: &next.gates })
    }

    /// Whether a group that fails in this manner would come after [`CLOSEST_GROUPS`] others that do.
    pub fn is_told_enough(&self, manner: &Manner) -> bool {
        self.told.iter().any(|(known, count)| *count >= CLOSEST_GROUPS && known == manner)
    }

    /// For a group that was spelled out. A further gate puts it behind the others, so it then stands for none of them.
    pub fn note(&mut self, manner: Manner<'a>, offer: &Offer) {
        if offer.blockers.iter().filter(|it| it.view == View::Growth).count() == manner.gates.len() {
            match self.told.iter_mut().find(|(known, _)| *known == manner) {
                Some((_, count)) => *count += 1,
                None => self.told.push((manner, 1)),
            }
        }
    }
}
