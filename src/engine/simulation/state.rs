//! What one simulation has placed, evicted and launched so far.

use crate::{
    engine::{
        cluster::Cluster,
        filter::Filter,
        index::{NodeId, NodeSet, NodeTemplate, PodEntry, PodId},
    },
    model::{Gap, GroupId, NewNodes, ObjectRef, PodSpec, Victim},
};
use rustc_hash::FxHashMap;
use std::{collections::BTreeMap, sync::Arc};

/// Pods of one workload that want a node.
#[derive(Clone)]
pub struct Batch {
    pub workload: Arc<ObjectRef>,
    pub pods: Vec<PodEntry>,
    pub priority: i32,
    /// The controller makes no further pod while one is waiting.
    pub(super) ordered: bool,
    /// No group would add a node for it.
    pub(super) is_hopeless: bool,
}

#[derive(Clone)]
pub enum Landing {
    Node {
        node: NodeId,
        pod: PodId,
    },
    /// On a node of this profile, made for the pod.
    Fargate(GroupId),
}

#[derive(Clone)]
pub struct Simulation {
    pub cluster: Cluster,
    /// The pods that found no node.
    pub waiting: BTreeMap<Arc<ObjectRef>, Vec<PodEntry>>,
    pub landings: FxHashMap<Arc<ObjectRef>, Vec<Landing>>,
    /// Only pods that had a node in the snapshot.
    pub victims: Vec<Victim>,
    pub new_nodes: Vec<NewNodes>,
    /// For each workload that counts on a node that may not come, or may not suit it.
    pub doubts: FxHashMap<Arc<ObjectRef>, Gap>,
    pub(super) launched: FxHashMap<NodeId, Launched>,
    /// A pod that a group last grew for, with that group.
    pub(super) last_growth: Vec<(Arc<PodSpec>, GroupId)>,
    /// Pods that their controllers make again for victims, and that have not been queued yet.
    pub(super) evicted: Vec<PodEntry>,
    /// Counts placements.
    pub(super) progress: u64,
    /// Counts evictions and new nodes, either of which can make room for any pod.
    pub(super) openings: u64,
    pub(super) cursor: NodeId,
}

/// A filter, and what has been learnt with it.
pub(super) struct Search {
    pub filter: Filter,
    /// Nodes that it did not fit, and will not until a pod leaves.
    pub full: NodeSet,
}

impl Search {
    /// The last search if it serves this pod too, and otherwise a new one in its place.
    pub fn turn_to<'a>(last: &'a mut Option<Self>, cluster: &Cluster, pod: PodEntry) -> &'a mut Self {
        last.take_if(|it| !it.filter.serves(&pod));
        let search = last.get_or_insert_with(|| Self { filter: Filter::new(cluster, &pod), full: NodeSet::default() });
        search.filter.pod = pod;
        search
    }
}

impl Simulation {
    pub fn new(cluster: Cluster) -> Self {
        Self {
            cluster,
            waiting: BTreeMap::new(),
            landings: FxHashMap::default(),
            victims: Vec::new(),
            new_nodes: Vec::new(),
            doubts: FxHashMap::default(),
            launched: FxHashMap::default(),
            last_growth: Vec::new(),
            evicted: Vec::new(),
            progress: 0,
            openings: 0,
            cursor: 0,
        }
    }

    /// The workload's pods that found no node.
    pub fn left(&self, workload: &ObjectRef) -> impl Iterator<Item = &PodEntry> + use<'_> {
        self.waiting.get(workload).into_iter().flatten()
    }
}

/// How far a pod may go for a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Existing,
    Sure,
    /// A group that only might help is used last.
    Unsure,
}

#[derive(Clone)]
pub(super) struct Launched {
    pub group: GroupId,
    /// Why it may not come.
    pub doubt: Option<Gap>,
    /// What AWS may launch in its place.
    pub possibilities: Vec<Arc<NodeTemplate>>,
}
