//! What is kept of a cluster's newest snapshot when the cache has no room for it: its pods, in a tenth of the memory that
//! the snapshot took. Only its other objects then have to be read and decoded again.

use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::{
    engine::Cluster,
    input::{CarriedPods, Contents, Hash, Settings},
    model::{Pod, Str},
};

#[derive(Default)]
pub(super) struct Dormant {
    /// The hashes of the objects that are not among its pods.
    pub others: Vec<Hash>,
    pods: Vec<Replica>,
    /// One of each run of pods that differ only in what a [`Replica`] holds.
    models: Vec<Pod>,
    /// The pods' names, one after another.
    names: String,
    nodes: Vec<Str>,
    settings: Vec<(Hash, Arc<Settings>)>,
}

struct Replica {
    model: u32,
    name_end: u32,
    node: u32,
    created: Option<Timestamp>,
    started: Option<Timestamp>,
}

fn is_replica_of(model: &Pod, pod: &Pod) -> bool {
    let Pod {
        name: _,
        node: _,
        created: _,
        started: _,
        shape,
        shape_by_totals,
        owner,
        phase,
        ready,
        unready,
        ailment,
        terminating,
        waiting,
    } = model;
    Arc::ptr_eq(shape, &pod.shape)
        && [shape_by_totals, &pod.shape_by_totals].iter().all(|it| it.is_none())
        && [waiting, &pod.waiting].iter().all(|it| it.is_none())
        && (owner, phase, ailment) == (&pod.owner, &pod.phase, &pod.ailment)
        && (*ready, *unready, *terminating) == (pod.ready, pod.unready, pod.terminating)
}

impl Dormant {
    pub fn of(cluster: &Cluster, contents: &Contents) -> Self {
        let (mut it, mut node_places) = (Self::default(), FxHashMap::default());
        for pod in cluster.stored_pods().map(|entry| &entry.pod) {
            if it.models.last().is_none_or(|model| !is_replica_of(model, pod)) {
                it.models.push(pod.clone());
            }
            it.names.push_str(&pod.name);
            let node = *node_places.entry(&pod.node).or_insert_with(|| {
                it.nodes.push(pod.node.clone());
                it.nodes.len() as u32 - 1
            });
            let (model, name_end) = (it.models.len() as u32 - 1, it.names.len() as u32);
            it.pods.push(Replica { model, name_end, node, created: pod.created, started: pod.started });
        }
        it.pods.shrink_to_fit();
        it.names.shrink_to_fit();
        it.models.shrink_to_fit();
        it.others = contents.others().map(|(content, _)| content.hash).collect();
        it.settings = contents.settings_of_pods(|_| true);
        it
    }

    /// About how many objects of a loaded snapshot take as much memory. A pod that is like no other saves little.
    pub fn weight(&self) -> usize {
        self.models.len() + (self.pods.len() + self.others.len()) / 12
    }

    /// With no contents, so the snapshot that they go into is no base for another.
    pub fn pods(self: Arc<Self>) -> CarriedPods {
        let (count, settings) = (self.pods.len(), self.settings.clone());
        let pod = move |at: usize| {
            let Replica { model, name_end, node, created, started } = self.pods[at];
            let name_start = at.checked_sub(1).map_or(0, |before| self.pods[before].name_end);
            let name = Str::new(&self.names[name_start as usize..name_end as usize]);
            Pod {
                name,
                node: self.nodes[node as usize].clone(),
                created,
                started,
                ..self.models[model as usize].clone()
            }
        };
        CarriedPods { pods: Box::new((0..count).map(pod)), contents: Vec::new(), settings }
    }
}
