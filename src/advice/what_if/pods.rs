//! What the changes do to each pod: it stays, goes with its node, is lost, or is made again and waits.

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::FxHashMap;

use super::remaking::{self, Admission, Remaking};
use crate::{
    engine::{
        Cluster,
        change::Draft,
        controllers::{self, Mode},
        index::{NodeId, NodeSet, PodEntry, PodId},
    },
    model::{
        Change, Controller, Edit, Effect, FARGATE_PROFILE_LABEL, GapCause, GroupEdit, Kind, Message, Node, ObjectRef,
        Objects, Phase, Pod, PodShape, Str, Taint,
    },
};

const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

#[derive(Default)]
pub struct Displacement {
    /// How many pods of each workload lose their node. A bare pod is its own workload.
    pub displaced: FxHashMap<Arc<ObjectRef>, usize>,
    /// Those of them that go by eviction, in the cluster as it was.
    pub evicted: Vec<PodId>,
    /// How many pods each DaemonSet loses on nodes that stay.
    pub leaving: BTreeMap<Arc<ObjectRef>, usize>,
    /// Why a workload's pod does not come back.
    pub lost: BTreeMap<Arc<ObjectRef>, Message>,
    /// Why it may not, or not as it was.
    pub doubts: BTreeMap<Arc<ObjectRef>, GapCause>,
    /// The replacements that have ephemeral volumes, in the changed cluster.
    with_ephemeral_claims: Vec<PodId>,
}

/// Nodes of the cluster as it was.
pub struct TouchedNodes {
    pub staying: NodeSet,
    /// Those that are emptied by eviction, which a disruption budget can hold up.
    pub vacated: NodeSet,
    /// Those that stay, with other labels or taints.
    pub marked: NodeSet,
}

fn is_owned_by(entry: &PodEntry, kind: Kind) -> bool {
    entry.pod.owner.as_ref().is_some_and(|owner| owner.kind == kind)
}

/// The pods of the changed cluster.
pub fn displace(draft: &Draft, nodes: &TouchedNodes, changes: &[Change]) -> (Vec<Pod>, Displacement) {
    let (before, staying) = (draft.base, &nodes.staying);
    let (mut pods, mut displacement) = (Vec::new(), Displacement::default());
    let (mut maker, mut admission) = (Maker::new(&draft.objects, changes), Admission::default());
    for entry in before.stored_pods() {
        let is_daemon = is_owned_by(entry, Kind::DaemonSet);
        let Some(node) = entry.node else {
            if !(is_daemon && before.pinned_node(entry).is_some_and(|node| !staying.contains(node))) {
                let is_waiting = entry.pod.node.is_empty() && entry.pod.is_active();
                pods.push(if is_waiting && maker.is_orphan(entry) { maker.again(entry) } else { entry.pod.clone() });
            }
            continue;
        };
        let (stays, is_vacated) = (staying.contains(node), nodes.vacated.contains(node));
        let marked = nodes.marked.contains(node).then(|| draft.node(before.node_name(node))).flatten();
        let is_cast_out = marked.is_some_and(|new| is_cast_out(before, entry, before.nodes.get(node), new));
        if stays && !is_vacated && !is_cast_out {
            pods.push(entry.pod.clone());
        } else if is_daemon && is_cast_out {
            *displacement.leaving.entry(entry.workload.clone()).or_default() += 1;
        } else if is_daemon || entry.pod.terminating || is_mirror(entry) {
            pods.extend(stays.then(|| entry.pod.clone()));
        } else {
            *displacement.displaced.entry(entry.workload.clone()).or_default() += 1;
            displacement.evicted.extend((is_vacated && !is_cast_out).then_some(entry.id));
            let is_new =
                |taint: &&Taint| taint.effect == Effect::NoExecute && !before.nodes.get(node).taints.contains(taint);
            let mut taints =
                marked.filter(|_| is_cast_out && !is_vacated).into_iter().flat_map(|it| &it.taints).filter(is_new);
            let remaking = remaking::of(before, entry, taints.find(|it| it.is_tolerated_by(&entry.spec().tolerations)));
            let is_tried = !matches!(remaking, Remaking::Never(_));
            let remaking =
                is_tried.then(|| admission.refusal(before, entry)).flatten().map_or(remaking, Remaking::Never);
            match &remaking {
                Remaking::Alike => {}
                Remaking::Never(why) => _ = displacement.lost.insert(entry.workload.clone(), why.clone()),
                Remaking::Doubtful(why) => _ = displacement.doubts.insert(entry.workload.clone(), why.clone()),
            }
            if entry.workload.kind != Kind::Pod && !matches!(remaking, Remaking::Never(_)) {
                let is_ephemeral = entry.spec().volumes.iter().any(|volume| volume.ephemeral.is_some());
                displacement.with_ephemeral_claims.extend(is_ephemeral.then_some(pods.len() as PodId));
                pods.push(maker.again(entry));
            }
        }
    }
    (pods, displacement)
}

fn is_mirror(entry: &PodEntry) -> bool {
    is_owned_by(entry, Kind::Node) || entry.shape().annotations.contains_key(MIRROR_ANNOTATION)
}

