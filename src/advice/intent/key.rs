//! The words of a key that name a component, and those that only arrange a file.

use super::identity::words_of;

/// Keys that arrange a file, and name no component.
const STRUCTURAL: &str = "helm chart source sources parameters set valuesobject valuescontent valuesinline data stringdata \
    scheduling placement nodeplacement nodescheduling all app application workload workloads main patch patches \
    postrenderers kustomize releases helmcharts items components runtime kubernetes k8s overlay overlays";
/// Keys of lists whose items are places or shards of one component.
const SHARDS: &str = "datacenters racks zones clusters nodesets nodepools pools instances shards groups replsets";
/// Words that leave the meaning of a key as it is, as in `prometheusSpec` or `extraTolerations`.
const AFFIXES: &str = "spec template pod pods config configuration options settings values yaml yml json affinity \
    extra additional custom override overrides";
/// Words of settings that any more particular one replaces.
const FALLBACKS: &str = "global default defaults common shared";
pub const KINDS: &str = "deployment statefulset daemonset job cronjob";

pub fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// A key, less the words that name no component.
pub struct Key {
    pub words: Vec<String>,
    /// The kind of workload that it ends in.
    pub kind: Option<String>,
    pub is_fallback: bool,
}

impl Key {
    pub fn of(key: &str) -> Self {
        let mut words = words_of(key);
        if among(STRUCTURAL, &words.concat()) || among(SHARDS, &words.concat()) {
            words.clear();
        }
        words.retain(|word| !among(AFFIXES, word));
        let kind = words.pop_if(|word| among(KINDS, word));
        let is_fallback = !words.is_empty() && words.iter().all(|word| among(FALLBACKS, word));
        if is_fallback {
            words.clear();
        }
        Self { words, kind, is_fallback }
    }
}
