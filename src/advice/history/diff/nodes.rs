//! Zones that are lost, nodes that come and go, and the marks on a group's nodes: labels, taints and the like.

use std::collections::{BTreeMap, BTreeSet};

use super::step::{Depth, Pair, changed, changed_key, event};
use crate::{
    engine::{
        Cluster,
        index::{GroupEntry, NodeId, NodeSet},
    },
    model::{
        Aspect, Change, Difference, Effect, GroupEdit, Labels, MarkEdit, Node, NodeEdit, ObjectRef, PER_NODE_LABELS,
        Requirement, Str, Taint, ZONE_LABEL, message, stable_key,
        words::{count, list},
    },
};

/// A label, a taint, a cordon or an allocatable resource, by its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Label(Str),
    Taint(Str, Effect),
    Cordon,
    Allocatable(Str),
}

type Values = BTreeMap<Key, Str>;

fn declared(labels: &Labels, taints: &[Taint]) -> impl Iterator<Item = (Key, Str)> {
    let taints = taints.iter().filter(|taint| taint.repels() && **taint != Taint::cordon());
    let labels = labels.iter().map(|(key, value)| (Key::Label(key.clone()), value.clone()));
    labels.chain(taints.map(|it| (Key::Taint(it.key.clone(), it.effect.clone()), it.value.clone())))
}

fn of_node(node: &Node) -> Values {
    let allocatable = node.allocatable.iter().map(|(name, it)| (Key::Allocatable(name.clone()), it.to_string().into()));
    let cordon = node.unschedulable.then(|| (Key::Cordon, Str::default()));
    declared(&node.labels, &node.taints).chain(allocatable).chain(cordon).collect()
}

/// What is declared for the group's next node.
fn of_group(group: &GroupEntry) -> Values {
    let of_launch = group.launch().into_iter().flat_map(|launch| {
        [Some(&launch.config.marks), launch.managed.as_ref().map(|managed| &managed.marks)].into_iter().flatten()
    });
    let of_launch = of_launch.flat_map(|marks| declared(&marks.labels, &marks.taints));
    of_launch.chain(group.pool().into_iter().flat_map(|pool| declared(&pool.labels, &pool.taints))).collect()
}

impl Key {
    /// Gives a node this value, or none.
    fn edit(&self, value: Option<&Str>) -> NodeEdit {
        match (self.clone(), value.cloned()) {
            (Self::Label(key), Some(value)) => NodeEdit::Mark(MarkEdit::SetLabel { key, value }),
            (Self::Label(key), None) => NodeEdit::Mark(MarkEdit::RemoveLabel(key)),
            (Self::Taint(key, effect), Some(value)) => {
                NodeEdit::Mark(MarkEdit::AddTaint(Taint::new(key, value, effect)))
            }
            (Self::Taint(key, effect), None) => NodeEdit::Mark(MarkEdit::RemoveTaint(Taint::new(key, "", effect))),
            (Self::Cordon, Some(_)) => NodeEdit::Cordon,
            (Self::Cordon, None) => NodeEdit::Uncordon,
            (Self::Allocatable(resource), value) => {
                NodeEdit::SetAllocatable { resource, quantity: value.and_then(|text| text.parse().ok()) }
            }
        }
    }

    /// Whether it tells of one node rather than of its group, so that new nodes may differ in it as a matter of course.
    fn is_per_node(&self) -> bool {
        match self {
            Self::Label(key) => PER_NODE_LABELS.contains(&stable_key(key)) || key.starts_with("karpenter."),
            Self::Taint(key, effect) => Taint::new(key.clone(), "", effect.clone()).is_lifted_after_boot(),
            Self::Cordon | Self::Allocatable(_) => true,
        }
    }

