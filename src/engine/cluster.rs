//! One snapshot, indexed. A clone is cheap and can be changed: pods placed or evicted, nodes added. The index
//! underneath is shared and never changes.

use std::{
    borrow::Cow,
    ops::Range,
    sync::{Arc, LazyLock},
};

use rustc_hash::FxHashMap;

use super::index::{
    Column, DeviceState, GroupEntry, Groups, Growth, NamespaceScope, NodeId, NodeIndex, NodeSet, Overlay, PodEntry,
    PodId, PodIndex, Profile, Room, SharedTypes, Sketch, Stock, Supply, Users,
};
use crate::model::{
    Claim, CsiNode, CsiVolume, GroupId, HOSTNAME_LABEL, Kind, LabelSelector, Labels, Node, ObjectRef, Objects,
    PersistentVolume, Pod, PodAffinityTerm, Snapshot, SnapshotInfo, Str, Unreadable, Version,
};

#[derive(Clone)]
pub struct Cluster {
    info: Arc<SnapshotInfo>,
    pub objects: Objects,
    pub unreadable: Arc<Vec<Unreadable>>,
    pub nodes: Arc<NodeIndex>,
    pub groups: Arc<Groups>,
    /// The nodes that exist. Those outside it can be judged, but make no topology domain and take no pod.
    pub live: NodeSet,
    /// Those of the live nodes that a simulation has added.
    pub launched: NodeSet,
    pub growth: FxHashMap<GroupId, Growth>,
    pub supply: Arc<Supply>,
    /// One pod of each DaemonSet, as a new node would get it.
    pub daemons: Arc<Vec<PodEntry>>,
    pub shared_types: Arc<SharedTypes>,
    pub claims: Claims,
    pub devices: DeviceState,
    pods: Arc<PodIndex>,
    /// Volumes that a VolumeAttachment holds on each node.
    attachments: Arc<FxHashMap<NodeId, Vec<CsiVolume>>>,
    /// For each resource, what the pods on each node request.
    used: FxHashMap<Str, Column<i64>>,
    rooms: Arc<FxHashMap<Str, Room>>,
    overlay: Overlay,
}

/// What a question has added to the snapshot's claims, by namespace and name.
#[derive(Clone, Default)]
pub struct Claims {
    /// Claims that a workload brings with it.
    pub brought: Arc<FxHashMap<(Str, Str), Arc<Claim>>>,
    /// What became of unbound claims when their first pod was placed.
    pub settled: FxHashMap<(Str, Str), Settled>,
}

#[derive(Clone)]
pub enum Settled {
    Volume(Arc<PersistentVolume>),
    ProvisionedFor(NodeId),
}

impl Cluster {
    /// The snapshot's own nodes and pods. [`Self::new`] goes on to add the groups.
    pub(super) fn without_groups(snapshot: Snapshot) -> Self {
        let Snapshot { info, nodes: listed, mut pods, objects, unreadable } = snapshot;
        for pod in pods.iter_mut().filter(|_| objects.version.is_some_and(Version::counts_resizes_by_totals)) {
            if let Some(shape) = pod.shape_by_totals.take() {
                pod.shape = shape;
            }
        }
        let mut nodes = NodeIndex::default();
        for node in listed {
            let csi = objects.csi_nodes.get(&node.name).cloned();
            nodes.push(Arc::new(node), csi);
        }
        let pods = Arc::new(PodIndex::new(pods, &nodes, &objects));
        let mut cluster = Self {
            info: Arc::new(info),
            unreadable: Arc::new(unreadable),
            groups: Arc::default(),
            launched: NodeSet::default(),
            growth: FxHashMap::default(),
            supply: Arc::default(),
            daemons: Arc::default(),
            shared_types: Arc::default(),
            live: nodes.all().clone(),
            claims: Claims::default(),
            devices: DeviceState::default(),
            attachments: Arc::new(attachments(&nodes, &objects)),
            used: FxHashMap::default(),
            rooms: Arc::default(),
            overlay: Overlay::after(pods.entries.len()),
            nodes: Arc::new(nodes),
            pods: pods.clone(),
            objects,
        };
        cluster.used = pods.requests_by_node();
        cluster
    }

    /// Ranks the nodes by what they have free, for [`Self::short_of`].
    pub(super) fn rank_by_room(&mut self) {
        let room = |resource: &Str| (resource.clone(), Room::new(self.stock(resource), self.nodes.len()));
        self.rooms = Arc::new(self.nodes.resources().map(room).collect());
    }

    /// Changes some nodes, which keep their names and places. The groups are stale until [`Self::regroup`].
    pub fn edit_nodes(&mut self, which: &NodeSet, edit: impl Fn(&mut Node)) {
        Arc::make_mut(&mut self.nodes).edit(which, edit);
    }

