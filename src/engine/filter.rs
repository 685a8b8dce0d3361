//! One pod against every node: the scheduler's filtering, with all its checks kept.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    cluster::Cluster,
    devices,
    index::{NodeId, NodeSet, PodEntry, PodId},
    rules::{self, Check, NodeInfo, PreFilterState, Predicate, Reason},
};
use crate::model::{Cause, FARGATE_SCHEDULER, Str, Taint};

/// Valid for the cluster that it was made from, and for later states of it that it has been told about.
#[derive(Clone)]
pub struct Filter {
    pub pod: PodEntry,
    pub(super) state: PreFilterState,
    /// The nodes that the fixed checks leave.
    open: NodeSet,
    /// Other pods of at least this one's priority, for which the scheduler holds room.
    nominated_by_node: FxHashMap<NodeId, Vec<PodId>>,
}

impl Filter {
    pub fn new(cluster: &Cluster, pod: &PodEntry) -> Self {
        let spec = pod.spec();
        let ahead = |other: &PodEntry| {
            other.id != pod.id && other.spec().priority() >= spec.priority() && spec.node_name.is_empty()
        };
        let (mut nominated, mut nominated_by_node) = (Vec::new(), FxHashMap::<NodeId, Vec<PodId>>::default());
        for (node, other) in cluster.nominated().filter(|(_, other)| ahead(other)) {
            nominated.push(other);
            nominated_by_node.entry(node).or_default().push(other.id);
        }
        let state = rules::prepare(cluster, pod, &nominated);
        let mut open = cluster.live.clone();
        if !state.failures.is_empty() || !spec.scheduling_gates.is_empty() {
            open = NodeSet::default();
        }
        for check in &state.checks {
            if let Check::Fixed(fixed) = check {
                open -= fixed.nodes();
            }
        }
        Self { pod: pod.clone(), state, open, nominated_by_node }
    }

    /// The nodes that would fit if they held no pods, pod affinity aside.
    pub fn open(&self) -> &NodeSet {
        &self.open
    }

    /// What stops the pod on every node alike.
    pub fn pod_wide(&self) -> Vec<Cause> {
        let gates: Vec<Str> = self.pod.spec().scheduling_gates.iter().map(|gate| gate.name.clone()).collect();
        let gated = (!gates.is_empty()).then_some(Cause::Gated { gates });
        gated.into_iter().chain(self.state.failures.iter().filter_map(|failure| failure.cause.clone())).collect()
    }

    pub fn fits(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.fits_without(cluster, node, &[])
    }

    /// Whether it would fit once these pods had left the node.
    pub fn fits_without(&self, cluster: &Cluster, node: NodeId, removed: &[&PodEntry]) -> bool {
        let blocked =
            |info: &NodeInfo| self.state.checks.iter().any(|check| check.predicate().blocks(info)).then_some(());
        self.open.contains(node) && self.at(NodeInfo { removed, ..NodeInfo::new(cluster, node) }, blocked).is_none()
    }

    pub fn fitting(&self, cluster: &Cluster) -> NodeSet {
        let mut fitting = self.open.clone();
        (0..self.state.checks.len()).for_each(|check| fitting -= &self.blocked_by(cluster, check));
        fitting
    }

    /// Whether the other pod's node has room for just one more like this once that has left, and no other node gains any.
    pub fn fills_place_of(&self, cluster: &Cluster, other: &PodEntry) -> bool {
        let Some(node) = other.node.filter(|node| self.open.contains(*node)) else { return false };
        let is_same = |(name, requested): &(Str, i64)| {
            other.profile.request(name) == *requested && cluster.stock(name).free(node) >= 0
        };
        self.serves(&self.pod)
            && self.state.checks.iter().all(|check| matches!(check, Check::Fixed(_) | Check::Resource(_)))
            && self.pod.profile.requests.iter().all(is_same)
    }

    /// The nodes that cannot attach any more of the pod's volumes.
    pub fn at_volume_limit(&self, cluster: &Cluster) -> NodeSet {
        let mut full = NodeSet::default();
        let limits = self.state.checks.iter().filter(|check| matches!(check, Check::VolumeLimit(_)));
        limits.for_each(|check| full |= &check.predicate().blocked(cluster));
        full
    }

