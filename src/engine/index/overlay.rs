//! The pods that a simulation has placed and removed. It stays cheap to copy and to search when they are many.

use std::{ops::Range, sync::Arc};

use fixedbitset::FixedBitSet;

use super::{
    node_set::{NodeId, NodeSet},
    pod_entry::{PodEntry, PodId},
    shared::{Chunks, Column},
    sketch::Sketch,
};

#[derive(Clone, Default)]
pub struct Overlay {
    /// The number of stored pods, and so the id of the first that was placed.
    first: PodId,
    /// Each with the pod that was placed on its node before it.
    added: Chunks<(Arc<PodEntry>, Option<PodId>)>,
    last_by_node: Column<Option<PodId>>,
    /// Pods of one profile and workload that were placed in a row, so that one test serves for them all.
    batches: Chunks<(Range<PodId>, Sketch)>,
    /// The positions of the batches that have required anti-affinity, each with the labels that all its terms need.
    repelling: Chunks<(usize, Sketch)>,
    removed: Arc<FixedBitSet>,
    /// The nodes that have gained or lost a pod.
    pub changed: NodeSet,
    pub lowest_priority: Option<i32>,
}

impl Overlay {
    pub fn after(stored: usize) -> Self {
        Self { first: stored as PodId, ..Self::default() }
    }

    pub fn next_id(&self) -> PodId {
        self.first + self.added.len() as PodId
    }

    pub fn get(&self, id: PodId) -> &PodEntry {
        &self.added[(id - self.first) as usize].0
    }

    /// For an entry that has [`Self::next_id`].
    pub fn add(&mut self, entry: PodEntry, node: NodeId) {
        let (id, spec) = (entry.id, entry.spec());
        if id > self.first && are_alike(self.get(id - 1), &entry) {
            self.batches.get_mut(self.batches.len() - 1).0.end += 1;
        } else {
            let selectors = spec.affinity.pod_anti_affinity.required.iter().flat_map(|term| &term.label_selector);
            if let Some(needed) = selectors.map(Sketch::of_selector).reduce(Sketch::shared) {
                self.repelling.push((self.batches.len(), needed));
            }
            self.batches.push((id..id + 1, Sketch::of_pod(&entry)));
        }
        self.lowest_priority = self.lowest_priority.into_iter().chain([spec.priority()]).min();
        self.changed.insert(node);
        self.added.push((Arc::new(entry), self.last_by_node.get_mut(node).replace(id)));
    }

    /// For a pod that is stored or placed.
    pub fn remove(&mut self, id: PodId, node: Option<NodeId>) {
        Arc::make_mut(&mut self.removed).grow_and_insert(id as usize);
        node.into_iter().for_each(|node| self.changed.insert(node));
    }

    pub fn has_removed(&self) -> bool {
        !self.removed.is_empty()
    }

    pub fn is_removed(&self, id: PodId) -> bool {
        self.removed.contains(id as usize)
    }

    /// In the order of their placing. This and the lists below include those that were removed again.
    pub fn on(&self, node: NodeId) -> impl Iterator<Item = PodId> + use<> {
        let earlier = |id: &PodId| self.added[(id - self.first) as usize].1;
        let ids: Vec<PodId> = std::iter::successors(self.last_by_node.get(node), earlier).collect();
        ids.into_iter().rev()
    }

    /// The test may look only at a pod's profile and workload, and passes no pod that lacks what is `needed`.
    pub fn matching(&self, needed: Sketch, test: impl Fn(&PodEntry) -> bool) -> Vec<PodId> {
        let (mut found, mut last) = (Vec::new(), None::<(&PodEntry, bool)>);
        self.batches.iter().filter(|(_, sketch)| sketch.may_include(needed)).for_each(|(batch, _)| {
            // The DaemonSets of each new node cut a workload's pods into many batches.
            let pod = self.get(batch.start);
            let known = last.filter(|(earlier, _)| are_alike(earlier, pod)).map(|(_, passes)| passes);
            if last.insert((pod, known.unwrap_or_else(|| test(pod)))).1 {
                found.extend(batch.clone());
            }
        });
        found
    }

    /// At least the batches whose anti-affinity selects a pod with these labels.
    pub fn repelling(&self, labels: Sketch) -> impl Iterator<Item = Range<PodId>> {
        let aimed = self.repelling.iter().filter(move |(_, needed)| labels.may_include(*needed));
        aimed.map(|(at, _)| self.batches[*at].0.clone())
    }
}

fn are_alike(one: &PodEntry, other: &PodEntry) -> bool {
    Arc::ptr_eq(&one.profile, &other.profile) && one.workload == other.workload
}
