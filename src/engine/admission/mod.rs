//! What the API server does to a pod before the scheduler sees it, in the API server's order.

mod classes;
mod defaults;
pub mod limit_range;
pub mod pod_security;
pub mod quota;
pub mod validation;
mod windows;

pub use classes::{is_built_in_priority, with_default_class};
pub use defaults::drop_disabled_fields;

use super::cluster::Cluster;
use crate::model::{Injected, Kind, ObjectRef, PodShape, Refusal, RefusalStep};

/// The pod that the API server would store, quota aside. `path` is where the spec lies in the user's object.
pub fn admit(
    cluster: &Cluster,
    mut shape: PodShape,
    injected: &Injected,
    path: &str,
) -> Result<PodShape, Vec<Refusal>> {
    let (namespace, labels) = (shape.namespace.clone(), shape.labels.clone());
    let ranges = cluster.objects.limit_ranges.get(&namespace).map_or(&[][..], Vec::as_slice);
    let mut refusals = Vec::new();
    if cluster.objects.namespaces.get(&namespace).is_some_and(|it| it.meta.deleting) {
        let by = Some(ObjectRef::new(Kind::Namespace, "", namespace.clone()));
        let message = "nothing can be created in a namespace that is being deleted".into();
        refusals.push(Refusal { step: RefusalStep::Namespace, field: String::new(), by, message });
    }
    let spec = shape.spec_mut();
    defaults::drop_disabled_fields(cluster, spec);
    defaults::apply(spec);
    if !cluster.version().defaults_pod_level_last() {
        defaults::fill_pod_level(spec, cluster.version());
    }
    let as_written = spec.clone();
    limit_range::fill(ranges, spec);
    refusals.extend(classes::account(cluster, &namespace, spec, path));
    refusals.extend(classes::priority(cluster, spec, path));
    windows::request_address(cluster, spec);
    defaults::add_tolerations(spec, tolerates_extended_resources(cluster));
    refusals.extend(classes::runtime(cluster, spec, path));
    injected.apply(spec);
    defaults::merge_label_keys(spec, &labels, cluster.version());
    if cluster.version().defaults_pod_level_last() {
        defaults::fill_pod_level(spec, cluster.version());
    }

    let mut invalid = validation::pod_spec(spec, path, validation::Stage::Pod);
    if !cluster.version().merges_spread_keys() {
        invalid.extend(validation::unmerged_spread_keys(path, &spec.topology_spread_constraints));
    }
    limit_range::blame(ranges, &namespace, &as_written, path, &mut invalid);
    refusals.extend(invalid);
    refusals.extend(limit_range::check(ranges, &namespace, spec, path));
    if !injected.skips_pod_security {
        refusals.extend(pod_security::check(cluster, &shape, path));
    }
    if refusals.is_empty() { Ok(shape) } else { Err(refusals) }
}

/// EKS and GKE run the ExtendedResourceToleration plugin, which is off by default. Their kubelets' versions tell.
pub fn tolerates_extended_resources(cluster: &Cluster) -> bool {
    let version = cluster.live.iter().next().map_or("", |node| &cluster.nodes.get(node).kubelet_version);
    version.contains("-eks-") || version.contains("-gke.")
}