    /// The nodes of the snapshot.
    pub fn existing(&self) -> NodeSet {
        self.live.without(&self.launched)
    }

    /// Adds a node that is not live, under a name that no real node can have.
    pub fn add_node(&mut self, mut node: Node, csi: Option<Arc<CsiNode>>) -> NodeId {
        node.name = smol_str::format_smolstr!("(new node {})", self.nodes.len());
        node.labels.insert(HOSTNAME_LABEL.into(), node.name.clone());
        Arc::make_mut(&mut self.nodes).push(Arc::new(node), csi)
    }

    /// For looking pods up, and not for placing any: what they use is still that of `self`.
    pub(super) fn with_pods_as_collected(&self) -> Cow<'_, Self> {
        if !self.overlay.has_removed() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { overlay: Overlay::after(self.pods.entries.len()), ..self.clone() })
    }

    /// With no nodes, groups or pods. All such copies share their index.
    pub(super) fn without_nodes(&self) -> Self {
        static EMPTY: LazyLock<Cluster> = LazyLock::new(|| Cluster::without_groups(Snapshot::default()));
        Self { info: self.info.clone(), objects: self.objects.clone(), ..EMPTY.clone() }
    }

    pub fn with_info(&self, info: SnapshotInfo) -> Self {
        Self { info: Arc::new(info), ..self.clone() }
    }

    pub fn info(&self) -> &SnapshotInfo {
        &self.info
    }

    pub fn version(&self) -> Version {
        self.objects.version.unwrap_or(Version::ASSUMED)
    }

    /// The DeviceClass from which nodes that have no plugin for an extended resource serve it.
    pub fn class_behind(&self, resource: &str) -> Option<&Str> {
        let may_be_backed = self.version().backs_resources_with_devices() && resource.contains('/');
        may_be_backed.then(|| self.objects.devices.class_behind(resource)).flatten()
    }

    /// Whether the snapshot has only AWS's side: its inventory, or an eksctl file.
    pub fn lacks_kubernetes(&self) -> bool {
        self.info.kubernetes.is_none() && self.info.aws.is_some()
    }

    /// Whether the snapshot would hold this object if it existed, so that not finding it means something.
    pub fn would_hold(&self, kind: Kind, namespace: &str, name: &str) -> bool {
        self.info.is_collected_in(kind, namespace)
            && !self.unreadable.iter().any(|it| it.object == ObjectRef::new(kind, namespace, name))
    }

    /// False only if the snapshot shows that there is no such namespace.
    pub fn may_have_namespace(&self, name: &str) -> bool {
        self.objects.namespaces.contains_key(name)
            || !self.would_hold(Kind::Namespace, "", name)
            || self.pod_owners().any(|owner| owner.namespace == name)
    }

    /// The nodes of the snapshot that are in the group.
    pub fn nodes_of<'a>(&'a self, group: &'a GroupEntry) -> impl Iterator<Item = &'a Node> {
        group.nodes.iter().map(|node| &**self.nodes.get(node))
    }

    pub fn node_name(&self, node: NodeId) -> &Str {
        &self.nodes.get(node).name
    }

    pub fn used(&self, resource: &str) -> Column<i64> {
        self.used.get(resource).cloned().unwrap_or_default()
    }

    pub(super) fn stock(&self, resource: &str) -> Stock {
        Stock { allocatable: self.nodes.allocatable(resource), used: self.used(resource) }
    }

    /// The nodes, live or not, that have less than this free by `stock`.
    pub(super) fn short_of(&self, resource: &str, requested: i64, stock: &Stock) -> NodeSet {
        self.rooms.get(resource).unwrap_or(&Room::default()).short_of(requested, stock, self.nodes.len())
    }

    /// The node's largest users, if the index has them and they still hold.
    pub(super) fn indexed_users(&self, node: NodeId, resource: &str) -> Option<&Users> {
        self.pods.users(node, resource).filter(|_| !self.overlay.changed.contains(node))
    }

    pub fn attachments(&self, node: NodeId) -> &[CsiVolume] {
        self.attachments.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn claim(&self, namespace: &Str, name: &Str) -> Option<&Arc<Claim>> {
        let key = (namespace.clone(), name.clone());
        self.claims.brought.get(&key).or_else(|| self.objects.claims.get(&key))
    }

    /// Those of the pod's claims that exist.
    pub fn claims_of<'a>(&'a self, pod: &'a PodEntry) -> impl Iterator<Item = &'a Arc<Claim>> {
        pod.spec().volumes.iter().filter_map(|volume| self.claim(&pod.shape().namespace, &pod.claim_name(volume)?))
    }

    pub fn pod(&self, id: PodId) -> &PodEntry {
        self.pods.entries.get(id as usize).unwrap_or_else(|| self.overlay.get(id))
    }

    /// Every pod of the snapshot that has not been removed, whatever its state.
    pub fn stored_pods(&self) -> impl Iterator<Item = &PodEntry> {
        self.pods.entries.iter().filter(|entry| self.is_present(entry.id))
    }

    /// The node that the DaemonSet controller has tied the pod to, by its affinity.
    pub fn pinned_node(&self, pod: &PodEntry) -> Option<NodeId> {
        let term = pod.spec().affinity.node_affinity.required.as_ref()?.node_selector_terms.first()?;
        self.nodes.find(term.match_fields.first()?.values.first()?)
    }

    /// Those of [`Self::stored_pods`] that have this name, in any namespace.
    pub fn pods_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a PodEntry> + use<'a> {
        self.present(self.pods.named(name))
    }

    /// `None` unless `id` is a pod's.
    pub fn find_pod(&self, id: &ObjectRef) -> Option<&PodEntry> {
        self.pods_named(&id.name).find(|entry| id.kind == Kind::Pod && entry.shape().namespace == id.namespace)
    }

    /// Those of [`Self::stored_pods`] that are for Fargate's scheduler.
    pub fn fargate_pods(&self) -> impl Iterator<Item = &PodEntry> {
        self.present(self.pods.on_fargate.iter().copied())
    }

    /// The workloads that own the snapshot's pods, whether or not their own objects were collected.
    pub fn pod_owners(&self) -> impl Iterator<Item = &ObjectRef> {
        self.pods.by_workload.keys().map(|workload| &**workload)
    }

    /// The pods of a top-level workload, whatever their state.
    pub fn pods_of<'a>(&'a self, workload: &ObjectRef) -> impl Iterator<Item = &'a PodEntry> + use<'a> {
        self.merged(self.pods.by_workload.get(workload), Sketch::of(workload), &|entry| *entry.workload == *workload)
    }

    pub fn pods_on(&self, node: NodeId) -> impl Iterator<Item = &PodEntry> {
        self.present(self.pods.by_node.get(node).into_iter().flatten().copied().chain(self.overlay.on(node)))
    }

    /// At least those of the node's pods that have a disk or a claim.
    pub fn pods_with_volumes_on(&self, node: NodeId) -> impl Iterator<Item = &PodEntry> {
        let stored = self.pods.with_volumes_by_node.get(&node);
        self.present(stored.into_iter().flatten().copied().chain(self.overlay.on(node)))
    }

    /// Pods on nodes that use this port number, on any address and protocol.
    pub fn pods_with_port(&self, port: i32) -> impl Iterator<Item = &PodEntry> {
        self.merged(self.pods.by_host_port.get(&port), Sketch::of(port), &|entry| {
            entry.profile.ports.iter().any(|own| own.port == port)
        })
    }

    /// Pods on nodes that name this claim.
    pub fn pods_with_claim<'a>(&'a self, namespace: &'a Str, claim: &'a Str) -> impl Iterator<Item = &'a PodEntry> {
        let stored = self.pods.by_claim.get(&(namespace.clone(), claim.clone()));
        self.merged(stored, Sketch::of(claim), &|entry| names_claim(entry, namespace, claim))
    }

    /// Pods on nodes that the selector matches.
    pub fn select<'a>(
        &'a self,
        namespaces: &'a NamespaceScope,
        selector: &'a LabelSelector,
    ) -> impl Iterator<Item = &'a PodEntry> {
        let added = self.overlay.matching(Sketch::of_selector(selector), |entry| {
            namespaces.contains(&entry.shape().namespace) && selector.matches(&entry.shape().labels)
        });
        self.present(self.pods.select(namespaces, selector).into_iter().chain(added))
    }

    /// Each required anti-affinity term that passes the test, given its namespace, with a pod on a node that states it. The
    /// test passes no term whose selector does not match `labels`.
    pub fn repelling(
        &self,
        labels: &Labels,
        test: impl Fn(&Str, &PodAffinityTerm) -> bool,
    ) -> Vec<(&PodAffinityTerm, &PodEntry)> {
        let mut found = Vec::new();
        for ((namespace, term), pods) in self.pods.repelling.aimed_at(labels) {
            if test(namespace, term) {
                found.extend(self.present(pods.iter().copied()).map(|entry| (term, entry)));
            }
        }
        let batches: Vec<_> = self.overlay.repelling(Sketch::of_labels(labels)).collect();
        let shape_of = |batch: &Range<PodId>| &self.pod(batch.start).pod.shape;
        for alike in batches.chunk_by(|one, other| Arc::ptr_eq(shape_of(one), shape_of(other))) {
            let shape = shape_of(&alike[0]);
            let terms = &shape.spec.affinity.pod_anti_affinity.required;
            for (at, term) in terms.iter().enumerate() {
                if test(&shape.namespace, term) && !terms[..at].contains(term) {
                    found.extend(self.present(alike.iter().cloned().flatten()).map(|entry| (term, entry)));
                }
            }
        }
        found
    }

    /// Unbound pods for which the scheduler is holding room on a node.
    pub fn nominated(&self) -> impl Iterator<Item = (NodeId, &PodEntry)> {
        self.pods.nominated.iter().filter(|(_, id)| self.is_present(*id)).map(|(node, id)| (*node, self.pod(*id)))
    }

    /// Pods that want a node and have none.
    pub fn waiting_pods(&self) -> impl Iterator<Item = &PodEntry> {
        self.present(self.pods.waiting.iter().copied())
    }

    /// Pods that still take room on a node, and are on their way out.
    pub fn terminating_pods(&self) -> impl Iterator<Item = &PodEntry> {
        self.present(self.pods.terminating.iter().copied())
    }

    /// False only if no pod on any node has a lower priority.
    pub fn may_hold_lower_priority(&self, priority: i32) -> bool {
        self.pods.lowest_priority.iter().chain(&self.overlay.lowest_priority).any(|lowest| *lowest < priority)
    }

    /// Puts the pod on the node, without asking whether it fits.
    pub fn bind(&mut self, pod: &PodEntry, node: NodeId) -> PodId {
        if pod.id != PodEntry::NEW {
            self.remove_pod(pod.id);
        }
        let id = self.overlay.next_id();
        let bound = Pod { node: self.node_name(node).clone(), waiting: None, ready: true, ..pod.pod.clone() };
        let entry = PodEntry { id, pod: bound, node: Some(node), ..pod.clone() };
        self.charge(&entry.profile, entry.node, 1);
        if self.supply.counts_pods_on(node) && !entry.spec().host_network {
            Arc::make_mut(&mut self.supply).take_addresses(node, 1);
        }
        self.overlay.add(entry, node);
        id
    }

    /// Returns false if it was already gone.
    pub fn remove_pod(&mut self, id: PodId) -> bool {
        let was_present = self.is_present(id);
        if was_present {
            let (profile, node) = (self.pod(id).profile.clone(), self.pod(id).node);
            self.overlay.remove(id, node);
            self.charge(&profile, node, -1);
        }
        was_present
    }

    fn charge(&mut self, profile: &Profile, node: Option<NodeId>, sign: i64) {
        let Some(node) = node else { return };
        for (resource, amount) in &profile.requests {
            let used = self.used.entry(resource.clone()).or_default().get_mut(node);
            *used = used.saturating_add(sign * amount);
        }
    }

    pub fn is_present(&self, id: PodId) -> bool {
        !self.overlay.is_removed(id)
    }

    fn present(&self, ids: impl Iterator<Item = PodId>) -> impl Iterator<Item = &PodEntry> {
        ids.filter(|id| self.is_present(*id)).map(|id| self.pod(id))
    }

    /// A list of the index, then the pods placed since that pass the test which the list stands for.
    fn merged<'a>(
        &'a self,
        stored: Option<&'a Vec<PodId>>,
        needed: Sketch,
        test: &dyn Fn(&PodEntry) -> bool,
    ) -> impl Iterator<Item = &'a PodEntry> + use<'a> {
        self.present(stored.into_iter().flatten().copied().chain(self.overlay.matching(needed, test)))
    }
}

pub fn names_claim(pod: &PodEntry, namespace: &Str, claim: &Str) -> bool {
    pod.shape().namespace == *namespace && pod.spec().claim_names().any(|name| name == claim)
}

fn attachments(nodes: &NodeIndex, objects: &Objects) -> FxHashMap<NodeId, Vec<CsiVolume>> {
    let mut by_node: FxHashMap<NodeId, Vec<CsiVolume>> = FxHashMap::default();
    for attachment in objects.volume_attachments.iter() {
        let csi = objects.volumes.get(&attachment.persistent_volume).and_then(|volume| volume.csi.as_ref());
        if let (Some(node), Some(csi)) = (nodes.find(&attachment.node), csi) {
            let volume = CsiVolume { driver: attachment.attacher.clone(), volume_handle: csi.volume_handle.clone() };
            by_node.entry(node).or_default().push(volume);
        }
    }
    by_node
}
