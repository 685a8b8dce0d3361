//! Joins shapes and specs that are equal though their text is not, such as `1Gi` and `1024Mi`. The first one stays.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decode::{Unjoined, shared};
use crate::model::{PodShape, PodSpec};

/// One snapshot's shapes and specs, each once. The next snapshot then need not compare those that it takes over.
#[derive(Clone, Default)]
pub struct Shared {
    specs: FxHashSet<Arc<PodSpec>>,
    shapes: FxHashSet<Arc<PodShape>>,
}

fn address<T>(value: &Arc<T>) -> usize {
    Arc::as_ptr(value).addr()
}

impl Shared {
    /// Makes equal shapes of the snapshot one, and gives those that it has then.
    pub(super) fn extended_to(mut self, snapshot: &mut Unjoined) -> Self {
        let earlier: FxHashSet<usize> = self.shapes.iter().map(address).collect();
        // Holding the old shape keeps its address from being used again.
        let mut replaced = FxHashMap::default();
        let mut substitute = |shape: &Arc<PodShape>| {
            let (_, new) = replaced.entry(address(shape)).or_insert_with(|| {
                (shape.clone(), if earlier.contains(&address(shape)) { shape.clone() } else { self.equal_to(shape) })
            });
            (!Arc::ptr_eq(new, shape)).then(|| new.clone())
        };
        for pod in &mut snapshot.pods {
            if let Some(shape) = substitute(&pod.shape) {
                pod.shape = shape;
            }
        }
        for workload in Arc::make_mut(&mut snapshot.objects.workloads).values_mut() {
            if let Some(template) = substitute(&workload.template) {
                Arc::make_mut(workload).template = template;
            }
        }
        let shapes: FxHashSet<usize> = replaced.values().map(|(_, new)| address(new)).collect();
        let specs: FxHashSet<usize> = replaced.values().map(|(_, new)| address(&new.spec)).collect();
        self.shapes.retain(|shape| shapes.contains(&address(shape)));
        self.specs.retain(|spec| specs.contains(&address(spec)));
        self
    }

    fn equal_to(&mut self, shape: &Arc<PodShape>) -> Arc<PodShape> {
        let spec = shared(&mut self.specs, shape.spec.clone());
        let is_own = Arc::ptr_eq(&spec, &shape.spec);
        shared(
            &mut self.shapes,
            if is_own { shape.clone() } else { Arc::new(PodShape { spec, ..PodShape::clone(shape) }) },
        )
    }
}
