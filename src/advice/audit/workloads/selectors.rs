//! `selector-matches-nothing` and `deprecated-label`

use std::collections::BTreeSet;

use crate::{
    advice::{
        case::{Case, Check},
        diagnosis::Diagnosis,
        fix::{labels, respellings},
    },
    engine::{scale_up::karpenter, selected_nodes},
    model::{
        DEPRECATED_LABELS, FindingCode, LabelSource, NODE_NAME_FIELD, PodAffinityTerm, Requirement, Severity,
        SpreadConstraint, Str, Verdict, WorkloadEdit, message, words::list,
    },
};

pub const CHECKS: &[Check] = &[matches_nothing, deprecated];

fn matches_nothing(case: &Case) -> Option<Diagnosis> {
    let (cluster, outcome, pod) = (case.cluster, case.outcome(), case.pod()?);
    let (spec, alternatives) = (pod.spec(), pod.spec().node_requirements());
    let is_selective = alternatives.iter().any(|requirements| !requirements.is_empty());
    let is_hidden = outcome.verdict == Verdict::Unknown
        || cluster.live.is_empty()
        || cluster.groups.iter().any(|group| group.next.doubt.is_some());
    if !is_selective
        || is_hidden
        || pod.shape().fargate_profile().is_some()
        || selected_nodes(&cluster.nodes, spec).intersects(cluster.nodes.all())
    {
        return None;
    }
    let could_launch = |requirements: &Vec<(Requirement, LabelSource)>| {
        cluster.groups.iter().any(|group| requirements.iter().all(|(it, _)| karpenter::could_meet(cluster, group, it)))
    };
    if alternatives.iter().any(could_launch) {
        return None;
    }
    let mut unmet: Vec<&Requirement> = alternatives
        .iter()
        .flatten()
        .map(|(it, _)| it)
        .filter(|it| it.key != NODE_NAME_FIELD && labels::matches_nothing(cluster, it))
        .collect();
    unmet.dedup();
    let existing = |it: &&Requirement| {
        let mut values = BTreeSet::from_iter(cluster.nodes.column(&it.key).values_among(&cluster.live, 12));
        values.extend(cluster.groups.iter().flat_map(|group| karpenter::possible_values(cluster, group, &it.key)));
        if values.is_empty() {
            format!("{it} (no node has that label)")
        } else {
            format!("{it} (nodes can have {})", list(values))
        }
    };
    let what = if unmet.is_empty() { "all of them together".into() } else { list(unmet.iter().map(existing)) };
    let message = message!("The node selectors of {} match no node, present or to come: nothing has {what}.", case.id);
    let respelt = |old: &&Requirement| {
        let new = cluster.groups.iter().find_map(|group| respellings(cluster, group, old).into_iter().next())?;
        Some(WorkloadEdit::ReplaceRequirement { old: (*old).clone(), new: Some(new) })
    };
    Some(match (case.trouble(), unmet.iter().filter_map(respelt).collect::<Vec<_>>()) {
        (Some((_, severity)), _) => case.finding(FindingCode::SelectorMatchesNothing, severity, message),
        // A DaemonSet often waits for a kind of node that the cluster does not have yet.
        (None, edits) => case.finding_with_edits(
            FindingCode::SelectorMatchesNothing,
            if edits.is_empty() { Severity::Note } else { Severity::Warning },
            message,
            edits,
        ),
    })
}

fn deprecated(case: &Case) -> Option<Diagnosis> {
    let (spec, mut keys, mut edits) = (case.spec(), Vec::new(), Vec::new());
    let mut stable = |key: &Str| {
        let (old, new) = DEPRECATED_LABELS.into_iter().find(|(old, _)| old == key)?;
        if !keys.contains(&(old, new)) {
            keys.push((old, new));
        }
        Some(Str::from(new))
    };
    for (old, _) in spec.node_requirements().into_iter().flatten() {
        edits.extend(
            stable(&old.key)
                .map(|key| WorkloadEdit::ReplaceRequirement { new: Some(Requirement { key, ..old.clone() }), old }),
        );
    }
    for old in &spec.topology_spread_constraints {
        edits.extend(stable(&old.topology_key).map(|topology_key| WorkloadEdit::ReplaceSpread {
            old: old.clone(),
            new: SpreadConstraint { topology_key, ..old.clone() },
        }));
    }
    for (apart, rules) in [(false, &spec.affinity.pod_affinity), (true, &spec.affinity.pod_anti_affinity)] {
        for old in &rules.required {
            edits.extend(stable(&old.topology_key).map(|topology_key| WorkloadEdit::ReplaceTerm {
                apart,
                old: old.clone(),
                new: PodAffinityTerm { topology_key, ..old.clone() },
            }));
        }
    }
    edits.dedup();
    let is_everywhere =
        keys.iter().all(|(old, _)| case.cluster.live.without(case.cluster.nodes.column(old).present()).is_empty());
    let has_fallback =
        |(_, new): &(&str, &str)| spec.node_requirements().iter().flatten().any(|(it, _)| it.key == *new);
    let severity = if is_everywhere || keys.iter().all(has_fallback) { Severity::Note } else { Severity::Warning };
    let lack = if is_everywhere { "" } else { " Some nodes lack it already." };
    let message = message!(
        "{} uses the deprecated {}.{lack}",
        case.id,
        list(keys.iter().map(|(old, new)| format!("{old}, now {new}")))
    );
    (!keys.is_empty()).then(|| case.finding_with_edits(FindingCode::DeprecatedLabel, severity, message, edits))
}
