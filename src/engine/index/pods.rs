//! Pods, grouped by shape so that a selector is tested once for all the replicas of a workload.

use std::{collections::BTreeMap, hash::BuildHasher, sync::Arc};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{
    node_set::NodeId,
    nodes::NodeIndex,
    owners,
    pod_entry::{PodEntry, PodId, Profile},
    repellers::Repellers,
    shared::Column,
    users::{UserIndex, Users},
};
use crate::model::{FARGATE_SCHEDULER, LabelSelector, ObjectRef, Objects, Operator, Pod, PodShape, Str};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NamespaceScope {
    All,
    Only(Vec<Str>),
}

impl NamespaceScope {
    pub fn contains(&self, namespace: &Str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(namespace),
        }
    }
}

type ShapeId = u32;

#[derive(Default)]
struct NamespaceShapes {
    all: Vec<ShapeId>,
    by_label: FxHashMap<Str, FxHashMap<Str, Vec<ShapeId>>>,
}

/// Every list but `entries`, `by_workload`, `by_name`, `waiting`, `nominated` and `on_fargate` holds only pods that take
/// room on a node.
#[derive(Default)]
pub struct PodIndex {
    pub entries: Vec<PodEntry>,
    pub by_workload: BTreeMap<Arc<ObjectRef>, Vec<PodId>>,
    pub nominated: Vec<(NodeId, PodId)>,
    pub by_node: Vec<Vec<PodId>>,
    pub with_volumes_by_node: FxHashMap<NodeId, Vec<PodId>>,
    pub by_host_port: FxHashMap<i32, Vec<PodId>>,
    /// By namespace and the name in a `persistentVolumeClaim` volume.
    pub by_claim: FxHashMap<(Str, Str), Vec<PodId>>,
    pub repelling: Repellers,
    pub waiting: Vec<PodId>,
    pub terminating: Vec<PodId>,
    pub lowest_priority: Option<i32>,
    /// Those for Fargate's scheduler.
    pub on_fargate: Vec<PodId>,
    users: UserIndex,
    /// By the hash of the name, sorted.
    by_name: Vec<(u64, PodId)>,
    shapes: Vec<(Arc<Profile>, Vec<PodId>)>,
    by_namespace: FxHashMap<Str, NamespaceShapes>,
}

impl PodIndex {
    pub fn new(pods: Vec<Pod>, nodes: &NodeIndex, objects: &Objects) -> Self {
        let mut index = Self { by_node: vec![Vec::new(); nodes.len()], ..Self::default() };
        index.entries.reserve_exact(pods.len());
        let mut shape_ids: FxHashMap<*const PodShape, ShapeId> = FxHashMap::default();
        let mut workloads: FxHashSet<Arc<ObjectRef>> = FxHashSet::default();
        for pod in pods {
            let id = index.entries.len() as PodId;
            let shape = *shape_ids.entry(Arc::as_ptr(&pod.shape)).or_insert_with(|| index.add_shape(&pod.shape));
            let sibling = index.entries.last().filter(|last| owners::are_siblings(&last.pod, &pod));
            let workload = sibling.map(|last| last.workload.clone()).unwrap_or_else(|| {
                let workload = Arc::new(owners::top_level(&pod, objects));
                workloads.get(&workload).cloned().unwrap_or_else(|| {
                    workloads.insert(workload.clone());
                    workload
                })
            });
            index.by_name.push((FxBuildHasher.hash_one(pod.name.as_str()), id));
            index.on_fargate.extend((pod.shape.spec.scheduler_name == FARGATE_SCHEDULER).then_some(id));
            let node = nodes.find(&pod.node).filter(|_| !pod.is_finished());
            if let Some(nominated) = pod.nominated_node().and_then(|name| nodes.find(name))
                && !pod.is_finished()
                && pod.shape.spec.uses_default_scheduler()
            {
                index.nominated.push((nominated, id));
            }
            let profile = index.shapes[shape as usize].0.clone();
            if let Some(node) = node {
                index.add_resident(id, shape, &profile, node);
                index.terminating.extend(pod.terminating.then_some(id));
            }
            index.waiting.extend((pod.node.is_empty() && pod.is_active()).then_some(id));
            index.entries.push(PodEntry { id, pod, profile, node, workload });
        }
        for run in index.entries.chunk_by(|a, b| Arc::ptr_eq(&a.workload, &b.workload)) {
            index.by_workload.entry(run[0].workload.clone()).or_default().extend(run.iter().map(|entry| entry.id));
        }
        index.by_name.sort_unstable();
        index.users = UserIndex::new(nodes.len());
        index.repelling = Repellers::new(index.shapes.iter().map(|(profile, pods)| (&*profile.shape, pods.as_slice())));
        index
    }

