//! Zones that are lost, nodes that come and go, and the marks on a group's nodes: labels, taints and the like.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::*;
use crate::{
    engine::{
        future::{self, PER_NODE_LABELS, is_lifted_after_boot},
        groups::Group,
        index::*,
    },
    model::words::{count, list},
};

/// A label, a taint, a cordon or an allocatable resource, by its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Label(Str),
    Taint(Str, Effect),
    Cordon,
    Allocatable(Str),
}

type Marks = BTreeMap<Key, Str>;

fn declared(labels: &Labels, taints: &[Taint]) -> impl Iterator<Item = (Key, Str)> {
    let taints = taints.iter().filter(|taint| taint.repels() && **taint != Taint::cordon());
    let labels = labels.iter().map(|(key, value)| (Key::Label(key.clone()), value.clone()));
    labels.chain(taints.map(|it| (Key::Taint(it.key.clone(), it.effect.clone()), it.value.clone())))
}

fn of_node(node: &Node) -> Marks {
    let allocatable = node.allocatable.iter().map(|(name, it)| (Key::Allocatable(name.clone()), it.to_string().into()));
    let cordon = node.unschedulable.then(|| (Key::Cordon, Str::default()));
    declared(&node.labels, &node.taints).chain(allocatable).chain(cordon).collect()
}

/// What is declared for the group's next node.
fn of_group(group: &Group) -> Marks {
    let boot = group.outlook.blueprint.boot().map(|it| (&it.labels, &it.taints));
    let managed = group.node_group.as_ref().map(|it| (&it.labels, &it.taints));
    let pool = group.pool.as_ref().map(|it| (&it.labels, &it.taints));
    [boot, managed, pool].into_iter().flatten().flat_map(|(labels, taints)| declared(labels, taints)).collect()
}

impl Key {
    fn set(&self, labels: &mut Labels, taints: &mut Vec<Taint>, value: Option<&Str>) {
        match self {
            Self::Label(key) => put(labels, key, value),
            Self::Taint(key, effect) => {
                taints.retain(|taint| (&taint.key, &taint.effect) != (key, effect));
                taints.extend(value.map(|value| Taint::new(key.clone(), value.clone(), effect.clone())));
            }
            Self::Cordon => {
                taints.retain(|taint| *taint != Taint::cordon());
                taints.extend(value.map(|_| Taint::cordon()));
            }
            Self::Allocatable(_) => {}
        }
    }

    fn set_on_node(&self, node: &mut Node, value: Option<&Str>) {
        self.set(&mut node.labels, &mut node.taints, value);
        match self {
            Self::Cordon => node.unschedulable = value.is_some(),
            Self::Allocatable(name) => put(&mut node.allocatable, name, value.and_then(|it| it.parse().ok()).as_ref()),
            _ => {}
        }
    }

    /// Whether it tells of one node rather than of its group, so that new nodes may differ in it as a matter of course.
    fn is_per_node(&self) -> bool {
        match self {
            Self::Label(key) => {
                let current = DEPRECATED_LABELS.iter().find(|(old, _)| old == key).map_or(key.as_str(), |(_, new)| new);
                PER_NODE_LABELS.contains(&current) || key.starts_with("karpenter.")
            }
            Self::Taint(key, effect) => is_lifted_after_boot(&Taint::new(key.clone(), "", effect.clone())),
            Self::Cordon | Self::Allocatable(_) => true,
        }
    }

    fn difference(&self, group: &ObjectRef, old: Option<&Str>, new: Option<&Str>) -> Difference {
        let (key, difference) = match self {
            Self::Label(key) => (key, changed(group, Aspect::Label, "label", pair_text(key, old), pair_text(key, new))),
            Self::Taint(key, effect) => {
                let text =
                    |it: Option<&Str>| it.map(|it| Taint::new(key.clone(), it.clone(), effect.clone()).to_string());
                (
                    key,
                    changed(
                        group,
                        Aspect::Taint,
                        "taint",
                        text(old).unwrap_or_default(),
                        text(new).unwrap_or_default(),
                    ),
                )
            }
            Self::Allocatable(key) => {
                (key, changed(group, Aspect::Allocatable, "allocatable", pair_text(key, old), pair_text(key, new)))
            }
            Self::Cordon => {
                return event(group, Aspect::Cordon, if new.is_some() { "was cordoned" } else { "was uncordoned" });
            }
        };
        Difference { key: key.clone(), ..difference }
    }
}

/// A zone is lost when it had working nodes and has none, while the cluster still has some. Gives those zones.
pub fn lost_zones(pair: &mut Pair) -> Vec<Str> {
    let Pair { before, after, .. } = *pair;
    let working = |cluster: &Cluster| -> NodeSet {
        let is_down =
            |taint: &Taint| matches!(&*taint.key, "node.kubernetes.io/unreachable" | "node.kubernetes.io/not-ready");
        let works = |node: &Node| node.ready.is_none_or(|it| it.ready) && !node.taints.iter().any(is_down);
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
            message: format!("zone {zone} lost {all}"),
            ..changed(&ObjectRef::new("Zone", "", zone.clone()), Aspect::Nodes, "nodes", nodes.len(), 0)
        };
        pair.add(Depth::Setting, difference, move |undone| nodes.iter().for_each(|id| undone.restore_node(before, id)));
    }
    lost
}

