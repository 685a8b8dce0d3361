//! Short ways to read and build Kubernetes objects. What is absent reads as empty or zero, as it does in the API.

use serde_json::{Value, json};

pub trait Json {
    fn text(&self, pointer: &str) -> &str;
    fn count(&self, pointer: &str) -> usize;
    fn items(&self, pointer: &str) -> &[Value];
    fn has(&self, pointer: &str) -> bool;
    /// Appends to a list, making it if need be.
    fn push(&mut self, item: Value);

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn node(&self) -> &str {
        self.text("/spec/nodeName")
    }

    fn nominated_node(&self) -> &str {
        self.text("/status/nominatedNodeName")
    }

    fn is_terminating(&self) -> bool {
        self.has("/metadata/deletionTimestamp")
    }

    /// The scheduler marks each victim, even one that was terminating already.
    fn is_evicted(&self) -> bool {
        self.items("/status/conditions").iter().any(|it| it["type"] == "DisruptionTarget")
    }

    /// The case that a generated workload, and all that its controller makes, belongs to. Empty for fixtures.
    fn case(&self) -> &str {
        self.text("/metadata/labels/case")
    }

    /// A pod's `PodScheduled` condition, if it is false.
    fn unscheduled(&self) -> Option<&Value> {
        self.items("/status/conditions").iter().find(|it| it["type"] == "PodScheduled" && it["status"] == "False")
    }
}

impl Json for Value {
    fn text(&self, pointer: &str) -> &str {
        at(self, pointer).as_str().unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> usize {
        at(self, pointer).as_u64().unwrap_or_default() as usize
    }

    fn items(&self, pointer: &str) -> &[Value] {
        at(self, pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn has(&self, pointer: &str) -> bool {
        !at(self, pointer).is_null()
    }

    fn push(&mut self, item: Value) {
        match self.as_array_mut() {
            Some(items) => items.push(item),
            None => *self = json!([item]),
        }
    }
}

/// Object keys only. `Value::pointer` allocates for each, which shows in a long run.
fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    pointer.split('/').skip(1).fold(value, |value, key| &value[key])
}

/// Objects are merged key by key; anything else is replaced.
pub fn merge(into: &mut Value, from: Value) {
    match from {
        Value::Object(fields) if into.is_object() => {
            fields.into_iter().for_each(|(key, value)| merge(&mut into[key], value));
        }
        other => *into = other,
    }
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    merge(&mut object, rest);
    object
}
