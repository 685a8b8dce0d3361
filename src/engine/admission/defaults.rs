//! What every pod gets when it is created. Templates get no defaults.

use crate::{
    engine::cluster::Cluster,
    model::{
        CPU, Effect, Kind, LabelSelector, Labels, MEMORY, Operator, PodSpec, Quantity, Requirement, ResourceList,
        Resources, Str, Toleration, Version, is_extended_resource, is_hugepages, is_pod_level_resource,
    },
};

/// The fields whose feature gates are off in the cluster's version. Templates lose them too.
pub fn drop_disabled_fields(cluster: &Cluster, spec: &mut PodSpec) {
    let version = cluster.version();
    if !version.has_pod_level_resources() {
        spec.resources = None;
    }
    let has_no_classes = cluster.objects.devices.classes.is_empty() && cluster.info().is_collected(Kind::DeviceClass);
    if !version.has_device_claims() && has_no_classes {
        spec.resource_claims.clear();
    }
}

pub fn apply(spec: &mut PodSpec) {
    let host_network = spec.host_network;
    for container in spec.init_containers.iter_mut().chain(&mut spec.containers) {
        let Resources { requests, limits } = &mut container.resources;
        fill(requests, limits.iter());
        round(requests);
        round(limits);
        for port in container.ports.iter_mut().filter(|port| host_network && port.host_port == 0) {
            port.host_port = port.container_port;
        }
    }
    round(&mut spec.overhead);
}

/// For a pod that states any resources of its own.
pub fn fill_pod_level(spec: &mut PodSpec, version: Version) {
    let is_complete = version.defaults_pod_level_last();
    let is_limited_by_all = |name: &&Str| spec.all_containers().all(|it| it.resources.limits.contains_key(*name));
    let everywhere: Vec<Str> = spec
        .all_containers()
        .take(1)
        .flat_map(|it| it.resources.limits.keys())
        .filter(is_limited_by_all)
        .cloned()
        .collect();
    let (requested, limited) = (spec.container_peak(|it| &it.requests), spec.container_peak(|it| &it.limits));
    let Some(Resources { requests, limits }) = spec.resources.as_mut().filter(|it| **it != Resources::default()) else {
        return;
    };
    fill(limits, limited.iter().filter(|(name, _)| is_hugepages(name) && !requests.contains_key(*name)));
    if is_complete || !limits.is_empty() {
        fill(requests, requested.iter().filter(|(name, _)| *name == CPU || *name == MEMORY));
        fill(requests, limits.iter().filter(|(name, _)| is_pod_level_resource(name)));
    }
    for name in everywhere.iter().filter(|name| is_complete && is_pod_level_resource(name)) {
        if let Some((request, limit)) = requests.get(name).zip(limited.get(name)) {
            limits.entry(name.clone()).or_insert(*request.max(limit));
        }
    }
    round(requests);
    round(limits);
}

/// Sets the figures that the list lacks.
pub fn fill<'a>(list: &mut ResourceList, defaults: impl Iterator<Item = (&'a Str, &'a Quantity)>) {
    for (name, quantity) in defaults {
        list.entry(name.clone()).or_insert(*quantity);
    }
}

fn round(list: &mut ResourceList) {
    list.values_mut().for_each(|quantity| *quantity = quantity.rounded_to_millis());
}

/// DefaultTolerationSeconds, and ExtendedResourceToleration where it runs.
pub fn add_tolerations(spec: &mut PodSpec, for_extended_resources: bool) {
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Toleration| {
            (it.key.is_empty() || it.key == key) && matches!(it.effect, Effect::Unset | Effect::NoExecute)
        };
        if !spec.tolerations.iter().any(covers) {
            spec.tolerations
                .push(Toleration { toleration_seconds: Some(300), ..Toleration::exists(key, Effect::NoExecute) });
        }
    }
    if for_extended_resources {
        let extended = spec.container_peak(|it| &it.requests).into_keys().filter(|name| is_extended_resource(name));
        spec.tolerations.extend(extended.map(|name| Toleration::exists(name, Effect::NoSchedule)));
    }
}

/// Writes `matchLabelKeys` and `mismatchLabelKeys` into the selectors.
pub fn merge_label_keys(spec: &mut PodSpec, labels: &Labels, version: Version) {
    let merge = |selector: &mut Option<LabelSelector>, keys: &[Str], operator: Operator| {
        let Some(selector) = selector else { return };
        for (key, value) in keys.iter().filter_map(|key| labels.get_key_value(key)) {
            selector.match_expressions.push(Requirement {
                key: key.clone(),
                operator: operator.clone(),
                values: vec![value.clone()],
            });
        }
    };
    for term in spec.affinity.pod_terms_mut() {
        merge(&mut term.label_selector, &term.match_label_keys, Operator::In);
        merge(&mut term.label_selector, &term.mismatch_label_keys, Operator::NotIn);
    }
    for constraint in spec.topology_spread_constraints.iter_mut().filter(|_| version.merges_spread_keys()) {
        merge(&mut constraint.label_selector, &constraint.match_label_keys, Operator::In);
    }
}