/// A group's nodes by name, but for those of lost zones.
pub fn members<'a>(cluster: &'a Cluster, group: &Group, lost_zones: &[Str]) -> BTreeMap<&'a Str, NodeId> {
    let counts = |id: &NodeId| cluster.nodes.get(*id).labels.get(ZONE_LABEL).is_none_or(|it| !lost_zones.contains(it));
    group.nodes.iter().filter(counts).map(|id| (cluster.node_name(id), id)).collect()
}

pub fn compare<'a>(pair: &mut Pair<'a>, old: &'a Group, new: &'a Group, lost_zones: &[Str]) {
    let Pair { before, after, .. } = *pair;
    let (was, is) = (members(before, old, lost_zones), members(after, new, lost_zones));
    let gone: Vec<NodeId> = was.iter().filter(|(name, _)| !is.contains_key(*name)).map(|(_, id)| *id).collect();
    let fresh: Vec<&Str> = is.keys().copied().filter(|name| !was.contains_key(name)).collect();
    let is_same = gone.is_empty()
        && fresh.is_empty()
        && was.values().zip(is.values()).all(|(a, b)| before.nodes.get(*a) == after.nodes.get(*b));
    let marks = |cluster: &Cluster, nodes: &BTreeMap<&'a Str, NodeId>| -> BTreeMap<&'a Str, Marks> {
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
        pair.add(Depth::Capacity, Difference { before: old_size, after: size, ..what }, move |undone| {
            for node in fresh.iter().filter_map(|name| undone.nodes.remove(*name)).collect::<Vec<_>>() {
                // An instance with no node would count as one on its way.
                let asg = undone.asg(new).into_iter();
                asg.for_each(|asg| {
                    asg.members.retain(|member| Some(member.instance_id.as_str()) != node.instance_id())
                });
            }
            gone.iter().for_each(|id| undone.restore_node(before, *id));
            if let (Some(asg), Some(old)) = (undone.asg(new), &old.asg) {
                asg.desired = old.desired;
            }
        });
    }
}

/// A mark has changed if its declaration has, if it has on a node that stayed, or if nodes with one value have been
/// replaced by nodes with another.
fn compare_marks<'a>(pair: &mut Pair<'a>, group: &'a Group, stated: [Marks; 2], nodes: [BTreeMap<&'a Str, Marks>; 2]) {
    let [was, is] = &nodes;
    let keys: BTreeSet<&Key> = stated.iter().chain(was.values()).chain(is.values()).flat_map(Marks::keys).collect();
    for key in keys {
        let values = |nodes: &BTreeMap<_, Marks>| -> BTreeSet<Option<Str>> {
            nodes.values().map(|marks| marks.get(key).cloned()).collect()
        };
        let (old_values, new_values) = (values(was), values(is));
        let vanished =
            old_values.difference(&new_values).next().filter(|_| !key.is_per_node() && old_values.len() <= 2);
        let [old_stated, new_stated] = stated.each_ref().map(|marks| marks.get(key).cloned());
        // For each node that differs, the value to give it back.
        let earlier = |(name, marks): (&&'a Str, &Marks)| {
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
        let template = group.asg.as_ref().and_then(|asg| asg.launch_template.as_ref());
        let template = template.or_else(|| group.node_group.as_ref()?.launch_template.as_ref());
        let template = template.and_then(|it| future::template_version(&pair.after.objects.aws, it));
        for ((old, new), names) in changes {
            let mut difference = key.difference(&group.reference(), old.as_ref(), new.as_ref());
            match names.len() {
                0 if !group.nodes.is_empty() => difference.message += ", for new nodes",
                some @ 1.. if some < is.len() => difference.message += &format!(" on {}", list(&names)),
                _ => {}
            }
            let (key, declaration) = (key.clone(), declaration.take());
            pair.add(if is_passing { Depth::Capacity } else { Depth::Setting }, difference, move |undone| {
                for name in &names {
                    undone.nodes.get_mut(*name).into_iter().for_each(|node| key.set_on_node(node, old.as_ref()));
                }
                if let Some(old) = &declaration {
                    declare(undone, group, template, |labels, taints| key.set(labels, taints, old.as_ref()));
                }
            });
        }
    }
}

/// Edits every declaration of the group's labels and taints.
fn declare(
    undone: &mut Undone,
    group: &Group,
    template: Option<&Arc<LaunchTemplateVersion>>,
    edit: impl Fn(&mut Labels, &mut Vec<Taint>),
) {
    undone.node_group(group).into_iter().for_each(|it| edit(&mut it.labels, &mut it.taints));
    undone.pool(group).into_iter().for_each(|it| edit(&mut it.labels, &mut it.taints));
    let Inventory { launch_templates, launch_configurations, .. } = undone.aws();
    let own = launch_templates
        .iter_mut()
        .filter(|it| template.is_some_and(|own| (&own.id, own.number) == (&it.id, it.number)));
    let configuration = group.asg.as_ref().and_then(|asg| launch_configurations.get_mut(&asg.launch_configuration));
    for launch in own.map(|version| &mut Arc::make_mut(version).launch).chain(configuration) {
        Arc::make_mut(launch).boot.iter_mut().for_each(|boot| edit(&mut boot.labels, &mut boot.taints));
    }
}