/// A new NoExecute taint evicts, at once or when a toleration runs out. Only a DaemonSet minds a change of labels.
fn is_cast_out(cluster: &Cluster, entry: &PodEntry, old: &Node, new: &Node) -> bool {
    let outlasts = |taint: &Taint| {
        let toleration = entry.spec().tolerations.iter().find(|it| it.tolerates(taint));
        toleration.is_some_and(|it| it.toleration_seconds.is_none())
    };
    let is_deselected = || match cluster.objects.workloads.get(&entry.workload) {
        Some(set) => set.template.spec.selects_labels(&old.labels) && !set.template.spec.selects_labels(&new.labels),
        None => entry.spec().node_selector.iter().any(|(key, value)| new.labels.get(key) != Some(value)),
    };
    new.taints.iter().any(|taint| taint.effect == Effect::NoExecute && !old.taints.contains(taint) && !outlasts(taint))
        || is_owned_by(entry, Kind::DaemonSet) && is_deselected()
}

/// Makes pods again. Those that were alike stay alike, so that one filter serves them all.
struct Maker<'a> {
    /// As changed.
    objects: &'a Objects,
    removed_profiles: Vec<&'a str>,
    by_shape: FxHashMap<*const PodShape, Arc<PodShape>>,
}

impl<'a> Maker<'a> {
    fn new(objects: &'a Objects, changes: &'a [Change]) -> Self {
        // A profile cannot be edited, so one that is given another value is replaced.
        let removals = changes.iter().filter(|it| matches!(it.edit, Edit::Group(GroupEdit::Remove) | Edit::Set(_)));
        let profiles = removals.map(|change| &change.target).filter(|target| target.kind == Kind::FargateProfile);
        Self {
            objects,
            removed_profiles: profiles.map(|target| target.name.as_str()).collect(),
            by_shape: FxHashMap::default(),
        }
    }

    fn is_orphan(&self, entry: &PodEntry) -> bool {
        entry.shape().fargate_profile().is_some_and(|name| self.removed_profiles.contains(&name))
    }

    fn again(&mut self, entry: &PodEntry) -> Pod {
        let key = Arc::as_ptr(&entry.pod.shape);
        let shape = self.by_shape.get(&key).cloned().unwrap_or_else(|| {
            let shape = self.shape(entry);
            self.by_shape.insert(key, shape.clone());
            shape
        });
        let Pod { name, owner, created, .. } = &entry.pod;
        Pod {
            name: name.clone(),
            shape,
            owner: owner.clone(),
            created: *created,
            phase: Phase::Pending,
            ..Pod::default()
        }
    }

    fn shape(&self, entry: &PodEntry) -> Arc<PodShape> {
        let mut shape = entry.pod.shape.clone();
        let template = self.objects.workloads.get(&entry.workload).map(|workload| &workload.template.spec);
        // A stored pod does not show whether its author or the scheduler named its node.
        if let Some(pinned) = template.filter(|spec| !spec.node_name.is_empty()) {
            Arc::make_mut(&mut shape).spec_mut().node_name = pinned.node_name.clone();
        }
        if self.is_orphan(entry) {
            let shape = Arc::make_mut(&mut shape);
            shape.labels.remove(FARGATE_PROFILE_LABEL);
            let class = template.map(|spec| spec.priority_class_name.clone()).unwrap_or_default();
            let priority = self.objects.priority_classes.get(&class).map(|it| it.value);
            let spec = shape.spec_mut();
            // Fargate's webhook set these. One that the template states itself stays.
            spec.scheduler_name = Str::default();
            if spec.priority_class_name != class {
                (spec.priority_class_name, spec.priority) = (class, priority);
            }
            if let Some(other) = self.objects.fargate_claimant(shape).map(|profile| profile.id.name.clone()) {
                shape.give_to_fargate(other);
            }
        }
        shape
    }
}

/// An ephemeral volume goes with its pod, so the replacement is not tied to its zone.
pub fn renew_ephemeral_claims(cluster: &mut Cluster, displacement: &Displacement) {
    controllers::reconcile_stored(cluster, &displacement.with_ephemeral_claims, Mode::Restart);
}

/// The pods that DaemonSets would make for those of the marked nodes that they did not want before.
pub fn new_daemons(before: &Cluster, after: &mut Cluster, marked: &NodeSet) -> Vec<PodEntry> {
    let workloads = after.objects.workloads.clone();
    let sets =
        workloads.values().filter(|it| !marked.is_empty() && matches!(it.controller, Controller::DaemonSet { .. }));
    let mut pods = Vec::new();
    for set in sets {
        let old = controllers::reconcile_daemon_set(&mut before.clone(), set, Mode::Current).targets;
        let reconciled = controllers::reconcile_daemon_set(after, set, Mode::Current);
        let is_new = |node: &NodeId| before.nodes.find(after.node_name(*node)).is_none_or(|id| !old.contains(id));
        pods.extend(
            reconciled.targets.and(marked).iter().filter(is_new).filter_map(|node| reconciled.pod_for(after, node)),
        );
    }
    pods
}
