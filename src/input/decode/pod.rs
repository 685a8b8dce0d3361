//! Stored pods.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    insert::{Decoded, Decoder},
    metadata::{OwnerReference, Time, controller_among},
    parse::{parse, parse_field},
    pod_status::Status,
    shapes::Shapes,
};
use crate::{
    input::{allow_list::messages, object::Object},
    model::{Kind, NODE_NAME_FIELD, OWN_NODE, Pod, Str, Waiting},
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
    let mut shape = |spec| shapes.shape(&object.namespace, metadata.labels, metadata.annotations, spec);
    let mut shape_by_totals = None;
    if status.is_resizing() && !node.is_empty() {
        shape_by_totals = Some(shape(Arc::new(status.resized_by_totals(&spec)))?);
        status.resize_containers(Arc::make_mut(&mut spec));
    }
    let (shape, ailment) = (shape(spec)?, status.ailment());
    let conditions = &status.conditions;
    let waiting = node.is_empty().then(|| Waiting {
        uid: metadata.uid,
        nominated_node: status.nominated_node_name,
        message: conditions.get("PodScheduled").map(|it| messages::SCHEDULING.keep(&it.message)).unwrap_or_default(),
    });
    let pod = Pod {
        name: Str::new(&object.name),
        shape,
        shape_by_totals,
        node: shapes.node(node),
        owner: owner.map(|owner| shapes.owner(owner)),
        phase: status.phase,
        ready: conditions.when_true("Ready").is_some(),
        unready: conditions.get("Ready").is_some_and(|it| it.status == "False"),
        ailment,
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
