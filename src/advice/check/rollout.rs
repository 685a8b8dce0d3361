//! Whether a manifest starts a rollout.

use crate::model::{PodShape, Workload};

/// Whether nothing that a snapshot holds of the template differs, leaving aside the API server's defaults.
pub fn is_same_rollout(stored: &Workload, new: &Workload) -> bool {
    stored.selector == new.selector && compared(&stored.template) == compared(&new.template)
}

fn compared(PodShape { labels, spec, .. }: &PodShape) -> impl PartialEq {
    let containers = spec.all_containers().map(|it| (&it.name, &it.image, &it.resources, &it.security_context));
    let rules = (&spec.node_selector, &spec.affinity, &spec.tolerations, &spec.topology_spread_constraints);
    let classes = (
        &spec.priority_class_name,
        &spec.runtime_class_name,
        (!spec.uses_default_scheduler()).then_some(&spec.scheduler_name),
    );
    let host = (&spec.node_name, spec.host_network, spec.host_ports().map(|it| it.port).collect::<Vec<_>>());
    let account = if spec.service_account_name.is_empty() { &spec.service_account } else { &spec.service_account_name };
    let needs = (&spec.volumes, &spec.resource_claims, &spec.resources, &spec.scheduling_gates);
    (labels, containers.collect::<Vec<_>>(), rules, classes, host, (account, &spec.security_context), needs)
}