    fn add_shape(&mut self, shape: &Arc<PodShape>) -> ShapeId {
        let id = self.shapes.len() as ShapeId;
        self.shapes.push((Profile::new(shape.clone()), Vec::new()));
        let namespace = self.by_namespace.entry(shape.namespace.clone()).or_default();
        namespace.all.push(id);
        for (key, value) in &shape.labels {
            namespace.by_label.entry(key.clone()).or_default().entry(value.clone()).or_default().push(id);
        }
        id
    }

    fn add_resident(&mut self, id: PodId, shape: ShapeId, profile: &Profile, node: NodeId) {
        let spec = &profile.shape.spec;
        self.shapes[shape as usize].1.push(id);
        self.by_node[node].push(id);
        self.lowest_priority = Some(self.lowest_priority.map_or(spec.priority(), |lowest| lowest.min(spec.priority())));
        let push_once = |pods: &mut Vec<PodId>| pods.extend((pods.last() != Some(&id)).then_some(id));
        for port in &profile.ports {
            push_once(self.by_host_port.entry(port.port).or_default());
        }
        for volume in spec.volumes.iter().filter(|volume| volume.host_path.is_none()) {
            push_once(self.with_volumes_by_node.entry(node).or_default());
            if let Some(source) = &volume.persistent_volume_claim {
                push_once(
                    self.by_claim.entry((profile.shape.namespace.clone(), source.claim_name.clone())).or_default(),
                );
            }
        }
    }

    pub fn users(&self, node: NodeId, resource: &str) -> Option<&Users> {
        self.users.get(node, resource, self.by_node.get(node)?.iter().map(|id| &self.entries[*id as usize]))
    }

    /// For each resource, what the pods on each node request.
    pub fn requests_by_node(&self) -> FxHashMap<Str, Column<i64>> {
        let mut sums: FxHashMap<&Str, Vec<i64>> = FxHashMap::default();
        let mut node_by_pod = vec![0; self.entries.len()];
        for (node, residents) in self.by_node.iter().enumerate() {
            residents.iter().for_each(|id| node_by_pod[*id as usize] = node);
        }
        for (profile, residents) in self.shapes.iter().filter(|(_, residents)| !residents.is_empty()) {
            for (resource, amount) in &profile.requests {
                let sums = sums.entry(resource).or_insert_with(|| vec![0; self.by_node.len()]);
                for node in residents.iter().map(|id| node_by_pod[*id as usize]) {
                    sums[node] = sums[node].saturating_add(*amount);
                }
            }
        }
        let column = |sums: Vec<i64>| {
            let mut column = Column::default();
            sums.into_iter()
                .enumerate()
                .filter(|(_, sum)| *sum != 0)
                .for_each(|(node, sum)| *column.get_mut(node) = sum);
            column
        };
        sums.into_iter().map(|(resource, sums)| (resource.clone(), column(sums))).collect()
    }

    /// In any namespace.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = PodId> + use<'a> {
        let (hash, name) = (FxBuildHasher.hash_one(name), Str::new(name));
        let from = &self.by_name[self.by_name.partition_point(|(own, _)| *own < hash)..];
        let ids = from.iter().take_while(move |(own, _)| *own == hash).map(|(_, id)| *id);
        ids.filter(move |id| self.entries[*id as usize].pod.name == name)
    }

    /// The pods on nodes that the selector matches.
    pub fn select(&self, namespaces: &NamespaceScope, selector: &LabelSelector) -> Vec<PodId> {
        let mut pods = Vec::new();
        let mut search = |namespace: &NamespaceShapes| {
            for shape in namespace.candidates(selector) {
                let (profile, residents) = &self.shapes[shape as usize];
                if selector.matches(&profile.shape.labels) {
                    pods.extend(residents);
                }
            }
        };
        match namespaces {
            NamespaceScope::All => self.by_namespace.values().for_each(search),
            NamespaceScope::Only(names) => {
                names.iter().filter_map(|name| self.by_namespace.get(name)).for_each(&mut search)
            }
        }
        pods
    }
}

impl NamespaceShapes {
    /// The shortest list that an equality in the selector allows.
    fn candidates(&self, selector: &LabelSelector) -> Vec<ShapeId> {
        let with = |key: &Str, values: &[Str]| -> Vec<&Vec<ShapeId>> {
            values.iter().filter_map(|value| self.by_label.get(key)?.get(value)).collect()
        };
        let pairs = selector.match_labels.iter().map(|(key, value)| with(key, std::slice::from_ref(value)));
        let sets =
            selector.match_expressions.iter().filter(|r| r.operator == Operator::In).map(|r| with(&r.key, &r.values));
        let shortest = pairs.chain(sets).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut shapes: Vec<ShapeId> = shortest.unwrap_or(vec![&self.all]).into_iter().flatten().copied().collect();
        shapes.sort_unstable();
        shapes.dedup();
        shapes
    }
}