    /// How far a node that is not live, with these pods on it, is from fitting. Zero if it fits.
    pub fn distance_on(&self, cluster: &Cluster, node: NodeId, pods: &[PodEntry]) -> u32 {
        let mut distance = 0;
        self.each_failing(cluster, node, pods, |predicate, info| distance += predicate.reason(info).distance());
        distance
    }

    pub fn causes_on(&self, cluster: &Cluster, node: NodeId, pods: &[PodEntry]) -> Vec<Cause> {
        let (only, mut causes) = ([node].into_iter().collect(), Vec::new());
        self.each_failing(cluster, node, pods, |predicate, info| causes.push(predicate.cause(info, &only)));
        causes
    }

    fn each_failing(
        &self,
        cluster: &Cluster,
        node: NodeId,
        pods: &[PodEntry],
        mut tell: impl FnMut(&dyn Predicate, &NodeInfo),
    ) {
        // A DaemonSet's own pod is not in its way.
        let added: Vec<&PodEntry> = pods.iter().filter(|pod| pod.workload != self.pod.workload).collect();
        let info = NodeInfo { added: &added, ..NodeInfo::new(cluster, node) };
        self.state
            .checks
            .iter()
            .map(Check::predicate)
            .filter(|predicate| predicate.blocks(&info))
            .for_each(|predicate| tell(predicate, &info));
    }

    /// The nodes that one check rules out, live or not.
    pub(super) fn blocked_by(&self, cluster: &Cluster, check: usize) -> NodeSet {
        let predicate = self.state.checks[check].predicate();
        let mut blocked = predicate.blocked(cluster);
        for node in self.nominated_by_node.keys() {
            if self.at(NodeInfo::new(cluster, *node), |info| predicate.blocks(info).then_some(())).is_some() {
                blocked.insert(*node);
            }
        }
        blocked
    }

    /// Asks with the node's nominated pods added, then without: they take room, but cannot satisfy affinity.
    pub(super) fn at<T>(&self, info: NodeInfo, ask: impl Fn(&NodeInfo) -> Option<T>) -> Option<T> {
        let with_nominated = self.nominated_by_node.get(&info.node).and_then(|ids| {
            let added: Vec<&PodEntry> = ids.iter().map(|id| info.cluster.pod(*id)).collect();
            ask(&NodeInfo { added: &added, ..info })
        });
        with_nominated.or_else(|| ask(&info))
    }

    /// What the scheduler would say of the node: the reasons of the first plugin that fails.
    pub fn reasons(&self, cluster: &Cluster, node: NodeId) -> Vec<Reason> {
        if self.state.named_nodes.as_ref().is_some_and(|named| !named.contains(node)) {
            return vec![Reason::NotNamed];
        }
        let first_plugin = |info: &NodeInfo| {
            let mut reasons: Vec<Reason> = Vec::new();
            for check in &self.state.checks {
                if check.predicate().blocks(info) && !matches!(check, Check::Fixed(fixed) if !fixed.is_reported(info)) {
                    let reason = check.predicate().reason(info);
                    if reasons.iter().all(|earlier| earlier.is_listed_with(&reason)) {
                        reasons.push(reason);
                    }
                }
            }
            (!reasons.is_empty()).then_some(reasons)
        };
        self.at(NodeInfo::new(cluster, node), first_plugin).unwrap_or_default()
    }

    /// [`Self::reasons`] for all live nodes at once, a set at a time.
    fn by_reasons(&self, cluster: &Cluster) -> Vec<(Vec<Reason>, NodeSet)> {
        let asked = self.state.named_nodes.as_ref().map_or_else(|| cluster.live.clone(), |it| it.and(&cluster.live));
        let with_nominated = asked.and(&self.nominated_by_node.keys().copied().collect());
        let mut classes = vec![(Vec::new(), asked.without(&with_nominated))];
        for check in &self.state.checks {
            let mut blocked = check.predicate().blocked(cluster);
            if let Check::Fixed(fixed) = check {
                blocked -= fixed.unreported();
            }
            let Some(first) = blocked.iter().next() else { continue };
            let (reason, mut split) = (check.predicate().reason(&NodeInfo::new(cluster, first)), Vec::new());
            for (reasons, nodes) in &mut classes {
                if nodes.intersects(&blocked) && reasons.iter().all(|earlier: &Reason| earlier.is_listed_with(&reason))
                {
                    split.push((reasons.iter().chain([&reason]).cloned().collect(), nodes.and(&blocked)));
                    *nodes -= &blocked;
                }
            }
            classes.append(&mut split);
        }
        classes.push((vec![Reason::NotNamed], cluster.live.without(&asked)));
        classes.extend(with_nominated.iter().map(|node| (self.reasons(cluster, node), [node].into_iter().collect())));
        classes
    }

