//! The API server's validation of the fields that bear on placement. Messages give the value and what is allowed.

mod affinity;
mod containers;
mod workload;

use std::fmt::Display;

pub use affinity::{node_affinity, node_selector, pod_affinity, spread_constraints, tolerations};
pub use workload::{changes, workload};

use crate::model::*;

/// A template is checked as written, and its pods again once they have their defaults.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Template,
    Pod,
}

#[derive(Default)]
pub struct Faults(pub Vec<Refusal>);

impl Faults {
    fn add(&mut self, field: impl Display, message: impl Into<String>) {
        self.0.push(Refusal {
            step: RefusalStep::Validation,
            field: field.to_string(),
            by: None,
            message: message.into(),
        });
    }

    fn label_key(&mut self, field: impl Display, key: &str) {
        if !is_label_key(key) {
            let rule = "an optional lower-case DNS prefix and /, then 1 to 63 letters, digits, '-', '_' or '.'";
            self.add(field, format!("{key:?} is not a valid label key: it takes {rule}"));
        }
    }

    fn label_value(&mut self, field: impl Display, value: &str) {
        if !is_label_value(value) {
            let rule = if value.contains(['*', '?']) {
                "there are no wildcards"
            } else {
                "it takes at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
            };
            self.add(field, format!("{value:?} is not a valid label value: {rule}"));
        }
    }

    fn labels(&mut self, field: impl Display, labels: &Labels) {
        for (key, value) in labels {
            self.label_key(&field, key);
            self.label_value(format_args!("{field}[{key}]"), value);
        }
    }

    /// The empty string among `allowed` means that the field may be left out.
    fn one_of(&mut self, field: impl Display, value: &str, allowed: &[&str]) {
        if !allowed.contains(&value) {
            let choices = words::join(allowed.iter().filter(|choice| !choice.is_empty()), ", ");
            let fault = if value.is_empty() { "is required".into() } else { format!("{value:?} is not supported") };
            self.add(field, format!("{fault}: use one of {choices}"));
        }
    }
}

pub fn pod_spec(spec: &PodSpec, path: &str, stage: Stage) -> Vec<Refusal> {
    let mut faults = Faults::default();
    containers::check(&mut faults, spec, path, stage);
    node_selector(&mut faults, &format!("{path}.nodeSelector"), &spec.node_selector);
    tolerations(&mut faults, &format!("{path}.tolerations"), &spec.tolerations);
    let Affinity { node_affinity: nodes, pod_affinity: near, pod_anti_affinity: apart } = &spec.affinity;
    node_affinity(&mut faults, &format!("{path}.affinity.nodeAffinity"), nodes);
    pod_affinity(&mut faults, &format!("{path}.affinity.podAffinity"), near);
    pod_affinity(&mut faults, &format!("{path}.affinity.podAntiAffinity"), apart);
    spread_constraints(&mut faults, &format!("{path}.topologySpreadConstraints"), &spec.topology_spread_constraints);

    let runtime_class = spec.runtime_class_name.clone().unwrap_or_default();
    for (field, name) in [
        ("nodeName", &spec.node_name),
        ("priorityClassName", &spec.priority_class_name),
        ("runtimeClassName", &runtime_class),
    ] {
        if !name.is_empty() && !is_dns_subdomain(name) {
            faults.add(format_args!("{path}.{field}"), format!("{name:?} is not a valid name: {NAME_RULE}"));
        }
    }
    faults.one_of(
        format_args!("{path}.preemptionPolicy"),
        &spec.preemption_policy,
        &["", "PreemptLowerPriority", "Never"],
    );
    faults.one_of(format_args!("{path}.restartPolicy"), &spec.restart_policy, &["", "Always", "OnFailure", "Never"]);
    for (at, gate) in spec.scheduling_gates.iter().enumerate() {
        faults.label_key(format_args!("{path}.schedulingGates[{at}]"), &gate.name);
        if spec.scheduling_gates[..at].contains(gate) {
            faults.add(format_args!("{path}.schedulingGates[{at}]"), format!("{:?} is listed twice", gate.name));
        }
    }
    if stage == Stage::Pod && !spec.scheduling_gates.is_empty() && !spec.node_name.is_empty() {
        faults.add(format_args!("{path}.nodeName"), "cannot be set until all schedulingGates have been cleared");
    }
    for volume in &spec.volumes {
        if volume.persistent_volume_claim.as_ref().is_some_and(|source| source.claim_name.is_empty()) {
            faults.add(format_args!("{path}.volumes[{}].persistentVolumeClaim.claimName", volume.name), "is required");
        }
    }
    faults.0
}

const NAME_RULE: &str = "it takes lower-case letters, digits, '-' and '.', with a letter or digit at each end";
