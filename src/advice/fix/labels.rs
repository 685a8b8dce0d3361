//! What labels mean: which spellings say the same thing, and which values a group's nodes have.

use crate::{
    engine::{Cluster, index::GroupEntry, scale_up::karpenter},
    model::{
        CapacityType, DEPRECATED_LABELS, KARPENTER_CAPACITY_LABEL, POOL_LABELS, Requirement, Str, ZONE_LABEL,
        letters_and_digits, says_spot, words,
    },
};

const MOST_VALUES: usize = 200;

/// Whether all the group's nodes are spot (true) or all on-demand (false), by AWS's word rather than by a label.
pub fn is_spot(cluster: &Cluster, group: &GroupEntry) -> Option<bool> {
    let stated = group.capacity_type();
    if matches!(stated, CapacityType::Mixed { .. }) {
        return None;
    }
    let mut told: Vec<bool> = cluster.nodes_of(group).filter_map(|node| node.is_spot_instance).collect();
    // An ASG that states nothing is on-demand, which its instances outrank.
    if stated == CapacityType::Spot || told.is_empty() && group.scaling().is_some() {
        told.extend(stated.is_spot());
    }
    told.first().copied().filter(|first| told.iter().all(|other| other == first))
}

/// The values of a label on the group's nodes, present or to come.
pub fn values(cluster: &Cluster, group: &GroupEntry, key: &str) -> Vec<Str> {
    let mut values = cluster.nodes.column(key).values_among(&group.nodes, MOST_VALUES);
    values.extend(group.next.real.iter().filter_map(|template| template.node.labels.get(key).cloned()));
    values.extend(karpenter::possible_values(cluster, group, key));
    values.sort();
    values.dedup();
    values
}

/// The value that every node of the group has, present or to come. Only such a value may go into a tag.
pub fn true_of_all(cluster: &Cluster, group: &GroupEntry, key: &str) -> Option<Str> {
    let nodes = group
        .nodes
        .iter()
        .map(|node| cluster.nodes.get(node))
        .filter(|node| !node.is_leaving())
        .chain(group.next.real.iter().map(|template| &template.node));
    let mut values = nodes.map(|node| node.labels.get(key));
    let first = values.next()??;
    values.all(|value| value == Some(first)).then(|| first.clone())
}

/// Whether no node of any group, present or to come, meets the requirement.
pub fn matches_nothing(cluster: &Cluster, requirement: &Requirement) -> bool {
    let to_come = |group: &GroupEntry| {
        values(cluster, group, &requirement.key).iter().any(|value| requirement.accepts(Some(value)))
    };
    let matching = cluster.nodes.matching(requirement);
    // Quicker than `to_come`, which would find these too.
    let labelled = matching.and(cluster.nodes.column(&requirement.key).present());
    let has_template = |group: &GroupEntry| group.next.real.iter().any(|template| labelled.contains(template.id));
    !matching.intersects(&cluster.live)
        && !cluster.groups.iter().any(has_template)
        && !cluster.groups.iter().any(to_come)
}

/// Whether an author could mean the one by writing the other. Values that differ in a digit, or zones that differ in a
/// letter, are other things rather than slips.
pub fn is_spelling_of(key: &str, written: &str, value: &str) -> bool {
    let alias = |text: &str| match letters_and_digits(text).as_str() {
        "x8664" | "x64" => "amd64".into(),
        "aarch64" | "arm" => "arm64".into(),
        other => other.to_owned(),
    };
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let is_enumerated = key.contains("zone") || key.contains("instance") || written.len() < 4;
    let ends_apart = written.len() == value.len()
        && written.rsplit_once('-').is_some_and(|(stem, end)| end.len() == 1 && value.starts_with(stem));
    alias(written) == alias(value)
        || says_spot(key, written).is_some_and(|spot| says_spot(key, value) == Some(spot))
        || !is_enumerated
            && !ends_apart
            && digits(written) == digits(value)
            && !words::similar(written, [value]).is_empty()
}

/// The keys of the group's labels that say what `key` says: another provisioner's, its stable form, or its right spelling.
pub fn equivalent_keys(cluster: &Cluster, group: &GroupEntry, key: &str) -> Vec<Str> {
    let sample = group
        .nodes
        .iter()
        .take(1)
        .map(|node| cluster.nodes.get(node))
        .chain(group.next.real.iter().take(1).map(|it| &it.node));
    let mut keys: Vec<Str> = sample.flat_map(|node| node.labels.keys().cloned()).collect();
    if let Some(pool) = group.pool() {
        keys.extend(
            karpenter::requirements(pool)
                .into_iter()
                .map(|it| it.key)
                .chain([KARPENTER_CAPACITY_LABEL.into(), ZONE_LABEL.into()]),
        );
        let names = key.rsplit_once("/instance-").map(|(_, name)| {
            ["karpenter.k8s.aws", "eks.amazonaws.com"].map(|domain| Str::from(format!("{domain}/instance-{name}")))
        });
        keys.extend(names.into_iter().flatten());
    }
    let is_pool = |key: &str| POOL_LABELS.iter().any(|(own, _)| *own == key);
    let name = |key: &str| letters_and_digits(key.rsplit('/').next().unwrap_or(key));
    let is_same = |other: &Str| {
        name(other) == name(key)
            || is_pool(other) && (is_pool(key) || name(key) == "nodegroup")
            || strsim::osa_distance(key, other) <= (key.len() / 5).clamp(1, 3)
    };
    keys.retain(|other| other != key && is_same(other) && DEPRECATED_LABELS.iter().all(|(old, _)| old != other));
    keys.sort();
    keys.dedup();
    keys
}

/// Whether a key belongs to Kubernetes, AWS or a provisioner, and so states a fact that nobody may choose.
pub fn is_reserved(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    [
        "kubernetes.io",
        "k8s.io",
        "amazonaws.com",
        "aws.com",
        "k8s.aws",
        "karpenter.sh",
        "eksctl.io",
        "nvidia.com",
        "azure.com",
        "google.com",
    ]
    .iter()
    .any(|own| domain.ends_with(own))
        || key == "agentpool"
}