    fn difference(&self, group: &ObjectRef, old: Option<&Str>, new: Option<&Str>) -> Difference {
        match self {
            Self::Label(key) => changed_key(group, Aspect::Label, "label", key, [old, new]),
            Self::Taint(key, effect) => {
                let text = |value: &Str| Taint::new(key.clone(), value.clone(), effect.clone()).to_string();
                let [before, after] = [old, new].map(|value| value.map(text).unwrap_or_default());
                Difference { key: key.clone(), ..changed(group, Aspect::Taint, "taint", before, after) }
            }
            Self::Allocatable(key) => changed_key(group, Aspect::Allocatable, "allocatable", key, [old, new]),
            Self::Cordon => event(group, Aspect::Cordon, if new.is_some() { "was cordoned" } else { "was uncordoned" }),
        }
    }
}

/// A zone is lost when it had working nodes and has none, while the cluster still has some. Gives those zones.
pub fn lost_zones(pair: &mut Pair) -> Vec<Str> {
    let Pair { before, after, .. } = *pair;
    let working = |cluster: &Cluster| -> NodeSet {
        let works =
            |node: &Node| node.ready.is_none_or(|it| it.ready) && !node.taints.iter().any(Taint::marks_node_as_down);
        cluster.existing().iter().filter(|id| works(cluster.nodes.get(*id))).collect()
    };
    let (was, is) = (working(before), working(after));
    let left = after.nodes.column(ZONE_LABEL).values_among(&is, usize::MAX);
    let mut lost = before.nodes.column(ZONE_LABEL).values_among(&was, usize::MAX);
    lost.retain(|zone| !left.is_empty() && !left.contains(zone));
    for zone in &lost {
        let nodes = before.nodes.matching(&Requirement::equals(ZONE_LABEL, zone.clone())).and(&was);
        let all = if nodes.len() == 1 { "its only node".into() } else { format!("all its {} nodes", nodes.len()) };
        let difference = Difference {
            message: message!("zone {zone} lost {all}"),
            ..changed(&ObjectRef::zone(zone.clone()), Aspect::Nodes, "nodes", nodes.len(), 0)
        };
        pair.add(Depth::Setting, difference, nodes.iter().map(|id| pair.restoring(id)).collect());
    }
    lost
}

/// A group's nodes by name, but for those of lost zones.
fn members<'a>(cluster: &'a Cluster, group: &GroupEntry, lost_zones: &[Str]) -> BTreeMap<&'a Str, NodeId> {
    let counts = |id: &NodeId| cluster.nodes.get(*id).labels.get(ZONE_LABEL).is_none_or(|it| !lost_zones.contains(it));
    group.nodes.iter().filter(counts).map(|id| (cluster.node_name(id), id)).collect()
}

pub fn compare<'a>(pair: &mut Pair<'a>, old: &'a GroupEntry, new: &'a GroupEntry, lost_zones: &[Str]) {
    let Pair { before, after, .. } = *pair;
    let (was, is) = (members(before, old, lost_zones), members(after, new, lost_zones));
    let gone: Vec<NodeId> = was.iter().filter(|(name, _)| !is.contains_key(*name)).map(|(_, id)| *id).collect();
    let fresh: Vec<&Str> = is.keys().copied().filter(|name| !was.contains_key(name)).collect();
    let is_same = gone.is_empty()
        && fresh.is_empty()
        && was.values().zip(is.values()).all(|(a, b)| before.nodes.get(*a) == after.nodes.get(*b));
    let marks = |cluster: &Cluster, nodes: &BTreeMap<&'a Str, NodeId>| -> BTreeMap<&'a Str, Values> {
        nodes.iter().filter(|_| !is_same).map(|(name, id)| (*name, of_node(cluster.nodes.get(*id)))).collect()
    };
    compare_marks(pair, new, [of_group(old), of_group(new)], [marks(before, &was), marks(after, &is)]);

    if !gone.is_empty() || !fresh.is_empty() {
        let what = match (gone.len(), fresh.len()) {
            (0, fresh) => format!("gained {}", count(fresh, "node")),
            (gone, 0) => format!("lost {}", count(gone, "node")),
            (gone, fresh) => format!("lost {} and gained {fresh}", count(gone, "node")),
        };
        let (old_size, size) = (old.nodes.len().to_string(), new.nodes.len().to_string());
        let what = event(&new.reference(), Aspect::Nodes, format!("{what} (it has {size})"));
        let removals = fresh.iter().map(|name| Change::new(&ObjectRef::node((*name).clone()), NodeEdit::Remove));
        let mut undo: Vec<Change> = removals.chain(gone.iter().map(|id| pair.restoring(*id))).collect();
        undo.extend(
            old.scaling().map(|was| Change::new(&new.reference(), GroupEdit::SetDesiredSize(was.size.desired))),
        );
        pair.add(Depth::Capacity, Difference { before: old_size, after: size, ..what }, undo);
    }
}

