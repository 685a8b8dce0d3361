//! What one group would do for one pod that no node fits.

use std::sync::Arc;

use crate::{
    engine::{cluster::Cluster, filter::Filter, index::NodeTemplate},
    model::{Blocker, Cause, Fit, Gap, GrowthGate, ScaleUp, Str, Verdict, View},
};

/// How far a gate, or a blocker that only the autoscaler believes in, puts a group from helping.
pub(super) const SMALL_DISTANCE: u32 = 2;

pub struct Offer {
    /// Fits after scale-up, unknown or blocked.
    pub verdict: Verdict,
    /// Why it is unknown.
    pub gap: Option<Gap>,
    pub blockers: Vec<Blocker>,
    pub distance: u32,
    pub scale_up: ScaleUp,
    /// The node that the pod would fit, whether or not it would be launched. `None` on Fargate.
    pub node: Option<Arc<NodeTemplate>>,
    /// Which of the nodes on their way that is.
    pub arriving: Option<usize>,
}

/// One view's verdict on a pod.
pub(super) struct ViewFit<'a> {
    pub fit: Fit,
    pub fitting: Vec<&'a Arc<NodeTemplate>>,
    /// The closest possibility that does not fit, with its causes and their distance.
    pub failing: Option<(&'a Arc<NodeTemplate>, Vec<Cause>, u32)>,
}

pub(super) fn judge<'a>(cluster: &Cluster, filter: &Filter, templates: &'a [Arc<NodeTemplate>]) -> ViewFit<'a> {
    let distances: Vec<u32> = templates.iter().map(|it| filter.distance_on(cluster, it.id, &it.daemons)).collect();
    let at = |fits: bool| templates.iter().zip(&distances).filter(move |(_, distance)| (**distance == 0) == fits);
    let fitting: Vec<_> = at(true).map(|(template, _)| template).collect();
    let closest = at(false).min_by_key(|(it, distance)| closeness(it, **distance));
    let failing = closest.map(|(it, distance)| (it, filter.causes_on(cluster, it.id, &it.daemons), *distance));
    let fit = match (fitting.is_empty(), &failing) {
        (true, None) => Fit::Unknown,
        (true, Some(_)) => Fit::Never,
        (false, Some(_)) => Fit::Sometimes,
        (false, None) => Fit::Always,
    };
    ViewFit { fit, fitting, failing }
}

/// Of the possibilities that do not fit, the least is the one to tell of.
pub fn closeness(template: &NodeTemplate, distance: u32) -> impl Ord + use<> {
    (distance, std::cmp::Reverse(template.size))
}

impl Offer {
    pub(super) fn new(real: Fit) -> Self {
        let scale_up = ScaleUp {
            real,
            believed: None,
            may_grow: true,
            nodes_needed: 0,
            nodes_arriving: 0,
            headroom: None,
            instance_types: Vec::new(),
            zones: Vec::new(),
            real_node: Arc::default(),
            believed_node: Arc::default(),
        };
        Self {
            verdict: Verdict::FitsAfterScaleUp,
            gap: None,
            blockers: Vec::new(),
            distance: 0,
            scale_up,
            node: None,
            arriving: None,
        }
    }

    pub(super) fn note(&mut self, view: View, causes: impl IntoIterator<Item = Cause>) {
        self.blockers.extend(causes.into_iter().map(|cause| Blocker { view, ..cause.into() }));
    }

    pub(super) fn block(&mut self, distance: u32) {
        (self.verdict, self.gap) = (Verdict::Blocked, None);
        self.distance += distance;
    }

    pub(super) fn close(&mut self, gates: impl IntoIterator<Item = GrowthGate>) {
        for gate in gates {
            self.scale_up.may_grow = false;
            self.block(SMALL_DISTANCE);
            self.note(View::Growth, [Cause::Growth(gate)]);
        }
    }

    /// Makes it unknown, unless it is blocked whatever the gap hides.
    pub(super) fn doubt(&mut self, gap: impl FnOnce() -> Gap) {
        if self.verdict == Verdict::FitsAfterScaleUp {
            (self.verdict, self.gap) = (Verdict::Unknown, Some(gap()));
        }
    }
}

/// The distinct values of a label, in the templates' order.
pub(super) fn values<'a>(templates: impl Iterator<Item = &'a Arc<NodeTemplate>>, key: &str) -> Vec<Str> {
    let mut values = Vec::new();
    for value in templates.filter_map(|it| it.node.labels.get(key)) {
        if !values.contains(value) {
            values.push(value.clone());
        }
    }
    values
}
