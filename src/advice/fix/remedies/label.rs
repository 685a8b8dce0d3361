//! A selector that a group does not meet: its spelling, its dialect, the group's label, and only then the selector.

use super::{context::Context, cost};
use crate::{
    advice::fix::labels::{equivalent_keys, is_reserved, is_spelling_of, is_spot, matches_nothing, values},
    engine::{Cluster, index::GroupEntry},
    model::{
        COMPUTE_TYPE_LABEL, GroupEdit, GroupKind, HOSTNAME_LABEL, LIFECYCLE_LABELS, MarkEdit, NODE_NAME_FIELD,
        NODE_POOL_LABEL, NodePool, Operator, Requirement, Str, WorkloadEdit, says_spot,
    },
};

/// The ways to write a requirement so that it means the same and the group meets it.
pub fn respellings(cluster: &Cluster, group: &GroupEntry, old: &Requirement) -> Vec<Requirement> {
    let respelt = |key: &Str, is_meant: &dyn Fn(&Str, &Str) -> bool| {
        let held = values(cluster, group, key);
        let mut values: Vec<Str> = old
            .values
            .iter()
            .map(|written| held.iter().find(|value| is_meant(written, value)).unwrap_or(written).clone())
            .collect();
        values.dedup();
        let new = Requirement { key: key.clone(), operator: old.operator.clone(), values };
        (new != *old && held.iter().any(|value| new.accepts(Some(value)))).then_some(new)
    };
    let keys = [old.key.clone()].into_iter().chain(equivalent_keys(cluster, group, &old.key));
    let mut found: Vec<Requirement> = keys
        .filter_map(|key| {
            respelt(&key, &|written, value| written == value)
                .or_else(|| respelt(&key, &|written, value| is_spelling_of(&key, written, value)))
        })
        .collect();
    if let (Operator::In, [written]) = (&old.operator, old.values.as_slice())
        && let Some(spot) = says_spot(&old.key, written)
    {
        let dialects = LIFECYCLE_LABELS.iter().filter(|(key, ..)| *key != old.key);
        found.extend(dialects.filter_map(|(key, ..)| {
            Some(Requirement::equals(
                *key,
                values(cluster, group, key).into_iter().find(|value| says_spot(key, value) == Some(spot))?,
            ))
        }));
        // A label that AWS contradicts would send the pod to the very nodes that it wants to avoid.
        found.retain(|_| is_spot(cluster, group) != Some(!spot));
    }
    found.dedup();
    found
}

pub(super) fn mismatch(context: &mut Context, old: &Requirement) {
    let (cluster, Some(group)) = (context.cluster, context.group) else { return };
    let replace = |new: Option<Requirement>| WorkloadEdit::ReplaceRequirement { old: old.clone(), new };
    let is_own = context.spec().node_requirements().iter().flatten().any(|(own, _)| own == old);
    let wants_label = matches!(old.operator, Operator::In | Operator::Exists);
    let is_unmet = matches_nothing(cluster, old);
    // Of two groups that it may have meant, the one where it runs now is the likelier.
    let homes: Vec<_> = cluster.pods_of(&context.id).filter_map(|pod| pod.node).collect();
    let moving = u32::from(!homes.is_empty() && !homes.iter().any(|node| group.nodes.contains(*node)));
    for new in
        respellings(cluster, group, old).into_iter().filter(|_| is_own && wants_label && old.key != HOSTNAME_LABEL)
    {
        let cost = match (is_unmet, new.key == old.key) {
            (true, true) => cost::SPELLING,
            (true, false) => cost::TRUTH,
            (false, _) => cost::ADJUSTMENT + 1,
        };
        context.on_workload(cost + moving, replace(Some(new)));
    }
    let held = values(cluster, group, &old.key);
    if let (Operator::In, Some(value)) = (&old.operator, old.values.first()) {
        let is_truthful = says_spot(&old.key, value).is_none_or(|spot| is_spot(cluster, group) == Some(spot));
        let is_listed = |pool: &NodePool| {
            pool.requirements.iter().any(|it| it.requirement.key == old.key && it.requirement.operator == Operator::In)
        };
        if group.pool().is_some_and(is_listed) {
            context
                .on_group(cost::ADJUSTMENT, GroupEdit::WidenPool { key: old.key.clone(), values: vec![value.clone()] });
        } else if held.is_empty()
            && !is_reserved(&old.key)
            && is_truthful
            && group.id.kind != GroupKind::FargateProfile
            && !(is_unmet && is_slip(cluster, &old.key, value))
        {
            // A NodePool launches nodes for the label. Any other group gives it to nodes that others already use.
            let cost = if is_unmet { cost::ADJUSTMENT } else { cost::OTHER_INTENT } + u32::from(group.pool().is_none());
            context.on_group(cost, GroupEdit::Mark(MarkEdit::SetLabel { key: old.key.clone(), value: value.clone() }));
        }
    }
    // Without these the pod would be placed and then not run, or would not do its job.
    let is_essential = [HOSTNAME_LABEL, NODE_NAME_FIELD, COMPUTE_TYPE_LABEL].contains(&old.key.as_str())
        || old.key == NODE_POOL_LABEL && old.operator == Operator::DoesNotExist
        || old.key.ends_with("kubernetes.io/arch")
        || old.key.ends_with("kubernetes.io/os");
    if is_own && !is_essential {
        if let (Operator::In, [only]) = (&old.operator, held.as_slice()) {
            let new = Requirement::equals(old.key.clone(), only.clone());
            context.on_workload(cost::OTHER_INTENT + moving, replace(Some(new)));
        }
        context.on_workload(cost::OTHER_INTENT + 1, replace(None));
    }
}

/// Whether some group has a value that this one misspells. To label nodes with it would make the slip the rule.
fn is_slip(cluster: &Cluster, key: &Str, written: &str) -> bool {
    let is_meant = |value: &Str| {
        is_spelling_of(key, written, value)
            || value.len() > 3 && written.len() == 3 && strsim::osa_distance(written, value) == 1
    };
    cluster.groups.iter().any(|group| values(cluster, group, key).iter().any(is_meant))
}
