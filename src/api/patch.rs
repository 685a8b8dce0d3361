//! A fix's patch, and the document that it is for.

use serde_json::{Value, json};

use crate::{
    input::{
        Operators,
        rewrite::{self, first_document},
    },
    v1,
};

#[derive(Clone)]
pub struct Patch {
    pub target: v1::ObjectRef,
    /// For a workload that an operator makes, it is of the pod's spec alone.
    pub value: Value,
}

impl Patch {
    /// `None` unless the fix was tried, and consists of patches alone.
    pub fn all_of(fix: &v1::Fix) -> Option<Vec<Self>> {
        let snippets = || fix.snippets.iter().filter(|it| it.format() == v1::SnippetFormat::Patch);
        let is_written = |change: &v1::Change| snippets().any(|it| it.target == change.target);
        let patch =
            |it: &v1::Snippet| Self { target: it.target.clone().unwrap_or_default(), value: first_document(&it.text) };
        (fix.tried && !fix.changes.is_empty() && fix.changes.iter().all(is_written))
            .then(|| snippets().map(patch).collect())
    }

    /// `namespace` is that of a document which states none.
    pub fn is_for(&self, document: &Value, namespace: &str, operators: &Operators) -> bool {
        let (v1::ObjectRef { kind, namespace: wanted, name }, metadata) = (&self.target, &document["metadata"]);
        let is_named =
            document["kind"] == *kind && metadata["name"] == *name || self.place_in(document, operators).is_some();
        is_named && (wanted.is_empty() || metadata["namespace"].as_str().unwrap_or(namespace) == wanted)
    }

    /// Where an operator's resource has the settings of the target's pods, as a JSON pointer.
    fn place_in(&self, document: &Value, operators: &Operators) -> Option<String> {
        let path = operators.place_of(document, &self.target.kind, &self.target.name)?;
        Some(format!("/{}", path.replace('.', "/")))
    }

    pub fn applied_to(&self, document: &Value, operators: &Operators) -> Value {
        let Some(place) = self.place_in(document, operators) else { return rewrite::merged(document, &self.value) };
        let (mut document, mut patch) = (document.clone(), self.value.clone());
        if let Some(settings) = document.pointer_mut(&place) {
            // A resource with no pod template has the main container's resources among its settings.
            if !settings["containers"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it["name"] == patch["containers"][0]["name"]))
                && let Some(containers) = patch.as_object_mut().and_then(|fields| fields.remove("containers"))
            {
                patch["resources"] = containers[0]["resources"].clone();
            }
            *settings = rewrite::merged(settings, &patch);
        }
        document
    }

    /// A patch for each field that a chart would take from a key of its own, with the field's name.
    pub fn by_field(&self) -> Vec<(String, Self)> {
        let mut fields = Vec::new();
        split(&self.value, &|inner| inner, &mut fields);
        fields.into_iter().map(|(name, value)| (name, Self { value, ..self.clone() })).collect()
    }
}

/// As `git apply` takes it.
pub fn unified_diff(path: &str, old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new)
        .unified_diff()
        .header(&format!("a/{path}"), &format!("b/{path}"))
        .to_string()
}

/// `wrap` puts a value where `patch` is in the whole.
fn split(patch: &Value, wrap: &dyn Fn(Value) -> Value, fields: &mut Vec<(String, Value)>) {
    for (key, value) in patch.as_object().into_iter().flatten() {
        match key.as_str() {
            "spec" | "template" | "jobTemplate" | "metadata" => {
                split(value, &|inner| wrap(json!({key: inner})), fields)
            }
            "containers" | "initContainers" => {
                let each = value.as_array().into_iter().flatten();
                fields.extend(each.map(|container| ("resources".into(), wrap(json!({key: [container]})))));
            }
            _ => fields.push((key.clone(), wrap(json!({key: value})))),
        }
    }
}
