//! The parts of a pod that bear on placement, each of which can be shown and put back by itself.

use crate::model::{words::join, *};

/// Labels that a controller gives each pod or revision.
const GIVEN_LABELS: [&str; 8] = [
    TEMPLATE_HASH_LABEL,
    ROLLOUT_HASH_LABEL,
    "controller-revision-hash",
    "pod-template-generation",
    "controller-uid",
    "job-name",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];

pub struct Part {
    pub aspect: Aspect,
    pub noun: &'static str,
    /// Whether replicas differ in it as a matter of course, so that only templates are worth comparing.
    pub varies_by_pod: bool,
    pub items: fn(&PodShape) -> Vec<String>,
    /// Gives the first shape the second's.
    pub restore: fn(&mut PodShape, &PodShape),
}

/// A part that is one field of the spec.
macro_rules! field {
    ($aspect:ident, $noun:literal, $($path:ident).+, $items:expr) => {
        Part {
            aspect: Aspect::$aspect,
            noun: $noun,
            varies_by_pod: false,
            items: |shape| $items(&shape.spec.$($path).+),
            restore: |shape, old| shape.spec_mut().$($path).+ = old.spec.$($path).+.clone(),
        }
    };
}

pub const PARTS: [Part; 12] = [
    Part {
        aspect: Aspect::Requests,
        noun: "requests",
        varies_by_pod: false,
        items: |shape| pairs(&shape.spec.requests()),
        restore: restore_requests,
    },
    field!(NodeSelector, "node selector", node_selector, pairs),
    field!(NodeAffinity, "node affinity", affinity.node_affinity.required, node_terms),
    field!(PodAffinity, "pod affinity", affinity.pod_affinity.required, |terms| pod_terms("to", terms)),
    field!(PodAntiAffinity, "anti-affinity", affinity.pod_anti_affinity.required, |terms| pod_terms("against", terms)),
    field!(Tolerations, "toleration", tolerations, |all: &Vec<_>| all.iter().map(toleration).collect()),
    Part { varies_by_pod: true, ..field!(Volumes, "volume", volumes, |all: &Vec<_>| all.iter().map(volume).collect()) },
    Part { items: spreads, ..field!(Spread, "spread constraint", topology_spread_constraints, |_| Vec::new()) },
    Part {
        aspect: Aspect::HostPorts,
        noun: "host port",
        varies_by_pod: false,
        items: |shape| shape.spec.host_ports().map(|port| port.to_string()).collect(),
        restore: restore_ports,
    },
    Part {
        aspect: Aspect::Priority,
        noun: "priority class",
        varies_by_pod: false,
        items: |shape| Vec::from_iter(named(&shape.spec.priority_class_name)),
        restore: |shape, old| {
            let spec = shape.spec_mut();
            (spec.priority, spec.priority_class_name) = (old.spec.priority, old.spec.priority_class_name.clone());
        },
    },
    Part {
        aspect: Aspect::Label,
        noun: "pod label",
        varies_by_pod: true,
        items: |shape| pairs(&shape.labels.clone().into_iter().filter(|(key, _)| !is_given(key)).collect()),
        restore: |shape, old| {
            shape.labels.retain(|key, _| is_given(key));
            shape.labels.extend(old.labels.clone().into_iter().filter(|(key, _)| !is_given(key)));
        },
    },
    Part { aspect: Aspect::Settings, noun: "setting", varies_by_pod: true, items: settings, restore: restore_settings },
];

/// Of two lists, the items that only one has, as text.
pub fn only_different<T: PartialEq>(old: &[T], new: &[T], text: impl Fn(&T) -> String) -> (String, String) {
    let only = |own: &[T], other: &[T]| join(own.iter().filter(|it| !other.contains(it)).map(&text), ", ");
    (only(old, new), only(new, old))
}

fn is_given(key: &str) -> bool {
    GIVEN_LABELS.contains(&key) || key.starts_with("batch.kubernetes.io/")
}

fn named(text: &Str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_string())
}

fn pairs<V: std::fmt::Display>(map: &std::collections::BTreeMap<Str, V>) -> Vec<String> {
    map.iter().map(|(key, value)| format!("{key}={value}")).collect()
}

