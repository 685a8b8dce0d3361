//! What is listed and watched: a kind across all namespaces, or the part of it that a field selector picks.

use super::api::escape;
use crate::input::{EVENT_REASONS, Half, Kind};

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub kind: Kind,
    field_selector: Option<String>,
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
        let sources = |kind| selectors(kind).into_iter().map(move |field_selector| Self { kind, field_selector });
        kinds.flat_map(sources).collect()
    }

    /// `query` must not be empty.
    pub fn path(&self, api_version: &str, query: &str) -> String {
        let root = if self.kind.group().is_empty() { "api" } else { "apis" };
        let selector = self.field_selector.as_ref().map(|selector| format!("&fieldSelector={}", escape(selector)));
        format!("/{root}/{api_version}/{}?{query}{}", self.kind.plural(), selector.unwrap_or_default())
    }

    /// As `kubectl auth can-i` takes it, such as `list deployments.apps`.
    pub fn permission(&self, verb: &str) -> String {
        match self.kind.group() {
            "" => format!("{verb} {}", self.kind.plural()),
            group => format!("{verb} {}.{group}", self.kind.plural()),
        }
    }
}
