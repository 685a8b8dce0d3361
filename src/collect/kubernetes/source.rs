//! What is listed and watched: a kind across all namespaces, or the part of it that a field selector picks.

use super::api::escape;
use crate::{
    input::EVENT_REASONS,
    model::{Half, Kind},
};

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub kind: Kind,
    field_selector: Option<String>,
    namespace: Option<String>,
}

impl Source {
    /// ConfigMaps are never listed. A field selector has no "or", so each reason of an event is a source.
    pub fn all() -> Vec<Self> {
        let kinds = Kind::ALL.iter().copied().filter(|kind| kind.half() == Half::Kubernetes);
        let selectors = |kind| match kind {
            Kind::ConfigMap => Vec::new(),
            Kind::Event => EVENT_REASONS.iter().map(|reason| Some(format!("reason={reason}"))).collect(),
            _ => vec![None],
        };
        let sources = |kind| {
            selectors(kind).into_iter().map(move |field_selector| Self { kind, field_selector, namespace: None })
        };
        kinds.flat_map(sources).collect()
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self.clone() }
    }

    /// `query` must not be empty.
    pub fn path(&self, api_version: &str, query: &str) -> String {
        let root = if self.kind.group().is_empty() { "api" } else { "apis" };
        let selector = self.field_selector.as_ref().map(|selector| format!("&fieldSelector={}", escape(selector)));
        let scope = self.namespace.as_ref().map(|it| format!("namespaces/{}/", escape(it))).unwrap_or_default();
        format!("/{root}/{api_version}/{scope}{}?{query}{}", self.kind.plural(), selector.unwrap_or_default())
    }

    /// As `kubectl auth can-i` takes it, such as `list deployments.apps`.
    pub fn permission(&self, verb: &str) -> String {
        match self.kind.group() {
            "" => format!("{verb} {}", self.kind.plural()),
            group => format!("{verb} {}.{group}", self.kind.plural()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::{BTreeMap, BTreeSet},
        env, fs,
    };

    use super::*;
    use crate::model::words;

    const ROLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/cluster-role.yaml");
    const MARKER: &str = "  # The rest is generated: UPDATE_DOCS=1 cargo test --lib cluster_role\n";

    #[test]
    fn the_cluster_role_is_current() {
        let mut by_group: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for Source { kind, .. } in Source::all() {
            by_group.entry(kind.group()).or_default().insert(kind.plural());
        }
        let held = fs::read_to_string(ROLE).unwrap();
        let mut current = held.split_once(MARKER).expect("the file has the marker").0.to_owned() + MARKER;
        for (group, plurals) in by_group {
            let plurals = words::join(plurals, ", ");
            current += &format!("  - apiGroups: [{group:?}]\n    resources: [{plurals}]\n    verbs: [list, watch]\n");
        }
        if env::var_os("UPDATE_DOCS").is_some() {
            return fs::write(ROLE, current).unwrap();
        }
        assert!(held == current, "{ROLE} is out of date; run UPDATE_DOCS=1 cargo test --lib cluster_role");
    }
}
