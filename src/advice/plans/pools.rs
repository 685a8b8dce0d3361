//! NodePools and node classes, with the drift that an edit starts.

use std::sync::Arc;

use super::groups::Steps;
use crate::{
    engine::{Cluster, index::GroupEntry},
    model::{
        Change, GroupValue, INSTANCE_TYPE_LABEL, Message, Node, NodeClass, NodeEdit, NodeGroup, NodePool, ObjectRef,
        Operator, Planned, PoolRequirement, Provisioner, Requirement, Str, Value, message,
        words::{count, list},
    },
};

pub fn pool(cluster: &Cluster, planned: &NodeGroup, live: Option<&GroupEntry>, all: &[Planned]) -> Steps {
    let (Some(stated), id) = (planned.pool(), planned.reference()) else { return Err("it is no NodePool".into()) };
    let old = live.and_then(|it| it.pool());
    if old.is_none() && live.is_some() {
        return Err(message!("the snapshot has the nodes of {}, and not the pool itself", id));
    }
    let is_same_class = old.is_some_and(|old| old.node_class == stated.node_class);
    let pool = NodePool {
        used: old.map(|it| it.used.clone()).unwrap_or_default(),
        not_ready: match old {
            Some(old) if is_same_class => old.not_ready.clone(),
            _ => missing_class(cluster, stated, all),
        },
        meta: old.unwrap_or(stated).meta.clone(),
        ..stated.clone()
    };
    if old == Some(&pool) {
        return Ok((Vec::new(), "changes in nothing that bears on placement.".into()));
    }
    // Karpenter hashes a node's static fields, and compares its labels with the requirements.
    let is_rehashed = old.is_some_and(|old| {
        !is_same_class
            || (&old.labels, &old.taints, &old.startup_taints) != (&pool.labels, &pool.taints, &pool.startup_taints)
    });
    let is_new = |it: &&_| old.is_some_and(|old| !old.requirements.contains(it));
    let is_unheard_of = |it: &&PoolRequirement| {
        let Requirement { key, operator, values } = &it.requirement;
        let types = &cluster.objects.cloud.instance_types;
        key == INSTANCE_TYPE_LABEL && *operator == Operator::In && !values.iter().any(|name| types.contains_key(name))
    };
    if let Some(unknown) = pool.requirements.iter().filter(is_new).find(is_unheard_of) {
        return Err(message!("the snapshot has no instance type {}", list(&unknown.requirement.values)));
    }
    let drifts = |node: &&Node| {
        is_rehashed || pool.requirements.iter().filter(is_new).any(|it| !it.requirement.matches(&node.labels))
    };
    let mut changes = removals(live.into_iter().flat_map(|group| cluster.nodes_of(group)).filter(drifts));
    let summary = summary(old.is_some(), changes.len());

    let claims =
        live.map(|it| it.claims()).unwrap_or_default().iter().filter(|it| !drifts(&&it.node)).cloned().collect();
    let provisioner = Provisioner::Karpenter { pool: Box::new(pool), claims };
    let group = NodeGroup { provisioner, ..live.map_or(planned, |it| &it.spec).clone() };
    changes.push(Change::new(&id, GroupValue::Whole(Some(Arc::new(group)))));
    Ok((changes, summary))
}

/// What to say of a limit that the change puts below what the pool uses.
pub fn newly_over_limit(before: &Cluster, after: &Cluster, id: &ObjectRef) -> Option<Message> {
    let exceeded = |cluster: &Cluster| {
        let pool = cluster.groups.named(id)?.pool()?;
        let with_use = pool.limits.iter().filter_map(|(name, limit)| Some((name, *limit, *pool.used.get(name)?)));
        let (name, limit, used) = with_use.into_iter().find(|(_, limit, used)| used > limit)?;
        Some(format!("Its limit for {name} is {limit}, and it uses {used}."))
    };
    let excess = exceeded(after).filter(|_| exceeded(before).is_none())?;
    Some(message!("{excess} Karpenter removes no node for that, and launches none, not even for one that is lost."))
}

fn missing_class(cluster: &Cluster, pool: &NodePool, all: &[Planned]) -> Option<Str> {
    let (id, scalers) = (pool.node_class.id(), &cluster.objects.scalers);
    let would_show = scalers.node_classes.keys().any(|(kind, _)| *kind == pool.node_class.kind);
    let is_missing = would_show && scalers.node_class(pool).is_none() && all.iter().all(|it| it.subject != id);
    is_missing.then(|| format!("its {} does not exist", id.full_name()).into())
}

/// What its status tells is taken to stay, unless it is to have another family of AMIs.
pub fn class(cluster: &Cluster, id: &ObjectRef, stated: &NodeClass) -> Steps {
    let old = cluster.objects.scalers.node_classes.get(&(id.kind.as_str().into(), id.name.clone()));
    let class = match old {
        Some(old) => NodeClass {
            subnets: old.subnets.clone(),
            images: if old.ami_family == stated.ami_family { old.images.clone() } else { Vec::new() },
            reservations: old.reservations.clone(),
            not_ready: old.not_ready.clone(),
            ..stated.clone()
        },
        None => stated.clone(),
    };
    const UNREAD: &str = " What it selects of subnets and AMIs, and its user data, are not compared.";
    if old == Some(&class) {
        return Ok((Vec::new(), message!("keeps its disks, kubelet settings and AMI family.{UNREAD}")));
    }
    let pools = cluster
        .groups
        .iter()
        .filter(|group| old.is_some() && group.pool().is_some_and(|pool| pool.node_class.id() == *id));
    let mut changes = removals(pools.flat_map(|group| cluster.nodes_of(group)));
    let summary = message!("{}{}", summary(old.is_some(), changes.len()), if old.is_some() { UNREAD } else { "" });
    changes.push(Change::new(id, Value::NodeClass(Some(Box::new(class)))));
    Ok((changes, summary))
}

fn removals<'a>(nodes: impl Iterator<Item = &'a Node>) -> Vec<Change> {
    nodes.map(|node| Change::new(&ObjectRef::node(node.name.clone()), NodeEdit::Remove)).collect()
}

fn summary(exists: bool, drifted: usize) -> Message {
    match (exists, drifted) {
        (false, _) => "is created.".into(),
        (true, 0) => "changes, and no node drifts.".into(),
        (true, _) => message!("changes, and Karpenter replaces {} as drifted.", count(drifted, "node")),
    }
}
