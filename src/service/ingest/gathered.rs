//! One half of an upload, as far as it has come.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use crate::{
    input::{Hash, Identity, Kind, Object, fingerprint::Fingerprint},
    model::{Coverage, Str},
    store::PodScope,
};

#[derive(Default)]
pub(super) struct Gathered {
    /// Of two with the same identity, the later wins. One that the earlier snapshot has needs only its hash.
    pub objects: BTreeMap<Identity, (Hash, Option<Box<Object>>)>,
    /// Set if the stream holds only what has changed: the objects of the base that are gone.
    pub removed: Option<FxHashSet<Identity>>,
    /// What was taken over from the base.
    pub carried: Vec<(Kind, Hash)>,
    pub coverage: BTreeMap<Str, Coverage>,
    /// From a Collection, which also vouches for what it lists.
    pub taken_at: Option<Timestamp>,
    pub fingerprint: Fingerprint,
    /// Whether there is a pod outside kube-system, and whether there is one in it.
    has_pods: [bool; 2],
}

impl Gathered {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.carried.is_empty() && self.coverage.is_empty()
    }

    pub fn note_pod_in(&mut self, namespace: &str) {
        self.has_pods[usize::from(namespace == "kube-system")] = true;
    }

    pub fn pod_scope(&self, is_vouched_for: bool) -> PodScope {
        match self.has_pods {
            [true, true] => PodScope::Wide,
            [true, false] | [false, true] if !is_vouched_for => PodScope::SomeNamespaces,
            _ => PodScope::Other,
        }
    }
}
