//! One pod against every node: the scheduler's filtering, with all its checks kept.

use rustc_hash::FxHashMap;

use super::{
    cluster::Cluster,
    devices,
    index::{NodeId, NodeSet, PodEntry, PodId},
    rules::{self, BeforeNode, Check, NodeInfo, PreFilterState, Predicate, Reason},
};
use crate::model::{Cause, Str};

/// Valid for the cluster that it was made from, and for later states of it that it has been told about.
#[derive(Clone)]
pub struct Filter {
    pub pod: PodEntry,
    pub(super) state: PreFilterState,
    /// The nodes that the fixed checks leave.
    open: NodeSet,
    /// Other pods of at least this one's priority, for which the scheduler holds room.
    pub(super) nominated_by_node: FxHashMap<NodeId, Vec<PodId>>,
}

/// How a node fails a pod.
#[derive(Clone, Copy, PartialEq)]
pub struct Failure {
    /// A bit for each of the filter's checks.
    checks: u64,
    pub distance: u32,
}

impl Filter {
    pub fn new(cluster: &Cluster, pod: &PodEntry) -> Self {
        Self::prepare(cluster, pod, None)
    }

    /// For the cluster once it has gained this node, with its pods. It finds the same nodes as a new filter would, but takes
    /// over the counts for spread and anti-affinity.
    pub fn with_node(&self, cluster: &Cluster, node: NodeId) -> Self {
        let repels = cluster.pods_on(node).any(|pod| !pod.spec().affinity.pod_anti_affinity.required.is_empty());
        Self::prepare(cluster, &self.pod, (!repels).then_some(BeforeNode { checks: &self.state.checks, node }))
    }

    fn prepare(cluster: &Cluster, pod: &PodEntry, before: Option<BeforeNode>) -> Self {
        let spec = pod.spec();
        let ahead = |other: &PodEntry| {
            other.id != pod.id && other.spec().priority() >= spec.priority() && spec.node_name.is_empty()
        };
        let (mut nominated, mut nominated_by_node) = (Vec::new(), FxHashMap::<NodeId, Vec<PodId>>::default());
        for (node, other) in cluster.nominated().filter(|(_, other)| ahead(other)) {
            nominated.push(other);
            nominated_by_node.entry(node).or_default().push(other.id);
        }
        let state = rules::prepare(cluster, pod, &nominated, before);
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
        self.each_failing(cluster, node, pods, |_, predicate, info| distance += predicate.reason(info).distance());
        distance
    }

    /// Whether the node's labels or taints, or the place of a volume, keep the pod off it whatever else it holds.
    pub fn is_shut_out_of(&self, node: NodeId) -> bool {
        self.state.checks.iter().any(|check| matches!(check, Check::Fixed(fixed) if fixed.nodes().contains(node)))
    }

    /// For a node that is not live. `None` if it fits, or fails for anything but its labels, taints and size.
    pub fn plain_failure_on(&self, cluster: &Cluster, node: NodeId, pods: &[PodEntry]) -> Option<Failure> {
        let (mut failure, mut is_plain) = (Failure { checks: 0, distance: 0 }, self.state.checks.len() <= 64);
        self.each_failing(cluster, node, pods, |at, predicate, info| {
            let reason = predicate.reason(info);
            is_plain &= matches!(reason, Reason::NodeAffinity | Reason::Taint | Reason::Insufficient { .. });
            failure =
                Failure { checks: failure.checks | 1 << (at % 64), distance: failure.distance + reason.distance() };
        });
        (is_plain && failure.checks != 0).then_some(failure)
    }

    /// Whether a new node's fit is the same whatever other nodes there are, and whatever runs on them.
    pub fn ignores_other_nodes(&self, cluster: &Cluster) -> bool {
        let spec = self.pod.spec();
        self.state.checks.iter().all(|check| matches!(check, Check::Fixed(_) | Check::Resource(_)))
            && !spec.depends_on_other_pods()
            && !spec.keeps_replicas_apart()
            && spec.volumes.iter().all(|volume| volume.host_path.is_some())
            && spec.resource_claims.is_empty()
            && self.pod.profile.requests.iter().all(|(name, _)| cluster.class_behind(name).is_none())
    }

    pub fn causes_on(&self, cluster: &Cluster, node: NodeId, pods: &[PodEntry]) -> Vec<Cause> {
        let (only, mut causes) = ([node].into_iter().collect(), Vec::new());
        self.each_failing(cluster, node, pods, |_, predicate, info| causes.push(predicate.cause(info, &only)));
        causes
    }

    fn each_failing(
        &self,
        cluster: &Cluster,
        node: NodeId,
        pods: &[PodEntry],
        mut tell: impl FnMut(usize, &dyn Predicate, &NodeInfo),
    ) {
        // A DaemonSet's own pod is not in its way.
        let added: Vec<&PodEntry> = pods.iter().filter(|pod| pod.workload != self.pod.workload).collect();
        let info = NodeInfo { added: &added, ..NodeInfo::new(cluster, node) };
        for (at, predicate) in self.state.checks.iter().map(Check::predicate).enumerate() {
            if predicate.blocks(&info) {
                tell(at, predicate, &info);
            }
        }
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
