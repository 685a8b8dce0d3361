//! Stored pods.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    insert::{Decoded, Decoder},
    metadata::{Conditions, OwnerReference, Time, controller_among},
    parse::{parse, parse_field},
    shapes::Shapes,
};
use crate::{
    input::{allow_list::messages, object::Object},
    model::{
        Ailment, Kind, NODE_NAME_FIELD, OWN_NODE, Phase, Pod, PodSpec, ResourceList, Resources, Str, Waiting,
        max_resources,
    },
};

pub(super) const KINDS: &[(Kind, Decoder)] = &[(Kind::Pod, pod)];

/// The parts that replicas share stay text, which [`Shapes`] looks up.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredPod<'a> {
    #[serde(borrow)]
    metadata: PodMetadata<'a>,
    #[serde(borrow)]
    spec: BTreeMap<&'a str, &'a RawValue>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodMetadata<'a> {
    uid: Str,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
    owner_references: Vec<OwnerReference>,
    creation_timestamp: Time,
    deletion_timestamp: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    start_time: Time,
    nominated_node_name: Str,
    conditions: Conditions,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Str,
    resources: Option<Resources>,
    allocated_resources: ResourceList,
    state: BTreeMap<Str, State>,
    last_state: BTreeMap<Str, State>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    reason: Str,
}

impl ContainerStatus {
    /// How the last run ended is the cause of a crash loop.
    fn ailment(&self) -> Option<Ailment> {
        let of = |states: &BTreeMap<Str, State>| states.values().find_map(|state| Ailment::from_reason(&state.reason));
        of(&self.state).map(|now| of(&self.last_state).filter(|_| now == Ailment::Crashing).unwrap_or(now))
    }
}

fn pod(object: &Object, shapes: &mut Shapes) -> Decoded {
    let StoredPod { metadata, mut spec, status } = parse(&object.json)?;
    let node: Str =
        spec.remove("nodeName").map_or(Ok(Str::default()), |name| parse_field("spec.nodeName", name.get()))?;
    let owner = controller_among(metadata.owner_references);
    let mut text = String::with_capacity(object.json.len());
    text.push('{');
    for (at, (key, value)) in spec.iter().enumerate() {
        text.extend([if at == 0 { "\"" } else { ",\"" }, key, "\":", value.get()]);
    }
    text.push('}');
    if !node.is_empty() && owner.as_ref().is_some_and(|owner| owner.kind == Kind::DaemonSet) {
        text = text.replace(&pin(&node), &pin(OWN_NODE));
    }
    let mut spec = shapes.spec(text)?;
    let statuses = || status.init_container_statuses.iter().chain(&status.container_statuses);
    if statuses().any(|it| it.resources.is_some()) && !node.is_empty() {
        count_resize(Arc::make_mut(&mut spec), &status);
    }
    let conditions = &status.conditions;
    let waiting = node.is_empty().then(|| Waiting {
        uid: metadata.uid,
        nominated_node: status.nominated_node_name,
        message: conditions.get("PodScheduled").map(|it| messages::SCHEDULING.keep(&it.message)).unwrap_or_default(),
    });
    let pod = Pod {
        name: Str::new(&object.name),
        shape: shapes.shape(&object.namespace, metadata.labels, metadata.annotations, spec)?,
        node: shapes.node(node),
        owner: owner.map(|owner| shapes.owner(owner)),
        phase: status.phase,
        ready: conditions.when_true("Ready").is_some(),
        unready: conditions.get("Ready").is_some_and(|it| it.status == "False"),
        ailment: statuses().find_map(ContainerStatus::ailment),
        terminating: metadata.deletion_timestamp.is_some(),
        created: metadata.creation_timestamp.0,
        started: status.start_time.0,
        waiting: waiting.map(Box::new),
    };
    Ok(Box::new(|snapshot| snapshot.pods.push(pod)))
}

/// How the DaemonSet controller ties a pod to its node, as trimming writes it.
fn pin(node: &str) -> String {
    format!(r#"{{"matchFields":[{{"key":"{NODE_NAME_FIELD}","operator":"In","values":["{node}"]}}]}}"#)
}

/// During an in-place resize, the scheduler counts the largest of what a container asks for, has, and was allotted.
/// What it asks for is left out if the kubelet has found that infeasible.
fn count_resize(spec: &mut PodSpec, status: &Status) {
    let infeasible = status.conditions.get("PodResizePending").is_some_and(|it| it.reason == "Infeasible");
    let statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
    let sidecars = spec.init_containers.iter_mut().filter(|container| container.is_sidecar());
    for container in spec.containers.iter_mut().chain(sidecars) {
        let own = statuses.clone().find(|status| status.name == container.name);
        let Some(ContainerStatus { resources: Some(held), allocated_resources, .. }) = own else { continue };
        let requests = &mut container.resources.requests;
        if infeasible {
            requests.clear();
        }
        max_resources(requests, &held.requests);
        max_resources(requests, allocated_resources);
    }
}
