//! Holds what pods have in common once, and decodes it once.

use std::{hash::Hash, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::value::RawValue;

use super::parse::{Fault, parse_field};
use crate::model::{Owner, PodShape, PodSpec, Str, Volume};

/// What has been decoded so far, by its text. Trimmed JSON is canonical, so replicas have the same text.
#[derive(Default)]
pub(in crate::input) struct Shapes {
    specs: FxHashMap<String, Arc<PodSpec>>,
    /// By the address of the spec, which the shape keeps alive, and the text of the rest.
    shapes: FxHashMap<(usize, String), Arc<PodShape>>,
    owners: FxHashSet<Arc<Owner>>,
    nodes: FxHashSet<Str>,
}

impl Shapes {
    /// `json` must not name a node, or no two pods would share it.
    pub(super) fn spec(&mut self, json: String) -> Result<Arc<PodSpec>, Fault> {
        if let Some(spec) = self.specs.get(&json) {
            return Ok(spec.clone());
        }
        let mut spec: PodSpec = parse_field("spec", &json)?;
        tidy(&mut spec);
        Ok(self.specs.entry(json).or_insert(Arc::new(spec)).clone())
    }

    pub(super) fn shape(
        &mut self,
        namespace: &str,
        labels: Option<&RawValue>,
        annotations: Option<&RawValue>,
        spec: Arc<PodSpec>,
    ) -> Result<Arc<PodShape>, Fault> {
        let [labels, annotations] = [labels, annotations].map(|map| map.map_or("{}", RawValue::get));
        let key = (Arc::as_ptr(&spec).addr(), [labels, annotations, namespace].concat());
        if let Some(shape) = self.shapes.get(&key) {
            return Ok(shape.clone());
        }
        let labels = parse_field("metadata.labels", labels)?;
        let annotations = parse_field("metadata.annotations", annotations)?;
        let shape = PodShape { namespace: namespace.into(), labels, annotations, spec };
        Ok(self.shapes.entry(key).or_insert(Arc::new(shape)).clone())
    }

    pub(super) fn owner(&mut self, owner: Owner) -> Arc<Owner> {
        shared(&mut self.owners, Arc::new(owner))
    }

    pub(super) fn node(&mut self, name: Str) -> Str {
        shared(&mut self.nodes, name)
    }
}

/// Drops the volumes that the model has no source for, and the room that a list of containers grew into.
pub(super) fn tidy(spec: &mut PodSpec) {
    spec.volumes.retain(|volume| *volume != Volume { name: volume.name.clone(), ..Volume::default() });
    spec.volumes.shrink_to_fit();
    spec.containers.shrink_to_fit();
    spec.init_containers.shrink_to_fit();
    spec.tolerations.shrink_to_fit();
}

pub(in crate::input) fn shared<T: Clone + Eq + Hash>(held: &mut FxHashSet<T>, value: T) -> T {
    held.get(&value).cloned().unwrap_or_else(|| {
        held.insert(value.clone());
        value
    })
}
