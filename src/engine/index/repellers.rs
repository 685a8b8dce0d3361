//! The required anti-affinity terms of the pods on nodes, filed so that a pod meets only those that might select it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::pod_entry::PodId;
use crate::model::{Labels, Operator, PodAffinityTerm, PodShape, Str};

/// A term, with the namespace and the pods that state it.
pub type Repeller = ((Str, PodAffinityTerm), Vec<PodId>);

#[derive(Default)]
pub struct Repellers {
    /// In order of namespace and term.
    all: Vec<Repeller>,
    /// Places in `all`, by the key and each value of one label that the selector needs.
    by_label: FxHashMap<Str, FxHashMap<Str, Vec<usize>>>,
    /// Those that need no label with a value of theirs.
    others: Vec<usize>,
}

impl Repellers {
    pub fn new<'a>(residents: impl Iterator<Item = (&'a PodShape, &'a [PodId])>) -> Self {
        let mut by_term: BTreeMap<(Str, PodAffinityTerm), Vec<PodId>> = BTreeMap::new();
        for (shape, pods) in residents.filter(|(_, pods)| !pods.is_empty()) {
            for term in &shape.spec.affinity.pod_anti_affinity.required {
                by_term.entry((shape.namespace.clone(), term.clone())).or_default().extend(pods);
            }
        }
        let mut repellers = Self { all: by_term.into_iter().collect(), ..Self::default() };
        for (at, ((_, term), pods)) in repellers.all.iter_mut().enumerate() {
            // A pod that states one term twice still counts once.
            pods.sort_unstable();
            pods.dedup();
            let needs = term.label_selector.iter().flat_map(|selector| selector.requirements());
            let filed = |key: &Str, value| repellers.by_label.get(key).and_then(|it| it.get(value)).map_or(0, Vec::len);
            let needs: Vec<_> = needs.filter(|it| it.operator == Operator::In).collect();
            let rarest =
                needs.iter().min_by_key(|it| it.values.iter().map(|value| filed(&it.key, value)).sum::<usize>());
            match rarest {
                Some(need) => {
                    let by_value = repellers.by_label.entry(need.key.clone()).or_default();
                    need.values.iter().for_each(|value| by_value.entry(value.clone()).or_default().push(at));
                }
                None => repellers.others.push(at),
            }
        }
        repellers
    }

    /// At least those whose selectors match the labels, in order.
    pub fn aimed_at(&self, labels: &Labels) -> impl Iterator<Item = &Repeller> + use<'_> {
        let filed = labels.iter().filter_map(|(key, value)| self.by_label.get(key)?.get(value));
        let mut places: Vec<usize> = filed.chain([&self.others]).flatten().copied().collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|at| &self.all[at])
    }
}
