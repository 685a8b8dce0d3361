//! A few bits that stand for some facts about a pod, so that a search passes over most pods without a look at them.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::pod_entry::PodEntry;
use crate::model::{LabelSelector, Labels, Operator};

/// A Bloom filter.
#[derive(Clone, Copy, Default)]
pub struct Sketch(u128);

impl Sketch {
    pub fn of(fact: impl Hash) -> Self {
        let hash = FxBuildHasher.hash_one(fact);
        Self(1 << (hash % 128) | 1 << (hash / 128 % 128))
    }

    fn of_all(facts: impl Iterator<Item = impl Hash>) -> Self {
        Self(facts.fold(0, |bits, fact| bits | Self::of(fact).0))
    }

    pub fn of_labels(labels: &Labels) -> Self {
        Self::of_all(labels.iter())
    }

    /// Of its labels, its workload, and the numbers of its host ports and the names of its claims.
    pub fn of_pod(pod: &PodEntry) -> Self {
        let ports = Self::of_all(pod.profile.ports.iter().map(|it| it.port));
        let claims = Self::of_all(pod.spec().claim_names());
        Self(Self::of_labels(&pod.shape().labels).0 | Self::of(&*pod.workload).0 | ports.0 | claims.0)
    }

    /// Of the labels that every pod has which the selector matches.
    pub fn of_selector(selector: &LabelSelector) -> Self {
        let single = selector.match_expressions.iter().filter(|it| it.operator == Operator::In && it.values.len() == 1);
        Self::of_all(selector.match_labels.iter().chain(single.map(|it| (&it.key, &it.values[0]))))
    }

    /// Of what both have.
    pub fn shared(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// False only if one of the other's facts is not among its own.
    pub fn may_include(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