    /// The first sentence of the FailedScheduling message, for a pod that fits nowhere.
    pub fn scheduler_message(&self, cluster: &Cluster) -> String {
        if !self.pod.spec().node_name.is_empty() || self.pod.spec().scheduler_name == FARGATE_SCHEDULER {
            return String::new();
        }
        if !self.pod.spec().scheduling_gates.is_empty() {
            return "Scheduling is blocked due to non-empty scheduling gates".into();
        }
        if self.state.failures.first().is_some_and(|failure| failure.message.is_empty()) {
            return String::new();
        }
        if cluster.live.is_empty() {
            return "no nodes available to schedule pods".into();
        }
        let body = self.state.failures.first().map(|failure| failure.message.clone()).unwrap_or_else(|| {
            let mut by_text: BTreeMap<String, usize> = BTreeMap::new();
            for (reasons, nodes) in self.by_reasons(cluster).into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
                if reasons == [Reason::NotNamed] && !cluster.version().counts_unnamed_nodes() {
                    continue;
                }
                if reasons == [Reason::Taint] && !cluster.version().hides_taints() {
                    for taint in nodes.iter().filter_map(|node| self.first_untolerated(cluster, node)) {
                        let text = format!("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value);
                        *by_text.entry(text).or_default() += 1;
                    }
                    continue;
                }
                reasons
                    .iter()
                    .for_each(|reason| *by_text.entry(reason.text(cluster.version())).or_default() += nodes.len());
            }
            // Sorted as text, count included, so that "10 ..." comes before "2 ...".
            let mut items: Vec<String> =
                by_text.into_iter().map(|(reason, count)| format!("{count} {reason}")).collect();
            items.sort();
            items.join(", ")
        });
        let start = format!("0/{} nodes are available:", cluster.live.len());
        if body.is_empty() { start } else { format!("{start} {body}.") }
    }

    fn first_untolerated<'a>(&self, cluster: &'a Cluster, node: NodeId) -> Option<&'a Taint> {
        let tolerations = &self.pod.spec().tolerations;
        cluster.nodes.get(node).taints.iter().find(|taint| taint.repels() && !taint.is_tolerated_by(tolerations))
    }

    /// Takes note that a pod came to its node (1) or left it (-1). A pod that comes must be this one's twin.
    pub fn note(&mut self, pod: &PodEntry, change: i32) {
        self.state.checks.iter_mut().for_each(|check| check.predicate_mut().note(pod, change));
    }

    /// Whether, after this pod is placed, the filter serves for the other one too.
    pub fn serves(&self, other: &PodEntry) -> bool {
        std::sync::Arc::ptr_eq(&self.pod.profile, &other.profile)
            && self.state.unbound_claims.is_empty()
            && self.state.device_claims.is_none()
            && self.nominated_by_node.is_empty()
            && other.spec().volumes.iter().all(|volume| volume.ephemeral.is_none())
    }

    /// Puts the pod on the node, and gives its claims their volumes and devices.
    pub fn bind(&mut self, cluster: &mut Cluster, node: NodeId) -> PodId {
        self.state.unbound_claims.settle(cluster, node);
        let id = cluster.bind(&self.pod, node);
        self.note(cluster.pod(id), 1);
        if let Some(demand) = &self.state.device_claims {
            devices::settle(cluster, demand, id, node);
            *self = Self::new(cluster, &self.pod);
        }
        id
    }

    /// In how many independent ways placing this pod on one node narrows the choice for the next on other nodes.
    /// With at most one, the number of replicas that fit is the same in any order.
    pub fn couplings(&self, next: &PodEntry) -> usize {
        let PreFilterState { checks, unbound_claims, .. } = &self.state;
        // These alone make the first choice matter, so they count double.
        let first_choice_matters = unbound_claims.chooses_volumes()
            || unbound_claims.is_shared_with(next)
            || self.state.device_claims.as_ref().is_some_and(|demand| demand.has_shared_claim())
            || checks.iter().any(|check| matches!(check, Check::Affinity(affinity) if affinity.starts_series()));
        2 * usize::from(first_choice_matters)
            + checks.iter().filter(|check| check.predicate().couples_nodes(&self.pod)).count()
    }
}