fn node_terms(required: &Option<NodeSelector>) -> Vec<String> {
    let terms = required.iter().flat_map(|selector| &selector.node_selector_terms);
    terms.map(|term| join(term.match_expressions.iter().chain(&term.match_fields), " and ")).collect()
}

fn selector(selector: &Option<LabelSelector>) -> String {
    selector.as_ref().map_or("no pods".into(), LabelSelector::to_string)
}

fn pod_terms(relation: &str, terms: &[PodAffinityTerm]) -> Vec<String> {
    let text = |term: &PodAffinityTerm| {
        let wide = term.namespace_selector.as_ref().map(|it| format!("namespaces with {it}"));
        let places = join(term.namespaces.iter().map(Str::to_string).chain(wide), " and ");
        let within = if places.is_empty() { places } else { format!(" in {places}") };
        format!("{relation} {}{within} by {}", selector(&term.label_selector), term.topology_key)
    };
    terms.iter().map(text).collect()
}

fn toleration(it: &Toleration) -> String {
    match (&it.operator, it.key.as_str()) {
        (TolerationOperator::Exists, "") => format!("of any taint {}", it.effect).trim_end().into(),
        _ => Taint::new(it.key.clone(), it.value.clone(), it.effect.clone()).to_string().trim_end_matches(':').into(),
    }
}

fn volume(volume: &Volume) -> String {
    let claim = volume.persistent_volume_claim.as_ref().map(|it| format!(" (claim {})", it.claim_name));
    format!("{}{}", volume.name, claim.unwrap_or_default())
}

fn spreads(shape: &PodShape) -> Vec<String> {
    let text = |(_, it): (usize, &SpreadConstraint)| {
        let domains = it.min_domains.map(|least| format!(" and at least {least} domains")).unwrap_or_default();
        let policies = [("affinity", &it.node_affinity_policy), ("taints", &it.node_taints_policy)];
        let stated = policies.iter().filter(|(_, it)| !is_default(*it)).map(|(name, it)| format!(" ({name}: {it})"));
        let (pods, stated) = (selector(&it.label_selector), stated.collect::<String>());
        format!("of {pods} over {} with max skew {}{domains}{stated}", it.topology_key, it.max_skew)
    };
    shape.spec.strict_spreads().map(text).collect()
}

/// Containers go by name. One that is new keeps its place, and requests nothing.
fn restore_requests(shape: &mut PodShape, old: &PodShape) {
    let spec = shape.spec_mut();
    for (own, old) in
        [(&mut spec.containers, &old.spec.containers), (&mut spec.init_containers, &old.spec.init_containers)]
    {
        for container in own.iter_mut() {
            let earlier = old.iter().find(|it| it.name == container.name);
            container.resources = earlier.map(|it| it.resources.clone()).unwrap_or_default();
        }
        let gone: Vec<_> = old.iter().filter(|it| own.iter().all(|own| own.name != it.name)).cloned().collect();
        own.extend(gone);
    }
    (spec.resources, spec.overhead) = (old.spec.resources.clone(), old.spec.overhead.clone());
}

fn restore_ports(shape: &mut PodShape, old: &PodShape) {
    let spec = shape.spec_mut();
    spec.host_network = old.spec.host_network;
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        let earlier = old.spec.all_containers().find(|it| it.name == container.name);
        container.ports = earlier.map(|it| it.ports.clone()).unwrap_or_default();
    }
}

fn settings(shape: &PodShape) -> Vec<String> {
    let spec = &shape.spec;
    let fields = [
        ("schedulerName", named(&spec.scheduler_name).filter(|_| !spec.uses_default_scheduler())),
        ("runtimeClassName", spec.runtime_class_name.as_ref().and_then(named)),
        ("nodeName", named(&spec.node_name)),
        ("hostNetwork", spec.host_network.then(|| "true".into())),
    ];
    let gates = spec.scheduling_gates.iter().map(|gate| ("schedulingGate", named(&gate.name)));
    fields.into_iter().chain(gates).filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect()
}

fn restore_settings(shape: &mut PodShape, old: &PodShape) {
    let (spec, old) = (shape.spec_mut(), &old.spec);
    (spec.scheduler_name, spec.runtime_class_name) = (old.scheduler_name.clone(), old.runtime_class_name.clone());
    (spec.node_name, spec.scheduling_gates) = (old.node_name.clone(), old.scheduling_gates.clone());
    spec.host_network = old.host_network;
}