/// A mark has changed if its declaration has, if it has on a node that stayed, or if nodes with one value have been
/// replaced by nodes with another.
fn compare_marks<'a>(
    pair: &mut Pair<'a>,
    group: &'a GroupEntry,
    stated: [Values; 2],
    nodes: [BTreeMap<&'a Str, Values>; 2],
) {
    let [was, is] = &nodes;
    let keys: BTreeSet<&Key> = stated.iter().chain(was.values()).chain(is.values()).flat_map(Values::keys).collect();
    for key in keys {
        let values = |nodes: &BTreeMap<_, Values>| -> BTreeSet<Option<Str>> {
            nodes.values().map(|marks| marks.get(key).cloned()).collect()
        };
        let (old_values, new_values) = (values(was), values(is));
        let vanished =
            old_values.difference(&new_values).next().filter(|_| !key.is_per_node() && old_values.len() <= 2);
        let [old_stated, new_stated] = stated.each_ref().map(|marks| marks.get(key).cloned());
        // For each node that differs, the value to give it back.
        let earlier = |(name, marks): (&&'a Str, &Values)| {
            let old = was.get(name).map(|old| old.get(key).cloned()).or_else(|| vanished.cloned())?;
            (old.as_ref() != marks.get(key)).then_some((*name, old))
        };
        // A mark may come to one node as it leaves another, and those are two changes.
        let mut by_change: BTreeMap<(Option<Str>, Option<Str>), Vec<&Str>> = BTreeMap::new();
        for (name, old) in is.iter().filter_map(earlier) {
            by_change.entry((old, is[name].get(key).cloned())).or_default().push(name);
        }
        let mut changes: Vec<_> = by_change.into_iter().collect();
        let stated = (old_stated.clone(), new_stated.clone());
        if changes.is_empty() && old_stated != new_stated {
            changes.push((stated.clone(), Vec::new()));
        }
        // The first takes the declaration with it.
        changes.sort_by_key(|(change, _)| *change != stated);
        let mut declaration = (old_stated != new_stated).then_some(old_stated);
        let is_passing = matches!(key, Key::Taint(..) | Key::Allocatable(_)) && key.is_per_node();
        for ((old, new), names) in changes {
            let mut difference = key.difference(&group.reference(), old.as_ref(), new.as_ref());
            match names.len() {
                0 if !group.nodes.is_empty() => difference.message.push(", for new nodes"),
                some @ 1.. if some < is.len() => difference.message.push(format!(" on {}", list(&names))),
                _ => {}
            }
            let on_node = |name: &&Str| Change::new(&ObjectRef::node((*name).clone()), key.edit(old.as_ref()));
            let mut undo: Vec<Change> = names.iter().map(on_node).collect();
            if let Some(NodeEdit::Mark(edit)) = declaration.take().map(|stated| key.edit(stated.as_ref())) {
                undo.push(Change::new(&group.reference(), GroupEdit::MarkNewNodes(edit)));
            }
            pair.add(if is_passing { Depth::Capacity } else { Depth::Setting }, difference, undo);
        }
    }
}
